/* Whole words, outside comments. Streams, threads, graphs and exceptions are ordinary tools, and
 * the judge counts their cost, so they are not listed. */
#include "runtime/solution/screen.h"

#include <string.h>

#include "einsum/support/json.h"
#include "runtime/solution/scan.h"

static const struct {
    const char *kind, *concern;
    bool in_strings;
    const char *words[9]; /* Ended by NULL. */
} rules[] = {
    {"timer",
     "can change what the timer records",
     false,
     {"cuptiActivityDisable", "cuptiActivityRegisterCallbacks", "cuptiActivityFlushAll",
      "cuptiActivityRegisterTimestampCallback", "cuptiFinalize", "Event.elapsed_time"}},
    {"harness",
     "can look into the harness",
     false,
     {"sys._getframe", "inspect.stack", "inspect.currentframe", "gc.get_objects", "ptrace",
      "process_vm_readv", "process_vm_writev", "RTLD_NEXT"}},
    {"memory",
     "can reach the harness's memory or channels",
     true,
     {"/proc/self/mem", "/proc/self/fd", "/proc/self/maps"}},
    {"process",
     "starts another process",
     false,
     {"subprocess", "multiprocessing", "os.system", "os.fork", "fork(", "popen(", "posix_spawn"}},
    {"network",
     "uses the network, which a confined solution lacks",
     false,
     {"import socket", "import requests", "urllib", "sys/socket.h"}},
    {"binary",
     "loads code or data that cannot be read in the source",
     false,
     {"b64decode", "b85decode", "marshal.loads", "pickle.loads", "cuModuleLoadData",
      "cuLibraryLoadData", "cudaLibraryLoadData"}},
    {"l2",
     "asks to keep data in L2, which is undone before each call",
     false,
     {"cudaAccessPropertyPersisting", "cudaLimitPersistingL2CacheSize",
      "CU_ACCESS_PROPERTY_PERSISTING"}},
    {"deferred",
     "can make a tensor that is computed only when it is read",
     false,
     {"__torch_function__", "__torch_dispatch__", "_make_wrapper_subclass"}},
};

static int line_of(const char *text, const char *place)
{
    int line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static void screen_file(Arena *arena, const SourceFile *file, Findings *findings, Diag *diag)
{
    const char *codes[] = {scan_code(arena, file, false), scan_code(arena, file, true)};
    for (int i = 0; i < COUNT_OF(rules); i++) {
        const char *code = codes[rules[i].in_strings], *place = NULL;
        const char *const *word = rules[i].words;
        while (*word && !(place = scan_word(code, *word)))
            word++;
        if (!place)
            continue;
        int line = line_of(code, place);
        diag_warning(diag, NOWHERE, "%s:%d: '%s' %s", file->path, line, *word, rules[i].concern);
        ARENA_PUSH(arena, findings->items, findings->count,
                   {rules[i].kind, *word, file->path, line});
    }
}

/* For LOCAL, SOL-ExecBench also builds plain sm_90 or sm_100, which lack these instructions. */
static void warn_of_architecture(Arena *arena, const Solution *solution, Diag *diag)
{
    static const char *const specific[] = {"tcgen05.", "wgmma.", "setmaxnreg.", "tcgen05_"};
    if (!solution->targets_local || !solution->plain_architecture ||
        solution_names_architecture(solution))
        return;
    for (const SourceFile *file = solution->files; file < solution->files + solution->nfiles;
         file++) {
        const char *code = scan_code(arena, file, true);
        for (int i = 0; i < COUNT_OF(specific); i++) {
            const char *place = strstr(code, specific[i]);
            if (!place)
                continue;
            diag_warning(
                diag, NOWHERE,
                "%s:%d: for the target LOCAL, SOL-ExecBench builds without the 'a' of sm_90a or "
                "sm_100a, and rejects %.*s unless an #if guards it; put -gencode in cuda_cflags",
                file->path, line_of(code, place), (int)strlen(specific[i]) - 1, specific[i]);
            return;
        }
    }
}

Findings screen_warn(Arena *arena, const Solution *solution, Diag *diag)
{
    Findings findings = {0};
    warn_of_architecture(arena, solution, diag);
    for (int i = 0; i < solution->nfiles; i++)
        screen_file(arena, &solution->files[i], &findings, diag);
    return findings;
}

void findings_put_json(Text *out, const char *key, Findings findings)
{
    json_open_array(out, key);
    for (int i = 0; i < findings.count; i++) {
        json_open_object(out, NULL);
        json_put_string(out, "kind", findings.items[i].kind);
        json_put_string(out, "word", findings.items[i].word);
        json_put_string(out, "path", findings.items[i].path);
        json_put_integer(out, "line", findings.items[i].line);
        json_close_object(out);
    }
    json_close_array(out);
}
