"""`check` as a gate: its first screen, one finding for a cause, and what is never a plain pass."""

import pytest
from containers import FIXTURES, cubin, elf, entry, fatbin, zipped
from listings import kernel, module, write

GENERAL = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")


def built(file, archs, *names, also=(), section=".nv_fatbin"):
    kernels = (kernel(name, arch) for arch in archs for name in names)
    return module(*kernels, file=file, also=also, section=section)


def by_toolkit(part, version):
    return part[0] | {"toolkit": version}, part[1]


@pytest.fixture
def check(kernfit, tmp_path):
    def run(gpus, *parts, more=(), text=False):
        args = ("check", write(tmp_path / "b.json", *parts), "--gpu", gpus, *more)
        return kernfit(*args, status=None).stdout if text else kernfit.json(*args, status=None)

    return run


def found(report):
    return [
        (f["severity"], f["code"], f["file"], f["gpus"])
        for f in report["findings"]
        if not f["code"].startswith("inferred-")
    ]


def test_opens_with_libraries_against_architectures(check):
    parts = (
        built("p.whl!p/core.so", GENERAL, "a", "b"),
        built("p.whl!p/jit.so", ["sm_80"], "c", also=["compute_80"]),
        built("p.whl!p/old.so", ["sm_75", "sm_80"], "d"),
        built("p.whl!p/wgmma.so", ["sm_90a"], "e"),
    )
    lines = check("a100,h100-sxm", *parts, text=True).splitlines()
    assert [line.split() for line in lines[:5]] == [
        ["LIBRARY", "KERNELS", "sm_80", "sm_90"],
        ["p/old.so", "1", "native", "missing"],
        ["p/wgmma.so", "1", "optional", "native"],
        ["p/jit.so", "1", "native", "JIT"],
        ["p/core.so", "2", "native", "native"],
    ]
    assert lines[5] == "least driver: CUDA 11.0 (450) on sm_80; 11.8 (520) on sm_90"
    report = check("a100,h100-sxm", *parts)
    assert report["least_driver"] == "11.8"
    assert report["libraries"][0] == {
        "file": "p.whl!p/old.so",
        "kernels": 1,
        "support": {"sm_80": "native", "sm_90": "missing"},
    }


def test_first_screen_stays_one_screen(check):
    parts = [built(f"lib{i}.so", GENERAL, "k") for i in range(100)]
    text = check(
        "turing,ampere,ada,hopper,blackwell", *parts, built("old.so", ["sm_70"], "k"), text=True
    )
    screen = text[: text.index("\n\n")].splitlines()
    assert len(screen) <= 24 and max(map(len, screen[:-1])) <= 80
    assert screen[1].startswith("old.so") and "... and 85 more" in screen[-2]


def test_a_library_has_one_finding_for_all_the_gpus_that_it_lacks(check):
    report = check("t4,a100,h100-sxm,b200,rtx-5090", built("a.so", ["sm_80", "sm_90"], "k"))
    assert found(report) == [("error", "no-image", "a.so", ["t4", "b200", "rtx-5090"])]
    assert "sm_75), or" in report["findings"][0]["help"]
    assert "likewise for sm_100, sm_120" in report["findings"][0]["help"]


def test_hopper_only_libraries_beside_a_general_one_are_notes(check):
    gpus = ["t4", "a100", "l4", "rtx-5090"]
    parts = (
        built("p.whl!core.so", GENERAL, "a", "b"),
        built("p.whl!fa3.so", ["sm_90a"], "c", "d", "e"),
        built("p.whl!mla.so", ["sm_90a", "sm_100f"], "f"),
    )
    report = check(",".join(gpus), *parts)
    assert report["passed"]
    assert found(report) == [("note", "no-image", f"p.whl!{n}.so", gpus) for n in ("fa3", "mla")]


