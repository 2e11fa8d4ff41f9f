/* Which image of a module the driver loads (CUDA Programming Guide, "Compute Capability" and
 * "Application Compatibility"), and why none does. */
#include "base/text.h"
#include "model/arguments.h"
#include "model/driver.h"

#include <stdio.h>

/* Thor is 10.1 to CUDA 12 and 11.0 to CUDA 13, and in a family of its own. */
static int32_t renamed(int32_t arch)
{
    return arch == 101 ? 110 : arch;
}

/* The guide's "Binary Compatibility" leaves out Tegra, and an Orin does refuse an sm_80 cubin. By
 * PyTorch's table of compatible devices, that ends with CUDA 13.2, whose drivers serve both. */
static bool tegra_takes_others(const kf_gpu *gpu, const kf_module *module)
{
    return module->toolkit >= KF_CUDA_UNIFIED_ARM ||
           (module->toolkit >= kf_cuda_major(KF_CUDA_UNIFIED_ARM) &&
            gpu->driver_version >= KF_CUDA_UNIFIED_ARM);
}

static bool is_of_family(const kf_gpu *gpu, const kf_target *target)
{
    int32_t have = renamed(gpu->arch), built = renamed(target->arch);
    return built <= have && built / 10 == have / 10 && !kf_is_tegra(built);
}

static bool suits(const kf_gpu *gpu, const kf_module *module, const kf_target *target)
{
    int32_t have = renamed(gpu->arch), built = renamed(target->arch);
    if (target->kind == KF_CODE_LTO || target->kind == KF_CODE_UNKNOWN || built > have)
        return false;
    if (built == have || target->variant == 'a' || kf_is_jit_cubin(target))
        return built == have;
    if (target->kind != KF_CODE_CUBIN && !target->variant)
        return true;
    return is_of_family(gpu, target) && (!kf_is_tegra(have) || tegra_takes_others(gpu, module));
}

/* A cubin before any JIT, then the nearest architecture, then the most specific variant. */
static int64_t rank(const kf_target *target)
{
    int64_t variant = target->variant == 'a' ? 2 : target->variant == 'f';
    int64_t kind = kf_is_machine_code(target) ? 2 : kf_is_jit_cubin(target);
    return (kind << 40) + (int64_t)target->arch * 4 + variant;
}

const kf_target *kf_best_target(const kf_module *module, const kf_gpu *gpu)
{
    const kf_target *best = NULL;
    for (uint32_t i = 0; i < module->target_count; i++)
        if (suits(gpu, module, &module->targets[i]) &&
            (!best || rank(&module->targets[i]) > rank(best)))
            best = &module->targets[i];
    return best;
}

void kf_list_targets(const kf_module *module, char *list, size_t room)
{
    snprintf(list, room, "%s", module->target_count ? "" : "no code");
    for (size_t i = 0, used = 0; i < module->target_count; i++) {
        char name[KF_TARGET_NAME_SIZE];
        if (kf_is_jit_cubin(&module->targets[i]))
            continue;
        if (used + sizeof name + sizeof ", ..." > room) {
            kf_append(list, room, ", ...");
            return;
        }
        used += (size_t)snprintf(list + used, room - used, "%s%s", used ? ", " : "",
                                 kf_target_name(&module->targets[i], name));
    }
}

/* Why code that looks as if it should load does not. */
static const char *surprise(const kf_gpu *gpu, const kf_module *module)
{
    const char *why = "";
    for (uint32_t i = 0; i < module->target_count; i++) {
        const kf_target *target = &module->targets[i];
        if (kf_is_machine_code(target) && !target->variant && is_of_family(gpu, target))
            return "; before CUDA 13.2, a Jetson runs only cubins built for its own chip";
        if (target->variant && target->arch < gpu->arch)
            why = target->variant == 'a' ? "; `a` code, PTX too, runs on its own architecture alone"
                                         : "; `f` code, PTX too, runs within its family alone";
    }
    return why;
}

bool kf_toolkit_dropped(int32_t toolkit, int32_t arch)
{
    int32_t first, last;
    return kf_arch_toolkits(arch, &first, &last) == KF_OK && last != KF_UNKNOWN && toolkit > last;
}

