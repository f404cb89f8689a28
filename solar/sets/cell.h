/* A cell is the integer points of a box that satisfy some affine rows. Besides its axes it may have
 * derived variables, each a function of other variables: a floored quotient, or a lookup in data.
 * Because they are functions, counting all variables counts the axes, and a cell's complement is
 * had by negating its bounds and rows. Most axes occur in no row, and cost next to nothing.
 *
 * Stored cells are immutable. One is changed in a CellBuffer, and stored again with cell_keep. */
#pragma once

#include "solar/sets/lookup.h"

enum { MAX_AXES = 26, MAX_VARS = 64, MAX_ROWS = 64 };

typedef struct Var {
    int64_t lo, hi;       /* Closed. These constrain a derived variable too. */
    const Affine *source; /* NULL unless derived: source // divisor, or lookup at source. */
    int64_t divisor;
    const Lookup *lookup;
} Var;

typedef struct Cell {
    int rank, nvars, nrows;
    bool empty;
    uint8_t axes[MAX_AXES]; /* The variable of each axis. */
    VarMask live, derived;  /* The variables in use, and those of them that are derived. */
    Var *vars;
    Affine *rows;
} Cell;

typedef struct CellBuffer {
    Cell cell;
    Var vars[MAX_VARS];
    Affine rows[MAX_ROWS];
} CellBuffer;

/* cell.c */
/* Copies a cell into the buffer; NULL gives the one point of rank 0. */
Cell *cell_open(CellBuffer *buffer, const Cell *from);
/* Overwrites a cell that is open. */
void cell_assign(Cell *cell, const Cell *from);
/* Simplifies and stores the cell. Returns NULL if it is found empty, or was spoilt by overflow. */
const Cell *cell_keep(Algebra *z, Cell *cell);
const Cell *cell_copy(Arena *arena, const Cell *cell, bool deep);
int cell_add_var(Algebra *z, Cell *cell, Wide lo, Wide hi);
void cell_add_axis(Algebra *z, Cell *cell, int64_t lo, int64_t hi);
void cell_add_row(Algebra *z, Cell *cell, const Affine *row);
void cell_remove_row(Cell *cell, int row);
/* Adds the rows lo <= form and form <= hi, where the variables' bounds do not imply them. */
void cell_confine(Algebra *z, Cell *cell, const Affine *form, Wide lo, Wide hi);
WideRange cell_range(const Cell *cell, const Affine *form);
/* Both replace form by the result, adding a derived variable only if they must. */
void cell_divide(Algebra *z, Cell *cell, Affine *form, int64_t divisor);
void cell_look_up(Algebra *z, Cell *cell, Affine *form, const Lookup *lookup);
/* Replaces a variable in all rows and sources. */
void cell_substitute(Algebra *z, Cell *cell, int var, const Affine *value);
/* The variables that occur in a source. */
VarMask cell_sources(const Cell *cell);
VarMask cell_used(const Cell *cell);
/* Adds to the mask the derived variables that depend on it. */
VarMask cell_dependents(const Cell *cell, VarMask mask);
/* The variables that rows and sources connect with var. */
VarMask cell_component(const Cell *cell, int var);
/* Drops the other variables and their rows. The mask must be whole components. */
void cell_restrict(Cell *cell, VarMask mask);

static inline bool cell_is_box(const Cell *cell)
{
    return !cell->nrows && !cell->derived;
}

static inline int64_t var_length(const Var *var)
{
    return var->hi - var->lo + 1;
}

/* simplify.c: tightens bounds, drops what is implied and finds most empty cells. False if empty. */
bool cell_simplify(Algebra *z, Cell *cell);

/* eliminate.c: one-to-one changes of variables, which only touch those in the mask. */
/* Makes a quotient a plain variable, tied to its source by a new remainder, which it returns. */
int cell_release(Algebra *z, Cell *cell, int var);
/* Uses an equality to remove a variable, or to come nearer to that. False if there is none to use.
 */
bool cell_solve(Algebra *z, Cell *cell, VarMask removable);

/* project.c: replaces the cell by its image under the forms, which become its axes, and returns -1.
 * Or spoils it and returns a short variable, if the image is better taken for each value of that.
 */
int cell_map(Algebra *z, Cell *cell, const Affine *forms, int nforms);

/* gather.c: removes the variables of a component that are not among the axes, by walking it. */
void cell_gather(Algebra *z, Cell *cell, VarMask group, VarMask axes);
void cell_list_runs(Algebra *z, const Cell *cell, const Affine *position, int last, RunList *runs);
void cell_require_member(Algebra *z, Cell *cell, Affine position, const Lookup *members);

/* count.c */
void cell_count(Algebra *z, const Cell *cell, mpz_ptr count);
/* polygon.c: of two plain variables and the rows on them, none an equality. */
Wide polygon_count(const Cell *cell, int x, int y);

/* memo.c: a place, NULL at first, for the count of a group or for its image under a form. */
void **cell_memo(Algebra *z, const Cell *group, const Affine *image);

/* walk.c: visits every point of a cell, a run of values of the variable last at a time. last is -1
 * or a variable that the cell can run along. Stops when the budget is spent. */
typedef void (*RunVisitor)(const int64_t *values, int64_t lo, int64_t hi, void *context);
/* True for a plain variable that no source holds, except those of decided memberships. */
bool cell_can_run_along(const Cell *cell, int var);
int cell_longest_run_var(const Cell *cell, VarMask mask);
/* At most so many points are visited in walking a component. */
double cell_walk_size(const Cell *cell, VarMask group);
void cell_walk(Algebra *z, const Cell *cell, int last, RunVisitor visit, void *context);
