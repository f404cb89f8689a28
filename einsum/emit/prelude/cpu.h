/* The CPU. Threads take pieces of a step's points; a step whose points collide runs in order. */
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-function"

#define EXPORT __attribute__((visibility("default")))
#define ANYWHERE static inline
#define ON_DEVICE ANYWHERE
#define STEP(name) static void name(StepArgs args, int64_t first, int64_t end, int lanes)
#define FIRST_RUN                                                                                  \
    {                                                                                              \
        first, end, 0, 0, 0                                                                        \
    }
#ifdef _OPENMP
#define PRAGMA(text) _Pragma(#text)
#else
#define PRAGMA(text)
#endif

static int64_t chunk_bytes = 1 << 25; /* The size that a local in a loop is held to. */
static StepStatus status;

ON_DEVICE bool next_run(ColumnRun *run, int64_t width, int lanes)
{
    if (run->next >= run->end)
        return false;
    int64_t left = run->end - run->next;
    run->line = run->next / width;
    run->from = run->next % width;
    run->to = left < width - run->from ? run->from + left : width;
    run->next += run->to - run->from;
    return true;
}

ON_DEVICE void report(int fault)
{
    int64_t none = 0;
    __atomic_compare_exchange_n(&status.fault, &none, fault, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

ON_DEVICE void note_range(int64_t lo, int64_t hi, int64_t width)
{
    status.width = width > status.width ? width : status.width;
    status.least = lo < status.least ? lo : status.least;
    status.most = hi > status.most ? hi : status.most;
}

/* Another thread may be writing the other half of the byte. */
ON_DEVICE void put_nibble(void *data, int64_t i, unsigned code)
{
    uint8_t *byte = (uint8_t *)data + i / 2;
    __atomic_fetch_and(byte, i % 2 ? 0x0F : 0xF0, __ATOMIC_RELAXED);
    __atomic_fetch_or(byte, code << (i % 2 * 4), __ATOMIC_RELAXED);
}

/* The cosine and sine of x half turns. */
ON_DEVICE void half_turns(double x, double *cosine, double *sine)
{
    *cosine = cos(3.141592653589793 * x);
    *sine = sin(3.141592653589793 * x);
}

static void launch(const StepEntry *step, const StepArgs *args, int64_t first, int64_t end,
                   double work, int64_t length)
{
    if (step->collides || (double)(end - first) * work < 32768) {
        step->function(*args, first, end, 1);
        return;
    }
    int64_t piece = (end - first + 255) / 256;
    PRAGMA(omp parallel for schedule(dynamic))
    for (int64_t from = first; from < end; from += piece)
        step->function(*args, from, end - from < piece ? end : from + piece, 1);
}

static void *device_allocate(int64_t bytes)
{
    return malloc((size_t)bytes);
}

static void device_free(void *data)
{
    free(data);
}

static void device_fill(void *data, int byte, int64_t bytes)
{
    memset(data, byte, (size_t)bytes);
}

/* Sets the status, from its field at the given offset on. */
static void status_write(const StepStatus *value, size_t offset)
{
    memcpy((char *)&status + offset, (const char *)value + offset, sizeof status - offset);
}

static StepStatus status_read(void)
{
    return status;
}
