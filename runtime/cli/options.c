/* Flags are read by getopt_long. */
#include "runtime/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

#include "einsum/support/files.h"

const char solrun_help[] =
    "usage: solrun PROBLEM --solution FILE [options]\n"
    "       solrun new PROBLEM [--device cpu|cuda]\n"
    "\n"
    "Checks a kernel against a problem, times it and scores it against the speed of light.\n"
    "PROBLEM is a .ein file or a folder with problem.ein. `new` prints a solution to fill in.\n"
    "\n"
    "  --solution FILE      a .cu, a .c or a solution.json; or 'reference'\n"
    "  --baseline FILE      the same, for T_b (default: solutions/baseline.*, else 'reference')\n"
    "  --fresh-baseline     time the baseline again, although its times are cached\n"
    "  --kernel NAME        which kernel of a file that has several\n"
    "  --workload FILE      workloads to use in place of the problem's own\n"
    "  -D DIM=N[,N...]      set a dim in every workload\n"
    "  --only LIST          only these workloads: numbers, ranges or uuids, as in 1,3-5\n"
    "  --device DEVICE      cpu, cuda or cuda:N (default: cpu for C, else cuda)\n"
    "  --hw FILE            a spec for this device, in place of the built-in or estimated one\n"
    "  --precision P        the rate that fp32 products are priced at: default, tf32 or strict\n"
    "  --warmup N           calls before the timed ones (10)\n"
    "  --iterations N       timed calls (50)\n"
    "  --check all|some     check every timed call, or ten picked in secret (some)\n"
    "  --budget S           seconds for a workload's timed calls, and again for its checks (2)\n"
    "  --seed N             draw inputs from this seed, to replay a failure\n"
    "  --call-timeout S     limit for one call (20)\n"
    "  --compile-timeout S  limit for one build (300)\n"
    "  --json               print a trace for each workload in place of the table\n"
    "  -o, --output FILE    save each trace as its workload ends\n"
    "  -v, --verbose        show what the solution prints\n"
    "  -h, --help, --version\n"
    "\n"
    "Exits with 0 if every workload passed, 2 for wrong usage, else 1.\n";

/* Only D, o, v and h are short flags too. */
static const struct option flags[] = {
    {"solution", required_argument, NULL, 's'},
    {"baseline", required_argument, NULL, 'b'},
    {"fresh-baseline", no_argument, NULL, 'f'},
    {"kernel", required_argument, NULL, 'k'},
    {"workload", required_argument, NULL, 'w'},
    {"only", required_argument, NULL, 'n'},
    {"device", required_argument, NULL, 'd'},
    {"hw", required_argument, NULL, 'H'},
    {"precision", required_argument, NULL, 'p'},
    {"warmup", required_argument, NULL, 'W'},
    {"iterations", required_argument, NULL, 'i'},
    {"check", required_argument, NULL, 'c'},
    {"budget", required_argument, NULL, 'B'},
    {"seed", required_argument, NULL, 'S'},
    {"call-timeout", required_argument, NULL, 't'},
    {"compile-timeout", required_argument, NULL, 'T'},
    {"json", no_argument, NULL, 'j'},
    {"output", required_argument, NULL, 'o'},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

enum { MOST_CALLS = 1000000, MOST_SECONDS = 1000000 };

static bool refuse(int flag, const char *expected, const char *value, Diag *diag)
{
    const struct option *option = flags;
    while (option->val != flag)
        option++;
    diag_error(diag, NOWHERE, "--%s takes %s, not '%s'", option->name, expected, value);
    return false;
}

/* Reads digits, and returns what follows them; NULL if there are none or too many. */
static const char *read_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && errno == 0 ? end : NULL;
}

static bool read_count(int flag, const char *value, int *count, Diag *diag)
{
    uint64_t number = 0;
    const char *end = read_number(value, &number);
    *count = (int)number;
    return (end && !*end && number >= 1 && number <= MOST_CALLS) ||
           refuse(flag, "a whole number from 1 to 1000000", value, diag);
}

static bool read_seconds(int flag, const char *value, double *seconds, Diag *diag)
{
    char *end = NULL;
    *seconds = strtod(value, &end);
    return (!*end && *seconds > 0 && *seconds <= MOST_SECONDS) ||
           refuse(flag, "a positive number of seconds, up to 1000000", value, diag);
}

static bool read_trial_flag(Trial *trial, int flag, const char *value, Diag *diag)
{
    Protocol *protocol = &trial->protocol;
    switch (flag) {
    case 'd':
        return device_id_parse(value, &trial->device) ||
               refuse(flag, "cpu, cuda or cuda:N", value, diag);
    case 'p':
        return precision_parse(value, &trial->precision, diag);
    case 'W':
        return read_count(flag, value, &protocol->warmups, diag);
    case 'i':
        return read_count(flag, value, &protocol->iterations, diag);
    case 'c':
        protocol->check_all = strcmp(value, "all") == 0;
        return protocol->check_all || strcmp(value, "some") == 0 ||
               refuse(flag, "all or some", value, diag);
    case 'B':
        return read_seconds(flag, value, &protocol->budget_s, diag);
    case 'S': {
        const char *end = read_number(value, &protocol->seed);
        protocol->seeded = true;
        return (end && !*end) || refuse(flag, "a whole number", value, diag);
    }
    case 't':
        return read_seconds(flag, value, &trial->call_timeout_s, diag);
    case 'T':
        return read_seconds(flag, value, &trial->compile_timeout_s, diag);
    default:
        return true;
    }
}

