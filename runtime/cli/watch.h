/* Notices when files are saved. */
#pragma once

#include "einsum/support/hash.h"
#include "runtime/solution/words.h"

/* Changes whenever one of the files does. */
Digest files_version(Words paths);
/* Returns once the version is another, and has stayed so for a moment. */
void files_await_change(Words paths, Digest version);
