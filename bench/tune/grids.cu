// Stencils in two and three dimensions, and a persistent solver.
#include "workload.cuh"

#include <cooperative_groups.h>

namespace bench {
namespace {

// One step of diffusion at a point. The edges reflect.
template <int kDimensions>
__host__ __device__ float diffused(const float *field, int side, int x, int y, int z)
{
    const float *at = field + (z * side + y) * side + x;
    float around = at[x > 0 ? -1 : 0] + at[x < side - 1 ? 1 : 0] + at[y > 0 ? -side : 0] +
                   at[y < side - 1 ? side : 0];
    if (kDimensions == 3)
        around += at[z > 0 ? -side * side : 0] + at[z < side - 1 ? side * side : 0];
    return *at + 0.1f * (around - 2 * kDimensions * *at);
}

template <int kDimensions>
__global__ void diffuse(const float *__restrict__ field, int side, float *__restrict__ out)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = kDimensions == 3 ? blockIdx.z * blockDim.z + threadIdx.z : 0;
    if (x < side && y < side && z < side)
        out[(z * side + y) * side + x] = diffused<kDimensions>(field, side, x, y, z);
}

template <int kDimensions>
struct Stencil : Workload {
    int side;
    int depth = kDimensions == 3 ? side : 1;
    std::vector<float> host = random_floats(size_t(side) * side * depth, 3);
    DeviceArray<float> field{host};
    DeviceArray<float> out{host.size()};

    explicit Stencil(int points) : side(points)
    {
        kernel = reinterpret_cast<const void *>(diffuse<kDimensions>);
        tuning.extent = {uint32_t(side), uint32_t(side), uint32_t(depth)};
        args = {&field.data, &side, &out.data};
    }
    void clear(cudaStream_t stream) override { out.fill(kNotANumber, stream); }
    bool right() override
    {
        return matches(out, [&](int i) {
            return diffused<kDimensions>(host.data(), side, i % side, i / side % side,
                                         i / side / side);
        });
    }
};

constexpr int kSweeps = 8;

// Jacobi's method for 4 x[i] - x[i - 1] - x[i + 1] = b[i], from x = b.
__global__ void jacobi(const float *b, int count, float *scratch, float *x)
{
    const float *from = b;
    for (int sweep = 0; sweep < kSweeps; sweep++) {
        float *to = (kSweeps - sweep) % 2 ? x : scratch;
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
            to[i] = (b[i] + (i > 0 ? from[i - 1] : 0) + (i < count - 1 ? from[i + 1] : 0)) / 4;
        cooperative_groups::this_grid().sync();
        from = to;
    }
}

struct Solver : Workload {
    int count;
    std::vector<float> host = random_floats(count, 4);
    DeviceArray<float> b{host};
    DeviceArray<float> scratch{host.size()};
    DeviceArray<float> x{host.size()};

    explicit Solver(int unknowns) : count(unknowns)
    {
        kernel = reinterpret_cast<const void *>(jacobi);
        wishes.flags = KF_WISH_COOPERATIVE | KF_WISH_GRID_STRIDE;
        wishes.items = count;
        args = {&b.data, &count, &scratch.data, &x.data};
    }
    void clear(cudaStream_t stream) override
    {
        scratch.fill(kNotANumber, stream);
        x.fill(kNotANumber, stream);
    }
    double after(int sweeps, int i) const
    {
        if (i < 0 || i >= count)
            return 0;
        return sweeps ? (host[i] + after(sweeps - 1, i - 1) + after(sweeps - 1, i + 1)) / 4
                      : host[i];
    }
    bool right() override
    {
        return matches(x, [&](int i) { return after(kSweeps, i); });
    }
};

} // namespace

WorkloadPointer stencil_2d(int size)
{
    auto workload = std::make_unique<Stencil<2>>(pick(size, 500, 2000, 6000));
    workload->tuning.flags = KF_TUNE_CLUSTERS;
    return workload;
}

WorkloadPointer stencil_3d(int size)
{
    return std::make_unique<Stencil<3>>(pick(size, 64, 150, 256));
}

WorkloadPointer solver(int size)
{
    return std::make_unique<Solver>(pick(size, 30'000, 500'000, 3'000'000));
}

} // namespace bench
