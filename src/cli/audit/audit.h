/* A trace, judged: on the GPUs where it was recorded, or replayed on others. */
#ifndef KF_CLI_AUDIT_AUDIT_H
#define KF_CLI_AUDIT_AUDIT_H

#include "base/arithmetic.h"
#include "formats/trace_reader.h"
#include "judge/call.h"
#include "model/findings.h"

#include <kernfit/binary.h>

typedef struct kf_audit_options {
    const kf_gpu *gpus; /* to replay on; they must outlast the audit */
    size_t gpu_count;
    const char *const *binaries; /* to look in before those that the trace names */
    size_t binary_count;
    bool all; /* treat libraries' kernels as the user's */
} kf_audit_options;

/* Where a kernel's figures come from. */
typedef enum kf_figures {
    KF_FIGURES_RECORDED,  /* the GPU that it ran on, or one that loads the same code */
    KF_FIGURES_BINARY,    /* the other GPU's image */
    KF_FIGURES_ESTIMATED, /* the recorded code, for want of the other GPU's */
    KF_FIGURES_NO_IMAGE   /* the binary has nothing that the other GPU loads */
} kf_figures;

typedef struct kf_line {
    const char *file;     /* NULL without debug information */
    const char *function; /* NULL if nothing is known */
    int line;
} kf_line;

/* A call site. Equal texts have equal addresses, and any may be NULL. */
typedef struct kf_place {
    kf_line at;  /* in the user's own code */
    kf_line via; /* within that, in a Python package that is no framework: a model's layer */
    const char *text, *via_text; /* "train.py:12 in step" */
    const char *ranges;
} kf_place;

/* Those found so far. Starts as zeros. */
typedef struct kf_places {
    kf_place *known;
    void **debug_infos;
    kf_strings keys, binaries, texts;
    const char *missing; /* a binary that is gone, or has been rebuilt */
    bool has_any;
    bool lacks_lines; /* some C++ has no debug information */
    bool failed;      /* for want of memory */
} kf_places;

/* How much of the program something is. */
typedef struct kf_cost {
    int64_t launches;
    int64_t shapes;  /* different launches */
    int64_t time_ns; /* on the GPU; 0 if not known */
    double threads;  /* launched in all, which stands in for the time */
} kf_cost;

void kf_cost_add(kf_cost *sum, kf_cost more);

/* One different launch on one GPU. */
typedef struct kf_audit_launch {
    const kf_trace_launch *recorded;
    const struct kf_audit_gpu *on;
    struct kf_audit_kernel *of;
    const struct kf_audit_launch *next; /* of that kernel, in order of cost */
    kf_launch launch;                   /* as it ran, or as it would */
    kf_occupancy occupancy;             /* 0 blocks if it is refused or not known */
    kf_cost cost;
    const kf_tuning_result *tuning; /* or NULL */
    int32_t error;
    int32_t severity; /* the worst, or KF_UNKNOWN for none */
    bool launchable;
    bool has_library_waste;
    uint8_t code_count;
    uint8_t codes[KF_MAX_FINDINGS]; /* kf_finding_id */
} kf_audit_launch;

/* One kernel on one GPU. */
typedef struct kf_audit_kernel {
    const kf_trace_kernel *recorded;
    const char *library; /* "cuBLAS", if the user didn't write the launch; else NULL */
    const char *label;
    kf_kernel kernel;
    kf_figures figures;
    kf_finding image;    /* why no image loads, or that one needs JIT; else its code is empty */
    int32_t image_error; /* the driver's, if none loads */
    kf_cost cost, timed;
    const kf_audit_launch *costliest;
    kf_cost fixed; /* what --fix changed */
    const kf_audit_launch *costliest_fixed;
    int32_t carveout; /* the least for its function that suits its launches, or KF_DEFAULT */
    int64_t touched;  /* the most that --touched saw */
    kf_cost opted_in, refused; /* and the two other flags */
} kf_audit_kernel;

/* What one cause does to one kernel. */
typedef struct kf_case {
    const kf_audit_launch *launch; /* the costliest of those that it does the worst to */
    kf_finding finding;
    kf_finding_detail detail;
    kf_cost cost;
    bool is_waste; /* a warning, or one in all but that a library chose the launch */
} kf_case;

typedef struct kf_cause {
    kf_finding_id code;
    int32_t severity;
    bool in_library; /* waste that the user can't change: always a note */
    kf_cost cost;
    kf_case *cases;     /* costliest first */
    kf_strings kernels; /* counts them */
} kf_cause;

