/* From a handle to its kernel and its settings. The driver is asked once, and again only after the
 * program has changed a setting or unloaded code. */
#include "base/hash.h"
#include "driver/function.h"
#include "driver/gpu.h"
#include "inject/recorder.h"

#include <stdlib.h>

KF_HOT_DATA _Atomic uint32_t kf_epoch = 1;
KF_HOT_DATA _Atomic uint32_t kf_changes;
_Atomic bool kf_context_prefers;
kf_map kf_functions;
_Atomic int32_t kf_gpus_seen;

static kf_map gpus, kernels;

static kf_seen_gpu *add_gpu(kf_seen_gpu *wanted)
{
    kf_error error;
    if (kf_gpu_of_device(kf_driver, wanted->key.device, &wanted->gpu, &error) != KF_OK) {
        kf_notice("launches on GPU %d are not recorded: %s", wanted->key.device, error.message);
        return NULL;
    }
    kf_gpu_set_sms(&wanted->gpu, wanted->key.sms);
    kf_gpus_seen++;
    kf_seen_gpu *seen = malloc(sizeof *seen);
    return seen ? kf_map_add(&gpus, memcpy(seen, wanted, sizeof *seen), sizeof seen->key) : NULL;
}

static kf_seen_gpu *current_gpu(kf_cu_context context)
{
    static _Atomic(kf_seen_gpu *) latest;
    kf_seen_gpu wanted = {.gpu = KF_GPU_INIT, .line = KF_UNWRITTEN};
    int sms;
    /* A context that a kernel has killed answers nothing, but its failures are still news. */
    if (kf_driver->CtxGetDevice(&wanted.key.device) != 0 ||
        kf_driver->DeviceGetAttribute(&sms, KF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                      wanted.key.device) != 0)
        return atomic_load(&latest);
    wanted.key.sms = kf_context_sms(kf_driver, context, sms);
    kf_seen_gpu *seen = kf_map_find(&gpus, &wanted.key, sizeof wanted.key);
    if (!seen)
        seen = add_gpu(&wanted);
    latest = seen;
    return seen;
}

static kf_seen_kernel *intern_kernel(kf_cu_context context, kf_cu_module module, const char *name,
                                     kf_kernel figures)
{
    name = name ? name : "(a kernel that did not load)";
    kf_seen_kernel *seen = calloc(1, sizeof *seen + strlen(name) + 1);
    if (!seen || !(seen->key.gpu = current_gpu(context))) {
        free(seen);
        return NULL;
    }
    char *file = kf_module_complete(module, name, &figures, &seen->code_hash);
    seen->key.name_hash = kf_name_hash(name);
    seen->key.figures = seen->kernel = figures;
    seen->kernel.name = memcpy(seen->name, name, strlen(name) + 1);
    seen->line = KF_UNWRITTEN;
    seen->file = file;
    seen->caller = kf_map_find(&kernels, &seen->key, sizeof seen->key) ? NULL : kf_caller();
    kf_seen_kernel *kept = kf_map_add(&kernels, seen, sizeof seen->key);
    if (kept->file != file)
        free(file);
    return kept;
}

kf_seen_kernel *kf_kernel_named(kf_cu_context context, const char *symbol)
{
    kf_kernel figures = KF_KERNEL_INIT;
    figures.regs = figures.stack = KF_UNKNOWN;
    return intern_kernel(context, NULL, symbol, figures);
}

/* `absent` is for an attribute that is newer than the driver. */
static int attribute_of(kf_cu_function function, int attribute, int absent)
{
    int value;
    return kf_driver->FuncGetAttribute(&value, attribute, function) == 0 ? value : absent;
}

static kf_seen_kernel *describe(kf_cu_context context, kf_cu_function function, const char *symbol)
{
    kf_kernel figures = KF_KERNEL_INIT;
    if (kf_attributes_read(kf_driver, function, &figures, NULL) != KF_OK)
        return NULL;
    if (!symbol && kf_driver->FuncGetName)
        kf_driver->FuncGetName(&symbol, function);
    kf_cu_module module = NULL;
    kf_driver->FuncGetModule(&module, function);
    return intern_kernel(context, module, symbol, figures);
}

