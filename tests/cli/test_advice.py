"""Advice that holds: launches whose first advice broke them, or blamed the wrong thing."""

import pytest


def finding(result, code):
    return next(each for each in result["findings"] if each["code"] == code)


def codes(result):
    return {each["code"] for each in result["findings"]}


def options(fix):
    """A fix as the command's options, which override earlier ones."""
    names = {"carveout_percent": "carveout"}
    return " ".join(
        f"--{names.get(key, key).replace('_', '-')}="
        + (",".join(map(str, value)) if isinstance(value, list) else str(value))
        for key, value in fix.items()
    )


def waves(result):
    x, y, z = result["grid"] or (0, 0, 0)
    return -(-x * y * z // result["resident_blocks"])


@pytest.mark.parametrize(
    ("line", "code", "fix"),
    [
        (
            "--gpu a100 --regs 64 --block 1024 --grid 64 --cooperative",
            "idle-sms",
            {"block": [128, 1, 1], "grid": [512, 1, 1]},
        ),
        (
            "--gpu h100 --regs 32 --max-threads 100 --block 100",
            "partial-warp",
            {"block": [64, 1, 1]},
        ),
        (
            "--gpu v100 --regs 32 --block 64 --static-smem 3072 --carveout 0",
            "carveout-too-small",
            {"carveout_percent": -1},
        ),
        (
            "--gpu h100 --regs 32 --block 4,4 --grid 512,512",
            "block-size",
            {"block": [16, 16, 1], "grid": [128, 128, 1]},
        ),
        ("--gpu rtx-3090 --regs 65 --block 256", "registers-over-step", {"regs": 64}),
        ("--gpu h100 --regs 32 --block 1024 --grid 270", "thin-last-wave", {"grid": [264, 1, 1]}),
    ],
)
def test_a_fix_removes_its_finding(explain, line, code, fix):
    before = explain(line)
    assert finding(before, code)["fix"] == fix
    after = explain(f"{line} {options(fix)}")
    assert code not in codes(after) and waves(after) <= waves(before)


def test_one_fix_mends_every_error(explain):
    line = "--gpu l4 --regs 96 --block 32,32 --grid 10,10 --dynamic-smem 60K"
    errors = explain(line, status=1)["findings"]
    fix = {"block": [32, 16, 1], "grid": [10, 20, 1], "opt_in": 61440}
    assert [each["fix"] for each in errors] == [fix, fix]
    assert explain(f"{line} {options(fix)}")["launchable"]


@pytest.mark.parametrize(
    "line",
    [
        "--gpu h100 --regs 32 --block 1024 --grid 112 --cluster 8 --dynamic-smem 200K --opt-in max",
        "--gpu a100 --regs 32 --block 1024 --grid 64 --dynamic-smem 99K --opt-in max --cooperative",
        "--gpu h100 --regs 32 --block 256 --grid 16",
    ],
)
def test_no_block_is_advised_that_adds_a_wave_or_is_tiny(explain, line):
    idle = finding(explain(line), "idle-sms")
    assert (idle["severity"], idle["fix"]) == ("note", None) and "blocks of" not in idle["help"]


@pytest.mark.parametrize(("block", "grid"), [(128, 79), (256, 118), (512, 100)])
def test_no_block_is_advised_that_leaves_the_busiest_sm_as_it_is(explain, block, grid):
    idle = finding(explain(f"--gpu h100 --regs 32 --block {block} --grid {grid}"), "idle-sms")
    assert (idle["severity"], idle["fix"]) == ("note", None)


def test_advice_on_blocks_says_what_it_assumes(explain):
    idle = finding(explain("--gpu h100 --regs 32 --block 1024 --grid 40"), "idle-sms")
    assert idle["severity"] == "warning" and "if each thread finds its item" in idle["help"]


def test_a_small_carveout_alone_is_blamed(explain):
    result = explain("--gpu v100 --regs 32 --block 64 --static-smem 3072 --carveout 0")
    small = finding(result, "carveout-too-small")
    assert (small["value"], small["limit"]) == (2, 32)
    assert not codes(result) & {"smem-over-step", "block-size"}


def test_a_thin_wave_does_not_speak_of_hangs(explain):
    thin = finding(explain("--gpu h100 --regs 32 --block 1024 --grid 270"), "thin-last-wave")
    assert "hang" not in thin["help"]


@pytest.mark.parametrize("arch", ["8.9", "12.0"])
def test_one_barrier_is_not_blamed_for_the_block_cap(kernfit, arch):
    text = kernfit("explain", "--gpu", arch, "--regs", "32", "--block", "32").stdout
    assert "limited by the SM's cap on blocks" in text


def test_a_stack_counts_above_what_is_reserved_anyway(explain):
    line = "--gpu h100 --regs 32 --block 256 --stack"
    little = finding(explain(f"{line} 1040"), "stack-memory")
    assert little["severity"] == "note" and "takes 4 MiB" in little["message"]
    within = explain(f"{line} 800")
    assert (within["stack_memory"], within["stack_memory_extra"]) == (800 * 2048 * 132, 0)
    assert within["findings"] == []


def test_a_grid_that_looks_like_one_number_gets_a_word(kernfit):
    line = ("explain", "--gpu", "h100", "--regs", "32", "--block", "256", "--grid")
    result = kernfit(*line, "65,536")
    assert "grid 65 x 536" in result.stdout and "read as 65x536" in result.stderr
    assert kernfit(*line, "120,68").stderr == kernfit(*line, "65x536").stderr == ""


def test_no_plan_names_the_option_that_helps(plan):
    advice = finding(plan("--gpu a10 --regs 32 --block 1024 --blocks-per-sm 3", 1), "no-plan")
    assert "512 threads (--block)" in advice["help"]


def test_the_least_block_is_tried_as_it_is(plan):
    assert plan("--gpu h100 --regs 32 --min-block 100 --smem-per-thread 2K")["block"] == [100, 1, 1]


def test_a_plan_advises_no_block_that_would_need_other_shared_memory(plan):
    findings = plan("--gpu h100 --regs 32 --min-block 100 --smem-per-thread 2K")["findings"]
    assert [(each["code"], each["fix"]) for each in findings] == [("partial-warp", None)]
