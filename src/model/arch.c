/* The architectures. Each column's source:
 *
 *   warps, blocks, regs_per_block, smem, smem_per_block
 *       CUDA C++ Programming Guide, "Technical Specifications per Compute Capability"; from 6.0 on,
 *       checked against cuda::arch_traits in NVIDIA's CCCL
 *   reserved, store, steps   the same guide, "Shared Memory" under each compute capability
 *   files, unit, barriers    the figures in the toolkit's cuda_occupancy.h (13.5)
 *   cluster                  8 is the guide's portable size; 16 is in the Hopper and Blackwell
 *                            tuning guides
 *
 * A row's comment names any other source. Every SM has 65,536 registers.
 */
#include "base/error.h"
#include "model/rules.h"

#include <stdio.h>

#define REGS_PER_SM 65536
#define CLUSTER_BLOCKS_PER_SM 8 /* measured on 9.0 */

/* Carve-out steps in KB. An architecture has those from its smallest up to its whole size. */
static const int16_t steps_7[] = {0, 8, 16, 32, 64, 96, -1};
static const int16_t steps_7_5[] = {32, 64, -1};
static const int16_t steps_8[] = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228, -1};

/* Rubin lets a launch opt in to one more step, which leaves 8 KB of L1 (cuda.h, cuda_occupancy.h).
 */
#define RUBIN 107
#define RUBIN_OVERSIZED (328 * KB)

typedef struct row {
    int32_t arch, warps, blocks, barriers, regs_per_block, files;
    int32_t smem, smem_per_block, reserved, store; /* KB */
    int32_t unit;
    int32_t cluster;
    const int16_t *steps;
    uint32_t flags, measured, inferred;
} row;

#define HALVES KF_GPU_PARTITIONED_CACHING
#define COOP KF_GPU_COOPERATIVE
#define MODERN (KF_GPU_COOPERATIVE | KF_GPU_DRIVER_COUNTS_BARRIERS)

/* Before 9.0, NVIDIA lists a barrier pool but never applies it. */
#define POOL KF_FACT_BARRIER_POOL
/* Measured on 9.0, and carried over to the others that reserve shared memory or have clusters. */
#define RULE KF_FACT_CARVEOUT_RULE
#define CLUSTERS KF_FACT_CLUSTER_LIMITS
#define ALL (KF_FACT_LIMITS | POOL | KF_FACT_SMEM_UNIT | KF_FACT_CARVEOUT_STEPS | RULE | CLUSTERS)

/* clang-format off */
static const row archs[] = {
/*  arch warps blocks barriers regs/blk files smem /blk resv store unit cluster steps */
    { 50, 64, 32, 64, 65536, 4,  64,  48, 0,   0, 256,  0, NULL,      0,             0, POOL},
    { 52, 64, 32, 64, 65536, 4,  96,  48, 0,   0, 256,  0, NULL,      HALVES,        0, POOL},
    { 53, 64, 32, 64, 32768, 4,  64,  48, 0,   0, 256,  0, NULL,      HALVES,        0, POOL},
    { 60, 64, 32, 64, 65536, 2,  64,  48, 0,   0, 256,  0, NULL,      COOP,          0, POOL},
    { 61, 64, 32, 64, 65536, 4,  96,  48, 0,   0, 256,  0, NULL,      COOP | HALVES, 0, POOL},
    { 62, 64, 32, 64, 32768, 4,  64,  48, 0,   0, 256,  0, NULL,      COOP | HALVES, 0, POOL},
    { 70, 64, 32, 64, 65536, 4,  96,  96, 0, 128, 256,  0, steps_7,   COOP,          0, POOL},
    { 72, 64, 32, 64, 65536, 4,  96,  96, 0, 128, 256,  0, steps_7,   COOP,          0, POOL},
    { 75, 32, 16, 32, 65536, 4,  64,  64, 0,  96, 256,  0, steps_7_5, COOP,          0, POOL},
    { 80, 64, 32, 64, 65536, 4, 164, 163, 1, 192, 128,  0, steps_8,   COOP,          0, POOL | RULE},
    /* NVIDIA lists 16 barriers. A card ran 2 blocks of 16 barriers per SM, and hung at 3. */
    { 86, 48, 16, 32, 65536, 4, 100,  99, 1, 128, 128,  0, steps_8,   COOP,          0, POOL | RULE},
    { 87, 48, 16, 16, 65536, 4, 164, 163, 1, 192, 128,  0, steps_8,   COOP,          0, POOL | RULE},
    /* A target of nvcc 13 that the guide lacks. CCCL and cuda_occupancy.h treat it as 8.6. */
    { 88, 48, 16, 16, 65536, 4, 100,  99, 1, 128, 128,  0, steps_8,   COOP,          0, POOL | RULE | KF_FACT_LIMITS},
    { 89, 48, 24, 24, 65536, 4, 100,  99, 1, 128, 128,  0, steps_8,   COOP,          0, POOL | RULE},
    /* Measured on an H100 and an H200: tests/data/h100. */
    { 90, 64, 32, 64, 65536, 4, 228, 227, 1, 256, 128, 16, steps_8,   MODERN,      ALL, 0},
    {100, 64, 32, 64, 65536, 4, 228, 227, 1, 256, 128, 16, steps_8,   MODERN,        0, RULE | CLUSTERS},
    /* CUDA 12's name for 11.0. */
    {101, 48, 24, 24, 65536, 4, 228, 227, 1, 256, 128,  8, steps_8,   MODERN,        0, RULE | CLUSTERS},
    /* The header has 32 barriers since 13.5; before that it had 64, as Nsight Compute does. */
    {103, 64, 32, 32, 65536, 4, 228, 227, 1, 256, 128, 16, steps_8,   MODERN,        0, RULE | CLUSTERS | POOL},
    /* Rubin, which the guide lacks. Its store is inferred from its oversized step. */
    {107, 32, 16, 16, 65536, 4, 228, 227, 1, 336, 128,  8, steps_8,   MODERN,        0, RULE | CLUSTERS | KF_FACT_LIMITS},
    {110, 48, 24, 24, 65536, 4, 228, 227, 1, 256, 128,  8, steps_8,   MODERN,        0, RULE | CLUSTERS},
    /* The Blackwell tuning guide says 32 blocks; CCCL and cuda_occupancy.h say 24. */
    {120, 48, 24, 24, 65536, 4, 100,  99, 1, 128, 128,  8, steps_8,   MODERN,        0, RULE | CLUSTERS},
    {121, 48, 24, 24, 65536, 4, 100,  99, 1, 128, 128,  8, steps_8,   MODERN,        0, RULE | CLUSTERS},
};
/* clang-format on */

