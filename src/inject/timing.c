/* --time: CUPTI reports a kernel after it has run, and we find the record that counted it.
 *
 * A report costs the host some microseconds, so CUPTI is turned on only for a program's first
 * launches, the first few of each different launch, every long one, and a random sample of the
 * rest. From its first graph on, a program is timed in full.
 *
 * Once CUPTI has been turned on while a context exists, about half of that cost stays on every
 * launch. So --tune alone leaves it on from the start until the trials end, and takes no random
 * sample unless it has a winner or must turn CUPTI on again anyway. */
#include "base/array.h"
#include "base/hash.h"
#include "inject/cupti_api.h"
#include "inject/recorder.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

#define BUFFER_BYTES (1 << 17) /* small, as one comes back only when all its kernels have ended */
#define RING_SIZE (1 << 19)    /* CUDA calls that can pass before a launch's report is lost */

#define MOST_CREDIT 10000 /* launches that can be timed in a row */
#define CREDIT_AFTER_TRIAL 25000
#define NS_PER_SAMPLE 10000000
#define FIRST_GAP 100 /* until a tick has seen the rate of launches */
#define LONG_NS 500000
#define RECENT 16 /* times in a moving mean */

static const kf_cupti_api *cupti;
static int64_t clock_offset; /* from CUPTI's to ours */

/* ---- Finding a report's record ---- */

/* A launch is known by its call's number. */
typedef struct timed_call {
    _Atomic uint32_t under_way, correlation, sample, weight;
    _Atomic int64_t assumed_ns; /* for each of the untimed launches that it stands for */
    _Atomic(kf_record *) record;
} timed_call;

static timed_call ring[RING_SIZE];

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

