#include "runtime/cli/options.h"

#include "einsum/support/files.h"
#include "runtime/cli/command.h"
#include "solar/hardware/roofline.h"

static const char introduction[] =
    "usage: solrun PROBLEM --solution FILE [options]\n"
    "       solrun COMMAND ...\n"
    "\n"
    "Checks a kernel against a problem, times it and scores it against the speed of light.\n"
    "PROBLEM is a .ein file, a folder with problem.ein or definition.json, a definition's\n"
    "file or a KernelBench .py file.\n";

/* Values that need more than a FlagKind to be read. */
typedef struct Texts {
    const char *device, *precision, *check, *seed, *flush, *memory, *definition;
} Texts;

static bool read_either(const char *flag, const char *text, const char *no, const char *yes,
                        bool *value, Diag *diag)
{
    char expected[64];
    snprintf(expected, sizeof expected, "%s or %s", yes, no);
    *value = text && strcmp(text, yes) == 0;
    return !text || *value || strcmp(text, no) == 0 || flag_refuse(flag, expected, text, diag);
}

static bool read_protocol(Protocol *protocol, const Texts *texts, Diag *diag)
{
    if (!read_either("check", texts->check, "some", "all", &protocol->check_all, diag))
        return false;
    if (!texts->seed)
        return true;
    const char *end = read_number(texts->seed, &protocol->seed);
    protocol->seeded = true;
    return (end && !*end) || flag_refuse("seed", "a whole number", texts->seed, diag);
}

static bool read_texts(RunOptions *options, const Texts *texts, Diag *diag)
{
    JudgeSettings *settings = &options->settings;
    options->has_device = texts->device;
    if (texts->device && !device_id_parse(texts->device, &settings->device))
        return flag_refuse("device", "cpu, cuda or cuda:N", texts->device, diag);
    if (texts->precision && !precision_parse(texts->precision, &settings->protocol.precision, diag))
        return false;
    if (!read_either("flush", texts->flush, "dirty", "clean", &settings->protocol.clean_flush,
                     diag) ||
        !read_either("judge-memory", texts->memory, "auto", "host", &settings->own_on_host, diag))
        return false;
    return read_protocol(&settings->protocol, texts, diag);
}

static bool are_solutions(WordList names, Diag *diag)
{
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], "reference") != 0 && strcmp(names.items[i], "compile") != 0 &&
            !path_must_exist(names.items[i], diag))
            return false;
    return true;
}

static const char *file_in(Arena *arena, const char *folder, const char *name)
{
    const char *path = folder ? path_join(arena, folder, name) : NULL;
    return path && path_is_file(path) ? path : NULL;
}

/* As in SOL-ExecBench, each flag overrides one of the folder's files. */
static void take_folder(Arena *arena, RunOptions *options, const char *folder, bool defines)
{
    const char *solution = file_in(arena, folder, "solution.json");
    if (solution && !options->solutions.count)
        ARENA_PUSH(arena, options->solutions.items, options->solutions.count, solution);
    if (!options->config)
        options->config = file_in(arena, folder, "config.json");
    if (!options->choice.workloads_path && !defines)
        options->choice.workloads_path = file_in(arena, folder, "workload.jsonl");
}

static const char *misuse(const RunOptions *options)
{
    if (!options->solutions.count)
        return "no solution was given: use --solution FILE";
    if (options->settings.anchors && options->baselines.count)
        return "--anchors gives T_b, so --baseline cannot";
    if (options->watch && options->solutions.count > 1)
        return "--watch takes one solution";
    if (options->ncu && (options->watch || options->settings.protocol.strict))
        return "--ncu runs the solution unconfined, and once: not with --strict or --watch";
    return NULL;
}

static bool read_operands(Arena *arena, RunOptions *options, WordList operands,
                          const char *definition, Diag *diag)
{
    if (operands.count > 1 || (!operands.count && !definition)) {
        diag_error(diag, NOWHERE,
                   operands.count ? "give only one problem" : "no problem was given");
        return false;
    }
    const char *operand = operands.count ? operands.items[0] : NULL;
    if (operand && !path_must_exist(operand, diag))
        return false;
    options->choice.path = definition ? definition : operand;
    take_folder(arena, options, operand, !definition);
    if (misuse(options)) {
        diag_error(diag, NOWHERE, "%s", misuse(options));
        return false;
    }
    return are_solutions(options->solutions, diag) && are_solutions(options->baselines, diag);
}

