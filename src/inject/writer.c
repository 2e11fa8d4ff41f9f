/* The trace's lines. Each thing gets one when it is first seen. A line with figures that change
 * ends in a tail of fixed width that is overwritten in place, so the file is always whole, and
 * doesn't grow with time. */
#include "formats/gpu_file.h"
#include "inject/file.h"
#include "inject/recorder.h"
#include "os/file.h"
#include "os/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define TAIL_SIZE 384
#define WIDE "%-19" PRId64 /* holds any figure */

static kf_mutex lock;
static _Atomic(kf_record *) added; /* since the last write, latest first */

static struct {
    kf_held_signals held;
    kf_memory_stream stream; /* of the line that is being made */
    kf_json json;
    int32_t gpus, kernels, launches, binaries, sources, sites; /* lines so far */
    kf_record *records;
    int64_t started;
    off_t header_at, timeline_at; /* of their tails */
    kf_timeline timeline;
    bool loss_reported;
} out;

static void begin_writing(void)
{
    kf_mutex_lock(&lock);
    kf_signals_hold(&out.held);
    kf_trace_file_check();
}

static void end_writing(void)
{
    kf_signals_release(&out.held);
    kf_mutex_unlock(&lock);
}

/* ---- Lines, with the lock held ---- */

/* NULL if nothing more can be written. */
static kf_json *begin_line(void)
{
    if (!kf_trace_file_is_whole())
        return NULL;
    out.json = (kf_json){.out = kf_memory_stream_open(&out.stream), .compact = true};
    if (!out.json.out) {
        kf_trace_file_fail(ENOMEM);
        return NULL;
    }
    kf_json_object(&out.json, NULL);
    return &out.json;
}

/* Returns where `tail` lies in the file, or 0 if it was not written. */
static off_t end_line(const char *tail)
{
    fputs(tail, out.json.out);
    kf_json_end(&out.json);
    char *line = kf_memory_stream_close(&out.stream);
    if (!line)
        kf_trace_file_fail(ENOMEM);
    off_t end = kf_trace_file_append(line, out.stream.length);
    free(line);
    return end ? end - (off_t)(strlen(tail) + strlen("}\n")) : 0;
}

/* Begins the line of something that has none, and numbers it. */
static kf_json *begin_numbered(int32_t *line, int32_t *count)
{
    kf_json *json = *line == KF_UNWRITTEN ? begin_line() : NULL;
    if (json)
        *line = (*count)++;
    return json;
}

static void append_kernel(kf_seen_kernel *seen)
{
    kf_json *json = begin_numbered(&seen->key.gpu->line, &out.gpus);
    if (json) {
        kf_json_object(json, "gpu");
        kf_gpu_file_write(json, &seen->key.gpu->gpu);
        kf_json_end(json);
        end_line("");
    }
    if (!(json = begin_numbered(&seen->line, &out.kernels)))
        return;
    kf_json_string(json, "kernel", seen->name);
    kf_json_int(json, "on", seen->key.gpu->line);
    kf_fields_write(json, KF_IN_TRACE, KF_STRUCT_KERNEL, &seen->kernel);
    kf_json_string(json, "caller", seen->caller);
    kf_json_string(json, "file", seen->file);
    end_line("");
}

static void append_binary(kf_seen_binary *binary)
{
    kf_json *json = binary ? begin_numbered(&binary->line, &out.binaries) : NULL;
    if (!json)
        return;
    kf_json_string(json, "binary", binary->path);
    kf_json_int(json, "identity", binary->identity);
    end_line("");
}

static void append_source(kf_seen_source *source)
{
    kf_json *json = begin_numbered(&source->line, &out.sources);
    if (!json)
        return;
    kf_json_string(json, "source", source->file);
    kf_json_int(json, "line", source->line_in_file);
    kf_json_string(json, "function", source->function);
    kf_json_string(json, "package", *source->package ? source->package : NULL);
    end_line("");
}

/* Returns its number, or KF_UNKNOWN. */
static int32_t append_site(kf_seen_site *site)
{
    if (!site || site->line != KF_UNWRITTEN)
        return site ? site->line : KF_UNKNOWN;
    size_t native = site->stack ? site->stack->count : 0;
    for (size_t i = 0; i < native; i++)
        append_binary(site->stack->frames[i].binary);
    for (size_t i = 0; i < site->depth; i++)
        append_source(site->sources[i]);
    kf_json *json = begin_numbered(&site->line, &out.sites);
    if (!json)
        return KF_UNKNOWN;
    kf_json_array(json, "native");
    for (size_t i = 0; i < native; i++) {
        const kf_native_frame *frame = &site->stack->frames[i];
        if (!frame->binary)
            continue;
        kf_json_int(json, NULL, frame->binary->line);
        kf_json_int(json, NULL, (int64_t)(frame->address - frame->binary->key.base));
    }
    kf_json_end(json);
    kf_json_array(json, "python");
    for (size_t i = 0; i < site->depth; i++)
        kf_json_int(json, NULL, site->sources[i]->line);
    kf_json_end(json);
    kf_json_array(json, "ranges");
    for (size_t at = 0; at < site->range_bytes; at += strlen(site->ranges + at) + 1)
        kf_json_string(json, NULL, site->ranges + at);
    kf_json_end(json);
    end_line("");
    return site->line;
}