@pytest.mark.parametrize(
    ("ours", "beside", "gpu", "severity"),
    [
        # Nothing beside it runs there, or what does is in another wheel.
        (["sm_90a"], built("p.whl!b.so", ["sm_90a"], "k"), "a100", "error"),
        (["sm_90a"], built("q.whl!b.so", GENERAL, "k", "l"), "a100", "error"),
        # It is the package's main library.
        (["sm_90a", "sm_120a"], built("p.whl!b.so", GENERAL, "k"), "b200", "error"),
        (["sm_80", "sm_90"], built("p.whl!b.so", GENERAL, "k"), "t4", "error"),
        # It may need a later GPU's features, but no earlier one's.
        (["sm_80", "sm_90"], built("p.whl!b.so", GENERAL, "k", "l", "m"), "t4", "warning"),
        (["sm_80", "sm_90"], built("p.whl!b.so", GENERAL, "k", "l", "m"), "b200", "error"),
    ],
)
def test_a_library_is_optional_only_where_that_is_plain(check, ours, beside, gpu, severity):
    report = check(gpu, built("p.whl!a.so", ours, "x", "y"), beside)
    assert (severity, "no-image", "p.whl!a.so", [gpu]) in found(report)


@pytest.mark.parametrize(
    ("old", "new", "severity"),
    [
        ("libx_cuda118.so", "libx_cuda128.so", "note"),
        ("sm90/ops.so", "sm100/ops.so", "note"),
        ("plugin1.so", "plugin2.so", "error"),
    ],
)
def test_builds_for_several_toolkits_stand_in_for_each_other(check, old, new, severity):
    parts = built(f"p.whl!{old}", ["sm_80", "sm_90"], "k"), built(f"p.whl!{new}", GENERAL, "k")
    assert found(check("b200", *parts)) == [(severity, "no-image", f"p.whl!{old}", ["b200"])]


def test_least_driver_is_that_of_the_least_demanding_build(check):
    parts = [by_toolkit(built(f"p.whl!x_cu{v}.so", ["sm_80"], "k"), f"{v}.0") for v in (13, 12)]
    assert check("a100", *parts)["least_driver"] == "12.0"
    assert check("a100", *parts, more=("--driver", "12.2"))["passed"]
    assert not check("a100", *parts, more=("--driver", "11.8"))["passed"]


def test_a_driver_too_old_for_the_gpu_is_one_finding(check):
    parts = [built(f"{name}.so", GENERAL, "k") for name in "abc"]
    report = check("rtx-5090", *parts, more=("--driver", "11.0"))
    assert found(report) == [("error", "driver-too-old", None, ["rtx-5090"])]


def test_a_driver_that_has_dropped_the_gpu_is_one_finding(check):
    parts = [built(f"{name}.so", ["sm_70", "sm_75"], "k") for name in "abc"]
    assert check("v100,t4", *parts, more=("--driver", "580"))["passed"]
    report = check("v100,t4", *parts, more=("--driver", "590"))
    errors = [finding for finding in found(report) if finding[0] == "error"]
    assert errors == [("error", "driver-too-new", None, ["v100"])]


def test_ptx_too_new_for_a_few_kernels_is_an_error(check):
    about, kernels = built("a.so", ["sm_80"], "marlin")
    about["targets"].append({"arch": "compute_80", "ptx_version": 87})
    parts = by_toolkit(built("a.so", GENERAL, "a", "b"), "11.8"), (about, kernels)
    report = check("h100-sxm", *parts, more=("--driver", "12.4"))
    assert found(report) == [("error", "ptx-too-new", "a.so", ["h100-sxm"])]
    assert check("h100-sxm", *parts)["least_drivers"] == [
        {"gpu": "h100-sxm", "native": "11.8", "all": "12.8"}
    ]


def test_help_knows_what_the_toolkit_can_build(kernfit, root):
    demo = root / "examples/demo/kernels.fatbin"
    (error,) = kernfit.json("check", demo, "--gpu", "datacenter", status=1)["findings"][:1]
    assert error["help"].startswith("CUDA 13 can't build") and "compute_5" not in error["help"]
    for text in (kernfit("check", "--help").stdout, (root / "README.md").read_text()):
        gpus = text.split("check dist/*.whl --gpu ")[1].split()[0]
        kernfit("check", demo, "--gpu", gpus)


