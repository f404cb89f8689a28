/* What cannot be lowered, or is written wrongly, is named. */
#include "tests/lower/graphs.h"

#include <string.h>

#include "einsum/compile.h"
#include "einsum/ir/sizes.h"
#include "einsum/support/source.h"

static void assert_said(Graph *g, Diag *diag, const char *expected)
{
    const char *messages = text_finish(&diag->log, g->arena);
    if (!strstr(messages, expected))
        fail_msg("expected \"%s\" in \"%s\"", expected, messages);
}

static void assert_refused(Graph *g, bool unsupported, const char *expected)
{
    Diag diag = {0};
    assert_null(try_lowering(g, &diag));
    assert_int_equal(diag.unsupported, unsupported);
    assert_int_equal(diag.errors, !unsupported);
    assert_said(g, &diag, expected);
    graph_clear(g);
}

static void an_unknown_operator_is_named_at_its_line(void **state)
{
    Graph *g = *state;
    View x = input(g, "x", "float32", SHAPE(4, 4));
    x = node(g, "exp.default", "float32", x.window, "'self': %s", x.json);
    output(g, node(g, "no_such_thing.default", "float32", x.window, "'A': %s", x.json));
    assert_refused(g, true,
                   "ref.py:2:1: unsupported: cannot lower no_such_thing.default: there is no rule");
}

static void an_unknown_dtype_is_named(void **state)
{
    Graph *g = *state;
    input(g, "x", "float8_e4m3fnuz", SHAPE(4));
    assert_refused(g, true,
                   "cannot lower the input 'x': the dtype float8_e4m3fnuz is not supported");

    View bits = input(g, "x", "float64", SHAPE(4));
    bits.dtype = "int64";
    output(g, node(g, "neg.default", "int64", bits.window, "'self': %s",
                   view(g, bits, bits.window).json));
    assert_refused(g, true, "it takes the bits of float64 as int64");
}

static void a_malformed_graph_is_an_error(void **state)
{
    Graph *g = *state;
    node(g, "neg.default", "float32", SHAPE(4), "'self': {'value': 9}");
    assert_refused(g, false, "neg.default names no value where it needs one");

    View x = input(g, "x", "float32", SHAPE(4));
    node(g, "sum.dim_IntList", "float32", SHAPE(1), "'self': %s, 'dim': [2]", x.json);
    assert_refused(g, false, "sum.dim_IntList names an axis that its operand lacks");

    x = input(g, "x", "int64", SHAPE(4));
    answer(g, x, "'basis': 'exact', 'data': [1, 2]");
    node(g, "index.Tensor", "int64", x.window, "'self': %s, 'indices': [%s]", x.json, x.json);
    assert_refused(g, false, "known values do not fill their storage");

    x = input(g, "x", "int64", SHAPE(4));
    node(g, "index.Tensor", "int64", x.window, "'self': %s, 'indices': [%s]", x.json, x.json);
    g->oracle_fails = true;
    assert_refused(
        g, false,
        "ref.py:1:1: error: cannot compute the values for index.Tensor: tracing has ended");

    x = input(g, "x", "int64", SHAPE(4));
    answer(g, x, "'fault': 'no memory'");
    node(g, "index.Tensor", "int64", x.window, "'self': %s, 'indices': [%s]", x.json, x.json);
    assert_refused(g, false, "cannot compute the values for index.Tensor: no memory");
}

static void wrong_known_values_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"known x = exact[1, 2];", "only an input or a let of integers has known values"},
        {"known at = guessed[1, 0];", "written exact[...], sampled[...] or assumed[...]"},
        {"known at = exact[1, 1 - 1];", "a known value is written as a plain integer"},
        {"known at = exact[1, 0]; known at = exact[1, 0];", "'at' are known already"},
        {"known at = exact[1, 0, 1];", "'at' has 2 elements, but 3 are known"},
    };
    Graph *g = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(g->arena,
                                        "kernel k { input x: f32[2]; input at: i64[2] in 2; output "
                                        "y: f32[2]; %s y[i] = x[at[i]]; }",
                                        cases[i][0]);
        Diag diag = {0};
        Program *program = einsum_compile(
            g->arena, source_from_text(g->arena, "k.ein", text, strlen(text)), &diag);
        assert_true(!program || !sizes_bind(g->arena, program->kernels[0], NULL, 0, &diag));
        assert_said(g, &diag, cases[i][1]);
    }
}

static void the_manual_lists_every_operator(void **state)
{
    Graph *g = *state;
    Diag diag = diag_to_stderr();
    const Source *manual = source_read(g->arena, "docs/lowering.md", &diag);
    assert_non_null(manual);
    for (const char **name = lower_operators(g->arena); *name; name++)
        if (!strstr(manual->text, arena_printf(g->arena, "`%s`", *name)))
            fail_msg("%s is missing", *name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(an_unknown_operator_is_named_at_its_line),
        GRAPH_TEST(an_unknown_dtype_is_named),
        GRAPH_TEST(a_malformed_graph_is_an_error),
        GRAPH_TEST(wrong_known_values_are_named),
        GRAPH_TEST(the_manual_lists_every_operator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
