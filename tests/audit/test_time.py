"""Where the time goes, crashes and `diff`, on traces from an H200."""

import csv
import json
import shutil

import pytest


@pytest.fixture
def trace(data):
    return lambda name: data / f"{name}.kftrace"


def gpu_of(kernfit, path, *flags):
    (gpu,) = kernfit.json("report", path, *flags)["gpus"]
    return gpu


def test_an_idle_gpu_is_said_first(kernfit, trace):
    lines = kernfit("report", trace("llama")).stdout.splitlines()
    assert lines[1].startswith("The GPU was busy for 7% of the 1.65 s")
    assert "the host is the limit, so no launch setting will help" in lines[5]
    assert lines[6] == "   at: decode.py:9 in generate, in the range generate"
    assert "CUDA graph" in lines[7]
    assert len(lines) < 32


def test_the_layers_that_make_most_launches_are_named(kernfit, trace):
    gpu = gpu_of(kernfit, trace("llama"))
    assert gpu["host_bound"]
    assert [item["site"]["via"]["function"] for item in gpu["top"][1:3]] == [
        "forward",
        "apply_rotary_pos_emb",
    ]
    assert (gpu["count"], gpu["outside"]) == (45744, 54139)


def test_a_host_that_does_other_work_gets_no_advice_on_graphs(kernfit, trace):
    first = gpu_of(kernfit, trace("jax"))["top"][0]
    assert (first["kind"], first["site"]["line"]) == ("host", 18)
    assert "graph" not in first["help"]
    assert "copying input" in first["help"]


def test_a_librarys_kernels_at_one_line_are_one_item_that_waits_for_the_host(kernfit, trace):
    second = gpu_of(kernfit, trace("jax"))["top"][1]
    assert second["message"].endswith("and 2 more, 76% of the GPU time")
    assert second["help"].startswith("once the host keeps up, ")


def test_a_compiled_step_is_judged_by_its_steady_state(kernfit, trace):
    gpu = gpu_of(kernfit, trace("compiled"))
    assert gpu["busy_percent"] < 10 < 95 < gpu["steady_busy_percent"]
    assert not gpu["host_bound"]
    assert all("TF32" in item["help"] for item in gpu["top"][:2])
    assert [item["site"]["file"][-11:] for item in gpu["top"]] == ["compiled.py"] * len(gpu["top"])
    assert gpu["autotuning"] == 922
    assert gpu_of(kernfit, trace("compiled"), "--all")["count"] == gpu["count"] + 922


def test_the_page_draws_the_busy_share(kernfit, trace):
    page = kernfit("report", trace("compiled"), "--format", "html").stdout
    items = json.loads(page.split('id="items">')[1].split("</script>")[0])
    at = next(i for i, item in enumerate(items) if item[0] == "plot" and "busy share" in item[1])
    shares = [y for _, y in items[at + 1][3:]]
    assert len(shares) <= 201
    assert shares[1] == 0
    assert 95 < max(shares) <= 100


def test_pytorchs_errors_name_the_users_lines(kernfit, trace):
    crash, refusal = kernfit.json("report", trace("torch-errors"), status=1)["findings"][:2]
    assert (crash["code"], crash["value"]) == ("kernel-crashed", 710)
    assert (crash["site"]["line"], crash["noticed_at"]["line"]) == (21, 22)
    assert (refusal["code"], refusal["site"]["function"]) == ("grid-too-large", "pad")


def test_a_crash_lists_only_what_no_sync_followed(kernfit, trace):
    crash = kernfit.json("report", trace("crash"), status=1)["findings"][0]
    assert [(case["kernel"], case["grid"][0]) for case in crash["cases"]] == [
        ("_Z8write_toPi", 2),
        ("_Z3addPi", 3),
    ]


def test_diff_tells_changes_from_noise(kernfit, trace):
    diff = kernfit.json("diff", trace("compiled"), trace("compiled-tf32"))
    assert diff["old"]["count"] == diff["new"]["count"] == 11524
    assert diff["old"]["time_ns"] > 4 * diff["new"]["time_ns"]
    verdicts = [kernel["verdict"] for kernel in diff["kernels"]]
    assert verdicts[:8] == ["removed"] * 4 + ["added"] * 4
    (same,) = (k for k in diff["kernels"] if k["name"] == "triton_poi_fused_gelu_gelu_backward_2")
    assert abs(same["change_percent"]) < same["noise_percent"] < 5
    assert same["verdict"] == "within noise"


def test_diff_takes_folders_a_kernel_and_every_format(kernfit, trace, tmp_path):
    old = trace("table-read")
    text = old.read_text()
    ns = json.loads(text.splitlines()[3])["time_ns"]
    (tmp_path / "new.kftrace").write_text(text.replace(str(ns), str(ns // 5)))
    shutil.copy(trace("workload"), tmp_path)
    table = kernfit("diff", old, tmp_path, "-k", "read_table", "--format", "csv").stdout
    (row,) = csv.DictReader(table.splitlines())
    assert (round(float(row["change_percent"])), row["verdict"]) == (-80, "faster")
    assert "read_table" in kernfit("diff", old, tmp_path, "--format", "html").stdout


def test_diff_without_times_compares_launches(kernfit, trace):
    text = kernfit("diff", trace("workload"), trace("fixed")).stdout
    assert "Launches: 1,090, then 24." in text
    assert "run --time" in text


def test_diff_refuses_a_trace_against_a_build(kernfit, trace, data):
    result = kernfit("diff", trace("workload"), data / "workload.fatbin", status=2)
    assert "two traces, or two builds" in result.stderr


def test_a_stray_trace_does_not_turn_a_build_into_traces(kernfit, trace, data, tmp_path):
    for side in ("old", "new"):
        (tmp_path / side).mkdir()
        shutil.copy(data / "workload.fatbin", tmp_path / side)
    plain = kernfit("diff", tmp_path / "old", tmp_path / "new").stdout
    shutil.copy(trace("crash"), tmp_path / "new")
    assert kernfit("diff", tmp_path / "old", tmp_path / "new").stdout == plain
