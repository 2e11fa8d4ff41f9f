// How one thread of each block meets the others at a grid barrier. Not part of the API.
//
// A counter is one word: a phase in the top bit, a failure in the bottom bit, and arrivals between.
// The shares of a round add up to exactly one phase, so the last arrival flips that bit and leaves
// the count at zero: no round or launch has anything to clean up.
//
// A small grid arrives at one counter and polls it. The L2 serves a counter's atomics and polls one
// at a time, though, so a large grid is spread over leaves. The last arrival at each leaf adds to
// every root, and each block polls one root.
#ifndef KERNFIT_DETAIL_ARRIVAL_CUH
#define KERNFIT_DETAIL_ARRIVAL_CUH

#include <kernfit/detail/global.cuh>
#include <kernfit/grid_state.h>

namespace kf::detail {

inline constexpr unsigned phase_bit = 1U << 31;
inline constexpr unsigned failed_bit = 1U;
inline constexpr unsigned one_arrival = 2U;

// Above this many blocks, the leaves' extra hop costs less than the queue at one counter.
inline constexpr unsigned most_at_one_counter = 600;

// The first of a counter's blocks tops the others' single arrivals up to a whole phase.
KF_DEVICE unsigned first_share(unsigned blocks)
{
    return phase_bit - (blocks - 1) * one_arrival;
}

KF_DEVICE unsigned blocks_at_leaf(unsigned leaf, unsigned blocks)
{
    return (blocks - 1 - leaf) / KF_GRID_LEAVES + 1;
}

// How many of its `blocks` have reached a counter that reads `value`, in the round of `phase`.
KF_DEVICE unsigned arrivals(unsigned value, unsigned phase, unsigned blocks)
{
    if (((value ^ phase) & phase_bit) != 0) {
        return blocks;
    }
    const unsigned sum = value & ~(phase_bit | failed_bit);
    return sum < first_share(blocks) ? sum / one_arrival
                                     : (sum - first_share(blocks)) / one_arrival + 1;
}

KF_DEVICE unsigned arrivals_in_grid(const kf_grid_state *state, unsigned phase, unsigned blocks)
{
    if (blocks <= most_at_one_counter) {
        return arrivals(load_acquire(&state->single.value), phase, blocks);
    }
    unsigned sum = 0;
#pragma unroll 1
    for (unsigned leaf = 0; leaf < KF_GRID_LEAVES; leaf++) {
        sum +=
            arrivals(load_acquire(&state->leaves[leaf].value), phase, blocks_at_leaf(leaf, blocks));
    }
    return sum;
}

// Any other failure outlasts the launch that it happened in.
inline constexpr unsigned sticky_failures = ~static_cast<unsigned>(KF_GRID_INCOMPLETE);

// Tells the host, unless another block has, and marks every counter, so that waiting blocks leave
// and all later ones fail at once. Roots come last: by the time a block leaves, those that take its
// place can no longer complete the round.
KF_DEVICE void fail(kf_grid_state *state, unsigned reason, unsigned arrived, unsigned expected)
{
    if ((set_bits(&state->status.failed, reason) & sticky_failures) == 0) {
        state->status.arrived = arrived;
        state->status.expected = expected;
    }
    fence();
#pragma unroll 1
    for (kf_grid_counter &leaf : state->leaves) {
        set_bits(&leaf.value, failed_bit);
    }
    set_bits(&state->single.value, failed_bit);
    fence();
#pragma unroll 1
    for (kf_grid_counter &root : state->roots) {
        set_bits(&root.value, failed_bit);
    }
}

// Returns true once all `blocks` have arrived, with their earlier writes visible.
KF_DEVICE bool arrive_and_wait(kf_grid_state *state, unsigned rank, unsigned blocks,
                               unsigned long long timeout_ns)
{
    const bool spread = blocks > most_at_one_counter;
    unsigned *const counter =
        spread ? &state->leaves[rank % KF_GRID_LEAVES].value : &state->single.value;
    unsigned *const polled = spread ? &state->roots[rank % KF_GRID_ROOTS].value : counter;
    const bool first = spread ? rank < KF_GRID_LEAVES : rank == 0;
    const unsigned share =
        first ? first_share(spread ? blocks_at_leaf(rank, blocks) : blocks) : one_arrival;

    const unsigned old = add_release(counter, share);
    if ((old & failed_bit) != 0) {
        return false;
    }
    if (spread && ((old ^ (old + share)) & phase_bit) != 0) {
        fence(); // passes on what the leaf's other blocks released
#pragma unroll
        for (kf_grid_counter &root : state->roots) {
            add_relaxed(&root.value, phase_bit / KF_GRID_LEAVES);
        }
    }
    // Every leaf and root flips once a round, so a block's leaf tells it the phase of its root.
    constexpr unsigned watched = phase_bit | failed_bit;
    const unsigned change = (await_change(polled, old, watched, timeout_ns) ^ old) & watched;
    if (change == 0) {
        fail(state, KF_GRID_TIMED_OUT, arrivals_in_grid(state, old, blocks), blocks);
    }
    return change == phase_bit;
}

} // namespace kf::detail

#endif
