/* The builds' part of the cache. An entry is made in a scratch folder and takes its place by one
 * rename, so a run that is killed leaves nothing half made. */
#pragma once

#include "einsum/support/hash.h"
#include "runtime/solution/solution.h"

/* The following report, and return false or NULL, on failure. */

/* A new, empty folder, which the caller removes. Those that killed runs left go after some hours.
 */
const char *store_scratch(Arena *arena, Diag *diag);
bool store_stage(Arena *arena, const char *folder, const SourceFile *files, int nfiles, Diag *diag);
/* Moves what a compiler made into place, if it is a plain file. */
bool store_keep(const char *made, const char *place, Diag *diag);
/* The folder, named by the key of its content, that holds the solution's sources. */
const char *store_sources(Arena *arena, const Solution *solution, Digest *key, Diag *diag);
/* The same, in another folder of the cache. */
const char *store_sources_in(Arena *arena, const char *parent, const Solution *solution,
                             Digest *key, Diag *diag);

/* Waits, for at most so long, until no other thread or process is making this entry. The lock only
 * saves work, and ends with its process. Returns what store_unlock takes. */
int store_lock(Arena *arena, Digest key, double timeout_s);
void store_unlock(int lock);

/* Removes all but the most recently changed files of a folder that have the suffix. */
void store_trim(Arena *arena, const char *folder, const char *suffix, int most);
