/* `kernfit diff` of two traces: each kernel's launches and GPU time, before and after. */
#include "base/array.h"
#include "binary/names.h"
#include "cli/audit/report.h"
#include "os/file.h"

#include <stdlib.h>
#include <string.h>

#define DRIFT 0.03 /* of a time, from one run to the next, which no run shows by itself */
#define STANDARD_ERRORS 2
#define ROWS_SHOWN 20 /* in text */

enum { OLD, NEW, SIDES };

typedef struct total {
    int64_t launches;
    double ns, variance; /* of `ns` */
} total;

typedef struct row {
    const char *symbol, *label;
    total sides[SIDES];
} row;

typedef struct side {
    kf_trace trace;
    kf_audit audit;
    kf_span span;
} side;

static void add_launch(total *sum, const kf_audit_launch *launch)
{
    kf_add(&sum->launches, launch->cost.launches);
    sum->ns += (double)launch->cost.time_ns;
    sum->variance += kf_tally_variance(&launch->recorded->tally);
}

static double change_of(const row *of)
{
    return of->sides[NEW].ns - of->sides[OLD].ns;
}

static double noise_of(const row *of)
{
    return STANDARD_ERRORS * sqrt(of->sides[OLD].variance + of->sides[NEW].variance) +
           DRIFT * fmax(of->sides[OLD].ns, of->sides[NEW].ns);
}

static int order_rows(const void *a, const void *b)
{
    const row *x = a, *y = b;
    int order = KF_ORDER(fabs(change_of(y)), fabs(change_of(x)));
    order = order ? order
                  : KF_ORDER(llabs(y->sides[NEW].launches - y->sides[OLD].launches),
                             llabs(x->sides[NEW].launches - x->sides[OLD].launches));
    return order ? order : strcmp(x->symbol, y->symbol);
}

static const char *verdict_of(const row *of, bool timed)
{
    if (!of->sides[OLD].launches || !of->sides[NEW].launches)
        return of->sides[OLD].launches ? "removed" : "added";
    if (!timed)
        return NULL;
    return fabs(change_of(of)) <= noise_of(of) ? "within noise"
           : change_of(of) < 0                 ? "faster"
                                               : "slower";
}

static void add_row(kf_document *doc, const row *of, bool timed)
{
    double old = of->sides[OLD].ns;
    bool comparable = timed && old && of->sides[NEW].launches;
    char change[KF_FIGURE_SIZE];
    snprintf(change, sizeof change, "%+.0f%%", 100 * change_of(of) / old);
    kf_doc_row(doc, KF_NO_PANEL);
    for (int i = 0; i < SIDES; i++)
        kf_doc_number(doc, of->sides[i].launches);
    for (int i = 0; i < SIDES; i++)
        kf_doc_real(doc, timed && of->sides[i].launches ? round(fmin(of->sides[i].ns, 9e18)) : NAN);
    kf_doc_cell(doc, comparable ? 100 * change_of(of) / old : NAN, comparable ? change : NULL,
                KF_TONE_PLAIN);
    kf_doc_real(doc, comparable ? 100 * noise_of(of) / old : NAN);
    kf_doc_text(doc, verdict_of(of, timed));
    kf_doc_text(doc, of->label);
    kf_doc_text(doc, of->symbol);
}

static void add_headline(kf_document *doc, const side sides[SIDES], const row *all, bool timed)
{
    kf_json *json = kf_doc_json(doc);
    for (int i = 0; json && i < SIDES; i++) {
        kf_json_object(json, i == OLD ? "old" : "new");
        kf_json_int(json, "count", all->sides[i].launches);
        kf_json_real(json, "time_ns", timed ? all->sides[i].ns : NAN, 0);
        kf_json_real(json, "busy_percent", kf_busy_percent(sides[i].span), 1);
        kf_json_end(json);
    }
    kf_doc_say(doc, KF_TONE_PLAIN, "Launches: %s, then %s.", KF_GROUPED(all->sides[OLD].launches),
               KF_GROUPED(all->sides[NEW].launches));
    if (timed)
        kf_doc_say(
            doc, KF_TONE_PLAIN, "GPU time: %s, then %s: %s (%+.0f%%, with a noise of %.0f%%).",
            KF_DURATION((int64_t)fmin(all->sides[OLD].ns, 9e18)),
            KF_DURATION((int64_t)fmin(all->sides[NEW].ns, 9e18)), verdict_of(all, true),
            100 * change_of(all) / all->sides[OLD].ns, 100 * noise_of(all) / all->sides[OLD].ns);
    else
        kf_doc_say(doc, KF_TONE_NOTE, "For times, record both with `kernfit run --time`.");
    if (sides[OLD].span.ns && sides[NEW].span.ns)
        kf_doc_say(doc, KF_TONE_PLAIN,
                   "The GPU's busy share in the steady state: %.0f%%, then %.0f%%.",
                   kf_busy_percent(sides[OLD].span), kf_busy_percent(sides[NEW].span));
}

