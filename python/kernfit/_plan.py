"""explain and plan."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Union

from . import _native as c
from ._callbacks import Callbacks
from ._errors import ArgumentError, NoPlanError, findings_of
from ._gpu import GpuLike
from ._kernel import Dims
from ._launch import Launch, native_launch
from ._native import lib
from ._subject import Subject, subject_of

DynamicSmem = Union[int, Literal["max"], Callable[[int], int]]

_OUT_OF_RANGE = (
    "a figure is out of range: a kernel has at most 16 barriers, a carve-out is 0 to 100, and "
    "shared memory is counted in bytes"
)


def explain(
    kernel: Any,
    gpu: GpuLike | None = None,
    *,
    name: str | None = None,
    block: Dims | None = None,
    grid: Dims | None = None,
    dynamic_smem: int | None = None,
    opt_in: int | Literal["max"] | None = None,
    carveout: int | None = None,
    cluster: Dims | None = None,
    non_portable_cluster: bool = False,
    cooperative: bool | None = None,
    blocks_wait: bool = False,
) -> Launch:
    """Whether a launch will run, every limit that it breaks, and what it wastes.

    `kernel` is a Kernel or an Entry; a path, bytes or a Binary, with `name` if it holds several;
    a compiled Triton kernel; or a Function, or anything that makes one. `gpu` defaults to the one
    present. Without `grid`, the block alone is judged.

    What is left out comes from the kernel: a loaded function's opt-in and carve-out, and Triton's
    block and shared memory. A refused launch is an answer; `Launch.check` raises for one.
    """
    subject = subject_of(kernel, gpu, name)
    if block is None and (block := subject.block or subject.kernel.required_block) is None:
        raise TypeError("explain() needs `block`")
    if opt_in is None and subject.block:
        opt_in = "max"  # whatever records a launch also opts in to its shared memory
    launch = native_launch(
        block=block,
        grid=grid,
        cluster=cluster,
        dynamic_smem=subject.dynamic_smem if dynamic_smem is None else dynamic_smem,
        opt_in=opt_in,
        carveout=carveout,
        non_portable_cluster=non_portable_cluster or subject.triton_ctas is not None,
        cooperative=subject.cooperative if cooperative is None else cooperative,
        blocks_wait=blocks_wait,
    )
    if subject.triton_ctas and grid is not None:  # Triton's grid counts clusters
        programs = launch.grid
        launch.grid = c.to_dim3("grid", (programs.x * subject.triton_ctas, programs.y, programs.z))
    if subject.refusal:
        return subject.refused(launch, subject.refusal)
    answer = Launch(**judge(subject, launch))
    if any(finding.code == "sm-count-unknown" for finding in answer.findings):
        raise ArgumentError(_needs_sms(subject))
    return answer


def _needs_sms(subject: Subject) -> str:
    name = subject.gpu.name
    return f"this depends on the SMs, which {name} does not count: use kernfit.gpu({name!r}, sms=N)"


def judge(subject: Subject, launch: c.kf_launch) -> dict[str, Any]:
    verdict = c.kf_verdict()
    if subject.function:
        lib.kf_function_defaults(subject.function._handle, launch)
        status = lib.kf_function_explain(subject.function._handle, launch, verdict)
    else:
        status = lib.kf_explain(subject.gpu._native, subject.kernel._native, launch, verdict)
    if status != c.KF_OK:
        raise ArgumentError(_OUT_OF_RANGE)
    return subject.judged(launch, verdict)


def native_wishes(
    subject: Subject,
    callbacks: Callbacks,
    *,
    items: int | None,
    block: Dims | None,
    dynamic_smem: DynamicSmem | None,
    carveout: int | Literal["default"] | None,
    cooperative: bool | None,
    flags: dict[str, bool],
    **counts: int | None,
) -> c.kf_wishes:
    smem_for_block = None
    if callable(dynamic_smem):
        needs, dynamic_smem = dynamic_smem, 0

        def smem_for_block(threads: int) -> int:
            return c.number("dynamic_smem", needs(threads), 0)

    cooperative = subject.cooperative if cooperative is None else cooperative
    shape = c.to_dim3("block", subject.block if block is None else block)
    if block is not None and 0 in c.from_dim3(shape):
        raise ValueError("block needs at least one thread on every side")
    return c.kf_wishes(
        flags=c.WISH_FLAGS(cooperative=cooperative, **flags),
        items=c.number("items", items, c.KF_NO_ITEMS),
        block=shape,
        dynamic_smem=c.number(
            "dynamic_smem", dynamic_smem, subject.dynamic_smem or 0, max=c.KF_MAX
        ),
        smem_for_block=callbacks.wrap(c.kf_smem_fn, smem_for_block),
        carveout=c.number("carveout", carveout, c.KF_CARVEOUT_FIT, default=c.KF_DEFAULT),
        **{name: c.number(name, value, 0) for name, value in counts.items()},
    )


def no_plan_message(subject: Subject) -> str:
    return f"no launch of {subject.kernel._title} on {subject.gpu.name} meets the wishes"


def plan(
    kernel: Any,
    gpu: GpuLike | None = None,
    *,
    name: str | None = None,
    items: int | None = None,
    grid_stride: bool = False,
    group_width: int | None = None,
    block: Dims | None = None,
    min_block: int | None = None,
    max_block: int | None = None,
    prefer: Literal["smallest", "largest"] = "smallest",
    blocks_per_sm: int | None = None,
    max_blocks_per_sm: int | None = None,
    dynamic_smem: DynamicSmem | None = None,
    smem_per_thread: int | None = None,
    carveout: int | Literal["default"] | None = None,
    cluster: int | None = None,
    cooperative: bool | None = None,
    blocks_wait: bool = False,
    reserve_sms: int | None = None,
) -> Launch:
    """The best launch that meets the wishes, which are those of `kernfit plan`.

    `kernel`, `gpu` and `name` are as for `explain`. Without `items`, the grid is all the blocks
    that are resident at once. `dynamic_smem` is bytes, "max", or a function of a block's threads.
    Raises NoPlanError, whose findings say why, if there is none.
    """
    if prefer not in ("smallest", "largest"):
        raise ValueError(f"prefer must be 'smallest' or 'largest', not {prefer!r}")
    subject = subject_of(kernel, gpu, name)
    if subject.refusal:
        raise NoPlanError(no_plan_message(subject), subject.refusal.findings, subject.refusal.error)
    callbacks = Callbacks()
    wishes = native_wishes(
        subject,
        callbacks,
        items=items,
        block=block,
        dynamic_smem=dynamic_smem,
        carveout=carveout,
        cooperative=cooperative,
        flags={
            "largest_block": prefer == "largest",
            "grid_stride": grid_stride,
            "blocks_wait": blocks_wait,
        },
        group_width=group_width,
        min_block=min_block,
        max_block=max_block,
        blocks_per_sm=blocks_per_sm,
        max_blocks_per_sm=max_blocks_per_sm,
        smem_per_thread=smem_per_thread,
        cluster=cluster,
        reserve_sms=reserve_sms,
    )
    launch, verdict = c.kf_launch(), c.kf_verdict()
    if subject.function:
        status = lib.kf_function_plan(subject.function._handle, wishes, launch, verdict)
    else:
        status = lib.kf_plan(subject.gpu._native, subject.kernel._native, wishes, launch, verdict)
    callbacks.reraise()
    if status == c.KF_ERR_NO_PLAN:
        raise NoPlanError(no_plan_message(subject), findings_of(verdict), verdict.error)
    if status != c.KF_OK:
        raise ArgumentError(_OUT_OF_RANGE)
    return Launch(**subject.judged(launch, verdict))