static bool read_flag(Arena *arena, RunOptions *o, int flag, const char *value, Diag *diag)
{
    const char **texts[] = {
        ['s'] = &o->solution, ['b'] = &o->baseline, ['k'] = &o->kernel,     ['w'] = &o->workloads,
        ['n'] = &o->only,     ['o'] = &o->output,   ['H'] = &o->trial.spec,
    };
    if (flag < COUNT_OF(texts) && texts[flag])
        *texts[flag] = value;
    o->has_device |= flag == 'd';
    o->json |= flag == 'j';
    o->trial.fresh_baseline |= flag == 'f';
    o->trial.verbose |= flag == 'v';
    if (flag == 'h' || flag == 'V')
        o->task = flag == 'h' ? TASK_HELP : TASK_VERSION;
    if (flag != 'D')
        return read_trial_flag(&o->trial, flag, value, diag);
    ARENA_PUSH(arena, o->defines, o->ndefines, (Define){0});
    return define_parse(arena, value, &o->defines[o->ndefines - 1], diag);
}

static bool report_unknown(Arena *arena, const char *word, Diag *diag)
{
    if (optopt && strncmp(word, "--", 2) != 0)
        word = arena_printf(arena, "-%c", optopt);
    diag_error(diag, NOWHERE, "unknown option '%s'", word);
    NearMiss miss = {.word = word};
    for (const struct option *option = flags; option->name; option++)
        near_miss_offer(&miss, arena_printf(arena, "--%s", option->name));
    diag_near_miss(diag, &miss);
    return false;
}

static bool check_paths(const RunOptions *options, Diag *diag)
{
    const char *paths[] = {options->problem, options->workloads, options->solution,
                           options->baseline};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i] || (i >= 2 && strcmp(paths[i], "reference") == 0))
            continue;
        if (!path_is_file(paths[i]) && !path_is_folder(paths[i])) {
            diag_error(diag, NOWHERE, "'%s' does not exist", paths[i]);
            return false;
        }
    }
    return true;
}

static bool read_operands(RunOptions *options, int count, char **words, Diag *diag)
{
    if (count > 0 && strcmp(words[0], "new") == 0) {
        options->task = TASK_NEW;
        count--;
        words++;
    }
    if (count != 1) {
        diag_error(diag, NOWHERE, count ? "give only one problem" : "no problem was given");
        return false;
    }
    options->problem = words[0];
    if (options->task == TASK_RUN && !options->solution) {
        diag_error(diag, NOWHERE, "no solution was given: use --solution FILE");
        return false;
    }
    return check_paths(options, diag);
}

bool run_options_parse(Arena *arena, int argc, char **argv, RunOptions *options, Diag *diag)
{
    *options = (RunOptions){
        .trial = {.protocol = default_protocol, .call_timeout_s = 20, .compile_timeout_s = 300}};
    optind = 0;
    for (int flag; (flag = getopt_long(argc, argv, ":D:o:vh", flags, NULL)) != -1;) {
        if (flag == '?')
            return report_unknown(arena, argv[optind - 1], diag);
        if (flag == ':') {
            diag_error(diag, NOWHERE, "%s needs a value", argv[optind - 1]);
            return false;
        }
        if (!read_flag(arena, options, flag, optarg, diag))
            return false;
    }
    return options->task != TASK_RUN || read_operands(options, argc - optind, argv + optind, diag);
}

/* Returns how many workloads the item, which has the given length, names. */
static int choose_item(const WorkloadList *workloads, const char *item, size_t length, bool *chosen)
{
    uint64_t first = 0, last = 0;
    const char *end = read_number(item, &first);
    last = first;
    if (end && *end == '-')
        end = read_number(end + 1, &last);
    bool numbered = end == item + length && first >= 1 && last <= (uint64_t)workloads->count;
    int found = 0;
    for (uint64_t i = 0; i < (uint64_t)workloads->count; i++) {
        const char *uuid = workloads->items[i].uuid;
        bool named = numbered ? first <= i + 1 && i + 1 <= last
                              : strlen(uuid) == length && strncmp(uuid, item, length) == 0;
        chosen[i] |= named;
        found += named;
    }
    return found;
}

bool workloads_choose(const WorkloadList *workloads, const char *list, bool *chosen, Diag *diag)
{
    for (const char *item = list;; item++) {
        size_t length = strcspn(item, ",");
        if (choose_item(workloads, item, length, chosen) == 0) {
            diag_error(diag, NOWHERE,
                       "--only: '%.*s' is no uuid, and no number or range within 1-%d", (int)length,
                       item, workloads->count);
            return false;
        }
        item += length;
        if (!*item)
            return true;
    }
}
