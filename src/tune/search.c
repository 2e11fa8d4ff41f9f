/* First a survey: one time each for the candidates that the forecast can't rule out. Then a race:
 * more times, interleaved, for those that noise does not tell from the leader. What the race leaves
 * of its allowance goes to candidates that the survey passed over. */
#include "tune/search.h"

#include "model/rules.h"
#include "tune/forecast.h"
#include "tune/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Times are logarithms here, so these are shares of a launch's time. */
#define WORTH_HAVING 0.005 /* a smaller gain is a tie */
#define USUAL_NOISE 0.01   /* of one time, until it is measured */
#define LEAST_NOISE 0.002
#define LOUD_NOISE 0.05
#define WILD_GAP 0.25
#define CLOSE 0.04
#define DRIFT 0.1
#define INTERRUPTED 0.08 /* one launch of a kernel with uneven work can differ by less */

/* What a search may cost on a quiet GPU, where timing every candidate once costs 1. */
#define PASSES 1.58

/* In standard deviations. */
#define SURVEY_DOUBTS 2.5
#define RACE_DOUBTS 2.5
#define LUCK_DOUBTS 1.5
#define SURE_DOUBTS 4.0
#define PROOF_DOUBTS 2.5
#define SUSPICIOUS 3.0

enum { MAX_SAMPLES = 24, MAX_GAPS = 63, MAX_RESTARTS = 3, PLANNED = 0 };

/* Real kernels have narrow optima that no forecast foresees, so a few times settle nothing. */
enum { SURVEY_BEFORE_RACE = 12, SURVEY_IN_ALL = 32 };

typedef struct record {
    double samples[MAX_SAMPLES];
    double time;
    int32_t count;
    bool asked, dropped;
    bool suspicious; /* its one time was far above a hopeful forecast */
} record;

struct kf_search {
    const kf_space *space;
    kf_forecast *forecast;
    int32_t hint, most;
    int32_t suggested; /* by CUDA; PLANNED if none is */
    int32_t second;    /* to be timed, after the planner's choice */
    int32_t surveyed, raced, race_rounds, restarts;
    double gaps[MAX_GAPS]; /* between successive times of one candidate */
    int32_t gap_count;
    double noise;
    double spent_us; /* the sum of all times told */
    record records[];
};

kf_search *kf_search_new(const kf_space *space, int32_t hint, int32_t most)
{
    kf_search *search = calloc(1, sizeof *search + (size_t)space->count * sizeof(record));
    if (!search)
        return NULL;
    search->space = space;
    search->hint = hint;
    search->most = most;
    for (int32_t i = 0; i < space->count; i++)
        if (space->candidates[i].flags & KF_ROW_SUGGESTED)
            search->suggested = i;
    search->noise = USUAL_NOISE;
    search->forecast = kf_forecast_new(space);
    if (search->forecast)
        return search;
    free(search);
    return NULL;
}

void kf_search_free(kf_search *search)
{
    if (search)
        kf_forecast_free(search->forecast);
    free(search);
}

/* ---- Estimates ---- */

static bool is_timed(const record *r)
{
    return r->count && !r->dropped;
}

/* With `doubts` standard errors added to each time. KF_UNKNOWN if none is timed. */
static int32_t fastest(const kf_search *search, double doubts)
{
    int32_t best = KF_UNKNOWN;
    double least = INFINITY;
    for (int32_t i = 0; i < search->space->count; i++) {
        const record *r = &search->records[i];
        double time = is_timed(r) ? r->time + doubts * search->noise / sqrt(r->count) : INFINITY;
        if (time < least) {
            least = time;
            best = i;
        }
    }
    return best;
}

static int32_t leader(const kf_search *search)
{
    return fastest(search, 0);
}

/* The standard error of the difference of two times. */
static double doubt(const kf_search *search, const record *a, const record *b)
{
    return search->noise * sqrt(1.0 / a->count + 1.0 / b->count);
}

/* Other work only ever adds time, so the mean leaves out what is far above the median. */
static double robust_mean(const record *r, double noise)
{
    double sorted[MAX_SAMPLES], sum = 0;
    memcpy(sorted, r->samples, (size_t)r->count * sizeof *sorted);
    kf_median(sorted, r->count);
    double most = sorted[(r->count - 1) / 2] + fmax(2 * SURE_DOUBTS * noise, INTERRUPTED);
    int32_t kept = 0;
    while (kept < r->count && sorted[kept] <= most)
        sum += sorted[kept++];
    return sum / kept;
}

