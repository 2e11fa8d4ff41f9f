"""GPUs: from the catalogue, a file or the driver."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Union

from . import _native as c
from ._errors import ArgumentError, NoDriverError, call
from ._native import lib

_BITS = {"flags": c.GPU_FLAGS, "measured": c.FACTS, "inferred": c.FACTS}
_COUNTED_BY = {"carveout_steps": "carveout_step_count", "sm_groups": "sm_group_count"}


@dataclass(frozen=True)
class Gpu:
    """A GPU's limits, named as in kf_gpu. Get one from `gpu` or `gpus`."""

    name: str
    arch: int
    """The compute capability: 86 for 8.6."""
    sms: int | None
    driver_version: int | None = field(repr=False)
    flags: tuple[str, ...] = field(repr=False)
    measured: tuple[str, ...] = field(repr=False)
    inferred: tuple[str, ...] = field(repr=False)
    max_warps_per_sm: int = field(repr=False)
    max_blocks_per_sm: int = field(repr=False)
    barriers_per_sm: int = field(repr=False)
    regs_per_sm: int = field(repr=False)
    regs_per_block: int = field(repr=False)
    reg_files: int = field(repr=False)
    smem_per_sm: int = field(repr=False)
    smem_per_block: int = field(repr=False)
    smem_reserved: int = field(repr=False)
    smem_unit: int = field(repr=False)
    l1_and_smem: int = field(repr=False)
    carveout_steps: tuple[int, ...] = field(repr=False)
    max_cluster_size: int = field(repr=False)
    cluster_blocks_per_sm: int = field(repr=False)
    sm_groups: tuple[int, ...] = field(repr=False)

    @cached_property
    def _native(self) -> c.kf_gpu:
        values = {k: v for k, v in dataclasses.asdict(self).items() if v is not None}
        values.update({name: bits.pack(values[name]) for name, bits in _BITS.items()})
        values.update({count: len(values[name]) for name, count in _COUNTED_BY.items()})
        native = c.kf_gpu(**{**values, "name": c.c_string(self.name)})
        call(lib.kf_gpu_validate, native)
        return native


GpuLike = Union[Gpu, str, "os.PathLike[str]"]


def gpu_from(native: c.kf_gpu) -> Gpu:
    values: dict[str, Any] = {
        each.name: c.known(getattr(native, each.name)) for each in dataclasses.fields(Gpu)
    }
    values.update({name: bits.unpack(values[name]) for name, bits in _BITS.items()})
    for name, count in _COUNTED_BY.items():
        values[name] = tuple(values[name][: getattr(native, count)])
    found = Gpu(**{**values, "name": c.text(native.name)})
    vars(found)["_native"] = c.kf_gpu.from_buffer_copy(native)  # saves converting it back
    return found


def gpu(spec: GpuLike | None = None, *, sms: int | None = None) -> Gpu:
    """A GPU by name ("rtx-3090"), architecture ("sm_86"), "cuda:N" or a file from `kernfit probe`.

    The default is the GPU of the current context, or else the first. `sms` sets the SM count, which
    an architecture alone lacks.
    """
    native = c.kf_gpu()
    if isinstance(spec, Gpu):
        if sms is None:
            return spec
        native = c.kf_gpu.from_buffer_copy(spec._native)
    elif spec is None:
        try:
            call(lib.kf_gpu_live, c.KF_CURRENT_DEVICE, native)
        except NoDriverError as error:
            message = f"{error}; name a GPU, such as 'h100-sxm'"
            raise NoDriverError(message, cuda_error=error.cuda_error) from None
    else:
        call(lib.kf_gpu_open, c.c_string(spec), native)
    if sms is not None and lib.kf_gpu_set_sms(native, c.kf_gpu(sms=sms).sms) != c.KF_OK:
        raise ArgumentError(f"no GPU has {sms} SMs")
    return gpu_from(native)


def gpus() -> list[Gpu]:
    """The catalogue."""
    found: list[Gpu] = []
    native = c.kf_gpu()
    while lib.kf_gpu_at(len(found), native, None) == c.KF_OK:
        found.append(gpu_from(native))
    return found


def gpu_list(specs: Any) -> list[Gpu]:
    """One GpuLike, or an iterable of them."""
    is_one = isinstance(specs, (Gpu, str, os.PathLike))
    return [gpu(spec) for spec in ([specs] if is_one else specs)]
