/* The kinds of PyTorch problem, their inputs and values, and gradients. One run of solarc counts
 * the whole folder, since starting Python is what takes time. */
#include <string.h>

#include "einsum/support/files.h"
#include "tests/torch/fixture.h"

static ProcessResult run;

static const char model[] = "import torch\n"
                            "class Model(torch.nn.Module):\n"
                            "    def __init__(self, width):\n"
                            "        super().__init__()\n"
                            "        self.layer = torch.nn.Linear(width, 4)\n"
                            "        self.register_buffer('mask', torch.ones(64, 4).tril())\n"
                            "    @torch.no_grad()\n"
                            "    def forward(self, x):\n"
                            "        return self.layer(x) + self.mask[:len(x)]\n"
                            "rows = 16\n"
                            "width = 2 * rows\n"
                            "def get_inputs(): return [torch.rand(rows, width).cuda()]\n"
                            "def get_init_inputs(): return [width]\n";

static const char converted[] =
    "import copy, random, torch\n"
    "class Model(torch.nn.Sequential):\n"
    "    def __init__(self):\n"
    "        layer = torch.nn.Linear(8, 8, bias=False)\n"
    "        super().__init__(layer, copy.deepcopy(layer), layer)\n"
    "        self.to('cuda', torch.float16)\n"
    "def get_inputs(): return [torch.rand(random.choice([2, 2]), 8).half()]\n"
    "def get_init_inputs(): return []\n";

static const char flashinfer[] =
    "{\"name\": \"paged\", \"op_type\": \"gather\", \"hf_id\": \"\", \"axes\": {"
    "\"n\": {\"type\": \"var\"}, \"d\": {\"type\": \"const\", \"value\": 8},"
    "\"pages\": {\"type\": \"expr\", \"expression\": \"-7 // 2 * -n ** 2 + 7 / 2 * 2\"}},"
    "\"inputs\": {\"cache\": {\"shape\": [\"pages\", \"d\"], \"dtype\": \"float16\"},"
    "\"at\": {\"shape\": [\"n\"], \"dtype\": \"int32\"},"
    "\"scale\": {\"shape\": null, \"dtype\": \"float32\"}},"
    "\"outputs\": {\"y\": {\"shape\": [\"n\", \"d\"], \"dtype\": \"float16\"}},"
    "\"reference\": \"def run(cache, at, scale):\\n    return {'y': cache[at] * scale}\\n\"}";

static const char flashinfer_workload[] =
    "{\"definition\": \"paged\", \"solution\": null, \"evaluation\": null, \"workload\": {"
    "\"uuid\": \"u\", \"axes\": {\"n\": 3}, \"inputs\": {"
    "\"at\": {\"type\": \"safetensors\", \"path\": \"./blob/at.safetensors\", \"tensor_key\": "
    "\"k\"},"
    "\"scale\": {\"type\": \"scalar\", \"value\": 2}}}}\n";

static const char routing[] = "pick = (x @ r).topk(2).indices\n"
                              "y = torch.zeros_like(x)\n"
                              "for e in range(8):\n"
                              "    rows = (pick == e).any(1)\n"
                              "    y.index_add_(0, rows.nonzero()[:, 0], x[rows] @ w[e])\n"
                              "return y";

static const Sketch sketches[] = {
    {"routed_small", "x:float32[64,16] r:float32[16,8] w:float32[8,16,16]", .body = routing},
    {"routed_large", "x:float32[4096,8192] r:float32[8192,8] w:float32[8,8192,8192]",
     .body = routing},
    {"tallied", "x:float32[100,1] e:int64[7,2]",
     "hot = F.one_hot(e, 9).permute(2, 1, 0)\n"
     "return x[:hot.sum((1, 2))[4] * 10 + hot.sum(0)[1, 6]] + 1",
     .made = "e=torch.arange(14).view(7, 2) % 5"},
    {"outer", "x:float32[4,1]", .body = "return (x @ x.T).expand(9, 4, 4)"},
    {"guarded", "x:float32[65536,65536]",
     .body = "top = x.abs().max()\nreturn x if top == 0 else x / top"},
    {"looped", "x:float32[4,4]", .body = "for _ in range(100):\n    x = x @ x\nreturn x"},
    {"inline", "t:float32[10,4] i:int64[2,2]", "return t[i]",
     .workloads = "{\"axes\": {}, \"inputs\": {\"i\": {\"type\": \"values\", "
                  "\"values\": [[1, 1], [1, 7]]}}}"},
};

