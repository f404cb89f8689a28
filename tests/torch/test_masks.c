/* PyTorch programs whose masks and known zeros spare work. */
#include "tests/torch/cases.h"

static const Case cases[] = {
    /* 4 H D S (S + 1) / 2 */
    {{"causal_mask", "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "i = torch.arange(512, device=q.device)\n"
              "d = i[:, None] - i[None, :]\n"
              "s = (q @ k.transpose(-1, -2)).masked_fill(d < 0, float('-inf'))\n"
              "return torch.softmax(s, -1) @ v"},
     .flops = 134479872,
     .read = 786432,
     .written = 262144},
    {{"causal_sdpa", "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "return F.scaled_dot_product_attention(q, k, v, is_causal=True)"},
     .flops = 134479872,
     .read = 786432,
     .written = 262144},
    /* Each output lies exactly on one input, and the other taps weigh 0. */
    {{"bilinear_third", "x:float32[1,2,12,12]",
      .body = "return F.interpolate(x, size=4, mode='bilinear')"},
     .flops = 0,
     .read = 128,
     .written = 128},
    {{"bicubic_fifth", "x:float32[1,2,20,20]",
      .body = "return F.interpolate(x, size=4, mode='bicubic')"},
     .flops = 0,
     .read = 128,
     .written = 128},
    /* 2080 live pairs, in two products of depth 64. */
    {{"mask_subtracted", "q:float32[64,64] k:float32[64,64] v:float32[64,64]",
      .body = "m = torch.ones(64, 64).triu(1)\n"
              "return (q @ k.T - 1e9 * m).softmax(-1) @ v"},
     .flops = 532480,
     .read = 49152,
     .written = 16384},
    {{"modest_fill", "q:float32[64,64] k:float32[64,64] v:float32[64,64]",
      .body = "m = torch.ones(64, 64).triu(1)\n"
              "return (q @ k.T / 8).masked_fill(m > 0, -9000).softmax(-1) @ v"},
     .flops = 532480,
     .read = 49152,
     .written = 16384},
    {{"modest_addend", "q:float32[64,64] k:float32[64,64] v:float32[64,64]",
      .body = "m = torch.ones(64, 64).triu(1)\n"
              "s = (q @ k.T - 1000 * m) / 8\n"
              "e = (s - s.amax(-1, True)).exp()\n"
              "return e / e.sum(-1, True) @ v"},
     .flops = 532480,
     .read = 49152,
     .written = 16384},
    {{"masked_by_minimum", "q:float32[64,64] k:float32[64,64] v:float32[64,64]",
      .body = "m = torch.ones(64, 64).triu(1)\n"
              "return torch.minimum(q @ k.T, 1000 - 2000 * m).sigmoid() @ v"},
     .flops = 532480,
     .read = 49152,
     .written = 16384},
    {{"subtracted_fill", "x:float32[8,8]",
      .body = "return (x - (2 * x - 100 * torch.ones(8, 8).triu(1))).softmax(-1)"},
     .flops = 0,
     .read = 256,
     .written = 256},
    {{"pieces_in_turn", "a:float32[4,8] c:float32[4,8] w:float32[8,4]",
      .body = "return torch.cat([a, c] * 5) @ w"},
     .flops = 512,
     .read = 384,
     .written = 640},
    {{"bias_outside_an_exponent", "x:float32[8,8]",
      .body = "return x - 100 * torch.ones(8, 8).triu(1)"},
     .flops = 0,
     .read = 256,
     .written = 256},
    {{"bias_on_all_scores", "x:float32[8,8]",
      .body = "return x.add(torch.ones(8, 8).triu(1) - 101).softmax(-1)"},
     .flops = 0,
     .read = 256,
     .written = 256},
    /* 136 weights are read, and the other 120 written. */
    {{"masked_in_place", "x:float32[4,16] w:float32[16,16]",
      .body = "w.mul_(torch.ones(16, 16).tril())\n"
              "return x @ w"},
     .flops = 1088,
     .read = 800,
     .written = 736},
    /* Two rows of 32 go through both products. */
    {{"scattered_rows", "y:float32[3,8] w:float32[8,16] v:float32[16,4]",
      .body = "g = y.new_zeros(32, 8).index_add(0, torch.tensor([3, 7, 3]), y)\n"
              "return (g @ w).relu() @ v"},
     .flops = 768,
     .read = 864,
     .written = 512},
    /* 6 rows by 16 columns are live, so 6 columns of v are. */
    {{"rows_masked_throughout", "w:float32[16,32] x:float32[32,4] v:float32[5,16]",
      .body = "i = torch.arange(32) ** 2\n"
              "return v @ ((w * (i[:16, None] % 3 + i % 2 == 0)) @ x)"},
     .flops = 1008,
     .read = 760,
     .written = 80},
    /* 20 terms make a triangle of 10 elements, each of which meets 4 of x. */
    {{"triangle_of_triangles", "a:float32[4,4] c:float32[4,4] x:float32[4,4]",
      .body = "return a.tril() @ c.tril() @ x"},
     .flops = 120,
     .read = 144,
     .written = 64},
    {{"sliding_window_tril", "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "m = torch.ones(512, 512, dtype=torch.bool, device=q.device).tril().triu(-31)\n"
              "s = (q @ k.transpose(-1, -2)).masked_fill(~m, float('-inf'))\n"
              "return torch.softmax(s, -1) @ v"},
     .flops = 16269312,
     .read = 786432,
     .written = 262144},
    /* 9 live pairs; aligned to the first key there are 3, which need 2 keys. */
    {{"causal_to_last_key", "q:bfloat16[1,1,2,4] k:bfloat16[1,1,5,4] v:bfloat16[1,1,5,4]",
      .body = "m = torch.ones(2, 5, dtype=torch.bool).tril(3)\n"
              "return F.scaled_dot_product_attention(q, k, v, m)"},
     .flops = 144,
     .read = 96,
     .written = 16},
    {{"causal_to_first_key", "q:bfloat16[1,1,2,4] k:bfloat16[1,1,5,4] v:bfloat16[1,1,5,4]",
      .body = "return F.scaled_dot_product_attention(q, k, v, is_causal=True)"},
     .flops = 48,
     .read = 48,
     .written = 16},
    /* Other spellings of causal_mask and gqa_expand. */
    {{"causal_added", "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "m = torch.full((512, 512), float('-inf'), dtype=q.dtype).triu(1)\n"
              "return torch.softmax(q @ k.mT + m, -1) @ v"},
     .flops = 134479872,
     .read = 786432,
     .written = 262144},
    {{"causal_most_negative",
      "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "m = torch.ones(512, 512, dtype=torch.bool).triu(1)\n"
              "s = torch.where(m, torch.finfo(q.dtype).min, q @ k.mT)\n"
              "return torch.softmax(s.float(), -1).to(q.dtype) @ v"},
     .flops = 134479872,
     .read = 786432,
     .written = 262144},
    /* Masks that are no plain tests on indices. The window has 8 * 9 / 2 + 504 * 8 pairs. */
    {{"painted_by_rows", "q:bfloat16[512,16] k:bfloat16[512,16] v:bfloat16[512,16]",
      .body = "m = torch.full((512, 512), float('-inf'), dtype=q.dtype)\n"
              "for i in range(512):\n"
              "    m[i, max(0, i - 7):i + 1] = 0\n"
              "return (q @ k.T + m).softmax(-1) @ v"},
     .flops = 4 * 16 * 4068,
     .read = 49152,
     .written = 16384},
    /* 36 places with themselves, and 2 * 6 * 5 edges both ways. */
    {{"neighbours_by_distance", "q:bfloat16[36,16] k:bfloat16[36,16] v:bfloat16[36,16]",
      .body = "y, x = torch.arange(36) // 6, torch.arange(36) % 6\n"
              "m = (y[:, None] - y) ** 2 + (x[:, None] - x) ** 2 <= 1\n"
              "return F.scaled_dot_product_attention(q, k, v, m)"},
     .flops = 4 * 16 * 156,
     .read = 3456,
     .written = 1152},
    {{"causal_by_positions", "q:bfloat16[2,16,16] k:bfloat16[2,16,16] v:bfloat16[2,16,16]",
      .body = "s = q @ k.mT\n"
              "i, j = torch.triu_indices(16, 16, 1)\n"
              "s[:, i, j] = float('-inf')\n"
              "return s.softmax(-1) @ v"},
     .flops = 4 * 2 * 16 * 136,
     .read = 3072,
     .written = 1024},
    {{"masked_by_lengths", "q:bfloat16[2,1,16] k:bfloat16[2,64,16] v:bfloat16[2,64,16] n:int32[2]",
      "m = torch.arange(64) >= n[:, None, None]\n"
      "return (q @ k.mT).masked_fill(m, -1e9).softmax(-1) @ v",
      .made = "n=torch.tensor([10, 30]).int()"},
     .flops = 4 * 16 * 40,
     .read = 64 + 2 * 40 * 32 + 8,
     .written = 64},
    /* Four causal blocks of 16 * 17 / 2 pairs. */
    {{"masked_by_documents", "q:bfloat16[64,16] k:bfloat16[64,16] v:bfloat16[64,16] d:int64[64]",
      "m = (d[:, None] == d).tril()\n"
      "return F.scaled_dot_product_attention(q, k, v, m)",
      .made = "d=torch.arange(64) // 16"},
     .flops = 4 * 16 * 544,
     .read = 6144 + 512,
     .written = 2048},
    /* Rounded towards zero, the positions from -3 to 12 fall into blocks of 7, 4, 4 and 1. */
    {{"blocks_by_truncation", "q:bfloat16[16,16] k:bfloat16[16,16] v:bfloat16[16,16]",
      .body = "b = torch.div(torch.arange(16) - 3, 4, rounding_mode='trunc')\n"
              "return F.scaled_dot_product_attention(q, k, v, b[:, None] == b)"},
     .flops = 4 * 16 * 82,
     .read = 1536,
     .written = 512},
    /* Of 10 keys, 6 are no multiple of 3. Both masks are applied, and no row is wholly masked. */
    {{"masks_joined", "q:bfloat16[1,16] k:bfloat16[64,16] v:bfloat16[64,16] n:int32[1]",
      "m = torch.arange(64) >= n\n"
      "s = (q @ k.T).masked_fill(m | (torch.arange(64) % 3 == 0), -1e9)\n"
      "return s.softmax(-1).masked_fill(m, 0) @ v",
      .made = "n=torch.tensor([10]).int()"},
     .flops = 4 * 16 * 6,
     .read = 32 + 2 * 6 * 32 + 4,
     .written = 32},
    {{"integer_mask_is_data", "x:float32[64,8] m:int64[64,1]", "return x.masked_fill(m == 0, 0)",
      .made = "m=torch.randint(2, (64, 1))"},
     .flops = 0,
     .read = 2048 + 512,
     .written = 2048},
    /* Written for all 8 experts, but each token weighs only one, and they are 4 in all. */
    {{"experts_weighted_by_zero",
      "x:bfloat16[32,16] e:int64[32,1] p:bfloat16[32,1] w:bfloat16[8,16,16]",
      "weights = x.new_zeros(32, 8).scatter(1, e, p)\n"
      "return (x @ w * weights.T[..., None]).sum(0)",
      .made = "e=torch.arange(32)[:, None] % 4"},
     .flops = 2 * 32 * 256,
     .read = 1024 + 256 + 64 + 2048,
     .written = 1024},
    {{"cache_by_where", "cache:bfloat16[4096,128] new:bfloat16[128]",
      .body = "return cache.copy_(torch.where(torch.arange(4096)[:, None] == 17, new, cache))"},
     .flops = 0,
     .read = 256,
     .written = 256},
    {{"cleared_by_mask", "cache:bfloat16[64,128] m:bool[64]",
      "cache[m] = 0\n"
      "return cache",
      .made = "m=torch.arange(64) < 3"},
     .flops = 0,
     .read = 0,
     .written = 768},
    /* 16 * 15 / 2 coefficients for each of 4 columns; the diagonal is read too. */
    {{"triangular_system", "a:float32[16,16] c:float32[16,4]",
      "return torch.linalg.solve_triangular(a, c, upper=False)", .made = "a=torch.eye(16) + 0.1"},
     .flops = 2 * 120 * 4,
     .read = 4 * 136 + 256,
     .written = 256},
    {{"causal_flex", "q:bfloat16[1,4,512,64] k:bfloat16[1,4,512,64] v:bfloat16[1,4,512,64]",
      .body = "from torch.nn.attention.flex_attention import create_block_mask, flex_attention\n"
              "m = create_block_mask(lambda b, h, i, j: i >= j, None, None, 512, 512)\n"
              "return flex_attention(q, k, v, lambda s, b, h, i, j: s.tanh(), m)"},
     .flops = 134479872,
     .read = 786432,
     .written = 262144},
    {{"penalty_by_distance", "q:float32[2,64,16] k:float32[2,64,16] v:float32[2,64,16]",
      .body = "s = q @ k.mT\n"
              "i = torch.arange(64)[:, None]\n"
              "j = torch.arange(64)\n"
              "return (s - 1000000000.0 * torch.relu(j - i)).softmax(-1) @ v"},
     .flops = 266240,
     .read = 24576,
     .written = 8192},
    {{"penalty_as_attn_mask", "q:float32[2,64,16] k:float32[2,64,16] v:float32[2,64,16]",
      .body = "i = torch.arange(64)[:, None]\n"
              "j = torch.arange(64)\n"
              "return F.scaled_dot_product_attention(q, k, v, attn_mask=-200.0 * (j - "
              "i).clamp_min(0))"},
     .flops = 266240,
     .read = 24576,
     .written = 8192},
    {{"gentle_penalty_is_a_bias", "q:float32[2,64,16] k:float32[2,64,16] v:float32[2,64,16]",
      .body = "s = q @ k.mT\n"
              "i = torch.arange(64)[:, None]\n"
              "j = torch.arange(64)\n"
              "return (s - 0.05 * (i - j).abs()).softmax(-1) @ v"},
     .flops = 524288,
     .read = 24576,
     .written = 8192},
    /* 16 blocks of 8^3, and the result has only those blocks. */
    {{"blocks_of_blocks", "a:float32[128,128] b:float32[128,128] x:float32[128,8]",
      .body = "i = torch.arange(128) // 8\n"
              "m = i[:, None] == i\n"
              "return a * m @ (b * m) @ x"},
     .flops = 32768,
     .read = 12288,
     .written = 4096},
    /* Rows and columns of unlike parity share no term. */
    {{"masks_that_never_meet", "a:float32[64,64] b:float32[64,64] x:float32[64,8]",
      .body = "i = torch.arange(64)\n"
              "m = (i[:, None] + i) % 2 == 0\n"
              "return a * m @ (b * m) @ x"},
     .flops = 163840,
     .read = 18432,
     .written = 2048},
    {{"rows_filled_with_zero", "x:float32[16,8] w:float32[8,4]",
      .body = "return x.index_fill(0, torch.tensor([1, 5, 6]), 0) @ w"},
     .flops = 832,
     .read = 544,
     .written = 256},
    {{"zeros_scattered_into_data", "x:float32[16,8] w:float32[8,4]",
      .body = "x = x.clone()\n"
              "x[[1, 5, 6]] = torch.zeros(3, 8)\n"
              "return x @ w"},
     .flops = 832,
     .read = 544,
     .written = 256},
    {{"zeros_written_to_a_view", "x:float32[16,8] w:float32[8,4]",
      .body = "x = x.clone()\n"
              "x[:, ::2].zero_()\n"
              "return x @ w"},
     .flops = 512,
     .read = 320,
     .written = 256},
    {{"blocks_written_into_zeros", "a:float32[32,32] b:float32[32,32] x:float32[64,8]",
      .body = "return torch.block_diag(a, b) @ x"},
     .flops = 32768,
     .read = 10240,
     .written = 2048},
    {{"zeros_in_a_running_sum", "x:float32[8,8] w:float32[8,4]",
      .body = "return F.pad(x, (0, 0, 4, 0)).cumsum(0) @ w"},
     .flops = 512,
     .read = 384,
     .written = 192},
    {{"zeros_in_a_pool", "x:float32[1,1,8,8] w:float32[8,4]",
      .body = "return F.max_pool2d(F.pad(x, (0, 0, 8, 0)), (2, 1)) @ w"},
     .flops = 256,
     .read = 384,
     .written = 128},
    /* Only the last row has no zero. */
    {{"zero_in_a_product", "x:float32[8,8]", .body = "return x.tril().prod(1)"},
     .flops = 0,
     .read = 32,
     .written = 32},
    {{"zero_in_a_running_product", "x:float32[8,8]",
      .body = "return (x * (torch.arange(8) != 3)).cumprod(1)"},
     .flops = 0,
     .read = 96,
     .written = 256},
    {{"zeroth_power", "x:float32[8,8] y:float32[8,8]", .body = "return x * y ** 0"},
     .flops = 0,
     .read = 256,
     .written = 256},
    {{"zeros_in_a_long_stack", "s:float32[12,32,32] v:float32[12,32,4]",
      .body = "return torch.stack([s[h].tril() for h in range(12)]) @ v"},
     .flops = 50688,
     .read = 31488,
     .written = 6144},
};

/* Forward and both gradients, each over the 4 rows that have a label. */
static void ignored_labels_cost_no_products(void **state)
{
    (void)state;
    write_problem(".", &(Sketch){"ignored", "x:float32[8,4] w:float32[4,6] y:int64[8]",
                                 "return F.cross_entropy(x @ w, y)",
                                 .made = "y=torch.tensor([1, -100, -100, 5, 0, -100, 2, -100])"});
    ProcessResult run = SOLARC("ignored", "--backward", "--json");
    assert_int_equal(flops_of(result_of(&run, "ignored")), 3 * 2 * 4 * 4 * 6);
}

static void zeros_that_are_too_many_to_list_give_the_least(void **state)
{
    (void)state;
    write_problem(".",
                  &(Sketch){"many", "a:float32[4001,8] b:float32[8,4001] x:float32[4001,2]",
                            .body = "m = (torch.arange(4001)[:, None] + torch.arange(8)) % 3 == 0\n"
                                    "return ((a * m) @ (b * m.T)) @ x"});
    ProcessResult run = SOLARC("many", "--json");
    const Json *result = result_of(&run, "many");
    assert_string_equal(json_get_string(result, "basis", ""), "least");
    /* A third of the pairs meet, in 2 or 3 terms. */
    assert_true(flops_of(result) <= 2 * 5336001 * (3 + 2));
    write_file("many.ein", SOLARC("many", "--emit", "ein").output);
    run = SOLARC("many.ein", "--json");
    assert_string_equal(json_get_string(result_of(&run, "many"), "basis", ""), "least");
}

/* Row i of the triangle has i + 1 elements, and every third row is taken. */
static void zeros_last_through_a_large_gather(void **state)
{
    (void)state;
    write_problem(".",
                  &(Sketch){"large", "a:float32[6000,6000] w:float32[6000,2] rows:int64[2000]",
                            "return a.tril()[rows] @ w", .made = "rows=torch.arange(2000) * 3"});
    ProcessResult run = SOLARC("large", "--json");
    const Json *result = result_of(&run, "large");
    assert_int_equal(flops_of(result), 2 * 2 * (2000 + 3 * 1999 * 1000));
    assert_string_equal(json_get_string(result, "basis", ""), "exact");
}

/* All but 1000 of the writes are overwritten, and there are too many to say which. */
static void a_crowded_scatter_reads_no_more_than_survives(void **state)
{
    (void)state;
    static const char *const indices[] = {"% 1000", "** 2 % 1000"};
    for (int i = 0; i < COUNT_OF(indices); i++) {
        const char *body = arena_printf(
            arena, "z = y.new_zeros(1000)\nz[torch.arange(len(y)) %s] = y\nreturn z", indices[i]);
        write_problem(".", &(Sketch){"crowded", "y:float32[8388608]", .body = body});
        ProcessResult run = SOLARC("crowded", "--json");
        const Json *result = result_of(&run, "crowded");
        assert_true(read_of(result) <= 4000);
        assert_int_equal(written_of(result), 4000);
        assert_string_equal(json_get_string(result, "basis", ""), "least");
    }
}

int main(void)
{
    const struct CMUnitTest others[] = {
        cmocka_unit_test(all_give_pytorchs_numbers),
        cmocka_unit_test(ignored_labels_cost_no_products),
        cmocka_unit_test(zeros_that_are_too_many_to_list_give_the_least),
        cmocka_unit_test(zeros_last_through_a_large_gather),
        cmocka_unit_test(a_crowded_scatter_reads_no_more_than_survives)};
    return run_cases(cases, COUNT_OF(cases), others, COUNT_OF(others));
}
