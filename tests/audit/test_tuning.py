"""`run --tune` on the fake driver, whose kernel is fastest with the block that a step names."""

import collections
import json

import pytest
from support.toolchain import NVCC, run

PTX = """.version 7.0
.target sm_75
.address_size 64
.visible .entry walk(.param .u64 out, .param .u32 limit) {
.reg .b32 %r<9>; .reg .b64 %d<3>; .reg .pred %p;
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.s32 %r3, %r0, %r1, %r2;
mov.u32 %r4, %ctaid.y; mov.u32 %r5, %ntid.y; mov.u32 %r6, %tid.y; mad.lo.s32 %r7, %r4, %r5, %r6;
ld.param.u32 %r8, [limit]; setp.ge.s32 %p, %r3, %r8; @%p bra done;
BODY
ld.param.u64 %d0, [out]; mad.wide.u32 %d1, %r3, 4, %d0; st.u32 [%d1], %r7;
done: ret; }
"""
SQUARE = "shape=512,512,4,4 limit=2048 best=2,128"
OWN, BEST = (512, 512, 4, 4, -1, 0), (1024, 16, 2, 128, -1, 0)


@pytest.fixture
def free(tmp_path):
    path = tmp_path / "free.ptx"
    path.write_text(PTX.replace("BODY", ""))
    return f"library={path}"


@pytest.fixture
def tied(tmp_path):
    path = tmp_path / "tied.ptx"
    path.write_text(PTX.replace("BODY", "bar.sync 0;"))
    return f"library={path}"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def tune(play, cache):
    """Adds `ran`, a count of each grid, block, carve-out and error, and `tunings`."""

    def start(steps, *flags):
        done = play(f"init {steps}", "--tune", *flags, env={"KERNFIT_CACHE": str(cache)})
        lines = done.stdout.splitlines()
        done.ran = collections.Counter(tuple(map(int, line.split())) for line in lines)
        done.tunings = done.report()["tunings"]
        return done

    return start


def test_the_fastest_block_wins_and_the_report_says_what_to_change(tune, free):
    first = tune(f"{free} {SQUARE} repeat=2000")
    assert first.ran[BEST] > 1800 and first.count() == 2000
    assert {(x * across, y * down) for x, y, across, down, *_ in first.ran} == {(2048, 2048)}
    assert "walk at tunable.c:" in first.stderr
    assert "blocks of 4x4 took 400 us, 2x128 take 100 us (4.00x)" in first.stderr
    assert "launch <<<1024x16, 2x128>>> in place of <<<512x512, 4x4>>>" in first.stderr
    (tuning,) = first.tunings
    assert (tuning["outcome"], tuning["settled"]) == ("faster", True)
    assert tuning["best"]["block"] == [2, 128, 1] and tuning["best"]["launch_ns"] == 100000
    assert tuning["untuned_time_ns"] == pytest.approx(2000 * 400000, rel=1e-3)
    assert tuning["tuned"] + tuning["trials"] == 2000 - first.ran[OWN]
    (warning,) = [f for f in first.report()["findings"] if f["code"] == "partial-warp"]
    assert "`--tune` measured <<<1024x16, 2x128>>>" in warning["help"]


def test_the_next_run_is_fast_from_its_first_launch(tune, free, kernfit, cache):
    tune(f"{free} {SQUARE} repeat=200")
    warm = tune(f"{free} {SQUARE} repeat=3")
    assert warm.ran == {BEST: 3}
    assert "The GPU time was 300 us, and would have been about 1.2 ms (4.00x)" in warm.stderr
    (entry,) = kernfit.json("cache", "list", env={"KERNFIT_CACHE": str(cache)})["entries"]
    assert entry["block"] == [2, 128, 1] and entry["key"]["tag"].startswith("kernfit run")


def test_the_search_goes_on_across_runs_that_get_no_time_before_their_end(tune, free):
    runs = [tune(f"{free} {SQUARE} queue repeat=100") for _ in range(3)]
    assert [each.tunings[0]["settled"] for each in runs] == [False, True, True]
    assert runs[0].ran[BEST] < 3 and runs[1].ran[BEST] > 80 and runs[2].ran == {BEST: 100}


