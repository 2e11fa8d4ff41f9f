/* The model advises on one launch by its figures. But a function's attribute holds for all of its
 * launches, and what was measured counts for more. */
#include "base/array.h"
#include "base/glob.h"
#include "cli/audit/audit.h"
#include "model/explain.h"
#include "model/verdict.h"

#include <stdlib.h>

#define FIRST_WITH_TF32 80
#define NEEDS_DEFAULT 101 /* beside the percentages */
#define HARMLESS 0.02     /* of a kernel's time, which may be in launches that a carve-out slows */

typedef struct needs {
    double cost[NEEDS_DEFAULT + 1]; /* of the launches that need each carve-out */
    double total;
} needs;

static int32_t least_harmless(const needs *of)
{
    double harmed = 0;
    int32_t percent = NEEDS_DEFAULT;
    while (percent && (harmed += of->cost[percent]) <= HARMLESS * of->total)
        percent--;
    return percent == NEEDS_DEFAULT ? KF_DEFAULT : percent;
}

bool kf_survey_kernels(kf_audit_gpu *on)
{
    needs *all = kf_array_new(on->kernel_count, sizeof *all);
    for (size_t i = 0; all && i < on->launch_count; i++) {
        const kf_audit_launch *launch = &on->launches[i];
        const kf_trace_launch *recorded = launch->recorded;
        kf_audit_kernel *kernel = launch->of;
        kernel->touched = kf_max(kernel->touched, recorded->tally.touched);
        if (recorded->call.error ||
            recorded->call.marks & (KF_MARK_OWN_CARVEOUT | KF_MARK_UNLISTED))
            continue;
        kf_launch unset = launch->launch;
        unset.carveout = KF_DEFAULT;
        int32_t percent = kf_best_carveout(on->gpu, &kernel->kernel, &unset);
        double cost = kernel->cost.time_ns ? (double)launch->cost.time_ns : launch->cost.threads;
        all[kernel - on->kernels].cost[percent == KF_DEFAULT ? NEEDS_DEFAULT : percent] += cost;
        all[kernel - on->kernels].total += cost;
    }
    for (size_t i = 0; all && i < on->kernel_count; i++)
        on->kernels[i].carveout = least_harmless(&all[i]);
    bool good = all != NULL;
    free(all);
    return good;
}

/* Whether the function's carve-out still gives this launch more L1. */
static bool gains_l1(const kf_audit_launch *launch)
{
    kf_launch changed = launch->launch;
    kf_occupancy now = KF_OCCUPANCY_INIT, then = KF_OCCUPANCY_INIT;
    changed.carveout = launch->of->carveout;
    kf_occupancy_compute(launch->on->gpu, &launch->of->kernel, &launch->launch, &now);
    kf_occupancy_compute(launch->on->gpu, &launch->of->kernel, &changed, &then);
    return changed.carveout != KF_DEFAULT && then.l1_bytes > now.l1_bytes;
}

static void reconcile_carveout(const kf_audit_launch *launch, kf_verdict *verdict)
{
    const kf_finding *found = kf_verdict_find(verdict, KF_FINDING_L1_LOST);
    int32_t needed =
        found ? kf_best_carveout(launch->on->gpu, &launch->of->kernel, &launch->launch) : 0;
    int32_t shared = launch->of->carveout;
    if (!found || launch->recorded->call.marks & KF_MARK_OWN_CARVEOUT ||
        (shared != KF_DEFAULT && shared <= needed))
        return;
    kf_finding finding = *found;
    kf_finding_detail detail = {0};
    finding.help[0] = '\0';
    if (gains_l1(launch)) {
        detail.fix = (kf_fix){KF_FIX_CARVEOUT, .carveout = shared};
        kf_finding_help(&finding,
                        "set `cudaFuncAttributePreferredSharedMemoryCarveout` to %d, the least "
                        "that suits the kernel's larger grids too",
                        shared);
    } else {
        finding.severity = KF_NOTE;
        kf_finding_help(&finding, "a smaller carve-out for the function would slow its larger "
                                  "grids. `kernfit run --fix` fits one to each launch");
    }
    kf_verdict_drop(verdict, KF_FINDING_L1_LOST);
    kf_verdict_put(verdict, &finding, &detail);
}

