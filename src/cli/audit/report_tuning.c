/* What --tune gained, and why it left the rest. */
#include "base/array.h"
#include "cli/audit/report.h"
#include "model/rules.h"
#include "tune/race.h"

#include <stdlib.h>

#define WINNERS_SHOWN 8
#define COSTLY_PERCENT 5

/* A kernel's launches that were tuned together, or left alone for one reason. */
typedef struct row {
    const kf_audit_launch *costliest;
    const kf_tuning_result *result; /* or NULL */
    const char *reason;             /* without a result */
    kf_cost cost;
    int64_t tuned, trials; /* launches */
    double untuned_ns;     /* what the program's own launches would have taken */
} row;

typedef struct rows {
    row *at;
    kf_strings keys;
    double untuned_ns;
    bool failed;
} rows;

static double untuned_ns(const kf_audit_launch *launch)
{
    const kf_tuning_result *result = launch->tuning;
    uint32_t marks = launch->recorded->call.marks;
    if (marks & KF_MARK_TUNED && kf_has_winner(result))
        return (double)launch->cost.time_ns * kf_speedup(result);
    if (marks & KF_MARKS_REPLACED && result && result->own_ns)
        return (double)launch->cost.launches * (double)result->own_ns;
    return (double)launch->cost.time_ns;
}

static int order_rows(const void *a, const void *b)
{
    const row *x = a, *y = b;
    return kf_first_order((int[]){KF_ORDER(kf_has_winner(y->result), kf_has_winner(x->result)),
                                  KF_ORDER(y->untuned_ns, x->untuned_ns),
                                  KF_ORDER(x->costliest, y->costliest)},
                          3);
}

static rows rows_of(const kf_audit *audit, const kf_audit_gpu *on)
{
    rows all = {0};
    for (size_t i = 0; audit->trace->modes & KF_MODE_TUNE && !on->replayed && i < on->launch_count;
         i++) {
        const kf_audit_launch *launch = &on->launches[i];
        const kf_call *call = &launch->recorded->call;
        const char *reason = kf_why_not_tuned(&launch->of->kernel, call);
        const void *key[] = {launch->of, launch->tuning, reason};
        if (call->error)
            continue;
        size_t at = KF_ARRAY_GROW(all.at, all.keys.count)
                        ? kf_strings_add(&all.keys, key, sizeof key)
                        : KF_NO_STRING;
        if ((all.failed = at == KF_NO_STRING))
            break;
        row *of = &all.at[at];
        if (!of->costliest)
            *of = (row){launch, launch->tuning, .reason = reason};
        kf_cost_add(&of->cost, launch->cost);
        kf_add(&of->tuned, call->marks & KF_MARK_TUNED ? launch->cost.launches : 0);
        kf_add(&of->trials, call->marks & KF_MARK_TRIAL ? launch->cost.launches : 0);
        of->untuned_ns += untuned_ns(launch);
        all.untuned_ns += untuned_ns(launch);
    }
    if (all.keys.count)
        qsort(all.at, all.keys.count, sizeof *all.at, order_rows);
    return all;
}

static void free_rows(rows *all)
{
    free(all->at);
    kf_strings_free(&all->keys);
}

/* ---- Words ---- */

static const char *say_gain(const kf_tuning_result *result, char text[KF_SENTENCE_SIZE])
{
    const kf_launch *own = &result->launch, *best = &result->best;
    const char *before = KF_DURATION(result->own_ns), *after = KF_DURATION(result->best_ns);
    if (best->carveout != own->carveout)
        APPEND(text, "the default carve-out took %s, one of %d%% takes %s", before, best->carveout,
               after);
    else if (kf_same_dim3(own->block, best->block))
        APPEND(text, "a grid of %s took %s, %s takes %s", KF_SIDES(own->grid), before,
               KF_SIDES(best->grid), after);
    else
        APPEND(text, "blocks of %s took %s, %s take %s", KF_SIDES(own->block), before,
               KF_SIDES(best->block), after);
    return APPEND(text, " (%.2fx)", kf_speedup(result));
}

