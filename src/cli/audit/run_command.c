#include "cli/audit/report.h"
#include "os/child.h"
#include "os/folder.h"
#include "os/system.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define INJECTION "CUDA_INJECTION64_PATH"
#define NVTX_INJECTION "NVTX_INJECTION64_PATH"
#define LIBRARY "libkernfit_audit.so"
#define MAX_LOSSES 1024
#define MAX_SKIP_SECONDS 1e9

/* Where this run's traces go. Others may share the folder, so each name starts with `id`. */
typedef struct output {
    char *folder;
    char id[9];
    bool temporary;
    int mailbox;
} output;

static uint32_t modes_of(const cli_args *args)
{
    static const struct {
        const char *name;
        uint32_t mode;
    } flags[] = {{"time", KF_MODE_TIME},
                 {"fix", KF_MODE_FIX},
                 {"tune", KF_MODE_TUNE | KF_MODE_TIME},
                 {"add-opt-in", KF_MODE_ADD_OPT_IN},
                 {"refuse-hangs", KF_MODE_REFUSE_HANGS}};
    uint32_t modes = cli_has(args, "touched") ? KF_MODE_TOUCHED : 0;
    for (size_t i = 0; i < KF_COUNT(flags); i++) {
        if (cli_has(args, flags[i].name) && modes & KF_MODE_TOUCHED)
            cli_fail("--touched is a mode of its own: run it without --%s", flags[i].name);
        modes |= cli_has(args, flags[i].name) ? flags[i].mode : 0;
    }
    if (modes & KF_MODE_TUNE && modes & KF_MODE_FIX)
        cli_fail(
            "--tune tries the carve-outs of --fix, and keeps those that gain: leave out --fix");
    return modes | (cli_has(args, "tune") && !cli_has(args, "time") ? KF_MODE_TUNE_ALONE : 0);
}

static void choose_output(const cli_args *args, output *out)
{
    const char *named = cli_text(args, "output");
    char *fresh = named ? NULL : kf_folder_temporary();
    kf_error error;
    if (!named && !fresh)
        cli_fail("can't make a temporary folder: %s; name one with -o", strerror(errno));
    if (named && kf_folder_make(named, &error) != KF_OK)
        cli_fail("%s", error.message);
    /* The program may change its working folder. */
    *out = (output){.folder = kf_path_resolve(named ? named : fresh), .temporary = !named};
    if (!out->folder || !kf_folder_is_writable(out->folder))
        cli_fail("can't write traces to %s: %s", named ? named : fresh, strerror(errno));
    snprintf(out->id, sizeof out->id, "%08" PRIx32, kf_random_id());
    out->mailbox = kf_mailbox_open(out->id);
    free(fresh);
}

static const char *other_tool(const char *variable)
{
    const char *path = kf_environment(variable);
    return path && strcmp(kf_path_name(path), LIBRARY) != 0 ? path : NULL;
}

static void pass_on(const char *variable, const char *value)
{
    if (!kf_environment_set(variable, value ? value : ""))
        cli_fail("out of memory");
}

static void pass_on_window(const cli_args *args)
{
    const char *range = cli_text(args, "range"), *skip = cli_text(args, "skip");
    char until[32] = "", *end = NULL;
    double seconds = skip ? strtod(skip, &end) : 0;
    if (skip && (end == skip || *end || !(seconds >= 0 && seconds <= MAX_SKIP_SECONDS)))
        cli_fail("--skip takes seconds, such as 30 or 0.5, not \"%s\"", skip);
    if (range && !*range)
        cli_fail("--range needs the name of an NVTX range, or a pattern such as 'step*'");
    if (range && other_tool(NVTX_INJECTION))
        cli_fail("--range needs NVTX, and another tool is in " NVTX_INJECTION " (%s)",
                 other_tool(NVTX_INJECTION));
    if (skip)
        snprintf(until, sizeof until, "%.0f", (kf_clock_seconds() + seconds) * 1e9);
    pass_on(KF_ENV_RANGE, range);
    pass_on(KF_ENV_SKIP_UNTIL, until);
}

