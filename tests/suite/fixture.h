/* Traces made to order, and a small tree of problems with solutions of every quality. */
#pragma once

#include "tests/runtime/solrun.h"

/* Turns ' into ", so that JSON reads well in C. */
const char *quoted(const Scratch *scratch, const char *text);
const char *write_quoted(const Scratch *scratch, const char *name, const char *text);
const char *scratch_path(const Scratch *scratch, const char *name);
const char *scratch_read(const Scratch *scratch, const char *name);
int count_of(const char *text, const char *part);

/* Zeroed members have defaults: problem "p", workload "w" with N=1, solution "s", PASSED, on a
 * B200. */
typedef struct Made {
    const char *definition, *uuid, *axes, *solution, *status, *device, *log, *timestamp, *tolerance;
    double ms, reference_ms;
    const char *sol; /* The members of "sol", with ' for "; NULL for a trace of upstream's. */
} Made;

const char *made_line(const Scratch *scratch, Made made);
const char *write_made(const Scratch *scratch, const char *name, const Made *made, size_t count);
#define TRACES(scratch, name, ...)                                                                 \
    write_made(scratch, name, (Made[]){__VA_ARGS__}, sizeof((Made[]){__VA_ARGS__}) / sizeof(Made))

/* A member of the last line of --json. */
double summary_real(const Run *run, const char *key);
void assert_close(double value, double expected);
void assert_exit(const Run *run, int code, const char *message);

/* "problems" has L1/right, L1/wrong, L2/broken, L2/unsolved and L2/z_right, of three workloads
 * each, and L2/unreadable. "solutions" has what their names say. */
void write_tree(const Scratch *scratch);
extern const char right_solution[];
#define QUICK "--device=cpu", "--iterations=5", "--warmup=1"
/* Runs the suite of write_tree, with its results in the scratch folder's output. */
#define SUITE(scratch, output, ...)                                                                \
    SOLRUN(scratch, "suite", scratch_path(scratch, "problems"), "--solutions",                     \
           scratch_path(scratch, "solutions"), "-o", scratch_path(scratch, output), QUICK,         \
           __VA_ARGS__)
/* A line "problem: status..." for each problem of a suite's folder. */
const char *verdicts(const Scratch *scratch, const char *output);
extern const char tree_verdicts[];
/* The same verdicts, and the same cohort to the byte. */
void assert_same_suite(const Scratch *scratch, const char *one, const char *other);

/* The flag for a spec that suits any CPU, so that an empty cache costs no calibration. */
const char *spec_flag(const Scratch *scratch);

/* Under "all": a FlashInfer-Bench "set", a SOL-ExecBench tree "data" and a KernelBench tree "kb",
 * each with one problem, and with solutions where its users keep them. */
void write_benchmarks(const Scratch *scratch);
