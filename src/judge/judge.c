/* A launch or a plan, of an entry that may have no figures on this GPU. */
#include "binary/find.h"
#include "model/arguments.h"
#include "model/explain.h"

#include <kernfit/judge.h>

#define KF_ENTRY_FLOOR KF_SIZE_TO(kf_entry, code_hash)

static kf_occupancy unknown_occupancy(void)
{
    kf_occupancy none = KF_OCCUPANCY_INIT;
    none.blocks_per_sm = none.driver_blocks_per_sm = none.warps_per_sm = KF_UNKNOWN;
    none.max_threads = none.carveout_bytes = none.l1_bytes = none.regs_per_block = KF_UNKNOWN;
    none.smem_per_block = none.resident_blocks = KF_UNKNOWN;
    none.max_cooperative_blocks = none.max_clusters = KF_UNKNOWN;
    for (int limit = 0; limit < KF_MAX_LIMITS; limit++)
        none.limits[limit] = KF_UNKNOWN;
    return none;
}

/* The caller's GPU and entry, checked. */
typedef struct question {
    const kf_gpu *gpu;
    const kf_kernel *kernel; /* NULL without figures */
    const kf_module *module;
    kf_support support;
    bool lacks_regs; /* bare figures, but for those: `copies` has the kernel, with 0 registers */
    kf_copies copies;
} question;

static kf_status check_entry(const kf_entry *entry, kf_error *error)
{
    if (!kf_sized_writable(entry, KF_ENTRY_FLOOR))
        return kf_fail_unset(error, "kf_entry");
    if (!kf_sized_writable(entry->kernel, KF_KERNEL_FLOOR))
        return kf_fail_unset(error, "kf_kernel");
    if (entry->module && (!entry->module->targets || entry->image >= entry->module->target_count))
        return KF_FAIL(error, KF_ERR_ARGUMENT, "the entry's module has no image %u", entry->image);
    return KF_OK;
}

static kf_status read_question(const kf_gpu *gpu, const kf_entry *entry, const kf_verdict *verdict,
                               const kf_occupancy *occupancy, question *out, kf_error *error)
{
    if (!kf_sized_writable(verdict, KF_VERDICT_FLOOR))
        return kf_fail_unset(error, "kf_verdict");
    if (occupancy && !kf_sized_writable(occupancy, KF_OCCUPANCY_FLOOR))
        return kf_fail_unset(error, "kf_occupancy");
    if (kf_gpu_validate(gpu, error) != KF_OK || check_entry(entry, error) != KF_OK)
        return KF_ERR_ARGUMENT;
    out->gpu = kf_gpu_view(gpu, &out->copies.gpu);
    out->support = kf_entry_support(entry, gpu);
    out->module = entry->module;
    out->kernel = NULL;
    out->lacks_regs = !entry->module && entry->kernel->regs == KF_UNKNOWN;
    if (out->lacks_regs) {
        kf_kernel *rest = &out->copies.kernel;
        if (!kf_sized_read(rest, sizeof *rest, entry->kernel, KF_KERNEL_FLOOR))
            return kf_fail_unset(error, "kf_kernel");
        rest->regs = 0;
        rest->static_smem = kf_max(rest->static_smem, 0);
        return kf_kernel_validate(rest, error);
    }
    if (out->support != KF_SUPPORT_NATIVE || entry->kernel->regs == KF_UNKNOWN)
        return KF_OK;
    out->kernel = kf_kernel_view(entry->kernel, &out->copies.kernel);
    return out->kernel ? KF_OK : kf_kernel_validate(entry->kernel, error);
}

/* Why the entry's code does not load, or what its loading rests on. */
static void add_loading(const question *asked, kf_verdict *verdict)
{
    if (!asked->module || (asked->kernel && !(asked->module->flags & KF_MODULE_UNKNOWN) &&
                           !kf_is_tegra(asked->gpu->arch)))
        return;
    kf_verdict loading = KF_VERDICT_INIT;
    kf_module_choose(asked->module, asked->gpu, &loading);
    if (asked->support == KF_SUPPORT_NOT_IN_IMAGE)
        kf_finding_help(kf_verdict_add(&loading, KF_FINDING_NO_IMAGE, asked->gpu->arch, KF_UNKNOWN,
                                       "the image that sm_%d loads lacks this kernel",
                                       asked->gpu->arch),
                        "compile the kernel for that architecture too");
    kf_verdict_merge(verdict, &loading);
}

