/* Opening and closing a kf_function. */
#include "driver/code.h"
#include "driver/context.h"
#include "driver/function.h"
#include "driver/gpu.h"
#include "model/error.h"
#include "model/rules.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static kf_status read_lookup(const kf_lookup *theirs, kf_lookup *ours, kf_error *error)
{
    *ours = (kf_lookup)KF_LOOKUP_INIT;
    if (theirs && !kf_sized_read(ours, sizeof *ours, theirs, KF_LOOKUP_FLOOR))
        return KF_FAIL(error, KF_ERR_ARGUMENT, "start a kf_lookup from KF_LOOKUP_INIT");
    if (ours->barriers < KF_UNKNOWN || ours->barriers > KF_MAX_BARRIERS)
        return KF_FAIL(error, KF_ERR_ARGUMENT, "a kernel has 0 to %d barriers, not %d",
                       KF_MAX_BARRIERS, ours->barriers);
    return KF_OK;
}

/* Leaves function->context NULL on a thread that has none. */
static kf_status find_context(kf_function *function, const kf_lookup *lookup, kf_error *error)
{
    kf_status status = kf_cuda_load(&function->cuda, error);
    if (status)
        return status;
    if (lookup->stream)
        return KF_CUDA(function->cuda, error, StreamGetCtx, lookup->stream, &function->context);
    return KF_CUDA(function->cuda, error, CtxGetCurrent, &function->context);
}

/* A CUkernel stands for one function in each context. */
static kf_cu_function as_function(const kf_cuda_api *cuda, void *handle)
{
    kf_cu_function function;
    return cuda->KernelGetFunction && cuda->KernelGetFunction(&function, handle) == 0 ? function
                                                                                      : handle;
}

static const char *find_name(const kf_function *function, const kf_lookup *lookup)
{
    const char *name = NULL;
    if (KF_CUDA(function->cuda, NULL, FuncGetName, &name, function->handle) == KF_OK)
        return name;
    /* A __global__ function's host stub has the kernel's name, if the linker exported it. */
    Dl_info info;
    if (!lookup->name && lookup->symbol && dladdr(lookup->symbol, &info) &&
        info.dli_saddr == lookup->symbol)
        return info.dli_sname;
    return lookup->name;
}

