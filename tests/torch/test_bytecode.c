/* The cache of bytecode, on a small package that poses as PyTorch. */
#include "einsum/support/files.h"
#include "solar/torch/fork_server.h"
#include "tests/torch/fixture.h"

static const char *sources;

/* Waits for as many entries as its argument says. Prints a value of the package's, and how many of
 * its files this process compiled. */
static const char importer[] =
    "import os, sys, time\n"
    "sys.dont_write_bytecode, wish = True, sys.dont_write_bytecode\n"
    "sys.path[:0] = [os.path.abspath('packages'), sys.argv[1]]\n"
    "from solar.bridge import bytecode\n"
    "sys.dont_write_bytecode = wish\n"
    "os.sched_getaffinity = lambda _: range(int(sys.argv[2]))\n"
    "compiled = []\n"
    "sys.addaudithook(lambda event, details: event == 'compile' and compiled.append(details[1]))\n"
    "with bytecode.kept_in(os.path.abspath('kept')):\n"
    "    while len([n for n in os.listdir('kept') if '.' not in n]) < int(sys.argv[3]):\n"
    "        time.sleep(0.01)\n"
    "    import torch\n"
    "import torch.later\n"
    "print(torch.later.VALUE, sum('packages/torch' in path for path in compiled))\n";

static const char *import(bool may_write, const char *cores, const char *entries)
{
    const char *argv[] = {python_program(arena),
                          may_write ? "-E" : "-EB",
                          "-c",
                          importer,
                          sources,
                          cores,
                          entries,
                          NULL};
    ProcessResult run = process_run(arena, &(Command){.argv = argv});
    assert_status(&run, 0);
    return run.output;
}

static const char **entries(void)
{
    Diag diag = diag_to_stderr();
    return folder_list(arena, "kept", &diag);
}

static int install(void **state)
{
    (void)state;
    path_remove("packages");
    path_remove("kept");
    write_file("packages/torch/__init__.py", "");
    write_file("packages/torch/later.py", "VALUE = 1\n");
    write_file("packages/torch/broken.py", "(\n");
    Diag diag = diag_to_stderr();
    return !folder_make("kept", &diag);
}

static void a_file_is_compiled_once_unless_edited_or_its_entry_damaged(void **state)
{
    (void)state;
    assert_string_equal(import(false, "1", "0"), "1 2\n");
    assert_string_equal(import(false, "1", "0"), "1 0\n");
    assert_false(path_is_folder("packages/torch/__pycache__"));
    write_file("packages/torch/later.py", "VALUE = 2\n");
    assert_string_equal(import(false, "1", "0"), "2 1\n");
    for (const char **name = entries(); *name; name++)
        write_file(path_join(arena, "kept", *name), "\xe3");
    assert_string_equal(import(false, "1", "0"), "2 2\n");
    assert_string_equal(import(false, "1", "0"), "2 0\n");
}

static void idle_cores_compile_ahead(void **state)
{
    (void)state;
    assert_string_equal(import(false, "4", "2"), "1 0\n");
}

static void nothing_is_kept_if_python_keeps_it(void **state)
{
    (void)state;
    assert_string_equal(import(true, "4", "0"), "1 2\n");
    assert_string_equal(import(false, "4", "0"), "1 0\n");
    assert_null(entries()[0]);
}

int main(void)
{
    Arena *lasting = arena_new();
    sources = path_absolute(lasting, ".");
    int failed = SKIPPED;
    if (fixture_begin()) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_setup(a_file_is_compiled_once_unless_edited_or_its_entry_damaged,
                                   install),
            cmocka_unit_test_setup(idle_cores_compile_ahead, install),
            cmocka_unit_test_setup(nothing_is_kept_if_python_keeps_it, install),
        };
        failed = cmocka_run_group_tests(tests, NULL, NULL);
        fixture_end();
    }
    arena_free(lasting);
    return failed;
}
