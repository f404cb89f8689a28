/* Views as strides over storage. A window's subscripts give a flat offset, and dividing that by the
 * layout's strides gives coordinates; the ranges of the variables remove nearly every division. */
#include "einsum/lower/graph/graph.h"

int64_t window_size(const Window *window)
{
    int64_t size = 1;
    for (int i = 0; i < window->rank; i++)
        if (window->shape[i] == 0)
            return 0;
    for (int i = 0; i < window->rank; i++)
        size *= window->shape[i];
    return size;
}

int64_t window_extent(const Window *window, int axis)
{
    return axis < window->rank ? window->shape[axis] : 1;
}

/* Stores the axes that move through the storage, by falling stride, and returns their number. */
static int moving_axes(const Window *window, int axes[MAX_RANK])
{
    int count = 0;
    for (int i = 0; i < window->rank; i++) {
        if (window->shape[i] == 1 || (window->strides[i] == 0 && window->shape[i] != 0))
            continue;
        int at = count++;
        for (; at > 0 && window->strides[axes[at - 1]] < window->strides[i]; at--)
            axes[at] = axes[at - 1];
        axes[at] = i;
    }
    return count;
}

Window window_compact(const Window *window)
{
    int axes[MAX_RANK];
    Window compact = {.rank = moving_axes(window, axes), .offset = window->offset};
    for (int i = 0; i < compact.rank; i++) {
        compact.shape[i] = window->shape[axes[i]];
        compact.strides[i] = window->strides[axes[i]];
    }
    return compact;
}

Window window_row_major(const Window *window)
{
    Window dense = *window;
    int64_t stride = 1;
    dense.offset = 0;
    for (int i = dense.rank - 1; i >= 0; i--) {
        dense.strides[i] = stride;
        stride *= window_size(window) ? dense.shape[i] : 1;
    }
    return dense;
}

bool window_is_nested(const Window *window)
{
    Window compact = window_compact(window);
    int64_t reach = 0;
    for (int i = compact.rank - 1; i >= 0; i--) {
        if (compact.strides[i] <= reach)
            return false;
        reach += (compact.shape[i] - 1) * compact.strides[i];
    }
    return window_size(&compact) == window_size(window);
}

Point window_formals(Terms *t, const Window *window)
{
    Point formals = {.rank = window->rank};
    for (int i = 0; i < window->rank; i++)
        formals.at[i] = term_variable(t, i, window->shape[i]);
    return formals;
}

Term *window_offset(Terms *t, const Window *window, const Point *point)
{
    Term *flat = term_integer(t, window->offset);
    for (int i = 0; i < window->rank; i++)
        flat = term_add_scaled(t, flat, point->at[i], window->strides[i]);
    return flat;
}

bool window_equal(const Window *a, const Window *b)
{
    if (a->rank != b->rank || a->offset != b->offset)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->shape[i] != b->shape[i] || a->strides[i] != b->strides[i])
            return false;
    return true;
}

Point window_unravel(Terms *t, const Window *window, Term *position)
{
    Window dense = window_row_major(window);
    Point point = {.rank = dense.rank};
    for (int i = 0; i < dense.rank; i++)
        point.at[i] =
            term_remainder(t, term_quotient(t, position, dense.strides[i]), MAX(dense.shape[i], 1));
    return point;
}

Point window_coordinates(Terms *t, const Window *window, const Window *layout)
{
    Point formals = window_formals(t, window);
    if (window_equal(window, layout))
        return formals;
    return window_unravel(t, layout, window_offset(t, window, &formals));
}

Term *term_at(Terms *t, Term *term, const Point *point)
{
    Term *images[MAX_VARIABLES] = {0};
    for (int i = 0; i < point->rank; i++)
        images[i] = point->at[i];
    return term_substitute(t, term, images);
}

Term *window_invert(Terms *t, const Window *window, const Window *layout, Point *subscripts)
{
    /* The offset is divided inside the window's bounding box, where the ranges are tight. */
    Point coordinates = window_coordinates(t, window, layout), formals = window_formals(t, layout);
    Point in_box = formals, from_corner = formals;
    Term *inside = term_bool(t, true);
    for (int i = 0; i < layout->rank; i++) {
        INVARIANT(coordinates.at[i]);
        int64_t begin = coordinates.at[i]->least, end = coordinates.at[i]->most + 1;
        in_box.at[i] = term_shift(t, term_variable(t, i, end - begin), begin);
        from_corner.at[i] = term_shift(t, formals.at[i], -begin);
        inside = term_and(t, inside, term_within(t, formals.at[i], begin, end));
    }
    Term *rest = term_shift(t, window_offset(t, layout, &in_box), -window->offset);
    Term *found = term_bool(t, true);
    int axes[MAX_RANK], count = moving_axes(window, axes);
    *subscripts = window_formals(t, window);
    for (int i = 0; i < count; i++) {
        Term *subscript = term_quotient(t, rest, window->strides[axes[i]]);
        rest = term_remainder(t, rest, window->strides[axes[i]]);
        found = term_and(t, found, term_within(t, subscript, 0, window->shape[axes[i]]));
        Term *reduced = term_remainder(t, subscript, window->shape[axes[i]]);
        subscript = reduced->size < subscript->size ? reduced : subscript;
        subscripts->at[axes[i]] = term_at(t, subscript, &from_corner);
    }
    found = term_and(t, found, term_is_zero(t, rest));
    return term_and(t, inside, term_at(t, found, &from_corner));
}

bool window_split_axis(Window *window, int axis, int64_t inner)
{
    if (window->rank == MAX_RANK)
        return false;
    for (int i = window->rank++; i > axis; i--) {
        window->shape[i] = window->shape[i - 1];
        window->strides[i] = window->strides[i - 1];
    }
    window->shape[axis] /= inner;
    window->strides[axis] *= inner;
    window->shape[axis + 1] = inner;
    return true;
}
