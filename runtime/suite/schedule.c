/* One loop polls the children's stdout, on which each trace comes as its workload ends. The
 * children die with the suite, so there is nothing to do about a signal.
 *
 * Builds run ahead of the timing at a low priority. On the CPU they would disturb it all the same,
 * so there they all come first. */
#include "runtime/suite/schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "runtime/suite/progress.h"

enum { POLL_MS = 250, BUILD_NICENESS = 10, MOST_BUILDS = 16, CORES_FOR_TIMING = 2 };

typedef enum JobState { JOB_UNBUILT, JOB_BUILDING, JOB_READY, JOB_TIMING, JOB_DONE } JobState;

typedef struct QueuedJob {
    const SuiteJob *job;
    JobState state;
    int next; /* The entries before this have had their turn. */
    bool logged;
} QueuedJob;

/* A place for one child: a device, or a build. */
typedef struct Lane {
    const DeviceId *device; /* NULL for builds. */
    QueuedJob *queued;      /* NULL if it is free. */
    pid_t pid;
    int output;
    Text line;
    int traces; /* That the child has given. */
} Lane;

typedef struct Schedule {
    Arena *arena;
    const Plan *plan;
    Ledger *ledger;
    Diag *diag;
    int njobs, nlanes;
    QueuedJob *jobs;
    Lane *lanes;
    Progress progress;
} Schedule;

static bool seek_untried(QueuedJob *queued)
{
    const Task *task = queued->job->task;
    while (queued->next < task->nentries && task->entries[queued->next].trace)
        queued->next++;
    return queued->next < task->nentries;
}

/* The numbers of the workloads that are left, as ranges. */
static const char *untried_list(Arena *arena, const QueuedJob *queued)
{
    const Task *task = queued->job->task;
    Text list = {0};
    for (int i = queued->next; i < task->nentries; i++) {
        int first = i;
        while (i < task->nentries && !task->entries[i].trace)
            i++;
        if (i > first)
            text_printf(&list, "%s%d-%d", list.length ? "," : "", first + 1, i);
    }
    return text_finish(&list, arena);
}

/* The problem is named by its file, so that no config.json beside it gives it a protocol of its
 * own. */
static const char **arguments_of(const Schedule *schedule, const Lane *lane)
{
    Arena *arena = schedule->arena;
    const SuiteOptions *options = schedule->plan->options;
    const SuiteJob *job = lane->queued->job;
    const char *device =
        device_id_name(arena, lane->device ? *lane->device : schedule->plan->devices[0]);
    const char *words[] = {
        "solrun",
        lane->device ? "--json" : "build",
        arena_printf(arena, "--solution=%s", job->solution),
        arena_printf(arena, "--device=%s", device),
        !lane->device && job->baseline ? arena_printf(arena, "--solution=%s", job->baseline) : NULL,
        !lane->device && job->subject->problem->kernel && strcmp(job->solution, "reference") != 0
            ? "--solution=reference"
            : NULL,
        job->subject->kernel ? arena_printf(arena, "--kernel=%s", job->subject->kernel) : NULL,
        lane->device ? arena_printf(arena, "--only=%s", untried_list(arena, lane->queued)) : NULL,
        lane->device && options->verbose ? "--verbose" : NULL,
    };
    WordList list = {0};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (words[i])
            words_add(arena, &list, words[i]);
    for (int i = 0; i < options->run_flags.count; i++)
        if (lane->device || strstr(options->run_flags.items[i], "--compile-timeout=") ==
                                options->run_flags.items[i])
            words_add(arena, &list, options->run_flags.items[i]);
    words_add_all(arena, &list, WORDS("--", job->subject->problem->path, NULL));
    return list.items;
}

static const char *log_path(const Schedule *schedule, const SuiteJob *job)
{
    return arena_printf(schedule->arena, "%s/logs/%s", schedule->plan->options->output,
                        job->log_name);
}

/* A build's messages come again when the run finds that it fails. Returns -1 after reporting. */
static int open_log(const Schedule *schedule, const Lane *lane)
{
    const char *path = lane->device ? log_path(schedule, lane->queued->job) : "/dev/null";
    if (!folder_make(path_folder(schedule->arena, path), schedule->diag))
        return -1;
    int file = open(
        path, O_WRONLY | O_CREAT | O_CLOEXEC | (lane->queued->logged ? O_APPEND : O_TRUNC), 0666);
    if (file < 0)
        file_error(schedule->diag, "write", path, errno);
    lane->queued->logged = lane->device != NULL;
    return file;
}

