#include "solar/sets/algebra.h"

#include <stdlib.h>

Affine affine_constant(int64_t constant)
{
    return (Affine){.constant = constant};
}

Affine affine_var(int var)
{
    return (Affine){.mask = VAR_BIT(var), .nterms = 1, .var = {(uint8_t)var}, .coef = {1}};
}

int64_t affine_coef(const Affine *form, int var)
{
    for (int i = 0; i < form->nterms; i++)
        if (form->var[i] == var)
            return form->coef[i];
    return 0;
}

int64_t affine_remove(Affine *form, int var)
{
    int64_t coef = 0;
    int kept = 0;
    for (int i = 0; i < form->nterms; i++) {
        if (form->var[i] == var) {
            coef = form->coef[i];
        } else {
            form->var[kept] = form->var[i];
            form->coef[kept++] = form->coef[i];
        }
    }
    form->nterms = (uint8_t)kept;
    form->mask &= ~VAR_BIT(var);
    return coef;
}

void affine_add_term(Algebra *z, Affine *form, Wide coef, int var)
{
    if (form->mask & VAR_BIT(var))
        coef += affine_remove(form, var);
    if (coef == 0)
        return;
    if (form->nterms == MAX_TERMS) {
        z->overflow = true;
        return;
    }
    int i = form->nterms++;
    for (; i > 0 && form->var[i - 1] > var; i--) {
        form->var[i] = form->var[i - 1];
        form->coef[i] = form->coef[i - 1];
    }
    form->var[i] = (uint8_t)var;
    form->coef[i] = algebra_narrow(z, coef);
    form->mask |= VAR_BIT(var);
}

void affine_add(Algebra *z, Affine *form, int64_t factor, const Affine *other)
{
    form->constant = algebra_narrow(z, form->constant + (Wide)factor * other->constant);
    for (int i = 0; i < other->nterms; i++)
        affine_add_term(z, form, (Wide)factor * other->coef[i], other->var[i]);
}

void affine_scale(Algebra *z, Affine *form, int64_t factor)
{
    form->constant = algebra_narrow(z, (Wide)factor * form->constant);
    if (factor == 0)
        form->mask = form->nterms = 0;
    for (int i = 0; i < form->nterms; i++)
        form->coef[i] = algebra_narrow(z, (Wide)factor * form->coef[i]);
}

void affine_substitute(Algebra *z, Affine *form, int var, const Affine *value)
{
    if (form->mask & VAR_BIT(var))
        affine_add(z, form, affine_remove(form, var), value);
}

int affine_parallel(const Affine *a, const Affine *b)
{
    if (a->mask != b->mask)
        return 0;
    int sign = a->nterms && a->coef[0] != b->coef[0] ? -1 : 1;
    for (int i = 0; i < a->nterms; i++)
        if (a->coef[i] != sign * b->coef[i])
            return 0;
    return sign;
}

int64_t affine_gcd(const Affine *form, int64_t start)
{
    int64_t gcd = start;
    for (int i = 0; i < form->nterms && gcd != 1; i++)
        gcd = integer_gcd(gcd, llabs(form->coef[i]));
    return gcd;
}
