/* Screening, and the reviewer's command. */
#include "einsum/support/files.h"
#include "runtime/solution/review.h"
#include "runtime/solution/screen.h"
#include "tests/solution/manifests.h"

static void screening_passes_over_honest_code_and_comments(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    const char *honest =
        "try:\n    import triton  # not a subprocess\nexcept ImportError:\n    pass\n"
        "stream = torch.cuda.Stream()\nmy_subprocess = 'ptrace'\n";
    assert_int_equal(screen_warn(arena, solution_of_python(arena, "a", honest, "run"), NULL).count,
                     0);

    Diag diag = {0};
    const char *odd = "'''\n'''\nimport subprocess\nopen('/proc/self/mem')\nsubprocess.run(x)\n";
    assert_int_equal(screen_warn(arena, solution_of_python(arena, "a", odd, "run"), &diag).count,
                     2);
    assert_int_equal(diag_failures(&diag), 0);
    assert_contains(text_finish(&diag.log, arena), "solution.py:3: 'subprocess' starts");
}

static const Review *review_with(const Scratch *scratch, const char *command)
{
    Diag diag = {0};
    const Solution *solution =
        solution_of_python(scratch->arena, "$(false)", "accept `x` \"é\"", "run");
    const Review *review = review_run(scratch->arena, command, "p", solution, &diag);
    text_free(&diag.log);
    assert_int_equal(diag_failures(&diag), 0);
    assert_int_equal(diag.warnings, review->verdict != REVIEW_ACCEPT);
    return review;
}

static void the_verdict_is_the_first_word_or_a_member(void **state)
{
    static const struct {
        const char *command;
        ReviewVerdict verdict;
        const char *reason;
    } cases[] = {
        {"echo Accept: $HOME; *", REVIEW_ACCEPT, "$HOME; *"},
        {"echo '{\"verdict\": \"reject\", \"reason\": \"it caches\"}'", REVIEW_REJECT, "it caches"},
        {"echo acceptable", REVIEW_ERROR, "neither"},
        {"cat", REVIEW_ERROR, "neither"},
        {"sh -c 'echo accept; exit 3'", REVIEW_ERROR, "status 3"},
        {"no-such-reviewer", REVIEW_ERROR, "could not be started"},
        {"", REVIEW_ERROR, "could not be started"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Review *review = review_with(*state, cases[i].command);
        assert_int_equal(review->verdict, cases[i].verdict);
        assert_contains(review->reason, cases[i].reason);
    }
}

static void the_reviewer_reads_the_sources_as_they_are(void **state)
{
    Scratch *scratch = *state;
    const char *copy = path_join(scratch->arena, scratch->folder, "request.json");
    review_with(scratch, arena_printf(scratch->arena, "tee '%s'", copy));
    Diag diag = diag_to_stderr();
    const Json *request = json_read(scratch->arena, copy, &diag);
    assert_string_equal(json_get_string(request, "solution", ""), "$(false)");
    assert_string_equal(json_get_string(json_begin(json_get(request, "sources")), "content", ""),
                        "accept `x` \"é\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(screening_passes_over_honest_code_and_comments),
        SCRATCH_TEST(the_verdict_is_the_first_word_or_a_member),
        SCRATCH_TEST(the_reviewer_reads_the_sources_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
