/* Reads anchors into one sorted array. */
#include "runtime/results/anchors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/hash.h"
#include "einsum/support/json.h"

enum { DIGEST_DIGITS = 16, DEEPEST_FOLDER = 8 };

/* metadata.json names no device: the leaderboard has only this one. */
static const char published_device[] = "NVIDIA B200";

typedef struct AnchorLoader {
    Arena *arena, *scratch;
    Anchors *anchors;
    Diag *diag;
} AnchorLoader;

static double read_time(const Json *record, const char *key, Diag *diag)
{
    const Json *time = json_require(record, key, JSON_REAL, diag);
    if (time && !(isfinite(time->real) && time->real >= 0))
        diag_error(diag, time->span, "'%s' must be a time in milliseconds, 0 or more", key);
    return time ? time->real : NAN;
}

static void add(AnchorLoader *loader, Anchor anchor, const char *device, Span span)
{
    Anchors *anchors = loader->anchors;
    if (!anchors->device)
        anchors->device = arena_strdup(loader->arena, device);
    if (strcmp(anchors->device, device) != 0)
        diag_error(loader->diag, span, "anchors are for one device, but here are '%s' and '%s'",
                   anchors->device, device);
    anchor.definition = arena_strdup(loader->arena, anchor.definition);
    anchor.uuid = arena_strdup(loader->arena, anchor.uuid);
    ARENA_PUSH(loader->arena, anchors->items, anchors->count, anchor);
}

static void read_own(AnchorLoader *loader, const Json *record)
{
    Diag *diag = loader->diag;
    const Json *definition = json_require(record, "definition", JSON_STRING, diag);
    const Json *uuid = definition ? json_require(record, "uuid", JSON_STRING, diag) : NULL;
    const Json *device = uuid ? json_require(record, "device", JSON_STRING, diag) : NULL;
    if (!device)
        return;
    if (json_get_integer(record, "format", 1) != 1)
        diag_error(diag, record->span, "this version reads only format 1 of anchors");
    Anchor anchor = {definition->string, uuid->string, read_time(record, "t_sol_ms", diag),
                     read_time(record, "t_baseline_ms", diag)};
    add(loader, anchor, device->string, record->span);
}

/* The published axes include the constant ones. */
static bool same_axes(const Json *workload, const Json *published)
{
    const Json *axes = json_get(workload, "axes");
    if (!json_is(axes, JSON_OBJECT))
        return true;
    JSON_EACH (axis, axes)
        if (json_is(axis, JSON_REAL) &&
            json_get_real(json_get(published, "axes"), axis->key, axis->real) != axis->real)
            return false;
    return true;
}

/* The rows have no uuids: they follow the order of workload.jsonl. */
static void read_published(AnchorLoader *loader, const char *path, const Json *metadata)
{
    Arena *scratch = loader->scratch;
    Diag *diag = loader->diag;
    const Json *sol = json_get(metadata, "sol"), *rows = json_get(sol, "per_workload");
    if (!json_is(rows, JSON_ARRAY) || json_get_bool(sol, "sol_is_dummy", false))
        return;
    const Json *name = json_require(metadata, "name", JSON_STRING, diag);
    const char *beside = path_join(scratch, path_folder(scratch, path), "workload.jsonl");
    JsonStream stream = {.source = source_read(scratch, beside, diag)};
    if (!stream.source)
        diag_note(diag, NOWHERE, "'%s' needs it for the uuids of its workloads", path);
    if (!name || !stream.source)
        return;
    JSON_EACH (row, rows) {
        const Json *workload = json_next(scratch, &stream, diag);
        const Json *uuid = json_require(workload, "uuid", JSON_STRING, diag);
        if (!uuid)
            return;
        if (!same_axes(workload, row)) {
            diag_error(diag, workload->span, "this workload has other axes than row %td of '%s'",
                       row - rows->items + 1, path);
            return;
        }
        if (json_get(row, "sol_ms") && json_get(row, "baseline_latency_ms"))
            add(loader,
                (Anchor){name->string, uuid->string, read_time(row, "sol_ms", diag),
                         read_time(row, "baseline_latency_ms", diag)},
                published_device, row->span);
    }
}

static void read_file(AnchorLoader *loader, const char *path, bool only_published)
{
    int failures = diag_failures(loader->diag);
    Arena *text = arena_new();
    JsonStream stream = {.source = source_read(text, path, loader->diag)};
    while (stream.source && diag_failures(loader->diag) == failures) {
        arena_reset(loader->scratch);
        const Json *record = json_next(loader->scratch, &stream, loader->diag);
        if (!record)
            break;
        if (only_published || json_get(json_get(record, "sol"), "per_workload"))
            read_published(loader, path, record);
        else
            read_own(loader, record);
    }
    arena_free(text);
}

