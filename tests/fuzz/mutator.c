/* Changes whole words and numbers. Changed bytes seldom get past a parser, and the faults that
 * matter lie behind it. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/text.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct Word {
    const char *begin;
    int length;
} Word;

static const char *const numbers[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "7",
                                      "-1",
                                      "17",
                                      "1000",
                                      "65537",
                                      "1000003",
                                      "2147483647",
                                      "4294967296",
                                      "1099511627776",
                                      "576460752303423488",
                                      "1152921504606846976",
                                      "9223372036854775807",
                                      "0.5"};
static const char *const operators[] = {"+", "-", "*", "//", "%"};

#define ANY(array, seed) ((array)[rand_r(seed) % COUNT_OF(array)])

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static Word any_word(const char *text, size_t size, unsigned *seed)
{
    size_t begin = (size_t)rand_r(seed) % size;
    while (begin < size && !in_word(text[begin]))
        begin++;
    size_t end = begin;
    while (begin > 0 && in_word(text[begin - 1]))
        begin--;
    while (end < size && in_word(text[end]))
        end++;
    return (Word){text + begin, (int)(end - begin)};
}

/* Short words are numbers, indices and sizes, and fit each other's places. */
static Word short_word(const char *text, size_t size, unsigned *seed)
{
    Word word = any_word(text, size, seed);
    for (int i = 0; i < 8 && word.length > 2 && !isdigit((unsigned char)*word.begin); i++)
        word = any_word(text, size, seed);
    return word;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    int choice = rand_r(&seed) % 8;
    if (size == 0 || choice < 2)
        return LLVMFuzzerMutate(data, size, room);
    const char *text = (const char *)data;
    Word (*pick)(const char *, size_t, unsigned *) = choice == 2 ? any_word : short_word;
    Word old = pick(text, size, &seed), other = pick(text, size, &seed);
    if (choice >= 6) {
        other.begin = ANY(numbers, &seed);
        other.length = (int)strlen(other.begin);
    }
    Text changed = {0};
    text_append(&changed, text, (size_t)(old.begin - text));
    if (choice == 5 || (choice == 6 && *text != '{'))
        text_printf(&changed, "%.*s %s ", old.length, old.begin, ANY(operators, &seed));
    text_append(&changed, other.begin, (size_t)other.length);
    text_append(&changed, old.begin + old.length, size - (size_t)(old.begin + old.length - text));
    if (changed.length <= room)
        memcpy(data, changed.data, size = changed.length);
    text_free(&changed);
    return size;
}
