/* Watching through CUPTI's callbacks. */
#include "inject/cupti_api.h"
#include "inject/recorder.h"

#include <stdlib.h>

static kf_cupti_api cupti;
static void *subscriber;
static bool taken; /* by another profiler */

static const uint32_t runtime_calls[] = {KF_RUNTIME_CALLS(KF_CALL_NUMBER)};

static void enable(bool on, int domain, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cupti.EnableCallback(on, subscriber, domain, ids[i]);
}

/* A runtime before CUDA 13 refuses some launches without asking the driver, and so does any that
 * lacks code for the GPU. Watching the runtime too costs every launch, so that stops after a call
 * that only CUDA 13's makes, and starts again for good at a sign of either case.
 *
 * A thread whose call loses its callback before it returns gives all its later launches one
 * correlation number. So a callback is disabled only by the last of the calls under way. */
static _Atomic bool runtime_needed, runtime_may_stop;

static bool is_last_to_return(_Atomic int32_t *under_way, const kf_api_event *event)
{
    return atomic_fetch_add(under_way, event->returning ? -1 : 1) == 1 && event->returning;
}

static void watch_runtime(void)
{
    enable(runtime_needed, KF_CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls, KF_COUNT(runtime_calls));
}

/* Libraries also ask for kernels that may not exist. */
static bool lacks_code(int result)
{
    return result && result != KF_CU_ERROR_NOT_FOUND;
}

static void on_telling_call(uint32_t id, const kf_api_event *event)
{
    static _Atomic int32_t under_way;
    if (id == KF_ID_cuCtxGetDevice_v2) {
        if (is_last_to_return(&under_way, event))
            enable(false, KF_CUPTI_CB_DOMAIN_DRIVER_API, &id, 1);
        runtime_may_stop = true;
    } else if (event->returning && (id == KF_ID_cuLibraryGetModule || lacks_code(*event->result)) &&
               !atomic_exchange(&runtime_needed, true)) {
        watch_runtime();
    }
}

/* The kernel that this thread has just failed to load: its launch will come with no name. */
static _Thread_local char *unloaded;

static void on_driver_call(uint32_t id, const kf_api_event *event, kf_work *work)
{
    if (id == KF_ID_cuLibraryGetKernel && event->returning && *event->result) {
        const char *name = kf_pointer_argument(event, 2);
        free(unloaded);
        unloaded = name ? strdup(name) : NULL;
    }
    if (id == KF_ID_cuCtxGetDevice_v2 || id == KF_ID_cuLibraryGetModule ||
        id == KF_ID_cuLibraryGetKernel)
        on_telling_call(id, event);
    kf_on_driver_call(id, event, work);
}

static void on_runtime_call(uint32_t id, const kf_api_event *event)
{
    static _Atomic int32_t under_way;
    kf_on_runtime_launch(id, event, event->symbol ? event->symbol : unloaded);
    if (event->returning) {
        free(unloaded);
        unloaded = NULL;
    }
    if (!runtime_needed && is_last_to_return(&under_way, event) && runtime_may_stop &&
        atomic_exchange(&runtime_may_stop, false))
        watch_runtime();
}

static void on_resource(uint32_t id, const kf_cupti_resource *resource)
{
    if (id == KF_CUPTI_CBID_RESOURCE_MODULE_LOADED)
        kf_module_learn(resource->module->cubin, resource->module->size);
    else
        kf_context_ends(resource->context);
}

static __attribute__((noinline)) void on_other_event(int domain, uint32_t id, const void *data)
{
    kf_work work = {0};
    if (domain == KF_CUPTI_CB_DOMAIN_DRIVER_API) {
        if (kf_callback_begin()) {
            on_driver_call(id, data, &work);
            kf_callback_end();
        }
    } else if (domain == KF_CUPTI_CB_DOMAIN_RESOURCE && kf_is_recording()) {
        on_resource(id, data); /* also inside a callback: a look-up of ours can load a module */
    } else if (domain == KF_CUPTI_CB_DOMAIN_RUNTIME_API && kf_callback_begin()) {
        on_runtime_call(id, data);
        kf_callback_end();
    }
    const kf_cupti_event *event = data;
    if (!work.kind || !(kf_modes & KF_MODE_TIME))
        return;
    if (event->api.returning) {
        kf_timing_after(&work, event->correlation);
        return;
    }
    if (kf_idle_since && kf_callback_begin()) {
        kf_end_idling(event->api.function_name);
        kf_callback_end();
    }
    kf_timing_before(&work, event->correlation);
}

