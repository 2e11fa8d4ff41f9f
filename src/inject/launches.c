/* Launches that take no shortcut: those that are new or fail, or that a flag changes or times. */
#include "inject/recorder.h"

#define INTERVENING (KF_MODES_THAT_LEND | KF_MODE_ADD_OPT_IN | KF_MODE_TOUCHED)

KF_HOT_DATA _Atomic int32_t kf_captures;

/* Any of the driver's three ways to launch. */
typedef struct request {
    void *handle;
    kf_geometry geometry;
    kf_cu_stream stream;
    const kf_cu_launch_config *config; /* of an Ex launch, else NULL */
    bool cooperative;
    const char *symbol; /* may be NULL, as may the next */
    void **parameters;
} request;

/* What was begun before a call, to be finished after it. */
static _Thread_local struct {
    kf_seen_function *function; /* NULL if nothing was */
    kf_call_key key;
    kf_tuned tuned;
    kf_cu_launch_config changed_config;
    bool captured, left_alone;
    bool driver_refused; /* since the runtime's call began */
} begun;

/* ---- Reading the arguments ---- */

static bool is_cooperative(const kf_cu_launch_config *config)
{
    for (unsigned i = 0; config && config->attributes && i < config->attribute_count; i++)
        if (config->attributes[i].id == KF_CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            config->attributes[i].value.number)
            return true;
    return false;
}

static bool read_request(uint32_t id, const kf_api_event *event, request *out)
{
    if (kf_is_ex(id)) {
        const kf_launch_ex_arguments *ex = event->arguments;
        if (!kf_is_readable(ex->config))
            return false;
        *out = (request){.handle = ex->handle, .stream = ex->config->stream, .config = ex->config};
        out->symbol = kf_modes & KF_MODE_TOUCHED ? NULL : event->symbol; /* there it is garbage */
        memcpy(&out->geometry, ex->config, sizeof out->geometry);
        out->cooperative = is_cooperative(ex->config);
        out->parameters = ex->parameters;
    } else {
        const kf_launch_arguments *plain = event->arguments;
        *out = (request){plain->handle,
                         plain->geometry,
                         plain->stream,
                         NULL,
                         id != KF_ID_cuLaunchKernel && id != KF_ID_cuLaunchKernel_ptsz,
                         event->symbol,
                         plain->parameters};
    }
    if (!out->stream && kf_is_per_thread(id))
        out->stream = (kf_cu_stream)KF_CU_STREAM_PER_THREAD;
    return true;
}

void kf_call_add_attribute(kf_call *call, const kf_cu_launch_attribute *attribute)
{
    int number = attribute->value.number;
    kf_launch_set_attribute(&call->launch, attribute->id, &attribute->value, NULL);
    if (attribute->id == KF_CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && number >= 0 &&
        number <= 100)
        call->marks |= KF_MARK_OWN_CARVEOUT;
    if (attribute->id == KF_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION && number)
        call->marks |= KF_MARK_OVERLAPS;
}

static kf_call_key key_of(kf_seen_function *function, const request *asked)
{
    kf_call_key key = kf_call_of(function, &asked->geometry);
    key.call.launch.flags |= asked->cooperative ? KF_LAUNCH_COOPERATIVE : 0;
    for (unsigned i = 0; asked->config && i < asked->config->attribute_count; i++)
        kf_call_add_attribute(&key.call, &asked->config->attributes[i]);
    return key;
}

static bool is_captured(kf_cu_stream stream)
{
    int status;
    return kf_captures > 0 && stream && kf_driver->StreamIsCapturing(stream, &status) == 0 &&
           status != KF_CU_STREAM_CAPTURE_STATUS_NONE;
}

/* ---- Before the call ---- */

/* The driver reads the arguments after us. A configuration is the program's, so it is copied. */
static void change_geometry(const kf_api_event *event, const request *asked, kf_geometry geometry)
{
    if (asked->config) {
        begun.changed_config = *asked->config;
        memcpy(&begun.changed_config, &geometry, sizeof geometry);
        ((kf_launch_ex_arguments *)event->arguments)->config = &begun.changed_config;
    } else {
        ((kf_launch_arguments *)event->arguments)->geometry = geometry;
    }
}

/* A callback can't cancel a call, but the driver refuses a grid this large with the very error that
 * the program should get. It stays a multiple of any cluster. */
