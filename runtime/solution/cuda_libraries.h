/* NVIDIA's libraries, which may lie in the CUDA Toolkit, in a folder of their own or among Python's
 * packages. */
#pragma once

#include "runtime/solution/toolchain.h"

typedef struct CudaLibrary {
    const char *name;
    const char *prefixes[2];  /* Of the headers whose use asks for it. */
    const char *header;       /* Shows that it is there. */
    const char *libraries[3]; /* As -l takes them. */
    const char *remedy;       /* How to get it. */
    bool for_torch;           /* PyTorch's CUDA headers include it. */
} CudaLibrary;

/* Ended by one without a name. */
extern const CudaLibrary cuda_libraries[];

/* The folder whose include/ has the library, or NULL. The toolkit's folder may be NULL. */
const char *cuda_library_find(Arena *arena, const CudaLibrary *library, const char *toolkit);
/* The library whose header a compiler's output calls missing, or NULL. */
const CudaLibrary *cuda_library_missed_in(const char *output);

typedef struct CudaLibraryFlags {
    WordList includes, library_folders;
    WordList link_flags; /* The solution's own, and the libraries whose headers it includes. */
    WordList headers;    /* One of each library, which tells its version. */
} CudaLibraryFlags;

CudaLibraryFlags cuda_libraries_for(Arena *arena, const Solution *solution, const char *toolkit);
