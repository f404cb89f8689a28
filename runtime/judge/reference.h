/* The problem's own emitted code. It is trusted, so it runs inside the judge. */
#pragma once

#include "runtime/judge/verdict.h"
#include "runtime/worker/worker.h"

typedef struct Reference {
    void *library;
    Entry entry;
    const char *(*error)(void);
} Reference;

bool reference_open(Reference *reference, const char *library, Verdict *verdict);
void reference_close(Reference *reference);
/* Returns when the outputs are written. */
bool reference_run(const Reference *reference, const Arguments *arguments, char *base,
                   Verdict *verdict);
