#include "runtime/results/labels.h"

#include "einsum/support/hash.h"
#include "einsum/support/table.h"

/* What traces say of a problem or of a solution. The last two may be NULL. */
typedef struct Identity {
    const char *name, *path, *digest;
} Identity;

/* The things that traces call by one name. */
typedef struct Namesakes {
    HashTable labels; /* By digest. */
    HashTable paths;  /* Each with its digest, or with "" if it has had several. */
} Namesakes;

static void note_identity(Arena *scratch, HashTable *names, Identity identity)
{
    Namesakes **slot = (Namesakes **)table_slot(scratch, names, identity.name);
    Namesakes *namesakes = *slot = *slot ? *slot : ARENA_NEW(scratch, Namesakes);
    if (!identity.digest)
        return;
    table_slot(scratch, &namesakes->labels, identity.digest);
    const char **digest = (const char **)table_slot(scratch, &namesakes->paths,
                                                    identity.path ? identity.path : identity.name);
    *digest = !*digest || strcmp(*digest, identity.digest) == 0 ? identity.digest : "";
}

/* Its name, or if others have that too its path, or if others have that too its digest. */
static const char *label_of(Arena *arena, Arena *scratch, Namesakes *namesakes, Identity identity)
{
    if (!identity.digest || namesakes->labels.count == 1)
        return identity.name;
    const char *path = identity.path ? identity.path : identity.name;
    const char **label = (const char **)table_slot(scratch, &namesakes->labels, identity.digest);
    if (*label)
        return *label;
    Hash hash = {0};
    hash_string(&hash, identity.digest);
    return *label = *(const char *)table_get(&namesakes->paths, path)
                        ? path
                        : arena_printf(arena, "%s@%.8s", path, hash_digest(&hash).hex);
}

static const char **labels_of(Arena *arena, Arena *scratch, TraceList traces,
                              Identity (*identity_of)(Arena *, const Trace *))
{
    HashTable names = {0};
    Identity *all = ARENA_ARRAY(scratch, Identity, traces.count);
    for (int i = 0; i < traces.count; i++)
        note_identity(scratch, &names, all[i] = identity_of(scratch, traces.items[i]));
    const char **labels = ARENA_ARRAY(scratch, const char *, traces.count);
    for (int i = 0; i < traces.count; i++)
        labels[i] = label_of(arena, scratch, table_get(&names, all[i].name), all[i]);
    return labels;
}

static Identity problem_of(Arena *scratch, const Trace *trace)
{
    (void)scratch;
    return (Identity){trace->task ? trace->task : trace->definition, trace->problem,
                      trace->problem_digest};
}

/* Under another protocol, of which the rule is a part, it has other results. */
static Identity solution_of(Arena *scratch, const Trace *trace)
{
    const char *digest = trace->solution_digest ? trace->solution_digest : "";
    return (Identity){trace->solution ? trace->solution : "unnamed", trace->origin,
                      trace->origin && trace->protocol
                          ? arena_printf(scratch, "%s %s", digest, trace->protocol)
                          : NULL};
}

const char **problem_labels(Arena *arena, Arena *scratch, TraceList traces)
{
    return labels_of(arena, scratch, traces, problem_of);
}

const char **solution_labels(Arena *arena, Arena *scratch, TraceList traces)
{
    return labels_of(arena, scratch, traces, solution_of);
}
