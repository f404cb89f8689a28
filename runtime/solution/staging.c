/* Modes are set outright, since the umask may close files to a confined process. */
#include "runtime/solution/staging.h"

#include <string.h>
#include <sys/stat.h>

#include "einsum/support/files.h"

bool staging_write(const char *path, const void *bytes, size_t length, Diag *diag)
{
    Arena *arena = arena_new();
    size_t found = 0;
    const void *there = file_map(arena, path, &found, NULL);
    bool same = there && found == length && memcmp(there, bytes, length) == 0;
    arena_free(arena);
    if (!same && !file_write(path, bytes, length, diag))
        return false;
    chmod(path, 0644);
    return true;
}

bool staging_write_all(Arena *arena, const char *folder, const SourceFile *files, int nfiles,
                       Diag *diag)
{
    bool ok = true;
    for (int i = 0; ok && i < nfiles; i++) {
        const char *path = path_join(arena, folder, files[i].path);
        ok = folder_make(path_folder(arena, path), diag) &&
             staging_write(path, files[i].text, strlen(files[i].text), diag);
        while (strlen(path = path_folder(arena, path)) >= strlen(folder))
            chmod(path, 0755);
    }
    return ok;
}

void hash_sources(Hash *hash, const SourceFile *files, int nfiles)
{
    for (int i = 0; i < nfiles; i++) {
        hash_string(hash, files[i].path);
        hash_string(hash, files[i].text);
    }
}

const char *staging_sources(Arena *arena, const char *parent, const Solution *solution, Diag *diag)
{
    if (!parent && !(parent = cache_folder(arena, "builds/sources", diag)))
        return NULL;
    Hash hash = {0};
    hash_sources(&hash, solution->files, solution->nfiles);
    Digest digest = hash_digest(&hash);
    const char *folder = path_join(arena, parent, digest.hex);
    return staging_write_all(arena, folder, solution->files, solution->nfiles, diag) ? folder
                                                                                     : NULL;
}