def test_partial_image_lists_its_kernels(check):
    parts = built("a.so", GENERAL, "a"), built("a.so", ["sm_80"], "b", "c")
    parts += (built("a.so", ["sm_90a"], "d"),)
    (finding,) = check("t4,h100-sxm", *parts)["findings"]
    assert [(each["kernel"], each["gpus"]) for each in finding["kernels"]] == [
        ("b", ["t4", "h100-sxm"]),
        ("c", ["t4", "h100-sxm"]),
        ("d", ["t4"]),
    ]
    assert "  kernel: d (sm_75)\n" in check("t4,h100-sxm", *parts, more=["--all"], text=True)
    assert check("t4", *parts, text=True).endswith("(--all shows each)\n")


@pytest.mark.parametrize(
    "picked",
    [
        built("a.so", ["sm_75"], "_Z4gemmILi75EEvv"),
        built("a.so", ["sm_75"], "fmha_sm75", section=".rodata"),
    ],
)
def test_kernels_that_the_host_plainly_picks_by_gpu_are_a_note(check, picked):
    report = check("a100", built("a.so", GENERAL, "_Z4gemmILi80EEvv"), picked)
    assert found(report) == [("note", "partial-image", "a.so", ["a100"])]


def cutlass_symbol(element, tile, causal):
    """cutlass::device_kernel<flash::Forward<flash::Mainloop<...>>>, too long to show whole."""
    filler = "".join(f"N5flash30policy_with_a_very_long_name_{i}E" for i in range(6))
    config = f"{filler}N7cutlass{len(element)}{element}EN4cute1CILi{tile}EEELb{causal}E"
    return f"_ZN7cutlass13device_kernelIN5flash7ForwardIN5flash8MainloopI{config}EEEEEEvv"


def test_long_names_show_what_tells_them_apart(check):
    shapes = [(e, t, c) for e in ("half_t", "bfloat16_t") for t in (64, 128) for c in (0, 1)]
    kernels = [kernel(cutlass_symbol(*shape), stack=8192) for shape in shapes]
    lines = check("a100", module(*kernels), more=["--all"], text=True).splitlines()
    subjects = [line.split(": ")[1] for line in lines if line.startswith("warning[")]
    assert subjects == [
        f"cutlass::device_kernel<Forward<Mainloop<...>>> [{e}, C<{t}>, {str(bool(c)).lower()}]"
        for e, t, c in shapes
    ]


def test_kernels_that_need_jit_are_no_plain_pass(check):
    parts = built("a.so", GENERAL, "a"), built("a.so", ["sm_80"], "b", also=["compute_80"])
    assert check("a100", *parts)["complete"] and not check("h100-sxm", *parts)["complete"]
    assert check("a100", *parts, text=True).splitlines()[-1].startswith("passed: ")
    last = check("h100-sxm", *parts, text=True).splitlines()[-1]
    assert last.startswith("passed with caveats: ") and "JIT for 1 kernel" in last


def test_what_was_not_compared_is_no_plain_pass(check, tmp_path):
    ours = built("a.so", GENERAL, "a")
    project = tmp_path / "p.json"
    project.write_text('{"schema": 1, "kernels": [{"kernel": "typo", "budget": {"regs": 8}}]}')
    for more in (
        ["--baseline", write(tmp_path / "other.json", built("b.so", GENERAL, "b"))],
        ["--baseline", write(tmp_path / "older.json", built("a.so", ["sm_75"], "a"))],
        ["--project", project],
        ["--project", project, "--accept"],
    ):
        report = check("a100", ours, more=more)
        assert report["passed"] and not report["complete"], more


@pytest.mark.parametrize("file", ["spills.log", "unlinked.elf"])
def test_figures_that_may_change_are_no_plain_pass(kernfit, file):
    assert "passed with caveats" in kernfit("check", FIXTURES / file, "--gpu", "h100").stdout