/* False, having said why, if the program must run unwatched. */
static bool inject(const output *out, uint32_t modes)
{
    if (other_tool(INJECTION)) {
        cli_warn("another tool is in " INJECTION " (%s), and CUDA takes only one. The program "
                 "runs unwatched",
                 other_tool(INJECTION));
        return false;
    }
    char text[PATH_MAX + 64], *self = kf_program_folder();
    snprintf(text, sizeof text, "%s/../libexec/kernfit/" LIBRARY, self ? self : "");
    free(self);
    char *library = kf_path_resolve(text);
    if (!library) {
        cli_warn("%s: %s. Reinstall kernfit; the program runs unwatched", text, strerror(errno));
        return false;
    }
    pass_on(INJECTION, library);
    if (!other_tool(NVTX_INJECTION))
        pass_on(NVTX_INJECTION, library);
    free(library);
    snprintf(text, sizeof text, "%s/%s", out->folder, out->id);
    pass_on(KF_ENV_PREFIX, text);
    snprintf(text, sizeof text, "%" PRIu32, modes);
    pass_on(KF_ENV_MODES, text);
    return true;
}

static kf_status read_own_traces(const output *out, kf_trace *trace, kf_error *error)
{
    kf_strings names = {0};
    kf_status status = kf_folder_list(out->folder, &names)
                           ? KF_OK
                           : KF_FAIL(error, KF_ERR_IO, "%s: %s", out->folder, strerror(errno));
    for (size_t i = 0; status == KF_OK && i < names.count; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", out->folder, names.texts[i]);
        if (strncmp(names.texts[i], out->id, strlen(out->id)) == 0 && kf_file_stat(path).size > 0)
            status = kf_trace_read(trace, path, error);
    }
    kf_strings_free(&names);
    return status;
}

/* A process that can't reach its trace writes to us instead: when it fails, and at its end. Each
 * gets a trace of one line, which is also stored for `report` if we can. */
static kf_status add_losses(const output *out, kf_trace *trace, kf_error *error)
{
    kf_loss losses[MAX_LOSSES], loss;
    size_t count = 0;
    while (count < MAX_LOSSES && kf_mailbox_receive(out->mailbox, &loss, sizeof loss)) {
        size_t at = 0;
        while (at < count && losses[at].pid != loss.pid)
            at++;
        losses[at] = loss;
        count += at == count;
    }
    kf_status status = KF_OK;
    for (size_t i = 0; !status && i < count; i++) {
        char text[256], path[2 * PATH_MAX];
        size_t length = (size_t)snprintf(text, sizeof text,
                                         "{\"" KF_TRACE_VERSION_KEY
                                         "\":1,\"program\":\"?\",\"host\":\"?\",\"pid\":%" PRId64
                                         ",\"modes\":0,\"whole\":0,\"lost\":%" PRId64 "}\n",
                                         losses[i].pid, losses[i].launches);
        snprintf(path, sizeof path, "%s/%s-lost-%" PRId64 KF_TRACE_SUFFIX, out->folder, out->id,
                 losses[i].pid);
        kf_file_replace(path, text, length, NULL);
        status = kf_trace_parse(trace, text, length, path, error);
    }
    return status;
}

static bool may_fail(const cli_args *args)
{
    return cli_has(args, "fail-on") && cli_fail_on(args) >= KF_NOTE;
}

static bool lost_some(const kf_trace *trace)
{
    for (size_t i = 0; i < trace->process_count; i++)
        if (trace->processes[i].lost_some)
            return true;
    return false;
}

/* Returns whether --fail-on is met. Nothing here may end the process: the status is the program's.
 */
