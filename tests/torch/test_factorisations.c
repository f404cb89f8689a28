/* What a factorisation reads, for all of its result or for a part. */
#include "tests/torch/cases.h"

static const Case cases[] = {
    {{"cholesky_corner", "a:float32[6,6]", .body = "return torch.linalg.cholesky(a)[:3, :3] * 2"},
     .flops = 0,
     .read = 24,
     .written = 36},
    {{"cholesky_whole", "a:float32[6,6]", .body = "return torch.linalg.cholesky(a)"},
     .flops = 0,
     .read = 84,
     .written = 144},
    {{"inverse_corner", "a:float32[6,6]", .body = "return torch.cholesky_inverse(a)[-2:, -2:] * 2"},
     .flops = 0,
     .read = 12,
     .written = 16},
    {{"first_columns_of_q", "a:float32[6,6]", .body = "return torch.linalg.qr(a).Q[:, :2] * 2"},
     .flops = 0,
     .read = 48,
     .written = 48},
    {{"q_of_a_wide_matrix", "a:float32[6,6]", .body = "return torch.linalg.qr(a[:3]).Q"},
     .flops = 0,
     .read = 24,
     .written = 36},
    {{"r_of_a_wide_matrix", "a:float32[6,6]", .body = "return torch.linalg.qr(a[:3]).R"},
     .flops = 0,
     .read = 72,
     .written = 72},
    {{"lu_corner", "a:float32[6,6]", .body = "return torch.linalg.lu(a).U[:2, :2] * 2"},
     .flops = 0,
     .read = 48,
     .written = 16},
    {{"any_corner_of_an_inverse", "a:float32[6,6]", .body = "return a.inverse()[:1, :1] * 2"},
     .flops = 0,
     .read = 144,
     .written = 4},
};

/* A triangle of a, and one column of y. The work is n^3 / 3, and 2 n^2 for that column. */
static void a_factorisation_has_its_bytes_and_nominal_work(void **state)
{
    (void)state;
    write_problem(
        ".", &(Sketch){"solved", "a:float32[2,6,6] y:float32[2,6,3]",
                       .body = "return torch.cholesky_solve(y, torch.linalg.cholesky(a))[..., 0]"});
    ProcessResult run = SOLARC("solved", "--json");
    const Json *result = result_of(&run, "solved");
    assert_counts(result, &(Case){.read = 216, .written = 48});
    assert_int_equal(json_get_integer(result, "nominal_flops", 0), 2 * (72 + 72));
}

int main(void)
{
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_factorisation_has_its_bytes_and_nominal_work)};
    return run_cases(cases, COUNT_OF(cases), others, COUNT_OF(others));
}