static void lower_priority(void)
{
    setpriority(PRIO_PROCESS, 0, BUILD_NICENESS);
}

static bool start(Schedule *schedule, Lane *lane, QueuedJob *queued)
{
    lane->queued = queued;
    const char **argv = arguments_of(schedule, lane);
    int log = open_log(schedule, lane), ends[2] = {-1, -1};
    lane->pid = 0;
    if (log >= 0 && pipe2(ends, O_CLOEXEC) == 0)
        lane->pid = process_start(&(Command){.argv = argv,
                                             .program = "/proc/self/exe",
                                             .fds = {0, ends[1], log},
                                             .before_exec = lane->device ? NULL : lower_priority});
    if (!lane->pid && log >= 0)
        diag_error(schedule->diag, NOWHERE, "cannot start solrun: %s", strerror(errno));
    close(log);
    close(ends[1]);
    if (!lane->pid) {
        close(ends[0]);
        lane->queued = NULL;
        return false;
    }
    lane->output = ends[0];
    lane->traces = 0;
    queued->state = lane->device ? JOB_TIMING : JOB_BUILDING;
    if (lane->device && schedule->progress.start_s == 0)
        schedule->progress.start_s = seconds_now();
    return true;
}

static QueuedJob *first_at(const Schedule *schedule, JobState state)
{
    for (int i = 0; i < schedule->njobs; i++)
        if (schedule->jobs[i].state == state)
            return &schedule->jobs[i];
    return NULL;
}

static bool fill_lanes(Schedule *schedule)
{
    bool building = first_at(schedule, JOB_UNBUILT) || first_at(schedule, JOB_BUILDING);
    for (Lane *lane = schedule->lanes; lane < schedule->lanes + schedule->nlanes; lane++) {
        if (lane->queued || (building && lane->device && lane->device->kind == DEVICE_CPU))
            continue;
        QueuedJob *queued = first_at(schedule, lane->device ? JOB_READY : JOB_UNBUILT);
        if (queued && !start(schedule, lane, queued))
            return false;
    }
    return true;
}

static bool take_line(Schedule *schedule, Lane *lane)
{
    Arena *scratch = arena_new();
    QueuedJob *queued = lane->queued;
    Task *task = queued->job->task;
    const Trace *trace = trace_parse(scratch, (Slice){lane->line.data, lane->line.length});
    bool ok = true;
    if (trace && trace->status && seek_untried(queued) &&
        strcmp(trace->uuid, task->entries[queued->next].uuid) == 0) {
        if (job_has_changed(queued->job, trace))
            task->absent = "its files changed while the suite ran: run the suite again";
        else
            ok = ledger_add(schedule->ledger, task, queued->next, trace, schedule->diag);
        queued->next++;
        lane->traces++;
        schedule->progress.done++;
        schedule->progress.fresh++;
    }
    text_clear(&lane->line);
    arena_free(scratch);
    return ok;
}

/* Ends the child, unless it ends by itself soon, and all that it started. */
static int reap(Lane *lane, double wait_s)
{
    int status = 0;
    close(lane->output);
    process_end(lane->pid, wait_s, &status);
    text_free(&lane->line);
    lane->queued = NULL;
    return status;
}

static const char *read_log(const Schedule *schedule, const SuiteJob *job)
{
    Arena *scratch = arena_new();
    size_t length = 0;
    const char *bytes = file_map(scratch, log_path(schedule, job), &length, NULL);
    const char *log = bytes ? arena_strndup(schedule->arena, bytes, length) : "";
    arena_free(scratch);
    return log;
}

/* A solrun that dies takes only the workload that it was at with it. One that gives up before the
 * first would do so for the rest too. */
static void explain_shortfall(Schedule *schedule, QueuedJob *queued, int status, int traces)
{
    Task *task = queued->job->task;
    const char *gist =
        WIFSIGNALED(status) ? NULL : log_gist(schedule->arena, read_log(schedule, queued->job));
    Text how = {0};
    process_describe(&how, status);
    task->absent = gist ? gist : arena_printf(schedule->arena, "solrun %s", text_string(&how));
    text_free(&how);
    do {
        queued->next++;
        schedule->progress.done++;
    } while (!WIFSIGNALED(status) && traces == 0 && seek_untried(queued));
}

