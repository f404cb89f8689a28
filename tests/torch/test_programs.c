/* Ordinary PyTorch, as people write it: counted right (model-labelled, derived on paper), or
 * refused by name. Most programs take x[4, 6] and w[6, 5]: 240 FLOPs, 216 bytes in and 80 out. */
#include <string.h>

#include "tests/torch/fixture.h"

typedef struct Program {
    const char *name;
    const char *forward; /* Of x and w, or of *a. */
    int64_t flops, read, written;
    const char *top, *init, *inputs;
    const char *basis;   /* NULL stands for "exact". */
    const char *refusal; /* A part of the message, in place of counts. */
    const char *flag;
    bool no_verify; /* It has no real run on the CPU, or draws numbers. */
} Program;

#define PRODUCT .flops = 240, 216, 80
#define CAUSAL "return (x @ w.T).masked_fill(self.m == 0, -1e9).softmax(-1)", 288, 256, 256
#define SQUARES "R(8, 4), R(8, 4)"
#define HEADS "R(1, 16, 2, 8), R(1, 16, 2, 8), R(1, 16, 2, 8)"
#define KERNEL                                                                                     \
    "@torch.library.custom_op('my::kernel', mutates_args=())\n"                                    \
    "def kernel(x: torch.Tensor) -> torch.Tensor: return torch.empty(x.shape) + x.data_ptr()\n"    \
    "kernel.register_fake(lambda x: torch.empty_like(x))"

