"""What `kernfit run` costs: overhead.py BUILD [PART...]

The parts are launch, llama and vit, which are the default; different; memory; and any other scene
of frameworks.py.

A shared host's speed changes from one moment to the next, and equal processes differ by some
percent. So a group has one process of each variant, which take short turns in a row, on one core
and in a shuffled order. A process's figure is the median of its times over those of its group's
plain process. A variant's is the mean over the groups, with its standard error. The total time,
which is noisier, shows any cost that few turns bear. All are forks of one process, which has
imported its packages, so they start quickly and with one layout of memory.
"""

import ctypes
import importlib
import json
import os
import random
import runpy
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

FRAMEWORKS = Path(__file__).resolve().parents[2] / "tests/audit/programs/frameworks.py"
SKIPPED = 77
MODES = ("", "--fix", "--time")
FLOORS = {"empty-callback": False, "after-timing": True}  # whether CUPTI has timed some launches
GROUPS = 2  # at once, for which the GPU must have memory
WAVES = 3  # of such groups
WARM_STEPS = 30  # past the launches that --time times in a row
TUNING_STEPS = 160  # and past those of --tune
MEMORY_LAUNCHES = 10_000_000
# Steps to a turn.
STEPS = {"graph": 2, "compile": 4, "triton": 50, "cupy": 50, "jax": 20}
PACKAGES = {
    "llama": ["transformers.models.llama.modeling_llama", "transformers.generation"],
    "vit": ["timm"],
    "cupy": ["cupy"],
    "jax": ["jax"],
}


@dataclass
class Variant:
    name: str
    work: Callable[[], object]
    environment: dict[str, str]


class Worker:
    """A fork that prints its process id, and then a time for each number that it reads."""

    def __init__(self, variant: Variant) -> None:
        self.name = variant.name
        (its_input, writing), (reading, its_output) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                os.dup2(its_input, 0)
                os.dup2(its_output, 1)
                os.environ.update(variant.environment)
                variant.work()
            except Exception:
                traceback.print_exc()
            os._exit(1)
        os.close(its_input)
        os.close(its_output)
        self.input, self.output = os.fdopen(writing, "w"), os.fdopen(reading)
        self.times: list[float] = []

    def read(self) -> str:
        line = self.output.readline()
        if not line or line.startswith("skipped"):
            print(line or f"skipped: {self.name} did not start")
            sys.exit(SKIPPED)
        return line

    def take_turn(self, amount: int) -> None:
        print(amount, file=self.input, flush=True)
        self.times.append(float(self.read()))


Group = dict[str, Worker]


def take_turns(variants: list[Variant], seconds: float, amount: int) -> list[Group]:
    groups = [{variant.name: Worker(variant) for variant in variants} for _ in range(GROUPS)]
    workers = [worker for group in groups for worker in group.values()]
    try:
        for worker in workers:
            os.sched_setaffinity(int(worker.read()), [max(os.sched_getaffinity(0))])
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for group in groups:
                for worker in random.sample(list(group.values()), len(group)):
                    worker.take_turn(amount)
    finally:
        for worker in workers:
            os.kill(worker.pid, signal.SIGKILL)
        for worker in workers:
            os.waitpid(worker.pid, 0)
    return groups


def show(name: str, groups: list[Group]) -> None:
    def total(variant: str) -> float:
        return sum(sum(group[variant].times) for group in groups)

    base = median(ns for group in groups for ns in group["plain"].times)
    print(f"{name}: {base / 1000:.3f} us plain, {len(groups[0]['plain'].times)} rounds")
    for variant in list(groups[0])[1:]:
        added = [
            100 * (median(map(truediv, group[variant].times, group["plain"].times)) - 1)
            for group in groups
        ]
        mean, error = fmean(added), stdev(added) / len(added) ** 0.5
        print(
            f"  {variant:15}{mean * base / 1e5:+10.3f} us {mean:+6.1f}% +-{error:.1f}"
            f"   in all {100 * (total(variant) / total('plain') - 1):+.1f}%"
        )
    sys.stdout.flush()


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Bench:
    kernfit: Path
    traces: Path

    def watched(self, work: Callable[[], object], flags: str) -> Variant:
        """With the environment that `kernfit run` gives a program."""
        folder = self.traces / f"run{flags}"
        text = output(self.kernfit, "run", "-q", "-o", folder, *flags.split(), "--", "env", "-0")
        pairs = (setting.partition("=") for setting in text.split("\0") if setting)
        return Variant(f"run {flags}", work, {name: value for name, _, value in pairs})

    def variants(self, work: Callable[[], object], *modes: str) -> list[Variant]:
        return [Variant("plain", work, {}), *(self.watched(work, flags) for flags in modes)]

    def check(self, groups: list[Group]) -> None:
        """A process that ran unwatched would cost nothing."""
        command = ("report", "--format", "json", "--fail-on", "never", self.traces)
        processes = json.loads(output(self.kernfit, *command))["processes"]
        pids = {w.pid for group in groups for w in group.values() if w.name.startswith("run")}
        if pids - {process["pid"] for process in processes if process["count"]}:
            sys.exit("a process's launches were not recorded")

    def compare(self, name: str, variants: list[Variant], seconds: float, amount: int) -> None:
        groups = [group for _ in range(WAVES) for group in take_turns(variants, seconds, amount)]
        show(name, groups)
        self.check(groups)


