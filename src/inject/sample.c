/* --time: which launches are timed, and what is assumed of the others.
 *
 * A report costs the host some microseconds, so CUPTI is turned on only for a program's first
 * launches, the first few of each different launch, every long one, and a random sample of the
 * rest. From its first graph on, a program is timed in full.
 *
 * Once CUPTI has been turned on while a context exists, about half of that cost stays on every
 * launch. So --tune alone leaves it on from the start until the trials end, and takes no random
 * sample unless its winners save more than that costs, or it must turn CUPTI on again anyway. */
#include "base/hash.h"
#include "inject/recorder.h"

#define MOST_CREDIT 10000   /* launches that can be timed in a row */
#define TUNING_CREDIT 25000 /* in which --tune alone waits for a trial */
#define SAMPLING_NS 2000    /* what sampling costs a framework for each launch, timed or not */
#define NS_PER_SAMPLE 10000000
#define FIRST_GAP 100 /* until a tick has seen the rate of launches */

static KF_HOT_DATA struct {
    _Atomic int64_t untimed, untimed_ns; /* launches so far; their time since the last tick */
    _Atomic int64_t due;                 /* `untimed` at the next sample */
    _Atomic bool on, lacks_mean, has_graphs;
    _Atomic bool is_sampling; /* the launches after the first ones */
    _Atomic int64_t timed;    /* launches so far */
    _Atomic int64_t saved_ns; /* by winners, until is_sampling */
    _Atomic int64_t gap;      /* launches between two samples, on average */
    _Atomic uint64_t draws;
    _Atomic int64_t first_credit, new_credit;
} sample = {.gap = FIRST_GAP, .new_credit = MOST_CREDIT};

void kf_sample_start(bool on)
{
    sample.on = on;
    sample.is_sampling = !(kf_modes & KF_MODE_TUNE_ALONE);
    sample.first_credit = sample.is_sampling ? MOST_CREDIT : TUNING_CREDIT;
}

bool kf_sample_turns(bool on)
{
    if (sample.on == on || atomic_exchange(&sample.on, on) == on)
        return false;
    if (on) /* the lasting cost is paid now */
        sample.is_sampling = true;
    return true;
}

static bool spend(_Atomic int64_t *credit)
{
    if (atomic_load_explicit(credit, memory_order_relaxed) <= 0)
        return false;
    --*credit;
    return true;
}

/* Gaps are counted in launches. A clock would choose those that follow a wait. */
static bool is_due(void)
{
    if (sample.untimed < sample.due)
        return false;
    uint64_t random = kf_hash_word(kf_hash_word(1, ++sample.draws), 1) >> 32;
    bool is_sampling = sample.is_sampling;
    sample.due = is_sampling ? sample.untimed + (int64_t)random % (2 * sample.gap + 1) : INT64_MAX;
    return is_sampling;
}

static bool repays_sampling(int64_t saved_ns)
{
    int64_t launches = sample.timed + sample.untimed;
    sample.saved_ns += saved_ns;
    return sample.saved_ns > SAMPLING_NS * kf_max(launches, MOST_CREDIT);
}

bool kf_sample_chooses(const kf_work *work)
{
    /* Turning CUPTI off and on gives a graph's nodes times that span the gap, even launches later.
     */
    if (work->kind == KF_WORK_GRAPH)
        sample.has_graphs = true;
    if (work->saved_ns && !sample.is_sampling && repays_sampling(work->saved_ns))
        sample.is_sampling = true;
    if (work->sample && sample.on && !sample.is_sampling)
        sample.first_credit = TUNING_CREDIT;
    bool is_long = work->mean_ns >= KF_LONG_NS && sample.is_sampling;
    return sample.has_graphs || work->sample ||
           (kf_window_is_open() && (spend(&sample.first_credit) || is_long ||
                                    (work->is_new && spend(&sample.new_credit)) || is_due()));
}

__attribute__((hot)) bool kf_sample_wants_launches(void)
{
    return sample.on || kf_idle_since || (sample.untimed >= sample.due && kf_window_is_open());
}

bool kf_sample_may_pass(const kf_record *record)
{
    int64_t mean_ns = record->mean_ns;
    return !kf_marks_count(record->key.call.marks, kf_window) ||
           (!kf_wants_sample(record) && mean_ns && mean_ns < KF_LONG_NS);
}

__attribute__((hot)) void kf_sample_pass(int64_t mean_ns)
{
    atomic_fetch_add_explicit(&sample.untimed, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&sample.untimed_ns, mean_ns, memory_order_relaxed);
    if (!mean_ns)
        sample.lacks_mean = true;
}

uint32_t kf_sample_take(kf_record *record)
{
    sample.timed++;
    if (!record)
        return 1;
    record->sampled++;
    int64_t count = record->count, before = atomic_exchange(&record->count_at_sample, count);
    return (uint32_t)kf_max(1, kf_min(count - before, INT32_MAX));
}

/* Only while the program launches, or its next burst would bear the cost of all its rest. */
static void pace(int64_t launches, int64_t ns)
{
    sample.gap = (3 * sample.gap + kf_max(0, launches * NS_PER_SAMPLE / ns - 1)) / 4;
    sample.new_credit += kf_min(2 * ns / NS_PER_SAMPLE, MOST_CREDIT - sample.new_credit);
    int64_t latest = sample.untimed + 4 * sample.gap;
    if (sample.is_sampling && sample.due > latest)
        sample.due = latest;
}

/* Launches that were not timed are taken to be like those that were, and to run as soon as the GPUs
 * have time for them. */
bool kf_sample_tick(bool last)
{
    static int64_t before, queued_ns, all_untimed, all_timed;
    int64_t now = kf_now(), launches = sample.untimed - all_untimed;
    if (launches && !all_untimed && !sample.is_sampling)
        kf_trace_remark("notice",
                        "--tune stopped timing when it had nothing left to try, so times may rest "
                        "on the first launches alone: add --time to sample throughout");
    all_untimed += launches;
    int64_t passed = before ? now - before : 0;
    queued_ns += atomic_exchange(&sample.untimed_ns, 0);
    int64_t busy_ns = last ? queued_ns : kf_min(queued_ns, passed * kf_gpus_seen);
    if (launches || busy_ns)
        kf_timeline_add(now - passed, now, busy_ns, launches);
    queued_ns -= busy_ns;
    before = now;
    int64_t timed = sample.timed;
    launches += timed - all_timed;
    all_timed = timed;
    if (launches && passed)
        pace(launches, passed);
    return atomic_exchange(&sample.lacks_mean, false);
}
