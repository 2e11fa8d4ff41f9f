/* The parts of kf_plan. Those that it calls for each block are inline, for speed. */
#ifndef KF_MODEL_PLAN_H
#define KF_MODEL_PLAN_H

#include "model/rules.h"

/* Its wishes have been through kf_with_items. */
typedef struct kf_request {
    const kf_gpu *gpu;
    const kf_kernel *kernel;
    const kf_wishes *wishes;
} kf_request;

/* The wishes, or for an extent a copy in which unused sides are 1, `items` counts its items or
 * rows, and the fastest block is asked for. */
const kf_wishes *kf_with_items(const kf_wishes *wishes, kf_wishes *copy);

static inline bool kf_grid_is_resident(const kf_wishes *wishes)
{
    return wishes->items == KF_NO_ITEMS ||
           (wishes->flags & (KF_WISH_COOPERATIVE | KF_WISH_BLOCKS_WAIT | KF_WISH_GRID_STRIDE));
}

static inline bool kf_smem_follows_block(const kf_wishes *wishes)
{
    return wishes->smem_per_thread || wishes->smem_for_block || wishes->smem_for_shape;
}

/* Whether the grid covers the extent side by side, rather than a count of items. */
static inline bool kf_has_sides(const kf_wishes *wishes)
{
    return wishes->extent_dims > 1 && !(wishes->flags & KF_WISH_BLOCK_PER_ROW);
}

/* The position, from 1, of the highest bit that is set. */
static inline int32_t kf_highest_bit(uint32_t bits)
{
#if defined(__GNUC__)
    return 32 - __builtin_clz(bits);
#else
    int32_t position = 0;
    for (; bits; bits >>= 1)
        position++;
    return position;
#endif
}

/* The dynamic bytes that depend on the block. */
int64_t kf_smem_of_block(const kf_wishes *wishes, kf_dim3 block);

/* The launch that the wishes describe with this block: opted in to all, and with no grid yet. */
static inline kf_launch kf_launch_for(const kf_request *request, kf_dim3 block)
{
    const kf_wishes *wishes = request->wishes;
    kf_launch launch = KF_LAUNCH_INIT;
    launch.flags = KF_LAUNCH_ANY_GRID;
    if (wishes->flags & KF_WISH_COOPERATIVE)
        launch.flags |= KF_LAUNCH_COOPERATIVE;
    if (wishes->flags & KF_WISH_BLOCKS_WAIT)
        launch.flags |= KF_LAUNCH_BLOCKS_WAIT;
    if (wishes->cluster)
        launch.cluster = (kf_dim3){(uint32_t)wishes->cluster, 1, 1};
    if (kf_volume(kf_cluster_of(request->kernel, &launch)) > KF_PORTABLE_CLUSTER)
        launch.flags |= KF_LAUNCH_NON_PORTABLE_CLUSTER;
    launch.block = block;
    launch.carveout = (int32_t)kf_max(wishes->carveout, KF_DEFAULT);
    launch.opt_in = KF_MAX;
    launch.dynamic_smem = kf_max(wishes->dynamic_smem, 0);
    if (kf_smem_follows_block(wishes))
        launch.dynamic_smem =
            kf_min(launch.dynamic_smem + kf_smem_of_block(wishes, block), KF_MAX_SMEM_ARGUMENT);
    return launch;
}

/* The block that the wishes or the kernel fix, or all 0. */
static inline kf_dim3 kf_fixed_block(const kf_request *request)
{
    return kf_is_set(request->wishes->block) ? request->wishes->block
                                             : kf_compiled_block(request->gpu, request->kernel);
}

/* The most blocks on an SM that the plan will use. */
static inline int32_t kf_blocks_wanted(const kf_wishes *wishes)
{
    /* All the shared memory that n blocks can have leaves room for no more than n. */
    if (wishes->dynamic_smem == KF_MAX && wishes->blocks_per_sm)
        return wishes->blocks_per_sm;
    return wishes->max_blocks_per_sm ? wishes->max_blocks_per_sm : KF_UNLIMITED;
}

/* The blocks that the plan would put on an SM, or 0 if that is too few. */
static inline int32_t kf_blocks_with(const kf_request *request, kf_dim3 block)
{
    const kf_wishes *wishes = request->wishes;
    kf_launch launch = kf_launch_for(request, block);
    int32_t blocks = kf_safe_blocks(request->gpu, request->kernel, &launch);
    int64_t threads = kf_volume(block);
    if (blocks < wishes->blocks_per_sm ||
        (kf_has_sides(wishes) ? block.x : threads) < wishes->group_width)
        return 0;
    if ((wishes->flags & KF_WISH_POWER_OF_TWO) && (threads & (threads - 1)))
        return 0;
    return (int32_t)kf_min(blocks, kf_blocks_wanted(wishes));
}

/* Whether smaller blocks repay: they must take a tenth of the threads off the busiest SM. */
static inline bool kf_spreads_better(int64_t busiest, int64_t busiest_before)
{
    return 10 * busiest < 9 * busiest_before;
}

/* The block that is expected to be fastest, and why; false if no power of two meets the wishes. */
bool kf_fastest_block(const kf_request *request, kf_dim3 *best, const char **reason);

/* The items that a block takes at a time; along x, if the extent has sides. */
int64_t kf_items_of_block(const kf_wishes *wishes, kf_dim3 block);

/* Cuts the sides of a grid so that it has at most `most` blocks, and nearly that many. */
void kf_shrink_grid(uint64_t sides[3], uint64_t most);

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
 * only the shared memory that was asked for. `reason` is kf_fastest_block's, or NULL. */
void kf_explain_plan(const kf_request *request, const kf_launch *launch, const kf_launch *uncapped,
                     const char *reason, kf_verdict *verdict);

#endif
