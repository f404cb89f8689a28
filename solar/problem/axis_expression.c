/* Evaluates by recursive descent, as Python would: integers are exact, / gives a double, // floors,
 * % takes the divisor's sign, and ** groups to the right and binds tighter than a sign on its left.
 * Without a scope, the same descent checks the syntax and computes nothing. */
#include "solar/problem/axis_expression.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 4096, DEEPEST_NESTING = 100, MOST_BITS = 1000 };

typedef struct AxisValue {
    mpz_ptr integer; /* NULL for a real. */
    double real;
} AxisValue;

typedef struct Parser {
    Arena *arena;
    const HashTable *scope;
    const char *at, *fault;
    int depth;
} Parser;

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static AxisValue fail(Parser *parser, const char *fault)
{
    if (!parser->fault)
        parser->fault = fault;
    return (AxisValue){0};
}

static AxisValue fail_here(Parser *parser, const char *expected)
{
    const char *found = *parser->at ? arena_printf(parser->arena, "'%s'", parser->at) : "the end";
    return fail(parser, arena_printf(parser->arena, "expected %s, not %s", expected, found));
}

static bool accept(Parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t\r\n");
    if (parser->fault || strncmp(parser->at, token, strlen(token)) != 0)
        return false;
    parser->at += strlen(token);
    return true;
}

static AxisValue integer_of(Parser *parser, int64_t n)
{
    AxisValue value = {.integer = arena_mpz(parser->arena)};
    mpz_set_si(value.integer, n);
    return value;
}

static double real_of(AxisValue value)
{
    if (!value.integer)
        return value.real;
    /* mpz_get_d truncates, and Python rounds. */
    return mpz_fits_slong_p(value.integer) ? (double)mpz_get_si(value.integer)
                                           : mpz_get_d(value.integer);
}

static AxisValue within_limit(Parser *parser, AxisValue value)
{
    bool fits =
        value.integer ? mpz_sizeinbase(value.integer, 2) <= MOST_BITS : isfinite(value.real);
    return fits ? value : fail(parser, "a value in it is too large");
}

static AxisValue integer_power(Parser *parser, AxisValue base, mpz_srcptr exponent)
{
    bool grows = mpz_cmpabs_ui(base.integer, 1) > 0, huge = mpz_cmp_ui(exponent, MOST_BITS) > 0;
    if (grows && huge)
        return fail(parser, "a value in it is too large");
    unsigned long n = huge ? 2 - (unsigned long)mpz_tstbit(exponent, 0) : mpz_get_ui(exponent);
    mpz_pow_ui(base.integer, base.integer, n);
    return base;
}

static AxisValue apply_to_integers(Parser *parser, FunctionId op, AxisValue a, AxisValue b)
{
    static void (*const exact[FN_COUNT])(mpz_ptr, mpz_srcptr,
                                         mpz_srcptr) = {[FN_ADD] = mpz_add,
                                                        [FN_SUB] = mpz_sub,
                                                        [FN_MUL] = mpz_mul,
                                                        [FN_FLOOR_DIV] = mpz_fdiv_q,
                                                        [FN_MOD] = mpz_fdiv_r};
    if (op == FN_POW)
        return integer_power(parser, a, b.integer);
    exact[op](a.integer, a.integer, b.integer);
    return a;
}

/* Python takes // and % from the exact remainder, and not from the rounded quotient. */
static double apply_to_reals(FunctionId op, double a, double b)
{
    if (op != FN_FLOOR_DIV && op != FN_MOD)
        return functions[op].real(a, b);
    double rest = fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0))
        rest += b;
    return op == FN_MOD ? rest : round((a - rest) / b);
}

static AxisValue apply(Parser *parser, FunctionId op, AxisValue a, AxisValue b)
{
    if (parser->fault || !parser->scope)
        return a;
    double x = real_of(a), y = real_of(b);
    bool divides = op == FN_DIV || op == FN_FLOOR_DIV || op == FN_MOD;
    if ((divides && y == 0) || (op == FN_POW && x == 0 && y < 0))
        return fail(parser, "it divides by zero");
    if (op == FN_POW && x < 0 && y != floor(y))
        return fail(parser, "it takes a root of a negative number");
    bool exact = a.integer && b.integer && op != FN_DIV && !(op == FN_POW && y < 0);
    return within_limit(parser, exact ? apply_to_integers(parser, op, a, b)
                                      : (AxisValue){.real = apply_to_reals(op, x, y)});
}

/* Moves past a literal and returns it without its underscores, or NULL if one is misplaced. */
static const char *take_literal(Parser *parser, int base)
{
    const char *begin = parser->at, *c = begin;
    bool placed = true;
    Text digits = {0};
    for (; is_in_name(*c) || *c == '.' ||
           (base == 10 && (*c == '+' || *c == '-') && tolower((unsigned char)c[-1]) == 'e');
         c++) {
        if (*c != '_')
            text_putc(&digits, *c);
        else if (base == 10)
            placed &= isdigit((unsigned char)c[-1]) && isdigit((unsigned char)c[1]);
        else
            placed &= isxdigit((unsigned char)c[1]) != 0;
    }
    parser->at = c;
    const char *text = text_finish(&digits, parser->arena);
    return placed ? text : NULL;
}

