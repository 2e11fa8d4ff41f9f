/* Twins of the driver's cuOccupancy* calls: put kf_ before the name, and change nothing else.
 *
 *     kf_cuOccupancyAvailableDynamicSMemPerBlock(&bytes, function, 2, 768);
 *
 * They answer for the function's present attributes and the current context's SMs, and what they
 * promise both launches and is resident. docs/live.md lists where that differs from CUDA's answer.
 * They are thread-safe. This header needs cuda.h, but nothing needs libcuda to link.
 */
#ifndef KERNFIT_OCCUPANCY_H
#define KERNFIT_OCCUPANCY_H

#include <kernfit/detail/twins.h>

#include <cuda.h>

static inline kf_twin_function kf_twin_of(CUfunction func)
{
    kf_twin_function function = {func, NULL};
    return function;
}

static inline size_t kf_twin_call_back(int threads, void *callback)
{
    return (*(CUoccupancyB2DSize *)callback)(threads);
}

static inline CUresult
kf_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction func, int threads,
                                                        size_t dynamic_smem, unsigned flags)
{
    return (CUresult)kf_twin_blocks(blocks, kf_twin_of(func), threads, dynamic_smem, flags);
}

static inline CUresult kf_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction func,
                                                                      int threads,
                                                                      size_t dynamic_smem)
{
    return (CUresult)kf_twin_blocks(blocks, kf_twin_of(func), threads, dynamic_smem, 0);
}

static inline CUresult
kf_cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *threads, CUfunction func,
                                             CUoccupancyB2DSize smem_for_block, size_t dynamic_smem,
                                             int limit, unsigned flags)
{
    kf_smem_fn smem = smem_for_block ? kf_twin_call_back : kf_twin_fixed_smem;
    void *user = smem_for_block ? (void *)&smem_for_block : (void *)&dynamic_smem;
    return (CUresult)kf_twin_block_size(grid, threads, kf_twin_of(func), smem, user, limit, flags);
}

static inline CUresult kf_cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction func,
                                                           CUoccupancyB2DSize smem_for_block,
                                                           size_t dynamic_smem, int limit)
{
    return kf_cuOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, func, smem_for_block,
                                                        dynamic_smem, limit, 0);
}

static inline CUresult kf_cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction func,
                                                                  int blocks, int threads)
{
    return (CUresult)kf_twin_dynamic_smem(bytes, kf_twin_of(func), blocks, threads);
}

#if CUDA_VERSION >= 11080

static inline const kf_twin_config *kf_twin_config_of(const CUlaunchConfig *from,
                                                      kf_twin_config *to)
{
    if (!from)
        return NULL;
    kf_twin_config config = {{from->gridDimX, from->gridDimY, from->gridDimZ},
                             {from->blockDimX, from->blockDimY, from->blockDimZ},
                             from->sharedMemBytes,
                             from->hStream,
                             from->attrs,
                             from->numAttrs};
    *to = config;
    return to;
}

static inline CUresult kf_cuOccupancyMaxActiveClusters(int *clusters, CUfunction func,
                                                       const CUlaunchConfig *config)
{
    kf_twin_config ours;
    return (CUresult)kf_twin_clusters(clusters, kf_twin_of(func), kf_twin_config_of(config, &ours));
}

static inline CUresult kf_cuOccupancyMaxPotentialClusterSize(int *size, CUfunction func,
                                                             const CUlaunchConfig *config)
{
    kf_twin_config ours;
    return (CUresult)kf_twin_cluster_size(size, kf_twin_of(func), kf_twin_config_of(config, &ours));
}

#endif
#endif
