/* What can be told from a source's text without compiling it. */
#pragma once

#include "runtime/solution/solution.h"

/* The text of a C, C++ or Python file with spaces in place of its comments, and of its strings'
 * contents unless they are kept. Every byte stays at its offset. */
const char *scan_code(Arena *arena, const SourceFile *file, bool keep_strings);
/* The first place where word stands that is not within a longer name; or NULL. */
const char *scan_word(const char *code, const char *word);

/* The names in #include lines, each with its < or " in front. A macro's name has neither. */
WordList scan_includes(Arena *arena, const SourceFile *file);
/* True if the file opens with #include <...> lines, and one of them names the header. */
bool scan_opens_with(Arena *arena, const SourceFile *file, const char *header);

typedef struct Import {
    const char *module; /* With its leading dots. "from a import b" gives both a and a.b. */
    bool top_level;     /* Not indented, so that it is sure to run. */
} Import;

int scan_imports(Arena *arena, const SourceFile *file, Import **imports);