BUFFERS: list[object] = []


@ctypes.CFUNCTYPE(None, *[ctypes.POINTER(ctypes.c_size_t)] * 3)  # type: ignore[untyped-decorator]
def give_buffer(address: Any, size: Any, most_records: Any) -> None:
    BUFFERS.append(buffer := ctypes.create_string_buffer(1 << 17))
    address[0], size[0], most_records[0] = ctypes.addressof(buffer), len(buffer), 0


def under_cupti(make: Callable[[], Any], has_timed: bool) -> object:
    """The least that watching PyTorch costs: a callback that does nothing, in C. With `has_timed`,
    CUPTI also times one step, as the least of any sample."""
    driver_api, launches, concurrent_kernel = 1, (307, 652), 10
    torch = sys.modules["torch"]
    torch.cuda.init()
    cupti = ctypes.CDLL(f"libcupti.so.{torch.version.cuda.split('.')[0]}")
    nothing, subscriber = ctypes.CDLL(None).abs, ctypes.c_void_p()
    errors = [cupti.cuptiSubscribe(ctypes.byref(subscriber), nothing, None)]
    errors += [cupti.cuptiEnableCallback(1, subscriber, driver_api, call) for call in launches]
    step, fetch = make()
    if has_timed:
        errors.append(cupti.cuptiActivityRegisterCallbacks(give_buffer, nothing))
        errors.append(cupti.cuptiActivityEnable(concurrent_kernel))
        fetch(step())
        errors.append(cupti.cuptiActivityDisable(concurrent_kernel))
    if any(errors):
        raise RuntimeError(f"CUPTI returned {errors}")
    return step, fetch


def scene(name: str) -> tuple[Callable[[int], object], list[Variant]]:
    """Its worker, which takes the steps of its warm-up, and that under CUPTI alone."""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # a fork can't use CUDA once it has started
    frameworks = runpy.run_path(str(FRAMEWORKS))
    try:
        for package in PACKAGES.get(name, ["torch"]):
            importlib.import_module(package)
    except ImportError as error:
        print(f"skipped: {error}")
        sys.exit(SKIPPED)
    serve, make = frameworks["serve"], frameworks["SCENES"][name]
    return partial(serve, make), [
        Variant(words, partial(serve, partial(under_cupti, make, has_timed), WARM_STEPS), {})
        for words, has_timed in FLOORS.items()
    ]


def main(build: Path, parts: list[str], traces: Path) -> None:
    bench, launcher = Bench(build / "bin/kernfit", traces), build / "bin/audit_launcher"

    def launching(*flags: str) -> Callable[[], object]:
        return partial(os.execv, launcher, [str(launcher), *flags])

    for part in parts or ["launch", "llama", "vit"]:
        if part == "launch":
            floors = [Variant(name, launching(f"--{name}"), {}) for name in FLOORS]
            bench.compare("a launch", bench.variants(launching(), *MODES, "--tune") + floors, 1, 3)
        elif part == "different":  # briefly, as a process lists only so many
            bench.compare("a new launch", bench.variants(launching("--different"), ""), 0.3, 3)
        elif part == "memory":
            command = ("run", "-q", "-o", traces, "--", launcher, "--memory", str(MEMORY_LAUNCHES))
            sizes = output(bench.kernfit, *command).split()
            print(f"resident KB after each tenth of {MEMORY_LAUNCHES:,} launches:", *sizes)
        elif part in STEPS:
            variants = bench.variants(partial(scene(part)[0], WARM_STEPS), "--fix")
            bench.compare(f"a step of {part}", variants, 2, STEPS[part])
        else:
            work, floors = scene(part)
            variants = bench.variants(partial(work, WARM_STEPS), *MODES)
            tuned = bench.watched(partial(work, TUNING_STEPS), "--tune")
            bench.compare(f"a step of {part}", [*variants, tuned, *floors], 8, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
        os.environ["KERNFIT_CACHE"] = cache
        warnings.filterwarnings("ignore", ".*use of fork")  # the packages' threads are idle
        main(Path(sys.argv[1]), sys.argv[2:], Path(folder))
