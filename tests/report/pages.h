/* Made-up traces, and running solarc, for the tests of reports. */
#pragma once

#include "tests/runtime/solrun.h"

/* What must stay text wherever it goes. */
#define HOSTILE "</script><img src=x onerror=\"document.title='hit'\">&amp;\\N\033[2J"

/* A run of problems/gemm with N = K = 4096 on an H100, by two kernels. */
typedef struct MadeUp {
    const char *definition, *solution, *status, *device, *text; /* NULL for the usual. */
    int m;
    double slowness; /* T_k over T_SOL. */
} MadeUp;

void put_made_up(Text *out, MadeUp run);
/* Writes traces for M from 1 to count, and returns the file's path. */
const char *write_made_up(const Scratch *scratch, const char *name, MadeUp run, int count);

const char *scratch_path(const Scratch *scratch, const char *name);
const char *read_text(const Scratch *scratch, const char *path);
int occurrences(const char *text, const char *part);

ProcessResult solarc_with(const Scratch *scratch, const char *const *arguments);
#define SOLARC(scratch, ...) solarc_with(scratch, (const char *[]){__VA_ARGS__, NULL})
