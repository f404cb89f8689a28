/* Reads anchors into one sorted array. */
#include "runtime/results/anchors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/hash.h"
#include "einsum/support/json.h"

enum { DIGEST_DIGITS = 16, DEEPEST_FOLDER = 8 };

/* Readings of one clock differ by less than this share. */
static const double clock_tolerance = 0.05;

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
    anchor.axes = anchor.axes ? arena_strdup(loader->arena, anchor.axes) : NULL;
    ARENA_PUSH(loader->arena, anchors->items, anchors->count, anchor);
}

/* Adds the axes of a record to those in a text. */
static const char *with_axes(Arena *arena, const char *axes, const Json *record, Diag *diag)
{
    const Json *object = json_optional(record, "axes", JSON_OBJECT, diag);
    if (!object)
        return axes;
    axes = axes ? axes : "";
    JSON_EACH (axis, object)
        if (json_is(axis, JSON_REAL))
            axes =
                arena_printf(arena, "%s%s%s=%.0f", axes, *axes ? " " : "", axis->key, axis->real);
        else
            diag_error(diag, axis->span, "the axis '%s' must be a number", axis->key);
    return axes;
}

static double read_clock(const Json *record, Diag *diag)
{
    const Json *clock = json_optional(record, "clock_mhz", JSON_REAL, diag);
    if (clock && !(isfinite(clock->real) && clock->real > 0))
        diag_error(diag, clock->span, "'clock_mhz' must be above 0");
    return clock ? clock->real : 0;
}

static bool read_queued(const Json *record, Diag *diag)
{
    const Json *timing = json_optional(record, "timing", JSON_STRING, diag);
    bool queued = timing && strcmp(timing->string, "queued") == 0;
    if (timing && !queued && strcmp(timing->string, "eager") != 0)
        diag_error(diag, timing->span, "'timing' must be eager or queued");
    return queued;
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
    Anchor anchor = {definition->string,
                     uuid->string,
                     read_time(record, "t_sol_ms", diag),
                     read_time(record, "t_baseline_ms", diag),
                     .axes = with_axes(loader->scratch, NULL, record, diag),
                     .clock_mhz = read_clock(record, diag),
                     .queued = read_queued(record, diag)};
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
        const char *axes = with_axes(scratch, with_axes(scratch, NULL, workload, NULL), row, NULL);
        if (json_get(row, "sol_ms") && json_get(row, "baseline_latency_ms"))
            add(loader,
                (Anchor){name->string, uuid->string, read_time(row, "sol_ms", diag),
                         read_time(row, "baseline_latency_ms", diag), axes, PUBLISHED_MHZ,
                         .published = true},
                PUBLISHED_DEVICE, row->span);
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

/* The first NAME=SIZE of some axes that the others lack, or NULL. */
static const char *axis_not_in(Arena *arena, const char *axes, const char *others)
{
    others = arena_printf(arena, " %s ", others);
    char *rest = arena_strdup(arena, axes);
    for (const char *axis; (axis = strsep(&rest, " "));)
        if (*axis && !strstr(others, arena_printf(arena, " %s ", axis)))
            return axis;
    return NULL;
}

static const char *refuse_axes(Arena *arena, const Anchor *anchor, const char *axes)
{
    if (!anchor->axes || strcmp(anchor->axes, axes) == 0)
        return NULL;
    const char *axis = axis_not_in(arena, axes, anchor->axes);
    if (axis)
        return arena_printf(arena, "the anchor is not for %s", axis);
    axis = anchor->published ? NULL : axis_not_in(arena, anchor->axes, axes);
    return axis ? arena_printf(arena, "the anchor is for %s", axis) : NULL;
}

static const char *timing_of(const Anchor *anchor)
{
    return anchor->queued ? "queued" : "eager";
}

const char *anchor_refuse(Arena *arena, const Anchor *anchor, const Anchor *timed)
{
    if (!anchor)
        return "the anchors lack this workload";
    if (anchor->queued != timed->queued)
        return arena_printf(arena, "the anchors are for %s timing, but the time is %s",
                            timing_of(anchor), timing_of(timed));
    if (anchor->clock_mhz && timed->clock_mhz &&
        fabs(timed->clock_mhz / anchor->clock_mhz - 1) > clock_tolerance)
        return arena_printf(arena, "the anchors are for %.0f MHz, but the time is from %.0f MHz",
                            anchor->clock_mhz, timed->clock_mhz);
    return refuse_axes(arena, anchor, timed->axes);
}

const FileKind anchors_kind = {"a file of saved anchors",
                               "^[{]\"format\": 1, \"definition\": [^\n]*\"t_baseline_ms\""};

static void put_axes(Text *out, const char *axes)
{
    Arena *arena = arena_new();
    char *rest = arena_strdup(arena, axes);
    json_open_object(out, "axes");
    for (char *axis; (axis = strsep(&rest, " "));) {
        const char *name = strsep(&axis, "=");
        if (axis)
            json_put_integer(out, name, strtoll(axis, NULL, 10));
    }
    json_close_object(out);
    arena_free(arena);
}

void anchor_print(Text *out, const Anchor *anchor, const char *device)
{
    json_open_object(out, NULL);
    json_put_integer(out, "format", 1);
    json_put_string(out, "definition", anchor->definition);
    json_put_string(out, "uuid", anchor->uuid);
    json_put_string(out, "device", device);
    json_put_real(out, "t_sol_ms", anchor->t_sol_ms);
    json_put_real(out, "t_baseline_ms", anchor->t_baseline_ms);
    if (anchor->axes)
        put_axes(out, anchor->axes);
    if (anchor->clock_mhz)
        json_put_real(out, "clock_mhz", anchor->clock_mhz);
    json_put_string(out, "timing", timing_of(anchor));
    json_close_object(out);
    text_putc(out, '\n');
}