static void explain_no_image(const kf_gpu *gpu, const kf_module *module, kf_verdict *verdict)
{
    char list[180];
    kf_list_targets(module, list, sizeof list);
    verdict->error = KF_CUDA_NO_BINARY_FOR_GPU;
    kf_finding *finding = kf_verdict_add(verdict, KF_FINDING_NO_IMAGE, gpu->arch, KF_UNKNOWN,
                                         "nothing here loads on sm_%d: the binary has %s%s",
                                         gpu->arch, list, surprise(gpu, module));
    int32_t first, last;
    bool is_known = module->toolkit && kf_arch_toolkits(gpu->arch, &first, &last) == KF_OK;
    if (is_known && kf_toolkit_dropped(module->toolkit, gpu->arch)) {
        kf_finding_help(finding,
                        "CUDA %d can't build for sm_%d: use a build by CUDA %d.%d or older",
                        module->toolkit / 1000, gpu->arch, KF_CUDA_PARTS(last));
        return;
    }
    kf_finding_help(finding, "build for it (-gencode arch=compute_%d,code=sm_%d)", gpu->arch,
                    gpu->arch);
    if (is_known && module->toolkit < first)
        kf_finding_help(finding, " with CUDA %d.%d or later", KF_CUDA_PARTS(first));
    kf_finding_help(finding, ", or add plain PTX for it or an earlier architecture (-gencode "
                             "arch=compute_XX,code=compute_XX)");
}

static void explain_jit(const kf_gpu *gpu, const kf_target *target, kf_verdict *verdict)
{
    char name[KF_TARGET_NAME_SIZE];
    kf_finding_help(kf_verdict_add(verdict, KF_FINDING_NEEDS_JIT, target->arch, KF_UNKNOWN,
                                   "no cubin runs on sm_%d, so the driver compiles the %s for %s; "
                                   "registers are not known until then",
                                   gpu->arch, target->kind == KF_CODE_PTX ? "PTX" : "Tile IR",
                                   kf_target_name(target, name)),
                    "build for it (-gencode arch=compute_%d,code=sm_%d) to save that time; --jit "
                    "estimates them",
                    gpu->arch, gpu->arch);
}

void kf_note_jit_figures(const kf_gpu *gpu, kf_verdict *verdict)
{
    kf_finding_help(kf_verdict_add(verdict, KF_FINDING_JIT_FIGURES, KF_UNKNOWN, KF_UNKNOWN,
                                   "the driver compiles this kernel from PTX, and its registers "
                                   "and spills may differ from those of this ptxas"),
                    "build a cubin for sm_%d to be sure of them", gpu->arch);
}

static void explain_choice(const kf_gpu *gpu, const kf_module *module, const kf_target *best,
                           kf_verdict *verdict)
{
    char name[KF_TARGET_NAME_SIZE];
    kf_verdict_clear(verdict);
    if (kf_refuse_driver(gpu, kf_driver_need_of(gpu, module, best), best, verdict)) {
        /* No code is of any use with this driver. */
    } else if (!best) {
        explain_no_image(gpu, module, verdict);
    } else if (best->kind != KF_CODE_CUBIN) {
        explain_jit(gpu, best, verdict);
    } else if (kf_is_jit_cubin(best)) {
        kf_note_jit_figures(gpu, verdict);
    } else if (kf_is_tegra(gpu->arch) && renamed(best->arch) != renamed(gpu->arch)) {
        kf_finding_help(kf_verdict_add(verdict, KF_FINDING_INFERRED_TEGRA, best->arch, KF_UNKNOWN,
                                       "that a Jetson runs the %s cubin from CUDA 13.2 on is "
                                       "inferred; earlier drivers refuse it",
                                       kf_target_name(best, name)),
                        "build for it too (-gencode arch=compute_%d,code=sm_%d)", gpu->arch,
                        gpu->arch);
    }
    if (module->flags & KF_MODULE_UNKNOWN)
        kf_finding_help(kf_verdict_add(verdict, KF_FINDING_UNKNOWN_IMAGE, KF_UNKNOWN, KF_UNKNOWN,
                                       "the fatbin has an entry that kernfit does not know, which "
                                       "the driver may load instead"),
                        KF_TRY_NEWER);
}

int64_t kf_module_choose(const kf_module *module, const kf_gpu *gpu, kf_verdict *verdict)
{
    kf_gpu copy;
    gpu = kf_gpu_view(gpu, &copy);
    if (!gpu || !module || (module->target_count && !module->targets) ||
        (verdict && !kf_sized_writable(verdict, KF_VERDICT_FLOOR)))
        return KF_UNKNOWN;
    const kf_target *best = kf_best_target(module, gpu);
    if (verdict)
        explain_choice(gpu, module, best, verdict);
    bool suits =
        gpu->driver_version <= 0 || kf_driver_suits(gpu, kf_driver_need_of(gpu, module, best));
    return best && suits ? best - module->targets : KF_UNKNOWN;
}

int64_t kf_target_choose(const kf_gpu *gpu, const kf_target *targets, size_t count,
                         kf_verdict *verdict)
{
    kf_module module = KF_MODULE_INIT;
    module.targets = targets;
    module.target_count = (uint32_t)kf_min(count, UINT32_MAX);
    return kf_module_choose(&module, gpu, verdict);
}
