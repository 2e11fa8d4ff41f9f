/* Which launches count: --range, --skip and cudaProfilerStart. Each holds for the whole process.
 * The others are recorded too, with a mark, since their errors always count. */
#include "inject/recorder.h"
#include "os/system.h"

#include <stdlib.h>

KF_HOT_DATA _Atomic uint32_t kf_window;
const char *kf_chosen_range;
static int64_t skip_until;

/* When the library is loaded, as a range can open before CUDA starts. */
__attribute__((constructor)) static void read_flags(void)
{
    const char *range = kf_environment(KF_ENV_RANGE), *until = kf_environment(KF_ENV_SKIP_UNTIL);
    kf_chosen_range = range ? strdup(range) : NULL;
    skip_until = until ? strtoll(until, NULL, 10) : 0;
    kf_window = (kf_chosen_range ? 0 : 1) | (skip_until ? KF_WINDOW_SKIPPING : 0);
}

static void after_change(uint32_t before)
{
    bool was_open = kf_marks_count(kf_window_marks(before), before), is_open = kf_window_is_open();
    if (was_open != is_open && kf_modes & KF_MODE_TIME && kf_is_recording())
        kf_timeline_pause(!is_open);
}

void kf_window_range(bool opens)
{
    after_change(opens ? kf_window++ : kf_window--);
}

void kf_window_profile(bool starts)
{
    uint32_t before = starts ? atomic_fetch_or(&kf_window, KF_WINDOW_PROFILING | KF_WINDOW_PROFILED)
                             : atomic_fetch_and(&kf_window, ~(uint32_t)KF_WINDOW_PROFILING);
    after_change(before);
    if (starts && !(before & KF_WINDOW_PROFILED)) { /* nothing so far counts */
        kf_timeline_restart();
        kf_trace_update(false);
    }
}

int64_t kf_window_tick(void)
{
    int64_t left = skip_until - kf_now();
    if (left <= 0 && kf_window & KF_WINDOW_SKIPPING)
        after_change(atomic_fetch_and(&kf_window, ~(uint32_t)KF_WINDOW_SKIPPING));
    return left > 0 ? left : INT64_MAX;
}
