/* JSON is read and written as Python does it. The expected texts are those of json.dumps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/json.h"
#include "tests/solar/fixture.h"

static const Json *parse(Fixture *f, const char *text)
{
    return json_parse(f->arena, quoted_source(f, text), &f->diag);
}

static void test_round_trips(void **state)
{
    static const char *const cases[][2] = {
        {"[1,1.0,1e0,-0.0,true,null]", "[1, 1.0, 1.0, -0.0, true, null]"},
        {"[9007199254740993,-73786976294838206464]", "[9007199254740993, -73786976294838206464]"},
        {"[NaN,Infinity,-Infinity,1e999]", "[NaN, Infinity, -Infinity, Infinity]"},
        {"{'K':1,'k':2,'a':{},'K':[3],'K':4}", "{'K': 4, 'k': 2, 'a': {}}"},
        {"[0.30000000000000004,1e15,1e16,1e-4,1e-5,5e-324,123456.5,1500]",
         "[0.30000000000000004, 1000000000000000.0, 1e+16, 0.0001, 1e-05, 5e-324, 123456.5, 1500]"},
        {"'\xC3\xA9\xF0\x9F\x98\x80\\n\\u0001\\\\\\'/'",
         "'\\u00e9\\ud83d\\ude00\\n\\u0001\\\\\\'/'"},
        {" { '[' : '{' , '' : [ [ ] , 'NaN' ] } ", "{'[': '{', '': [[], 'NaN']}"},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Text out = {0};
        json_put_json(&out, NULL, MUST(parse(f, cases[i][0])));
        assert_string_equal(text_finish(&out, f->arena), quoted(f, cases[i][1]));
    }
}

static void test_integers_are_exact(void **state)
{
    Fixture *f = *state;
    const Json *json = parse(f, "{'a': 9007199254740993, 'b': 73786976294838206464, 'c': 1.0}");
    assert_int_equal(json_get_integer(json, "a", 0), (INT64_C(1) << 53) + 1);
    assert_int_equal(json_get_integer(json, "c", -1), 1);
    assert_false(json_is(json_get(json, "c"), JSON_INTEGER));
    assert_null(json_get(json, "A"));
    mpz_ptr z = arena_mpz(f->arena);
    json_to_mpz(z, MUST(json_get(json, "b")));
    assert_int_equal(mpz_scan1(z, 0), 66);
    Text out = {0};
    json_put_mpz(&out, NULL, z);
    json_put_integer(&out, NULL, INT64_MIN);
    json_put_string(&out, NULL, "\xFF");
    assert_string_equal(text_finish(&out, f->arena),
                        "73786976294838206464, -9223372036854775808, \"\\ufffd\"");
}

static void test_doubles_read_back(void **state)
{
    (void)state;
    Text out = {0};
    uint64_t bits = 1;
    for (int i = 0; i < 30000; i++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        double any;
        memcpy(&any, &bits, sizeof any);
        double value = i % 3 == 0 ? any : (double)(bits >> (11 + i % 50)) / pow(10, i % 19);
        text_clear(&out);
        json_put_real(&out, NULL, value);
        assert_true(isnan(value) || strtod(text_string(&out), NULL) == value);
    }
    text_free(&out);
}

static void test_errors_are_located(void **state)
{
    static const char *const cases[][2] = {
        {"[01]", "1:2: error: invalid JSON: malformed number"},
        {"[1.]", "malformed number"},
        {"-.5", "malformed number"},
        {"{'a': 1,\n}", "2:1: error: invalid JSON: no comma may stand before a closing bracket"},
        {"{'a': 1\n 'b': 2}", "2:2: error: invalid JSON: expected ','"},
        {"{'a': True}", "1:7: error: invalid JSON: write true"},
        {"{'a': [1}]", "1:9: error: invalid JSON: unexpected text"},
        {"{1: 2}", "unexpected text"},
        {"['a\\u0000b']", "may not hold \\u0000"},
        {"['\\uZZZZ']", "four hexadecimal digits"},
        {"['C:\\data']", "unknown escape"},
        {"['a\tb']", "control character"},
        {"['\xC0\x80']", "not UTF-8"},
        {"['abc", "1:2: error: invalid JSON: this string is not closed"},
        {"[[1]", "1:1: error: invalid JSON: this bracket is never closed"},
        {"1 2", "1:3: error: invalid JSON: text after the end"},
        {"]", "invalid JSON"},
        {"", "the file ends before a value"},
    };
    Fixture *f = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(f, cases[i][0]));
        assert_reported(f, cases[i][1]);
    }
    assert_null(parse(f, memset(ARENA_ARRAY(f->arena, char, 5001), '[', 5000)));
    assert_reported(f, "nested too deeply");
}

static int64_t sum_records(Fixture *f, const char *text)
{
    JsonStream stream = {.source = quoted_source(f, text)};
    int64_t sum = 0;
    for (const Json *record; (record = json_next(f->arena, &stream, &f->diag));)
        sum += json_get_integer(record, "n", 0);
    return sum;
}

static void test_streams(void **state)
{
    Fixture *f = *state;
    assert_int_equal(sum_records(f, "{'n': 1}\r\n\r\n{'n': 2}"), 3);
    assert_int_equal(sum_records(f, "{\n 'n': 1\n}\n\xEF\xBB\xBF{\n 'n': 2\n}\n"), 3);
    assert_int_equal(sum_records(f, "[{'n': 1},\n {'n': 2}]\n[]"), 3);
    assert_int_equal(diag_failures(&f->diag), 0);
    assert_int_equal(sum_records(f, "[{'n': 1} {'n': 2}]"), 1);
    assert_reported(f, "expected ',' or ']'");
    assert_int_equal(sum_records(f, "[{'n': 1},"), 1);
    assert_reported(f, "the file ends before a value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_round_trips),       FIXTURE_TEST(test_integers_are_exact),
        FIXTURE_TEST(test_doubles_read_back), FIXTURE_TEST(test_errors_are_located),
        FIXTURE_TEST(test_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
