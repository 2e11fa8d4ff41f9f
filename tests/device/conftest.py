"""portable.cu as each compiler builds it. A compiler that is not installed skips its tests."""

import ctypes
import functools
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("portable.cu")
FLAGS = ["-std=c++17", f"-I{SOURCE.parents[2] / 'include'}", f"-I{SOURCE.parent}"]
# CUDA 13 dropped everything before sm_75, so older targets use CUDA 12 from PyPI.
CUDA_12 = Path(sysconfig.get_path("purelib")) / "nvidia"


def need(tool):
    return shutil.which(tool) or pytest.skip(f"no {tool}")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def nvcc(ptx, arch, option):
    run(need("nvcc"), *FLAGS, option, f"-arch=sm_{arch}", "-ptx", SOURCE, "-o", ptx)


def clang(ptx, arch, option):
    target = ["--cuda-device-only", f"--cuda-gpu-arch=sm_{arch}", "-nocudainc", "-nocudalib"]
    # With no toolkit to ask, clang would assume a PTX version from before shfl.sync.
    target += ["--cuda-path=/nonexistent", "-Xclang", "-target-feature", "-Xclang", "+ptx70"]
    run(need("clang++"), *FLAGS, *target, option, "-Wall", "-Wextra", "-S", SOURCE, "-o", ptx)


def nvrtc(ptx, arch, option):
    if arch < 75:
        path = CUDA_12 / "cuda_nvrtc/lib/libnvrtc.so.12"
    else:
        path = Path(need("nvcc")).resolve().parents[1] / "lib64/libnvrtc.so"
    if not path.exists():
        pytest.skip(f"no {path}")
    library = ctypes.CDLL(str(path))
    program = ctypes.c_void_p()
    library.nvrtcCreateProgram(ctypes.byref(program), SOURCE.read_bytes(), None, 0, None, None)

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(library, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    flags = [*FLAGS, option, f"-arch=compute_{arch}"]
    options = [os.fsencode(flag) for flag in flags]
    array = (ctypes.c_char_p * len(options))(*options)
    status = library.nvrtcCompileProgram(program, len(array), array)
    log = [line for line in fetch("ProgramLog").splitlines() if "are deprecated" not in line]
    assert (status, log) == (0, [])
    ptx.write_text(fetch("PTX"))


BUILDS = [
    (nvcc, 75, "-O3"),
    (nvcc, 90, "-G"),
    (clang, 50, "-O0"),
    (clang, 50, "-O2"),
    (clang, 86, "-O0"),
    (clang, 86, "-O1"),
    (clang, 86, "-O3"),
    (nvrtc, 50, "--dopt=on"),
    (nvrtc, 90, "--dopt=on"),
]


class Portable:
    def __init__(self, folder, compiler, arch, option):
        self.arch, self.option, self.ptx = arch, option, folder / "portable.ptx"
        compiler(self.ptx, arch, option)

    @functools.cached_property
    def cubin(self):
        ptxas = need(CUDA_12 / "cuda_nvcc/bin/ptxas" if self.arch < 75 else "ptxas")
        level = {"-O0": ["-O0"], "-G": ["-g", "-O0"]}.get(self.option, [])
        path = self.ptx.with_suffix(".cubin")
        run(ptxas, f"-arch=sm_{self.arch}", *level, self.ptx, "-o", path)
        return path


@pytest.fixture(params=BUILDS, ids=lambda b: f"{b[0].__name__}-sm_{b[1]}{b[2]}")
def portable(request, tmp_path):
    return Portable(tmp_path, *request.param)