static kf_tally tally_of(kf_record *record)
{
    return (kf_tally){record->count,          record->timed,    record->time_ns,
                      record->carveout_bytes, record->measured, record->touched,
                      record->deviation_ns,   record->weight,   record->weight_squares,
                      record->weighted_ns,    record->first_ns, 0};
}

static const char *format_tally(char tail[TAIL_SIZE], const kf_record *record, kf_tally tally)
{
    sprintf(tail, ",\"count\":" WIDE, tally.count);
    if (!record->key.kernel)
        return kf_append(tail, TAIL_SIZE, ",\"time_ns\":" WIDE, tally.time_ns);
    if (kf_modes & KF_MODE_TIME)
        kf_append(tail, TAIL_SIZE,
                  ",\"timed\":" WIDE ",\"time_ns\":" WIDE ",\"carveout_bytes\":" WIDE
                  ",\"deviation_ns\":" WIDE ",\"first_ns\":" WIDE ",\"weight\":" WIDE
                  ",\"weight_squares\":" WIDE ",\"weighted_ns\":" WIDE,
                  tally.timed, tally.time_ns, tally.carveout_bytes, tally.deviation_ns,
                  tally.first_ns, tally.weight, tally.weight_squares, tally.weighted_ns);
    else if (kf_modes & KF_MODE_TOUCHED)
        kf_append(tail, TAIL_SIZE, ",\"measured\":" WIDE ",\"touched\":" WIDE, tally.measured,
                  tally.touched);
    return tail;
}

static void append_record(kf_record *record)
{
    const kf_call_key *key = &record->key;
    if (key->kernel)
        append_kernel(key->kernel);
    int32_t site = append_site(record->site);
    kf_json *json = begin_line();
    if (!json)
        return;
    if (key->kernel) {
        record->line = out.launches++;
        kf_json_int(json, "launch", key->kernel->line);
        kf_fields_write(json, KF_IN_TRACE, KF_STRUCT_LAUNCH, &key->call.launch);
        kf_json_int(json, "error", key->call.error);
        kf_json_int(json, "marks", key->call.marks);
        kf_json_int(json, "fixed_carveout", key->call.fixed_carveout);
        if (key->call.arguments)
            kf_json_int(json, "arguments", key->call.arguments);
    } else {
        kf_json_string(json, "wait", kf_wait_name(key->wait.kind));
        kf_json_int(json, "marks", key->wait.marks);
    }
    kf_json_figure(json, "site", site);
    char tail[TAIL_SIZE];
    kf_tally tally = tally_of(record);
    if ((record->tally_at = end_line(format_tally(tail, record, tally))))
        record->written = tally;
}

/* In the order first seen. */
static void append_added(void)
{
    kf_record *first = NULL;
    for (kf_record *record = atomic_exchange(&added, NULL), *next; record; record = next) {
        next = record->next;
        record->next = first;
        first = record;
    }
    for (kf_record *record = first, *next; record; record = next) {
        next = record->next;
        append_record(record);
        record->next = out.records;
        out.records = record;
    }
}

/* Returns the launches that the file lacks, if it is not whole. */
static int64_t update_tallies(void)
{
    int64_t lost = 0;
    for (kf_record *record = out.records; record; record = record->next) {
        kf_tally now = tally_of(record);
        char tail[TAIL_SIZE];
        if (record->tally_at && memcmp(&now, &record->written, sizeof now) != 0 &&
            kf_trace_file_write(tail, strlen(format_tally(tail, record, now)), record->tally_at))
            record->written = now;
        lost += record->key.kernel ? now.count - record->written.count : 0;
    }
    return lost;
}

static void update_timeline(void)
{
    static kf_timeline now;
    static char tail[TAIL_SIZE + KF_TIMELINE_SERIES * KF_TIMELINE_STEPS * 20];
    kf_timeline_copy(&now);
    if (memcmp((char *)&now, (char *)&out.timeline, sizeof now) == 0)
        return;
    out.timeline = now;
    char *end = tail + sprintf(tail, ",\"step_ns\":" WIDE, now.step_ns);
    for (int s = 0; s < KF_TIMELINE_SERIES; s++) {
        end += sprintf(end, ",\"%s\":", kf_timeline_series_name(s));
        for (size_t i = 0; i < KF_TIMELINE_STEPS; i++)
            end += sprintf(end, "%c%-15" PRId64, i ? ',' : '[',
                           (int64_t)fmax(0, fmin(now.series[s][i] + 0.5, 1e15 - 1)));
        end = stpcpy(end, "]");
    }
    kf_json *json = out.timeline_at ? NULL : begin_line();
    if (json) {
        kf_json_bool(json, "timeline", true);
        out.timeline_at = end_line(tail);
    } else if (out.timeline_at) {
        kf_trace_file_write(tail, strlen(tail), out.timeline_at);
    }
}

