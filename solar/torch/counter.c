/* Announced workloads that the cache lacks are grouped into jobs by problem. A few jobs are
 * kept ahead of the one being counted, so that Python traces while C counts. */
#include <string.h>

#include "einsum/lower/lower.h"
#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "solar/torch/bridge.h"
#include "solar/torch/graph_cost.h"
#include "solar/torch/request.h"
#include "solar/torch/store.h"
#include "solar/torch/torch.h"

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

struct TorchCounter {
    Arena *arena;
    bool backward, use_cache, identified;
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

TorchCounter *torch_counter_new(bool backward, bool use_cache, Diag *progress)
{
    Arena *arena = arena_new();
    TorchCounter *counter = ARENA_NEW(arena, TorchCounter);
    *counter = (TorchCounter){.arena = arena,
                              .backward = backward,
                              .use_cache = use_cache,
                              .progress = progress,
                              .last_progress = seconds_now()};
    return counter;
}

/* Left until a PyTorch problem turns up, since it reads the whole program. */
static void identify_tool(TorchCounter *counter)
{
    Digest program;
    Diag ignored = {0};
    if (file_digest("/proc/self/exe", &program) && counter->use_cache)
        counter->store = cache_folder(counter->arena, "counts", &ignored);
    text_free(&ignored.log);
    const char *python = bridge_python(counter->arena);
    hash_string(&counter->tool, program.hex);
    hash_string(&counter->tool, python ? python : "");
    hash_string(&counter->tool, counter->backward ? "backward" : "forward");
    counter->identified = true;
}

void torch_counter_free(TorchCounter *counter)
{
    if (!counter)
        return;
    bridge_close(counter->bridge);
    arena_free(counter->arena);
}

static Digest key_of(TorchCounter *counter, const Problem *problem, const char *workload)
{
    if (!counter->identified)
        identify_tool(counter);
    Hash hash = counter->tool;
    hash_string(&hash, problem->torch->digest.hex);
    hash_string(&hash, workload);
    return hash_digest(&hash);
}

static Ticket *find_ticket(TorchCounter *counter, const Digest *key)
{
    while (counter->first_open < counter->ntickets && counter->tickets[counter->first_open].taken)
        counter->first_open++;
    for (int i = counter->first_open; i < counter->ntickets; i++)
        if (!counter->tickets[i].taken && strcmp(counter->tickets[i].key.hex, key->hex) == 0)
            return &counter->tickets[i];
    return NULL;
}

static void add_job(TorchCounter *counter, const Problem *problem, const char *const *workloads,
                    int count)
{
    Arena *arena = counter->arena;
    for (int i = 0; i < count; i++)
        ARENA_PUSH(arena, counter->tickets, counter->ntickets,
                   (Ticket){key_of(counter, problem, workloads[i]), counter->njobs, i, false});
    RequestOptions options = {.backward = counter->backward};
    ARENA_PUSH(arena, counter->jobs, counter->njobs,
               (Job){request_job(arena, problem, options, workloads, count), -1});
}

void torch_expect(TorchCounter *counter, const Problem *problem, const WorkloadList *workloads)
{
    Arena *scratch = arena_new();
    Diag ignored = {0}; /* A wrong workload is reported when it is asked for. */
    const char **missing = NULL;
    int count = 0;
    for (int i = 0; i < workloads->count; i++) {
        const char *workload = request_workload(scratch, problem, &workloads->items[i], &ignored);
        if (!workload)
            continue;
        Digest key = key_of(counter, problem, workload);
        bool covered = counter->store && store_has(counter->store, &key);
        for (int j = 0; counter->store && j < count; j++)
            covered |= strcmp(missing[j], workload) == 0;
        if (!covered)
            ARENA_PUSH(scratch, missing, count, workload);
    }
    /* The first problem may be the only one, so all processes share it. */
    int shares = counter->nproblems == 0 ? bridge_processes() : 1;
    for (int first = 0, size = (count + shares - 1) / shares; first < count; first += size)
        add_job(counter, problem, missing + first, size < count - first ? size : count - first);
    counter->nproblems += count > 0;
    text_free(&ignored.log);
    arena_free(scratch);
}

static void submit_from(TorchCounter *counter, int first)
{
    if (!counter->bridge)
        counter->bridge = bridge_open(counter->nproblems > 1);
    int end = first + JOBS_AHEAD_A_PROCESS * bridge_processes();
    for (int i = first; i < end && i < counter->njobs; i++)
        if (counter->jobs[i].number < 0)
            counter->jobs[i].number = bridge_submit(counter->bridge, counter->jobs[i].request);
}

void torch_begin(TorchCounter *counter)
{
    if (counter->njobs > 0)
        submit_from(counter, 0);
}

static void show_progress(TorchCounter *counter, const Problem *problem)
{
    int interval_s = counter->ntickets > 1 ? PROGRESS_S : LONE_PROGRESS_S;
    if (seconds_now() < counter->last_progress + interval_s)
        return;
    counter->last_progress = seconds_now();
    diag_note(counter->progress, NOWHERE, "tracing workload %d of %d, in '%s'", counter->ntaken,
              counter->ntickets, problem->name);
}

static const Json *take_graph(Arena *arena, TorchCounter *counter, const Problem *problem,
                              const char *workload, Diag *diag)
{
    Digest key = key_of(counter, problem, workload);
    Ticket *ticket = find_ticket(counter, &key);
    if (!ticket) {
        add_job(counter, problem, &workload, 1);
        ticket = &counter->tickets[counter->ntickets - 1];
    }
    ticket->taken = true;
    counter->ntaken++;
    submit_from(counter, ticket->job);
    int job = counter->jobs[ticket->job].number;
    do
        show_progress(counter, problem);
    while (!bridge_is_ready(counter->bridge, job, ticket->place, POLL_MS));
    return bridge_answer(arena, counter->bridge, job, ticket->place, problem->torch->reference,
                         diag);
}

Cost *torch_cost(Arena *arena, TorchCounter *counter, const Problem *problem,
                 const Workload *workload, Diag *diag)
{
    const char *request = request_workload(arena, problem, workload, diag);
    if (!request)
        return NULL;
    const Source *reference = problem->torch->reference;
    Digest key = key_of(counter, problem, request);
    Cost *cost = counter->store ? store_read(arena, counter->store, &key, reference->path) : NULL;
    if (cost)
        return cost;
    const Json *graph = take_graph(arena, counter, problem, request, diag);
    cost = graph ? graph_cost(arena, graph, reference, NULL, diag) : NULL;
    if (!cost)
        problem_name_workload(workload, diag);
    else if (counter->store)
        store_write(counter->store, &key, cost, json_get(graph, "depends"));
    return cost;
}

Kernel *torch_kernel(Arena *arena, TorchCounter *counter, const Problem *problem,
                     const Workload *workload, Diag *diag)
{
    const char *request = request_workload(arena, problem, workload, diag);
    const Json *graph = request ? take_graph(arena, counter, problem, request, diag) : NULL;
    const Lowered *lowered =
        graph ? lower_graph(arena, graph, problem->torch->reference, NULL, diag) : NULL;
    return lowered ? lowered->kernel : NULL;
}