def test_arguments_that_recur_are_tuned_apart(tune, free):
    light, heavy = "limit=9000 best=128,1 ns=2000", "limit=9001 best=512,1 ns=1000000"
    middle = "limit=9002 best=32,1 ns=50000"
    steps = (
        f"{free} queue shape=32,1,256,1 {light} repeat=200 {middle} repeat=200 {heavy} repeat=200"
    )
    tune(steps)
    warm = tune(steps)
    assert {ran[2]: count for ran, count in warm.ran.items() if count > 150}.keys() == {
        256,
        32,
        512,
    }
    assert [t["outcome"] for t in warm.tunings] == ["faster", "faster", "short"]
    assert warm.tunings[0]["untuned_time_ns"] == pytest.approx(200 * 1.5e6, rel=0.01)


def test_arguments_that_keep_changing_share_a_race(tune, free, cache):
    steps = f"{free} {SQUARE} limit=5000 count-down repeat=500"
    assert tune(steps).ran[BEST] > 400
    assert tune(steps).ran == {BEST: 500}
    assert len(list((cache / "tune").iterdir())) == 1


def test_a_long_list_of_gains_is_cut_visibly(tune, free):
    shapes = " ".join(f"shape={513 + n},512,4,4 limit={9000 + n} repeat=100" for n in range(25))
    assert "and 17 more gains, which --all lists" in tune(f"{free} {SQUARE} {shapes}").stderr


def test_the_same_advice_for_one_line_is_given_once(tune, free):
    shapes = " ".join(f"limit={9000 + n} repeat=100" for n in range(25))
    report = tune(f"{free} {SQUARE} {shapes}").stderr
    assert report.count("in place of") == 1 and "and 24 more gains, which --all lists" in report


def test_an_ex_launch_is_changed_through_a_copy_of_its_configuration(tune, free):
    priority = 8
    assert tune(f"{free} {SQUARE} with-attribute={priority} repeat=300").ran[BEST] > 200


def test_without_a_gain_the_launch_stays_and_its_warning_goes(tune, play, free):
    steps = f"{free} shape=512,512,4,4 limit=2048 best=0,0 repeat=200"
    assert "partial-warp" in play(f"init {steps}").codes("warning")
    first = tune(steps)
    assert first.codes("warning") == [] and "walk at" in first.stderr
    assert first.tunings[0]["message"].startswith("no gain from")
    assert tune(steps).ran == {OWN: 200}


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ("{tied}", "it has a barrier"),
        ("", "no PTX was loaded with its machine code"),
        ("{free} ptx=86", "no PTX was loaded with its machine code"),
        ("{free} unload-library", "no PTX was loaded with its machine code"),
        ("{free} kernel=1 {tied}", "it has a barrier"),
        ("{free} kernel=1", "no PTX was loaded with its machine code"),
        ("{free} with-attribute=6", "it may start before the kernel ahead of it ends"),
        ("{free} ns=1000", "its first launches took under 5 us"),
    ],
)
def test_the_block_stays_and_the_report_says_why(tune, free, tied, steps, why):
    done = tune(f"{steps.format(free=free, tied=tied)} {SQUARE} repeat=100")
    assert {ran[:4] for ran in done.ran} == {OWN[:4]}
    assert why in done.stderr and why in done.tunings[0]["message"]


def test_a_prime_total_below_the_kernels_limit_takes_no_other_block(tune, free):
    done = tune(f"{free} shape=1031,1031,1,1 limit=2048 repeat=50")
    assert len(done.ran) == 1 and "no other block is proved to cover the same" in done.stderr


def test_rare_and_cooperative_launches_stay(tune, free):
    rare = tune(f"{free} {SQUARE} repeat=8")
    assert rare.ran == {OWN: 8} and "it ran at most 8 times at one size" in rare.stderr
    together = tune(f"{free} shape=82,1,4,4 together repeat=50")
    assert together.ran == {(82, 1, 4, 4, -1, 0): 50} and "it is cooperative" in together.stderr


@pytest.mark.parametrize("names", [("walk", "wait"), ("wait", "walk"), ("walk", "absent")])
def test_each_kernel_of_a_module_has_its_own_proof(tune, tmp_path, names):
    path = tmp_path / "both.ptx"
    waits = PTX[PTX.index(".visible") :].replace("walk", "wait").replace("BODY", "bar.sync 0;")
    path.write_text(PTX.replace("BODY", "") + waits)
    first, second = names
    done = tune(
        f"name={first} library={path} {SQUARE} repeat=200"
        f" kernel=1 name={second} library-of=0 repeat=200"
    )
    assert {t["kernel"]: t["trials"] > 0 for t in done.tunings} == {n: n == "walk" for n in names}


