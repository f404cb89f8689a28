/* Lexical scans, with no preprocessor and no parser: what #if leaves out is still seen. */
#include "runtime/solution/scan.h"

#include <ctype.h>
#include <string.h>

#include "einsum/support/files.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static void blank(char *begin, const char *end)
{
    for (; begin < end; begin++)
        if (*begin != '\n')
            *begin = ' ';
}

/* NULL if no comment starts at p. */
static char *comment_end(char *p, bool python)
{
    if (python ? *p == '#' : starts_with(p, "//"))
        return strchrnul(p, '\n');
    if (python || !starts_with(p, "/*"))
        return NULL;
    char *close = strstr(p + 2, "*/");
    return close ? close + 2 : strchr(p, '\0');
}

/* Returns what follows the string that opens at p. One left open ends with its line. */
static char *pass_string(char *p, bool python, bool keep)
{
    size_t quotes = python && p[1] == *p && p[2] == *p ? 3 : 1;
    char *end = p + quotes;
    while (*end && strncmp(end, p, quotes) != 0 && (quotes == 3 || *end != '\n'))
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!keep)
        blank(p + quotes, end);
    return *end == *p ? end + quotes : end;
}

const char *scan_code(Arena *arena, const SourceFile *file, bool keep_strings)
{
    bool python = path_has_suffix(file->path, ".py");
    char *code = arena_strdup(arena, file->text);
    for (char *p = code; *p;) {
        char *end = comment_end(p, python);
        bool separates_digits = !python && p > code && isxdigit((unsigned char)p[-1]);
        if (end)
            blank(p, end);
        else if (*p == '"' || (*p == '\'' && !separates_digits))
            end = pass_string(p, python, keep_strings);
        p = end ? end : p + 1;
    }
    return code;
}

const char *scan_word(const char *code, const char *word)
{
    size_t length = strlen(word);
    for (const char *p = strstr(code, word); p; p = strstr(p + 1, word))
        if ((p == code || !in_name(p[-1]) || !in_name(*word)) &&
            (!in_name(p[length]) || !in_name(word[length - 1])))
            return p;
    return NULL;
}

static char *skip_space(char *p)
{
    return p + strspn(p, " \t\r");
}

/* NULL unless the line is an #include. Cuts the line after the name. */
static const char *included_by(char *line)
{
    line = skip_space(line);
    if (*line != '#' || !starts_with(skip_space(line + 1), "include"))
        return NULL;
    char *name = skip_space(skip_space(line + 1) + strlen("include"));
    if (*name)
        name[1 + strcspn(name + 1, ">\"")] = '\0';
    return *name ? name : NULL;
}

WordList scan_includes(Arena *arena, const SourceFile *file)
{
    WordList names = {0};
    char *rest = (char *)scan_code(arena, file, true);
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = included_by(line);
        if (name)
            words_add(arena, &names, name);
    }
    return names;
}

bool scan_opens_with(Arena *arena, const SourceFile *file, const char *header)
{
    char *rest = (char *)scan_code(arena, file, true);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (!*skip_space(line))
            continue;
        const char *name = included_by(line);
        if (!name || *name != '<')
            return false;
        if (strcmp(name + 1, header) == 0)
            return true;
    }
    return false;
}

/* Puts each statement on a line of its own, without the brackets around a list of names. */
static void join_lines(char *code)
{
    int depth = 0;
    for (char *p = code; *p; p++) {
        depth += (*p == '(') - (*p == ')' && depth > 0);
        if (*p == '\\' && p[1] == '\r' && p[2])
            p[0] = p[1] = p[2] = ' ';
        else if (*p == '\\' && p[1])
            p[0] = p[1] = ' ';
        else if (*p == '(' || *p == ')' || (*p == '\n' && depth > 0))
            *p = ' ';
        else if (*p == ';' || *p == ':')
            *p = '\n';
    }
}

static const char *take_word(Arena *arena, char **cursor)
{
    char *begin = skip_space(*cursor);
    *cursor = begin + strcspn(begin, " \t\r");
    return arena_strndup(arena, begin, (size_t)(*cursor - begin));
}

int scan_imports(Arena *arena, const SourceFile *file, Import **imports)
{
    int count = 0;
    *imports = NULL;
    char *rest = (char *)scan_code(arena, file, false);
    join_lines(rest);
    for (char *line; (line = strsep(&rest, "\n"));) {
        bool top_level = skip_space(line) == line;
        const char *keyword = take_word(arena, &line), *parent = "";
        if (strcmp(keyword, "from") == 0) {
            parent = take_word(arena, &line);
            keyword = take_word(arena, &line);
        }
        if (strcmp(keyword, "import") != 0)
            continue;
        if (*parent)
            ARENA_PUSH(arena, *imports, count, (Import){parent, top_level});
        const char *dot = *parent && !path_has_suffix(parent, ".") ? "." : "";
        for (char *item; (item = strsep(&line, ","));) {
            const char *module =
                arena_printf(arena, "%s%s%s", parent, dot, take_word(arena, &item));
            ARENA_PUSH(arena, *imports, count, (Import){module, top_level});
        }
    }
    return count;
}
