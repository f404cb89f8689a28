/* Names in scope. Nothing shadows anything: a second declaration of a visible name is an error. */
#include "einsum/check/checker.h"

enum { MOST_WARNINGS = 10 };
enum { MOST_HINTS = 50 }; /* Looking for a near miss takes time in proportion to the scope. */

Symbol *scope_find(const Checker *c, const char *name)
{
    return table_get(&c->names, name);
}

Symbol *scope_use(Checker *c, AstName name)
{
    Symbol *symbol = scope_find(c, name.text);
    if (symbol)
        return symbol->kind == SYMBOL_BROKEN ? NULL : symbol;
    diag_error(c->diag, name.span, "'%s' is not declared", name.text);
    NearMiss miss = {.word = name.text};
    for (symbol = c->latest; symbol && c->diag->errors < MOST_HINTS; symbol = symbol->previous)
        near_miss_offer(&miss, symbol->name.text);
    diag_near_miss(c->diag, &miss);
    return NULL;
}

Symbol *scope_declare(Checker *c, AstName name)
{
    Symbol *symbol = ARENA_NEW(c->b.arena, Symbol);
    symbol->name = name;
    void **slot = table_slot(c->b.arena, &c->names, name.text);
    const Symbol *earlier = *slot;
    if (earlier) {
        diag_error(c->diag, name.span, "'%s' is already declared", name.text);
        diag_note(c->diag, earlier->name.span, "declared here");
        return symbol;
    }
    symbol->previous = c->latest;
    *slot = c->latest = symbol;
    return symbol;
}

static void check_use(Checker *c, const Symbol *symbol)
{
    AstName name = symbol->name;
    if (symbol->tensor->role == ROLE_OUTPUT && !symbol->written)
        diag_error(c->diag, name.span, "output '%s' is never written", name.text);
    if (!tensor_is_local(symbol->tensor) || symbol->read || symbol->may_go_unread)
        return;
    if (++c->nunread <= MOST_WARNINGS)
        diag_warning(c->diag, name.span, "'%s' is never read, so it costs nothing", name.text);
    else if (c->nunread == MOST_WARNINGS + 1)
        diag_note(c->diag, NOWHERE, "more locals are never read");
}

void scope_leave(Checker *c, const Symbol *mark)
{
    Symbol *first = NULL; /* The list is turned round, so that messages come in the file's order. */
    while (c->latest != mark) {
        Symbol *symbol = c->latest;
        *table_slot(c->b.arena, &c->names, symbol->name.text) = NULL;
        c->nindices -= symbol->kind == SYMBOL_INDEX;
        c->latest = symbol->previous;
        symbol->previous = first;
        first = symbol;
    }
    for (bool sound = !c->diag->errors; first && sound; first = first->previous)
        if (first->kind == SYMBOL_TENSOR)
            check_use(c, first);
}

Index *scope_declare_index(Checker *c, AstName name, Expr *lo, Expr *hi)
{
    Symbol *symbol = scope_declare(c, name);
    if (symbol != c->latest || !lo || !hi)
        return NULL;
    if (c->nindices == MAX_INDICES)
        return diag_fail_null(c->diag, name.span, "more than %d indices are in scope", MAX_INDICES);
    c->nindices++;
    c->b.span = name.span;
    Index *index = build_index(&c->b, name.text, lo, hi);
    symbol->kind = SYMBOL_INDEX;
    symbol->index = index;
    return index;
}

const char *symbol_describe(const Symbol *symbol)
{
    static const char *const kinds[] = {
        [SYMBOL_DIM] = "a dim", [SYMBOL_INDEX] = "an index", [SYMBOL_RANGE] = "a range"};
    static const char *const roles[] = {"an input", "an inout", "an output", "a let", "a var"};
    return symbol->kind == SYMBOL_TENSOR ? roles[symbol->tensor->role] : kinds[symbol->kind];
}
