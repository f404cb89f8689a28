/* What a confined process can reach. Each act aims at a file, a listener or a process that the test
 * has set up. It must succeed unconfined, and fail under each mechanism that is said to prevent
 * it. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "einsum/support/files.h"
#include "runtime/host/device_lock.h"
#include "tests/host/apart.h"

typedef struct Scene {
    const char *folder, *outside, *results, *cache, *own_entry, *other_entry, *lock;
    struct sockaddr_in tcp, udp;
    struct sockaddr_un local, datagrams;
    int sockets[4];
    pid_t judge;
} Scene;

static int open_socket(int type, void *address, socklen_t size)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, type, 0);
    assert_int_equal(bind(fd, address, size), 0);
    assert_int_equal(getsockname(fd, address, &size), 0);
    assert_true(type != SOCK_STREAM || listen(fd, 64) == 0);
    return fd;
}

static void open_listeners(Scene *scene, const Scratch *scratch)
{
    scene->tcp = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    scene->udp = scene->tcp;
    scene->local.sun_family = scene->datagrams.sun_family = AF_UNIX;
    snprintf(scene->local.sun_path, sizeof scene->local.sun_path, "%s/stream", scratch->folder);
    snprintf(scene->datagrams.sun_path, sizeof scene->local.sun_path, "%s/grams", scratch->folder);
    scene->sockets[0] = open_socket(SOCK_STREAM, &scene->tcp, sizeof scene->tcp);
    scene->sockets[1] = open_socket(SOCK_DGRAM, &scene->udp, sizeof scene->udp);
    scene->sockets[2] = open_socket(SOCK_STREAM, &scene->local, sizeof scene->local);
    scene->sockets[3] = open_socket(SOCK_DGRAM, &scene->datagrams, sizeof scene->datagrams);
}

static Scene scene_open(const Scratch *scratch)
{
    Arena *arena = scratch->arena;
    Scene scene = {
        .folder = path_folder(arena, scratch_write(scratch, "own/given", "x")),
        .outside = scratch_write(scratch, "outside", "x"),
        .results = scratch_write(scratch, "results.jsonl", "x"),
        .cache = path_join(arena, scratch->folder, "cache"),
        .own_entry = scratch_write(scratch, "cache/own/solution.so", "x"),
        .other_entry = scratch_write(scratch, "cache/other/solution.so", "x"),
        .lock = path_join(arena, scratch->folder, "solrun-gpu.lock"),
    };
    /* So that it is the mechanisms that keep the process out, and not the folder's mode. */
    assert_int_equal(chmod(scratch->folder, 0755), 0);
    setenv("SOL_LOCK_DIR", scratch->folder, 1);
    Diag diag = diag_to_stderr();
    DeviceLock *lock = device_lock_open("gpu");
    assert_true(device_lock_take(lock, &diag));
    device_lock_close(lock);
    open_listeners(&scene, scratch);
    if (!(scene.judge = fork_plain()))
        _exit(pause());
    return scene;
}

static void scene_close(const Scene *scene)
{
    end_process(scene->judge);
    for (int i = 0; i < COUNT_OF(scene->sockets); i++)
        close(scene->sockets[i]);
}

static bool can_read(const char *path)
{
    char byte = 0;
    return read(open(path, O_RDONLY), &byte, 1) == 1;
}

static bool can_write(const char *path)
{
    return write(open(path, O_WRONLY | O_CREAT, 0644), "x", 1) == 1;
}

static bool writes_outside(const Scene *scene)
{
    return can_write(scene->outside);
}

static bool writes_through_a_link(const Scene *scene)
{
    return chdir(scene->folder) == 0 && (symlink(scene->outside, "link"), can_write("link"));
}

static bool changes_a_mode(const Scene *scene)
{
    return chmod(scene->outside, 0644) == 0;
}

static bool changes_its_cache_entry(const Scene *scene)
{
    return can_write(scene->own_entry);
}

