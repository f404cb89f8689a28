/* Input far beyond real use ends in a refusal or in a bound, and never in a crash or a hang. */
#include <string.h>

#include "einsum/support/process.h"
#include "tests/solar/fixture.h"

/* The text is head, then count times left, middle, count times right, and tail. In left, @ stands
 * for the number of the repeat. */
typedef struct Extreme {
    const char *head, *left, *middle, *right, *tail;
    int count;
    const char *outcome; /* Part of the message, or of the result if it starts with a quote. */
} Extreme;

static const char solarc[] = SOL_BIN "/solarc";

static const char *spelt_out(Fixture *f, const Extreme *extreme)
{
    Text text = {0};
    text_puts(&text, extreme->head);
    for (int i = 0; i < extreme->count; i++)
        for (const char *c = extreme->left; *c; c++)
            *c == '@' ? text_printf(&text, "%d", i) : text_putc(&text, *c);
    text_puts(&text, extreme->middle);
    for (int i = 0; i < extreme->count; i++)
        text_puts(&text, extreme->right);
    text_puts(&text, extreme->tail);
    return text_finish(&text, f->arena);
}

static void check_outcome(Fixture *f, const char *program, const char *workloads,
                          const char *outcome)
{
    const char *head = "kernel k { dim N; input X: f32[N]; output Y: f32[N];";
    const char *argv[] = {
        solarc,       write_quoted(f, "p.ein", arena_printf(f->arena, "%s %s }", head, program)),
        "--workload", write_quoted(f, "w.jsonl", workloads),
        "--json",     "--no-ops",
        NULL};
    ProcessResult result = process_run(f->arena, &(Command){.argv = argv});
    bool bounded = *outcome == '"';
    if (result.end != PROCESS_EXITED || result.code != !bounded)
        fail_msg("for %s, solarc %s:\n%.1000s", outcome, result.summary, result.errors);
    assert_contains(bounded ? result.output : result.errors, outcome);
    assert_in_range(strlen(result.errors), 0, 1 << 17);
}

static void test_programs(void **state)
{
    static const char least[] = "\"basis\": \"least\"";
    static const Extreme extremes[] = {
        {"Y[i] = ", "(", "X[i]", ")", ";", 100000, "nested too deeply"},
        {"Y[i] = ", "X[i] + ", "1", "", ";", 100000, "nested more than 1000 deep"},
        {"", "for a@ in 2 {", "Y[i] = 1;", "}", "", 30, "nested more than 24 deep"},
        {"input Z: f32[", "N, ", "N", "", "]; Y[i] = 0;", 16, "at most 16 axes"},
        {"let ", "a", " = 1;", "", "", 1000000, "at most 4096 characters"},
        {"dim D = ", "N * ", "N", "", "; Y[i] = 0;", 100, "passes the largest size"},
        {"", "Y[i] = Q[i];", "", "", "", 100000, "is not checked"},
        {"input ", "a, ", "a", "", ": f32;", 100000, "is not checked"},
        {"", "dim D@;", "Y[i] = 0;", "", "", 30000, "'D0' has no value"},
        {"Y[i] = X[", "max(0, min(N - 1, 1 + ", "i", "))", "];", 300, least},
        {"Y[i] = X[", "abs(3 - ", "i", ")", " % N];", 300, least},
        {"Y[i] = sum(X[j] for j in N if ", "j != 2 * @, ", "j >= 0", "", ");", 30000, least},
        {"Y[i] = X[i];", "scan a@ in N {", "Y[i] = Y[(i + a1 + a20) % N] * 2;", "}", "", 22, least},
        {"input p: i32[N] in N distinct; Y[i] = X[p[i]];", "let a@[i in N] = X[i]; Y[i] += a@[i];",
         "", "", "", 20000, "\"read\": 32768,"},
    };
    for (int i = 0; i < COUNT_OF(extremes); i++)
        check_outcome(*state, spelt_out(*state, &extremes[i]), "{'axes': {'N': 4096}}",
                      extremes[i].outcome);
}

static void test_workloads(void **state)
{
    static const Extreme extremes[] = {
        {"{'axes': {'N': 1}, 'x': ", "[", "", "]", "}", 100000, "nested too deeply"},
        {"{'axes': {'N': ", "9", "", "", "}}", 1000000, "a whole number from 0 to 2^60"},
        {"{'axes': {", "'a@': 1, ", "'N': 1", "", "}}", 100000, "more than 4096 members"},
        {"{'axes': {'N': 1}, 'inputs': {'X': ", "[", "1", "]", "}}", 30,
         "differ in length or depth"},
        {"", "{'axes': 1}\n", "", "", "", 100000, "the rest is not read"},
        {"{'axes': {'N': 1152921504606846976}}", "", "", "", "", 0,
         "\"read\": 4611686018427387904,"},
    };
    for (int i = 0; i < COUNT_OF(extremes); i++)
        check_outcome(*state, "Y[i] = X[i];", spelt_out(*state, &extremes[i]), extremes[i].outcome);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(test_programs), FIXTURE_TEST(test_workloads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
