/* The parts of the injected library. It lives in other people's programs, on all of their threads:
 *
 * - Records are never freed, so a pointer to one needs no lock.
 * - The driver calls us with its own locks held, so we call it with no mutex of ours held.
 * - When memory or a driver call fails, that launch goes unrecorded and the program goes on. */
#ifndef KF_INJECT_RECORDER_H
#define KF_INJECT_RECORDER_H

#include "base/error.h"
#include "binary/proof.h"
#include "driver/cuda_api.h"
#include "formats/trace.h"
#include "inject/calls.h"
#include "inject/map.h"
#include "judge/call.h"
#include "model/rules.h"
#include "os/system.h"

#include <pthread.h>
#include <signal.h>
#include <sys/types.h>

#define KF_UNWRITTEN (-1)
#define KF_MODES_THAT_LEND (KF_MODE_FIX | KF_MODE_TUNE) /* a carve-out: see fix.c */

/* What each launch reads is kept together: see shortcuts.c. */
#define KF_HOT_DATA __attribute__((section(".data.hot")))

typedef struct kf_seen_image kf_seen_image;

typedef struct kf_seen_gpu {
    kf_link link;
    struct {
        int32_t device;
        int32_t sms;
    } key;
    kf_gpu gpu;
    int32_t line; /* its number in the trace, or KF_UNWRITTEN */
} kf_seen_gpu;

/* One kernel's code on one GPU, however often it is loaded. */
typedef struct kf_seen_kernel {
    kf_link link;
    struct {
        kf_seen_gpu *gpu;
        uint64_t name_hash;
        kf_kernel figures; /* with no name */
    } key;
    kf_kernel kernel;
    const char *caller; /* the program or library that first launched it, or NULL */
    char *file;         /* that its module was loaded from by name, or NULL */
    uint64_t code_hash; /* under --tune; 0 if it is not known */
    int32_t line;
    _Atomic int32_t measured; /* launches that --touched has watched */
    _Atomic bool launched;
    _Atomic bool lent;       /* --fix has lent it a carve-out at some time */
    _Atomic int64_t mean_ns; /* of the launch that was timed last */
    char name[];
} kf_seen_kernel;

/* A handle in a context. A CUkernel's record leads to its CUfunction's, which has the settings. */
typedef struct kf_seen_function {
    kf_link link;
    struct {
        kf_cu_context context;
        void *handle;
    } key;
    _Atomic uint32_t epoch; /* in which the rest was read */
    _Atomic(struct kf_seen_function *) real;
    _Atomic(kf_seen_kernel *) kernel;
    _Atomic int32_t opt_in; /* these four as the driver reports them */
    _Atomic int32_t carveout;
    _Atomic int32_t non_portable;
    _Atomic int32_t smem_mode;
    _Atomic uint32_t marks;
    _Atomic uint32_t overridden;    /* bit 1 << attribute of each that we have set */
    _Atomic(kf_seen_image *) image; /* these under --tune; this may be NULL */
    _Atomic int32_t ptx_arch;       /* that its machine code was compiled from */
    _Atomic int32_t max_threads;
    _Atomic uint32_t words, double_words; /* a bit for each parameter of 4 bytes, and of 8 */
    pthread_rwlock_t fixing;              /* written while --fix has lent it a carve-out */
} kf_seen_function;

typedef struct kf_seen_binary {
    kf_link link;
    struct {
        uintptr_t base;
        uint64_t name_hash;
    } key;
    int64_t identity;
    int32_t line;
    char path[];
} kf_seen_binary;

#define KF_NATIVE_DEPTH 64

typedef struct kf_native_frame {
    const uintptr_t *place; /* on the stack, of the return address */
    uintptr_t address;
    kf_seen_binary *binary; /* NULL within CUDA, libc or kernfit */
} kf_native_frame;

typedef struct kf_stack {
    struct kf_stack *earlier;
    uint64_t hash;
    size_t count;
    kf_native_frame frames[]; /* innermost first */
} kf_stack;

