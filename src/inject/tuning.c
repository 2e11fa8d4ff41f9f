/* --tune: a race for each kernel, block and size of grid that the program launches often. */
#include "base/hash.h"
#include "formats/size_class.h"
#include "inject/recorder.h"
#include "os/thread.h"
#include "tune/alternatives.h"
#include "tune/cache.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_TUNINGS 20000
#define MAX_RACES 4096
#define MAX_GROUPS 32            /* of arguments, for launches that are otherwise alike */
#define SMALL_INTEGERS (1 << 23) /* below any normal float */

typedef struct racing {
    kf_race race;
    struct {
        kf_launch own, other; /* all 0 until there is one */
    } examples[KF_RACE_CANDIDATES];
    bool has_turned;
} racing;

typedef struct tuning {
    kf_link link;
    struct tuning_key {
        kf_seen_kernel *kernel;
        kf_seen_image *image;
        kf_launch alike;
        uint64_t arguments; /* as in kf_call */
    } key;
    _Atomic bool is_met, is_decided; /* the cache has been asked; whether it gets a race */
    _Atomic int64_t launches;        /* until it is decided */
    _Atomic int64_t sightings;       /* of its arguments, likewise */
    /* Of one with no arguments, about those that have them. */
    _Atomic bool ignores_arguments;
    _Atomic int32_t groups;
    _Atomic uint32_t latest_arguments;

    kf_mutex lock;
    char tag[sizeof "kernfit run 01234567"];
    kf_kernel kernel; /* with the driver's own limit on a block */
    const kf_proof *proof;
    kf_launch first;
    racing *racing;  /* NULL before it starts, and if there is nothing to race */
    uint32_t number; /* of the race */
    int32_t stored;  /* trials that the cache has */
    bool is_listed, was_refused;
    _Atomic bool has_news;
    kf_tuning_result result;
    struct tuning *earlier;
} tuning;

static kf_map tunings;
static _Atomic int32_t tuning_count;
static _Atomic(tuning *) latest, races[MAX_RACES];
static _Atomic uint32_t race_count;
static _Atomic bool awaits_times, has_lost_times;

/* ---- The cache ---- */

static void warn(const char *message, void *user)
{
    (void)user;
    kf_notice("%s", message);
}

static kf_tune_job job_of(const tuning *of)
{
    const kf_launch *own = &of->first;
    kf_tune_job job = {.gpu = of->key.kernel->key.gpu->gpu,
                       .kernel = of->kernel,
                       .wishes = KF_WISHES_INIT,
                       .tuning = KF_TUNING_INIT,
                       .code_hash = of->key.kernel->code_hash,
                       .driver_file = kf_driver->file};
    job.tuning.tag = of->tag;
    job.tuning.warning = warn;
    job.wishes.block = own->block;
    job.wishes.dynamic_smem = own->dynamic_smem;
    job.wishes.carveout = own->carveout;
    job.wishes.extent_dims = 3;
    job.wishes.extent[0] = (uint64_t)own->grid.x * own->block.x;
    job.wishes.extent[1] = (uint64_t)own->grid.y * own->block.y;
    job.wishes.extent[2] = (uint64_t)own->grid.z * own->block.z;
    return job;
}

/* ---- With the tuning's lock held ---- */

static void announce(tuning *of)
{
    of->has_news = true;
    if (of->is_listed)
        return;
    of->is_listed = true;
    of->earlier = latest;
    while (!atomic_compare_exchange_weak(&latest, &of->earlier, of))
        continue;
}

static void take_standing(tuning *of)
{
    const kf_race *race = &of->racing->race;
    const kf_standing *now = &race->standing;
    kf_tuning_result *result = &of->result;
    result->outcome = now->is_short               ? KF_TUNING_SHORT
                      : now->winner != KF_UNKNOWN ? KF_TUNING_FASTER
                                                  : KF_TUNING_NO_GAIN;
    result->is_over = now->is_over;
    if (result->outcome == KF_TUNING_FASTER && of->racing->examples[now->winner].own.size) {
        result->launch = of->racing->examples[now->winner].own;
        result->best = of->racing->examples[now->winner].other;
    } else {
        result->best = (kf_launch){0};
    }
    result->own_ns = (int64_t)(now->own_us * 1000);
    result->best_ns = (int64_t)(now->time_us * 1000);
    result->blocks_tried = result->carveout_tried = 0;
    for (const kf_alternative *each = race->alternatives.at;
         each < race->alternatives.at + race->alternatives.count; each++) {
        result->blocks_tried += each->count && each->carveout == KF_DEFAULT;
        result->carveout_tried |= each->count && each->carveout != KF_DEFAULT;
    }
    announce(of);
}

static void start_race(tuning *of, const kf_alternatives *alternatives)
{
    uint32_t number = race_count++;
    if (number >= MAX_RACES || !(of->racing = calloc(1, sizeof *of->racing))) {
        of->result.reason = "too many kernels are being tuned";
        return;
    }
    kf_race_begin(&of->racing->race, alternatives);
    of->stored = of->racing->race.standing.trials;
    of->number = number;
    races[number] = of;
    take_standing(of);
}

