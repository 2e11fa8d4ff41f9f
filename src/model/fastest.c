/* The block that is expected to be fastest. docs/plan.md gives the evidence, all from Hopper. */
#include "model/arguments.h"
#include "model/plan.h"

enum {
    AMORTISING_BLOCK = 256, /* the least with which starting blocks does not slow a light kernel */
    SMALL_BLOCK = 4 * KF_WARP, /* a warp for each of an SM's schedulers */
    FEWEST_BLOCKS = 4, /* on an SM, so that it stays busy while a block waits for its last warp */
    ITEMS_OF_A_ROW_THREAD = 4,
    SECTOR_EXPONENT = 3, /* 8 threads of 4 bytes */
    SIZES = 6            /* the powers of two from a warp up */
};

typedef struct choice {
    int32_t threads;
    const char *reason;
} choice;

#define PLENTY (INT64_C(1) << 40) /* of threads: enough to fill any GPU, and safe to multiply */

/* These three stop at the largest block. */
static int32_t power_below(int64_t number)
{
    return 1 << (kf_highest_bit((uint32_t)kf_max(1, kf_min(number, KF_MAX_THREADS))) - 1);
}

static int32_t exponent_above(uint64_t number)
{
    return number > 1 ? kf_highest_bit((uint32_t)kf_min(number, KF_MAX_THREADS) - 1) : 0;
}

static int32_t power_above(uint64_t number)
{
    return 1 << exponent_above(number);
}

static int64_t round_up(int64_t number, int32_t power)
{
    return (number + power - 1) & -(int64_t)power;
}

static int64_t threads_for(const kf_wishes *wishes, uint64_t items)
{
    return (int64_t)kf_min(items, PLENTY) * kf_min(kf_max(1, wishes->group_width), KF_MAX_THREADS);
}

/* The threads that the problem gives an SM. */
static int64_t share_of_sm(const kf_request *request)
{
    int64_t sms = (int64_t)request->gpu->sms - request->wishes->reserve_sms;
    int64_t threads = threads_for(request->wishes, request->wishes->items);
    return sms < 1 ? threads : (int64_t)kf_divide_up(threads, sms);
}

/* ---- The size ---- */

static choice size_for_style(const kf_request *request, int64_t share, int32_t slots)
{
    const kf_wishes *wishes = request->wishes;
    /* A block must fill or flush such memory, whatever its size. */
    bool fixed_work = request->kernel->static_smem || wishes->dynamic_smem;
    if (wishes->flags & KF_WISH_BLOCK_PER_ROW) {
        int32_t width = power_above(wishes->extent[0]);
        int32_t filling = power_below(slots / kf_max(1, share));
        int32_t striding = kf_min(AMORTISING_BLOCK, width / ITEMS_OF_A_ROW_THREAD);
        return filling > striding
                   ? (choice){kf_min(filling, width), "rows are few, so wide blocks fill the GPU"}
                   : (choice){striding, "rows fill the GPU, so each thread takes several items"};
    }
    if (kf_grid_is_resident(wishes))
        return (choice){kf_max(power_above(share), fixed_work ? AMORTISING_BLOCK : SMALL_BLOCK),
                        "one wave of few, large blocks repeats a block's fixed work least"};

    choice size = {AMORTISING_BLOCK, "smaller ones are slow to start, and larger ones to end"};
    int32_t most = power_below(slots / FEWEST_BLOCKS);
    if (fixed_work && !kf_has_sides(wishes))
        most *= 2;
    if (fixed_work)
        size = (choice){most, "large blocks set up shared memory less often"};
    else if (size.threads > most)
        size = (choice){most, "an SM holds few threads, and stays busiest with several blocks"};
    int32_t least = kf_max(KF_WARP, kf_min(size.threads / 2, AMORTISING_BLOCK));
    for (int32_t threads = size.threads / 2; threads >= least; threads /= 2)
        if (kf_spreads_better(round_up(share, threads), round_up(share, size.threads)))
            size = (choice){threads, "the problem is small, and they spread it over the SMs"};
    return size;
}

/* ---- The shape ---- */

/* What the extent asks of a block's sides, whatever its size, as exponents of 2. */
typedef struct outline {
    int32_t least_x, least_y, least_z;
    int32_t usual_x, most_y, most_z;
} outline;

