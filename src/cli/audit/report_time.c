/* The start of the report: where the time goes, and what to do about it. */
#include "base/glob.h"
#include "cli/audit/report.h"
#include "model/explain.h"
#include "model/rules.h"
#include "tune/race.h"

#define DURATION(ns) KF_DURATION((int64_t)fmin(ns, 9e18))

#define NOTABLE_POINTS 10 /* between two busy shares */
#define LAUNCH_NS 25000   /* with more between launches, the host does something else */
#define PYTHON_LAUNCH_NS 100000
#define NOTABLE_BUSY_PERCENT 25
#define NOTABLE_WAIT_NS 1000000
#define REPEATED_COPIES 10
#define SPARSE 8 /* a grid that the GPU could hold so many times over */

typedef struct item_words {
    char what[KF_SENTENCE_SIZE];
    char help[KF_SENTENCE_SIZE];
} item_words;

/* ---- Kernels ---- */

static bool uses_smem(const kf_audit_launch *launch)
{
    return launch->of->kernel.static_smem || launch->launch.dynamic_smem;
}

/* Whether a run with --tune would race this launch, as far as its figures tell. */
static bool suits_tune(const kf_audit_launch *launch)
{
    return !launch->tuning && launch->of->cost.launches > 2 * (int64_t)KF_RACE_START &&
           !kf_launch_is_short(launch) &&
           !kf_why_not_tuned(&launch->of->kernel, &launch->recorded->call);
}

static void say_library_kernel(const kf_audit_launch *launch, const kf_case *waste,
                               item_words *words)
{
    const char *remedy = kf_library_remedy(launch);
    if (waste)
        APPEND(words->what, ": %s", waste->finding.message);
    if (remedy)
        APPEND(words->help, "%s", remedy);
    else if (waste)
        APPEND(words->help,
               "%s chose %s from the shapes at this line: try other shapes, another layout or "
               "another operator",
               launch->of->library, KF_SAY(launch, waste->launch));
    else
        APPEND(words->help, "give it less to do: fewer calls, smaller types, or fused operations%s",
               strcmp(launch->of->library, "PyTorch") == 0 ? ", as `torch.compile` makes" : "");
}

/* A block with shared memory can seldom change, and lost L1 costs many kernels nothing. */
static void say_own_kernel(const kf_audit_launch *launch, const kf_case *waste, item_words *words)
{
    int64_t blocks = kf_grid_blocks(&launch->of->kernel, &launch->launch);
    int64_t room = launch->occupancy.blocks_per_sm ? launch->occupancy.resident_blocks : 0;
    bool loses_l1 = waste && kf_finding_is(&waste->finding, KF_FINDING_L1_LOST);
    bool needs_block = waste && waste->detail.fix.fields & KF_FIX_BLOCK;
    bool is_doubtful = !waste || loses_l1 || (needs_block && uses_smem(launch));
    bool may_tune = suits_tune(launch) && (loses_l1 || !uses_smem(launch));
    if (is_doubtful && (blocks <= room / SPARSE || kf_launch_is_narrow(launch))) {
        APPEND(words->what, ": %s has %s of the %s blocks that the GPU holds at once",
               KF_SAY(launch, launch), KF_GROUPED(blocks), KF_GROUPED(room));
        APPEND(words->help,
               "share its work among more threads, or run other work beside it on "
               "another stream%s",
               may_tune && !uses_smem(launch) ? ". `kernfit run --tune` tries other blocks" : "");
    } else if (waste) {
        APPEND(words->what, ": %s", waste->finding.message);
        APPEND(words->help, "%s%s", waste->finding.help,
               loses_l1 ? ". That pays only if the kernel reads the same global memory again" : "");
        if (may_tune)
            APPEND(words->help, ". `kernfit run --tune` tries %s",
                   loses_l1 ? "it" : "other blocks");
    } else {
        APPEND(words->help, "%s`ncu --set full` shows what its code waits for",
               may_tune ? "`kernfit run --tune` tries other blocks, and "
                        : "its launch wastes little: ");
    }
}

