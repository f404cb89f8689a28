/* Which of the user's variables reach a solution and its compilers. docs/security.md lists them. */
#pragma once

#include "einsum/support/hash.h"
#include "einsum/support/words.h"

/* For a Command: the settings, and then the names of the variables that it must not inherit. */
const char *const *environment_for_solution(Arena *arena, WordList settings);
/* Adds the variables that may change what a solution computes, or how fast. */
void hash_environment(Hash *hash, bool python);
