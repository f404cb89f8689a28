/* Finds the compilers, and the Python whose packages hold headers and libraries. */
#pragma once

#include "einsum/support/hash.h"
#include "runtime/solution/solution.h"

typedef enum Compiler { COMPILER_C, COMPILER_CXX, COMPILER_CUDA } Compiler;

/* An absolute path. Reports what to install and returns NULL if there is none. */
const char *compiler_find(Arena *arena, Compiler compiler, Diag *diag);
/* The folder above a program's bin/. */
const char *program_prefix(Arena *arena, const char *program);

/* Each changes whenever one of the files does, or one of the environment's variables. */
Hash versions_hash(WordList paths, WordList variables);
Digest files_version(WordList paths);

typedef struct Python {
    const char *program, *version;
    const char *prefix, *base_prefix; /* They differ in a virtual environment. */
    const char *include;              /* Where Python.h belongs. */
    WordList folders;                 /* That packages are imported from. */
} Python;

/* Asks $SOL_PYTHON or python3, once for as long as its packages stay the same, and imports none of
 * them. Reports and returns NULL on failure. */
const Python *python_find(Arena *arena, Diag *diag);
/* The first of its folders that has this file or folder, joined with it; or NULL. */
const char *python_locate(Arena *arena, const Python *python, const char *path);
/* The -std= flag that a package's own build script, a Python file, has after some text. */
const char *package_standard(Arena *arena, const char *script, const char *before);

typedef struct Torch {
    const char *folder, *version;
    const char *cuda;     /* The release that it was built for, or NULL. */
    const char *standard; /* The -std= flag that it gives its extensions. */
} Torch;

/* Reports and returns NULL if it is not installed. */
const Torch *torch_find(Arena *arena, const Python *python, Diag *diag);
