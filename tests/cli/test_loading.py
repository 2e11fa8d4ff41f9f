"""Which code loads: Jetsons, old drivers, packed and unknown entries, and other makers' code."""

import struct

import pytest
from containers import FIXTURES, cubin, elf, entry, fatbin, fixture, zipped


def codes(result):
    return [finding["code"] for finding in result["findings"]]


@pytest.fixture
def judge(kernfit, tmp_path):
    """Explains a block of 32 of the one kernel in a fixture, or in some bytes."""

    def run(source, *options, status=0):
        path = FIXTURES / source if isinstance(source, str) else tmp_path / "input"
        if not isinstance(source, str):
            path.write_bytes(source)
        return kernfit.json("explain", path, "--block", 32, *options, status=status)

    return run


def built_by(toolkit, arch):
    record = struct.pack("<BBHI", 4, 0x37, 4, toolkit)
    return cubin(["k"], arch=arch, attributes=record)


@pytest.mark.parametrize(
    ("toolkit", "arch", "gpu", "driver", "loads"),
    [
        (129, 80, "jetson-agx-orin", None, False),
        (129, 86, "jetson-agx-orin", "13.2", False),
        (130, 80, "jetson-agx-orin", None, False),
        (130, 80, "jetson-agx-orin", "13.2", True),
        (132, 80, "jetson-agx-orin", None, True),
        (132, 80, "jetson-agx-orin", "13.0", False),
        (129, 87, "jetson-agx-orin", "12.6", True),
        (118, 70, "jetson-xavier-nx", None, False),
        (102, 50, "jetson-nano", None, False),
        (102, 61, "jetson-tx2", None, False),
    ],
)
def test_a_jetson_takes_other_cubins_only_from_13_2(judge, toolkit, arch, gpu, driver, loads):
    options = ["--gpu", gpu, *(["--driver", driver] if driver else [])]
    result = judge(fatbin(entry(built_by(toolkit, arch), arch)), *options, status=int(not loads))
    assert result["error"] == (0 if loads else 209)
    assert ("inferred-tegra" in codes(result)) == (loads and arch != 87)


def test_a_jetson_falls_back_on_ptx(judge):
    result = judge("jit.fatbin", "--gpu", "jetson-agx-orin", "-k", "*")
    assert codes(result) == ["needs-jit"]


@pytest.mark.parametrize(
    ("source", "gpu", "too_old", "enough", "needs"),
    [
        (built_by(123, 80), "a100", "11.4", "12.0", 12000),
        (built_by(130, 80), "a100", "12.2", "580.65.06", 13000),
        (built_by(118, 80), "rtx-4090", "470", "520", 11080),
        (built_by(102, 70), "v100", "10.1", "10.2", 10020),
        ("parameters.cubin", "a100", "11.8", "12.1", 12000),
        ("parameters.cubin", "a100", "12.0", "12.1", 12010),
        ("concat.fatbin", "a100", "13.3", "13.4", 13040),
    ],
    ids=lambda value: "cubin" if isinstance(value, bytes) else value,
)
def test_the_least_driver_is_named(judge, source, gpu, too_old, enough, needs):
    result = judge(source, "--gpu", gpu, "--driver", too_old, status=1)
    assert codes(result)[0] == "driver-too-old"
    assert codes(result).count("driver-too-old") == 1
    assert result["findings"][0]["value"] == needs
    assert judge(source, "--gpu", gpu, "--driver", enough)["launchable"]


@pytest.mark.parametrize(
    ("gpu", "too_old", "enough", "branch"),
    [
        ("sm_107", "610.43.02", "615.71.09", "615"),
        ("sm_107", "13.3", "621.01", "615"),
        ("sm_101", "566.36", "572.61", "570"),
        ("h100", "516.31", "527.41", "520"),
    ],
)
def test_drivers_by_their_own_numbers(explain, gpu, too_old, enough, branch):
    launch = f"--gpu {gpu} --regs 32 --block 32 --driver"
    assert branch in explain(f"{launch} {too_old}", 1)["findings"][0]["help"]
    assert explain(f"{launch} {enough}")["launchable"]


def test_a_driver_of_no_known_branch_is_refused(kernfit):
    kernfit("explain", "--gpu=orin", "--regs=32", "--block=32", "--driver=540.4.0", status=2)


def test_a_gpu_needs_a_driver_that_knows_it(explain, plan):
    kernel = "--gpu rtx-5090 --regs 32 --driver 11.0"
    for result in explain(f"{kernel} --block 32", 1), plan(kernel, 1):
        assert (codes(result), result["findings"][0]["value"]) == (["driver-too-old"], 12080)
        assert "570" in result["findings"][0]["help"]


@pytest.mark.parametrize("driver", ["13.1", "590.44.01", "13.5"])
def test_a_driver_that_has_dropped_the_gpu_runs_nothing(explain, plan, judge, driver):
    machine = f"--gpu v100 --driver {driver}"
    for result in (
        explain(f"{machine} --regs 32 --block 32", 1),
        explain(f"{machine} --block 32", 1),
        plan(f"{machine} --regs 32", 1),
        judge(built_by(124, 70), *machine.split(), status=1),
        judge(built_by(130, 80), *machine.split(), status=1),
    ):
        assert (codes(result), result["findings"][0]["value"]) == (["driver-too-new"], 13000)
        assert "580 or older" in result["findings"][0]["help"]
    assert explain(f"--gpu t4 --driver {driver} --regs 32 --block 32")["launchable"]
    assert explain("--gpu v100 --driver 582.16 --regs 32 --block 32")["launchable"]


def zstd_frame(data):
    """One block, stored as it is."""
    block = struct.pack("<I", len(data) << 3 | 1)[:3]
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + block + data


