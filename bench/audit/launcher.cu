// A worker for overhead.py: for each number on its input, it prints the nanoseconds of a launch.
//
//   launcher                  as any program
//   launcher --different      with a grid and block that no launch before had
//   launcher --empty-callback with a CUPTI callback that does nothing
//   launcher --after-timing   the same, once CUPTI's timing has been turned on and off
//   launcher --memory COUNT   prints its resident kilobytes after each tenth of COUNT launches
#include "inject/cupti_api.h"
#include "support/gpu.cuh"

#include <algorithm>
#include <array>
#include <chrono>
#include <dlfcn.h>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void nothing() {}

namespace {

// Few enough that the queue never fills, so the time is the host's.
constexpr int batch = 200;
cudaStream_t stream;

bool differs;

double timed_batch()
{
    static unsigned launches;
    MUST(cudaStreamSynchronize(stream));
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; i++) {
        unsigned n = differs ? launches++ : 0;
        nothing<<<dim3(1 + n % 16, 1 + n / 16 % 16), dim3(1 + n / 256 % 32, 1 + n / 8192 % 16), 0,
                  stream>>>();
    }
    std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    MUST(cudaStreamSynchronize(stream));
    return time.count() / batch;
}

void subscribe_empty_callback(bool times)
{
    std::string name = "libcupti.so." + std::to_string(CUDART_VERSION / 1000);
    void *library = dlopen(name.c_str(), RTLD_NOW);
    if (!library)
        support::skip(dlerror());
    kf_cupti_api cupti{};
#define FIND(name, ...) *reinterpret_cast<void **>(&cupti.name) = dlsym(library, "cupti" #name);
    KF_CUPTI_FUNCTIONS(FIND)
    void *subscriber;
    MUST(cupti.Subscribe(
        &subscriber, [](void *, int, uint32_t, const void *) {}, nullptr));
    MUST(cupti.EnableCallback(1, subscriber, KF_CUPTI_CB_DOMAIN_DRIVER_API, KF_ID_cuLaunchKernel));
    if (times) {
        MUST(cupti.ActivityRegisterCallbacks(
            [](uint8_t **, size_t *size, size_t *) { *size = 0; },
            [](kf_cu_context, uint32_t, uint8_t *, size_t, size_t) {}));
        MUST(cupti.ActivityEnable(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
        MUST(cupti.ActivityDisable(KF_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    }
}

void show_memory(long count)
{
    std::array<cudaStream_t, 4> streams;
    for (cudaStream_t &own : streams)
        MUST(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
    for (int tenth = 0; tenth < 10; tenth++) {
        std::vector<std::thread> threads;
        for (cudaStream_t own : streams)
            threads.emplace_back([=] {
                for (long i = 0; i < count / 10 / static_cast<long>(streams.size()); i++)
                    nothing<<<1 + i % 16, 32, 0, own>>>();
            });
        for (std::thread &thread : threads)
            thread.join();
        MUST(cudaDeviceSynchronize());
        long size, resident;
        std::ifstream("/proc/self/statm") >> size >> resident;
        std::cout << resident * getpagesize() / 1024 << std::endl;
    }
}

} // namespace

int main(int argc, char **argv)
{
    std::string mode = argc > 1 ? argv[1] : "";
    support::require_gpu();
    differs = mode == "--different";
    MUST(cudaStreamCreate(&stream));
    if (mode == "--empty-callback" || mode == "--after-timing")
        subscribe_empty_callback(mode == "--after-timing");
    if (mode == "--memory" && argc > 2) {
        show_memory(std::stol(argv[2]));
        return 0;
    }
    // Past the launches that --time times in a row. A process lists only so many different ones.
    for (int launches = 0; launches < (differs ? 1 : 12000); launches += batch)
        timed_batch();
    std::cout << getpid() << std::endl;
    for (size_t batches; std::cin >> batches;) {
        timed_batch();
        std::vector<double> times(batches);
        std::generate(times.begin(), times.end(), timed_batch);
        std::sort(times.begin(), times.end());
        std::cout << times[batches / 2] << std::endl;
    }
}
