/* What a launch that runs wastes. docs/findings.md gives each threshold. */
#include "model/fix.h"
#include "model/plan.h"

#define FEW_REGISTERS 4
#define FEW_BYTES KB         /* or a sixteenth of the block's, if that is more */
#define NOTABLE_L1 (16 * KB) /* less than this is not worth a finding */
#define NOTABLE_IDLE_PERCENT 10
#define NOTABLE_STACK 256     /* bytes above the default: 66 MiB on an H100 */
#define LEAST_SPREAD_BLOCK 64 /* smaller ones lose more than the SMs that they gain */

#define WARN(query, ...) kf_verdict_add((query)->verdict, __VA_ARGS__)

static bool grid_is_known(const kf_query *query)
{
    return query->grid_blocks != KF_UNKNOWN && query->occupancy.resident_blocks > 0;
}

/* More room on an SM is of no use to a grid that leaves some free. */
static bool wants_more_blocks(const kf_query *query)
{
    return !grid_is_known(query) || query->grid_blocks >= query->occupancy.resident_blocks;
}

/* More warps hide little more latency once half of the slots are full. */
static kf_severity severity_of_fewer_blocks(const kf_query *query)
{
    return 2 * query->occupancy.warps_per_sm <= query->gpu->max_warps_per_sm ? KF_WARNING : KF_NOTE;
}

/* Advises a block that has been tried, and says what that assumes. */
static void advise_block(const kf_query *query, kf_finding *finding, const kf_fix *fix)
{
    bool uses_smem = query->kernel->static_smem + query->launch->dynamic_smem > 0;
    kf_finding_set_fix(query, finding, fix);
    kf_finding_help(finding, "use blocks of %s", KF_SIDES(fix->block));
    if (fix->fields & KF_FIX_GRID)
        kf_finding_help(finding, " in a grid of %s", KF_SIDES(fix->grid));
    kf_finding_help(finding,
                    ", if each thread finds its item by its global index and checks the bounds%s",
                    uses_smem ? ", and a block then needs no more shared memory" : "");
}

static int64_t threads_of_busiest_sm(const kf_fix *fix, int32_t sms)
{
    return (int64_t)kf_divide_up(kf_volume(fix->grid), sms) * kf_volume(fix->block);
}

static void find_idle_sms(const kf_query *query)
{
    int32_t sms = query->gpu->sms;
    int64_t blocks = query->grid_blocks;
    if (!grid_is_known(query) || blocks >= sms || blocks >= query->occupancy.resident_blocks)
        return;
    int32_t most = (int32_t)(blocks * query->threads / sms);
    bool notable = (sms - blocks) * 100 >= (int64_t)sms * NOTABLE_IDLE_PERCENT;
    kf_fix fix =
        notable && most >= LEAST_SPREAD_BLOCK ? kf_fix_planned_block(query, most) : (kf_fix){0};
    bool holds = kf_spreads_better(threads_of_busiest_sm(&fix, sms), query->threads) &&
                 kf_fix_holds(query, &fix, find_idle_sms);
    kf_finding *finding =
        kf_verdict_add_as(query->verdict, holds ? KF_WARNING : KF_NOTE, KF_FINDING_IDLE_SMS, blocks,
                          sms, "a grid of %" PRId64 " block%s leaves %" PRId64 " of %d SMs idle",
                          blocks, kf_plural(blocks), sms - blocks, sms);
    if (holds)
        advise_block(query, finding, &fix);
    kf_finding_help(finding, "%sgive the launch more work, or run other kernels beside it",
                    holds ? "; or " : "");
}

static void find_thin_wave(const kf_query *query)
{
    int64_t wave = query->occupancy.resident_blocks;
    if (!grid_is_known(query) || query->grid_blocks <= wave)
        return;
    int64_t waves = (int64_t)kf_divide_up(query->grid_blocks, wave);
    int64_t last = query->grid_blocks - (waves - 1) * wave;
    if (waves > 100 || 2 * last > wave || (wave - last) * 100 < waves * wave * NOTABLE_IDLE_PERCENT)
        return;
    /* Blocks run faster on an SM that has fewer, so a wave that reaches every SM loses little. */
    kf_finding *finding = kf_verdict_add_as(
        query->verdict, last < query->gpu->sms ? KF_WARNING : KF_NOTE, KF_FINDING_THIN_LAST_WAVE,
        query->grid_blocks, (waves - 1) * wave,
        "%" PRId64 " blocks take %" PRId64 " waves of %" PRId64 ", and the last has only %" PRId64,
        query->grid_blocks, waves, wave, last);
    kf_fix fix = kf_fix_grid(query, (waves - 1) * wave);
    if (kf_fix_holds(query, &fix, find_thin_wave)) {
        kf_finding_set_fix(query, finding, &fix);
        kf_finding_help(finding, "launch a grid of %s, if the kernel loops over its items; or ",
                        KF_SIDES(fix.grid));
    }
    kf_finding_help(finding, "size the work in whole waves of %" PRId64 " blocks", wave);
}

