import kernfit as kf
import pytest

cuda = pytest.importorskip("numba.cuda")
numpy = pytest.importorskip("numpy")

COUNT = 100_003


def scale(out, values, factor):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = values[i] * factor


@pytest.fixture(autouse=True)
def working_numba(gpu):
    try:
        cuda.jit("void()")(lambda: None)
    except AttributeError as error:
        pytest.skip(f"this Numba can't compile anything with this NumPy: {error}")


@pytest.fixture
def arrays():
    values = numpy.arange(COUNT, dtype="f4")
    return cuda.device_array_like(values), cuda.to_device(values), values


def test_plans_and_launches(arrays):
    out, on_device, values = arrays
    kernel = cuda.jit("void(float32[::1], float32[::1], float32)")(scale)
    launch = kf.plan(kernel, items=COUNT)
    assert launch.kernel.regs == next(iter(kernel.overloads.values())).regs_per_thread
    assert launch.kernel.barriers == 0

    launch.run(out, on_device, 2)
    assert (out.copy_to_host() == 2 * values).all()
    kernel[launch.grid, launch.block](out, on_device, 3)
    assert (out.copy_to_host() == 3 * values).all()

    on_host, stream = numpy.zeros_like(values), cuda.stream()
    launch.run(on_host, values, 4)
    assert (on_host == 4 * values).all()
    launch.run(out, on_device, 5, stream=stream)
    stream.synchronize()
    assert (out.copy_to_host() == 5 * values).all()
    with pytest.raises(TypeError, match=r"argument 2 is array\(float64"):
        launch.run(out, values.astype("f8"), 2)


def test_a_kernel_without_a_signature_needs_arguments(arrays):
    out, on_device, values = arrays
    kernel = cuda.jit(scale)
    with pytest.raises(TypeError, match="specialize"):
        kf.plan(kernel)
    assert kf.plan(kernel.specialize(out, on_device, 2.0)).launchable

    best = kf.tune(kernel, (out, on_device, 2.0), items=COUNT, budget_ms=100)
    best.run(out, on_device, 5.0)
    assert (out.copy_to_host() == 5 * values).all()


def test_grid_sync_makes_the_plan_cooperative():
    @cuda.jit("void(int32[::1])")
    def meet(counts):
        cuda.atomic.add(counts, 0, 1)
        cuda.cg.this_grid().sync()
        if counts[0] == cuda.gridsize(1):
            cuda.atomic.add(counts, 1, 1)

    launch, counts = kf.plan(meet), numpy.zeros(2, "i4")
    launch.run(counts)
    assert launch.cooperative
    assert list(counts) == [launch.grid[0] * launch.block[0]] * 2
