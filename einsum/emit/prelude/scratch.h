/* Device memory for locals. Buffers stay allocated from run to run, and there are never more of
 * them than were once in use together. */
typedef struct ScratchBuffer {
    void *data;
    int64_t bytes;
    int owner; /* The depth of the call that holds it, or 0. */
    int until; /* The first operation that no longer needs it. */
} ScratchBuffer;

static ScratchBuffer *buffers;
static int nbuffers;

static void fail(const char *message)
{
    if (!host_error)
        host_error = message;
}

static int64_t times(int64_t a, int64_t b)
{
    if (b == 0 || a <= INT64_MAX / 4 / b)
        return a * b;
    fail("a domain or a local is too large");
    return 0;
}

/* The smallest free buffer that is large enough, else the largest free one, else a new one. */
static ScratchBuffer *best_buffer(int64_t bytes)
{
    ScratchBuffer *best = NULL;
    for (int i = 0; i < nbuffers; i++) {
        ScratchBuffer *buffer = &buffers[i];
        if (buffer->owner)
            continue;
        if (!best || (best->bytes < bytes ? buffer->bytes > best->bytes
                                          : buffer->bytes >= bytes && buffer->bytes < best->bytes))
            best = buffer;
    }
    if (best)
        return best;
    ScratchBuffer *more =
        (ScratchBuffer *)realloc(buffers, (size_t)(nbuffers + 1) * sizeof *buffers);
    if (!more)
        return NULL;
    buffers = more;
    return (ScratchBuffer *)memset(&buffers[nbuffers++], 0, sizeof *buffers);
}

/* Sets host_error and returns NULL on failure. */
static void *scratch_take(int64_t bytes, int owner, int until)
{
    ScratchBuffer *buffer = best_buffer(bytes);
    if (buffer && (!buffer->data || buffer->bytes < bytes)) {
        int64_t size = bytes + (bytes < chunk_bytes ? bytes / 4 : 0) + 256; /* Room to grow. */
        device_free(buffer->data);
        buffer->data = device_allocate(size);
        buffer->bytes = buffer->data ? size : 0;
    }
    if (!buffer || !buffer->data) {
        fail("there is not enough memory for the locals");
        return NULL;
    }
    buffer->owner = owner;
    buffer->until = until;
    return buffer->data;
}

/* Takes back what the owner no longer needs on reaching an operation. */
static void scratch_release(int owner, int reached)
{
    for (int i = 0; i < nbuffers; i++)
        if (buffers[i].owner == owner && buffers[i].until <= reached)
            buffers[i].owner = 0;
}

static void scratch_free(void)
{
    while (nbuffers > 0)
        device_free(buffers[--nbuffers].data);
    free(buffers);
    buffers = NULL;
}

/* What a staged statement holds for a point between its two steps: an address and a value, a sort
 * key and a position, or a complex number. */
typedef union StagedPair {
    int64_t integer[2];
    double real[2];
} StagedPair;

/* Works on lines of n pairs, and returns where the result is: in the same place, or in scratch that
 * it takes for the owner. */
typedef StagedPair *Transform(StagedPair *pairs, int64_t lines, int64_t n, int owner);

/* The loop of a step that needs only run.line and column. */
#define EACH_POINT(width)                                                                          \
    for (ColumnRun run = FIRST_RUN; next_run(&run, (width), lanes);)                               \
        for (int64_t column = run.from; column < run.to; column++)
