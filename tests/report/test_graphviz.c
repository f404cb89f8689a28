/* Draws graphs through the real Graphviz. Skipped without it. */
#include "einsum/support/files.h"
#include "solar/problem/problem.h"
#include "solar/report/dot.h"
#include "tests/report/pages.h"

static void every_problem_is_laid_out(void **state)
{
    Scratch *scratch = *state;
    const char *graphs = SOLARC(scratch, "problems", "tests/kernels", "--dot").output;
    Command layout = {.argv = (const char *[]){"dot", "-Tplain", NULL},
                      .input = scratch_write(scratch, "all.dot", graphs)};
    ProcessResult result = process_run(scratch->arena, &layout);
    assert_string_equal(result.errors, "");
    assert_true(occurrences(graphs, "digraph") >= 40);
    assert_int_equal(occurrences(result.output, "\nstop"), occurrences(graphs, "digraph"));
}

static void a_picture_holds_one_problem(void **state)
{
    const char *path = scratch_path(*state, "-Tx $(y).svg");
    assert_int_equal(SOLARC(*state, "problems/moe", "--dot", "-o", path).code, 0);
    assert_contains(read_text(*state, path), "top, pick = topk(logit)");
    assert_contains(SOLARC(*state, "problems", "--dot", "-o", path).errors, "holds one problem");
}

/* A PyTorch problem's names may be anything. */
static void names_stay_text(void **state)
{
    Scratch *scratch = *state;
    Diag diag = diag_to_stderr();
    ProblemList problems;
    assert_true(problems_load(scratch->arena, "problems/gemm", &problems, &diag));
    Kernel kernel = *problems.items[0]->kernel;
    kernel.name = kernel.tensors[0]->name = "\"]; <b>&amp;\\N\033\xff\\";
    const char *path = scratch_path(scratch, "names.svg");
    kernel_draw(&kernel, path, &diag);
    const char *svg = read_text(scratch, path);
    assert_int_equal(occurrences(svg, "&quot;]; &lt;b&gt;&amp;amp;\\N??\\"), 3);
    assert_int_equal(occurrences(svg, "class=\"node\""), 4);
}

int main(void)
{
    Arena *arena = arena_new();
    bool present = process_find(arena, "dot") != NULL;
    arena_free(arena);
    if (!present) {
        puts("skipped: Graphviz's dot is not on PATH");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_problem_is_laid_out),
        SCRATCH_TEST(a_picture_holds_one_problem),
        SCRATCH_TEST(names_stay_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
