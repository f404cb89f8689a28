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

typedef struct SetCell {
    int rank, nvars, nrows;
    bool empty;
    uint8_t axes[MAX_AXES]; /* The variable of each axis. */
    VarMask live, derived;  /* The variables in use, and those of them that are derived. */
    Var *vars;
    Affine *rows;
} SetCell;

typedef struct CellBuffer {
    SetCell cell;
    Var vars[MAX_VARS];
    Affine rows[MAX_ROWS];
} CellBuffer;

/* cell.c */
/* Copies a cell into the buffer; NULL gives the one point of rank 0. */
SetCell *cell_open(CellBuffer *buffer, const SetCell *from);
/* Overwrites a cell that is open. */
void cell_assign(SetCell *cell, const SetCell *from);
/* Simplifies an open cell and stores it in the arena. Returns NULL if it is found empty; or if
 * overflow is set, which then turns into gave_up, so that a wrong cell is dropped whole. */
const SetCell *cell_keep(Algebra *z, SetCell *cell);
/* Lookups are shared, and so are the sources unless deep. */
const SetCell *cell_copy(Arena *arena, const SetCell *cell, bool deep);
/* Returns a new plain variable over [lo, hi]. It is hidden: no axis names it. */
int cell_add_var(Algebra *z, SetCell *cell, Wide lo, Wide hi);
/* Appends an axis over [lo, hi]. The rank must be below MAX_AXES. */
void cell_add_axis(Algebra *z, SetCell *cell, int64_t lo, int64_t hi);
/* Keeps the points at which the row holds. */
void cell_add_row(Algebra *z, SetCell *cell, const Affine *row);
/* The last row takes its place. */
void cell_remove_row(SetCell *cell, int row);
/* Keeps the points with lo <= form <= hi. Adds no row that the variables' bounds imply. */
void cell_confine(Algebra *z, SetCell *cell, const Affine *form, Wide lo, Wide hi);
/* The least and greatest value over the variables' bounds. Rows are ignored, so it may be wider
 * than the form's range over the cell. */
WideRange cell_range(const SetCell *cell, const Affine *form);
/* Replace form by floor(form / divisor), for a positive divisor, or by the lookup at form. The
 * points stay the same: a variable is added only if it must be, and is a function of the others. */
void cell_divide(Algebra *z, SetCell *cell, Affine *form, int64_t divisor);
void cell_look_up(Algebra *z, SetCell *cell, Affine *form, const Lookup *lookup);
/* Replaces a variable in all rows and sources. Its bounds, and removing it, are the caller's. */
void cell_substitute(Algebra *z, SetCell *cell, int var, const Affine *value);
/* The variables that occur in a source. */
VarMask cell_sources(const SetCell *cell);
/* Those that occur in a source or a row. */
VarMask cell_used(const SetCell *cell);
/* Adds to the mask the derived variables that depend on it. */
VarMask cell_dependents(const SetCell *cell, VarMask mask);
/* The group of var: the variables that rows and sources connect with it. No constraint spans two
 * groups, so a cell is the product of its groups. */
VarMask cell_component(const SetCell *cell, int var);
/* Drops the other variables and their rows. The mask must be whole groups. */
void cell_restrict(SetCell *cell, VarMask mask);

static inline bool cell_is_box(const SetCell *cell)
{
    return !cell->nrows && !cell->derived;
}

static inline int64_t var_length(const Var *var)
{
    return var->hi - var->lo + 1;
}

/* simplify.c: keeps the points, but tightens bounds and drops what is implied. False if the cell is
 * proved empty, or on overflow. True proves nothing, unless the cell is now a box. */
bool cell_simplify(Algebra *z, SetCell *cell);

/* eliminate.c: one-to-one changes of variables, which keep the count. */
/* Makes the quotient q = s // d a plain variable, by s = d q + r for a new r in [0, d), which it
 * returns. Each point has exactly one such q and r. */
int cell_release(Algebra *z, SetCell *cell, int var);
/* Removes a removable variable whose coefficient in an equality is 1 or -1, or else makes the
 * coefficients of an equality smaller. False, with nothing changed, if it can do neither. */
bool cell_solve(Algebra *z, SetCell *cell, VarMask removable);

/* project.c: replaces an open cell by its image {forms(p) : p in cell}, with an axis for each form,
 * and returns -1; cell_keep must follow. The image is exact, or a subset if a walk gives up. If it
 * is better taken for each value of some short variable, returns that variable, and the cell must
 * be discarded. */
int cell_map(Algebra *z, SetCell *cell, const Affine *forms, int nforms);

/* gather.c: projects a group onto those of its variables that are axes, by walking its points and
 * requiring membership of the places that they hit. Exact; a walk cut short leaves a subset. */
void cell_gather(Algebra *z, SetCell *cell, VarMask group, VarMask axes);
/* Adds the values of position at the cell's points. last is -1, or has the coefficient 1 in it. */
void cell_list_runs(Algebra *z, const SetCell *cell, const Affine *position, int last,
                    RunList *runs);
/* Keeps the points whose position is a member. */
void cell_require_member(Algebra *z, SetCell *cell, Affine position, const Lookup *members);

/* count.c: the number of points of a simplified cell; a lower bound on it if this gives up. */
void cell_count(Algebra *z, const SetCell *cell, mpz_ptr count);
/* polygon.c: exact, for a group of the two plain variables x and y without an equality. */
Wide polygon_count(const SetCell *cell, int x, int y);

/* memo.c: a place, NULL at first, for the count of a group or for its image under a form. Equal
 * groups share it, even in other cells, so only an exact result may be stored. */
void **cell_memo(Algebra *z, const SetCell *group, const Affine *image);

/* walk.c: visits each point of a simplified cell once, or only some if the budget runs out. last is
 * a variable to run along, which takes all of [lo, hi] in one visit; or -1, and lo = hi = 0. */
typedef void (*RunVisitor)(const int64_t *values, int64_t lo, int64_t hi, void *context);
/* True if the values of a plain variable come in runs once the others are fixed: only memberships
 * depend on it, each decided, used by nothing, and with the coefficient 1 for it. */
bool cell_can_run_along(const SetCell *cell, int var);
/* The longest such variable in the mask, or -1. */
int cell_longest_run_var(const SetCell *cell, VarMask mask);
/* An upper bound on the points that a walk of the group visits. */
double cell_walk_size(const SetCell *cell, VarMask group);
void cell_walk(Algebra *z, const SetCell *cell, int last, RunVisitor visit, void *context);
