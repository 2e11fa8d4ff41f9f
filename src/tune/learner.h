/* The online policy for one size class: which launch each step takes, and which steps are timed.
 * It reaches the GPU only through a kf_lap_clock. */
#ifndef KF_TUNE_LEARNER_H
#define KF_TUNE_LEARNER_H

#include "tune/cache.h"
#include "tune/search.h"

/* Times laps on a stream without waiting. A lap starts as NULL, and is the clock's to fill. */
typedef struct kf_lap_clock {
    void *self;
    /* False under stream capture. No other call is then made for that step. */
    bool (*usable)(void *self, struct CUstream_st *stream);
    bool (*idle)(void *self, struct CUstream_st *stream); /* all its work is done */
    bool (*start)(void *self, void **lap, struct CUstream_st *stream);
    bool (*stop)(void *self, void *lap, struct CUstream_st *stream);
    /* Microseconds; 0 if the lap is still running, and negative if it will never be known. */
    double (*read)(void *self, void *lap);
    void (*release)(void *self, void *lap);
} kf_lap_clock;

/* A round of the search, with the reference before, between and after each pair. */
#define KF_MAX_LAPS (KF_MAX_ROUND + KF_MAX_ROUND / 2 + 1)

typedef struct kf_lap {
    void *handle;
    int32_t candidate;
    bool is_reference;
    double items;
    double time_us; /* 0 until it is read; negative if its launch failed */
} kf_lap;

typedef struct kf_learner {
    uint64_t low_items, high_items; /* the counts that it serves */
    uint32_t rest;                  /* steps to go before kf_learner_step is due */
    int32_t best;
    kf_space space;

    kf_tune_job job;
    const kf_lap_clock *clock;
    kf_search *search; /* NULL once settled */
    int32_t reference; /* what the search measures others against */
    double unit_us;    /* its time, in which the search is told of all others */

    kf_lap laps[KF_MAX_LAPS];
    int32_t lap_count, laps_run, laps_read;
    int32_t idle_steps; /* in a row, of those that were to be timed */

    double usual_us, usual_items; /* of the best launch when it settled; usual_us may be 0 */
    double tolerance;             /* the factor that counts as a drift */
    int32_t searches;
    bool has_news; /* `choice` is not in the cache */
    kf_choice choice;
} kf_learner;

/* For the job's items. It settles at once on what the cache holds, and else searches, starting from
 * `earlier`, which may be NULL. `clock` must outlive it. */
kf_status kf_learner_new(const kf_tune_job *job, const kf_lap_clock *clock,
                         const kf_learner *earlier, kf_learner **out, kf_error *error);

/* Writes its news to the cache. Accepts NULL. */
void kf_learner_free(kf_learner *learner);

/* For a step when `rest` is 0. Returns the candidate to launch, and whether its lap has started: if
 * so, call kf_learner_finish after the launch. */
int32_t kf_learner_step(kf_learner *learner, uint64_t items, struct CUstream_st *stream,
                        bool *timed);
void kf_learner_finish(kf_learner *learner, struct CUstream_st *stream, bool launched);

#endif
