/* The online tuner: a learner for each size class that the program has visited. */
#include "tune/online.h"

#include "model/error.h"
#include "model/rules.h"
#include "tune/events.h"
#include "tune/job.h"

#include <stdlib.h>
#include <string.h>

#define CLASSES (2 * 64 + 2) /* with KF_NO_ITEMS first */
#define STATE_FLOOR KF_SIZE_TO(kf_online_state, planned_us)

struct kf_online {
    kf_learner *learner; /* of the last step */
    bool lap_is_open;
    struct CUstream_st *stream; /* of the open lap */
    uint64_t launches, timed_launches;
    uint64_t points;       /* of the extent, or 0 */
    int64_t prepared_smem; /* the most that the function is known to be opted in to */

    const kf_function *function;
    kf_lap_clock clock;
    kf_tune_job job; /* owns its tag and cache_folder */
    kf_learner *learners[CLASSES];
};

static bool own_text(const char **text)
{
    return !*text || (*text = strdup(*text));
}

kf_status kf_online_make(const kf_function *function, const kf_tune_job *job, kf_lap_clock clock,
                         kf_online **out, kf_error *error)
{
    kf_online *online = malloc(sizeof *online);
    if (!online)
        return KF_FAIL(error, KF_ERR_MEMORY, "out of memory");
    *online = (kf_online){.function = function, .clock = clock, .job = *job};
    online->points = (uint64_t)kf_volume(job->tuning.extent);
    bool has_tag = own_text(&online->job.tuning.tag);
    if (!own_text(&online->job.tuning.cache_folder) || !has_tag) {
        kf_online_destroy(online);
        return KF_FAIL(error, KF_ERR_MEMORY, "out of memory");
    }
    *out = online;
    return KF_OK;
}

kf_status kf_online_create(const kf_function *function, const kf_wishes *wishes,
                           const kf_tuning *tuning, kf_online **out, kf_error *error)
{
    if (!out)
        return KF_FAIL(error, KF_ERR_ARGUMENT, "`out` is NULL");
    *out = NULL;
    kf_tune_job job;
    kf_status status = kf_job_read(function, wishes, tuning, &job, error);
    return status == KF_OK ? kf_online_make(function, &job, kf_event_clock(function), out, error)
                           : status;
}

void kf_online_destroy(kf_online *online)
{
    if (!online)
        return;
    for (size_t i = 0; i < CLASSES; i++)
        kf_learner_free(online->learners[i]);
    free((char *)online->job.tuning.tag);
    free((char *)online->job.tuning.cache_folder);
    free(online);
}

static void close_lap(kf_online *online, bool launched)
{
    online->lap_is_open = false;
    online->timed_launches += launched;
    kf_learner_finish(online->learner, online->stream, launched);
}

static kf_status change_class(kf_online *online, uint64_t items, kf_error *error)
{
    kf_learner **learner = &online->learners[kf_size_class(items) + 1];
    online->job.wishes.items = items;
    kf_status status =
        *learner ? KF_OK
                 : kf_learner_new(&online->job, &online->clock, online->learner, learner, error);
    if (status == KF_OK)
        online->learner = *learner;
    return status;
}

static void write_launch(const kf_online *online, int32_t index, uint64_t items, kf_launch *out)
{
    const kf_candidate *candidate = &online->learner->space.candidates[index];
    if (out->size == sizeof *out)
        *out = candidate->launch;
    else
        kf_sized_write(out, &candidate->launch, sizeof *out);
    if (!online->points)
        out->grid.x = kf_candidate_grid(candidate, items);
}

kf_status kf_online_begin(kf_online *online, uint64_t items, struct CUstream_st *stream,
                          kf_launch *out, kf_error *error)
{
    if (!online || !out || (out->size != sizeof *out && !kf_sized_writable(out, KF_LAUNCH_FLOOR)))
        return KF_FAIL(error, KF_ERR_ARGUMENT, "give a tuner, and a launch from KF_LAUNCH_INIT");
    if (online->lap_is_open)
        close_lap(online, false);
    if (online->points)
        items = online->points;
    if (items == 0) {
        kf_launch nothing = kf_launch_of_nothing();
        kf_sized_write(out, &nothing, sizeof nothing);
        return KF_OK;
    }
    kf_learner *learner = online->learner;
    if (!learner || items < learner->low_items || items > learner->high_items) {
        kf_status status = change_class(online, items, error);
        if (status != KF_OK)
            return status;
        learner = online->learner;
    }

    int32_t index = learner->best;
    if (learner->rest) {
        learner->rest--;
    } else {
        online->stream = stream;
        index = kf_learner_step(learner, items, stream, &online->lap_is_open);
    }
    online->launches++;
    write_launch(online, index, items, out);
    if (out->dynamic_smem <= online->prepared_smem || !online->function)
        return KF_OK;
    kf_status status = kf_function_prepare(online->function, out, error);
    if (status == KF_OK)
        online->prepared_smem = out->dynamic_smem;
    return status;
}

void kf_online_end(kf_online *online)
{
    if (online && online->lap_is_open)
        close_lap(online, true);
}

kf_status kf_online_launch(kf_online *online, uint64_t items, void **args,
                           struct CUstream_st *stream, kf_error *error)
{
    kf_launch launch = KF_LAUNCH_INIT;
    kf_status status = kf_online_begin(online, items, stream, &launch, error);
    if (status != KF_OK)
        return status;
    status = kf_function_launch(online->function, &launch, stream, args, error);
    if (!online->lap_is_open)
        return status;
    close_lap(online, status == KF_OK);
    if (status == KF_OK)
        return status;
    /* The program must not lose its step to an experiment. */
    write_launch(online, online->learner->best, items, &launch);
    return kf_function_launch(online->function, &launch, stream, args, error);
}

kf_status kf_online_query(const kf_online *online, kf_online_state *out)
{
    if (!online || !kf_sized_writable(out, STATE_FLOOR))
        return KF_ERR_ARGUMENT;
    const kf_learner *learner = online->learner;
    kf_online_state state = {.settled = learner && !learner->search,
                             .launches = online->launches,
                             .timed_launches = online->timed_launches,
                             .time_us = learner ? learner->choice.time_us : KF_UNKNOWN,
                             .planned_us = learner ? learner->choice.planned_us : KF_UNKNOWN};
    for (size_t i = 0; i < CLASSES; i++)
        state.searches += online->learners[i] ? online->learners[i]->searches : 0;
    kf_sized_write(out, &state, sizeof state);
    return KF_OK;
}
