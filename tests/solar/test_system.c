/* Hashes, files and child processes. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/hash.h"
#include "einsum/support/process.h"
#include "einsum/support/store.h"
#include "tests/solar/fixture.h"

static ProcessResult run_script(Fixture *f, const char *script, double timeout_s)
{
    return process_run(f->arena, &(Command){.argv = (const char *[]){"sh", "-c", script, NULL},
                                            .environment = (const char *[]){"HOME=a b;c", NULL},
                                            .folder = f->folder,
                                            .timeout_s = timeout_s});
}

static void test_hash_agrees_with_sha256sum(void **state)
{
    static const size_t lengths[] = {0, 3, 55, 56, 63, 64, 65, 1000};
    Fixture *f = *state;
    unsigned char bytes[1000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(i * 37);
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        size_t length = lengths[i], cut = length / 3;
        Hash hash = {0};
        hash_bytes(&hash, bytes, cut);
        hash_bytes(&hash, bytes + cut, length - cut);
        write_bytes(f, "data", bytes, length);
        Digest digest = hash_digest(&hash);
        assert_string_equal(run_script(f, "sha256sum data", 0).output,
                            arena_printf(f->arena, "%s  data\n", digest.hex));
    }
}

static void test_files(void **state)
{
    Fixture *f = *state;
    write_quoted(f, "a/10", "old");
    write_quoted(f, "a/9", "");
    const char *path = write_quoted(f, "a/10", "newer");
    size_t length;
    assert_memory_equal(MUST(file_map(f->arena, path, &length, &f->diag)), "newer", 5);
    assert_int_equal(length, 5);
    const char **names = MUST(folder_list(f->arena, path_folder(f->arena, path), &f->diag));
    assert_string_equal(names[0], "9");
    assert_string_equal(names[1], "10");
    assert_null(names[2]);
    assert_false(file_write(path_join(f->arena, f->folder, "no/file"), "", 0, &f->diag));
    assert_reported(f, "cannot write");
    assert_null(file_map(f->arena, f->folder, &length, &f->diag));
    assert_reported(f, "Is a directory");
}

static void test_cache_folder(void **state)
{
    Fixture *f = *state;
    const char *root = path_absolute(f->arena, f->folder);
    setenv("SOL_CACHE_DIR", path_join(f->arena, root, "own"), 1);
    setenv("XDG_CACHE_HOME", root, 1);
    assert_string_equal(cache_folder(f->arena, "x", &f->diag), path_join(f->arena, root, "own/x"));
    unsetenv("SOL_CACHE_DIR");
    assert_string_equal(cache_folder(f->arena, "x", &f->diag), path_join(f->arena, root, "sol/x"));
    setenv("XDG_CACHE_HOME", write_quoted(f, "a file", ""), 1);
    setenv("TMPDIR", root, 1);
    assert_contains(MUST(cache_folder(f->arena, "x", &f->diag)), path_join(f->arena, root, "sol-"));
}

static void test_store(void **state)
{
    Fixture *f = *state;
    setenv("SOL_CACHE_DIR", f->folder, 1);
    Hash key = store_key();
    const char *entry = MUST(store_entry(f->arena, "kind", &key));
    const char *files[] = {path_join(f->arena, f->folder, "read"), NULL};
    assert_null(store_get(f->arena, entry));
    assert_true(file_write(files[0], "one", 3, &f->diag));
    store_put(entry, "[7]", files);
    assert_int_equal(MUST(store_get(f->arena, entry))->items[0].integer, 7);
    assert_true(file_write(files[0], "two", 3, &f->diag));
    assert_null(store_get(f->arena, entry));

    store_put(entry, "1234", NULL);
    char *text = arena_strdup(f->arena, MUST(source_read(f->arena, entry, &f->diag))->text);
    hash_string(&key, "another");
    const char *other = store_entry(f->arena, "kind", &key);
    assert_true(file_write(other, text, strlen(text), &f->diag));
    assert_null(store_get(f->arena, other));
    for (size_t length = 0; length <= strlen(text); length++) {
        assert_true(file_write(entry, text, length, &f->diag));
        assert_int_equal(store_get(f->arena, entry) != NULL, length == strlen(text));
    }
    text[strlen(text) - 2] = '5';
    assert_true(file_write(entry, text, strlen(text), &f->diag));
    assert_null(store_get(f->arena, entry));
}

static void test_process_start(void **state)
{
    Fixture *f = *state;
    int ends[2], status = 0;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[1], 9), 9);
    const char *script = "echo out; echo lost >&2; echo $A >&3; echo other >&9; exit 3";
    const char *argv[] = {"sh", "-c", script, NULL};
    pid_t pid = process_start(&(Command){.argv = argv,
                                         .environment = (const char *[]){"A=channel", NULL},
                                         .fds = {0, ends[1], 0, ends[1]},
                                         .isolated = true});
    assert_true(process_end(pid, 600, &status));
    assert_int_equal(WEXITSTATUS(status), 3);
    char said[64] = "";
    assert_true(read(ends[0], said, sizeof said - 1) > 0);
    assert_string_equal(said, "out\nchannel\n");
    close(9);

    argv[2] = "sleep 600 & echo; wait";
    pid = process_start(&(Command){.argv = argv, .fds = {0, ends[1]}});
    close(ends[1]);
    assert_int_equal(read(ends[0], said, sizeof said), 1);
    assert_false(process_end(pid, 0, &status));
    assert_int_equal(read(ends[0], said, sizeof said), 0); /* The whole group is gone. */
    close(ends[0]);
    Text how = {0};
    process_describe(&how, status);
    assert_contains(text_finish(&how, f->arena), "was killed by SIGKILL");

    assert_int_equal(process_start(&(Command){.argv = argv, .folder = "not there"}), 0);
    assert_int_equal(errno, ENOENT);
}

static void test_process_ends(void **state)
{
    Fixture *f = *state;
    ProcessResult result = run_script(f, "echo \"$HOME\"; echo oops >&2; exit 3", 0);
    assert_string_equal(result.output, "a b;c\n");
    assert_string_equal(result.errors, "oops\n");
    assert_string_equal(result.summary, "exited with status 3");
    result = run_script(f, "head -c 1000000 /dev/zero >&2; head -c 1000000 /dev/zero", 0);
    assert_true(result.ok);
    assert_int_equal(result.output_length, 1000000);
    result = run_script(f, "kill -TERM $$", 0);
    assert_int_equal(result.end, PROCESS_SIGNALLED);
    assert_int_equal(result.code, SIGTERM);
    assert_int_equal(run_script(f, "sleep 600 & sleep 600", 0.05).end, PROCESS_TIMED_OUT);
    result = process_run(f->arena, &(Command){.argv = (const char *[]){"./not there", NULL}});
    assert_int_equal(result.end, PROCESS_NOT_STARTED);
    assert_int_equal(result.code, ENOENT);
    assert_contains(MUST(process_find(f->arena, "sh")), "/sh");
    assert_null(process_find(f->arena, "not there"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_hash_agrees_with_sha256sum),
        FIXTURE_TEST(test_files),
        FIXTURE_TEST(test_cache_folder),
        FIXTURE_TEST(test_process_start),
        FIXTURE_TEST(test_store),
        FIXTURE_TEST(test_process_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