static void read_settings(kf_seen_function *seen)
{
    kf_cu_function function = seen->key.handle;
    kf_function_hold(seen);
    seen->opt_in = attribute_of(function, KF_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0);
    seen->carveout =
        attribute_of(function, KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, KF_DEFAULT);
    seen->non_portable =
        attribute_of(function, KF_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 0);
    if (kf_driver->version > 13000)
        seen->smem_mode = attribute_of(function, KF_CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE, 0);
    kf_changes++;
    kf_function_release(seen, false);
}

/* `handle` is the function, or the CUkernel that it is from. */
static void read_origin(kf_seen_function *seen, void *handle)
{
    kf_cu_function function = seen->key.handle;
    kf_cu_module module = NULL;
    kf_driver->FuncGetModule(&module, function);
    kf_seen_image *image = kf_image_of(handle);
    seen->ptx_arch = attribute_of(function, KF_CU_FUNC_ATTRIBUTE_PTX_VERSION, 0);
    seen->max_threads = attribute_of(function, KF_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0);
    image = image ? image : kf_image_of(module);
    uint32_t words = 0, double_words = 0;
    size_t offset, size;
    for (size_t i = 0; image && kf_driver->FuncGetParamInfo && i < 32 &&
                       kf_driver->FuncGetParamInfo(function, i, &offset, &size) == 0;
         i++) {
        words |= (uint32_t)(size == 4) << i;
        double_words |= (uint32_t)(size == 8) << i;
    }
    seen->words = words;
    seen->double_words = double_words;
    seen->image = image;
}

static kf_seen_function *record_of(kf_cu_context context, void *handle)
{
    const void *key[] = {context, handle};
    kf_seen_function *seen = kf_map_find(&kf_functions, key, sizeof key);
    if (seen || !(seen = malloc(sizeof *seen)))
        return seen;
    *seen = (kf_seen_function){.key = {context, handle}, .fixing = PTHREAD_RWLOCK_INITIALIZER};
    return kf_map_add(&kf_functions, seen, sizeof seen->key);
}

static kf_seen_function *look_up(kf_cu_context context, void *handle, const char *symbol)
{
    uint32_t epoch = kf_epoch;
    kf_cu_function function = handle;
    if (!handle || !context)
        return NULL;
    if (attribute_of(function, KF_CU_FUNC_ATTRIBUTE_NUM_REGS, KF_UNKNOWN) == KF_UNKNOWN &&
        (!kf_driver->KernelGetFunction || kf_driver->KernelGetFunction(&function, handle) != 0))
        return NULL;
    kf_seen_kernel *kernel = describe(context, function, symbol);
    kf_seen_function *seen = record_of(context, handle), *real = record_of(context, function);
    if (!kernel || !seen || !real)
        return NULL;
    kf_seen_kernel *before = atomic_exchange(&real->kernel, kernel);
    if (before && before->key.name_hash != kernel->key.name_hash)
        real->marks = real->overridden = 0; /* the handle has been reused */
    read_settings(real);
    if (kf_modes & KF_MODE_TUNE)
        read_origin(real, handle);
    seen->real = real->real = real;
    /* An older driver can't tell a name, so wait for a launch to bring one. */
    if (symbol || kf_driver->FuncGetName)
        seen->epoch = real->epoch = epoch;
    return real;
}

kf_seen_function *kf_function_seen(kf_cu_context context, void *handle, const char *symbol)
{
    kf_seen_function *known = kf_function_known(context, handle);
    return known ? known : look_up(context, handle, symbol);
}

/* Libraries set the same value before every launch, so that case must cost nothing. */
void kf_function_changed(kf_seen_function *function, int attribute, int value)
{
    if ((attribute == KF_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
         value != function->opt_in) ||
        (attribute == KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT &&
         value != function->carveout) ||
        (attribute == KF_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED &&
         value != function->non_portable) ||
        (attribute == KF_CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE && value != function->smem_mode))
        read_settings(function);
    else if (attribute >= KF_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
             attribute <= KF_CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)
        look_up(function->key.context, function->key.handle, function->kernel->name);
}
