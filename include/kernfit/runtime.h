/* kernfit for __global__ functions.
 *
 *     kf_function *function;
 *     kf_function_open_global((const void *)blur, NULL, &function, &error);
 *
 * The rest is in live.h. Also here are the twins of the runtime's cudaOccupancy* calls: put kf_
 * before the name, and change nothing else. docs/live.md lists where their answers differ.
 *
 * It is all inline, because only the copy of the runtime that is linked with a kernel knows it.
 */
#ifndef KERNFIT_RUNTIME_H
#define KERNFIT_RUNTIME_H

#include <kernfit/detail/twins.h>

#include <cuda_runtime_api.h>
#include <stdio.h>

/* kf_function_open for a __global__ function, on the current device. */
static inline kf_status kf_function_open_global(const void *global, const kf_lookup *lookup,
                                                kf_function **out, kf_error *error)
{
    cudaFunction_t handle = NULL;
    cudaError_t result = cudaGetFuncBySymbol(&handle, global);
    if (result == cudaSuccess) {
        kf_lookup ours = KF_LOOKUP_INIT;
        if (lookup)
            ours = *lookup;
        ours.symbol = global;
#if CUDART_VERSION >= 12010
        cudaKernel_t kernel = NULL;
        if (cudaGetKernel(&kernel, global) == cudaSuccess)
            return kf_function_open_kernel(kernel, &ours, out, error);
#endif
        return kf_function_open(handle, &ours, out, error);
    }
    if (out)
        *out = NULL;
    int count;
    if (kf_device_count(&count, error) == KF_ERR_NO_DRIVER)
        return KF_ERR_NO_DRIVER;
    if (error) {
        error->status = KF_ERR_DRIVER;
        error->cuda_error = (int32_t)result;
        snprintf(error->message, sizeof error->message, "cudaGetFuncBySymbol failed: %s (%s)",
                 cudaGetErrorName(result), cudaGetErrorString(result));
    }
    return KF_ERR_DRIVER;
}

/* ---- Twins ----------------------------------------------------------------------------------- */

static inline cudaError_t kf_twin_of_global(const void *func, kf_twin_function *out)
{
    cudaFunction_t handle = NULL;
    cudaError_t result = cudaGetFuncBySymbol(&handle, func);
    out->handle = handle;
    out->symbol = func;
    if (result != cudaErrorInvalidDeviceFunction)
        return result;
    /* CUDA's calls also take a cudaKernel_t in place of the function. */
    cudaGetLastError();
    out->handle = (void *)func;
    out->symbol = NULL;
    return cudaSuccess;
}

static inline cudaError_t kf_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *blocks, const void *func, int threads, size_t dynamic_smem, unsigned flags)
{
    kf_twin_function function;
    cudaError_t result = kf_twin_of_global(func, &function);
    return result ? result
                  : (cudaError_t)kf_twin_blocks(blocks, function, threads, dynamic_smem, flags);
}

static inline cudaError_t kf_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks,
                                                                           const void *func,
                                                                           int threads,
                                                                           size_t dynamic_smem)
{
    return kf_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, func, threads,
                                                                     dynamic_smem, 0);
}

static inline cudaError_t kf_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes,
                                                                       const void *func, int blocks,
                                                                       int threads)
{
    kf_twin_function function;
    cudaError_t result = kf_twin_of_global(func, &function);
    return result ? result : (cudaError_t)kf_twin_dynamic_smem(bytes, function, blocks, threads);
}

#if CUDART_VERSION >= 11080

static inline cudaError_t
kf_twin_with_config(int (*twin)(int *, kf_twin_function, const kf_twin_config *), int *out,
                    const void *func, const cudaLaunchConfig_t *from)
{
    if (!from)
        return cudaErrorInvalidValue;
    kf_twin_config config = {{from->gridDim.x, from->gridDim.y, from->gridDim.z},
                             {from->blockDim.x, from->blockDim.y, from->blockDim.z},
                             from->dynamicSmemBytes,
                             from->stream,
                             from->attrs,
                             from->numAttrs};
    kf_twin_function function;
    cudaError_t result = kf_twin_of_global(func, &function);
    return result ? result : (cudaError_t)twin(out, function, &config);
}

