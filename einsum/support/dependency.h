/* What a result was made from beside its key, which is known only once it has been made: the files
 * that were read or looked for, and the variables that were read. solar/bridge/depends.py writes
 * the same names and states. */
#pragma once

#include "einsum/support/hash.h"
#include "einsum/support/json.h"
#include "einsum/support/table.h"
#include "einsum/support/words.h"

#define STATE_ABSENT "absent"
#define STATE_UNKNOWN "unknown" /* Never holds. */

/* A name is a path, or $ and a variable. A state is one of the above, the start of a digest, or for
 * a large file "INODE:SIZE:CTIME". A zeroed one is empty. */
typedef struct Dependencies {
    WordList names;
    HashTable states;
} Dependencies;

/* Copies both. A name that is given two states has an unknown one. */
void dependencies_add(Arena *arena, Dependencies *all, const char *name, const char *state);
/* As it is now. */
void dependencies_add_file(Arena *arena, Dependencies *all, const char *path);
void dependencies_add_all(Arena *arena, Dependencies *all, const Dependencies *more);
/* The JSON is an object of states by name, or NULL. */
void dependencies_add_json(Arena *arena, Dependencies *all, const Json *json);
void json_put_dependencies(Text *out, const char *key, const Dependencies *all);
/* Whether each still has its state. Calls that share the table look at each only once. */
bool dependencies_hold(Arena *arena, const Json *json, HashTable *checked);

/* Patterns are globs, with spaces, commas or colons between; NULL has none. */
bool variable_fits(Arena *arena, const char *name, const char *patterns);
/* Adds the variables that fit the patterns and none of the exceptions. */
void hash_variables(Hash *hash, const char *patterns, const char *exceptions);
/* Those of PYTHON* that change no result. */
#define INERT_PYTHON_VARIABLES                                                                     \
    "PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX PYTHONSTARTUP PYTHON_*"
