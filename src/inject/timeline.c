/* --time: how busy the GPU is as time passes, in a fixed number of steps that double as needed. */
#include "inject/recorder.h"
#include "os/thread.h"

#define FIRST_STEP_NS 10000
#define LONGEST_NS INT64_C(1000000000000000000) /* a time beyond this is garbage */

static kf_mutex lock;
static kf_timeline timeline;
static int64_t origin; /* 0 until something is added */
static int64_t paused_at;

static void double_step(void)
{
    timeline.step_ns *= 2;
    for (int s = 0; s < KF_TIMELINE_SERIES; s++)
        for (size_t i = 0; i < KF_TIMELINE_STEPS; i++) {
            const double *old = timeline.series[s];
            timeline.series[s][i] = 2 * i < KF_TIMELINE_STEPS ? old[2 * i] + old[2 * i + 1] : 0;
        }
}

/* Shares an amount evenly among the steps from `from` to `to`. */
static void spread(kf_timeline_series series, int64_t from, int64_t to, double amount)
{
    from = kf_max(from - origin, 0);
    to = kf_max(to - origin, from + 1);
    if (to > LONGEST_NS)
        return;
    while (to > timeline.step_ns * KF_TIMELINE_STEPS)
        double_step();
    for (int64_t at = from, next; at < to; at = next) {
        int64_t step = at / timeline.step_ns;
        next = kf_min((step + 1) * timeline.step_ns, to);
        timeline.series[series][step] += amount * (double)(next - at) / (double)(to - from);
    }
}

void kf_timeline_begin(int64_t now)
{
    kf_mutex_lock(&lock);
    if (!origin) {
        origin = now;
        timeline = (kf_timeline){.step_ns = FIRST_STEP_NS};
    }
    kf_mutex_unlock(&lock);
}

void kf_timeline_add(int64_t from, int64_t to, int64_t busy_ns, int64_t launches)
{
    kf_mutex_lock(&lock);
    if (origin) {
        spread(KF_TIMELINE_BUSY, from, to, (double)busy_ns);
        spread(KF_TIMELINE_LAUNCHES, from, to, (double)launches);
    }
    kf_mutex_unlock(&lock);
}

void kf_timeline_add_host(int64_t to, int64_t ns)
{
    kf_mutex_lock(&lock);
    if (origin)
        spread(KF_TIMELINE_HOST, to - ns, to, (double)ns);
    kf_mutex_unlock(&lock);
}

void kf_timeline_pause(bool pauses)
{
    int64_t now = kf_now();
    kf_mutex_lock(&lock);
    if (!pauses && origin && paused_at > origin)
        spread(KF_TIMELINE_PAUSED, paused_at, now, (double)(now - paused_at));
    paused_at = pauses ? now : 0;
    kf_mutex_unlock(&lock);
}

void kf_timeline_restart(void)
{
    kf_mutex_lock(&lock);
    origin = 0;
    timeline = (kf_timeline){0};
    kf_mutex_unlock(&lock);
}

void kf_timeline_copy(kf_timeline *out)
{
    kf_mutex_lock(&lock);
    *out = timeline;
    kf_mutex_unlock(&lock);
}
