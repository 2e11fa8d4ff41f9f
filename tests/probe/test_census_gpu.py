"""On a GPU: a census with a fresh seed, which a failure prints."""

import pytest


def test_the_model_fits_a_fresh_census(kernfit, tmp_path):
    path = tmp_path / "gpu.json"
    result = kernfit("probe", "--census", "-o", path, status=None)
    if "no NVIDIA driver" in result.stderr or "no usable GPU" in result.stderr:
        pytest.skip("no GPU")
    assert result.returncode == 0, result.stdout + result.stderr
    assert kernfit("probe", "--replay", path).stdout == result.stdout
    question = ["explain", "--regs", 40, "--block", 96, "--barriers", 7, "--gpu"]
    live = kernfit.json(*question, "cuda:0")
    assert kernfit.json(*question, path)["blocks_per_sm"] == live["blocks_per_sm"]
