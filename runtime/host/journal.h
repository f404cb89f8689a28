/* A file of results, a line each, that holds only whole lines however the program ends. */
#pragma once

#include "einsum/support/diag.h"

typedef struct Journal Journal;

typedef enum JournalMode { JOURNAL_REPLACE, JOURNAL_CONTINUE } JournalMode;

/* Makes the folders on the way. A file that another run is writing is refused, and left alone.
 * Reports and returns NULL on failure. */
Journal *journal_open(const char *path, JournalMode mode, Diag *diag);
/* For stdout, which may be a file too. The name is for messages. */
Journal *journal_open_stdout(const char *name);
/* Adds text that ends with a newline: all of it or, in a file, nothing. Reports a failure. */
bool journal_add(Journal *journal, const char *lines, Diag *diag);
/* Reports and returns false if the file system only now says that a write failed. */
bool journal_close(Journal *journal, Diag *diag);
/* Locks an open file. False if another run has it; a file system without locks does without. */
bool journal_lock(int fd);
