/* Follows the values that a workload fixes, such as beta = 0, through a kernel. Data is finite. */
#include "einsum/work/dependence.h"

static bool call_constant(const Dependence *deps, const Expr *call, double *value)
{
    const Function *row = &functions[call->function];
    double x = 1, y = 1;
    bool multiplies = call->function == FN_MUL || call->function == FN_BLOCK_SCALE;
    bool known = dependence_constant(deps, call->args[0], &x);
    *value = 0;
    if (known && x == 0 && (multiplies || call->function == FN_DIV))
        return true;
    if ((!known && !multiplies) || call->function == FN_OPAQUE)
        return false;
    if (call->nargs > 1 && !dependence_constant(deps, call->args[1], &y))
        return false;
    if (multiplies && y == 0)
        return true;
    if (row->signature == SIG_LOGIC)
        *value = (double)row->integer(x != 0, y != 0);
    else if (row->real)
        *value = row->real(x, y);
    return known && (row->real || row->signature == SIG_LOGIC);
}

bool dependence_constant(const Dependence *deps, const Expr *expr, double *value)
{
    if (!expr->uses) {
        *value = sizes_real(deps->sizes, expr);
        return true;
    }
    if (!deps->fixed)
        return false;
    switch (expr->kind) {
    case EXPR_READ:
        *value = deps->fixed[expr->tensor->id].constant;
        return deps->fixed[expr->tensor->id].is_constant;
    case EXPR_CALL:
        return call_constant(deps, expr, value);
    case EXPR_CAST:
        if (!dependence_constant(deps, expr->args[0], value))
            return false;
        *value = format_round(expr->format, *value);
        return true;
    case EXPR_SELECT:
        return dependence_constant(deps, expr->args[0], value) &&
               dependence_constant(deps, expr->args[*value != 0 ? 1 : 2], value);
    case EXPR_REDUCE:
        return expr->reduction == RED_SUM && dependence_constant(deps, expr->args[0], value) &&
               *value == 0;
    default:
        return false;
    }
}

bool dependence_vanishes(const Dependence *deps, const Expr *expr)
{
    double value;
    return deps->fixed && expr->kind != EXPR_READ && dependence_constant(deps, expr, &value) &&
           value == 0;
}

void dependence_fix(Dependence *deps, FixedValues *fixed)
{
    const Kernel *kernel = deps->sizes->kernel;
    deps->fixed = fixed;
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor->role == ROLE_LET && tensor->definition->target)
            fixed[i].is_constant =
                dependence_constant(deps, tensor->definition->value, &fixed[i].constant);
    }
}
