/* Thin layers over POSIX that report their failures. */
#include "einsum/support/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "einsum/support/destination.h"

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_descriptor(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
           strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/self/fd/", 14) == 0;
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), n = strlen(suffix);
    bool data = strncmp(suffix, ".json", 5) == 0 || strcmp(suffix, ".ein") == 0;
    return length >= n && (data ? strcasecmp : strcmp)(path + length - n, suffix) == 0;
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/')
        return name;
    return arena_printf(arena, "%s%s%s", folder, path_has_suffix(folder, "/") ? "" : "/", name);
}

const char *path_folder(Arena *arena, const char *path)
{
    return dirname(arena_strdup(arena, path));
}

const char *path_name(Arena *arena, const char *path)
{
    return basename(arena_strdup(arena, path));
}

const char *path_absolute(Arena *arena, const char *path)
{
    char *resolved = realpath(path, NULL);
    const char *copy = resolved ? arena_strdup(arena, resolved) : path;
    free(resolved);
    return copy;
}

bool file_error(Diag *diag, const char *verb, const char *path, int error)
{
    return diag_fail(diag, NOWHERE, "cannot %s '%s': %s", verb, path, strerror(error));
}

/* Returns 0 or an errno. */
static int make_with_parents(const char *path)
{
    Text prefix = {0};
    int error = ENOENT;
    for (const char *c = path; *c; c++) {
        text_putc(&prefix, *c);
        if (c[1] == '/' || !c[1])
            error = mkdir(prefix.data, 0777) == 0 ? 0 : errno;
    }
    text_free(&prefix);
    return path_is_folder(path) ? 0 : error;
}

bool folder_make(const char *path, Diag *diag)
{
    int error = path_is_folder(path) ? 0 : make_with_parents(path);
    return !error || file_error(diag, "make the folder", path, error);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

const char **folder_list(Arena *arena, const char *path, Diag *diag)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_visible, versionsort);
    if (count < 0) {
        file_error(diag, "list", path, errno);
        return NULL;
    }
    const char **names = ARENA_ARRAY(arena, const char *, (size_t)count + 1);
    for (int i = 0; i < count; i++) {
        names[i] = arena_strdup(arena, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return names;
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static const char *cache_root(Arena *arena, Diag *diag)
{
    const char *chosen = setting("SOL_CACHE_DIR"), *base = setting("XDG_CACHE_HOME");
    if (chosen)
        return chosen;
    const char *home = setting("HOME"), *temporary = setting("TMPDIR");
    if (!base && home)
        base = path_join(arena, home, ".cache");
    const char *root = base ? path_join(arena, base, "sol") : NULL;
    if (root && make_with_parents(root) == 0 && access(root, W_OK) == 0)
        return root;
    /* The cache holds code that we run, so nobody else may have made or be able to change it. */
    root = arena_printf(arena, "%s/sol-%u", temporary ? temporary : "/tmp", (unsigned)getuid());
    struct stat status;
    if ((mkdir(root, 0700) == 0 || errno == EEXIST) && lstat(root, &status) == 0 &&
        S_ISDIR(status.st_mode) && status.st_uid == getuid() && !(status.st_mode & 077))
        return root;
    return diag_fail_null(diag, NOWHERE,
                          "no folder for the cache can be written; set SOL_CACHE_DIR");
}

const char *cache_folder(Arena *arena, const char *name, Diag *diag)
{
    const char *root = cache_root(arena, diag);
    if (!root)
        return NULL;
    const char *folder = path_join(arena, root, name);
    return folder_make(folder, diag) ? path_absolute(arena, folder) : NULL;
}

bool draft_open(FileDraft *draft, const char *path, Diag *diag)
{
    *draft = (FileDraft){0};
    struct stat status;
    if (path_is_descriptor(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        draft->stream = fopen(path, "abe");
    } else {
        for (int attempt = 0; !draft->stream && (attempt == 0 || errno == EEXIST); attempt++) {
            text_clear(&draft->temporary);
            text_printf(&draft->temporary, "%s.%d.%d.tmp", path, (int)getpid(), attempt);
            draft->stream = fopen(draft->temporary.data, "wbxe");
        }
    }
    if (!draft->stream) {
        file_error(diag, "write", path, errno);
        text_free(&draft->temporary);
        return false;
    }
    text_puts(&draft->path, path);
    return true;
}

void draft_add(FileDraft *draft, const void *bytes, size_t length)
{
    if (!draft->error && length && fwrite(bytes, 1, length, draft->stream) != length)
        draft->error = errno;
}

bool draft_close(FileDraft *draft, Diag *diag)
{
    const char *temporary = draft->temporary.data, *path = draft->path.data;
    if (fclose(draft->stream) != 0 || (temporary && !draft->error && rename(temporary, path) != 0))
        draft->error = errno;
    if (temporary && draft->error)
        unlink(temporary);
    bool written = !draft->error || file_error(diag, "write", path, draft->error);
    text_free(&draft->temporary);
    text_free(&draft->path);
    return written;
}

bool file_write(const char *path, const void *bytes, size_t length, Diag *diag)
{
    FileDraft draft;
    if (!draft_open(&draft, path, diag))
        return false;
    draft_add(&draft, bytes, length);
    return draft_close(&draft, diag);
}

typedef struct Mapping {
    void *bytes;
    size_t length;
} Mapping;

static void unmap(void *object)
{
    const Mapping *mapping = object;
    munmap(mapping->bytes, mapping->length);
}

const void *file_map(Arena *arena, const char *path, size_t *length, Diag *diag)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), error = 0;
    struct stat status = {0};
    if (file < 0 || fstat(file, &status) != 0)
        error = errno;
    else if (!S_ISREG(status.st_mode))
        error = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    input_note(file);
    Mapping *mapping = ARENA_NEW(arena, Mapping);
    *length = mapping->length = (size_t)status.st_size;
    if (!error && *length) {
        mapping->bytes = mmap(NULL, *length, PROT_READ, MAP_PRIVATE, file, 0);
        if (mapping->bytes == MAP_FAILED)
            error = errno;
        else
            arena_defer(arena, unmap, mapping);
    }
    if (file >= 0)
        close(file);
    if (error) {
        file_error(diag, "read", path, error);
        return NULL;
    }
    return *length ? mapping->bytes : "";
}

const char *path_rereadable(Arena *arena, const char *path, Diag *diag)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return path;
    const Source *source = source_read(arena, path, diag);
    if (!source)
        return NULL;
    int copy = memfd_create("pipe", MFD_CLOEXEC);
    if (copy >= 0 && write(copy, source->text, source->length) == (ssize_t)source->length)
        return arena_printf(arena, "/proc/self/fd/%d", copy);
    file_error(diag, "keep the text of", path, errno);
    if (copy >= 0)
        close(copy);
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

bool path_remove(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0;
}
