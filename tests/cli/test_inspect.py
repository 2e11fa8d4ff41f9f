"""What `inspect` reads from a cubin, its filters, and its three forms of output."""

import csv
import io
import re

import pytest
from containers import FIXTURES, cubin
from support.terminal import on_terminal

ZSTD = FIXTURES / "zstd.fatbin"
HOSTILE = ["=1+1", "\x1b[2Jwipe", 'a"b,c', "line\nbreak", "<script>", "名前", "@cmd", "a\\b"]


def by_name(listing):
    return {kernel["name"]: kernel for kernel in listing["kernels"]}


def archs(listing):
    return sorted({kernel["arch"] for kernel in listing["kernels"]})


@pytest.mark.parametrize(
    ("file", "arch"),
    [
        ("sm_90a.cubin", "sm_90a"),
        ("old_sm_80.cubin", "sm_80"),
        ("old_sm_90a.cubin", "sm_90a"),
        ("lz4.fatbin", "sm_80"),
        ("zstd.fatbin", "sm_86"),
        ("zstd.fatbin", "sm_100f"),
        ("host.elf", "sm_90"),
    ],
)
def test_figures_are_those_of_the_source(kernfit, file, arch):
    listing = kernfit.json("inspect", FIXTURES / file, "--arch", arch)
    kernels = by_name(listing)
    assert listing["schema"] == 1
    assert archs(listing) == [arch]
    plain = kernels["plain"]
    assert plain["regs"] in (8, 10)
    assert (plain["static_smem"], plain["stack"], plain["barriers"]) == (0, 0, 0)
    assert (plain["max_threads"], plain["cluster"], plain["launch"]) == (None, None, None)
    assert plain["section"] == (".nv_fatbin" if file == "host.elf" else None)
    assert (kernels["shared_4000"]["static_smem"], kernels["shared_4000"]["barriers"]) == (4000, 1)
    assert kernels["barriers_6"]["barriers"] == 6
    assert kernels["stack_400"]["stack"] == 400
    assert kernels["bounded"]["max_threads"] == 192
    assert "launch_bounds" in kernels["bounded"]["flags"]
    assert kernels["_ZN5image4fillILi3EEEvPf"]["demangled"] == "void image::fill<3>(float*)"


def test_cluster_attributes(kernfit):
    kernels = by_name(kernfit.json("inspect", FIXTURES / "sm_90a.cubin"))
    assert kernels["clustered"]["cluster"] == [2, 2, 1]
    assert "needs_cluster" in kernels["clustered"]["flags"]
    assert kernels["cluster_bound"]["max_cluster"] == 4
    assert kernels["fixed_block"]["required_block"] == [64, 2, 1]
    assert "grid_in_clusters" in kernels["fixed_block"]["flags"]


def test_a_kernel_with_dynamic_shared_memory_is_never_said_to_have_none(kernfit, root):
    demo = kernfit.json("inspect", root / "examples/demo/kernels.fatbin", "--kernel", "histogram")
    assert [kernel["flags"] for kernel in demo["kernels"]] == [[]] * 6
    kernels = by_name(kernfit.json("inspect", ZSTD))
    assert (kernels["plain"]["flags"], kernels["barriers_6"]["flags"]) == (["no_dynamic_smem"], [])


def test_unlinked_figures_are_lower_bounds_and_linking_supersedes_them(kernfit):
    (unlinked,) = kernfit.json("inspect", FIXTURES / "unlinked.elf")["kernels"]
    (linked,) = kernfit.json("inspect", FIXTURES / "linked.elf")["kernels"]
    keys = ("demangled", "section", "static_smem", "stack", "barriers", "flags")
    assert [unlinked[key] for key in keys] == [
        *("caller(float*)", "__nv_relfatbin", 4000, 0, 1, ["lower_bounds"])
    ]
    assert [linked[key] for key in keys] == ["caller(float*)", ".nv_fatbin", 4000, 200, 4, []]
    assert "lower bounds" in kernfit("inspect", FIXTURES / "unlinked.elf").stdout


