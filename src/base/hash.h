/* Hashes, none of them cryptographic. The tuning cache stores both, so a change empties it. */
#ifndef KF_BASE_HASH_H
#define KF_BASE_HASH_H

#include "base/endian.h"

#include <string.h>

#define KF_GOLDEN UINT64_C(0x9E3779B97F4A7C15)

/* FNV-1a. */
static inline uint64_t kf_hash_next(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001B3);
}

static inline uint64_t kf_name_hash(const char *name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *name; name++)
        hash = kf_hash_next(hash, *name);
    return hash;
}

static inline uint64_t kf_hash_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * KF_GOLDEN;
    return hash ^ hash >> 29;
}

static inline uint64_t kf_hash_bytes(const void *data, size_t length)
{
    const uint8_t *at = (const uint8_t *)data;
    uint64_t hash = length;
    for (; length >= 8; at += 8, length -= 8)
        hash = kf_hash_word(hash, kf_u64(at));
    uint8_t tail[8] = {0};
    memcpy(tail, at, length);
    hash = (hash ^ kf_u64(tail)) * KF_GOLDEN;
    return hash ^ hash >> 32;
}

#endif
