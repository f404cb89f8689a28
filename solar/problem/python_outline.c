/* Splits Python into names, strings and single characters, which is enough to find a def and its
 * parameters. Where the text is in doubt, it claims nothing, and Python has the last word. */
#include "solar/problem/python_outline.h"

#include <ctype.h>
#include <string.h>

typedef struct Scanner {
    const char *text;
    const char *begin, *end; /* Of the current token. */
    bool doubtful;           /* A string was left open. */
} Scanner;

bool python_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static const char *skip_string(Scanner *scanner, const char *open)
{
    size_t width = open[1] == *open && open[2] == *open ? 3 : 1;
    const char *c = open + width;
    for (; *c && (width == 3 || *c != '\n'); c += *c == '\\' && c[1] ? 2 : 1)
        if (strncmp(c, open, width) == 0)
            return c + width;
    scanner->doubtful = true;
    return c;
}

/* Returns false at the end. */
static bool advance(Scanner *scanner)
{
    const char *c = scanner->end;
    while (*(c += strspn(c, " \t\f\r\n\\")) == '#')
        c += strcspn(c, "\r\n");
    scanner->begin = c;
    if (*c == '"' || *c == '\'')
        c = skip_string(scanner, c);
    else if (*c && !python_in_name(*c))
        c++;
    else
        while (python_in_name(*c))
            c++;
    scanner->end = c;
    return c > scanner->begin;
}

static bool token_is(const Scanner *scanner, const char *word)
{
    size_t length = (size_t)(scanner->end - scanner->begin);
    return strncmp(scanner->begin, word, length) == 0 && !word[length];
}

static bool starts_line(const Scanner *scanner)
{
    return scanner->begin == scanner->text || strchr("\r\n", scanner->begin[-1]);
}

/* Moves to the comma or bracket that ends a parameter. Returns whether it has a default. */
static bool skip_parameter(Scanner *scanner, PythonName *found)
{
    bool optional = false;
    for (int depth = 0; advance(scanner) && (depth || !strchr(",)", *scanner->begin));) {
        depth +=
            (strchr("([{", *scanner->begin) != NULL) - (strchr(")]}", *scanner->begin) != NULL);
        optional |= depth == 0 && *scanner->begin == '=';
        found->defined &= depth > 0 || !token_is(scanner, "lambda"); /* Its commas are its own. */
    }
    return optional;
}

static void read_parameters(Arena *arena, Scanner scanner, PythonName *found)
{
    found->defined = advance(&scanner) && token_is(&scanner, "(");
    while (found->defined && !token_is(&scanner, ")") && advance(&scanner) &&
           !token_is(&scanner, ")")) {
        if (token_is(&scanner, "*")) {
            found->starred = advance(&scanner) && python_in_name(*scanner.begin);
            return;
        }
        bool named = python_in_name(*scanner.begin);
        if (named)
            ARENA_PUSH(arena, found->parameters, found->nparameters,
                       arena_strndup(arena, scanner.begin, (size_t)(scanner.end - scanner.begin)));
        found->nrequired += !skip_parameter(&scanner, found) && named;
    }
    found->defined &= *scanner.begin != '\0';
}

bool python_find_name(Arena *arena, const char *text, const char *name, PythonName *found)
{
    *found = (PythonName){0};
    Scanner scanner = {.text = text, .begin = text, .end = text}, previous = scanner;
    bool mentioned = false;
    int bindings = 0;
    for (; advance(&scanner); previous = scanner) {
        mentioned |=
            token_is(&scanner, "*") && previous.end > text && token_is(&previous, "import");
        if (!token_is(&scanner, name))
            continue;
        mentioned = true;
        bool defines = previous.end > text && token_is(&previous, "def") && starts_line(&previous);
        bindings += defines || starts_line(&scanner);
        if (defines && bindings == 1)
            read_parameters(arena, scanner, found);
    }
    found->defined &= bindings == 1 && !scanner.doubtful;
    return mentioned || scanner.doubtful;
}
