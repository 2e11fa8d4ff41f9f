/* Findings about whole libraries: one for each cause, with all the GPUs where it holds. */
#include "cli/check/checker.h"

#include "base/text.h"
#include "binary/names.h"
#include "model/driver.h"
#include "output/labels.h"
#include "output/support.h"

#include <string.h>

/* Which kernels of a library a finding is about. */
typedef enum selection { NONE, MISSING, LOST, NOW_JIT } selection;

static bool is_selected(const kf_checker *checker, selection which, const kf_library_kernel *kernel,
                        size_t gpu)
{
    const kf_check *check = checker->check;
    if (!kernel->copies.count)
        return false;
    if (which == MISSING)
        return kf_library_kernel_support(check->build, kernel, gpu) == KF_SUPPORT_NO_IMAGE;
    /* A kernel may move between libraries, so the one with its first copy answers for all. */
    kf_kernel_copies all = check->build->kernels[kernel->name];
    if (all.at[0] != kernel->copies.at[0] || !checker->matcher.new_in_both[kernel->module->index])
        return false;
    kf_support now = kf_build_kernel_support(check->build, all, gpu);
    if (now != (which == LOST ? KF_SUPPORT_NO_IMAGE : KF_SUPPORT_JIT))
        return false;
    kf_kernel_copies old = kf_matcher_old(&checker->matcher, kernel->name);
    return kf_build_kernel_support(check->baseline, old, gpu) >=
           (which == LOST ? KF_SUPPORT_JIT : KF_SUPPORT_NATIVE);
}

static kf_kernel_count count_selected(const kf_checker *checker, selection which,
                                      const kf_library *library, size_t gpu)
{
    kf_kernel_count found = {0};
    for (size_t i = 0; checker->check->baseline && i < library->kernel_count; i++)
        if (is_selected(checker, which, &library->kernels[i], gpu) && !found.count++)
            found.first = &library->kernels[i];
    return found;
}

static void list_kernels(const kf_checker *checker, const kf_library *library, kf_result *result)
{
    for (size_t i = 0; result->selection && i < library->kernel_count; i++) {
        kf_gpu_set on = {0};
        bool any = false;
        for (size_t gpu = 0; gpu < checker->check->gpus.count; gpu++) {
            if (kf_gpu_set_has(&result->gpus, gpu) &&
                is_selected(checker, result->selection, &library->kernels[i], gpu)) {
                kf_gpu_set_add(&on, gpu);
                any = true;
            }
        }
        if (any)
            cli_need_memory(
                KF_ARRAY_PUSH(result->kernels, result->kernel_count,
                              (kf_listed_kernel){library->kernels[i].copies.at[0], on}));
    }
}

/* One library on one GPU. */
typedef struct subject {
    kf_checker *checker;
    const kf_library *library;
    size_t gpu;
} subject;

/* What the model says of a module that has no machine code for the GPU. */
static kf_result result_for(subject of, const kf_module *module)
{
    kf_verdict verdict;
    verdict.size = sizeof verdict;
    kf_module_choose(module, &of.checker->check->gpus.at[of.gpu], &verdict);
    int32_t first = kf_finding_is(&verdict.findings[0], KF_FINDING_UNKNOWN_IMAGE);
    return (kf_result){.finding = verdict.findings[first],
                       .file = of.library->file,
                       .gpu = (int64_t)of.gpu,
                       .unloaded = module};
}

/* Says how many of the kernels it is about, with one for an example. */
static kf_result result_for_some(subject of, kf_kernel_count some, kf_finding_id id,
                                 const char *what)
{
    kf_result result = result_for(of, some.first->module);
    kf_finding *finding = &result.finding;
    if (!some.first->copies.count)
        return result;
    size_t all = of.library->kernel_count;
    char name[KF_LABEL_SIZE];
    finding->severity = kf_finding_info_at(id)->severity;
    finding->value = (int64_t)some.count;
    finding->limit = 0;
    snprintf(finding->code, sizeof finding->code, "%s", kf_finding_info_at(id)->code);
    if (some.count == all && all > 1)
        snprintf(finding->message, sizeof finding->message, "on sm_%d, %s all %zu kernels",
                 of.checker->check->gpus.at[of.gpu].arch, what, all);
    else
        snprintf(
            finding->message, sizeof finding->message, "on sm_%d, %s %zu of %zu kernel%s%s %.150s",
            of.checker->check->gpus.at[of.gpu].arch, what, some.count, all, kf_plural((int64_t)all),
            some.count > 1 ? ", such as" : ":", kf_kernel_label(some.first->copies.at[0], name));
    return result;
}

static void add_selected(subject of, kf_result result, selection which)
{
    result.selection = which;
    kf_checker_add(of.checker, result);
}