/* All that concerns one GPU. Each array has the costliest first, and causes the worst. */
typedef struct kf_audit_gpu {
    const kf_gpu *gpu;
    bool replayed;
    kf_audit_launch *launches;
    kf_audit_kernel *kernels;
    kf_cause *causes;
    size_t launch_count, kernel_count, cause_count;
    kf_cost cost, failing;
    kf_cost skipped;   /* in a replay: libraries' launches, and those with no known shape */
    kf_cost estimated; /* of KF_FIGURES_ESTIMATED */
    kf_cost unlisted;
    kf_cost outside, autotuning; /* set apart, unless they fail */
} kf_audit_gpu;

typedef struct kf_audit {
    const kf_trace *trace;
    kf_audit_gpu *gpus;
    size_t gpu_count;
    kf_places *places;
    int32_t worst; /* severity, or KF_UNKNOWN */
    bool all;
} kf_audit;

/* The audit borrows the trace. Free it after a failure too. */
kf_status kf_audit_make(const kf_trace *trace, const kf_audit_options *options, kf_audit *out,
                        kf_error *error);
void kf_audit_free(kf_audit *audit);

/* Every finding of a launch. */
kf_status kf_audit_explain(const kf_audit_launch *launch, kf_verdict *verdict, kf_error *error);

/* Whether a launch or a wait with these marks doesn't count. */
static inline bool kf_is_set_apart(const kf_audit *audit, uint32_t marks)
{
    return marks & (KF_MARK_OUTSIDE | (audit->all ? 0 : KF_MARK_AUTOTUNING));
}

static inline double kf_percent_of_time(const kf_audit_gpu *on, kf_cost cost)
{
    return 100 * (double)cost.time_ns / (double)on->cost.time_ns;
}

/* `result` may be NULL. */
static inline bool kf_has_winner(const kf_tuning_result *result)
{
    return result && result->best.size && result->best_ns;
}

static inline double kf_speedup(const kf_tuning_result *result)
{
    return (double)result->own_ns / (double)result->best_ns;
}

/* ---- Advice, held to all that the trace tells of a kernel (advice.c) ---- */

/* Sets each kernel's `carveout` and `touched`. False if memory ran out. */
bool kf_survey_kernels(kf_audit_gpu *on);

/* Changes or drops the advice on one launch that would harm the kernel's others, or that --tune
 * has tried. */
void kf_reconcile_advice(const kf_audit_launch *launch, kf_verdict *verdict);

/* Whether it leaves half of the SMs idle or more. */
bool kf_launch_is_narrow(const kf_audit_launch *launch);

/* What the caller of a library's kernel can do, if we know; else NULL. */
const char *kf_library_remedy(const kf_audit_launch *launch);

/* The most promising of the warnings that concern half of a kernel's time or more, or NULL. */
const kf_case *kf_main_waste(const kf_audit_kernel *kernel);

/* ---- Whose it is (libraries.c, places.c) ---- */

/* Who chose a launch, if the user didn't: "PyTorch". */
const char *kf_library_of(const kf_trace_kernel *kernel, const kf_trace_site *site);
const char *kf_library_of_binary(const char *path);

/* Whether a kernel serves only to time or check others. */
bool kf_is_autotuners(const kf_trace_kernel *kernel);

/* `site` and the kernel's `symbol` may be NULL. */
kf_place kf_place_of(kf_places *places, const kf_trace_site *site, const char *symbol);

/* kf_demangle and kf_label, into text that lasts as long as `places`. */
const char *kf_full_name(kf_places *places, const char *symbol);
const char *kf_short_name(kf_places *places, const char *symbol);

void kf_places_free(kf_places *places);

static inline kf_place kf_launch_place(const kf_audit *audit, const kf_trace_launch *launch)
{
    return kf_place_of(audit->places, launch->site,
                       audit->trace->kernels[launch->kernel].kernel.name);
}

/* ---- Carrying recorded launches to another GPU (replay.c) ---- */

/* The binaries that a replay has opened. */
typedef struct kf_images {
    const kf_trace *trace;
    kf_gpu *gpus; /* those recorded and those replayed on */
    size_t gpu_count;
    kf_binary *given;
    kf_strings paths;  /* that the trace names, each read when first needed */
    kf_binary **named; /* by path; NULL for one that can't be read */
} kf_images;

/* Close it after a failure too. */
kf_status kf_images_open(const kf_trace *trace, const kf_audit_options *options, kf_images *images,
                         kf_error *error);
void kf_images_close(kf_images *images);

/* Gives a kernel the figures that it has on `gpu`, and says where they are from. */
kf_status kf_replay_kernel(kf_images *images, const kf_gpu *gpu, kf_audit_kernel *kernel,
                           kf_error *error);

/* The launch that the program would make on any other GPU than the one that it `ran_on`. */
kf_launch kf_replay_launch(const kf_gpu *ran_on, const kf_kernel *kernel, const kf_call *call);

kf_status kf_replay_explain(const kf_audit_launch *launch, kf_verdict *verdict, kf_error *error);

#endif
