/* Checks the declarations at the head of a kernel. */
#include <string.h>

#include "einsum/check/checker.h"

static void check_dim(Checker *c, const AstClause *ast)
{
    Expr *value = ast->expr ? check_constant(c, ast->expr, true, "a dim") : NULL;
    Symbol *symbol = scope_declare(c, ast->name);
    c->b.span = ast->name.span;
    symbol->kind = SYMBOL_DIM;
    symbol->dim = build_dim(&c->b, ast->name.text, value);
}

static void check_require(Checker *c, const AstExpr *ast)
{
    Kernel *kernel = c->b.kernel;
    Expr *condition = check_constant(c, ast, false, "a requirement");
    if (condition && condition->type != FMT_BOOL)
        diag_error(c->diag, ast->span, "a requirement is a comparison, such as K %% 16 == 0");
    else if (condition)
        ARENA_PUSH(c->b.arena, kernel->requires, kernel->nrequires, condition);
}

static void check_setting(Checker *c, const AstDecl *ast)
{
    if (strcmp(ast->setting.text, "precision") != 0) {
        static const char *const starts[] = {"dim",   "require",   "input", "output",
                                             "inout", "precision", "let",   "var"};
        diag_error(c->diag, ast->setting.span, "'%s' starts no declaration", ast->setting.text);
        DIAG_SUGGEST(c->diag, ast->setting.text, i, COUNT_OF(starts), starts[i]);
        return;
    }
    for (Precision p = PRECISION_DEFAULT; p <= PRECISION_STRICT; p++) {
        if (strcmp(ast->value.text, precision_names[p]) == 0) {
            c->b.kernel->precision = p;
            return;
        }
    }
    diag_error(c->diag, ast->value.span, "the precision is 'default', 'tf32' or 'strict'");
}

static bool check_values(Checker *c, const AstAttr *ast, Tensor *tensor)
{
    AstRange range = ast->range;
    tensor->least =
        range.lo ? check_constant(c, range.lo, true, "a range of values") : build_integer(&c->b, 0);
    tensor->limit = check_constant(c, range.hi, true, "a range of values");
    return tensor->least && tensor->limit;
}

static bool check_distinct(Checker *c, const AstAttr *ast, Tensor *tensor)
{
    if (ast->name.text && (strcmp(ast->name.text, "row") != 0 || tensor->rank == 0))
        return diag_fail(c->diag, ast->span,
                         "write 'distinct', or 'distinct(row)' for the last axis");
    tensor->distinct = ast->name.text ? DISTINCT_ROW : DISTINCT_ALL;
    return true;
}

static bool check_scaled(Checker *c, const AstAttr *ast, Tensor *tensor)
{
    const Symbol *symbol = scope_use(c, ast->name);
    if (!symbol)
        return false;
    Tensor *scale = symbol->tensor;
    if (!scale || scale->role != ROLE_INPUT || scale->scale || tensor->role != ROLE_INPUT)
        return diag_fail(c->diag, ast->span,
                         "only an input can be scaled, and only by a plain input");
    if (scale->rank != tensor->rank || ast->args.count != tensor->rank)
        return diag_fail(c->diag, ast->span,
                         "'%s' has %d axes, so its scale needs as many, and a block size for each",
                         tensor->name, tensor->rank);
    tensor->block = ARENA_ARRAY(c->b.arena, Expr *, tensor->rank);
    for (int i = 0; i < tensor->rank; i++)
        if (!(tensor->block[i] = check_constant(c, ast->args.items[i], true, "a block size")))
            return false;
    tensor->scale = scale;
    return true;
}

static bool find_generator(Checker *c, const AstAttr *ast, GeneratorKind *kind)
{
    static const char *const names[] = {
        [GEN_NORMAL] = "normal", [GEN_UNIFORM] = "uniform", [GEN_OFFSETS] = "offsets"};
    *kind = GEN_CONSTANT;
    if (ast->kind == ATTR_VALUE)
        return true;
    for (*kind = GEN_NORMAL; *kind <= GEN_OFFSETS; ++*kind)
        if (strcmp(ast->name.text, names[*kind]) == 0 &&
            ast->args.count == (*kind == GEN_UNIFORM ? 2 : 1))
            return true;
    return diag_fail(c->diag, ast->span,
                     "a generator is normal(s), uniform(a, b) or offsets(total)");
}

