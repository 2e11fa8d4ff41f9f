/* The least driver that a GPU, a module and a kernel need. Versions are CUDA's: 12040 for 12.4. */
#ifndef KF_MODEL_DRIVER_H
#define KF_MODEL_DRIVER_H

#include "model/rules.h"
#include "model/verdict.h"

#include <kernfit/binary.h>

#define KF_CUDA_PARTS(version) (version) / 1000, (version) % 1000 / 10

enum {
    KF_CUDA_LARGE_PARAMETERS = 12010,
    KF_CUDA_ZSTD = 12040,
    KF_CUDA_UNIFIED_ARM = 13020,
    KF_CUDA_PACKED = 13040 /* the first nvcc with --concat */
};

/* From the first for Maxwell, to the last that can't be taken for a driver's own number. */
static inline bool kf_is_cuda_version(int64_t version)
{
    return version >= 6000 && version < 100000;
}

static inline int32_t kf_cuda_major(int32_t version)
{
    return version / 1000 * 1000;
}

/* The first CUDA version whose driver takes a PTX ISA, which is also the first that writes it. */
int32_t kf_cuda_for_ptx(int32_t ptx_version);

/* A cubin that the file does not hold: ptxas made it of the PTX, in place of the driver. */
static inline bool kf_is_jit_cubin(const kf_target *target)
{
    return target->kind == KF_CODE_CUBIN && target->ptx_version;
}

static inline bool kf_is_machine_code(const kf_target *target)
{
    return target->kind == KF_CODE_CUBIN && !target->ptx_version;
}

/* Reads "12.4", or a driver's own version, "550.54.15". KF_UNKNOWN if it is neither. */
int32_t kf_cuda_version_parse(const char *text);

typedef enum kf_need_cause {
    KF_NEED_GPU,
    KF_NEED_TOOLKIT,
    KF_NEED_TEGRA,
    KF_NEED_ZSTD,
    KF_NEED_PACKED,
    KF_NEED_PTX,
    KF_NEED_TILE_IR,
    KF_NEED_PARAMETERS
} kf_need_cause;

typedef struct kf_driver_need {
    int32_t version;
    kf_need_cause cause;
} kf_driver_need;

/* For an image of a module; for the GPU alone if `target` is NULL. */
kf_driver_need kf_driver_need_of(const kf_gpu *gpu, const kf_module *module,
                                 const kf_target *target);

kf_driver_need kf_kernel_driver_need(const kf_gpu *gpu, const kf_kernel *kernel);

/* Whether the GPU's driver is known, and came after the last one for it. */
static inline bool kf_driver_dropped(const kf_gpu *gpu)
{
    return gpu->driver_version > kf_arch_last_driver(gpu->arch);
}

/* True also if the GPU's driver is not known. */
static inline bool kf_driver_suits(const kf_gpu *gpu, kf_driver_need need)
{
    return gpu->driver_version <= 0 ||
           (gpu->driver_version >= need.version && !kf_driver_dropped(gpu));
}

/* If the driver does not suit, adds the error. `target` is as for the need. */
bool kf_refuse_driver(const kf_gpu *gpu, kf_driver_need need, const kf_target *target,
                      kf_verdict *verdict);

/* The image that a new enough driver loads, or NULL (load.c). */
const kf_target *kf_best_target(const kf_module *module, const kf_gpu *gpu);

/* The note for a cubin that ptxas made in place of the driver. */
void kf_note_jit_figures(const kf_gpu *gpu, kf_verdict *verdict);

/* "sm_80, compute_80", cut to fit. */
void kf_list_targets(const kf_module *module, char *list, size_t room);

/* Whether a toolkit is too new to build for an architecture. */
bool kf_toolkit_dropped(int32_t toolkit, int32_t arch);

#endif
