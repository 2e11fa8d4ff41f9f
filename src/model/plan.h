/* The parts of kf_plan. */
#ifndef KF_MODEL_PLAN_H
#define KF_MODEL_PLAN_H

#include "model/rules.h"

typedef struct kf_request {
    const kf_gpu *gpu;
    const kf_kernel *kernel;
    const kf_wishes *wishes;
} kf_request;

/* The launch that the wishes describe with this block: opted in to all, and with no grid yet. */
kf_launch kf_launch_for(const kf_request *request, kf_dim3 block);

/* The block that the wishes or the kernel fix, or all 0. */
kf_dim3 kf_fixed_block(const kf_request *request);

/* The most blocks on an SM that the plan will use. */
int32_t kf_blocks_wanted(const kf_wishes *wishes);

/* The smallest block to try, as the wishes and the number of items have it. */
int32_t kf_smallest_block(const kf_request *request);

/* Steps 1 and 2: the block's threads, or 0 if none meets the wishes. */
int32_t kf_choose_block(const kf_request *request, int32_t *blocks);

/* Step 3: a smaller block, if the items are too few to give every SM one of `threads`. */
int32_t kf_spread_block(const kf_request *request, int32_t threads);

/* Sets the carve-out and pads the dynamic shared memory so that an SM holds as many blocks as it
 * can, up to max_blocks_per_sm and no more, with the most L1. False if nothing does that. */
bool kf_cap_residency(const kf_request *request, kf_launch *launch);

/* Says why no launch meets the wishes. `nearest` is the one that comes closest. */
void kf_explain_no_plan(const kf_request *request, const kf_launch *nearest, kf_verdict *verdict);

/* kf_explain, and what the plan did that a user must know. `uncapped` has the same block, and
 * only the shared memory that was asked for. */
void kf_explain_plan(const kf_request *request, const kf_launch *launch, const kf_launch *uncapped,
                     kf_verdict *verdict);

#endif
