"""Call sites, ranges and sampled times, over the fake driver."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

FAKE = Path(__file__).parent / "fake"


def line_of(file, marker):
    lines = (FAKE / file).read_text(encoding="utf-8").splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if marker in line)
    return number


def counts(run):
    return sorted((launch["grid"][0], launch["count"]) for launch in run.launches())


@pytest.fixture
def play_python(watch, fake):
    def run(scene, program=FAKE / "program.py"):
        if re.search(rb"__[at]san_init", fake.read_bytes()):
            pytest.skip("Python can't load a library that is built with a sanitizer")
        env = {"KERNFIT_CUPTI": str(fake), "LD_LIBRARY_PATH": str(fake.parent)}
        return watch(sys.executable, program, fake, scene, env=env)

    return run


def test_each_launch_has_its_own_line_of_c(play):
    run = play("init grid=1 launch=5 grid=2")
    sites = {launch["grid"][0]: launch["site"] for launch in run.launches()}
    assert sites[1] == sites[2]
    assert Path(sites[1]["file"]).name == "program.c"
    assert sites[1]["line"] == line_of("program.c", 'the step "grid"')
    assert (sites[1]["function"], sites[8200]["function"]) == ("grid", "launch")
    assert len(run.report()["kernels"][0]["sites"]) == 2


def test_a_rebuilt_program_gets_no_wrong_line(watch, build, fake, tmp_path, kernfit):
    copy = Path(shutil.copy(build / "bin" / "audit_fake_program", tmp_path))
    run = watch(copy, "init", "block=100", env={"KERNFIT_CUPTI": str(fake)})
    assert run.launches()[0]["site"]["function"] == "block"
    copy.write_bytes(copy.read_bytes() + b"\0")
    assert run.launches()[0]["site"] is None
    assert "has been rebuilt" in kernfit("report", run.folder).stdout


def test_a_thousand_new_launches_at_one_line_take_one_stack(play):
    assert play("init different=1023").traces[0].read_text().count('"native"') == 1


def test_a_refused_launch_names_the_line_of_python_at_once(play_python):
    run = play_python("refused")
    at = f"program.py:{line_of('program.py', 'fake_launch_add(')} in launch\n"
    assert run.stderr.index(at) < run.stderr.index("1 launch of 1 kernel")
    assert '"function":"größe_ü"' in run.traces[0].read_text(encoding="utf-8")


def test_the_backward_pass_has_the_line_that_waits_for_it(play_python):
    sites = {s["block"][0]: s["site"] for s in play_python("train").launches()}
    assert (sites[128]["function"], sites[256]["function"]) == ("launch", "_engine_run_backward")
    assert sites[512] is None, "another thread's stack is not this one's"


def write_caller(folder, package, function):
    """A program whose launches go through a function of an installed package, and then don't."""
    module = folder / "site-packages" / package
    module.parent.mkdir(parents=True)
    module.write_text(f"def {function}(call):\n    call(8200, 100)\n")
    program = folder / "mine.py"
    program.write_text(
        "import ctypes, runpy, sys\n"
        "fake = ctypes.CDLL(sys.argv[1])\n"
        "fake.fake_init()\n"
        "for _ in range(5):\n"
        f"    runpy.run_path({str(module)!r})[{function!r}](fake.fake_launch_add)\n"
        "fake.fake_launch_add(8200, 100)\n"
    )
    return program


def test_a_packages_line_is_told_apart_from_the_users(play_python, tmp_path):
    run = play_python("", write_caller(tmp_path, "models/layer.py", "forward"))
    assert "at: mine.py:5 in <module>, through models/layer.py:2 in forward" in run.stderr


def test_an_autotuners_launches_are_set_apart_from_equal_ones(play_python, tmp_path):
    run = play_python("", write_caller(tmp_path, "triton/runtime/autotuner.py", "_bench"))
    assert [(s["count"], s["site"]["line"]) for s in run.launches()] == [(1, 6)]
    assert run.report()["gpus"][0]["autotuning"] == 5
    assert run.report("--all")["gpus"][0]["count"] == 6


def test_a_range_chooses_what_counts(play):
    steps = "push=set-up init grid=1 pop" + " push=step1 grid=1 push=in grid=2 pop pop grid=2" * 3
    run = play(steps, "--range", "step*")
    assert counts(run) == [(1, 3), (2, 3)]
    assert sorted(s["site"]["ranges"] for s in run.launches()) == ["step1", "step1 > in"]
    assert "Not counted: 4 launches" in run.stderr
    assert counts(play(steps)) == [(1, 4), (2, 6)]


def test_errors_outside_the_range_still_count(play):
    run = play("init block=2048 push=step grid=1", "--range", "step")
    assert run.codes("error") == ["block-too-large"]


def test_the_profilers_start_and_stop_choose_what_counts(play):
    run = play("init grid=1 grid=1 profiler=1 grid=1 grid=2 profiler=0 grid=2 grid=3")
    assert counts(run) == [(1, 1), (2, 1)]


