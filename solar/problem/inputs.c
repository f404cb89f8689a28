/* Turns what a workload gives for a tensor into its elements, and holds them to the declaration:
 * shape, format, range and distinctness. */
#include "solar/problem/inputs.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "solar/problem/generate.h"
#include "solar/problem/safetensors.h"

/* More than this many elements are never put in memory. */
#define MOST_ELEMENTS (INT64_C(1) << 34)

typedef struct Shape {
    int rank;
    int64_t extents[MAX_INDICES];
    int64_t count; /* -1 if it passes LARGEST_SIZE. */
} Shape;

/* A tensor with what fixes it. A constant of the problem's is dressed up as a scalar. */
typedef struct Fixed {
    const Sizes *sizes;
    const Tensor *tensor;
    Shape shape;
    InputSpec input;
    StoredTensor stored;
    Diag *diag;
} Fixed;

static Shape shape_of(const Sizes *sizes, const Tensor *tensor)
{
    Interval box[MAX_INDICES];
    Shape shape = {.rank = sizes_box(sizes, tensor, box), .count = 1};
    for (int i = 0; i < shape.rank; i++) {
        int64_t extent = shape.extents[i] = box[i].hi > box[i].lo ? box[i].hi - box[i].lo : 0;
        if (extent == 0)
            shape.count = 0;
        else if (shape.count > 0)
            shape.count = shape.count > LARGEST_SIZE / extent ? -1 : shape.count * extent;
    }
    return shape;
}

int64_t input_elements(const Sizes *sizes, const Tensor *tensor)
{
    return shape_of(sizes, tensor).count;
}

static const InputSpec *given_input(const Workload *workload, const Tensor *tensor)
{
    const InputSpec *input = workload_input(workload, tensor->name);
    return input && input->kind != INPUT_RANDOM && input->kind != INPUT_CUSTOM ? input : NULL;
}

bool input_is_fixed(const Workload *workload, const Tensor *tensor)
{
    return given_input(workload, tensor) || tensor->generator.kind == GEN_CONSTANT;
}

static Fixed fixed_of(const Workload *workload, const Sizes *sizes, const Tensor *tensor,
                      Diag *diag)
{
    Fixed fixed = {
        .sizes = sizes, .tensor = tensor, .shape = shape_of(sizes, tensor), .diag = diag};
    const InputSpec *input = given_input(workload, tensor);
    if (input) {
        fixed.input = *input;
        return fixed;
    }
    INVARIANT(tensor->generator.kind == GEN_CONSTANT);
    const Expr *constant = tensor->generator.args[0];
    Number value = {.type = FMT_F64, .real = sizes_real(sizes, constant)};
    if (formats[constant->type].integer)
        value = (Number){FMT_I64, sizes_integer(sizes, constant), value.real};
    fixed.input = (InputSpec){
        .name = tensor->name, .span = tensor->span, .kind = INPUT_SCALAR, .value = value};
    return fixed;
}

static bool check_shape(const Fixed *fixed, int rank, const int64_t *extents)
{
    bool same = rank == fixed->shape.rank;
    for (int i = 0; same && i < rank; i++)
        same = extents[i] == fixed->shape.extents[i];
    if (same)
        return true;
    Text message = {0};
    text_put_integers(&message, fixed->shape.extents, fixed->shape.rank);
    text_puts(&message, ", but its values have shape ");
    text_put_integers(&message, extents, rank);
    diag_error(fixed->diag, fixed->input.span, "'%s' has shape %s", fixed->tensor->name,
               text_string(&message));
    text_free(&message);
    return false;
}

static bool check_inline_shape(const Fixed *fixed)
{
    const InputSpec *input = &fixed->input;
    bool flat = input->rank == 1 || input->nvalues == 0;
    return input->kind != INPUT_VALUES || (flat && input->nvalues == fixed->shape.count) ||
           check_shape(fixed, input->rank, input->shape);
}

/* Tries the path under root, then the path without its first component, and so on. */
static const char *find_tail(Arena *arena, const char *root, const char *tail)
{
    while (*tail) {
        const char *path = path_join(arena, root, tail);
        if (path_is_file(path))
            return path;
        tail += strcspn(tail, "/");
        tail += strspn(tail, "/");
    }
    return NULL;
}

static const char *find_stored(Arena *arena, const char *const roots[4], const char *name)
{
    for (int i = 0; i < 3; i++) {
        const char *path = path_join(arena, roots[i], name);
        if (path_is_file(path))
            return path;
    }
    if (*name == '/')
        return NULL;
    const char *path = roots[3] ? find_tail(arena, roots[3], name) : NULL;
    for (int i = 0; i < 2 && !path; i++)
        path = find_tail(arena, roots[i], name);
    return path;
}

