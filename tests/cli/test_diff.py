"""`diff` of two builds or listings."""

import csv
import io

import pytest
from containers import FIXTURES, cubin, entry, fatbin, fixture
from listings import kernel, module, write


@pytest.fixture
def paths(tmp_path):
    return lambda old, new: (write(tmp_path / "old.json", *old), write(tmp_path / "new.json", *new))


def kinds(report):
    return [(change["change"], change["name"]) for change in report["changes"]]


def test_worst_first(kernfit, paths):
    regs = {"same": 48, "better": 32, "within": 44, "little": 56, "much": 168}
    old = [kernel(name, regs=48) for name in [*regs, "spills", "jit", "stranded", "removed"]]
    new = [kernel(name, regs=count) for name, count in regs.items()]
    new += [kernel("added"), kernel("spills", regs=48, stack=16), kernel("stranded", "sm_90")]
    new += [module(kernel("jit", "sm_70"), also=["compute_70"])]
    report = kernfit.json("diff", *paths(old, new), "--gpu", "a100")
    assert kinds(report) == [
        ("lost", "stranded"),
        ("worse", "much"),
        ("worse", "little"),
        ("worse", "spills"),
        ("jit", "jit"),
        ("changed", "within"),
        ("better", "better"),
        ("removed", "removed"),
        ("added", "added"),
    ]
    assert report["summary"]["worse"] == 3 and report["summary"]["same"] == 1
    much = report["changes"][1]
    assert (much["old"]["regs"], much["old"]["block"], much["old"]["blocks_per_sm"]) == (48, 256, 5)
    assert (much["new"]["regs"], much["new"]["warps_per_sm"]) == (168, 8)


def test_default_gpus_are_the_architectures_built_for(kernfit, paths):
    old = [module(kernel(arch="sm_80"), kernel(arch="sm_90"))]
    new = [module(kernel(arch="sm_80"), kernel(arch="sm_90", regs=40))]
    report = kernfit.json("diff", *paths(old, new))
    assert report["gpus"] == ["sm_80", "sm_90"]
    assert [change["gpus"] for change in report["changes"]] == [["sm_90"]]


def test_gpus_with_the_same_change_share_a_row(kernfit, paths):
    builds = paths([kernel()], [kernel(regs=40), kernel("new")])
    report = kernfit.json("diff", *builds, "--gpu", "a100,a30,rtx-3090")
    assert [(change["change"], change["gpus"]) for change in report["changes"]] == [
        ("worse", ["a100", "a30"]),
        ("changed", ["rtx-3090"]),
        ("added", ["a100", "a30", "rtx-3090"]),
    ]


def local(marker, tag):
    name = f"{marker}{tag}_4_k_cu__Z2goPf"
    return f"{len(name)}{name}"


@pytest.mark.parametrize(
    "symbol",
    [
        lambda tag: f"_ZN{local('_GLOBAL__N__', tag)}4anonEPf",
        lambda tag: f"_Z5typedIN{local('_GLOBAL__N__', tag)}1TEEvT_PS2_",
        lambda tag: f"_Z4eachIN{local('_INTERNAL_', tag)}2opEEvT_",
        lambda tag: f"__nv_static_24__{tag}_4_k_cu__Z2goPf__Z4statPf",
        lambda tag: f"_ZN{local('_GLOBAL__N__', tag)}9000{'x' * 9000}EPf",
    ],
    ids=["namespace", "argument", "internal", "static", "too long to demangle"],
)
def test_hashes_in_names_are_ignored(kernfit, paths, symbol):
    old, new = symbol("a32cc4b5"), symbol("68701710")
    report = kernfit.json("diff", *paths([kernel(old)], [kernel(new, regs=64)]))
    assert kinds(report) == [("worse", new)]


def test_cub_is_the_same_when_an_architecture_is_added(kernfit, paths):
    old, new = (
        f"_ZN3cub{len(space)}{space}4sortEPf"
        for space in ("_V_300200_SM_800", "_V_300200_SM_800_900")
    )
    assert kernfit.json("diff", *paths([kernel(old)], [kernel(new)]))["changes"] == []


def test_hex_digits_in_other_names_count(kernfit, paths):
    report = kernfit.json("diff", *paths([kernel("k_a32cc4b5")], [kernel("k_68701710")]))
    assert [kind for kind, _ in kinds(report)] == ["removed", "added"]


def test_binary_that_has_only_ptx_now(kernfit, tmp_path):
    (tmp_path / "old").write_bytes(fatbin(entry(cubin(["softmax"]))))
    (tmp_path / "new").write_bytes(fatbin(entry(fixture("triton.ptx"), kind=1)))
    assert kinds(kernfit.json("diff", tmp_path / "old", tmp_path / "new")) == [("jit", "softmax")]


def test_text_and_csv(kernfit, paths):
    builds = paths([kernel("=1+1\x1b")], [kernel("=1+1\x1b", regs=64, stack=8)])
    lines = kernfit("diff", *builds).stdout.splitlines()
    assert " ".join(lines[1].split()) == r"worse sm_80 32 -> 64 0 -> 8 256 8 -> 4 64 -> 32 =1+1\x1b"
    assert lines[-1] == "kernels: 1 worse, 0 the same"
    (row,) = csv.DictReader(io.StringIO(kernfit("diff", *builds, "--format", "csv").stdout))
    assert (row["old_regs"], row["new_regs"], row["old_dynamic_smem"]) == ("32", "64", "")
    assert not row["name"].startswith("=")


def test_many_kernels_and_many_namesakes(kernfit, paths):
    """Quadratic work would take minutes."""

    def build(more):
        named = [kernel(f"k{i}", regs=32 + more * (i % 100 == 0)) for i in range(20_000)]
        return [module(*named), module(*(kernel(static_smem=i + more) for i in range(20_000)))]

    old, new = paths(build(0), build(1))
    assert kernfit.json("diff", old, new, "--gpu", "ampere")["summary"]["same"] == 19_800
    report = kernfit.json("check", new, "--baseline", old, "--gpu", "ampere", status=1)
    assert report["kernels_compared"] == 20_001


def test_bad_usage(kernfit, tmp_path):
    assert "two builds" in kernfit("diff", FIXTURES, status=2).stderr
    result = kernfit("diff", tmp_path / "missing", FIXTURES, status=2)
    assert "missing" in result.stderr and not result.stdout
