/* The hot path: from a launch's arguments straight to its record. Between two launches a framework
 * empties the processor's caches, so what counts is how few lines and pages this touches. */
#include "inject/recorder.h"

#define SHORTCUT_BITS 12

/* A cache. `check` is a hash of the launch and of all that its record depends on, xor `record`,
 * so a pair that two threads have each half written matches nothing. */
static struct shortcut {
    _Atomic uint64_t check;
    _Atomic(kf_record *) record;
} shortcuts[1 << SHORTCUT_BITS];

static inline uint64_t hash_launch(const void *context, const void *handle, const void *geometry)
{
    uint64_t hash = kf_hash_word(kf_hash_word(0, (uintptr_t)context), (uintptr_t)handle);
    for (size_t at = 0; at < offsetof(kf_geometry, dynamic_smem); at += sizeof hash)
        hash = kf_hash_word(hash, kf_word_at(geometry, at));
    return kf_hash_word(hash, ((const kf_geometry *)geometry)->dynamic_smem);
}

/* No attribute that we read is longer than a cluster's sides. */
static uint64_t hash_attributes(uint64_t hash, const kf_cu_launch_config *config)
{
    for (unsigned i = 0; i < config->attribute_count; i++) {
        const kf_cu_launch_attribute *each = &config->attributes[i];
        hash = kf_hash_word(hash, (uint64_t)each->id << 32 | each->value.dims[2]);
        hash = kf_hash_word(hash, each->value.whole[0]);
    }
    return hash;
}

static __attribute__((noinline)) kf_record *
add(struct shortcut *to, uint64_t check, uint32_t window, uint32_t id, const kf_api_event *event)
{
    kf_record *record = kf_routine_record(id, event);
    /* Another thread may just have opened or closed a range. */
    if (record && (record->key.call.marks & KF_WINDOW_MARKS) == kf_window_marks(window)) {
        atomic_store_explicit(&to->record, record, memory_order_relaxed);
        atomic_store_explicit(&to->check, check ^ (uintptr_t)record, memory_order_release);
    }
    return record;
}

static inline kf_record *find(uint32_t id, const kf_api_event *event)
{
    const kf_launch_arguments *plain = event->arguments;
    const kf_launch_ex_arguments *ex = event->arguments;
    uint64_t hash;
    if (!kf_is_ex(id))
        hash = hash_launch(event->context, plain->handle, &plain->geometry);
    else if (kf_is_readable(ex->config))
        hash = hash_attributes(hash_launch(event->context, ex->handle, ex->config), ex->config);
    else
        return NULL;
    uint32_t window = kf_window;
    hash = kf_hash_word(hash, kf_window_marks(window) | (window & KF_WINDOW_PROFILED));
    struct shortcut *known = &shortcuts[hash >> (64 - SHORTCUT_BITS)];
    uint64_t check = kf_hash_word(hash, (uint64_t)kf_epoch << 32 | kf_changes);
    uint64_t stored = known->check;
    kf_record *record = known->record;
    return (stored ^ (uintptr_t)record) == check ? record : add(known, check, window, id, event);
}

__attribute__((hot)) bool kf_launch_is_routine(uint32_t id, const kf_api_event *event, void **kept)
{
    if (id != KF_ID_cuLaunchKernel && id != KF_ID_cuLaunchKernel_ptsz && !kf_is_ex(id))
        return false;
    if (!event->returning) {
        bool is_timed = kf_modes & KF_MODE_TIME && kf_sample_wants_launches();
        kf_record *record = *kept = is_timed || kf_captures > 0 ? NULL : find(id, event);
        if (record) /* it arrives while the driver works */
            __builtin_prefetch(&record->count, 1);
        return record;
    }
    kf_record *record = *kept;
    if (!record || *event->result)
        return false;
    kf_cu_stream stream = kf_is_ex(id)
                              ? ((kf_launch_ex_arguments *)event->arguments)->config->stream
                              : ((kf_launch_arguments *)event->arguments)->stream;
    atomic_fetch_add_explicit(&record->count, 1, memory_order_relaxed);
    kf_history_add((uintptr_t)record, event->context,
                   kf_stream_named(stream, kf_is_per_thread(id)));
    if (kf_modes & KF_MODE_TIME && kf_window_is_open())
        kf_sample_pass(record->mean_ns);
    return true;
}
