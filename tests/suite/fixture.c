#include "tests/suite/fixture.h"

#include "einsum/support/files.h"
#include "runtime/results/summary.h"

const char *quoted(const Scratch *scratch, const char *text)
{
    char *copy = arena_strdup(scratch->arena, text);
    for (char *c = copy; (c = strchr(c, '\''));)
        *c = '"';
    return copy;
}

const char *write_quoted(const Scratch *scratch, const char *name, const char *text)
{
    return scratch_write(scratch, name, quoted(scratch, text));
}

const char *scratch_path(const Scratch *scratch, const char *name)
{
    return path_join(scratch->arena, scratch->folder, name);
}

const char *scratch_read(const Scratch *scratch, const char *name)
{
    Diag diag = diag_to_stderr();
    const Source *source = source_read(scratch->arena, scratch_path(scratch, name), &diag);
    assert_non_null(source);
    return source ? source->text : "";
}

int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

static const char *given_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

const char *made_line(const Scratch *scratch, Made made)
{
    Text text = {0};
    text_printf(&text,
                "{'definition': '%s', 'workload': {'axes': {%s}, 'inputs': {}, 'uuid': '%s', "
                "'tolerance': {%s}}, ",
                given_or(made.definition, "p"), given_or(made.axes, "'N': 1"),
                given_or(made.uuid, "w"), given_or(made.tolerance, ""));
    text_printf(&text,
                "'solution': '%s', 'evaluation': {'status': '%s', 'environment': {'hardware': "
                "'%s'}, 'log': '%s', ",
                given_or(made.solution, "s"), given_or(made.status, "PASSED"),
                given_or(made.device, "NVIDIA B200"), given_or(made.log, ""));
    if (made.timestamp)
        text_printf(&text, "'timestamp': '%s', ", made.timestamp);
    if (made.status)
        text_puts(&text, "'performance': null}");
    else
        text_printf(&text, "'performance': {'latency_ms': %.17g, 'reference_latency_ms': %.17g}}",
                    made.ms, made.reference_ms);
    if (made.sol)
        text_printf(&text, ", 'sol': {%s}", made.sol);
    text_puts(&text, "}\n");
    return quoted(scratch, text_finish(&text, scratch->arena));
}

const char *write_made(const Scratch *scratch, const char *name, const Made *made, size_t count)
{
    Text text = {0};
    for (size_t i = 0; i < count; i++)
        text_puts(&text, made_line(scratch, made[i]));
    return scratch_write(scratch, name, text_finish(&text, scratch->arena));
}

double summary_real(const Run *run, const char *key)
{
    if (run->ntraces == 0)
        fail_msg("nothing was printed:\n%s", run->errors);
    return json_get_real(run->traces[run->ntraces - 1], key, NAN);
}

void assert_close(double value, double expected)
{
    if (!(fabs(value - expected) <= 1e-9 * fabs(expected)))
        fail_msg("%.17g is not %.17g", value, expected);
}

void assert_exit(const Run *run, int code, const char *message)
{
    if (run->code != code)
        fail_msg("exit %d, not %d:\n%s%s", run->code, code, run->output, run->errors);
    assert_contains(run->errors, message);
}

#define SOLUTION(body)                                                                             \
    "#include <stdint.h>\n#include <unistd.h>\n"                                                   \
    "void run(const float *x, float *y, int64_t n) {\n" body "}\n"

const char right_solution[] = SOLUTION("usleep(10000); while (n--) y[n] = 2 * x[n];");

void write_tree(const Scratch *scratch)
{
    static const char *const names[] = {"L1/right", "L1/wrong", "L2/broken", "L2/unsolved",
                                        "L2/z_right"};
    Arena *arena = scratch->arena;
    for (int i = 0; i < COUNT_OF(names); i++) {
        scratch_write(
            scratch, arena_printf(arena, "problems/%s/problem.ein", names[i]),
            arena_printf(arena,
                         "kernel %s { dim N; input X: f32[N]; output Y: f32[N]; Y[i] = 2 * X[i]; }",
                         names[i] + 3));
        write_quoted(scratch, arena_printf(arena, "problems/%s/workload.jsonl", names[i]),
                     "{'axes': {'N': 100}}\n{'axes': {'N': 200}}\n{'axes': {'N': 300}}\n");
    }
    scratch_write(scratch, "problems/L2/unreadable/problem.ein", "kernel {");
    scratch_write(scratch, "solutions/L1/right.c", right_solution);
    scratch_write(scratch, "solutions/wrong.c",
                  SOLUTION("for (int i = 0; i < n; i++) y[i] = (n == 200 ? 3 : 2) * x[i];"));
    scratch_write(scratch, "solutions/L2/broken/solution.c", SOLUTION("this is not C"));
    scratch_write(scratch, "solutions/z_right.c", right_solution);
}

