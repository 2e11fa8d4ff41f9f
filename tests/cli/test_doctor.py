"""`doctor`, on environments made of our own libraries."""

import json
import subprocess
import sys

import pytest
from containers import FIXTURES, cubin, elf, entry, fatbin

NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PYTHONPATH": ""}
SITE = "lib/python3.12/site-packages"
ARCH_SPECIFIC = 0x100000


def library(*archs, names=("k",), flags=0, section=".nv_fatbin"):
    images = (entry(cubin(names, arch=arch), arch=arch, flags=flags) for arch in archs)
    return elf([(section, fatbin(*images))])


def put(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)


def install(prefix, wheel, files, site=SITE):
    record = "".join(f'"{name}",,\r\n' if "," in name else f"{name},,\r\n" for name in files)
    put(prefix / site, files | {f"{wheel}.dist-info/RECORD": record})


@pytest.fixture
def cuda13(root):
    """A library that CUDA 13 built for sm_75 and later."""
    return elf([(".nv_fatbin", (root / "examples/demo/kernels.fatbin").read_bytes())])


@pytest.fixture
def doctor(kernfit, tmp_path):
    return lambda *args, status: kernfit.json("doctor", tmp_path, *args, status=status)


def states(report):
    return [(each["name"], *each["support"].values()) for each in report["packages"]]


@pytest.mark.parametrize("site", [SITE, "Lib/site-packages"])
def test_names_the_package_that_cannot_run(doctor, kernfit, tmp_path, site):
    install(tmp_path, "fine-1.0", {"fine/a,b.so": library(80, 90)}, site)
    install(tmp_path, "causal_conv1d-1.5", {"causal_conv1d_cuda.so": library(80)}, site)
    install(tmp_path, "numpy-2.0", {"numpy/core.so": elf([]), "numpy/l.so": "INPUT(-lm)"}, site)
    report = doctor("--gpu", "h100-sxm", status=1)
    assert states(report) == [("causal-conv1d", "missing"), ("fine", "native")]
    (finding,) = report["findings"]
    assert (finding["code"], finding["package"]) == ("no-image", "causal-conv1d")
    assert finding["file"].endswith("conv1d_cuda.so") and "has sm_80" in finding["message"]
    assert "TORCH_CUDA_ARCH_LIST=9.0" in finding["help"]
    assert "--no-build-isolation --no-binary causal-conv1d causal-conv1d" in finding["help"]
    text = kernfit("doctor", tmp_path, "--gpu", "h100-sxm", status=1).stdout
    assert text.endswith("1 of 2 packages with CUDA code can't run on h100-sxm: causal-conv1d\n")
    assert doctor("--gpu", "a100", status=0)["passed"]


@pytest.mark.parametrize(
    ("wheel", "machine", "code", "advice"),
    [
        ("torch-2.9", "--gpu v100", "no-image", "whl/cu126"),
        ("torch-2.9", "--gpu a100 --driver 12.2", "driver-too-old", "580 or later"),
        ("torch-2.9", "--gpu a100 --driver 12.2", "driver-too-old", "whl/cu126"),
        ("torch-2.9", "--gpu rtx-5090 --driver 12.8", "driver-too-old", "whl/cu128"),
        ("torch-2.9", "--gpu a100 --driver 11.4", "driver-too-old", "whl/cu118"),
        ("cupy_cuda13x-14", "--gpu t4 --driver 12.4", "driver-too-old", "install cupy-cuda12x"),
        ("torch-2.9", "--gpu p100 --driver 590", "driver-too-new", "580 or older"),
        ("jax_cuda13_pjrt-1", "--gpu p100", "no-image", "jax[cuda12]"),
        ("jax_cuda13_pjrt-1", "--gpu p100", "no-image", "jax-cuda13-plugin jax-cuda13-pjrt`"),
        ("flash_attn-2.8", "--gpu v100", "no-image", "needs sm_80 or later"),
    ],
)
def test_says_what_to_install(doctor, tmp_path, cuda13, wheel, machine, code, advice):
    install(tmp_path, wheel, {"p/lib.so": cuda13})
    (finding,) = doctor(*machine.split(), status=1)["findings"]
    assert finding["code"] == code and advice in finding["help"]