static const char *say_no_gain(const kf_tuning_result *result, char text[KF_SENTENCE_SIZE])
{
    APPEND(text, "no gain %sfrom ", result->is_over ? "" : "so far ");
    if (result->blocks_tried)
        APPEND(text, "%d other launch%s%s", result->blocks_tried,
               result->blocks_tried == 1 ? "" : "es", result->carveout_tried ? " or " : "");
    if (result->carveout_tried)
        APPEND(text, "a smaller carve-out");
    return result->reason ? APPEND(text, "; the block stays, as %s", result->reason) : text;
}

static const char *say_outcome(const row *of, char text[KF_SENTENCE_SIZE])
{
    const kf_tuning_result *result = of->result;
    text[0] = '\0';
    if (kf_has_winner(result))
        return say_gain(result, text);
    if (result && result->outcome == KF_TUNING_SHORT)
        return APPEND(text, "not tuned, as its first launches took under %s",
                      KF_DURATION(KF_SHORT_NS));
    if (result && result->outcome == KF_TUNING_FASTER)
        return APPEND(text, "not tuned, as the cached launch is not proved for these arguments");
    if (result && (result->blocks_tried || result->carveout_tried))
        return say_no_gain(result, text);
    if (of->reason || (result && result->reason))
        return APPEND(text, "not tried, as %s", of->reason ? of->reason : result->reason);
    return result
               ? APPEND(text, "not tuned, as it ran too few times to end a trial")
               : APPEND(text, "not tried, as it ran at most %d times at one size", KF_RACE_START);
}

/* How the program can do without --tune. */
static const char *say_change(const row *of, char text[KF_SENTENCE_SIZE])
{
    const kf_launch *own = &of->result->launch, *best = &of->result->best;
    const kf_audit_kernel *kernel = of->costliest->of;
    text[0] = '\0';
    if (kernel->library)
        return APPEND(text, "%s chooses this launch, so keep --tune", kernel->library);
    if (best->carveout == own->carveout)
        return APPEND(text, "launch <<<%s, %s>>> in place of <<<%s, %s>>>", KF_SIDES(best->grid),
                      KF_SIDES(best->block), KF_SIDES(own->grid), KF_SIDES(own->block));
    return APPEND(text, "set `cuda%sAttributePreferredSharedMemoryCarveout` to %d",
                  kernel->carveout == best->carveout ? "Func" : "Launch", best->carveout);
}

static void add_total(kf_document *doc, const kf_audit_gpu *on, const rows *all)
{
    int64_t tuned = 0, trials = 0;
    bool goes_on = false;
    for (const row *each = all->at; each < all->at + all->keys.count; each++) {
        kf_add(&tuned, each->tuned);
        kf_add(&trials, each->trials);
        goes_on |= each->result && (!each->result->is_over ||
                                    (kf_has_winner(each->result) && !each->result->is_resumed));
    }
    char text[KF_SENTENCE_SIZE] = "";
    if (!tuned && !trials) {
        kf_doc_say(doc, KF_TONE_PLAIN, "--tune changed no launch.");
        return;
    }
    APPEND(text, "--tune changed %s", KF_SAY(launches, tuned + trials));
    if (trials)
        APPEND(text, ", %s of them as trials", KF_GROUPED(trials));
    if (on->cost.time_ns)
        APPEND(text, ". The GPU time was %s, and would have been about %s (%.2fx)",
               KF_DURATION(on->cost.time_ns), KF_DURATION((int64_t)fmin(all->untuned_ns, 9e18)),
               all->untuned_ns / (double)on->cost.time_ns);
    kf_doc_say(doc, all->untuned_ns > (double)on->cost.time_ns ? KF_TONE_GOOD : KF_TONE_PLAIN,
               "%s.%s", text, goes_on ? " The next run starts from what this one found." : "");
}

