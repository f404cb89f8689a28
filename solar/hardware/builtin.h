/* The files of hwspecs/, which the build compiles in. */
#pragma once

typedef struct BuiltinSpec {
    const char *name, *text;
} BuiltinSpec;

/* Ended by a row of NULLs. */
extern const BuiltinSpec builtin_specs[];
