/* GPUs, and seeded kernels and launches, for tests and benchmarks of the model. */
#ifndef KF_TESTS_CASES_H
#define KF_TESTS_CASES_H

#include "support/random.h"

#include <kernfit/model.h>

#include <stdlib.h>

static inline kf_gpu gpu_named(const char *name)
{
    kf_gpu gpu = KF_GPU_INIT;
    if (kf_gpu_find(name, &gpu) != KF_OK)
        abort();
    return gpu;
}

static inline kf_dim3 row(int64_t x)
{
    return (kf_dim3){(uint32_t)x, 1, 1};
}

/* Small sizes are as likely as large ones, and a quarter are 0. */
static inline int32_t random_bytes(uint64_t *seed, int32_t most)
{
    if (random_one_in(seed, 4))
        return 0;
    return random_between(seed, 0, most >> random_between(seed, 0, 9));
}

/* Any architecture, with some number of SMs; now and then the H100, whose groups are known. */
static inline kf_gpu random_gpu(uint64_t *seed)
{
    kf_gpu gpu = gpu_named("h100-sxm");
    if (random_one_in(seed, 5))
        return gpu;
    while (kf_arch_at((size_t)random_between(seed, 0, 31), &gpu) != KF_OK) {
    }
    kf_gpu_set_sms(&gpu, random_between(seed, 1, 200));
    return gpu;
}

static inline kf_kernel random_kernel(uint64_t *seed)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = random_between(seed, 0, random_one_in(seed, 3) ? 255 : 72);
    kernel.static_smem = random_one_in(seed, 2) ? 0 : random_bytes(seed, 48 << 10);
    kernel.barriers = random_one_in(seed, 4) ? random_between(seed, 0, 16) : 1;
    kernel.max_threads = random_one_in(seed, 5) ? random_between(seed, 1, 1024) : 0;
    kernel.flags = random_one_in(seed, 5) ? KF_KERNEL_PARTITIONED_CACHING : 0;
    return kernel;
}

static inline kf_launch random_launch(uint64_t *seed, const kf_gpu *gpu)
{
    kf_launch launch = KF_LAUNCH_INIT;
    launch.flags = KF_LAUNCH_ANY_GRID;
    launch.block = row(random_one_in(seed, 2) ? 32 * random_between(seed, 1, 32)
                                              : random_between(seed, 1, 1024));
    launch.dynamic_smem = random_bytes(seed, gpu->smem_per_sm + 2048);
    launch.opt_in = random_one_in(seed, 3) ? KF_DEFAULT : KF_MAX;
    launch.carveout = random_one_in(seed, 2) ? KF_DEFAULT : random_between(seed, 0, 100);
    return launch;
}

#endif