static const Program programs[] = {
    /* Results and work that pass through Python. */
    {"item_returned", "return (x @ w).sum().item()", 240, 216, 4, .basis = "sampled"},
    {"item_scales", "return w / math.sqrt(float((x @ w).abs().max()))", 240, 216, 120,
     .basis = "sampled"},
    {"item_indexes", "return w[0, int((x @ w).sum(0).argmax())] * 2", 240, 216, 4,
     .basis = "sampled"},
    {"item_only_printed", "print((x @ w).sum().item()); return x * 2", 0, 96, 96,
     .basis = "sampled"},
    {"item_only_checked", "assert (x @ w).abs().max().item() >= 0; return x * 2", 0, 96, 96,
     .basis = "sampled"},
    {"list_returned", "return (x @ w).tolist()", PRODUCT, .basis = "sampled"},
    {"list_in_part", "return x * (x @ w).tolist()[0][0]", 0, 96, 96, .basis = "least"},
    {"array_returned", "return (x @ w).cpu().numpy()", PRODUCT, .basis = "sampled"},
    {"through_numpy", "return torch.from_numpy(np.tanh((x @ w).numpy()))", PRODUCT,
     .basis = "sampled"},
    {"unique", "return (x @ w).unique()", PRODUCT, .basis = "sampled"},
    {"distribution", "return torch.distributions.Categorical(logits=x @ w, validate_args=False)",
     PRODUCT},

    /* Custom operators. */
    {"custom_writes", "out = x.new_empty(4, 5); mm(out, x, w); return out", PRODUCT,
     .top = "@torch.library.custom_op('my::mm', mutates_args=('out',), device_types='cuda')\n"
            "def mm(out: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:\n"
            "    torch.mm(a.cuda(), b, out=out)",
     .no_verify = true},
    {"custom_library", "return torch.ops.my.mm(x, w)", PRODUCT,
     .top = "torch.library.define('my::mm', '(Tensor a, Tensor b) -> Tensor')\n"
            "torch.library.impl('my::mm', 'cpu', lambda a, b: a @ b)"},
    {"opaque_refused", "return kernel(x) @ w", .top = KERNEL, .refusal = "'my.kernel.default'"},
    {"opaque_left_out", "return kernel(x * 2) @ w", 240, 120, 80, .top = KERNEL, .basis = "least",
     .flag = "--opaque=bytes"},
    {"opaque_writes", "out = x.new_zeros(4, 6); torch.ops.my.fill(out, x); return out @ w", 240,
     120, 80,
     .top = "torch.library.define('my::fill', '(Tensor(a!) out, Tensor x) -> ()')\n"
            "torch.library.register_fake('my::fill', lambda out, x: None)",
     .basis = "least", .flag = "--opaque=bytes"},
    {"opaque_writes_refused", "out = x.new_zeros(4, 6); torch.ops.my.fill(out, x); return out",
     .top = "torch.library.define('my::fill', '(Tensor(a!) out, Tensor x) -> ()')\n"
            "torch.library.register_fake('my::fill', lambda out, x: None)",
     .refusal = "my.fill.default"},

    /* Masks: 36 of 64 pairs. */
    {"mask_by_numpy", CAUSAL, .init = "self.register_buffer('m', torch.from_numpy(np.tri(8)))",
     .inputs = SQUARES},
    {"mask_by_list", CAUSAL,
     .init = "self.register_buffer('m', torch.tensor([[j <= i for j in range(8)] for i in "
             "range(8)]))",
     .inputs = SQUARES},
    {"mask_as_parameter", CAUSAL, .init = "self.m = nn.Parameter(torch.ones(8, 8).tril(), False)",
     .inputs = SQUARES},
    {"mask_like_a_weight", CAUSAL,
     .init = "self.register_buffer('m', torch.ones_like(R(8, 8)).tril())", .inputs = SQUARES},
    {"mask_over_a_weight", CAUSAL,
     .init = "self.register_buffer('m', R(8, 8)); self.m.fill_(1).tril_()", .inputs = SQUARES},
    {"large_mask_passed", "return (x @ w.T) * a[2]", 4198400, 32768, 4194304,
     .inputs = "R(1024, 4), R(1024, 4), torch.from_numpy(np.tri(1024, dtype='f'))"},
    {"mask_passed", "return (x @ w.T + a[2]).softmax(-1)", 288, 256, 256,
     .inputs = SQUARES ", torch.full((8, 8), -torch.inf).triu(1)"},
    {"mask_drawn", "return (x @ w.T).masked_fill(a[2], -1e9).softmax(-1)", 512, 320, 256,
     .inputs = SQUARES ", torch.rand(8, 8) < 0.5", .no_verify = true},
    {"integers_drawn", "return x.masked_fill((1 - a[1]).bool(), 0)", 0, 12288, 4096,
     .inputs = "R(1024), torch.randint(2, (1024,))"},
    /* 1024 * 1025 / 2 pairs. */
    {"large_mask_by_numpy", "return (x @ w.T) * self.m", 4198400, 32768, 4194304,
     .init = "self.register_buffer('m', torch.from_numpy(np.tri(1024, dtype='f')))",
     .inputs = "R(1024, 4), R(1024, 4)"},
    {"pruned", "return self.l(x)", 192, 192, 128, .top = "from torch.nn.utils import prune",
     .init =
         "self.l = nn.Linear(6, 8, bias=False)\n"
         "prune.custom_from_mask(self.l, 'weight', (torch.arange(8) < 4)[:, None].expand(8, 6))"},
    {"zeros_stand_for_data", "return x @ w", PRODUCT, .inputs = "R(4, 6), torch.zeros(6, 5)"},
    {"lengths_named_mask", "return x * (torch.arange(6) < mask[:, None])", 0, 40 + 32, 96,
     .inputs = "R(4, 6), torch.arange(1, 5)"},
    {"truncated_weights", "return x @ self.w", PRODUCT,
     .init = "self.w = nn.Parameter(nn.init.trunc_normal_(torch.empty(6, 5)))"},
    /* 6 of 8 tokens, and 20 pairs. */
    {"padded_encoder", "return self.e(x, src_key_padding_mask=torch.arange(4) >= w[:, None])", 6784,
     2608, 256,
     .init = "self.e = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)"
             ", 1).eval()",
     .inputs = "R(2, 4, 8), torch.tensor([4, 2])", .no_verify = true},

    /* Gradients. The frozen weight has none: one product, for x. */
    {"frozen", "return x @ self.w", 240, 200, 96, .init = "self.w = nn.Parameter(R(6, 5), False)",
     .flag = "--backward"},
    {"checkpoint", "return checkpoint(lambda p, q: (p @ q).tanh(), x, w, use_reentrant=True)", 720,
     296, 216, .top = "from torch.utils.checkpoint import checkpoint", .flag = "--backward"},
    {"own_backward",
     "x = x.detach().requires_grad_(); (x @ w).tanh().sum().backward(); return x.grad",
     .flops = 480, 216, 96},
    {"hook_names_a_device",
     "y = x.detach().requires_grad_(); y.register_hook(lambda g: g.cuda() @ w @ w.T)\n"
     "y.backward(x); return y.grad",
     480, 216, 96, .no_verify = true},
    {"training_step", "self.l(x).square().sum().backward(); self.o.step(); return x[:0]", 480, 216,
     120,
     .init = "self.l = nn.Linear(6, 5, bias=False)\n"
             "self.o = torch.optim.Adam(self.l.parameters(), foreach=True)",
     .no_verify = true},
    {"func_grad", "return torch.func.grad(lambda p: (p @ w).tanh().sum())(x)", .flops = 480, 216,
     96},
    {"func_jvp", "return torch.func.jvp(lambda p: (p @ w).tanh(), (x,), (x.cos(),))[1]",
     .flops = 480, 216, 80},
    {"optimizer", "self.p.grad = x; self.o.step(); return self.p.detach()", 0, 192, 96,
     .init = "self.p = nn.Parameter(R(4, 6)); self.o = torch.optim.AdamW([self.p], fused=True)",
     .no_verify = true},

    /* What only says how a program runs. */
    {"ranges", "with torch.profiler.record_function('a'), torch.cuda.nvtx.range('b'): return x @ w",
     PRODUCT},
    {"data_parallel", "return self.l(x)", PRODUCT,
     .init = "self.l = nn.DataParallel(nn.Linear(6, 5, bias=False), [0, 1])"},
    {"scripted", "return self.l(x)", PRODUCT,
     .init = "self.l = torch.jit.script(nn.Linear(6, 5, bias=False))"},
    {"jit_traced", "return self.l(x)", PRODUCT,
     .init = "self.l = torch.jit.trace(nn.Linear(6, 5, bias=False), R(4, 6))"},
    {"lazy", "return self.l(x)", PRODUCT, .init = "self.l = nn.LazyLinear(5, bias=False)"},
    {"compiler_imported", "torch._dynamo.config.suppress_errors = True; return x @ w", PRODUCT},
    {"cond", "return torch.cond(x.sum() > -1e9, torch.mm, lambda p, q: -p @ q, (x, w))", PRODUCT,
     .basis = "sampled", .no_verify = true},
    {"scan", "return scan(lambda c, r: (c + r @ w,) * 2, torch.zeros(5), x)[1]", PRODUCT,
     .top = "from torch._higher_order_ops import scan", .no_verify = true},
    {"while_loop",
     "return torch.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y @ w @ w.T), "
     "(torch.tensor(0), x))[1]",
     .flops = 960, 216, 96, .no_verify = true},

    /* 7 products of 24 for the inputs, and 5 of 36 for the states that are not zero. */
    {"packed", "return rnn.pad_packed_sequence(self.r(rnn.pack_sequence([x, w], False))[0])[0]",
     696, 352, 240, .top = "from torch.nn.utils import rnn",
     .init = "self.r = nn.RNN(4, 6, bias=False)", .inputs = "R(2, 4), R(5, 4)"},
    /* 2 heads of 136 pairs; a window of 4 leaves 58. */
    {"flash", "return aten._flash_attention_forward(*a, None, None, 16, 16, 0, True, False)[0]",
     8704, 3072, 1024, .inputs = HEADS, .no_verify = true},
    {"flash_window",
     "return aten._flash_attention_forward(*a, None, None, 16, 16, 0, True, False, "
     "window_size_left=3)[0]",
     3712, 3072, 1024, .inputs = HEADS, .no_verify = true},
    {"flash_for_cpu",
     "q, k, v = (t.transpose(1, 2) for t in a); f = "
     "aten._scaled_dot_product_flash_attention_for_cpu\n"
     "o, s = f(q, k, v, 0, True)\n"
     "return o, s, aten._scaled_dot_product_flash_attention_for_cpu_backward(q.cos(), q, k, v, o, "
     "s, "
     "0, True)",
     6 * 4352, 3072, 4 * 1024 + 128, .inputs = HEADS},
    {"efficient", "return aten._efficient_attention_forward(*a, *[None] * 5, 0, 0)[0]", 16384, 3072,
     1024, .inputs = HEADS, .no_verify = true},
    /* 9 + 25 pairs. */
    {"variable_lengths", "return aten._flash_attention_forward(*a, a[3], 5, 5, 0, False, False)[0]",
     2176, 1536, 512, .inputs = "R(8, 2, 8), R(8, 2, 8), R(8, 2, 8), torch.tensor([0, 3, 8])",
     .no_verify = true},
    {"int4", "return aten._weight_int4pack_mm(x, w, 32, a[2])", 4096, 1024 + 512 + 256, 64,
     .inputs = "R(2, 128), torch.zeros(1, 1, 32, 4, dtype=torch.int32), R(4, 8, 2)",
     .no_verify = true},
    {"fake_quantised", "return x @ torch.fake_quantize_per_tensor_affine(w, 0.1, 3, -8, 7)",
     PRODUCT},
    {"fake_quantised_by_channel",
     "return torch.fake_quantize_per_channel_affine(x, w[:4, 0].abs(), torch.arange(4).int(), 0, "
     "0, "
     "15)",
     .flops = 0, 112, 96},
    {"antialiased",
     "return [F.interpolate(x, (3, 4), mode=m, antialias=True) for m in ('bilinear', 'bicubic')]",
     0, 616, 192, .inputs = "R(1, 2, 7, 11)"},
    {"volume_sampled",
     "return F.grid_sample(x, torch.full((1, 1, 1, 1, 3), 0.1), padding_mode='reflection')", 0, 32,
     4, .inputs = "R(1, 1, 2, 2, 2)"},
    {"order_statistics",
     "return x.nanmedian(0), x.round().mode(1).values, x.frexp(), x.histogram(3, density=True), "
     "torch.segment_reduce(x, 'max', lengths=torch.tensor([1, 3]))",
     .flops = 0, 96, 72 + 16 + 192 + 28 + 48, .basis = "least"},
    {"fractional_pool",
     "return F.fractional_max_pool2d(x, 3, 2, None, True, _random_samples=torch.full((1, 2, 2), "
     "0.3))",
     0, 288, 96, .inputs = "R(1, 2, 6, 6)", .basis = "sampled"},
    {"ctc", "return F.ctc_loss(x.log_softmax(2), torch.tensor([[1, 2], [3, 3]]), [6, 6], [2, 2])",
     0, 240, 4, .inputs = "R(6, 2, 5)"},

    {"sparse", "return torch.sparse_coo_tensor(torch.eye(2).long(), x[0, :2], (4, 4)) @ x",
     .refusal = "makes a sparse_coo tensor"},
    {"nested", "return torch.nested.nested_tensor([x, x[:2]], layout=torch.jagged).values()",
     .refusal = "nested"},
    {"quantised", "return torch.quantize_per_tensor(w, 0.1, 0, torch.qint8).dequantize()",
     .refusal = "quantize"},
    {"needs_a_gpu", "return x * torch.cuda.get_device_properties(0).multi_processor_count",
     .refusal = "cannot be traced"},
    {"only_the_tracer_fails", "assert type(x + 1) is torch.Tensor; return x",
     .refusal = "cannot be traced: AssertionError"},
};

