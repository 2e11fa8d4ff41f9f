/* Times of every candidate of a real kernel, from `bench_tune --record`. A recording is a line
 *
 *     name items regs static_smem suggested_threads wish_flags dynamic_smem smem_per_thread
 *         group_width tune_flags extent_x extent_y extent_z noise rows
 *
 * and then its rows: block_x block_y block_z grid_x cluster carveout microseconds. */
#ifndef KF_TESTS_TUNE_RECORDING_H
#define KF_TESTS_TUNE_RECORDING_H

#include "jobs.h"

#include <inttypes.h>

typedef struct recorded_row {
    kf_dim3 block;
    uint32_t grid, cluster;
    int32_t carveout;
    double time_us;
} recorded_row;

typedef struct recording {
    char name[32];
    kf_tune_job job;
    double noise, best_us, total_us;
    int32_t count;
    recorded_row rows[512];
} recording;

/* False at the end of the file. */
static inline bool recording_read(FILE *file, recording *out)
{
    *out = (recording){.job = plain_job(0), .best_us = INFINITY};
    kf_tune_job *job = &out->job;
    kf_wishes *w = &job->wishes;
    kf_dim3 *extent = &job->tuning.extent;
    if (fscanf(file, "%31s %" SCNu64 " %d %d %d %u %" SCNd64 " %" SCNd64 " %d %u %u %u %u %lf %d",
               out->name, &w->items, &job->kernel.regs, &job->kernel.static_smem,
               &job->suggested_threads, &w->flags, &w->dynamic_smem, &w->smem_per_thread,
               &w->group_width, &job->tuning.flags, &extent->x, &extent->y, &extent->z, &out->noise,
               &out->count) != 15)
        return false;
    assert_in_range(out->count, 1, sizeof out->rows / sizeof *out->rows);
    for (recorded_row *row = out->rows; row < out->rows + out->count; row++) {
        assert_int_equal(fscanf(file, "%u %u %u %u %u %d %lf", &row->block.x, &row->block.y,
                                &row->block.z, &row->grid, &row->cluster, &row->carveout,
                                &row->time_us),
                         7);
        out->best_us = fmin(out->best_us, row->time_us);
        out->total_us += row->time_us;
    }
    return true;
}

/* 0 for a launch that was not recorded. */
static inline double recorded_time(const recording *r, const kf_launch *launch)
{
    for (const recorded_row *row = r->rows; row < r->rows + r->count; row++)
        if (kf_same_dim3(row->block, launch->block) && row->grid == launch->grid.x &&
            row->cluster == launch->cluster.x && row->carveout == launch->carveout)
            return row->time_us;
    return 0;
}

#endif
