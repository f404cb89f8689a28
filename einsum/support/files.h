/* Paths, folders, the cache, and writes that a reader never sees half done. */
#pragma once

#include "einsum/support/diag.h"

bool path_is_file(const char *path);
bool path_is_folder(const char *path);
/* Whether it names a file that is already open, as /dev/stdout does. */
bool path_is_descriptor(const char *path);
/* Case counts, as it does to compilers, except in .json, .jsonl and .ein. */
bool path_has_suffix(const char *path, const char *suffix);
/* Returns name itself if it is absolute. */
const char *path_join(Arena *arena, const char *folder, const char *name);
/* All before the last component; "." if there is nothing. */
const char *path_folder(Arena *arena, const char *path);
/* The last component. */
const char *path_name(Arena *arena, const char *path);
/* Resolves links. Returns path itself if it does not exist. */
const char *path_absolute(Arena *arena, const char *path);

/* Reports "cannot VERB 'PATH'" with the errno's text, and returns false. */
bool file_error(Diag *diag, const char *verb, const char *path, int error);

/* A file that is written beside its path, and takes that name when it is whole. A pipe, a device or
 * a descriptor is appended to instead. */
typedef struct FileDraft {
    FILE *stream;
    Text path, temporary;
    int error;
} FileDraft;

/* The following report, and return false or NULL, on failure. */

/* Makes the parents too. */
bool folder_make(const char *path, Diag *diag);
/* The names in a folder that do not start with a dot, sorted and ended by NULL. */
const char **folder_list(Arena *arena, const char *path, Diag *diag);
/* Makes and returns the folder of that name under $SOL_CACHE_DIR, else $XDG_CACHE_HOME/sol, else
 * ~/.cache/sol. Where the default cannot be written, a private folder in $TMPDIR stands in. */
const char *cache_folder(Arena *arena, const char *name, Diag *diag);
bool draft_open(FileDraft *draft, const char *path, Diag *diag);
/* A failure is kept for draft_close. */
void draft_add(FileDraft *draft, const void *bytes, size_t length);
bool draft_close(FileDraft *draft, Diag *diag);
/* Through a FileDraft, so a link is replaced and not followed. For users' files, see destination.h.
 */
bool file_write(const char *path, const void *bytes, size_t length, Diag *diag);
/* A regular file's bytes, read-only, for as long as the arena lasts. No NUL follows them. */
const void *file_map(Arena *arena, const char *path, size_t *length, Diag *diag);

/* A path that gives the same text each time it is read: path itself, unless that is a pipe, whose
 * text is then kept in memory for as long as the process lasts. */
const char *path_rereadable(Arena *arena, const char *path, Diag *diag);

/* Removes a file, or a folder with all in it, without following links. */
bool path_remove(const char *path);
