/* An entry is the file CACHE/KIND/DIGEST. */
#include "runtime/host/cache.h"

#include <string.h>
#include <sys/stat.h>

#include "einsum/support/files.h"

void hash_file_version(Hash *hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    int64_t version[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    hash_bytes(hash, version, sizeof version);
}

static const char *entry_path(Arena *arena, const char *kind, Hash *key, Diag *diag)
{
    hash_file_version(key, "/proc/self/exe");
    Digest digest = hash_digest(key);
    const char *folder = cache_folder(arena, kind, diag);
    return folder ? path_join(arena, folder, digest.hex) : NULL;
}

bool cache_load(const char *kind, Hash key, void *value, size_t size)
{
    Arena *arena = arena_new();
    Diag ignored = {0};
    size_t length = 0;
    const char *path = entry_path(arena, kind, &key, &ignored);
    const void *stored = path ? file_map(arena, path, &length, &ignored) : NULL;
    bool hit = stored && length == size;
    if (hit)
        memcpy(value, stored, size);
    text_free(&ignored.log);
    arena_free(arena);
    return hit;
}

void cache_store(const char *kind, Hash key, const void *value, size_t size)
{
    Arena *arena = arena_new();
    Diag ignored = {0};
    const char *path = entry_path(arena, kind, &key, &ignored);
    if (path)
        file_write(path, value, size, &ignored);
    text_free(&ignored.log);
    arena_free(arena);
}