static inline cudaError_t kf_cudaOccupancyMaxActiveClusters(int *clusters, const void *func,
                                                            const cudaLaunchConfig_t *config)
{
    return kf_twin_with_config(kf_twin_clusters, clusters, func, config);
}

static inline cudaError_t kf_cudaOccupancyMaxPotentialClusterSize(int *size, const void *func,
                                                                  const cudaLaunchConfig_t *config)
{
    return kf_twin_with_config(kf_twin_cluster_size, size, func, config);
}

#endif

/* As in CUDA, C++ can pass a kernel without a cast, and has the calls that choose a block size. */
#ifdef __cplusplus

template <class Kernel>
static inline kf_status kf_function_open_global(Kernel *global, const kf_lookup *lookup,
                                                kf_function **out, kf_error *error)
{
    return kf_function_open_global((const void *)global, lookup, out, error);
}

template <class Kernel>
static inline cudaError_t
kf_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, Kernel func, int threads,
                                                          size_t dynamic_smem, unsigned flags)
{
    return kf_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void *)func,
                                                                     threads, dynamic_smem, flags);
}

template <class Kernel>
static inline cudaError_t kf_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel func,
                                                                           int threads,
                                                                           size_t dynamic_smem)
{
    return kf_cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)func, threads,
                                                            dynamic_smem);
}

template <class Kernel>
static inline cudaError_t kf_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, Kernel func,
                                                                       int blocks, int threads)
{
    return kf_cudaOccupancyAvailableDynamicSMemPerBlock(bytes, (const void *)func, blocks, threads);
}

template <class SmemForBlock, class Kernel>
static inline cudaError_t
kf_cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int *grid, int *threads, Kernel func,
                                                           SmemForBlock smem_for_block,
                                                           int limit = 0, unsigned flags = 0)
{
    kf_smem_fn call = [](int block, void *callable) -> size_t {
        return (*static_cast<SmemForBlock *>(callable))(block);
    };
    kf_twin_function function;
    cudaError_t result = kf_twin_of_global((const void *)func, &function);
    return result ? result
                  : (cudaError_t)kf_twin_block_size(grid, threads, function, call, &smem_for_block,
                                                    limit, flags);
}

template <class SmemForBlock, class Kernel>
static inline cudaError_t
kf_cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *threads, Kernel func,
                                                  SmemForBlock smem_for_block, int limit = 0)
{
    return kf_cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, threads, func,
                                                                      smem_for_block, limit);
}

template <class Kernel>
static inline cudaError_t
kf_cudaOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *threads, Kernel func,
                                               size_t dynamic_smem = 0, int limit = 0,
                                               unsigned flags = 0)
{
    return kf_cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(
        grid, threads, func, [=](int) { return dynamic_smem; }, limit, flags);
}

template <class Kernel>
static inline cudaError_t
kf_cudaOccupancyMaxPotentialBlockSize(int *grid, int *threads, Kernel func, size_t dynamic_smem = 0,
                                      int limit = 0)
{
    return kf_cudaOccupancyMaxPotentialBlockSizeWithFlags(grid, threads, func, dynamic_smem, limit);
}

#if CUDART_VERSION >= 11080

template <class Kernel>
static inline cudaError_t kf_cudaOccupancyMaxActiveClusters(int *clusters, Kernel *func,
                                                            const cudaLaunchConfig_t *config)
{
    return kf_twin_with_config(kf_twin_clusters, clusters, (const void *)func, config);
}

template <class Kernel>
static inline cudaError_t kf_cudaOccupancyMaxPotentialClusterSize(int *size, Kernel *func,
                                                                  const cudaLaunchConfig_t *config)
{
    return kf_twin_with_config(kf_twin_cluster_size, size, (const void *)func, config);
}

#endif
#endif
#endif
