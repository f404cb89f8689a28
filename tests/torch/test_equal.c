/* PyTorch programs in which equal work counts once. */
#include "tests/torch/cases.h"

static const Case cases[] = {
    {{"gqa_expand", "q:bfloat16[1,32,1,64] k:bfloat16[1,4,1024,64] v:bfloat16[1,4,1024,64]",
      .body = "k = k[:, :, None].expand(1, 4, 8, 1024, 64).reshape(1, 32, 1024, 64)\n"
              "v = v[:, :, None].expand(1, 4, 8, 1024, 64).reshape(1, 32, 1024, 64)\n"
              "return torch.softmax(q @ k.transpose(-1, -2), -1) @ v"},
     .flops = 8388608,
     .read = 1052672,
     .written = 4096},
    {{"listed_rows", "a:float32[2,8] w:float32[8,4]", .body = "return a[[0, 0, 1, 1, 0]] @ w"},
     .flops = 128,
     .read = 192,
     .written = 80},
    /* Rows 0, 1 and 4. */
    {{"computed_rows", "a:float32[5,8] w:float32[8,4]",
      .body = "return a[torch.arange(32) ** 2 % 5] @ w"},
     .flops = 192,
     .read = 224,
     .written = 512},
    /* 36 pairs of rows. */
    {{"gram", "a:float32[8,16]", .body = "return a @ a.T"},
     .flops = 1152,
     .read = 512,
     .written = 256},
    {{"piece_twice", "a:float32[4,8] c:float32[4,8] w:float32[8,4]",
      .body = "return torch.cat([a, c, a]).relu() @ w"},
     .flops = 512,
     .read = 384,
     .written = 192},
    {{"part_again", "a:float32[4,8] w:float32[8,4]", .body = "return a @ w, w.T @ a[:2].T",
      .outputs = 2},
     .flops = 256,
     .read = 256,
     .written = 96},
    {{"broadcast_batches", "a:bfloat16[2,1,3,4] c:bfloat16[5,4,7]", .body = "return a @ c"},
     .flops = 1680,
     .read = 328,
     .written = 420},
    {{"gqa_repeat", "q:bfloat16[1,32,1,64] k:bfloat16[1,4,1024,64] v:bfloat16[1,4,1024,64]",
      .body = "k, v = k.repeat_interleave(8, 1), v.repeat_interleave(8, 1)\n"
              "return torch.softmax(q @ k.mT, -1) @ v"},
     .flops = 8388608,
     .read = 1052672,
     .written = 4096},
    {{"gqa_built_in", "q:bfloat16[1,32,1,64] k:bfloat16[1,4,1024,64] v:bfloat16[1,4,1024,64]",
      .body = "return F.scaled_dot_product_attention(q, k, v, enable_gqa=True)"},
     .flops = 8388608,
     .read = 1052672,
     .written = 4096},
    /* Rows 0, 1 and 4. */
    {{"repeats_in_a_long_cat", "x:float32[5,8] w:float32[8,4]",
      .body = "return torch.cat([x[h * h % 5][None] for h in range(40)]) @ w"},
     .flops = 192,
     .read = 224,
     .written = 640},
    /* Both products are symmetric. */
    {{"gram_squared", "x:float32[16,32]",
      .body = "a = x @ x.T\n"
              "return a @ a"},
     .flops = 13056,
     .read = 2048,
     .written = 1024},
    /* Rows of y, and the same in reverse: each of the 55 pairs once. */
    {{"gram_of_reshaped_rows", "a:float32[5,3] b:float32[10,3]",
      .body = "y = a.repeat(2, 1)\n"
              "y = torch.cat([(y + b)[:, :1], b[:, 1:]], 1)\n"
              "return y.flip(0) @ y.T"},
     .flops = 330,
     .read = 140,
     .written = 400},
    /* Rows 0, 0 and 2. */
    {{"list_of_a_list", "x:float32[3,4] w:float32[4,2]",
      .body = "return x[torch.arange(5) // 2].log1p()[torch.arange(3) ** 2] @ w"},
     .flops = 32,
     .read = 64,
     .written = 24},
    {{"sum_commuted", "a:float32[8,8] b:float32[8,8] w:float32[8,8]",
      .body = "return ((a + b) @ w).sin() + (b + a) @ w"},
     .flops = 1024,
     .read = 768,
     .written = 256},
    /* The list has 0 and 1. */
    {{"terms_repeated_by_a_list", "a:float32[4,3] b:float32[3,2]",
      .body = "k = torch.arange(5) ** 2 % 3\n"
              "return a[:, k] @ b[k]"},
     .flops = 32,
     .read = 48,
     .written = 32},
    /* Rows 0 and 1, with 1 and 2 elements. */
    {{"masked_rows_repeated", "x:float32[4,4] w:float32[4,2] u:float32[2,2]",
      .body = "return x.tril()[torch.arange(6) ** 2 % 4] @ w @ u"},
     .flops = 28,
     .read = 44,
     .written = 48},
    /* 5 rows, and then one more for the 11 that hold the bias alone. */
    {{"rows_of_bias", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "m = (torch.arange(16) < 5)[:, None]\n"
              "return ((x * m) @ w + b).relu() @ w"},
     .flops = 1408,
     .read = 448,
     .written = 512},
    /* Only the last layer needs its masked row. */
    {{"padded_through_many_layers", "x:float32[2,8,8] w:float32[8,8] b:float32[8] n:int64[2]",
      .body = "m = (torch.arange(8) < n[:, None])[..., None]\n"
              "for _ in range(12):\n"
              "    x = ((x * m) @ w + b).tanh() @ w\n"
              "return x",
      .made = "n=torch.tensor([3, 2])"},
     .flops = 15488,
     .read = 464,
     .written = 512},
    {{"token_by_where", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "return torch.where((torch.arange(16) < 5)[:, None], x, b) @ w"},
     .flops = 768,
     .read = 448,
     .written = 512},
    {{"token_in_each_batch", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "return torch.cat([b.expand(4, 1, 8), x.view(4, 4, 8)], 1) @ w"},
     .flops = 2176,
     .read = 800,
     .written = 640},
    /* 2 terms for each row, and 6 for all. */
    {{"columns_shared_by_rows", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "return torch.cat([x[:, :2], b[:6].expand(16, 6)], 1) @ w"},
     .flops = 608,
     .read = 408,
     .written = 512},
    {{"token_written_to_a_slice", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "x = x.clone()\n"
              "x[3:9] = b\n"
              "return x @ w"},
     .flops = 1408,
     .read = 608,
     .written = 512},
    {{"token_written_to_a_list", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "x = x.clone()\n"
              "x[torch.tensor([3, 9, 4])] = b\n"
              "return x @ w"},
     .flops = 1792,
     .read = 704,
     .written = 512},
    {{"rows_scattered_among_tokens", "x:float32[16,8] w:float32[8,8] b:float32[8]",
      .body = "z = b.repeat(50, 1)\n"
              "z[torch.arange(16) * 7 % 50] = x\n"
              "return z @ w"},
     .flops = 2176,
     .read = 800,
     .written = 1600},
    /* A row with itself is vector work, under masks too. */
    {{"one_row_under_masks", "b:float32[8]",
      .body = "z = b.expand(4, 8).clone()\n"
              "z[1, :4] = 0\n"
              "z[2, 5] = 0\n"
              "return z @ z.T"},
     .flops = 0,
     .read = 32,
     .written = 64},
    /* 10 pairs of rows. */
    {{"gram_under_a_mask_that_hides_nothing", "x:float32[2,2]",
      .body = "m = torch.zeros(2, 2, dtype=torch.bool)\n"
              "for i, j in ((0, 0), (1, 1), (0, 1), (1, 0)):\n"
              "    m[i, j] = True\n"
              "y = torch.cat([torch.where(m, x, -9000).softmax(1).T, x.T], 1).T\n"
              "return y @ y.flip(0).T"},
     .flops = 40,
     .read = 16,
     .written = 64},
};

static void opaque_results_are_no_equal_work(void **state)
{
    (void)state;
    write_problem(
        ".",
        &(Sketch){"several", "a:float32[4,4] w:float32[4,4]",
                  .body = "return sum(t @ w for t in (a.inverse(), a.lgamma(), a.digamma()))"});
    ProcessResult run = SOLARC("several", "--json");
    assert_int_equal(flops_of(result_of(&run, "several")), 3 * 128);
}

int main(void)
{
    const struct CMUnitTest others[] = {cmocka_unit_test(all_give_pytorchs_numbers),
                                        cmocka_unit_test(opaque_results_are_no_equal_work)};
    return run_cases(cases, COUNT_OF(cases), others, COUNT_OF(others));
}
