/* The loader reads for a solution only what its confined build may read. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "runtime/host/confine.h"
#include "runtime/solution/access.h"
#include "runtime/solution/solution.h"
#include "tests/solution/manifests.h"

#define SECRET "the_secret_word\n"

static const char *in(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, path_absolute(scratch->arena, scratch->folder), name);
}

static int set_up(void **state)
{
    umask(022);
    scratch_setup(state);
    const Scratch *scratch = *state;
    scratch_write(scratch, "hidden/file.h", SECRET);
    scratch_write(scratch, "common/util.h", "#define RUN run\n");
    scratch_write(scratch, "own/k.c", "");
    setenv("SOL_CONFINE_HIDE", in(scratch, "hidden"), 1);
    setenv("SOL_CACHE_DIR", in(scratch, "cache"), 1);
    unsetenv("SOL_CONFINE");
    unsetenv("SOL_CONFINE_READ");
    access_hide_results(NULL);
    return 0;
}

/* All that loading staged, and then all that it said. */
static const char *loaded(const Scratch *scratch, const char *name)
{
    Diag diag = {0};
    const Solution *solution = solution_load(scratch->arena, in(scratch, name), &diag);
    Text all = {0};
    for (int i = 0; solution && i < solution->nfiles; i++)
        text_puts(&all, solution->files[i].text);
    text_puts(&all, text_finish(&diag.log, scratch->arena));
    return text_finish(&all, scratch->arena);
}

static const char *including(const Scratch *scratch, const char *name)
{
    scratch_write(scratch, "own/k.c", arena_printf(scratch->arena, "#include \"%s\"\n", name));
    return loaded(scratch, "own/k.c");
}

static void expect_refusal(const char *all, const char *reason)
{
    assert_null(strstr(all, "the_secret_word"));
    assert_contains(all, reason);
}

static void link_to(const Scratch *scratch, const char *target, const char *name)
{
    assert_int_equal(symlink(target, in(scratch, name)), 0);
}

static void no_name_or_link_leads_to_a_hidden_file(void **state)
{
    scratch_write(*state, "hidden/deep/k.c", SECRET);
    link_to(*state, "../hidden", "own/folder");
    const char *links[] = {"own/a.h", "own/b.py", "own/c.c", "own/d.json"};
    for (int i = 0; i < COUNT_OF(links); i++)
        link_to(*state, "../hidden/file.h", links[i]);
    scratch_write(*state, "own/k.py", "import b\n");
    write_json(*state, "own/m.json",
               "{'name': 'm', 'sources': [{'path': 'c.c'}], 'spec': {'entry_point': 'c.c::run'}}");
    const char *names[] = {"../hidden/file.h", "a.h", "folder/file.h"};
    for (int i = 0; i < COUNT_OF(names); i++)
        expect_refusal(including(*state, names[i]), "hidden from solutions");
    const char *entries[] = {"own/k.py", "own/c.c", "own/d.json", "own/m.json",
                             "own/folder/deep/k.c"};
    for (int i = 0; i < COUNT_OF(entries); i++)
        expect_refusal(loaded(*state, entries[i]), "hidden from solutions");
    setenv("SOL_CONFINE_READ", in(*state, "hidden/deep"), 1);
    assert_contains(including(*state, "../hidden/deep/k.c"), SECRET);
    setenv("SOL_CONFINE", "none", 1);
    assert_contains(including(*state, "a.h"), SECRET);
}

static void the_cache_the_results_and_special_files_are_not_read(void **state)
{
    scratch_write(*state, "cache/builds/other.h", SECRET);
    expect_refusal(including(*state, "../cache/builds/other.h"), "hidden from solutions");
    access_hide_results(scratch_write(*state, "own/traces.jsonl", SECRET));
    expect_refusal(including(*state, "traces.jsonl"), "hidden from solutions");
    assert_int_equal(mkfifo(in(*state, "own/pipe.h"), 0644), 0);
    expect_refusal(including(*state, "pipe.h"), "no plain file");
    link_to(*state, "/proc/self/comm", "own/process.h");
    expect_refusal(including(*state, "process.h"), "no plain file");
}

static void a_solution_may_lie_in_a_hidden_folder(void **state)
{
    scratch_write(*state, "hidden/a/util.h", "int own;\n");
    scratch_write(*state, "hidden/a/k.c", "#include \"util.h\"\n#include \"../file.h\"\n");
    assert_contains(loaded(*state, "hidden/a/k.c"), "int own;");
    expect_refusal(loaded(*state, "hidden/a/k.c"), "file.h' is not read");
    scratch_write(*state, "hidden/k.c", "int entry;\n#include \"file.h\"\n");
    assert_contains(loaded(*state, "hidden/k.c"), "int entry;");
    expect_refusal(loaded(*state, "hidden/k.c"), "file.h' is not read");
}

static void only_its_own_folder_is_a_solutions_own(void **state)
{
    const char *names[] = {"../.netrc", "../rival/k.c", "../rival/k.h", ".env", "old.jsonl"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        scratch_write(*state, path_join(((Scratch *)*state)->arena, "own", names[i]), SECRET);
        expect_refusal(including(*state, names[i]), "SOL_CONFINE_READ");
    }
    link_to(*state, "../rival/k.h", "own/link.h");
    expect_refusal(including(*state, "link.h"), "SOL_CONFINE_READ");
    link_to(*state, "../.netrc", "own/link.c");
    expect_refusal(loaded(*state, "own/link.c"), "SOL_CONFINE_READ");
    link_to(*state, "../rival/k.c", "own/chosen.c");
    assert_contains(loaded(*state, "own/chosen.c"), SECRET);
    scratch_write(*state, "own/table.txt", "int table;\n");
    assert_contains(including(*state, "table.txt"), "int table;");
    chmod(scratch_write(*state, "own/mine.h", "int mine;\n"), 0600);
    setenv("HOME", in(*state, "own"), 1);
    assert_contains(including(*state, "mine.h"), "int mine;");
    assert_contains(including(*state, "table.txt"), "SOL_CONFINE_READ");
}

static void root_does_not_lend_its_rights(void **state)
{
    if (!(confine_probe() & CONFINE_USER))
        skip();
    setenv("SOL_CONFINE_READ", in(*state, "common"), 1);
    chmod(scratch_write(*state, "common/key.h", SECRET), 0600);
    expect_refusal(including(*state, "../common/key.h"), "is not read");
}

static void the_compile_log_shows_nothing_hidden(void **state)
{
    setenv("SOL_CONFINE_READ", in(*state, "common"), 1);
    const char *honest = "#include \"../common/util.h\"\nvoid RUN(void) {}\n";
    assert_int_equal(SOLRUN(*state, "build", scratch_write(*state, "own/k.c", honest)).code, 0);
    Run run = SOLRUN(*state, "build", "-v",
                     scratch_write(*state, "own/k.c", "#include \"../hidden/file.h\"\n"));
    assert_int_equal(run.code, 1);
    expect_refusal(run.errors, "hidden from solutions");
    assert_null(strstr(run.output, "the_secret_word"));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_teardown)

int main(void)
{
    unsetenv("SOL_CONFINE");
    umask(022);
    confine_probe();
    const struct CMUnitTest tests[] = {
        TEST(no_name_or_link_leads_to_a_hidden_file),
        TEST(the_cache_the_results_and_special_files_are_not_read),
        TEST(a_solution_may_lie_in_a_hidden_folder),
        TEST(only_its_own_folder_is_a_solutions_own),
        TEST(root_does_not_lend_its_rights),
        TEST(the_compile_log_shows_nothing_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
