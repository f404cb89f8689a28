/* The checker resolves names, checks the rules that need no sizes, and builds the IR.
 * After an error it goes on: a function that returns NULL has already reported. */
#pragma once

#include "einsum/ir/build.h"
#include "einsum/support/table.h"
#include "einsum/syntax/ast.h"

enum { MOST_ERRORS = 100 }; /* No further statement is checked. */

typedef enum SymbolKind {
    SYMBOL_BROKEN, /* Its declaration was wrong; using it is no further error. */
    SYMBOL_DIM,
    SYMBOL_INDEX,
    SYMBOL_RANGE,
    SYMBOL_TENSOR,
} SymbolKind;

typedef struct Symbol {
    struct Symbol *previous; /* In scope. */
    SymbolKind kind;
    AstName name;
    bool read, written;
    bool may_go_unread;
    const Dim *dim;
    const Index *index;
    Tensor *tensor;
    Expr *lo, *hi;
} Symbol;

typedef struct Checker {
    Builder b;
    Diag *diag;
    HashTable names;
    Symbol *latest;
    int nindices; /* In scope. */
    int nloops;   /* Around the current statement. */
    int nunread;
    bool indexing; /* Inside a subscript, a bound or a guard. */
} Checker;

/* scope.c */
Symbol *scope_find(const Checker *c, const char *name);
/* Reports an unknown name, and returns NULL for a broken one too. */
Symbol *scope_use(Checker *c, AstName name);
/* The symbol starts as SYMBOL_BROKEN. */
Symbol *scope_declare(Checker *c, AstName name);
/* Ends the scope of what was declared after mark, an earlier value of c->latest. */
void scope_leave(Checker *c, const Symbol *mark);
Index *scope_declare_index(Checker *c, AstName name, Expr *lo, Expr *hi);
const char *symbol_describe(const Symbol *symbol);

/* expr.c */
Expr *check_expr(Checker *c, const AstExpr *ast);
/* An expression of literals and dims; what says what it is for. */
Expr *check_constant(Checker *c, const AstExpr *ast, bool integer, const char *what);
bool check_rank(Checker *c, const Tensor *tensor, int nsubscripts, Span span);

/* index.c */
Expr *check_index(Checker *c, const AstExpr *ast);
bool check_range(Checker *c, AstRange ast, Expr **lo, Expr **hi);
/* Declares the indices; the caller leaves their scope. */
bool check_domain(Checker *c, const AstDomain *ast, Domain *domain);
/* The definition of a let that only abbreviates an index expression or a guard, at the given
 * subscripts; NULL for any other tensor. */
Expr *inline_index_let(Checker *c, const Tensor *tensor, Expr *const *subscripts);

/* decl.c */
void check_decl(Checker *c, const AstDecl *ast);

/* stmt.c */
void check_block(Checker *c, AstList stmts);

/* known.c */
void check_known(Checker *c, const AstStmt *ast);

/* intrinsic.c */
void check_unpack(Checker *c, const AstStmt *ast);
bool is_with_scale(const AstExpr *ast);
Tensor *check_with_scale(Checker *c, const AstStmt *ast);
