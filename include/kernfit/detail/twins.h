/* What the twins in occupancy.h and runtime.h call. Use those. Each returns a CUDA error code. */
#ifndef KERNFIT_DETAIL_TWINS_H
#define KERNFIT_DETAIL_TWINS_H

#include <kernfit/live.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A function as CUDA's calls take it; `symbol` is its __global__ function, or NULL. */
typedef struct kf_twin_function {
    void *handle;
    const void *symbol;
} kf_twin_function;

/* What the driver's and the runtime's launch configurations share. */
typedef struct kf_twin_config {
    kf_dim3 grid;
    kf_dim3 block;
    size_t dynamic_smem;
    struct CUstream_st *stream;
    const void *attributes; /* CUlaunchAttribute or cudaLaunchAttribute: they are laid out alike */
    size_t attribute_count;
} kf_twin_config;

KF_API int kf_twin_blocks(int *blocks, kf_twin_function function, int threads, size_t dynamic_smem,
                          unsigned flags);
KF_API int kf_twin_block_size(int *grid, int *threads, kf_twin_function function, kf_smem_fn smem,
                              void *user, int limit, unsigned flags);
KF_API int kf_twin_dynamic_smem(size_t *bytes, kf_twin_function function, int blocks, int threads);
KF_API int kf_twin_clusters(int *clusters, kf_twin_function function, const kf_twin_config *config);
KF_API int kf_twin_cluster_size(int *size, kf_twin_function function, const kf_twin_config *config);

/* A kf_smem_fn for the size that `bytes` points to. */
static inline size_t kf_twin_fixed_smem(int threads, void *bytes)
{
    (void)threads;
    return *(const size_t *)bytes;
}

#ifdef __cplusplus
}
#endif

#endif
