/* A traced graph: its reader, the lowering and the counter. */
#include <string.h>

#include "solar/torch/graph_cost.h"
#include "tests/fuzz/harness.h"

void fuzz_one(Fuzz *fuzz)
{
    static const char python[] = "1\n2\n3\n4\n5\n6\n7\n8\n";
    const Json *graph = json_parse(fuzz->arena, fuzz_part(fuzz, "graph.json"), &fuzz->diag);
    const Source *reference = source_from_text(fuzz->arena, "reference.py", python, strlen(python));
    if (fuzz_accepted(fuzz, graph))
        fuzz_accepted(fuzz, graph_cost(fuzz->arena, graph, reference, NULL, &fuzz->diag));
}
