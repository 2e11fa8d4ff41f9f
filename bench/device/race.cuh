// Times rivals in turn, so that a change of clocks meets them all alike.
#pragma once

#include "device/buffer.cuh"

#include <algorithm>
#include <functional>

// The median milliseconds of each launch over `laps` laps, after one to warm up.
inline std::vector<double> race(const std::vector<std::function<void()>> &launches, int laps = 7)
{
    cudaEvent_t start, stop;
    MUST(cudaEventCreate(&start));
    MUST(cudaEventCreate(&stop));
    std::vector<std::vector<float>> times(launches.size(), std::vector<float>(laps + 1));
    for (int lap = 0; lap <= laps; lap++) {
        for (size_t rival = 0; rival < launches.size(); rival++) {
            MUST(cudaEventRecord(start));
            launches[rival]();
            MUST(cudaEventRecord(stop));
            MUST(cudaEventSynchronize(stop));
            MUST(cudaEventElapsedTime(&times[rival][lap], start, stop));
        }
    }
    MUST(cudaEventDestroy(start));
    MUST(cudaEventDestroy(stop));
    std::vector<double> medians;
    for (std::vector<float> &own : times) {
        std::sort(own.begin() + 1, own.end());
        medians.push_back(own[1 + laps / 2]);
    }
    return medians;
}

inline void print_gpu()
{
    cudaDeviceProp gpu;
    MUST(cudaGetDeviceProperties(&gpu, 0));
    std::printf("%s, %d SMs\n", gpu.name, gpu.multiProcessorCount);
}

inline const char *verdict(bool met)
{
    return met ? "met" : "MISSED";
}
