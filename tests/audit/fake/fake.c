#include "fake.h"

#include "inject/sanitizer_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SMS 82
#define BLOCKS_PER_SM 16
#define MAX_OPT_IN 101376

static kf_tool_callback subscribed, sanitizing;
static _Atomic bool enabled[4][1024]; /* by domain and call */
static int other_arch;
static char context;
static kf_cu_stream stream;
static _Atomic int state; /* of the context: 0, the error of a crash, or "not ready" */
static bool crashes_next;
static _Atomic uint32_t calls;
static _Thread_local uint32_t correlation;
static _Thread_local bool is_stuck; /* its calls have one number */

/* Unless it says otherwise, a kernel takes 10 ns for each block, and its report comes at once. */
static kf_cupti_take_buffer take_buffer;
static _Atomic bool timing;
static bool holds_times, reports_early;
static uint64_t block_ns = 10;
static kf_cupti_kernel *held[4096];
static size_t held_count;

/* ---- What kernfit calls ---- */

int cuDriverGetVersion(int *version);
int cuDeviceGetName(char *name, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuCtxGetDevice(int *device);
int cuFuncGetAttribute(int *value, int attribute, fake_function *function);
int cuFuncSetAttribute(fake_function *function, int attribute, int value);
int cuFuncGetName(const char **name, fake_function *function);
int cuFuncGetModule(void **module, fake_function *function);
int cuFuncGetParamInfo(fake_function *function, size_t index, size_t *offset, size_t *size);

int cuCtxPushCurrent_v2(void *pushed);
int cuStreamQuery(void *asked);
int cuptiGetTimestamp(uint64_t *now);
int cuptiActivityRegisterCallbacks(kf_cupti_give_buffer give, kf_cupti_take_buffer take);
int cuptiActivityEnable(int kind);
int cuptiActivityDisable(int kind);
int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id);
int sanitizerSubscribe(void **subscriber, kf_tool_callback callback, void *user);
int cuptiActivityFlushAll(uint32_t flags);
int cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, const void **record);

int cuCtxPushCurrent_v2(void *pushed)
{
    return pushed != &context;
}

int cuStreamQuery(void *asked)
{
    (void)asked;
    return state;
}

int cuptiGetTimestamp(uint64_t *now)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    *now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return 0;
}

int cuptiActivityRegisterCallbacks(kf_cupti_give_buffer give, kf_cupti_take_buffer take)
{
    take_buffer = take;
    return !give;
}

int cuptiActivityEnable(int kind)
{
    timing = true;
    return !kind;
}

int cuptiActivityDisable(int kind)
{
    timing = false;
    return !kind;
}

int cuptiActivityFlushAll(uint32_t flags)
{
    while (flags & KF_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && held_count)
        take_buffer(NULL, 0, (uint8_t *)held[--held_count], sizeof **held, sizeof **held);
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, const void **record)
{
    *record = *record || !used ? NULL : buffer;
    return !*record;
}

int cuptiSubscribe(void **subscriber, kf_tool_callback callback, void *user)
{
    if (subscribed)
        return KF_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = user;
    subscribed = callback;
    return 0;
}

int cuptiEnableCallback(uint32_t on, void *subscriber, int domain, uint32_t id)
{
    (void)subscriber;
    enabled[domain][id] = on;
    return 0;
}

int sanitizerSubscribe(void **subscriber, kf_tool_callback callback, void *user)
{
    *subscriber = user;
    sanitizing = callback;
    return 0;
}

