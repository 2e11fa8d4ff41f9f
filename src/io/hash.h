/* A short stand-in for a text. */
#ifndef KF_IO_HASH_H
#define KF_IO_HASH_H

#include <stdint.h>

/* FNV-1a. The tuning cache names its files by it, so a change empties users' caches. */
static inline uint64_t kf_name_hash(const char *name)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001B3);
    return hash;
}

#endif
