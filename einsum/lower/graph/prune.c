/* Simplifies selects and tests by what a short search proves, so that two spellings of one mask
 * come out alike. */
#include "einsum/lower/graph/graph.h"

enum { LARGEST_PLAIN_TEST = 5, LARGEST_PRUNED = 2048 };

static Term *live_sides(Lowering *l, Term *term, Term *reached)
{
    Terms *t = l->terms;
    if (!term_splits(term))
        return term;
    Term *test = term->args[0];
    Term *paths[] = {term_and(t, reached, test), term_and(t, reached, term_not(t, test))};
    for (int side = 0; side < 2; side++)
        if ((paths[side]->size > LARGEST_PLAIN_TEST || paths[side]->listed) &&
            test_never_holds(l, paths[side]))
            return live_sides(l, term->args[2 - side], reached);
    return term_select(t, test, live_sides(l, term->args[1], paths[0]),
                       live_sides(l, term->args[2], paths[1]));
}

/* Puts 0 in place of each variable that the test does not change with. */
static Term *without_idle_variables(Lowering *l, Term *test)
{
    Terms *t = l->terms;
    Point variables = term_axes(test).variables;
    for (int i = 0; i < variables.rank; i++) {
        Term *at_0 = term_replace(t, test, variables.at[i], term_integer(t, 0));
        if (test_never_holds(l, term_select(t, test, term_not(t, at_0), at_0)))
            test = at_0;
    }
    return test;
}

Term *without_dead_sides(Lowering *l, Term *term)
{
    if (term->size > LARGEST_PRUNED || __builtin_popcountll(term->variables) > MAX_RANK)
        return term;
    bool is_test = term->type == FMT_BOOL && !term->data && term->size > LARGEST_PLAIN_TEST;
    return is_test ? without_idle_variables(l, term)
                   : live_sides(l, term, term_bool(l->terms, true));
}
