#include "fake.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define SMS 82
#define BLOCKS_PER_SM 16
#define MAX_OPT_IN 101376

static kf_tool_callback subscribed;
static char context;

/* ---- What kernfit calls ---- */

int cuDriverGetVersion(int *version);
int cuDeviceGetName(char *name, int size, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuCtxGetDevice(int *device);
int cuFuncGetAttribute(int *value, int attribute, fake_function *function);
int cuFuncSetAttribute(fake_function *function, int attribute, int value);
int cuFuncGetName(const char **name, fake_function *function);
int cuFuncGetModule(void **module, fake_function *function);

int cuptiSubscribe(void **subscriber, kf_tool_callback callback, void *user)
{
    if (subscribed)
        return KF_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = user;
    subscribed = callback;
    return 0;
}

int cuDriverGetVersion(int *version)
{
    *version = 12040;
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
    *value = values[attribute];
    return device;
}

int cuCtxGetDevice(int *device)
{
    return *device = 0;
}

int cuFuncGetAttribute(int *value, int attribute, fake_function *function)
{
    const int values[16] = {[KF_CU_FUNC_ATTRIBUTE_NUM_REGS] = function->regs,
                            [KF_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = function->opt_in,
                            [KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] =
                                function->carveout};
    *value = values[attribute];
    return 0;
}

int cuFuncSetAttribute(fake_function *function, int attribute, int value)
{
    if (attribute == KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        function->carveout = value;
    else if (value <= MAX_OPT_IN)
        function->opt_in = value;
    else
        return KF_CU_ERROR_INVALID_VALUE;
    return 0;
}

int cuFuncGetName(const char **name, fake_function *function)
{
    *name = function->name;
    return 0;
}

int cuFuncGetModule(void **module, fake_function *function)
{
    (void)function;
    *module = &context;
    return 0;
}

/* ---- What the program calls ---- */

static void tell(uint32_t id, void *arguments, const int *result, const char *symbol)
{
    kf_cupti_event event = {
        .api = {result != NULL, "", arguments, result, symbol, (void *)&context}};
    if (subscribed)
        subscribed(NULL, KF_CUPTI_CB_DOMAIN_DRIVER_API, id, &event);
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
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    kf_cupti_module module = {1, fread(bytes, 1, sizeof bytes, file), bytes};
    fclose(file);
    if (subscribed)
        subscribed(NULL, KF_CUPTI_CB_DOMAIN_RESOURCE, KF_CUPTI_CBID_RESOURCE_MODULE_LOADED,
                   &(kf_cupti_resource){.module = &module});
    void *handle = &context;
    tell(KF_ID_cuModuleLoad, (const void *[]){&handle, path}, &(int){0}, NULL);
}

void fake_unload(void)
{
    tell(KF_ID_cuModuleUnload, (void *[]){&context}, &(int){0}, NULL);
}

int fake_launch(fake_function *function, kf_geometry geometry, bool cooperative)
{
    uint32_t id = cooperative ? KF_ID_cuLaunchCooperativeKernel : KF_ID_cuLaunchKernel;
    kf_launch_arguments arguments = {function, geometry, NULL};
    tell(id, &arguments, NULL, function->name);
    int result = 0;
    if (geometry.block.x > 1024 || (int)geometry.dynamic_smem > function->opt_in)
        result = KF_CU_ERROR_INVALID_VALUE;
    else if (cooperative && arguments.geometry.grid.x > SMS * BLOCKS_PER_SM)
        result = KF_CU_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    else if (cooperative)
        fputs("the grid starts\n", stderr);
    function->ran_with_carveout = function->carveout;
    tell(id, &arguments, &result, function->name);
    return result;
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
    int value;
    void *arguments[] = {&value, NULL, function};
    tell(KF_ID_cuFuncGetAttribute, arguments, NULL, NULL);
    int result = cuFuncGetAttribute(&value, attribute, function);
    tell(KF_ID_cuFuncGetAttribute, arguments, &result, NULL);
    return value;
}
