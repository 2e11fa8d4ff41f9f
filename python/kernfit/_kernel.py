"""A kernel's figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Union

from . import _native as c

Dims = Union[int, Sequence[int]]
Dim3 = tuple[int, int, int]


@dataclass(frozen=True)
class Kernel:
    """What a kernel asks of an SM, named as in kf_kernel. None is unknown, or no limit."""

    regs: int
    static_smem: int = 0
    barriers: int | None = 1
    stack: int | None = 0
    max_threads: int | None = None
    max_cluster: int | None = None
    required_block: Dims | None = None
    cluster: Dims | None = None
    flags: tuple[str, ...] = ()
    name: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy keeps the figures, and nothing that points into the library."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def _title(self) -> str:
        return self.name or "the kernel"

    @cached_property
    def _native(self) -> c.kf_kernel:
        return c.kf_kernel(
            name=c.c_string(self.name),
            flags=c.KERNEL_FLAGS.pack(self.flags),
            regs=c.number("regs", self.regs, c.KF_UNKNOWN),
            static_smem=c.number("static_smem", self.static_smem, 0),
            barriers=c.number("barriers", self.barriers, c.KF_UNKNOWN),
            stack=c.number("stack", self.stack, c.KF_UNKNOWN),
            max_threads=c.number("max_threads", self.max_threads, 0),
            max_cluster=c.number("max_cluster", self.max_cluster, 0),
            required_block=c.to_dim3("required_block", self.required_block),
            cluster=c.to_dim3("cluster", self.cluster),
        )


def kernel_fields(native: c.kf_kernel) -> dict[str, Any]:
    return {
        "regs": native.regs,
        "static_smem": native.static_smem,
        "barriers": c.known(native.barriers),
        "stack": c.known(native.stack),
        "max_threads": native.max_threads or None,
        "max_cluster": native.max_cluster or None,
        "required_block": c.optional_dim3(native.required_block),
        "cluster": c.optional_dim3(native.cluster),
        "flags": c.KERNEL_FLAGS.unpack(native.flags),
        "name": native.name and c.text(native.name),
    }
