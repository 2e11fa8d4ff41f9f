/* A trace, line by line. Lines and keys that we don't know are passed over. */
#include "formats/trace_reader.h"

#include "base/arithmetic.h"
#include "base/array.h"
#include "base/text.h"
#include "formats/gpu_file.h"
#include "formats/size_class.h"
#include "os/folder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LINE (1 << 20)
#define MAX_FRAMES 256

/* From the numbers that lines have in their file to those in the merged trace. */
typedef struct numbers {
    size_t *merged;
    size_t count;
} numbers;

typedef struct parser {
    kf_trace *trace;
    kf_trace_process *process;
    numbers gpus, kernels, launches;
    numbers binaries, sources, sites; /* in trace->texts */
    kf_field line;
} parser;

/* ---- Values. After the first failure they are harmless ones, and the line is dropped. ---- */

static bool is_good(const parser *p)
{
    return p->line.source->status == KF_OK;
}

static int64_t number(const parser *p, const char *key, int64_t low, int64_t high)
{
    return kf_field_number(kf_field_required(&p->line, key), low, high, low);
}

static int64_t optional(const parser *p, const char *key)
{
    return kf_field_number(kf_field_member(&p->line, key), 0, INT64_MAX, 0);
}

/* Returns the number of a copy that lasts as long as the trace. */
static size_t keep(const parser *p, const void *bytes, size_t length)
{
    size_t at = is_good(p) ? kf_strings_add(&p->trace->texts, bytes, length) : KF_NO_STRING;
    kf_field_allocated(&p->line, at != KF_NO_STRING);
    return at;
}

static const void *kept(const parser *p, size_t at)
{
    return is_good(p) ? p->trace->texts.texts[at] : NULL;
}

static const char *text(const parser *p, kf_field field)
{
    const char *given = kf_field_text(field, NULL);
    return given ? kept(p, keep(p, given, strlen(given))) : NULL;
}

static size_t earlier(const parser *p, kf_field field, const numbers *lines, const char *what)
{
    size_t at = (size_t)kf_field_number(field, 0, INT32_MAX, 0);
    if (at >= lines->count)
        kf_field_fail(field, "expected the number of an earlier %s", what);
    return is_good(p) ? lines->merged[at] : 0;
}

static const kf_trace_site *site_of(const parser *p)
{
    kf_field field = kf_field_member(&p->line, "site");
    return field.value ? kept(p, earlier(p, field, &p->sites, "call site")) : NULL;
}

/* Of the two marks that put a launch in or out, this leaves KF_MARK_OUTSIDE. */
static uint32_t marks_of(const parser *p)
{
    uint32_t marks = (uint32_t)number(p, "marks", 0, INT32_MAX);
    if (p->process->profiled && !(marks & KF_MARK_PROFILED))
        marks |= KF_MARK_OUTSIDE;
    return marks & ~(uint32_t)KF_MARK_PROFILED;
}

/* Appends `item` to *array unless one with this key is there, and returns that one's number. */
static size_t merge(const parser *p, kf_strings *keys, const void *key, size_t key_size,
                    void *array, const void *item, size_t size)
{
    size_t count = keys->count;
    bool has_room = is_good(p) && kf_array_grow(array, count, size);
    size_t at = has_room ? kf_strings_add(keys, key, key_size) : KF_NO_STRING;
    if (kf_field_allocated(&p->line, at != KF_NO_STRING) && at == count)
        memcpy(*(char **)array + at * size, item, size);
    return at;
}

static void number_line(const parser *p, numbers *lines, size_t merged)
{
    kf_field_allocated(&p->line, KF_ARRAY_PUSH(lines->merged, lines->count, merged));
}

/* ---- Lines ---- */

