// What a settled online tuner adds to a launch, on the host.
#include "support/gpu.cuh"

#include <kernfit/tune.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

constexpr int kItems = 100'000;
constexpr int kRun = 1024; // launches, of which a settled tuner times one
constexpr int kTurn =
    16; // launches before the next way takes its turn, so that all share any drift
constexpr int kRuns = 101;

__global__ void count_up(unsigned *counts, int items)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < items)
        counts[i]++;
}

enum Way { kFixed, kTuned, kFixedAgain, kWays };

// Nanoseconds a launch, for each way.
template <class Launch>
static std::array<double, kWays> time_a_run(Launch launch)
{
    std::array<double, kWays> each = {};
    for (int turn = 0; turn < kWays * kRun / kTurn; turn++) {
        int way = (turn + turn / kWays) % kWays;
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < kTurn; i++)
            launch(way);
        std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
        each[way] += taken.count() / kRun;
    }
    return each;
}

static double median(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

int main()
{
    support::require_gpu();
    unsigned *counts;
    cudaStream_t stream;
    MUST(cudaMalloc(&counts, kItems * sizeof *counts));
    MUST(cudaMemset(counts, 0, kItems * sizeof *counts));
    MUST(cudaStreamCreate(&stream));
    kf::function kernel(count_up);
    kf::tuning options;
    options.flags = KF_TUNE_NO_CACHE;
    kf::online tuner(kernel, kf::wishes(), options);

    unsigned launches = 0;
    for (; launches < 20'000; launches++)
        tuner.launch(kItems, stream, counts, kItems);
    kf::launch settled;
    auto launch = [&](int way) {
        if (way == kTuned)
            tuner.launch(kItems, stream, counts, kItems);
        else
            kernel.launch(settled, stream, counts, kItems);
        launches++;
    };
    MUST(kf_online_begin(tuner.get(), kItems, stream, &settled, nullptr));
    launch(kFixed);
    kf_online_end(tuner.get());

    std::vector<double> plain, added, control;
    for (int run = 0; run < kRuns; run++) {
        bool was_settled = tuner.state().settled;
        std::array<double, kWays> each = time_a_run(launch);
        if (!was_settled)
            continue;
        plain.push_back(each[kFixed]);
        added.push_back(each[kTuned] - each[kFixed]);
        control.push_back(each[kFixedAgain] - each[kFixed]);
    }
    if (CHECK(!added.empty()))
        std::printf("a launch                   %6.0f ns\n"
                    "added by kf_online_launch  %6.0f ns (settled in %zu of %d runs)\n"
                    "added by nothing (control) %6.0f ns\n",
                    median(plain), median(added), added.size(), kRuns, median(control));
    unsigned last;
    MUST(cudaMemcpy(&last, counts + kItems - 1, sizeof last, cudaMemcpyDeviceToHost));
    CHECK(last == launches);
    return support::summary();
}
