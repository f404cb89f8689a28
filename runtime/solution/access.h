/* What a solution may read. The judge is not confined, so what it reads for a solution is held to
 * the rules of that solution's build. docs/security.md states them. */
#pragma once

#include "einsum/support/diag.h"
#include "einsum/support/words.h"

/* Names this process's file of results, which is borrowed. Call it before a solution is loaded. */
void access_hide_results(const char *path);
/* What is hidden beside $SOL_CONFINE_HIDE: the cache, that file, and our stdout and stderr. */
WordList access_hidden(Arena *arena);

/* Reads a file for the solution that the user named as origin. Returns NULL after reporting a
 * failure, or after setting *refusal to a message if the solution may not read the file. */
const Source *access_read(Arena *arena, const char *origin, const char *path, const char **refusal,
                          Diag *diag);
