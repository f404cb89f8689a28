/* Requests and answers are files in a private folder, so that neither side waits for the other. A
 * socket carries the numbers of new jobs one way and a byte for each piece of news the other. */
#include "solar/torch/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/bridge/embedded.h"
#include "einsum/support/files.h"
#include "einsum/support/process.h"

enum { MOST_PROCESSES = 8, LONG_WAIT_MS = 1000 };

struct Bridge {
    Arena *arena;
    const char *python, *spool;
    const char *failure; /* Why Python is not running, once it is not. */
    pid_t pid;
    int socket, njobs;
};

/* The working folder comes off the module path, so that no file in it can pose as a module. */
static const char launcher[] = "import sys\n"
                               "sys.path = [sys.argv[1]] + [p for p in sys.path if p]\n"
                               "import gc, sol_bridge.bytecode\n"
                               "gc.disable()\n"
                               "with sol_bridge.bytecode.kept_in(sys.argv.pop()):\n"
                               "    from sol_bridge.server import main\n"
                               "main()";

const char *bridge_python(Arena *arena)
{
    const char *named = getenv("SOL_PYTHON");
    if (named && *named)
        return process_find(arena, named);
    const char *found = process_find(arena, "python3");
    return found ? found : process_find(arena, "python");
}

const char *bridge_bytecode_folder(Arena *arena)
{
    Diag ignored = {0};
    const char *folder = cache_folder(arena, "bytecode", &ignored);
    text_free(&ignored.log);
    return folder ? path_absolute(arena, folder) : "";
}

int bridge_processes(void)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return count < MOST_PROCESSES ? count : MOST_PROCESSES;
}

static const char *in_spool(const Bridge *bridge, const char *name)
{
    return path_join(bridge->arena, bridge->spool, name);
}

static void write_to_spool(Bridge *bridge, const char *name, const void *bytes, size_t length)
{
    Diag ignored = {0};
    if (!bridge->failure && !file_write(in_spool(bridge, name), bytes, length, &ignored))
        bridge->failure = arena_printf(bridge->arena, "cannot write to '%s'", bridge->spool);
    text_free(&ignored.log);
}

static void make_spool(Bridge *bridge)
{
    const char *parent = getenv("TMPDIR");
    parent = path_absolute(bridge->arena, parent && *parent ? parent : "/tmp");
    bridge->spool = mkdtemp(arena_printf(bridge->arena, "%s/sol-trace-XXXXXX", parent));
    if (!bridge->spool || mkdir(in_spool(bridge, "sol_bridge"), S_IRWXU) != 0) {
        bridge->failure = arena_printf(bridge->arena, "cannot make a folder in '%s': %s", parent,
                                       strerror(errno));
        return;
    }
    for (const EmbeddedFile *file = bridge_files; file->name; file++)
        write_to_spool(bridge, path_join(bridge->arena, "sol_bridge", file->name), file->bytes,
                       file->length);
}