const char tree_verdicts[] = "L1/right: PASSED PASSED PASSED\n"
                             "L1/wrong: PASSED INCORRECT_NUMERICAL PASSED\n"
                             "L2/broken: COMPILE_ERROR COMPILE_ERROR COMPILE_ERROR\n"
                             "L2/unreadable:\n"
                             "L2/unsolved: MISSING MISSING MISSING\n"
                             "L2/z_right: PASSED PASSED PASSED\n";

const char *verdicts(const Scratch *scratch, const char *output)
{
    Diag diag = diag_to_stderr();
    const Results *results = results_read(scratch->arena, scratch_path(scratch, output), &diag);
    Text text = {0};
    for (int t = 0; results && t < results->ntasks; t++) {
        text_printf(&text, "%s:", results->tasks[t].name);
        for (int e = 0; e < results->tasks[t].nentries; e++)
            text_printf(&text, " %s", entry_status(&results->tasks[t].entries[e]));
        text_putc(&text, '\n');
    }
    return text_finish(&text, scratch->arena);
}

/* The first line has the submission's name. */
static const char *cohort_of(const Scratch *scratch, const char *output)
{
    const char *text = scratch_read(scratch, path_join(scratch->arena, output, COHORT_FILE));
    return text + strcspn(text, "\n");
}

void assert_same_suite(const Scratch *scratch, const char *one, const char *other)
{
    assert_string_equal(verdicts(scratch, one), verdicts(scratch, other));
    assert_string_equal(cohort_of(scratch, one), cohort_of(scratch, other));
}

const char *spec_flag(const Scratch *scratch)
{
    const char *spec =
        "{'name': 'any', 'sms': 1, 'flops_per_sm_clock': {'fp64': 512, 'fp32': 1024},"
        "'memory': {'dram_gb_per_s': 9000, 'l2_mib': 1}, 'clocks_mhz': {'device': 3000},"
        "'default_clock': 'device'}";
    return arena_printf(scratch->arena, "--hw=%s", write_quoted(scratch, "spec.json", spec));
}

#define NEG_DEFINITION                                                                             \
    "{'name': 'neg', 'op_type': 'map', 'axes': {'N': {'type': 'var'}}, 'inputs': {'x': {'shape': " \
    "['N'], 'dtype': 'float32'}},"                                                                 \
    "'outputs': {'y': {'shape': ['N'], 'dtype': 'float32'}}, 'reference': 'def run(x):\\n    "     \
    "return -x'}"
#define NEG_SOLUTION(name, author)                                                                 \
    "{'name': '" name "', 'definition': 'neg', 'author': '" author                                 \
    "', 'spec': {'language': 'python', 'target_hardware': ['cpu'],"                                \
    "'entry_point': 'main.py::run', 'destination_passing_style': false}, 'sources': [{'path': "    \
    "'main.py', 'content': 'def run(x):\\n    return -x'}]}"

void write_benchmarks(const Scratch *s)
{
    write_quoted(s, "all/set/definitions/map/neg.json", NEG_DEFINITION);
    write_quoted(
        s, "all/set/workloads/map/neg.jsonl",
        "{'definition': 'neg', 'workload': {'uuid': 'a', 'axes': {'N': 9}, 'inputs': {}}}");
    write_quoted(s, "all/set/solutions/x/one.json", NEG_SOLUTION("one", "ann"));
    write_quoted(s, "all/set/solutions/y/two.json", NEG_SOLUTION("two", "bob"));

    write_quoted(s, "all/data/L1/001/definition.json", NEG_DEFINITION);
    write_quoted(s, "all/data/L1/001/workload.jsonl",
                 "{'uuid': 'a', 'axes': {'N': 9}, 'inputs': {}}");
    write_quoted(s, "all/data/L1/001/config.json", "{'warmup_runs': 3}");
    scratch_write(s, "all/data/L1/001/mine.py", "def run(x):\n    return -x\n");

    const char *model =
        "import torch\n"
        "class Model(torch.nn.Module):\n    def forward(self, x):\n        return x.relu()\n"
        "class ModelNew(Model):\n    pass\n"
        "def get_inputs():\n    return [torch.randn(64)]\n"
        "def get_init_inputs():\n    return []\n";
    scratch_write(s, "all/kb/level1/19_ReLU.py", model);
    scratch_write(s, "all/kb/run/level_1_problem_19_sample_0_kernel.py", model);
}
