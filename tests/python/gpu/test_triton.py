import runpy

import kernfit as kf
import pytest
from support.toolchain import ROOT

triton = pytest.importorskip("triton")
torch = pytest.importorskip("torch")
driver = pytest.importorskip("cuda.bindings.driver")

SIZE = 256


@pytest.fixture
def matmul():
    return runpy.run_path(str(ROOT / "examples/python/triton_matmul.py"))["matmul"]


@pytest.fixture
def args():
    ones = torch.ones(SIZE, SIZE, dtype=torch.float16).cuda()
    return ones, ones, torch.empty(SIZE, SIZE, device="cuda"), SIZE


def test_explains_a_kernel_as_the_driver_sees_it(matmul, args):
    compiled = matmul.fn[4, 4](*args, TILE=64, DEPTH=64, num_warps=4, num_stages=4)
    launch = kf.explain(compiled, grid=(4, 4))
    _, blocks = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        compiled.function, 128, compiled.metadata.shared
    )
    assert (launch.launchable, launch.block, launch.blocks_per_sm) == (True, (128, 1, 1), blocks)
    assert (launch.kernel.regs, launch.dynamic_smem) == (compiled.n_regs, compiled.metadata.shared)
    assert "idle-sms" in [finding.code for finding in launch.findings]


def test_pruning_agrees_with_triton(matmul, args, gpu):
    small = matmul.configs[0]
    too_deep = triton.Config({"TILE": 64, "DEPTH": 256}, num_warps=4, num_stages=6)
    matmul.configs = [small, too_deep]
    assert kf.prune_triton(matmul, gpu, args).kept == [small]
    with pytest.raises(triton.OutOfResources):
        matmul.fn[4, 4](*args, **too_deep.all_kwargs())
    matmul[4, 4](*args)
    assert (args[2].cpu() == SIZE).all()


def test_torch_tensors_and_streams():
    ptx = b""".version 7.0\n.target sm_50\n.address_size 64
    .visible .entry one(.param .u64 out) {
        .reg .u64 address;
        ld.param.u64 address, [out];
        st.f32 [address], 1.0;
        ret;
    }"""
    out, stream = torch.zeros(1).cuda().requires_grad_(), torch.cuda.Stream()
    launch = kf.plan(kf.Function(ptx, name="one"), items=1)
    launch.run(out, stream=stream)
    stream.synchronize()
    assert out.item() == 1
    with pytest.raises(TypeError, match="not on a GPU"):
        launch.run(torch.zeros(1))