/* A file with the tensor k, of twelve bytes. */
static void write_tensor(const char *path, const char *dtype, const char *shape, int32_t last)
{
    char header[128];
    snprintf(header, sizeof header,
             "{\"k\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[0,12]}}", dtype, shape);
    const int32_t data[] = {40, 2, last};
    const uint64_t length = strlen(header);
    Text file = {0};
    text_append(&file, (const char *)&length, sizeof length);
    text_puts(&file, header);
    text_append(&file, (const char *)data, sizeof data);
    Diag diag = diag_to_stderr();
    write_file(path, "");
    INVARIANT(file_write(path, file.data, file.length, &diag));
    text_free(&file);
}

static const char *basis_of(const Json *result)
{
    return json_get_string(result, "basis", "");
}

static void only_problems_are_picked_from_a_tree(void **state)
{
    (void)state;
    assert_status(&run, 0);
}

static void parameters_are_inputs_and_a_computed_mask_is_not(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "1_linear");
    assert_int_equal(flops_of(result), 2 * 16 * 32 * 4);
    assert_int_equal(read_of(result), 4 * (16 * 32 + 32 * 4 + 4));
    assert_int_equal(written_of(result), 4 * 16 * 4);
}

static void copied_shared_and_converted_parameters_count_once_each(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "converted");
    assert_int_equal(read_of(result), 2 * (2 * 8 + 2 * 8 * 8));
    assert_string_equal(basis_of(result), "sampled");
}

static void a_define_reaches_the_sizes_derived_from_it(void **state)
{
    (void)state;
    ProcessResult resized = SOLARC("all/1_linear.py", "-D", "rows=5", "--json");
    assert_int_equal(flops_of(result_of(&resized, "1_linear")), 2 * 5 * 10 * 4);
}

static void a_trace_set_finds_its_workloads_and_files(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "paged");
    assert_string_equal(basis_of(result), "exact");
    assert_int_equal(read_of(result), 3 * 4 + 2 * 8 * 2);
    assert_int_equal(json_get_integer(&json_get(result, "tensors")->items[0], "declared", 0),
                     43 * 8 * 2);
}

static void a_changed_index_file_is_read_again(void **state)
{
    (void)state;
    write_tensor("all/set/blob/at.safetensors", "I32", "[3]", 3);
    ProcessResult again = SOLARC("all/set/definitions/gather/paged.json", "--json");
    assert_int_equal(read_of(result_of(&again, "paged")), 3 * 4 + 3 * 8 * 2);
}