/* A line of Python. */
typedef struct kf_seen_source {
    kf_link link;
    uint64_t key[2];
    int32_t line, line_in_file;
    bool autotunes;
    char package[40]; /* empty for the user's own code */
    const char *function;
    char file[];
} kf_seen_source;

typedef struct kf_seen_site {
    kf_link link;
    uint64_t key[3];
    int32_t line;
    bool autotunes;
    const kf_stack *stack; /* may be NULL */
    const char *ranges;    /* outermost first, each with its NUL */
    size_t range_bytes, depth;
    kf_seen_source *sources[]; /* innermost first */
} kf_seen_site;

typedef struct kf_call_key {
    kf_seen_kernel *kernel; /* NULL for a wait */
    union {
        kf_call call;
        struct kf_wait_key {
            kf_seen_site *site;
            kf_wait_kind kind;
            uint32_t marks;
        } wait;
    };
} kf_call_key;

/* Equal calls of one kernel, or waits at one site. */
typedef struct kf_record {
    kf_link link;
    kf_call_key key;
    _Atomic int64_t count;
    _Atomic int64_t mean_ns; /* of the latest times */
    _Atomic int64_t count_at_sample;
    _Atomic int64_t sampled; /* launches whose time --time has asked for */
    _Atomic bool left_alone; /* no flag changes such a launch */
    _Atomic bool claimed;    /* by the thread that lists it */
    _Atomic int32_t watched; /* launches given to --touched, finished or not */
    _Atomic int64_t timed, time_ns, carveout_bytes, measured, touched, deviation_ns, weight,
        weight_squares, weighted_ns, first_ns; /* as in kf_tally */
    int64_t first_start, latest_end;           /* of the timed launches */
    double squares;                            /* of the times */
    _Atomic(kf_seen_site *) site;              /* of the first; may be NULL */
    /* The rest is the writer's. */
    struct kf_record *next;
    int32_t line;
    off_t tally_at;
    kf_tally written;
} kf_record;

/* The first launch is often cold, so it can't stand for the rest. */
static inline bool kf_wants_sample(const kf_record *record)
{
    return atomic_load(&record->sampled) < 3;
}

/* A call that gives the GPU work, as --time sees it. */
typedef struct kf_work {
    enum { KF_WORK_NONE, KF_WORK_LAUNCH, KF_WORK_GRAPH } kind;
    kf_record *record; /* NULL for a graph, or if it is not known yet */
    int64_t mean_ns;   /* or 0 */
    uint32_t sample;   /* as in kf_tuned */
    int64_t saved_ns;  /* likewise */
    bool is_new, counts;
} kf_work;

typedef struct kf_fault {
    int32_t error;
    const char *call;   /* that returned it; NULL if only we asked */
    kf_seen_site *site; /* of that call, or NULL */
    int64_t launches;   /* since the last good sync */
    size_t suspect_count;
    kf_record *suspects[KF_MAX_SUSPECTS]; /* the latest first */
} kf_fault;

static inline int64_t kf_now(void)
{
    return (int64_t)(kf_clock_seconds() * 1e9);
}

/* ---- entry.c ---- */

extern uint32_t kf_modes; /* KF_MODE_* */
extern const kf_cuda_api *kf_driver;
extern _Atomic int64_t kf_unfinished; /* launches whose end nobody saw */

/* Around the work of each callback. False where there must be none: in a forked child, and for the
 * driver calls that we make ourselves. */
bool kf_callback_begin(void);
void kf_callback_end(void);
bool kf_is_recording(void);

/* Brings the trace up to date now. */
void kf_save(void);

/* ---- tools: cupti.c, timing.c, touched.c, find.c ---- */

/* Each says why if it can't. */
bool kf_cupti_start(void);
bool kf_touched_start(void);

struct kf_cupti_api;
void kf_timing_start(const struct kf_cupti_api *api);
void kf_timing_before(const kf_work *work, uint32_t correlation);
void kf_timing_after(const kf_work *work, uint32_t correlation);
void kf_timing_expect(kf_record *record);

/* Move what has been measured into the records. After the last time, neither tool is touched. */
void kf_timing_gather(bool last);
void kf_touched_gather(bool last);

