/* Times trials on the GPU, with events. */
#ifndef KF_TUNE_STOPWATCH_H
#define KF_TUNE_STOPWATCH_H

#include "driver/function.h"
#include "tune/offline.h"

/* Start it with these two set and the rest zero. Both must outlive it. */
typedef struct kf_stopwatch {
    const kf_function *function;
    const kf_tuning *tuning;

    kf_cu_module module;
    kf_cu_function delay;
    kf_cu_event events[2 * KF_MAX_ROUND];
    double host_us; /* that queueing a launch took last time */
} kf_stopwatch;

/* It touches the driver only from the first trial on. */
kf_timing_source kf_stopwatch_source(kf_stopwatch *watch);
void kf_stopwatch_close(kf_stopwatch *watch);

#endif
