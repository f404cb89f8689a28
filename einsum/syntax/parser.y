/* The grammar of the einsum language. Actions only construct nodes; recovery resumes at ';'. */
%require "3.6"
%define api.pure full
%define api.prefix {ein}
%define api.token.prefix {T_}
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%expect 0
%param {void *scanner}
%parse-param {Parse *p}

%code requires {
#include "einsum/syntax/ast.h"
}

%code provides {
#define EINerror T_EINerror
#define EINEOF T_END
int einlex(EINSTYPE *value, Span *span, void *scanner);
}

%code {
#include <string.h>

#define YYLLOC_DEFAULT(span, parts, n)                                                             \
    ((span) = (Span){p->source, (n) ? YYRHSLOC(parts, 1).begin : YYRHSLOC(parts, 0).end,           \
                     YYRHSLOC(parts, n).end})
#define ADD(list, item) list_add(p, list, arena_copy(p->arena, &(item), 1, sizeof(item)))
#define NONE ((AstList){0})
#define ONE(expr) list_add(p, NONE, expr)

static void einerror(const Span *span, void *scanner, Parse *p, const char *message)
{
    (void)scanner, (void)message; /* Syntax errors go through yyreport_syntax_error. */
    parse_error(p, *span, "the program is nested too deeply");
}
}

%token END 0 "end of file"
%token <AstName> NAME "a name"
%token <int64_t> INTEGER "an integer"
%token <double> REAL "a number"
%token KERNEL "kernel" DIM "dim" REQUIRE "require" INPUT "input" OUTPUT "output" INOUT "inout"
%token IN "in" DISTINCT "distinct" SCALED "scaled" LET "let" VAR "var" RANGE "range"
%token KNOWN "known" FOR "for" SCAN "scan" IF "if" OR "or" AND "and" NOT "not"
%token ADD_TO "+=" DOTS ".." LE "<=" GE ">=" EQ "==" NE "!=" FLOOR_DIV "//"

%type <AstList> decls dims attrs stmts binders guards index names exprs
%type <AstKernel> kernel
%type <AstDecl> decl
%type <AstAttr> attr
%type <AstStmt> stmt
%type <AstClause> dim binder guard
%type <AstDomain> shape domain
%type <AstRange> range
%type <AstExpr *> expr
%type <Role> role

%right '?' ':'
%left "or"
%left "and"
%precedence "not"
%nonassoc '<' '>' "<=" ">=" "==" "!="
%left '+' '-'
%left '*' '/' "//" '%'
%precedence NEG

%%

file    : kernel                 { p->kernels = ADD(p->kernels, $1); }
        | file kernel            { p->kernels = ADD(p->kernels, $2); }
        ;
kernel  : "kernel" NAME '{' decls stmts '}' { $$ = (AstKernel){$2, $4, $5}; }
        | "kernel" NAME '{' decls '}'       { $$ = (AstKernel){$2, $4, NONE}; }
        ;

decls   : %empty                 { $$ = NONE; }
        | decls decl ';'         { $2.span = @2; $$ = ADD($1, $2); }
        | decls error ';'        { $$ = $1; yyerrok; }
        ;
decl    : "dim" dims             { $$ = (AstDecl){DECL_DIMS, .dims = $2}; }
        | "require" expr         { $$ = (AstDecl){DECL_REQUIRE, .condition = $2}; }
        | role names ':' NAME index attrs
          { $$ = (AstDecl){DECL_TENSORS, .role = $1, .names = $2, .format = $4, .shape = $5,
                           .attrs = $6}; }
        | NAME NAME              { $$ = (AstDecl){DECL_SETTING, .setting = $1, .value = $2}; }
        ;
dims    : dim                    { $$ = ADD(NONE, $1); }
        | dims ',' dim           { $$ = ADD($1, $3); }
        ;
dim     : NAME                   { $$ = (AstClause){.name = $1}; }
        | NAME '=' expr          { $$ = (AstClause){.name = $1, .expr = $3}; }
        ;
role    : "input"                { $$ = ROLE_INPUT; }
        | "output"               { $$ = ROLE_OUTPUT; }
        | "inout"                { $$ = ROLE_INOUT; }
        ;
attrs   : %empty                 { $$ = NONE; }
        | attrs attr             { $2.span = @2; $$ = ADD($1, $2); }
        ;
