/* The life of the injected library: the driver starts it, a thread saves the trace, and it ends
 * with the process. */
#include "inject/python.h"
#include "inject/recorder.h"
#include "os/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#define SAVE_EVERY_NS 250000000
#define TICK_NS 20000000 /* of --time */

KF_HOT_DATA uint32_t kf_modes;
const kf_cuda_api *kf_driver;
_Atomic int64_t kf_unfinished;

static _Atomic bool recording;
static _Thread_local struct {
    bool inside;
    int program_errno;
} callback;

static pthread_mutex_t gathering = PTHREAD_MUTEX_INITIALIZER;
static bool tools_stopped;

bool kf_is_recording(void)
{
    return atomic_load_explicit(&recording, memory_order_relaxed);
}

bool kf_callback_begin(void)
{
    if (callback.inside || !kf_is_recording())
        return false;
    callback.inside = true;
    callback.program_errno = errno;
    return true;
}

void kf_callback_end(void)
{
    errno = callback.program_errno;
    callback.inside = false;
}

static void gather(bool last)
{
    pthread_mutex_lock(&gathering);
    if (!tools_stopped) {
        if (kf_modes & KF_MODE_TIME)
            kf_timing_gather(last);
        if (kf_modes & KF_MODE_TOUCHED)
            kf_touched_gather(last);
    }
    tools_stopped |= last;
    pthread_mutex_unlock(&gathering);
    kf_graphs_settle();
}

static void save_tunings(void)
{
    kf_held_signals held;
    if (!(kf_modes & KF_MODE_TUNE))
        return;
    pthread_mutex_lock(&gathering);
    kf_signals_hold(&held);
    kf_tuning_save();
    kf_signals_release(&held);
    pthread_mutex_unlock(&gathering);
}

void kf_save(void)
{
    gather(false);
    save_tunings();
    kf_trace_update(false);
}

static bool tick(bool last)
{
    pthread_mutex_lock(&gathering);
    bool wants_times = kf_modes & KF_MODE_TIME && kf_sample_tick(last);
    pthread_mutex_unlock(&gathering);
    return kf_tuning_awaits_times() || wants_times;
}

static void *keep_saving(void *unused)
{
    int64_t pause = kf_modes & KF_MODE_TIME ? TICK_NS : SAVE_EVERY_NS;
    for (int64_t saved = kf_now(); kf_is_recording();) {
        nanosleep(&(struct timespec){.tv_nsec = kf_min(pause, kf_window_tick())}, NULL);
        if (tick(false))
            gather(false);
        if (kf_now() - saved >= SAVE_EVERY_NS) {
            saved = kf_now();
            kf_save();
            kf_records_prepare();
        }
    }
    return unused;
}

static void start_saving(void)
{
    kf_thread thread;
    kf_window_tick();
    kf_records_prepare();
    if (!kf_thread_start(&thread, keep_saving, NULL))
        kf_notice("can't start a thread: counts are saved only at exit");
    else
        pthread_detach(thread);
}

/* CUDA doesn't work in the child of a process that has started it, so there is nothing to record,
 * and our locks may have been copied while held. */
static void after_fork(void)
{
    if (atomic_exchange(&recording, false))
        kf_trace_abandon();
}

/* Runs while the driver and the tools are still whole. Like `finish`, it does nothing if a signal
 * handler calls exit in the middle of a callback, which may hold our locks. */
static void stop_tools(void)
{
    if (!kf_callback_begin())
        return;
    kf_unfinished += kf_await_launches(NULL);
    gather(true);
    save_tunings();
    tick(true);
    kf_callback_end();
}

/* Runs after the program's exit handlers, which can launch too. */
__attribute__((destructor)) static void finish(void)
{
    if (!atomic_exchange(&recording, false) || callback.inside)
        return;
    kf_graphs_settle();
    kf_trace_update(true);
}

static bool start_tool(void)
{
    kf_error error;
    if (kf_cuda_symbols(&kf_driver, &error) == KF_OK)
        return kf_modes & KF_MODE_TOUCHED ? kf_touched_start() : kf_cupti_start();
    kf_notice("%s. The program runs unwatched", error.message);
    return false;
}

static void start(void)
{
    const char *prefix = getenv(KF_ENV_PREFIX), *modes = getenv(KF_ENV_MODES);
    if (!prefix || !modes) {
        kf_notice("this library works only under `kernfit run`, so nothing is recorded");
        return;
    }
    kf_modes = (uint32_t)strtoul(modes, NULL, 10);
    kf_trace_open(prefix);
    kf_python_stack((kf_python_frame[KF_PYTHON_DEPTH]){0}); /* to learn of this thread */
    recording = true;
    pthread_atfork(NULL, NULL, after_fork);

    if (start_tool()) {
        atexit(stop_tools);
        start_saving();
    } else {
        kf_trace_remark("unwatched", NULL);
    }
}

/* The driver calls this from cuInit. It always reports success, as the program must run. */
KF_API int InitializeInjection(void);

int InitializeInjection(void)
{
    static atomic_flag started = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&started))
        start();
    return 1;
}
