/* Sources: "CUDA Compatibility", on minor version compatibility; the toolkits' release notes; PTX
 * ISA, "Release Notes"; the nvcc manual, on --compress-mode. */
#include "model/driver.h"

#include "model/arguments.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_WITH_MINOR_COMPATIBILITY 11000
#define BRANCH_NUMBERS 5

/* Each CUDA version, its newest PTX ISA, and the Linux driver branch that came with it. The
 * branches of 12.7 and from 13.3 on are those that nvidia-smi shows in public reports. */
static const struct {
    int32_t cuda, ptx, branch;
} releases[] = {
    {8000, 50, 375},  {9000, 60, 384},  {9010, 61, 390},  {9020, 62, 396},  {10000, 63, 410},
    {10010, 64, 418}, {10020, 65, 440}, {11000, 70, 450}, {11010, 71, 455}, {11020, 72, 460},
    {11030, 73, 465}, {11040, 74, 470}, {11050, 75, 495}, {11060, 76, 510}, {11070, 77, 515},
    {11080, 78, 520}, {12000, 80, 525}, {12010, 81, 530}, {12020, 82, 535}, {12030, 83, 545},
    {12040, 84, 550}, {12050, 85, 555}, {12060, 85, 560}, {12070, 86, 565}, {12080, 87, 570},
    {12090, 88, 575}, {13000, 90, 580}, {13010, 91, 590}, {13020, 92, 595}, {13030, 93, 610},
    {13040, 94, 615}, {13050, 95, 620},
};

int32_t kf_cuda_for_ptx(int32_t ptx)
{
    for (size_t i = 0; i < KF_COUNT(releases); i++)
        if (ptx <= releases[i].ptx)
            return ptx < releases[0].ptx ? 0 : releases[i].cuda;
    ptx = (int32_t)kf_min(ptx, 9999);
    return (ptx / 10 + 4) * 1000 + ptx % 10 * 10; /* 9.x came with 13.x */
}

int32_t kf_driver_branch(int32_t version)
{
    for (size_t i = 0; i < KF_COUNT(releases); i++)
        if (releases[i].cuda == version)
            return releases[i].branch;
    return KF_UNKNOWN;
}

/* A branch's drivers for Windows count on from its number: 572.61 is of 570. */
static int32_t cuda_for_branch(int64_t number)
{
    for (size_t i = 0; i < KF_COUNT(releases); i++)
        if (number >= releases[i].branch && number < releases[i].branch + BRANCH_NUMBERS)
            return releases[i].cuda;
    return KF_UNKNOWN;
}

int32_t kf_cuda_version_parse(const char *text)
{
    char *end;
    long major = strtol(text, &end, 10);
    if (major > 99 && end[strspn(end, ".0123456789")] == '\0')
        return cuda_for_branch(major);
    long minor = *end == '.' ? strtol(end + 1, &end, 10) : 0;
    if (*end || minor < 0 || minor > 99 ||
        !kf_is_cuda_version(kf_min(kf_max(major, 0), 100) * 1000))
        return KF_UNKNOWN;
    return (int32_t)(major * 1000 + minor * 10);
}

static void require(kf_driver_need *need, bool applies, int32_t version, kf_need_cause cause)
{
    if (applies && version > need->version)
        *need = (kf_driver_need){version, cause};
}

kf_driver_need kf_driver_need_of(const kf_gpu *gpu, const kf_module *module,
                                 const kf_target *target)
{
    kf_driver_need need = {kf_arch_least_driver(gpu->arch), KF_NEED_GPU};
    if (!target)
        return need;
    int32_t toolkit = module->toolkit;
    bool is_cubin = kf_is_machine_code(target);
    require(&need, target->kind == KF_CODE_PTX || kf_is_jit_cubin(target),
            kf_cuda_for_ptx(target->ptx_version), KF_NEED_PTX);
    require(&need, target->kind == KF_CODE_TILE_IR, toolkit, KF_NEED_TILE_IR);
    require(&need, is_cubin,
            toolkit < FIRST_WITH_MINOR_COMPATIBILITY ? toolkit : kf_cuda_major(toolkit),
            KF_NEED_TOOLKIT);
    require(&need, is_cubin && kf_is_tegra(gpu->arch) && !kf_is_tegra(target->arch),
            KF_CUDA_UNIFIED_ARM, KF_NEED_TEGRA);
    require(&need, module->flags & KF_MODULE_ZSTD, KF_CUDA_ZSTD, KF_NEED_ZSTD);
    require(&need, module->flags & KF_MODULE_PACKED, KF_CUDA_PACKED, KF_NEED_PACKED);
    return need;
}

kf_driver_need kf_kernel_driver_need(const kf_gpu *gpu, const kf_kernel *kernel)
{
    kf_driver_need need = kf_driver_need_of(gpu, NULL, NULL);
    require(&need, kernel->param_bytes > KF_DEFAULT_PARAM_LIMIT, KF_CUDA_LARGE_PARAMETERS,
            KF_NEED_PARAMETERS);
    return need;
}