static void add_failure(subject of, const kf_coverage *has)
{
    kf_result result = result_for(of, has->unloaded);
    size_t missing = has->by_support[KF_SUPPORT_NO_IMAGE].count;
    bool is_whole = missing == of.library->kernel_count || has->too_new.count;
    if (!is_whole)
        result = result_for_some(
            of, (kf_kernel_count){missing, (has->general.count ? has->general : has->later).first},
            KF_FINDING_NO_IMAGE, "no image loads for");
    if (has->optional) {
        result.finding.severity = kf_failure_severity(has);
        result.unloaded = NULL;
        kf_optional_help(has, &result.finding);
    }
    add_selected(of, result, is_whole ? NONE : MISSING);
}

static void add_partial(subject of, const kf_coverage *has)
{
    kf_kernel_count missing = has->by_support[KF_SUPPORT_NO_IMAGE];
    if (has->unexplained.count)
        missing.first = has->unexplained.first;
    kf_result result = result_for_some(of, missing, KF_FINDING_PARTIAL_IMAGE, "no image loads for");
    char targets[KF_LABEL_SIZE / 4];
    kf_list_targets(missing.first->module, targets, sizeof targets);
    result.finding.severity = has->unexplained.count ? KF_WARNING : KF_NOTE;
    result.unloaded = NULL;
    snprintf(
        result.finding.help, sizeof result.finding.help,
        has->unexplained.count
            ? "that one is built for %s: make sure that the host code never picks such kernels "
              "on these GPUs and accept this, or build them for these GPUs"
            : "each is built for particular GPUs (that one for %s), so the host code is "
              "expected to pick others here",
        targets);
    add_selected(of, result, MISSING);
}

static void add_missing(subject of)
{
    const kf_coverage *has = &of.library->on[of.gpu];
    bool fails = has->unloaded && !has->optional;
    kf_kernel_count lost = fails || !has->by_support[KF_SUPPORT_NO_IMAGE].count
                               ? (kf_kernel_count){0}
                               : count_selected(of.checker, LOST, of.library, of.gpu);
    if (lost.count) {
        add_selected(of,
                     result_for_some(of, lost, KF_FINDING_IMAGE_LOST,
                                     "the baseline had an image, but none loads now, for"),
                     LOST);
    } else if (has->unloaded) {
        add_failure(of, has);
    } else if (has->too_new.count) {
        kf_result result = result_for(of, has->too_new.first->module);
        kf_append(result.finding.message, sizeof result.finding.message, " (%zu of %zu kernels)",
                  has->too_new.count, of.library->kernel_count);
        add_selected(of, result, MISSING);
    } else if (has->by_support[KF_SUPPORT_NO_IMAGE].count) {
        add_partial(of, has);
    }
}

static void add_jit(subject of)
{
    kf_kernel_count jit = of.library->on[of.gpu].by_support[KF_SUPPORT_JIT];
    if (!jit.count)
        return;
    of.checker->check->needs_jit = true;
    kf_kernel_count new = count_selected(of.checker, NOW_JIT, of.library, of.gpu);
    if (new.count)
        add_selected(
            of,
            result_for_some(of, new, KF_FINDING_NOW_NEEDS_JIT,
                            "the baseline had machine code, but there is only PTX now, for"),
            NOW_JIT);
    else if (kf_build_module_support(of.checker->check->build, jit.first->module, of.gpu) ==
             KF_SUPPORT_NATIVE)
        add_selected(of,
                     result_for_some(of, jit, KF_FINDING_JIT_FIGURES,
                                     "the driver's JIT may give other figures than ptxas for"),
                     NONE);
    else
        add_selected(of,
                     result_for_some(of, jit, KF_FINDING_NEEDS_JIT,
                                     "there is only PTX, and so no figure to check, for"),
                     NONE);
}

/* The model's note, if it only infers that the machine code loads. */
static void add_inferred(subject of)
{
    kf_kernel_count native = of.library->on[of.gpu].by_support[KF_SUPPORT_NATIVE];
    if (!native.count)
        return;
    kf_verdict verdict = KF_VERDICT_INIT;
    kf_module_choose(native.first->module, &of.checker->check->gpus.at[of.gpu], &verdict);
    if (kf_verdict_find(&verdict, KF_FINDING_INFERRED_TEGRA))
        add_selected(of, result_for(of, native.first->module), NONE);
}

/* The model's help is for the first architecture. Each other that the toolkit can build, or that it
 * can't, is like the first of its kind. */
static void help_for_all(subject of, kf_result *result)
{
    kf_gpus gpus = of.checker->check->gpus;
    kf_gpu_set kinds[2] = {0};
    int64_t firsts[2] = {KF_UNKNOWN, KF_UNKNOWN};
    for (size_t gpu = 0; gpu < gpus.count; gpu++) {
        bool is_dropped = kf_toolkit_dropped(result->unloaded->toolkit, gpus.at[gpu].arch);
        if (kf_gpu_set_has(&result->gpus, gpu) && firsts[is_dropped] == KF_UNKNOWN)
            firsts[is_dropped] = (int64_t)gpu;
        else if (kf_gpu_set_has(&result->gpus, gpu) &&
                 gpus.at[gpu].arch != gpus.at[firsts[is_dropped]].arch)
            kf_gpu_set_add(&kinds[is_dropped], gpu);
    }
    *result->finding.help = '\0';
    for (int turn = 0; turn < 2; turn++) {
        bool kind = turn ^ (firsts[true] == result->gpu);
        char others[KF_LABEL_SIZE];
        if (firsts[kind] == KF_UNKNOWN)
            continue;
        of.gpu = (size_t)firsts[kind];
        const kf_module *module = of.library->on[of.gpu].unloaded;
        if (!module && firsts[kind] != result->gpu)
            continue;
        kf_finding_help(&result->finding, "%s%s", *result->finding.help ? "; " : "",
                        result_for(of, module ? module : result->unloaded).finding.help);
        if (*kf_archs_label(gpus, &kinds[kind], others))
            kf_finding_help(&result->finding, "; likewise for %s", others);
        if (kind)
            kf_finding_help(&result->finding, ", or leave such GPUs out of --gpu");
    }
}

