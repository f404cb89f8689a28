/* What the tests of this folder share: an arena, collected messages and a scratch folder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "einsum/support/diag.h"

typedef struct Fixture {
    Arena *arena;
    Diag diag;
    const char *folder;
} Fixture;

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Turns ' into ", so that JSON reads well in C. */
const char *quoted(Fixture *f, const char *text);
const Source *quoted_source(Fixture *f, const char *text);
/* Writes a file in the scratch folder, with its parents, and returns its path. */
const char *write_bytes(Fixture *f, const char *name, const void *bytes, size_t length);
const char *write_quoted(Fixture *f, const char *name, const char *text);

void assert_contains(const char *text, const char *part);
/* Something failed with a message that holds part. Forgets the messages. */
void assert_reported(Fixture *f, const char *part);
void assert_near(double value, double expected, double relative);

/* Tells the static analyser too that the test ends here if the pointer is NULL. */
#define MUST(pointer) ((__typeof__(pointer))must_exist((pointer), #pointer))
void *must_exist(const void *pointer, const char *what) __attribute__((returns_nonnull));
