#include "runtime/cli/options.h"

#include "runtime/cli/command.h"

static const char introduction[] =
    "usage: solrun PROBLEM --solution FILE [options]\n"
    "       solrun COMMAND ...\n"
    "\n"
    "Checks a kernel against a problem, times it and scores it against the speed of light.\n"
    "PROBLEM is a .ein file or a folder with problem.ein.\n";

/* Values that need more than a FlagKind to be read. */
typedef struct Texts {
    const char *device, *precision, *check, *seed;
    WordList defines;
} Texts;

static bool read_protocol(Protocol *protocol, const Texts *texts, Diag *diag)
{
    protocol->check_all = strcmp(texts->check, "all") == 0;
    if (!protocol->check_all && strcmp(texts->check, "some") != 0)
        return flag_refuse("check", "all or some", texts->check, diag);
    if (!texts->seed)
        return true;
    const char *end = read_number(texts->seed, &protocol->seed);
    protocol->seeded = true;
    return (end && !*end) || flag_refuse("seed", "a whole number", texts->seed, diag);
}

static bool read_texts(Arena *arena, RunOptions *options, const Texts *texts, Diag *diag)
{
    Trial *trial = &options->trial;
    options->has_device = texts->device;
    if (texts->device && !device_id_parse(texts->device, &trial->device))
        return flag_refuse("device", "cpu, cuda or cuda:N", texts->device, diag);
    if (texts->precision && !precision_parse(texts->precision, &trial->precision, diag))
        return false;
    options->ndefines = texts->defines.count;
    options->defines = ARENA_ARRAY(arena, Define, options->ndefines);
    for (int i = 0; i < options->ndefines; i++)
        if (!define_parse(arena, texts->defines.items[i], &options->defines[i], diag))
            return false;
    return read_protocol(&trial->protocol, texts, diag);
}

static bool is_solution(const char *name, Diag *diag)
{
    return !name || strcmp(name, "reference") == 0 || path_must_exist(name, diag);
}

static bool read_operands(RunOptions *options, WordList operands, Diag *diag)
{
    if (operands.count != 1) {
        diag_error(diag, NOWHERE,
                   operands.count ? "give only one problem" : "no problem was given");
        return false;
    }
    options->problem = operands.items[0];
    if (!options->solution) {
        diag_error(diag, NOWHERE, "no solution was given: use --solution FILE");
        return false;
    }
    return path_must_exist(options->problem, diag) && is_solution(options->solution, diag) &&
           is_solution(options->baseline, diag);
}

int run_options_parse(Arena *arena, int argc, char **argv, const char *commands, RunOptions *o,
                      Diag *diag)
{
    *o = (RunOptions){
        .trial = {.protocol = default_protocol, .call_timeout_s = 20, .compile_timeout_s = 300}};
    Trial *trial = &o->trial;
    Texts texts = {.check = "some"};
    const FlagSpec flags[] = {
        {"solution", 0, TAKES_TEXT, &o->solution, "FILE",
         "a .cu, a .c or a solution.json; or 'reference'"},
        {"baseline", 0, TAKES_TEXT, &o->baseline, "FILE",
         "the same, for T_b (default: solutions/baseline.*, else 'reference')"},
        {"fresh-baseline", 0, TAKES_NOTHING, &trial->fresh_baseline, NULL,
         "time the baseline again, although its times are cached"},
        {"kernel", 0, TAKES_TEXT, &o->kernel, "NAME", "which kernel of a file that has several"},
        {"workload", 0, TAKES_PATH, &o->workloads, "FILE",
         "workloads to use in place of the problem's own"},
        {NULL, 'D', TAKES_TEXTS, &texts.defines, "DIM=N[,N...]", "set a dim in every workload"},
        {"only", 0, TAKES_TEXT, &o->only, "LIST",
         "only these workloads: numbers, ranges or uuids, as in 1,3-5"},
        {"device", 0, TAKES_TEXT, &texts.device, "DEVICE",
         "cpu, cuda or cuda:N (default: cpu for C, else cuda)"},
        {"hw", 0, TAKES_TEXT, &trial->spec, "FILE",
         "a spec for this device, in place of the built-in or estimated one"},
        {"precision", 0, TAKES_TEXT, &texts.precision, "P",
         "the rate that fp32 products are priced at: default, tf32 or strict"},
        {"warmup", 0, TAKES_COUNT, &trial->protocol.warmups, "N",
         "calls before the timed ones (10)"},
        {"iterations", 0, TAKES_COUNT, &trial->protocol.iterations, "N", "timed calls (50)"},
        {"check", 0, TAKES_TEXT, &texts.check, "all|some",
         "check every timed call, or ten picked in secret (some)"},
        {"budget", 0, TAKES_SECONDS, &trial->protocol.budget_s, "S",
         "seconds for a workload's timed calls, and again for its checks (2)"},
        {"seed", 0, TAKES_TEXT, &texts.seed, "N",
         "draw inputs from this seed, to replay a failure"},
        {"call-timeout", 0, TAKES_SECONDS, &trial->call_timeout_s, "S", "limit for one call (20)"},
        {"compile-timeout", 0, TAKES_SECONDS, &trial->compile_timeout_s, "S",
         "limit for one build (300)"},
        {"json", 0, TAKES_NOTHING, &o->json, NULL,
         "print a trace for each workload in place of the table"},
        {"output", 'o', TAKES_TEXT, &o->output, "FILE", "save each trace as its workload ends"},
        {"verbose", 'v', TAKES_NOTHING, &trial->verbose, NULL, "show what the solution prints"},
        {"version", 0, TAKES_NOTHING, &o->version, NULL, "print the version"},
    };
    Usage usage = {
        introduction,
        arena_printf(arena,
                     "Commands, each with a --help of its own:\n%s\n"
                     "Exits with 0 if every workload passed, 2 for wrong usage, else 1.\n",
                     commands),
        flags, COUNT_OF(flags)};
    WordList operands;
    int status = flags_read(arena, &usage, argc, argv, &operands, diag);
    if (status != FLAGS_READ || o->version)
        return status;
    return read_texts(arena, o, &texts, diag) && read_operands(o, operands, diag) ? FLAGS_READ
                                                                                  : EXIT_USAGE;
}
