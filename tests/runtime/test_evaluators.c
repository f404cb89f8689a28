/* What KernelBench and FlashInfer-Bench judge in ways of their own. */
#include "einsum/support/files.h"
#include "tests/runtime/python.h"

#define SET FIXTURES "torch/trace_set/"

/* Each solution is a problem's text with a ModelNew that has this body. */
static Run run_models(const Scratch *scratch, const char *model, const char *inputs,
                      const char *const *bodies, const char *flag)
{
    Arena *arena = scratch->arena;
    const char *text = arena_printf(arena,
                                    "import torch\nfrom torch import nn\n"
                                    "class Model(nn.Module):\n  %s\n"
                                    "def get_inputs(): return [%s]\n"
                                    "def get_init_inputs(): return []\n",
                                    model, inputs);
    const char *words[16] = {scratch_write(scratch, "problem.py", text), "--device=cpu",
                             "--iterations=5", "--warmup=1", "--json"};
    int n = 5;
    for (; *bodies; bodies++, n++) {
        const char *own = arena_printf(arena, "%sclass ModelNew(Model):\n  %s\n", text, *bodies);
        const char *path = scratch_write(scratch, arena_printf(arena, "s%d.py", n), own);
        words[n] = arena_printf(arena, "--solution=%s", path);
    }
    words[n] = flag;
    return solrun_with(scratch, words);
}

static void narrow_formats_have_a_wider_tolerance(void **state)
{
    Run run = run_models(*state, "def forward(self, x): return nn.functional.silu(x)",
                         "torch.randn(32, 64, dtype=torch.bfloat16)",
                         LIST("def forward(self, x): return x * x.sigmoid()",
                              "def forward(self, x): return nn.functional.gelu(x)"),
                         NULL);
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "'output' is wrong");
}

static void inputs_are_cast_to_the_workloads_precision(void **state)
{
    const char *lines = "{\"axes\": {}}\n{\"axes\": {}, \"precision\": \"bf16\"}\n";
    Run run = run_models(
        *state,
        "def __init__(self): super().__init__(); self.l = nn.Linear(64, 64)\n"
        "  def forward(self, x, mask, n): return self.l(x) * mask, n + 1",
        "torch.randn(4, 64), torch.rand(4, 64) > 0.5, torch.randint(100000, 300000, (512,))",
        LIST("def forward(self, x, mask, n):\n"
             "    assert mask.dtype == x.dtype == self.l.weight.dtype\n"
             "    return super().forward(x, mask, n)",
             "def forward(self, x, mask, n): return self.l(x) * mask, n.clone()"),
        arena_printf(((Scratch *)*state)->arena, "--workload=%s",
                     scratch_write(*state, "w.jsonl", lines)));
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "PASSED", "");
    assert_true(trace_real(&run, 1, "sol.bytes") < 0.8 * trace_real(&run, 0, "sol.bytes"));
    assert_true(trace_real(&run, 1, "workload.tolerance.max_atol") == 0.01);
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "is of integers");
}

static void weights_that_differ_or_do_nothing_are_named(void **state)
{
#define INIT "def __init__(self):\n    nn.Module.__init__(self); self.norm = nn.LayerNorm(8)\n    "
#define FORWARD                                                                                    \
    "def forward(self, x, mask): return self.b(self.norm(self.a(x))).masked_fill(mask, 0)"
    Run run =
        run_models(*state, INIT "self.a, self.b = nn.Linear(8, 8), nn.Linear(8, 8)\n  " FORWARD,
                   "torch.randn(4, 8), torch.rand(4, 8) > 0.8",
                   LIST(INIT "self.b, self.a = nn.Linear(8, 8), nn.Linear(8, 8)",
                        "def forward(self, x, mask): return x + 1", "pass"),
                   NULL);
    assert_outcome(&run, 0, "INCORRECT_NUMERICAL", "its weights differ from the reference's");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "'output' is wrong");
    assert_null(strstr(trace_string(&run, 1, "evaluation.log"), "weights"));
    assert_outcome(&run, 2, "PASSED", "");
    const Scratch *scratch = *state;
    run = SOLRUN(scratch, "lint", path_join(scratch->arena, scratch->folder, "problem.py"),
                 "--device=cpu");
    assert_contains(run.output, "'norm.weight, norm.bias': all ones or all zeros");
}

static void distributions_are_compared_and_their_absence_noticed(void **state)
{
    Run run =
        run_models(*state, "def forward(self, x): return torch.distributions.Normal(x + 1, 1.0)",
                   "torch.randn(4, 8)",
                   LIST("pass", "def forward(self, x): return super().forward(0 * x)",
                        "def forward(self, x): return None"),
                   NULL);
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "loc");
    assert_outcome(&run, 2, "RUNTIME_ERROR", "it returned nothing");
}

static Run run_in_set(const Scratch *scratch, const char *definition, const char *const *names)
{
    return run_functions(scratch,
                         arena_printf(scratch->arena, SET "definitions/%s.json", definition),
                         SET "solutions.py", names, LIST("--iterations=5", "--warmup=1"));
}

static void a_sampler_is_judged_by_its_distribution(void **state)
{
    Run run = run_in_set(*state, "top_k_sampling",
                         LIST("samples_by_races", "takes_the_likeliest", "ignores_top_k"));
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "is off the reference's by");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "has a token that may not be drawn");
}

static void an_indexer_is_judged_by_the_scores_that_it_picks(void **state)
{
    Run run = run_in_set(
        *state, "dsa_topk_indexer_small",
        LIST("picks_in_another_order", "picks_the_first", "picks_one_twice", "picks_past_the_end"));
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "INCORRECT_NUMERICAL", "picks other scores");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "repeated or out of reach");
    assert_outcome(&run, 3, "INCORRECT_NUMERICAL", "repeated or out of reach");
}

static void sparse_attention_may_leave_out_its_second_output(void **state)
{
    Run run = run_in_set(*state, "dsa_sparse_attention_small",
                         LIST("gives_both", "gives_the_first", "gives_a_wrong_second"));
    assert_outcome(&run, 0, "PASSED", "");
    assert_outcome(&run, 1, "PASSED", "");
    assert_outcome(&run, 2, "INCORRECT_NUMERICAL", "'lse' is wrong");
}

int main(void)
{
    if (!python_is_present())
        return EXIT_SKIPPED;
    scenario_device = "cpu";
    scenarios_filter();
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(narrow_formats_have_a_wider_tolerance),
        SCRATCH_TEST(inputs_are_cast_to_the_workloads_precision),
        SCRATCH_TEST(weights_that_differ_or_do_nothing_are_named),
        SCRATCH_TEST(distributions_are_compared_and_their_absence_noticed),
        SCRATCH_TEST(a_sampler_is_judged_by_its_distribution),
        SCRATCH_TEST(an_indexer_is_judged_by_the_scores_that_it_picks),
        SCRATCH_TEST(sparse_attention_may_leave_out_its_second_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
