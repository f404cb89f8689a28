/* solrun cache: says what the cache holds, and prunes it. */
#include "einsum/support/files.h"
#include "einsum/support/json.h"
#include "einsum/support/prune.h"
#include "runtime/cli/command.h"
#include "solar/report/table.h"

static const char *show_bytes(Arena *arena, int64_t bytes)
{
    return unpadded(arena, show_count(arena, (double)bytes, "B"));
}

static void put_table(Arena *arena, Text *out, const char *root, const CacheSurvey *survey,
                      int64_t limit)
{
    Table table = table_with(arena, TITLES("folder", ">items", ">size", "holds"));
    for (const CacheUsage *kind = survey->kinds; kind < survey->kinds + CACHE_KINDS; kind++) {
        table_cell(&table, kind->folder);
        table_cell(&table, arena_printf(arena, "%lld", (long long)kind->items));
        table_cell(&table, show_count(arena, (double)kind->bytes, "B"));
        table_cell(&table, kind->holds);
    }
    table_print(out, &table, 0, stream_takes_colour(stdout));
    text_printf(out, "\n%s of at most %s, in ", show_bytes(arena, survey->bytes),
                show_bytes(arena, limit));
    put_line(out, root, STYLE_PLAIN, false);
    if (survey->freed_bytes)
        text_printf(out, "%s freed\n", show_bytes(arena, survey->freed_bytes));
}

static void put_json(Text *out, const char *root, const CacheSurvey *survey, int64_t limit)
{
    json_open_object(out, NULL);
    json_put_integer(out, "format", 1);
    json_put_string(out, "path", root);
    json_put_integer(out, "bytes", survey->bytes);
    json_put_integer(out, "limit_bytes", limit);
    json_put_integer(out, "freed_bytes", survey->freed_bytes);
    json_open_object(out, "folders");
    for (const CacheUsage *kind = survey->kinds; kind < survey->kinds + CACHE_KINDS; kind++) {
        json_open_object(out, kind->folder);
        json_put_integer(out, "items", kind->items);
        json_put_integer(out, "bytes", kind->bytes);
        json_close_object(out);
    }
    json_close_object(out);
    json_close_object(out);
    text_putc(out, '\n');
}

static int cache_main(Arena *arena, int argc, char **argv, Diag *diag)
{
    bool prune = false, clear = false, json = false;
    const FlagSpec flags[] = {{"prune", 0, TAKES_NOTHING, &prune, NULL,
                               "remove what was used longest ago, down to $SOL_CACHE_SIZE (10G)"},
                              {"clear", 0, TAKES_NOTHING, &clear, NULL, "remove all"},
                              {"json", 0, TAKES_NOTHING, &json, NULL, "print a line of JSON"}};
    Usage usage = {"usage: solrun cache [options]\n\nSays what the cache holds, and prunes it.\n",
                   "What a running job uses is never removed.\n", flags, COUNT_OF(flags)};
    WordList operands;
    int status = flags_read(arena, &usage, argc, argv, &operands, diag);
    if (status != FLAGS_READ)
        return status;
    if (operands.count)
        return usage_error(diag, "cache takes no operand");
    int64_t limit = cache_limit(diag);
    if (diag_failures(diag))
        return EXIT_USAGE;
    const char *root = cache_folder(arena, ".", diag);
    if (!root)
        return EXIT_FAILED;
    CacheSurvey survey = cache_prune(clear ? -1 : prune ? limit : INT64_MAX);
    Text out = {0};
    if (json)
        put_json(&out, root, &survey, limit);
    else
        put_table(arena, &out, root, &survey, limit);
    return deliver(text_finish(&out, arena), stdout, "the output", diag) ? EXIT_PASSED
                                                                         : EXIT_FAILED;
}

const Subcommand cache_command = {"cache", "say what the cache holds, and prune it", cache_main};
