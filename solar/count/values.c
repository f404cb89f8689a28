/* The values of integer tensors, fetched when a count first needs them. */
#include "solar/count/counter.h"

static const Values *find_values(Counter *c, const Tensor *tensor)
{
    bool changes = tensor->role != ROLE_LET && c->reliance->nwriters[tensor->id] > 0;
    if (changes)
        return NULL;
    if (tensor->values || !c->source.get)
        return tensor->values;
    const Values *values = c->source.get(c->source.context, tensor);
    return values && values->basis == BASIS_SAMPLED && c->refuses_samples ? NULL : values;
}

static bool fetch(Counter *c, const Tensor *tensor)
{
    TensorState *state = &c->tensors[tensor->id];
    if (state->asked)
        return state->known;
    state->asked = true;
    const Values *values = find_values(c, tensor);
    state->lookup_basis = values ? values->basis : BASIS_LEAST;
    state->known = values != NULL;
    if (values && values->data)
        state->lookup = lookup_of_values(c->z.lasting, values->data, values->count);
    return state->known;
}

typedef struct Inquiry {
    Counter *c;
    bool known;
} Inquiry;

static bool inquire(const Expr *expr, void *context)
{
    Inquiry *inquiry = context;
    if (expr->kind == EXPR_READ && !fetch(inquiry->c, expr->tensor))
        inquiry->known = false;
    return inquiry->known && expr->uses & USES_DATA;
}

bool counter_knows(Counter *c, const Expr *expr)
{
    Inquiry inquiry = {c, true};
    if (expr->uses & USES_DATA)
        expr_walk(expr, inquire, &inquiry);
    return inquiry.known;
}
