"""The CMake function, in a project whose library embeds a cubin."""

import json

from cli.containers import cubin, entry, fatbin
from support.toolchain import CC, CMAKE, run

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(mine C)
enable_testing()
include("${MODULE}")
add_library(mine SHARED mine.c)
kernfit_check(mine GPUS h100-sxm h200 BASELINE "base line.json" PROJECT kernfit.json TEST)
"""


def write_source(folder, regs):
    code = ",".join(map(str, fatbin(entry(cubin(["blur"], regs=regs)))))
    place = '__attribute__((section(".nv_fatbin"), aligned(8)))'
    (folder / "mine.c").write_text(f"{place} const unsigned char code[] = {{{code}}};\n")


def test_baseline_and_check_targets(kernfit, root, tmp_path):
    source, build = tmp_path / "my source", tmp_path / "build"
    source.mkdir()
    (source / "CMakeLists.txt").write_text(PROJECT)
    (source / "kernfit.json").write_text('{"schema": 1}')
    write_source(source, regs=41)
    module = root / "cmake/KernfitCheck.cmake"
    settings = [f"-DMODULE={module}", f"-DKERNFIT_EXECUTABLE={kernfit.path}"]
    run(CMAKE, "-S", source, "-B", build, f"-DCMAKE_C_COMPILER={CC}", *settings)

    def make(target, passes=True):
        return run(CMAKE, "--build", build, "--target", target, status=(0,) if passes else (1, 2))

    make("mine_kernfit_baseline")
    (listed,) = json.loads((source / "base line.json").read_text())["kernels"]
    assert (listed["regs"], listed["file"]) == (41, "libmine.so")
    write_source(source, regs=43)
    assert "passed: 1 kernel on 2 GPUs, 1 in the baseline" in make("mine_kernfit")
    make("test")
    write_source(source, regs=64)
    assert "registers 41 -> 64" in make("mine_kernfit", passes=False)
    assert "mine_kernfit" in make("test", passes=False)
