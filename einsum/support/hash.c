/* SHA-256 as in FIPS 180-4. Loading a cryptography library would take longer than a bound does. */
#include "einsum/support/hash.h"

#include <stdio.h>
#include <string.h>

/* The fractions of the square roots and of the cube roots of the first primes. */
static const uint32_t first_state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                        0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t x, int n)
{
    return x >> n | x << (32 - n);
}

static void compress(uint32_t state[8], const unsigned char *block)
{
    uint32_t w[64];
    for (int i = 0; i < 16; i++, block += 4)
        w[i] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int i = 16; i < 64; i++) {
        uint32_t x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[i - 7] +
               (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
    }
    uint32_t v[8];
    memcpy(v, state, sizeof v);
    for (int i = 0; i < 64; i++) {
        uint32_t a = v[0], e = v[4];
        uint32_t t1 = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                      ((e & v[5]) ^ (~e & v[6])) + round_constants[i] + w[i];
        uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) +
                      ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
        uint32_t next[8] = {t1 + t2, a, v[1], v[2], v[3] + t1, e, v[5], v[6]};
        memcpy(v, next, sizeof v);
    }
    for (int i = 0; i < 8; i++)
        state[i] += v[i];
}

void hash_bytes(Hash *hash, const void *bytes, size_t length)
{
    if (hash->length == 0)
        memcpy(hash->state, first_state, sizeof first_state);
    for (const unsigned char *next = bytes; length > 0;) {
        size_t used = hash->length % 64, taken = length < 64 - used ? length : 64 - used;
        memcpy(hash->block + used, next, taken);
        hash->length += taken;
        next += taken;
        length -= taken;
        if (used + taken == 64)
            compress(hash->state, hash->block);
    }
}

void hash_string(Hash *hash, const char *string)
{
    hash_bytes(hash, string, strlen(string) + 1);
}

Digest hash_digest(const Hash *hash)
{
    Hash padded = *hash;
    unsigned char padding[72] = {0x80};
    size_t length = 64 - (hash->length + 8) % 64;
    for (int i = 0; i < 8; i++)
        padding[length++] = (unsigned char)(hash->length * 8 >> (56 - 8 * i));
    hash_bytes(&padded, padding, length);
    Digest digest;
    for (size_t i = 0; i < 8; i++)
        snprintf(digest.hex + 8 * i, 9, "%08x", padded.state[i]);
    return digest;
}
