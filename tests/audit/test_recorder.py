"""The injected library, over the fake driver of fake/. test_gpu.py tries it on a real one."""

import hashlib
import os
import signal
import subprocess

import pytest


def test_only_the_entry_points_are_exported(build):
    library = build / "libexec" / "kernfit" / "libkernfit_audit.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert symbols.split()[2::3] == ["InitializeInjection", "InitializeInjectionNvtx2"]


def test_the_injected_library_links_no_report(build):
    def symbols(path):
        table = subprocess.check_output(["nm", "--defined-only", path], text=True)
        return {line.split()[-1] for line in table.splitlines()}

    reports = {"kf_doc_begin", "kf_html_css", "kf_audit_make", "cli_warn"}
    assert reports <= symbols(build / "bin" / "kernfit")
    injected = symbols(build / "libexec" / "kernfit" / "libkernfit_audit.so")
    assert "kf_trace_add" in injected
    assert not [name for name in injected if name.startswith(("kf_doc_", "kf_html_", "cli_"))]


def test_the_embedded_patch_is_of_todays_source(root):
    folder = root / "src" / "inject" / "patch"
    for line in (folder / "patch.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest, "run generate"


def test_ten_million_launches_take_no_memory_and_no_disk(play):
    run = play("init launch=1000 rest memory launch=9999000 memory")
    before, after = map(int, run.stdout.split())
    assert after - before < 256
    assert [launch["count"] for launch in run.launches()] == [10_000_000]
    assert run.traces[0].stat().st_size < 2000
    assert "10,000,000 launches of 1 kernel on NVIDIA GeForce RTX 3090" in run.stderr


def test_past_the_limit_launches_are_counted_and_failures_still_listed(play):
    run = play("init different=100100 block=2048")
    assert "100,101 launches" in run.stderr
    assert "100 launches are counted but not judged" in run.stderr
    assert run.stderr.count("error[block-too-large]") == 2


def test_a_refusal_is_told_at_once_and_only_once(play):
    run = play("init block=2048 block=2048 block=4096 die", "--quiet", status=-signal.SIGKILL)
    assert run.stderr.count("kernfit: error[block-too-large]: add: the block has 2048") == 1
    assert "help: launch at most 1024 threads" in run.stderr
    assert [launch["error"] for launch in run.launches()] == [1, 1]


def test_fail_on_changes_only_a_good_status(play):
    play("init block=2048", status=0)
    play("init block=2048", "--fail-on", "error", status=1)
    play("init block=100", "--fail-on", "error", status=0)
    play("init block=100", "--fail-on", "warning", status=1)
    play("init block=2048 die", "--fail-on", "error", status=-signal.SIGKILL)


def test_a_trace_survives_sigkill(play):
    run = play("init launch=5000 rest die", status=-signal.SIGKILL)
    assert run.count() == 5000
    assert "ended abruptly" in run.stderr


def test_launches_in_exit_handlers_count(play):
    assert play("at-exit init launch=3").count() == 10


def test_each_process_has_a_file_and_they_merge(play):
    run = play("fork fork init launch=10")
    assert len(run.traces) == 4
    assert [launch["count"] for launch in run.launches()] == [40]


def test_a_child_forked_after_the_start_leaves_the_trace_alone(play):
    run = play("init launch=10 fork launch=5")
    assert (len(run.traces), run.count()) == (1, 15)


def test_runs_that_share_a_folder_report_their_own_launches(play, tmp_path):
    for count in (20, 30):
        assert f"{count} launches of" in play(f"init launch={count}", "-o", tmp_path).stderr
    assert len(list(tmp_path.iterdir())) == 2


def test_threads_lose_no_launch_and_never_see_a_lent_carveout(play):
    run = play("init threads=50000", "--fix")
    assert run.stdout == "0 wrong answers\n"
    assert run.count() == 200000
    assert run.report()["changes"]


def test_a_handle_can_be_reused_for_another_kernel(play):
    run = play("init launch=2 rename=other launch=3")
    assert (run.count("add"), run.count("other")) == (2, 3)


def test_a_reused_descriptor_is_not_written_to(play, tmp_path):
    theirs = tmp_path / "theirs"
    run = play(f"init launch=1 take-descriptors={theirs} different=5")
    assert theirs.read_bytes() == b""
    assert run.count() == 6


def test_a_grid_that_would_hang_is_told_before_it_starts(play, data):
    load = f"init load={data / 'workload.fatbin'}"
    run = play(f"{load} cooperative=165")
    assert run.stdout == "error 0\n"
    assert run.stderr.index("error[grid-hangs]") < run.stderr.index("the grid starts")
    assert run.report()["kernels"][0]["barriers"] == 16
    assert "grid-hangs" not in play(f"{load} cooperative=164").stderr


def test_refusing_it_needs_its_flag(play, data):
    steps = f"init load={data / 'workload.fatbin'} cooperative=165 cooperative=164"
    assert play(steps, "--fix", "--add-opt-in").stdout == "error 0\nerror 0\n"
    run = play(steps, "--refuse-hangs")
    assert run.stdout == "error 720\nerror 0\n"
    assert [(c["change"], c["grid"]) for c in run.report()["changes"]] == [("refused", [165, 1, 1])]
    assert "refused 1 launch that would have hung" in run.stderr


def test_fix_lends_a_carveout_for_the_launch_alone(play):
    assert play("init smem=18432").stdout == "error 0, carve-out -1, then -1\n"
    run = play("init smem=18432", "--fix")
    assert run.stdout == "error 0, carve-out 0, then -1\n"
    assert "use_words: fitted the carve-out of 1 launch" in run.stderr
    assert "l1-lost" not in run.stderr


def test_fix_counts_the_launches_that_it_has_no_business_with(play):
    run = play("init launch=5 smem=0 smem=18432 smem=0 smem=0 block=2048 launch=5", "--fix")
    assert [line[:21] for line in run.stdout.splitlines()[2:4]] == ["error 0, carve-out -1"] * 2
    assert (run.count("add"), run.count("use_words"), len(run.report()["changes"])) == (11, 4, 1)


def test_fix_leaves_the_programs_own_carveout(play):
    run = play("init smem=18432 carveout=100 smem=18432", "--fix")
    assert run.stdout.splitlines()[1] == "error 0, carve-out 100, then 100"
    assert sorted(launch["carveout_percent"] for launch in run.launches()) == [0, 100]


def test_adding_an_opt_in_needs_its_flag(play):
    assert play("init smem=65536", "--fix").stdout.startswith("error 1,")
    run = play("init smem=65536 smem=200000", "--add-opt-in")
    assert [line[:7] for line in run.stdout.splitlines()] == ["error 0", "error 1"]
    assert "opt-in-added" in run.codes("warning")
    assert run.codes("error") == ["smem-too-large"]


def test_each_launch_has_the_opt_in_of_its_time(play):
    run = play("init smem=65536 opt-in=65536 smem=65536 opt-in=60000 smem=65536")
    results = {launch["opt_in"]: launch["error"] for launch in run.launches()}
    assert results == {None: 1, 65536: 0, 60000: 1}


def test_a_repeated_launch_has_the_carveout_of_its_time(play):
    run = play("init" + " smem=64" * 3 + " carveout=50" + " smem=64" * 4 + " smem=32 smem=64")
    counts = {(s["carveout_percent"], s["dynamic_smem"]): s["count"] for s in run.launches()}
    assert counts == {(None, 64): 3, (50, 64): 5, (50, 32): 1}


@pytest.mark.parametrize(
    ("steps", "flags", "env", "words"),
    [
        ("profile init", [], {}, "another profiler holds CUPTI"),
        ("init", [], {"KERNFIT_CUPTI": "/nowhere/libcupti.so"}, "/nowhere/libcupti.so"),
        ("init", [], {"KERNFIT_CUPTI": "libm.so.6"}, "lacks cuptiGetVersion"),
        ("init", ["--touched"], {"KERNFIT_SANITIZER": "/nowhere.so"}, "Compute Sanitizer API"),
    ],
)
def test_without_its_tool_the_program_still_runs(play, steps, flags, env, words):
    run = play(f"{steps} block=128", *flags, env=env)
    assert run.stdout == "error 0\n"
    assert words in run.stderr
    assert run.report()["processes"][0]["watched"] is False
    play(f"{steps} block=128", *flags, "--fail-on", "error", env=env, status=1)


@pytest.mark.parametrize(
    ("variable", "value", "place"),
    [
        ("VIRTUAL_ENV", "", "lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"),
        ("VIRTUAL_ENV", "", "lib/python3.9/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12"),
        ("CONDA_PREFIX", "", "lib/libcupti.so.12"),
        ("CUDA_HOME", "", "extras/CUPTI/lib64/libcupti.so.11.8"),
        ("CUDA_PATH", "", "targets/sbsa-linux/lib/libcupti.so.13"),
        ("PYTHONPATH", "", "nvidia/cu13/lib/libcupti.so.13"),
        ("PATH", "/bin", "extras/CUPTI/lib64/libcupti.so"),
    ],
)
def test_cupti_is_found_where_users_have_it(play, fake, tmp_path, variable, value, place):
    home = tmp_path / "my [odd] {folder}"
    (home / "bin").mkdir(parents=True)
    (home / place).parent.mkdir(parents=True)
    (home / place).symlink_to(fake)
    unset = dict.fromkeys(["KERNFIT_CUPTI", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME"], "")
    env = {**unset, "CUDA_PATH": "", "PYTHONPATH": "", "HOME": os.devnull}
    assert play("init launch=3", env={**env, variable: f"{home}{value}"}).count() == 3


@pytest.mark.parametrize("flags", [(), ("--fix",), ("--time",), ("--tune",)])
def test_repeats_are_counted_apart_when_there_are_more_than_shortcuts(play, flags):
    steps = " different=9000 attribute=8 attribute=99" * 4
    run = play(f"init opt-in=65536 {steps} opt-in=70000 attribute=8", *flags)
    assert [launch["count"] for launch in run.launches("add")] == [4] * 9000
    assert sorted(launch["count"] for launch in run.launches("use_words")) == [1, 4, 4]
