// Scans that went wrong for real users, and the promises that a table of widths does not cover.
#include "buffer.cuh"

#include <kernfit/warp.cuh>

#include <algorithm>
#include <numeric>

using ints = std::vector<int>;

template <unsigned Width>
__global__ void scan_thread_numbers(int *sums, int *totals)
{
    const auto [sum, total] = kf::warp_group<Width>().inclusive_scan_with_total(int(threadIdx.x));
    sums[threadIdx.x] = sum;
    totals[threadIdx.x] = total;
}

static void each_pair_gets_its_own_total()
{
    buffer<int> sums(6), totals(6);
    scan_thread_numbers<2><<<1, 6>>>(sums.get(), totals.get());
    CHECK(sums.read() == ints{0, 1, 2, 5, 4, 9});
    CHECK(totals.read() == ints{1, 1, 5, 5, 9, 9});
}

static void width_one_returns_its_input()
{
    buffer<int> sums(4), totals(4);
    scan_thread_numbers<1><<<1, 4>>>(sums.get(), totals.get());
    CHECK(sums.read() == ints{0, 1, 2, 3});
    CHECK(totals.read() == ints{0, 1, 2, 3});
}

__global__ void sevens_in_warps(int *totals)
{
    const kf::warp_group<7> group;
    if (group.index() < 7)
        totals[group.index() * 7 + group.rank()] = group.all_reduce(1);
}

__global__ void sevens_across_warps(int *totals)
{
    __shared__ kf::block_scratch<int> scratch;
    totals[threadIdx.x] = kf::block_group(&scratch, 7).all_reduce(1);
}

static void seven_groups_of_seven()
{
    buffer<int> totals(49);
    sevens_across_warps<<<1, 49>>>(totals.get());
    CHECK(totals.read() == ints(49, 7));
    totals.clear();
    sevens_in_warps<<<1, 64>>>(totals.get());
    CHECK(totals.read() == ints(49, 7));
}

__global__ void scan_even_lanes(int *sums)
{
    if (threadIdx.x % 2 == 0)
        sums[threadIdx.x / 2] = kf::mask_group(0x55555555).inclusive_scan(1);
}

static void a_mask_with_gaps()
{
    buffer<int> sums(16);
    scan_even_lanes<<<1, 32>>>(sums.get());
    ints expected(16);
    std::iota(expected.begin(), expected.end(), 1);
    CHECK(sums.read() == expected);
}

// The lanes left over return, and the warp's groups go on without them.
__global__ void scan_after_returns(int *sums, unsigned groups)
{
    const kf::warp_group<5, kf::form::converged> group;
    if (group.index() >= groups)
        return;
    sums[group.index() * 5 + group.rank()] = group.inclusive_scan(1, kf::plus(), 100);
}

static void returned_threads_are_not_waited_for()
{
    buffer<int> sums(20 * 5);
    scan_after_returns<<<2, 64>>>(sums.get(), 20);
    ints expected;
    for (int i = 0; i < 20 * 5; i++)
        expected.push_back(101 + i % 5);
    CHECK(sums.read() == expected);
}

// Since Volta, a group's threads may come to one call down different branches.
__global__ void scan_from_two_branches(int *odd, int *even, unsigned odd_lanes)
{
    const kf::warp_group<6> group;
    if (odd_lanes >> threadIdx.x & 1)
        odd[threadIdx.x] = group.inclusive_scan(1) * 3;
    else
        atomicAdd(&even[threadIdx.x], group.inclusive_scan(1));
}

static void a_group_may_arrive_in_pieces()
{
    int major = 0;
    MUST(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major < 7)
        return;
    for (const unsigned odd_lanes : {0xaaaaaaaau, 0x000001ffu, 0x00000fc0u}) {
        buffer<int> odd(32), even(32);
        scan_from_two_branches<<<1, 32>>>(odd.get(), even.get(), odd_lanes);
        const ints thrice = odd.read(), once = even.read();
        for (int lane = 0; lane < 32; lane++)
            CHECK(thrice[lane] / 3 + once[lane] == lane % 6 + 1);
    }
}

__global__ void sum_fractions(float *totals, unsigned width)
{
    __shared__ kf::block_scratch<double> scratch; // also serves anything smaller
    const float x = 1.0f / float(threadIdx.x * 7 % 31 + 3);
    totals[threadIdx.x] = width <= 32 ? kf::warp_group<>(width).all_reduce(x)
                                      : kf::block_group(&scratch, width).all_reduce(x);
}

static void all_reduce_rounds_alike_in_every_thread()
{
    buffer<float> totals(1024);
    for (const unsigned width : {3, 11, 29, 32, 77, 1024}) {
        sum_fractions<<<1, width>>>(totals.get(), width);
        const std::vector<float> got = totals.read();
        CHECK(got[0] > 0 && std::count(got.begin(), got.begin() + width, got[0]) == width);
    }
}

__global__ void report_scratch(int *answers, unsigned offset)
{
    answers[0] = kf::block_scratch_bytes<double>;
    answers[1] = kf::dynamic_scratch<double>(offset) != nullptr;
}

static void scratch_is_measured_against_the_launch()
{
    constexpr unsigned bytes = kf::block_scratch_bytes<double>;
    const auto fits = [&](unsigned given, unsigned offset) {
        buffer<int> answers(2);
        report_scratch<<<1, 1, given>>>(answers.get(), offset);
        const ints got = answers.read();
        CHECK(got[0] == bytes);
        return got[1] == 1;
    };
    CHECK(fits(bytes, 0) && !fits(bytes - 1, 0) && !fits(0, 0));
    CHECK(fits(bytes + 8, 5) && !fits(bytes + 7, 5));
    CHECK(!fits(bytes, 0xffffffff));
}

int main()
{
    support::require_gpu();
    each_pair_gets_its_own_total();
    width_one_returns_its_input();
    seven_groups_of_seven();
    a_mask_with_gaps();
    returned_threads_are_not_waited_for();
    all_reduce_rounds_alike_in_every_thread();
    scratch_is_measured_against_the_launch();
    a_group_may_arrive_in_pieces();
    return support::summary();
}