static kf_record *record_of(const timed_call *slot, const kf_cupti_kernel *ran)
{
    kf_record *record = slot->record;
    if (slot->correlation != ran->correlation)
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

static KF_HOT_DATA struct {
    _Atomic int64_t untimed, untimed_ns; /* launches so far; their time since the last tick */
    _Atomic int64_t due;                 /* `untimed` at the next sample */
    _Atomic bool on, stopped, lacks_mean, has_graphs;
    _Atomic bool is_sampling;     /* after the first launches */
    _Atomic int32_t in_progress;  /* calls that are being timed */
    _Atomic int64_t timed_lately; /* launches since the last tick */
    _Atomic int64_t gap;          /* launches between two samples, on average */
    _Atomic uint64_t draws;
    _Atomic int64_t first_credit, new_credit;
} sample = {.gap = FIRST_GAP, .first_credit = MOST_CREDIT, .new_credit = MOST_CREDIT};

static _Thread_local bool timing_this_call;

static bool spend(_Atomic int64_t *credit)
{
    if (atomic_load_explicit(credit, memory_order_relaxed) <= 0)
        return false;
    --*credit;
    return true;
}

static void turn(bool on)
{
    if (sample.on == on || sample.stopped || atomic_exchange(&sample.on, on) == on)
        return;
    (on ? cupti->ActivityEnable : cupti->ActivityDisable)(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    if (on) /* the lasting cost has been paid */
        sample.is_sampling = true;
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

static bool is_chosen(const kf_work *work)
{
    /* Turning CUPTI off and on gives a graph's nodes times that span the gap, even launches later.
     */
    if (work->kind == KF_WORK_GRAPH)
        sample.has_graphs = true;
    if (work->is_tuned) /* its gain is to be reported */
        sample.is_sampling = true;
    if (work->sample && sample.on && !sample.is_sampling)
        sample.first_credit = CREDIT_AFTER_TRIAL;
    bool is_long = work->mean_ns >= LONG_NS && sample.is_sampling;
    return sample.has_graphs || work->sample ||
           (kf_window_is_open() && (spend(&sample.first_credit) || is_long ||
                                    (work->is_new && spend(&sample.new_credit)) || is_due()));
}

__attribute__((hot)) bool kf_timing_wants_launches(void)
{
    return sample.on || kf_idle_since || (sample.untimed >= sample.due && kf_window_is_open());
}

bool kf_timing_may_pass(const kf_record *record)
{
    int64_t mean_ns = record->mean_ns;
    return !kf_marks_count(record->key.call.marks, kf_window) ||
           (!kf_wants_sample(record) && mean_ns && mean_ns < LONG_NS);
}

__attribute__((hot)) void kf_timing_pass(int64_t mean_ns)
{
    atomic_fetch_add_explicit(&sample.untimed, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&sample.untimed_ns, mean_ns, memory_order_relaxed);
}

void kf_timing_before(const kf_work *work, uint32_t correlation)
{
    timing_this_call = is_chosen(work);
    if (timing_this_call) {
        sample.in_progress++;
        ring[correlation % RING_SIZE].under_way = correlation;
    }
    if (timing_this_call && kf_window_is_open())
        kf_timeline_begin(kf_now());
    if (timing_this_call || !sample.in_progress)
        turn(timing_this_call);
}

/* A sample stands for itself and for its untimed equals since the one before. */
static uint32_t take_weight(kf_record *record)
{
    record->sampled++;
    int64_t count = record->count, before = atomic_exchange(&record->count_at_sample, count);
    return (uint32_t)kf_max(1, kf_min(count - before, INT32_MAX));
}

void kf_timing_after(const kf_work *work, uint32_t correlation)
{
    if (timing_this_call) {
        timed_call *slot = &ring[correlation % RING_SIZE];
        timing_this_call = false;
        sample.in_progress--;
        bool is_reused = slot->correlation == correlation;
        if (is_reused && work->sample)
            kf_tuning_lose_times();
        uint32_t weight = work->record ? take_weight(work->record) : 1;
        slot->record = is_reused ? &several : work->record;
        slot->sample = is_reused ? 0 : work->sample;
        slot->weight = is_reused ? 1 : weight;
        slot->assumed_ns = work->mean_ns;
        slot->correlation = correlation;
        if (work->record)
            kf_timing_expect(work->record);
        slot->under_way = 0;
        sample.timed_lately++;
    } else if (work->counts) {
        kf_timing_pass(work->mean_ns);
        if (!work->mean_ns)
            sample.lacks_mean = true;
    }
}

/* ---- The reports ---- */

static void add_time(kf_record *record, const timed_call *slot, const kf_cupti_kernel *ran)
{
    static kf_mutex lock;
    int64_t ns = (int64_t)(ran->end - ran->start), weight = slot->weight;
    int64_t start = (int64_t)ran->start + clock_offset;
    kf_mutex_lock(&lock);
    if (!record->timed)
        record->first_ns = ns;
    record->time_ns += ns;
    record->timed++;
    record->weight += weight;
    record->weight_squares += weight * weight;
    record->weighted_ns += weight * ns;
    double timed = (double)atomic_load(&record->timed);
    double mean = (double)atomic_load(&record->time_ns) / timed;
    record->squares += (double)ns * (double)ns;
    record->deviation_ns = (int64_t)sqrt(fmax(0, record->squares / timed - mean * mean));
    int64_t recent = record->mean_ns; /* of which the second time replaces the first */
    recent += (ns - recent) / kf_max(1, kf_min(record->timed - 1, RECENT));
    record->key.kernel->mean_ns = recent;
    if (atomic_exchange(&record->mean_ns, recent) < LONG_NS && recent >= LONG_NS)
        kf_changes++;
    record->carveout_bytes = ran->carveout_bytes;
    int64_t earlier_end = record->latest_end;
    record->latest_end = start + ns;
    kf_mutex_unlock(&lock);
    if (!kf_marks_count(record->key.call.marks, kf_window))
        return;
    kf_timeline_add(start, start + ns, ns, 1);
    if (weight > 1) /* what the ticks assumed for those launches is corrected */
        kf_timeline_add(earlier_end, start, (weight - 1) * (ns - slot->assumed_ns), 0);
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

/* Reports that came before their launch's call had returned, and so before it had a record. */
static struct {
    kf_mutex lock;
    kf_cupti_kernel *reports;
    size_t count;
} early;

static void take_report(const kf_cupti_kernel *ran)
{
    const timed_call *slot = &ring[ran->correlation % RING_SIZE];
    if (slot->under_way == ran->correlation && !sample.stopped) {
        kf_mutex_lock(&early.lock);
        (void)KF_ARRAY_PUSH(early.reports, early.count, *ran);
        kf_mutex_unlock(&early.lock);
        return;
    }
    kf_record *record = record_of(slot, ran);
    uint32_t raced = record ? slot->sample : 0;
    if (record)
        add_time(record, slot, ran);
    if (raced)
        kf_tuning_tell(raced, (int64_t)(ran->end - ran->start));
}

static void take_early_reports(void)
{
    kf_mutex_lock(&early.lock);
    kf_cupti_kernel *reports = early.reports;
    size_t count = early.count;
    early.reports = NULL;
    early.count = 0;
    kf_mutex_unlock(&early.lock);
    for (size_t i = 0; i < count; i++)
        take_report(&reports[i]);
    free(reports);
}

static void take_buffer(kf_cu_context context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    (void)context, (void)stream, (void)size;
    const kf_cupti_kernel *ran = NULL;
    take_early_reports(); /* first, as the first time of a launch is kept apart */
    while (used && cupti->ActivityGetNextRecord(buffer, used, &ran) == 0)
        if (ran->kind == KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ran->start &&
            ran->end >= ran->start)
            take_report(ran);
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
    sample.is_sampling = !(kf_modes & KF_MODE_TUNE_ALONE);
    const char *words = "no reason given";
    if (result != 0) {
        cupti->GetResultString(result, &words);
        kf_notice("launches are recorded without their times, which CUPTI refuses: %s", words);
    }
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
bool kf_timing_tick(bool last)
{
    static int64_t before, queued_ns, all_untimed;
    int64_t now = kf_now(), launches = sample.untimed - all_untimed;
    if (launches && !all_untimed && !sample.is_sampling)
        kf_trace_remark("notice", "--tune had nothing left to try, so it took later launches to be "
                                  "like the first ones: add --time to sample them too");
    all_untimed += launches;
    int64_t passed = before ? now - before : 0;
    queued_ns += atomic_exchange(&sample.untimed_ns, 0);
    int64_t busy_ns = last ? queued_ns : kf_min(queued_ns, passed * kf_gpus_seen);
    if (launches || busy_ns)
        kf_timeline_add(now - passed, now, busy_ns, launches);
    queued_ns -= busy_ns;
    before = now;
    launches += atomic_exchange(&sample.timed_lately, 0);
    if (launches && passed)
        pace(launches, passed);
    return atomic_exchange(&sample.lacks_mean, false);
}

void kf_timing_gather(bool last)
{
    sample.stopped |= last;
    cupti->ActivityFlushAll(last ? KF_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    take_early_reports();
}
