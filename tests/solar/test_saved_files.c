/* Files as people save them give what clean ones give, and files that are no text say what they
 * are. */
#include <iconv.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/process.h"
#include "einsum/support/utf8.h"
#include "tests/solar/fixture.h"

static const char *const clean[][2] = {
    {"problem.ein",
     "# \xC3\xA9t\xC3\xA9\nkernel k {\n dim N; input X: bf16[N]; output Y: bf16[N];\n"
     " Y[i] = X[i] * 0.5;\n}\n"},
    {"workload.jsonl",
     "{'uuid': '\xC3\xA9 \xF0\x9F\x98\x80', 'axes': {'N': 4096}}\n{'axes': {'N': 7}}\n"},
    {"spec.json", "{'name': 'own', 'sms': 80,\n'flops_per_sm_clock': {'fp32': 128},\n"
                  "'memory': {'dram_gb_per_s': 897.5}, 'clocks_mhz': {'boost': 1530}}\n"},
};

static const char solarc[] = SOL_BIN "/solarc";

typedef struct Saving {
    const char *encoding, *start, *line_end, *end;
} Saving;

static void save(Fixture *f, const char *path, const char *text, Saving saving)
{
    Text utf8 = {0};
    text_puts(&utf8, saving.start);
    for (const char *c = quoted(f, text); c[1]; c++)
        text_append(&utf8, *c == '\n' ? saving.line_end : c,
                    *c == '\n' ? strlen(saving.line_end) : 1);
    text_puts(&utf8, saving.end);
    size_t left = utf8.length, room = 4 * left;
    char *from = utf8.data, *bytes = ARENA_ARRAY(f->arena, char, room), *to = bytes;
    iconv_t converter = iconv_open(saving.encoding, "UTF-8");
    assert_int_equal(iconv(converter, &from, &left, &to, &room), 0);
    iconv_close(converter);
    write_bytes(f, path, bytes, (size_t)(to - bytes));
    text_free(&utf8);
}

static ProcessResult run(Fixture *f, const char *folder, const char *form,
                         const char *const *environment)
{
    const char *argv[] = {solarc, folder, "--hw", arena_printf(f->arena, "%s/spec.json", folder),
                          form,   NULL};
    return process_run(f->arena,
                       &(Command){.argv = argv, .folder = f->folder, .environment = environment});
}

static const char *bound_saved(Fixture *f, const char *folder, Saving saving,
                               const char *const *environment)
{
    for (int i = 0; i < COUNT_OF(clean); i++)
        save(f, arena_printf(f->arena, "%s/%s", folder, clean[i][0]), clean[i][1], saving);
    ProcessResult result = run(f, folder, "--csv", environment);
    assert_string_equal(result.errors, "");
    assert_true(result.ok);
    return result.output;
}

static const Saving plain = {"UTF-8", "", "\n", "\n"};

static void test_encodings_line_ends_and_paths(void **state)
{
    static const char mark[] = "\xEF\xBB\xBF";
    static const Saving savings[] = {
        {"UTF-8", mark, "\r\n", "\r\n"},      {"UTF-8", "", "\r", ""},
        {"UTF-8", "\n\n", " \n\t\n", "\n\n"}, {"UTF-8", "", "\r\n", "\r\n"},
        {"UTF-16LE", mark, "\r\n", "\r\n"},   {"UTF-16BE", mark, "\n", ""},
        {"UTF-32LE", mark, "\r\n", "\r\n"},   {"UTF-32BE", mark, "\n", ""},
    };
    const char *expected = bound_saved(*state, "clean", plain, NULL);
    assert_contains(expected, "k,\xC3\xA9 \xF0\x9F\x98\x80,");
    for (int i = 0; i < COUNT_OF(savings); i++)
        assert_string_equal(bound_saved(*state, "mes probl\xC3\xA8mes/$(a) 'b'", savings[i], NULL),
                            expected);
}

