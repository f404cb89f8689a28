/* The bridges' sources are built into the program. They reach Python as one JSON object in a memory
 * file, so nothing is left on disk however a run ends. */
#include "runtime/judge/zygote.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "einsum/bridge/embedded.h"
#include "einsum/support/files.h"
#include "runtime/host/child.h"
#include "runtime/host/clock.h"
#include "runtime/host/library.h"
#include "runtime/judge/remote.h"
#include "solar/torch/bridge.h"

extern const EmbeddedFile runtime_bridge_files[];

enum { GREETING_BYTES = 256 };

static const double start_allowance_s = 300;

struct Zygote {
    Arena *arena;
    const char *python, *failure;
    const Json *versions;
    pid_t pid;
    int control, log;
};

/* The working folder comes off the module path, so that no file in it can pose as a module. */
static const char launcher[] =
    "import sys\n"
    "sys.path = [p for p in sys.path if p]\n"
    "import importlib.util, json, os, socket\n"
    "control = socket.socket(fileno=3)\n"
    "with open(socket.recv_fds(control, 1, 1)[1][0], 'rb') as file:\n"
    "    sources = json.loads(file.read().rstrip(b'\\0'))\n"
    "class Bridges:\n"
    "    def find_spec(self, name, *_):\n"
    "        if name in sources:\n"
    "            return importlib.util.spec_from_loader(name, self, is_package=name.count('.') < "
    "2)\n"
    "    def create_module(self, spec):\n"
    "        pass\n"
    "    def exec_module(self, module):\n"
    "        name = module.__name__\n"
    "        exec(compile(sources[name], f'<bridge {name}>', 'exec'), vars(module))\n"
    "sys.meta_path.insert(0, Bridges())\n"
    "from runtime.bridge.zygote import main\n"
    "main(control, sys.meta_path[0], sys.argv[1], sys.argv[2] == '1', sys.argv[3])\n";

static void put_package(Arena *arena, Text *out, const char *layer, const EmbeddedFile *files)
{
    json_put_string(out, layer, "");
    json_put_string(out, arena_printf(arena, "%s.bridge", layer), "");
    for (const EmbeddedFile *file = files; file->name; file++)
        json_put_string(
            out,
            arena_printf(arena, "%s.bridge.%.*s", layer, (int)strlen(file->name) - 3, file->name),
            arena_strndup(arena, (const char *)file->bytes, file->length));
}

static void send_sources(const Zygote *zygote)
{
    Text sources = {0};
    json_open_object(&sources, NULL);
    put_package(zygote->arena, &sources, "einsum", bridge_files);
    put_package(zygote->arena, &sources, "runtime", runtime_bridge_files);
    json_close_object(&sources);
    int file = text_as_file(text_string(&sources));
    channel_send(zygote->control, "", 1, file);
    if (file)
        close(file);
    text_free(&sources);
}

static void zygote_end(void *object)
{
    const Zygote *zygote = object;
    if (zygote->pid)
        child_end(zygote->pid, 0, &(int){0});
    close(zygote->control);
    close(zygote->log);
}

static const char *spawn(Zygote *zygote, bool with_triton)
{
    Arena *arena = zygote->arena;
    const char *folder = path_folder(arena, path_absolute(arena, "/proc/self/exe"));
    const char *library = path_join(arena, path_folder(arena, folder), "lib/sol/libsolworker.so");
    if (!path_is_file(library))
        return arena_printf(arena, "'%s' is missing from solrun's installation", library);
    int ends[2];
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return strerror(errno);
    zygote->control = ends[0];
    zygote->log = memfd_create("python", MFD_CLOEXEC);
    arena_defer(arena, zygote_end, zygote);
    const char *argv[] = {zygote->python,
                          "-c",
                          launcher,
                          library,
                          with_triton ? "1" : "0",
                          bridge_bytecode_folder(arena),
                          NULL};
    /* PyTorch's OpenMP reads this as it is imported. See runtime/worker/cpu.c. */
    bool ours = !getenv("OMP_WAIT_POLICY") && setting_suggest("GOMP_SPINCOUNT", "1000");
    zygote->pid = child_start(&(Launch){.argv = argv, .output = zygote->log, .channel = ends[1]});
    const char *error = zygote->pid ? NULL : strerror(errno);
    setting_withdraw("GOMP_SPINCOUNT", ours);
    close(ends[1]);
    send_sources(zygote);
    return error;
}

static void fail(Zygote *zygote, const char *cause)
{
    zygote->failure = arena_printf(
        zygote->arena,
        "cannot run Python%s%s: %s. PyTorch 2.10 or later is needed, on PATH or named by "
        "SOL_PYTHON; 'pip install torch' provides it",
        zygote->python ? " as " : "", zygote->python ? zygote->python : "", cause);
}

Zygote *zygote_start(Arena *arena, bool with_triton)
{
    Zygote *zygote = ARENA_NEW(arena, Zygote);
    *zygote = (Zygote){.arena = arena, .python = bridge_python(arena)};
    const char *error = zygote->python ? spawn(zygote, with_triton) : "there is no such program";
    if (error)
        fail(zygote, error);
    return zygote;
}

/* The last line that Python printed says why it ended. */
static const char *last_words(const Zygote *zygote)
{
    char tail[1024];
    off_t size = lseek(zygote->log, 0, SEEK_END), most = sizeof tail - 1;
    ssize_t length = pread(zygote->log, tail, (size_t)most, size > most ? size - most : 0);
    while (length > 0 && tail[length - 1] == '\n')
        length--;
    if (length <= 0)
        return "it ended without a word";
    tail[length] = '\0';
    const char *line = strrchr(tail, '\n');
    return arena_strdup(zygote->arena, line ? line + 1 : tail);
}

const char *zygote_wait(Zygote *zygote)
{
    if (zygote->failure || zygote->versions)
        return zygote->failure;
    char greeting[GREETING_BYTES];
    Diag ignored = {0};
    if (channel_receive(zygote->control, greeting, sizeof greeting, NULL, 0,
                        clock_after(start_allowance_s)) == RECEIVED_MESSAGE)
        zygote->versions =
            json_parse(zygote->arena,
                       source_from_text(zygote->arena, "", greeting, sizeof greeting), &ignored);
    text_free(&ignored.log);
    if (!zygote->versions)
        fail(zygote, last_words(zygote));
    return zygote->failure;
}

const Json *zygote_versions(const Zygote *zygote)
{
    return zygote ? zygote->versions : NULL;
}

void zygote_fork(Zygote *zygote, DeviceId device, const char *home, const char *const *terms,
                 int channel, int output)
{
    Text request = {0};
    json_open_object(&request, NULL);
    json_put_integer(&request, "judge", getpid());
    json_put_bool(&request, "cuda", device.kind == DEVICE_CUDA);
    json_put_integer(&request, "ordinal", device.ordinal);
    json_put_string(&request, "home", home);
    json_open_array(&request, "terms");
    for (; terms && *terms; terms++)
        json_put_string(&request, NULL, *terms);
    json_close_array(&request);
    json_close_object(&request);
    /* If Python has ended, the channel's end shows it. */
    if (!zygote->failure && channel_send(zygote->control, request.data, request.length, channel))
        channel_send(zygote->control, "", 1, output);
    text_free(&request);
}