def test_an_unbounded_stack_is_null(kernfit, tmp_path):
    (tmp_path / "k").write_bytes(cubin(["k"], stack=0xFFFFFFFF))
    (kernel,) = kernfit.json("inspect", tmp_path / "k")["kernels"]
    assert kernel["stack"] is None
    assert "recursive" in kernel["flags"]


def test_ptx_and_lto_need_jit(kernfit):
    listing = kernfit.json("inspect", FIXTURES / "jit.fatbin", FIXTURES / "triton.ptx")
    assert listing["kernels"] == []
    assert sorted(
        (item["kind"], item["arch"], item["ptx_version"]) for item in listing["needs_jit"]
    ) == [
        ("lto", "lto_90", None),
        ("ptx", "compute_80", 90),
        ("ptx", "compute_90a", 87),
    ]
    assert "need JIT" in kernfit("inspect", FIXTURES / "jit.fatbin").stdout


@pytest.mark.parametrize(
    ("arguments", "expected", "jit"),
    [
        (["--arch", "sm_90"], ["sm_90", "sm_90a"], 1),
        (["--arch", "sm_90a"], ["sm_90a"], 0),
        (["--arch", "8.0,sm_100", "--arch", "86"], ["sm_100f", "sm_80", "sm_86"], 0),
        (["--gpu", "sm_75"], [], 0),
        (["--gpu", "sm_89"], ["sm_86"], 0),
        (["--gpu", "h100-sxm"], ["sm_90a"], 0),
        (["--gpu", "sm_103", "--gpu", "sm_80"], ["sm_100f", "sm_80"], 0),
        (["--gpu", "sm_120"], [], 1),
    ],
)
def test_filters_by_architecture_and_by_what_a_gpu_loads(kernfit, arguments, expected, jit):
    listing = kernfit.json("inspect", ZSTD, *arguments)
    assert (archs(listing), len(listing["needs_jit"])) == (expected, jit)
    assert len(listing["modules"][0]["targets"]) == 6


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("fill", 2),
        ("image::fill", 2),
        ("fill<3>", 1),
        ("image::fill<5>(float*)", 1),
        ("void image::fill<5>(float*)", 1),
        ("_ZN5image4fillILi3EEEvPf", 1),
        ("s[ht]*", 2),
        ("image", 0),
        ("fil", 0),
    ],
)
def test_filters_by_name(kernfit, pattern, count):
    listing = kernfit.json("inspect", FIXTURES / "lz4.fatbin", "--kernel", pattern)
    assert len(listing["kernels"]) == count


def test_says_why_nothing_loads_on_a_gpu(kernfit):
    notes = kernfit("inspect", FIXTURES / "lz4.fatbin", "--gpu", "sm_86,sm_90").stderr
    assert notes.count("[no-image]") == 1
    assert "nothing here loads on sm_90: the binary has sm_80" in notes


def test_a_gpu_adds_the_best_launch(kernfit, root):
    arguments = (root / "examples/demo/kernels.fatbin", "--kernel", "blur", "--gpu", "h100-sxm")
    ((fit,),) = [kernel["gpus"] for kernel in kernfit.json("inspect", *arguments)["kernels"]]
    plan = kernfit.json("plan", *arguments)
    assert (fit["block"], fit["blocks_per_sm"]) == (plan["block"][0], plan["blocks_per_sm"])
    assert fit["max_threads"] == plan["max_threads"] == 640
    assert "5 x  128  31%" in kernfit("inspect", *arguments).stdout


