/* Runs a kernel's operations on the host.
 *
 * The iterations of the for loops around a statement are numbered, and called rows. An operation is
 * done for a range of rows at once, on the same number of points for each: the product of its
 * shape. Rows are independent, so where a local would be too large for all of them, the rest of
 * the block is run for a part of the rows at a time. */
typedef enum OpKind {
    OP_RUN,     /* Runs the step. */
    OP_MEASURE, /* Runs the step, and stores an index's width, origin and extent from slot on. */
    OP_RESERVE, /* Stores a local's address, first row and mask from slot on. */
    OP_STAGED,  /* Runs the step into pairs, transforms them and runs the step after it. */
    OP_FOR,     /* Runs the operations before end with a row for each point. */
    OP_SCAN,    /* Runs them once for each point, whose number it stores in slot. */
} OpKind;

typedef struct DriverOp {
    OpKind kind;
    const int *shape;
    const StepEntry *step;
    int slot;
    int end;         /* Of a loop's body, or of the operations that need a local. */
    int restart;     /* The first operation that a local's shape rests on. */
    int bytes;       /* Of a local's element. */
    bool masked;     /* The local also has a byte for each element, set where it is defined. */
    bool cleared;    /* It starts as zeros. */
    const int *line; /* The shape of what must be staged together. */
    Transform *transform;
} DriverOp;

static int64_t state[SLOTS];

static int64_t product(const int *shape)
{
    int64_t result = 1;
    for (const int *slot = shape; *slot >= 0; slot++)
        if (state[*slot] == 0)
            return 0;
    for (; *shape >= 0; shape++)
        result = times(result, state[*shape]);
    return result;
}

static void run_step(const StepEntry *step, int64_t first, int64_t end)
{
    if (host_error || first >= end)
        return;
    StepArgs args = {{0}};
    for (int i = 0; step->args[i] >= 0; i++)
        args.value[i] = state[step->args[i]];
    double work = 1;
    int64_t length = 1;
    for (const int *trip = step->trips; trip && *trip >= 0; trip++) {
        length = state[*trip];
        work *= (double)length;
    }
    launch(step, &args, first, end, work, length);
}

static const StepStatus fresh_status = {0, 0, INT64_MAX, INT64_MIN};

static void measure(const DriverOp *op, int64_t first, int64_t end)
{
    status_write(&fresh_status, sizeof fresh_status.fault);
    run_step(op->step, first, end);
    StepStatus found = status_read();
    state[op->slot] = found.width;
    state[op->slot + 1] = found.width ? found.least : 0;
    state[op->slot + 2] = width_of(found.least, found.most);
}

static void reserve(const DriverOp *op, int64_t first_row, int64_t elements, int depth)
{
    char *data = (char *)scratch_take(times(elements, op->bytes + op->masked), depth, op->end);
    if (host_error)
        return;
    state[op->slot] = ADDRESS(data);
    state[op->slot + 1] = first_row;
    state[op->slot + 2] = ADDRESS(data + elements * op->bytes);
    if (op->cleared && elements > 0)
        device_fill(data, 0, elements * op->bytes);
    if (op->masked && elements > 0)
        device_fill(data + elements * op->bytes, 0, elements);
}

/* Both steps find the pairs' address in slot, and the number of their first point after it. */
static void run_staged(const DriverOp *op, int64_t first, int64_t end, int depth)
{
    int64_t line = product(op->line), most = chunk_bytes / (int64_t)sizeof(StagedPair);
    while (first < end && !host_error) {
        int64_t count = line < most ? most / line * line : line;
        count = count < end - first ? count : end - first;
        int64_t bytes = times(count, sizeof(StagedPair));
        StagedPair *pairs = (StagedPair *)scratch_take(bytes, depth, 0);
        if (host_error)
            return;
        device_fill(pairs, 0xFF, bytes); /* Points outside the domain keep the address -1. */
        state[op->slot] = ADDRESS(pairs);
        state[op->slot + 1] = first;
        run_step(op->step, first, first + count);
        if (op->transform)
            state[op->slot] = ADDRESS(op->transform(pairs, count / line, line, depth));
        run_step(op->step + 1, first, first + count);
        scratch_release(depth, 0);
        first += count;
    }
}

static void run_block(const DriverOp *ops, int at, int stop, int64_t row, int64_t rows, int depth);

/* If the local of ops[at] is too large, runs the rest of the block in parts and returns true. Parts
 * are few, and may split again: a part's ragged ranges can be far narrower than the whole's. */
static bool run_in_parts(const DriverOp *ops, int at, int stop, int64_t row, int64_t rows,
                         int depth)
{
    int64_t row_bytes = times(product(ops[at].shape), ops[at].bytes);
    if (rows == 1 || row_bytes <= chunk_bytes / rows)
        return false;
    int64_t fit = chunk_bytes / row_bytes, least = (rows + 15) / 16;
    int64_t part = fit > least ? fit : least;
    for (int64_t done = 0; done < rows; done += part)
        run_block(ops, ops[at].restart, stop, row + done, rows - done < part ? rows - done : part,
                  depth + 1);
    return true;
}

static void run_block(const DriverOp *ops, int at, int stop, int64_t row, int64_t rows, int depth)
{
    while (at < stop && rows > 0 && !host_error) {
        const DriverOp *op = &ops[at];
        if (op->kind == OP_RESERVE && run_in_parts(ops, at, stop, row, rows, depth))
            break;
        int64_t size = product(op->shape), end = times(row + rows, size);
        int64_t first = end ? row * size : 0;
        at++;
        switch (op->kind) {
        case OP_RUN:
            run_step(op->step, first, end);
            break;
        case OP_MEASURE:
            measure(op, first, end);
            break;
        case OP_RESERVE:
            reserve(op, row, end - first, depth);
            break;
        case OP_STAGED:
            run_staged(op, first, end, depth);
            break;
        case OP_FOR:
            run_block(ops, at, op->end, first, end - first, depth + 1);
            at = op->end;
            break;
        case OP_SCAN:
            for (state[op->slot] = 0; state[op->slot] < size && !host_error; state[op->slot]++)
                run_block(ops, at, op->end, row, rows, depth + 1);
            at = op->end;
            break;
        }
        scratch_release(depth, at);
    }
    scratch_release(depth, INT32_MAX);
}

static void run_program(const DriverOp *ops, int count)
{
    static bool started;
    host_error = NULL;
    status_write(&fresh_status, 0);
    if (!started) /* After the device's own start, so that this runs before its end. */
        started = atexit(scratch_free) == 0;
    run_block(ops, 0, count, 0, 1, 1);
}

/* A fault comes first: a failure on the host may be what followed from it. */
static const char *program_error(const char *const *faults)
{
    int64_t fault = status_read().fault;
    return fault ? faults[fault] : host_error;
}