static void read_header(parser *p)
{
    kf_trace *trace = p->trace;
    if (!kf_field_has(&p->line, KF_TRACE_VERSION_KEY))
        kf_field_fail(p->line, "not a kernfit trace");
    kf_field_version(&p->line, KF_TRACE_VERSION_KEY, KF_TRACE_VERSION);
    p->gpus.count = p->kernels.count = p->launches.count = 0;
    p->binaries.count = p->sources.count = p->sites.count = 0;
    kf_trace_process process = {.program = text(p, kf_field_required(&p->line, "program"))};
    process.host = text(p, kf_field_required(&p->line, "host"));
    process.pid = number(p, "pid", 0, INT32_MAX);
    process.modes = (uint32_t)number(p, "modes", 0, INT32_MAX);
    process.profiled = optional(p, "profiled");
    process.lost_some = kf_field_has(&p->line, "whole") && !optional(p, "whole");
    process.lost = process.lost_some ? optional(p, "lost") : 0;
    process.elapsed_ns = optional(p, "elapsed_ns");
    if (!is_good(p) || !kf_field_allocated(&p->line, KF_ARRAY_PUSH(trace->processes,
                                                                   trace->process_count, process)))
        return;
    p->process = &trace->processes[trace->process_count - 1];
    trace->modes |= process.modes;
}

static void read_gpu(parser *p)
{
    kf_gpu gpu = KF_GPU_INIT;
    kf_field object = kf_field_required(&p->line, "gpu");
    if (kf_field_object(&object, NULL))
        kf_gpu_file_read(&object, &gpu);
    char key[sizeof gpu.name + 32];
    size_t length = (size_t)snprintf(key, sizeof key, "%d %d %s", gpu.arch, gpu.sms, gpu.name);
    number_line(p, &p->gpus,
                merge(p, &p->trace->gpu_keys, key, length, &p->trace->gpus, &gpu, sizeof gpu));
    if (is_good(p) && !p->process->gpu_count++)
        p->process->gpu = p->gpus.merged[0];
}

static void read_kernel(parser *p)
{
    kf_trace_kernel seen = {.kernel = KF_KERNEL_INIT};
    seen.kernel.name = text(p, kf_field_required(&p->line, "kernel"));
    seen.gpu = earlier(p, kf_field_required(&p->line, "on"), &p->gpus, "GPU");
    kf_fields_read(&p->line, KF_IN_TRACE, KF_STRUCT_KERNEL, &seen.kernel);
    seen.caller = text(p, kf_field_member(&p->line, "caller"));
    seen.file = text(p, kf_field_member(&p->line, "file"));
    number_line(p, &p->kernels,
                merge(p, &p->trace->kernel_keys, &seen, offsetof(kf_trace_kernel, caller),
                      &p->trace->kernels, &seen, sizeof seen));
}

static void read_binary(parser *p)
{
    kf_trace_frame frame = {.file = text(p, kf_field_required(&p->line, "binary")),
                            .identity = optional(p, "identity")};
    number_line(p, &p->binaries, keep(p, &frame, sizeof frame));
}

static void read_source(parser *p)
{
    kf_trace_frame frame = {.file = text(p, kf_field_required(&p->line, "source"))};
    frame.function = text(p, kf_field_required(&p->line, "function"));
    frame.package = text(p, kf_field_member(&p->line, "package"));
    frame.position = number(p, "line", KF_UNKNOWN, INT32_MAX);
    number_line(p, &p->sources, keep(p, &frame, sizeof frame));
}

static void read_site(parser *p)
{
    kf_field native = kf_field_required(&p->line, "native"),
             python = kf_field_member(&p->line, "python");
    kf_field ranges = kf_field_member(&p->line, "ranges");
    const void *site[1 + MAX_FRAMES + 1] = {NULL}; /* as a kf_trace_site */
    size_t count = 1;
    char names[1024] = "";
    for (size_t i = 0; i < kf_field_length(&ranges); i++)
        kf_append(names, sizeof names, "%s%s", i ? " > " : "",
                  kf_field_text(kf_field_element(&ranges, i), ""));
    site[0] = *names ? kept(p, keep(p, names, strlen(names))) : NULL;
    for (size_t i = 0; i + 1 < kf_field_length(&native) && count <= MAX_FRAMES; i += 2) {
        const kf_trace_frame *binary =
            kept(p, earlier(p, kf_field_element(&native, i), &p->binaries, "binary"));
        kf_trace_frame frame = binary ? *binary : (kf_trace_frame){0};
        frame.position = kf_field_number(kf_field_element(&native, i + 1), 0, INT64_MAX, 0);
        site[count++] = kept(p, keep(p, &frame, sizeof frame));
    }
    for (size_t i = 0; i < kf_field_length(&python) && count <= MAX_FRAMES; i++)
        site[count++] =
            kept(p, earlier(p, kf_field_element(&python, i), &p->sources, "line of source"));
    number_line(p, &p->sites, keep(p, site, (count + 1) * sizeof *site));
}

