/* The bridge shrinks a workload, runs it, and leaves inputs and results in files (sample.py). The
 * two sides sum in different orders and round the sums, so reals are compared with a tolerance that
 * follows the narrowest format in the graph. Infinities and NaNs must coincide. */
#include "solar/torch/verify.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "einsum/lower/lower.h"
#include "einsum/support/files.h"
#include "einsum/support/store.h"
#include "solar/torch/native.h"
#include "solar/torch/request.h"

/* Where values are rounded to 16 bits or fewer, a rounding can tip a choice such as a top-k. */
static const double STRAY_SHARE = 0.01;
static const double NOISE_SHARE = 1e-6;
static const double WIDE_TOLERANCE = 1e-3, HALF_TOLERANCE = 1e-2, NARROW_TOLERANCE = 4e-2;

typedef struct Verifier {
    Arena *arena;
    Diag *diag;
    const Sizes *sizes;
    const char *stem;   /* Of the bridge's files. */
    const char **files; /* By Tensor.id. */
    double tolerance, largest_scale;
    VerifyResult verdict;
} Verifier;

static const Workload *smallest(const WorkloadList *workloads)
{
    const Workload *best = NULL;
    double least = INFINITY;
    for (int i = 0; i < workloads->count; i++) {
        const Workload *workload = &workloads->items[i];
        double size = 0;
        for (int axis = 0; axis < workload->naxes; axis++) {
            int64_t extent = workload->axes[axis].value;
            /* An extent below 2 would hide mistakes along its axis. */
            size += log((double)(extent < 2 ? INT32_MAX : extent));
        }
        if (size < least) {
            least = size;
            best = workload;
        }
    }
    return best;
}

static double tolerance_of(const Json *graph)
{
    double tolerance = WIDE_TOLERANCE;
    JSON_EACH (value, json_get(graph, "values")) {
        FormatId format;
        if (format_find(json_get_string(value, "dtype", ""), &format) && !formats[format].integer &&
            formats[format].bits <= formats[FMT_F16].bits)
            tolerance = fmax(tolerance, format == FMT_F16 ? HALF_TOLERANCE : NARROW_TOLERANCE);
    }
    return tolerance;
}

static const char *file_named(Verifier *check, const char *kind, int number)
{
    return arena_printf(check->arena, "%s.%s%d", check->stem, kind, number);
}

/* Results start as a pattern, which an element that is never written gives away. */
static bool prepare_files(Verifier *check, const Lowered *lowered)
{
    enum { PATTERN = 0x55 };
    const Kernel *kernel = lowered->kernel;
    check->files = ARENA_ARRAY(check->arena, const char *, kernel->ntensors);
    for (int i = 0; i < lowered->ninputs; i++)
        check->files[lowered->inputs[i]->id] = file_named(check, "in", i);
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor_is_local(tensor) || check->files[i])
            continue;
        size_t size = (size_t)format_bytes(tensor->format, sizes_elements(check->sizes, tensor));
        check->files[i] = file_named(check, "result", i);
        void *pattern = memset(arena_alloc(check->arena, size, 1), PATTERN, size);
        if (!file_write(check->files[i], pattern, size, check->diag))
            return false;
    }
    return true;
}

static double root_mean_square(const double *values, int64_t count)
{
    /* The most negative value of a format is a mask, and says nothing about the others' size. */
    const double huge = 1e30;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += fabs(values[i]) < huge ? values[i] * values[i] : 0;
    return sqrt(sum / (double)(count ? count : 1));
}

/* An output that is zero but for rounding, such as a key bias's gradient, is measured by the
 * largest output before it. */
static double scale_of(Verifier *check, const double *expected, int64_t count)
{
    double scale = root_mean_square(expected, count);
    check->largest_scale = fmax(check->largest_scale, scale);
    bool is_noise = scale < NOISE_SHARE * check->largest_scale;
    return is_noise ? NOISE_SHARE * check->largest_scale / check->tolerance : scale;
}

static double error_of(double got, double expected, double scale)
{
    if (got == expected || (isnan(got) && isnan(expected)))
        return 0;
    double error = fabs(got - expected) / (fabs(expected) + scale);
    return isnan(error) ? INFINITY : error;
}

static int64_t place_of(const LoweredOutput *output, int64_t element)
{
    int64_t place = output->offset;
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        place += element % output->shape[axis] * output->strides[axis];
        element /= output->shape[axis];
    }
    return place;
}

