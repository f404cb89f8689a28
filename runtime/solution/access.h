/* What a solution may read. The judge is not confined, so what solution_read reads is held to
 * the rules of that solution's build. docs/security.md states them. */
#pragma once

#include "einsum/support/words.h"

/* Names this process's file of results, which is borrowed. Call it before a solution is loaded. */
void access_hide_results(const char *path);
/* What is hidden beside $SOL_CONFINE_HIDE: the cache, that file, and our stdout and stderr. */
WordList access_hidden(Arena *arena);
