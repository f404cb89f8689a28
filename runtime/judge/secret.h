/* Random numbers that a worker cannot predict from any that it has seen. */
#pragma once

#include <stdint.h>
#include <sys/random.h>

#include "einsum/support/arena.h"

static inline uint64_t secret_word(void)
{
    uint64_t word = 0;
    INVARIANT(getentropy(&word, sizeof word) == 0);
    return word;
}
