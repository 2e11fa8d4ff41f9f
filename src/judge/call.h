/* Judging a recorded call: the model's verdict, held against what really happened. */
#ifndef KF_JUDGE_CALL_H
#define KF_JUDGE_CALL_H

#include "base/text.h"
#include "formats/trace.h"

/* A launch failed only because an earlier kernel had. */
/* kf_judge of figures that stand for any GPU. The verdict need not be set up, and is empty after a
 * failure. A missing SM count is only a finding. */
kf_status kf_judge_figures(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                           kf_verdict *verdict, kf_error *error);

/* The launch with the changes that kernfit made to it. */
kf_launch kf_call_as_run(const kf_call *call);

/* On the GPU that the call was made on. Its `regs` is KF_UNKNOWN for a kernel that never loaded.
 * A call that failed always gets an error, and one that ran none that says it can't. */
kf_status kf_call_explain(const kf_gpu *gpu, const kf_kernel *kernel, const kf_call *call,
                          kf_verdict *verdict, kf_error *error);

/* Whether it is a cooperative grid that the driver accepts, but that can't all be resident. */
bool kf_call_hangs(const kf_gpu *gpu, const kf_kernel *kernel, const kf_call *call);

/* Adds what --touched found, if it watched the call. */
void kf_call_explain_touched(const kf_gpu *gpu, const kf_kernel *kernel, const kf_call *call,
                             const kf_tally *tally, kf_verdict *verdict);

/* "used an illegal address", if CUDA gives this error because a kernel has crashed; else NULL. */
const char *kf_fault_cause(int32_t error);

/* `call` returned the error, or is NULL if the program never asked. The kernel was one of the last
 * `launches`. */
kf_finding kf_fault_finding(int32_t error, const char *call, int64_t launches);

/* The carve-out that --fix gives a call, or KF_DEFAULT where it leaves it alone. */
int32_t kf_call_fitted_carveout(const kf_gpu *gpu, const kf_kernel *kernel, const kf_call *call);

/* Why --tune leaves such a call as it is, whatever its kernel's code; or NULL. */
const char *kf_why_not_tuned(const kf_kernel *kernel, const kf_call *call);

/* Whether it asks for more shared memory than it opted in to, but no more than it could have. */
bool kf_call_lacks_opt_in(const kf_gpu *gpu, const kf_kernel *kernel, const kf_call *call);

#define KF_SHORT_NAME_SIZE 80

/* A function's name, demangled, without its type and parameters, and cut to fit. */
const char *kf_label(const char *symbol, char label[KF_SHORT_NAME_SIZE]);

#endif
