/* From counts of resident blocks to the figures of a GPU. */
#ifndef KF_PROBE_INFER_H
#define KF_PROBE_INFER_H

#include "probe/counter.h"

/* `gpu` comes with the limits that a driver reports: SMs, warps, registers and the three sizes of
 * shared memory. Whatever else it holds steers no launch, and stays only where the counts fit no
 * value; `notes` then gets a warning. After a failure, discard `gpu`. */
kf_status kf_infer_gpu(const kf_counter *counter, kf_gpu *gpu, kf_verdict *notes, kf_error *error);

#endif
