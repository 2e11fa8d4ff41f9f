/* The hardware's rules, each once. docs/model.md gives their sources. They are inline because
 * kf_blocks_per_sm and kf_best_block are little else, and take a few nanoseconds. */
#ifndef KF_MODEL_RULES_H
#define KF_MODEL_RULES_H

#include "base/arithmetic.h"
#include "model/floors.h"

#include <kernfit/model.h>

#define KB 1024

#define KF_WATCHDOG_SECONDS 2 /* the default TdrDelay of Windows' display drivers (WDDM) */

/* The same from 5.0 to 12.1 (CUDA Programming Guide, technical specifications). */
enum {
    KF_WARP = 32,
    KF_MAX_THREADS = 1024,
    KF_MAX_BLOCK_Z = 64,
    KF_MAX_GRID_X = INT32_MAX,
    KF_MAX_GRID_YZ = 65535,
    KF_MAX_REGS = 255,
    KF_REG_UNIT = 256, /* a warp's registers come in multiples of this */
    KF_MAX_BARRIERS = 16,
    KF_DEFAULT_SMEM_LIMIT = 48 * 1024, /* without opting in */
    KF_PORTABLE_CLUSTER = 8,
    KF_DEFAULT_STACK = 1024, /* a context reserves this for each thread in any case */
    KF_MAX_STACK = 512 * 1024,
    KF_WARPGROUP = 4, /* warps */
    KF_FIRST_WITH_TENSOR_MEMORY = 100,
    KF_DEFAULT_PARAM_LIMIT = 4096,
    KF_MAX_PARAM_BYTES = 32764 /* from 7.0 on, with CUDA 12.1 */
};

/* Ours, not the hardware's: smaller blocks are slow to schedule. */
#define KF_DEFAULT_MIN_BLOCK 128

#if defined(__GNUC__)
#define KF_RARE(condition) __builtin_expect(!!(condition), 0)
#else
#define KF_RARE(condition) (condition)
#endif

#define KF_UNLIMITED INT32_MAX
#define KF_MAX_SMEM_ARGUMENT ((INT64_C(1) << 48) - 1) /* keeps sums and products in range */

/* a / b for a below 2^27 and b from 1 to 32, in a third of the time. */
static inline int32_t kf_divide_small(int32_t a, int32_t b)
{
#define KF_INVERSE(b) ((UINT64_C(1) << 32) / (b) + 1)
#define KF_INVERSES(b) KF_INVERSE(b), KF_INVERSE((b) + 1), KF_INVERSE((b) + 2), KF_INVERSE((b) + 3)
    static const uint64_t inverses[] = {0,
                                        KF_INVERSES(1),
                                        KF_INVERSES(5),
                                        KF_INVERSES(9),
                                        KF_INVERSES(13),
                                        KF_INVERSES(17),
                                        KF_INVERSES(21),
                                        KF_INVERSES(25),
                                        KF_INVERSES(29)};
#undef KF_INVERSES
#undef KF_INVERSE
    return (int32_t)((uint32_t)a * inverses[(uint32_t)b] >> 32);
}

/* x * y * z, or INT64_MAX if that is more. */
static inline int64_t kf_volume(kf_dim3 dim)
{
    uint64_t area = (uint64_t)dim.x * dim.y;
    if (area > INT32_MAX && dim.z && area > (uint64_t)INT64_MAX / dim.z)
        return INT64_MAX;
    return (int64_t)(area * dim.z);
}

static inline bool kf_is_set(kf_dim3 dim)
{
    return (dim.x | dim.y | dim.z) != 0;
}

static inline int32_t kf_warps(int32_t threads)
{
    return (int32_t)(((uint32_t)threads + KF_WARP - 1) / KF_WARP);
}

/* ---- Architectures (arch.c) ---- */

bool kf_is_tegra(int32_t arch);

/* The CUDA version of its first driver; 0 for an architecture that we don't know. */
int32_t kf_arch_least_driver(int32_t arch);

/* That of its last driver; INT32_MAX while new ones support it. */
int32_t kf_arch_last_driver(int32_t arch);

/* ---- The block ---- */

