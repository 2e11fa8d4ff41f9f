// Kernels that use the grid barrier. There is no host code here, so that clang and NVRTC can
// compile them too.
#pragma once

#include <kernfit/grid.cuh>

struct tally {
    unsigned passed, failed; // threads, by how their last wait ended
    unsigned stale;          // messages that were not the ones sent
    unsigned split_blocks;   // blocks whose threads got different answers
};

struct exchange {
    kf_grid_state *state;
    unsigned long long timeout_ns;
    unsigned *mail; // two rounds of `slots` messages
    unsigned slots;
    unsigned first_round, rounds;
    unsigned quitter, quits_at; // this block returns instead of starting this round
    tally *result;
};

__device__ inline void count(unsigned *counter)
{
    kf::detail::add_relaxed(counter, 1);
}

// Each round, the members fill every slot with plain stores, and read slots that other blocks
// filled with plain loads. A slot was last read two rounds before, so a stale line in L1 shows.
__device__ inline bool pass_messages(const kf::grid_barrier &grid, const exchange &work)
{
    const unsigned first = grid.thread_rank(), step = grid.threads();
    for (unsigned round = work.first_round; round < work.first_round + work.rounds; round++) {
        if (grid.block_rank() == work.quitter && round == work.quits_at)
            return true;
        unsigned *box = work.mail + round % 2 * work.slots;
        for (unsigned slot = first; slot < work.slots; slot += step)
            box[slot] = round * 31 + slot;
        if (!grid.sync())
            return false;
        for (unsigned slot = first; slot < work.slots; slot += step) {
            const unsigned other = work.slots - 1 - slot;
            if (box[other] != round * 31 + other)
                count(&work.result->stale);
        }
    }
    return true;
}

template <bool Resident>
__device__ void exchange_messages(const exchange &work)
{
    const kf::grid_barrier grid = Resident ? kf::grid_barrier::resident(work.state, work.timeout_ns)
                                           : kf::grid_barrier(work.state, work.timeout_ns);
    if (!grid.member())
        return;
    const bool passed = pass_messages(grid, work);
    count(passed ? &work.result->passed : &work.result->failed);
    if (kf::detail::sync_block_any(passed) != passed)
        count(&work.result->split_blocks);
}

template <bool Resident>
__global__ void messages(exchange work)
{
    exchange_messages<Resident>(work);
}
