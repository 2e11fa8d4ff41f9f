"""Times `kernfit inspect` on two cores, beside cuobjdump and beside decompression alone.

    bench_inspect.py BIN_FOLDER [LIBRARY_OR_WHEEL...]

With no files it takes the toolkit's cuSPARSE and cuBLASLt. Each figure is the best of several
runs, taken by turns, with the file in the page cache and the output discarded.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

THREADS = 2
RUNS = 5
SKIPPED = 77


class Command:
    """Returns its seconds when called, and remembers its peak memory."""

    def __init__(self, *words: str | Path) -> None:
        self.words = words
        self.megabytes = 0.0

    def __call__(self) -> float:
        # Through time(1): a child of this process would count Python's memory as its own.
        start = time.perf_counter()
        run = subprocess.run(
            ["time", "-f", "%M", *self.words],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
        self.megabytes = max(self.megabytes, int(run.stderr.split()[-1]) * 1024 / 1e6)
        return time.perf_counter() - start


def best(timers: list[Callable[[], float]]) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(RUNS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def decompress(folder: Path, files: list[Path]) -> float:
    command = [str(folder / "decompress_only"), str(THREADS)]
    return sum(float(subprocess.check_output([*command, file])) for file in files)


def inflate(wheel: Path, names: list[str]) -> float:
    def drain(name: str) -> None:
        with file.open(name) as member:
            while member.read(1 << 20):
                pass

    with zipfile.ZipFile(wheel) as file, ThreadPoolExecutor(THREADS) as pool:
        start = time.perf_counter()
        list(pool.map(drain, names))
        return time.perf_counter() - start


def bench_library(folder: Path, library: Path, cuobjdump: str | None) -> None:
    forms = ("text", "json")
    ours = [Command(folder / "kernfit", "inspect", library, "--format", form) for form in forms]
    peers = [Command(cuobjdump, "-res-usage", library)] if cuobjdump else []
    floor, *times = best([partial(decompress, folder, [library]), *ours, *peers])
    print(f"{library.name}: decompression alone {floor:.2f} s")
    if peers:
        print(f"  cuobjdump     {times[-1]:.2f} s {peers[0].megabytes:5.0f} MB")
    for form, command, seconds in zip(forms, ours, times, strict=False):
        line = f"  inspect, {form} {seconds:.2f} s {command.megabytes:5.0f} MB"
        line += f"  {seconds / floor:.2f}x decompression"
        if peers:
            share = command.megabytes / peers[0].megabytes
            line += f"; {times[-1] / seconds:.1f}x cuobjdump's speed in {share:.0%} of its memory"
        print(line, flush=True)


def bench_wheel(folder: Path, wheel: Path, scratch: Path) -> None:
    with zipfile.ZipFile(wheel) as file:
        members = sorted(file.infolist(), key=lambda member: -member.file_size)
        names = [m.filename for m in members if file.open(m).read(4) in (b"\x7fELF", b"!<ar")]
        files = [Path(file.extract(name, scratch)) for name in names]
    ours = Command(folder / "kernfit", "inspect", wheel, "--format", "json")
    zipped, cubins, seconds = best(
        [partial(inflate, wheel, names), partial(decompress, folder, files), ours]
    )
    print(f"{wheel.name}: inflating its binaries {zipped:.2f} s, their cubins {cubins:.2f} s")
    ratio = seconds / (zipped + cubins)
    print(f"  inspect, json {seconds:.2f} s {ours.megabytes:5.0f} MB  {ratio:.2f}x decompression")


def bench_growth(folder: Path, scratch: Path) -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "cli"))
    make = import_module("containers")
    counts = (50_000, 500_000)
    commands = []
    for count in counts:
        names = [f"_Z6kernelILi{number}EEvPf" for number in range(count)]
        cubins = (make.cubin(names[at : at + 100]) for at in range(0, count, 100))
        path = scratch / f"{count}.fatbin"
        path.write_bytes(b"".join(make.fatbin(make.entry(cubin)) for cubin in cubins))
        commands.append(Command(folder / "kernfit", "inspect", path, "--format", "json"))
    small, large = best([*commands])
    print(
        f"{counts[0]} distinct kernels {small:.2f} s, {counts[1]} {large:.2f} s: "
        f"{large / small:.1f}x the time, {commands[1].megabytes / commands[0].megabytes:.1f}x "
        "the memory"
    )


def main(folder: Path, paths: list[Path]) -> int:
    if not shutil.which("time"):
        print("skipped: no time(1)")
        return SKIPPED
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    places = [toolkit / "bin", Path(sysconfig.get_path("purelib")) / "nvidia/cu13/bin"]
    cuobjdump = shutil.which("cuobjdump", path=os.pathsep.join(map(str, places)))
    libraries = [toolkit / "lib64" / name for name in ("libcusparse.so", "libcublasLt.so")]
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths or filter(Path.exists, libraries):
            if path.suffix == ".whl":
                bench_wheel(folder, path, Path(scratch))
            else:
                bench_library(folder, path, cuobjdump)
        bench_growth(folder, Path(scratch))
    return 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), [Path(path) for path in sys.argv[2:]]))