static kf_tally read_tally(const parser *p)
{
    kf_tally tally = {.count = number(p, "count", 0, INT64_MAX)};
    if (p->process->modes & KF_MODE_TIME) {
        tally.timed = number(p, "timed", 0, INT64_MAX);
        tally.time_ns = number(p, "time_ns", 0, INT64_MAX);
        tally.carveout_bytes = number(p, "carveout_bytes", 0, INT32_MAX);
        tally.deviation_ns = optional(p, "deviation_ns");
        tally.first_ns = optional(p, "first_ns");
        tally.firsts = tally.first_ns > 0;
        tally.weight = kf_max(optional(p, "weight"), tally.timed);
        tally.weight_squares = kf_max(optional(p, "weight_squares"), tally.timed);
        tally.weighted_ns = kf_max(optional(p, "weighted_ns"), tally.time_ns);
    } else if (p->process->modes & KF_MODE_TOUCHED) {
        tally.measured = number(p, "measured", 0, INT64_MAX);
        tally.touched = number(p, "touched", 0, UINT32_MAX);
    }
    return tally;
}

/* The standard deviation of two samples together. */
static int64_t pooled_deviation(const kf_tally *a, const kf_tally *b)
{
    if (!a->timed || !b->timed)
        return a->timed ? a->deviation_ns : b->deviation_ns;
    double share = (double)a->timed / ((double)a->timed + (double)b->timed);
    double apart = (double)a->time_ns / (double)a->timed - (double)b->time_ns / (double)b->timed;
    double variance = share * pow((double)a->deviation_ns, 2) +
                      (1 - share) * pow((double)b->deviation_ns, 2) +
                      share * (1 - share) * apart * apart;
    return (int64_t)fmin(sqrt(variance), 9e18);
}

static void merge_tally(kf_tally *sum, const kf_tally *more)
{
    sum->deviation_ns = pooled_deviation(sum, more);
    kf_add(&sum->count, more->count);
    kf_add(&sum->timed, more->timed);
    kf_add(&sum->time_ns, more->time_ns);
    kf_add(&sum->weight, more->weight);
    kf_add(&sum->weight_squares, more->weight_squares);
    kf_add(&sum->weighted_ns, more->weighted_ns);
    kf_add(&sum->first_ns, more->first_ns);
    kf_add(&sum->firsts, more->firsts);
    kf_add(&sum->measured, more->measured);
    sum->carveout_bytes = kf_max(sum->carveout_bytes, more->carveout_bytes);
    sum->touched = kf_max(sum->touched, more->touched);
}

static void read_launch(parser *p)
{
    kf_trace_launch seen = {.call = KF_CALL_INIT};
    seen.kernel = earlier(p, kf_field_required(&p->line, "launch"), &p->kernels, "kernel");
    kf_fields_read(&p->line, KF_IN_TRACE, KF_STRUCT_LAUNCH, &seen.call.launch);
    seen.call.error = (int32_t)number(p, "error", 0, INT32_MAX);
    seen.call.marks = marks_of(p);
    seen.site = site_of(p);
    seen.call.fixed_carveout = (int32_t)number(p, "fixed_carveout", KF_DEFAULT, 100);
    seen.call.arguments = (uint32_t)optional(p, "arguments");
    kf_tally tally = read_tally(p);
    size_t at = KF_NO_STRING; /* for a node of a graph that never ran */
    if (tally.count || tally.measured)
        at = merge(p, &p->trace->launch_keys, &seen, offsetof(kf_trace_launch, tally),
                   &p->trace->launches, &seen, sizeof seen);
    number_line(p, &p->launches, at);
    if (!is_good(p) || at == KF_NO_STRING)
        return;
    merge_tally(&p->trace->launches[at].tally, &tally);
    kf_add(&p->process->launches, tally.count);
}

typedef struct tuning_key {
    size_t kernel, arguments;
    kf_launch alike;
} tuning_key;