@pytest.mark.parametrize(
    ("wheel", "advice", "wrong"),
    [
        ("flash_attn-2.8", "FLASH_ATTENTION_FORCE_BUILD=TRUE", "TORCH_CUDA_ARCH_LIST"),
        ("cupy_cuda12x-14", "CUPY_NVCC_GENERATE_CODE=arch=compute_90,code=sm_90", "--no-binary"),
        ("torchvision-0.29", "TORCH_CUDA_ARCH_LIST=9.0", "--no-binary"),
        ("onnxruntime_gpu-1.32", "CUDAARCHS=90", "--no-binary"),
    ],
)
def test_says_how_each_project_builds(doctor, tmp_path, wheel, advice, wrong):
    install(tmp_path, wheel, {"p/lib.so": library(80)})
    (finding,) = doctor("--gpu", "h100-sxm", status=1)["findings"]
    assert advice in finding["help"] and wrong not in finding["help"]


@pytest.mark.parametrize(
    ("machine", "versions"),
    [("--gpu v100", ">=12.0,<13.0"), ("--gpu rtx-5090 --driver 12.8", ">=12.8,<13.0")],
)
def test_conda_may_choose_the_minor_version(doctor, tmp_path, cuda13, machine, versions):
    record = json.dumps({"files": ["lib/libtorch.so"]})
    put(tmp_path, {"lib/libtorch.so": cuda13, "conda-meta/libtorch-2.10-h1_0.json": record})
    (finding,) = doctor(*machine.split(), status=1)["findings"]
    assert f'libtorch "cuda-version{versions}"' in finding["help"]


def test_no_build_is_offered_for_a_driver_that_lacks_the_gpu(doctor, tmp_path, cuda13):
    install(tmp_path, "torch-2.9", {"p/lib.so": cuda13})
    (finding,) = doctor("--gpu", "rtx-5090", "--driver", "12.2", status=1)["findings"]
    assert "update the driver" in finding["help"] and "install" not in finding["help"]


def test_nvidias_libraries_do_not_bury_the_framework(kernfit, tmp_path, cuda13):
    for name in ("nvidia_cublas-13", "nvidia_cudnn_cu13-9", "torch-2.9"):
        install(tmp_path, name, {f"{name}/lib.so": cuda13})
    text = kernfit("doctor", tmp_path, "--gpu", "v100", status=1).stdout
    assert text.count("error[") == 1 and "error[no-image]: torch: " in text
    assert "2 of NVIDIA's libraries" in text


def test_what_a_package_does_without_is_no_failure(doctor, tmp_path):
    files = {
        "p/core.so": library(80, 90),
        "p/hopper.so": library(90, flags=ARCH_SPECIFIC),
        "p/no_kernels.so": library(75, names=()),
        "p/libx_cuda118.so": library(70),
        "p/libx_cuda128.so": library(80),
        "p/tests/old.cubin": cubin(["k"], arch=70),
    }
    install(tmp_path, "p-1", files)
    report = doctor("--gpu", "a100", status=0)
    assert [(f["severity"], f["file"].split("/")[-1]) for f in report["findings"]] == [
        ("note", "hopper.so")
    ]


def test_one_package_does_not_excuse_another(doctor, tmp_path):
    install(tmp_path, "p-1", {"p/core.so": library(80, 90)})
    install(tmp_path, "fa3-1", {"fa3.so": library(90, flags=ARCH_SPECIFIC)})
    assert states(doctor("--gpu", "a100", status=1)) == [("fa3", "missing"), ("p", "native")]


def test_jit_runs_unless_the_ptx_is_too_new(doctor, tmp_path):
    install(
        tmp_path, "p-1", {"p.so": elf([(".nv_fatbin", (FIXTURES / "jit.fatbin").read_bytes())])}
    )
    assert states(doctor("--gpu", "rtx-5090", status=0)) == [("p", "jit")]
    (finding,) = doctor("--gpu", "rtx-5090", "--driver", "12.8", status=1)["findings"]
    assert finding["code"] in ("ptx-too-new", "driver-too-old")


def test_finds_conda_editable_and_unrecorded_packages(doctor, tmp_path):
    source = tmp_path / "my src"
    editable = {"url": source.as_uri(), "dir_info": {"editable": True}}
    files = {
        "lib/libmagma.so.2": library(80),
        "conda-meta/lib-magma-2.8-h1_0.json": json.dumps({"files": ["lib/libmagma.so.2"]}),
        f"{SITE}/copied/x.so": library(80),
        f"{SITE}/mine-0.1.dist-info/direct_url.json": json.dumps(editable),
        "my src/mine/_C.so": library(80),
    }
    put(tmp_path, files)
    report = doctor("--gpu", "h100-sxm", status=1)
    assert [(each["name"], each["version"]) for each in report["packages"]] == [
        ("copied", None),
        ("lib-magma", "2.8"),
        ("mine", None),
    ]


