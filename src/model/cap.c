/* Capping the blocks on an SM. CUDA has no switch for it, so we run the SM out of shared memory. */
#include "model/plan.h"

/* Pads as little as makes the hardware stop at `cap`, while the safe count stays at `target`.
 * Returns the carve-out's size, or KF_UNKNOWN. The real carve-out moves with the padding, so the
 * hardware's count can rise again, and no bisection will do. */
static int32_t pad(const kf_request *request, kf_launch *launch, int32_t target)
{
    const kf_gpu *gpu = request->gpu;
    const kf_kernel *kernel = request->kernel;
    int64_t most = kf_most_of(gpu, kernel, launch, KF_RESOURCE_DYNAMIC_SMEM, target);
    int64_t too_little = kf_most_of(gpu, kernel, launch, KF_RESOURCE_DYNAMIC_SMEM,
                                    request->wishes->max_blocks_per_sm + 1);
    int64_t least = request->wishes->dynamic_smem == KF_MAX ? most : too_little + 1;
    launch->dynamic_smem = kf_max(launch->dynamic_smem, least);
    while (launch->dynamic_smem <= most) {
        kf_occupancy occupancy = kf_occupancy_of(gpu, kernel, launch);
        if (occupancy.blocks_per_sm <= request->wishes->max_blocks_per_sm)
            return occupancy.carveout_bytes;
        launch->dynamic_smem += occupancy.smem_per_block - gpu->smem_reserved + 1 -
                                (kernel->static_smem + launch->dynamic_smem);
    }
    return KF_UNKNOWN;
}

static bool cap_at(const kf_request *request, kf_launch *launch, int32_t target)
{
    const kf_gpu *gpu = request->gpu;
    kf_launch best = *launch;
    int32_t best_size = pad(request, &best, target);
    bool may_choose =
        request->wishes->carveout == KF_CARVEOUT_FIT && request->wishes->dynamic_smem != KF_MAX;
    for (int32_t i = 0; may_choose && i < gpu->carveout_step_count - 1; i++) {
        kf_launch other = *launch;
        other.carveout = i ? kf_percent_above(gpu, gpu->carveout_steps[i - 1]) : 0;
        int32_t size = pad(request, &other, target);
        if (size != KF_UNKNOWN && (best_size == KF_UNKNOWN || size < best_size)) {
            best = other;
            best_size = size;
        }
    }
    if (best_size != KF_UNKNOWN)
        *launch = best;
    return best_size != KF_UNKNOWN;
}

bool kf_cap_residency(const kf_request *request, kf_launch *launch)
{
    /* With coarse units, some counts come from no size at all. */
    int32_t least = (int32_t)kf_max(1, request->wishes->blocks_per_sm);
    for (int32_t target = request->wishes->max_blocks_per_sm; target >= least; target--)
        if (cap_at(request, launch, target))
            return true;
    return false;
}
