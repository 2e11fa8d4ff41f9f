"""`kernfit run` on programs/workload.cu, which links the runtime statically."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def workload(build):
    path = build / "bin" / "audit_workload"
    if not path.exists() or subprocess.run([path], capture_output=True).returncode == 77:
        pytest.skip("no GPU, or no nvcc")
    return path


@pytest.fixture(scope="module")
def play(watch, workload):
    return lambda scenes, *flags, **options: watch(
        workload, *scenes.split(), flags=flags, **options
    )


def alone(workload, scenes):
    return subprocess.check_output([workload, *scenes.split()], text=True, timeout=60)


def counts(run, name=""):
    return sorted((launch["grid"][0], launch["count"]) for launch in run.launches(name))


@pytest.mark.parametrize("flags", [[], ["--time"], ["--fix"], ["--touched"]])
def test_every_mode_keeps_the_results_and_counts_every_launch(play, workload, flags):
    scenes = "refused kinds graphs shared threads reset kinds"
    run = play(scenes, *flags)
    assert run.stdout == alone(workload, scenes)
    assert run.count() == 2 * 1007 + 83 + 10 + 23 + 16000


def test_each_kind_of_launch_is_recorded_with_its_resources(play):
    run = play("kinds")
    (cooperative,) = run.launches("many_barriers")
    assert (cooperative["cooperative"], cooperative["blocks_per_sm"]) == (True, 4)
    assert run.launches("in_clusters")[0]["cluster"] == [4, 1, 1]
    assert run.launches("use_words")[0]["opt_in"] == 131072
    assert run.launches("after_static")[0]["carveout_percent"] == 50
    kernels = {kernel["demangled"].split("(")[0]: kernel for kernel in run.report()["kernels"]}
    assert kernels["many_barriers"]["barriers"] == 16
    assert kernels["after_static"]["static_smem"] == 400
    assert kernels["add"]["caller"].endswith("/audit_workload")
    assert run.codes("error") == []


def test_graph_nodes_count_when_they_run_and_follow_updates(play):
    run = play("graphs", "--time")
    assert counts(run, "add") == [(2, 34), (3, 10), (5, 4), (7, 1)]
    assert run.launches("in_clusters")[0]["cluster"] == [2, 1, 1]
    assert all(launch["graph"] and launch["time_ns"] for launch in run.launches())


def test_ignored_errors_are_told_with_their_causes(play):
    run = play("refused", "--quiet")
    causes = ["block-too-large", "grid-too-large", "block-registers", "cooperative-too-large"]
    causes += ["cluster-not-portable", "smem-needs-opt-in"]
    assert re.findall(r"kernfit: error\[(.*?)\]", run.stderr) == causes
    assert sorted(launch["error"] for launch in run.launches()) == [1, 1, 1, 701, 720, 912]


def test_a_grid_that_cannot_be_resident_is_refused_on_request(play):
    run = play("too-tight", "--refuse-hangs")
    assert run.stdout == "too tight: error 720\ntoo tight 0\n"
    assert run.codes("error") == ["grid-hangs"]


def test_an_added_opt_in_makes_the_launch_run(play):
    assert (
        play("no-opt-in", "--add-opt-in").stdout == f"no opt-in: error 0\nno opt-in {264 * 32640}\n"
    )


def test_fix_changes_the_real_carveout_and_no_answer(play, workload):
    run = play("queries", "--fix", "--time")
    assert run.stdout == alone(workload, "queries")
    sizes = {(s["grid"][0], s["carveout_percent"]): s["carveout_bytes"] for s in run.launches()}
    assert sizes[132, 0] == 32 * 1024
    assert sizes[13200, None] >= 164 * 1024
    assert sizes[66, 100] == 228 * 1024


def test_fix_leaves_cooperative_captured_and_chosen_carveouts(play):
    assert play("kinds graphs", "--fix").report()["changes"] == []


def test_touched_sees_plain_atomic_and_asynchronous_accesses(play):
    run = play("shared", "--touched")
    names = ["use_words", "after_static", "by_atomic", "by_async_copy"]
    assert [run.launches(name)[0]["touched"] for name in names] == [12, 128, 800, 1200]
    assert "passes 18,432 bytes, touched 12; that costs" in run.stderr


def test_touched_sees_an_overrun_whether_or_not_it_kills_the_kernel(play):
    assert "passes 16 bytes, touched 32" in play("past", "--touched").stderr
    run = play("far-past", "--touched", status=-signal.SIGABRT)
    assert "passes 0 bytes, touched 40,004" in run.stderr


def test_the_table_read_example(watch, build, workload):
    example = build / "bin" / "table_read_plain"
    assert "touched 12;" in watch(example, flags=["--touched"]).stderr
    assert "l1-lost" in watch(example).codes("warning")
    assert watch(example, flags=["--fix"]).report()["changes"]


def line_of(marker):
    lines = (Path(__file__).parent / "programs" / "workload.cu").read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(marker))


@pytest.mark.parametrize("flags", [[], ["--touched"]])
@pytest.mark.parametrize("ending", ["sync", ""])
def test_a_crash_lists_the_launches_that_no_sync_vouched_for(play, ending, flags):
    run = play(f"crash {ending}", *flags, "--fail-on", "error", status=1)
    crash = run.report()["findings"][0]
    assert crash["code"] == "kernel-crashed"
    assert [case["grid"][0] for case in crash["cases"]] == [2, 3]
    assert crash["site"]["line"] == line_of("// the crash")


def test_a_copy_tells_of_a_crash_and_blocking_launches_tell_which(play):
    assert "returned by cuMemcpyDtoH" in play("crash-then-copy").stderr
    crash = play("crash", env={"CUDA_LAUNCH_BLOCKING": "1"}).report()["findings"][0]
    assert [case["kernel"] for case in crash["cases"]] == ["_Z8write_toPi"]


def test_a_last_launch_with_no_sync_is_waited_for(play):
    play("leave-running", "--fail-on", "error", status=0)


def test_ranges_and_the_profiler_choose_what_counts(play):
    run = play("ranges", "--range", "step", "--time")
    assert counts(run) == [(1, 3), (2, 3)]
    (site,) = (launch["site"] for launch in run.launches() if launch["grid"][0] == 2)
    assert (site["ranges"], site["line"]) == ("step > inner", line_of("// in two ranges"))
    assert counts(play("profiled")) == [(1, 1), (2, 1)]


def test_a_node_of_any_type_is_checked_when_it_is_added(play):
    assert play("add-node").codes("error") == ["block-too-large"]


def test_each_time_goes_to_its_own_launch_and_a_long_run_is_sampled(play):
    def tallies(scenes):
        lines = map(json.loads, play(scenes, "--time").traces[0].read_text().splitlines())
        return [(line["timed"], line["count"]) for line in lines if "launch" in line]

    assert all(timed == count for timed, count in tallies("kinds graphs shared"))
    ((timed, count),) = tallies("many")
    assert 1000 < timed < count / 2


def test_the_sample_follows_launches_that_slow_down(play):
    (gpu,) = play("slowing", "--time").report()["gpus"]
    assert gpu["time_ns"] > 0.8 * 1.02e9
    assert gpu["span_ns"] * gpu["busy_percent"] / 100 > 0.7 * 1.02e9


def test_the_nodes_of_a_much_launched_graph_take_as_long_as_plain_launches(play):
    launches = play("many-graphs", "--time").launches()
    each = {launch["graph"]: launch["time_ns"] / launch["count"] for launch in launches}
    assert 0.5 < each[True] / each[False] < 2
