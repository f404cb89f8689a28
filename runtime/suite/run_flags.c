/* Values stay text here. A run's own parser checks them, once, before there are any runs. */
#include "runtime/suite/run_flags.h"

#include "runtime/cli/options.h"

static const FlagSpec handed_on[] = {
    {"baseline", .value = "B", .help = "for T_b in every problem: reference or compile"},
    {"anchors", .value = "PATH", .help = "take T_SOL and T_b from these anchors"},
    {"timeout", .value = "S", .help = "limit for all workloads of one solution"},
    {"iterations", .value = "N", .help = "timed calls"},
    {"warmup", .value = "N", .help = "calls before them"},
    {"budget", .value = "S", .help = "seconds for a workload's timed calls"},
    {"check", .value = "all|some", .help = "which of them are checked"},
    {"seed", .value = "N", .help = "draw inputs from this seed"},
    {"config", .value = "FILE", .help = "a config.json for every problem"},
    {"hw", .value = "FILE", .help = "a spec for the device"},
    {"precision", .value = "P", .help = "default, tf32 or strict"},
    {"call-timeout", .value = "S", .help = "limit for one call"},
    {"compile-timeout", .value = "S", .help = "limit for one build"},
    {"flush", .value = "dirty|clean", .help = "the state that L2 is left in"},
    {"judge-memory", .value = "auto|host", .help = "where the judge keeps its tensors"},
    {"reviewer", .value = "COMMAND", .help = "pass each solution's sources to this command"},
    {"strict", .help = "fail what is otherwise only flagged"},
    {"fresh-baseline", .help = "time baselines again, although their times are cached"},
    {"zero-outputs", .help = "zero the outputs before each call"},
    {"lock-clocks", .help = "hold the GPUs at the benchmark's clocks"},
    {"keep-staging", .help = "log where the sources are staged"},
};

const FlagSpec *run_flags_new(Arena *arena, int *count)
{
    *count = COUNT_OF(handed_on);
    FlagSpec *flags = arena_copy(arena, handed_on, COUNT_OF(handed_on), sizeof *flags);
    for (int i = 0; i < *count; i++) {
        flags[i].kind = flags[i].value ? TAKES_TEXTS : TAKES_NOTHING;
        flags[i].target =
            flags[i].value ? (void *)ARENA_NEW(arena, WordList) : ARENA_NEW(arena, bool);
    }
    return flags;
}

void flag_spell(Arena *arena, const FlagSpec *flag, WordList *words)
{
    WordList values = {0};
    if (flag->kind == TAKES_TEXTS)
        values = *(WordList *)flag->target;
    else if (flag->kind == TAKES_COUNT && *(int *)flag->target)
        ARENA_PUSH(arena, values.items, values.count,
                   arena_printf(arena, "%d", *(int *)flag->target));
    else if ((flag->kind == TAKES_TEXT || flag->kind == TAKES_PATH) && *(const char **)flag->target)
        values = (WordList){1, flag->target};
    else if (flag->kind == TAKES_NOTHING && *(bool *)flag->target)
        ARENA_PUSH(arena, words->items, words->count, arena_printf(arena, "--%s", flag->name));
    for (int i = 0; i < values.count; i++)
        ARENA_PUSH(arena, words->items, words->count,
                   arena_printf(arena, "--%s=%s", flag->name, values.items[i]));
}

bool run_flags_words(Arena *arena, const FlagSpec *flags, int count, WordList *words, Diag *diag)
{
    for (int i = 0; i < count; i++)
        flag_spell(arena, &flags[i], words);
    WordList argv = {0};
    ARENA_PUSH(arena, argv.items, argv.count, "solrun");
    for (int i = 0; i < words->count; i++)
        ARENA_PUSH(arena, argv.items, argv.count, words->items[i]);
    ARENA_PUSH(arena, argv.items, argv.count, "--solution=reference");
    ARENA_PUSH(arena, argv.items, argv.count, ".");
    ARENA_PUSH(arena, argv.items, argv.count, NULL);
    RunOptions ignored;
    return run_options_parse(arena, argv.count - 1, (char **)argv.items, "", &ignored, diag) ==
           FLAGS_READ;
}
