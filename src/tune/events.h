/* Timing with the driver's events, in a function's context. */
#ifndef KF_TUNE_EVENTS_H
#define KF_TUNE_EVENTS_H

#include "tune/learner.h"

kf_lap_clock kf_event_clock(const kf_function *function);

#endif