const char *input_locate(Arena *arena, const Problem *problem, const InputSpec *input, Diag *diag)
{
    const char *beside = input->span.source ? path_folder(arena, input->span.source->path) : ".";
    const char *traces = getenv("FLASHINFER_TRACE_DIR");
    const char *roots[] = {beside, problem->folder ? problem->folder : ".", ".",
                           traces && *traces ? traces : NULL};
    char *slashed = arena_strdup(arena, input->path);
    for (char *c = slashed; (c = strchr(c, '\\'));)
        *c = '/';
    const char *path = find_stored(arena, roots, input->path);
    if (path || (path = find_stored(arena, roots, slashed)))
        return path;
    bool relative = *input->path != '/';
    diag_error(diag, input->span, "cannot find '%s'%s", input->path,
               relative ? " beside the workloads or the problem, in the working folder, or under "
                          "$FLASHINFER_TRACE_DIR"
                        : "");
    if (relative)
        diag_note(diag, NOWHERE, "looked in '%s', '%s', '.' and %s", roots[0], roots[1],
                  roots[3] ? arena_printf(arena, "'%s'", traces) : "no FLASHINFER_TRACE_DIR");
    return NULL;
}

WordList workload_files(Arena *arena, const Problem *problem, const Workload *workload)
{
    WordList files = {0};
    for (int i = 0; i < workload->ninputs; i++) {
        const InputSpec *input = &workload->inputs[i];
        const char *path =
            input->kind == INPUT_SAFETENSORS ? input_locate(arena, problem, input, NULL) : NULL;
        if (path)
            words_add(arena, &files, path);
    }
    return files;
}

static bool load_stored(Arena *arena, const Problem *problem, Fixed *fixed)
{
    const InputSpec *input = &fixed->input;
    StoredTensor *stored = &fixed->stored;
    FormatId format = fixed->tensor->format;
    const char *path = input_locate(arena, problem, input, fixed->diag);
    if (!path || !safetensors_read(arena, path, input->tensor_key, stored, fixed->diag))
        return false;
    if (format == FMT_E2M1 && stored->format == FMT_U8 && stored->rank > 0 &&
        stored->shape[stored->rank - 1] <= LARGEST_SIZE) {
        stored->format = FMT_E2M1;
        stored->shape[stored->rank - 1] *= 2;
    }
    if (stored->format != format && !(formats[format].integer && formats[stored->format].integer))
        return diag_fail(fixed->diag, input->span, "'%s' is %s, but the file holds %s", input->name,
                         formats[format].name, formats[stored->format].name);
    return check_shape(fixed, stored->rank, stored->shape);
}

static bool fits_in_memory(const Tensor *tensor, int64_t count, Diag *diag)
{
    if (count >= 0 && count <= MOST_ELEMENTS)
        return true;
    diag_unsupported(diag, tensor->span, "'%s' is too large to hold in memory", tensor->name);
    return false;
}

static bool prepare(Arena *arena, const Problem *problem, Fixed *fixed)
{
    return check_inline_shape(fixed) &&
           (fixed->input.kind != INPUT_SAFETENSORS || load_stored(arena, problem, fixed)) &&
           fits_in_memory(fixed->tensor, fixed->shape.count, fixed->diag);
}

static Number element(const Fixed *fixed, int64_t i)
{
    if (fixed->input.kind == INPUT_SAFETENSORS)
        return (Number){.type = FMT_I64,
                        .integer =
                            format_load_integer(fixed->stored.format, fixed->stored.data, i)};
    return fixed->input.kind == INPUT_VALUES ? fixed->input.values[i] : fixed->input.value;
}

/* Stores the first count elements of an integer tensor in data. */
static bool read_integers(const Fixed *fixed, int64_t *data, int64_t count)
{
    const Tensor *tensor = fixed->tensor;
    Interval range = tensor_is_local(tensor) ? fixed->sizes->values[tensor->id]
                                             : declared_values(fixed->sizes, tensor);
    for (int64_t i = 0; i < count; i++) {
        Number number = element(fixed, i);
        if (number.type == FMT_F64 &&
            !(number.real == floor(number.real) && fabs(number.real) <= 0x1p53))
            return diag_fail(fixed->diag, fixed->input.span,
                             "'%s' holds integers, but element %" PRId64 " is %g", tensor->name, i,
                             number.real);
        data[i] = number.type == FMT_F64 ? (int64_t)number.real : number.integer;
        if (data[i] < range.lo || (data[i] >= range.hi && range.hi < INT64_MAX))
            return diag_fail(fixed->diag, fixed->input.span,
                             "element %" PRId64 " of '%s' is %" PRId64
                             ", outside its range %" PRId64 "..%" PRId64,
                             i, tensor->name, data[i], range.lo, range.hi);
    }
    return true;
}

