// What a settled online tuner adds to a launch, on the host.
#include "support/gpu.cuh"

#include <kernfit/tune.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

constexpr int kItems = 100'000;
constexpr int kRun = 1024; // launches, of which a settled tuner times one
constexpr int kRuns = 101;

__global__ void count_up(unsigned *counts, int items)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < items)
        counts[i]++;
}

template <class Step>
static double nanoseconds_each(Step step)
{
    MUST(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kRun; i++)
        step();
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    return taken.count() / kRun;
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
    kf::online tuner(kernel, kf::wishes(), options), dry(kernel, kf::wishes(), options);

    unsigned launches = 0;
    kf::launch settled, unused;
    auto tuned = [&] { tuner.launch(kItems, stream, counts, kItems), launches++; };
    auto fixed = [&] { kernel.launch(settled, stream, counts, kItems), launches++; };
    auto no_launch = [&] {
        kf_online_begin(dry.get(), kItems, stream, &unused, nullptr);
        kf_online_end(dry.get());
    };
    for (int run = 0; run < 20; run++) {
        nanoseconds_each(tuned);
        nanoseconds_each(no_launch);
    }
    MUST(kf_online_begin(tuner.get(), kItems, stream, &settled, nullptr));
    fixed();
    kf_online_end(tuner.get());

    std::vector<double> plain, added, alone;
    for (int run = 0; run < kRuns; run++) {
        bool was_settled = tuner.state().settled;
        double before = nanoseconds_each(fixed), with_tuner = nanoseconds_each(tuned);
        plain.push_back((before + nanoseconds_each(fixed)) / 2);
        if (was_settled)
            added.push_back(with_tuner - plain.back());
        was_settled = dry.state().settled;
        double by_itself = nanoseconds_each(no_launch);
        if (was_settled)
            alone.push_back(by_itself);
    }
    if (CHECK(!added.empty() && !alone.empty()))
        std::printf("a launch                          %6.0f ns\n"
                    "added by kf_online_launch         %6.0f ns (settled in %zu of %d runs)\n"
                    "kf_online_begin and _end, alone   %6.0f ns (settled in %zu)\n",
                    median(plain), median(added), added.size(), kRuns, median(alone), alone.size());
    unsigned last;
    MUST(cudaMemcpy(&last, counts + kItems - 1, sizeof last, cudaMemcpyDeviceToHost));
    CHECK(last == launches);
    return support::summary();
}
