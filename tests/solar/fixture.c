#include "tests/solar/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"

int fixture_setup(void **state)
{
    Arena *arena = arena_new();
    Fixture *f = *state = ARENA_NEW(arena, Fixture);
    f->arena = arena;
    f->folder = mkdtemp(arena_strdup(arena, "/tmp/sol-test-XXXXXX"));
    return f->folder ? 0 : -1;
}

int fixture_teardown(void **state)
{
    Fixture *f = *state;
    fputs(text_string(&f->diag.log), stderr);
    text_free(&f->diag.log);
    bool clean = path_remove(f->folder) && diag_failures(&f->diag) == 0;
    arena_free(f->arena);
    return clean ? 0 : -1;
}

const char *quoted(Fixture *f, const char *text)
{
    char *copy = arena_strdup(f->arena, text);
    for (char *c = copy; (c = strchr(c, '\''));)
        *c = '"';
    return copy;
}

const Source *quoted_source(Fixture *f, const char *text)
{
    return source_from_text(f->arena, "text", quoted(f, text), strlen(text));
}

const char *write_bytes(Fixture *f, const char *name, const void *bytes, size_t length)
{
    const char *path = path_join(f->arena, f->folder, name);
    assert_true(folder_make(path_folder(f->arena, path), &f->diag));
    assert_true(file_write(path, bytes, length, &f->diag));
    return path;
}

const char *write_quoted(Fixture *f, const char *name, const char *text)
{
    return write_bytes(f, name, quoted(f, text), strlen(text));
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in:\n%s", part, text);
}

void assert_reported(Fixture *f, const char *part)
{
    assert_contains(text_string(&f->diag.log), part);
    assert_true(diag_failures(&f->diag) > 0);
    text_free(&f->diag.log);
    f->diag = (Diag){0};
}

void assert_near(double value, double expected, double relative)
{
    if (!(fabs(value - expected) <= relative * fabs(expected)))
        fail_msg("%.17g is not within %g of %.17g", value, relative, expected);
}

void *must_exist(const void *pointer, const char *what)
{
    if (!pointer) {
        fail_msg("%s is NULL", what);
        abort();
    }
    return (void *)pointer;
}
