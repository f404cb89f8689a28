/* Notices when files are saved. */
#pragma once

#include "einsum/support/hash.h"
#include "einsum/support/words.h"

/* Changes whenever one of the files does. */
Digest files_version(WordList paths);
/* Returns once the version is another, and has stayed so for a moment. */
void files_await_change(WordList paths, Digest version);