static void find_partial_warp(const kf_query *query)
{
    int64_t lanes = (int64_t)kf_warps((int32_t)query->threads) * KF_WARP;
    int64_t idle = lanes - query->threads;
    if (idle == 0)
        return;
    bool notable = query->grid_blocks != 1 && idle * 100 >= lanes * NOTABLE_IDLE_PERCENT;
    kf_finding *finding = kf_verdict_add_as(
        query->verdict, notable ? KF_WARNING : KF_NOTE, KF_FINDING_PARTIAL_WARP, query->threads,
        lanes, "a block of %" PRId64 " thread%s leaves %" PRId64 " of its %" PRId64 " lanes idle",
        query->threads, kf_plural(query->threads), idle, lanes);
    kf_fix fix = kf_fix_planned_block(query, 0);
    if (kf_fix_holds(query, &fix, find_partial_warp))
        advise_block(query, finding, &fix);
    else
        kf_finding_help(finding, "write the kernel for blocks of whole warps, of %d threads each",
                        KF_WARP);
}

static void find_smem_step(const kf_query *query)
{
    int64_t used = query->kernel->static_smem + query->launch->dynamic_smem;
    int32_t blocks = query->occupancy.blocks_per_sm;
    kf_kernel without_static = *query->kernel;
    kf_launch opted_in = *query->launch;
    without_static.static_smem = 0;
    opted_in.opt_in = KF_MAX;
    int64_t step =
        kf_most_of(query->gpu, &without_static, &opted_in, KF_RESOURCE_DYNAMIC_SMEM, blocks + 1);
    int64_t over = used - step;
    if (step < 1 || over > kf_max(FEW_BYTES, used / 16) || over > used / 4)
        return;
    kf_finding *finding = kf_verdict_add_as(
        query->verdict, severity_of_fewer_blocks(query), KF_FINDING_SMEM_OVER_STEP, used, step,
        "%" PRId64 " bytes of shared memory are %" PRId64 " over the step at %" PRId64
        ", so an SM holds %d block%s, not %d",
        used, over, step, blocks, kf_plural(blocks), blocks + 1);
    kf_fix fix = {KF_FIX_DYNAMIC_SMEM, .dynamic_smem = query->launch->dynamic_smem - over};
    if (fix.dynamic_smem < 0) {
        kf_finding_help(finding, "make the `__shared__` arrays %" PRId64 " bytes smaller", over);
    } else if (kf_fix_holds(query, &fix, find_smem_step)) {
        kf_finding_set_fix(query, finding, &fix);
        kf_finding_help(finding,
                        "pass at most %" PRId64 " dynamic bytes, if the kernel needs no more",
                        fix.dynamic_smem);
    } else {
        kf_finding_help(finding, "the less shared memory a block has, the more blocks fit");
    }
}

static void find_register_step(const kf_query *query)
{
    int32_t regs = query->kernel->regs;
    int32_t blocks = query->occupancy.blocks_per_sm;
    kf_kernel lighter = *query->kernel;
    lighter.regs = (int32_t)kf_most_of(query->gpu, query->kernel, query->launch,
                                       KF_RESOURCE_REGISTERS, blocks + 1);
    if (lighter.regs == KF_UNKNOWN || regs - lighter.regs > FEW_REGISTERS)
        return;
    int32_t more = kf_safe_blocks(query->gpu, &lighter, query->launch);
    kf_finding *finding = kf_verdict_add_as(
        query->verdict, severity_of_fewer_blocks(query), KF_FINDING_REGISTERS_OVER_STEP, regs,
        lighter.regs, "%d registers are %d over the step at %d, so an SM holds %d block%s, not %d",
        regs, regs - lighter.regs, lighter.regs, blocks, kf_plural(blocks), more);
    kf_fix fix = {KF_FIX_REGS, .regs = lighter.regs};
    if (!kf_fix_holds(query, &fix, find_register_step)) {
        kf_finding_help(finding, "the fewer registers a thread has, the more blocks fit");
        return;
    }
    kf_finding_set_fix(query, finding, &fix);
    kf_finding_help(
        finding, "add `__launch_bounds__(%" PRId64 ", %d)` to cap the kernel at %d (it may spill)",
        query->threads, more, lighter.regs);
}