static inline bool kf_block_shape_is_valid(kf_dim3 block)
{
    /* The limit is a power of two, so one test serves both x and y. */
    return ((block.x - 1) | (block.y - 1)) < KF_MAX_THREADS && block.z - 1 < KF_MAX_BLOCK_Z &&
           block.x * block.y * block.z <= KF_MAX_THREADS;
}

/* A kernel that requires a block also takes 1 x 1 x 1 to mean it. */
static inline kf_dim3 kf_block_of(const kf_kernel *kernel, const kf_launch *launch)
{
    return kf_is_set(kernel->required_block) && kf_same_dim3(launch->block, (kf_dim3){1, 1, 1})
               ? kernel->required_block
               : launch->block;
}

static inline kf_dim3 kf_cluster_of(const kf_kernel *kernel, const kf_launch *launch)
{
    return kf_is_set(launch->cluster) ? launch->cluster : kernel->cluster;
}

static inline bool kf_is_clustered(const kf_kernel *kernel, const kf_launch *launch)
{
    return kf_is_set(launch->cluster) || kf_is_set(kernel->cluster);
}

static inline bool kf_must_be_resident(const kf_launch *launch)
{
    return launch->flags & (KF_LAUNCH_COOPERATIVE | KF_LAUNCH_BLOCKS_WAIT);
}

/* ---- Registers ---- */

static inline int32_t kf_reg_units_per_warp(int32_t regs)
{
    return (int32_t)(((uint32_t)regs - 1) / (KF_REG_UNIT / KF_WARP) + 1);
}

static inline int32_t kf_regs_per_warp(int32_t regs)
{
    return regs ? kf_reg_units_per_warp(regs) * KF_REG_UNIT : 0;
}

/* The warps that `available` registers hold, in multiples of `multiple`. */
static inline int32_t kf_warps_in(int32_t available, int32_t regs, int32_t multiple)
{
    if (regs == 0 || regs > KF_MAX_REGS)
        return regs ? 0 : KF_UNLIMITED;
    int32_t units = (int32_t)((uint32_t)available / KF_REG_UNIT);
    return kf_divide_small(units, kf_reg_units_per_warp(regs)) & -multiple;
}

/* The warps of one block that pass the launch check. It rounds the block up to four warps, also on
 * 6.0, whose two files would hold more, so that all of Pascal runs the same code. */
static inline int32_t kf_reg_warps_per_block(const kf_gpu *gpu, int32_t regs)
{
    return kf_warps_in(gpu->regs_per_block, regs, 4);
}

/* What that check takes a block to need. */
static inline int32_t kf_regs_at_launch(int32_t regs, int32_t threads)
{
    return ((kf_warps(threads) + 3) & -4) * kf_regs_per_warp(regs);
}

/* A warp's registers lie in one file, so what is left at the end of each is lost. */
static inline int32_t kf_reg_warps_per_sm(const kf_gpu *gpu, int32_t regs)
{
    return kf_warps_in(gpu->regs_per_sm, regs, gpu->reg_files);
}

static inline int32_t kf_threads_by_regs(const kf_gpu *gpu, int32_t regs)
{
    return kf_min(kf_reg_warps_per_block(gpu, regs), KF_MAX_THREADS / KF_WARP) * KF_WARP;
}

/* Whether max_threads is a limit of its own, and not just what the registers allow. */
static inline bool kf_has_launch_bounds(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return kernel->max_threads && ((kernel->flags & KF_KERNEL_LAUNCH_BOUNDS) ||
                                   (kernel->max_threads < KF_MAX_THREADS &&
                                    kernel->max_threads != kf_threads_by_regs(gpu, kernel->regs)));
}

static inline int32_t kf_max_threads(const kf_gpu *gpu, const kf_kernel *kernel)
{
    int32_t threads = kf_threads_by_regs(gpu, kernel->regs);
    return kernel->max_threads ? kf_min(threads, kernel->max_threads) : threads;
}

static inline int32_t kf_warp_slots(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return kf_min(gpu->max_warps_per_sm, kf_reg_warps_per_sm(gpu, kernel->regs));
}

/* Partitioned caching keeps a block in one half of the SM, unless it needs more than that. */
static inline bool kf_can_partition(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return (kernel->flags & KF_KERNEL_PARTITIONED_CACHING) &&
           (gpu->flags & KF_GPU_PARTITIONED_CACHING);
}

