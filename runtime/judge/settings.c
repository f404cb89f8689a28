#include "runtime/judge/settings.h"

const JudgeSettings default_settings = {
    .protocol = {.warmups = 10, .iterations = 50, .budget_s = 2},
    .call_timeout_s = 20,
    .compile_timeout_s = 300,
};