typedef struct kf_tool {
    const char *variable; /* of the environment, that names the file to use */
    const char *file;     /* less any version */
    const char *folders;  /* "a,b": patterns for where a toolkit or the wheels' nvidia/ has it */
    const char *prefix;   /* of its functions */
    const char *const *functions;
    void *table; /* gets a pointer for each of `functions` */
    /* Tries to use what was loaded: NULL, or why it can't. Sets *give_up if no other copy could. */
    const char *(*start)(bool *give_up);
} kf_tool;

/* Tries the copies of a library until one starts. If none does, `why` tells of the last one, or
 * is KF_ERR_NOT_FOUND. */
bool kf_tool_start(const kf_tool *tool, kf_error *why);

/* What follows "nvidia-cuda-cupti" in the name of the wheel that suits the driver. */
const char *kf_wheel_suffix(void);

/* ---- sample.c ---- */

#define KF_LONG_NS 500000 /* such launches are all timed */

void kf_sample_start(bool on);
bool kf_sample_chooses(const kf_work *work);

/* Whether CUPTI must be turned on or off for that, which the caller then does. */
bool kf_sample_turns(bool on);

/* For a timed call, whose record may be NULL. Returns its weight: it stands for itself, and for its
 * untimed equals since the last that was timed. */
uint32_t kf_sample_take(kf_record *record);

/* Whether the next launch needs kf_timing_before, whichever it is. */
bool kf_sample_wants_launches(void);

/* Whether such a launch can otherwise go untimed, and with only a call of kf_sample_pass. */
bool kf_sample_may_pass(const kf_record *record);
void kf_sample_pass(int64_t mean_ns);

/* Every few milliseconds. True if it is in want of times that kf_timing_gather may bring. */
bool kf_sample_tick(bool last);

/* ---- timeline.c: times are kf_now's ---- */

void kf_timeline_begin(int64_t now); /* unless it has begun */
void kf_timeline_add(int64_t from, int64_t to, int64_t busy_ns, int64_t launches);
void kf_timeline_add_host(int64_t to, int64_t ns);
void kf_timeline_pause(bool pauses);
void kf_timeline_restart(void);
void kf_timeline_copy(kf_timeline *out);

/* ---- window.c ---- */

enum {
    KF_WINDOW_RANGES =
        (1 << 28) - 1, /* a count of the chosen ones that are open; 1 without --range */
    KF_WINDOW_SKIPPING = 1 << 28,
    KF_WINDOW_PROFILING = 1 << 29,
    KF_WINDOW_PROFILED = 1 << 30, /* the program has called cudaProfilerStart at some time */
    KF_WINDOW_MARKS = KF_MARK_OUTSIDE | KF_MARK_PROFILED
};

extern _Atomic uint32_t kf_window;
extern const char *kf_chosen_range; /* or NULL */

static inline uint32_t kf_window_marks(uint32_t window)
{
    bool outside = !(window & KF_WINDOW_RANGES) || window & KF_WINDOW_SKIPPING;
    return (outside ? KF_MARK_OUTSIDE : 0) | (window & KF_WINDOW_PROFILING ? KF_MARK_PROFILED : 0);
}

static inline bool kf_marks_count(uint32_t marks, uint32_t window)
{
    return !(marks & (KF_MARK_OUTSIDE | KF_MARK_AUTOTUNING)) &&
           (marks & KF_MARK_PROFILED || !(window & KF_WINDOW_PROFILED));
}

static inline bool kf_window_is_open(void)
{
    uint32_t window = kf_window;
    return kf_marks_count(kf_window_marks(window), window);
}

void kf_window_range(bool opens);
void kf_window_profile(bool starts);

/* Ends --skip if it is time. Returns the nanoseconds until it is, or INT64_MAX. */
int64_t kf_window_tick(void);

/* ---- writer.c and file.c ---- */

void kf_trace_open(const char *prefix);
void kf_trace_add(kf_record *record, bool at_once);
void kf_trace_fault(const kf_fault *fault);
void kf_trace_tuning(kf_seen_kernel *kernel, const kf_tuning_result *result);
void kf_trace_update(bool last);
void kf_trace_abandon(void); /* in a forked child */