static bool compare(Verifier *check, const LoweredOutput *output, const char *expected_file)
{
    int64_t count = 1, wrong = 0, first = 0;
    for (int axis = 0; axis < output->rank; axis++)
        count *= output->shape[axis];
    size_t length = 0, ignored = 0;
    const double *expected = file_map(check->arena, expected_file, &length, check->diag);
    const void *data =
        file_map(check->arena, check->files[output->tensor->id], &ignored, check->diag);
    if (!expected || !data || length != (size_t)count * sizeof(double))
        return diag_fail(check->diag, NOWHERE, "'%s' has %" PRId64 " elements, and %zu in PyTorch",
                         output->name, count, length / sizeof(double));
    FormatId format = output->tensor->format;
    double scale = scale_of(check, expected, count);
    for (int64_t i = 0; i < count; i++) {
        double error = error_of(format_load(format, data, place_of(output, i)), expected[i], scale);
        check->verdict.worst_error = fmax(check->verdict.worst_error, error);
        if (error > (formats[format].integer ? 0 : check->tolerance) && wrong++ == 0)
            first = i;
    }
    check->verdict.compared += count;
    if ((double)wrong <= (check->tolerance > WIDE_TOLERANCE ? STRAY_SHARE * (double)count : 0))
        return true;
    return diag_fail(check->diag, NOWHERE,
                     "'%s' differs from PyTorch in %" PRId64 " of %" PRId64
                     " elements; element %" PRId64 " is %g, not %g",
                     output->name, wrong, count, first,
                     format_load(format, data, place_of(output, first)), expected[first]);
}

static bool compare_all(Verifier *check, const Lowered *lowered)
{
    bool same = true;
    for (int i = 0; i < lowered->noutputs; i++)
        same &= compare(check, &lowered->outputs[i], file_named(check, "out", i));
    for (int i = 0; i < lowered->ninputs; i++) {
        Tensor *input = lowered->inputs[i];
        LoweredOutput whole = {.name = input->name,
                               .tensor = input,
                               .rank = 1,
                               .shape = {sizes_elements(check->sizes, input)},
                               .strides = {1}};
        const char *after = file_named(check, "after", i);
        same &= !path_is_file(after) || compare(check, &whole, after);
    }
    return same;
}

static bool find_opaque(const Expr *expr, void *found)
{
    if (expr->kind == EXPR_CALL && expr->function == FN_OPAQUE)
        *(const Expr **)found = expr;
    return true;
}

static bool can_run(const Kernel *kernel, Diag *diag)
{
    const Expr *opaque = NULL;
    for (int i = 0; i < kernel->nstmts && !opaque; i++)
        stmt_walk(kernel->stmts[i], find_opaque, (void *)&opaque);
    if (opaque)
        diag_unsupported(diag, opaque->span, "this operator is counted, but cannot be computed");
    return !opaque;
}

static bool check_graph(Verifier *check, const Json *graph, const Source *reference,
                        const Oracle *oracle)
{
    Arena *arena = check->arena;
    const Lowered *lowered = lower_graph(arena, graph, reference, oracle, check->diag);
    check->sizes = lowered ? sizes_bind(arena, lowered->kernel, NULL, 0, check->diag) : NULL;
    check->tolerance = tolerance_of(graph);
    return lowered && check->sizes && can_run(lowered->kernel, check->diag) &&
           prepare_files(check, lowered) &&
           native_run(arena, lowered->kernel, check->files, check->stem, check->diag) &&
           compare_all(check, lowered);
}

VerifyResult verify_problem(Arena *arena, ForkServer *server, const Problem *problem,
                            const WorkloadList *workloads, bool backward, Diag *diag)
{
    int errors = diag->errors;
    const Source *reference = problem->torch->reference;
    const char *workload = request_workload(arena, problem, smallest(workloads), diag);
    const char *folder = workload ? store_scratch(arena, diag) : NULL;
    if (!folder)
        return (VerifyResult){.outcome = VERIFY_FAILED};
    Verifier check = {.arena = arena, .diag = diag, .stem = path_join(arena, folder, "sample")};
    TraceJob *job =
        trace_job_start(arena, server, request_job(arena, problem, backward, false, check.stem));
    const Json *graph = trace_job_graph(arena, job, workload, reference, diag);
    check.verdict.axes = json_get(graph, "axes");
    if (graph && check_graph(&check, graph, reference, trace_job_oracle(job)))
        check.verdict.outcome = VERIFY_PASSED;
    else
        check.verdict.outcome = diag->errors > errors ? VERIFY_FAILED : VERIFY_NOT_RUN;
    path_remove(folder);
    return check.verdict;
}
