/* SHA-256, to name cached things by their content. Start with a zeroed Hash. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Hash {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} Hash;

typedef struct Digest {
    char hex[65];
} Digest;

void hash_bytes(Hash *hash, const void *bytes, size_t length);
/* Includes the NUL, so that "ab", "c" and "a", "bc" differ. */
void hash_string(Hash *hash, const char *string);
/* The hash may be added to afterwards. */
Digest hash_digest(const Hash *hash);