def test_any_folder_or_file(kernfit, tmp_path):
    put(tmp_path, {"ext/libext.so": library(80)})
    for path in (tmp_path, tmp_path / "ext", tmp_path / "ext/libext.so"):
        kernfit("doctor", path, "--gpu", "a100")
        assert "compute_90" in kernfit("doctor", path, "--gpu", "sm_90", status=1).stdout


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_reads_the_active_environment(kernfit, tmp_path, variable):
    install(tmp_path, "p-1", {"p.so": library(80)})
    env = NO_GPU | {variable: str(tmp_path)}
    report = kernfit.json("doctor", "--gpu", "sm_90", env=env, status=1)
    assert report["environment"] == str(tmp_path) and states(report) == [("p", "missing")]


def test_asks_the_python_on_the_path(kernfit, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (site,) = (tmp_path / "env/lib").glob("python*/site-packages")
    install(site, "p-1", {"p.so": library(80)}, "")
    install(tmp_path, "q-1", {"q.so": library(90)}, "more")
    env = NO_GPU | {"PATH": str(tmp_path / "env/bin"), "PYTHONPATH": str(tmp_path / "more")}
    report = kernfit.json("doctor", "--gpu", "sm_90", env=env, status=1)
    assert states(report) == [("p", "missing"), ("q", "native")]


def test_code_loaded_by_hand_is_read_with_all(doctor, tmp_path):
    install(tmp_path, "p-1", {"p.so": library(80), "fft.so": library(70, section=".rodata")})
    doctor("--gpu", "a100", status=0)
    doctor("--gpu", "a100", "--all", status=1)


def test_nothing_checked_is_no_pass(kernfit, doctor, tmp_path):
    install(tmp_path, "torch-2.9+cpu", {"torch/lib.so": elf([])})
    assert not doctor("--gpu", "a100", status=1)["passed"]
    install(tmp_path, "rocm-1", {"r.so": elf([(".hip_fatbin", bytes(64))])})
    assert "rocm is built for AMD" in kernfit("doctor", tmp_path, "--gpu", "a100", status=1).stdout


def test_torch_for_the_cpu_is_no_plain_pass(kernfit, tmp_path):
    install(tmp_path, "torch-2.9+cpu", {"torch/lib.so": elf([])})
    install(tmp_path, "p-1", {"p.so": library(80)})
    last = kernfit("doctor", tmp_path, "--gpu", "a100").stdout.splitlines()[-1]
    assert last.startswith("passed with caveats") and last.endswith("for the CPU alone")


def test_bad_input(kernfit, doctor, tmp_path):
    install(tmp_path, "p-1", {"p.so": library(80), "cut.so": elf([(".nv_fatbin", b"x" * 64)])})
    report = doctor("--gpu", "a100", status=2)
    assert "cut.so" in report["errors"][0] and states(report) == [("p", "native")]
    assert "--gpu" in kernfit("doctor", tmp_path, env=NO_GPU, status=2).stderr
    assert "nowhere" in kernfit("doctor", tmp_path / "nowhere", "--gpu", "l4", status=2).stderr
    env = NO_GPU | {"PATH": str(tmp_path)}
    assert "no Python runs" in kernfit("doctor", "--gpu", "l4", env=env, status=2).stderr


def test_a_folders_name_never_enters_a_command(kernfit, tmp_path):
    install(tmp_path, "p;rm $x\x1b-1", {"p.so": library(80)})
    text = kernfit("doctor", tmp_path, "--gpu", "sm_90", status=1).stdout
    assert "pip install" not in text and "\x1b" not in text


def test_a_file_that_cannot_be_read_is_not_said_to_lack_cuda_code(kernfit, tmp_path):
    install(tmp_path, "cut-1.0", {"cut/a.so": library(80)[:-40]})
    output = kernfit("doctor", tmp_path, "--gpu", "a100", status=2).stdout
    assert "1 file could not be read; the rest have no CUDA code" in output
