/* How the judge draws each call's inputs. The same seed gives the same inputs. */
#pragma once

#include "runtime/judge/layout.h"

/* An input is drawn, or is a copy of what is stored. DRAW_RELABEL draws from what is stored. */
typedef struct Supply {
    bool drawn;
    Draw draw;
    const void *stored; /* In host memory. */
    int64_t stored_bytes, stored_offset;
} Supply;

typedef struct Draws {
    Layout layout;
    Supply *supplies; /* By slot. */
} Draws;

/* For a .ein problem. Reports and returns NULL on failure. */
Draws *draws_plan(Arena *arena, const Problem *problem, const Workload *workload, Diag *diag);
/* Copies what is stored to the device. */
void draws_store(const Draws *draws, Device *device, char *store);
/* Fills the input tensors. */
void draws_fill(const Draws *draws, Device *device, char *base, const char *store, uint64_t seed);
/* Sets the scalars among the arguments, and writes them as a JSON object. */
void draws_scalars(const Draws *draws, Arguments *arguments, Text *json, uint64_t seed);
