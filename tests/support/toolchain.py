"""The compilers and settings of the build tree under test, for tests that build programs."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERNFIT_BUILD", ROOT / "build"))
_CACHE_TEXT = "".join(path.read_text() for path in BUILD.glob("CMakeCache.txt"))
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", _CACHE_TEXT, re.MULTILINE))


def is_on(name):
    value = CACHE.get(name, "").upper()
    return value not in ("", "0", "OFF", "NO", "FALSE") and not value.endswith("NOTFOUND")


CMAKE = CACHE.get("CMAKE_COMMAND", "cmake")
CC = CACHE.get("CMAKE_C_COMPILER", "cc")
CXX = CACHE.get("CMAKE_CXX_COMPILER", "c++")
NVCC = is_on("KERNFIT_CUDA") and is_on("CMAKE_CUDA_COMPILER") and CACHE["CMAKE_CUDA_COMPILER"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined"] if is_on("KERNFIT_SANITIZE") else []

# Lets Python import the checkout's package, over the build tree's library, even a sanitized one.
PYTHON_ENVIRONMENT = {
    "PYTHONPATH": ROOT / "python",
    "KERNFIT_LIBRARY": BUILD / "lib" / "libkernfit.so",
    "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
}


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