static const char *const flags[] = {"--no-ops", "--backward", "--opaque=bytes"};
static ProcessResult runs[COUNT_OF(flags)];

static int run_of(const Program *program)
{
    for (int run = 0; run < COUNT_OF(flags); run++)
        if (program->flag && strcmp(program->flag, flags[run]) == 0)
            return run;
    return 0;
}

static void put_body(Text *text, const char *body)
{
    char *rest = arena_strdup(arena, body);
    for (const char *line; (line = strsep(&rest, "\n"));)
        text_printf(text, "        %s\n", line);
}

static const char *write_program(const Program *program)
{
    Text text = {0};
    text_printf(&text,
                "import math, numpy as np, torch, torch.nn as nn, torch.nn.functional as F\n"
                "R, aten = torch.randn, torch.ops.aten\n%s\n"
                "def get_inputs(): return [%s]\n"
                "def get_init_inputs(): return []\n"
                "class Model(nn.Module):\n    def __init__(self):\n        super().__init__()\n",
                program->top ? program->top : "",
                program->inputs ? program->inputs : "R(4, 6), R(6, 5)");
    put_body(&text, program->init ? program->init : "");
    text_puts(&text, "    def forward(self, x, mask=None, *more):\n");
    put_body(&text, "w, a = mask, (x, mask, *more)");
    put_body(&text, program->forward);
    const char *path = arena_printf(arena, "%s.py", program->name);
    write_file(path, text_finish(&text, arena));
    return path;
}