static void say_kernel(const kf_time *time, const kf_time_item *item, item_words *words)
{
    const kf_audit_kernel *kernel = item->kernel;
    const kf_audit_launch *launch = kernel->costliest;
    APPEND(words->what, "in %s%s%s", kernel->library ? kernel->library : "",
           kernel->library ? "'s " : "", kernel->label);
    if (item->others)
        APPEND(words->what, " and %zu more", item->others);
    APPEND(words->what, ", %.0f%% of the GPU time",
           kf_percent_of_time(launch->on, (kf_cost){.time_ns = (int64_t)item->ns}));
    if (kf_has_winner(launch->tuning)) {
        APPEND(words->help, "--tune has found a faster launch, which is given above");
        return;
    }
    if (time->hides_kernels)
        APPEND(words->help, "once the host keeps up, ");
    (kernel->library ? say_library_kernel : say_own_kernel)(launch, kf_main_waste(kernel), words);
}

/* ---- The items ---- */

static item_words words_of(const kf_audit_gpu *on, const kf_time *time, const kf_time_item *item)
{
    item_words words = {"", ""};
    double percent = 100 * (double)item->count / (double)on->cost.launches;
    bool python = item->place.at.file && !kf_glob_match("*.[ch]*", item->place.at.file);
    switch (item->kind) {
    case KF_TIME_HOST:
        APPEND(words.what, "with the GPU idle, %.0f%% of the steady state: %s",
               100 - kf_busy_percent(time->steady),
               time->hides_kernels || kf_busy_percent(time->steady) < NOTABLE_BUSY_PERCENT
                   ? "the host is the limit, so no launch setting will help"
                   : "it and the host take turns to work");
        if (time->host_works)
            APPEND(
                words.help,
                "for %s the GPU waits while the host does work of its own, most of all just "
                "before this line: move that out of the loop or to the GPU, or let it run beside "
                "the kernels",
                DURATION(fmin(time->steady.host_ns, item->ns)));
        else if (time->steady.ns <=
                 (python ? PYTHON_LAUNCH_NS : LAUNCH_NS) * time->steady.launches * percent / 100)
            APPEND(words.help,
                   "a launch takes the host %s and the GPU %s: replay them as a CUDA graph%s, or "
                   "give each more work",
                   DURATION(time->steady.ns / time->steady.launches),
                   DURATION(time->steady.busy_ns / time->steady.launches),
                   python ? " (`torch.cuda.graph`, `torch.compile(mode='reduce-overhead')`)" : "");
        else
            APPEND(words.help,
                   "take the host's work between launches out of the loop, such as preparing and "
                   "copying input; `%s` shows what it is",
                   python ? "py-spy" : "perf");
        break;
    case KF_TIME_SHORT_LAUNCHES:
        APPEND(
            words.what,
            "of the idle time, if each launch costs the same, on %s short launches, %.0f%% of all",
            KF_GROUPED(item->count), percent);
        APPEND(words.help, "fuse them%s",
               python ? ": use a fused operator, or `torch.compile` the whole model. To compile "
                        "one small function can cost as much as it saves"
                      : " into fewer kernels");
        break;
    case KF_TIME_COPIES:
        APPEND(words.what, "in %s cop%s, for which the host waits", KF_GROUPED(item->count),
               item->count == 1 ? "y" : "ies");
        if (item->count < REPEATED_COPIES)
            APPEND(words.help,
                   "copy only what is needed, in smaller types, or make and use the data on the "
                   "GPU. Pinning memory for one copy costs more than it saves");
        else
            APPEND(words.help,
                   "keep the data on the GPU, or copy it through one pinned buffer (`%s`), which "
                   "is faster and can run in the background",
                   python ? "pin_memory()`, `non_blocking=True" : "cudaMallocHost");
        break;
    case KF_TIME_ALLOCATIONS:
        APPEND(words.what, "in %s calls that allocate or free memory", KF_GROUPED(item->count));
        APPEND(words.help, "allocate once, and reuse the memory");
        break;
    case KF_TIME_KERNEL:
        say_kernel(time, item, &words);
        break;
    }
    return words;
}