int cuDriverGetVersion(int *version)
{
    *version = FAKE_VERSION;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "NVIDIA GeForce RTX 3090");
    return device;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    static const int values[256] = {
        [KF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [KF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 6,
        [KF_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = SMS,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 1536,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR] = BLOCKS_PER_SM,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR] = 65536,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 65536,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 102400,
        [KF_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = MAX_OPT_IN,
        [KF_CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK] = 1024,
        [KF_CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH] = 1};
    if (FAKE_VERSION < 11080 && attribute == KF_CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)
        return KF_CU_ERROR_INVALID_VALUE;
    *value = values[attribute];
    if (other_arch && attribute == KF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = other_arch / 10;
    if (other_arch && attribute == KF_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = other_arch % 10;
    return device;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

int cuFuncGetAttribute(int *value, int attribute, fake_function *function)
{
    const int values[32] = {[KF_CU_FUNC_ATTRIBUTE_NUM_REGS] = function->regs,
                            [KF_CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = function->max_threads,
                            [KF_CU_FUNC_ATTRIBUTE_PTX_VERSION] = function->ptx_arch,
                            [KF_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->opt_in,
                            [KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] =
                                function->carveout,
                            [KF_CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE] = function->smem_mode};
    if (FAKE_VERSION < 11080 && attribute >= KF_CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET)
        return KF_CU_ERROR_INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

int cuFuncSetAttribute(fake_function *function, int attribute, int value)
{
    if (attribute == KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        function->carveout = value;
    else if (attribute == KF_CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE)
        function->smem_mode = value;
    else if (value <= MAX_OPT_IN)
        function->opt_in = value;
    else
        return KF_CU_ERROR_INVALID_VALUE;
    return 0;
}

#if FAKE_VERSION >= 12030
int cuFuncGetName(const char **name, fake_function *function)
{
    *name = function->name;
    return 0;
}
#endif

#if FAKE_VERSION >= 12040
/* Each kernel takes a pointer and an int. */
int cuFuncGetParamInfo(fake_function *function, size_t index, size_t *offset, size_t *size)
{
    (void)function;
    *offset = 8 * index;
    *size = index ? 4 : 8;
    return index > 1;
}
#endif

int cuFuncGetModule(void **module, fake_function *function)
{
    (void)function;
    *module = &context;
    return 0;
}

/* ---- What the program calls ---- */

static void call_back(int domain, uint32_t id, const void *event)
{
    if (subscribed && enabled[domain][id])
        subscribed(NULL, domain, id, event);
}

static void tell_of(uint32_t id, const char *call, void *arguments, const int *result,
                    const char *symbol)
{
    static _Thread_local void *kept;
    correlation = result || is_stuck ? correlation : ++calls;
    kf_cupti_event event = {
        .api = {result != NULL, call, arguments, result, symbol, (void *)&context},
        .correlation_data = &kept,
        .correlation = correlation};
    bool was_enabled = enabled[KF_CUPTI_CB_DOMAIN_DRIVER_API][id];
    call_back(KF_CUPTI_CB_DOMAIN_DRIVER_API, id, &event);
    is_stuck |= !result && was_enabled && !enabled[KF_CUPTI_CB_DOMAIN_DRIVER_API][id];
}

static void tell(uint32_t id, void *arguments, const int *result, const char *symbol)
{
    tell_of(id, symbol ? "cuLaunchKernel" : "", arguments, result, symbol);
}

static int fault(void)
{
    return state == KF_CU_ERROR_NOT_READY ? 0 : state;
}

static void report_time(fake_function *function, kf_geometry geometry)
{
    kf_cupti_kernel *ran = calloc(1, sizeof *ran);
    if (!ran)
        abort();
    ran->kind = KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    ran->correlation = correlation;
    ran->name = function->name;
    ran->grid = geometry.grid;
    ran->block = geometry.block;
    ran->dynamic_smem = geometry.dynamic_smem;
    cuptiGetTimestamp(&ran->start);
    ran->end =
        ran->start + (function->takes_ns ? function->takes_ns(geometry, function->ran_with_carveout)
                                         : block_ns * geometry.grid.x);
    if (holds_times && held_count < sizeof held / sizeof(void *))
        held[held_count++] = ran;
    else
        take_buffer(NULL, 0, (uint8_t *)ran, sizeof *ran, sizeof *ran);
}

void fake_stick(void)
{
    is_stuck = true;
}

void fake_report_early(void)
{
    reports_early = true;
}

void fake_set_block_ns(unsigned ns)
{
    block_ns = ns;
}

void fake_hold_times(void)
{
    holds_times = true;
}

/* Between a launch's two callbacks. Returns whether it is timed. */
static bool start_kernel(fake_function *function, kf_geometry geometry)
{
    function->ran_with_carveout = function->carveout;
    if (function->takes_ns)
        function->ran = geometry;
    return timing;
}

static char image[1 << 20];

static size_t read_image(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    size_t size = fread(image, 1, sizeof image - 1, file);
    fclose(file);
    return size;
}

void fake_init(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    if (!path)
        return;
    int (*initialize)(void);
    *(void **)&initialize = dlsym(dlopen(path, RTLD_NOW), "InitializeInjection");
    if (!initialize || !initialize())
        abort();
}

void fake_load(const char *path)
{
    kf_cupti_module module = {1, read_image(path), image};
    call_back(KF_CUPTI_CB_DOMAIN_RESOURCE, KF_CUPTI_CBID_RESOURCE_MODULE_LOADED,
              &(kf_cupti_resource){.module = &module});
    if (sanitizing)
        sanitizing(NULL, KF_SANITIZER_CB_DOMAIN_RESOURCE, KF_SANITIZER_CBID_RESOURCE_MODULE_LOADED,
                   &(kf_sanitizer_module){(void *)&context, (void *)&context, module.size, image});
    void *handle = &context;
    tell(KF_ID_cuModuleLoad, (const void *[]){&handle, path}, &(int){0}, NULL);
}

void fake_load_library(const char *path, fake_function *function)
{
    void *library = &function->library;
    fake_call(KF_ID_cuCtxGetDevice_v2, "", 0);
    image[read_image(path)] = '\0';
    tell(KF_ID_cuLibraryLoadData, (void *[]){&library, image}, &(int){0}, NULL);
    memset(image, 0, sizeof image);
    fake_get_kernel(function, function);
}

void fake_get_kernel(fake_function *function, const fake_function *loaded)
{
    tell(KF_ID_cuLibraryGetKernel, (const void *[]){&function, &loaded->library, function->name},
         &(int){0}, NULL);
}

void fake_unload_library(fake_function *function)
{
    tell(KF_ID_cuLibraryUnload, (void *[]){&function->library}, NULL, NULL);
}

void fake_unload(void)
{
    tell(KF_ID_cuModuleUnload, (void *[]){&context}, &(int){0}, NULL);
}

int fake_launch(fake_function *function, kf_geometry geometry, bool cooperative)
{
    uint32_t id = cooperative ? KF_ID_cuLaunchCooperativeKernel : KF_ID_cuLaunchKernel;
    kf_launch_arguments arguments = {function, geometry, stream, function->parameters};
    tell(id, &arguments, NULL, function->name);
    int result = fault();
    if ((int)(arguments.geometry.block.x * arguments.geometry.block.y) > function->refuses_over ||
        (int)geometry.dynamic_smem > (function->smem_mode ? MAX_OPT_IN : function->opt_in))
        result = KF_CU_ERROR_INVALID_VALUE;
    else if (cooperative && arguments.geometry.grid.x > SMS * BLOCKS_PER_SM)
        result = KF_CU_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    else if (cooperative)
        fputs("the grid starts\n", stderr);
    bool timed = start_kernel(function, arguments.geometry);
    if (timed && !result && reports_early)
        report_time(function, arguments.geometry);
    tell(id, &arguments, &result, function->name);
    if (timed && !result && !reports_early)
        report_time(function, arguments.geometry);
    if (crashes_next)
        state = 700;
    return result;
}

/* It always runs. */
int fake_launch_ex(fake_function *function, kf_geometry geometry, kf_cu_launch_attribute attribute)
{
    kf_cu_launch_config config = {.attributes = &attribute, .attribute_count = 1};
    memcpy(&config, &geometry, sizeof geometry);
    kf_launch_ex_arguments arguments = {&config, function, function->parameters};
    tell(KF_ID_cuLaunchKernelEx, &arguments, NULL, function->name);
    if (memcmp(&config, &geometry, sizeof geometry) != 0) /* it is the program's */
        abort();
    memcpy(&geometry, arguments.config, sizeof geometry);
    bool timed = start_kernel(function, geometry);
    tell(KF_ID_cuLaunchKernelEx, &arguments, &(int){0}, function->name);
    if (timed)
        report_time(function, geometry);
    return 0;
}

void fake_refuse_in_runtime(uint32_t id, const char *symbol, kf_geometry geometry)
{
    kf_runtime_launch_arguments arguments = {NULL, geometry.grid, geometry.block, NULL, 0};
    kf_cupti_event event = {.api = {0, "", &arguments, &(int){9}, symbol, (void *)&context}};
    for (; event.api.returning < 2; event.api.returning++)
        call_back(KF_CUPTI_CB_DOMAIN_RUNTIME_API, id, &event);
}

void fake_set_arch(int arch)
{
    other_arch = arch;
}

void fake_crash_next(void)
{
    crashes_next = true;
}

void fake_run_for_ever(void)
{
    state = KF_CU_ERROR_NOT_READY;
}

void fake_use_stream(kf_cu_stream chosen)
{
    stream = chosen;
}

int fake_call(uint32_t id, const char *name, long ns)
{
    int result = fault();
    tell_of(id, name, &stream, NULL, NULL);
    if (ns)
        nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
    tell_of(id, name, &stream, &result, NULL);
    return result;
}

int fake_launch_add(unsigned grid, unsigned threads)
{
    static fake_function add = FAKE_FUNCTION("_Z3addPi", 8);
    return fake_launch(&add, (kf_geometry){{grid, 1, 1}, {threads, 1, 1}, 0}, false);
}

typedef struct order {
    const char *thread_name;
    unsigned threads;
} order;

static void *launch_as_ordered(void *given)
{
    pthread_setname_np(pthread_self(), ((order *)given)->thread_name);
    fake_launch_add(8200, ((order *)given)->threads);
    return NULL;
}

void fake_launch_add_from_thread(const char *thread_name, unsigned threads)
{
    pthread_t thread;
    pthread_create(&thread, NULL, launch_as_ordered, &(order){thread_name, threads});
    pthread_join(thread, NULL);
}

void fake_set(fake_function *function, int attribute, int value)
{
    kf_function_setting_arguments arguments = {function, attribute, value};
    tell(KF_ID_cuFuncSetAttribute, &arguments, NULL, NULL);
    int result = cuFuncSetAttribute(function, attribute, value);
    tell(KF_ID_cuFuncSetAttribute, &arguments, &result, NULL);
}

int fake_get(fake_function *function, int attribute)
{
    int value = 0;
    void *arguments[] = {&value, NULL, function};
    tell(KF_ID_cuFuncGetAttribute, arguments, NULL, NULL);
    int result = cuFuncGetAttribute(&value, attribute, function);
    tell(KF_ID_cuFuncGetAttribute, arguments, &result, NULL);
    return value;
}