def test_a_driver_is_not_passed_for_an_unknown_toolkit(check):
    part, driver = built("a.so", GENERAL, "a"), ["--driver", "11.4"]
    report = check("a100", part, more=driver)
    assert [f["code"] for f in report["findings"]] == ["toolkit-unknown"] and not report["complete"]
    assert check("a100", by_toolkit(part, "11.8"), more=driver)["complete"]


def test_says_that_loading_on_a_jetson_is_inferred(check):
    report = check("orin,a100", by_toolkit(built("a.so", ["sm_80"], "a"), "13.2"))
    assert [(f["code"], f["gpus"]) for f in report["findings"]] == [("inferred-tegra", ["sm_87"])]


def test_each_gpu_has_its_own_driver_for_jit(check):
    text = check("h100-sxm,rtx-5090", built("a.so", ["sm_80"], "a", also=["compute_80"]), text=True)
    assert "for JIT on sm_90; 12.8 (570) for JIT on sm_120\n" in text


@pytest.mark.parametrize(("kind", "code"), [(0x4000, "unknown-image"), (8, "unlinked-kernel")])
def test_skipped_code_is_no_plain_pass(kernfit, tmp_path, kind, code):
    skipped = fatbin(entry(bytes(64), kind=kind))
    (tmp_path / "alone.so").write_bytes(elf([(".nv_fatbin", skipped)]))
    (tmp_path / "a.so").write_bytes(elf([(".nv_fatbin", fatbin(entry(cubin(["k"]))) + skipped)]))
    report = kernfit.json("check", tmp_path / "a.so", "--gpu", "sm_90")
    assert [f["code"] for f in report["findings"]] == [code] and not report["complete"]
    text = kernfit("check", tmp_path / "a.so", "--gpu", "sm_90").stdout
    assert "passed with caveats" in text and "skipped code in 1 fatbin" in text
    kernfit("check", tmp_path / "alone.so", "--gpu", "sm_90", status=1)


def test_amd_code_beside_cuda_code_is_a_note(kernfit, tmp_path):
    members = {
        "cuda.so": elf([(".nv_fatbin", fatbin(entry(cubin(["k"]))))]),
        "rocm.so": elf([(".hip_fatbin", bytes(64))]),
    }
    (tmp_path / "p.whl").write_bytes(zipped(members))
    report = kernfit.json("check", "p.whl", "--gpu", "sm_90", cwd=tmp_path)
    assert found(report) == [("note", "amd-code", "p.whl!rocm.so", [])]


def test_a_label_leaves_out_cubs_version(check):
    version = "_V_300500_SM_" + "_".join(str(arch * 10) for arch in range(50, 70))
    symbol = f"_ZN3cub{len(version)}{version}6detail16DeviceScanKernelIfEEvv"
    text = check("a100", kernel(symbol, stack=8192), text=True)
    assert "]: cub::detail::DeviceScanKernel<float>: " in text


def test_spills_do_not_bury_the_rest(check):
    spills = {"spill_stores": 900, "spill_loads": 900, "spills_in_loops": 900}
    less = spills | {"spill_stores": 800}
    parts = (
        module(kernel("a", **less), kernel("b", **spills)),
        module(kernel("c", **less), file="c.so"),
    )
    findings = [(f["severity"], f["kernel"]) for f in check("a100", *parts)["findings"]]
    assert findings == [("warning", "b"), ("warning", "c"), ("note", "a")]


def test_a_few_kernels_for_an_early_gpu_do_not_pass_a_library_that_starts_later(check):
    early = built("a.so", ["sm_70"], "fmha_sm70", section=".rodata")
    parts = early, built("a.so", GENERAL, *"abcdefghij")
    assert found(check("v100", *parts)) == [("error", "no-image", "a.so", ["v100"])]
    (error,) = check("p100,v100", *parts)["findings"]
    assert error["message"].endswith("the binary has " + ", ".join(GENERAL))


def test_least_driver_counts_a_kernels_parameters(check):
    assert check("a100", kernel(param_bytes=8192))["least_driver"] == "12.1"