static __attribute__((hot)) void on_event(void *user, int domain, uint32_t id, const void *data)
{
    const kf_cupti_event *event = data;
    (void)user;
    if (domain != KF_CUPTI_CB_DOMAIN_DRIVER_API ||
        !kf_launch_is_routine(id, &event->api, event->correlation_data))
        on_other_event(domain, id, data);
}

static void enable_all(void)
{
    static const uint32_t resources[] = {KF_CUPTI_CBID_RESOURCE_MODULE_LOADED,
                                         KF_CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING};
    static const uint32_t driver_calls[] = {KF_DRIVER_CALLS(KF_CALL_NUMBER)};
    static const uint32_t queries[] = {KF_QUERY_CALLS(KF_CALL_NUMBER)};
    static const uint32_t images[] = {KF_IMAGE_CALLS(KF_CALL_NUMBER)};
    enable(true, KF_CUPTI_CB_DOMAIN_RESOURCE, resources, KF_COUNT(resources));
    enable(true, KF_CUPTI_CB_DOMAIN_RUNTIME_API, runtime_calls, KF_COUNT(runtime_calls));
    enable(true, KF_CUPTI_CB_DOMAIN_DRIVER_API, driver_calls, KF_COUNT(driver_calls));
    enable(kf_modes & KF_MODE_TUNE, KF_CUPTI_CB_DOMAIN_DRIVER_API, images, KF_COUNT(images));
    enable(kf_modes & KF_MODES_THAT_LEND, KF_CUPTI_CB_DOMAIN_DRIVER_API, queries,
           KF_COUNT(queries));
}

static const char *subscribe(bool *give_up)
{
    uint32_t version = 0;
    if (cupti.GetVersion(&version) == 0 && version < KF_CUPTI_OLDEST_VERSION)
        return "it is older than CUDA 11.0";
    /* From 13.0 on, it is as 130001. */
    int major = version >= 10000 ? (int)(version / 10000) : 11 + (version >= KF_CUPTI_12_VERSION);
    if (major > kf_driver->version / 1000)
        return "it is newer than the driver";
    int result = cupti.Subscribe(&subscriber, on_event, NULL);
    if (result == 0)
        return NULL;
    *give_up = taken = result == KF_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
                       result == KF_CUPTI_ERROR_MAX_LIMIT_REACHED;
    const char *words = "it failed to start";
    cupti.GetResultString(result, &words);
    return words;
}

bool kf_cupti_start(void)
{
    const kf_tool tool = {.variable = "KERNFIT_CUPTI",
                          .file = "libcupti.so",
                          .folders = "cu[0-9]*/lib,cuda_cupti/lib,extras/CUPTI/lib64",
                          .prefix = "cupti",
                          .functions = (const char *const[]){KF_CUPTI_FUNCTIONS(KF_TOOL_NAME) NULL},
                          .table = &cupti,
                          .start = subscribe};
    kf_error why;
    if (kf_tool_start(&tool, &why)) {
        enable_all();
        if (kf_modes & KF_MODE_TIME)
            kf_timing_start(&cupti);
        return true;
    }
    if (taken)
        kf_notice(
            "another profiler holds CUPTI, which serves only one. The program runs unwatched");
    else
        kf_notice(
            "can't use CUPTI: %s. Install one for this driver, of CUDA %d.%d (`pip install "
            "nvidia-cuda-cupti%s`, `conda install cuda-cupti=%d` or the CUDA toolkit), or set "
            "KERNFIT_CUPTI to the path of libcupti.so. The program runs unwatched",
            why.message, kf_driver->version / 1000, kf_driver->version % 1000 / 10,
            kf_wheel_suffix(), kf_driver->version / 1000);
    return false;
}
