/* SHA-256 comes from libmd, which loads in less time than a cryptography library. */
#include "einsum/support/hash.h"

#include <string.h>

void hash_bytes(Hash *hash, const void *bytes, size_t length)
{
    if (!hash->started)
        SHA256Init(&hash->context);
    hash->started = true;
    SHA256Update(&hash->context, bytes, length);
}

void hash_string(Hash *hash, const char *string)
{
    hash_bytes(hash, string, strlen(string) + 1);
}

Digest hash_digest(const Hash *hash)
{
    Hash copy = *hash;
    hash_bytes(&copy, "", 0);
    Digest digest;
    SHA256End(&copy.context, digest.hex);
    return digest;
}
