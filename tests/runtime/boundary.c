/* Arguments and results that are more than a list of tensors. */
#include "einsum/support/files.h"
#include "tests/runtime/python.h"

static const char trees[] = FIXTURES "torch/trees.py";

void every_value_of_a_call_is_passed_and_compared(void **state)
{
    static const struct {
        const char *change, *status, *log;
    } cases[] = {
        {"r = dict(reversed(r.items()))", "PASSED", ""},
        {"r['pair'].left += 1", "INCORRECT_NUMERICAL", "'output.pair.left'"},
        {"r['pair'].right = (0.5, 'sum')", "INCORRECT_NUMERICAL", "'output.pair.right'"},
        {"r['pair'].right = (r['pair'].right[0], 'mean')", "RUNTIME_ERROR", "mean"},
        {"r['array'][63] += 1", "INCORRECT_NUMERICAL", "'output.array'"},
        {"r['masked'] = r['masked'].clamp(min=-1e30)", "INCORRECT_NUMERICAL", "'output.masked'"},
        {"r['masked'] = r['masked'].nan_to_num(neginf=torch.inf)", "INCORRECT_NUMERICAL", "masked"},
        {"r['picked'] = r['picked'][:-1]", "INCORRECT_NUMERICAL", "'output.picked"},
        {"r['picked'] = r['picked'].T", "INCORRECT_NUMERICAL", "'output.picked.shape'"},
        {"r['shifted'] -= 1", "INCORRECT_NUMERICAL", "'output.shifted'"},
        {"arguments[4][-1] = 0", "INCORRECT_NUMERICAL", "'later'"},
        {"del r['array']", "RUNTIME_ERROR", "and the reference output.cast"},
        {"r = None", "RUNTIME_ERROR", "it returned nothing"},
    };
    const Scratch *scratch = *state;
    Arena *arena = scratch->arena;
    Diag diag = diag_to_stderr();
    const char *words[COUNT_OF(cases) + 7] = {trees, "--json", "--device", scenario_device,
                                              "--iterations=5"};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(arena,
                                        "%s\nclass ModelNew(Model):\n"
                                        "    def forward(self, *arguments):\n"
                                        "        r = super().forward(*arguments)\n"
                                        "        %s\n"
                                        "        return r\n",
                                        source_read(arena, trees, &diag)->text, cases[i].change);
        words[5 + i] = arena_printf(arena, "--solution=%s",
                                    scratch_write(scratch, arena_printf(arena, "s%d.py", i), text));
    }
    for (int on_host = 0; on_host <= (strcmp(scenario_device, "cpu") != 0); on_host++) {
        words[5 + COUNT_OF(cases)] = on_host ? "--judge-memory=host" : NULL;
        Run run = solrun_with(scratch, words);
        for (int i = 0; i < COUNT_OF(cases); i++)
            assert_outcome(&run, i, cases[i].status, cases[i].log);
    }
}

/* On a GPU, a draw that lingers doubles the memory that a problem takes. */
void a_draw_is_freed_before_the_next(void **state)
{
    const char *problem =
        scratch_write(*state, "problem.py",
                      "import torch\n"
                      "from torch.multiprocessing.reductions import StorageWeakRef\n"
                      "drawn = []\n"
                      "class Model(torch.nn.Module):\n"
                      "    def forward(self, x): return x + 1\n"
                      "def get_inputs():\n"
                      "    x = torch.randn(64)\n"
                      "    if type(x) is torch.Tensor:\n"
                      "        assert all(old.expired() for old in drawn)\n"
                      "        drawn.append(StorageWeakRef(x.untyped_storage()))\n"
                      "    return [x]\n"
                      "def get_init_inputs(): return []\n");
    Run run =
        SOLRUN(*state, problem, "--solution=reference", "--device", scenario_device, "--json");
    assert_outcome(&run, 0, "PASSED", "");
}

void what_cannot_be_compared_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"return {'y': x, 'rest': (t for t in x)}", "'output.rest' is a generator"},
        {"self.top = x.maximum(getattr(self, 'top', x)); return self.top", "keeps state"},
        {"x.sum()", "returns no value"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *problem =
            scratch_write(*state, "problem.py",
                          arena_printf(((Scratch *)*state)->arena,
                                       "import torch\n"
                                       "class Model(torch.nn.Module):\n"
                                       "    def forward(self, x): %s\n"
                                       "def get_inputs(): return [torch.randn(64)]\n"
                                       "def get_init_inputs(): return []\n",
                                       cases[i][0]));
        Run run =
            SOLRUN(*state, problem, "--solution=reference", "--device", scenario_device, "--json");
        assert_outcome(&run, 0, "INVALID_REFERENCE", cases[i][1]);
    }
}
