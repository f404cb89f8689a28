/* Interns terms, works out what each is known to be, and substitutes for variables. */
#include "einsum/lower/term/term.h"

#include <math.h>
#include <string.h>

#include "einsum/ir/sizes.h"

enum { LARGEST_TREE = 1 << 28 };

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ (hash >> 29);
}

static uint64_t real_bits(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static uint64_t hash_of(const Term *term)
{
    uint64_t hash = mix(mix(term->kind, term->type), term->op);
    hash = mix(mix(hash, term->integer), real_bits(term->real));
    hash = mix(hash, term->tensor ? term->tensor->id : 0);
    for (int i = 0; i < term->nargs; i++)
        hash = mix(mix(hash, term->args[i]->id), term->factors ? term->factors[i] : 0);
    return hash;
}

static bool same(const Term *a, const Term *b)
{
    if (a->kind != b->kind || a->type != b->type || a->op != b->op || a->nargs != b->nargs ||
        a->integer != b->integer || real_bits(a->real) != real_bits(b->real) ||
        a->tensor != b->tensor)
        return false;
    for (int i = 0; i < a->nargs; i++)
        if (a->args[i] != b->args[i] ||
            (a->factors && b->factors && a->factors[i] != b->factors[i]))
            return false;
    return true;
}

static void grow(Terms *t)
{
    int nbuckets = t->nbuckets ? 4 * t->nbuckets : 1024;
    Term **buckets = ARENA_ARRAY(t->arena, Term *, nbuckets);
    for (int i = 0; i < t->nbuckets; i++)
        for (Term *term = t->buckets[i], *next; term; term = next) {
            Term **bucket = &buckets[term->hash & (nbuckets - 1)];
            next = term->next;
            term->next = *bucket;
            *bucket = term;
        }
    t->buckets = buckets;
    t->nbuckets = nbuckets;
}

static void set_range(Term *term, int64_t least, int64_t most)
{
    term->least = least;
    term->most = most;
}

/* Returns whether a call on structural operands is an index expression or a guard. */
static bool describe_structural_call(Term *term)
{
    const Term *x = term->args[0], *y = term->args[term->nargs - 1];
    if (term->type == FMT_BOOL)
        return !type_is_real(x->type);
    if (!term_is_bounded(x) || !term_is_bounded(y))
        return false;
    bool divides = y->kind == TERM_CONSTANT && y->integer > 0;
    if (term->op == FN_FLOOR_DIV && divides)
        set_range(term, (int64_t)floor_div(x->least, y->integer),
                  (int64_t)floor_div(x->most, y->integer));
    else if (term->op == FN_MOD && divides)
        set_range(term, 0, y->integer - 1);
    else if (term->op == FN_MIN)
        set_range(term, MIN(x->least, y->least), MIN(x->most, y->most));
    else if (term->op == FN_MAX)
        set_range(term, MAX(x->least, y->least), MAX(x->most, y->most));
    else if (term->op == FN_ABS)
        set_range(term, 0, MAX(-x->least, x->most));
    else
        return false;
    return true;
}

static bool holds(FormatId format, const Term *term)
{
    if (term->kind != TERM_CONSTANT)
        return format_within(term->format, format);
    return format_round(format, term_value(term)) == term_value(term);
}

static void describe_select(Term *term)
{
    const Term *a = term->args[1], *b = term->args[2];
    term->costly |= !term_splits(term);
    if (a->kind != TERM_CONSTANT && holds(a->format, b))
        term->format = a->format;
    else if (b->kind != TERM_CONSTANT && holds(b->format, a))
        term->format = b->format;
    set_range(term, MIN(a->least, b->least), MAX(a->most, b->most));
}

static void describe_linear(Term *term)
{
    set_range(term, term->integer, term->integer);
    for (int i = 0; i < term->nargs; i++) {
        int64_t a = term->factors[i] * term->args[i]->least;
        int64_t b = term->factors[i] * term->args[i]->most;
        set_range(term, term->least + MIN(a, b), term->most + MAX(a, b));
    }
}

static void describe_reduce(Term *term)
{
    for (int i = 2; i < term->nargs; i++)
        term->bound |= term->args[i]->variables;
    term->variables &= ~term->bound;
    term->data = term->costly = true;
}

static void inherit(Term *term)
{
    term->size = 1;
    for (int i = 0; i < term->nargs; i++) {
        const Term *arg = term->args[i];
        term->data |= arg->data;
        term->costly |= arg->costly;
        term->listed |= arg->listed;
        term->variables |= arg->variables;
        term->bound |= arg->bound;
        term->size = MIN(term->size + arg->size, LARGEST_TREE);
    }
}

static void describe(Term *term)
{
    inherit(term);
    if (term->kind != TERM_READ)
        term->format = term->kind == TERM_CAST ? (FormatId)term->op : term->type;
    set_range(term, INT64_MIN, INT64_MAX);
    switch (term->kind) {
    case TERM_CONSTANT:
        if (term->type == FMT_I64)
            set_range(term, term->integer, term->integer);
        break;
    case TERM_VARIABLE:
        term->variables = UINT64_C(1) << term->op;
        set_range(term, 0, term->integer - 1);
        break;
    case TERM_LINEAR:
        describe_linear(term);
        break;
    case TERM_READ:
        term->costly |= term->data || term->integer != 0;
        term->data |= !term_is_mask(term);
        term->listed |= term_is_mask(term);
        break;
    case TERM_CALL:
        if (term->data || !describe_structural_call(term))
            term->data = term->costly = true;
        break;
    case TERM_CAST:
        term->data = true;
        break;
    case TERM_SELECT:
        describe_select(term);
        break;
    case TERM_REDUCE:
        describe_reduce(term);
        break;
    }
}

Term *term_intern(Terms *t, Term pattern)
{
    if (t->count >= t->nbuckets)
        grow(t);
    pattern.hash = hash_of(&pattern);
    Term **bucket = &t->buckets[pattern.hash & (t->nbuckets - 1)];
    for (Term *term = *bucket; term; term = term->next)
        if (term->hash == pattern.hash && same(term, &pattern))
            return term;
    Term *term = arena_copy(t->arena, &pattern, 1, sizeof pattern);
    term->args = (Term **)arena_copy(t->arena, (void *)pattern.args, pattern.nargs, sizeof(Term *));
    if (pattern.factors)
        term->factors = arena_copy(t->arena, pattern.factors, pattern.nargs, sizeof(int64_t));
    term->id = t->count++;
    term->next = *bucket;
    *bucket = term;
    describe(term);
    return term;
}

Term *term_integer(Terms *t, int64_t value)
{
    return term_intern(t, (Term){.kind = TERM_CONSTANT, .type = FMT_I64, .integer = value});
}

Term *term_bool(Terms *t, bool value)
{
    return term_intern(t, (Term){.kind = TERM_CONSTANT, .type = FMT_BOOL, .integer = value});
}

Term *term_number(Terms *t, FormatId type, double value)
{
    if (type == FMT_BOOL)
        return term_bool(t, value != 0);
    if (type == FMT_I64) {
        int64_t integer;
        format_store(FMT_I64, &integer, 0, value);
        return term_integer(t, integer);
    }
    /* Zeros of both signs make one region. */
    return term_intern(t,
                       (Term){.kind = TERM_CONSTANT, .type = type, .real = value == 0 ? 0 : value});
}

Term *term_variable(Terms *t, int number, int64_t extent)
{
    INVARIANT(number < MAX_VARIABLES);
    if (extent <= 1)
        return term_integer(t, 0);
    return term_intern(
        t, (Term){.kind = TERM_VARIABLE, .type = FMT_I64, .op = number, .integer = extent});
}

Term *term_read(Terms *t, Tensor *tensor, FormatId format, Term *const *subscripts, int64_t state)
{
    return term_intern(t, (Term){.kind = TERM_READ,
                                 .type = format_arithmetic(tensor->format),
                                 .format = format,
                                 .nargs = tensor->rank,
                                 .args = (Term **)subscripts,
                                 .integer = state,
                                 .tensor = tensor});
}

/* Tests are joined in any order, so a mask may be read where another test makes that pointless.
 * The subscripts are clamped to keep such a read inside it. */
Term *term_read_mask(Terms *t, Tensor *mask, Term *const *subscripts)
{
    Term *inside[MAX_RANK];
    for (int i = 0; i < mask->rank; i++) {
        Term *last = term_integer(t, mask->axes[i]->hi->integer - 1), *at = subscripts[i];
        inside[i] = at->data
                        ? at
                        : term_call(t, FN_MIN, term_call(t, FN_MAX, at, term_integer(t, 0)), last);
    }
    return term_intern(t, (Term){.kind = TERM_READ,
                                 .type = FMT_BOOL,
                                 .format = FMT_BOOL,
                                 .op = 1,
                                 .nargs = mask->rank,
                                 .args = inside,
                                 .tensor = mask});
}

Term *term_plain_call(Terms *t, FunctionId function, Term *x, Term *y)
{
    FormatId type = functions[function].signature == SIG_TEST ? FMT_BOOL : x->type;
    return term_intern(t, (Term){.kind = TERM_CALL,
                                 .type = type,
                                 .op = function,
                                 .nargs = y ? 2 : 1,
                                 .args = (Term *[]){x, y}});
}

typedef struct Substitution {
    Terms *t;
    Term *const *images;
    uint64_t replaced;
} Substitution;

static Term *substitute(const Substitution *s, Term *term);

/* A bound variable may be replaced only by a sum of variables, which are then bound instead. */
static Term *substitute_reduce(const Substitution *s, Term *term)
{
    Term *args[2 + MAX_VARIABLES] = {substitute(s, term->args[0]), substitute(s, term->args[1])};
    int nargs = 2;
    for (int i = 2; i < term->nargs; i++) {
        Term *image = substitute(s, term->args[i]);
        if (image->kind == TERM_VARIABLE) {
            args[nargs++] = image;
            continue;
        }
        bool swapped = image->factors[0] < image->factors[1];
        args[nargs++] = image->args[swapped];
        args[nargs++] = image->args[!swapped];
    }
    return term_intern(
        s->t,
        (Term){
            .kind = TERM_REDUCE, .type = term->type, .op = term->op, .nargs = nargs, .args = args});
}

static Term *substitute_select(const Substitution *s, Term *term)
{
    Term *test = substitute(s, term->args[0]);
    if (test->kind == TERM_CONSTANT)
        return substitute(s, term->args[test->integer ? 1 : 2]);
    return term_select(s->t, test, substitute(s, term->args[1]), substitute(s, term->args[2]));
}

static Term *substitute(const Substitution *s, Term *term)
{
    Terms *t = s->t;
    if (!((term->variables | term->bound) & s->replaced))
        return term;
    Term *args[MAX_RANK] = {0}, *sum;
    switch (term->kind) {
    case TERM_LINEAR:
        sum = term_integer(t, term->integer);
        for (int i = 0; i < term->nargs; i++)
            sum = term_add_scaled(t, sum, substitute(s, term->args[i]), term->factors[i]);
        return sum;
    case TERM_READ:
        for (int i = 0; i < term->nargs; i++)
            args[i] = substitute(s, term->args[i]);
        INVARIANT(term->nargs == term->tensor->rank);
        if (term_is_mask(term))
            return term_read_mask(t, term->tensor, args);
        return term_read(t, term->tensor, term->format, args, term->integer);
    case TERM_CALL:
        return term_call(t, term->op, substitute(s, term->args[0]),
                         term->nargs > 1 ? substitute(s, term->args[1]) : NULL);
    case TERM_CAST:
        return term_cast(t, term->op, substitute(s, term->args[0]));
    case TERM_SELECT:
        return substitute_select(s, term);
    case TERM_REDUCE:
        return substitute_reduce(s, term);
    default:
        return s->images[term->op];
    }
}

Term *term_substitute(Terms *t, Term *term, Term *const images[MAX_VARIABLES])
{
    Substitution s = {t, images, 0};
    for (uint64_t left = term->variables | term->bound; left; left &= left - 1)
        if (images[__builtin_ctzll(left)])
            s.replaced |= left & -left;
    return substitute(&s, term);
}

Term *term_replace(Terms *t, Term *term, const Term *variable, Term *image)
{
    Term *images[MAX_VARIABLES] = {0};
    if (variable->kind == TERM_VARIABLE)
        images[variable->op] = image;
    return term_substitute(t, term, images);
}

static void find_variables(Term *term, uint64_t *wanted, Term **found)
{
    if (!(term->variables & *wanted))
        return;
    if (term->kind == TERM_VARIABLE) {
        found[term->op] = term;
        *wanted &= ~term->variables;
    }
    for (int i = 0; i < term->nargs; i++)
        find_variables(term->args[i], wanted, found);
}

void term_variables(Term *term, Term *found[MAX_VARIABLES])
{
    uint64_t wanted = term->variables;
    find_variables(term, &wanted, found);
}

double term_value(const Term *constant)
{
    return type_is_real(constant->type) ? constant->real : (double)constant->integer;
}

bool term_is(const Term *term, double constant)
{
    return term->kind == TERM_CONSTANT && term_value(term) == constant;
}

bool term_is_bounded(const Term *term)
{
    return term->type == FMT_I64 && !term->data && term->least > -LARGEST_SIZE &&
           term->most < LARGEST_SIZE;
}

bool term_splits(const Term *term)
{
    return term->kind == TERM_SELECT && !term->args[0]->data;
}

bool format_within(FormatId narrow, FormatId wide)
{
    const Format *a = &formats[narrow], *b = &formats[wide];
    if (narrow == wide)
        return true;
    if (a->integer || b->integer)
        return a->integer && b->integer && a->least >= b->least && a->most <= b->most;
    return a->exponent_bits <= b->exponent_bits && a->mantissa_bits <= b->mantissa_bits;
}