static outline outline_of(const kf_request *request)
{
    const kf_wishes *wishes = request->wishes;
    int32_t group = wishes->group_width;
    bool loops = kf_grid_is_resident(wishes);
    /* A warp wide reads whole lines of a row. But a 2D kernel that stages nothing in shared memory
     * may read down columns too, and half a warp wide is never far from the best either way. */
    bool stages =
        request->kernel->static_smem || wishes->dynamic_smem || kf_smem_follows_block(wishes);
    int32_t width = stages || loops || wishes->extent[2] > 1 ? KF_WARP : KF_WARP / 2;
    return (outline){
        /* Groups start afresh in each warp, unless their width divides it. */
        .least_x = exponent_above(group & (group - 1) ? kf_max(group, KF_WARP) : group),
        .least_y = loops ? 0 : exponent_above(kf_divide_up(wishes->extent[1], KF_MAX_GRID_YZ)),
        .least_z = loops ? 0 : exponent_above(kf_divide_up(wishes->extent[2], KF_MAX_GRID_YZ)),
        .usual_x = exponent_above(kf_min(threads_for(wishes, wishes->extent[0]), width)),
        .most_y = exponent_above(wishes->extent[1]),
        .most_z = exponent_above(kf_min(wishes->extent[2], KF_MAX_BLOCK_Z))};
}

/* y takes what x and two layers of z leave; what the extent has no use for goes to z, then x. */
static kf_dim3 shape_of(const kf_wishes *wishes, const outline *sides, int32_t threads)
{
    if (!kf_has_sides(wishes)) {
        int32_t group = wishes->group_width;
        if (group > KF_WARP && threads >= group && !(wishes->flags & KF_WISH_POWER_OF_TWO))
            threads = kf_warps(threads / group * group) * KF_WARP;
        return (kf_dim3){(uint32_t)threads, 1, 1};
    }
    int32_t all = exponent_above(threads);
    int32_t x =
        kf_max(sides->least_x, kf_min(sides->usual_x, all - !!sides->most_y - !!sides->most_z));
    int32_t z = kf_max(sides->least_z, kf_min(sides->most_z, all - x >= 2));
    int32_t y = kf_max(sides->least_y, kf_min(sides->most_y, all - x - z));
    z = kf_max(z, kf_min(sides->most_z, all - x - y));
    return (kf_dim3){1u << kf_max(sides->least_x, all - y - z), 1u << y, 1u << z};
}

/* ---- What the kernel and the wishes allow ---- */

/* The threads that an SM then holds and has work for; 0 if the block does not meet the wishes. */
static int64_t busy_threads(const kf_request *request, kf_dim3 block, int64_t wanted)
{
    const kf_wishes *wishes = request->wishes;
    int64_t threads = kf_volume(block);
    if (threads < wishes->min_block || kf_blocks_wanted(wishes) < wishes->blocks_per_sm ||
        (wishes->max_block && threads > wishes->max_block))
        return 0;
    return kf_min(threads * kf_blocks_with(request, block), wanted);
}

static bool is_enough(int64_t threads, int64_t most)
{
    return 6 * threads >= 5 * most;
}

KF_FLATTEN bool kf_fastest_block(const kf_request *request, kf_dim3 *best, const char **reason)
{
    const kf_wishes *wishes = request->wishes;
    bool by_rows = wishes->flags & KF_WISH_BLOCK_PER_ROW;
    int32_t slots = kf_warp_slots(request->gpu, request->kernel) * KF_WARP;
    int64_t share = share_of_sm(request);
    choice size = size_for_style(request, share, slots);
    /* No block is larger than its row, or than the whole problem. */
    int32_t useful = kf_max(
        KF_WARP, power_above(threads_for(wishes, by_rows ? wishes->extent[0] : wishes->items)));
    outline sides = kf_has_sides(wishes) ? outline_of(request) : (outline){0};
    /* The grid's limits can force a tall block, which should still read whole sectors of a row. */
    int32_t tall = sides.least_y + sides.least_z;
    int32_t least = tall ? power_above(1u << (tall + kf_min(sides.usual_x, SECTOR_EXPONENT))) : 0;
    int32_t target = kf_max(KF_WARP, kf_min(kf_max(size.threads, least), useful));
    int64_t wanted = kf_max(1, kf_min(slots, by_rows ? kf_min(share, slots) * target : share));

    /* That size, then others ever further from it, until one keeps the SM busy. */
    int64_t best_busy = 0;
    *reason = "no power of two fits, and they keep the most warps resident";
    for (int32_t turn = 1; turn < 2 * SIZES && !is_enough(best_busy, wanted); turn++) {
        int32_t threads = turn % 2 ? target << turn / 2 : target >> turn / 2;
        if (threads < KF_WARP || threads > (best_busy ? useful : KF_MAX_THREADS))
            continue;
        kf_dim3 block = shape_of(wishes, &sides, threads);
        int64_t busy = busy_threads(request, block, wanted);
        if (is_enough(best_busy, busy))
            continue;
        *best = block;
        best_busy = busy;
        *reason = turn == 1
                      ? size.reason
                      : "of the blocks that keep an SM busy, they are nearest to the usual best";
    }
    return best_busy > 0;
}