static AxisValue parse_number(Parser *parser)
{
    const char *begin = parser->at;
    int prefix = *begin == '0' ? tolower((unsigned char)begin[1]) : 0;
    int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    const char *digits = take_literal(parser, base);
    AxisValue value = {0};
    bool valid = digits != NULL;
    if (valid && base == 10 && digits[strspn(digits, "0123456789")]) {
        char *end;
        value.real = strtod(digits, &end);
        valid = !*end;
    } else if (valid) {
        value = integer_of(parser, 0);
        valid = mpz_set_str(value.integer, digits + (base == 10 ? 0 : 2), base) == 0 &&
                (base != 10 || *digits != '0' || mpz_sgn(value.integer) == 0);
    }
    if (valid)
        return within_limit(parser, value);
    return fail(parser, arena_printf(parser->arena, "'%.*s' is no number",
                                     (int)(parser->at - begin), begin));
}

static AxisValue parse_name(Parser *parser)
{
    const char *begin = parser->at;
    while (is_in_name(*parser->at))
        parser->at++;
    const char *name = arena_strndup(parser->arena, begin, (size_t)(parser->at - begin));
    if (accept(parser, "("))
        return fail(parser, arena_printf(parser->arena, "it may not call '%s'", name));
    bool truth = strcmp(name, "True") == 0;
    if (truth || strcmp(name, "False") == 0 || !parser->scope)
        return integer_of(parser, truth);
    const int64_t *value = table_get(parser->scope, name);
    if (value)
        return integer_of(parser, *value);
    return fail(parser, arena_printf(parser->arena, "'%s' has no value", name));
}

static AxisValue parse_sum(Parser *parser);

static AxisValue parse_atom(Parser *parser)
{
    if (accept(parser, "(")) {
        AxisValue value = parse_sum(parser);
        return accept(parser, ")") ? value : fail_here(parser, "an operator or ')'");
    }
    if (isdigit((unsigned char)*parser->at) || *parser->at == '.')
        return parse_number(parser);
    return is_in_name(*parser->at) ? parse_name(parser) : fail_here(parser, "a number or an axis");
}

static AxisValue parse_factor(Parser *parser)
{
    if (parser->depth == DEEPEST_NESTING)
        return fail(parser, "it is nested too deeply");
    parser->depth++;
    AxisValue value;
    if (accept(parser, "-")) {
        value = apply(parser, FN_SUB, integer_of(parser, 0), parse_factor(parser));
    } else if (accept(parser, "+")) {
        value = parse_factor(parser);
    } else {
        value = parse_atom(parser);
        if (accept(parser, "**"))
            value = apply(parser, FN_POW, value, parse_factor(parser));
    }
    parser->depth--;
    return value;
}

static bool accept_operator(Parser *parser, FunctionId wanted, FunctionId *op)
{
    *op = wanted;
    return accept(parser, functions[wanted].name);
}

static AxisValue parse_product(Parser *parser)
{
    AxisValue value = parse_factor(parser);
    FunctionId op;
    while (accept_operator(parser, FN_FLOOR_DIV, &op) || accept_operator(parser, FN_DIV, &op) ||
           accept_operator(parser, FN_MUL, &op) || accept_operator(parser, FN_MOD, &op))
        value = apply(parser, op, value, parse_factor(parser));
    return value;
}

static AxisValue parse_sum(Parser *parser)
{
    AxisValue value = parse_product(parser);
    FunctionId op;
    while (accept_operator(parser, FN_ADD, &op) || accept_operator(parser, FN_SUB, &op))
        value = apply(parser, op, value, parse_product(parser));
    return value;
}

static AxisValue parse_all(Parser *parser)
{
    if (strlen(parser->at) > LONGEST_TEXT)
        return fail(parser, arena_printf(parser->arena, "it has more than %d bytes", LONGEST_TEXT));
    AxisValue value = parse_sum(parser);
    return *parser->at ? fail_here(parser, "one of + - * / // % **") : value;
}

const char *axis_expression_check(Arena *arena, const char *text)
{
    Parser parser = {.arena = arena, .at = text};
    parse_all(&parser);
    return parser.fault;
}

const char *axis_expression_value(Arena *arena, const char *text, const HashTable *scope,
                                  int64_t *value)
{
    Parser parser = {.arena = arena, .scope = scope, .at = text};
    AxisValue result = parse_all(&parser);
    if (parser.fault)
        return parser.fault;
    if (!result.integer && result.real != floor(result.real))
        return arena_printf(arena, "its value, %.17g, is no whole number", result.real);
    if (result.integer ? mpz_cmpabs_ui(result.integer, LARGEST_SIZE) > 0
                       : fabs(result.real) > (double)LARGEST_SIZE)
        return "its value is beyond 2^60";
    *value = result.integer ? mpz_get_si(result.integer) : (int64_t)result.real;
    return NULL;
}