const kf_trace_tuning *kf_trace_tuning_of(const kf_trace *trace, const kf_trace_launch *launch)
{
    tuning_key key = {launch->kernel, launch->call.arguments, kf_launch_class(launch->call.launch)};
    size_t at = kf_strings_find(&trace->tuning_keys, &key, sizeof key);
    key.arguments = 0;
    if (at == KF_NO_STRING)
        at = kf_strings_find(&trace->tuning_keys, &key, sizeof key);
    return at == KF_NO_STRING ? NULL : &trace->tunings[at];
}

static void read_tuning(parser *p)
{
    kf_trace_tuning seen = {.result.launch = KF_LAUNCH_INIT, .process = p->trace->process_count};
    kf_tuning_result *result = &seen.result;
    seen.kernel = earlier(p, kf_field_required(&p->line, "tuning"), &p->kernels, "kernel");
    kf_fields_read(&p->line, KF_IN_TRACE, KF_STRUCT_LAUNCH, &result->launch);
    kf_field best = kf_field_member(&p->line, "best");
    if (best.value && kf_field_object(&best, NULL)) {
        result->best = (kf_launch)KF_LAUNCH_INIT;
        kf_fields_read(&best, KF_IN_TRACE, KF_STRUCT_LAUNCH, &result->best);
    }
    const char *name = kf_field_text(kf_field_required(&p->line, "outcome"), "");
    for (int i = 0; i < KF_TUNING_OUTCOMES; i++)
        if (strcmp(name, kf_tuning_outcome_name(i)) == 0)
            result->outcome = i;
    result->reason = text(p, kf_field_member(&p->line, "reason"));
    result->own_ns = optional(p, "own_ns");
    result->best_ns = optional(p, "best_ns");
    result->blocks_tried = (int32_t)kf_min(optional(p, "blocks_tried"), INT32_MAX);
    result->carveout_tried = kf_field_flag(kf_field_member(&p->line, "carveout_tried"));
    result->is_over = kf_field_flag(kf_field_member(&p->line, "over"));
    result->is_resumed = kf_field_flag(kf_field_member(&p->line, "resumed"));
    result->arguments = (uint32_t)optional(p, "arguments");
    tuning_key key = {seen.kernel, result->arguments, kf_launch_class(result->launch)};
    size_t at =
        merge(p, &p->trace->tuning_keys, &key, sizeof key, &p->trace->tunings, &seen, sizeof seen);
    kf_trace_tuning *known = is_good(p) ? &p->trace->tunings[at] : NULL;
    if (known && (known->process == seen.process || result->outcome > known->result.outcome))
        *known = seen;
}

static void read_wait(parser *p)
{
    kf_trace *trace = p->trace;
    kf_trace_wait wait = {.process = trace->process_count - 1, .marks = marks_of(p)};
    const char *name = kf_field_text(kf_field_required(&p->line, "wait"), "");
    while (wait.kind < KF_WAIT_KINDS && strcmp(name, kf_wait_name(wait.kind)) != 0)
        wait.kind++;
    wait.count = number(p, "count", 0, INT64_MAX);
    wait.time_ns = number(p, "time_ns", 0, INT64_MAX);
    wait.site = site_of(p);
    if (is_good(p) && wait.kind < KF_WAIT_KINDS)
        kf_field_allocated(&p->line, KF_ARRAY_PUSH(trace->waits, trace->wait_count, wait));
}

/* Processes that crash in the same way, after the same launch, merge. */
static void read_fault(parser *p)
{
    kf_trace_fault fault = {.error = number(p, "fault", 1, INT32_MAX)};
    kf_field suspects = kf_field_member(&p->line, "suspects");
    for (size_t i = 0; i < kf_field_length(&suspects) && i < KF_MAX_SUSPECTS; i++) {
        size_t at = earlier(p, kf_field_element(&suspects, i), &p->launches, "launch");
        if (at != KF_NO_STRING)
            fault.suspects[fault.suspect_count++] = at;
    }
    fault.call = text(p, kf_field_member(&p->line, "call"));
    fault.site = site_of(p);
    fault.launches = optional(p, "count");
    merge(p, &p->trace->fault_keys, &fault, offsetof(kf_trace_fault, suspects[1]),
          &p->trace->faults, &fault, sizeof fault);
}