static inline int32_t kf_sm_parts(const kf_gpu *gpu, const kf_kernel *kernel, int32_t warps)
{
    return kf_can_partition(gpu, kernel) && kf_warp_slots(gpu, kernel) / 2 >= warps ? 2 : 1;
}

static inline int32_t kf_blocks_by_warps(int32_t slots, int32_t warps, int32_t parts)
{
    return kf_divide_small(slots >> (parts - 1), warps) * parts;
}

/* What a thread keeps, once it has given up all that setmaxnreg lets it. */
static inline int32_t kf_lowest_regs(const kf_kernel *kernel)
{
    int32_t own = kf_regs_per_warp(kf_min(kernel->regs, KF_MAX_REGS)) / KF_WARP;
    return kernel->regs_lowered > 0 ? kf_min(own, kernel->regs_lowered) : own;
}

/* setmaxnreg shares out only the registers that the block started with (PTX ISA). The warps that
 * can have the highest count at once, if all others have the lowest. */
static inline int32_t kf_warps_that_can_raise(const kf_kernel *kernel, int32_t warps)
{
    int32_t own = kf_regs_per_warp(kf_min(kernel->regs, KF_MAX_REGS)) / KF_WARP;
    int32_t lowest = kf_lowest_regs(kernel);
    return kernel->regs_raised <= own ? warps
                                      : warps * (own - lowest) / (kernel->regs_raised - lowest);
}

/* The block that a kernel is compiled for, or all 0. One with setmaxnreg gives each warpgroup a
 * role, and so is written for the largest that it allows. */
static inline kf_dim3 kf_compiled_block(const kf_gpu *gpu, const kf_kernel *kernel)
{
    if (KF_RARE(kernel->flags & KF_KERNEL_SETMAXNREG) && !kf_is_set(kernel->required_block))
        return (kf_dim3){(uint32_t)kf_max_threads(gpu, kernel), 1, 1};
    return kernel->required_block;
}

/* ---- Tensor memory ---- */

/* cuda_occupancy.h gives an SM 128 "virtual resources" from 10.0 on, and such a kernel takes all.
 */
static inline int32_t kf_blocks_by_tensor_memory(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return KF_RARE(kernel->flags & KF_KERNEL_TENSOR_MEMORY) &&
                   gpu->arch >= KF_FIRST_WITH_TENSOR_MEMORY
               ? 1
               : KF_UNLIMITED;
}

/* ---- Named barriers ---- */

static inline int32_t kf_barriers(const kf_gpu *gpu, const kf_kernel *kernel, bool must_be_resident)
{
    if (kernel->barriers != KF_UNKNOWN)
        return kernel->barriers;
    return must_be_resident && !(gpu->flags & KF_GPU_DRIVER_COUNTS_BARRIERS) ? KF_MAX_BARRIERS : 1;
}

static inline int32_t kf_blocks_by_barriers(const kf_gpu *gpu, int32_t barriers)
{
    return barriers ? gpu->barriers_per_sm / barriers : KF_UNLIMITED;
}

/* ---- Shared memory ---- */

static inline int64_t kf_smem_round(const kf_gpu *gpu, int64_t bytes)
{
    return (bytes + gpu->smem_unit - 1) & -(int64_t)gpu->smem_unit;
}

/* What a block with `used` static and dynamic bytes takes of the SM. */
static inline int64_t kf_smem_footprint(const kf_gpu *gpu, int64_t used)
{
    return kf_smem_round(gpu, used + gpu->smem_reserved);
}

/* Only the `a` targets, which start at 9.0, compile with more than the default limit. */
static inline int32_t kf_max_static_smem(const kf_gpu *gpu)
{
    return gpu->arch >= 90 ? gpu->smem_per_block : KF_DEFAULT_SMEM_LIMIT;
}

/* Negative if the static bytes are too many. */
static inline int64_t kf_max_opt_in(const kf_gpu *gpu, const kf_kernel *kernel)
{
    if (KF_RARE(kernel->static_smem > KF_DEFAULT_SMEM_LIMIT) &&
        kernel->static_smem > kf_max_static_smem(gpu))
        return -1;
    return (int64_t)gpu->smem_per_block - kernel->static_smem;
}

/* The most dynamic bytes that launch; negative if the static ones or the opt-in are too many. A
 * kernel whose static bytes alone pass the default limit needs no opt-in (measured on 9.0). */