/* Other arguments often give a kernel's line the same advice again. */
static bool is_news(const kf_audit *audit, kf_strings *said, const row *of)
{
    struct {
        const void *kernel, *line;
        char text[KF_SENTENCE_SIZE];
    } key = {of->costliest->of, kf_launch_place(audit, of->costliest->recorded).text, ""};
    size_t count = said->count;
    (kf_has_winner(of->result) ? say_change : say_outcome)(of, key.text);
    return kf_strings_add(said, &key, sizeof key) >= count;
}

void kf_doc_tuning(kf_document *doc, const kf_audit *audit, const kf_audit_gpu *on)
{
    rows all = rows_of(audit, on);
    char text[KF_SENTENCE_SIZE];
    if (all.keys.count) {
        kf_doc_print(doc, "\n");
        kf_doc_heading(doc, "Tuning");
        add_total(doc, on, &all);
    }
    int64_t hidden = 0;
    kf_strings said = {0};
    for (size_t i = 0; i < all.keys.count; i++) {
        const row *each = &all.at[i];
        bool gains = kf_has_winner(each->result);
        bool is_notable = (gains && said.count < WINNERS_SHOWN) ||
                          kf_percent_of_time(on, each->cost) >= COSTLY_PERCENT;
        bool is_shown = audit->all || (is_notable && is_news(audit, &said, each));
        hidden += gains && !is_shown;
        if (!is_shown)
            continue;
        kf_place place = kf_launch_place(audit, each->costliest->recorded);
        kf_doc_say(doc, KF_TONE_PLAIN, "  %s%s%s: %s", each->costliest->of->label,
                   place.text ? " at " : "", place.text ? place.text : "", say_outcome(each, text));
        if (gains)
            kf_doc_say(doc, KF_TONE_PLAIN, "    help: %s", say_change(each, text));
    }
    if (hidden)
        kf_doc_say(doc, KF_TONE_PLAIN, "  and %s more gain%s, which --all lists",
                   KF_GROUPED(hidden), kf_plural(hidden));
    doc->failed |= all.failed;
    kf_strings_free(&said);
    free_rows(&all);
}

/* ---- For scripts ---- */

static void put_shape(kf_json *json, const char *key, const kf_launch *launch, int64_t ns)
{
    kf_json_object(json, key);
    kf_json_one_line(json);
    kf_json_sides(json, "grid", launch->grid);
    kf_json_sides(json, "block", launch->block);
    kf_json_figure(json, "carveout_percent", launch->carveout);
    kf_json_figure(json, "launch_ns", ns ? ns : KF_UNKNOWN);
    kf_json_end(json);
}

void kf_json_tunings(kf_json *json, const kf_audit *audit, const kf_audit_gpu *on)
{
    rows all = rows_of(audit, on);
    char text[KF_SENTENCE_SIZE];
    for (size_t i = 0; i < all.keys.count; i++) {
        const row *each = &all.at[i];
        const kf_tuning_result untried = {each->costliest->recorded->call.launch, .is_over = true};
        const kf_tuning_result *result = each->result ? each->result : &untried;
        kf_json_object(json, NULL);
        kf_json_string(json, "gpu", on->gpu->name);
        kf_json_string(json, "kernel", each->costliest->of->kernel.name);
        kf_json_place(json, "site", kf_launch_place(audit, each->costliest->recorded));
        kf_json_string(json, "outcome", kf_tuning_outcome_name(result->outcome));
        kf_json_bool(json, "settled", result->is_over);
        kf_json_string(json, "message", say_outcome(each, text));
        kf_json_string(json, "help", kf_has_winner(result) ? say_change(each, text) : NULL);
        put_shape(json, "own", &result->launch, result->own_ns);
        if (kf_has_winner(result))
            put_shape(json, "best", &result->best, result->best_ns);
        else
            kf_json_null(json, "best");
        kf_json_int(json, "count", each->cost.launches);
        kf_json_int(json, "tuned", each->tuned);
        kf_json_int(json, "trials", each->trials);
        kf_json_int(json, "time_ns", each->cost.time_ns);
        kf_json_real(json, "untuned_time_ns", each->untuned_ns, 0);
        kf_json_end(json);
    }
    audit->places->failed |= all.failed;
    free_rows(&all);
}
