/* A library that is not found is left out, since its #include may be one that is never reached.
 * Python is asked only for one that is nowhere else. */
#include "runtime/solution/cuda_libraries.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/files.h"

const CudaLibrary cuda_libraries[] = {
    {"cuBLAS",
     {"cublas"},
     "cublas_v2.h",
     {"cublas", "cublasLt"},
     "pip install nvidia-cublas",
     true},
    {"cuDNN front end",
     {"cudnn_frontend"},
     "cudnn_frontend.h",
     {"nvrtc", "cuda"},
     "pip install nvidia-cudnn-frontend",
     false},
    {"cuDNN",
     {"cudnn", "ATen/cudnn"},
     "cudnn.h",
     {"cudnn"},
     "pip install nvidia-cudnn-cu13, or set CUDNN_HOME",
     false},
    {"CUTLASS",
     {"cutlass/", "cute/"},
     "cutlass/cutlass.h",
     {0},
     "pip install nvidia-cutlass, or set CUTLASS_DIR",
     false},
    {"cuFFT", {"cufft"}, "cufft.h", {"cufft"}, "pip install nvidia-cufft", false},
    {"cuRAND", {"curand.h"}, "curand.h", {"curand"}, "pip install nvidia-curand", false},
    {"cuSOLVER", {"cusolver"}, "cusolverDn.h", {"cusolver"}, "pip install nvidia-cusolver", true},
    {"cuSPARSE", {"cusparse"}, "cusparse.h", {"cusparse"}, "pip install nvidia-cusparse", true},
    {"NVRTC", {"nvrtc"}, "nvrtc.h", {"nvrtc"}, "pip install nvidia-cuda-nvrtc", false},
    {"CUDA driver API",
     {"cuda.h", "cudaTypedefs.h"},
     "cuda.h",
     {"cuda"},
     "install the package cuda-toolkit",
     false},
    {0},
};

/* The last, and so the newest, of the paths below a folder that match; or NULL. */
static const char *last_match(Arena *arena, const char *folder, const char *pattern)
{
    Text escaped = {0};
    for (const char *c = folder; *c; c++)
        text_printf(&escaped, "%s%c", strchr("*?[\\", *c) ? "\\" : "", *c);
    text_printf(&escaped, "/%s", pattern);
    glob_t matches = {0};
    const char *last = glob(text_finish(&escaped, arena), 0, NULL, &matches) == 0
                           ? arena_strdup(arena, matches.gl_pathv[matches.gl_pathc - 1])
                           : NULL;
    globfree(&matches);
    return last;
}

static const char *find_in_python(Arena *arena, const char *header)
{
    static const char *const homes[] = {"nvidia/*", "cutlass_library/source", "."};
    const Python *python = python_find(arena, NULL);
    for (int i = 0; python && i < python->folders.count; i++) {
        for (int j = 0; j < COUNT_OF(homes); j++) {
            const char *found =
                last_match(arena, python->folders.items[i], path_join(arena, homes[j], header));
            if (found)
                return path_absolute(arena,
                                     arena_strndup(arena, found, strlen(found) - strlen(header)));
        }
    }
    return NULL;
}

const char *cuda_library_find(Arena *arena, const CudaLibrary *library, const char *toolkit)
{
    const char *header = path_join(arena, "include", library->header);
    const char *homes[] = {getenv("CUDNN_HOME"), getenv("CUTLASS_DIR"), toolkit,
                           "/usr/local/cutlass", "/usr"};
    for (int i = 0; i < COUNT_OF(homes); i++)
        if (homes[i] && *homes[i] && path_is_file(path_join(arena, homes[i], header)))
            return path_absolute(arena, homes[i]);
    if (last_match(arena, "/usr/include", path_join(arena, "*-linux-gnu", library->header)))
        return "/usr";
    return find_in_python(arena, header);
}

const CudaLibrary *cuda_library_missed_in(const char *output)
{
    const char *name = strstr(output, "fatal error: ");
    if (!name || (!strstr(name, "No such file") && !strstr(name, "file not found")))
        return NULL;
    name += strlen("fatal error: ");
    name += *name == '\'';
    for (const CudaLibrary *library = cuda_libraries; library->name; library++)
        for (int i = 0; i < COUNT_OF(library->prefixes) && library->prefixes[i]; i++)
            if (strncmp(name, library->prefixes[i], strlen(library->prefixes[i])) == 0)
                return library;
    return NULL;
}

