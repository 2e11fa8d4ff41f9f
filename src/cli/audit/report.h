/* What `run` and `report` show. */
#ifndef KF_CLI_AUDIT_REPORT_H
#define KF_CLI_AUDIT_REPORT_H

#include "cli/audit/time_spent.h"
#include "cli/cli.h"

kf_status kf_audit_print(FILE *out, unsigned format, const kf_audit *audit, kf_error *error);

#define CLI_FAIL_ON "error|warning|note|never"

/* The mildest severity that fails: KF_ERROR by default, and below KF_NOTE for "never". */
static inline int32_t cli_fail_on(const cli_args *args)
{
    return KF_ERROR - cli_choice(args, "fail-on");
}

/* What was not seen fails too. */
bool cli_audit_fails(const cli_args *args, const kf_audit *audit);

/* Whether a fault belongs in a GPU's part of the report. */
bool kf_fault_is_on(const kf_audit *audit, const kf_trace_fault *fault, const kf_audit_gpu *on);

/* ---- report_time.c ---- */

void kf_doc_time_shares(kf_document *doc, const kf_time *time, bool timed);
void kf_doc_time_items(kf_document *doc, const kf_audit_gpu *on, const kf_time *time);
void kf_json_time(kf_json *json, const kf_audit_gpu *on, const kf_time *time);

/* ---- report_tuning.c: nothing without --tune ---- */

void kf_doc_tuning(kf_document *doc, const kf_audit *audit, const kf_audit_gpu *on);
void kf_json_tunings(kf_json *json, const kf_audit *audit, const kf_audit_gpu *on);

/* ---- report_tables.c ---- */

void kf_json_place(kf_json *json, const char *key, kf_place place);

/* The lists that scripts get, but for "notices". */
void kf_doc_audit_lists(kf_document *doc, const kf_audit *audit);

/* *panels numbers the launches that open on a page. */
void kf_doc_audit_launches(kf_document *doc, const kf_audit *audit, const kf_audit_gpu *on,
                           int64_t *panels);
void kf_doc_audit_processes(kf_document *doc, const kf_trace *trace);

/* ---- report_charts.c ---- */

void kf_doc_audit_timeline(kf_document *doc, const kf_audit *audit, const kf_audit_gpu *on);
void kf_doc_audit_charts(kf_document *doc, const kf_audit_gpu *on);
void kf_doc_launch_panel(kf_document *doc, const kf_audit_launch *launch, int64_t panel,
                         bool charted);
kf_tone kf_launch_tone(const kf_audit_launch *launch);
double kf_launch_occupancy_percent(const kf_audit_launch *launch); /* or NAN */

/* ---- Sentences (report_words.c). Each returns its buffer. ---- */

#define KF_SENTENCE_SIZE 512
#define KF_MINOR_PERCENT 1 /* of the GPU time */

#define APPEND(text, ...) kf_append(text, KF_SENTENCE_SIZE, __VA_ARGS__)
#define KF_SAY(what, ...) kf_say_##what(__VA_ARGS__, (char[KF_SENTENCE_SIZE]){0})

/* "3 launches", "1 launch" */
const char *kf_say_launches(int64_t count, char text[KF_SENTENCE_SIZE]);

/* "<<<132, 256, 18432>>> in clusters of 4" */
const char *kf_say_launch(const kf_audit_launch *launch, char text[KF_SENTENCE_SIZE]);

/* "200 launches, 1.2 ms (35% of the GPU time)" */
const char *kf_say_cost(const kf_audit_gpu *on, kf_cost cost, char text[KF_SENTENCE_SIZE]);

/* What ran on a GPU, or what would fail there. */
const char *kf_say_headline(const kf_audit_gpu *on, char text[KF_SENTENCE_SIZE]);

/* What the program as a whole could do better, whoever chose its launches. From 0 until NULL. */
const char *kf_say_hint(const kf_audit_gpu *on, int index, char text[KF_SENTENCE_SIZE]);

/* What --fix did to a kernel's launches. */
const char *kf_say_carveout(const kf_audit_kernel *kernel, char text[KF_SENTENCE_SIZE]);

/* "PyTorch, cuBLAS and cuDNN": those whose waste was set aside. Empty for none. */
const char *kf_say_libraries(const kf_audit_gpu *on, char text[KF_SENTENCE_SIZE]);

/* "train.py:12 in step, through timm/layers/mlp.py:44 in forward, in the range step" */
const char *kf_say_place(kf_place place, char text[KF_SENTENCE_SIZE]);

/* Why the audit is no pass, whatever it found; NULL if it saw all that it should. */
const char *kf_say_gap(const kf_audit *audit, char text[KF_SENTENCE_SIZE]);

/* The measured carve-out if there is one, else the model's, else KF_UNKNOWN. */
int64_t kf_launch_carveout(const kf_audit_launch *launch, bool *measured);

#endif
