"""kernfit.exe under Wine gives the bytes that Linux's command gives."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.terminal import on_terminal
from support.toolchain import BUILD, ROOT
from support.wine import WINE, windows_path, wine

LINUX_BUILD = Path(os.environ.get("KERNFIT_LINUX_BUILD", ROOT / "build"))
LINUX = LINUX_BUILD / "bin/kernfit"
WINDOWS = BUILD / "bin/kernfit.exe"
FAKE_DRIVER = "tests/driver/fake_driver/580"

DEMO = "内核/démo🚀.fatbin"
# Each line, with the formats that it is run in.
COMMANDS = {
    "--version": "",
    "help explain": "",
    "gpus": "text json csv",
    "explain --regs 72 --block 1024 --gpu a100-sxm": "text json html",
    "explain --regs 40 --block 96 --grid 5000 --cooperative --gpu h200.json": "text json",
    f"explain {DEMO} --kernel blur --gpu rtx-4090 --block 32,32": "text json html",
    "explain grid-hangs": "text",
    "explain --regs 32 --block 32 --gpu rtx-4099": "text",
    "plan --regs 32 --items 5000000000 --grid-stride --gpu h100-sxm": "text json",
    f"plan {DEMO} --kernel b*r --gpu t4 --extent 1920,1080": "text json html",
    f"inspect {DEMO}": "text json csv html",
    "inspect 内核 --gpu l4": "text json csv html",
    "inspect 内核/ --lines": "text gcc",
    "inspect 轮子.whl": "text json",
    "inspect 没有.so": "text",
    "check 内核 轮子.whl --gpu datacenter": "text json sarif html",
    "check version1/kernels.fatbin --project version1/project.json --gpu l4": "text sarif",
    "check version1/kernels.fatbin --baseline utf16.json --gpu a100-sxm": "text json",
    f"diff version1/listing.json {DEMO} --gpu h100-sxm": "text json html",
    "diff 内核/fixtures/lz4.fatbin 内核/fixtures/linked.elf --gpu h100-sxm": "text json",
    "doctor 环境 --gpu v100-sxm2,h100-sxm --driver 12.8": "text json html",
    "diff 痕迹/table-read.kftrace 痕迹/fixed.kftrace": "text json",
    "report 痕迹": "text json html",
    "report 痕迹/workload.kftrace --gpu t4": "text json",
    "probe --replay h200.json": "text json",
    "cache list": "text json",
    "cache show --kernel *": "text",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands") / "é 文"
    shutil.copytree(ROOT / "tests/fixtures", folder / "内核/fixtures")
    shutil.copytree(ROOT / "tests/stored/version1", folder / "version1")
    shutil.copytree(ROOT / "tests/audit/data", folder / "痕迹")
    shutil.copytree(folder / "version1/cache", folder / "缓存")
    shutil.copy(ROOT / "examples/demo/kernels.fatbin", folder / DEMO)
    shutil.copy(ROOT / "gpus/h200.json", folder)
    listing = (folder / "version1/listing.json").read_text()
    (folder / "utf16.json").write_text(listing.replace("\n", "\r\n"), encoding="utf-16")
    with zipfile.ZipFile(folder / "轮子.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(ROOT / "tests/fixtures/host.elf", "包/lib.so")
    site = folder / "环境/Lib/site-packages"
    (site / "ours-1.0.dist-info").mkdir(parents=True)
    (site / "ours-1.0.dist-info/RECORD").write_text("核.pyd,,\r\n", encoding="utf-8")
    shutil.copy(ROOT / "tests/fixtures/host.elf", site / "核.pyd")
    return folder


def outcome(process):
    return process.returncode, process.stdout.decode(), process.stderr.decode()


def on_linux(folder, *words, **env):
    env = {**os.environ, "KERNFIT_CACHE": "缓存", **env}
    return outcome(subprocess.run([LINUX, *words], capture_output=True, cwd=folder, env=env))


def on_windows(folder, *words, program=WINDOWS, **env):
    env = {"KERNFIT_CACHE": "缓存", **env}
    return outcome(wine(program, *words, cwd=folder, env=env, status=None))


@pytest.mark.parametrize(
    "line",
    [
        line if name == "text" else f"{line} --format {name}"
        for line, formats in COMMANDS.items()
        for name in formats.split() or ["text"]
    ],
)
def test_the_same_output(folder, line):
    expected = on_linux(folder, *line.split())
    assert (expected[0] == 2) == ("4099" in line or "没有" in line), expected[2]
    assert on_windows(folder, *line.split()) == expected


def test_every_offline_command_is_compared(folder):
    """`sweep` needs NVIDIA's compiler, and is among the tests of the wheels."""
    listed = set(re.findall(r"^  ([a-z]+)  ", on_windows(folder, "--help")[1], re.MULTILINE))
    assert "plan" in listed
    assert listed - {line.split()[0] for line in COMMANDS} <= {"run", "sweep"}


def test_backslashes_are_slashes(folder):
    words = ("check", "--gpu", "datacenter", "--format", "json")
    assert on_windows(folder, *words, "内核\\fixtures\\") == on_linux(
        folder, *words, "内核/fixtures/"
    )


def test_sarif_names_a_drive_by_a_file_uri(folder):
    path = windows_path(folder / "内核/fixtures/sm_90a.cubin")
    report = json.loads(on_windows(folder, "check", path, "--gpu", "t4", "--format", "sarif")[1])
    (place,) = report["runs"][0]["results"][0]["locations"]
    uri = (folder / "内核/fixtures/sm_90a.cubin").as_uri().replace("file://", "file:///Z:")
    assert place["physicalLocation"]["artifactLocation"]["uri"] == uri


def test_the_cache_is_in_local_app_data(folder, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    shutil.copytree(folder / "缓存", folder / "local/kernfit")
    # Wine sets this variable itself as it starts a program.
    (folder / "local.bat").write_text(f'@set LOCALAPPDATA=local\n@"{windows_path(WINDOWS)}" %*\n')
    words = ("/c", "local.bat", "cache", "--format", "csv")
    listed = on_windows(folder, *words, program="cmd", KERNFIT_CACHE="")
    assert listed == on_linux(folder, "cache", "--format", "csv")
    assert listed[1].count("\n") > 1


def test_run_says_that_it_needs_linux(folder):
    status, _, message = on_windows(folder, "run", "--time", "--", "python")
    assert status == 2
    assert "needs Linux" in message


def test_without_a_driver(folder):
    status, _, message = on_windows(folder, "probe")
    assert status == 2
    assert "no NVIDIA driver: nvcuda.dll" in message


@pytest.mark.parametrize(
    "line",
    [
        "explain --regs 64 --block 256 --gpu cuda:0",
        "doctor 环境 --gpu cuda:1",
        f"plan {DEMO} --kernel blur --gpu cuda:1 --items 99999 --format json",
    ],
)
def test_a_live_gpu(folder, tmp_path, line):
    shutil.copy(BUILD / FAKE_DRIVER / "nvcuda.dll", tmp_path)
    program = shutil.copy(WINDOWS, tmp_path)
    expected = on_linux(folder, *line.split(), LD_LIBRARY_PATH=LINUX_BUILD / FAKE_DRIVER)
    assert "Fake" in expected[1]
    assert on_windows(folder, *line.split(), program=program) == expected


def test_a_console_gets_colour_and_unicode(folder):
    shown = on_terminal(WINE, WINDOWS, "check", DEMO, "--gpu", "m60", cwd=folder)
    assert "内核/démo" in shown
    assert "[1;31m" in shown
