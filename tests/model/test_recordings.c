/* Replays every row recorded on an H100 (tests/data/h100). */
#include "support/cases.h"
#include "support/unit.h"

#include <stdio.h>
#include <string.h>

#define MAX_COLUMNS 20

typedef struct record {
    char header[512];
    char line[512];
    int64_t values[MAX_COLUMNS];
} record;

static int64_t get(const record *from, const char *column)
{
    size_t index = 0;
    size_t length = strlen(column);
    for (const char *at = from->header; *at; at += strcspn(at, ",\n") + 1, index++)
        if (strncmp(at, column, length) == 0 && strchr(",\r\n", at[length]))
            return from->values[index];
    abort();
}

#define EXPECT(ours, theirs)                                                                       \
    do {                                                                                           \
        if ((ours) != (theirs))                                                                    \
            fail_msg("%s is %lld, not %lld, in\n%s%s", #ours, (long long)(ours),                   \
                     (long long)(theirs), r->header, r->line);                                     \
    } while (0)

static void replay(const char *path, int expected_rows, void (*check)(const record *))
{
    FILE *file = fopen(path, "r");
    record current = {0};
    assert_non_null(file);
    assert_non_null(fgets(current.header, sizeof current.header, file));
    int rows = 0;
    for (; fgets(current.line, sizeof current.line, file); rows++) {
        const char *at = current.line;
        for (size_t i = 0; i < MAX_COLUMNS && *at; i++, at += strcspn(at, ",\n") + 1)
            current.values[i] = strtoll(at, NULL, 10);
        check(&current);
    }
    fclose(file);
    assert_int_equal(rows, expected_rows);
}

static kf_gpu h100;

static kf_occupancy occupancy_of(const kf_kernel *kernel, const kf_launch *launch)
{
    kf_occupancy occupancy = KF_OCCUPANCY_INIT;
    assert_int_equal(kf_occupancy_compute(&h100, kernel, launch, &occupancy), KF_OK);
    return occupancy;
}

static int32_t error_of(const kf_kernel *kernel, const kf_launch *launch)
{
    kf_verdict verdict = KF_VERDICT_INIT;
    assert_int_equal(kf_explain(&h100, kernel, launch, &verdict), KF_OK);
    assert_int_equal(verdict.launchable, verdict.error == 0);
    return verdict.error;
}

static int32_t cooperative_error(const kf_kernel *kernel, kf_launch launch, int64_t blocks_per_sm)
{
    launch.flags = KF_LAUNCH_COOPERATIVE;
    launch.grid = row(blocks_per_sm * h100.sms);
    return error_of(kernel, &launch);
}

static kf_kernel kernel_of(const record *r)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = (int32_t)get(r, "regs");
    kernel.barriers = (int32_t)get(r, "barriers");
    kernel.static_smem = (int32_t)get(r, "static_smem");
    return kernel;
}

static kf_launch opted_in(const record *r)
{
    kf_launch launch = KF_LAUNCH_INIT;
    launch.block = row(get(r, "threads"));
    launch.opt_in = KF_MAX;
    return launch;
}

static void check_census(const record *r)
{
    kf_kernel kernel = kernel_of(r);
    kernel.stack = (int32_t)get(r, "stack");
    kf_launch launch = opted_in(r);
    launch.dynamic_smem = get(r, "dynamic_smem");
    launch.carveout = (int32_t)get(r, "carveout_pct");
    kf_occupancy ours = occupancy_of(&kernel, &launch);
    int64_t driver = get(r, "driver_blocks");
    EXPECT(error_of(&kernel, &launch), get(r, "launch_error"));
    EXPECT(ours.driver_blocks_per_sm, driver);
    EXPECT(kf_blocks_per_sm(&h100, &kernel, &launch), driver);
    EXPECT(ours.blocks_per_sm, get(r, "resident_min"));
    EXPECT(ours.blocks_per_sm, get(r, "resident_max"));
    if (get(r, "launch_error"))
        return;
    if (ours.flags & KF_OCCUPANCY_CARVEOUT_AT_LEAST)
        EXPECT(launch.carveout == KF_DEFAULT && ours.carveout_bytes <= get(r, "carveout_bytes"), 1);
    else
        EXPECT(ours.carveout_bytes, get(r, "carveout_bytes"));
    EXPECT(ours.max_cooperative_blocks, driver * h100.sms);
    EXPECT(cooperative_error(&kernel, launch, driver), get(r, "coop_error"));
}

