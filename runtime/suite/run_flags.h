/* The options of a single run that a suite hands on to each of its runs. */
#pragma once

#include "einsum/support/flags.h"

/* Their rows for a table of flags, each with a target of its own. */
const FlagSpec *run_flags_new(Arena *arena, int *count);
/* Spells out those that were given. Reports and returns false if a run would refuse them. */
bool run_flags_words(Arena *arena, const FlagSpec *flags, int count, WordList *words, Diag *diag);
/* Appends the words that would give the flag its value again: "--name" or "--name=value". */
void flag_spell(Arena *arena, const FlagSpec *flag, WordList *words);
