"""`kernfit run` on programs/frameworks.py, against PyTorch's profiler in a separate run."""

import importlib.util
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROGRAM = [sys.executable, Path(__file__).parent / "programs" / "frameworks.py"]
NEEDS = {"eager": "torch", "graph": "torch", "compile": "triton", "triton": "triton"}
NEEDS |= {"cupy": "cupy", "jax": "jax"}
MODES = ["--time", "--fix", "--touched", "--tune"]


@pytest.fixture(scope="module")
def runs(watch):
    """Starts them all at once, as each spends most of its time importing."""
    if not Path("/dev/nvidiactl").exists() or not importlib.util.find_spec("torch"):
        pytest.skip("no GPU, or no PyTorch")
    with ThreadPoolExecutor((1 + len(MODES)) * len(NEEDS)) as pool:
        started = {}
        for scene in (scene for scene, module in NEEDS.items() if importlib.util.find_spec(module)):
            started[scene] = pool.submit(subprocess.check_output, [*PROGRAM, scene, "--profile"])
            for mode in MODES:
                started[scene, mode] = pool.submit(watch, *PROGRAM, scene, flags=[mode])
        yield started


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scene", NEEDS)
def test_results_and_counts_are_those_of_the_profiled_run(runs, scene, mode):
    if scene not in runs:
        pytest.skip(f"no {NEEDS[scene]}")
    profiled, run = json.loads(runs[scene].result()), runs[scene, mode].result()
    assert json.loads(run.stdout)["digest"] == profiled["digest"]
    report = run.report("--all")
    ours = dict.fromkeys((kernel["name"] for kernel in report["kernels"]), 0)
    for kernel in report["kernels"]:
        ours[kernel["name"]] += kernel["count"]
    assert sorted(ours.values()) == sorted(profiled["kernels"].values())
    lines = map(json.loads, run.traces[0].read_text().splitlines())
    assert [line for line in lines if "timed" in line and line["timed"] != line["count"]] == []
    assert all(kernel["barriers"] is not None for kernel in report["kernels"])
    assert run.codes("error") == []
    assert "model-disagrees" not in run.codes("note")