static void test_forms_of_a_list_of_workloads(void **state)
{
    static const char *const forms[] = {
        "[{'axes': {'N': 4096.0}}, {'axes': {'N': '7'}}]",
        "{\n  'axes': {\n    'N': 4.096e3\n  }\n}\n{\n  'axes': {'N': ' 7 '}\n}",
        "{'axes': {'N': 4096}}\n\xEF\xBB\xBF{'axes': {'N': 7}}",
        "{'axes': {'N': 4096}}{'axes': {'N': 7}}"};
    Fixture *f = *state;
    bound_saved(f, "p", plain, NULL);
    write_quoted(f, "p/workload.jsonl", "{'axes': {'N': 4096}}\n{'axes': {'N': 7}}\n");
    const char *expected = run(f, "p", "--json", NULL).output;
    assert_contains(expected, "\"read\": 14,");
    for (int i = 0; i < COUNT_OF(forms); i++) {
        write_quoted(f, "p/workload.jsonl", forms[i]);
        assert_string_equal(run(f, "p", "--json", NULL).output, expected);
    }
}

static void test_decimal_comma_locale(void **state)
{
    Fixture *f = *state;
    const char *make[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE", NULL};
    if (!process_run(f->arena, &(Command){.argv = make, .folder = f->folder}).ok)
        skip();
    const char *german[] = {arena_printf(f->arena, "LOCPATH=%s", f->folder), "LC_ALL=de_DE", NULL};
    const char *probe[] = {"locale", "decimal_point", NULL};
    assert_string_equal(
        process_run(f->arena, &(Command){.argv = probe, .environment = german}).output, ",\n");
    assert_string_equal(bound_saved(f, "p", plain, german), bound_saved(f, "p", plain, NULL));
}

static void assert_harmless(const char *text)
{
    assert_true(*text);
    while (*text) {
        int32_t code = utf8_next(&text);
        assert_true(code == '\n' || !utf8_steers_terminal(code));
    }
}

static void test_nothing_steers_the_terminal(void **state)
{
    static const char *const forms[] = {"--csv", "--json", "--ops"};
    static const char folder[] = "a\x1B[2J\x9B";
    Fixture *f = *state;
    bound_saved(f, folder, plain, NULL);
    write_quoted(
        f, arena_printf(f->arena, "%s/workload.jsonl", folder),
        "{'uuid': 'a\\u001b]0;b\\u0007\\r\xC2\x9B\\u202e', 'axes': {'N': 1, '\\u001bc': 2}}\n"
        "{'uuid': '\xC2\x9B\\u001bc', 'axes': {}}\n");
    for (int i = 0; i < COUNT_OF(forms); i++) {
        ProcessResult result = run(f, folder, forms[i], NULL);
        assert_harmless(result.output);
        assert_harmless(result.errors);
    }
}

static void test_files_that_are_no_text(void **state)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *message;
    } cases[] = {
        {"\x1F\x8B\x08\0", 4, "file:1:3: error: from here on the file is not text in UTF-8"},
        {"{\0}\0", 4, "file:1:2: error: from here on the file is not text in UTF-8"},
        {"{}\n{}\n{\0}\0", 10, "file:3:2: error: from here on the file is not text in UTF-8"},
        {"\xEF\xBB\xBF{\n\"\xE9\"}", 9, "file:2:2: error: from here on the file is not text"},
        {"\xFF\xFE{\0}\0\n\0{", 9,
         "file:2:1: error: from here on the file is not text in UTF-16LE"},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(source_read(f->arena, write_bytes(f, "file", cases[i].bytes, cases[i].length),
                                &f->diag));
        assert_reported(f, cases[i].message);
    }
    const char *huge = write_bytes(f, "huge", "{", 1);
    assert_int_equal(truncate(huge, (1 << 30) + 1), 0);
    assert_null(source_read(f->arena, huge, &f->diag));
    assert_reported(f, "larger than 1 GiB");
}

static void test_columns_of_a_long_line(void **state)
{
    Text text = {0};
    text_puts(&text, "\xC3\xA9\n");
    for (int i = 0; i < 3000; i++)
        text_puts(&text, "\xE2\x82\xAC");
    const Source *source =
        source_from_text(((Fixture *)*state)->arena, "text", text.data, text.length);
    for (uint32_t i = 0; i <= 3000; i++)
        assert_int_equal(span_column((Span){source, 3 + 3 * i, 3 + 3 * i}), i + 1);
    text_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_encodings_line_ends_and_paths),
        FIXTURE_TEST(test_forms_of_a_list_of_workloads),
        FIXTURE_TEST(test_decimal_comma_locale),
        FIXTURE_TEST(test_nothing_steers_the_terminal),
        FIXTURE_TEST(test_files_that_are_no_text),
        FIXTURE_TEST(test_columns_of_a_long_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
