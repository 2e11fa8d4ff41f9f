"""Whatever a caller passes as a kernel, brought together with a GPU."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from . import _native as c
from ._arguments import package_of
from ._binary import SOURCE_TYPES, Binary, NoImage, build_for, inspect, read_kernel
from ._function import Function
from ._gpu import Gpu, GpuLike, gpu
from ._kernel import Dim3, Kernel
from ._launch import Launch, occupancy_of, settings_of, verdict_of


@dataclass
class Subject:
    gpu: Gpu
    kernel: Kernel
    function: Function | None = None
    refusal: NoImage | None = None

    # What the kernel's source records of its launch.
    block: Dim3 | None = None
    dynamic_smem: int | None = None
    cooperative: bool = False
    triton_ctas: int | None = None

    def judged(self, launch: c.kf_launch, verdict: c.kf_verdict) -> dict[str, Any]:
        """The fields of a Launch."""
        return {
            **{"gpu": self.gpu, "kernel": self.kernel, "function": self.function},
            **settings_of(launch),
            **verdict_of(verdict),
            **occupancy_of(self.gpu, self.kernel, launch),
        }

    def refused(self, launch: c.kf_launch, refusal: NoImage) -> Launch:
        return Launch(
            self.gpu,
            self.kernel,
            None,
            **settings_of(launch),
            launchable=False,
            error=refusal.error,
            findings=refusal.findings,
        )


def _from_binary(source: Kernel | Binary, target: Gpu, name: str | None) -> Subject:
    try:
        kernel = (
            build_for(source, target) if isinstance(source, Kernel) else source._find(name, target)
        )
    except NoImage as refusal:
        subject = Subject(target, refusal.entry, refusal=refusal)
    else:
        subject = Subject(target, kernel)
    for recorded in ("block", "dynamic_smem", "cooperative"):
        setattr(subject, recorded, getattr(subject.kernel, recorded, getattr(subject, recorded)))
    return subject


def _from_triton(compiled: Any, target: Gpu) -> Subject:
    metadata = compiled.metadata
    if "cubin" not in compiled.asm:
        raise TypeError(f"this Triton kernel is compiled for {metadata.target.backend}, not CUDA")
    return dataclasses.replace(
        _from_binary(inspect(compiled.asm["cubin"]), target, metadata.name),
        block=(metadata.num_warps * metadata.target.warp_size, 1, 1),
        dynamic_smem=metadata.shared,
        cooperative=bool(getattr(metadata, "launch_cooperative_grid", False)),
        triton_ctas=metadata.num_ctas,
    )


def from_function(function: Function, spec: GpuLike | None = None) -> Subject:
    target = function.gpu if spec is None else gpu(spec)
    runs_there = function if target == function.gpu else None
    return Subject(target, function.kernel, runs_there, cooperative=function._source.cooperative)


def subject_of(kernel: Any, spec: GpuLike | None, name: str | None) -> Subject:
    if isinstance(kernel, SOURCE_TYPES):
        target = gpu(spec)
        return _from_binary(read_kernel(kernel, name, target), target, name)
    if isinstance(kernel, Binary):
        return _from_binary(kernel, gpu(spec), name)
    if name is not None:
        raise TypeError("`name` picks a kernel from a file or a Binary")
    if isinstance(kernel, Kernel):
        return _from_binary(kernel, gpu(spec), None)
    if package_of(kernel) == "triton" and type(kernel).__name__ == "CompiledKernel":
        return _from_triton(kernel, gpu(spec))
    return from_function(kernel if isinstance(kernel, Function) else Function(kernel), spec)