static void measure_noise(kf_search *search, double gap)
{
    if (search->gap_count == MAX_GAPS)
        return;
    search->gaps[search->gap_count++] = fabs(gap);
    /* The median gap of a normal variable is 0.954 deviations. A few gaps prove little. */
    double measured = kf_median(search->gaps, search->gap_count) / 0.954;
    double weight = search->gap_count / (search->gap_count + 2.0);
    search->noise = fmax(weight * measured + (1 - weight) * USUAL_NOISE, LEAST_NOISE);
}

/* Returns whether the forecast was hopeful, and the time far above it. */
static bool observe(kf_search *search, int32_t candidate, double time)
{
    int32_t best = leader(search);
    bool hopeful = best != KF_UNKNOWN &&
                   kf_forecast_hope(search->forecast, candidate, 1) < search->records[best].time;
    return kf_forecast_observe(search->forecast, candidate, time) > SUSPICIOUS && hopeful;
}

void kf_search_tell(kf_search *search, int32_t candidate, double time_us)
{
    record *r = &search->records[candidate];
    double time = log(time_us);
    if (r->count == MAX_SAMPLES)
        return;
    if (r->count)
        measure_noise(search, time - r->samples[r->count - 1]);
    else
        r->suspicious = observe(search, candidate, time);
    search->spent_us += time_us;
    r->samples[r->count++] = time;
    r->time = robust_mean(r, search->noise);
}

void kf_search_drop(kf_search *search, int32_t candidate)
{
    search->records[candidate].dropped = true;
}

kf_estimate kf_search_estimate(const kf_search *search, int32_t candidate)
{
    const record *r = &search->records[candidate];
    if (!is_timed(r))
        return (kf_estimate){r->count, KF_UNKNOWN, KF_UNKNOWN};
    double time = exp(r->time);
    return (kf_estimate){r->count, time,
                         search->gap_count ? time * search->noise / sqrt(r->count) : KF_UNKNOWN};
}

bool kf_search_is_noisy(const kf_search *search)
{
    /* One interruption makes two gaps, and even an idle GPU has some. */
    int32_t wild = 0;
    for (int32_t i = 0; i < search->gap_count; i++)
        wild += search->gaps[i] > WILD_GAP;
    return search->noise > LOUD_NOISE || wild > 2;
}

static bool beats(const kf_search *search, const record *a, const record *b)
{
    return b->time - a->time > fmax(WORTH_HAVING, PROOF_DOUBTS * doubt(search, a, b));
}

int32_t kf_search_choice(const kf_search *search)
{
    const record *planned = &search->records[PLANNED];
    /* Of many that are about equal, the leader is mostly the luckiest. */
    int32_t best = fastest(search, LUCK_DOUBTS);
    if (planned->dropped)
        return best;
    if (!planned->count || !beats(search, &search->records[best], planned))
        return PLANNED;
    const record *suggested = &search->records[search->suggested];
    bool ties = is_timed(suggested) && suggested->time - search->records[best].time < WORTH_HAVING;
    return ties && beats(search, suggested, planned) ? search->suggested : best;
}

/* ---- The survey ---- */

static bool is_named(const kf_search *search, int32_t candidate)
{
    return search->space->candidates[candidate].flags || candidate == search->hint;
}

/* KF_UNKNOWN if none is left that may beat `time`. */
static int32_t most_hopeful(const kf_search *search, double time)
{
    int32_t best = KF_UNKNOWN;
    for (int32_t i = 0; i < search->space->count; i++) {
        if (search->records[i].asked)
            continue;
        if (is_named(search, i))
            return i;
        double hope = kf_forecast_hope(search->forecast, i, SURVEY_DOUBTS);
        if (hope < time) {
            time = hope;
            best = i;
        }
    }
    return best;
}

/* Up to `length` candidates. Until `least` are surveyed, it rules none out. */
static int32_t survey(kf_search *search, int32_t round[KF_MAX_ROUND], int32_t least, int32_t length)
{
    int32_t best = leader(search), count = 0;
    double to_beat = best == KF_UNKNOWN ? INFINITY : search->records[best].time;
    if (search->surveyed < kf_min(kf_max(search->space->count / 3, least), search->most * 3 / 5))
        to_beat = INFINITY;
    length = (int32_t)kf_min(length, KF_MAX_ROUND);
    for (; count < length && search->surveyed < search->most; search->surveyed++) {
        int32_t next = most_hopeful(search, to_beat);
        if (next == KF_UNKNOWN)
            break;
        search->records[next].asked = true;
        kf_forecast_expect(search->forecast, next);
        round[count++] = next;
        if (search->surveyed == 1)
            search->second = next;
    }
    return count;
}

/* ---- The race ---- */

