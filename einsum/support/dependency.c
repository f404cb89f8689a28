#include "einsum/support/dependency.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/store.h"

enum { DIGITS = 24 };

void dependencies_add(Arena *arena, Dependencies *all, const char *name, const char *state)
{
    const char *known = table_get(&all->states, name);
    if (known && strcmp(known, state) == 0)
        return;
    name = arena_strdup(arena, name);
    if (!known)
        words_add(arena, &all->names, name);
    *table_slot(arena, &all->states, name) = arena_strdup(arena, known ? STATE_UNKNOWN : state);
}

static const char *file_state(Arena *arena, const char *path, bool by_stamp)
{
    struct stat s;
    Digest digest;
    if (stat(path, &s) != 0 || !S_ISREG(s.st_mode))
        return STATE_ABSENT;
    if (by_stamp)
        return arena_printf(arena, "%llu:%lld:%lld%09ld", (unsigned long long)s.st_ino,
                            (long long)s.st_size, (long long)s.st_ctime, s.st_ctim.tv_nsec);
    return file_digest(path, &digest) ? arena_strndup(arena, digest.hex, DIGITS) : STATE_UNKNOWN;
}

static const char *variable_state(Arena *arena, const char *name)
{
    const char *value = getenv(name);
    if (!value)
        return STATE_ABSENT;
    Hash hash = {0};
    hash_bytes(&hash, value, strlen(value));
    Digest digest = hash_digest(&hash);
    return arena_strndup(arena, digest.hex, DIGITS);
}

void dependencies_add_file(Arena *arena, Dependencies *all, const char *path)
{
    dependencies_add(arena, all, path, file_state(arena, path, false));
}

void dependencies_add_all(Arena *arena, Dependencies *all, const Dependencies *more)
{
    for (int i = 0; i < more->names.count; i++)
        dependencies_add(arena, all, more->names.items[i],
                         table_get(&more->states, more->names.items[i]));
}

static const char *state_in(const Json *member)
{
    return member->key && json_is(member, JSON_STRING) ? member->string : STATE_UNKNOWN;
}

void dependencies_add_json(Arena *arena, Dependencies *all, const Json *json)
{
    JSON_EACH (member, json)
        dependencies_add(arena, all, member->key, state_in(member));
}

void json_put_dependencies(Text *out, const char *key, const Dependencies *all)
{
    json_open_object(out, key);
    for (int i = 0; i < all->names.count; i++)
        json_put_string(out, all->names.items[i], table_get(&all->states, all->names.items[i]));
    json_close_object(out);
}

bool dependencies_hold(Arena *arena, const Json *json, HashTable *checked)
{
    JSON_EACH (member, json) {
        const char *name = member->key, *then = state_in(member);
        if (strcmp(then, STATE_UNKNOWN) == 0)
            return false;
        const char *now = table_get(checked, name);
        if (now && strcmp(now, then) == 0)
            continue;
        now = *name == '$' ? variable_state(arena, name + 1)
                           : file_state(arena, name, strchr(then, ':') != NULL);
        if (strcmp(now, then) != 0)
            return false;
        *table_slot(arena, checked, arena_strdup(arena, name)) = (void *)now;
    }
    return true;
}

bool variable_fits(Arena *arena, const char *name, const char *patterns)
{
    char *rest = arena_strdup(arena, patterns ? patterns : "");
    for (const char *pattern; (pattern = strsep(&rest, " ,:"));)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void hash_variables(Hash *hash, const char *patterns, const char *exceptions)
{
    Arena *arena = arena_new();
    WordList names = {0};
    for (char **entry = environ; *entry; entry++) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        if (variable_fits(arena, name, patterns) && !variable_fits(arena, name, exceptions))
            words_add(arena, &names, name);
    }
    if (names.count)
        qsort((void *)names.items, (size_t)names.count, sizeof *names.items, by_text);
    for (int i = 0; i < names.count; i++) {
        const char *value = getenv(names.items[i]);
        char *rest = value && *value ? arena_strdup(arena, value) : NULL;
        hash_string(hash, names.items[i]);
        if (strcmp(names.items[i], "PYTHONPATH") == 0) /* It may depend on the working folder. */
            for (const char *folder; (folder = strsep(&rest, ":"));)
                hash_string(hash, path_absolute(arena, *folder ? folder : "."));
        hash_string(hash, rest ? rest : "");
    }
    arena_free(arena);
}