static void check_inverse(const record *r)
{
    kf_kernel kernel = kernel_of(r);
    kf_launch launch = opted_in(r);
    launch.carveout = (int32_t)get(r, "carveout_pct");
    int32_t blocks = (int32_t)get(r, "blocks");
    int64_t most = get(r, "true_dynamic_smem");
    EXPECT(kf_most(&h100, &kernel, &launch, KF_RESOURCE_DYNAMIC_SMEM, blocks), most);
    launch.dynamic_smem = most;
    EXPECT(occupancy_of(&kernel, &launch).blocks_per_sm, get(r, "resident_at_true"));
    launch.dynamic_smem = most + 1;
    EXPECT(occupancy_of(&kernel, &launch).blocks_per_sm, get(r, "resident_at_true_plus_1"));
    launch.dynamic_smem = get(r, "driver_dynamic_smem");
    EXPECT(occupancy_of(&kernel, &launch).blocks_per_sm, get(r, "resident_at_driver"));
    EXPECT(cooperative_error(&kernel, launch, blocks), get(r, "coop_error_at_driver"));

    kf_wishes wishes = KF_WISHES_INIT;
    wishes.block = launch.block;
    wishes.carveout = launch.carveout;
    wishes.blocks_per_sm = blocks;
    wishes.dynamic_smem = KF_MAX;
    EXPECT(kf_plan(&h100, &kernel, &wishes, &launch, NULL), KF_OK);
    EXPECT(launch.dynamic_smem, most);
}

static void check_cluster(const record *r)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = (int32_t)get(r, "regs");
    kf_launch launch = opted_in(r);
    launch.flags = KF_LAUNCH_NON_PORTABLE_CLUSTER;
    launch.dynamic_smem = get(r, "dynamic_smem");
    launch.grid = launch.cluster = row(get(r, "cluster_size"));
    kf_occupancy ours = occupancy_of(&kernel, &launch);
    EXPECT(error_of(&kernel, &launch), get(r, "launch_error"));
    EXPECT(ours.resident_blocks, get(r, "resident_blocks"));
    if (get(r, "launch_error")) {
        EXPECT(ours.max_clusters, 0); /* the driver counts clusters that it won't launch */
        return;
    }
    EXPECT(ours.max_clusters, get(r, "driver_clusters"));
    EXPECT(ours.blocks_per_sm, get(r, "resident_max"));
}

static void check_refusal(const record *r)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = (int32_t)get(r, "regs");
    kernel.static_smem = (int32_t)get(r, "static_smem");
    kernel.max_threads = (int32_t)get(r, "max_threads");
    if (get(r, "compiled_cluster"))
        kernel.cluster = row(get(r, "compiled_cluster"));
    kf_launch launch = KF_LAUNCH_INIT;
    launch.grid = (kf_dim3){get(r, "grid_x"), get(r, "grid_y"), get(r, "grid_z")};
    launch.block = (kf_dim3){get(r, "block_x"), get(r, "block_y"), get(r, "block_z")};
    launch.dynamic_smem = get(r, "dynamic_smem");
    launch.opt_in = get(r, "opt_in");
    if (get(r, "cluster"))
        launch.cluster = row(get(r, "cluster"));
    launch.flags = (get(r, "non_portable") ? KF_LAUNCH_NON_PORTABLE_CLUSTER : 0) |
                   (get(r, "cooperative") ? KF_LAUNCH_COOPERATIVE : 0);
    EXPECT(error_of(&kernel, &launch), get(r, "driver_error"));
    kf_verdict verdict = KF_VERDICT_INIT;
    kf_explain(&h100, &kernel, &launch, &verdict);
    EXPECT(strcmp(verdict.findings[0].code, "opt-in-too-large") == 0, get(r, "opt_in_error"));
}

#define DATA KF_SOURCE_DIR "/tests/data/h100/"

static void census(void **state)
{
    (void)state;
    replay(DATA "census.csv", 7104, check_census);
}

static void inverse(void **state)
{
    (void)state;
    replay(DATA "inverse.csv", 774, check_inverse);
}

static void clusters(void **state)
{
    (void)state;
    replay(DATA "clusters.csv", 816, check_cluster);
}

static void refusals(void **state)
{
    (void)state;
    replay(DATA "refusals.csv", 42, check_refusal);
}

int main(void)
{
    h100 = gpu_named("h100-sxm");
    const struct CMUnitTest tests[] = {cmocka_unit_test(census), cmocka_unit_test(inverse),
                                       cmocka_unit_test(clusters), cmocka_unit_test(refusals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
