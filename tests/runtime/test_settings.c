/* The table of settings. The texts and the order are those of stored traces and suites. */
#include "runtime/judge/settings.h"
#include "tests/runtime/solrun.h"

static JudgeSettings settings_of(Arena *arena, WordList flags)
{
    Diag diag = diag_to_stderr();
    Usage usage = {.flags = (FlagSpec[]){{.name = "own"}}, .nflags = 1};
    const FlagSpec *given = settings_add_flags(arena, &usage);
    WordList argv = {0}, operands;
    words_add(arena, &argv, "solrun");
    words_add_all(arena, &argv, flags);
    JudgeSettings settings = default_settings;
    assert_int_equal(flags_read(arena, &usage, argv.count, (char **)argv.items, &operands, &diag),
                     FLAGS_READ);
    assert_true(settings_read(arena, given, &settings, &diag));
    assert_true(settings_complete(arena, &settings, &diag));
    return settings;
}

static const char *joined(Arena *arena, WordList words)
{
    Text text = {0};
    for (int i = 0; i < words.count; i++)
        text_printf(&text, "%s%s", i ? " " : "", words.items[i]);
    return text_finish(&text, arena);
}

static void the_protocol_reads_as_in_stored_traces(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Protocol usual = settings_of(arena, WORDS("--timeout=9")).protocol;
    const char *text = protocol_text(arena, &usual, "cupti");
    assert_string_equal(text, "cupti, dirty flush, 10+50 calls in 2 s, sound rule");
    assert_true(protocol_switches(arena, text).sound);
    usual = settings_of(arena, WORDS("--rule=benchmark")).protocol;
    text = protocol_text(arena, &usual, "cupti");
    assert_string_equal(text, "cupti, dirty flush, 10+50 calls in 2 s");
    Protocol read = protocol_switches(arena, text);
    assert_false(read.sound || read.clean_flush || read.strict || read.zero_outputs ||
                 read.lock_clocks);

    Protocol other = settings_of(arena, WORDS("--lock-clocks", "--seed=0", "--strict", "--warmup=0",
                                              "--zero-outputs", "--flush=clean", "--iterations=6",
                                              "--budget=0.50", "--rule=benchmark"))
                         .protocol;
    text = protocol_text(arena, &other, "cupti");
    assert_string_equal(text, "cupti, clean flush, 0+6 calls in 0.5 s, zeroed outputs, strict, "
                              "seeded, locked clocks");
    read = protocol_switches(arena, text);
    assert_true(read.clean_flush && read.strict && read.zero_outputs && read.lock_clocks);

    WordList flags = protocol_flags(arena, &other, BEARS_ON_RESULT);
    assert_contains(joined(arena, flags),
                    "--iterations=6 --warmup=0 --budget=0.5 --check=all --seed=0 "
                    "--precision=strict --flush=clean --strict --zero-outputs --lock-clocks");
    assert_true(words_have(flags, "--rule=benchmark"));
    Protocol again = settings_of(arena, flags).protocol;
    assert_string_equal(joined(arena, protocol_flags(arena, &again, BEARS_ON_RESULT)),
                        joined(arena, flags));
    assert_false(words_have(protocol_flags(arena, &other, BEARS_ON_TIME), "--seed=0"));
}

static void a_suites_key_takes_the_flags_in_the_stored_order(void **state)
{
    Arena *arena = ((Scratch *)*state)->arena;
    Usage usage = {.flags = (FlagSpec[]){{.name = "own"}}, .nflags = 1};
    WordList keyed = {0};
    for (const FlagSpec *flag = settings_add_flags(arena, &usage);
         flag < usage.flags + usage.nflags; flag++)
        if (setting_bearing(flag->name) != BEARS_ON_NOTHING)
            words_add(arena, &keyed, flag->name);
    const char stored[] =
        "baseline anchors iterations warmup budget check seed config hw precision "
        "flush reviewer strict zero-outputs lock-clocks";
    assert_int_equal(strncmp(joined(arena, keyed), stored, strlen(stored)), 0);
    assert_false(words_mention(keyed, "timeout") || words_have(keyed, "judge-memory") ||
                 words_have(keyed, "fresh-baseline") || words_have(keyed, "keep-staging"));
}

static void flags_count_before_the_config(void **state)
{
    const char *config = scratch_write(*state, "config.json",
                                       "{\"warmup_runs\": 3, \"iterations\": 4, \"seed\": 5}");
    Protocol protocol =
        settings_of(((Scratch *)*state)->arena, WORDS("--warmup=0", "--config", config)).protocol;
    assert_int_equal(protocol.warmups, 0);
    assert_int_equal(protocol.iterations, 4);
    assert_false(protocol.seeded);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_protocol_reads_as_in_stored_traces),
        SCRATCH_TEST(a_suites_key_takes_the_flags_in_the_stored_order),
        SCRATCH_TEST(flags_count_before_the_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