static void a_file_may_hold_the_narrowest_formats(void **state)
{
    (void)state;
    static const struct {
        const char *declared, *dtype, *shape, *error;
    } files[] = {
        {"x:float8_e8m0fnu[2,6]", "F8_E8M0", "[2,6]", NULL},
        {"x:float4_e2m1fn_x2[2,6]", "F4", "[2,12]", NULL},
        {"x:float4_e2m1[2,12]", "F4", "[2,12]", NULL},
        {"x:float4_e2m1[2,12]", "U8", "[2,6]", NULL},
        {"x:float4_e2m1[8,3]", "F4", "[8,3]", "is e2m1 [8, 3], but"},
        {"x:uint8[2,6]", "F4", "[2,12]", "is e2m1 [2, 12], but uint8 [2, 6] is declared"},
        {"x:float32[3]", "I32", "[3]", "is i32 [3], but float32 [3] is declared"},
        {"x:int32[4]", "I32", "[4]", "do not fit its shape"},
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        const char *name = arena_printf(arena, "stored%d", i);
        write_problem("files",
                      &(Sketch){name, files[i].declared, "return x.view(torch.uint8) + 1",
                                .workloads = "{\"axes\": {}, \"inputs\": {\"x\": {\"path\": "
                                             "\"x.safetensors\", \"tensor_key\": \"k\"}}}"});
        write_tensor(arena_printf(arena, "files/%s/x.safetensors", name), files[i].dtype,
                     files[i].shape, 0);
    }
    ProcessResult stored = SOLARC("files", "--json");
    for (int i = 0; i < COUNT_OF(files); i++) {
        if (files[i].error)
            assert_contains(stored.errors, files[i].error);
        else
            assert_int_equal(read_of(result_of(&stored, arena_printf(arena, "stored%d", i))), 12);
    }
}

static void a_missing_file_is_named_with_the_places_searched(void **state)
{
    (void)state;
    path_remove("all/set/blob");
    ProcessResult again = SOLARC_WITH("FLASHINFER_TRACE_DIR=elsewhere", "all/set");
    assert_status(&again, 1);
    assert_contains(again.errors, "blob/at.safetensors");
    assert_contains(again.errors, "elsewhere");
    assert_contains(again.errors, "workloads/gather");
}

static void inline_values_decide_the_rows(void **state)
{
    (void)state;
    assert_int_equal(read_of(result_of(&run, "inline")), 4 * 8 + 2 * 4 * 4);
}

static void a_length_may_be_a_tally_of_a_one_hot_mask(void **state)
{
    (void)state;
    assert_int_equal(written_of(result_of(&run, "tallied")), 4 * (2 * 10 + 1));
}

static void what_a_dense_count_would_add_is_named(void **state)
{
    (void)state;
    assert_int_equal(flops_of(result_of(&run, "outer")), 0);
    assert_contains(run.output, "an outer product sums nothing");
    assert_contains(run.output, "returned as a broadcast view");
}

static void cheap_routing_is_sampled(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "routed_small");
    assert_string_equal(basis_of(result), "sampled");
    assert_int_equal(flops_of(result), 2 * 64 * 16 * 8 + 2 * 2 * 64 * 16 * 16);
}

static void costly_routing_is_assumed_and_says_so(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "routed_large");
    assert_string_equal(basis_of(result), "assumed");
    assert_int_equal(flops_of(result), INT64_C(2) * 4096 * 8192 * (8 + 2 * 8192));
    assert_contains(run.output, "line 8: the size of 'nonzero' rests on random stand-ins for 'mm' "
                                "at line 4");
}

static void a_guard_on_a_huge_tensor_takes_the_ordinary_branch(void **state)
{
    (void)state;
    const Json *result = result_of(&run, "guarded");
    assert_string_equal(basis_of(result), "assumed");
    assert_int_equal(written_of(result), INT64_C(4) << 32);
}

static void a_loop_is_one_row_at_its_line(void **state)
{
    (void)state;
    int rows = 0;
    const Json *ops = json_get(result_of(&run, "looped"), "ops");
    JSON_EACH (op, ops) {
        if (flops_of(op) == 0)
            continue;
        rows++;
        assert_int_equal(flops_of(op), 100 * 2 * 4 * 4 * 4);
        assert_int_equal(json_get_integer(op, "line", 0), 5);
        assert_string_equal(json_get_string(op, "file", ""),
                            "all/looped/definition.json(reference)");
    }
    assert_int_equal(rows, 1);
}

