/* --time: CUPTI reports a kernel after it has run, and we find the record that counted it. */
#include "base/array.h"
#include "base/hash.h"
#include "inject/cupti_api.h"
#include "inject/recorder.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

#define BUFFER_BYTES (1 << 17) /* small, as one comes back only when all its kernels have ended */
#define RING_SIZE (1 << 19)    /* CUDA calls that can pass before a launch's report is lost */

#define RECENT 16 /* times in a moving mean */

static const kf_cupti_api *cupti;
static int64_t clock_offset; /* from CUPTI's to ours */
static _Atomic bool stopped;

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

/* ---- Around a call ---- */

static _Atomic int32_t in_progress; /* calls that are being timed */
static _Thread_local bool timing_this_call;

void kf_timing_before(const kf_work *work, uint32_t correlation)
{
    timing_this_call = kf_sample_chooses(work);
    if (timing_this_call) {
        in_progress++;
        ring[correlation % RING_SIZE].under_way = correlation;
    }
    if (timing_this_call && kf_window_is_open())
        kf_timeline_begin(kf_now());
    if ((timing_this_call || !in_progress) && !stopped && kf_sample_turns(timing_this_call))
        (timing_this_call ? cupti->ActivityEnable
                          : cupti->ActivityDisable)(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void kf_timing_after(const kf_work *work, uint32_t correlation)
{
    if (timing_this_call) {
        timed_call *slot = &ring[correlation % RING_SIZE];
        timing_this_call = false;
        in_progress--;
        bool is_reused = slot->correlation == correlation;
        if (is_reused && work->sample)
            kf_tuning_lose_times();
        uint32_t weight = kf_sample_take(work->record);
        slot->record = is_reused ? &several : work->record;
        slot->sample = is_reused ? 0 : work->sample;
        slot->weight = is_reused ? 1 : weight;
        slot->assumed_ns = work->mean_ns;
        slot->correlation = correlation;
        if (work->record)
            kf_timing_expect(work->record);
        slot->under_way = 0;
    } else if (work->counts) {
        kf_sample_pass(work->mean_ns);
    }
}

/* ---- The reports ---- */

static void add_time(kf_record *record, const timed_call *slot, const kf_cupti_kernel *ran)
{
    static kf_mutex lock;
    int64_t ns = (int64_t)(ran->end - ran->start), weight = slot->weight;
    int64_t start = (int64_t)ran->start + clock_offset;
    kf_mutex_lock(&lock);
    if (!record->timed) {
        record->first_ns = ns;
        record->first_start = start;
    }
    /* One slow launch can't stand for more time than has passed. */
    int64_t assumed_ns = (weight - 1) * slot->assumed_ns;
    int64_t others_ns = kf_min((weight - 1) * ns, kf_max(start - record->first_start, assumed_ns));
    record->time_ns += ns;
    record->timed++;
    record->weight += weight;
    record->weight_squares += weight * weight;
    record->weighted_ns += ns + others_ns;
    double timed = (double)atomic_load(&record->timed);
    double mean = (double)atomic_load(&record->time_ns) / timed;
    record->squares += (double)ns * (double)ns;
    record->deviation_ns = (int64_t)sqrt(fmax(0, record->squares / timed - mean * mean));
    int64_t recent = record->mean_ns; /* of which the second time replaces the first */
    recent += (ns - recent) / kf_max(1, kf_min(record->timed - 1, RECENT));
    record->key.kernel->mean_ns = recent;
    if (atomic_exchange(&record->mean_ns, recent) < KF_LONG_NS && recent >= KF_LONG_NS)
        kf_changes++;
    record->carveout_bytes = ran->carveout_bytes;
    int64_t earlier_end = record->latest_end;
    record->latest_end = start + ns;
    kf_mutex_unlock(&lock);
    if (!kf_marks_count(record->key.call.marks, kf_window))
        return;
    kf_timeline_add(start, start + ns, ns, 1);
    if (weight > 1) /* what the ticks assumed for those launches is corrected */
        kf_timeline_add(earlier_end, start, others_ns - assumed_ns, 0);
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
    if (slot->under_way == ran->correlation && !stopped) {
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
    kf_sample_start(result == 0);
    stopped = result != 0;
    const char *words = "no reason given";
    if (result != 0) {
        cupti->GetResultString(result, &words);
        kf_notice("launches are recorded without their times, which CUPTI refuses: %s", words);
    }
}

void kf_timing_gather(bool last)
{
    stopped |= last;
    cupti->ActivityFlushAll(last ? KF_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    take_early_reports();
}