static kf_status read_attributes(kf_function *function, kf_error *error)
{
    kf_kernel *kernel = &function->kernel;
    int caches = 0, needs_cluster = 0, cluster[3] = {0};
    const struct {
        int *value;
        int attribute;
    } wanted[] = {
        {&kernel->regs, KF_CU_FUNC_ATTRIBUTE_NUM_REGS},
        {&kernel->static_smem, KF_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
        {&kernel->stack, KF_CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
        {&kernel->max_threads, KF_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {&caches, KF_CU_FUNC_ATTRIBUTE_CACHE_MODE_CA},
        {&function->carveout, KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT},
        {&needs_cluster, KF_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET},
        {&cluster[0], KF_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH},
        {&cluster[1], KF_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT},
        {&cluster[2], KF_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH},
    };
    kf_status status = KF_OK;
    pthread_mutex_lock(kf_function_lock(function->handle));
    for (size_t i = 0; !status && i < KF_COUNT(wanted); i++)
        if (wanted[i].attribute < KF_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET ||
            function->gpu.max_cluster_size)
            status = KF_CUDA(function->cuda, error, FuncGetAttribute, wanted[i].value,
                             wanted[i].attribute, function->handle);
    pthread_mutex_unlock(kf_function_lock(function->handle));

    kernel->flags |= (caches ? KF_KERNEL_PARTITIONED_CACHING : 0) |
                     (needs_cluster ? KF_KERNEL_NEEDS_CLUSTER : 0);
    if (cluster[0] > 0 && cluster[1] > 0 && cluster[2] > 0)
        kernel->cluster = (kf_dim3){cluster[0], cluster[1], cluster[2]};
    return status;
}

static void take_code(kf_function *function, const kf_code *code)
{
    const uint32_t only_in_code = KF_KERNEL_LAUNCH_BOUNDS | KF_KERNEL_GRID_IN_CLUSTERS |
                                  KF_KERNEL_NO_DYNAMIC_SMEM | KF_KERNEL_RECURSIVE;
    kf_kernel *kernel = &function->kernel;
    kernel->flags |= code->kernel.flags & only_in_code;
    kernel->barriers = code->kernel.barriers;
    kernel->max_cluster = code->kernel.max_cluster;
    kernel->required_block = code->kernel.required_block;
    if (code->kernel.flags & KF_KERNEL_LAUNCH_BOUNDS)
        kernel->max_threads = code->kernel.max_threads;
    function->code_hash = code->hash;
}

/* Where the driver counts barriers, its count of the smallest blocks gives them away as soon as
 * they matter. Otherwise they stay unknown. */
static void infer_barriers(kf_function *function)
{
    int blocks = 0;
    if (function->cuda->OccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function->handle, 1, 0))
        return;
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = function->kernel.regs;
    kernel.static_smem = function->kernel.static_smem;
    kf_launch launch = KF_LAUNCH_INIT;
    launch.carveout = function->carveout;
    for (kernel.barriers = 1; kernel.barriers <= KF_MAX_BARRIERS; kernel.barriers++) {
        if (kf_blocks_per_sm(&function->gpu, &kernel, &launch) > blocks)
            continue;
        if (kernel.barriers > 1)
            function->kernel.barriers = kernel.barriers;
        return;
    }
}

static kf_status read_code(kf_function *function, const kf_lookup *lookup, bool thorough,
                           kf_error *error)
{
    const kf_gpu *gpu = &function->gpu;
    kf_kernel *kernel = &function->kernel;
    bool driver_counts = gpu->flags & KF_GPU_DRIVER_COUNTS_BARRIERS;
    kf_code code = {0};
    kf_status status = KF_OK;
    if (lookup->image && !kernel->name)
        status = KF_FAIL(error, KF_ERR_ARGUMENT,
                         "this driver can't name a kernel: pass its name with the image");
    else if (lookup->image)
        status = kf_code_from_image(function->cuda, lookup->image, lookup->image_size, gpu, kernel,
                                    &code, error);
    else if (kernel->name && lookup->barriers == KF_UNKNOWN && (thorough || !driver_counts))
        kf_code_from_process(lookup->symbol, gpu, kernel, &code);
    if (code.found)
        take_code(function, &code);
    if (lookup->barriers != KF_UNKNOWN)
        kernel->barriers = lookup->barriers;
    else if (!status && !code.found && driver_counts)
        infer_barriers(function);
    return status;
}

/* With function->context current. */
static kf_status describe(kf_function *function, const kf_lookup *lookup, bool thorough,
                          kf_error *error)
{
    function->kernel = (kf_kernel)KF_KERNEL_INIT;
    kf_status status = KF_CUDA(function->cuda, error, CtxGetDevice, &function->device);
    if (!status)
        status = kf_gpu_of_context(function->cuda, &function->gpu, error);
    if (!status)
        status = read_attributes(function, error);
    if (status)
        return status;
    function->kernel.name = find_name(function, lookup);
    return read_code(function, lookup, thorough, error);
}

static kf_status look_up(void *handle, const kf_lookup *options, bool thorough, kf_function *out,
                         kf_error *error)
{
    *out = (kf_function){0};
    if (!handle)
        return KF_FAIL(error, KF_ERR_ARGUMENT, "the function to look up is NULL");
    kf_lookup lookup;
    kf_status status = read_lookup(options, &lookup, error);
    if (!status)
        status = find_context(out, &lookup, error);
    if (status)
        return status;
    if (!out->context)
        return kf_cuda_check(out->cuda, KF_CU_ERROR_INVALID_CONTEXT,
                             "a look-up on a thread with no current context", error);
    bool pushed;
    status = kf_context_enter(out->cuda, out->context, &pushed, error);
    if (!status) {
        out->handle = as_function(out->cuda, handle);
        status = describe(out, &lookup, thorough, error);
    }
    kf_context_leave(out->cuda, pushed);
    return status;
}

kf_status kf_function_glance(void *handle, const kf_lookup *lookup, kf_function *out,
                             kf_error *error)
{
    return look_up(handle, lookup, false, out, error);
}

/* A function with its own copy of its name, or nothing. */
static kf_status finish(kf_function *function, kf_status status, kf_function **out, kf_error *error)
{
    if (!status && function->kernel.name) {
        function->kernel.name = function->name = strdup(function->kernel.name);
        if (!function->name)
            status = KF_FAIL(error, KF_ERR_MEMORY, "out of memory");
    }
    if (status)
        kf_function_close(function);
    else
        *out = function;
    return status;
}

static kf_status start(kf_function **function, kf_function **out, kf_error *error)
{
    if (!out)
        return KF_FAIL(error, KF_ERR_ARGUMENT, "the place for the function's handle is NULL");
    *out = NULL;
    *function = calloc(1, sizeof **function);
    return *function ? KF_OK : KF_FAIL(error, KF_ERR_MEMORY, "out of memory");
}

kf_status kf_function_open(void *handle, const kf_lookup *lookup, kf_function **out,
                           kf_error *error)
{
    kf_function *function;
    kf_status status = start(&function, out, error);
    if (status)
        return status;
    return finish(function, look_up(handle, lookup, true, function, error), out, error);
}

static kf_status load_module(kf_function *function, const kf_lookup *lookup, kf_error *error)
{
    /* The driver takes no length, so a cut image must be caught first, and PTX needs its NUL. */
    size_t size = lookup->image_size;
    char *copy = NULL;
    if (size) {
        kf_read_options options = KF_READ_OPTIONS_INIT;
        options.flags = KF_READ_NO_DEMANGLE;
        options.jobs = 1;
        kf_binary *binary;
        kf_status status = kf_binary_read_memory(lookup->image, size, &options, &binary, error);
        if (status)
            return status;
        kf_binary_free(binary);
        copy = calloc(size + 1, 1);
        if (!copy)
            return KF_FAIL(error, KF_ERR_MEMORY, "out of memory");
        memcpy(copy, lookup->image, size);
    }
    char log[600] = "";
    int options[] = {KF_CU_JIT_ERROR_LOG_BUFFER, KF_CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    kf_cu_module module;
    kf_status status = KF_CUDA(function->cuda, error, ModuleLoadDataEx, &module,
                               copy ? copy : lookup->image, KF_COUNT(options), options, values);
    free(copy);
    if (!status)
        function->module = module;
    else
        kf_cuda_append(error, log);
    return status;
}

static kf_status load(kf_function *function, const kf_lookup *lookup, kf_error *error)
{
    const kf_cuda_api *cuda = function->cuda;
    kf_status status = KF_OK;
    if (!function->context) {
        status = KF_CUDA(cuda, error, DeviceGet, &function->device, 0);
        if (!status)
            status =
                KF_CUDA(cuda, error, DevicePrimaryCtxRetain, &function->context, function->device);
        function->retained = !status;
    }
    bool pushed = false;
    if (!status)
        status = kf_context_enter(cuda, function->context, &pushed, error);
    if (!status)
        status = load_module(function, lookup, error);
    if (!status) {
        kf_cu_result result =
            cuda->ModuleGetFunction(&function->handle, function->module, lookup->name);
        status =
            result == KF_CU_ERROR_NOT_FOUND
                ? KF_FAIL(error, KF_ERR_NOT_FOUND,
                          "the image has no kernel `%s`; a C++ kernel goes by its mangled name",
                          lookup->name)
                : kf_cuda_check(cuda, result, "cuModuleGetFunction", error);
    }
    if (!status)
        status = describe(function, lookup, true, error);
    kf_context_leave(cuda, pushed);
    return status;
}

kf_status kf_function_load(const kf_lookup *lookup, kf_function **out, kf_error *error)
{
    kf_function *function;
    kf_status status = start(&function, out, error);
    if (status)
        return status;
    kf_lookup ours;
    status = read_lookup(lookup, &ours, error);
    if (!status && !(ours.image && ours.name))
        status = KF_FAIL(error, KF_ERR_ARGUMENT, "kf_function_load needs an image and a name");
    if (!status)
        status = find_context(function, &ours, error);
    if (!status)
        status = load(function, &ours, error);
    return finish(function, status, out, error);
}

void kf_function_close(kf_function *function)
{
    if (!function)
        return;
    bool pushed;
    if (function->module && !kf_context_enter(function->cuda, function->context, &pushed, NULL)) {
        function->cuda->ModuleUnload(function->module);
        kf_context_leave(function->cuda, pushed);
    }
    if (function->retained)
        function->cuda->DevicePrimaryCtxRelease(function->device);
    free(function->name);
    free(function);
}