static void a_gradient_needs_two_products_and_not_the_forward_one(void **state)
{
    (void)state;
    ProcessResult backward = SOLARC("all/1_linear.py", "--backward", "--json");
    const Json *result = result_of(&backward, "1_linear");
    assert_int_equal(flops_of(result), 2 * 2 * 16 * 32 * 4);
    assert_int_equal(read_of(result), 4 * (16 * 32 + 32 * 4 + 16 * 4));
    assert_int_equal(written_of(result), 4 * (16 * 32 + 32 * 4 + 4));
    JSON_EACH (op, json_get(result, "ops"))
        assert_true(flops_of(op) == 0 || json_get_integer(op, "line", 0) == 9);
}

static void verify_shrinks_constant_axes_too(void **state)
{
    (void)state;
    write_file("big.py", arena_printf(arena, "%sdepth = 1 << 20\n%s", model,
                                      "def get_inputs(): return [torch.rand(rows, depth)]\n"
                                      "def get_init_inputs(): return [depth]\n"));
    ProcessResult checked = SOLARC("verify", "big.py", "all/routed_small", "--backward");
    assert_status(&checked, 0);
    assert_contains(checked.output, "depth=");
    assert_contains(checked.output, "2 passed");
}

static const char *definition_of(const char *name, const char *input, const char *reference)
{
    return arena_printf(arena,
                        "{\"name\": \"%s\", \"axes\": {}, \"reference\": \"%s\", \"inputs\": {"
                        "\"w\": {\"shape\": [4096], \"dtype\": \"float32\"},"
                        "\"%s\": {\"shape\": [4096], \"dtype\": \"float32\"}},"
                        "\"outputs\": {\"y\": {\"shape\": [], \"dtype\": \"float32\"}}}",
                        name, reference, input);
}

/* SOL-ExecBench draws an input named g below zero. */
static void a_name_decides_nothing_in_a_trace_set(void **state)
{
    (void)state;
    const char *by_g = "def run(w, g): return w[g < 0].sum()";
    write_file("named/workloads/none", "");
    write_file("named/definitions/g.json", definition_of("g", "g", by_g));
    write_file("named/definitions/h.json",
               definition_of("h", "h", "def run(w, h): return w[h < 0].sum()"));
    write_file("named/alone.json", definition_of("alone", "g", by_g));
    ProcessResult named = SOLARC("named", "--json");
    assert_int_equal(read_of(result_of(&named, "g")), read_of(result_of(&named, "h")));
    assert_in_range(read_of(result_of(&named, "g")), 4 * 4096 + 7000, 4 * 4096 + 9400);
    assert_int_equal(read_of(result_of(&named, "alone")), 8 * 4096);
}

static void inputs_must_be_the_parameters_of_run(void **state)
{
    (void)state;
    write_file("signed/swapped.json",
               definition_of("swapped", "g", "import torch\\n@torch.no_grad()\\ndef run(g, w): 1"));
    write_file("signed/short.json", definition_of("short", "g", "def run(w): 1"));
    write_file("signed/absent.json", definition_of("absent", "g", "def forward(w, g): 1"));
    write_file("signed/starred.json",
               definition_of("starred", "g", "def run(w, *rest, k=1): return w.sum()"));
    ProcessResult checked = SOLARC("signed", "--json");
    assert_status(&checked, 1);
    assert_contains(checked.errors,
                    "(reference):2:1: error: input 1 is 'w', but parameter 1 of run is 'g'");
    assert_contains(checked.errors, "run takes 1 arguments, but there are 2 inputs");
    assert_contains(checked.errors, "the reference does not define 'run'");
    assert_int_equal(read_of(result_of(&checked, "starred")), 4 * 4096);
}

static void aliased_inputs_are_read_once_and_objects_are_outputs(void **state)
{
    (void)state;
    write_file("aliased.py",
               "import torch, types\n"
               "class Model(torch.nn.Module):\n"
               "    def forward(self, a, rest):\n"
               "        return types.SimpleNamespace(y=a + rest[0], z=[a * rest[1]])\n"
               "def get_inputs():\n"
               "    x = torch.randn(101)\n"
               "    return [x[1:], (x[:-1], x[1:])]\n"
               "def get_init_inputs(): return []\n");
    ProcessResult aliased = SOLARC("aliased.py", "--json");
    assert_int_equal(read_of(result_of(&aliased, "aliased")), 404);
    assert_int_equal(written_of(result_of(&aliased, "aliased")), 800);
}

