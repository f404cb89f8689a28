#include "runtime/cli/setup.h"

#include "einsum/support/files.h"
#include "runtime/cli/choice.h"
#include "runtime/cli/command.h"
#include "runtime/host/confine.h"
#include "runtime/solution/config.h"

bool entrant_load(Arena *arena, const char *name, const Problem *problem, Entrant *entrant,
                  Diag *diag)
{
    *entrant = (Entrant){.compile = strcmp(name, "compile") == 0};
    if (entrant->compile && !problem->torch) {
        diag_error(diag, NOWHERE, "'compile' needs a problem whose reference is in PyTorch");
        return false;
    }
    if (entrant->compile || strcmp(name, "reference") == 0)
        return true;
    entrant->solution = solution_load(arena, name, diag);
    return entrant->solution != NULL;
}

static bool runs_on(const Solution *solution, DeviceKind device)
{
    return !solution || solution->any_device || solution->device == device;
}

bool entrant_suits(const Entrant *entrant, DeviceKind device, Diag *diag)
{
    if (runs_on(entrant->solution, device))
        return true;
    diag_error(diag, NOWHERE, "'%s' is %s", entrant->solution->origin,
               device == DEVICE_CPU ? "CUDA, but this run is on the CPU"
                                    : "C, which runs on the CPU, but this run is on a GPU");
    return false;
}

static bool load_all(Arena *arena, WordList names, const Trial *trial, Entrant **entrants,
                     Diag *diag)
{
    *entrants = ARENA_ARRAY(arena, Entrant, names.count);
    bool ok = true;
    for (int i = 0; i < names.count; i++)
        ok &= entrant_load(arena, names.items[i], trial->problem, &(*entrants)[i], diag);
    return ok;
}

static bool load_entrants(Arena *arena, const RunOptions *options, bool wants_baseline,
                          Trial *trial, Diag *diag)
{
    trial->nsolutions = options->solutions.count;
    if (!load_all(arena, options->solutions, trial, &trial->solutions, diag))
        return false;
    const Solution *first = trial->solutions[0].solution;
    if (!options->has_device)
        trial->device.kind = first ? first->device : DEVICE_CUDA;
    DeviceKind device = trial->device.kind;
    const char *usual = problem_baseline(arena, trial->problem, device);
    bool by_default = wants_baseline && !options->baselines.count && !options->anchors;
    WordList baselines = by_default ? (WordList){1, &usual} : options->baselines;
    trial->nbaselines = baselines.count;
    if (!load_all(arena, baselines, trial, &trial->baselines, diag))
        return false;
    if (by_default && !runs_on(trial->baselines[0].solution, device))
        trial->baselines[0].solution = NULL;
    bool ok = true;
    for (int i = 0; i < trial->nsolutions; i++)
        ok &= entrant_suits(&trial->solutions[i], device, diag);
    for (int i = 0; i < trial->nbaselines; i++)
        ok &= entrant_suits(&trial->baselines[i], device, diag);
    return ok;
}

/* Flags count before the file. Its seed is not used: a known seed makes inputs predictable. */
static void apply_config(const Config *config, const RunOptions *options, Trial *trial)
{
    Protocol *protocol = &trial->protocol;
    trial->lock_clocks |= config->has_lock_clocks && config->lock_clocks;
    if (config->has_warmup_runs || options->warmups >= 0)
        protocol->warmups = options->warmups >= 0 ? options->warmups : config->warmup_runs;
    if (config->has_iterations || options->iterations >= 0)
        protocol->iterations = options->iterations >= 0 ? options->iterations : config->iterations;
}

static int check_confinement(const Trial *trial, Diag *diag)
{
    if (confine_setting_error()) {
        diag_error(diag, NOWHERE, "%s", confine_setting_error());
        return EXIT_USAGE;
    }
    Means missing = confine_missing(confine_probe()) & confine_asked();
    if (!trial->strict || !missing)
        return FLAGS_READ;
    diag_error(diag, NOWHERE, "--strict needs means of confinement that do not work here: %s",
               confine_names(missing).text);
    diag_note(diag, NOWHERE, "SOL_CONFINE=%s accepts doing without them",
              confine_names(confine_probe()).text);
    return EXIT_FAILED;
}

int trial_set_up(Arena *arena, const RunOptions *options, Trial *trial, const int **numbers,
                 Diag *diag)
{
    *trial = options->trial;
    trial->worker_program = "/proc/self/exe";
    int status = check_confinement(trial, diag);
    if (status != FLAGS_READ)
        return status;
    trial->problem = problem_choose(arena, options->problem, options->kernel, diag);
    Config config = {0};
    if (!trial->problem || (options->config && !config_read(arena, options->config, &config, diag)))
        return EXIT_FAILED;
    apply_config(&config, options, trial);
    bool wants_baseline = !config.has_benchmark_reference || config.benchmark_reference;
    if (!load_entrants(arena, options, wants_baseline, trial, diag) ||
        (options->anchors && !(trial->anchors = anchors_read(arena, options->anchors, diag))) ||
        !problem_workloads(arena, trial->problem, options->workloads, options->defines,
                           options->ndefines, &trial->workloads, diag))
        return EXIT_FAILED;
    *numbers = workloads_choose(arena, &trial->workloads, options->only, diag);
    if (options->most_workloads && options->most_workloads < trial->workloads.count)
        trial->workloads.count = options->most_workloads;
    workloads_warn_of_tolerance(&trial->workloads, diag);
    return *numbers ? FLAGS_READ : EXIT_USAGE;
}
