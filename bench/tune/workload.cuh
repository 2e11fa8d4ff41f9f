// A kernel with its data, what it allows of a launch, and a check of its result against the host.
#pragma once

#include "support/gpu.cuh"
#include "support/random.h"

#include <kernfit/tune.h>

#include <cmath>
#include <memory>
#include <string>
#include <vector>

namespace bench {

template <class T>
class DeviceArray {
public:
    explicit DeviceArray(size_t count) : count_(count) { MUST(cudaMalloc(&data, bytes())); }
    explicit DeviceArray(const std::vector<T> &host) : DeviceArray(host.size())
    {
        MUST(cudaMemcpy(data, host.data(), bytes(), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { cudaFree(data); }

    void fill(int byte, cudaStream_t stream) { MUST(cudaMemsetAsync(data, byte, bytes(), stream)); }
    std::vector<T> read() const
    {
        std::vector<T> host(count_);
        MUST(cudaMemcpy(host.data(), data, bytes(), cudaMemcpyDeviceToHost));
        return host;
    }

    T *data = nullptr;

private:
    size_t bytes() const { return count_ * sizeof(T); }
    size_t count_;
};

struct Workload {
    const void *kernel = nullptr; // a __global__ function, or else
    std::string cubin;            // code from NVRTC, and
    const char *symbol = nullptr; // its kernel
    kf_wishes wishes = KF_WISHES_INIT;
    kf_tuning tuning = KF_TUNING_INIT;
    std::vector<void *> args;

    virtual ~Workload() = default;
    // Puts the output in a state from which only a whole, right launch passes `right`.
    virtual void clear(cudaStream_t stream) = 0;
    virtual bool right() = 0;
};

using WorkloadPointer = std::unique_ptr<Workload>;

// `size` is 0, 1 or 2: small, medium or large.
WorkloadPointer uniform_neighbours(int size);
WorkloadPointer clumped_neighbours(int size);
WorkloadPointer nvrtc_neighbours(int size);
WorkloadPointer n_body(int size);
WorkloadPointer stencil_2d(int size);
WorkloadPointer stencil_3d(int size);
WorkloadPointer solver(int size);
WorkloadPointer reduction(int size);
WorkloadPointer histogram(int size);
WorkloadPointer sparse_product(int size);
WorkloadPointer table_reads(int size);

constexpr int kNotANumber = 0xFF; // as every byte of a float

extern double scale;

inline int pick(int size, int small, int medium, int large)
{
    return static_cast<int>(scale * (size == 0 ? small : size == 1 ? medium : large));
}

inline float random_unit(uint64_t *seed)
{
    return static_cast<float>(random_next(seed) >> 40) / (1 << 24);
}

inline std::vector<float> random_floats(size_t count, uint64_t seed)
{
    std::vector<float> values(count);
    for (float &value : values)
        value = random_unit(&seed);
    return values;
}

inline std::vector<unsigned> random_words(size_t count, uint64_t seed)
{
    std::vector<unsigned> values(count);
    for (unsigned &value : values)
        value = static_cast<unsigned>(random_next(&seed));
    return values;
}

// Every output was written, and 200 of them, from the first to the last, match the host's.
template <class Expected>
bool matches(const DeviceArray<float> &output, Expected expected)
{
    std::vector<float> got = output.read();
    for (float value : got)
        if (std::isnan(value))
            return false;
    for (size_t sample = 0; sample < 200; sample++) {
        size_t i = sample * (got.size() - 1) / 199;
        double want = expected(static_cast<int>(i));
        if (std::abs(got[i] - want) > 1e-3 * (std::abs(want) + 1e-2))
            return false;
    }
    return true;
}

} // namespace bench