static void verify_takes_an_index_as_it_was_before_the_call(void **state)
{
    (void)state;
    write_problem("moved", &(Sketch){"index", "x:float32[16] at:int64[4]",
                                     .body = "y = x[at]\nat.add_(1)\nreturn y + x[at]",
                                     .made = "at=torch.randint(8, (4,))"});
    ProcessResult verified = SOLARC("verify", "moved");
    assert_status(&verified, 0);
}

static void a_fixed_mask_that_is_passed_in_keeps_its_row(void **state)
{
    (void)state;
    write_problem("fixed", &(Sketch){"masked", "x:float32[8,8] keep:bool[8,8]",
                                     .body = "return torch.where(keep, x, 0)",
                                     .made = "keep=torch.ones(8, 8).tril().bool()"});
    ProcessResult masked = SOLARC("fixed", "--json");
    const Json *result = result_of(&masked, "masked"), *row = json_get(result, "tensors")->items;
    assert_int_equal(read_of(result), 4 * 36);
    assert_string_equal(json_get_string(row, "name", ""), "keep");
    assert_contains(json_get_string(row, "why", ""), "fixed mask");
}

int main(void)
{
    if (!fixture_begin())
        return SKIPPED;
    for (int i = 0; i < COUNT_OF(sketches); i++)
        write_problem("all", &sketches[i]);
    write_file("all/1_linear.py", model);
    write_file("all/converted.py", converted);
    write_file("all/helper.py", "raise SystemExit('this is no problem')\n");
    write_file("all/set/definitions/gather/paged.json", flashinfer);
    write_file("all/set/workloads/gather/paged.jsonl", flashinfer_workload);
    write_file("all/set/solutions/one.json", "{\"definition\": \"paged\"}");
    write_tensor("all/set/blob/at.safetensors", "I32", "[3]", 40);
    run = SOLARC("all", "--json");

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_problems_are_picked_from_a_tree),
        cmocka_unit_test(parameters_are_inputs_and_a_computed_mask_is_not),
        cmocka_unit_test(copied_shared_and_converted_parameters_count_once_each),
        cmocka_unit_test(a_define_reaches_the_sizes_derived_from_it),
        cmocka_unit_test(a_trace_set_finds_its_workloads_and_files),
        cmocka_unit_test(a_changed_index_file_is_read_again),
        cmocka_unit_test(a_file_may_hold_the_narrowest_formats),
        cmocka_unit_test(a_missing_file_is_named_with_the_places_searched),
        cmocka_unit_test(a_name_decides_nothing_in_a_trace_set),
        cmocka_unit_test(inputs_must_be_the_parameters_of_run),
        cmocka_unit_test(aliased_inputs_are_read_once_and_objects_are_outputs),
        cmocka_unit_test(inline_values_decide_the_rows),
        cmocka_unit_test(a_length_may_be_a_tally_of_a_one_hot_mask),
        cmocka_unit_test(what_a_dense_count_would_add_is_named),
        cmocka_unit_test(cheap_routing_is_sampled),
        cmocka_unit_test(costly_routing_is_assumed_and_says_so),
        cmocka_unit_test(a_guard_on_a_huge_tensor_takes_the_ordinary_branch),
        cmocka_unit_test(a_loop_is_one_row_at_its_line),
        cmocka_unit_test(a_gradient_needs_two_products_and_not_the_forward_one),
        cmocka_unit_test(a_fixed_mask_that_is_passed_in_keeps_its_row),
        cmocka_unit_test(verify_shrinks_constant_axes_too),
        cmocka_unit_test(verify_takes_an_index_as_it_was_before_the_call),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fixture_end();
    return failed;
}
