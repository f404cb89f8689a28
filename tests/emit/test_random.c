/* Emitted C against the interpreter, on the counter's random programs. SOL_TEST_SEED and
 * SOL_TEST_PROGRAMS choose other programs, or more. */
#include <stdlib.h>

#include "tests/count/oracle.h"
#include "tests/emit/harness.h"

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

typedef struct ReadSearch {
    const Tensor *tensor;
    bool found;
} ReadSearch;

static bool find_read(const Expr *expr, void *context)
{
    ReadSearch *search = context;
    search->found |= expr->kind == EXPR_READ && expr->tensor == search->tensor;
    return true;
}

/* True if the loop does more with the tensor than add to it. */
static bool reads_or_assigns(const Kernel *kernel, const Stmt *loop, const Tensor *tensor)
{
    ReadSearch search = {tensor, false};
    for (int i = 0; i < kernel->nstmts; i++) {
        const Stmt *stmt = kernel->stmts[i];
        if (!stmt_within(stmt, loop))
            continue;
        stmt_walk(stmt, find_read, &search);
        search.found |= stmt->target == tensor && stmt->kind == STMT_ASSIGN;
    }
    return search.found;
}

/* The generator also writes for loops whose iterations depend on each other, which only the
 * counter refuses. */
static bool may_race(const Kernel *kernel)
{
    for (int i = 0; i < kernel->nstmts; i++) {
        const Tensor *target = kernel->stmts[i]->target;
        for (const Stmt *loop = kernel->stmts[i]->parent; target && loop; loop = loop->parent)
            if (loop->kind == STMT_FOR && !stmt_within(target->definition, loop) &&
                reads_or_assigns(kernel, loop, target))
                return true;
    }
    return false;
}

static void valid_programs_agree(void **state)
{
    long first = setting("SOL_TEST_SEED", 1), count = setting("SOL_TEST_PROGRAMS", 24), valid = 0;
    for (long seed = first; seed < first + count; seed++) {
        Random random = {(uint64_t)seed << 20};
        const Kernel *kernel = kernel_from_text(random_program(*state, &random));
        if (may_race(kernel) || !interpreter_accepts(kernel, ""))
            continue;
        print_message("seed %ld\n", seed);
        assert_agrees(kernel, EMIT_C, &(Case){.given = ""});
        valid++;
    }
    assert_true(valid >= count / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(valid_programs_agree)};
    harness_open();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    harness_close();
    return failed != 0;
}
