/* On random small programs the closed forms equal what the interpreter did. SOL_TEST_SEED and
 * SOL_TEST_PROGRAMS choose other programs, or more. */
#include <stdlib.h>

#include "einsum/ir/print.h"
#include "tests/count/oracle.h"

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static const Kernel *reprinted(Arena *arena, const Kernel *kernel)
{
    Text text = {0};
    kernel_print(&text, kernel);
    return compile_text(arena, text_finish(&text, arena));
}

typedef const char *(*ProgramWriter)(Arena *arena, Random *random);

/* Gives the shares of programs by verdict, in percent. */
static void try_programs(Arena *arena, ProgramWriter write, bool hide_values, long count,
                         long shares[VERDICT_WRONG + 1])
{
    long first = setting("SOL_TEST_SEED", 1);
    count = setting("SOL_TEST_PROGRAMS", count);
    for (long seed = first; seed < first + count; seed++) {
        Random random = {(uint64_t)seed << 20};
        Diag diag = diag_to_stderr();
        const char *text = write(arena, &random);
        const Kernel *kernel = compile_text(arena, text);
        const Sizes *sizes =
            bind_dims(arena, seed % 4 ? kernel : reprinted(arena, kernel), "", &diag);
        INVARIANT(sizes);
        Data data = data_new(arena, sizes, &random);
        Verdict verdict = hold_against_run(arena, sizes, &data, false);
        if (hide_values && verdict < VERDICT_BOTH_REFUSE)
            verdict = hold_against_run(arena, sizes, &data, true);
        if (verdict == VERDICT_WRONG) {
            fputs(text, stderr);
            fail_msg("seed %ld", seed);
        }
        shares[verdict]++;
        arena_reset(arena);
    }
    print_message("%ld equal, %ld least, %ld refused\n", shares[VERDICT_EQUAL],
                  shares[VERDICT_BELOW], shares[VERDICT_BOTH_REFUSE]);
    for (int i = 0; i <= VERDICT_WRONG; i++)
        shares[i] = shares[i] * 100 / count;
}

static void counts_equal_the_run(void **state)
{
    long shares[VERDICT_WRONG + 1] = {0};
    try_programs(*state, random_program, false, 4000, shares);
    assert_true(shares[VERDICT_EQUAL] >= 65);
    assert_true(shares[VERDICT_BELOW] <= 1);
}

static void strided_sets_equal_the_run(void **state)
{
    long shares[VERDICT_WRONG + 1] = {0};
    try_programs(*state, random_lattice, false, 600, shares);
    assert_true(shares[VERDICT_EQUAL] >= 99);
}

static void without_values_no_count_exceeds_the_run(void **state)
{
    long shares[VERDICT_WRONG + 1] = {0};
    try_programs(*state, random_program, true, 2000, shares);
    assert_true(shares[VERDICT_BELOW] >= 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(counts_equal_the_run),
        ARENA_TEST(strided_sets_equal_the_run),
        ARENA_TEST(without_values_no_count_exceeds_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
