"""What `kernfit run` costs: overhead.py BUILD [launch] [memory] [SCENE...]

Each variant runs in several processes, which take turns on one core in a shuffled order, so that
drift and the luck of one process's memory layout fall on all variants alike. A figure is the
median, over the rounds, of the variant's difference from the plain processes of the same round.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

FRAMEWORKS = Path(__file__).resolve().parents[2] / "tests/audit/programs/frameworks.py"
SKIPPED = 77
MEMORY_LAUNCHES = 10_000_000
# Steps to a turn, which then takes some tens of milliseconds.
SCENES = {"eager": 2, "graph": 4, "compile": 10, "triton": 100, "cupy": 100, "jax": 50}


class Worker:
    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def read(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line or line.startswith("skipped"):
            print(line or f"skipped: {self.process.args!r} did not start")
            sys.exit(SKIPPED)
        return line

    def time(self, amount: int) -> float:
        print(amount, file=self.process.stdin, flush=True)
        return float(self.read())


def compare(
    name: str, variants: dict[str, list[str]], copies: int, rounds: int, amount: int
) -> None:
    workers = [(v, Worker(command)) for v, command in variants.items() for _ in range(copies)]
    for _, worker in workers:
        worker.read()
        os.sched_setaffinity(worker.process.pid, [max(os.sched_getaffinity(0))])
    times: dict[str, list[float]] = {variant: [] for variant in variants}
    order = random.Random(0)
    for _ in range(rounds):
        order.shuffle(workers)
        turns = [(variant, worker.time(amount)) for variant, worker in workers]
        for variant, means in times.items():
            means.append(statistics.median(time for v, time in turns if v == variant))
    for _, worker in workers:
        assert worker.process.stdin
        worker.process.stdin.close()
    for _, worker in workers:
        worker.process.wait()

    plain = times.pop("plain")
    base = statistics.median(plain)
    print(f"{name}: {base / 1000:.3f} us plain")
    for variant, means in times.items():
        added = [mine - theirs for mine, theirs in zip(means, plain, strict=True)]
        low, middle, high = (ns / 1000 for ns in statistics.quantiles(added))
        percent = 100_000 * middle / base
        print(
            f"  {variant:16} {middle:+9.3f} us {percent:+6.1f}%  (quartiles {low:+.3f} {high:+.3f})"
        )
    sys.stdout.flush()


def main(build: Path, parts: list[str], traces: str) -> None:
    launcher = str(build / "bin/audit_launcher")
    run = [str(build / "bin/kernfit"), "run", "--quiet", "-o", traces]

    def variants(program: list[str], *flags: str) -> dict[str, list[str]]:
        watched = {f"run {flag}": [*run, *flag.split(), "--", *program] for flag in ("", *flags)}
        return {"plain": program, "plain, again": program, **watched}

    for part in parts or ["launch", "memory", *SCENES]:
        if part == "launch":
            floor = {"empty callback": [launcher, "--empty-callback"]}
            compare("a launch", variants([launcher], "--fix", "--time") | floor, 4, 40, 9)
        elif part == "memory":
            command = [*run, "--", launcher, "--memory", str(MEMORY_LAUNCHES)]
            sizes = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            print(f"resident KB after each tenth of {MEMORY_LAUNCHES:,} launches:", *sizes.split())
        else:
            program = [sys.executable, str(FRAMEWORKS), part, "--serve"]
            copies = 3 if part == "eager" else 2
            compare(f"a step of {part}", variants(program, "--fix"), copies, 16, SCENES[part])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), sys.argv[2:], folder)