def test_zstd_needs_12_4(judge):
    code = built_by(128, 80)
    packed = fatbin(entry(zstd_frame(code), 80, flags=0x8000, size=len(code)))
    result = judge(packed, "--gpu", "a100", "--driver", "12.2", status=1)
    assert result["findings"][0]["value"] == 12040
    assert judge(packed, "--gpu", "a100", "--driver", "12.4")["launchable"]


def test_a_listing_keeps_what_loading_needs(kernfit, judge):
    listing = kernfit("inspect", FIXTURES / "concat.fatbin", "--format", "json").stdout
    result = judge(listing.encode(), "--gpu", "a100", "--driver", "13.0", status=1)
    assert result["findings"][0]["value"] == 13040


def test_the_toolkit_is_known_without_reading_a_cubin(kernfit, tmp_path):
    (tmp_path / "old").write_bytes(fatbin(entry(fixture("old_sm_80.cubin"), 80)))
    paths = (tmp_path / "old", FIXTURES / "lz4.fatbin")
    modules = kernfit.json("inspect", *paths, "--arch", "sm_75", status=None)["modules"]
    assert [module["toolkit"][:3] for module in modules] == ["12.", "13."]
    assert all("toolkit_at_least" in module["flags"] for module in modules)


@pytest.mark.parametrize("zip_it", [False, True])
def test_packed_entries_are_read(kernfit, tmp_path, zip_it):
    packed = fixture("concat.fatbin")
    (tmp_path / "input").write_bytes(zipped({"a.fatbin": packed}) if zip_it else packed)
    listing = kernfit.json("inspect", tmp_path / "input")
    kernels = {(k["arch"], k["param_bytes"], k["toolkit"]) for k in listing["kernels"]}
    assert kernels == {(f"sm_{arch}", 4224, "13.5") for arch in (80, 90, "100f", 107, 120)}
    assert [image["arch"] for image in listing["needs_jit"]] == ["compute_80", "compute_90"]


def test_a_damaged_list_of_packed_entries_is_an_error(kernfit, tmp_path):
    packed = bytearray(fixture("concat.fatbin"))
    packed[16 + 64] = 200  # its count
    (tmp_path / "input").write_bytes(packed)
    assert "packed images" in kernfit("inspect", tmp_path / "input", status=2).stderr


def test_tile_ir_needs_jit(judge):
    result = judge("tile.elf", "--gpu", "b200")
    assert (result["error"], codes(result)) == (0, ["needs-jit"])
    assert "Tile IR" in result["findings"][0]["message"]
    assert codes(judge("tile.elf", "--gpu", "b200", "--driver", "13.0", status=1)) == [
        "driver-too-old"
    ]


@pytest.mark.parametrize(
    "strange", [entry(b"12345678", kind=0x400), entry(cubin(["k"], arch=80), 80, flags=1 << 40)]
)
def test_an_unknown_entry_is_always_reported(kernfit, judge, tmp_path, strange):
    result = judge(fatbin(entry(cubin(["k"])), strange), "--gpu", "h100")
    assert "unknown-image" in codes(result)
    (tmp_path / "alone").write_bytes(fatbin(strange))
    listing = kernfit("inspect", tmp_path / "alone", "--format", "json")
    assert "does not know" in listing.stderr
    (tmp_path / "listing.json").write_text(listing.stdout)
    assert "unknown" in kernfit.json("inspect", tmp_path / "listing.json")["modules"][0]["flags"]


@pytest.mark.parametrize(
    ("record", "caveat"),
    [((1, 0xE0, 0), True), ((3, 0x64, 1), True), ((2, 0x4A, 64), True), ((1, 0x2B, 0), False)],
)
def test_an_unknown_attribute_is_a_caveat(judge, record, caveat):
    result = judge(cubin(["k"], attributes=struct.pack("<BBH", *record)), "--gpu", "h100")
    values = [f["value"] for f in result["findings"] if f["code"] == "unknown-attribute"]
    assert values == ([record[1]] if caveat else [])


AMD = {
    "kernel.hsaco": elf([(".text", bytes(16))], machine=224),
    "libhip.so": elf([(".hip_fatbin", b"__CLANG_OFFLOAD_BUNDLE__")]),
    "bundle.co": b"__CLANG_OFFLOAD_BUNDLE__" + bytes(8),
}


@pytest.mark.parametrize("name", AMD)
def test_amd_code_alone_is_an_error_and_beside_cuda_a_note(kernfit, tmp_path, name):
    (tmp_path / name).write_bytes(AMD[name])
    result = kernfit("check", tmp_path / name, "--gpu", "h100", status=2)
    assert "AMD is not supported" in result.stderr
    (tmp_path / "both.whl").write_bytes(zipped({name: AMD[name], "k.cubin": cubin(["k"])}))
    result = kernfit("check", tmp_path / "both.whl", "--gpu", "h100")
    assert "AMD" in result.stdout + result.stderr


def test_ptx_under_cuobjdump_s_banners(kernfit, judge, tmp_path):
    def listed(kind, arch):
        return f"\nFatbin {kind} code:\n================\narch = sm_{arch}\nhost = linux\n\n"

    def ptx(arch):
        return f"{listed('ptx', arch)}.version 8.0\n.target sm_{arch}\n.entry k()\n{{\nret;\n}}\n"

    dump = (listed("elf", 75) + ptx(90) + ptx(80)).encode()
    assert "compute_80" in judge(dump, "--gpu", "a100")["findings"][0]["message"]
    images = kernfit.json("inspect", tmp_path / "input")["needs_jit"]
    assert [image["arch"] for image in images] == ["compute_90", "compute_80"]
