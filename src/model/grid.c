/* From one SM to the whole GPU, with or without clusters. */
#include "model/rules.h"

/* SMs come in pairs, so clusters of up to two blocks lose nothing to the groups. */
#define SMALLEST_GROUP 2

int32_t kf_cluster_limit(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch)
{
    int64_t limit = gpu->max_cluster_size;
    if (!(launch->flags & KF_LAUNCH_NON_PORTABLE_CLUSTER))
        limit = kf_min(limit, KF_PORTABLE_CLUSTER);
    return (int32_t)(kernel->max_cluster ? kf_min(limit, kernel->max_cluster) : limit);
}

/* `share` is the blocks of one cluster that an SM may take. */
static int64_t clusters_in_group(int64_t sms, int32_t blocks, int64_t size, int32_t share)
{
    return sms * share < size ? 0 : sms * blocks / size;
}

int64_t kf_clusters_in_group(int64_t sms, int32_t blocks, int64_t size)
{
    return clusters_in_group(sms, blocks, size, 1);
}

static int64_t resident_blocks(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                               int32_t blocks, int32_t share)
{
    if (gpu->sms < 1)
        return KF_UNKNOWN;
    if (!kf_is_clustered(kernel, launch))
        return (int64_t)gpu->sms * blocks;
    int64_t size = kf_volume(kf_cluster_of(kernel, launch));
    if (size == 0 || size > kf_cluster_limit(gpu, kernel, launch))
        return 0;
    int64_t clusters = gpu->sm_group_count ? 0 : clusters_in_group(gpu->sms, blocks, size, share);
    for (int32_t i = 0; i < gpu->sm_group_count && i < KF_MAX_SM_GROUPS; i++)
        clusters += clusters_in_group(gpu->sm_groups[i], blocks, size, share);
    return clusters * size;
}

int64_t kf_resident_blocks(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                           int32_t blocks)
{
    return resident_blocks(gpu, kernel, launch, blocks, 1);
}

int64_t kf_hardware_resident_blocks(const kf_gpu *gpu, const kf_kernel *kernel,
                                    const kf_launch *launch, const kf_occupancy *occupancy)
{
    /* Measured on 9.0: where the driver expects one block to an SM and more fit, an SM may take two
     * blocks of one large cluster. */
    bool doubles_up = occupancy->driver_blocks_per_sm == 1 && occupancy->blocks_per_sm > 1 &&
                      kf_volume(kf_cluster_of(kernel, launch)) > KF_PORTABLE_CLUSTER;
    return resident_blocks(gpu, kernel, launch, occupancy->blocks_per_sm, doubles_up ? 2 : 1);
}

bool kf_residency_is_a_bound(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch)
{
    return !gpu->sm_group_count && kf_volume(kf_cluster_of(kernel, launch)) > SMALLEST_GROUP;
}

int64_t kf_grid_blocks(const kf_kernel *kernel, const kf_launch *launch)
{
    if (launch->flags & KF_LAUNCH_ANY_GRID)
        return KF_UNKNOWN;
    int64_t count = kf_volume(launch->grid);
    if (!(kernel->flags & KF_KERNEL_GRID_IN_CLUSTERS))
        return count;
    int64_t size = kf_max(1, kf_volume(kernel->cluster));
    return count > INT64_MAX / size ? INT64_MAX : count * size;
}

int32_t kf_blocks_needed(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                         int32_t blocks, int64_t grid_blocks, int32_t spare_sms)
{
    if (grid_blocks < 1 || gpu->sms <= spare_sms)
        return blocks;
    if (!kf_is_clustered(kernel, launch))
        return (int32_t)kf_min(blocks, (int64_t)kf_divide_up(grid_blocks, gpu->sms - spare_sms));
    /* Only the card's own groups show that fewer blocks to an SM still hold every cluster. */
    if (spare_sms || kf_residency_is_a_bound(gpu, kernel, launch) ||
        (gpu->inferred & KF_FACT_SM_GROUPS))
        return blocks;
    while (blocks > 1 && kf_resident_blocks(gpu, kernel, launch, blocks - 1) >= grid_blocks)
        blocks--;
    return blocks;
}