/* How much a candidate may yet prove to gain on the leader. Some are timed again in any case. */
static double threat(const kf_search *search, int32_t candidate, const record *best)
{
    const record *r = &search->records[candidate];
    if (!is_timed(r) || r->count == MAX_SAMPLES)
        return -INFINITY;
    if (r->count == 1 && (candidate == PLANNED || candidate == search->second))
        return INFINITY;
    if (r->count == 1 && (is_named(search, candidate) || r->suspicious))
        return 1;
    /* Staying with the planner's choice is the default, so it races until it is beaten or tied. */
    if (candidate == PLANNED && !beats(search, best, r) &&
        r->time - best->time + doubt(search, r, best) > 2 * WORTH_HAVING)
        return INFINITY;
    return best->time - r->time + RACE_DOUBTS * doubt(search, r, best);
}

/* The least that timing every candidate once would take, where none beats `best`. */
static double pass_us(const kf_search *search, double best)
{
    double sum = 0;
    for (int32_t i = 0; i < search->space->count; i++) {
        const record *r = &search->records[i];
        sum += exp(r->count ? r->time
                            : fmax(best, kf_forecast_hope(search->forecast, i, SURE_DOUBTS)));
    }
    return sum;
}

/* How many more times it may ask for: what a quiet GPU needs, and more with noise. */
static double allowance(const kf_search *search)
{
    int32_t first = leader(search);
    if (first == KF_UNKNOWN)
        return 0;
    double best = search->records[first].time;
    /* Two warm-ups come before the search. */
    double left_us =
        PASSES * pass_us(search, best) - search->spent_us - 2 * exp(search->records[PLANNED].time);
    double quiet = fmax(search->raced + left_us / exp(best + CLOSE), 12);
    double loudness = search->noise / LOUD_NOISE;
    return fmin(quiet, search->most) * fmin(fmax(loudness * loudness, 1), 6) - search->raced;
}

/* KF_UNKNOWN if there is none. The leader is first in the round. */
static int32_t greatest_threat(const kf_search *search, const int32_t *round, int32_t count)
{
    /* Until the noise is measured, it may be more than usual. */
    double greatest = search->race_rounds < 2 ? -CLOSE : 0;
    int32_t found = KF_UNKNOWN;
    for (int32_t i = 0; i < search->space->count; i++) {
        double value = threat(search, i, &search->records[round[0]]);
        bool taken = false;
        for (int32_t j = 0; j < count; j++)
            taken |= round[j] == i;
        if (!taken && value > greatest) {
            greatest = value;
            found = i;
        }
    }
    return found;
}

static int32_t race(kf_search *search, int32_t round[KF_MAX_ROUND])
{
    int32_t first = round[0] = leader(search), count = 1;
    double left = allowance(search);
    if (left < 2)
        return 0;
    /* The field narrows as the launches run out, so that the last of them decide something. */
    int32_t field = (int32_t)fmin(fmax(left / 3.5, 2), KF_MAX_ROUND);
    while (count < field && (round[count] = greatest_threat(search, round, count)) != KF_UNKNOWN)
        count++;
    if (count == 1 && search->records[first].count > 1)
        return 0;
    /* Each takes its turn at going first. */
    int32_t turn = search->race_rounds++ % count;
    round[0] = round[turn];
    round[turn] = first;
    search->raced += count;
    return count;
}

/* Whether the first two that were timed have both sped up since, or slowed down, and alike: the
 * GPU's clocks were still rising, say. Times from the survey then can't be compared. */
static bool has_drifted(const kf_search *search)
{
    const record *first = &search->records[PLANNED], *second = &search->records[search->second];
    if (first == second || first->count < 2 || second->count < 2)
        return false;
    double shift = first->samples[1] - first->samples[0];
    return fabs(shift) > DRIFT &&
           fabs(second->samples[1] - second->samples[0] - shift) < fabs(shift) / 4;
}

static void start_again(kf_search *search)
{
    for (record *r = search->records; r < search->records + search->space->count; r++)
        *r = (record){.asked = r->dropped, .dropped = r->dropped};
    kf_forecast_clear(search->forecast);
    search->surveyed = search->raced = search->race_rounds = search->gap_count = 0;
    search->noise = USUAL_NOISE;
    search->spent_us = 0;
    search->restarts++;
}

int32_t kf_search_ask(kf_search *search, int32_t round[KF_MAX_ROUND])
{
    if (search->race_rounds == 1 && search->restarts < MAX_RESTARTS && has_drifted(search))
        start_again(search);
    /* Short rounds at first, while each time teaches much. */
    int32_t count = search->race_rounds
                        ? 0
                        : survey(search, round, SURVEY_BEFORE_RACE, 4 + search->surveyed / 4);
    if (!count)
        count = race(search, round);
    /* A newcomer may lead, so some of the allowance stays for its race. */
    return count ? count : survey(search, round, SURVEY_IN_ALL, (int32_t)allowance(search) - 4);
}
