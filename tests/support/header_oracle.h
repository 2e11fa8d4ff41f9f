/* Our structs as the toolkit's cuda_occupancy.h takes them. */
#ifndef KF_TESTS_HEADER_ORACLE_H
#define KF_TESTS_HEADER_ORACLE_H

#include <kernfit/model.h>

#include <cuda_occupancy.h>

typedef struct oracle {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes function;
    cudaOccDeviceState state;
} oracle;

static inline oracle oracle_for(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch)
{
    return (oracle){
        .device = {.computeMajor = gpu->arch / 10,
                   .computeMinor = gpu->arch % 10,
                   .maxThreadsPerBlock = 1024,
                   .maxThreadsPerMultiprocessor = gpu->max_warps_per_sm * 32,
                   .regsPerBlock = gpu->regs_per_block,
                   .regsPerMultiprocessor = gpu->regs_per_sm,
                   .warpSize = 32,
                   .sharedMemPerBlock = 48 << 10,
                   .sharedMemPerMultiprocessor = (size_t)gpu->smem_per_sm,
                   .numSms = gpu->sms > 0 ? gpu->sms : 1,
                   .sharedMemPerBlockOptin = (size_t)gpu->smem_per_block,
                   .reservedSharedMemPerBlock = (size_t)gpu->smem_reserved},
        .function = {.maxThreadsPerBlock = kernel->max_threads ? kernel->max_threads : 1024,
                     .numRegs = kernel->regs,
                     .sharedSizeBytes = (size_t)kernel->static_smem,
                     .partitionedGCConfig = kernel->flags & KF_KERNEL_PARTITIONED_CACHING
                                                ? PARTITIONED_GC_ON
                                                : PARTITIONED_GC_OFF,
                     .shmemLimitConfig = launch->opt_in == KF_MAX ? FUNC_SHMEM_LIMIT_OPTIN
                                                                  : FUNC_SHMEM_LIMIT_DEFAULT,
                     .maxDynamicSharedSizeBytes =
                         (size_t)(gpu->smem_per_block - kernel->static_smem),
                     .numBlockBarriers = kernel->barriers},
        .state = {.cacheConfig = CACHE_PREFER_NONE, .carveoutConfig = launch->carveout},
    };
}

#endif