int32_t kf_least_driver(const kf_gpu *gpu, const kf_module *module, const kf_kernel *kernel)
{
    kf_copies copies;
    if (!(gpu = kf_gpu_view(gpu, &copies.gpu)) || (module && !module->targets))
        return KF_UNKNOWN;
    const kf_target *best = module ? kf_best_target(module, gpu) : NULL;
    if (module && !best)
        return KF_UNKNOWN;
    int32_t version = kf_driver_need_of(gpu, module, best).version;
    kernel = kf_sized_view(kernel, &copies.kernel, sizeof copies.kernel, KF_KERNEL_FLOOR);
    return kernel ? kf_max(version, kf_kernel_driver_need(gpu, kernel).version) : version;
}

static void refuse_ptx(const kf_gpu *gpu, int32_t needs, const kf_target *ptx, kf_verdict *verdict)
{
    char name[KF_TARGET_NAME_SIZE];
    int32_t has = gpu->driver_version;
    kf_finding_help(
        kf_verdict_add(verdict, KF_FINDING_PTX_TOO_NEW, needs, has,
                       "only the PTX for %s suits sm_%d, and it is newer than the driver: PTX "
                       "%d.%d needs CUDA %d.%d, and the driver has %d.%d",
                       kf_target_name(ptx, name), gpu->arch, ptx->ptx_version / 10,
                       ptx->ptx_version % 10, KF_CUDA_PARTS(needs), KF_CUDA_PARTS(has)),
        "update the driver, %sor build with CUDA %d.%d",
        has < kf_cuda_major(needs) ? "" : "build a cubin for this GPU, ", KF_CUDA_PARTS(has));
}

static void refuse_dropped(const kf_gpu *gpu, kf_verdict *verdict)
{
    int32_t last = kf_arch_last_driver(gpu->arch), has = gpu->driver_version;
    if (!verdict->error)
        verdict->error = KF_CUDA_NO_DEVICE;
    kf_finding_help(
        kf_verdict_add(verdict, KF_FINDING_DRIVER_TOO_NEW, last, has,
                       "the last driver for sm_%d is for CUDA %d.%d, and this one has %d.%d",
                       gpu->arch, KF_CUDA_PARTS(last), KF_CUDA_PARTS(has)),
        "use a driver of branch %d or older", kf_driver_branch(last));
}

bool kf_refuse_driver(const kf_gpu *gpu, kf_driver_need need, const kf_target *target,
                      kf_verdict *verdict)
{
    static const struct {
        int32_t error;
        const char *what, *other_way;
    } causes[] = {
        [KF_NEED_GPU] = {KF_CUDA_NO_DEVICE, "this GPU", ""},
        [KF_NEED_TOOLKIT] = {KF_CUDA_INVALID_IMAGE, "a cubin from this toolkit",
                             ", or build with a toolkit of the driver's major version"},
        [KF_NEED_TEGRA] = {KF_CUDA_NO_BINARY_FOR_GPU, "a cubin of another chip on a Jetson",
                           ", or build for the Jetson's own architecture"},
        [KF_NEED_ZSTD] = {KF_CUDA_INVALID_IMAGE, "a fatbin compressed with zstd",
                          ", or build without --compress-mode"},
        [KF_NEED_PACKED] = {KF_CUDA_NO_BINARY_FOR_GPU, "a fatbin with concatenated entries",
                            ", or build without --concat"},
        [KF_NEED_PTX] = {KF_CUDA_UNSUPPORTED_PTX_VERSION, NULL, NULL}, /* see refuse_ptx */
        [KF_NEED_TILE_IR] = {KF_CUDA_NO_BINARY_FOR_GPU, "compiling this Tile IR",
                             ", or build a cubin for this GPU"},
        [KF_NEED_PARAMETERS] = {KF_CUDA_NOT_SUPPORTED,
                                "a kernel with over 4096 bytes of parameters",
                                ", or pass a pointer to them"},
    };
    int32_t has = gpu->driver_version;
    if (kf_driver_suits(gpu, need))
        return false;
    if (kf_driver_dropped(gpu)) {
        refuse_dropped(gpu, verdict);
        return true;
    }
    if (!verdict->error)
        verdict->error = causes[need.cause].error;
    if (need.cause == KF_NEED_PTX) {
        refuse_ptx(gpu, need.version, target, verdict);
        return true;
    }
    kf_finding *finding =
        kf_verdict_add(verdict, KF_FINDING_DRIVER_TOO_OLD, need.version, has,
                       "%s needs a driver for CUDA %d.%d or later, and the driver has %d.%d",
                       causes[need.cause].what, KF_CUDA_PARTS(need.version), KF_CUDA_PARTS(has));
    kf_finding_help(finding, "update the driver");
    if (kf_driver_branch(need.version) != KF_UNKNOWN)
        kf_finding_help(finding, " to %d or later", kf_driver_branch(need.version));
    if (has >= kf_arch_least_driver(gpu->arch))
        kf_finding_help(finding, "%s", causes[need.cause].other_way);
    return true;
}
