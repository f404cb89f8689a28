/* The file is a little-endian 64-bit length, a JSON header of that length, and the data, which the
 * header's offsets count from. The file is mapped, so only the tensor asked for is read. */
#include "solar/problem/safetensors.h"

#include <string.h>

#include "einsum/support/files.h"
#include "einsum/support/json.h"

enum { PREFIX = 8, LARGEST_HEADER = 100000000 };

static const char *const dtype_names[FMT_COUNT] = {
    [FMT_E2M1] = "F4",      [FMT_BOOL] = "BOOL",    [FMT_I8] = "I8",        [FMT_U8] = "U8",
    [FMT_E8M0] = "F8_E8M0", [FMT_E4M3] = "F8_E4M3", [FMT_E5M2] = "F8_E5M2", [FMT_I16] = "I16",
    [FMT_F16] = "F16",      [FMT_BF16] = "BF16",    [FMT_I32] = "I32",      [FMT_F32] = "F32",
    [FMT_I64] = "I64",      [FMT_F64] = "F64",
};

/* Returns the header, and leaves the data after it in *bytes and *length. */
static const Json *read_header(Arena *arena, const char *path, const char **bytes, size_t *length,
                               Diag *diag)
{
    static const char lfs_pointer[] = "version https://git-lfs";
    int64_t size = *length > PREFIX ? format_load_integer(FMT_I64, *bytes, 0) : -1;
    if (size < 2 || size > LARGEST_HEADER || (size_t)size > *length - PREFIX) {
        bool lfs =
            *length >= sizeof lfs_pointer && !memcmp(*bytes, lfs_pointer, sizeof lfs_pointer - 1);
        return diag_fail_null(diag, NOWHERE, "'%s' is %s", path,
                              lfs ? "a Git LFS pointer; fetch the file with 'git lfs pull'"
                                  : "not a safetensors file, or is cut short");
    }
    const char *text = arena_strndup(arena, *bytes + PREFIX, (size_t)size);
    *bytes += PREFIX + size;
    *length -= PREFIX + (size_t)size;
    const Json *header = json_parse(arena, source_from_text(arena, path, text, (size_t)size), diag);
    return header && json_expect(header, JSON_OBJECT, diag) ? header : NULL;
}

static const Json *find_entry(const Json *header, const char *key, Diag *diag)
{
    const Json *entry = json_get(header, key);
    if (entry)
        return entry;
    diag_error(diag, NOWHERE, "'%s' holds no tensor '%s'", header->span.source->path, key);
    DIAG_SUGGEST(diag, key, i, header->count, header->items[i].key);
    return NULL;
}

static bool read_format(const Json *entry, FormatId *format, Diag *diag)
{
    const Json *dtype = json_require(entry, "dtype", JSON_STRING, diag);
    if (!dtype)
        return false;
    for (*format = 0; *format < FMT_COUNT; (*format)++)
        if (dtype_names[*format] && strcmp(dtype->string, dtype_names[*format]) == 0)
            return true;
    return diag_fail(diag, dtype->span, "'%s' has dtype %s, which no tensor here can have",
                     entry->key, dtype->string);
}

/* Returns the tensor's bytes, or -1 if the shape is not one. */
static int64_t read_shape(const Json *shape, StoredTensor *tensor)
{
    int64_t bits = formats[tensor->format].bits;
    JSON_EACH (extent, shape) {
        if (extent->kind != JSON_INTEGER || extent->integer < 0 || tensor->rank == MAX_RANK ||
            __builtin_mul_overflow(bits, extent->integer, &bits))
            return -1;
        tensor->shape[tensor->rank++] = extent->integer;
    }
    return bits / 8 + (bits % 8 != 0);
}

static bool offsets_fit(const Json *offsets, int64_t size, size_t length)
{
    if (offsets->count != 2 || !json_is(&offsets->items[0], JSON_INTEGER) ||
        !json_is(&offsets->items[1], JSON_INTEGER))
        return false;
    int64_t begin = offsets->items[0].integer, end = offsets->items[1].integer;
    return begin >= 0 && end >= begin && (size_t)end <= length && end - begin == size;
}

bool safetensors_read(Arena *arena, const char *path, const char *key, StoredTensor *tensor,
                      Diag *diag)
{
    *tensor = (StoredTensor){0};
    size_t length;
    const char *file = file_map(arena, path, &length, diag), *bytes = file;
    const Json *header = bytes ? read_header(arena, path, &bytes, &length, diag) : NULL;
    const Json *entry = header ? find_entry(header, key, diag) : NULL;
    if (!entry || !read_format(entry, &tensor->format, diag))
        return false;
    const Json *shape = json_require(entry, "shape", JSON_ARRAY, diag);
    const Json *offsets = json_require(entry, "data_offsets", JSON_ARRAY, diag);
    if (!shape || !offsets)
        return false;
    if (!offsets_fit(offsets, read_shape(shape, tensor), length))
        return diag_fail(
            diag, offsets->span,
            "the offsets of '%s' do not fit its shape and the file's %zu bytes of data", key,
            length);
    tensor->offset = bytes - file + offsets->items[0].integer;
    tensor->data = file + tensor->offset;
    return true;
}
