/* Sets of integer points, as disjoint cells. Sets are values: no operation changes its operands. */
#pragma once

#include "solar/sets/cell.h"

/* A zeroed Set is empty and exact. One whose basis is least holds only some of its points. */
typedef struct Set {
    int count;
    Basis basis;
    const Cell **cells;
} Set;

static inline Basis basis_weaker(Basis a, Basis b)
{
    return a > b ? a : b;
}

/* For a set being built: adds a cell that meets none of the others. cell may be NULL. */
void set_append(Algebra *z, Set *set, const Cell *cell);
/* For a set being built: notes whether the algebra gave up since the last call. */
Set set_finish(Algebra *z, Set set);

Set set_box(Algebra *z, const Interval *box, int rank);
Set set_copy(Arena *arena, Set set);
Set set_union(Algebra *z, Set a, Set b);
/* Empty if b is only partly known. */
Set set_subtract(Algebra *z, Set a, Set b);
/* enumerate.c: the union or difference of two sets with cells, if it is best had by listing points.
 */
bool set_combine_enumerated(Algebra *z, Set a, Set b, bool subtract, Set *result);
/* Appends to result the points of the cell at which the forms give a point of set. */
void set_append_preimage(Algebra *z, Set *result, const Cell *cell, const Affine *forms, Set set);
/* The image of an open cell under the forms. */
Set set_of_image(Algebra *z, const Cell *cell, const Affine *forms, int nforms);
/* Adds a last axis. */
Set set_extend(Algebra *z, Set set, Interval range);
/* The points whose axis lies in the range. */
Set set_slice(Algebra *z, Set set, int axis, Interval range);
/* Holds every value of the axis. */
Interval set_range(Set set, int axis);

/* segments.c: some other axes whose values follow from those of the axes in the mask. */
uint32_t set_determined_axes(Algebra *z, Set set, uint32_t axes);

/* Returns the basis of the count, which is least if it is too low. */
Basis set_count(Algebra *z, Set set, mpz_ptr count);
/* True only where that is proved. */
bool set_is_empty(Algebra *z, Set set);
bool set_has_points(Algebra *z, Set set);
bool set_holds_box(Set set, const Interval *box, int rank);
/* A set that lies within limits, as one box if it is quickly seen to fill one; otherwise as it is.
 */
Set set_boxed(Algebra *z, Set set, const Interval *limits);
/* The points at the least value that the axis takes. */
Set set_first_along(Algebra *z, Set set, int axis);