/* Python gets a process group of its own. It ends, and clears the folder, if the socket closes. */
static int spawn(Bridge *bridge, int socket, bool many_problems)
{
    INVARIANT(bridge->python);
    Arena *arena = bridge->arena;
    const char *argv[] = {bridge->python,
                          "-c",
                          launcher,
                          bridge->spool,
                          arena_printf(arena, "%d", bridge_processes()),
                          arena_printf(arena, "%d", many_problems),
                          bridge_bytecode_folder(arena),
                          NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, in_spool(bridge, "log"),
                                     O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int error =
        posix_spawn(&bridge->pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void start_python(Bridge *bridge, bool many_problems)
{
    int ends[2];
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
    if (!error) {
        bridge->socket = ends[0];
        error = spawn(bridge, ends[1], many_problems);
        close(ends[1]);
    }
    if (error) {
        bridge->pid = 0;
        bridge->failure =
            arena_printf(bridge->arena, "cannot start '%s': %s", bridge->python, strerror(error));
    }
}

Bridge *bridge_open(bool many_problems)
{
    Arena *arena = arena_new();
    Bridge *bridge = ARENA_NEW(arena, Bridge);
    *bridge = (Bridge){.arena = arena, .python = bridge_python(arena), .socket = -1};
    const char *named = getenv("SOL_PYTHON");
    if (bridge->python)
        make_spool(bridge);
    else if (named && *named)
        bridge->failure = arena_printf(arena, "SOL_PYTHON is '%s', which is no program", named);
    else
        bridge->failure = "there is no python3 on PATH";
    if (!bridge->failure)
        start_python(bridge, many_problems);
    return bridge;
}

void bridge_close(Bridge *bridge)
{
    if (!bridge)
        return;
    if (bridge->pid) {
        kill(-bridge->pid, SIGKILL);
        waitpid(bridge->pid, NULL, 0);
    }
    if (bridge->socket >= 0)
        close(bridge->socket);
    if (bridge->spool)
        path_remove(bridge->spool);
    arena_free(bridge->arena);
}

int bridge_submit(Bridge *bridge, const char *request)
{
    int job = bridge->njobs++;
    write_to_spool(bridge, arena_printf(bridge->arena, "%d", job), request, strlen(request));
    const char *line = arena_printf(bridge->arena, "%d\n", job);
    if (!bridge->failure) /* If Python has ended, reading will show it. */
        send(bridge->socket, line, strlen(line), MSG_NOSIGNAL);
    return job;
}

const char *bridge_answer_path(Arena *arena, const Bridge *bridge, int job, int workload)
{
    return arena_printf(arena, "%s/%d.%d", bridge->spool, job, workload);
}

/* The answer, else the file that says why the job ended without it, else NULL. */
static const char *find_answer(Arena *arena, const Bridge *bridge, int job, int workload)
{
    if (!bridge->spool)
        return NULL;
    const char *end = arena_printf(arena, "%s/%d.end", bridge->spool, job);
    const char *answer = bridge_answer_path(arena, bridge, job, workload);
    bool ended = path_is_file(end); /* Tested first, since the answer may come in between. */
    if (path_is_file(answer))
        return answer;
    return ended ? end : NULL;
}

/* The last line that Python printed says why it ended. */
static void note_ending(Bridge *bridge)
{
    Diag ignored = {0};
    const Source *log = source_read(bridge->arena, in_spool(bridge, "log"), &ignored);
    text_free(&ignored.log);
    const char *cause = "it ended without a word";
    for (int number = 1; log && number <= log->nlines; number++) {
        Span line = source_line(log, number);
        if (line.end > line.begin)
            cause = arena_strndup(bridge->arena, log->text + line.begin, line.end - line.begin);
    }
    bridge->failure =
        arena_printf(bridge->arena, "cannot trace with '%s': %s", bridge->python, cause);
}

static void read_news(Bridge *bridge, int wait_ms)
{
    char news[1024];
    struct pollfd socket = {.fd = bridge->socket, .events = POLLIN};
    if (!bridge->failure && poll(&socket, 1, wait_ms) > 0 &&
        read(bridge->socket, news, sizeof news) <= 0)
        note_ending(bridge);
}

bool bridge_is_ready(Bridge *bridge, int job, int workload, int wait_ms)
{
    Arena *scratch = arena_new();
    read_news(bridge, find_answer(scratch, bridge, job, workload) ? 0 : wait_ms);
    bool ready = bridge->failure || find_answer(scratch, bridge, job, workload);
    arena_free(scratch);
    return ready;
}

static void report_fault(const Json *answer, const Source *reference, Diag *diag)
{
    const char *message = json_get_string(answer, "fault", "");
    Span line = source_line(reference, (int)json_get_integer(answer, "line", 0));
    const char *owner = line.source ? "" : reference->path, *colon = line.source ? "" : ": ";
    if (json_get_bool(answer, "unsupported", false))
        diag_unsupported(diag, line, "%s%s%s", owner, colon, message);
    else
        diag_error(diag, line, "%s%s%s", owner, colon, message);
}

const Json *bridge_answer(Arena *arena, Bridge *bridge, int job, int workload,
                          const Source *reference, Diag *diag)
{
    while (!bridge_is_ready(bridge, job, workload, LONG_WAIT_MS))
        continue;
    const char *path = find_answer(arena, bridge, job, workload);
    if (!path) {
        diag_error(diag, NOWHERE, "%s", bridge->failure);
        diag_note(diag, NOWHERE,
                  "a PyTorch problem needs Python with PyTorch 2.10 or later, on PATH or named by "
                  "SOL_PYTHON; 'pip install torch' or tools/find-python provides it");
        return NULL;
    }
    const Json *answer = json_read(arena, path, diag);
    if (!path_has_suffix(path, ".end"))
        unlink(path);
    if (!json_get(answer, "fault"))
        return answer;
    report_fault(answer, reference, diag);
    return NULL;
}