def test_kernels_of_one_name_keep_the_proofs_of_their_modules(tune, free, tied):
    done = tune(f"{free} {SQUARE} repeat=200 kernel=1 {tied} shape=256,256,8,8 repeat=200")
    assert done.ran[BEST] and done.ran[256, 256, 8, 8, -1, 0] == 200


def test_a_cached_block_is_still_held_to_the_proof(tune, free, tied):
    tune(f"{free} {SQUARE} repeat=200")
    other = tune(f"{tied} {SQUARE} repeat=100")
    assert other.ran == {OWN: 100} and other.tunings[0]["best"] is None


def test_a_cached_block_is_still_held_to_the_kernels_limit(tune, free):
    tune(f"{free} {SQUARE} repeat=200")
    assert tune(f"{free} max-threads=128 {SQUARE} repeat=20").ran == {OWN: 20}


@pytest.mark.parametrize(("best", "kept"), [("best-carveout=0", True), ("", False)])
def test_a_carveout_is_tried_for_any_kernel_and_kept_only_if_it_gains(tune, best, kept):
    steps = "shape=82,1,256,1,4096 best=0,0"
    fitted = max(ran[4] for ran in tune(f"{steps} repeat=11", "--quiet").ran)
    assert 0 <= fitted < 50
    steps = f"name=other {steps} {best.replace('0', str(fitted))}"
    done = tune(f"{steps} repeat=200")
    assert (done.ran[82, 1, 256, 1, fitted, 0] > 150) == kept
    assert ("l1-lost" in done.codes("warning")) == kept
    assert (f"one of {fitted}% takes 100 us (1.50x)" in done.stderr) == kept


def test_a_launch_that_fails_by_itself_is_not_mended(tune, free):
    done = tune(f"{free} shape=64,64,64,32 limit=4096 repeat=50")
    assert done.ran == {(64, 64, 64, 32, -1, 1): 50}


def test_a_refused_trial_is_told_at_once_and_ends_the_search(tune, free):
    done = tune(f"{free} refuse-over=16 {SQUARE} repeat=100")
    assert done.ran[OWN] == 99 and "that --tune had changed failed with error 1" in done.stderr


def test_the_search_stops_if_times_cannot_be_told_apart(tune, free):
    done = tune(f"{free} stick {SQUARE} repeat=100")
    assert done.ran == {OWN: 100} and "--tune stopped its search" in done.stderr


def test_only_the_part_that_counts_is_searched(tune, free):
    assert tune(f"{free} {SQUARE} repeat=100", "--skip", "100").ran == {OWN: 100}


def test_a_damaged_entry_is_tuned_again(tune, free, cache):
    tune(f"{free} {SQUARE} repeat=200")
    (path,) = (cache / "tune").iterdir()
    entry = json.loads(path.read_text())
    entry["candidates"][0]["trials"] = [[1, 0, 0]]
    path.write_text(json.dumps(entry))
    again = tune(f"{free} {SQUARE} repeat=200")
    assert "candidates[0].trials[0]: expected two times above 0" in again.stderr
    assert tune(f"{free} {SQUARE} repeat=5").ran == {BEST: 5}


def test_a_later_rank_starts_from_an_earlier_ones_entry(play, free, cache):
    both = play(
        f"fork init {free} {SQUARE} repeat=200", "--tune", env={"KERNFIT_CACHE": str(cache)}
    )
    assert set(both.stdout.splitlines()[200:]) == {"1024 16 2 128 -1 0"}
    assert [tuning["count"] for tuning in both.report()["tunings"]] == [400]


@pytest.mark.skipif(not NVCC, reason="no nvcc")
@pytest.mark.parametrize(("compiled_from", "changes"), [(80, True), (86, False)])
def test_of_a_fatbin_only_the_ptx_of_the_machine_code_counts(
    tune, root, tmp_path, compiled_from, changes
):
    path = tmp_path / "kernels.fatbin"
    targets = [
        "-gencode=arch=compute_80,code=[sm_80,compute_80]",
        "-gencode=arch=compute_86,code=sm_86",
    ]
    run(
        NVCC,
        *targets,
        "--fatbin",
        root / "examples" / "unmodified" / "rainfall.cu",
        "-I",
        root / "tests",
        "-std=c++17",
        "-o",
        path,
    )
    steps = f"name=_Z5drainPfPKfi library={path} ptx={compiled_from} {SQUARE} repeat=100"
    assert (len(tune(steps).ran) > 1) == changes


