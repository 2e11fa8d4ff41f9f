/* A driver and its two tools in one library, for an RTX 3090 that runs nothing. It lets the tests
 * reach what needs no GPU, or a GPU that we lack: files, processes, signals, limits and hangs. */
#ifndef KF_TESTS_AUDIT_FAKE_H
#define KF_TESTS_AUDIT_FAKE_H

#include "inject/cupti_api.h"

#include <stdbool.h>

typedef struct fake_function {
    const char *name;
    int regs;
    _Atomic int opt_in;
    _Atomic int carveout;
    _Atomic int ran_with_carveout;
    _Atomic int smem_mode;
    /* For one thread at a time. */
    uint64_t (*takes_ns)(kf_geometry geometry, int carveout); /* may be NULL */
    int ptx_arch, max_threads;
    int refuses_over; /* threads, though no attribute says so */
    void **parameters;
    kf_geometry ran; /* only with `takes_ns` */
    char library;
} fake_function;

/* clang-format off */
#define FAKE_FUNCTION(name, regs) {name, regs, 49152, -1, -1, 0, NULL, 75, 1024, 1024, NULL, {{0}, {0}, 0}, 0}
/* clang-format on */

/* Each makes the callbacks that CUPTI would. */
void fake_init(void);
void fake_set_arch(int arch); /* 70 for 7.0; its other figures stay */
void fake_load(const char *path);
void fake_unload(void);
/* As a runtime of CUDA 13 gets a kernel. The image's memory is then used for something else. */
void fake_load_library(const char *path, fake_function *function);
void fake_get_kernel(fake_function *function, const fake_function *loaded); /* from its library */
void fake_unload_library(fake_function *function);
int fake_launch(fake_function *function, kf_geometry geometry, bool cooperative);
int fake_launch_ex(fake_function *function, kf_geometry geometry, kf_cu_launch_attribute attribute);
/* A launch that the runtime refuses with error 9, without asking the driver. */
void fake_refuse_in_runtime(uint32_t id, const char *symbol, kf_geometry geometry);
void fake_set(fake_function *function, int attribute, int value);
int fake_get(fake_function *function, int attribute);

/* The next launch crashes, or never ends. Any later call in the context learns of a crash. */
void fake_crash_next(void);
void fake_run_for_ever(void);
void fake_use_stream(kf_cu_stream chosen);

/* Gives all later calls of this thread one correlation number, as CUPTI does once a callback has
 * been disabled on entry to its own call. */
void fake_stick(void);

/* A kernel's time then comes before its launch has returned. */
void fake_report_early(void);

/* From now on no kernel's time is reported before the last flush. */
void fake_hold_times(void);
void fake_set_block_ns(unsigned ns); /* for a function with no `takes_ns` */

/* `id` is a call whose first argument is the stream in use, or is not read. It takes `ns`. */
int fake_call(uint32_t id, const char *name, long ns);

/* False if tunable.c has no such step. */
bool take_tuning_step(const char *name, const char *value);

/* For program.py. */
int fake_launch_add(unsigned grid, unsigned threads);
void fake_launch_add_from_thread(const char *thread_name, unsigned threads);

int cuptiSubscribe(void **subscriber, kf_tool_callback callback, void *user);

#endif
