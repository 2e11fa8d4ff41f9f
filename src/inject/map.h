/* A hash table that only grows, and takes no lock. A record starts with a kf_link, and its key
 * follows: whole 8-byte words with no padding. Records are never freed, so pointers to them stay
 * good on every thread until the process ends. */
#ifndef KF_INJECT_MAP_H
#define KF_INJECT_MAP_H

#include "base/hash.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#define KF_MAP_BITS 16

typedef struct kf_link {
    struct kf_link *next;
} kf_link;

/* Starts as zeros. */
typedef struct kf_map {
    _Atomic(kf_link *) buckets[1 << KF_MAP_BITS];
} kf_map;

static inline uint64_t kf_word_at(const void *key, size_t at)
{
    uint64_t word;
    memcpy(&word, (const char *)key + at, sizeof word);
    return word;
}

static inline _Atomic(kf_link *) *kf_map_bucket(kf_map *map, const void *key, size_t size)
{
    uint64_t hash = 0;
#pragma GCC unroll 16
    for (size_t at = 0; at < size; at += sizeof hash)
        hash = (hash << 23 | hash >> 41) + kf_word_at(key, at);
    return &map->buckets[(hash ^ hash >> 32) * KF_GOLDEN >> (64 - KF_MAP_BITS)];
}

/* Where `size` is a constant, this is a few instructions, and memcmp would be a call. */
static inline void *kf_map_search(kf_link *link, const void *key, size_t size)
{
    for (; link; link = link->next) {
        uint64_t difference = 0;
#pragma GCC unroll 16
        for (size_t at = 0; at < size; at += sizeof difference)
            difference |= kf_word_at(link + 1, at) ^ kf_word_at(key, at);
        if (!difference)
            break;
    }
    return link;
}

static inline void *kf_map_find(kf_map *map, const void *key, size_t size)
{
    kf_link *first = atomic_load_explicit(kf_map_bucket(map, key, size), memory_order_acquire);
    return kf_map_search(first, key, size);
}

/* If its key is there already, returns the older record. */
void *kf_map_insert(kf_map *map, void *record, size_t key_size);

/* The same for a record from malloc, which it frees in that case. */
void *kf_map_add(kf_map *map, void *record, size_t key_size);

/* Has the system back this memory now, so that no launch waits for a page fault. */
void kf_prefault(void *memory, size_t size);

/* Finds a record, or adds one that is zero past its key. NULL if memory ran out. */
void *kf_map_get(kf_map *map, const void *key, size_t key_size, size_t record_size);

#endif