/* A line with one key, whose value is `words` or else true. */
void kf_trace_remark(const char *key, const char *words);

/* ---- messages.c ---- */

/* Prints "kernfit: ..." at once. */
void kf_say(const char *words);

/* The same, and keeps it in the trace. The same words come only once. */
KF_PRINTF(1, 2) void kf_notice(const char *format, ...);

/* Prints the errors of a call, each once for a kernel. `site` may be NULL. */
void kf_announce(const kf_call_key *key, const kf_seen_site *site);
void kf_announce_fault(const kf_fault *fault);

/* Around our writes, so that a closed pipe or a limit on files' sizes can't kill the program. */
typedef struct kf_held_signals {
    sigset_t mask, pending;
} kf_held_signals;

void kf_signals_hold(kf_held_signals *held);
void kf_signals_release(const kf_held_signals *held);

/* ---- faults.c ---- */

#define KF_HISTORY_SIZE 4096 /* more than a stream can have queued */
#define KF_HISTORY_BITS 2

/* The low bits of an entry's `what`. The rest is a record, a graph, or the number of the first
 * entry that a sync did not wait for. */
enum { KF_HISTORY_LAUNCH, KF_HISTORY_GRAPH, KF_HISTORY_SYNC, KF_HISTORY_STREAM_GONE };

typedef struct kf_history_entry {
    _Atomic uintptr_t what;
    _Atomic(kf_cu_context) context;
    _Atomic(kf_cu_stream) stream;
} kf_history_entry;

typedef struct kf_history_ring {
    _Atomic uint64_t next;
    kf_history_entry entries[KF_HISTORY_SIZE];
} kf_history_ring;

extern kf_history_ring kf_history;

static inline void kf_history_add(uintptr_t what, kf_cu_context context, kf_cu_stream stream)
{
    uint64_t at = atomic_fetch_add_explicit(&kf_history.next, 1, memory_order_relaxed);
    kf_history_entry *entry = &kf_history.entries[at % KF_HISTORY_SIZE];
    atomic_store_explicit(&entry->context, context, memory_order_relaxed);
    atomic_store_explicit(&entry->stream, stream, memory_order_relaxed);
    atomic_store_explicit(&entry->what, what, memory_order_release);
}

kf_cu_stream kf_thread_stream(void);

/* One name for each stream. `per_thread` says what the call means by NULL. */
static inline kf_cu_stream kf_stream_named(kf_cu_stream stream, bool per_thread)
{
    if ((uintptr_t)stream == KF_CU_STREAM_PER_THREAD || (!stream && per_thread))
        return kf_thread_stream();
    return (uintptr_t)stream == KF_CU_STREAM_LEGACY ? NULL : stream;
}

/* The launches before entry `before` have ended well: a stream's, or with NULL all the context's.
 */
void kf_history_synced(kf_cu_context context, const kf_cu_stream *stream, uint64_t before);

void kf_context_ends(kf_cu_context context);
void kf_on_fault(kf_cu_context context, int32_t error, const char *call);
void kf_fault_suspect(kf_fault *fault, kf_record *record);

/* Looks for a crash among the launches of a context, or with NULL of all, waiting a few seconds at
 * most for them to end. Returns how many may not have. */
int64_t kf_await_launches(kf_cu_context context);

/* ---- waits.c ---- */

/* `kind` is KF_WAIT_KINDS for a call that only polls. */
void kf_on_wait(uint32_t id, const kf_api_event *event, kf_wait_kind kind);

/* Under --time: when a call returned that left the GPU idle, or 0. A launch then ends the idling.
 */
extern _Atomic int64_t kf_idle_since;
void kf_end_idling(const char *call);

/* ---- modules.c ---- */

/* Learns the kernels of a cubin. True if any may use dynamic shared memory. */
bool kf_module_learn(const void *cubin, size_t size);

/* Names the module whose cubin this thread has just seen. `file` may be NULL. */
void kf_module_name(kf_cu_module handle, const char *file);

