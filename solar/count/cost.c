#include "solar/count/cost.h"

Work work_new(Arena *arena)
{
    return (Work){.contraction = arena_mpz(arena),
                  .vector = arena_mpz(arena),
                  .special = arena_mpz(arena),
                  .nominal = arena_mpz(arena)};
}

void work_add_contraction(Arena *arena, Work *work, FormatId format, mpz_srcptr flops)
{
    if (mpz_sgn(flops) == 0)
        return;
    if (!work->by_format[format])
        work->by_format[format] = arena_mpz(arena);
    mpz_add(work->by_format[format], work->by_format[format], flops);
    mpz_add(work->contraction, work->contraction, flops);
}

void work_add(Arena *arena, Work *total, const Work *part)
{
    for (FormatId format = 0; format < FMT_COUNT; format++)
        if (part->by_format[format])
            work_add_contraction(arena, total, format, part->by_format[format]);
    mpz_add(total->vector, total->vector, part->vector);
    mpz_add(total->special, total->special, part->special);
    mpz_add(total->nominal, total->nominal, part->nominal);
}

Cost *cost_new(Arena *arena)
{
    Cost *cost = ARENA_NEW(arena, Cost);
    cost->work = work_new(arena);
    cost->read = arena_mpz(arena);
    cost->written = arena_mpz(arena);
    cost->unfused = arena_mpz(arena);
    return cost;
}
