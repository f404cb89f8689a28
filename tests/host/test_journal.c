/* A file of results holds whole lines after a kill, on a full disk and beside another run. */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "einsum/support/files.h"
#include "runtime/host/journal.h"
#include "tests/host/apart.h"

static void add_line(const char *path, JournalMode mode, const char *line)
{
    Diag diag = diag_to_stderr();
    Journal *journal = journal_open(path, mode, &diag);
    assert_non_null(journal);
    assert_true(journal_add(journal, line, &diag) && journal_close(journal, &diag));
}

static char *long_line(Arena *arena, size_t length)
{
    char *line = ARENA_ARRAY(arena, char, length + 1);
    memset(line, 'x', length - 1);
    line[length - 1] = '\n';
    return line;
}

static void it_replaces_or_continues(void **state)
{
    const Scratch *scratch = *state;
    Arena *arena = scratch->arena;
    const char *path = scratch_write(scratch, "a", "1\n");
    add_line(path, JOURNAL_CONTINUE, "2\n");
    assert_string_equal(text_of_file(arena, path), "1\n2\n");
    add_line(path, JOURNAL_REPLACE, "3\n");
    assert_string_equal(text_of_file(arena, path), "3\n");
    path = path_join(arena, scratch->folder, "new folder/b");
    add_line(path, JOURNAL_CONTINUE, "4\n");
    assert_string_equal(text_of_file(arena, path), "4\n");
}

static void another_runs_file_is_left_alone(void **state)
{
    const Scratch *scratch = *state;
    const char *path = scratch_write(scratch, "a", "");
    Diag diag = {0};
    Journal *first = journal_open(path, JOURNAL_REPLACE, &diag);
    assert_true(journal_add(first, "1\n", &diag));
    assert_null(journal_open(path, JOURNAL_REPLACE, &diag));
    assert_contains(text_finish(&diag.log, scratch->arena), "another run is writing it");
    assert_true(journal_close(first, &diag));
    assert_string_equal(text_of_file(scratch->arena, path), "1\n");
}

/* Lines of many pages, so that nearly every kill falls in a write. */
static void a_kill_tears_no_line(void **state)
{
    enum { LENGTH = 1000003 };
    const Scratch *scratch = *state;
    const char *path = scratch_write(scratch, "a", ""), *line = long_line(scratch->arena, LENGTH);
    _Atomic int *added = shared_page();
    for (int round = 0; round < 20; round++) {
        *added = 0;
        pid_t pid = fork_plain();
        if (!pid) {
            Diag diag = diag_to_stderr();
            Journal *journal = journal_open(path, JOURNAL_REPLACE, &diag);
            for (setsid(); *added < 50 && journal_add(journal, line, &diag);)
                ++*added;
            _exit(0);
        }
        EVENTUALLY(*added > 0);
        kill(-pid, SIGKILL);
        await_exit(pid);
        int file = open(path, O_RDONLY);
        assert_int_equal(flock(file, LOCK_SH), 0);
        off_t size = lseek(file, 0, SEEK_END);
        close(file);
        assert_int_equal(size % LENGTH, 0);
        assert_in_range(size / LENGTH, *added, *added + 1);
    }
}

/* A limit on file size cuts a write short as a full disk does. */
static void a_line_that_does_not_fit_is_taken_back(void **state)
{
    const Scratch *scratch = *state;
    const char *path = scratch_write(scratch, "a", "");
    for (int to_stdout = 0; to_stdout < 2; to_stdout++) {
        pid_t pid = fork_plain();
        if (!pid) {
            Diag diag = {0};
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, 5000});
            dup2(creat(path, 0600), STDOUT_FILENO);
            Journal *journal = to_stdout ? journal_open_stdout("the traces")
                                         : journal_open(path, JOURNAL_REPLACE, &diag);
            _exit(!(journal_add(journal, "1\n", &diag) &&
                    !journal_add(journal, long_line(scratch->arena, 6000), &diag) &&
                    strstr(text_string(&diag.log), "File too large") &&
                    journal_add(journal, "2\n", &diag)));
        }
        assert_int_equal(await_exit(pid), 0);
        assert_string_equal(text_of_file(scratch->arena, path), "1\n2\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(it_replaces_or_continues),
        SCRATCH_TEST(another_runs_file_is_left_alone),
        SCRATCH_TEST(a_kill_tears_no_line),
        SCRATCH_TEST(a_line_that_does_not_fit_is_taken_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
