// Microseconds a round for kf::grid_barrier, with its deadline on, beside grid.sync().
#include "race.cuh"

#include <kernfit/grid.cuh>

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

constexpr unsigned rounds = 1000;
constexpr unsigned most_per_sm = 32;

struct arguments {
    kf_grid_state *state;
    unsigned *mail; // null for the barrier alone
    unsigned *mistakes;
};

// With mail, each block sends a word to a distant one every round.
template <bool Mail, class Sync>
__device__ void repeat(const arguments &a, Sync sync)
{
    const bool postman = Mail && threadIdx.x == blockDim.x - 1;
    const unsigned sender = (blockIdx.x + gridDim.x / 2) % gridDim.x;
    bool wrong = false;
#pragma unroll 1
    for (unsigned round = 1; round <= rounds; round++) {
        unsigned *box = a.mail + round % 2 * gridDim.x * 8;
        if (postman)
            box[blockIdx.x * 8] = round;
        if (!sync()) {
            wrong = true;
            break;
        }
        if (postman)
            wrong |= box[sender * 8] != round;
    }
    if (wrong)
        atomicAdd(a.mistakes, 1);
}

template <bool Mail>
__global__ void with_cuda(arguments a)
{
    const cg::grid_group grid = cg::this_grid();
    repeat<Mail>(a, [&] { return grid.sync(), true; });
}

template <bool Mail>
__global__ void with_kernfit(arguments a)
{
    const kf::grid_barrier grid(a.state);
    repeat<Mail>(a, [&] { return grid.sync(); });
}

template <bool Mail>
static void compare(const char *name, unsigned threads)
{
    const unsigned sms = sm_count();
    const unsigned room = std::min(resident_blocks(with_cuda<Mail>, threads),
                                   resident_blocks(with_kernfit<Mail>, threads)) /
                          sms;
    const buffer<kf_grid_state> state(1);
    const buffer<unsigned> mail(2 * 8 * room * sms), mistakes(1);
    arguments a{state.get(), mail.get(), mistakes.get()};
    void *pointers[] = {&a};

    double worst = 1e9, last = 0;
    std::printf("\n%s, %u threads\nblocks/SM  grid.sync()  kernfit  speed-up\n", name, threads);
    for (unsigned per_sm = 1; per_sm <= room; per_sm++) {
        const auto launch = [&](void (*kernel)(arguments)) {
            MUST(cudaLaunchCooperativeKernel(kernel, per_sm * sms, threads, pointers));
        };
        const std::vector<double> ms =
            race({[&] { launch(with_cuda<Mail>); }, [&] { launch(with_kernfit<Mail>); }});
        last = ms[0] / ms[1];
        worst = std::min(worst, last);
        std::printf("%9u %12.2f %8.2f %9.3f\n", per_sm, ms[0] * 1000 / rounds,
                    ms[1] * 1000 / rounds, last);
    }
    CHECK(mistakes.read()[0] == 0);
    std::printf("within 3%% at every size: %s (%.3f)", verdict(worst >= 1 / 1.03), worst);
    if (room == most_per_sm)
        std::printf("; twice as fast at 32: %s (%.2f)", verdict(last >= 2), last);
    std::printf("\n");
}

int main()
{
    support::require_gpu();
    print_gpu();
    compare<false>("The barrier alone", 32);
    compare<false>("The barrier alone", 256);
    compare<true>("With a message each round", 64);
    return support::summary();
}
