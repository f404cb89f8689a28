/* From the device's activity records to the time of one call. Plain C, so it needs no GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel, copy or memset on any stream, by the device's own clock. */
typedef struct Activity {
    uint64_t start_ns, end_ns;
} Activity;

typedef struct Sample {
    int64_t span_ns; /* From the first start to the last end. This is what is scored. */
    int64_t busy_ns; /* During which anything ran. */
    int64_t activities;
} Sample;

/* Sorts the records. False if one has no times or ends before it starts: the instrument's fault. */
bool sample_from_activities(Sample *sample, Activity *records, size_t count);
