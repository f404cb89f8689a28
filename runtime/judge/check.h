/* Prepares a call and, afterwards, checks it. Nothing before the call depends on whether it will be
 * checked: the reference runs later, on inputs that are drawn again from the seed. */
#pragma once

#include "runtime/judge/layout.h"
#include "runtime/judge/reference.h"
#include "runtime/judge/rule.h"

/* All that calls on one workload need. */
typedef struct Stage {
    Device *device;
    const Reference *reference;
    const Layout *layout;
    const Buffer *shared; /* With the worker. */
    const Buffer *own;    /* All tensors for the reference, a copy of the results, stored inputs. */
    bool has_work;        /* A right call writes something. */
} Stage;

int64_t stage_shared_bytes(const Layout *layout);
int64_t stage_own_bytes(const Layout *layout);
/* Comes once before the calls. */
void stage_store(const Stage *stage);

typedef struct Call {
    uint64_t seed;
    int64_t shift;
} Call;

/* Writes fresh inputs, fills the outputs with noise and evicts the caches. */
bool call_prepare(const Stage *stage, Call call, Verdict *verdict);

typedef enum Check {
    CHECK_PASSED,
    CHECK_FAILED,   /* The verdict says how. */
    CHECK_UNUSABLE, /* The reference disagrees with itself on these inputs. */
} Check;

/* Merges the call's errors into worst. */
Check call_check(const Stage *stage, Call call, Errors *worst, Verdict *verdict);
