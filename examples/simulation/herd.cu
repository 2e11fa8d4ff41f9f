// A herd that grazes a field, and grows and shrinks with the seasons. Each step changes the world,
// so no kernel can be run again to time it: three online tuners learn from the steps themselves.
#include <kernfit/tune.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>

constexpr int kSide = 2048; // cells; the field wraps around
constexpr int kMostAnimals = 2'000'000;
constexpr int kSteps = 12'000;

struct Animal {
    unsigned x, y, energy, luck;
};

__device__ unsigned cell(unsigned x, unsigned y)
{
    return y % kSide * kSide + x % kSide;
}

// Each animal steps to the best grass that it sees, and bites.
__global__ void graze(Animal *herd, int count, const unsigned *grass, unsigned *bites)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    Animal me = herd[i];
    if (me.luck == 0) // newly arrived
        me = {i % 1024 * 2u, i / 1024u, 0, i + 1u};
    Animal next = me;
    unsigned best = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            next.luck = next.luck * 1664525 + 1013904223;
            unsigned appeal = grass[cell(me.x + dx, me.y + dy)] + (next.luck >> 28);
            if (appeal >= best) {
                best = appeal;
                next.x = me.x + dx;
                next.y = me.y + dy;
            }
        }
    next.energy = me.energy / 2 + best;
    herd[i] = next;
    atomicAdd(&bites[cell(next.x, next.y)], 40);
}

// Grass spreads, grows and is eaten.
__global__ void regrow(const unsigned *grass, unsigned *bites, unsigned *next)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= kSide || y >= kSide)
        return;
    unsigned around = grass[cell(x - 1, y)] + grass[cell(x + 1, y)] + grass[cell(x, y - 1)] +
                      grass[cell(x, y + 1)];
    unsigned grown = min((around + 4 * grass[cell(x, y)]) / 8 + 10, 255u);
    next[cell(x, y)] = grown - min(grown, bites[cell(x, y)]);
    bites[cell(x, y)] = 0;
}

// Adds the herd's energy to a running total.
__global__ void census(const Animal *herd, int count, unsigned long long *total)
{
    unsigned long long sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += herd[i].energy;
    for (int offset = 16; offset > 0; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

static void require(cudaError_t result)
{
    if (result != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(result));
}

template <class T>
static std::shared_ptr<T> zeroed(size_t count)
{
    T *data;
    require(cudaMalloc(&data, count * sizeof(T)));
    require(cudaMemset(data, 0, count * sizeof(T)));
    return {data, cudaFree};
}

static int population(int step)
{
    return static_cast<int>(kMostAnimals * (0.6 - 0.4 * std::cos(step * 2 * M_PI / kSteps)));
}

// Runs a year, in which `take_step` launches the kernels. Returns the census's total.
template <class Step>
static unsigned long long simulate(const char *title, Step take_step)
{
    auto herd = zeroed<Animal>(kMostAnimals);
    auto grass = zeroed<unsigned>(kSide * kSide), next = zeroed<unsigned>(kSide * kSide);
    auto bites = zeroed<unsigned>(kSide * kSide);
    auto total = zeroed<unsigned long long>(1);
    unsigned long long energy = 0;
    auto start = std::chrono::steady_clock::now();
    for (int step = 1; step <= kSteps; step++) {
        take_step(herd.get(), population(step), grass.get(), bites.get(), next.get(), total.get());
        std::swap(grass, next);
        if (step % 20 == 0)
            require(cudaMemcpy(&energy, total.get(), sizeof energy, cudaMemcpyDeviceToHost));
    }
    std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    std::printf("%-12s %6.0f ms, energy %llu\n", title, taken.count(), energy);
    return energy;
}

static void report(const char *name, const kf_online_state &state)
{
    std::printf("%-7s %2d searches, %llu of %llu launches timed\n", name, state.searches,
                (unsigned long long)state.timed_launches, (unsigned long long)state.launches);
}

static unsigned long long simulate_tuned()
{
    kf::wishes strided;
    strided.flags = KF_WISH_GRID_STRIDE;
    kf::tuning options;
    options.on_warning = [](const char *message) { std::fprintf(stderr, "%s\n", message); };
    kf::tuning over_field = options;
    over_field.extent = {kSide, kSide, 1};

    kf::online tuned_graze(graze, kf::wishes(), options);
    kf::online tuned_regrow(regrow, kf::wishes(), over_field);
    kf::online tuned_census(census, strided, options);
    auto energy =
        simulate("tuned", [&](auto herd, int count, auto grass, auto bites, auto next, auto total) {
            tuned_graze.launch(count, nullptr, herd, count, grass, bites);
            tuned_regrow.launch(KF_NO_ITEMS, nullptr, grass, bites, next);
            tuned_census.launch(count, nullptr, herd, count, total);
        });
    report("graze", tuned_graze.state());
    report("regrow", tuned_regrow.state());
    report("census", tuned_census.state());
    return energy;
}

static unsigned long long simulate_as_cuda_suggests()
{
    int grid, grazers, growers, counters;
    require(cudaOccupancyMaxPotentialBlockSize(&grid, &grazers, graze));
    require(cudaOccupancyMaxPotentialBlockSize(&grid, &growers, regrow));
    require(cudaOccupancyMaxPotentialBlockSize(&grid, &counters, census));
    int rows = growers / 32;
    return simulate("suggested", [&](auto herd, int count, auto grass, auto bites, auto next,
                                     auto total) {
        graze<<<(count + grazers - 1) / grazers, grazers>>>(herd, count, grass, bites);
        regrow<<<dim3(kSide / 32, (kSide + rows - 1) / rows), dim3(32, rows)>>>(grass, bites, next);
        census<<<grid, counters>>>(herd, count, total);
    });
}

static unsigned long long simulate_by_hand()
{
    int sms;
    require(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return simulate("256 threads",
                    [&](auto herd, int count, auto grass, auto bites, auto next, auto total) {
                        graze<<<(count + 255) / 256, 256>>>(herd, count, grass, bites);
                        regrow<<<dim3(kSide / 32, kSide / 8), dim3(32, 8)>>>(grass, bites, next);
                        census<<<4 * sms, 256>>>(herd, count, total);
                    });
}

int main()
{
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
        std::puts("skipped: no GPU");
        return 77;
    }
    try {
        unsigned long long expected = simulate_by_hand();
        bool same = simulate_as_cuda_suggests() == expected && simulate_tuned() == expected;
        return same ? EXIT_SUCCESS : EXIT_FAILURE;
    } catch (const std::exception &failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return EXIT_FAILURE;
    }
}
