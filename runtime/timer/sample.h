/* From the device's activity records to the time of one call. Plain C, so it needs no GPU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel, copy or memset on any stream, by the device's own clock. */
typedef struct Activity {
    uint64_t start_ns, end_ns;
    const char *name; /* Lasts as long as the process. */
    uint32_t stream;
} Activity;

typedef struct Sample {
    int64_t span_ns; /* From the first start to the last end. This is what is scored. */
    int64_t busy_ns; /* During which anything ran. */
    int64_t activities;
} Sample;

/* Sorts the records. False if one has no times or ends before it starts, or if none takes any time:
 * the instrument's fault. */
bool sample_from_activities(Sample *sample, Activity *records, size_t count);

/* The harness's own work, which was queued on a stream just before a call. */
typedef struct Lead {
    uint32_t stream;
    const char *names[3]; /* In order. Any may be NULL. */
    bool overtaken;       /* Set if work on another stream began before this had ended. */
} Lead;

/* Removes the first records of that stream. False if they do not have those names. */
bool activities_drop_lead(Activity *records, size_t *count, Lead *lead);

enum { TIMELINE_EVENTS = 64, EVENT_NAME = 104 };

typedef struct Event {
    int64_t start_ns, duration_ns; /* From the call's first start. */
    int64_t stream;
    char name[EVENT_NAME];
} Event;

/* The first activities of a call. */
typedef struct Timeline {
    int64_t count;
    Event events[TIMELINE_EVENTS];
} Timeline;

/* The records are those that sample_from_activities has sorted. */
void timeline_from_activities(Timeline *timeline, const Activity *records, size_t count);
