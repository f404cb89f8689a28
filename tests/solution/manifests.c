/* Fills in the fields that no test varies. */
#include "tests/solution/manifests.h"

#include <sys/stat.h>

const char *write_json(const Scratch *scratch, const char *name, const char *json)
{
    char *text = arena_strdup(scratch->arena, json);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return scratch_write(scratch, name, text);
}

const char *write_manifest(const Scratch *scratch, const char *spec, const char *sources)
{
    return write_json(scratch, "solution.json",
                      arena_printf(scratch->arena,
                                   "{'name': 'n', 'definition': 'd', 'author': 'a', 'extra': 1,\n"
                                   "'spec': {%s},\n'sources': [%s]}",
                                   spec, sources));
}

const char *write_program(const Scratch *scratch, const char *name, const char *text)
{
    const char *path = scratch_write(scratch, name, text);
    assert_int_equal(chmod(path, 0755), 0);
    return path;
}
