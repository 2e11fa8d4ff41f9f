"""Runs the manual's Python examples that need a GPU."""

import sys

import pytest
from fences import FENCES, skip_without_imports
from support.toolchain import BUILD, PYTHON_ENVIRONMENT, run

EXAMPLES = [fence for fence in FENCES if fence.language == "python" and fence.needs_gpu]


@pytest.mark.parametrize("fence", EXAMPLES, ids=str)
def test_example(fence, tmp_path):
    answer = run(BUILD / "bin" / "kernfit", "plan", "--regs", 32, "--gpu", "cuda:0", status=None)
    if answer.startswith("kernfit:"):
        pytest.skip(answer)
    skip_without_imports(fence)
    source = tmp_path / "example.py"
    source.write_text(fence.text, encoding="utf-8")
    run(sys.executable, source, env={**PYTHON_ENVIRONMENT, "KERNFIT_CACHE": tmp_path})
