/* What a kernel needs besides room on an SM: a driver, room for its parameters, device memory for
 * its stacks, and registers for setmaxnreg. And what it has that we don't model. */
#include "model/driver.h"
#include "model/explain.h"

static int32_t param_limit(const kf_gpu *gpu)
{
    return gpu->arch >= 70 ? KF_MAX_PARAM_BYTES : KF_DEFAULT_PARAM_LIMIT;
}

static bool stacks_fit(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return kernel->stack <= KF_DEFAULT_STACK || gpu->memory <= 0 ||
           kernel->stack * kf_resident_threads(gpu) < gpu->memory;
}

bool kf_has_resources(const kf_gpu *gpu, const kf_kernel *kernel)
{
    return kernel->stack <= KF_MAX_STACK && stacks_fit(gpu, kernel) &&
           kernel->param_bytes <= param_limit(gpu) &&
           (gpu->driver_version <= 0 || kf_driver_suits(gpu, kf_kernel_driver_need(gpu, kernel)));
}

void kf_check_loading(const kf_query *query)
{
    const kf_gpu *gpu = query->gpu;
    int32_t bytes = query->kernel->param_bytes;
    if (bytes > param_limit(gpu))
        kf_finding_help(KF_REFUSE(query, KF_CUDA_NOT_SUPPORTED, KF_FINDING_PARAMS_TOO_LARGE, bytes,
                                  param_limit(gpu),
                                  "the kernel has %d bytes of parameters, and sm_%d allows %d",
                                  bytes, gpu->arch, param_limit(gpu)),
                        "pass a pointer to them");
    kf_refuse_driver(gpu, kf_kernel_driver_need(gpu, query->kernel), NULL, query->verdict);
}

void kf_check_stack(const kf_query *query)
{
    const kf_gpu *gpu = query->gpu;
    int32_t stack = query->kernel->stack;
    int64_t threads = kf_resident_threads(gpu);
    if (stack > KF_MAX_STACK)
        kf_finding_help(
            KF_REFUSE(query, KF_CUDA_INVALID_VALUE, KF_FINDING_STACK_TOO_LARGE, stack, KF_MAX_STACK,
                      "a thread's stack is %d bytes, and can be at most %d", stack, KF_MAX_STACK),
            "move large local arrays to global memory");
    else if (!stacks_fit(gpu, query->kernel))
        kf_finding_help(KF_REFUSE(query, KF_CUDA_OUT_OF_MEMORY, KF_FINDING_STACK_OUT_OF_MEMORY,
                                  stack * threads, gpu->memory,
                                  "a stack of %d bytes reserves %" PRId64 " MiB of device memory, "
                                  "for all %" PRId64 " threads that can be resident, and %s has "
                                  "%" PRId64 " MiB",
                                  stack, stack * threads >> 20, threads, gpu->name,
                                  gpu->memory >> 20),
                        "move large local arrays to global memory, sized for the grid");
}

void kf_check_register_pool(const kf_query *query)
{
    const kf_kernel *kernel = query->kernel;
    if (!(kernel->flags & KF_KERNEL_SETMAXNREG) || !query->verdict->launchable)
        return;
    int32_t warps = kf_warps((int32_t)query->threads);
    int32_t raised = kf_min(warps, KF_WARPGROUP);
    if (kf_warps_that_can_raise(kernel, warps) >= raised)
        return;
    int64_t pool = (int64_t)warps * kf_regs_per_warp(kernel->regs);
    int64_t asked = KF_WARP * ((int64_t)raised * kernel->regs_raised +
                               (int64_t)(warps - raised) * kf_lowest_regs(kernel));
    kf_finding_help(
        kf_verdict_add(query->verdict, KF_FINDING_REGISTER_POOL_HANGS, asked, pool,
                       "CUDA accepts this launch, but it hangs: the block owns %" PRId64
                       " registers, and `setmaxnreg` waits for %" PRId64 " (%d threads of %d, and "
                       "%d of %d)",
                       pool, asked, raised * KF_WARP, kernel->regs_raised,
                       (warps - raised) * KF_WARP, kf_lowest_regs(kernel)),
        "launch the block that the kernel is written for; or ask `setmaxnreg` for fewer, or let "
        "`__launch_bounds__` ask for fewer blocks, so that each starts with more");
}

#define CAVEAT(query, code, value, ...)                                                            \
    kf_verdict_add((query)->verdict, code, value, KF_UNKNOWN, __VA_ARGS__)

/* The code tells the counts, but not how many warpgroups take each. */
static void note_register_pool(const kf_query *query)
{
    const kf_kernel *kernel = query->kernel;
    int32_t warps = kf_warps((int32_t)query->threads);
    int32_t groups = (warps + KF_WARPGROUP - 1) / KF_WARPGROUP;
    int32_t most = kf_warps_that_can_raise(kernel, warps) / KF_WARPGROUP;
    if (!kernel->regs_raised && !kernel->regs_lowered)
        kf_finding_help(CAVEAT(query, KF_FINDING_REGISTER_POOL, KF_UNKNOWN,
                               "the kernel uses `setmaxnreg`, with counts that are not known"),
                        "it hangs if its warps ask for more registers than the block owns");
    else if (most < groups - 1)
        kf_finding_help(CAVEAT(query, KF_FINDING_REGISTER_POOL, most,
                               "the block's registers let %d of its %d warpgroups have the %d that "
                               "`setmaxnreg` asks for, if the others go down to %d",
                               most, groups, kernel->regs_raised, kf_lowest_regs(kernel)),
                        "it hangs if more of them ask");
}

void kf_note_resources(const kf_query *query)
{
    const kf_kernel *kernel = query->kernel;
    if ((kernel->flags & KF_KERNEL_SETMAXNREG) && query->verdict->launchable)
        note_register_pool(query);
    if (query->occupancy.limiters == 1 << KF_LIMIT_TENSOR_MEMORY)
        kf_finding_help(CAVEAT(query, KF_FINDING_TENSOR_MEMORY, 1,
                               "the driver counts one block to an SM for any kernel that uses "
                               "tensor memory; the hardware may hold more"),
                        "size resident grids by the driver's count");
    if (kernel->unknown_attribute)
        kf_finding_help(
            CAVEAT(query, KF_FINDING_UNKNOWN_ATTRIBUTE, kernel->unknown_attribute,
                   "the kernel's cubin has attribute 0x%02X in %s, which kernfit does "
                   "not model, and which could limit its launches",
                   kernel->unknown_attribute & 0xFF,
                   kernel->unknown_attribute & KF_ATTRIBUTE_IN_COMPAT ? ".nv.compat" : ".nv.info"),
            KF_TRY_NEWER);
    if (query->launch->unknown_attribute)
        kf_finding_help(CAVEAT(query, KF_FINDING_UNKNOWN_LAUNCH_ATTRIBUTE,
                               query->launch->unknown_attribute,
                               "the launch has attribute %d, or a value of it, which kernfit does "
                               "not model, and which could change the answer",
                               query->launch->unknown_attribute),
                        KF_TRY_NEWER);
}
