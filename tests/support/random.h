/* Seeded random numbers that are the same on every machine (SplitMix64). */
#ifndef KF_TESTS_RANDOM_H
#define KF_TESTS_RANDOM_H

#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    uint64_t bits = (*state += 0x9E3779B97F4A7C15u);
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}

/* From low to high, both included. */
static inline int32_t random_between(uint64_t *state, int32_t low, int32_t high)
{
    return low + (int32_t)(random_next(state) % (uint64_t)(high - low + 1));
}

/* True once in `times`. */
static inline int random_one_in(uint64_t *state, int32_t times)
{
    return random_between(state, 1, times) == 1;
}

#endif
