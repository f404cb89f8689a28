/* Announced workloads that the cache lacks are grouped into jobs by problem. A few jobs are
 * kept ahead of the one being counted, so that Python traces while C counts. */
#include "solar/bounder/bounder.h"

#include <string.h>

#include "einsum/lower/lower.h"
#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "solar/torch/bridge.h"
#include "solar/torch/graph_cost.h"
#include "solar/torch/request.h"
#include "solar/torch/store.h"

enum { JOBS_AHEAD_A_PROCESS = 8, PROGRESS_S = 5, LONE_PROGRESS_S = 30, POLL_MS = 250 };

typedef struct Job {
    const char *request;
    int number; /* The bridge's, or -1 before it is submitted. */
} Job;

/* A workload that is to be traced. */
typedef struct Ticket {
    Digest key;
    int job, place;
    bool taken;
} Ticket;

struct Bounder {
    Arena *arena;
    bool backward, trust_locals, identified;
    Hash tool;         /* Of this program, the interpreter's path and the options. */
    const char *store; /* NULL if there is no cache. */
    Bridge *bridge;
    int nproblems, njobs, ntickets, ntaken;
    Job *jobs;
    Ticket *tickets;
    int first_open; /* No ticket before it is still to be taken. */
    Diag *progress;
    double last_progress;
};

static void bounder_close(void *object)
{
    Bounder *bounder = object;
    bridge_close(bounder->bridge);
}

Bounder *bounder_open(Arena *arena, BounderOptions options)
{
    Bounder *bounder = ARENA_NEW(arena, Bounder);
    *bounder = (Bounder){.arena = arena,
                         .backward = options.backward,
                         .trust_locals = options.trust_locals,
                         .progress = options.progress,
                         .last_progress = seconds_now()};
    arena_defer(arena, bounder_close, bounder);
    return bounder;
}

/* Left until a PyTorch problem turns up, since it reads the whole program. */
static void identify_tool(Bounder *bounder)
{
    Digest program;
    Diag ignored = {0};
    if (file_digest("/proc/self/exe", &program))
        bounder->store = cache_folder(bounder->arena, "counts", &ignored);
    text_free(&ignored.log);
    const char *python = bridge_python(bounder->arena);
    hash_string(&bounder->tool, program.hex);
    hash_string(&bounder->tool, python ? python : "");
    hash_string(&bounder->tool, bounder->backward ? "backward" : "forward");
    bounder->identified = true;
}

static Digest key_of(Bounder *bounder, const Problem *problem, const char *workload)
{
    if (!bounder->identified)
        identify_tool(bounder);
    Hash hash = bounder->tool;
    hash_string(&hash, problem->torch->digest.hex);
    hash_string(&hash, workload);
    return hash_digest(&hash);
}

static Ticket *find_ticket(Bounder *bounder, const Digest *key)
{
    while (bounder->first_open < bounder->ntickets && bounder->tickets[bounder->first_open].taken)
        bounder->first_open++;
    for (int i = bounder->first_open; i < bounder->ntickets; i++)
        if (!bounder->tickets[i].taken && strcmp(bounder->tickets[i].key.hex, key->hex) == 0)
            return &bounder->tickets[i];
    return NULL;
}

static void add_job(Bounder *bounder, const Problem *problem, const char *const *workloads,
                    int count)
{
    Arena *arena = bounder->arena;
    for (int i = 0; i < count; i++)
        ARENA_PUSH(arena, bounder->tickets, bounder->ntickets,
                   (Ticket){key_of(bounder, problem, workloads[i]), bounder->njobs, i, false});
    RequestOptions options = {.backward = bounder->backward};
    ARENA_PUSH(arena, bounder->jobs, bounder->njobs,
               (Job){request_job(arena, problem, options, workloads, count), -1});
}

