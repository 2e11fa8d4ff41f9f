// Divides an array by its sum in one launch. The grid is sized for the data, far beyond what the
// GPU holds: the blocks that are resident share the work, and the rest return.
#include <kernfit/grid.cuh>
#include <kernfit/warp.cuh>

#include <cstdio>
#include <vector>

__device__ kf_grid_state state; // zeros: ready for use
__device__ double sum;

__global__ void normalise(double *values, unsigned count)
{
    const auto grid = kf::grid_barrier::resident(&state);
    if (!grid.member())
        return;

    __shared__ kf::block_scratch<double> scratch;
    double mine = 0;
    for (auto i = grid.thread_rank(); i < count; i += grid.threads())
        mine += values[i];
    const double blocks_share = kf::block_group(&scratch).reduce(mine);
    if (threadIdx.x == 0)
        atomicAdd(&sum, blocks_share);

    if (!grid.sync())
        return;

    for (auto i = grid.thread_rank(); i < count; i += grid.threads())
        values[i] /= sum;
}

int main()
{
    constexpr unsigned count = 1 << 22, block = 256;
    std::vector<double> values(count, 3.0);
    double *on_gpu;
    if (cudaMalloc(&on_gpu, count * sizeof(double)) != cudaSuccess) {
        std::puts("skipped: no GPU");
        return 77;
    }
    cudaMemcpy(on_gpu, values.data(), count * sizeof(double), cudaMemcpyHostToDevice);

    normalise<<<count / block, block>>>(on_gpu, count);

    kf_grid_status status;
    cudaMemcpyFromSymbol(&status, state, sizeof status);
    cudaMemcpy(values.data(), on_gpu, count * sizeof(double), cudaMemcpyDeviceToHost);
    cudaFree(on_gpu);
    if (const cudaError_t error = cudaGetLastError()) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        return 1;
    }
    if (status.failed) {
        std::fprintf(stderr, "invalid output: %u of %u blocks arrived\n", status.arrived,
                     status.expected);
        return 1;
    }
    std::printf("%u of %u blocks shared the work\n", status.arrived, status.expected);
    return values == std::vector<double>(count, 1.0 / count) ? 0 : 1;
}
