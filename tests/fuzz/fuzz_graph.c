/* A traced graph: its reader, the lowering and the counter. */
#include <string.h>

#include "solar/torch/graph_cost.h"
#include "tests/fuzz/harness.h"

/* The input also holds the oracle's answers. */
static const Json *ask(void *graph, Arena *arena, const Json *question)
{
    bool wants_values = strcmp(json_get_string(question, "want", ""), "values") == 0;
    JSON_EACH (answer, json_get(graph, wants_values ? "known" : "masks"))
        if (json_get_integer(answer, "storage", 0) == json_get_integer(question, "storage", 0))
            return answer;
    return arena_copy(arena, &(Json){.kind = JSON_OBJECT}, 1, sizeof(Json));
}

void fuzz_one(Fuzz *fuzz)
{
    static const char python[] = "1\n2\n3\n4\n5\n6\n7\n8\n";
    const Json *graph = json_parse(fuzz->arena, fuzz_part(fuzz, "graph.json"), &fuzz->diag);
    const Source *reference = source_from_text(fuzz->arena, "reference.py", python, strlen(python));
    Oracle oracle = {ask, (void *)graph};
    if (fuzz_accepted(fuzz, graph))
        fuzz_accepted(fuzz, graph_cost(fuzz->arena, graph, reference, &oracle, &fuzz->diag));
}
