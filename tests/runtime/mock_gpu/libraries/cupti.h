/* A stand-in for libcupti that delivers the records that a test gives it. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

typedef struct MockCupti {
    uint32_t version;
    bool taken;      /* By another subscriber. */
    bool incomplete; /* The next buffer ends in a record that is cut short. */
    size_t dropped;
    unsigned long long enabled; /* A bit for each kind of record. */
} MockCupti;

extern MockCupti mock_cupti;

/* Records of a kind that is not enabled are left out, as CUPTI would. */
/* A kernel's record. The name must last. */
void mock_cupti_kernel(const char *name, uint32_t stream, uint64_t start, uint64_t end);
/* Tells the subscriber that a module with this text in it was loaded. */
void mock_cupti_load(const char *cubin);
void mock_cupti_record(CUpti_ActivityKind kind, uint64_t start, uint64_t end);
