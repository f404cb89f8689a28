/* Evaluates one integer let on its own, reading other integer tensors through a callback. */
#include "einsum/interp/machine.h"

typedef struct LetWalk {
    const Stmt *path[MAX_INDICES + 1]; /* The definition, then the loops around it. */
    int level;
    Interval box[MAX_INDICES];
    int64_t *values;
} LetWalk;

static void descend(Machine *m, void *context)
{
    LetWalk *walk = context;
    if (walk->level) {
        machine_iterate(m, &walk->path[--walk->level]->domain, NULL, descend, walk);
        walk->level++;
        return;
    }
    int64_t place = 0;
    for (int i = 0; i < m->depth; i++)
        place = place * (walk->box[i].hi - walk->box[i].lo) + (m->point[i] - walk->box[i].lo);
    walk->values[place] = machine_eval(m, walk->path[0]->value).integer;
}

bool interpret_integers(const Sizes *sizes, const Tensor *let, IntegerReader reader,
                        int64_t *values)
{
    Arena *arena = arena_new();
    Machine m = {.sizes = sizes,
                 .indices = ARENA_ARRAY(arena, int64_t, sizes->kernel->nindices),
                 .reader = reader};
    LetWalk walk = {.values = values};
    sizes_box(sizes, let, walk.box);
    for (const Stmt *stmt = let->definition; stmt; stmt = stmt->parent)
        walk.path[walk.level++] = stmt;
    descend(&m, &walk);
    arena_free(arena);
    return !m.failed;
}
