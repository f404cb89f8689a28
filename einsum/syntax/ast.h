/* The program as written: no name is resolved yet. */
#pragma once

#include "einsum/ir/ir.h"
#include "einsum/support/diag.h"

enum { MAX_EXPR_DEPTH = 1000, MAX_NAME_LENGTH = 4096, MAX_SYNTAX_ERRORS = 20 };

typedef struct AstList {
    int count;
    void **items;
} AstList;

typedef struct AstName {
    const char *text;
    Span span;
} AstName;

typedef struct AstExpr AstExpr;

/* lo is NULL where only one expression is written: a size, or the name of a range. */
typedef struct AstRange {
    AstExpr *lo, *hi;
} AstRange;

/* "name in range" as a binder; "expr" or "expr in range" as a guard; "name = expr" as a dim. */
typedef struct AstClause {
    AstName name;
    AstExpr *expr;
    AstRange range;
} AstClause;

typedef struct AstDomain {
    AstList binders, guards; /* Of AstClause. */
} AstDomain;

typedef enum AstExprKind {
    AST_INTEGER,
    AST_REAL,
    AST_NAME, /* args: its subscripts, if any. */
    AST_OPERATOR,
    AST_CALL,
    AST_REDUCE,
    AST_SELECT,
} AstExprKind;

struct AstExpr {
    AstExprKind kind;
    Span span;
    int depth;
    AstList args; /* Of AstExpr. */
    AstName name;
    AstDomain domain;
    union {
        int64_t integer;
        double real;
        FunctionId function;
    };
};

typedef enum AstAttrKind { ATTR_IN, ATTR_DISTINCT, ATTR_SCALED, ATTR_VALUE, ATTR_DRAW } AstAttrKind;

typedef struct AstAttr {
    AstAttrKind kind;
    Span span;
    AstName name;
    AstRange range;
    AstList args; /* Of AstExpr. */
} AstAttr;

typedef enum AstDeclKind { DECL_DIMS, DECL_REQUIRE, DECL_TENSORS, DECL_SETTING } AstDeclKind;

typedef struct AstDecl {
    AstDeclKind kind;
    Span span;
    AstList dims; /* Of AstClause. */
    AstExpr *condition;
    Role role;
    AstList names; /* Of AstName. */
    AstName format;
    AstList shape, attrs; /* Of AstExpr and of AstAttr. */
    AstName setting, value;
} AstDecl;

typedef enum AstStmtKind {
    AST_ASSIGN,
    AST_ADD,
    AST_LET,
    AST_VAR,
    AST_UNPACK,
    AST_RANGE,
    AST_KNOWN,
    AST_FOR,
    AST_SCAN,
} AstStmtKind;

typedef struct AstStmt {
    AstStmtKind kind;
    Span span;
    AstName name;
    AstList names, subscripts, body; /* Of AstName, AstExpr and AstStmt. */
    AstDomain domain;
    AstRange range;
    AstExpr *value;
} AstStmt;

typedef struct AstKernel {
    AstName name;
    AstList decls, body; /* Of AstDecl and of AstStmt. */
} AstKernel;

/* What scanner and parser share. */
typedef struct Parse {
    Arena *arena;
    const Source *source;
    Diag *diag;
    uint32_t offset;
    int errors;
    AstList kernels; /* Of AstKernel. */
} Parse;

/* Fills in parse->kernels, or reports the syntax errors and returns false. */
bool parse_source(Parse *parse);
void parse_error(Parse *parse, Span span, const char *message);

/* Returns the list with one more item. */
AstList list_add(Parse *parse, AstList list, void *item);
/* Copies the node into the arena and measures its depth. */
AstExpr *ast_expr(Parse *parse, AstExpr node);
/* y is NULL for a prefix operator. */
AstExpr *ast_operator(Parse *parse, Span span, FunctionId function, AstExpr *x, AstExpr *y);
