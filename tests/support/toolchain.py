"""The compilers and settings of the build tree under test, for tests that build programs."""

import os
import re
import subprocess

from conftest import BUILD, ROOT

CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))


def is_on(name):
    value = CACHE.get(name, "").upper()
    return value not in ("", "0", "OFF", "NO", "FALSE") and not value.endswith("NOTFOUND")


CMAKE = CACHE["CMAKE_COMMAND"]
CC = CACHE["CMAKE_C_COMPILER"]
CXX = CACHE["CMAKE_CXX_COMPILER"]
NVCC = (
    CACHE["CMAKE_CUDA_COMPILER"] if is_on("KERNFIT_CUDA") and is_on("CMAKE_CUDA_COMPILER") else None
)
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined"] if is_on("KERNFIT_SANITIZE") else []


def run(*command, env=None, status=(0,), **options):
    """Returns what the command printed, and asserts its exit status."""
    result = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        **{"timeout": 800, **options},
    )
    assert status is None or result.returncode in status, f"{command}\n{result.stdout}"
    return result.stdout


def python_environment():
    """What lets Python import the checkout's package, over the build tree's library."""
    env = {"PYTHONPATH": ROOT / "python", "KERNFIT_LIBRARY": BUILD / "lib" / "libkernfit.so"}
    if SANITIZERS:
        # The sanitizer's runtime must come first in a process, and needs libstdc++ there for the
        # exceptions of extension modules. The interpreter itself leaks at exit.
        runtimes = [
            run(CC, f"-print-file-name={name}").strip() for name in ("libasan.so", "libstdc++.so")
        ]
        env.update(
            LD_PRELOAD=" ".join(runtimes), ASAN_OPTIONS="detect_leaks=0", PYTHONMALLOC="malloc"
        )
    return env
