#include "runtime/judge/runner.h"

#include "runtime/judge/home.h"
#include "solar/problem/formats.h"

static bool mentions_triton(const Entrant *entrants, int count)
{
    for (const Entrant *entrant = entrants; entrant < entrants + count; entrant++) {
        const Solution *solution = entrant->solution;
        for (int i = 0; solution && solution->calling == CALLING_PYTHON && i < solution->nfiles;
             i++)
            if (strstr(solution->files[i].text, "triton"))
                return true;
    }
    return false;
}

Zygote *trial_zygote(const Trial *trial, Zygote **zygote, Arena *arena)
{
    if (!*zygote)
        *zygote = zygote_start(arena, mentions_triton(trial->solutions, trial->nsolutions) ||
                                          mentions_triton(trial->baselines, trial->nbaselines));
    return *zygote;
}

Remote trial_remote(const Trial *trial, Zygote *zygote)
{
    return (Remote){.program = trial->worker_program,
                    .zygote = zygote,
                    .device = trial->device,
                    .timeout_s = trial->call_timeout_s,
                    .jit_s = zygote ? trial->compile_timeout_s : 0,
                    .verbose = trial->verbose};
}

static const Solution *reference_as_solution(Arena *arena, const Trial *trial)
{
    const Problem *problem = trial->problem;
    if (problem->kernel)
        return solution_of_kernel(arena, problem->kernel, trial->device.kind);
    return solution_of_python(arena, "reference", problem->torch->reference->text,
                              problem->format->reference_entry);
}

/* The arena outlasts the runner, since a later version of the solution takes over its home. */
static void find_home(Runner *runner, Arena *arena)
{
    Diag diag = {0};
    const char *home = home_make(arena, runner->solution, &diag);
    if (!home)
        verdict_harness_fault(&runner->unloadable, "%s", text_string(&diag.log));
    text_free(&diag.log);
    runner->remote.home = home ? home : "/nonexistent";
    runner->remote.terms = home ? home_terms(arena, home, runner->trial) : NULL;
}

Runner *runner_new(const Trial *trial, Entrant entrant, Zygote **zygote, Arena *zygote_arena)
{
    Arena *arena = arena_new();
    Runner *runner = ARENA_NEW(arena, Runner);
    *runner = (Runner){.arena = arena, .trial = trial, .entrant = entrant};
    runner->solution = entrant.solution ? entrant.solution : reference_as_solution(arena, trial);
    runner->remote = trial_remote(
        trial, runner_is_native(runner) ? NULL : trial_zygote(trial, zygote, zygote_arena));
    find_home(runner, zygote_arena);
    return runner;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;
    remote_stop(&runner->remote);
    text_free(&runner->unloadable.log);
    arena_free(runner->arena);
}

bool runner_is_native(const Runner *runner)
{
    return runner->solution->calling == CALLING_NATIVE;
}

static Prototype prototype_of_layout(Arena *arena, const Layout *layout)
{
    Prototype prototype = {0};
    EACH_SLOT (slot, layout) {
        Tensor *tensor = ARENA_NEW(arena, Tensor);
        *tensor = (Tensor){.name = arena_strdup(arena, slot->name),
                           .role = slot->role,
                           .format = slot->format,
                           .rank = slot->kind == SLOT_TENSOR};
        ARENA_PUSH(arena, prototype.parameters, prototype.count, (Parameter){.tensor = tensor});
    }
    return prototype;
}

void runner_plan_build(Runner *runner, const Device *device, const Layout *layout)
{
    Arena *arena = runner->arena;
    if (runner->build)
        return;
    Prototype *prototype = NULL;
    if (runner_is_native(runner)) {
        const Kernel *outline = problem_outline(arena, runner->trial->problem);
        if (!outline && !layout)
            return;
        prototype = ARENA_NEW(arena, Prototype);
        *prototype = outline ? prototype_of(arena, outline) : prototype_of_layout(arena, layout);
    }
    runner->build =
        build_plan(arena, runner->solution, prototype, device, runner->trial->compile_timeout_s);
}

