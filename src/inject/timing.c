/* --time: CUPTI reports a kernel after it has run, and we find the record that counted it.
 *
 * A report costs the host some microseconds, and turning CUPTI on some hundreds. So it times a
 * sample: every launch of a program that makes few, a run of launches now and then of one that
 * makes many, the first of each different launch, and every long one. From its first graph on, a
 * program is timed in full. */
#include "base/hash.h"
#include "inject/cupti_api.h"
#include "inject/recorder.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

#define BUFFER_BYTES (1 << 17) /* small, as one comes back only when all its kernels have ended */
#define RING_SIZE (1 << 19)    /* CUDA calls that can pass before a launch's report is lost */

#define MOST_CREDIT 10000 /* launches that can be timed in a row */
#define NS_PER_CREDIT 4000000
#define RUN_CREDIT 100 /* it is earned so much at a time */
#define TURN_CREDIT 10 /* to turn CUPTI on for a new launch */
#define LONG_NS 500000

static const kf_cupti_api *cupti;
static int64_t clock_offset; /* from CUPTI's to ours */

/* ---- Finding a report's record ---- */

/* A launch is known by its call's number. */
static struct {
    _Atomic uint32_t correlation, sample;
    _Atomic(kf_record *) record;
} ring[RING_SIZE];

/* Where many have one number, a launch is known by its kernel and shape. That is so for the nodes
 * of a graph, and on a thread whose numbers have stuck, which cupti.c makes rare. */
typedef struct signature {
    uint64_t name_hash;
    uint16_t device;
    uint16_t in_graph;
    uint32_t dynamic_smem;
    kf_dim3 grid, block;
} signature;

typedef struct expected {
    kf_link link;
    signature key;
    _Atomic(kf_record *) record;
} expected;

static kf_map signatures;
static kf_record several; /* in the ring, for a number that has been used again */

void kf_timing_expect(kf_record *record)
{
    const kf_seen_kernel *kernel = record->key.kernel;
    const kf_launch *launch = &record->key.call.launch;
    if (record->key.call.marks & KF_MARKS_REPLACED) /* it ran in another shape */
        return;
    signature key = {kernel->key.name_hash,
                     (uint16_t)kernel->key.gpu->key.device,
                     !!(record->key.call.marks & KF_MARK_GRAPH),
                     (uint32_t)launch->dynamic_smem,
                     launch->grid,
                     launch->block};
    expected *known = kf_map_get(&signatures, &key, sizeof key, sizeof *known);
    if (known)
        known->record = record;
}

static kf_record *record_of(const kf_cupti_kernel *ran)
{
    kf_record *record = ring[ran->correlation % RING_SIZE].record;
    if (ring[ran->correlation % RING_SIZE].correlation != ran->correlation)
        return NULL;
    if (!ran->graph_node && record != &several)
        return record;
    signature key = {kf_name_hash(ran->name ? ran->name : ""),
                     (uint16_t)ran->device,
                     ran->graph_node != 0,
                     ran->dynamic_smem,
                     ran->grid,
                     ran->block};
    expected *known = kf_map_find(&signatures, &key, sizeof key);
    return known ? known->record : NULL;
}

/* ---- Choosing the sample ---- */

static struct {
    _Atomic int64_t credit, first_credit; /* for any launches, and for new ones */
    _Atomic int64_t untimed, untimed_ns;  /* since the last tick */
    _Atomic int32_t in_progress;          /* calls that are being timed */
    _Atomic bool active;                  /* some launch has been timed since the last tick */
    _Atomic bool on, stopped, lacks_mean, has_graphs;
} sample = {.credit = MOST_CREDIT, .first_credit = MOST_CREDIT};

static _Thread_local bool timing_this_call;

static bool spend(_Atomic int64_t *credit, int64_t amount)
{
    if (atomic_load_explicit(credit, memory_order_relaxed) <= 0)
        return false;
    *credit -= amount;
    return true;
}

