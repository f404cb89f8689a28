/* The tokens of the einsum language. A real needs a digit after its point, so that 0..N scans. */
%option reentrant bison-bridge bison-locations prefix="ein" extra-type="Parse *"
%option noyywrap nounput noinput nodefault never-interactive warn 8bit

%{
#include <errno.h>
#include <math.h>

#include "parser.h"

#define YYSTYPE EINSTYPE
#define YYLTYPE Span
#define YY_USER_ACTION                                                                             \
    *yylloc = (Span){yyextra->source, yyextra->offset, yyextra->offset + (uint32_t)yyleng};        \
    yyextra->offset = yylloc->end;
%}

DIGITS   [0-9]+
EXPONENT [eE][-+]?{DIGITS}

%%

[ \t\r\n\f\v]+ |
"\xC2\xA0"     |
"#"[^\r\n]*    { }

"kernel"   return T_KERNEL;
"dim"      return T_DIM;
"require"  return T_REQUIRE;
"input"    return T_INPUT;
"output"   return T_OUTPUT;
"inout"    return T_INOUT;
"in"       return T_IN;
"distinct" return T_DISTINCT;
"scaled"   return T_SCALED;
"let"      return T_LET;
"var"      return T_VAR;
"range"    return T_RANGE;
"known"    return T_KNOWN;
"for"      return T_FOR;
"scan"     return T_SCAN;
"if"       return T_IF;
"or"       return T_OR;
"and"      return T_AND;
"not"      return T_NOT;
"+="       return T_ADD_TO;
".."       return T_DOTS;
"<="       return T_LE;
">="       return T_GE;
"=="       return T_EQ;
"!="       return T_NE;
"//"       return T_FLOOR_DIV;
[-+*/%<>=?:;,~(){}\[\]] return yytext[0];

[A-Za-z_][A-Za-z0-9_]* {
    if (yyleng > MAX_NAME_LENGTH)
        parse_error(yyextra, *yylloc, "a name has at most 4096 characters");
    yylval->T_NAME = (AstName){arena_strndup(yyextra->arena, yytext, (size_t)yyleng), *yylloc};
    return T_NAME;
}

{DIGITS} {
    errno = 0;
    yylval->T_INTEGER = strtoll(yytext, NULL, 10);
    if (errno)
        parse_error(yyextra, *yylloc, "this integer does not fit in 64 bits");
    return T_INTEGER;
}

{DIGITS}"."{DIGITS}{EXPONENT}? |
{DIGITS}{EXPONENT} {
    yylval->T_REAL = strtod(yytext, NULL);
    if (isinf(yylval->T_REAL))
        parse_error(yyextra, *yylloc, "this number is too large; infinity is written 'inf'");
    return T_REAL;
}

"&&" |
"||" |
"!"  {
    parse_error(yyextra, *yylloc, "logic is written with 'and', 'or' and 'not'");
    return EINerror;
}

"**" |
"^"  {
    parse_error(yyextra, *yylloc, "a power is written 'pow(x, y)'");
    return EINerror;
}

"." {
    parse_error(yyextra, *yylloc, "a real number needs a digit on both sides of its point");
    return EINerror;
}

[\xC0-\xFF][\x80-\xBF]* |
. {
    parse_error(yyextra, *yylloc, "this character has no meaning in the language");
    return EINerror;
}

<<EOF>> {
    *yylloc = (Span){yyextra->source, yyextra->offset, yyextra->offset};
    return EINEOF;
}

%%

bool parse_source(Parse *parse)
{
    yyscan_t scanner;
    if (einlex_init_extra(parse, &scanner))
        out_of_memory();
    ein_scan_bytes(parse->source->text, (int)parse->source->length, scanner);
    bool parsed = einparse(scanner, parse) == 0;
    einlex_destroy(scanner);
    return parsed && parse->errors == 0;
}
