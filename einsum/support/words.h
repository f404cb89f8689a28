/* Lists of strings in an arena: command lines, flags and paths. A zeroed list is empty. */
#pragma once

#include "einsum/support/arena.h"

typedef struct WordList {
    int count;
    const char **items;
} WordList;

/* A list to read, which lasts to the end of its block. Evaluates each word once. */
#define WORDS(...)                                                                                 \
    ((WordList){COUNT_OF(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__}})

void words_add(Arena *arena, WordList *words, const char *word);
void words_add_all(Arena *arena, WordList *words, WordList more);
/* Adds the words of a line, split and unquoted as a shell would. Nothing is expanded. */
void words_split(Arena *arena, WordList *words, const char *line);
bool words_have(WordList words, const char *word);
/* True if part stands within some word. */
bool words_mention(WordList words, const char *part);