static void turn(bool on)
{
    if (sample.on != on && !sample.stopped && atomic_exchange(&sample.on, on) != on)
        (on ? cupti->ActivityEnable
            : cupti->ActivityDisable)(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static bool is_chosen(const kf_work *work)
{
    /* Turning CUPTI off and on gives a graph's nodes times that span the gap, even launches later.
     */
    if (work->kind == KF_WORK_GRAPH)
        sample.has_graphs = true;
    return sample.has_graphs || work->sample ||
           (kf_window_is_open() &&
            (spend(&sample.credit, 1) || work->mean_ns >= LONG_NS ||
             (work->is_new && spend(&sample.first_credit, sample.on ? 1 : TURN_CREDIT))));
}

__attribute__((hot)) bool kf_timing_wants_launches(void)
{
    return sample.on || kf_idle_since || (atomic_load(&sample.credit) > 0 && kf_window_is_open());
}

bool kf_timing_may_pass(const kf_record *record)
{
    int64_t mean_ns = record->mean_ns;
    return !kf_marks_count(record->key.call.marks, kf_window) || (mean_ns && mean_ns < LONG_NS);
}

__attribute__((hot)) void kf_timing_pass(int64_t mean_ns)
{
    atomic_fetch_add_explicit(&sample.untimed, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&sample.untimed_ns, mean_ns, memory_order_relaxed);
}

void kf_timing_before(const kf_work *work)
{
    timing_this_call = is_chosen(work);
    if (timing_this_call)
        sample.in_progress++;
    if (timing_this_call && kf_window_is_open())
        kf_timeline_begin(kf_now());
    if (timing_this_call || !sample.in_progress)
        turn(timing_this_call);
}

void kf_timing_after(const kf_work *work, uint32_t correlation)
{
    if (timing_this_call) {
        timing_this_call = false;
        sample.in_progress--;
        bool is_reused = ring[correlation % RING_SIZE].correlation == correlation;
        if (is_reused && work->sample)
            kf_tuning_lose_times();
        ring[correlation % RING_SIZE].record = is_reused ? &several : work->record;
        ring[correlation % RING_SIZE].sample = is_reused ? 0 : work->sample;
        ring[correlation % RING_SIZE].correlation = correlation;
        if (work->record) {
            work->record->sampled = true;
            kf_timing_expect(work->record);
        }
        sample.active = true;
    } else if (work->counts) {
        kf_timing_pass(work->mean_ns);
        if (!work->mean_ns)
            sample.lacks_mean = true;
    }
}

/* ---- The reports ---- */

static void add_time(kf_record *record, const kf_cupti_kernel *ran)
{
    static kf_mutex lock;
    int64_t ns = (int64_t)(ran->end - ran->start);
    kf_mutex_lock(&lock);
    if (!record->timed)
        record->first_ns = ns;
    record->time_ns += ns;
    record->timed++;
    double timed = (double)atomic_load(&record->timed);
    double mean = (double)atomic_load(&record->time_ns) / timed;
    record->squares += (double)ns * (double)ns;
    record->deviation_ns = (int64_t)sqrt(fmax(0, record->squares / timed - mean * mean));
    int64_t later = timed > 1 ? (record->time_ns - record->first_ns) / (record->timed - 1) : ns;
    record->key.kernel->mean_ns = later;
    if (atomic_exchange(&record->mean_ns, later) < LONG_NS && later >= LONG_NS)
        kf_changes++;
    record->carveout_bytes = ran->carveout_bytes;
    kf_mutex_unlock(&lock);
    if (kf_marks_count(record->key.call.marks, kf_window))
        kf_timeline_add((int64_t)ran->start + clock_offset, (int64_t)ran->end + clock_offset, ns,
                        1);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void take_buffer(kf_cu_context context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)context, (void)stream, (void)size;
    const kf_cupti_kernel *ran = NULL;
    while (used && cupti->ActivityGetNextRecord(buffer, used, &ran) == 0) {
        bool is_whole = ran->kind == KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ran->start &&
                        ran->end >= ran->start;
        kf_record *record = is_whole ? record_of(ran) : NULL;
        uint32_t raced = record ? ring[ran->correlation % RING_SIZE].sample : 0;
        if (record)
            add_time(record, ran);
        if (raced)
            kf_tuning_tell(raced, (int64_t)(ran->end - ran->start));
    }
    free(buffer);
}

void kf_timing_start(const kf_cupti_api *api)
{
    cupti = api;
    int result = cupti->ActivityRegisterCallbacks(give_buffer, take_buffer);
    if (result == 0)
        result = cupti->ActivityEnable(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    uint64_t now;
    if (cupti->GetTimestamp(&now) == 0)
        clock_offset = kf_now() - (int64_t)now;
    sample.on = result == 0;
    sample.stopped = result != 0;
    const char *words = "no reason given";
    if (result != 0) {
        cupti->GetResultString(result, &words);
        kf_notice("launches are recorded without their times, which CUPTI refuses: %s", words);
    }
}

static void earn(int64_t ns)
{
    static int64_t saved_ns;
    saved_ns += ns;
    int64_t earned = saved_ns / NS_PER_CREDIT;
    if (earned < RUN_CREDIT)
        return;
    saved_ns = 0;
    sample.credit += kf_min(earned, MOST_CREDIT - sample.credit);
    sample.first_credit += kf_min(earned, MOST_CREDIT - sample.first_credit);
}

/* Launches that were not timed are taken to be like those that were, and to run as soon as the GPUs
 * have time for them. */
bool kf_timing_tick(bool last)
{
    static int64_t before, queued_ns;
    int64_t now = kf_now(), launches = atomic_exchange(&sample.untimed, 0);
    int64_t passed = before ? now - before : 0;
    queued_ns += atomic_exchange(&sample.untimed_ns, 0);
    int64_t busy_ns = last ? queued_ns : kf_min(queued_ns, passed * kf_gpus_seen);
    if (launches || busy_ns)
        kf_timeline_add(now - passed, now, busy_ns, launches);
    queued_ns -= busy_ns;
    before = now;
    /* Not while the program rests, or its next burst would bear the cost of all that time. */
    if (atomic_exchange(&sample.active, false) || launches)
        earn(passed);
    return atomic_exchange(&sample.lacks_mean, false);
}

void kf_timing_gather(bool last)
{
    sample.stopped |= last;
    cupti->ActivityFlushAll(last ? KF_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}