static bool check_generator(Checker *c, const AstAttr *ast, Tensor *tensor)
{
    Generator *generator = &tensor->generator;
    bool integer = formats[tensor->format].integer;
    if (generator->kind != GEN_DEFAULT)
        return diag_fail(c->diag, ast->span, "'%s' already says how it is generated", tensor->name);
    if (!find_generator(c, ast, &generator->kind))
        return false;
    if (generator->kind == GEN_NORMAL && integer)
        return diag_fail(c->diag, ast->span, "'normal' needs a real format");
    if (generator->kind == GEN_OFFSETS && (!integer || tensor->rank != 1))
        return diag_fail(c->diag, ast->span, "'offsets' needs an integer tensor with one axis");
    integer &= tensor->format != FMT_BOOL;
    for (int i = 0; i < ast->args.count; i++)
        if (!(generator->args[i] = check_constant(c, ast->args.items[i], integer, "a generator")))
            return false;
    return true;
}

static bool check_attr(Checker *c, const AstAttr *ast, Tensor *tensor)
{
    if (tensor->role == ROLE_OUTPUT)
        return diag_fail(c->diag, ast->span, "this describes an input, and '%s' is an output",
                         tensor->name);
    bool counts = ast->kind == ATTR_IN || ast->kind == ATTR_DISTINCT;
    if (counts && format_arithmetic(tensor->format) != FMT_I64)
        return diag_fail(c->diag, ast->span,
                         "'in' and 'distinct' describe integer tensors; a real one "
                         "takes '~ uniform(a, b)'");
    switch (ast->kind) {
    case ATTR_IN:
        return check_values(c, ast, tensor);
    case ATTR_DISTINCT:
        return check_distinct(c, ast, tensor);
    case ATTR_SCALED:
        return check_scaled(c, ast, tensor);
    default:
        return check_generator(c, ast, tensor);
    }
}

static bool check_attrs(Checker *c, const AstDecl *ast, Tensor *tensor)
{
    for (int i = 0; i < ast->attrs.count; i++)
        if (!check_attr(c, ast->attrs.items[i], tensor))
            return false;
    if (tensor->generator.kind == GEN_OFFSETS && !tensor->limit) {
        tensor->least = build_integer(&c->b, 0);
        tensor->limit =
            build_call(&c->b, FN_ADD, tensor->generator.args[0], build_integer(&c->b, 1));
    }
    if (tensor->distinct && !tensor->limit)
        return diag_fail(c->diag, tensor->span, "'%s' is distinct, so it needs 'in' and a range",
                         tensor->name);
    return true;
}

static bool check_type(Checker *c, const AstDecl *ast, FormatId *format, Expr **shape)
{
    bool valid = format_find(ast->format.text, format);
    if (!valid) {
        diag_error(c->diag, ast->format.span, "there is no format '%s'", ast->format.text);
        NearMiss miss = {.word = ast->format.text};
        for (FormatId f = FMT_COUNT; f-- > 0;) {
            near_miss_offer(&miss, formats[f].name);
            near_miss_offer(&miss, formats[f].long_name);
        }
        diag_near_miss(c->diag, &miss);
    }
    if (ast->shape.count > MAX_RANK)
        return diag_fail(c->diag, ast->span, "a tensor has at most %d axes", MAX_RANK);
    for (int i = 0; i < ast->shape.count; i++)
        valid &= (shape[i] = check_constant(c, ast->shape.items[i], true, "a size")) != NULL;
    return valid;
}

static void check_tensors(Checker *c, const AstDecl *ast)
{
    FormatId format;
    Expr *shape[MAX_RANK];
    bool valid = check_type(c, ast, &format, shape);
    for (int i = 0; i < ast->names.count && c->diag->errors < MOST_ERRORS; i++) {
        const AstName *name = ast->names.items[i];
        Tensor *tensor = NULL;
        if (valid) {
            c->b.span = name->span;
            tensor = build_external(&c->b, name->text, ast->role, format, ast->shape.count, shape);
            valid = check_attrs(c, ast, tensor);
        }
        Symbol *symbol = scope_declare(c, *name);
        symbol->kind = valid ? SYMBOL_TENSOR : SYMBOL_BROKEN;
        symbol->tensor = tensor;
    }
}

void check_decl(Checker *c, const AstDecl *ast)
{
    switch (ast->kind) {
    case DECL_DIMS:
        for (int i = 0; i < ast->dims.count && c->diag->errors < MOST_ERRORS; i++)
            check_dim(c, ast->dims.items[i]);
        break;
    case DECL_REQUIRE:
        check_require(c, ast->condition);
        break;
    case DECL_TENSORS:
        check_tensors(c, ast);
        break;
    case DECL_SETTING:
        check_setting(c, ast);
        break;
    }
}