static bool may_reshape(const kf_proof *proof)
{
    return proof && kf_proof_freedom(proof).block_sides;
}

static void prove(tuning *of, const kf_seen_function *function)
{
    of->proof = kf_image_proof(of->key.image, of->key.kernel, function->ptx_arch);
    of->ignores_arguments = !may_reshape(of->proof);
    of->result.reason =
        of->proof ? kf_proof_freedom(of->proof).reason : "no PTX was loaded with its machine code";
}

/* Whether launches still take turns, or a winner. */
static bool is_racing(const tuning *of)
{
    return of->racing && !of->was_refused &&
           (!of->result.is_over || of->result.outcome == KF_TUNING_FASTER);
}

static void meet(tuning *of, const kf_seen_function *function, const kf_launch *launch)
{
    kf_alternatives alternatives;
    of->kernel = of->key.kernel->kernel;
    if (function->max_threads < kf_max_threads(&of->key.kernel->key.gpu->gpu, &of->kernel))
        of->kernel.max_threads = function->max_threads;
    of->first = of->result.launch = *launch;
    of->result.arguments = (uint32_t)of->key.arguments;
    snprintf(of->tag, sizeof of->tag, of->key.arguments ? "kernfit run %08" PRIx32 : "kernfit run",
             of->result.arguments);
    kf_tune_job job = job_of(of);
    if (!kf_cache_find_race(&job, &alternatives))
        return;
    of->result.is_resumed = true;
    of->is_decided = true;
    start_race(of, &alternatives);
    /* The cache only suggests: each launch is still held to the proof. */
    if (is_racing(of))
        prove(of, function);
}

static void decide(tuning *of, const kf_seen_function *function, kf_own_launch *own,
                   int64_t mean_ns)
{
    kf_alternatives alternatives;
    of->result.is_over = true;
    of->is_decided = true;
    announce(of);
    prove(of, function);
    if (mean_ns && mean_ns < KF_SHORT_NS) {
        of->result.outcome = KF_TUNING_SHORT;
        return;
    }
    own->proof = of->proof;
    kf_alternatives_list(own, &alternatives);
    bool has_blocks =
        alternatives.count && alternatives.at[alternatives.count - 1].carveout == KF_DEFAULT;
    if (!has_blocks && !of->result.reason)
        of->result.reason = "no other block is proved to cover the same threads";
    if (alternatives.count)
        start_race(of, &alternatives);
}

/* False if the candidate is not proved for this launch. */
static bool launch_of(tuning *of, const kf_own_launch *own, int32_t candidate, kf_launch *other)
{
    if (!kf_alternative_launch(own, &of->racing->race.alternatives.at[candidate], other))
        return false;
    if (!of->racing->examples[candidate].own.size) {
        of->racing->examples[candidate].own = *own->launch;
        of->racing->examples[candidate].other = *other;
        take_standing(of);
    }
    return true;
}

/* One that only an earlier run has tried may still become the winner, after the last launch. */
static void add_earlier_examples(tuning *of, const kf_own_launch *own)
{
    const kf_alternatives *alternatives = &of->racing->race.alternatives;
    for (int32_t i = 0; i < alternatives->count; i++)
        if (alternatives->at[i].count)
            launch_of(of, own, i, &(kf_launch){0});
}

static kf_tuned take_turn(tuning *of, const kf_own_launch *own)
{
    kf_race *race = &of->racing->race;
    if (!of->racing->has_turned && !race->standing.is_over)
        add_earlier_examples(of, own);
    of->racing->has_turned = true;
    kf_turn turn = kf_window_is_open() && !has_lost_times
                       ? kf_race_step(race)
                       : (kf_turn){race->standing.winner, KF_UNKNOWN};
    kf_tuned tuned = {.of = of};
    if (turn.sample != KF_UNKNOWN) {
        tuned.sample = 1 + of->number * KF_RACE_SAMPLES + (uint32_t)turn.sample;
        awaits_times = true;
    }
    if (turn.candidate == KF_UNKNOWN)
        return tuned;
    if (launch_of(of, own, turn.candidate, &tuned.launch)) {
        tuned.marks = tuned.sample ? KF_MARK_TRIAL : KF_MARK_TUNED;
        tuned.saved_ns = tuned.sample ? 0 : of->result.own_ns - of->result.best_ns;
    } else if (tuned.sample) {
        kf_race_decline(race, turn);
        take_standing(of);
    }
    return tuned;
}

/* ---- For the launches ---- */

static tuning *tuning_of(const kf_seen_function *function, const kf_call_key *call,
                         uint32_t arguments, bool may_add)
{
    struct tuning_key key = {call->kernel, function->image, kf_launch_class(call->call.launch),
                             arguments};
    tuning *of = kf_map_find(&tunings, &key, sizeof key);
    if (!of && may_add && tuning_count < MAX_TUNINGS) {
        tuning_count++;
        of = kf_map_get(&tunings, &key, sizeof key, sizeof *of);
    }
    if (of && !of->is_met) {
        kf_mutex_lock(&of->lock);
        if (!of->is_met)
            meet(of, function, &call->call.launch);
        of->is_met = true;
        kf_mutex_unlock(&of->lock);
    }
    return of;
}