static void write_diff(kf_document *doc, const side sides[SIDES], const row *all, const row *rows,
                       size_t count)
{
    static const kf_column columns[] = {
        {"old_count", "launches", "Launches before", KF_UNIT_COUNT},
        {"new_count", "then", "Launches after", KF_UNIT_COUNT},
        {"old_time_ns", "GPU time", "GPU time before", KF_UNIT_NANOSECONDS},
        {"new_time_ns", "then", "GPU time after", KF_UNIT_NANOSECONDS},
        {"change_percent", "change", "Change", KF_UNIT_PERCENT},
        {"noise_percent", "noise", "Noise", KF_UNIT_PERCENT},
        {"verdict", "verdict", "Verdict", KF_UNIT_TEXT},
        {NULL, "kernel", "Kernel", KF_UNIT_NAME},
        {"name", NULL, "Symbol", KF_UNIT_DETAIL}};
    bool timed = all->sides[OLD].ns && all->sides[NEW].ns;
    size_t shown = kf_doc_is(doc, KF_AS_TEXT) ? kf_min(count, ROWS_SHOWN) : count;
    add_headline(doc, sides, all, timed);
    kf_doc_print(doc, "\n");
    kf_doc_table(doc, "kernels", "Kernels");
    kf_doc_columns(doc, columns, KF_COUNT(columns));
    for (size_t i = 0; i < shown; i++)
        add_row(doc, &rows[i], timed);
    kf_doc_table_end(doc);
    if (shown < count)
        kf_doc_print(doc, "and %zu more that changed less; --format csv lists them\n",
                     count - shown);
}

static void read_side(const char *path, side *out)
{
    kf_error error;
    if (kf_trace_read(&out->trace, path, &error) != KF_OK ||
        kf_audit_make(&out->trace, &(kf_audit_options){0}, &out->audit, &error) != KF_OK)
        cli_fail("%s", error.message);
    for (size_t i = 0; i < out->trace.problems.count; i++)
        cli_warn("%s", out->trace.problems.texts[i]);
    if (!out->trace.sound_files)
        cli_fail("diff compares two traces, or two builds");
    char gap[KF_SENTENCE_SIZE];
    if (kf_say_gap(&out->audit, gap))
        cli_warn("%s: %s", path, gap);
    for (size_t g = 0; g < out->audit.gpu_count; g++) {
        kf_span span = kf_time_of(&out->audit, &out->audit.gpus[g]).steady;
        out->span.ns += span.ns;
        out->span.busy_ns += span.busy_ns;
    }
}

static bool matches(const side *of, const char *symbol, const char *pattern)
{
    return kf_name_matches(symbol, kf_full_name(of->audit.places, symbol), pattern);
}

static bool is_trace_file(const char *path)
{
    return kf_file_stat(path).kind != KF_FILE_FOLDER && kf_is_trace(path);
}

/* A build's folder may hold a stray trace, so one such folder is not enough. */
bool cli_are_traces(const char *old, const char *new)
{
    bool are_folders =
        kf_file_stat(old).kind == KF_FILE_FOLDER && kf_file_stat(new).kind == KF_FILE_FOLDER;
    return are_folders ? kf_is_trace(old) && kf_is_trace(new)
                       : is_trace_file(old) || is_trace_file(new);
}

int cli_diff_traces(const cli_args *args)
{
    unsigned format = cli_format(args);
    const char *pattern = cli_text(args, "kernel");
    if (cli_has(args, "gpu"))
        cli_fail("--gpu is for builds: traces are compared as they ran");
    side sides[SIDES] = {0};
    row all = {0}, *rows = NULL;
    kf_strings symbols = {0};
    for (int s = 0; s < SIDES; s++) {
        read_side(args->operands[s], &sides[s]);
        for (size_t g = 0; g < sides[s].audit.gpu_count; g++)
            for (size_t i = 0; i < sides[s].audit.gpus[g].launch_count; i++) {
                const kf_audit_launch *launch = &sides[s].audit.gpus[g].launches[i];
                const char *symbol = launch->of->kernel.name;
                if (pattern && !matches(&sides[s], symbol, pattern))
                    continue;
                cli_need_memory(KF_ARRAY_GROW(rows, symbols.count));
                size_t at = kf_strings_add(&symbols, symbol, strlen(symbol));
                cli_need_memory(at != KF_NO_STRING);
                rows[at].symbol = symbol;
                rows[at].label = launch->of->label;
                add_launch(&rows[at].sides[s], launch);
                add_launch(&all.sides[s], launch);
            }
    }
    if (pattern && !symbols.count)
        cli_fail("no kernel matches '%s'", pattern);
    if (symbols.count)
        qsort(rows, symbols.count, sizeof *rows, order_rows);
    cli_need_memory(!sides[OLD].audit.places->failed && !sides[NEW].audit.places->failed);
    kf_document doc = kf_doc_begin(stdout, format, "Launches and GPU time, before and after", NULL);
    write_diff(&doc, sides, &all, rows, symbols.count);
    cli_finish(&doc);
    bool is_damaged = sides[OLD].trace.problems.count || sides[NEW].trace.problems.count;
    for (int s = 0; s < SIDES; s++) {
        kf_audit_free(&sides[s].audit);
        kf_trace_free(&sides[s].trace);
    }
    kf_strings_free(&symbols);
    free(rows);
    return is_damaged ? CLI_BAD_INPUT : CLI_OK;
}