void bounder_expect(Bounder *bounder, const Problem *problem, const WorkloadList *workloads)
{
    if (!problem->torch)
        return;
    Arena *scratch = arena_new();
    Diag ignored = {0}; /* A wrong workload is reported when it is asked for. */
    const char **missing = NULL;
    int count = 0;
    for (int i = 0; i < workloads->count; i++) {
        const char *workload = request_workload(scratch, problem, &workloads->items[i], &ignored);
        if (!workload)
            continue;
        Digest key = key_of(bounder, problem, workload);
        bool covered = bounder->store && store_has(bounder->store, &key);
        for (int j = 0; bounder->store && j < count; j++)
            covered |= strcmp(missing[j], workload) == 0;
        if (!covered)
            ARENA_PUSH(scratch, missing, count, workload);
    }
    /* The first problem may be the only one, so all processes share it. */
    int shares = bounder->nproblems == 0 ? bridge_processes() : 1;
    for (int first = 0, size = (count + shares - 1) / shares; first < count; first += size)
        add_job(bounder, problem, missing + first, size < count - first ? size : count - first);
    bounder->nproblems += count > 0;
    text_free(&ignored.log);
    arena_free(scratch);
}

static void submit_from(Bounder *bounder, int first)
{
    if (!bounder->bridge)
        bounder->bridge = bridge_open(bounder->nproblems > 1);
    int end = first + JOBS_AHEAD_A_PROCESS * bridge_processes();
    for (int i = first; i < end && i < bounder->njobs; i++)
        if (bounder->jobs[i].number < 0)
            bounder->jobs[i].number = bridge_submit(bounder->bridge, bounder->jobs[i].request);
}

void bounder_begin(Bounder *bounder)
{
    if (bounder->njobs > 0)
        submit_from(bounder, 0);
}

static void show_progress(Bounder *bounder, const Problem *problem)
{
    int interval_s = bounder->ntickets > 1 ? PROGRESS_S : LONE_PROGRESS_S;
    if (!bounder->progress || seconds_now() < bounder->last_progress + interval_s)
        return;
    bounder->last_progress = seconds_now();
    diag_note(bounder->progress, NOWHERE, "tracing workload %d of %d, in '%s'", bounder->ntaken,
              bounder->ntickets, problem->name);
}

static const Json *take_graph(Arena *arena, Bounder *bounder, const Problem *problem,
                              const char *workload, Diag *diag)
{
    Digest key = key_of(bounder, problem, workload);
    Ticket *ticket = find_ticket(bounder, &key);
    if (!ticket) {
        add_job(bounder, problem, &workload, 1);
        ticket = &bounder->tickets[bounder->ntickets - 1];
    }
    ticket->taken = true;
    bounder->ntaken++;
    submit_from(bounder, ticket->job);
    int job = bounder->jobs[ticket->job].number;
    do
        show_progress(bounder, problem);
    while (!bridge_is_ready(bounder->bridge, job, ticket->place, POLL_MS));
    return bridge_answer(arena, bounder->bridge, job, ticket->place, problem->torch->reference,
                         diag);
}

Cost *bounder_cost(Arena *arena, Bounder *bounder, const Problem *problem, const Workload *workload,
                   Diag *diag)
{
    if (!problem->torch)
        return problem_cost(arena, problem, workload, bounder->trust_locals, diag);
    const char *request = request_workload(arena, problem, workload, diag);
    if (!request)
        return NULL;
    const Source *reference = problem->torch->reference;
    Digest key = key_of(bounder, problem, request);
    Cost *cost = bounder->store ? store_read(arena, bounder->store, &key, reference->path) : NULL;
    if (cost)
        return cost;
    const Json *graph = take_graph(arena, bounder, problem, request, diag);
    cost = graph ? graph_cost(arena, graph, reference, NULL, diag) : NULL;
    if (!cost)
        problem_name_workload(workload, diag);
    else if (bounder->store)
        store_write(bounder->store, &key, cost, json_get(graph, "depends"));
    return cost;
}

Kernel *bounder_lower(Arena *arena, Bounder *bounder, const Problem *problem,
                      const Workload *workload, Diag *diag)
{
    const char *request = request_workload(arena, problem, workload, diag);
    const Json *graph = request ? take_graph(arena, bounder, problem, request, diag) : NULL;
    const Lowered *lowered =
        graph ? lower_graph(arena, graph, problem->torch->reference, NULL, diag) : NULL;
    return lowered ? lowered->kernel : NULL;
}