int run_options_parse(Arena *arena, int argc, char **argv, const char *commands, RunOptions *o,
                      Diag *diag)
{
    *o = (RunOptions){.settings = default_settings, .warmups = -1, .iterations = -1};
    JudgeSettings *settings = &o->settings;
    Texts texts = {0};
    const FlagSpec flags[] = {
        {"solution", 0, TAKES_TEXTS, &o->solutions, "FILE",
         "a solution.json, .cu, .c, .cpp or .py; or 'reference'; may be repeated"},
        {"baseline", 0, TAKES_TEXTS, &o->baselines, "FILE",
         "the same or 'compile', for T_b (solutions/baseline.*, else 'reference')"},
        {"anchors", 0, TAKES_PATH, &settings->anchors, "FILE", "take T_SOL and T_b from here"},
        {"definition", 0, TAKES_PATH, &texts.definition, "FILE", "in place of the folder's"},
        {"config", 0, TAKES_PATH, &o->config, "FILE", "a config.json, in place of the folder's"},
        {"watch", 0, TAKES_NOTHING, &o->watch, NULL, "run again whenever the solution is saved"},
        {"fresh-baseline", 0, TAKES_NOTHING, &settings->fresh_baseline, NULL,
         "time the baseline again, although its times are cached"},
        CHOICE_FLAGS(&o->choice),
        {"max-workloads", 0, TAKES_COUNT, &o->choice.most_workloads, "N",
         "only the first N of them"},
        {"device", 0, TAKES_TEXT, &texts.device, "DEVICE",
         "cpu, cuda or cuda:N (default: cpu for C, else cuda)"},
        {"hw", 0, TAKES_TEXT, &settings->spec, "FILE",
         "a spec for this device, in place of the built-in or estimated one"},
        {"precision", 0, TAKES_TEXT, &texts.precision, "P",
         "what an fp32 problem is priced at, and may use: default, tf32 or strict"},
        {"warmup", 0, TAKES_WHOLE, &o->warmups, "N", "calls before the timed ones (10)"},
        {"iterations", 0, TAKES_COUNT, &o->iterations, "N", "timed calls (50)"},
        {"check", 0, TAKES_TEXT, &texts.check, "all|some",
         "check every timed call, or ten picked in secret (some)"},
        {"budget", 0, TAKES_SECONDS, &settings->protocol.budget_s, "S",
         "seconds for a workload's timed calls, and again for its checks (2)"},
        {"seed", 0, TAKES_TEXT, &texts.seed, "N",
         "draw inputs from this seed, to replay a failure"},
        {"strict", 0, TAKES_NOTHING, &settings->protocol.strict, NULL,
         "fail what is otherwise only flagged, and insist on confinement"},
        {"lock-clocks", 0, TAKES_NOTHING, &settings->protocol.lock_clocks, NULL,
         "lock the GPU's clocks for the run, as SOL-ExecBench does"},
        {"zero-outputs", 0, TAKES_NOTHING, &settings->protocol.zero_outputs, NULL,
         "zero the outputs before each call, as SOL-ExecBench does"},
        {"flush", 0, TAKES_TEXT, &texts.flush, "dirty|clean",
         "the state that L2 is left in before each call (dirty)"},
        {"judge-memory", 0, TAKES_TEXT, &texts.memory, "auto|host",
         "where the judge keeps its copy of the tensors (auto)"},
        {"reviewer", 0, TAKES_TEXT, &settings->reviewer, "COMMAND",
         "pass the sources to this command, and record its verdict"},
        {"timeout", 0, TAKES_SECONDS, &settings->timeout_s, "S",
         "limit for all workloads together"},
        {"call-timeout", 0, TAKES_SECONDS, &settings->call_timeout_s, "S",
         "limit for one call (20)"},
        {"compile-timeout", 0, TAKES_SECONDS, &settings->compile_timeout_s, "S",
         "limit for one build (300)"},
        {"json", 0, TAKES_NOTHING, &o->json, NULL,
         "print a trace for each workload in place of the table"},
        {"output", 'o', TAKES_TEXT, &o->output, "FILE", "save each trace as its workload ends"},
        {"explain", 0, TAKES_NOTHING, &o->explain, NULL, "say what separates T_k from T_SOL"},
        {"ncu", 0, TAKES_NOTHING, &o->ncu, NULL,
         "count DRAM bytes with Nsight Compute; runs the solution unconfined"},
        {"keep-staging", 0, TAKES_NOTHING, &settings->keep_staging, NULL,
         "say where the sources are staged"},
        {"verbose", 'v', TAKES_NOTHING, &settings->verbose, NULL, "show what the solution prints"},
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
    return read_texts(o, &texts, diag) && read_operands(arena, o, operands, texts.definition, diag)
               ? FLAGS_READ
               : EXIT_USAGE;
}