static void find_block_size(const kf_query *query)
{
    int32_t warps = query->occupancy.warps_per_sm;
    if (5 * warps > 4 * kf_warp_slots(query->gpu, query->kernel))
        return;
    kf_fix fix = kf_fix_planned_block(query, 0);
    kf_launch planned = *query->launch;
    planned.block = fix.block;
    int64_t threads = kf_volume(fix.block);
    int32_t more = kf_safe_blocks(query->gpu, query->kernel, &planned) * kf_warps((int32_t)threads);
    if (!threads || 4 * more < 5 * warps ||
        !(query->is_trial || kf_fix_holds(query, &fix, find_block_size)))
        return;
    /* Shared memory often grows with the block, and then another size may gain nothing. */
    bool uses_smem = query->kernel->static_smem + query->launch->dynamic_smem > 0;
    advise_block(
        query,
        kf_verdict_add_as(query->verdict, uses_smem ? KF_NOTE : KF_WARNING, KF_FINDING_BLOCK_SIZE,
                          query->threads, threads,
                          "blocks of %" PRId64
                          " thread%s fill %d of an SM's %d warp slots, where blocks of %" PRId64
                          " fill %d",
                          query->threads, kf_plural(query->threads), warps,
                          query->gpu->max_warps_per_sm, threads, more),
        &fix);
}

static void advise_carveout(const kf_query *query, kf_finding *finding, const kf_fix *fix)
{
    kf_finding_set_fix(query, finding, fix);
    if (fix->carveout == KF_DEFAULT)
        kf_finding_help(finding, "leave the carve-out at its default");
    else
        kf_finding_help(finding, "set `cudaFuncAttributePreferredSharedMemoryCarveout` to %d",
                        fix->carveout);
}

static void find_small_carveout(const kf_query *query)
{
    int32_t blocks = query->occupancy.blocks_per_sm;
    bool all_resident =
        grid_is_known(query) && query->grid_blocks <= query->occupancy.resident_blocks;
    if (query->launch->carveout == KF_DEFAULT || all_resident)
        return;
    kf_launch unset = *query->launch;
    unset.carveout = KF_DEFAULT;
    int32_t more = kf_safe_blocks(query->gpu, query->kernel, &unset);
    if (more <= blocks)
        return;
    kf_finding *finding = kf_verdict_add_as(
        query->verdict, severity_of_fewer_blocks(query), KF_FINDING_CARVEOUT_TOO_SMALL, blocks,
        more, "a carve-out of %d%% lets an SM hold %d block%s, where %d fit without it",
        query->launch->carveout, blocks, kf_plural(blocks), more);
    kf_fix fix = {KF_FIX_CARVEOUT, .carveout = kf_best_carveout(query->gpu, query->kernel, &unset)};
    if (kf_fix_holds(query, &fix, find_small_carveout))
        advise_carveout(query, finding, &fix);
    kf_finding_help(finding, "%sa small carve-out pays only where L1 matters more than blocks",
                    finding && *finding->help ? "; " : "");
}

void kf_find_barrier_limit(const kf_query *query)
{
    if (query->occupancy.limiters != 1 << KF_LIMIT_BARRIERS || query->kernel->barriers < 2)
        return;
    kf_kernel with_one = *query->kernel;
    with_one.barriers = 1;
    int32_t blocks = query->occupancy.blocks_per_sm;
    int32_t more = kf_occupancy_of(query->gpu, &with_one, query->launch).blocks_per_sm;
    int32_t barriers = query->kernel->barriers;
    int32_t fewer = query->gpu->barriers_per_sm / more;
    bool unseen = query->occupancy.driver_blocks_per_sm > blocks;
    kf_finding *finding =
        WARN(query, KF_FINDING_BARRIER_LIMIT, barriers, fewer,
             "%d named barriers let an SM hold %d block%s of %" PRId64 " threads, not %d%s",
             barriers, blocks, kf_plural(blocks), query->threads, more,
             unseen ? "; CUDA's occupancy API misses this, so a grid sized by it can hang" : "");
    kf_finding_help(finding, "use only barrier ids below %d", fewer);
    if (barriers == KF_MAX_BARRIERS)
        kf_finding_help(finding, ", as constants: an id in a register, as in clang's -O0 "
                                 "`grid.sync()`, claims all 16");
}

static void find_unused_smem(const kf_query *query)
{
    int64_t dynamic = query->launch->dynamic_smem;
    kf_launch without = *query->launch;
    without.dynamic_smem = 0;
    kf_occupancy better = kf_occupancy_of(query->gpu, query->kernel, &without);
    kf_finding *finding =
        WARN(query, KF_FINDING_SMEM_UNUSED, dynamic, 0,
             "the launch passes %" PRId64 " dynamic shared bytes to a kernel that declares none: "
             "that costs %d KB of L1, and an SM holds %d block%s against %d",
             dynamic, kf_max(0, better.l1_bytes - query->occupancy.l1_bytes) / KB,
             query->occupancy.blocks_per_sm, kf_plural(query->occupancy.blocks_per_sm),
             better.blocks_per_sm);
    kf_finding_help(finding, "pass 0, unless the bytes are there to cap residency");
    kf_fix fix = {KF_FIX_DYNAMIC_SMEM, .dynamic_smem = 0};
    if (kf_fix_holds(query, &fix, NULL))
        kf_finding_set_fix(query, finding, &fix);
}