/* Adds what only the cubin tells to the driver's figures, or fills them all in where `regs` is
 * KF_UNKNOWN. `handle` may be NULL. Returns the module's file, to be freed, or NULL. */
char *kf_module_complete(kf_cu_module handle, const char *symbol, kf_kernel *kernel,
                         uint64_t *code_hash);

/* ---- images.c ---- */

/* For any driver call. */
void kf_images_follow(uint32_t id, const kf_api_event *event);
void kf_images_leave(kf_cu_context context);

/* What a module, a library, a kernel or a function was loaded from, if that may hold PTX. */
kf_seen_image *kf_image_of(const void *handle);

/* That kernel's entries. Only what is built for `arch` is decompressed. NULL on failure. */
kf_binary *kf_image_binary(const kf_seen_image *image, const char *symbol, int32_t arch);

/* ---- proofs.c ---- */

/* NULL without the PTX of its machine code, and for no image. A kernel's first call proves it. */
const kf_proof *kf_image_proof(const kf_seen_image *image, const kf_seen_kernel *kernel,
                               int32_t ptx_arch);

/* ---- Where this thread is: stacks.c, ranges.c, sites.c ---- */

/* `subject`, such as a kernel, only speeds up the search. Each gives NULL past a limit. */
const kf_stack *kf_stack_here(const void *subject);
kf_seen_site *kf_site_here(const void *subject);

/* The path of the program or library that is calling CUDA, or NULL. */
const char *kf_caller(void);

/* Whether the bytes lie in a read-only part of the program or of a library that is loaded. */
bool kf_is_constant(const void *bytes, size_t size);

const char *kf_open_ranges(size_t *bytes);

/* ---- functions.c ---- */

extern kf_map kf_functions;
extern _Atomic int32_t kf_gpus_seen;
extern _Atomic uint32_t kf_epoch;       /* rises when handles may have changed their meaning */
extern _Atomic uint32_t kf_changes;     /* and after a change to how some launch is recorded */
extern _Atomic bool kf_context_prefers; /* the program has given a context a cache preference */

/* The record with the settings of a CUfunction or CUkernel, or NULL if the driver knows no such
 * thing. `symbol` may be NULL. */
kf_seen_function *kf_function_seen(kf_cu_context context, void *handle, const char *symbol);

/* A kernel known only by its name. */
kf_seen_kernel *kf_kernel_named(kf_cu_context context, const char *symbol);

/* The same with no driver call, if it is up to date. */
static inline kf_seen_function *kf_function_known(kf_cu_context context, void *handle)
{
    const void *key[] = {context, handle};
    kf_seen_function *seen = kf_map_find(&kf_functions, key, sizeof key);
    return seen && seen->epoch == kf_epoch ? seen->real : NULL;
}

/* Starts a call of this function with its settings. */
static inline kf_call_key kf_call_of(kf_seen_function *function, const kf_geometry *geometry)
{
    kf_call_key key = {function->kernel, {KF_CALL_INIT}};
    kf_launch *launch = &key.call.launch;
    launch->grid = geometry->grid;
    launch->block = geometry->block;
    launch->dynamic_smem = geometry->dynamic_smem;
    launch->opt_in = function->opt_in;
    launch->carveout = function->carveout;
    launch->flags = function->non_portable ? KF_LAUNCH_NON_PORTABLE_CLUSTER : 0;
    if (launch->opt_in == KF_DEFAULT_SMEM_LIMIT - key.kernel->kernel.static_smem)
        launch->opt_in = KF_DEFAULT;
    int32_t mode = function->smem_mode;
    if (mode)
        kf_launch_set_attribute(launch, KF_CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE, &mode, NULL);
    key.call.marks = function->marks | (kf_context_prefers ? KF_MARK_CACHE_CONFIG : 0) |
                     kf_window_marks(kf_window);
    return key;
}

/* After the program has set an attribute. */
void kf_function_changed(kf_seen_function *function, int attribute, int value);

/* ---- records.c ---- */

extern kf_map kf_records;

