// Kernels that count their own resident blocks. nvcc compiles this file, and so does NVRTC.
#pragma once

#include <cooperative_groups.h>

constexpr int most_sms = 512;

// Starts as all zero.
struct census {
    unsigned long long not_until; // the complement of when to leave, so that 0 is never
    int resident;                 // blocks that came before any left
    int cluster_size;
    int before_sync, after_sync; // blocks that reached grid.sync(), and that found all had
    int resident_on[most_sms];
};

enum class job { count, sync, use_registers };

// Blocks stay until a little after `goal` are resident, so that one too many would show.
inline __device__ void stay(census *tally, int goal)
{
    constexpr unsigned long long linger_ns = 30'000, deadline_ns = 50'000'000;
    auto now = [] {
        unsigned long long time;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
        return time;
    };
    auto is_over = [&] {
        return now() >= ~*static_cast<volatile unsigned long long *>(&tally->not_until);
    };
    // Latecomers don't count: beside clusters that have partly left, more blocks fit than ever
    // before.
    if (is_over())
        return;
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    atomicAdd(&tally->resident_on[sm], 1);
    int resident = atomicAdd(&tally->resident, 1) + 1;
    if (resident == 1 || resident == goal)
        atomicMax(&tally->not_until, ~(now() + (resident == goal ? linger_ns : deadline_ns)));
    while (!is_over())
        __nanosleep(2000);
}

// Never runs. It holds `Live` values across a barrier, which takes as many registers.
template <int Live>
__device__ __forceinline__ void use_registers(volatile int *memory)
{
    int values[Live];
#pragma unroll
    for (int i = 0; i < Live; i++)
        values[i] = memory[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Live; i++)
        memory[i] = values[Live - 1 - i];
}

template <int Live, int StaticBytes, int Barriers>
__device__ __forceinline__ void take_census(census *tally, job what, int goal,
                                            unsigned dynamic_bytes)
{
    extern __shared__ char dynamic[];
    bool first = threadIdx.x + threadIdx.y + threadIdx.z == 0;
    if (first && dynamic_bytes)
        static_cast<volatile char *>(dynamic)[dynamic_bytes - 1] = 1;
    if constexpr (StaticBytes > 0) {
        __shared__ volatile char fixed[StaticBytes];
        fixed[threadIdx.x % StaticBytes] = fixed[0];
    }
    if (what == job::use_registers) {
        use_registers<Live>(tally->resident_on);
        asm volatile("bar.sync %0;" ::"n"(Barriers - 1));
    } else if (what == job::sync) {
        if (first)
            atomicAdd(&tally->before_sync, 1);
        cooperative_groups::this_grid().sync();
        if (first && atomicAdd(&tally->before_sync, 0) == goal)
            atomicAdd(&tally->after_sync, 1);
    } else if (first) {
#if __CUDA_ARCH__ >= 900
        tally->cluster_size = static_cast<int>(__clusterSizeInBlocks());
#else
        tally->cluster_size = 1;
#endif
        stay(tally, goal);
    }
    __syncthreads();
}

// After the name come any attributes, such as __launch_bounds__.
#define CENSUS_KERNEL(live, static_bytes, barriers, name, ...)                                     \
    __global__ void __VA_ARGS__ name(census *tally, job what, int goal, unsigned dynamic_bytes)    \
    {                                                                                              \
        take_census<live, static_bytes, barriers>(tally, what, goal, dynamic_bytes);               \
    }
