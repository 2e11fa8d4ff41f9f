/* The calls in which the host waits for the GPU: syncs, copies and allocations. And the time
 * between calls in which the GPU, having nothing to do, waits for the host. */
#include "inject/recorder.h"

#define NOTABLE_NS 10000 /* a shorter wait is not worth finding the call site of */
#define NOTABLE_HOST_NS 500000

KF_HOT_DATA _Atomic int64_t kf_idle_since;
static _Atomic int64_t host_ns; /* since the last launch */

static _Thread_local struct {
    int64_t time;
    uint64_t history;
    uint32_t marks;
} begun;

/* What a call that has succeeded says of the launches before it. */
static void vouch(uint32_t id, const kf_api_event *event)
{
    kf_cu_context context = event->context;
    kf_cu_stream stream = NULL;
    switch (id) {
    case KF_ID_cuCtxSynchronize_v2:
        context = kf_pointer_argument(event, 0) ? kf_pointer_argument(event, 0) : context;
        /* fall through */
    case KF_ID_cuCtxSynchronize:
        kf_history_synced(context, NULL, begun.history);
        return;
    case KF_ID_cuStreamSynchronize:
    case KF_ID_cuStreamQuery:
        stream = kf_stream_named(kf_pointer_argument(event, 0), false);
        break;
    case KF_ID_cuStreamSynchronize_ptsz:
    case KF_ID_cuStreamQuery_ptsz:
        stream = kf_stream_named(kf_pointer_argument(event, 0), true);
        break;
    case KF_ID_cuMemcpyDtoH_v2:
    case KF_ID_cuMemcpyDtoH_v2_ptds:
        stream = kf_stream_named(NULL, id == KF_ID_cuMemcpyDtoH_v2_ptds);
        break;
    default:
        return;
    }
    kf_history_synced(context, &stream, begun.history);
}

static bool is_behind_kernels(void)
{
    uintptr_t latest = kf_history.entries[(kf_history.next - 1) % KF_HISTORY_SIZE].what;
    return latest && latest % (1 << KF_HISTORY_BITS) != KF_HISTORY_SYNC;
}

static void count_host_work(const char *call, int64_t now)
{
    int64_t since = kf_idle_since ? atomic_exchange(&kf_idle_since, 0) : 0;
    if (!since || now - since < NOTABLE_HOST_NS || !kf_window_is_open())
        return;
    host_ns += now - since;
    kf_count_wait(KF_WAIT_HOST, 0, kf_site_here(call), now - since);
}

/* The timeline ends with the last launch, so it gets nothing of what comes after that. */
void kf_end_idling(const char *call)
{
    int64_t now = kf_now();
    count_host_work(call, now);
    if (host_ns)
        kf_timeline_add_host(now, atomic_exchange(&host_ns, 0));
}

void kf_on_wait(uint32_t id, const kf_api_event *event, kf_wait_kind kind)
{
    if (!event->returning) {
        begun.history = kf_history.next;
        begun.marks = is_behind_kernels() ? KF_MARK_BEHIND_KERNELS : 0;
        if (kind != KF_WAIT_KINDS)
            count_host_work(event->function_name, begun.time = kf_now());
        return;
    }
    if (*event->result == 0)
        vouch(id, event);
    if (kind == KF_WAIT_KINDS)
        return;
    int64_t now = kf_now(), ns = now - begun.time;
    if (kf_modes & KF_MODE_TIME && kf_gpus_seen && !is_behind_kernels() && kf_window_is_open())
        kf_idle_since = now;
    kf_count_wait(kind, begun.marks, ns >= NOTABLE_NS ? kf_site_here(event->function_name) : NULL,
                  ns);
}
