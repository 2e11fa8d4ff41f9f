#include "binary/proof_build.h"

#include "model/rules.h"

#include <stdlib.h>

kf_proof *kf_proof_new(kf_summaries *all, const char *symbol)
{
    kf_proof *proof = all->out_of_memory ? NULL : malloc(sizeof *proof);
    if (proof) {
        kf_proof_build(all, (kf_ptx_token){symbol, strlen(symbol)}, proof);
        proof->first_tie.where = NULL;
    }
    if (!all->out_of_memory)
        return proof;
    free(proof);
    return NULL;
}

void kf_proof_free(kf_proof *proof)
{
    free(proof);
}

kf_freedom kf_proof_freedom(const kf_proof *proof)
{
    return proof->freedom;
}

/* The threads of both launches, as those of a third that stands for them. On a side that may change
 * its blocks are one thread, or one warp, so that blockIdx ranges over the global index. */
typedef struct threads {
    kf_interval indices[3][KF_PER_SIDE];
    void *const *parameters;
} threads;

/* For the threads whose global index on `side` is at least `first`, and less than `end`. */
static kf_interval evaluate(const kf_formula *formula, threads *all, int side, uint64_t first,
                            uint64_t end)
{
    kf_interval *blocks = &all->indices[side][KF_BLOCK], every = *blocks;
    int shift = all->indices[side][KF_THREADS].low == KF_WARP ? 5 : 0;
    *blocks = kf_interval_between(first >> shift, (end - 1) >> shift);
    kf_interval value = kf_formula_evaluate(formula, (kf_interval *)all->indices, all->parameters);
    *blocks = every;
    return value;
}

static bool takes_same_items(const kf_stride_loop *loop, threads *all, int side, uint64_t own,
                             uint64_t other)
{
    uint64_t total = kf_max(own, other);
    kf_interval limit = evaluate(&loop->limit, all, side, 0, total);
    if (limit.span || !kf_fits(limit.low, total, loop->most))
        return false;
    /* One thread's items may pass values through memory, so they must stay with one thread. */
    if (limit.low > own && own % other)
        return false;
    uint64_t busy = kf_min(limit.low, total);
    return (!busy || kf_interval_is(evaluate(&loop->enters, all, side, 0, busy), 1)) &&
           (busy == total || kf_interval_is(evaluate(&loop->enters, all, side, busy, total), 0));
}

bool kf_proof_allows(const kf_proof *proof, const kf_grid_and_block *own,
                     const kf_grid_and_block *other, void *const *parameters)
{
    const kf_freedom *freedom = &proof->freedom;
    const uint64_t blocks[2][3] = {{own->block.x, own->block.y, own->block.z},
                                   {other->block.x, other->block.y, other->block.z}};
    const uint64_t grids[2][3] = {{own->grid.x, own->grid.y, own->grid.z},
                                  {other->grid.x, other->grid.y, other->grid.z}};
    if (!freedom->block_sides || (freedom->whole_warps && (blocks[0][0] | blocks[1][0]) % KF_WARP))
        return false;
    uint64_t totals[2][3], fewer[3], more[3];
    uint32_t changed = 0;
    for (int side = 0; side < 3; side++) {
        totals[0][side] = grids[0][side] * blocks[0][side];
        totals[1][side] = grids[1][side] * blocks[1][side];
        fewer[side] = kf_min(totals[0][side], totals[1][side]);
        more[side] = kf_max(totals[0][side], totals[1][side]);
        if (!fewer[side] ||
            (!(freedom->block_sides >> side & 1) && blocks[0][side] != blocks[1][side]))
            return false;
        changed |= (uint32_t)(fewer[side] != more[side]) << side;
    }
    if (!changed)
        return true;
    if (changed & ~(proof->checked_sides | freedom->grid_sides))
        return false;

    threads all;
    all.parameters = parameters;
    for (int side = 0; side < 3; side++) {
        uint64_t block = 1, least = fewer[side], most = more[side];
        if (!(freedom->block_sides >> side & 1)) {
            block = blocks[0][side];
            least = most = grids[0][side];
        } else if (side == 0 && freedom->whole_warps) {
            block = KF_WARP;
            least /= KF_WARP;
            most /= KF_WARP;
        }
        if (most > INT32_MAX) /* the proof takes it that no index is negative */
            return false;
        all.indices[side][KF_THREAD] = kf_interval_between(0, block - 1);
        all.indices[side][KF_BLOCK] = kf_interval_between(0, most - 1);
        all.indices[side][KF_THREADS] = kf_interval_between(block, block);
        all.indices[side][KF_BLOCKS] = kf_interval_between(least, most);
    }
    for (int side = 0; side < 3; side++)
        if (changed >> side & 1 &&
            !(freedom->grid_sides >> side & 1
                  ? takes_same_items(&proof->loop, &all, side, totals[0][side], totals[1][side])
                  : kf_interval_is(evaluate(&proof->acts, &all, side, fewer[side], more[side]), 0)))
            return false;
    return true;
}