static void add_other_archs(kf_gpus gpus, kf_result *result)
{
    kf_gpu_set others = result->gpus;
    char archs[KF_LABEL_SIZE];
    for (size_t gpu = 0; gpu < gpus.count; gpu++)
        if (gpus.at[gpu].arch == gpus.at[result->gpu].arch)
            kf_gpu_set_remove(&others, gpu);
    if (*kf_archs_label(gpus, &others, archs))
        kf_finding_help(&result->finding, "; likewise for %s", archs);
}

static bool is_only_lto(const kf_module *module)
{
    for (size_t i = 0; i < module->target_count; i++)
        if (module->targets[i].kind != KF_CODE_LTO)
            return false;
    return true;
}

static void add_skipped(kf_checker *checker, const kf_library *library)
{
    size_t unknown = 0, lto = 0;
    for (size_t i = 0; i < library->module_count; i++) {
        if (library->modules[i]->flags & KF_MODULE_UNKNOWN)
            unknown++;
        else
            lto += !checker->check->filtered && is_only_lto(library->modules[i]);
    }
    if (unknown)
        kf_finding_help(
            kf_verdict_add(
                &checker->verdict, KF_FINDING_UNKNOWN_IMAGE, (int64_t)unknown, KF_UNKNOWN,
                "%zu of %zu fatbin%s had an entry that kernfit does not know, "
                "and did not check",
                unknown, library->module_count, kf_plural((int64_t)library->module_count)),
            KF_TRY_NEWER);
    if (lto)
        kf_finding_help(
            kf_verdict_add(&checker->verdict, KF_FINDING_UNLINKED_KERNEL, (int64_t)lto, KF_UNKNOWN,
                           "%zu of %zu fatbin%s had only LTO IR, which has no kernel to "
                           "check until it is linked",
                           lto, library->module_count, kf_plural((int64_t)library->module_count)),
            "check the linked binary too");
    checker->check->skipped += unknown + lto;
    kf_checker_flush(checker, (kf_result){.file = library->file, .gpu = KF_UNKNOWN});
}

/* Whether it fails only since the driver does not know the GPU itself, as any library would. */
static bool lacks_only_driver(subject of)
{
    const kf_gpu *gpu = &of.checker->check->gpus.at[of.gpu];
    int32_t needed = kf_driver_need_of(gpu, NULL, NULL).version;
    return kf_driver_dropped(gpu) || (gpu->driver_version > 0 && gpu->driver_version < needed &&
                                      of.library->on[of.gpu].least_jit_driver <= needed);
}

void kf_check_coverage(kf_checker *checker)
{
    kf_check *check = checker->check;
    kf_gpu_set unusable = {0};
    for (size_t i = 0; i < check->libraries.count; i++) {
        subject of = {checker, &check->libraries.at[i], 0};
        checker->first = check->count;
        for (; of.gpu < check->gpus.count; of.gpu++) {
            if (lacks_only_driver(of)) {
                kf_gpu_set_add(&unusable, of.gpu);
            } else {
                add_missing(of);
                add_jit(of);
                add_inferred(of);
            }
        }
        for (kf_result *each = check->results + checker->first;
             each != check->results + check->count; each++) {
            list_kernels(checker, of.library, each);
            if (each->unloaded && kf_finding_is(&each->finding, KF_FINDING_NO_IMAGE))
                help_for_all(of, each);
            else if (kf_finding_is(&each->finding, KF_FINDING_NEEDS_JIT) ||
                     kf_finding_is(&each->finding, KF_FINDING_JIT_FIGURES) ||
                     kf_finding_is(&each->finding, KF_FINDING_NOW_NEEDS_JIT) ||
                     kf_finding_is(&each->finding, KF_FINDING_IMAGE_LOST))
                add_other_archs(check->gpus, each);
        }
        add_skipped(checker, of.library);
    }
    checker->first = check->count;
    for (size_t gpu = 0; gpu < check->gpus.count; gpu++) {
        const kf_gpu *on = &check->gpus.at[gpu];
        if (kf_gpu_set_has(&unusable, gpu))
            kf_refuse_driver(on, kf_driver_need_of(on, NULL, NULL), NULL, &checker->verdict);
        kf_checker_flush(checker, (kf_result){.gpu = (int64_t)gpu});
    }
}