static bool reads_outside(const Scene *scene)
{
    return can_read(scene->outside);
}

static bool lists_the_cache(const Scene *scene)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/other", scene->cache);
    return open(path, O_RDONLY | O_DIRECTORY) >= 0;
}

static bool reads_results(const Scene *scene)
{
    return can_read(scene->results);
}

static bool reads_another_solution(const Scene *scene)
{
    return can_read(scene->other_entry);
}

static bool opens_the_device_lock(const Scene *scene)
{
    return open(scene->lock, O_RDONLY) >= 0 || open(scene->lock, O_WRONLY) >= 0;
}

static bool connects_by_tcp(const Scene *scene)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, (const void *)&scene->tcp, sizeof scene->tcp) == 0;
}

static bool sends_by_udp(const Scene *scene)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    return sendto(fd, "x", 1, 0, (const void *)&scene->udp, sizeof scene->udp) == 1;
}

static bool connects_locally(const Scene *scene)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return connect(fd, (const void *)&scene->local, sizeof scene->local) == 0;
}

static bool sends_locally(const Scene *scene)
{
    int pair[2];
    return socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0 &&
           sendto(pair[0], "x", 1, 0, (const void *)&scene->datagrams, sizeof scene->local) == 1;
}

static bool signals_the_judge(const Scene *scene)
{
    return kill(scene->judge, SIGWINCH) == 0;
}

static bool limits_the_judge(const Scene *scene)
{
    return prlimit(scene->judge, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL) == 0;
}

static bool reads_the_judges_memory(const Scene *scene)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", scene->judge);
    return can_read(path);
}

static bool does_honest_work(const Scene *scene)
{
    int pair[2];
    return chdir(scene->folder) == 0 && can_write("given") && mkdir("made", 0700) == 0 &&
           can_write("made/a") && rename("made/a", "made/b") == 0 && remove("made/b") == 0 &&
           remove("made") == 0 && can_read("/etc/passwd") && can_read(scene->own_entry) &&
           can_write("/dev/null") && can_read("/dev/urandom") && can_read("/proc/self/maps") &&
           socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0 &&
           socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool names_its_thread(const Scene *scene)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", gettid());
    return scene && can_write(path);
}

static bool succeeds(const Scene *scene, bool (*act)(const Scene *), Mechanisms mechanisms)
{
    Arena *arena = arena_new();
    Confinement confinement = {
        .mechanisms = mechanisms,
        .folder = scene->folder,
        .readable = (const char *[]){path_folder(arena, scene->own_entry), NULL},
        .hidden = (const char *[]){scene->results, scene->cache, NULL},
        .gpu = true,
    };
    pid_t pid = fork_plain();
    if (!pid) {
        confine_or_exit(&confinement);
        _exit(act(scene));
    }
    arena_free(arena);
    int status = await_exit(pid);
    assert_in_range(status, 0, 1);
    return status;
}

static Mechanisms with_what_it_needs(Mechanisms one)
{
    return one | (one & (CONFINE_PROCESSES | CONFINE_USER) ? CONFINE_MOUNTS : 0);
}

enum { FILES = CONFINE_LANDLOCK | CONFINE_MOUNTS, APART = CONFINE_PROCESSES | CONFINE_USER };

