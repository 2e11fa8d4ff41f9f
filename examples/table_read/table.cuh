// Random reads of a table that fits in L1, unless shared memory has taken most of that.
// Nothing here uses kernfit.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr unsigned table_words = 160 * 1024 / sizeof(unsigned);
constexpr int reads = 4096;          // by each thread
constexpr int threads = 256;         // in a block
constexpr int shared_bytes = 18'432; // passed to every block, which uses 12 of them

__host__ __device__ inline unsigned sum_reads(const unsigned *table, unsigned state, unsigned times,
                                              unsigned plus, unsigned count)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++) {
        state = state * times + plus;
        sum += table[(state >> 8) % table_words];
    }
    return sum;
}

__global__ void read_table(const unsigned *table, unsigned *sums)
{
    extern __shared__ unsigned settings[];
    if (threadIdx.x == 0) {
        settings[0] = 1664525;
        settings[1] = 1013904223;
        settings[2] = reads;
    }
    __syncthreads();
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    sums[thread] = sum_reads(table, thread, settings[0], settings[1], settings[2]);
}

inline void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
    std::exit(1);
}

// One block's worth of threads for each SM.
class workload {
public:
    int blocks = 0;
    unsigned *table = nullptr, *sums = nullptr;

    workload() : words(table_words)
    {
        if (cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0) != cudaSuccess) {
            std::puts("skipped: no GPU");
            std::exit(77);
        }
        for (unsigned i = 0; i < table_words; i++)
            words[i] = i * i + 1;
        check(cudaMalloc(&table, table_words * sizeof *table));
        check(cudaMalloc(&sums, blocks * threads * sizeof *sums));
        check(cudaMemcpy(table, words.data(), table_words * sizeof *table, cudaMemcpyHostToDevice));
    }

    // The median milliseconds of `launch`. Exits if its sums are wrong.
    template <class Launch>
    float time(Launch launch) const
    {
        check(cudaMemset(sums, 0, blocks * threads * sizeof *sums));
        cudaEvent_t start, stop;
        check(cudaEventCreate(&start));
        check(cudaEventCreate(&stop));
        std::vector<float> times(21);
        for (float &milliseconds : times) {
            check(cudaEventRecord(start));
            launch();
            check(cudaGetLastError());
            check(cudaEventRecord(stop));
            check(cudaEventSynchronize(stop));
            check(cudaEventElapsedTime(&milliseconds, start, stop));
        }
        check(cudaEventDestroy(start));
        check(cudaEventDestroy(stop));
        check_sums();
        std::sort(times.begin(), times.end());
        return times[times.size() / 2];
    }

private:
    void check_sums() const
    {
        std::vector<unsigned> found(blocks * threads);
        check(cudaMemcpy(found.data(), sums, found.size() * sizeof *sums, cudaMemcpyDeviceToHost));
        for (unsigned thread = 0; thread < found.size(); thread += 37) {
            if (found[thread] != sum_reads(words.data(), thread, 1664525, 1013904223, reads)) {
                std::fprintf(stderr, "the sum of thread %u is wrong\n", thread);
                std::exit(1);
            }
        }
    }

    std::vector<unsigned> words;
};
