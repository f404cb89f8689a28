/* A write that leaves an element of an inout as it was is no write. */
#pragma once

#include "einsum/work/dependence.h"

/* The test, over a statement's points, that it may change the element that it writes. The test is
 * made by and and or from guards and from bool(v[...]) for a var v, which stands for "a statement
 * before this one has written that element of v since v was defined". It is NULL if it always
 * holds. */
const Expr *change_test(const Dependence *deps, const Stmt *stmt);