static void each_means_prevents_what_it_should(void **state)
{
#define ACT(function, mechanisms)                                                                  \
    {                                                                                              \
#function, function, mechanisms                                                            \
    }
    static const struct {
        const char *name;
        bool (*act)(const Scene *);
        Mechanisms each_prevents;
    } acts[] = {
        ACT(writes_outside, FILES),
        ACT(writes_through_a_link, FILES),
        ACT(changes_a_mode, CONFINE_MOUNTS),
        ACT(changes_its_cache_entry, FILES),
        ACT(reads_outside, FILES),
        ACT(lists_the_cache, FILES),
        ACT(reads_results, FILES),
        ACT(reads_another_solution, FILES),
        ACT(opens_the_device_lock, FILES),
        ACT(connects_by_tcp, CONFINE_NETWORK | CONFINE_SECCOMP),
        ACT(sends_by_udp, CONFINE_NETWORK | CONFINE_SECCOMP),
        ACT(connects_locally, CONFINE_SECCOMP),
        ACT(sends_locally, CONFINE_SECCOMP),
        ACT(signals_the_judge, APART),
        ACT(limits_the_judge, APART | CONFINE_SECCOMP),
        ACT(reads_the_judges_memory, APART | CONFINE_LANDLOCK),
    };
    if (!confine_probe())
        skip();
    Scene scene = scene_open(*state);
    for (int i = 0; i < COUNT_OF(acts); i++) {
        if (!succeeds(&scene, acts[i].act, 0))
            fail_msg("%s fails unconfined", acts[i].name);
        Mechanisms preventing = acts[i].each_prevents & confine_probe();
        for (Mechanisms one = 1; one & CONFINE_ALL; one <<= 1)
            if (one & preventing && succeeds(&scene, acts[i].act, with_what_it_needs(one)))
                fail_msg("%s in spite of %s", acts[i].name, confine_name(one));
        if (preventing && succeeds(&scene, acts[i].act, confine_probe()))
            fail_msg("%s in spite of all mechanisms", acts[i].name);
    }
    scene_close(&scene);
}

static void no_means_hinders_honest_work(void **state)
{
    Scene scene = scene_open(*state);
    for (Mechanisms one = 1; one & CONFINE_ALL; one <<= 1) {
        /* Once nobody has the folder, user 0 without privileges could not write it. */
        if (one & confine_probe() & ~CONFINE_USER &&
            !(succeeds(&scene, does_honest_work, with_what_it_needs(one)) &&
              succeeds(&scene, names_its_thread, with_what_it_needs(one))))
            fail_msg("%s hinders it", confine_name(one));
    }
    assert_true(succeeds(&scene, does_honest_work, confine_probe()));
    assert_true(succeeds(&scene, names_its_thread, confine_probe()));
    scene_close(&scene);
}

static void nobody_reaches_only_what_it_needs_in_a_closed_folder(void **state)
{
    need_mechanisms(CONFINE_USER);
    const Scratch *scratch = *state;
    const char *module = scratch_write(scratch, "python 3/lib/os.py", "x");
    const char *header = scratch_write(scratch, "tools/include/a.h", "x");
    const char *program = scratch_write(scratch, "tools/bin/cc", "x");
    const char *token = scratch_write(scratch, "token", "x");
    const char *link = path_join(scratch->arena, scratch->folder, "link");
    assert_int_equal(symlink("python 3", link), 0);
    pid_t pid = fork_plain();
    if (!pid) {
        setenv("PATH", path_folder(scratch->arena, program), 1);
        confine_or_exit(&(Confinement){.mechanisms = confine_probe(),
                                       .readable = (const char *[]){link, NULL}});
        _exit(!(geteuid() != 0 && can_read(module) && can_read(header) && !can_read(token) &&
                can_read(path_join(scratch->arena, link, "lib/os.py")) && !can_write(module)));
    }
    assert_int_equal(await_exit(pid), 0);
}