/* CUDA versions, from the release notes: the first driver for each architecture, and the first and
 * last toolkit that build for it. From 8.9 to 12.1, the drivers were checked against the chips in
 * NVIDIA's open-gpu-kernel-modules, which had 10.0's before a toolkit did. */
typedef struct lifetime {
    int32_t arch, driver, first, last;
} lifetime;

#define NOW KF_UNKNOWN

static const lifetime lifetimes[] = {
    {50, 6000, 6000, 12090},  {52, 6050, 6050, 12090},    {53, 7000, 7000, 12090},
    {60, 8000, 8000, 12090},  {61, 8000, 8000, 12090},    {62, 8000, 8000, 12090},
    {70, 9000, 9000, 12090},  {72, 9010, 9010, 12090},    {75, 10000, 10000, NOW},
    {80, 11000, 11000, NOW},  {86, 11010, 11010, NOW},    {87, 11040, 11040, NOW},
    {88, 13000, 13000, NOW},  {89, 11080, 11080, NOW},    {90, 11080, 11080, NOW},
    {100, 12070, 12080, NOW}, {101, 12080, 12080, 12090}, {103, 12090, 12090, NOW},
    {107, 13040, 13040, NOW}, {110, 13000, 13000, NOW},   {120, 12080, 12080, NOW},
    {121, 12090, 12090, NOW},
};

_Static_assert(KF_COUNT(lifetimes) == KF_COUNT(archs), "each architecture has a lifetime");

static const lifetime *lifetime_of(int32_t arch)
{
    for (size_t i = 0; i < KF_COUNT(lifetimes); i++)
        if (lifetimes[i].arch == arch)
            return &lifetimes[i];
    return NULL;
}

int32_t kf_arch_least_driver(int32_t arch)
{
    const lifetime *known = lifetime_of(arch);
    return known ? known->driver : 0;
}

/* NVIDIA's deprecation schedule makes 580 the last branch for Maxwell, Pascal and Volta. */
int32_t kf_arch_last_driver(int32_t arch)
{
    return arch < 75 ? 13000 : INT32_MAX;
}

kf_status kf_arch_toolkits(int32_t arch, int32_t *first, int32_t *last)
{
    const lifetime *known = lifetime_of(arch);
    if (known && first)
        *first = known->first;
    if (known && last)
        *last = known->last;
    return known ? KF_OK : KF_ERR_NOT_FOUND;
}

bool kf_is_tegra(int32_t arch)
{
    return arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 101 || arch == 110;
}

static kf_gpu gpu_of(const row *from)
{
    kf_gpu gpu = KF_GPU_INIT;
    snprintf(gpu.name, sizeof gpu.name, "sm_%d", from->arch);
    gpu.arch = from->arch;
    gpu.flags = from->flags;
    gpu.measured = from->measured;
    gpu.inferred = from->inferred;
    gpu.max_warps_per_sm = from->warps;
    gpu.max_blocks_per_sm = from->blocks;
    gpu.barriers_per_sm = from->barriers;
    gpu.regs_per_sm = REGS_PER_SM;
    gpu.regs_per_block = from->regs_per_block;
    gpu.reg_files = from->files;
    gpu.smem_per_sm = from->smem * KB;
    gpu.smem_per_block = from->smem_per_block * KB;
    gpu.smem_reserved = from->reserved * KB;
    gpu.smem_unit = from->unit;
    gpu.l1_and_smem = from->store * KB;
    for (const int16_t *step = from->steps; step && *step >= 0 && *step <= from->smem; step++)
        gpu.carveout_steps[gpu.carveout_step_count++] = *step * KB;
    gpu.smem_oversized = from->arch == RUBIN ? RUBIN_OVERSIZED : 0;
    gpu.max_cluster_size = from->cluster;
    gpu.cluster_blocks_per_sm = from->cluster ? CLUSTER_BLOCKS_PER_SM : 0;
    return gpu;
}

kf_status kf_arch_at(size_t index, kf_gpu *out)
{
    if (!kf_sized_writable(out, KF_GPU_FLOOR))
        return KF_ERR_ARGUMENT;
    if (index >= KF_COUNT(archs))
        return KF_ERR_NOT_FOUND;
    kf_gpu gpu = gpu_of(&archs[index]);
    kf_sized_write(out, &gpu, sizeof gpu);
    return KF_OK;
}

kf_status kf_gpu_for_arch(int32_t arch, kf_gpu *out)
{
    size_t index = 0;
    while (index < KF_COUNT(archs) && archs[index].arch != arch)
        index++;
    return kf_arch_at(index, out);
}