static bool report(const cli_args *args, const output *out)
{
    kf_trace trace = {0};
    kf_audit audit = {0};
    kf_error error;
    kf_status status = read_own_traces(out, &trace, &error);
    if (status != KF_OK)
        cli_warn("%s", error.message);
    for (size_t i = 0; i < trace.problems.count; i++)
        cli_warn("%s", trace.problems.texts[i]);
    bool fails = status != KF_OK || trace.problems.count;
    status = add_losses(out, &trace, &error);
    if (status == KF_OK)
        status =
            kf_audit_make(&trace, &(kf_audit_options){.all = cli_has(args, "all")}, &audit, &error);
    bool prints = status == KF_OK && trace.launch_keys.count && !cli_has(args, "quiet");
    if (prints && (status = kf_audit_print(stderr, KF_AS_TEXT, &audit, &error)) == KF_OK)
        cli_warn("traces are in %s; see `kernfit report --help`",
                 out->temporary ? out->folder : cli_text(args, "output"));
    char gap[KF_SENTENCE_SIZE];
    if (status != KF_OK)
        cli_warn("%s", error.message);
    else if (!prints && (may_fail(args) || lost_some(&trace)) && kf_say_gap(&audit, gap))
        cli_warn("not a pass: %s", gap);
    fails |= !audit.places || cli_audit_fails(args, &audit) || status == KF_ERR_MEMORY;
    kf_audit_free(&audit);
    kf_trace_free(&trace);
    return fails;
}

static int run(const cli_args *args)
{
    uint32_t modes = modes_of(args);
    bool fails_too = may_fail(args);
    if (!args->operand_count)
        cli_fail("run needs a program: kernfit run -- PROGRAM ARGS...");
    pass_on_window(args);
    output out;
    choose_output(args, &out);
    bool watched = inject(&out, modes);
    int status;
    kf_error error;
    if (kf_child_run(args->operands, &status, &error) != KF_OK)
        cli_warn("%s", error.message);
    bool fails = !watched || report(args, &out);
    if (out.temporary)
        kf_file_remove(out.folder); /* if it is empty */
    kf_mailbox_close(out.mailbox);
    free(out.folder);
    return status == 0 && fails_too && fails ? CLI_FAILED : kf_child_follow(status);
}

static const cli_option options[] = {
    {"output", "DIR", "the folder for the traces (default: a new one in $TMPDIR)", 'o'},
    {"time", NULL, "time a sample of the launches, and say where the time goes", 0},
    {"range", "GLOB", "count only the launches made while such an NVTX range is open", 0},
    {"skip", "SECONDS", "don't count the launches of the program's first seconds", 0},
    {"touched", NULL, "measure the dynamic shared memory that kernels really touch (slow)", 0},
    {"tune", NULL, "try other blocks and carve-outs as it runs, and keep the faster", 0},
    {"fix", NULL, "fit each launch's carve-out to its grid, to leave more L1", 0},
    {"add-opt-in", NULL, "opt in for a launch that would fail for want of it", 0},
    {"refuse-hangs", NULL, "make a cooperative launch fail if it can't be resident", 0},
    {"all", NULL, "show everything, and treat libraries' and autotuners' launches as your own", 0},
    {"quiet", NULL, "print no report at the end", 'q'},
    {"fail-on", CLI_FAIL_ON, "exit 1 on such a finding if the program exits 0 (default: never)", 0},
    {0},
};

const cli_command cli_run = {
    .name = "run",
    .order = 60,
    .summary = "audit the launches of a program, at full speed and unchanged",
    .usage = "[OPTIONS] -- PROGRAM [ARGS...]",
    .description =
        "Runs any CUDA program, records every launch of it and its child processes, and reports\n"
        "on stderr what crashed, failed or was wasted. Input, output, signals and the exit status\n"
        "are the program's. It needs CUPTI (or for --touched the Compute Sanitizer API) from the\n"
        "CUDA toolkit, conda or NVIDIA's wheels; KERNFIT_CUPTI and KERNFIT_SANITIZER name a copy.\n"
        "CUPTI serves one tool at a time, so don't use torch.profiler or Nsight in the same run.\n"
        "\n"
        "  kernfit run --time -o traces -- python train.py\n"
        "  kernfit run --time --range 'step*' -- ./simulate\n"
        "  kernfit run --tune -- ./simulate\n",
    .options = {options},
    .runs_a_program = true,
    .run = run,
};
