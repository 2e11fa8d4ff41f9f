"""`explain`, beyond users' cases: the driver's errors, the output, and bad usage."""

import os
import subprocess

import pytest
from support.terminal import on_terminal

H100 = "--gpu h100-sxm --regs 32"
HEAVY = "--gpu h100-sxm --regs 96 --block 1024"
KEYS = {
    *("schema", "launchable", "error", "block", "grid", "dynamic_smem", "opt_in"),
    *("carveout_percent", "carveout_bytes", "blocks_per_sm", "max_cooperative_blocks"),
    *("max_threads", "max_clusters", "limiters", "findings"),
}


def codes(result):
    return [finding["code"] for finding in result["findings"]]


# Each was launched on an H200.
@pytest.mark.parametrize(
    ("launch", "error"),
    [
        (f"{H100} --block 1025 --grid 1 --cooperative", 1),
        (f"{H100} --block 257 --max-threads 256 --grid 1 --cooperative", 1),
        (f"{H100} --block 32 --dynamic-smem 300000 --grid 1 --cooperative", 720),
        (f"{H100} --block 32 --dynamic-smem 60000 --grid 3 --cluster 2", 912),
        (f"{H100} --block 32 --dynamic-smem 60000 --grid 16 --cluster 16", 912),
        (f"{H100} --block 32 --dynamic-smem 60000 --grid 2 --cluster 2", 1),
        (f"{H100} --block 1025 --grid 3 --cluster 2", 1),
        (f"{H100} --block 32 --grid 100001 --cluster 2 --cooperative", 912),
        (f"{H100} --block 32 --grid 2 --cluster 2,0,1", 912),
        (f"{H100} --block 32 --grid 4,4,2 --cluster 2,2,2", 0),
        (f"{H100} --block 32 --grid 4,3,2 --cluster 2,2,2", 912),
        (f"{H100} --block 32 --grid 8,2 --cluster 2,2 --cluster-dims 4", 912),
        (f"{H100} --block 32 --grid 981 --cluster 3 --cooperative", 0),
        (f"{H100} --block 32 --grid 984 --cluster 3 --cooperative", 720),
        (f"{H100} --block 1 --stack 530000", 1),
        (f"{H100} --block 32 --static-smem 80000 --dynamic-smem 152448", 0),
        (f"{H100} --block 32 --static-smem 80000 --dynamic-smem 152449", 1),
        (f"{H100} --block 32 --static-smem 80000 --dynamic-smem 17 --opt-in 16", 1),
        (f"{HEAVY} --grid 3 --cluster 2", 912),
        (f"{HEAVY} --grid 2 --cluster 2", 701),
        (f"{HEAVY} --grid 2 --cluster 2 --cooperative", 720),
        (f"{HEAVY} --grid 17 --cluster 17 --non-portable-cluster", 701),
    ],
)
def test_the_error_is_the_drivers(explain, launch, error):
    assert explain(launch, int(error != 0))["error"] == error


def test_a_refused_launch_reports_every_limit_broken(explain):
    result = explain(f"{HEAVY} --grid 1,65536 --dynamic-smem 60000", 1)
    assert codes(result) == ["grid-too-large", "smem-needs-opt-in", "block-registers"]
    assert result.keys() >= KEYS
    assert (result["max_threads"], result["blocks_per_sm"]) == (640, 0)


@pytest.mark.parametrize(
    ("launch", "code", "limit"),
    [
        (f"{H100} --block 1024 --grid 33", "idle-sms", 132),
        (f"{H100} --block 100", "partial-warp", 128),
        ("--gpu h100-sxm --regs 33 --block 256", "registers-over-step", 32),
        (f"{H100} --block 64 --barriers 16", "barrier-limit", 2),
        (f"{H100} --block 64 --dynamic-smem 12 --carveout 7", "carveout-larger", 16384),
        (f"{H100} --block 256 --static-smem 28200", "smem-over-step", 28160),
        ("--gpu b200 --regs 32 --block 128 --cluster 8", "clusters-at-most", None),
        (
            "--gpu a100 --regs 32 --block 64 --dynamic-smem 12 --carveout 7",
            "inferred-carveout",
            None,
        ),
    ],
)
def test_waste_and_caveats(explain, launch, code, limit):
    result = explain(launch)
    assert result["findings"][codes(result).index(code)]["limit"] == limit


def test_a_good_launch_has_no_findings(explain):
    assert codes(explain(f"{H100} --block 256 --grid 105600")) == []


