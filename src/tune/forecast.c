#include "tune/forecast.h"

#include "model/rules.h"

#include <math.h>
#include <stdlib.h>

enum { FEATURES = 9 };

/* Standard deviations: of the trend among like launches, and of what one has to itself. */
#define TREND 0.2
#define ROUGHNESS 0.04

typedef struct point {
    double features[FEATURES];
    double prior, mean, variance;
    double doubt;        /* when it was expected */
    int32_t observation; /* its number, once expected */
    float *weights;      /* its row of the Cholesky factor */
} point;

struct kf_forecast {
    int32_t count, observations;
    int32_t observed;
    double squared_surprises;
    float *weights;
    point points[];
};

/* Each is scaled so that launches a distance of 1 apart tend to take much the same time. */
static void describe(const kf_candidate *candidate, double *feature)
{
    const kf_launch *launch = &candidate->launch;
    double threads = (double)kf_volume(launch->block);
    *feature++ = log2(threads) * 0.6;
    *feature++ = log2(candidate->threads_at_once) * 0.7;
    *feature++ = log2(candidate->load) * 1.5;
    *feature++ = candidate->l1_bytes / 65536.0 * 0.7;
    *feature++ = log2(fmin(launch->block.x, 4 * KF_WARP)) * 0.3;
    *feature++ = (launch->block.x % KF_WARP != 0) * 0.2;
    *feature++ = log2(launch->block.z) * 0.15;
    *feature++ = (launch->cluster.x ? 2 + log2(launch->cluster.x) : 0) * 0.15;
    *feature = log2(candidate->blocks_per_sm) * 0.4;
}

/* Few threads hide little latency, the busiest SM sets the time, and a block is slow to start. */
static double prior_of(const kf_candidate *candidate)
{
    double threads = (double)kf_volume(candidate->launch.block);
    return -0.4 * log(candidate->threads_at_once) + 0.2 * log(candidate->load) +
           0.2 * log(fmax(256 / threads, 1));
}

static double covariance(const point *a, const point *b)
{
    double squares = 0;
    for (int i = 0; i < FEATURES; i++)
        squares += (a->features[i] - b->features[i]) * (a->features[i] - b->features[i]);
    /* Matern 3/2: timings are far from smooth. */
    double distance = sqrt(3 * squares);
    return TREND * TREND * (1 + distance) * exp(-distance) + (a == b) * ROUGHNESS * ROUGHNESS;
}

kf_forecast *kf_forecast_new(const kf_space *space)
{
    size_t count = (size_t)space->count, row = (size_t)kf_min(space->count, KF_MAX_OBSERVATIONS);
    kf_forecast *forecast = malloc(sizeof *forecast + count * sizeof(point));
    float *weights = calloc(count * row, sizeof *weights);
    if (!forecast || !weights) {
        free(forecast);
        free(weights);
        return NULL;
    }
    forecast->count = space->count;
    forecast->weights = weights;
    for (size_t i = 0; i < count; i++) {
        point *p = &forecast->points[i];
        describe(&space->candidates[i], p->features);
        p->prior = prior_of(&space->candidates[i]);
        p->weights = weights + i * row;
    }
    kf_forecast_clear(forecast);
    return forecast;
}

void kf_forecast_free(kf_forecast *forecast)
{
    if (forecast)
        free(forecast->weights);
    free(forecast);
}

void kf_forecast_clear(kf_forecast *forecast)
{
    forecast->observations = 0;
    forecast->observed = 0;
    forecast->squared_surprises = 0;
    for (point *p = forecast->points; p < forecast->points + forecast->count; p++) {
        p->mean = p->prior;
        p->variance = covariance(p, p);
    }
}

void kf_forecast_expect(kf_forecast *forecast, int32_t candidate)
{
    point *seen = &forecast->points[candidate];
    int32_t n = seen->observation = forecast->observations++;
    seen->doubt = sqrt(seen->variance);
    for (point *p = forecast->points; p < forecast->points + forecast->count; p++) {
        double shared = covariance(p, seen);
        for (int32_t i = 0; i < n; i++)
            shared -= (double)p->weights[i] * seen->weights[i];
        p->weights[n] = (float)(shared / seen->doubt);
        p->variance = fmax(p->variance - (double)p->weights[n] * p->weights[n], 0);
    }
}

double kf_forecast_observe(kf_forecast *forecast, int32_t candidate, double log_time)
{
    const point *seen = &forecast->points[candidate];
    /* The prior has no unit, so the first time only sets its level. */
    double shift = forecast->observed ? 0 : log_time - seen->mean;
    double surprise = (log_time - shift - seen->mean) / seen->doubt;
    /* One very slow launch, which may have been interrupted, must not condemn all near it. */
    double believed = fmin(surprise, 3);
    forecast->observed++;
    forecast->squared_surprises += believed * believed;
    for (point *p = forecast->points; p < forecast->points + forecast->count; p++)
        p->mean += shift + believed * p->weights[seen->observation];
    return surprise;
}

double kf_forecast_hope(const kf_forecast *forecast, int32_t candidate, double doubts)
{
    const point *p = &forecast->points[candidate];
    /* A kernel that has held surprises will hold more, and a tame one few. */
    double wildness = (forecast->squared_surprises + 4) / (forecast->observed + 4);
    return p->mean - doubts * sqrt(p->variance * wildness);
}
