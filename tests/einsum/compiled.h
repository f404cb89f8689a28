/* Compiling text in tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "einsum/compile.h"
#include "einsum/ir/sizes.h"

/* Gives each test an arena as its state. */
int arena_setup(void **state);
int arena_teardown(void **state);
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, arena_setup, arena_teardown)

/* The first kernel of the text, which must compile. */
const Kernel *compile_text(Arena *arena, const char *text);
/* All that the compiler says about the text, as the file k.ein. */
const char *compile_messages(Arena *arena, const char *text);
/* The text of tests/kernels/NAME.ein. */
const char *kernel_text(Arena *arena, const char *name);
/* dims is such as "M=4 N=8". Returns NULL on failure. */
Sizes *bind_dims(Arena *arena, const Kernel *kernel, const char *dims, Diag *diag);
