"""A launch, judged."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, takewhile
from typing import Any, Literal

from . import _native as c
from ._errors import Finding, LaunchError, call, findings_of
from ._function import Function
from ._gpu import Gpu
from ._kernel import Dim3, Kernel
from ._native import lib

_NO_LIMIT = 2**31 - 1
_LIMITS = [c.text(name) for name in takewhile(bool, map(lib.kf_limit_name, count()))]
_FIGURES = (
    "blocks_per_sm",
    "driver_blocks_per_sm",
    "warps_per_sm",
    "max_threads",
    "carveout_bytes",
    "l1_bytes",
    "resident_blocks",
    "max_cooperative_blocks",
    "max_clusters",
)


@dataclass(frozen=True)
class Launch:
    """What `explain`, `plan` and `tune` return. Sizes are bytes, and None is unknown or not set."""

    gpu: Gpu
    kernel: Kernel
    function: Function | None = field(repr=False, compare=False)
    """The loaded kernel, if this is a launch of one."""

    block: Dim3
    grid: Dim3 | None
    cluster: Dim3 | None
    dynamic_smem: int
    opt_in: int | Literal["max"] | None
    carveout_percent: int | None
    cooperative: bool
    non_portable_cluster: bool
    blocks_wait: bool

    launchable: bool
    """It starts, and won't hang for want of residency."""
    error: int
    """The driver's code; 0 if it accepts the launch, even one that hangs."""
    findings: tuple[Finding, ...]

    blocks_per_sm: int = 0
    """What the hardware holds."""
    driver_blocks_per_sm: int = 0
    """What the driver believes."""
    warps_per_sm: int = 0
    max_threads: int = 0
    """The largest block that this kernel can launch here."""
    limiters: tuple[str, ...] = ()
    limits: dict[str, int] = field(default_factory=dict, hash=False)
    """The blocks that each resource would allow."""
    carveout_bytes: int | None = None
    l1_bytes: int | None = None
    resident_blocks: int | None = None
    max_cooperative_blocks: int | None = None
    max_clusters: int | None = None
    caveats: tuple[str, ...] = ()
    """Which figures are bounds: "carveout_at_least", "clusters_at_most", "clusters_estimated"."""

    def check(self) -> None:
        """Raises LaunchError, with the findings, if it is refused or would hang."""
        if any(finding.severity == "error" for finding in self.findings):
            raise LaunchError(self._headline(), self.findings, self.error)

    def run(self, *args: Any, stream: Any = None) -> None:
        """Puts the kernel on `stream`, with the opt-in, carve-out and cluster of this launch."""
        self._loaded()._launch(self._native, args, stream)

    def prepare(self) -> None:
        """Raises the kernel's opt-in as this launch needs, for launching it by other means."""
        call(lib.kf_function_prepare, self._loaded()._handle, self._native)

    def __str__(self) -> str:
        return "\n".join([self._headline(), *self._summary(), *map(str, self.findings)])

    def _repr_html_(self) -> str:
        from ._notebook import launch_html

        return launch_html(self)

    def _loaded(self) -> Function:
        if self.function is None:
            raise TypeError("only a launch of a loaded kernel, on its own GPU, can be run")
        if self.grid is None:
            raise TypeError("a launch needs a grid to be run")
        return self.function

    def _headline(self) -> str:
        name = self.kernel._title
        if self.launchable:
            return f"{name} launches on {self.gpu.name}"
        if self.grid and 0 in self.grid and not self.error:
            return f"{name} has nothing to launch"
        if not self.error:
            return f"{name} would hang on {self.gpu.name}"
        return f"{name} is refused on {self.gpu.name} with error {self.error}"

    def _summary(self) -> list[str]:
        settings = {
            "grid": self.grid,
            "block": self.block,
            "cluster": self.cluster,
            "dynamic_smem": self.dynamic_smem or None,
            "opt_in": self.opt_in,
            "carveout_percent": self.carveout_percent,
        }
        lines = ["  " + ", ".join(f"{k} {v}" for k, v in settings.items() if v is not None)]
        if self.blocks_per_sm:
            lines.append(
                f"  blocks per SM: {self.blocks_per_sm} ({self.warps_per_sm} of "
                f"{self.gpu.max_warps_per_sm} warps), limited by {' and '.join(self.limiters)}"
            )
        return lines

    @cached_property
    def _native(self) -> c.kf_launch:
        return native_launch(
            block=self.block,
            grid=self.grid,
            cluster=self.cluster,
            dynamic_smem=self.dynamic_smem,
            opt_in=self.opt_in,
            carveout=self.carveout_percent,
            cooperative=self.cooperative,
            non_portable_cluster=self.non_portable_cluster,
            blocks_wait=self.blocks_wait,
        )


def native_launch(
    block: Any,
    grid: Any,
    cluster: Any,
    dynamic_smem: Any,
    opt_in: Any,
    carveout: Any,
    **flags: bool,
) -> c.kf_launch:
    return c.kf_launch(
        flags=c.LAUNCH_FLAGS(any_grid=grid is None, **flags),
        grid=c.to_dim3("grid", 1 if grid is None else grid),
        block=c.to_dim3("block", block),
        cluster=c.to_dim3("cluster", cluster),
        dynamic_smem=c.number("dynamic_smem", dynamic_smem, 0),
        opt_in=c.number("opt_in", opt_in, c.KF_DEFAULT, max=c.KF_MAX),
        carveout=c.number("carveout", carveout, c.KF_DEFAULT),
    )


def settings_of(launch: c.kf_launch) -> dict[str, Any]:
    flags = c.LAUNCH_FLAGS.unpack(launch.flags)
    return {
        "block": c.from_dim3(launch.block),
        "grid": None if "any_grid" in flags else c.from_dim3(launch.grid),
        "cluster": c.optional_dim3(launch.cluster),
        "dynamic_smem": launch.dynamic_smem,
        "opt_in": "max" if launch.opt_in == c.KF_MAX else c.known(launch.opt_in),
        "carveout_percent": c.known(launch.carveout),
        **{name: name in flags for name in ("cooperative", "non_portable_cluster", "blocks_wait")},
    }


def occupancy_of(gpu: Gpu, kernel: Kernel, launch: c.kf_launch) -> dict[str, Any]:
    native = c.kf_occupancy()
    lib.kf_occupancy_compute(gpu._native, kernel._native, launch, native)
    return {
        **{name: c.known(getattr(native, name)) for name in _FIGURES},
        "limiters": tuple(name for bit, name in enumerate(_LIMITS) if native.limiters >> bit & 1),
        "limits": {name: most for name, most in zip(_LIMITS, native.limits) if most != _NO_LIMIT},
        "caveats": c.OCCUPANCY_FLAGS.unpack(native.flags),
    }


def verdict_of(verdict: c.kf_verdict) -> dict[str, Any]:
    return {
        "launchable": bool(verdict.launchable),
        "error": verdict.error,
        "findings": findings_of(verdict),
    }
