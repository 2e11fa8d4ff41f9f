"""`plan`: each step of its order, and the code that it emits."""

import shutil
import subprocess
from pathlib import Path

import pytest

H100 = "--gpu h100-sxm --regs 32"


def codes(result):
    return {finding["code"] for finding in result["findings"]}


@pytest.mark.parametrize(
    ("wishes", "block", "grid"),
    [
        ("", 128, 2112),
        ("--prefer largest", 1024, 264),
        ("--max-threads 100", 100, 2112),
        ("--items 1000000", 128, 7813),
        ("--items 1e6 --grid-stride", 128, 2112),
        ("--items 1000000 --cooperative", 128, 2112),
        ("--items 10000", 64, 157),
        ("--items 10000 --min-block 128", 128, 79),
        ("--items 5", 32, 1),
        ("--items 1099511627776", 1024, 1 << 30),
        ("--reserve-sms 32", 128, 1600),
        ("--cluster 8", 256, 992),
        ("--cluster 8 --items 1000000", 256, 3912),
        ("--smem-per-thread 200", 384, 396),
        ("--smem-per-thread 3000", 64, 132),
        ("--blocks-per-sm 32 --min-block 32", 64, 4224),
        ("--group-width 7 --items 100000", 128, 6250),
        ("--group-width 48 --items 100000", 288, 16667),
    ],
)
def test_block_and_grid(plan, wishes, block, grid):
    result = plan(f"{H100} {wishes}")
    assert (result["block"], result["grid"]) == ([block, 1, 1], [grid, 1, 1])
    assert result["launchable"]


def test_more_items_than_x_can_hold(plan):
    result = plan(f"{H100} --items {1 << 50}")
    x, y, z = result["grid"]
    assert x < 1 << 31 and x * y * z * result["block"][0] >= 1 << 50
    assert "grid-not-flat" in codes(result)


def test_the_carveout_fits_the_blocks_that_come(plan):
    result = plan(f"{H100} --block 128 --items {128 * 132} --dynamic-smem 18432")
    assert (result["carveout_percent"], result["carveout_bytes"]) == (0, 32768)


def test_the_opt_in_is_only_what_is_needed(plan):
    assert plan(f"{H100} --dynamic-smem 48K")["opt_in"] is None
    assert plan(f"{H100} --dynamic-smem 48K --static-smem 4")["opt_in"] == 49152


def test_a_cap_says_what_it_rests_on_and_costs(plan):
    hinted = plan(f"{H100} --block 128 --max-blocks-per-sm 2")
    assert (hinted["blocks_per_sm"], hinted["carveout_bytes"]) == (2, 8192)
    assert codes(hinted) == {"residency-capped", "cap-rests-on-carveout"}
    padded = plan(f"{H100} --block 128 --max-blocks-per-sm 2 --carveout default")
    assert (padded["blocks_per_sm"], padded["dynamic_smem"]) == (2, 76801)
    (cost,) = padded["findings"]
    assert cost["value"] == (164 - 16) * 1024


def test_a_resident_grid_of_clusters_does_not_trust_a_bound(plan):
    result = plan("--gpu b200 --regs 32 --cluster 8 --cooperative")
    assert result["grid"][0] * 2 == result["max_cooperative_blocks"]
    assert "clusters-halved" in codes(result)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{H100} --blocks-per-sm 32", "--min-block"),
        (f"{H100} --blocks-per-sm 4 --max-blocks-per-sm 2", "at least 4"),
        (f"{H100} --dynamic-smem 228K", "232448"),
        (f"{H100} --block 2048", "2048"),
        (f"{H100} --cluster 17", "17"),
        (f"{H100} --reserve-sms 132", "132"),
        (f"{H100} --min-block 512 --max-block 256", "512"),
        ("--gpu a100 --regs 32 --cluster 2", "no clusters"),
        ("--gpu gtx-980 --regs 32 --cooperative", "no cooperative"),
        ("--gpu gtx-980 --regs 32 --block 32 --max-blocks-per-sm 1", "no amount"),
    ],
)
def test_no_plan_says_why(kernfit, line, cause):
    assert cause in kernfit("plan", *line.split(), status=1).stdout


def test_a_grid_that_needs_an_sm_count_asks_for_one(kernfit, plan):
    assert plan("--gpu sm_86 --regs 32")["grid"] is None
    assert plan("--gpu sm_86 --regs 32 --items 1280")["grid"] == [10, 1, 1]
    result = kernfit("plan", "--gpu=sm_86", "--regs=32", "--cooperative", status=2)
    assert "--sms" in result.stderr


def test_a_kernel_in_a_binary(plan, root):
    result = plan(f"{root}/examples/demo/kernels.fatbin --kernel blur --gpu rtx-4090")
    assert result["kernel"]["name"] == "blur"
    assert result["limiters"] == ["registers"]


@pytest.mark.parametrize(
    ("wishes", "call"),
    [
        ("--items 1000", "cudaLaunchKernel("),
        ("--items 0", "cudaSuccess"),
        ("--cooperative --block 768 --dynamic-smem max", "cudaLaunchCooperativeKernel("),
        ("--cooperative --cluster 16 --dynamic-smem 1K", "NonPortableClusterSizeAllowed, 1"),
    ],
)
def test_emitted_code_compiles_as_c_and_cpp(kernfit, wishes, call):
    code = kernfit("plan", *f"{H100} {wishes} --emit c".split()).stdout
    assert call in code
    nvcc = shutil.which("nvcc")
    if not nvcc:
        pytest.skip("no CUDA headers")
    include = Path(nvcc).resolve().parent.parent / "include"
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-isystem", include]
    for language in ("c", "c++"):
        subprocess.run(["cc", *flags, "-x", language, "-"], input=code, text=True, check=True)
