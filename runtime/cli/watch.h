/* Notices when files are saved. */
#pragma once

#include "runtime/solution/toolchain.h"

/* Returns once the version is another, and has stayed so for a moment. */
void files_await_change(WordList paths, Digest version);
