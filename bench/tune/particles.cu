// Neighbour search in a spatial grid, and brute-force n-body.
#include "support/nvrtc.cuh"
#include "workload.cuh"

#include <algorithm>
#include <numeric>

// Compiles the code, and keeps its text for NVRTC.
#define WITH_SOURCE(name, ...)                                                                     \
    __VA_ARGS__                                                                                    \
    static const char name[] = #__VA_ARGS__;

// The density around each agent, from those within one cell's width. Agents are sorted by cell.
// clang-format off
WITH_SOURCE(kDensitySource,
extern "C" __global__ void density(const float4 *agents, const int *cell_start, int side, int count,
                                   float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float4 me = agents[i];
    int x = me.x, y = me.y, z = me.z;
    float sum = 0;
    for (int k = max(z - 1, 0); k <= min(z + 1, side - 1); k++)
        for (int j = max(y - 1, 0); j <= min(y + 1, side - 1); j++) {
            const int *row = cell_start + (k * side + j) * side;
            int end = row[min(x + 2, side)];
            for (int n = row[max(x - 1, 0)]; n < end; n++) {
                float4 other = agents[n];
                float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
                float near = 1 - (dx * dx + dy * dy + dz * dz);
                if (near > 0)
                    sum += other.w * near * near * near;
            }
        }
    out[i] = sum;
})
// clang-format on

namespace bench {
namespace {

struct Crowd {
    int side;
    std::vector<float4> agents;
    std::vector<int> cell_start;

    int cell(float4 agent) const
    {
        return (int(agent.z) * side + int(agent.y)) * side + int(agent.x);
    }

    // Four agents to a cell on average. Clumped, half of them are in balls of 2,000.
    Crowd(int count, bool clumped) : side(int(std::cbrt(count / 4.0))), agents(count)
    {
        uint64_t seed = 1;
        std::vector<float> centres = random_floats(3 * (count / 4000 + 1), 2);
        std::vector<float4> loose(count);
        for (int i = 0; i < count; i++) {
            float at[3];
            for (int axis = 0; axis < 3; axis++) {
                float place = random_unit(&seed) * side;
                if (clumped && i % 2)
                    place = centres[i / 4000 * 3 + axis] * side +
                            3 * (random_unit(&seed) - random_unit(&seed));
                at[axis] = std::clamp(place, 0.0f, side - 0.001f);
            }
            loose[i] = {at[0], at[1], at[2], 0.5f + random_unit(&seed)};
        }
        cell_start.resize(side * side * side + 1);
        for (float4 agent : loose)
            cell_start[cell(agent)]++;
        std::partial_sum(cell_start.begin(), cell_start.end(), cell_start.begin());
        for (float4 agent : loose)
            agents[--cell_start[cell(agent)]] = agent;
    }

    // From the three whole layers of cells around the agent.
    double density_at(int i) const
    {
        float4 me = agents[i];
        int first = cell_start[std::max(int(me.z) - 1, 0) * side * side];
        int end = cell_start[std::min(int(me.z) + 2, side) * side * side];
        double sum = 0;
        for (int n = first; n < end; n++) {
            double dx = agents[n].x - me.x, dy = agents[n].y - me.y, dz = agents[n].z - me.z;
            double near = 1 - (dx * dx + dy * dy + dz * dz);
            if (near > 0)
                sum += agents[n].w * near * near * near;
        }
        return sum;
    }
};

struct Neighbours : Workload {
    int count;
    Crowd crowd;
    DeviceArray<float4> agents{crowd.agents};
    DeviceArray<int> cell_start{crowd.cell_start};
    DeviceArray<float> out{size_t(count)};

    Neighbours(int population, bool clumped) : count(population), crowd(population, clumped)
    {
        kernel = reinterpret_cast<const void *>(density);
        wishes.items = count;
        args = {&agents.data, &cell_start.data, &crowd.side, &count, &out.data};
    }
    void clear(cudaStream_t stream) override { out.fill(kNotANumber, stream); }
    bool right() override
    {
        return matches(out, [&](int i) { return crowd.density_at(i); });
    }
};

std::string compile(const char *source)
{
    cudaDeviceProp device;
    MUST(cudaGetDeviceProperties(&device, 0));
    return support::compile(source, device.major * 10 + device.minor).cubin;
}

__host__ __device__ float pull(float4 me, float4 other)
{
    float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    return other.w * rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
}

// The gravitational potential at each body, through tiles of one body to a thread.
__global__ void potential(const float4 *bodies, int count, float *out)
{
    extern __shared__ float4 tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 me = bodies[min(i, count - 1)];
    float sum = 0;
    for (int first = 0; first < count; first += blockDim.x) {
        int length = min(int(blockDim.x), count - first);
        if (threadIdx.x < length)
            tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int n = 0; n < length; n++)
            sum += pull(me, tile[n]);
        __syncthreads();
    }
    if (i < count)
        out[i] = sum;
}

struct NBody : Workload {
    int count;
    std::vector<float4> host = Crowd(count, false).agents;
    DeviceArray<float4> bodies{host};
    DeviceArray<float> out{size_t(count)};

    explicit NBody(int population) : count(population)
    {
        kernel = reinterpret_cast<const void *>(potential);
        wishes.items = count;
        wishes.smem_per_thread = sizeof(float4);
        args = {&bodies.data, &count, &out.data};
    }
    void clear(cudaStream_t stream) override { out.fill(kNotANumber, stream); }
    bool right() override
    {
        return matches(out, [&](int i) {
            double sum = 0;
            for (float4 other : host)
                sum += pull(host[i], other);
            return sum;
        });
    }
};

} // namespace

WorkloadPointer uniform_neighbours(int size)
{
    return std::make_unique<Neighbours>(pick(size, 20'000, 250'000, 2'000'000), false);
}

WorkloadPointer clumped_neighbours(int size)
{
    return std::make_unique<Neighbours>(pick(size, 20'000, 250'000, 1'000'000), true);
}

WorkloadPointer nvrtc_neighbours(int size)
{
    static const std::string cubin = compile(kDensitySource);
    auto workload = std::make_unique<Neighbours>(pick(size, 50'000, 400'000, 1'500'000), false);
    workload->kernel = nullptr;
    workload->cubin = cubin;
    workload->symbol = "density";
    return workload;
}

WorkloadPointer n_body(int size)
{
    return std::make_unique<NBody>(pick(size, 1'000, 8'000, 30'000));
}

} // namespace bench
