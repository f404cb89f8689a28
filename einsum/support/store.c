/* An entry is the file CACHE/KIND/KEY. Its first line, the seal, is the digest of its key and of
 * the rest, which is {"files": {PATH: "DIGEST STAMP"}, "value": VALUE}. A file whose stamp stands
 * is not hashed again. Locks are single bytes of one empty file, so they leave nothing to clean up.
 */
#include "einsum/support/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "einsum/support/files.h"
#include "einsum/support/process.h"
#include "einsum/support/prune.h"

enum { SEAL_LENGTH = sizeof(Digest), ABANDONED_AFTER_S = 6 * 3600, LOCK_POLL_US = 10000 };
enum { STAMP_BYTES = 72, SETTLED_AFTER_S = 3, LARGE_BYTES = 1 << 20 };

static bool hash_file(const char *path, Digest *digest)
{
    Arena *arena = arena_new();
    size_t length = 0;
    const void *bytes = file_map(arena, path, &length, NULL);
    Hash hash = {0};
    if (bytes)
        hash_bytes(&hash, bytes, length);
    *digest = hash_digest(&hash);
    arena_free(arena);
    return bytes != NULL;
}

void hash_file_version(Hash *hash, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    int64_t version[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    hash_bytes(hash, version, sizeof version);
}

Hash store_key(void)
{
    Hash key = {0};
    hash_file_version(&key, "/proc/self/exe");
    return key;
}

const char *store_entry(Arena *arena, const char *kind, const Hash *key)
{
    const char *folder = cache_folder(arena, kind, NULL);
    Digest digest = hash_digest(key);
    return folder ? path_join(arena, folder, digest.hex) : NULL;
}

static Digest seal(const char *entry, const char *body, size_t length)
{
    Hash hash = {0};
    hash_string(&hash, basename(entry));
    hash_bytes(&hash, body, length);
    return hash_digest(&hash);
}

static const Json *read_sealed(Arena *arena, const char *entry)
{
    const Source *file = source_read(arena, entry, NULL);
    if (!file || file->length < SEAL_LENGTH)
        return NULL;
    const char *body = file->text + SEAL_LENGTH;
    size_t length = file->length - SEAL_LENGTH;
    Digest expected = seal(entry, body, length);
    if (memcmp(file->text, expected.hex, SEAL_LENGTH - 1) != 0)
        return NULL;
    return json_parse(arena, source_from_text(arena, entry, body, length), NULL);
}

/* What any write changes, but for one within the clock's tick of the last. So a new file has none.
 */
static bool stamp_of(const char *path, char stamp[STAMP_BYTES])
{
    struct stat s;
    if (stat(path, &s) != 0 || s.st_ctime > time(NULL) - SETTLED_AFTER_S)
        return false;
    snprintf(stamp, STAMP_BYTES, " %llx %llx %llx.%lx", (unsigned long long)s.st_ino,
             (unsigned long long)s.st_size, (unsigned long long)s.st_ctime,
             (unsigned long)s.st_ctim.tv_nsec);
    return true;
}

bool file_digest(const char *path, Digest *digest)
{
    struct stat status;
    char stamp[STAMP_BYTES], after[STAMP_BYTES];
    if (stat(path, &status) != 0 || status.st_size <= LARGE_BYTES || !stamp_of(path, stamp))
        return hash_file(path, digest);
    Arena *arena = arena_new();
    Hash key = {0};
    hash_string(&key, path_absolute(arena, path));
    hash_string(&key, stamp);
    const char *entry = store_entry(arena, "digests", &key);
    const Json *known = json_get(entry ? read_sealed(arena, entry) : NULL, "value");
    bool ok = known || hash_file(path, digest);
    if (known)
        snprintf(digest->hex, sizeof digest->hex, "%s", known->string);
    else if (ok && stamp_of(path, after) && strcmp(stamp, after) == 0)
        store_put(entry, arena_printf(arena, "\"%s\"", digest->hex), NULL);
    arena_free(arena);
    return ok;
}

static bool is_unchanged(const char *path, const char *noted)
{
    char stamp[STAMP_BYTES];
    if (stamp_of(path, stamp) && strcmp(noted + strcspn(noted, " "), stamp) == 0)
        return true;
    Digest now;
    return file_digest(path, &now) && strncmp(noted, now.hex, strlen(now.hex)) == 0;
}

const Json *store_get(Arena *arena, const char *entry)
{
    const Json *json = entry ? read_sealed(arena, entry) : NULL;
    JSON_EACH (file, json_get(json, "files")) {
        if (!is_unchanged(file->key, file->string))
            return NULL;
    }
    if (json) /* Pruning goes by this. */
        utimensat(AT_FDCWD, entry,
                  (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}, 0);
    return json_get(json, "value");
}

void store_put(const char *entry, const char *json, const char *const *files)
{
    if (!entry)
        return;
    Text body = {0}, sealed = {0};
    json_open_object(&body, NULL);
    json_open_object(&body, "files");
    for (; files && *files; files++) {
        char stamp[STAMP_BYTES] = "", noted[sizeof(Digest) + STAMP_BYTES];
        Digest digest;
        stamp_of(*files, stamp);
        file_digest(*files, &digest);
        snprintf(noted, sizeof noted, "%s%s", digest.hex, stamp);
        json_put_string(&body, *files, noted);
    }
    json_close_object(&body);
    text_printf(&body, ", \"value\": %s}", json);
    Digest digest = seal(entry, body.data, body.length);
    text_printf(&sealed, "%s\n%s", digest.hex, body.data);
    file_write(entry, sealed.data, sealed.length, NULL);
    text_free(&sealed);
    text_free(&body);
    cache_account(entry);
}

int store_lock(Arena *arena, const char *entry, double timeout_s)
{
    const char *locks = path_join(arena, path_folder(arena, entry), "locks");
    int lock = open(locks, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    off_t offset = strtoll(arena_strndup(arena, basename(entry), 15), NULL, 16);
    struct flock byte = {.l_type = F_WRLCK, .l_start = offset, .l_len = 1};
    double deadline = seconds_now() + timeout_s;
    while (lock >= 0 && fcntl(lock, F_OFD_SETLK, &byte) != 0 && errno == EAGAIN &&
           seconds_now() < deadline)
        usleep(LOCK_POLL_US);
    return lock;
}

void store_unlock(int lock)
{
    if (lock < 0)
        return;
    /* Closing would not do while a forked child shares the descriptor. */
    fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock);
}

typedef struct DatedFile {
    const char *path;
    double changed_s;
} DatedFile;

static int newest_first(const void *left, const void *right)
{
    const DatedFile *a = left, *b = right;
    return (a->changed_s < b->changed_s) - (a->changed_s > b->changed_s);
}

/* Of what has the suffix, keeps at most so many, and none that was last changed before then. */
static void remove_old(Arena *arena, const char *folder, const char *suffix, int most,
                       time_t before)
{
    DatedFile *files = NULL;
    int count = 0;
    for (const char **name = folder_list(arena, folder, NULL); name && *name; name++) {
        const char *path = path_join(arena, folder, *name);
        struct stat s;
        if (path_has_suffix(path, suffix) && lstat(path, &s) == 0)
            ARENA_PUSH(arena, files, count,
                       (DatedFile){path, (double)s.st_mtime + 1e-9 * (double)s.st_mtim.tv_nsec});
    }
    if (count)
        qsort(files, (size_t)count, sizeof *files, newest_first);
    for (int i = 0; i < count; i++)
        if (i >= most || files[i].changed_s < (double)before)
            path_remove(files[i].path);
}

const char *store_scratch(Arena *arena, Diag *diag)
{
    const char *parent = cache_folder(arena, "builds/scratch", diag);
    if (!parent)
        return NULL;
    remove_old(arena, parent, "", INT32_MAX, time(NULL) - ABANDONED_AFTER_S);
    const char *scratch = mkdtemp(arena_printf(arena, "%s/XXXXXX", parent));
    if (!scratch)
        diag_error(diag, NOWHERE, "cannot write in '%s': %s", parent, strerror(errno));
    return scratch;
}

void store_trim(Arena *arena, const char *folder, const char *suffix, int most)
{
    remove_old(arena, folder, suffix, most, 0);
}
