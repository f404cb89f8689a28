/* ncu prints a line of CSV for each kernel and metric, among its own messages and the command's.
 * Both metrics fit one pass, so no kernel is replayed and the cache is as solrun's flush left it.
 */
#include "runtime/report/ncu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/process.h"
#include "einsum/support/words.h"
#include "runtime/worker/protocol.h"
#include "solar/report/table.h"

#define READ_METRIC "dram__bytes_read.sum"
#define WRITE_METRIC "dram__bytes_write.sum"

enum { INDENT = 2 };

const char *ncu_find(Arena *arena, Diag *diag)
{
    const char *chosen = getenv("SOL_NCU");
    bool is_chosen = chosen && *chosen;
    const char *path = process_find(arena, is_chosen ? chosen : "ncu");
    if (!path && !is_chosen)
        path = process_find(arena, "/usr/local/cuda/bin/ncu");
    if (!path && is_chosen)
        diag_error(diag, NOWHERE, "SOL_NCU names '%s', which cannot be run", chosen);
    else if (!path)
        diag_error(diag, NOWHERE, "--ncu needs Nsight Compute: put ncu on PATH, or set SOL_NCU");
    return path;
}

static WordList split_csv(Arena *arena, const char *line)
{
    WordList fields = {0};
    Text field = {0};
    for (bool quoted = false;; line++) {
        if (*line == '"' && quoted && line[1] == '"') {
            text_putc(&field, *line++);
        } else if (*line == '"') {
            quoted = !quoted;
        } else if (*line && (quoted || *line != ',')) {
            text_putc(&field, *line);
        } else {
            words_add(arena, &fields, text_finish(&field, arena));
            if (!*line)
                return fields;
        }
    }
}

static const char *field_named(WordList header, WordList row, const char *name)
{
    for (int i = 0; i < header.count && i < row.count; i++)
        if (strcmp(header.items[i], name) == 0)
            return row.items[i];
    return "";
}

/* Digits may be grouped, as the locale has it. NAN for "n/a". */
static double whole_number(const char *text)
{
    double value = 0;
    for (const char *c = text; *c; c++)
        if (*c >= '0' && *c <= '9')
            value = 10 * value + (*c - '0');
        else if (*c != ',')
            return *c == '.' && c > text ? value : NAN;
    return *text ? value : NAN;
}

static void read_table(Arena *arena, const char *output, Profile *profile)
{
    WordList header = {0};
    const char *last_id = NULL;
    char *rest = arena_strdup(arena, output);
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        if (strncmp(line, "\"ID\",", 5) == 0)
            header = split_csv(arena, line);
        WordList row = *line == '"' ? split_csv(arena, line) : (WordList){0};
        const char *metric = field_named(header, row, "Metric Name");
        bool reads = strcmp(metric, READ_METRIC) == 0;
        if (!reads && strcmp(metric, WRITE_METRIC) != 0)
            continue;
        const char *id = field_named(header, row, "ID");
        if (!last_id || strcmp(id, last_id) != 0)
            ARENA_PUSH(arena, profile->kernels, profile->count,
                       {field_named(header, row, "Kernel Name"), NAN, NAN});
        last_id = id;
        Traffic *traffic = &profile->kernels[profile->count - 1];
        *(reads ? &traffic->read : &traffic->written) =
            whole_number(field_named(header, row, "Metric Value"));
    }
}

static Traffic total_of(const Profile *profile)
{
    Traffic total = {"all kernels", 0, 0};
    for (int i = 0; i < profile->count; i++) {
        total.read += profile->kernels[i].read;
        total.written += profile->kernels[i].written;
    }
    return total;
}

/* The command's own exit status says nothing: a profiled run has no times, and so fails. */
static bool check_result(Arena *arena, const ProcessResult *result, const Profile *profile,
                         Diag *diag)
{
    const char *all = arena_printf(arena, "%s\n%s", result->output, result->errors);
    const char *complaint = strstr(all, "==ERROR== ");
    Traffic total = total_of(profile);
    if (strstr(all, "ERR_NVGPUCTRPERM"))
        diag_error(diag, NOWHERE,
                   "this user may not read the GPU's counters (ERR_NVGPUCTRPERM): run as root, or "
                   "have the driver loaded with NVreg_RestrictProfilingToAdminUsers=0");
    else if (result->end != PROCESS_EXITED)
        diag_error(diag, NOWHERE, "ncu %s", result->summary);
    else if (profile->count == 0)
        diag_error(diag, NOWHERE, "ncu profiled no kernel%s%.*s", complaint ? ": " : "",
                   complaint ? (int)strcspn(complaint + 10, "\n") : 0,
                   complaint ? complaint + 10 : "");
    else if (isnan(total.read + total.written))
        diag_error(diag, NOWHERE, "ncu has no DRAM counters for this GPU");
    else
        return true;
    if (profile->count == 0 && *result->errors)
        diag_note(diag, NOWHERE, "the profiled run said: %.600s", result->errors);
    return false;
}

bool ncu_profile(Arena *arena, const char *ncu, const char *const *command, double timeout_s,
                 Profile *profile, Diag *diag)
{
    const char *environment[] = {PROFILED_VARIABLE "=1", "SOL_CONFINE=none", "LC_ALL=C", NULL};
    WordList argv = {0};
    words_add_all(arena, &argv,
                  WORDS(ncu, "--clock-control", "none", "--cache-control", "none",
                        "--profile-from-start", "off", "--target-processes", "all", "--print-units",
                        "base", "--metrics", (READ_METRIC "," WRITE_METRIC), "--csv"));
    do
        words_add(arena, &argv, *command);
    while (*command++);
    ProcessResult result = process_run(
        arena, &(Command){.argv = argv.items, .environment = environment, .timeout_s = timeout_s});
    *profile = (Profile){0};
    read_table(arena, result.output, profile);
    return check_result(arena, &result, profile, diag);
}

static void add_traffic(Table *table, Traffic traffic)
{
    table_cell(table, show_count(table->arena, traffic.read, "B"));
    table_cell(table, show_count(table->arena, traffic.written, "B"));
    table_cell(table, show_name(table->arena, traffic.kernel));
}

static void add_ratio(Table *table, double counted, double needed)
{
    table_cell(table, needed > 0 ? arena_printf(table->arena, "%.2f x", counted / needed) : "-");
}

void ncu_print(Text *out, const Profile *profile, Traffic needed, bool colour)
{
    Arena *arena = arena_new();
    Table table = table_with(arena, TITLES(">DRAM read", ">DRAM written", ""));
    Traffic total = total_of(profile);
    for (int i = 0; i < profile->count; i++)
        add_traffic(&table, profile->kernels[i]);
    if (profile->count > 1)
        add_traffic(&table, total);
    add_traffic(&table, needed);
    add_ratio(&table, total.read, needed.read);
    add_ratio(&table, total.written, needed.written);
    table_cell(&table, "counted over needed");
    table_print(out, &table, INDENT, colour);
    if (total.written < 0.95 * needed.written)
        text_puts(out, "  Some of what was written was still in L2 when the kernel ended.\n");
    arena_free(arena);
}