static void make_refusable(const kf_api_event *event, const request *asked)
{
    kf_geometry geometry = asked->geometry;
    while (geometry.grid.x && geometry.grid.x <= KF_MAX_GRID_X / 4)
        geometry.grid.x *= 2;
    change_geometry(event, asked, geometry);
}

/* Returns the carve-out to lend, or KF_DEFAULT. */
static int32_t tune(const kf_api_event *event, const request *asked, int32_t fitted_carveout)
{
    const kf_launch *other = &begun.tuned.launch;
    begun.tuned = kf_tuning_step(begun.function, &begun.key, asked->parameters, fitted_carveout);
    begun.key.call.marks |= begun.tuned.marks;
    begun.key.call.arguments = begun.tuned.arguments;
    if (!begun.tuned.marks)
        return KF_DEFAULT;
    change_geometry(event, asked,
                    (kf_geometry){other->grid, other->block, asked->geometry.dynamic_smem});
    return other->carveout == begun.key.call.launch.carveout ? KF_DEFAULT : other->carveout;
}

static void before(const kf_api_event *event, const request *asked)
{
    kf_seen_function *function = kf_function_seen(event->context, asked->handle, asked->symbol);
    if (!function)
        return;
    kf_call *call = &begun.key.call;
    begun.function = function;
    begun.key = key_of(function, asked);
    begun.captured = is_captured(asked->stream);
    kf_decision decision = kf_decide(&begun.key);
    if (decision.add_opt_in && kf_add_opt_in(function))
        call->marks |= KF_MARK_OPT_IN_ADDED;
    if (decision.hangs && kf_modes & KF_MODE_REFUSE_HANGS) {
        call->marks |= KF_MARK_HANG_REFUSED;
        make_refusable(event, asked);
    } else if (decision.hangs) {
        kf_announce(&begun.key, kf_site_here(begun.key.kernel));
    }
    begun.tuned = (kf_tuned){.is_left_alone = !(kf_modes & KF_MODE_TUNE)};
    if (kf_modes & KF_MODE_TUNE && !begun.captured)
        decision.carveout = tune(event, asked, decision.carveout);
    bool lends = decision.carveout != KF_DEFAULT && !begun.captured;
    begun.left_alone = !decision.add_opt_in && !decision.hangs && decision.carveout == KF_DEFAULT &&
                       begun.tuned.is_left_alone;
    if (lends && !atomic_exchange(&begun.key.kernel->lent, true))
        kf_changes++;
    if (lends && kf_function_lend(function, decision.carveout))
        call->fixed_carveout = decision.carveout;
    else
        kf_function_hold(function);
}

bool kf_current_call(kf_call_key *key)
{
    *key = begun.key;
    return begun.function && !begun.captured;
}

/* ---- After it ---- */

/* For a launch whose kernel never loaded, or that the runtime refused by itself. */
static void count_by_name(const kf_api_event *event, const char *symbol, kf_dim3 grid,
                          kf_dim3 block, size_t bytes)
{
    kf_call_key key = {kf_kernel_named(event->context, symbol), {KF_CALL_INIT}};
    key.call.launch.grid = grid;
    key.call.launch.block = block;
    key.call.launch.dynamic_smem = bytes > UINT32_MAX ? UINT32_MAX : (int64_t)bytes;
    key.call.launch.opt_in = KF_MAX; /* it is not known, so it must not be blamed */
    key.call.error = *event->result;
    if (key.kernel)
        kf_count(&key, 1);
}

static bool is_blocking(void)
{
    static _Atomic int known = KF_UNKNOWN;
    if (known == KF_UNKNOWN) {
        const char *value = kf_environment("CUDA_LAUNCH_BLOCKING");
        known = value && strcmp(value, "1") == 0;
    }
    return known;
}