static inline int64_t kf_dynamic_limit(const kf_gpu *gpu, const kf_kernel *kernel, int64_t opt_in)
{
    if (opt_in == KF_DEFAULT && kernel->static_smem <= KF_DEFAULT_SMEM_LIMIT)
        return KF_DEFAULT_SMEM_LIMIT - kernel->static_smem;
    int64_t most = kf_max_opt_in(gpu, kernel);
    return opt_in < 0 ? most : opt_in <= most ? opt_in : -1;
}

/* The smallest carve-out that holds `bytes`, or else the largest. */
static inline int32_t kf_carveout_step(const kf_gpu *gpu, int64_t bytes)
{
    for (int32_t i = 0; i < gpu->carveout_step_count && i < KF_MAX_CARVEOUT_STEPS; i++)
        if (gpu->carveout_steps[i] >= bytes)
            return gpu->carveout_steps[i];
    return gpu->smem_per_sm;
}

static inline int64_t kf_percent_of_smem(const kf_gpu *gpu, int32_t percent)
{
    return (int64_t)percent * gpu->smem_per_sm / 100;
}

/* The documented size, by which the driver counts: the percentage, and at least one block. */
static inline int32_t kf_documented_carveout(const kf_gpu *gpu, int32_t percent, int64_t footprint)
{
    if (percent == KF_DEFAULT)
        return gpu->smem_per_sm;
    return kf_carveout_step(gpu, kf_max(kf_percent_of_smem(gpu, percent), footprint));
}

/* The size that an explicit percentage really gets: room for as many blocks as would fit in it
 * without their reserved bytes. */
static inline int32_t kf_real_carveout(const kf_gpu *gpu, int32_t percent, int64_t used)
{
    if (gpu->flags & KF_GPU_DOCUMENTED_CARVEOUT)
        return kf_documented_carveout(gpu, percent, kf_smem_footprint(gpu, used));
    int64_t asked = kf_percent_of_smem(gpu, percent);
    int64_t blocks = used ? kf_max(1, asked / kf_smem_round(gpu, used)) : gpu->max_blocks_per_sm;
    return kf_carveout_step(gpu, kf_max(asked, blocks * kf_smem_footprint(gpu, used)));
}

static inline int32_t kf_blocks_by_smem(int32_t carveout, int64_t footprint)
{
    return footprint ? (int32_t)((uint32_t)carveout / (uint32_t)footprint) : KF_UNLIMITED;
}

/* The driver's count, which is never above the hardware's. */
static inline int32_t kf_driver_blocks_by_smem(const kf_gpu *gpu, int32_t percent, int64_t used)
{
    int64_t footprint = kf_smem_footprint(gpu, used);
    return kf_blocks_by_smem(kf_documented_carveout(gpu, percent, footprint), footprint);
}

/* ---- Blocks per SM ---- */

static inline int32_t kf_block_cap(const kf_gpu *gpu, bool clustered)
{
    return clustered ? gpu->cluster_blocks_per_sm : gpu->max_blocks_per_sm;
}

/* The safe count by all that does not depend on the block's threads. */
static inline int32_t kf_blocks_of_any_size(const kf_gpu *gpu, const kf_kernel *kernel,
                                            const kf_launch *launch)
{
    if (KF_RARE(launch->dynamic_smem > kf_dynamic_limit(gpu, kernel, launch->opt_in)))
        return 0;
    int32_t blocks = kf_block_cap(gpu, kf_is_clustered(kernel, launch));
    int32_t barriers = kf_barriers(gpu, kernel, kf_must_be_resident(launch));
    if (KF_RARE(barriers * blocks > gpu->barriers_per_sm))
        blocks = kf_blocks_by_barriers(gpu, barriers);
    if (KF_RARE(kf_blocks_by_tensor_memory(gpu, kernel) == 1))
        blocks = kf_min(blocks, 1);
    int64_t used = kernel->static_smem + launch->dynamic_smem;
    return kf_min(blocks, kf_driver_blocks_by_smem(gpu, launch->carveout, used));
}

