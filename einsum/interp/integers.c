/* Evaluates one integer let on its own, reading other integer tensors through a callback. */
#include "einsum/interp/machine.h"

typedef struct Job {
    const Stmt *path[MAX_INDICES + 1]; /* The definition, then the loops around it. */
    int level;
    Interval box[MAX_INDICES];
    int64_t *values;
} Job;

static void descend(Machine *m, void *context)
{
    Job *job = context;
    if (job->level) {
        machine_iterate(m, &job->path[--job->level]->domain, NULL, descend, job);
        job->level++;
        return;
    }
    int64_t place = 0;
    for (int i = 0; i < m->depth; i++)
        place = place * (job->box[i].hi - job->box[i].lo) + (m->point[i] - job->box[i].lo);
    job->values[place] = machine_eval(m, job->path[0]->value).integer;
}

bool interpret_integers(const Sizes *sizes, const Tensor *let, IntegerReader reader,
                        int64_t *values)
{
    Arena *arena = arena_new();
    Diag ignored = {0};
    Machine m = {.sizes = sizes,
                 .diag = &ignored,
                 .indices = ARENA_ARRAY(arena, int64_t, sizes->kernel->nindices),
                 .reader = reader};
    Job job = {.values = values};
    sizes_box(sizes, let, job.box);
    for (const Stmt *stmt = let->definition; stmt; stmt = stmt->parent)
        job.path[job.level++] = stmt;
    descend(&m, &job);
    text_free(&ignored.log);
    arena_free(arena);
    return !m.failed;
}