static void has_its_counts(void **state)
{
    const Program *right = *state;
    const ProcessResult *run = &runs[run_of(right)];
    if (right->refusal) {
        const char *message = strstr(run->errors, arena_printf(arena, "%s.py:", right->name));
        assert_non_null(message);
        message = arena_strndup(arena, message, strcspn(message, "\n"));
        assert_contains(message, "unsupported: ");
        assert_contains(strstr(message, "unsupported: "), right->refusal);
        return;
    }
    const Json *result = result_of(run, right->name);
    assert_int_equal(flops_of(result), right->flops);
    assert_int_equal(read_of(result), right->read);
    assert_int_equal(written_of(result), right->written);
    assert_string_equal(json_get_string(result, "basis", ""),
                        right->basis ? right->basis : "exact");
}

static void an_opaque_operator_is_named(void **state)
{
    (void)state;
    assert_contains(runs[2].output, "'my.kernel.default' is opaque");
    ProcessResult run = SOLARC("cond.py", "--opaque", "all");
    assert_status(&run, 2);
}

static void all_give_pytorchs_numbers(void **state)
{
    (void)state;
    const char *words[COUNT_OF(programs) + 2] = {"verify"};
    int count = 1;
    for (const Program *p = programs; p < programs + COUNT_OF(programs); p++)
        if (!p->refusal && !p->flag && !p->no_verify)
            words[count++] = arena_printf(arena, "%s.py", p->name);
    ProcessResult run = solarc(NULL, words);
    assert_status(&run, 0);
}

int main(void)
{
    if (!fixture_begin())
        return SKIPPED;
    struct CMUnitTest tests[COUNT_OF(programs) + 2] = {
        cmocka_unit_test(an_opaque_operator_is_named), cmocka_unit_test(all_give_pytorchs_numbers)};
    const char *words[COUNT_OF(flags)][COUNT_OF(programs) + 3] = {0};
    int counts[COUNT_OF(flags)] = {0};
    for (int i = 0; i < COUNT_OF(programs); i++) {
        int run = run_of(&programs[i]);
        words[run][counts[run]++] = write_program(&programs[i]);
        tests[i + 2] = (struct CMUnitTest){.name = programs[i].name,
                                           .test_func = has_its_counts,
                                           .initial_state = (void *)&programs[i]};
    }
    for (int run = 0; run < COUNT_OF(flags); run++) {
        words[run][counts[run]] = flags[run];
        words[run][counts[run] + 1] = "--json";
        runs[run] = solarc(NULL, words[run]);
    }
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    fixture_end();
    return failed;
}
