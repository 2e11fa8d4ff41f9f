"""Triton compiles for a GPU that isn't there, so these need none."""

import runpy

import kernfit as kf
import pytest
from support.toolchain import ROOT

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
EXAMPLE = str(ROOT / "examples/python/triton_matmul.py")
MATRICES = (tl.float16, tl.float16, tl.float32, 4096)


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "triton"))


@pytest.fixture
def matmul():
    return runpy.run_path(EXAMPLE)["matmul"]


@triton.jit
def fill(out, SIZE: tl.constexpr):
    tl.static_assert(SIZE != 64, "not 64")
    tl.store(out + tl.arange(0, SIZE), 1.0)


def tuned(kernel, *configs):
    return triton.autotune(list(configs), key=[])(kernel)


def test_drops_what_the_gpu_cannot_launch(matmul):
    small, deep, clustered = matmul.configs
    result = kf.prune_triton(matmul, "rtx-4090", MATRICES)
    assert matmul.configs == result.kept == [small]
    assert result.unjudged == []
    (first, [too_deep]), (second, [no_clusters]) = result.dropped
    assert (first, second) == (deep, clustered)
    assert (too_deep.dynamic_smem, too_deep.findings[0].limit) == (131072, 101376)
    assert no_clusters.findings[0].code == "cluster-unsupported"
    assert not matmul.fn.device_caches


def test_several_gpus(matmul):
    small, deep, _ = matmul.configs
    assert kf.prune_triton(matmul, ["a100", "rtx-4090"], MATRICES, on="any").kept == [small, deep]
    result = kf.prune_triton(matmul, ["a100", "rtx-4090"], MATRICES)
    assert result.kept == [small]
    assert [launch.gpu.name for launch in result.dropped[0][1]] == ["rtx-4090"]


@pytest.mark.filterwarnings("error")
def test_hopper_takes_clusters_and_deep_pipelines(matmul):
    assert len(kf.prune_triton(matmul, "h100-sxm", MATRICES).kept) == 3


def test_keeps_what_it_cannot_compile():
    kernel = tuned(fill, triton.Config({"SIZE": 64}), triton.Config({"SIZE": 128}))
    with pytest.warns(RuntimeWarning, match="(?s)kept 1 .*not 64"):
        result = kf.prune_triton(kernel, "sm_86", [tl.float32])
    assert len(kernel.configs) == 2
    assert [config.kwargs for config, _ in result.unjudged] == [{"SIZE": 64}]


def test_never_leaves_no_configuration():
    kernel = tuned(fill, triton.Config({"SIZE": 128}, num_warps=64))
    with pytest.raises(kf.NoPlanError) as raised:
        kf.prune_triton(kernel, "a100", [tl.float32])
    assert raised.value.findings[0].limit == 1024
    assert len(kernel.configs) == 1


@pytest.mark.filterwarnings("error")
def test_heuristics_inside_and_outside_the_autotuner():
    with_size = triton.heuristics({"SIZE": lambda args: 128})
    for kernel in (tuned(with_size(fill)), with_size(tuned(fill))):
        assert len(kf.prune_triton(kernel, "sm_86", [tl.float32]).kept) == 1


@pytest.mark.filterwarnings("error")
def test_kernel_sees_the_gpu_that_it_is_compiled_for():
    @triton.jit
    def hopper_only(out):
        tl.static_assert(tl.target_info.cuda_capability_geq(9, 0))

    assert not kf.prune_triton(tuned(hopper_only), "sm_90", [tl.float32]).unjudged


def test_refuses_a_kernel_with_no_autotuner():
    with pytest.raises(TypeError, match=r"triton\.autotune"):
        kf.prune_triton(fill, "a100", [tl.float32, 128])
    with pytest.raises(TypeError, match="CompiledKernel"):
        kf.explain(fill, "a100")


def test_explains_a_compiled_kernel():
    source = triton.compiler.ASTSource(fill, {"out": "*fp32", "SIZE": "constexpr"}, {"SIZE": 512})
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    compiled = triton.compile(source, target, {"num_warps": 8, "num_ctas": 2})

    launch = kf.explain(compiled, "h100-sxm", grid=(1000, 2))
    assert (launch.launchable, launch.block, launch.grid) == (True, (256, 1, 1), (2000, 2, 1))
    assert (launch.kernel.arch, launch.kernel.cluster) == ("sm_90a", (2, 1, 1))
    assert kf.plan(compiled, "h100-sxm").block == (256, 1, 1)
    assert kf.explain(compiled, "rtx-5080").error == 209


def test_example(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out.count("dropped") == 2
