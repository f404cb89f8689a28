/* Views, copies and in-place writes. Random programs run on plain arrays, as PyTorch would run
 * them, and as lowered IR; every output and every updated input must agree. */
#include "tests/lower/graphs.h"

#include <string.h>

enum { ELEMENTS = 48, MOST_STORAGES = 32, STEPS = 12, OUTPUTS = 3 };

typedef struct Machine {
    Graph *g;
    uint64_t seed;
    View bases[MOST_STORAGES];
    float memory[MOST_STORAGES][2 * ELEMENTS];
} Machine;

static Window random_shape(Machine *m, int64_t size)
{
    Window window = {0};
    while (window.rank < 3 && draw(&m->seed, 4)) {
        int64_t extent = 1 + draw(&m->seed, size < 8 ? size : 8);
        while (size % extent)
            extent--;
        window.shape[window.rank++] = extent;
        size /= extent;
    }
    window.shape[window.rank++] = size;
    return window_row_major(&window);
}

/* A reshape of a storage, permuted, and sliced with steps. */
static View random_view(Machine *m)
{
    View base = m->bases[draw(&m->seed, m->g->nstorages)];
    Window w = random_shape(m, window_size(&base.window));
    for (int i = 0; i < w.rank; i++) {
        int j = (int)draw(&m->seed, i + 1);
        Window before = w;
        w.shape[i] = before.shape[j], w.strides[i] = before.strides[j];
        w.shape[j] = before.shape[i], w.strides[j] = before.strides[i];
    }
    for (int i = 0; i < w.rank; i++) {
        if (draw(&m->seed, 3))
            continue;
        int64_t begin = draw(&m->seed, w.shape[i]), step = 1 + draw(&m->seed, 2);
        w.offset += begin * w.strides[i];
        w.shape[i] = 1 + draw(&m->seed, (w.shape[i] - begin - 1) / step + 1);
        w.strides[i] *= step;
    }
    return view(m->g, base, w);
}

static float *element(Machine *m, View value, int64_t position)
{
    return &m->memory[value.storage][element_offset(&value.window, position)];
}

static View made(Machine *m, View value)
{
    return m->bases[value.storage] = value;
}

static void copy_out_of_place(Machine *m, View x)
{
    Window dense = window_row_major(&x.window);
    int kind = (int)draw(&m->seed, 4);
    static const char *const ops[] = {"clone.default", "neg.default", "zeros_like.default",
                                      "flip.default"};
    View y = made(m, node(m->g, ops[kind], "float32", dense, "'self': %s, 'dims': [-1]", x.json));
    int64_t last = dense.shape[dense.rank - 1];
    for (int64_t p = 0; p < window_size(&dense); p++) {
        float value = *element(m, x, kind == 3 ? p + last - 1 - 2 * (p % last) : p);
        *element(m, y, p) = kind == 1 ? -value : kind == 2 ? 0 : value;
    }
}

static void pad(Machine *m, View x)
{
    Window padded = x.window;
    int64_t last = padded.shape[padded.rank - 1]++;
    padded = window_row_major(&padded);
    if (window_size(&padded) > COUNT_OF(m->memory[0]))
        return;
    View y = made(m, node(m->g, "constant_pad_nd.default", "float32", padded,
                          "'self': %s, 'pad': [1, 0], 'value': 0", x.json));
    for (int64_t p = 0; p < window_size(&x.window); p++)
        *element(m, y, p + p / last + 1) = *element(m, x, p);
}

static void write_in_place(Machine *m, View x)
{
    int64_t size = window_size(&x.window), kind = draw(&m->seed, 5), number = draw(&m->seed, 3);
    View from = m->bases[draw(&m->seed, m->g->nstorages)];
    if (kind > 1 && from.storage != x.storage && window_size(&from.window) >= size) {
        from = view(m->g, from, window_row_major(&x.window));
        in_place(m->g, kind == 2 ? "add_.Tensor" : "copy_.default", x, "'%s': %s",
                 kind == 2 ? "other" : "src", from.json);
        for (int64_t p = 0; p < size; p++)
            *element(m, x, p) = *element(m, from, p) + (kind == 2 ? *element(m, x, p) : 0);
        return;
    }
    in_place(m->g, kind ? "fill_.Scalar" : "mul_.Tensor", x, "'%s': %d", kind ? "value" : "other",
             (int)number);
    for (int64_t p = 0; p < size; p++)
        *element(m, x, p) = (float)number * (kind ? 1 : *element(m, x, p));
}

static void run_trial(Graph *g, int trial)
{
    Machine m = {.g = g, .seed = trial};
    float inputs[2][ELEMENTS];
    for (int i = 0; i < 2; i++) {
        made(&m, input(g, i ? "y" : "x", "float32", random_shape(&m, ELEMENTS)));
        for (int p = 0; p < ELEMENTS; p++)
            m.memory[i][p] = inputs[i][p] = (float)(1 + p + i * ELEMENTS);
    }
    for (int step = 0; step < STEPS; step++) {
        int64_t kind = draw(&m.seed, 6);
        (kind < 3 ? write_in_place : kind < 5 ? copy_out_of_place : pad)(&m, random_view(&m));
    }
    View outputs[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++)
        output(g, outputs[i] = random_view(&m));

    const Lowered *program = lowered(g);
    void **arrays = interpreted(g, program, (void *[]){inputs[0], inputs[1]});
    for (int i = 0; i < OUTPUTS; i++)
        for (int64_t p = 0; p < window_size(&outputs[i].window); p++)
            if (output_element(&program->outputs[i], arrays, p) != *element(&m, outputs[i], p))
                fail_msg("trial %d, output %d, element %d", trial, i, (int)p);
    for (int p = 0; p < 2 * ELEMENTS; p++)
        if (inputs[p / ELEMENTS][p % ELEMENTS] != m.memory[p / ELEMENTS][p % ELEMENTS])
            fail_msg("trial %d, input element %d", trial, p);
    graph_clear(g);
}

static void random_programs_compute_what_plain_arrays_do(void **state)
{
    for (int trial = 0; trial < 1500; trial++)
        run_trial(*state, trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {GRAPH_TEST(random_programs_compute_what_plain_arrays_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
