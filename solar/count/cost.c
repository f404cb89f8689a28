#include "solar/count/cost.h"

Cost *cost_new(Arena *arena)
{
    Cost *cost = ARENA_NEW(arena, Cost);
    cost->work = work_new(arena);
    cost->read = arena_mpz(arena);
    cost->written = arena_mpz(arena);
    cost->unfused = arena_mpz(arena);
    return cost;
}
