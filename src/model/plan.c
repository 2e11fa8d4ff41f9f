/* The planner, in the order of docs/plan.md. */
#include "model/plan.h"

#include "model/arguments.h"
#include "model/explain.h"

static bool grid_is_resident(const kf_wishes *wishes)
{
    return wishes->items == KF_NO_ITEMS ||
           (wishes->flags & (KF_WISH_COOPERATIVE | KF_WISH_BLOCKS_WAIT | KF_WISH_GRID_STRIDE));
}

static int64_t cluster_size(const kf_request *request, const kf_launch *launch)
{
    return kf_max(1, kf_volume(kf_cluster_of(request->kernel, launch)));
}

/* In clusters, as all the counts of a grid here are; a block without a cluster counts as one. */
static int64_t resident_clusters(const kf_request *request, const kf_launch *launch)
{
    const kf_gpu *gpu = request->gpu;
    int32_t blocks = kf_safe_blocks(gpu, request->kernel, launch);
    int64_t size = cluster_size(request, launch);
    int64_t resident = kf_resident_blocks(gpu, request->kernel, launch, blocks);
    if (resident == KF_UNKNOWN)
        return KF_UNKNOWN;
    int64_t free_sms = kf_max(0, (int64_t)gpu->sms - request->wishes->reserve_sms);
    int64_t clusters = kf_min(resident / size, kf_clusters_in_group(free_sms, blocks, size));
    /* A group wastes less than half of itself, if it holds a cluster at all. */
    if (kf_must_be_resident(launch) && kf_residency_is_a_bound(gpu, request->kernel, launch))
        clusters = (clusters + 1) / 2;
    return clusters;
}

/* KF_UNKNOWN if it depends on an SM count that we lack. */
static int64_t grid_clusters(const kf_request *request, const kf_launch *launch)
{
    const kf_wishes *wishes = request->wishes;
    if (wishes->items == KF_NO_ITEMS)
        return resident_clusters(request, launch);
    int64_t per_block = kf_items_per_block((int32_t)kf_volume(launch->block), wishes->group_width);
    uint64_t needed =
        kf_divide_up(wishes->items, kf_max(1, per_block * cluster_size(request, launch)));
    int64_t clusters = needed < INT64_MAX ? (int64_t)needed : INT64_MAX;
    return grid_is_resident(wishes) && clusters
               ? kf_min(clusters, resident_clusters(request, launch))
               : clusters;
}

/* All in x if they fit, and else as few rows and layers as hold them. */
static void set_grid(const kf_request *request, kf_launch *launch, int64_t clusters)
{
    if (clusters == KF_UNKNOWN)
        return;
    kf_dim3 unit = kf_cluster_of(request->kernel, launch);
    if (!kf_volume(unit) || (request->kernel->flags & KF_KERNEL_GRID_IN_CLUSTERS))
        unit = (kf_dim3){1, 1, 1};
    uint64_t rows = (uint64_t)kf_max(1, (int64_t)kf_divide_up(clusters, KF_MAX_GRID_X / unit.x));
    uint64_t z = kf_divide_up(rows, KF_MAX_GRID_YZ / unit.y);
    uint64_t y = kf_divide_up(rows, z);
    uint64_t x = kf_divide_up(clusters, y * z);
    launch->grid = (kf_dim3){(uint32_t)x * unit.x, (uint32_t)y * unit.y, (uint32_t)z * unit.z};
    launch->flags &= ~(uint32_t)KF_LAUNCH_ANY_GRID;
}

/* The blocks that the grid really puts on an SM, of the `blocks` that fit. */
static int32_t blocks_in_use(const kf_request *request, const kf_launch *launch, int32_t blocks)
{
    const kf_wishes *wishes = request->wishes;
    if (wishes->items == KF_NO_ITEMS)
        return blocks;
    int64_t clusters = kf_min(grid_clusters(request, launch), INT32_MAX);
    int32_t needed =
        kf_blocks_needed(request->gpu, request->kernel, launch, blocks,
                         clusters * cluster_size(request, launch), wishes->reserve_sms);
    return (int32_t)kf_max(needed, wishes->blocks_per_sm);
}

