/* A forecast of every candidate's time from those timed so far: a Gaussian process over what the
 * model knows of a launch. Times are logarithms. */
#ifndef KF_TUNE_FORECAST_H
#define KF_TUNE_FORECAST_H

#include "tune/space.h"

#define KF_MAX_OBSERVATIONS 160

typedef struct kf_forecast kf_forecast;

/* NULL if memory ran out. */
kf_forecast *kf_forecast_new(const kf_space *space);
void kf_forecast_free(kf_forecast *forecast);

/* Forgets all observations. */
void kf_forecast_clear(kf_forecast *forecast);

/* Says that a candidate will be timed, which alone lessens the doubt about those like it. Once for
 * each candidate, up to KF_MAX_OBSERVATIONS in all. */
void kf_forecast_expect(kf_forecast *forecast, int32_t candidate);

/* Its time, in the order of kf_forecast_expect; some may be left out. Returns by how many standard
 * deviations that was above the forecast. */
double kf_forecast_observe(kf_forecast *forecast, int32_t candidate, double log_time);

/* The forecast, less `doubts` standard deviations. Before any observation it only orders. */
double kf_forecast_hope(const kf_forecast *forecast, int32_t candidate, double doubts);

#endif
