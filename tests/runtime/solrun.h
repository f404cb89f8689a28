/* Running solrun in tests, and reading its traces. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "einsum/support/json.h"
#include "einsum/support/process.h"

#define FIXTURES "tests/runtime/fixtures/"

enum { EXIT_SKIPPED = 77 };

/* A test's state: an arena, and a folder that is removed afterwards. */
typedef struct Scratch {
    Arena *arena;
    const char *folder;
} Scratch;

int scratch_setup(void **state);
int scratch_teardown(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

/* Returns the file's path. */
const char *scratch_write(const Scratch *scratch, const char *name, const char *text);

typedef struct Run {
    int code;
    const char *output, *errors;
    int ntraces; /* Read from the output, if the arguments have --json. */
    const Json **traces;
} Run;

Run solrun_with(const Scratch *scratch, const char *const *arguments);
#define SOLRUN(scratch, ...) solrun_with(scratch, (const char *[]){__VA_ARGS__, NULL})

/* The member at a path such as "sol.score"; NULL if it is missing or null. */
const Json *trace_get(const Run *run, int trace, const char *path);
double trace_real(const Run *run, int trace, const char *path);
const char *trace_string(const Run *run, int trace, const char *path);
bool trace_has_flag(const Run *run, int trace, const char *flag);
/* The status must be this, and the log must hold the text. */
void assert_outcome(const Run *run, int trace, const char *status, const char *log);
void assert_contains(const char *text, const char *part);

bool gpu_is_present(void);
