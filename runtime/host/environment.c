/* A process keeps the environment that it started with in its memory, and so do its forks. So what
 * is withheld is left out when it is started, and not unset later. */
#include "runtime/host/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "einsum/support/dependency.h"
#include "runtime/host/confine.h"

/* The variables that are let through: those that do not bear on a result, those that bear on any,
 * and those that do where Python runs. */
#define SESSION                                                                                    \
    "PATH HOME USER LOGNAME TMPDIR XDG_CACHE_HOME LANG LANGUAGE LC_* TZ *SAN_OPTIONS MAX_JOBS "    \
    "PYENV_* VIRTUAL_ENV CONDA_PREFIX "
#define NATIVE                                                                                     \
    "SOL_CONFINE* LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES MALLOC_* "                             \
    "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH "             \
    "LIBRARY_PATH "                                                                                \
    "GCC_EXEC_PREFIX COMPILER_PATH NIX_CFLAGS* NIX_LDFLAGS* NIX_*_WRAPPER_* CONDA_BUILD_SYSROOT "  \
    "OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* ONEDNN_* DNNL_* CUDA* NVIDIA_* NVCC_* CUBLAS* CUDNN_* "   \
    "CUTLASS_* "
#define PYTHON                                                                                     \
    "PYTHON* ATEN_* CUTE_DSL_* TORCH* PYTORCH_* TRITON_* TILELANG_* TVM_FFI_* FLASHINFER_* "

/* Withheld although they fit a pattern above. */
static const char credentials[] = "*KEY* *TOKEN* *SECRET* *PASSW* *CREDENTIAL* *AUTH* *_URL";

void hash_environment(Hash *hash, bool python)
{
    Arena *arena = arena_new();
    const char *named = getenv("SOL_CONFINE_ENV");
    hash_variables(hash,
                   arena_printf(arena, NATIVE "%s%s", python ? PYTHON : "", named ? named : ""),
                   arena_printf(arena,
                                SESSION INERT_PYTHON_VARIABLES
                                " *_VISIBLE_DEVICES *_CACHE_DIR FLASHINFER_TRACE_DIR %s",
                                credentials));
    arena_free(arena);
}

const char *const *environment_for_solution(Arena *arena, WordList settings)
{
    WordList changes = {0};
    words_add_all(arena, &changes, settings);
    for (char **entry = environ; confine_asked() && *entry; entry++) {
        const char *name = arena_strndup(arena, *entry, strcspn(*entry, "="));
        bool is_usual = variable_fits(arena, name, SESSION NATIVE PYTHON) &&
                        !variable_fits(arena, name, credentials);
        if (!is_usual && !variable_fits(arena, name, getenv("SOL_CONFINE_ENV")))
            words_add(arena, &changes, name);
    }
    words_add(arena, &changes, NULL);
    return changes.items;
}
