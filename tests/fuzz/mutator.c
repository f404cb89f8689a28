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

static void put_with_all_replaced(Text *out, const char *text, size_t size, Word old, Word other)
{
    for (size_t begin = 0, end; begin < size; begin = end) {
        for (end = begin + 1; end < size && in_word(text[begin]) && in_word(text[end]);)
            end++;
        if (end - begin == (size_t)old.length && memcmp(text + begin, old.begin, end - begin) == 0)
            text_append(out, other.begin, (size_t)other.length);
        else
            text_append(out, text + begin, end - begin);
    }
}

static void put_with_one_replaced(Text *out, const char *text, size_t size, Word old, Word other,
                                  const char *joint)
{
    text_append(out, text, (size_t)(old.begin - text));
    if (joint)
        text_printf(out, "%.*s %s ", old.length, old.begin, joint);
    text_append(out, other.begin, (size_t)other.length);
    text_append(out, old.begin + old.length, size - (size_t)(old.begin + old.length - text));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    int choice = rand_r(&seed) % 8;
    if (size == 0 || choice < (memchr(data, 0, size) ? 7 : 2))
        return LLVMFuzzerMutate(data, size, room);
    const char *text = (const char *)data;
    Word (*pick)(const char *, size_t, unsigned *) = choice == 2 ? any_word : short_word;
    Word old = pick(text, size, &seed), other = pick(text, size, &seed);
    if (choice >= 6) {
        other.begin = ANY(numbers, &seed);
        other.length = (int)strlen(other.begin);
    }
    Text changed = {0};
    bool joins = *text != '{' && (choice == 5 || choice == 6);
    if (rand_r(&seed) % 6 == 0)
        put_with_all_replaced(&changed, text, size, old, other);
    else
        put_with_one_replaced(&changed, text, size, old, other,
                              joins ? ANY(operators, &seed) : NULL);
    if (changed.length && changed.length <= room)
        memcpy(data, changed.data, size = changed.length);
    text_free(&changed);
    return size;
}
