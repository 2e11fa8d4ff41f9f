/* Little-endian fields at any alignment, checked ranges, and growing arrays. */
#ifndef KF_BINARY_BYTES_H
#define KF_BINARY_BYTES_H

#include "model/error.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define KF_NO_MEMORY(error) KF_FAIL(error, KF_ERR_MEMORY, "out of memory")
#define KF_DAMAGED(error, ...) KF_FAIL(error, KF_ERR_FORMAT, __VA_ARGS__)

static inline uint16_t kf_u16(const uint8_t *at)
{
    return (uint16_t)(at[0] | at[1] << 8);
}

static inline uint32_t kf_u32(const uint8_t *at)
{
    return kf_u16(at) | (uint32_t)kf_u16(at + 2) << 16;
}

static inline uint64_t kf_u64(const uint8_t *at)
{
    return kf_u32(at) | (uint64_t)kf_u32(at + 4) << 32;
}

static inline uint64_t kf_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t kf_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Whether `length` bytes at `offset` lie within `size`. */
static inline bool kf_fits(uint64_t offset, uint64_t length, uint64_t size)
{
    return offset <= size && length <= size - offset;
}

/* Makes room for item number `count` in an array that only this function has allocated. Returns
 * the array, or NULL and leaves it alone. It doubles at powers of two, so needs no capacity. */
static inline void *kf_grow(void *array, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return array;
    return reallocarray(array, count ? 2 * count : 1, item_size);
}

/* Not cryptographic. The tuning cache stores these, so a change empties users' caches. */
static inline uint64_t kf_hash_bytes(const void *data, size_t length)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    const uint8_t *at = data;
    uint64_t hash = length;
    for (; length >= 8; at += 8, length -= 8) {
        hash = (hash ^ kf_u64(at)) * odd;
        hash ^= hash >> 29;
    }
    uint8_t tail[8] = {0};
    memcpy(tail, at, length);
    hash = (hash ^ kf_u64(tail)) * odd;
    return hash ^ hash >> 32;
}

#endif