static void set_opt_in(const kf_request *request, kf_launch *launch)
{
    bool needed =
        launch->dynamic_smem > kf_dynamic_limit(request->gpu, request->kernel, KF_DEFAULT);
    int64_t most = kf_max_opt_in(request->gpu, request->kernel);
    launch->opt_in = needed && launch->dynamic_smem <= most ? launch->dynamic_smem : KF_DEFAULT;
}

/* What can't launch whatever the block: the features that the GPU lacks, clusters and the stack. */
static bool is_possible(const kf_request *request, const kf_launch *launch)
{
    const kf_kernel *kernel = request->kernel;
    if ((launch->flags & KF_LAUNCH_COOPERATIVE) && !(request->gpu->flags & KF_GPU_COOPERATIVE))
        return false;
    if (kernel->stack > KF_MAX_STACK)
        return false;
    if (!kf_is_clustered(kernel, launch))
        return !(kernel->flags & KF_KERNEL_NEEDS_CLUSTER);
    kf_dim3 cluster = kf_cluster_of(kernel, launch);
    return (!kf_is_set(kernel->cluster) || kf_same_dim3(kernel->cluster, cluster)) &&
           kf_volume(cluster) &&
           kf_volume(cluster) <= kf_cluster_limit(request->gpu, kernel, launch);
}

static kf_status no_plan(const kf_request *request, kf_launch *launch, kf_verdict *verdict)
{
    set_opt_in(request, launch);
    if (verdict)
        kf_explain_no_plan(request, launch, verdict);
    return KF_ERR_NO_PLAN;
}

static kf_status plan(const kf_request *request, kf_launch *launch, kf_verdict *verdict)
{
    const kf_gpu *gpu = request->gpu;
    const kf_kernel *kernel = request->kernel;
    const kf_wishes *wishes = request->wishes;
    int32_t blocks;
    int32_t threads = kf_choose_block(request, &blocks);
    kf_dim3 block = kf_fixed_block(request);
    if (!kf_is_set(block))
        block = (kf_dim3){threads ? kf_spread_block(request, threads) : kf_smallest_block(request),
                          1, 1};
    *launch = kf_launch_for(request, block);
    if (!threads || !is_possible(request, launch) || resident_clusters(request, launch) == 0)
        return no_plan(request, launch, verdict);

    blocks = (int32_t)kf_min(kf_safe_blocks(gpu, kernel, launch), kf_blocks_wanted(wishes));
    blocks = blocks_in_use(request, launch, blocks);
    kf_launch uncapped = *launch;
    if (wishes->dynamic_smem == KF_MAX)
        launch->dynamic_smem = kf_most_of(gpu, kernel, launch, KF_RESOURCE_DYNAMIC_SMEM, blocks);
    if (wishes->carveout == KF_CARVEOUT_FIT)
        launch->carveout = kf_carveout_for(gpu, kernel, launch, blocks);

    bool needs_cap = wishes->max_blocks_per_sm &&
                     kf_occupancy_of(gpu, kernel, launch).blocks_per_sm > wishes->max_blocks_per_sm;
    if (needs_cap) {
        launch->carveout = uncapped.carveout;
        if (!kf_cap_residency(request, launch))
            return no_plan(request, launch, verdict);
    }
    set_opt_in(request, launch);
    set_grid(request, launch, grid_clusters(request, launch));
    if (launch->grid.z > KF_MAX_GRID_YZ)
        return no_plan(request, launch, verdict);
    if (verdict)
        kf_explain_plan(request, launch, &uncapped, verdict);
    return KF_OK;
}

kf_status kf_plan(const kf_gpu *gpu, const kf_kernel *kernel, const kf_wishes *wishes,
                  kf_launch *out, kf_verdict *verdict)
{
    kf_copies copies;
    kf_wishes wishes_copy;
    kf_request request = {kf_gpu_view(gpu, &copies.gpu), kf_kernel_view(kernel, &copies.kernel),
                          kf_wishes_view(wishes, &wishes_copy)};
    if (!request.gpu || !request.kernel || !request.wishes ||
        !kf_sized_writable(out, KF_LAUNCH_FLOOR) ||
        (verdict && !kf_sized_writable(verdict, KF_VERDICT_FLOOR)))
        return KF_ERR_ARGUMENT;
    kf_launch launch;
    kf_status status = plan(&request, &launch, verdict);
    kf_sized_write(out, &launch, sizeof launch);
    return status;
}