static void add_folder(Arena *arena, WordList *folders, const char *home, const char *name)
{
    const char *folder = path_join(arena, home, name);
    if (path_is_folder(folder) && !words_have(*folders, folder))
        words_add(arena, folders, folder);
}

/* The compiler knows the system's folders, and must keep their order. */
static void add_home(Arena *arena, CudaLibraryFlags *use, const char *home)
{
    if (strcmp(home, "/usr") == 0)
        return;
    add_folder(arena, &use->includes, home, "include");
    add_folder(arena, &use->includes, home, "include/cccl");
    add_folder(arena, &use->includes, home, "tools/util/include");
    bool wide = path_is_folder(path_join(arena, home, "lib64"));
    add_folder(arena, &use->library_folders, home, wide ? "lib64" : "lib");
}

/* Python's packages have libNAME.so.N, but not the libNAME.so that -l looks for. */
static const char *spell_library(Arena *arena, const char *flag, WordList folders)
{
    if (strncmp(flag, "-l", 2) != 0 || strpbrk(flag, ":/*?["))
        return flag;
    const char *file = arena_printf(arena, "lib%s.so", flag + 2), *numbered = NULL;
    for (int i = 0; i < folders.count; i++) {
        if (path_is_file(path_join(arena, folders.items[i], file)))
            return flag;
        if (!numbered)
            numbered = last_match(arena, folders.items[i], arena_printf(arena, "%s.[0-9]*", file));
    }
    return numbered ? arena_printf(arena, "-l:%s", path_name(arena, numbered)) : flag;
}

static bool is_included(const Solution *solution, const CudaLibrary *library)
{
    return solution_includes(solution, library->prefixes[0]) ||
           (library->prefixes[1] && solution_includes(solution, library->prefixes[1]));
}

static bool is_linked(Arena *arena, WordList flags, const CudaLibrary *library)
{
    return library->libraries[0] &&
           words_have(flags, arena_printf(arena, "-l%s", library->libraries[0]));
}

CudaLibraryFlags cuda_libraries_for(Arena *arena, const Solution *solution, const char *toolkit)
{
    CudaLibraryFlags use = {0};
    WordList flags = {0};
    words_add_all(arena, &flags, solution->link_flags);
    add_home(arena, &use, toolkit);
    for (const CudaLibrary *library = cuda_libraries; library->name; library++) {
        bool included = is_included(solution, library);
        bool wanted = included || is_linked(arena, solution->link_flags, library) ||
                      (library->for_torch && solution->calling == CALLING_EXTENSION);
        const char *home = wanted ? cuda_library_find(arena, library, toolkit) : NULL;
        if (!home)
            continue;
        add_home(arena, &use, home);
        words_add(arena, &use.headers, arena_printf(arena, "%s/include/%s", home, library->header));
        for (int i = 0; included && i < COUNT_OF(library->libraries) && library->libraries[i]; i++)
            words_add(arena, &flags, arena_printf(arena, "-l%s", library->libraries[i]));
    }
    if (solution->calling != CALLING_NATIVE)
        words_add(arena, &flags, "-lcudart");
    WordList searched = {0};
    words_add_all(arena, &searched, use.library_folders);
    add_folder(arena, &searched, toolkit, "lib64/stubs");
    add_folder(arena, &searched, toolkit, "lib/stubs");
    for (int i = 0; i < searched.count; i++) {
        words_add(arena, &use.link_flags, arena_printf(arena, "-L%s", searched.items[i]));
        /* Many headers lead to the driver's functions, and any GPU comes with its library. */
        if (path_is_file(path_join(arena, searched.items[i], "libcuda.so")) &&
            !words_have(flags, "-lcuda"))
            words_add(arena, &flags, "-lcuda");
    }
    for (int i = 0; i < flags.count; i++)
        words_add(arena, &use.link_flags, spell_library(arena, flags.items[i], searched));
    return use;
}