/* Sizes, counts and modes set a launch's work, and recur in the next run. Pointers, floats and
 * seeds need not, and are told from them by being large. 0 if there are none. */
static uint32_t hash_small_integers(const kf_seen_function *function, void *const *parameters)
{
    uint32_t words = function->words;
    uint64_t hash = 0;
    for (uint32_t left = parameters ? words | function->double_words : 0; left; left &= left - 1) {
        int at = __builtin_ctz(left);
        uint64_t value = words >> at & 1 ? kf_u32(parameters[at]) : kf_u64(parameters[at]);
        if (value < SMALL_INTEGERS)
            hash = kf_hash_next(hash ^ value << 8, (char)(at + 1));
    }
    return hash ? (uint32_t)(hash ^ hash >> 32) | 1 : 0;
}

/* The best block can depend on the arguments, so those that recur get a race of their own. The
 * others, such as a step's number, share that of `all`. */
static tuning *by_arguments(tuning *all, const kf_seen_function *function, const kf_call_key *key,
                            uint32_t arguments)
{
    tuning *same = tuning_of(function, key, arguments, all->groups < MAX_GROUPS);
    uint32_t before = atomic_exchange(&all->latest_arguments, arguments);
    if (!same || same->is_decided)
        return same ? same : all;
    int64_t seen = ++same->sightings;
    all->groups += seen == 1;
    if (seen > KF_RACE_START &&
        !may_reshape(kf_image_proof(all->key.image, key->kernel, function->ptx_arch))) {
        all->ignores_arguments = true;
        all->launches += seen;
        return all;
    }
    if (seen <= KF_RACE_START && before != arguments && (before || all->is_decided))
        return all;
    same->launches = seen - 1;
    return same;
}

kf_tuned kf_tuning_step(const kf_seen_function *function, const kf_call_key *key,
                        void *const *parameters, int32_t fitted_carveout)
{
    tuning *of = kf_why_not_tuned(&key->kernel->kernel, &key->call)
                     ? NULL
                     : tuning_of(function, key, 0, true);
    if (!of)
        return (kf_tuned){.is_left_alone = true};
    uint32_t arguments = of->ignores_arguments ? 0 : hash_small_integers(function, parameters);
    if (arguments)
        of = by_arguments(of, function, key, arguments);

    kf_mutex_lock(&of->lock);
    kf_own_launch own = {&key->kernel->key.gpu->gpu,
                         &of->kernel,
                         &key->call.launch,
                         of->proof,
                         parameters,
                         fitted_carveout};
    if (!of->is_decided && ++of->launches > KF_RACE_START && kf_window_is_open()) {
        kf_call_key alike = *key;
        alike.call.arguments = of->result.arguments;
        const kf_record *record = kf_map_find(&kf_records, &alike, sizeof alike);
        decide(of, function, &own, record ? record->mean_ns : 0);
    }
    kf_tuned tuned = is_racing(of) ? take_turn(of, &own)
                                   : (kf_tuned){.is_left_alone = of->is_decided && !arguments};
    tuned.arguments = of->result.arguments;
    kf_mutex_unlock(&of->lock);
    return tuned;
}

void kf_tuning_refused(const kf_tuned *tuned, int32_t error)
{
    tuning *of = tuned->of;
    char label[KF_SHORT_NAME_SIZE];
    kf_mutex_lock(&of->lock);
    of->was_refused = true;
    kf_mutex_unlock(&of->lock);
    kf_notice("a launch of %s that --tune had changed failed with error %d, so its later ones stay "
              "as they are",
              kf_label(of->key.kernel->name, label), error);
}

void kf_tuning_tell(uint32_t sample, int64_t ns)
{
    tuning *of = races[(sample - 1) / KF_RACE_SAMPLES];
    kf_mutex_lock(&of->lock);
    if (kf_race_tell(&of->racing->race, (int32_t)((sample - 1) % KF_RACE_SAMPLES),
                     (double)ns / 1000))
        take_standing(of);
    kf_mutex_unlock(&of->lock);
}

void kf_tuning_lose_times(void)
{
    has_lost_times = true;
}

bool kf_tuning_awaits_times(void)
{
    return atomic_exchange(&awaits_times, false);
}

static void save(tuning *of)
{
    static kf_race race; /* one thread at a time saves */
    kf_mutex_lock(&of->lock);
    bool stores = of->racing && of->racing->race.standing.trials > of->stored;
    kf_tuning_result result = of->result;
    if (stores) {
        race = of->racing->race;
        of->stored = race.standing.trials;
    }
    of->has_news = false;
    kf_mutex_unlock(&of->lock);
    kf_trace_tuning(of->key.kernel, &result);
    if (stores) {
        kf_tune_job job = job_of(of);
        kf_cache_store_race(&job, &race);
    }
}

void kf_tuning_save(void)
{
    if (has_lost_times)
        kf_notice("--tune stopped its search, as CUPTI gave several launches one number");
    for (tuning *each = latest; each; each = each->earlier)
        if (each->has_news)
            save(each);
}