static bool report_repeat(const Fixed *fixed, int64_t value)
{
    return diag_fail(fixed->diag, fixed->input.span,
                     "the values of '%s' must be distinct%s, but %" PRId64 " is repeated",
                     fixed->tensor->name,
                     fixed->tensor->distinct == DISTINCT_ROW ? " in each row" : "", value);
}

/* A hash table of positions, counted from 1. Those before the current run count as free slots. */
static bool check_distinct(Arena *arena, const Fixed *fixed, const int64_t *data)
{
    int64_t run = distinct_run(fixed->sizes, fixed->tensor);
    if (run < 2 || fixed->shape.count == 0)
        return true;
    int bits = 65 - __builtin_clzll((uint64_t)run);
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    int64_t *seen = ARENA_ARRAY(arena, int64_t, mask + 1);
    for (int64_t first = 0; first < fixed->shape.count; first += run) {
        for (int64_t i = first; i < first + run; i++) {
            uint64_t slot = (uint64_t)data[i] * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
            for (; seen[slot] > first; slot = (slot + 1) & mask)
                if (data[seen[slot] - 1] == data[i])
                    return report_repeat(fixed, data[i]);
            seen[slot] = i + 1;
        }
    }
    return true;
}

bool input_check(const Workload *workload, const Sizes *sizes, const Tensor *tensor, Diag *diag)
{
    if (!input_is_fixed(workload, tensor))
        return true;
    Fixed fixed = fixed_of(workload, sizes, tensor, diag);
    if (fixed.input.kind != INPUT_SCALAR || !formats[tensor->format].integer || !fixed.shape.count)
        return check_inline_shape(&fixed);
    int64_t value;
    return read_integers(&fixed, &value, 1) &&
           (distinct_run(sizes, tensor) == 1 || report_repeat(&fixed, value));
}

static int64_t *fixed_integers(Arena *arena, const Problem *problem, Fixed *fixed)
{
    if (!prepare(arena, problem, fixed))
        return NULL;
    int64_t *data = ARENA_ARRAY(arena, int64_t, fixed->shape.count);
    bool ok = read_integers(fixed, data, fixed->shape.count) && check_distinct(arena, fixed, data);
    return ok ? data : NULL;
}

const Values *input_integers(Arena *arena, const Problem *problem, const Workload *workload,
                             const Sizes *sizes, const Tensor *tensor, Diag *diag)
{
    Values *values = ARENA_NEW(arena, Values);
    values->count = input_elements(sizes, tensor);
    if (input_is_fixed(workload, tensor)) {
        Fixed fixed = fixed_of(workload, sizes, tensor, diag);
        values->basis = BASIS_EXACT;
        values->data = fixed_integers(arena, problem, &fixed);
    } else if (fits_in_memory(tensor, values->count, diag)) {
        int64_t *data = ARENA_ARRAY(arena, int64_t, values->count);
        values->basis = BASIS_SAMPLED;
        values->data = generate_integers(data, values->count, sizes, tensor, diag) ? data : NULL;
    }
    return values->data ? values : NULL;
}

void *input_fixed_data(Arena *arena, const Problem *problem, const Workload *workload,
                       const Sizes *sizes, const Tensor *tensor, Diag *diag)
{
    Fixed fixed = fixed_of(workload, sizes, tensor, diag);
    FormatId format = tensor->format;
    const int64_t *integers = NULL;
    if (formats[format].integer ? !(integers = fixed_integers(arena, problem, &fixed))
                                : !prepare(arena, problem, &fixed))
        return NULL;
    size_t bytes = (size_t)format_bytes(format, fixed.shape.count);
    if (fixed.input.kind == INPUT_SAFETENSORS && fixed.stored.format == format)
        return arena_copy(arena, fixed.stored.data, bytes, 1);
    char *data = ARENA_ARRAY(arena, char, bytes);
    /* A scalar is rounded twice, which fills whole bytes in any format, and then copied. */
    int64_t count =
        fixed.input.kind == INPUT_SCALAR && fixed.shape.count > 2 ? 2 : fixed.shape.count;
    for (int64_t i = 0; i < count; i++) {
        if (integers)
            format_store_integer(format, data, i, integers[i]);
        else
            format_store(format, data, i, element(&fixed, i).real);
    }
    for (size_t done = (size_t)format_bytes(format, count); done < bytes; done *= 2)
        memcpy(data + done, data, done < bytes - done ? done : bytes - done);
    return data;
}
