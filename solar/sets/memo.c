/* Remembers what was found by searching a group of variables. The statements of a kernel ask about
 * the same ragged range or gather again and again; and equal images, being one table, cancel. */
#include "solar/sets/cell.h"

enum { LONGEST_KEY = 256 };

typedef struct MemoKey {
    int length;
    int64_t words[LONGEST_KEY];
} MemoKey;

static void put(MemoKey *key, int64_t word)
{
    if (key->length < LONGEST_KEY)
        key->words[key->length] = word;
    key->length++;
}

/* Variables are named by their rank among the live ones. */
static void put_form(MemoKey *key, const SetCell *cell, const Affine *form)
{
    put(key, 2 * form->nterms + form->equality);
    put(key, form->constant);
    for (int i = 0; i < form->nterms; i++) {
        put(key, __builtin_popcountll(cell->live & (VAR_BIT(form->var[i]) - 1)));
        put(key, form->coef[i]);
    }
}

void **cell_memo(Algebra *z, const SetCell *group, const Affine *image)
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
    if (!z->memos)
        z->memos = ARENA_NEW(z->lasting, HashTable);
    size_t bytes = (size_t)key.length * sizeof(int64_t);
    void **memo = table_get_bytes(z->memos, key.words, bytes);
    if (!memo) {
        const void *words = arena_copy(z->lasting, key.words, 1, bytes);
        *table_slot_bytes(z->lasting, z->memos, words, bytes) = memo =
            ARENA_NEW(z->lasting, void *);
    }
    return memo;
}
