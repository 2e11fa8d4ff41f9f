// Three populations step at once, none of them large enough to keep a GPU busy. Each block reads
// the GPU's clock, which shows whether the kernels overlap: in turn, on shared SMs and on separate
// ones.
#include "support/gpu.cuh"

#include <kernfit/kernfit.hpp>
#include <kernfit/together.h>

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
                   const kf::launch *launches, const std::vector<cudaStream_t> &streams)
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

int main()
{
    support::require_gpu();
    const step_function step(wander);
    kf::wishes wishes[populations];
    kf::launch launches[populations];
    kf_member members[populations];
    std::vector<step_function> steps(populations, step);
    std::vector<cudaStream_t> streams(populations);
    for (size_t i = 0; i != populations; i++) {
        wishes[i].items = counts[i];
        wishes[i].flags = KF_WISH_GRID_STRIDE;
        launches[i] = step.plan(wishes[i]);
        members[i] = KF_MEMBER_INIT;
        members[i].kernel = &step.kernel();
        members[i].wishes = &wishes[i];
        members[i].launch = &launches[i];
    }
    const outcome in_turn = run("in turn", steps, launches, streams);
    CHECK(in_turn.overlap_us <= 0);

    MUST(kf_plan_together(&step.gpu(), members, populations, nullptr));
    for (cudaStream_t &stream : streams)
        MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const outcome together = run("on shared SMs", steps, launches, streams);
    CHECK(together.agents == in_turn.agents && together.overlap_us > 0);

    kf_partition *partition;
    kf_error error;
    kf_status status = kf_partition_open(0, members, populations, &partition, nullptr, &error);
    if (status != KF_OK) {
        std::puts(error.message);
        CHECK(status == KF_ERR_UNSUPPORTED || status == KF_ERR_NO_PLAN);
        return support::summary();
    }
    for (size_t i = 0; i != populations; i++) {
        kf::lookup in_part;
        in_part.stream = streams[i] = kf_partition_stream(partition, i);
        steps[i] = step_function(wander, in_part);
        std::printf("population %zu has %d SMs\n", i, members[i].sms);
    }
    const outcome apart = run("on separate SMs", steps, launches, streams);
    CHECK(apart.agents == in_turn.agents && apart.overlap_us > 0);
    steps.clear();
    kf_partition_close(partition);
    return support::summary();
}
