// together.hpp, as far as it needs no GPU. examples/together runs the rest on one.
#include <kernfit/together.hpp>

extern "C" {
#include "support/unit.h"
}

#include <cstring>

namespace {

kf_gpu rtx_3090()
{
    kf_gpu gpu = KF_GPU_INIT;
    assert_int_equal(kf_gpu_find("rtx-3090", &gpu), KF_OK);
    return gpu;
}

kf_kernel light_kernel()
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kernel.regs = 32;
    return kernel;
}

template <class Call>
void assert_throws(Call call, kf_status status, const char *words)
{
    bool thrown = false;
    try {
        call();
    } catch (const kf::error &failure) {
        thrown = failure.status == status && std::strstr(failure.what(), words);
    }
    assert_true(thrown);
}

void shares_follow_the_weights(void **)
{
    std::vector<kf::launch> launches =
        kf::plan_together(rtx_3090(), {{light_kernel()}, {light_kernel(), kf::wishes(), 3}});
    assert_int_equal(launches.size(), 2);
    assert_int_equal(launches[0].grid.x, 3 * 82);
    assert_int_equal(launches[1].grid.x, 9 * 82);
}

void each_keeps_its_preference(void **)
{
    kf::wishes largest, fixed;
    largest.flags = KF_WISH_LARGEST_BLOCK;
    fixed.block = {96, 1, 1};
    kf::launch best;
    best.block = {352, 1, 1};
    kf::member smallest(light_kernel());
    std::vector<kf::launch> launches = kf::plan_together(
        rtx_3090(),
        {smallest, {light_kernel(), largest}, {light_kernel(), fixed}, smallest.tuned(best)});
    const unsigned expected[] = {128, 384, 96, 352};
    for (size_t i = 0; i != 4; i++)
        assert_int_equal(launches[i].block.x, expected[i]);
}

void a_failure_says_why(void **)
{
    kf::wishes many, unlaunchable;
    many.items = 100'000;
    unlaunchable.dynamic_smem = 1 << 20;
    const kf_gpu gpu = rtx_3090();
    const kf::member large(light_kernel(), many), greedy(light_kernel(), unlaunchable);
    assert_throws([&] { kf::plan_together(gpu, {large, large}); }, KF_ERR_NO_PLAN, "warps");
    assert_throws([&] { kf::plan_together(gpu, {large, greedy}); }, KF_ERR_NO_PLAN, "member 1");
    assert_throws([&] { kf::plan_together(gpu, {large, greedy}); }, KF_ERR_NO_PLAN, "shared");
    assert_throws([&] { kf::plan_together(gpu, {}); }, KF_ERR_ARGUMENT, "not 0");
    assert_throws([&] { kf::partition(0, std::vector(17, large)); }, KF_ERR_ARGUMENT, "not 17");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {cmocka_unit_test(shares_follow_the_weights),
                                cmocka_unit_test(each_keeps_its_preference),
                                cmocka_unit_test(a_failure_says_why)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