def test_the_first_seconds_can_be_skipped(play):
    assert counts(play("init grid=1 rest rest rest rest grid=1 grid=2", "--skip", "3")) == [
        (1, 1),
        (2, 1),
    ]


@pytest.mark.parametrize("flags", [["--skip", "soon"], ["--skip", "-1"], ["--range", ""]])
def test_bad_windows(kernfit, flags):
    assert flags[0] in kernfit("run", *flags, "--", "true", status=2).stderr


def test_a_sample_is_timed_and_stands_for_the_rest(play):
    run = play("init launch=500000 grid=7", "--time")
    lines = [json.loads(line) for line in run.traces[0].read_text().splitlines()]
    many, last = (line for line in lines if "launch" in line)
    assert 1000 < many["timed"] < many["count"] / 5
    assert last["timed"] == 1, "each different launch is timed"
    assert run.report()["gpus"][0]["time_ns"] == 500000 * 82000 + 70


def test_launches_that_slow_down_are_not_taken_to_be_like_the_first(play):
    steps = "shape=82,1,256,1 best=0,0 ns=300 repeat=12000 ns=3000" + " repeat=1000 work=5" * 60
    (gpu,) = play(f"init {steps}", "--time").report()["gpus"]
    assert gpu["time_ns"] == pytest.approx(12000 * 300 + 60000 * 3000, rel=0.15)
    assert gpu["span_ns"] * gpu["busy_percent"] / 100 == pytest.approx(gpu["time_ns"], rel=0.15)


def test_the_sample_does_not_favour_the_launches_after_a_wait(play):
    steps = " ns=20000 repeat=50 ns=4000 repeat=50 work=21" * 100
    run = play(f"init launch=10000 shape=82,1,256,1 best=0,0 {steps}", "--time")
    assert run.launches("walk")[0]["time_ns"] == pytest.approx(100 * 50 * 24000, rel=0.35)


def test_a_slow_launch_stands_for_no_more_time_than_has_passed(play):
    steps = f"shape=82,1,256,1 best=0,0 ns=1 repeat=30000 ns={4 * 10**9} repeat=300000"
    trace = play(f"init {steps}", "--time").traces[0].read_text()
    header, *lines = map(json.loads, trace.splitlines())
    (launch,) = (line for line in lines if "launch" in line)
    assert launch["time_ns"] > 10**12
    assert 0 < launch["weighted_ns"] - launch["time_ns"] < header["elapsed_ns"]


@pytest.mark.parametrize(("before", "cold", "count"), [(0, 2000000, 40000), (20000, 200000, 50)])
def test_a_cold_first_launch_stands_for_no_other(play, before, cold, count):
    steps = f"launch={before} shape=82,1,256,1 best=0,0 ns={cold} repeat=1 ns=3000 repeat={count}"
    (launch,) = play(f"init {steps}", "--time").launches("walk")
    assert launch["time_ns"] == cold + count * 3000


def test_a_time_that_comes_before_its_launch_returns_is_kept(play):
    run = play("init early grid=7 launch=30 grid=9", "--time")
    lines = map(json.loads, run.traces[0].read_text().splitlines())
    assert [line["timed"] for line in lines if "launch" in line] == [1, 30, 1]


def test_the_timeline_does_not_grow(play):
    short, long = (play(f"init grid=1 {more} grid=1", "--time") for more in ("", "rest"))
    assert long.traces[0].stat().st_size - short.traces[0].stat().st_size < 100
    assert 0.9e9 < long.report()["gpus"][0]["span_ns"] < 30e9
    assert long.report()["gpus"][0]["busy_percent"] == 0


def test_a_slow_copy_leads_the_report_with_its_line(play):
    run = play("init grid=1 sync copy=200 grid=1", "--time")
    (gpu,) = run.report()["gpus"]
    assert gpu["copy_ns"] >= 200e6
    assert gpu["top"][0]["kind"] == "copies"
    assert gpu["top"][0]["site"]["line"] == line_of("program.c", 'the step "copy"')


def test_the_hosts_own_work_is_told_from_the_cost_of_launching(play):
    loop = " launch=20 sync work=20 copy=0" * 12
    first = play(f"init work=300 {loop}", "--time").report()["gpus"][0]["top"][0]
    assert first["site"]["line"] == line_of("program.c", 'the step "copy"')
    assert "work of its own" in first["help"] and "graph" not in first["help"]
    unsynced = play("init" + loop.replace(" sync", "").replace(" copy=0", ""), "--time")
    assert "work of its own" not in unsynced.stderr


@pytest.mark.parametrize(
    ("launch", "words"),
    [
        ("launch=30", "`kernfit run --tune` tries other blocks"),
        ("launch=3", "its launch wastes little"),
        ("smem=18432", "That pays only if"),
        ("grid=3", "share its work among more threads"),
    ],
)
def test_a_costly_kernel_gets_advice_that_suits_it(play, launch, words):
    (item,) = play(f"init {launch}", "--time").report()["gpus"][0]["top"]
    assert words in item["help"]
