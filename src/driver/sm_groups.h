/* A GPU's SM groups, worked out from how many clusters of each shape it holds. */
#ifndef KF_DRIVER_SM_GROUPS_H
#define KF_DRIVER_SM_GROUPS_H

#include <kernfit/model.h>

#include <stdbool.h>

#define KF_MAX_CLUSTER_COUNTS 256

typedef struct kf_cluster_count {
    int32_t size;          /* blocks in a cluster */
    int32_t blocks_per_sm; /* that an SM holds in this cluster launch */
    int32_t clusters;      /* on the whole GPU */
} kf_cluster_count;

/* Sets the groups of `gpu`, whose SM count is known, to ones that give exactly these counts, and
 * marks them measured. Failing that, to ones that never give more, marked inferred. False if there
 * are none either: the groups are then unknown.
 *
 * Every size with every count of blocks per SM, at most KF_MAX_CLUSTER_COUNTS in all, settles them.
 */
bool kf_sm_groups_solve(const kf_cluster_count *counts, size_t count, kf_gpu *gpu);

#endif
