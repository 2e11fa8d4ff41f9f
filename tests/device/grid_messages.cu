// The barrier when all goes well. The argument, if any, replaces the million rounds.
#include "grid_trial.cuh"

#include <algorithm>

constexpr auto whole_grid = messages<false>;
constexpr auto resident_grid = messages<true>;

// One grid for each of the barrier's designs.
static void many_rounds(unsigned rounds)
{
    const unsigned room = resident_blocks(whole_grid, 64);
    for (const unsigned blocks : {sm_count(), std::min(room, 600u), room}) {
        grid_trial trial(blocks * 64);
        whole_grid<<<blocks, 64>>>(trial.next(rounds));
        CHECK(trial.finish("many rounds").right(blocks * 64));
    }
}

// Odd numbers of rounds leave the counters' phases in every combination.
static void one_state_serves_grids_of_every_size()
{
    const unsigned most = resident_blocks(whole_grid, 32);
    grid_trial trial(5000);
    unsigned long long threads = 0;
    for (unsigned blocks = 1; blocks < most; blocks += 1 + blocks / 8) {
        for (const unsigned size : {blocks, most + 1 - blocks}) {
            whole_grid<<<size, 32>>>(trial.next(1 + blocks % 4));
            threads += size * 32;
        }
    }
    CHECK(trial.finish("every size").right(threads));
}

static void grids_and_blocks_of_any_shape()
{
    grid_trial trial(5000);
    whole_grid<<<dim3(2, 3, 2), dim3(5, 3, 7)>>>(trial.next(9));
    whole_grid<<<dim3(1, sm_count(), 8), 1>>>(trial.next(9));
    whole_grid<<<sm_count(), dim3(32, 32)>>>(trial.next(9));
    CHECK(trial.finish("shapes").right(12 * 105 + sm_count() * (8 + 1024)));
}

static void cooperative_launches()
{
    const unsigned blocks = resident_blocks(whole_grid, 128);
    grid_trial trial(blocks * 128);
    exchange work = trial.next(101);
    void *arguments[] = {&work};
    MUST(cudaLaunchCooperativeKernel(whole_grid, blocks, 128, arguments));
    CHECK(trial.finish("cooperative").right(blocks * 128));
}

static void graph_replays()
{
    const unsigned blocks = resident_blocks(whole_grid, 64);
    grid_trial trial(blocks * 64);
    replay(7, [&](cudaStream_t stream) {
        whole_grid<<<blocks, 64, 0, stream>>>(trial.next(5));
        whole_grid<<<3, 64, 0, stream>>>(trial.next(5));
        resident_grid<<<1, 64, 0, stream>>>(trial.next(5));
    });
    CHECK(trial.finish("graph").right(7 * (blocks + 4) * 64));
}

static void resident_blocks_share_an_oversized_grid()
{
    grid_trial trial(1 << 20);
    for (const unsigned threads : {32, 256, 1024}) {
        const unsigned room = resident_blocks(resident_grid, threads);
        for (const unsigned blocks : {1u, room / 2, room, room + 1, 50 * room}) {
            resident_grid<<<blocks, threads>>>(trial.next(3));
            const outcome got = trial.finish("resident");
            CHECK(got.right(got.status.arrived * threads) && got.status.expected == blocks);
            CHECK(got.status.arrived >= 1 && got.status.arrived <= room);
        }
    }
    const dim3 blocks(100, 30, 10);
    replay(5,
           [&](cudaStream_t stream) { resident_grid<<<blocks, 64, 0, stream>>>(trial.next(3)); });
    const outcome got = trial.finish("resident graph");
    CHECK(got.right(got.threads.passed) && got.threads.passed >= 5 * 64);
}

int main(int argc, char **argv)
{
    support::require_gpu();
    one_state_serves_grids_of_every_size();
    grids_and_blocks_of_any_shape();
    cooperative_launches();
    graph_replays();
    resident_blocks_share_an_oversized_grid();
    many_rounds(argc > 1 ? std::atoi(argv[1]) : 1000000);
    return support::summary();
}
