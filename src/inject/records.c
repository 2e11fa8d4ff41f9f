/* Counting equal calls. */
#include "inject/recorder.h"

#define READY_RECORDS 8192  /* whose memory is there before they are needed */
#define EXTRA_FAILURES 1000 /* listed beyond the limit of different launches */

kf_map kf_records;
static _Atomic int32_t listed;

static kf_record pool[KF_TRACE_MAX_LAUNCHES];
static _Atomic size_t taken;

void kf_records_prepare(void)
{
    size_t next = kf_min(taken, KF_COUNT(pool));
    kf_prefault(pool + next, kf_min(READY_RECORDS, KF_COUNT(pool) - next) * sizeof *pool);
    if (!next)
        kf_prefault(&kf_records, sizeof kf_records);
}

static kf_record *record_of(const kf_call_key *key)
{
    kf_record *record = kf_map_find(&kf_records, key, sizeof *key);
    size_t next = record ? SIZE_MAX : taken++;
    if (next >= KF_COUNT(pool))
        return record ? record : kf_map_get(&kf_records, key, sizeof *key, sizeof *record);
    pool[next].key = *key;
    for (size_t at = 0; at < sizeof *pool; at += 64) /* the next, while the program launches */
        __builtin_prefetch((char *)&pool[next + 1] + at, 1);
    return kf_map_insert(&kf_records, &pool[next], sizeof *key);
}

/* Returns the record, or NULL if memory ran out. */
static kf_record *count_listed(const kf_call_key *key, int64_t count, kf_seen_site *site)
{
    kf_record *record = record_of(key);
    if (!record)
        return NULL;
    record->count += count;
    if (atomic_exchange(&record->claimed, true))
        return record;
    listed++;
    record->site = site;
    /* What is left for the next save would be lost in a crash, but costs the launch nothing. */
    kf_trace_add(record, key->call.error ||
                             (key->kernel && !atomic_exchange(&key->kernel->launched, true)));
    if (key->call.error)
        kf_announce(key, site);
    return record;
}

kf_record *kf_count_at(const kf_call_key *key, int64_t count, kf_seen_site *site)
{
    kf_record *record = kf_map_find(&kf_records, key, sizeof *key);
    if (record) {
        atomic_fetch_add_explicit(&record->count, count, memory_order_relaxed);
        return record;
    }
    kf_call_key added = {key->kernel, {KF_CALL_INIT}};
    if (listed >= KF_TRACE_MAX_LAUNCHES + (key->call.error ? EXTRA_FAILURES : 0)) {
        added.call.marks = KF_MARK_UNLISTED | (key->call.marks & KF_WINDOW_MARKS);
        added.call.error = key->call.error;
        return count_listed(&added, count, NULL);
    }
    /* An autotuner's launch stays new to us, so that the program's own equal one is told apart. */
    site = site ? site : kf_site_here(key->kernel);
    added.call = key->call;
    added.call.marks |= site && site->autotunes ? KF_MARK_AUTOTUNING : 0;
    return count_listed(&added, count, site);
}

/* Such a record has no kernel. */
void kf_count_wait(kf_wait_kind kind, uint32_t marks, kf_seen_site *site, int64_t ns)
{
    kf_call_key key = {NULL, {KF_CALL_INIT}};
    key.wait = (struct kf_wait_key){site, kind, marks | kf_window_marks(kf_window)};
    key.wait.marks |= site && site->autotunes ? KF_MARK_AUTOTUNING : 0;
    kf_record *record = count_listed(&key, 1, site);
    /* The host's first work at a line may be loading or compiling. */
    if (record && (kind != KF_WAIT_HOST || atomic_load(&record->count) > 1))
        record->time_ns += ns;
}
