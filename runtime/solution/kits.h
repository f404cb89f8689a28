/* NVIDIA's libraries, which may lie in the CUDA Toolkit, in a folder of their own or among Python's
 * packages. */
#pragma once

#include "runtime/solution/toolchain.h"

typedef struct Kit {
    const char *name;
    const char *prefixes[2];  /* Of the headers whose use asks for it. */
    const char *header;       /* Shows that it is there. */
    const char *libraries[3]; /* As -l takes them. */
    const char *remedy;       /* How to get it. */
    bool for_torch;           /* PyTorch's CUDA headers include it. */
} Kit;

/* Ended by one without a name. */
extern const Kit kits[];

/* The folder whose include/ has the kit, or NULL. The toolkit's folder may be NULL. */
const char *kit_find(Arena *arena, const Kit *kit, const char *toolkit);
/* The kit whose header a compiler's output calls missing, or NULL. */
const Kit *kit_missed_in(const char *output);

typedef struct KitUse {
    Words includes, library_folders;
    Words link_flags; /* The solution's own, and the libraries whose headers it includes. */
    Words headers;    /* One of each kit, which tells its version. */
} KitUse;

KitUse kits_for(Arena *arena, const Solution *solution, const char *toolkit);