static void finish(Schedule *schedule, Lane *lane)
{
    enum { EXIT_WAIT_S = 10 };
    QueuedJob *queued = lane->queued;
    int status = reap(lane, EXIT_WAIT_S);
    if (lane->device && seek_untried(queued))
        explain_shortfall(schedule, queued, status, lane->traces);
    queued->state = seek_untried(queued) ? JOB_READY : JOB_DONE;
    if (queued->state != JOB_DONE)
        return;
    progress_report(&schedule->progress, queued->job->task);
    if (!schedule->plan->options->verbose)
        return;
    char *rest = arena_strdup(schedule->arena, read_log(schedule, queued->job));
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            diag_note(schedule->diag, NOWHERE, "%s", line);
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == pid;
}

/* What a dead child left running may hold its pipe open, so the end of the pipe is not enough. */
static bool tend(Schedule *schedule, Lane *lane)
{
    bool ended = has_ended(lane->pid);
    for (struct pollfd ready = {lane->output, POLLIN, 0}; poll(&ready, 1, 0) > 0;) {
        char block[1 << 14];
        ssize_t n = read(lane->output, block, sizeof block);
        if (n <= 0) {
            ended = true;
            break;
        }
        for (ssize_t i = 0; lane->device && i < n; i++) {
            text_putc(&lane->line, block[i]);
            if (block[i] == '\n' && !take_line(schedule, lane))
                return false;
        }
    }
    if (ended)
        finish(schedule, lane);
    return true;
}

static void show_activity(const Schedule *schedule)
{
    Text text = {0};
    for (const Lane *lane = schedule->lanes; lane < schedule->lanes + schedule->nlanes; lane++)
        if (lane->queued)
            text_printf(&text, "%s%s %s", text.length ? ", " : "",
                        lane->device ? "timing" : "building", lane->queued->job->task->name);
    progress_show(&schedule->progress, text_string(&text));
    text_free(&text);
}

static bool run_lanes(Schedule *schedule)
{
    struct pollfd *pipes = ARENA_ARRAY(schedule->arena, struct pollfd, schedule->nlanes);
    while (fill_lanes(schedule)) {
        nfds_t busy = 0;
        for (int i = 0; i < schedule->nlanes; i++)
            if (schedule->lanes[i].queued)
                pipes[busy++] = (struct pollfd){schedule->lanes[i].output, POLLIN, 0};
        if (!busy)
            return true;
        show_activity(schedule);
        poll(pipes, busy, POLL_MS);
        for (int i = 0; i < schedule->nlanes; i++)
            if (schedule->lanes[i].queued && !tend(schedule, &schedule->lanes[i]))
                return false;
    }
    return false;
}

static int count_builders(const Plan *plan)
{
    if (plan->options->jobs)
        return plan->options->jobs < plan->njobs ? plan->options->jobs : plan->njobs;
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    if (plan->devices[0].kind != DEVICE_CPU)
        count -= CORES_FOR_TIMING * plan->ndevices;
    return count < 1 ? 1 : count > MOST_BUILDS ? MOST_BUILDS : count;
}

bool schedule_run(Arena *arena, const Plan *plan, Ledger *ledger, Diag *diag)
{
    Schedule schedule = {arena, plan, ledger, diag, .progress.live = isatty(STDERR_FILENO)};
    for (const SuiteJob *job = plan->jobs; job != plan->jobs + plan->njobs; job++) {
        QueuedJob queued = {.job = job, .state = job->compiled ? JOB_UNBUILT : JOB_READY};
        schedule.progress.total += job->task->nentries;
        for (int i = 0; i < job->task->nentries; i++)
            schedule.progress.done += job->task->entries[i].trace != NULL;
        if (seek_untried(&queued))
            ARENA_PUSH(arena, schedule.jobs, schedule.njobs, queued);
    }
    if (schedule.progress.done)
        diag_note(diag, NOWHERE, "resuming: %d of %d workloads have results",
                  schedule.progress.done, schedule.progress.total);
    schedule.nlanes = plan->ndevices + count_builders(plan);
    schedule.lanes = ARENA_ARRAY(arena, Lane, schedule.nlanes);
    for (int i = 0; i < plan->ndevices; i++)
        schedule.lanes[i].device = &plan->devices[i];
    bool ok = run_lanes(&schedule);
    for (int i = 0; i < schedule.nlanes; i++)
        if (schedule.lanes[i].queued)
            reap(&schedule.lanes[i], 0);
    progress_show(&schedule.progress, NULL);
    return ok;
}