void kf_doc_time_shares(kf_document *doc, const kf_time *time, bool timed)
{
    static const char *const waits[KF_WAIT_HOST] = {"in syncs", "in copies", "allocating"};
    char text[KF_SENTENCE_SIZE] = "";
    double each = 1.0 / time->processes;
    if (time->whole.ns) {
        APPEND(text, "The GPU was busy for %.0f%% of the %s from the first launch to the last",
               kf_busy_percent(time->whole), DURATION(time->whole.ns * each));
        if (time->steady.ns &&
            fabs(kf_busy_percent(time->steady) - kf_busy_percent(time->whole)) >= NOTABLE_POINTS)
            APPEND(text, ", and for %.0f%% of the steady state, the last %s",
                   kf_busy_percent(time->steady), DURATION(time->steady.ns * each));
        kf_doc_say(doc, KF_TONE_PLAIN, "%s.%s", text,
                   time->steady.ns
                       ? ""
                       : " The steady state is too short to tell: run longer, or use --skip.");
    }
    text[0] = '\0';
    for (int kind = 0; kind < KF_WAIT_HOST; kind++)
        if (time->wait_ns[kind] >= NOTABLE_WAIT_NS)
            APPEND(text, "%s%s %s", *text ? ", " : "", DURATION(time->wait_ns[kind] * each),
                   waits[kind]);
    if (*text)
        kf_doc_say(doc, KF_TONE_PLAIN, "%s spent %s, of %s since CUDA started.%s",
                   time->processes > 1 ? "On average a process" : "The host", text,
                   DURATION(time->elapsed_ns * each), timed ? "" : " --time shows the GPU's side.");
}

void kf_doc_time_items(kf_document *doc, const kf_audit_gpu *on, const kf_time *time)
{
    if (time->item_count) {
        kf_doc_print(doc, "\nWhere the time goes:\n");
        kf_doc_heading(doc, "Where the time goes");
    }
    for (size_t i = 0; i < time->item_count; i++) {
        const kf_time_item *item = &time->items[i];
        item_words words = words_of(on, time, item);
        kf_doc_say(doc, KF_TONE_NOTE, "%zu. %s %s", i + 1, DURATION(item->ns), words.what);
        if (item->place.text)
            kf_doc_say(doc, KF_TONE_PLAIN, "   at: %s", KF_SAY(place, item->place));
        kf_doc_say(doc, KF_TONE_PLAIN, "   help: %s", words.help);
    }
}

void kf_json_time(kf_json *json, const kf_audit_gpu *on, const kf_time *time)
{
    static const char *const kinds[] = {"host", "short_launches", "copies", "allocations",
                                        "kernel"};
    static const char *const waits[KF_WAIT_HOST] = {"sync_ns", "copy_ns", "allocation_ns"};
    bool known = time->elapsed_ns > 0;
    kf_json_real(json, "busy_percent", kf_busy_percent(time->whole), 1);
    kf_json_real(json, "steady_busy_percent", kf_busy_percent(time->steady), 1);
    kf_json_real(json, "span_ns", time->whole.ns ? time->whole.ns : NAN, 0);
    for (int kind = 0; kind < KF_WAIT_HOST; kind++)
        kf_json_real(json, waits[kind], known ? time->wait_ns[kind] : NAN, 0);
    kf_json_bool(json, "host_bound", time->host_bound);
    kf_json_array(json, "top");
    for (const kf_time_item *item = time->items; item < time->items + time->item_count; item++) {
        item_words words = words_of(on, time, item);
        kf_json_object(json, NULL);
        kf_json_string(json, "kind", kinds[item->kind]);
        kf_json_real(json, "time_ns", item->ns, 0);
        kf_json_string(json, "kernel", item->kernel ? item->kernel->kernel.name : NULL);
        kf_json_string(json, "message", words.what);
        kf_json_string(json, "help", words.help);
        kf_json_place(json, "site", item->place);
        kf_json_end(json);
    }
    kf_json_end(json);
}