/* As runtime/bridge/solution.py reads it. */
static void put_import(Text *out, const Runner *runner, Given given)
{
    static const char *const callings[] = {[CALLING_PYTHON] = "python",
                                           [CALLING_EXTENSION] = "extension",
                                           [CALLING_TVM_FFI] = "tvm-ffi"};
    const Solution *solution = runner->solution;
    const Problem *problem = runner->trial->problem;
    bool is_bare = solution->guess_style && solution->calling == CALLING_PYTHON;
    json_open_object(out, NULL);
    json_put_string(out, "calling", callings[solution->calling]);
    json_put_string(out, "folder", given.folder);
    json_put_string(out, "library", given.library);
    json_put_string(out, "entry_file", solution->entry_file);
    json_put_string(out, "function",
                    is_bare ? problem->format->solution_entry : solution->function);
    json_put_bool(out, "destination_passing", solution->destination_passing);
    json_put_bool(out, "guess_style", solution->guess_style);
    json_put_bool(out, "is_reference", !runner->entrant.solution);
    json_put_bool(out, "compile", runner->entrant.compile);
    text_printf(out, ", \"problem\": %s", problem->torch ? problem->torch->description : "null");
    json_open_object(out, "packages");
    for (int i = 0; i < solution->npackages; i++)
        json_put_string(out, solution->packages[i].module, solution->packages[i].pip_name);
    json_close_object(out);
    json_close_object(out);
}

static void load(Runner *runner, Verdict *verdict)
{
    if (!await_build(runner->build, STATUS_COMPILE_ERROR, verdict))
        return;
    Given given;
    Diag diag = {0};
    if (!home_give(runner->arena, runner->remote.home, runner->build, &given, &diag)) {
        verdict_harness_fault(verdict, "%s", text_finish(&diag.log, runner->arena));
        return;
    }
    Text text = {0};
    if (runner_is_native(runner))
        text_puts(&text, given.library);
    else
        put_import(&text, runner, given);
    remote_ask(&runner->remote, REQUEST_LOAD, text_string(&text), NULL, verdict);
    remote_pause(&runner->remote);
    text_free(&text);
}

bool runner_load(Runner *runner, Verdict *verdict)
{
    const Verdict *failure = &runner->unloadable;
    if (failure->status == STATUS_PASSED && !runner->remote.loaded)
        load(runner, &runner->unloadable);
    if (failure->status == STATUS_PASSED)
        return true;
    remote_stop(&runner->remote);
    verdict->flags[FLAG_HARNESS_FAULT] |= failure->flags[FLAG_HARNESS_FAULT];
    return verdict_fail(verdict, failure->status, "%s", text_string(&failure->log));
}

bool runner_run(Arena *arena, Runner *runner, const Stage *stage, bool trusted,
                Measurement *measurement, Verdict *verdict)
{
    const Layout *layout = stage->layout;
    Remote *remote = &runner->remote;
    if (runner_is_native(runner) && layout->misdeclared)
        return verdict_fail(verdict,
                            layout->wrong_dtype ? STATUS_INCORRECT_DTYPE : STATUS_INCORRECT_SHAPE,
                            "%s", layout->misdeclared);
    bool passed =
        runner_load(runner, verdict) && remote_map(remote, stage->shared, verdict) &&
        remote_ask(remote, REQUEST_PLAN, layout->plan, NULL, verdict) &&
        measure(arena, stage, remote, &runner->trial->protocol, trusted, measurement, verdict);
    Verdict ignored = {0};
    if (remote->loaded && !runner_is_native(runner))
        remote_ask(remote, REQUEST_REST, "", NULL, &ignored);
    text_free(&ignored.log);
    remote_pause(remote);
    return passed;
}
