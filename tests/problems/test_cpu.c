/* Under solrun on the CPU, each C solution passes, and zeros pass no problem. */
#include <inttypes.h>
#include <string.h>

#include "einsum/support/files.h"
#include "tests/problems/collection.h"

static const char *const first_only[] = {"--only=1", NULL};

static void solution_passes(void **state)
{
    const Entry *entry = *state;
    assert_status(entry, entry->solution, first_only, "PASSED");
    assert_passes_at_odd_sizes(entry);
}

/* Zeros all but the first element of each output: outputs that are wholly zero fail whatever the
 * tolerance. What is updated in place is left as it was. */
static void write_zeros(const Entry *entry, const char *path)
{
    Diag diag = diag_to_stderr();
    const Kernel *kernel = entry->problem->kernel;
    const Sizes *sizes =
        problem_sizes(entry->arena, entry->problem, &entry->workloads.items[0], &diag);
    assert_non_null(sizes);
    Text text = {0};
    text_puts(&text, "#include <string.h>\n");
    emit_skeleton(&text, kernel, EMIT_C);
    text.length = (size_t)(strrchr(text.data, '}') - text.data);
    for (int i = 0; i < kernel->ntensors; i++) {
        const Tensor *tensor = kernel->tensors[i];
        if (tensor->role == ROLE_OUTPUT)
            text_printf(&text,
                        "    memset(%s, 0, %" PRId64 ");\n    memset(%s, 0x38, sizeof *%s);\n",
                        tensor->name, format_bytes(tensor->format, sizes_elements(sizes, tensor)),
                        tensor->name, tensor->name);
    }
    text_puts(&text, "}\n");
    assert_true(file_write(path, text.data, text.length, &diag));
    text_free(&text);
}

static void zeros_fail(void **state)
{
    const Entry *entry = *state;
    const char *path = harness_path("zeros.c");
    write_zeros(entry, path);
    assert_status(entry, path, first_only, "INCORRECT_NUMERICAL");
}

int main(void)
{
    harness_open();
    int failed =
        test_each("solutions", solution_passes, ".c") + test_each("zeros", zeros_fail, NULL);
    harness_close();
    return failed != 0;
}