attr    : "in" range                     { $$ = (AstAttr){ATTR_IN, .range = $2}; }
        | "distinct"                     { $$ = (AstAttr){.kind = ATTR_DISTINCT}; }
        | "distinct" '(' NAME ')'        { $$ = (AstAttr){ATTR_DISTINCT, .name = $3}; }
        | "scaled" NAME '[' exprs ']'    { $$ = (AstAttr){ATTR_SCALED, .name = $2, .args = $4}; }
        | '=' expr                       { $$ = (AstAttr){ATTR_VALUE, .args = ONE($2)}; }
        | '~' NAME '(' exprs ')'         { $$ = (AstAttr){ATTR_DRAW, .name = $2, .args = $4}; }
        ;

stmts   : stmt                   { $1.span = @1; $$ = ADD(NONE, $1); }
        | stmts stmt             { $2.span = @2; $$ = ADD($1, $2); }
        | stmts error ';'        { $$ = $1; yyerrok; }
        ;
stmt    : NAME index '=' expr ';'
          { $$ = (AstStmt){AST_ASSIGN, .name = $1, .subscripts = $2, .value = $4}; }
        | NAME index "+=" expr ';'
          { $$ = (AstStmt){AST_ADD, .name = $1, .subscripts = $2, .value = $4}; }
        | "let" NAME shape '=' expr ';'
          { $$ = (AstStmt){AST_LET, .name = $2, .domain = $3, .value = $5}; }
        | "var" NAME shape '=' expr ';'
          { $$ = (AstStmt){AST_VAR, .name = $2, .domain = $3, .value = $5}; }
        | "let" '(' names ')' '=' expr ';'
          { $$ = (AstStmt){AST_UNPACK, .names = $3, .value = $6}; }
        | "range" NAME '=' range ';'
          { $$ = (AstStmt){AST_RANGE, .name = $2, .range = $4}; }
        | "known" NAME '=' expr ';'
          { $$ = (AstStmt){AST_KNOWN, .name = $2, .value = $4}; }
        | "for" domain block
          { $$ = (AstStmt){AST_FOR, .domain = $2, .body = $3}; }
        | "scan" binder block
          { $$ = (AstStmt){AST_SCAN, .domain = {.binders = ADD(NONE, $2)}, .body = $3}; }
        ;
%type <AstList> block;
block   : '{' stmts '}'            { $$ = $2; }
        | '{' error ';' stmts '}'  { $$ = $4; }
        | '{' error ';' '}'        { $$ = NONE; }
        ;

shape   : %empty                 { $$ = (AstDomain){0}; }
        | '[' domain ']'         { $$ = $2; }
        ;
domain  : binders                { $$ = (AstDomain){$1, NONE}; }
        | binders "if" guards    { $$ = (AstDomain){$1, $3}; }
        ;
binders : binder                 { $$ = ADD(NONE, $1); }
        | binders ',' binder     { $$ = ADD($1, $3); }
        ;
binder  : NAME "in" range        { $$ = (AstClause){.name = $1, .range = $3}; }
        ;
guards  : guard                  { $$ = ADD(NONE, $1); }
        | guards ',' guard       { $$ = ADD($1, $3); }
        ;
guard   : expr                   { $$ = (AstClause){.expr = $1}; }
        | expr "in" range        { $$ = (AstClause){.expr = $1, .range = $3}; }
        ;
range   : expr                   { $$ = (AstRange){NULL, $1}; }
        | expr ".." expr         { $$ = (AstRange){$1, $3}; }
        ;
index   : %empty                 { $$ = NONE; }
        | '[' exprs ']'          { $$ = $2; }
        ;
names   : NAME                   { $$ = ADD(NONE, $1); }
        | names ',' NAME         { $$ = ADD($1, $3); }
        ;
exprs   : expr                   { $$ = ONE($1); }
        | exprs ',' expr         { $$ = list_add(p, $1, $3); }
        ;

