/* For rule_mutants.py: judges many problems with one judge, so that PyTorch is imported once.
 *
 * It prints the CPU's name and reads the path of anchors for it, which spare the tracing. Each
 * further line has a problem, a file with one workload and solutions, with tabs between them. It
 * is answered with a trace for each solution and then an empty line. */
#include <string.h>

#include "runtime/report/trace.h"

static void judge_line(Judge *judge, char *line, Diag *diag)
{
    Arena *arena = arena_new();
    ProblemList problems = {0};
    WorkloadList workloads;
    LoadedProblem *loaded = NULL;
    if (problems_load(arena, strsep(&line, "\t"), &problems, diag) &&
        problem_workloads(arena, problems.items[0], strsep(&line, "\t"), NULL, 0, &workloads, diag))
        loaded = judge_load(judge, problems.items[0], workloads);
    for (Candidate candidate; loaded && line;) {
        if (!candidate_load(arena, strsep(&line, "\t"), loaded->problem, &candidate, diag))
            break;
        Submission *submission = judge_submit(loaded, candidate, NULL);
        fputs(trace_line(arena, submission, submission_run(submission, 0)), stdout);
        submission_close(submission);
    }
    if (loaded)
        judge_unload(loaded);
    arena_free(arena);
}

static bool read_line(char *line, int size)
{
    fflush(stdout);
    return fgets(line, size, stdin) && strsep(&line, "\n");
}

int main(int argc, char **argv)
{
    judge_init(argc, argv);
    static char anchors[4096], line[1 << 16];
    Diag diag = diag_to_stderr();
    Device *cpu = cpu_open();
    puts(cpu->name);
    device_close(cpu);
    JudgeSettings settings = default_settings;
    settings.protocol.warmups = 3;
    settings.protocol.iterations = 10;
    settings.anchors = anchors;
    Judge *judge = read_line(anchors, sizeof anchors) ? judge_open(&settings, &diag) : NULL;
    bool started = judge && judge_start(judge);
    while (started && read_line(line, sizeof line)) {
        judge_line(judge, line, &diag);
        puts("");
    }
    return judge_close(judge) && started ? 0 : 1;
}