static void reconcile_block(const kf_tuning_result *tried, kf_finding_id id, kf_verdict *verdict)
{
    const kf_finding *found = kf_verdict_find(verdict, id);
    if (!found || !(kf_verdict_detail(verdict, found)->fix.fields & (KF_FIX_BLOCK | KF_FIX_GRID)))
        return;
    kf_finding finding = *found;
    bool has_won = kf_has_winner(tried) && tried->best.carveout == tried->launch.carveout;
    if (has_won || tried->is_over)
        kf_verdict_drop(verdict, id);
    if (!has_won)
        return;
    finding.help[0] = '\0';
    kf_finding_help(&finding, "`--tune` measured <<<%s, %s>>> as %.2fx as fast as <<<%s, %s>>>",
                    KF_SIDES(tried->best.grid), KF_SIDES(tried->best.block), kf_speedup(tried),
                    KF_SIDES(tried->launch.grid), KF_SIDES(tried->launch.block));
    kf_verdict_put(verdict, &finding, NULL);
}

static void reconcile_tuning(const kf_tuning_result *tried, kf_verdict *verdict)
{
    static const kf_finding_id of_blocks[] = {KF_FINDING_IDLE_SMS, KF_FINDING_THIN_LAST_WAVE,
                                              KF_FINDING_PARTIAL_WARP, KF_FINDING_BLOCK_SIZE};
    for (size_t i = 0; tried->blocks_tried && i < KF_COUNT(of_blocks); i++)
        reconcile_block(tried, of_blocks[i], verdict);
    if (tried->carveout_tried && tried->is_over &&
        !(kf_has_winner(tried) && tried->best.carveout != tried->launch.carveout))
        kf_verdict_drop(verdict, KF_FINDING_L1_LOST);
}

void kf_reconcile_advice(const kf_audit_launch *launch, kf_verdict *verdict)
{
    reconcile_carveout(launch, verdict);
    if (launch->tuning && launch->tuning->outcome != KF_TUNING_SHORT)
        reconcile_tuning(launch->tuning, verdict);
    /* No advice to pass less than the kernel was seen to use. */
    const kf_finding *step = kf_verdict_find(verdict, KF_FINDING_SMEM_OVER_STEP);
    int64_t advised = step ? launch->launch.dynamic_smem - (step->value - step->limit) : 0;
    if (step && launch->of->touched && launch->of->touched > advised)
        kf_verdict_drop(verdict, KF_FINDING_SMEM_OVER_STEP);
}

/* ---- For a kernel that takes much of the time ---- */

/* What the caller of a library's kernel can do. */
static const struct {
    const char *symbol;
    int32_t first_arch;
    bool if_narrow;
    const char *help;
} remedies[] = {
    {"*batch_norm_*_kernel*", 0, true,
     "it gives each channel one block, so a larger batch adds none. cuDNN's batch norm spreads the "
     "work, and so does `torch.channels_last`"},
    {"*sgemm*", FIRST_WITH_TF32, false, NULL},
    {"*gemm_f32f32_f32f32*", FIRST_WITH_TF32, false, NULL},
};

static const char use_tensor_cores[] =
    "it multiplies float32 without tensor cores. If the precision allows, use TF32 "
    "(`torch.set_float32_matmul_precision('high')`, `cublasSetMathMode`) or 16-bit types";

bool kf_launch_is_narrow(const kf_audit_launch *launch)
{
    return launch->occupancy.blocks_per_sm &&
           kf_grid_blocks(&launch->of->kernel, &launch->launch) <= launch->on->gpu->sms / 2;
}

const char *kf_library_remedy(const kf_audit_launch *launch)
{
    for (size_t i = 0; i < KF_COUNT(remedies); i++)
        if (kf_glob_match(remedies[i].symbol, launch->of->kernel.name) &&
            launch->on->gpu->arch >= remedies[i].first_arch &&
            (!remedies[i].if_narrow || kf_launch_is_narrow(launch)))
            return remedies[i].help ? remedies[i].help : use_tensor_cores;
    return NULL;
}

/* A fix that the model has tried counts for most, and L1 for least, as many kernels don't miss it.
 */
static int promise_of(const kf_case *waste)
{
    if (kf_finding_is(&waste->finding, KF_FINDING_L1_LOST))
        return waste->launch->of->library ? 0 : 1;
    return waste->detail.fix.fields ? 3 : 2;
}

const kf_case *kf_main_waste(const kf_audit_kernel *kernel)
{
    const kf_audit_gpu *on = kernel->costliest->on;
    const kf_case *best = NULL;
    for (size_t c = 0; c < on->cause_count; c++)
        for (size_t i = 0; i < on->causes[c].kernels.count; i++) {
            const kf_case *each = &on->causes[c].cases[i];
            if (each->launch->of == kernel && each->is_waste &&
                each->cost.time_ns >= kernel->cost.time_ns / 2 &&
                promise_of(each) > (best ? promise_of(best) : 0))
                best = each;
        }
    return best;
}