@pytest.mark.skipif(not NVCC, reason="no nvcc")
@pytest.mark.parametrize(("ptx", "why"), [("90", "no PTX was loaded"), ("90a", "it has a barrier")])
def test_code_for_an_a_target_needs_the_ptx_for_that_target(tune, tmp_path, ptx, why):
    source, path = tmp_path / "walk.cu", tmp_path / "walk.fatbin"
    source.write_text(
        'extern "C" __global__ void walk(int *out, int) {\n'
        "#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n__syncthreads();\n#endif\n}"
    )
    targets = [("90a", "sm_90a"), ("90", "compute_90"), (ptx, f"compute_{ptx}")]
    flags = [f"-gencode=arch=compute_{arch},code={code}" for arch, code in dict.fromkeys(targets)]
    run(NVCC, *flags, "--fatbin", source, "-o", path)
    done = tune(f"arch=90 library={path} ptx=90 {SQUARE} repeat=100")
    assert {ran[:4] for ran in done.ran} == {OWN[:4]} and why in done.stderr


def test_it_takes_the_place_of_fix(kernfit):
    assert "leave out --fix" in kernfit("run", "--tune", "--fix", "--", "true", status=2).stderr


def test_threads_share_a_race_and_never_see_its_carveout(play):
    done = play("init block-ns=10000 threads=2000", "--tune")
    assert done.stdout == "0 wrong answers\n" and done.count() == 8000
    assert any(tuning["trials"] for tuning in done.report()["tunings"])


def test_a_candidate_of_an_earlier_run_may_win_after_the_last_launch(tune, free, cache):
    tune(f"{free} {SQUARE} repeat=200")
    (path,) = (cache / "tune").iterdir()
    entry = json.loads(path.read_text())
    claimed = {(32, 8): 90, (2, 128): 100, (128, 2): 400}
    entry["candidates"] = [
        {"block": [*block, 1], "trials": [[400, us, 0]]} for block, us in claimed.items()
    ]
    path.write_text(json.dumps(entry))
    again = tune(f"{free} queue {SQUARE} repeat=6")
    assert BEST not in again.ran
    assert again.tunings[0]["best"]["block"] == [2, 128, 1]


def sampled_later(run):
    """Whether a launch was timed after some of its equals had not been."""
    lines = map(json.loads, run.traces[0].read_text().splitlines())
    return any(line["weight"] > line["timed"] for line in lines if "launch" in line)


LONG_RUN = " repeat=1000 work=1" * 60


@pytest.mark.parametrize("ns", [100000, 1000000])
def test_timing_stops_for_good_once_there_is_nothing_to_try(tune, free, ns):
    run = tune(f"{free} shape=64,256,32,8 limit=2048 ns={ns} {LONG_RUN}")
    assert [(t["outcome"], t["settled"]) for t in run.tunings] == [("no_gain", True)]
    assert not sampled_later(run)
    assert "add --time to sample throughout" in run.stderr


def test_a_winner_that_saves_less_than_timing_costs_is_used_untimed(tune, free):
    run = tune(f"{free} shape=64,256,32,8 limit=2048 best=32,4 ns=3600 {LONG_RUN}")
    (tuning,) = run.tunings
    assert tuning["outcome"] == "faster" and tuning["tuned"] > 59000
    assert tuning["untuned_time_ns"] == pytest.approx(60000 * 5400, rel=1e-3)
    assert not sampled_later(run)


def test_timing_lasts_until_the_trials_of_a_kernel_that_runs_once_in_a_long_step(tune, free):
    step = " shape=64,256,32,8 ns=100000 repeat=1 shape=8,8,32,8 ns=1000 repeat=1500 work=1"
    run = tune(f"{free} limit=2048 {step * 12} {LONG_RUN}")
    assert any(tuning["trials"] for tuning in run.tunings if tuning["own"]["grid"][0] == 64)
    assert not sampled_later(run)


@pytest.mark.parametrize(
    ("steps", "flags"),
    [
        ("shape=64,256,32,8 limit=2048", ["--time"]),
        (SQUARE, []),
        ("shape=64,256,32,8 limit=2048 repeat=40000 grid=7", []),
    ],
    ids=["asked for", "a winner", "a new launch"],
)
def test_timing_goes_on(tune, free, steps, flags):
    assert sampled_later(tune(f"{free} {steps} {LONG_RUN}", *flags))