def test_what_is_unknown_is_null(explain):
    result = explain("--gpu sm_86 --regs 32 --block 128")
    assert result["grid"] is result["max_cooperative_blocks"] is result["max_clusters"] is None


@pytest.mark.parametrize("size", ["49152", "48K", "48KB", "48KiB", "48k", "48 KB", "0.046875M"])
def test_sizes(kernfit, size):
    result = kernfit.json("explain", *H100.split(), "--block=32", "--dynamic-smem", size)
    assert result["dynamic_smem"] == 49152


@pytest.mark.parametrize("block", ["16,8", "16x8", "16, 8, 1"])
def test_dimensions(kernfit, block):
    assert kernfit.json("explain", *H100.split(), "--block", block)["block"] == [16, 8, 1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (H100, "--block"),
        ("--gpu h100-sxm --block 32 --kernel blur", "PATH"),
        ("--gpu h1000 --regs 32 --block 32", "h1000"),
        ("--gpu sm_86 --regs 32 --block 32 --grid 9 --cooperative", "--sms"),
        (f"{H100} --block 1,024", "thousands"),
        (f"{H100} --block 0x20", "0x20"),
        (f"{H100} --block -32", "-32"),
        (f"{H100} --block 1,1,1,1", "1,1,1,1"),
        (f"{H100} --block 32 --grid 4294967296", "4294967296"),
        (f"{H100} --block 32 --dynamic-smem 49.152", "49.152"),
        (f"{H100} --block 32 --dynamic-smem 48Q", "48Q"),
        (f"{H100} --block 32 --carveout 101", "101"),
        (f"{H100} --block 32 --barriers 17", "17"),
        (f"{H100} --block 32 --format yaml", "yaml"),
        (f"{H100} --block 32 --coop", "--cooperative"),
        (f"{H100} --block 32 --bogus", "--bogus"),
        (f"{H100} --block", "needs a value"),
        (f"{H100} --block 32 --gpu a100", "one --gpu"),
        (f"{H100} --block 32 some.cubin", "some.cubin"),
        ("--gpu a100 --block 32 missing.cubin", "missing.cubin"),
    ],
)
def test_bad_usage_names_its_cause(kernfit, line, cause):
    result = kernfit("explain", *line.split(), status=2)
    assert (result.stdout, cause in result.stderr) == ("", True)


def test_control_characters_stay_text(kernfit):
    assert "\\x1b[2J" in kernfit("explain", "--gpu", "\x1b[2J", status=2).stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_obeys_no_color(kernfit, no_color, coloured):
    shown = on_terminal(kernfit.path, "explain", *HEAVY.split(), env={"NO_COLOR": no_color})
    assert "error" in shown
    assert ("\x1b[" in shown) == coloured


def test_a_full_disk_is_an_error(kernfit):
    with open("/dev/full", "w") as full:
        assert subprocess.run([kernfit.path, "gpus"], stdout=full, check=False).returncode == 2


def test_gpus_lists_the_catalogue(kernfit):
    gpus = {gpu["name"]: gpu for gpu in kernfit.json("gpus")["gpus"]}
    assert (gpus["rtx-3090"]["sms"], gpus["rtx-3090"]["limits"]) == (82, "documented")
    assert gpus["h100-sxm"]["limits"] == "measured"
    assert "rtx-3090" in kernfit("gpus").stdout


@pytest.mark.parametrize("command", ["explain", "plan"])
def test_k_is_short_for_kernel(kernfit, root, command):
    line = (command, root / "examples/demo/kernels.fatbin", "--gpu", "a100", "--block", "256")
    assert kernfit.json(*line, "-k", "blur") == kernfit.json(*line, "--kernel", "blur")


def test_a_code_is_explained(kernfit):
    assert kernfit("explain", "l1-lost").stdout.startswith("l1-lost: The carve-out is ")
    found = kernfit.json("explain", "grid-hangs")
    assert (found["severity"], found["class"], found["about"]) == ("error", "launch", "launch")
    assert "neither a file nor the code" in kernfit("explain", "l1-lots", status=2).stderr


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_a_closed_pipe_is_reported_where_its_signal_is_ignored(kernfit, form):
    reader, writer = os.pipe()
    os.close(reader)
    command = [kernfit.path, "explain", *HEAVY.split(), "--format", form]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, restore_signals=False)
    os.close(writer)
    assert result.returncode == 2 and b"can't write the output" in result.stderr
