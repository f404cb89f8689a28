/* A transform is a series of passes, each from one array of lines to another. */
typedef struct Pass {
    const StagedPair *from;
    StagedPair *to;
    int64_t n, detail; /* The length of the lines written, and what else the pass needs. */
} Pass;

#define PASS_OF(args)                                                                              \
    {                                                                                              \
        (const StagedPair *)POINTER((args).value[0]), (StagedPair *)POINTER((args).value[1]),      \
            (args).value[2], (args).value[3]                                                       \
    }

static void run_pass(StepFunction *function, const StagedPair *from, StagedPair *to, int64_t lines,
                     int64_t n, int64_t detail)
{
    StepEntry step = {function, NULL, NULL, false, false};
    StepArgs args = {{ADDRESS(from), ADDRESS(to), n, detail}};
    if (!host_error)
        launch(&step, &args, 0, lines * n, 8, 1);
}

static StagedPair *take_pairs(int64_t lines, int64_t n, int owner)
{
    return (StagedPair *)scratch_take(times(times(lines, n), sizeof(StagedPair)), owner, 0);
}

/* Runs a pass for spans of 1, 2, 4 and so on below n. The result ends in *data. */
static void run_doubling(StepFunction *function, StagedPair **data, StagedPair **spare,
                         int64_t lines, int64_t n)
{
    for (int64_t span = 1; span < n; span *= 2) {
        StagedPair *to = *spare;
        run_pass(function, *data, to, lines, n, span);
        *spare = *data;
        *data = to;
    }
}
