/* Where a program's time goes. Times are summed over its processes. */
#ifndef KF_CLI_AUDIT_TIME_SPENT_H
#define KF_CLI_AUDIT_TIME_SPENT_H

#include "cli/audit/audit.h"

#define KF_MAX_TIME_ITEMS 4
#define KF_MANY_LAUNCHES 1000 /* a shorter run is mostly set-up */

typedef enum kf_time_kind {
    KF_TIME_HOST, /* `count` is the launches that are in no graph */
    KF_TIME_SHORT_LAUNCHES,
    KF_TIME_COPIES,
    KF_TIME_ALLOCATIONS,
    KF_TIME_KERNEL
} kf_time_kind;

typedef struct kf_time_item {
    kf_time_kind kind;
    double ns;
    int64_t count;
    kf_place place;
    const kf_audit_kernel *kernel;
    size_t others; /* kernels of its library that the item holds too */
} kf_time_item;

typedef struct kf_span {
    double ns, busy_ns, launches;
    double host_ns; /* as in the timeline */
} kf_span;

typedef struct kf_time {
    kf_span whole;     /* from the first launch to the end of the last; 0 without a timeline */
    kf_span steady;    /* the same, less the start; 0 if too short to tell */
    double elapsed_ns; /* since CUDA started */
    double wait_ns[KF_WAIT_KINDS];
    int processes;
    bool host_bound, failed;
    bool hides_kernels; /* they run while the host, which is the limit, works */
    bool host_works;    /* its own work between calls, not its launches, leaves the GPU idle */
    size_t item_count;
    kf_time_item items[KF_MAX_TIME_ITEMS]; /* costliest first, but hidden kernels last */
} kf_time;

/* Sets `failed` if memory ran out. */
kf_time kf_time_of(const kf_audit *audit, const kf_audit_gpu *on);

static inline double kf_busy_percent(kf_span span)
{
    return 100 * span.busy_ns / span.ns;
}

bool kf_process_is_on(const kf_audit *audit, const kf_trace_process *process,
                      const kf_audit_gpu *on);

/* The step after the last in which the GPU worked. */
size_t kf_timeline_end(const kf_timeline *line);

/* Whether it runs for less than it costs the host. */
bool kf_launch_is_short(const kf_audit_launch *launch);

#endif
