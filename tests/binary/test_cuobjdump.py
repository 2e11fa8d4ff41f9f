"""cuobjdump as the oracle: on the fixtures, and on the toolkit's libraries where there are any."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest
from compare_cuobjdump import compare

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
PLACES = [TOOLKIT / "bin", Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"]
CUOBJDUMP = shutil.which("cuobjdump", path=os.pathsep.join(map(str, PLACES)))
FIXTURES = ["host.elf", "linked.elf", "unlinked.elf", "old_sm_90a.cubin", "zstd.fatbin"]
LIBRARIES = ["libcublas.so", "libcusparse.so", "libcudadevrt.a"]


@pytest.mark.skipif(not CUOBJDUMP, reason="no cuobjdump")
@pytest.mark.parametrize("name", FIXTURES + LIBRARIES)
def test_every_kernel_agrees(kernfit, root, tmp_path, name):
    path = (TOOLKIT / "lib64" if name in LIBRARIES else root / "tests/fixtures") / name
    if not path.exists():
        pytest.skip(f"no {path}")
    sections, problems = compare(kernfit.path, CUOBJDUMP, path, tmp_path)
    assert sum(sections.values()) > 0
    assert problems == []
