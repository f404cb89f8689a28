/* Published or recorded T_SOL and T_b, which stand in for derived and measured ones so that scores
 * can be reproduced. See docs/suites.md for the formats. */
#pragma once

#include "einsum/support/destination.h"
#include "einsum/support/diag.h"

/* The leaderboard has only this device, which SOL-ExecBench locks at this clock. */
#define PUBLISHED_DEVICE "NVIDIA B200"
enum { PUBLISHED_MHZ = 1500 };

typedef struct Anchor {
    const char *definition, *uuid;
    double t_sol_ms, t_baseline_ms;
    const char *axes; /* "M=16 N=4096", or NULL if unknown. */
    double clock_mhz; /* Of the SMs, or 0 if unknown. */
    bool queued;      /* As --timing has it. */
    bool published;   /* Its axes then include the constant ones. */
} Anchor;

typedef struct Anchors {
    const char *path;
    const char *device; /* On which they hold, as traces name it: "NVIDIA B200". */
    const char *digest; /* Equal for equal times, whatever the file's form and order. */
    int count;
    Anchor *items; /* Sorted by definition, then uuid. */
} Anchors;

/* Takes our own JSON Lines, a metadata.json with its workload.jsonl beside it, or a tree of the
 * latter. Reports and returns NULL on failure. */
const Anchors *anchors_read(Arena *arena, const char *path, Diag *diag);
/* NULL if there is none. */
const Anchor *anchors_find(const Anchors *anchors, const char *definition, const char *uuid);
/* Those of one definition, which are adjacent. */
const Anchor *anchors_of(const Anchors *anchors, const char *definition, int *count);
/* Why times from this device cannot be joined to the anchors, or NULL if they can. */
const char *anchors_refuse(Arena *arena, const Anchors *anchors, const char *device);
/* The same for one anchor, which may be NULL, and a time with the axes, clock and timing given. */
const char *anchor_refuse(Arena *arena, const Anchor *anchor, const Anchor *timed);
extern const FileKind anchors_kind;
/* One line of our own format. */
void anchor_print(Text *out, const Anchor *anchor, const char *device);