def test_names_stay_text(kernfit, tmp_path):
    path = tmp_path / "=file\x07"
    path.write_bytes(cubin([*HOSTILE, "badX"]).replace(b"badX", b"bad\xff"))
    names = [kernel["name"] for kernel in kernfit.json("inspect", path)["kernels"]]
    assert names == [*HOSTILE, "bad\ufffd"]
    text = kernfit("inspect", path).stdout
    assert len(text.splitlines()) == len(names) + 2
    assert not re.search("[\x00-\x09\x0b-\x1f]", text)

    table = kernfit("inspect", path.name, "--format", "csv", cwd=tmp_path).stdout
    rows = list(csv.DictReader(io.StringIO(table)))
    assert [row["name"] for row in rows] == [
        *(
            "'=1+1",
            "\\x1b[2Jwipe",
            'a"b,c',
            "line\\x0abreak",
            "<script>",
            "名前",
            "'@cmd",
            "a\\b",
            "bad\\xff",
        )
    ]
    assert {(row["file"], row["regs"], row["max_threads"]) for row in rows} == {
        ("'=file\\x07", "32", "")
    }


@pytest.mark.parametrize("gpus", [[], ["--gpu", "sm_86,sm_89,sm_120"]])
def test_csv_has_whole_rows_for_kernels_and_jit_images(kernfit, gpus):
    header, *rows = csv.reader(
        io.StringIO(kernfit("inspect", ZSTD, "--format", "csv", *gpus).stdout)
    )
    assert {len(row) for row in rows} == {len(header)}
    assert len(rows) == (2 * 7 if gpus else 44) + 1
    assert rows[-1][header.index("flags")] == "needs_jit"


def test_a_terminal_gets_names_cut_to_its_width_and_obeys_no_color(kernfit, tmp_path):
    symbol = "_ZN30a_namespace_with_a_lengthy_nam4gemmI" + "Li123456E" * 20 + "EEvPf"
    (tmp_path / "k").write_bytes(cubin([symbol, "名" * 40]))
    command = [kernfit.path, "inspect", tmp_path / "k"]
    lines = on_terminal(*command, columns=70, env={"NO_COLOR": "1"}).splitlines()[1:]
    assert "...gemm<123456, 123456" in lines[1]
    assert [len(line) + line.count("名") for line in lines[1:]] in ([70, 70], [70, 69])
    assert "\x1b" not in "".join(lines)
    assert "\x1b[1mARCH" in on_terminal(*command, columns=70)
    assert "123456>(float*)" in kernfit("inspect", tmp_path / "k").stdout


def test_long_names_are_demangled_but_explosive_ones_are_not(kernfit, tmp_path):
    long = "_Z1kI" + "Li1E" * 1000 + "EvPf"
    # Each argument is a pair of the one before, so this stands for about 2^30 characters.
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    explosive = "_Z1k1pIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits[:30])
    (tmp_path / "k").write_bytes(cubin([long, explosive]))
    kernels = kernfit.json("inspect", tmp_path / "k", timeout=20)["kernels"]
    assert kernels[0]["demangled"] == "void k<" + ", ".join("1" * 1000) + ">(float*)"
    assert kernels[1]["demangled"] == explosive


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "needs a file"), ([ZSTD, "--arch", "hopper"], "sm_90"), ([ZSTD, "--jobs", "0"], "jobs")],
)
def test_bad_usage(kernfit, arguments, words):
    assert words in kernfit("inspect", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("pattern", "gpu", "status", "words"),
    [
        ("fill<3>", "sm_86", 0, "fill<3>"),
        ("fill", "sm_86", 2, "matches 2 kernels"),
        ("absent", "sm_86", 2, "no kernel matches `absent`"),
        ("plain", "sm_75", 1, "no-image"),
        ("clustered", "sm_86", 1, "clustered"),
        ("plain", "sm_120", None, "needs-jit"),
    ],
)
def test_other_commands_find_the_kernel_that_would_load(kernfit, pattern, gpu, status, words):
    arguments = ("--kernel", pattern, "--gpu", gpu, "--block", 128)
    result = kernfit("explain", ZSTD, *arguments, status=status)
    assert words in result.stdout + result.stderr
