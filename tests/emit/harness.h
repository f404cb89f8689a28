/* Builds emitted code into libraries, runs them and compares the results with the interpreter's. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "einsum/emit/emit.h"
#include "tests/emit/cases.h"

enum { EXIT_SKIPPED = 77 };

bool have_nvcc(void);
bool have_gpu(void);

/* A scratch folder and an arena, for a whole test program. */
void harness_open(void);
void harness_close(void);
/* A path in the scratch folder. */
const char *harness_path(const char *name);

const Kernel *kernel_from_text(const char *text);
/* The kernel that a Case names. */
const Kernel *kernel_named(const char *name);

/* Compiles text with warnings as errors, and fails the test if that does not work. */
void assert_compiles(const char *text, EmitTarget target);
bool interpreter_accepts(const Kernel *kernel, const char *given);
/* Builds the kernel, then compares on one case, with locals in whole and in small parts. */
void assert_agrees(const Kernel *kernel, EmitTarget target, const Case *run);
/* Builds the kernel as C and returns the error of a run, without asking the interpreter. */
const char *error_at_sizes(const Kernel *kernel, const char *given);
/* Runs a test for each of the cases, and returns the number that failed. */
int run_all_cases(EmitTarget target);