static bool find_refusals(const kf_gpu *gpu, const kf_kernel *kernel, const kf_launch *launch,
                          kf_verdict *verdict)
{
    kf_query query = kf_query_begin(gpu, kernel, launch, verdict);
    kf_find_refusals(&query);
    return !verdict->launchable;
}

/* What even the lightest kernel can't launch is certain without figures. */
static void add_certain_refusals(const kf_gpu *gpu, const kf_launch *launch, kf_verdict *verdict)
{
    kf_verdict refusals = KF_VERDICT_INIT;
    kf_kernel lightest = KF_KERNEL_INIT;
    lightest.barriers = 0;
    find_refusals(gpu, &lightest, launch, &refusals);
    if (!verdict->launchable) { /* the loading has said it */
        kf_verdict_drop(&refusals, KF_FINDING_DRIVER_TOO_OLD);
        kf_verdict_drop(&refusals, KF_FINDING_DRIVER_TOO_NEW);
    }
    kf_verdict_merge(verdict, &refusals);
}

/* Says what is refused whatever the registers, or else with how many the launch runs. */
static void explain_without_regs(const kf_gpu *gpu, kf_kernel kernel, const kf_launch *launch,
                                 kf_verdict *verdict)
{
    if (find_refusals(gpu, &kernel, launch, verdict))
        return;
    kernel.regs = KF_MAX_REGS;
    while (find_refusals(gpu, &kernel, launch, verdict))
        kernel.regs = (kernel.regs - 1) & -(KF_REG_UNIT / KF_WARP);
    kf_query query = kf_query_begin(gpu, &kernel, launch, verdict);
    kf_find_caveats(&query);
    kf_finding *finding =
        kernel.regs == KF_MAX_REGS
            ? kf_verdict_add(verdict, KF_FINDING_REGS_UNKNOWN, KF_UNKNOWN, kernel.regs,
                             "the launch runs with any number of registers")
            : kf_verdict_add(verdict, KF_FINDING_REGS_UNKNOWN, KF_UNKNOWN, kernel.regs,
                             "the launch runs if the kernel has at most %d registers", kernel.regs);
    kf_finding_help(finding, "give the registers, or the kernel's binary, to see its occupancy");
}

/* Such a grid needs no count of resident blocks. */
static bool only_covers_items(const kf_wishes *wishes)
{
    return (wishes->items != KF_NO_ITEMS || wishes->extent_dims) && !wishes->blocks_per_sm &&
           !wishes->max_blocks_per_sm && wishes->dynamic_smem != KF_MAX &&
           !(wishes->flags & (KF_WISH_COOPERATIVE | KF_WISH_BLOCKS_WAIT | KF_WISH_GRID_STRIDE));
}

/* Unless the wishes say otherwise, the block is one that launches with any registers. */
static kf_status plan_without_regs(const question *asked, const kf_wishes *wished,
                                   kf_launch *launch, kf_verdict *verdict)
{
    kf_wishes wishes = *wished;
    if (!wishes.max_block && !wishes.min_block && !wishes.group_width && !kf_is_set(wishes.block))
        wishes.max_block = kf_threads_by_regs(asked->gpu, KF_MAX_REGS);
    if (wishes.carveout == KF_CARVEOUT_FIT)
        wishes.carveout = KF_DEFAULT;
    kf_verdict planned = KF_VERDICT_INIT;
    kf_status status = kf_plan(asked->gpu, &asked->copies.kernel, &wishes, launch, &planned);
    if (!planned.launchable) { /* there is no plan, or no item */
        kf_verdict_clear(verdict);
        kf_verdict_merge(verdict, &planned);
        verdict->launchable = 0;
        return status;
    }
    explain_without_regs(asked->gpu, asked->copies.kernel, launch, verdict);
    const kf_finding *spilled = kf_verdict_find(&planned, KF_FINDING_GRID_NOT_FLAT);
    if (spilled)
        kf_verdict_put(verdict, spilled, NULL);
    return KF_OK;
}

static void write_occupancy(const question *asked, const kf_launch *launch, kf_occupancy *out)
{
    if (!out)
        return;
    kf_occupancy occupancy = asked->kernel && launch
                                 ? kf_occupancy_of(asked->gpu, asked->kernel, launch)
                                 : unknown_occupancy();
    kf_sized_write(out, &occupancy, sizeof occupancy);
}

