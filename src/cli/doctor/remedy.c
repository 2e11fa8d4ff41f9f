/* What to install or build, where a package does not load. */
#include "cli/doctor/doctor.h"

#include "base/glob.h"
#include "model/driver.h"
#include "model/rules.h"

#include <string.h>

/* CUDA versions that PyTorch has wheels for, and their architectures. Those with the latest PyTorch
 * come first: its wheels for 12.8 end at 2.11, and those for 12.6 at 2.14. Their major versions
 * also serve as the ones to ask other projects for. */
static const struct {
    int32_t cuda, earliest_arch;
} usual_builds[] = {{13000, 75}, {12060, 50}, {12080, 75}, {11080, 50}};

bool kf_package_is_nvidia(const kf_package *package)
{
    return package->installer == KF_INSTALLER_PIP && kf_glob_match("nvidia[-_]*", package->name);
}

/* The first that builds for the GPU and runs on its driver; or 0. */
static int32_t usual_build_for(const kf_gpu *gpu, int32_t first)
{
    for (size_t i = 0; i < KF_COUNT(usual_builds); i++)
        if (usual_builds[i].cuda >= first && usual_builds[i].earliest_arch <= gpu->arch &&
            (gpu->driver_version <= 0 ||
             kf_cuda_major(usual_builds[i].cuda) <= gpu->driver_version))
            return usual_builds[i].cuda;
    return 0;
}

/* A name comes from a folder's, and may be pasted into a shell with the rest. */
static bool is_plain_name(const char *name)
{
    return *name != '-' && !kf_glob_match("*[!-_.a-zA-Z0-9]*", name) && strlen(name) < 50;
}

static bool is_pytorch(const char *name)
{
    return !strcmp(name, "torch") || !strcmp(name, "torchvision") || !strcmp(name, "torchaudio");
}

static bool is_flash_attention(const char *name)
{
    return kf_glob_match("flash[-_]attn", name);
}

/* `first` is the first toolkit for the GPU. `limit` is the driver's version if a build must be no
 * newer, else 0. */
static void add_install_command(const kf_package *package, int32_t cuda, int32_t first,
                                int32_t limit, kf_finding *finding)
{
    const char *name = package->name;
    if (!cuda || !is_plain_name(name) || package->installer == KF_INSTALLER_NONE)
        return;
    /* A range, since conda-forge builds each release for few minor versions. */
    int32_t from = kf_max(first, kf_cuda_major(cuda));
    int32_t below = limit ? limit + 10 : kf_cuda_major(cuda) + 1000;
    if (package->installer == KF_INSTALLER_CONDA)
        kf_finding_help(finding,
                        ": `conda install -c conda-forge %s \"cuda-version>=%d.%d,<%d.%d\"`", name,
                        KF_CUDA_PARTS(from), KF_CUDA_PARTS(below));
    else if (is_pytorch(name))
        kf_finding_help(finding,
                        ": `pip install --force-reinstall %s --index-url "
                        "https://download.pytorch.org/whl/cu%d%d`",
                        name, KF_CUDA_PARTS(cuda));
    else if (kf_glob_match("cupy[-_]cuda*", name))
        kf_finding_help(finding, ": `pip uninstall %s`, then `pip install cupy-cuda%dx`", name,
                        cuda / 1000);
    else if (kf_glob_match("jax[-_]cuda1[0-9][-_]*", name) && cuda >= 12000) /* two plugins clash */
        kf_finding_help(finding,
                        ": `pip uninstall %.10s-plugin %.10s-pjrt`, then `pip install --upgrade "
                        "\"jax[cuda%d]\"`",
                        name, name, cuda / 1000);
}

/* Those that PyPI has no source for. */
static bool is_wheel_only(const char *name)
{
    return is_pytorch(name) || kf_glob_match("jax[-_]cuda*", name) ||
           kf_glob_match("onnxruntime*", name);
}