static void read_tree(AnchorLoader *loader, const char *folder, int depth)
{
    const char *file = path_join(loader->arena, folder, "metadata.json");
    if (path_is_file(file))
        read_file(loader, file, true);
    const char **names = folder_list(loader->arena, folder, loader->diag);
    for (; names && *names && depth < DEEPEST_FOLDER; names++) {
        const char *child = path_join(loader->arena, folder, *names);
        if (path_is_folder(child))
            read_tree(loader, child, depth + 1);
    }
}

static int by_name(const void *a, const void *b)
{
    const Anchor *x = a, *y = b;
    int order = strcmp(x->definition, y->definition);
    return order ? order : strcmp(x->uuid, y->uuid);
}

/* Sorts, drops repeats and takes the digest. */
static bool settle(Arena *arena, Anchors *anchors, Diag *diag)
{
    qsort(anchors->items, (size_t)anchors->count, sizeof(Anchor), by_name);
    Hash hash = {0};
    hash_string(&hash, anchors->device);
    int kept = 0;
    for (int i = 0; i < anchors->count; i++) {
        Anchor anchor = anchors->items[i];
        const Anchor *last = kept ? &anchors->items[kept - 1] : NULL;
        if (!last || by_name(last, &anchor) != 0) {
            anchors->items[kept++] = anchor;
            hash_string(&hash, anchor.definition);
            hash_string(&hash, anchor.uuid);
            hash_bytes(&hash, (double[]){anchor.t_sol_ms, anchor.t_baseline_ms},
                       2 * sizeof(double));
        } else if (last->t_sol_ms != anchor.t_sol_ms ||
                   last->t_baseline_ms != anchor.t_baseline_ms) {
            return diag_fail(diag, NOWHERE,
                             "'%s' has two different anchors for workload '%s' of '%s'",
                             anchors->path, anchor.uuid, anchor.definition);
        }
    }
    anchors->count = kept;
    Digest digest = hash_digest(&hash);
    anchors->digest = arena_strndup(arena, digest.hex, DIGEST_DIGITS);
    return true;
}

const Anchors *anchors_read(Arena *arena, const char *path, Diag *diag)
{
    int failures = diag_failures(diag);
    Anchors *anchors = ARENA_NEW(arena, Anchors);
    anchors->path = arena_strdup(arena, path);
    AnchorLoader loader = {arena, arena_new(), anchors, diag};
    if (path_is_folder(path))
        read_tree(&loader, path, 0);
    else
        read_file(&loader, path, false);
    arena_free(loader.scratch);
    if (diag_failures(diag) != failures)
        return NULL;
    if (anchors->count == 0)
        return diag_fail_null(diag, NOWHERE, "there are no anchors in '%s'", path);
    return settle(arena, anchors, diag) ? anchors : NULL;
}

const Anchor *anchors_find(const Anchors *anchors, const char *definition, const char *uuid)
{
    Anchor key = {.definition = definition, .uuid = uuid};
    return bsearch(&key, anchors->items, (size_t)anchors->count, sizeof key, by_name);
}

const Anchor *anchors_of(const Anchors *anchors, const char *definition, int *count)
{
    int first = 0;
    for (int end = anchors->count; first < end;) {
        int middle = first + (end - first) / 2;
        if (strcmp(anchors->items[middle].definition, definition) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    const Anchor *found = anchors->items + first;
    for (*count = 0;
         first + *count < anchors->count && strcmp(found[*count].definition, definition) == 0;)
        ++*count;
    return found;
}

const char *anchors_refuse(Arena *arena, const Anchors *anchors, const char *device)
{
    if (device && strcmp(device, anchors->device) == 0)
        return NULL;
    return arena_printf(arena, "the anchors are for '%s', but the time is from '%s'",
                        anchors->device, device ? device : "an unnamed device");
}

const FileKind anchors_kind = {"a file of saved anchors",
                               "^[{]\"format\": 1, \"definition\": [^\n]*\"t_baseline_ms\""};

void anchor_print(Text *out, const Anchor *anchor, const char *device)
{
    json_open_object(out, NULL);
    json_put_integer(out, "format", 1);
    json_put_string(out, "definition", anchor->definition);
    json_put_string(out, "uuid", anchor->uuid);
    json_put_string(out, "device", device);
    json_put_real(out, "t_sol_ms", anchor->t_sol_ms);
    json_put_real(out, "t_baseline_ms", anchor->t_baseline_ms);
    json_close_object(out);
    text_putc(out, '\n');
}
