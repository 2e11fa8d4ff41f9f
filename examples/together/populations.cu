// Three populations step at once, none of them large enough to keep a GPU busy. Each block reads
// the GPU's clock, which shows whether the kernels overlap: in turn, on shared SMs and on separate
// ones.
#include "support/gpu.cuh"

#include <kernfit/together.hpp>

#include <algorithm>
#include <vector>

using nanoseconds = unsigned long long;

struct span {
    nanoseconds start = ~0ULL, end = 0;
};

__device__ nanoseconds now()
{
    nanoseconds time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void wander(unsigned *agents, unsigned count, span *ran)
{
    if (threadIdx.x == 0)
        atomicMin(&ran->start, now());
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
         i += gridDim.x * blockDim.x) {
        unsigned state = i;
        for (int step = 0; step != 50000; step++)
            state = (state ^ state >> 15) * 2654435761u + 1;
        agents[i] = state;
    }
    if (threadIdx.x == 0)
        atomicMax(&ran->end, now());
}

using step_function = kf::function<unsigned *, unsigned, span *>;

constexpr size_t populations = 3;
constexpr unsigned counts[populations] = {3000, 6000, 12000};
constexpr unsigned everyone = counts[0] + counts[1] + counts[2];

struct outcome {
    std::vector<unsigned> agents;
    long long overlap_us; // for which all were running; negative if they never were
};

static outcome run(const char *how, const std::vector<step_function> &steps,
                   const std::vector<kf::launch> &launches,
                   const std::vector<cudaStream_t> &streams)
{
    unsigned *agents;
    span *ran;
    span spans[populations];
    MUST(cudaMalloc(&agents, everyone * sizeof *agents));
    MUST(cudaMalloc(&ran, sizeof spans));
    MUST(cudaMemset(agents, 0, everyone * sizeof *agents));
    for (bool warm : {false, true}) {
        MUST(cudaMemcpy(ran, spans, sizeof spans, cudaMemcpyHostToDevice));
        MUST(cudaDeviceSynchronize());
        for (size_t i = 0, first = 0; i != populations; first += counts[i++])
            steps[i].launch(launches[i], streams[i], agents + first, counts[i], ran + i);
        for (cudaStream_t stream : streams)
            MUST(cudaStreamSynchronize(stream));
        if (warm)
            MUST(cudaMemcpy(spans, ran, sizeof spans, cudaMemcpyDeviceToHost));
    }
    span any, all{0, ~0ULL};
    for (const span &one : spans) {
        any = {std::min(any.start, one.start), std::max(any.end, one.end)};
        all = {std::max(all.start, one.start), std::min(all.end, one.end)};
    }
    outcome result{std::vector<unsigned>(everyone),
                   static_cast<long long>(all.end - all.start) / 1000};
    MUST(cudaMemcpy(result.agents.data(), agents, everyone * sizeof *agents,
                    cudaMemcpyDeviceToHost));
    MUST(cudaFree(agents));
    MUST(cudaFree(ran));
    std::printf("%-16s %5llu us, of which all three ran for %lld\n", how,
                (any.end - any.start) / 1000, std::max(0LL, result.overlap_us));
    return result;
}

static outcome run_apart(const kf::partition &parts)
{
    std::vector<step_function> steps;
    std::vector<kf::launch> launches;
    std::vector<cudaStream_t> streams;
    for (size_t i = 0; i != parts.size(); i++) {
        steps.emplace_back(wander, parts.lookup(i));
        launches.push_back(parts.launch(i));
        streams.push_back(parts.stream(i));
        std::printf("population %zu has %d SMs\n", i, parts.sms(i));
    }
    return run("on separate SMs", steps, launches, streams);
}

int main()
{
    support::require_gpu();
    const step_function step(wander);
    const std::vector<step_function> steps(populations, step);
    std::vector<kf::member> members;
    std::vector<kf::launch> alone;
    for (unsigned count : counts) {
        kf::wishes wishes;
        wishes.items = count;
        wishes.flags = KF_WISH_GRID_STRIDE;
        members.emplace_back(step, wishes);
        alone.push_back(step.plan(wishes));
    }
    std::vector<cudaStream_t> streams(populations);
    const outcome in_turn = run("in turn", steps, alone, streams);
    CHECK(in_turn.overlap_us <= 0);

    for (cudaStream_t &stream : streams)
        MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const outcome together =
        run("on shared SMs", steps, kf::plan_together(step.gpu(), members), streams);
    CHECK(together.agents == in_turn.agents && together.overlap_us > 0);

    try {
        const outcome apart = run_apart(kf::partition(0, members));
        CHECK(apart.agents == in_turn.agents && apart.overlap_us > 0);
    } catch (const kf::error &failure) {
        std::puts(failure.what());
        CHECK(failure.status == KF_ERR_UNSUPPORTED || failure.status == KF_ERR_NO_PLAN);
    }
    return support::summary();
}
