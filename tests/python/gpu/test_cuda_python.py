import ctypes

import kernfit as kf
import pytest

core = pytest.importorskip("cuda.core")
driver = pytest.importorskip("cuda.bindings.driver")
numpy = pytest.importorskip("numpy")

COUNT = 10_007
SOURCE = r"""
extern "C" __global__ void iota(int *out, int first, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    asm volatile("barrier.sync 3;");
    if (i < n)
        out[i] = first + i;
}
"""


@pytest.fixture
def code(gpu):
    core.Device().set_current()
    return core.Program(SOURCE, "c++", core.ProgramOptions(arch=f"sm_{gpu.arch}")).compile("cubin")


def check_runs(kernel, first, stream=None):
    _, memory = driver.cuMemAlloc(4 * COUNT)
    launch, out = kf.plan(kernel, items=COUNT), numpy.zeros(COUNT, "i4")
    launch.run(memory, first, COUNT, stream=stream)
    driver.cuCtxSynchronize()
    driver.cuMemcpyDtoH(out, memory, out.nbytes)
    driver.cuMemFree(memory)
    assert (out == numpy.arange(COUNT) + first).all()
    return launch


def test_core_kernel_stream_and_buffer(code):
    kernel, stream = code.get_kernel("iota"), core.Device().create_stream()
    assert check_runs(kf.Function(kernel, image=code.code), 1, stream).kernel.barriers == 4

    buffer, out = core.Device().allocate(4 * COUNT, stream=stream), numpy.zeros(COUNT, "i4")
    kf.plan(kernel, items=COUNT).run(buffer, -5, COUNT, stream=stream)
    stream.sync()
    driver.cuMemcpyDtoH(out, buffer.handle, out.nbytes)
    assert (out == numpy.arange(COUNT) - 5).all()


def test_driver_handles(code):
    _, module = driver.cuModuleLoadData(code.code)
    _, function = driver.cuModuleGetFunction(module, b"iota")
    kernel = code.get_kernel("iota")
    handles = (function, int(function), ctypes.c_void_p(int(function)), kernel.handle)
    for first, handle in enumerate(handles):
        check_runs(handle, first, driver.CUstream(0))
    with pytest.raises(kf.KernfitError):
        kf.Function(0)


def test_loads_a_cubin_itself(code, gpu):
    launch = check_runs(kf.Function(code.code, name="iota"), 9)
    assert launch.block == kf.plan(code.code, gpu, items=COUNT).block
    with pytest.raises(kf.KernfitError, match="absent"):
        kf.Function(code.code, name="absent")
