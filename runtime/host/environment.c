/* A process keeps the environment that it started with in its memory, and so do its forks. So what
 * is withheld is left out when it is started, and not unset later. */
#include "runtime/host/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/host/confine.h"

static const char usual[] =
    "PATH HOME USER LOGNAME TMPDIR XDG_CACHE_HOME LANG LANGUAGE LC_* TZ SOL_CONFINE* "
    "LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES MALLOC_* *SAN_OPTIONS "
    "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "GCC_EXEC_PREFIX COMPILER_PATH NIX_CFLAGS* NIX_LDFLAGS* NIX_*_WRAPPER_* MAX_JOBS "
    "PYTHON* PYENV_* VIRTUAL_ENV CONDA_PREFIX CONDA_BUILD_SYSROOT "
    "OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* ONEDNN_* DNNL_* ATEN_* "
    "CUDA* NVIDIA_* NVCC_* CUBLAS* CUDNN_* CUTLASS_* CUTE_DSL_* "
    "TORCH* PYTORCH_* TRITON_* TILELANG_* TVM_FFI_* FLASHINFER_*";

/* Withheld although they fit a pattern above. */
static const char credentials[] = "*KEY* *TOKEN* *SECRET* *PASSW* *CREDENTIAL* *AUTH* *_URL";

static bool fits(Arena *arena, const char *name, const char *patterns)
{
    char *rest = arena_strdup(arena, patterns ? patterns : "");
    for (const char *pattern; (pattern = strsep(&rest, " ,:"));)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

const char *const *environment_for_solution(Arena *arena, WordList settings)
{
    WordList changes = {0};
    words_add_all(arena, &changes, settings);
    for (char **entry = environ; confine_asked() && *entry; entry++) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        bool is_usual = fits(arena, name, usual) && !fits(arena, name, credentials);
        if (!is_usual && !fits(arena, name, getenv("SOL_CONFINE_ENV")))
            words_add(arena, &changes, name);
    }
    words_add(arena, &changes, NULL);
    return changes.items;
}
