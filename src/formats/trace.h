/* What `kernfit run`, the injected library and the reader of traces agree on. docs/audit.md
 * describes the file. */
#ifndef KF_FORMATS_TRACE_H
#define KF_FORMATS_TRACE_H

#include <kernfit/model.h>

#include <stdbool.h>

#define KF_TRACE_VERSION 1
#define KF_TRACE_VERSION_KEY "kernfit_trace"
#define KF_TRACE_SUFFIX ".kftrace"

/* A process lists this many different launches, and only counts further ones unless they fail. */
#define KF_TRACE_MAX_LAUNCHES 100000

/* From `run` to the injected library. */
#define KF_ENV_PREFIX "KERNFIT_TRACE_PREFIX"         /* the start of each trace's path */
#define KF_ENV_MODES "KERNFIT_TRACE_MODES"           /* KF_MODE_* bits, in decimal */
#define KF_ENV_RANGE "KERNFIT_TRACE_RANGE"           /* --range */
#define KF_ENV_SKIP_UNTIL "KERNFIT_TRACE_SKIP_UNTIL" /* nanoseconds on the monotonic clock */

/* Back to `run`, from a process that can't write even its trace's header. The mailbox is named by
 * the last part of the prefix. */
typedef struct kf_loss {
    int64_t launches;
    int64_t pid;
} kf_loss;

enum {
    KF_MODE_TIME = 1 << 0,
    KF_MODE_TOUCHED = 1 << 1,
    KF_MODE_FIX = 1 << 2,
    KF_MODE_ADD_OPT_IN = 1 << 3,
    KF_MODE_REFUSE_HANGS = 1 << 4,
    KF_MODE_TUNE = 1 << 5,      /* comes with KF_MODE_TIME */
    KF_MODE_TUNE_ALONE = 1 << 6 /* the user has not asked for --time as well */
};

enum {
    KF_MARK_GRAPH = 1 << 0,        /* a node of a graph */
    KF_MARK_OPT_IN_ADDED = 1 << 1, /* by --add-opt-in */
    KF_MARK_HANG_REFUSED = 1 << 2, /* by --refuse-hangs */
    KF_MARK_OVERLAPS = 1 << 3,     /* may start before the kernel ahead of it ends */
    KF_MARK_CACHE_CONFIG = 1 << 4, /* the program chose a split of L1 through the older calls */
    KF_MARK_UNLISTED = 1 << 5,     /* stands for a kernel's launches past the limit, of any shape */
    KF_MARK_OWN_CARVEOUT = 1 << 6, /* the carve-out is the launch's attribute, not the kernel's */
    KF_MARK_OUTSIDE = 1 << 7,      /* of --range, or during --skip */
    KF_MARK_PROFILED = 1 << 8,     /* between cudaProfilerStart and cudaProfilerStop */
    KF_MARK_AUTOTUNING = 1 << 9,   /* by a known autotuner or compiler */
    KF_MARK_BEHIND_KERNELS = 1 << 10, /* of a wait: no sync has come since the last launch */
    KF_MARK_TUNED = 1 << 11,          /* --tune ran its winner in this launch's place */
    KF_MARK_TRIAL = 1 << 12           /* or a candidate, to time it */
};

#define KF_MARKS_REPLACED (KF_MARK_TUNED | KF_MARK_TRIAL)

/* A launch as the program made it, and what came of it. Equal ones are counted together. It has no
 * padding, so that it can be hashed and compared as bytes. */
typedef struct kf_call {
    kf_launch launch;
    int32_t error;          /* what CUDA returned */
    uint32_t marks;         /* KF_MARK_* */
    int32_t fixed_carveout; /* the percentage that --fix gave it, or KF_DEFAULT */
    uint32_t arguments;     /* a hash of its small integers, where --tune goes by them; else 0 */
} kf_call;

#define KF_CALL_INIT                                                                               \
    {                                                                                              \
        KF_LAUNCH_INIT, 0, 0, KF_DEFAULT, 0                                                        \
    }

/* What is kept of equal calls. */
typedef struct kf_tally {
    int64_t count;
    int64_t timed;          /* of `count`, those whose time is known */
    int64_t time_ns;        /* on the GPU, of those */
    int64_t carveout_bytes; /* that the latest of those ran with */
    int64_t measured;       /* of `count`, those that --touched watched */
    int64_t touched;        /* the most dynamic shared bytes that one of those reached */
    int64_t deviation_ns;   /* the standard deviation of the times */
    /* Sums over the timed launches. One's weight is the launches that it stands for. */
    int64_t weight, weight_squares, weighted_ns;
    /* Each process times its first, which is often cold, so those stand for no others. */
    int64_t first_ns;
    int64_t firsts; /* that the reader has added up in first_ns */
} kf_tally;

/* The time of all `count` launches, from those that were timed. There must be some. */
double kf_tally_time_ns(const kf_tally *tally);

/* Of that, in square nanoseconds. */
double kf_tally_variance(const kf_tally *tally);

#define KF_SHORT_NS 5000 /* about what a launch costs the host */

typedef enum kf_tuning_outcome {
    KF_TUNING_NOT_TRIED, /* there was nothing to try */
    KF_TUNING_SHORT,
    KF_TUNING_NO_GAIN,
    KF_TUNING_FASTER,
    KF_TUNING_OUTCOMES
} kf_tuning_outcome;

const char *kf_tuning_outcome_name(int outcome);

/* What --tune found for a kernel's launches of one kf_launch_class and one hash of arguments. */
typedef struct kf_tuning_result {
    kf_launch launch; /* one of them */
    kf_launch best;   /* what the winner made of that one; all 0 if none ran */
    uint32_t arguments;
    kf_tuning_outcome outcome;
    const char *reason;      /* why the block can't change, or NULL */
    int64_t own_ns, best_ns; /* measured side by side; 0 if not known */
    int32_t blocks_tried;
    bool carveout_tried;
    bool is_over;
    bool is_resumed; /* from the cache */
} kf_tuning_result;

#define KF_MAX_SUSPECTS 64 /* different launches listed for a crash */

/* The calls in which the host waits, and the GPU's wait for the host. */
typedef enum kf_wait_kind {
    KF_WAIT_SYNC,
    KF_WAIT_COPY,
    KF_WAIT_ALLOCATION,
    KF_WAIT_HOST, /* from a call that leaves the GPU idle to the next call, whose site it has */
    KF_WAIT_KINDS
} kf_wait_kind;

const char *kf_wait_name(int kind);

#define KF_TIMELINE_STEPS 200

typedef enum kf_timeline_series {
    KF_TIMELINE_BUSY,     /* nanoseconds of kernels */
    KF_TIMELINE_LAUNCHES, /* a count */
    KF_TIMELINE_PAUSED,   /* nanoseconds in which nothing counts, as outside --range */
    KF_TIMELINE_HOST,     /* nanoseconds of KF_WAIT_HOST */
    KF_TIMELINE_SERIES
} kf_timeline_series;

/* Equal steps of time, from a process's first launch that counts. */
typedef struct kf_timeline {
    int64_t step_ns; /* 0 if there is none */
    double series[KF_TIMELINE_SERIES][KF_TIMELINE_STEPS];
} kf_timeline;

const char *kf_timeline_series_name(int series);

/* A number that changes when a binary is rebuilt; 0 if it can't be read. */
int64_t kf_binary_identity(const char *path);

#endif
