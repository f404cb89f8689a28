/* Checks the statements that take whole tensors: the intrinsics and with_scale. */
#include <string.h>

#include "einsum/check/checker.h"

/* A tensor named without subscripts, whose axes all run from 0 to a constant. */
static Tensor *check_whole(Checker *c, const AstExpr *call, int position)
{
    const AstExpr *ast = call->args.items[position];
    bool named = ast->kind == AST_NAME && !ast->args.count;
    Symbol *symbol = named ? scope_use(c, ast->name) : NULL;
    if (named && !symbol)
        return NULL;
    Tensor *tensor = symbol ? symbol->tensor : NULL;
    if (!tensor || !tensor->rank || tensor->scale)
        return diag_fail_null(c->diag, ast->span,
                              "'%s' takes the name of a whole, unscaled tensor here",
                              call->name.text);
    symbol->read = true;
    bool plain = !tensor->definition || !tensor->definition->domain.nguards;
    for (int i = 0; i < tensor->rank; i++) {
        const Index *axis = tensor->axes[i];
        plain &= axis->lo->kind == EXPR_INTEGER && axis->lo->integer == 0 && !axis->hi->uses;
    }
    if (!plain) {
        diag_error(c->diag, ast->span, "'%s' needs axes that run from 0 to a fixed size",
                   call->name.text);
        diag_note(c->diag, tensor->span, "declared here");
        return NULL;
    }
    if (c->nindices + tensor->rank > MAX_INDICES)
        return diag_fail_null(c->diag, ast->span, "more than %d indices are in scope", MAX_INDICES);
    return tensor;
}

static bool find_intrinsic(Checker *c, const AstStmt *ast, IntrinsicId *intrinsic)
{
    const AstExpr *call = ast->value;
    if (call->kind != AST_CALL || !intrinsic_find(call->name.text, intrinsic)) {
        diag_error(c->diag, call->span,
                   "only an intrinsic, such as topk, sort or fft, has several "
                   "results");
        if (call->name.text)
            DIAG_SUGGEST(c->diag, call->name.text, i, INTRINSIC_COUNT, intrinsics[i].name);
        return false;
    }
    const Intrinsic *row = &intrinsics[*intrinsic];
    int nargs = row->noperands + row->sized;
    if (call->args.count != nargs || ast->names.count != row->nresults)
        return diag_fail(c->diag, ast->span, "'%s' takes %d argument%s and has %d results",
                         row->name, nargs, nargs == 1 ? "" : "s", row->nresults);
    return true;
}

static Stmt *check_intrinsic(Checker *c, const AstStmt *ast)
{
    IntrinsicId intrinsic;
    if (!find_intrinsic(c, ast, &intrinsic))
        return NULL;
    const Intrinsic *row = &intrinsics[intrinsic];
    Tensor *operands[2] = {0};
    const char *names[2] = {0};
    Expr *length = NULL;
    for (int i = 0; i < row->noperands; i++) {
        if (!(operands[i] = check_whole(c, ast->value, i)))
            return NULL;
        if (operands[i]->rank != operands[0]->rank)
            return diag_fail_null(c->diag, ast->value->span, "the operands of '%s' differ in rank",
                                  row->name);
    }
    if (row->sized &&
        !(length = check_constant(c, ast->value->args.items[row->noperands], true, "a length")))
        return NULL;
    for (int i = 0; i < row->nresults; i++)
        names[i] = ((const AstName *)ast->names.items[i])->text;
    c->b.span = ast->span;
    return build_intrinsic(&c->b, intrinsic, operands, length, names);
}

void check_unpack(Checker *c, const AstStmt *ast)
{
    Stmt *stmt = check_intrinsic(c, ast);
    for (int i = 0; i < ast->names.count; i++) {
        Symbol *symbol = scope_declare(c, *(const AstName *)ast->names.items[i]);
        if (stmt) {
            symbol->kind = SYMBOL_TENSOR;
            symbol->tensor = stmt->results[i];
            symbol->tensor->span = symbol->name.span;
            symbol->may_go_unread = true;
        }
    }
}

bool is_with_scale(const AstExpr *ast)
{
    return ast->kind == AST_CALL && strcmp(ast->name.text, "with_scale") == 0;
}

/* let x = with_scale(q, s, n) is let x[..., k] = block_scale(q[..., k], s[..., k // n]). */
Tensor *check_with_scale(Checker *c, const AstStmt *ast)
{
    const AstExpr *call = ast->value;
    if (call->args.count != 3)
        return diag_fail_null(c->diag, call->span,
                              "'with_scale' takes elements, scales and a block size");
    Tensor *elements = check_whole(c, call, 0), *scales = check_whole(c, call, 1);
    Expr *block = check_constant(c, call->args.items[2], true, "a block size");
    if (!elements || !scales || !block)
        return NULL;
    if (elements->rank != scales->rank)
        return diag_fail_null(c->diag, call->span, "'%s' and '%s' differ in rank", elements->name,
                              scales->name);
    Builder *b = &c->b;
    b->span = ast->span;
    Domain domain = {0};
    Expr *subscripts[MAX_RANK] = {0};
    for (int i = 0; i < elements->rank; i++) {
        const Index *axis = elements->axes[i];
        domain_add_index(b, &domain, build_index(b, axis->name, axis->lo, axis->hi));
        subscripts[i] = build_index_use(b, domain.indices[i]);
    }
    Expr *element = build_read(b, elements, subscripts), **last = &subscripts[elements->rank - 1];
    *last = build_call(b, FN_FLOOR_DIV, *last, block);
    return build_local(b, ast->name.text, ROLE_LET, domain,
                       build_call(b, FN_BLOCK_SCALE, element, build_read(b, scales, subscripts)));
}