static void add_build_command(const kf_package *package, int32_t arch, kf_finding *finding)
{
    const char *name = package->name;
    bool is_cupy = kf_glob_match("cupy[-_]cuda*", name) || !strcmp(name, "cupy");
    if (is_cupy)
        kf_finding_help(finding,
                        "build it with CUPY_NVCC_GENERATE_CODE=arch=compute_%d,code=sm_%d set",
                        arch, arch);
    else if (is_flash_attention(name)) /* it has its own list, and would download a wheel */
        kf_finding_help(finding, "build it with FLASH_ATTENTION_FORCE_BUILD=TRUE set");
    else
        kf_finding_help(finding, "build it with TORCH_CUDA_ARCH_LIST=%d.%d or CUDAARCHS=%d set",
                        arch / 10, arch % 10, arch);
    if (package->installer != KF_INSTALLER_PIP || !is_plain_name(name) || is_wheel_only(name))
        kf_finding_help(finding, ", or with nvcc's -gencode arch=compute_%d,code=sm_%d", arch,
                        arch);
    else if (is_cupy)
        kf_finding_help(finding, ": `pip uninstall %s`, then `pip install --no-cache-dir cupy`",
                        name);
    else /* an extension must be built against the PyTorch that is installed */
        kf_finding_help(finding,
                        ": `pip install --force-reinstall --no-deps --no-cache-dir "
                        "--no-build-isolation --no-binary %s %s`",
                        name, name);
}

void kf_package_remedy(const kf_package *package, int32_t toolkit, const kf_gpu *gpu,
                       kf_finding *finding)
{
    int32_t first = 0, last = KF_UNKNOWN, arch = gpu->arch, driver = gpu->driver_version;
    kf_arch_toolkits(arch, &first, &last);
    int32_t cuda = kf_is_tegra(arch) ? 0 : usual_build_for(gpu, first);
    const char *verb =
        package->installer == KF_INSTALLER_NONE ? "build it with" : "install a build for";
    if (kf_driver_dropped(gpu)) /* no other build would help */
        return;
    *finding->help = '\0';
    if (!kf_finding_is(finding, KF_FINDING_NO_IMAGE)) {
        int32_t needed = (int32_t)finding->value;
        kf_finding_help(finding, "update the driver to one for CUDA %d.%d", KF_CUDA_PARTS(needed));
        if (kf_driver_branch(needed) != KF_UNKNOWN)
            kf_finding_help(finding, " (%d or later)", kf_driver_branch(needed));
        if (driver < kf_driver_need_of(gpu, NULL, NULL).version)
            return;
        bool is_by_major = kf_cuda_major(needed) > driver;
        kf_finding_help(finding, is_by_major ? ", or %s CUDA %d" : ", or %s CUDA %d.%d or older",
                        verb, KF_CUDA_PARTS(driver));
        add_install_command(package, is_by_major || cuda <= driver ? cuda : 0, first,
                            is_by_major ? 0 : driver, finding);
    } else if (is_flash_attention(package->name) && arch < 80) {
        kf_finding_help(finding,
                        "it needs sm_80 or later: uninstall it, or choose another attention");
    } else if (kf_toolkit_dropped(toolkit, arch)) {
        kf_finding_help(finding, "CUDA %d has dropped sm_%d: %s CUDA %d or older", toolkit / 1000,
                        arch, verb, last / 1000);
        add_install_command(package, cuda, first, 0, finding);
    } else if (toolkit && toolkit < first) {
        kf_finding_help(finding, "it is older than sm_%d: %s CUDA %d.%d or later", arch, verb,
                        KF_CUDA_PARTS(first));
        add_install_command(package, cuda, first, 0, finding);
    } else if (kf_glob_match("torch", package->name) && cuda && cuda / 10 != toolkit / 10 &&
               package->installer) {
        kf_finding_help(finding, "install a build that has sm_%d", arch);
        add_install_command(package, cuda, first, 0, finding);
    } else {
        if (package->installer != KF_INSTALLER_NONE)
            kf_finding_help(finding, "install a build that has sm_%d%s%s", arch,
                            kf_is_tegra(arch) ? ", one made for Jetson" : "",
                            kf_package_is_nvidia(package) ? "" : ", or ");
        if (!kf_package_is_nvidia(package))
            add_build_command(package, arch, finding);
    }
}