static void read_timeline(parser *p)
{
    kf_timeline line = {.step_ns = number(p, "step_ns", 0, INT64_MAX)};
    for (int s = 0; s < KF_TIMELINE_SERIES; s++) {
        const char *name = kf_timeline_series_name(s);
        kf_field list = s == KF_TIMELINE_HOST ? kf_field_member(&p->line, name)
                                              : kf_field_required(&p->line, name);
        for (size_t i = 0; i < kf_field_length(&list) && i < KF_TIMELINE_STEPS; i++)
            line.series[s][i] =
                (double)kf_field_number(kf_field_element(&list, i), 0, INT64_MAX, 0);
    }
    p->process->timeline = line.step_ns ? kept(p, keep(p, &line, sizeof line)) : NULL;
}

static void read_notice(parser *p)
{
    const char *words = kf_field_text(kf_field_required(&p->line, "notice"), "");
    kf_field_allocated(&p->line,
                       kf_strings_add(&p->trace->notices, words, strlen(words)) != KF_NO_STRING);
}

static void read_end(parser *p)
{
    p->process->ended = true;
    p->process->unfinished = optional(p, "unfinished");
}

static void read_unwatched(parser *p)
{
    p->process->unwatched = true;
}

static void read_line(parser *p)
{
    static const struct {
        const char *key;
        void (*read)(parser *);
    } kinds[] = {
        {KF_TRACE_VERSION_KEY, read_header}, /* again, where cat has joined traces */
        {"launch", read_launch},
        {"kernel", read_kernel},
        {"gpu", read_gpu},
        {"notice", read_notice},
        {"binary", read_binary},
        {"source", read_source},
        {"native", read_site},
        {"tuning", read_tuning},
        {"wait", read_wait},
        {"fault", read_fault},
        {"timeline", read_timeline},
        {"end", read_end},
        {"unwatched", read_unwatched},
    };
    size_t kind = 0;
    while (p->process && kind < KF_COUNT(kinds) && !kf_field_has(&p->line, kinds[kind].key))
        kind++;
    if (kind < KF_COUNT(kinds))
        kinds[kind].read(p);
}

static void parse_line(parser *p, json_tokener *tokener, const char *line, size_t length, bool last)
{
    json_tokener_reset(tokener);
    errno = 0;
    p->line.value = length > MAX_LINE ? NULL : json_tokener_parse_ex(tokener, line, (int)length);
    kf_field_allocated(&p->line, errno != ENOMEM);
    bool is_cut_short = last && json_tokener_get_error(tokener) == json_tokener_continue;
    if (json_object_is_type(p->line.value, json_type_object) &&
        json_tokener_get_parse_end(tokener) == length)
        read_line(p);
    else if (!p->process)
        kf_field_fail(p->line, "not a kernfit trace");
    else if (length > MAX_LINE)
        kf_field_fail(p->line, "a line is over the limit of 1 MiB");
    else if (!is_cut_short) /* a process can die, or a disk fill, in mid-line */
        kf_field_fail(p->line, "the line is not a JSON object");
    kf_field_close(&p->line);
}

kf_status kf_trace_parse(kf_trace *trace, const char *contents, size_t length, const char *name,
                         kf_error *error)
{
    char place[600];
    kf_json_source source = {.path = place, .error = error};
    parser p = {.trace = trace, .line.source = &source};
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return KF_NO_MEMORY(error);
    for (size_t at = 0, count = 1; at < length && is_good(&p); count++) {
        const char *line = contents + at, *newline = memchr(line, '\n', length - at);
        size_t bytes = newline ? (size_t)(newline - line) : length - at;
        at += bytes + 1;
        snprintf(place, sizeof place, "%.512s:%zu", name, count);
        if (bytes > 1 || (bytes && line[0] != '\r'))
            parse_line(&p, tokener, line, bytes, !newline);
    }
    json_tokener_free(tokener);
    numbers *all[] = {&p.gpus, &p.kernels, &p.launches, &p.binaries, &p.sources, &p.sites};
    for (size_t i = 0; i < KF_COUNT(all); i++)
        free(all[i]->merged);
    if (is_good(&p) && !p.process)
        return KF_FAIL(error, KF_ERR_FORMAT, "%s: the file is empty", name);
    return source.status;
}

