/* Writes small PyTorch problems into a scratch folder and runs solarc on them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "einsum/support/json.h"
#include "einsum/support/process.h"

enum { SKIPPED = 77 };

typedef struct Sketch {
    const char *name;
    const char *inputs; /* Such as "a:bfloat16[4,N] eps:float32"; every name is a variable axis. */
    const char *body;   /* Of run, unindented. It starts at line 4. */
    const char *made;   /* Keywords for dict() that give inputs their values, or NULL. */
    int outputs;        /* 0 stands for 1. */
    const char *workloads; /* The text of workload.jsonl, or NULL for one without axes. */
} Sketch;

/* Lasts until fixture_end. */
extern Arena *arena;

/* Moves to a fresh folder, which also holds the cache. False if there is no PyTorch to test with.
 */
bool fixture_begin(void);
void fixture_end(void);

void write_file(const char *path, const char *text);
/* Writes folder/NAME/. */
void write_problem(const char *folder, const Sketch *sketch);

#define SOLARC(...) solarc(NULL, (const char *[]){__VA_ARGS__, NULL})
#define SOLARC_WITH(setting, ...) solarc(setting, (const char *[]){__VA_ARGS__, NULL})
/* setting is "NAME=value" or NULL. */
ProcessResult solarc(const char *setting, const char *const *arguments);

/* The first line of JSON that is about the problem. Fails the test if there is none. */
const Json *result_of(const ProcessResult *run, const char *problem);
int64_t flops_of(const Json *result);
int64_t read_of(const Json *result);
int64_t written_of(const Json *result);

void assert_status(const ProcessResult *run, int status);
void assert_contains(const char *text, const char *part);
