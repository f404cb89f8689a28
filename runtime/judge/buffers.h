/* The two buffers of a stage, kept from workload to workload and from problem to problem. */
#pragma once

#include "runtime/judge/stage.h"
#include "runtime/results/verdict.h"

struct Judge;

typedef struct Buffers {
    Buffer shared, own;
} Buffers;

/* True if a GPU could not hold the judge's own buffer and a reference's inputs besides. */
bool buffers_are_tight(const Device *device, const Layout *layout);
bool buffers_reserve(struct Judge *judge, const Layout *layout, bool own_on_host, Verdict *verdict);
/* Gives the memory back if it is much, since the next workload's reference may need it. */
void buffers_trim(struct Judge *judge);
void buffers_release(struct Judge *judge);
