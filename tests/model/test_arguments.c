/* Bad arguments, extreme ones, and structs from a later release. */
#include "support/cases.h"
#include "support/unit.h"

static void bad_arguments_leave_the_output_alone(void **state)
{
    (void)state;
    kf_gpu gpu = gpu_named("a100");
    kf_gpu never_filled = KF_GPU_INIT;
    kf_kernel kernel = KF_KERNEL_INIT;
    kf_launch launch = KF_LAUNCH_INIT;
    kf_occupancy out = KF_OCCUPANCY_INIT;
    const kf_occupancy untouched = KF_OCCUPANCY_INIT;
    assert_int_equal(kf_occupancy_compute(NULL, &kernel, &launch, &out), KF_ERR_ARGUMENT);
    assert_int_equal(kf_occupancy_compute(&never_filled, &kernel, &launch, &out), KF_ERR_ARGUMENT);
    launch.carveout = 101;
    assert_int_equal(kf_occupancy_compute(&gpu, &kernel, &launch, &out), KF_ERR_ARGUMENT);
    launch.carveout = KF_DEFAULT;
    kernel.regs = KF_UNKNOWN;
    assert_int_equal(kf_occupancy_compute(&gpu, &kernel, &launch, &out), KF_ERR_ARGUMENT);
    assert_int_equal(kf_blocks_per_sm(&gpu, &kernel, &launch), KF_UNKNOWN);
    assert_memory_equal(&out, &untouched, sizeof out);
    kernel.regs = 0;
    out.size = 0;
    assert_int_equal(kf_occupancy_compute(&gpu, &kernel, &launch, &out), KF_ERR_ARGUMENT);
}

static void a_later_struct_works_until_it_sets_a_new_field(void **state)
{
    (void)state;
    kf_gpu gpu = gpu_named("a100");
    kf_kernel kernel = KF_KERNEL_INIT;
    struct {
        kf_launch launch;
        int64_t added;
    } later = {KF_LAUNCH_INIT, 0};
    later.launch.size = sizeof later;
    assert_int_equal(kf_blocks_per_sm(&gpu, &kernel, &later.launch), 32);
    later.added = 1;
    assert_int_equal(kf_blocks_per_sm(&gpu, &kernel, &later.launch), KF_UNKNOWN);

    kf_wishes wishes = KF_WISHES_INIT;
    assert_int_equal(kf_plan(&gpu, &kernel, &wishes, &later.launch, NULL), KF_OK);
    assert_int_equal(later.launch.size, sizeof later);
    assert_int_equal(later.added, 0);
}

static uint32_t extreme(uint64_t *seed)
{
    static const uint32_t values[] = {0,  0,    0,    1,     1,     1,         1,         2,
                                      32, 1024, 1025, 65535, 65536, INT32_MAX, UINT32_MAX};
    return values[random_between(seed, 0, sizeof values / sizeof *values - 1)];
}

static int32_t extreme_count(uint64_t *seed)
{
    return random_one_in(seed, 2) ? 0 : (int32_t)(extreme(seed) & INT32_MAX);
}

static kf_dim3 extreme_dim3(uint64_t *seed, int32_t set_one_in)
{
    kf_dim3 dim = {0, 0, 0};
    if (random_one_in(seed, set_one_in)) {
        dim.x = extreme(seed);
        dim.y = random_one_in(seed, 2) ? 1 : extreme(seed);
        dim.z = random_one_in(seed, 2) ? 1 : extreme(seed);
    }
    return dim;
}

/* Under the sanitizers this also shows that nothing overflows or divides by zero. */
static void extreme_values_get_consistent_answers(void **state)
{
    (void)state;
    uint64_t seed = 12;
    kf_verdict verdict = KF_VERDICT_INIT;
    for (int i = 0; i < 60000; i++) {
        kf_gpu gpu = random_one_in(&seed, 8) ? gpu_named("sm_90") : random_gpu(&seed);
        kf_kernel kernel = random_kernel(&seed);
        kernel.flags = (uint32_t)random_between(&seed, 0, 127);
        int32_t *figures[] = {&kernel.regs, &kernel.static_smem, &kernel.stack, &kernel.max_threads,
                              &kernel.max_cluster};
        *figures[random_between(&seed, 0, 4)] = extreme_count(&seed);
        kernel.required_block = extreme_dim3(&seed, 8);
        kernel.cluster = extreme_dim3(&seed, 8);
        kf_launch launch = random_launch(&seed, &gpu);
        launch.flags = (uint32_t)random_between(&seed, 0, 15);
        launch.grid = extreme_dim3(&seed, 1);
        launch.block = random_one_in(&seed, 2) ? launch.block : extreme_dim3(&seed, 1);
        launch.cluster = extreme_dim3(&seed, 4);
        launch.opt_in = random_one_in(&seed, 4) ? extreme(&seed) : launch.opt_in;
        assert_int_equal(kf_explain(&gpu, &kernel, &launch, &verdict), KF_OK);
        assert_true(!verdict.launchable || kf_blocks_per_sm(&gpu, &kernel, &launch) > 0);
        assert_int_equal(kf_explain_kernel(&gpu, &kernel, &verdict), KF_OK);

        kf_wishes wishes = KF_WISHES_INIT;
        wishes.flags = (uint32_t)random_between(&seed, 0, 15);
        wishes.items = random_next(&seed) >> random_between(&seed, 0, 63) | 1;
        wishes.block = extreme_dim3(&seed, 4);
        int32_t *counts[] = {&wishes.min_block,         &wishes.max_block, &wishes.blocks_per_sm,
                             &wishes.max_blocks_per_sm, &wishes.cluster,   &wishes.reserve_sms,
                             &wishes.group_width};
        *counts[random_between(&seed, 0, 6)] = extreme_count(&seed);
        kf_status status = kf_plan(&gpu, &kernel, &wishes, &launch, &verdict);
        assert_int_equal(status, verdict.launchable ? KF_OK : KF_ERR_NO_PLAN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_leave_the_output_alone),
        cmocka_unit_test(a_later_struct_works_until_it_sets_a_new_field),
        cmocka_unit_test(extreme_values_get_consistent_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