static const char *format_header(char tail[TAIL_SIZE], int64_t lost)
{
    sprintf(tail, ",\"profiled\":%d,\"whole\":%d,\"lost\":" WIDE ",\"elapsed_ns\":" WIDE,
            !!(kf_window & KF_WINDOW_PROFILED), kf_trace_file_is_whole(), lost,
            kf_now() - out.started);
    return tail;
}

/* ---- The trace ---- */

void kf_trace_open(const char *prefix)
{
    char host[HOST_NAME_MAX + 1] = "", tail[TAIL_SIZE];
    gethostname(host, sizeof host - 1);
    out.started = kf_now();
    begin_writing();
    kf_trace_file_create(prefix, host);
    kf_json *json = begin_line();
    if (json) {
        kf_json_int(json, KF_TRACE_VERSION_KEY, KF_TRACE_VERSION);
        kf_json_string(json, "kernfit", KF_VERSION);
        kf_json_string(json, "program", program_invocation_short_name);
        kf_json_string(json, "host", host);
        kf_json_int(json, "pid", getpid());
        kf_json_int(json, "modes", kf_modes);
        out.header_at = end_line(format_header(tail, 0));
    }
    end_writing();
    kf_trace_update(false);
}

void kf_trace_add(kf_record *record, bool at_once)
{
    record->next = added;
    while (!atomic_compare_exchange_weak(&added, &record->next, record))
        continue;
    if (!at_once)
        return;
    begin_writing();
    append_added();
    bool whole = kf_trace_file_is_whole();
    end_writing();
    if (!whole)
        kf_trace_update(false);
}

void kf_trace_update(bool last)
{
    char tail[TAIL_SIZE];
    begin_writing();
    append_added();
    update_timeline();
    int64_t lost = update_tallies();
    kf_json *json = last ? begin_line() : NULL;
    if (json) {
        kf_json_bool(json, "end", true);
        if (kf_unfinished)
            kf_json_int(json, "unfinished", kf_unfinished);
        end_line("");
    }
    bool told = out.header_at &&
                kf_trace_file_write(tail, strlen(format_header(tail, lost)), out.header_at);
    if (!told && (last || !out.loss_reported))
        kf_trace_file_report_loss(lost);
    out.loss_reported |= !told;
    end_writing();
}

void kf_trace_remark(const char *key, const char *words)
{
    begin_writing();
    kf_json *json = out.header_at ? begin_line() : NULL;
    if (json && words)
        kf_json_string(json, key, words);
    else if (json)
        kf_json_bool(json, key, true);
    if (json)
        end_line("");
    end_writing();
}

void kf_trace_tuning(kf_seen_kernel *kernel, const kf_tuning_result *result)
{
    begin_writing();
    append_kernel(kernel);
    kf_json *json = begin_line();
    if (json) {
        kf_json_int(json, "tuning", kernel->line);
        kf_fields_write(json, KF_IN_TRACE, KF_STRUCT_LAUNCH, &result->launch);
        kf_json_int(json, "arguments", result->arguments);
        kf_json_string(json, "outcome", kf_tuning_outcome_name(result->outcome));
        kf_json_string(json, "reason", result->reason);
        kf_json_int(json, "own_ns", result->own_ns);
        kf_json_int(json, "best_ns", result->best_ns);
        kf_json_int(json, "blocks_tried", result->blocks_tried);
        kf_json_bool(json, "carveout_tried", result->carveout_tried);
        kf_json_bool(json, "over", result->is_over);
        kf_json_bool(json, "resumed", result->is_resumed);
        if (result->best.size) {
            kf_json_object(json, "best");
            kf_fields_write(json, KF_IN_TRACE, KF_STRUCT_LAUNCH, &result->best);
            kf_json_end(json);
        }
        end_line("");
    }
    end_writing();
}

void kf_trace_fault(const kf_fault *fault)
{
    begin_writing();
    append_added();
    int32_t site = append_site(fault->site);
    kf_json *json = begin_line();
    if (json) {
        kf_json_int(json, "fault", fault->error);
        kf_json_string(json, "call", fault->call);
        kf_json_figure(json, "site", site);
        kf_json_int(json, "count", fault->launches);
        kf_json_array(json, "suspects");
        for (size_t i = 0; i < fault->suspect_count; i++)
            if (fault->suspects[i]->tally_at)
                kf_json_int(json, NULL, fault->suspects[i]->line);
        kf_json_end(json);
        end_line("");
    }
    end_writing();
}
