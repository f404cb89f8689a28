/* Remembers what was found by searching a group of variables. The statements of a kernel ask about
 * the same ragged range or gather again and again; and equal images, being one table, cancel. */
#include <string.h>

#include "solar/sets/cell.h"

enum { BUCKETS = 256, LONGEST_KEY = 256 };

typedef struct MemoKey {
    int length;
    int64_t words[LONGEST_KEY];
} MemoKey;

typedef struct Memo {
    struct Memo *next;
    int length;
    const int64_t *words;
    void *result;
} Memo;

static void put(MemoKey *key, int64_t word)
{
    if (key->length < LONGEST_KEY)
        key->words[key->length] = word;
    key->length++;
}

/* Variables are named by their rank among the live ones. */
static void put_form(MemoKey *key, const Cell *cell, const Affine *form)
{
    put(key, 2 * form->nterms + form->equality);
    put(key, form->constant);
    for (int i = 0; i < form->nterms; i++) {
        put(key, __builtin_popcountll(cell->live & (VAR_BIT(form->var[i]) - 1)));
        put(key, form->coef[i]);
    }
}

void **cell_memo(Algebra *z, const Cell *group, const Affine *image)
{
    MemoKey key;
    key.length = 0;
    put(&key, __builtin_popcountll(group->live));
    put(&key, 2 * group->nrows + (image != NULL));
    FOR_VARS (v, group->live) {
        const Var *var = &group->vars[v];
        put(&key, var->lo);
        put(&key, var->hi);
        put(&key, !var->source ? 0 : var->lookup ? (intptr_t)var->lookup : -var->divisor);
        if (var->source)
            put_form(&key, group, var->source);
    }
    for (int i = 0; i < group->nrows; i++)
        put_form(&key, group, &group->rows[i]);
    if (image)
        put_form(&key, group, image);
    if (key.length > LONGEST_KEY)
        return ARENA_NEW(z->arena, void *);
    uint64_t hash = 0;
    for (int i = 0; i < key.length; i++)
        hash = (hash + (uint64_t)key.words[i]) * 0x9E3779B97F4A7C15;
    if (!z->memos)
        z->memos = ARENA_ARRAY(z->lasting, Memo *, BUCKETS);
    size_t bytes = (size_t)key.length * sizeof(int64_t);
    Memo **bucket = &z->memos[(hash >> 32) % BUCKETS], *memo = *bucket;
    while (memo && (memo->length != key.length || memcmp(memo->words, key.words, bytes) != 0))
        memo = memo->next;
    if (!memo) {
        memo = ARENA_NEW(z->lasting, Memo);
        *memo = (Memo){*bucket, key.length, arena_copy(z->lasting, key.words, 1, bytes), NULL};
        *bucket = memo;
    }
    return &memo->result;
}