static inline bool kf_block_fits_kernel(const kf_gpu *gpu, const kf_kernel *kernel, kf_dim3 block)
{
    if (!kf_block_shape_is_valid(block))
        return false;
    if (kf_is_set(kernel->required_block) && !kf_same_dim3(kernel->required_block, block))
        return false;
    uint32_t threads = block.x * block.y * block.z;
    return threads - 1 <= (uint32_t)kernel->max_threads - 1 && /* 0 wraps round to no limit */
           kf_warps((int32_t)threads) <= kf_reg_warps_per_block(gpu, kernel->regs);
}

/* The lower of the driver's count and the hardware's; 0 if the block can't launch, or hangs. */
static inline int32_t kf_safe_blocks(const kf_gpu *gpu, const kf_kernel *kernel,
                                     const kf_launch *launch)
{
    kf_dim3 block = kf_block_of(kernel, launch);
    if (KF_RARE(!kf_block_fits_kernel(gpu, kernel, block)))
        return 0;
    int32_t warps = kf_warps((int32_t)(block.x * block.y * block.z));
    if (KF_RARE(kernel->flags & KF_KERNEL_SETMAXNREG) &&
        kf_warps_that_can_raise(kernel, warps) < kf_min(warps, KF_WARPGROUP))
        return 0;
    int32_t parts = kf_sm_parts(gpu, kernel, warps);
    return kf_min(kf_blocks_by_warps(kf_warp_slots(gpu, kernel), warps, parts),
                  kf_blocks_of_any_size(gpu, kernel, launch));
}

/* ---- Items ---- */

/* The groups of `width` threads in a block, laid out as in warp.cuh: none straddles two warps
 * unless it is wider than one. */
static inline int32_t kf_items_per_block(int32_t threads, int32_t width)
{
    if (width <= 1 || width > KF_WARP)
        return width <= 1 ? threads : threads / width;
    return threads / KF_WARP * (KF_WARP / width) + threads % KF_WARP / width;
}

/* ---- The whole GPU (grid.c) ---- */

/* An empty grid is. */
static inline bool kf_grid_is_within_limits(kf_dim3 grid)
{
    return grid.x <= KF_MAX_GRID_X && grid.y <= KF_MAX_GRID_YZ && grid.z <= KF_MAX_GRID_YZ;
}

/* The threads that a stack is reserved for, whatever the grid; those of one SM without a count. */
static inline int64_t kf_resident_threads(const kf_gpu *gpu)
{
    return (int64_t)gpu->max_warps_per_sm * KF_WARP * kf_max(1, gpu->sms);
}

/* Whether the driver, the parameters and the stack let the kernel launch at all (resources.c). */
bool kf_has_resources(const kf_gpu *gpu, const kf_kernel *kernel);

/* The clusters of `size` that one group of SMs holds, at `blocks` to an SM. */
int64_t kf_clusters_in_group(int64_t sms, int32_t blocks, int64_t size);

/* The largest cluster that this launch may have. */
int32_t kf_cluster_limit(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch);

/* Blocks resident at once, at `blocks` to an SM; KF_UNKNOWN without an SM count. For clusters on a
 * GPU whose groups are not known, an upper bound. */
int64_t kf_resident_blocks(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                           int32_t blocks);

/* The same at the hardware's count, given both counts. */
int64_t kf_hardware_resident_blocks(const kf_gpu *gpu, const kf_kernel *kernel,
                                    const kf_launch *launch, const kf_occupancy *occupancy);

/* Whether kf_resident_blocks is only an upper bound. */
bool kf_residency_is_a_bound(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch);

/* The blocks that a launch starts, or KF_UNKNOWN for KF_LAUNCH_ANY_GRID. */
int64_t kf_grid_blocks(const kf_kernel *kernel, const kf_launch *launch);

/* Of `blocks` to an SM, how many a grid of `grid_blocks` needs if `spare_sms` are left to others.
 */
int32_t kf_blocks_needed(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                         int32_t blocks, int64_t grid_blocks, int32_t spare_sms);

/* ---- The public calls, for arguments already checked ---- */

kf_occupancy kf_occupancy_of(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch);

int64_t kf_most_of(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                   kf_resource resource, int32_t blocks);

/* The least percentage whose documented size is above `bytes`, or 101. */
int32_t kf_percent_above(const kf_gpu *gpu, int32_t bytes);

/* kf_best_carveout, for `needed` blocks on an SM. */
int32_t kf_carveout_for(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                        int32_t needed);

#endif
