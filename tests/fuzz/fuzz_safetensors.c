/* A .safetensors file: each tensor that is accepted is read to its last element. */
#include <string.h>

#include "solar/problem/safetensors.h"
#include "tests/fuzz/harness.h"

static void read_tensor(Fuzz *fuzz, const void *bytes, size_t length)
{
    const char *path = fuzz_file(fuzz, "t.safetensors", bytes, length);
    StoredTensor tensor;
    if (!fuzz_accepted(fuzz, safetensors_read(fuzz->arena, path, "x", &tensor, &fuzz->diag)))
        return;
    uint64_t count = 1;
    for (int i = 0; i < tensor.rank; i++)
        count *= (uint64_t)tensor.shape[i];
    INVARIANT(count <= 2 * length &&
              format_bytes(tensor.format, (int64_t)count) <= (int64_t)length);
    for (int64_t i = 0; i < (int64_t)count; i++)
        format_load(tensor.format, tensor.data, i);
}

/* Text is a header and data, and gets the right length in front, which no mutation would keep. */
void fuzz_one(Fuzz *fuzz)
{
    if (*fuzz->bytes != '{') {
        read_tensor(fuzz, fuzz->bytes, fuzz->length);
        return;
    }
    const Source *header = fuzz_part(fuzz, "header");
    uint64_t size = header->length;
    Text file = {0};
    text_append(&file, (const char *)&size, sizeof size);
    text_puts(&file, header->text);
    text_append(&file, fuzz->bytes, fuzz->length);
    read_tensor(fuzz, file.data, file.length);
    text_free(&file);
}