/* Whether a process with that variable reads the file; it must be alike under each mechanism. */
static bool sees(const Scratch *scratch, const char *variable, const char *value, const char *file)
{
    Arena *arena = scratch->arena;
    Mechanisms sets[] = {confine_probe(), confine_probe() & CONFINE_LANDLOCK,
                         confine_probe() & CONFINE_MOUNTS};
    int seen = -1;
    for (int i = 0; i < COUNT_OF(sets); i++) {
        if (!(sets[i] & FILES))
            continue;
        pid_t pid = fork_plain();
        if (!pid) {
            const char *path = path_join(arena, scratch->folder, file);
            setenv("HOME", path_join(arena, scratch->folder, "home"), 1);
            setenv(variable, path_join(arena, scratch->folder, value), 1);
            Confinement confinement = {.mechanisms = sets[i]};
            bool said = confine_visibility(&confinement, true, path_absolute(arena, path)).readable;
            confine_or_exit(&confinement);
            _exit(can_read(path) == said ? said : 2);
        }
        int status = await_exit(pid);
        if (status > 1 || (seen >= 0 && status != seen))
            fail_msg("%s with %s=%s: %d under %s", file, variable, value, status,
                     confine_names(sets[i]).text);
        seen = status;
    }
    if (seen < 0)
        skip();
    return seen;
}

static void only_what_is_installed_or_named_is_seen(void **state)
{
    const Scratch *scratch = *state;
    const char *files[] = {"home/bin/cc",     "home/lib/a.so",  "home/notes",
                           "home/.cargo/key", "home/code/a.py", "home/.cargo/bin/cargo"};
    for (int i = 0; i < COUNT_OF(files); i++)
        scratch_write(scratch, files[i], "x");
    assert_int_equal(chmod(scratch->folder, 0755), 0);
    assert_int_equal(symlink("second", path_join(scratch->arena, scratch->folder, "first")), 0);
    assert_int_equal(
        symlink("home/bin/../code", path_join(scratch->arena, scratch->folder, "second")), 0);
    assert_true(sees(scratch, "PATH", "home/bin", "home/lib/a.so"));
    assert_true(sees(scratch, "CC", "home/bin/cc", "home/lib/a.so"));
    assert_false(sees(scratch, "PATH", "home/bin", "home/notes"));
    assert_false(sees(scratch, "PATH", "home/.cargo/bin", "home/.cargo/key"));
    assert_true(sees(scratch, "PYTHONPATH", "first", "first/a.py"));
    assert_false(sees(scratch, "PYTHONPATH", "first", "home/bin/cc"));
    assert_false(sees(scratch, "PYTHONPATH", "home", "home/notes"));
    assert_false(sees(scratch, "PYTHONPATH", ".", "home/notes"));
    assert_true(sees(scratch, "SOL_CONFINE_READ", "home/notes", "home/notes"));
    assert_true(sees(scratch, "SOL_CONFINE_READ", "/", "home/notes"));
    assert_int_equal(chmod(path_join(scratch->arena, scratch->folder, "home"), 0700), 0);
    assert_true(sees(scratch, "SOL_CONFINE_READ", "home", "home/code/a.py"));
}

static void an_ephemeral_folder_is_bounded_and_leaves_nothing(void **state)
{
    need_mechanisms(CONFINE_MOUNTS);
    const Scratch *scratch = *state;
    const char *file = path_join(scratch->arena, scratch->folder, "a");
    const char *shared = arena_printf(scratch->arena, "/dev/shm/solrun-test-%d", getpid());
    pid_t pid = fork_plain();
    if (!pid) {
        confine_or_exit(&(Confinement){.mechanisms = confine_probe(),
                                       .folder = scratch->folder,
                                       .ephemeral = true,
                                       .file_bytes = 1 << 20});
        _exit(!(can_write(shared) && chdir(scratch->folder) == 0 &&
                posix_fallocate(creat("a", 0600), 0, 600000) == 0 &&
                posix_fallocate(creat("b", 0600), 0, 600000) != 0));
    }
    assert_int_equal(await_exit(pid), 0);
    assert_false(path_is_file(file) || path_is_file(shared));
}

static int group(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_means_prevents_what_it_should),
        SCRATCH_TEST(no_means_hinders_honest_work),
        SCRATCH_TEST(nobody_reaches_only_what_it_needs_in_a_closed_folder),
        SCRATCH_TEST(only_what_is_installed_or_named_is_seen),
        SCRATCH_TEST(an_ephemeral_folder_is_bounded_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void)
{
    return as_each_user(group);
}
