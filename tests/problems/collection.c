#include "tests/problems/collection.h"

#include <inttypes.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"

typedef struct Suite {
    Arena *arena;
    CMUnitTestFunction test;
    int count;
    struct CMUnitTest *tests;
} Suite;

static void add_test(Suite *suite, const char *name, const Entry *entry)
{
    void *state = arena_copy(suite->arena, entry, 1, sizeof *entry);
    ARENA_PUSH(suite->arena, suite->tests, suite->count,
               (struct CMUnitTest){.name = name, .test_func = suite->test, .initial_state = state});
}

static void add_problem(Suite *suite, const char *folder, const char *suffix, Diag *diag)
{
    Arena *arena = suite->arena;
    Entry entry = {.arena = arena};
    ProblemList list = {0};
    if (!problems_load(arena, folder, &list, diag) ||
        !problem_workloads(arena, list.items[0], NULL, NULL, 0, &entry.workloads, diag))
        return;
    entry.problem = list.items[0];
    const char *solutions = path_join(arena, folder, "solutions");
    if (!suffix)
        add_test(suite, folder, &entry);
    if (!suffix || !path_is_folder(solutions))
        return;
    for (const char **name = folder_list(arena, solutions, diag); name && *name; name++) {
        entry.solution = path_join(arena, solutions, *name);
        if (path_has_suffix(*name, suffix))
            add_test(suite, entry.solution, &entry);
    }
}

int test_each(const char *name, CMUnitTestFunction test, const char *suffix)
{
    Suite suite = {.arena = arena_new(), .test = test};
    Diag diag = diag_to_stderr();
    for (const char **folder = folder_list(suite.arena, "problems", &diag); folder && *folder;
         folder++)
        add_problem(&suite, path_join(suite.arena, "problems", *folder), suffix, &diag);
    int failed = suite.count == 0 ||
                 _cmocka_run_group_tests(name, suite.tests, (size_t)suite.count, NULL, NULL);
    arena_free(suite.arena);
    return failed + diag_failures(&diag);
}

static int occurrences(const char *text, const char *part)
{
    int count = 0;
    for (text = strstr(text, part); text; text = strstr(text + 1, part))
        count++;
    return count;
}

void assert_status(const Entry *entry, const char *solution, const char *const *options,
                   const char *status)
{
    const char *solrun = path_join(entry->arena, SOL_BIN, "solrun");
    const char *fixed[] = {solrun,   entry->problem->folder, "--solution",    solution,
                           "--json", "--warmup=1",           "--iterations=5"};
    const char **argv = NULL;
    int count = 0;
    for (int i = 0; i < COUNT_OF(fixed); i++)
        ARENA_PUSH(entry->arena, argv, count, fixed[i]);
    do
        ARENA_PUSH(entry->arena, argv, count, *options);
    while (*options++);
    ProcessResult result = process_run(entry->arena, &(Command){.argv = argv});
    int lines = occurrences(result.output, "\n");
    if (!lines || occurrences(result.output, arena_printf(entry->arena, "\"%s\"", status)) != lines)
        fail_msg("not all %s: solrun %s\n%s%s", status, result.summary, result.output,
                 result.errors);
}

void assert_passes_at_odd_sizes(const Entry *entry)
{
    const Workload *first = &entry->workloads.items[0];
    const char **options = ARENA_ARRAY(entry->arena, const char *, first->naxes + 2);
    /* A kernel's requires may ask for an even size. */
    int more = entry->problem->kernel->nrequires ? 2 : 3;
    for (int i = 0; i < first->naxes; i++)
        options[i] = arena_printf(entry->arena, "-D%s=%" PRId64, first->axes[i].name,
                                  first->axes[i].value + more);
    options[first->naxes] = "--only=1";
    assert_status(entry, entry->solution, options, "PASSED");
}
