#include "runtime/judge/zygote.h"

#include <stdlib.h>

#include "einsum/support/files.h"

extern const EmbeddedModule runtime_modules[];

ForkServer *zygote_start(Arena *arena, bool with_triton)
{
    const char *folder = path_folder(arena, path_absolute(arena, "/proc/self/exe"));
    const char *library = path_join(arena, path_folder(arena, folder), "lib/sol/libsolworker.so");
    const char *argv[] = {"runtime.bridge.zygote", library, with_triton ? "triton" : "", NULL};
    /* PyTorch's OpenMP reads this as it is imported. See runtime/worker/cpu.c. */
    bool is_set = getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT");
    const char *environment[] = {is_set ? NULL : "GOMP_SPINCOUNT=1000", NULL};
    return fork_server_start(arena, (ServerRole){argv, runtime_modules, environment});
}

void zygote_fork(ForkServer *zygote, DeviceId device, const char *home, const char *const *terms,
                 int channel, int output)
{
    Text request = {0};
    json_open_object(&request, NULL);
    json_put_bool(&request, "cuda", device.kind == DEVICE_CUDA);
    json_put_integer(&request, "ordinal", device.ordinal);
    json_put_string(&request, "home", home);
    json_open_array(&request, "terms");
    for (; terms && *terms; terms++)
        json_put_string(&request, NULL, *terms);
    json_close_array(&request);
    json_close_object(&request);
    fork_server_fork(zygote, request.data, channel, output);
    text_free(&request);
}