static void locate_findings(const kf_entry *entry, kf_verdict *verdict)
{
    for (const kf_finding *at = verdict->findings; at < verdict->findings + verdict->finding_count;
         at++)
        kf_entry_locate(entry, at, kf_verdict_detail(verdict, at));
}

static kf_status fail_without_sms(const kf_gpu *gpu, const char *what, kf_error *error)
{
    return KF_FAIL(error, KF_ERR_NO_SM_COUNT,
                   "%s depends on the number of SMs, which %s does not give", what, gpu->name);
}

kf_status kf_judge(const kf_gpu *gpu, const kf_entry *entry, const kf_launch *launch,
                   kf_verdict *verdict, kf_occupancy *occupancy, kf_error *error)
{
    question asked;
    if (read_question(gpu, entry, verdict, occupancy, &asked, error) != KF_OK ||
        (launch && kf_launch_validate(launch, error) != KF_OK))
        return KF_ERR_ARGUMENT;
    launch = kf_launch_view(launch, &asked.copies.launch);
    if (launch && (launch->flags & KF_LAUNCH_OVERSIZED_SMEM))
        asked.gpu = kf_gpu_oversized(asked.gpu, &asked.copies.gpu);
    if (asked.kernel && launch)
        kf_explain_into(asked.gpu, asked.kernel, launch, false, verdict);
    else if (asked.kernel)
        kf_explain_kernel(asked.gpu, asked.kernel, verdict);
    else if (asked.lacks_regs && launch)
        explain_without_regs(asked.gpu, asked.copies.kernel, launch, verdict);
    else
        kf_verdict_clear(verdict);
    add_loading(&asked, verdict);
    if (!asked.kernel && !asked.lacks_regs && launch)
        add_certain_refusals(asked.gpu, launch, verdict);
    locate_findings(entry, verdict);
    write_occupancy(&asked, launch, occupancy);
    return kf_verdict_find(verdict, KF_FINDING_SM_COUNT_UNKNOWN)
               ? fail_without_sms(asked.gpu, "whether this grid is resident", error)
               : KF_OK;
}

kf_status kf_judge_plan(const kf_gpu *gpu, const kf_entry *entry, const kf_wishes *wishes,
                        kf_launch *out, kf_verdict *verdict, kf_occupancy *occupancy,
                        kf_error *error)
{
    question asked;
    if (read_question(gpu, entry, verdict, occupancy, &asked, error) != KF_OK ||
        kf_wishes_validate(wishes, error) != KF_OK)
        return KF_ERR_ARGUMENT;
    if (!kf_sized_writable(out, KF_LAUNCH_FLOOR))
        return kf_fail_unset(error, "kf_launch");
    kf_wishes copy;
    wishes = kf_wishes_view(wishes, &copy);
    kf_launch launch = KF_LAUNCH_INIT;
    kf_status status = KF_ERR_NO_PLAN;
    if (asked.kernel) {
        status = kf_plan(asked.gpu, asked.kernel, wishes, &launch, verdict);
        add_loading(&asked, verdict);
    } else if (asked.lacks_regs && only_covers_items(wishes)) {
        status = plan_without_regs(&asked, wishes, &launch, verdict);
    } else {
        launch.flags = KF_LAUNCH_ANY_GRID;
        launch.block = wishes->block;
        kf_verdict_clear(verdict);
        add_loading(&asked, verdict);
        if (verdict->launchable)
            kf_finding_help(kf_verdict_add(verdict, KF_FINDING_NO_PLAN, KF_UNKNOWN, KF_UNKNOWN,
                                           "a plan needs the kernel's registers"),
                            asked.lacks_regs ? "give them, or its binary"
                                             : "add --jit, build a cubin for this GPU, or plan the "
                                               "live function from C or Python");
    }
    kf_sized_write(out, &launch, sizeof launch);
    locate_findings(entry, verdict);
    write_occupancy(&asked, &launch, occupancy);
    if (status != KF_OK)
        return KF_FAIL(error, status, "%s", verdict->findings[0].message);
    if ((launch.flags & KF_LAUNCH_ANY_GRID) &&
        (kf_must_be_resident(&launch) || wishes->reserve_sms))
        return fail_without_sms(asked.gpu, "this plan's grid", error);
    return KF_OK;
}
