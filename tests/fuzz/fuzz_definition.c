/* A definition.json, then its workloads; or an axis expression. */
#include <string.h>

#include "solar/problem/axis_expression.h"
#include "solar/problem/selection.h"
#include "tests/fuzz/harness.h"

static void read_as_text(Fuzz *fuzz, const char *text)
{
    static const char *const names[] = {"a", "n", "B", "H", "N"};
    static int64_t values[COUNT_OF(names)] = {0, 7, 1, -3, LARGEST_SIZE};
    HashTable scope = {0};
    for (int i = 0; i < COUNT_OF(names); i++)
        *table_slot(fuzz->arena, &scope, names[i]) = &values[i];
    int64_t value = 0;
    if (!axis_expression_value(fuzz->arena, text, &scope, &value))
        INVARIANT(!axis_expression_check(fuzz->arena, text) && value <= LARGEST_SIZE);
}

static const char *written(Arena *arena, const Definition *definition)
{
    Text text = {0};
    definition_put_json(&text, NULL, definition);
    return text_finish(&text, arena);
}

static void check_round_trip(Fuzz *fuzz, const Definition *definition)
{
    const char *text = written(fuzz->arena, definition);
    const Definition *again = definition_parse(
        fuzz->arena, source_from_text(fuzz->arena, "again", text, strlen(text)), &fuzz->diag);
    INVARIANT(again && strcmp(written(fuzz->arena, again), text) == 0);
}

void fuzz_one(Fuzz *fuzz)
{
    Arena *arena = fuzz->arena;
    const Source *source = fuzz_part(fuzz, "definition.json");
    read_as_text(fuzz, source->text);
    const Definition *definition = definition_parse(arena, source, &fuzz->diag);
    if (!fuzz_accepted(fuzz, definition))
        return;
    check_round_trip(fuzz, definition);
    Problem problem = {.name = definition->name, .definition = definition};
    const char *file = fuzz_file(fuzz, "workload.jsonl", fuzz->bytes, fuzz->length);
    WorkloadList workloads;
    fuzz_accepted(fuzz, problem_workloads(arena, &problem, file, NULL, 0, &workloads, &fuzz->diag));
    workloads_warn_of_tolerance(&workloads, &fuzz->diag);
    for (int i = 0; i < workloads.count; i++)
        fuzz_accepted(fuzz,
                      definition_check_sizes(arena, definition, &workloads.items[i], &fuzz->diag));
}