static kf_record *after(const kf_api_event *event, const request *asked)
{
    kf_call_key key;
    kf_seen_function *function = begun.function;
    bool left_alone = function && begun.left_alone;
    begun.driver_refused = *event->result != 0;
    if (function) {
        key = begun.key;
        begun.function = NULL;
        kf_function_release(function, key.call.fixed_carveout != KF_DEFAULT);
        if (begun.tuned.marks && *event->result && !kf_fault_cause(*event->result))
            kf_tuning_refused(&begun.tuned, *event->result);
    } else if ((function = kf_function_seen(event->context, asked->handle, asked->symbol))) {
        key = key_of(function, asked);
    } else {
        count_by_name(event, asked->symbol, asked->geometry.grid, asked->geometry.block,
                      asked->geometry.dynamic_smem);
        return NULL;
    }
    key.call.error = *event->result;
    if (!key.call.error && is_captured(asked->stream)) {
        /* It counts each time that its graph runs, but only now is its call site at hand. */
        key.call.marks = (key.call.marks | KF_MARK_GRAPH) & ~(uint32_t)KF_MARK_OVERLAPS;
        kf_count(&key, 0);
        return NULL;
    }
    kf_record *record = kf_count(&key, 1);
    if (record && left_alone)
        record->left_alone = true;
    /* With CUDA_LAUNCH_BLOCKING, a launch returns its own kernel's crash. */
    if (record && (!key.call.error || (is_blocking() && kf_fault_cause(key.call.error))))
        kf_history_add((uintptr_t)record, event->context, kf_stream_named(asked->stream, false));
    if (record && !key.call.error && is_blocking())
        kf_history_synced(event->context, NULL, kf_history.next);
    return record;
}

/* ---- Those that were seen before ---- */

static kf_record *known_record(const kf_api_event *event, const request *asked)
{
    kf_seen_function *function = kf_function_known(event->context, asked->handle);
    if (!function)
        return NULL;
    kf_call_key key = key_of(function, asked);
    return kf_map_find(&kf_records, &key, sizeof key);
}

/* A carve-out lent to another thread's launch can't harm one with no shared memory. */
static bool needs_no_lock(const kf_record *record)
{
    const kf_seen_kernel *kernel = record->key.kernel;
    return record->left_alone &&
           (!kernel->lent || !(record->key.call.launch.dynamic_smem || kernel->kernel.static_smem));
}

kf_record *kf_routine_record(uint32_t id, const kf_api_event *event)
{
    request asked;
    bool is_plain = read_request(id, event, &asked) && !asked.cooperative && !is_blocking();
    kf_record *record = is_plain ? known_record(event, &asked) : NULL;
    return record && (!(kf_modes & INTERVENING) || needs_no_lock(record)) &&
                   (!(kf_modes & KF_MODE_TIME) || kf_sample_may_pass(record))
               ? record
               : NULL;
}

/* ---- Every other case ---- */

static void describe_work(kf_record *record, kf_work *work)
{
    *work = (kf_work){.kind = KF_WORK_LAUNCH, .record = record, .is_new = true};
    if (!record)
        return;
    work->mean_ns = record->mean_ns ? record->mean_ns : record->key.kernel->mean_ns;
    work->is_new = kf_wants_sample(record);
    work->counts = !record->key.call.error && kf_marks_count(record->key.call.marks, kf_window);
}

void kf_on_launch(uint32_t id, const kf_api_event *event, kf_work *work)
{
    request asked;
    if (!read_request(id, event, &asked))
        return;
    if (!event->returning && (asked.cooperative || kf_modes & INTERVENING))
        before(event, &asked);
    uint32_t sample = begun.function ? begun.tuned.sample : 0;
    kf_record *record = event->returning ? after(event, &asked) : NULL;
    if (!(kf_modes & KF_MODE_TIME))
        return;
    if (!event->returning)
        record = begun.function ? kf_map_find(&kf_records, &begun.key, sizeof begun.key)
                                : known_record(event, &asked);
    describe_work(record, work);
    work->sample = sample;
    work->saved_ns = begun.function ? begun.tuned.saved_ns : 0;
}

void kf_on_runtime_launch(uint32_t id, const kf_api_event *event, const char *symbol)
{
    if (!event->returning)
        begun.driver_refused = false;
    if (!event->returning || begun.driver_refused || !*event->result || !event->arguments)
        return;
    if (id == KF_ID_cudaLaunchKernelExC_v11060 || id == KF_ID_cudaLaunchKernelExC_ptsz_v11060) {
        const kf_runtime_launch_config *config = kf_pointer_argument(event, 0);
        if (config)
            count_by_name(event, symbol, config->grid, config->block, config->dynamic_smem);
    } else {
        const kf_runtime_launch_arguments *plain = event->arguments;
        count_by_name(event, symbol, plain->grid, plain->block, plain->dynamic_smem);
    }
}
