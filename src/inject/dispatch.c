/* Sends each driver call where it belongs, and handles those that only change what we know. */
#include "inject/recorder.h"

/* The function that this thread's query or setting is about. */
static _Thread_local kf_seen_function *held;

static void hold(const kf_api_event *event, void *handle)
{
    if ((held = kf_function_seen(event->context, handle, NULL)))
        kf_function_hold(held);
}

static void release(void)
{
    if (held)
        kf_function_release(held, false);
    held = NULL;
}

static void on_query(uint32_t id, const kf_api_event *event)
{
    bool third = id == KF_ID_cuFuncGetAttribute || id == KF_ID_cuOccupancyMaxPotentialBlockSize ||
                 id == KF_ID_cuOccupancyMaxPotentialBlockSizeWithFlags;
    if (event->returning)
        release();
    else if (kf_modes & KF_MODES_THAT_LEND)
        hold(event, kf_pointer_argument(event, third ? 2 : 1));
}

static void after_kernel_setting(const kf_kernel_setting_arguments *set)
{
    if (!held || held->kernel->key.gpu->key.device != set->device) {
        kf_epoch++; /* it is for a context that we can't name */
        return;
    }
    /* A function's own attribute hides its kernel's for good, and we may have set one. */
    if (held->overridden >> set->attribute & 1)
        kf_driver->FuncSetAttribute(held->key.handle, set->attribute, set->value);
    kf_function_changed(held, set->attribute, set->value);
}

static void after_cache_preference(int preference)
{
    uint32_t marks = preference ? KF_MARK_CACHE_CONFIG : 0;
    if (atomic_exchange(&held->marks, marks) != marks)
        kf_changes++;
}

static void on_setting(uint32_t id, const kf_api_event *event)
{
    const kf_kernel_setting_arguments *of_kernel = event->arguments;
    const kf_function_setting_arguments *set = event->arguments;
    if (!event->returning) {
        hold(event, id == KF_ID_cuKernelSetAttribute ? of_kernel->handle : set->handle);
        return;
    }
    if (*event->result == 0 && id == KF_ID_cuKernelSetAttribute)
        after_kernel_setting(of_kernel);
    else if (*event->result == 0 && held && id == KF_ID_cuFuncSetAttribute)
        kf_function_changed(held, set->attribute, set->value);
    else if (*event->result == 0 && held)
        after_cache_preference(set->attribute);
    release();
}

static void on_state_call(uint32_t id, const kf_api_event *event)
{
    if (id == KF_ID_cuModuleUnload || id == KF_ID_cuLibraryUnload)
        kf_epoch++;
    if (id == KF_ID_cuStreamDestroy_v2 && !event->returning)
        kf_history_add(KF_HISTORY_STREAM_GONE, event->context, kf_pointer_argument(event, 0));
    if (!event->returning || *event->result)
        return;
    switch (id) {
    case KF_ID_cuModuleUnload:
    case KF_ID_cuLibraryUnload:
    case KF_ID_cuStreamDestroy_v2:
        break;
    case KF_ID_cuProfilerStart:
    case KF_ID_cuProfilerStop:
        kf_window_profile(id == KF_ID_cuProfilerStart);
        break;
    case KF_ID_cuModuleLoad:
    case KF_ID_cuModuleLoadData:
    case KF_ID_cuModuleLoadDataEx:
    case KF_ID_cuModuleLoadFatBinary:
        kf_module_name(*(kf_cu_module *)kf_pointer_argument(event, 0),
                       id == KF_ID_cuModuleLoad ? kf_pointer_argument(event, 1) : NULL);
        break;
    case KF_ID_cuCtxSetCacheConfig:
        kf_context_prefers = *(const int *)event->arguments != 0;
        kf_epoch++;
        break;
    /* One that fails to end leaves the count high, which only costs a query for each launch. */
    case KF_ID_cuStreamEndCapture:
    case KF_ID_cuStreamEndCapture_ptsz:
        kf_captures--;
        break;
    default: /* the calls that begin a capture */
        kf_captures++;
        break;
    }
}

/* A release need not be the last, so what still runs then is not given up on. */
static void before_ending(uint32_t id, const kf_api_event *event)
{
    int64_t unfinished =
        kf_await_launches(id == KF_ID_cuCtxDestroy_v2 ? kf_pointer_argument(event, 0) : NULL);
    if (id == KF_ID_cuDevicePrimaryCtxRelease || id == KF_ID_cuDevicePrimaryCtxRelease_v2)
        return;
    kf_unfinished += unfinished;
    if (kf_modes & KF_MODE_TIME) /* CUPTI's buffers belong to the context */
        kf_save();
}

void kf_on_driver_call(uint32_t id, const kf_api_event *event, kf_work *work)
{
    if (kf_modes & KF_MODE_TUNE)
        kf_images_follow(id, event);
    /* clang-format off */
    switch (id) {
    KF_LAUNCH_CALLS(KF_CALL_CASE)
        kf_on_launch(id, event, work);
        break;
    KF_SETTING_CALLS(KF_CALL_CASE)
        on_setting(id, event);
        break;
    KF_QUERY_CALLS(KF_CALL_CASE)
        on_query(id, event);
        break;
    KF_STATE_CALLS(KF_CALL_CASE)
        on_state_call(id, event);
        break;
    KF_GRAPH_CALLS(KF_CALL_CASE)
        kf_on_graph_call(id, event, work);
        break;
    KF_SYNC_CALLS(KF_CALL_CASE)
        kf_on_wait(id, event, KF_WAIT_SYNC);
        break;
    KF_COPY_CALLS(KF_CALL_CASE)
        kf_on_wait(id, event, KF_WAIT_COPY);
        break;
    KF_ALLOCATION_CALLS(KF_CALL_CASE)
        kf_on_wait(id, event, KF_WAIT_ALLOCATION);
        break;
    KF_POLLING_CALLS(KF_CALL_CASE)
        kf_on_wait(id, event, KF_WAIT_KINDS);
        break;
    KF_ENDING_CALLS(KF_CALL_CASE)
        if (!event->returning)
            before_ending(id, event);
        break;
    default:
        break;
    }
    /* clang-format on */
    if (event->returning && event->result && kf_fault_cause(*event->result))
        kf_on_fault(event->context, *event->result, event->function_name);
}