/* ---- Files ---- */

static kf_status read_file(kf_trace *trace, const char *path, const kf_file_info *info,
                           kf_error *error)
{
    if (info->kind == KF_FILE_MISSING)
        return KF_FAIL(error, KF_ERR_IO, "%s: %s", path, strerror(errno));
    size_t before = trace->files.count, length;
    if (kf_strings_add(&trace->files, &info->id, sizeof info->id) == KF_NO_STRING)
        return KF_NO_MEMORY(error);
    if (trace->files.count == before)
        return KF_OK;
    char *contents;
    kf_status status = kf_file_read_text(path, KF_TRACE_MAX_BYTES, &contents, &length, error);
    if (status != KF_OK)
        return status;
    status = kf_trace_parse(trace, contents, length, path, error);
    free(contents);
    return status;
}

typedef struct walk {
    kf_trace *trace;
    bool found;
} walk;

/* An empty one is of a process that has only just started, or that died as it did. */
static bool has_name_of_trace(const char *path, const kf_file_info *info)
{
    const char *name = kf_path_name(path), *suffix = strrchr(name, '.');
    return name[0] != '.' && suffix && strcmp(suffix, KF_TRACE_SUFFIX) == 0 && info->size;
}

static kf_status add_file(walk *in, const char *path, kf_error *error)
{
    kf_trace *trace = in->trace;
    kf_error problem;
    kf_file_info info = kf_file_stat(path);
    kf_status status = read_file(trace, path, &info, &problem);
    in->found = true;
    trace->sound_files += status == KF_OK;
    if (status == KF_ERR_MEMORY ||
        (status && kf_strings_add(&trace->problems, problem.message, strlen(problem.message)) ==
                       KF_NO_STRING))
        return KF_NO_MEMORY(error);
    return KF_OK;
}

static kf_status visit(void *context, const char *path, const kf_file_info *info, kf_error *error)
{
    bool is_wanted = info->kind == KF_FILE_MISSING || has_name_of_trace(path, info);
    return is_wanted ? add_file(context, path, error) : KF_OK;
}

kf_status kf_trace_read(kf_trace *trace, const char *path, kf_error *error)
{
    walk in = {trace, false};
    kf_status status = kf_file_stat(path).kind == KF_FILE_FOLDER
                           ? kf_folder_walk(path, strverscmp, visit, &in, error)
                           : add_file(&in, path, error);
    if (status == KF_OK && !in.found)
        return KF_FAIL(error, KF_ERR_NOT_FOUND,
                       "%s: holds no " KF_TRACE_SUFFIX " file; `kernfit run -o DIR` writes them",
                       path);
    return status;
}

static kf_status stop_at_trace(void *context, const char *path, const kf_file_info *info,
                               kf_error *error)
{
    (void)context, (void)error;
    return has_name_of_trace(path, info) ? KF_ERR_CANCELLED : KF_OK;
}

bool kf_is_trace(const char *path)
{
    static const char header[] = "{\"" KF_TRACE_VERSION_KEY "\"";
    kf_file_info info = kf_file_stat(path);
    if (info.kind == KF_FILE_FOLDER)
        return kf_folder_walk(path, strcmp, stop_at_trace, NULL, NULL) == KF_ERR_CANCELLED;
    char start[sizeof header] = "";
    kf_file file;
    if (info.kind == KF_FILE_REGULAR && kf_file_open(path, false, &file)) {
        kf_file_read(&file, 0, start, strlen(header));
        kf_file_close(&file);
    }
    return has_name_of_trace(path, &info) || strcmp(start, header) == 0;
}

void kf_trace_free(kf_trace *trace)
{
    kf_strings *tables[] = {&trace->gpu_keys,   &trace->kernel_keys, &trace->launch_keys,
                            &trace->notices,    &trace->texts,       &trace->files,
                            &trace->fault_keys, &trace->problems,    &trace->tuning_keys};
    for (size_t i = 0; i < KF_COUNT(tables); i++)
        kf_strings_free(tables[i]);
    free(trace->processes);
    free(trace->gpus);
    free(trace->faults);
    free(trace->tunings);
    free(trace->waits);
    free(trace->kernels);
    free(trace->launches);
}