expr    : INTEGER                { $$ = ast_expr(p, (AstExpr){AST_INTEGER, @$, .integer = $1}); }
        | REAL                   { $$ = ast_expr(p, (AstExpr){AST_REAL, @$, .real = $1}); }
        | NAME index             { $$ = ast_expr(p, (AstExpr){AST_NAME, @$, .name = $1, .args = $2}); }
        | '(' expr ')'           { $$ = $2; }
        | NAME '(' exprs ')'     { $$ = ast_expr(p, (AstExpr){AST_CALL, @$, .name = $1, .args = $3}); }
        | NAME '(' expr "for" domain ')'
          { $$ = ast_expr(p, (AstExpr){AST_REDUCE, @$, .name = $1, .args = ONE($3), .domain = $5}); }
        | expr '?' expr ':' expr
          { AstList args = list_add(p, list_add(p, ONE($1), $3), $5);
            $$ = ast_expr(p, (AstExpr){AST_SELECT, @$, .args = args}); }
        | expr "or" expr         { $$ = ast_operator(p, @$, FN_OR, $1, $3); }
        | expr "and" expr        { $$ = ast_operator(p, @$, FN_AND, $1, $3); }
        | "not" expr             { $$ = ast_operator(p, @$, FN_NOT, $2, NULL); }
        | expr '<' expr          { $$ = ast_operator(p, @$, FN_LT, $1, $3); }
        | expr "<=" expr         { $$ = ast_operator(p, @$, FN_LE, $1, $3); }
        | expr "==" expr         { $$ = ast_operator(p, @$, FN_EQ, $1, $3); }
        | expr '>' expr          { $$ = ast_operator(p, @$, FN_GT, $1, $3); }
        | expr ">=" expr         { $$ = ast_operator(p, @$, FN_GE, $1, $3); }
        | expr "!=" expr         { $$ = ast_operator(p, @$, FN_NE, $1, $3); }
        | expr '+' expr          { $$ = ast_operator(p, @$, FN_ADD, $1, $3); }
        | expr '-' expr          { $$ = ast_operator(p, @$, FN_SUB, $1, $3); }
        | '-' expr %prec NEG     { $$ = ast_operator(p, @$, FN_NEG, $2, NULL); }
        | expr '*' expr          { $$ = ast_operator(p, @$, FN_MUL, $1, $3); }
        | expr '/' expr          { $$ = ast_operator(p, @$, FN_DIV, $1, $3); }
        | expr "//" expr         { $$ = ast_operator(p, @$, FN_FLOOR_DIV, $1, $3); }
        | expr '%' expr          { $$ = ast_operator(p, @$, FN_MOD, $1, $3); }
        ;

%%

static void put_token(Text *text, yysymbol_kind_t token)
{
    const char *name = yysymbol_name(token);
    bool bare = name[0] == '\'' || token == YYSYMBOL_YYEOF || token == YYSYMBOL_NAME ||
                token == YYSYMBOL_INTEGER || token == YYSYMBOL_REAL;
    text_printf(text, bare ? "%s" : "'%s'", name);
}

static bool is_closing(yysymbol_kind_t token)
{
    const char *name = yysymbol_name(token);
    return name[0] == '\'' && strchr(";,)]{}:=", name[1]);
}

/* Lists what could have stood here. After a whole expression any operator could, so a long list is
 * cut down to the punctuation. */
static void put_expected(Text *text, yysymbol_kind_t *tokens, int count)
{
    for (int i = 0; i < count; i++) {
        if (tokens[i] == YYSYMBOL_INTEGER || tokens[i] == YYSYMBOL_LET) {
            text_puts(text, tokens[i] == YYSYMBOL_LET ? "a statement" : "an expression");
            return;
        }
    }
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (count <= 4 || is_closing(tokens[i]))
            tokens[kept++] = tokens[i];
    for (int i = 0; i < kept; i++) {
        text_puts(text, i == 0 ? "" : i == kept - 1 ? " or " : ", ");
        put_token(text, tokens[i]);
    }
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner, Parse *p)
{
    (void)scanner;
    yysymbol_kind_t expected[YYNTOKENS], found = yypcontext_token(context);
    Span span = *yypcontext_location(context);
    Text text = {0};
    text_puts(&text, "expected ");
    put_expected(&text, expected, yypcontext_expected_tokens(context, expected, YYNTOKENS));
    if (found == YYSYMBOL_YYEOF)
        text_puts(&text, " before the end of the file");
    else
        text_printf(&text, " before '%.*s'", (int)(span.end - span.begin < 40 ? span.end - span.begin : 40),
                    p->source->text + span.begin);
    parse_error(p, span, text_string(&text));
    text_free(&text);
    return 0;
}
