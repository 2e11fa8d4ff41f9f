/* A GPU behind a kf_counter. It admits blocks one at a time, and uses none of the model's rules. */
#ifndef KF_TESTS_SIMULATED_H
#define KF_TESTS_SIMULATED_H

#include "probe/counter.h"

typedef struct simulated {
    kf_gpu truth;
    int32_t barrier_unit;              /* above 1, a rule that the model lacks */
    uint32_t arrival_ns;               /* the time that a grid takes to start */
    int32_t interrupted_every;         /* that many launches; 0 for never */
    uint32_t lost_ns;                  /* in an interrupted launch */
    int32_t tenant_warps;              /* held on every SM by another program... */
    int32_t tenant_from, tenant_until; /* ...between these launches */
    int32_t launches;
    uint16_t sm_of_block[1 << 15];
} simulated;

/* It points to `gpu`. */
kf_counter simulated_counter(simulated *gpu);

#endif