static void find_lost_l1(const kf_query *query)
{
    const kf_occupancy *occupancy = &query->occupancy;
    kf_launch best = *query->launch;
    best.carveout = kf_best_carveout(query->gpu, query->kernel, query->launch);
    int32_t enough = kf_occupancy_of(query->gpu, query->kernel, &best).carveout_bytes;
    int32_t lost = occupancy->carveout_bytes - enough;
    kf_fix fix = {KF_FIX_CARVEOUT, .carveout = best.carveout};
    if (lost < NOTABLE_L1 || !(query->is_trial || kf_fix_holds(query, &fix, find_lost_l1)))
        return;
    bool at_least = occupancy->flags & KF_OCCUPANCY_CARVEOUT_AT_LEAST;
    kf_finding *finding = WARN(
        query, KF_FINDING_L1_LOST, occupancy->carveout_bytes, enough,
        "the carve-out takes %s%d KB where this grid's blocks need %d KB, which costs %d KB of "
        "L1 cache",
        at_least ? "at least " : "", occupancy->carveout_bytes / KB, enough / KB, lost / KB);
    advise_carveout(query, finding, &fix);
    if (query->launch->dynamic_smem)
        kf_finding_help(finding, ", and pass only the dynamic bytes that the kernel uses");
}

static void find_carveout_surprise(const kf_query *query)
{
    const kf_occupancy *occupancy = &query->occupancy;
    int32_t percent = query->launch->carveout;
    int32_t documented = kf_documented_carveout(query->gpu, percent, occupancy->smem_per_block);
    if (percent == KF_DEFAULT || occupancy->carveout_bytes <= documented)
        return;
    kf_finding *finding = kf_verdict_add(
        query->verdict, KF_FINDING_CARVEOUT_LARGER, occupancy->carveout_bytes, documented,
        "a carve-out of %d%% takes %d KB, not the documented %d KB, to make room for each block's "
        "reserved bytes",
        percent, occupancy->carveout_bytes / KB, documented / KB);
    if (occupancy->driver_blocks_per_sm < occupancy->blocks_per_sm)
        kf_finding_help(finding,
                        "an SM holds %d blocks, but size cooperative grids by the driver's %d",
                        occupancy->blocks_per_sm, occupancy->driver_blocks_per_sm);
    else
        kf_finding_help(finding, "`kernfit plan` picks the percentage by its real size");
}

void kf_find_stack(const kf_query *query)
{
    const kf_gpu *gpu = query->gpu;
    int32_t stack = query->kernel->stack;
    if (stack <= KF_DEFAULT_STACK || stack > KF_MAX_STACK ||
        kf_verdict_find(query->verdict, KF_FINDING_STACK_OUT_OF_MEMORY))
        return;
    int64_t threads = kf_resident_threads(gpu);
    int64_t bytes = stack * threads, anyway = KF_DEFAULT_STACK * threads;
    kf_finding_help(
        kf_verdict_add_as(
            query->verdict, stack - KF_DEFAULT_STACK < NOTABLE_STACK ? KF_NOTE : KF_WARNING,
            KF_FINDING_STACK_MEMORY, gpu->sms > 0 ? bytes : KF_UNKNOWN,
            gpu->sms > 0 ? anyway : KF_UNKNOWN,
            "a stack of %d bytes takes %.*f MiB of device memory%s above what a context reserves "
            "anyway: "
            "it is kept for all %" PRId64 " threads that can be resident, whatever the grid",
            stack, bytes - anyway < KB * KB ? 2 : 0, (double)(bytes - anyway) / KB / KB,
            gpu->sms > 0 ? "" : " for each SM", threads),
        "move large local arrays to shared or global memory, or cut spills");
}

void kf_find_waste(const kf_query *query)
{
    if (query->launch->dynamic_smem && (query->kernel->flags & KF_KERNEL_NO_DYNAMIC_SMEM))
        find_unused_smem(query);
    if (query->gpu->l1_and_smem) {
        find_lost_l1(query);
        find_carveout_surprise(query);
    }
    find_idle_sms(query);
    find_thin_wave(query);
    find_partial_warp(query);
    find_small_carveout(query);
    if (wants_more_blocks(query) &&
        !kf_verdict_find(query->verdict, KF_FINDING_CARVEOUT_TOO_SMALL)) {
        find_smem_step(query);
        find_register_step(query);
        kf_find_barrier_limit(query);
        find_block_size(query);
    }
}
