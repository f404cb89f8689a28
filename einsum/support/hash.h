/* SHA-256, to name cached things by their content. Start with a zeroed Hash. */
#pragma once

#include <sha2.h>
#include <stdbool.h>

typedef struct Hash {
    SHA2_CTX context;
    bool started;
} Hash;

typedef struct Digest {
    char hex[SHA256_DIGEST_STRING_LENGTH];
} Digest;

void hash_bytes(Hash *hash, const void *bytes, size_t length);
/* Includes the NUL, so that "ab", "c" and "a", "bc" differ. */
void hash_string(Hash *hash, const char *string);
/* The hash may be added to afterwards. */
Digest hash_digest(const Hash *hash);