/* Now and then, off the launch path. */
void kf_records_prepare(void);

/* Adds `count` to a call's record, and returns it. NULL if memory ran out. A new one gets `site`,
 * or with NULL this thread's. */
kf_record *kf_count_at(const kf_call_key *key, int64_t count, kf_seen_site *site);

static inline kf_record *kf_count(const kf_call_key *key, int64_t count)
{
    return kf_count_at(key, count, NULL);
}

void kf_count_wait(kf_wait_kind kind, uint32_t marks, kf_seen_site *site, int64_t ns);

/* ---- shortcuts.c ---- */

/* For any driver call: true if it is a launch that needs nothing more. It calls no driver and takes
 * no lock, so it needs no kf_callback_begin. *kept lasts from before the call to after it. */
bool kf_launch_is_routine(uint32_t id, const kf_api_event *event, void **kept);

/* ---- launches.c ---- */

/* The record of a launch that needs only to be counted, until kf_epoch or kf_changes rises. */
kf_record *kf_routine_record(uint32_t id, const kf_api_event *event);

/* Fills `work` under --time. */
void kf_on_launch(uint32_t id, const kf_api_event *event, kf_work *work);

/* `symbol` may be NULL. */
void kf_on_runtime_launch(uint32_t id, const kf_api_event *event, const char *symbol);

void kf_call_add_attribute(kf_call *call, const kf_cu_launch_attribute *attribute);

/* The launch that this thread is in, under --touched. False for none, or a captured one. */
bool kf_current_call(kf_call_key *key);

extern _Atomic int32_t kf_captures; /* streams that may be capturing */

/* ---- fix.c ---- */

/* What the flags ask us to do to a call, and whether it would hang. */
typedef struct kf_decision {
    int32_t carveout; /* that fits the grid, or KF_DEFAULT */
    bool add_opt_in;
    bool hangs;
} kf_decision;

kf_decision kf_decide(const kf_call_key *key);
bool kf_add_opt_in(kf_seen_function *function);

/* Keeps others from seeing a function while it has a borrowed carve-out, or lends it one. Each
 * hold, and each loan that is true, ends with kf_function_release on the same thread. */
void kf_function_hold(kf_seen_function *function);
bool kf_function_lend(kf_seen_function *function, int32_t carveout);
void kf_function_release(kf_seen_function *function, bool lent);

/* ---- tuning.c ---- */

/* What --tune makes of one launch. */
typedef struct kf_tuned {
    uint32_t marks;     /* KF_MARK_TUNED or KF_MARK_TRIAL; 0 if the launch stays as it is */
    uint32_t sample;    /* for kf_tuning_tell, if it wants the launch's time; else 0 */
    uint32_t arguments; /* as in kf_call */
    int64_t saved_ns;   /* by the winner, if it runs */
    bool is_left_alone; /* now and from now on */
    kf_launch launch;   /* with marks */
    struct tuning *of;
} kf_tuned;

/* `parameters` may be NULL. */
kf_tuned kf_tuning_step(const kf_seen_function *function, const kf_call_key *key,
                        void *const *parameters, int32_t fitted_carveout);
void kf_tuning_refused(const kf_tuned *tuned, int32_t error);
void kf_tuning_tell(uint32_t sample, int64_t ns);

/* Times can't be matched to launches, so no more trials are made. */
void kf_tuning_lose_times(void);

/* Whether it has asked for a time since the last call. */
bool kf_tuning_awaits_times(void);

/* Writes what is new to the trace and the cache. One thread at a time. */
void kf_tuning_save(void);

/* ---- graphs.c ---- */

void kf_on_graph_call(uint32_t id, const kf_api_event *event, kf_work *work);

/* Each node of a graph of the history. */
void kf_graph_suspect(void *graph, kf_fault *fault);

/* Adds the graphs' launches so far to the records of their nodes. */
void kf_graphs_settle(void);

/* ---- dispatch.c ---- */

/* Any driver call of calls.h. */
void kf_on_driver_call(uint32_t id, const kf_api_event *event, kf_work *work);

#endif
