/* The words are borrowed, except those that words_split makes. */
#include "einsum/support/words.h"

#include <string.h>

#include "einsum/support/text.h"

void words_add(Arena *arena, WordList *words, const char *word)
{
    ARENA_PUSH(arena, words->items, words->count, word);
}

void words_add_all(Arena *arena, WordList *words, WordList more)
{
    for (int i = 0; i < more.count; i++)
        words_add(arena, words, more.items[i]);
}

bool words_have(WordList words, const char *word)
{
    for (int i = 0; i < words.count; i++)
        if (strcmp(words.items[i], word) == 0)
            return true;
    return false;
}

bool words_mention(WordList words, const char *part)
{
    for (int i = 0; i < words.count; i++)
        if (strstr(words.items[i], part))
            return true;
    return false;
}

void words_split(Arena *arena, WordList *words, const char *line)
{
    const char *p = line;
    while (*(p += strspn(p, " \t\n"))) {
        Text word = {0};
        for (char quote = 0; *p && (quote || !strchr(" \t\n", *p)); p++) {
            if (*p == '\\' && p[1] && (!quote || (quote == '"' && strchr("\"\\", p[1]))))
                text_putc(&word, *++p);
            else if (quote ? *p == quote : *p == '"' || *p == '\'')
                quote = (char)(quote ? 0 : *p);
            else
                text_putc(&word, *p);
        }
        words_add(arena, words, text_finish(&word, arena));
    }
}
