/* Files that the user names for output. A slip on the command line must not destroy a file, so one
 * is replaced only by another of its kind, and never if it is an input. */
#pragma once

#include "einsum/support/files.h"

typedef struct FileKind {
    const char *name;    /* As in "it is not a page of ours". */
    const char *pattern; /* An extended regular expression for the first MiB; NULL fits no file. */
} FileKind;

/* Records an open file as an input of this process. */
void input_note(int fd);

/* Call this once the inputs are read, and before the work. Reports and returns false if writing
 * would replace an input, a file of another kind or a read-only one. NULL, an empty file, a pipe, a
 * device and /dev/stdout all pass. */
bool destination_check(const char *path, FileKind kind, Diag *diag);
/* As draft_open, but makes the folders on the way, follows links, and keeps the file's mode. */
bool destination_open(FileDraft *draft, const char *path, Diag *diag);
/* The same for file_write. */
bool destination_write(const char *path, const void *bytes, size_t length, Diag *diag);
