// A cooperative launch with the most blocks, and then the most shared memory.
//
// CUDA's own advice for that forgets the kilobyte that the system adds to every block, so the
// launch fails with error 720. kernfit's plan runs.
#include <kernfit/kernfit.hpp>

#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int threads = 768;

// Every block fills its shared memory and adds that up, waits for the grid, and reads the total.
__global__ void fill_and_sum(int bytes, unsigned long long *total, unsigned long long *seen)
{
    extern __shared__ volatile unsigned char tile[];
    for (int i = threadIdx.x; i < bytes; i += blockDim.x)
        tile[i] = 1;
    __syncthreads();
    unsigned sum = 0;
    for (int i = threadIdx.x; i < bytes; i += blockDim.x)
        sum += tile[bytes - 1 - i];
    atomicAdd(total, sum);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0)
        seen[blockIdx.x] = *total;
}

static void check(cudaError_t result)
{
    if (result == cudaSuccess)
        return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
    std::exit(1);
}

static void follow_cudas_advice(const kf_gpu &gpu, unsigned long long *memory)
{
    int blocks;
    size_t advised;
    check(cudaFuncSetAttribute(fill_and_sum, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               gpu.smem_per_block));
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, fill_and_sum, threads, 0));
    check(cudaOccupancyAvailableDynamicSMemPerBlock(&advised, fill_and_sum, blocks, threads));

    int bytes = static_cast<int>(advised);
    unsigned long long *seen = memory + 1;
    void *args[] = {&bytes, &memory, &seen};
    cudaError_t result =
        cudaLaunchCooperativeKernel(fill_and_sum, blocks * gpu.sms, threads, args, bytes);
    std::printf("CUDA:    %d blocks with %d bytes each: %d, %s\n", blocks * gpu.sms, bytes, result,
                cudaGetErrorString(result));
    cudaGetLastError();
}

int main()
try {
    kf::function function(fill_and_sum);
    const kf_gpu &gpu = function.gpu();
    unsigned long long *memory; // the total, then what each block saw
    check(cudaMalloc(&memory, (1 + gpu.sms * gpu.max_blocks_per_sm) * sizeof *memory));
    follow_cudas_advice(gpu, memory);

    kf::wishes wishes;
    wishes.flags = KF_WISH_COOPERATIVE;
    wishes.block = {threads, 1, 1};
    wishes.dynamic_smem = KF_MAX;
    kf::launch plan = function.plan(wishes);
    check(cudaMemset(memory, 0, sizeof *memory));
    function.launch(plan, nullptr, plan.dynamic_smem, memory, memory + 1);

    std::vector<unsigned long long> seen(plan.grid.x);
    check(
        cudaMemcpy(seen.data(), memory + 1, seen.size() * sizeof *memory, cudaMemcpyDeviceToHost));
    bool right = seen == decltype(seen)(seen.size(), plan.grid.x * plan.dynamic_smem);
    std::printf("kernfit: %u blocks with %d bytes each: ran, and the sums are %s\n", plan.grid.x,
                static_cast<int>(plan.dynamic_smem), right ? "right" : "WRONG");
    return right ? 0 : 1;
} catch (const kf::error &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return error.status == KF_ERR_NO_DRIVER ? 77 : 1;
}
