"""Plots and tables for notebooks: HTML with inline SVG, in the notebook's own text colour."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from . import _native as c
from ._native import lib

if TYPE_CHECKING:
    from ._binary import Binary
    from ._launch import Launch
    from ._tune import Candidate

_LINE, _MARK = "#3b82c4", "#d9622b"
_LEFT, _TOP, _WIDTH, _HEIGHT = 30, 24, 220, 120
_MOST_ROWS, _MOST_CANDIDATES = 20, 8
_MOST_THREADS, _MOST_REGS, _WARP = 1024, 255, 32


def _label(x: float, y: float, text: object, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(str(text))}</text>'


def _plot(
    title: str, amounts: range, warps_at: Callable[[int], int], now: int, top: int, unit: int = 1
) -> str:
    """Resident warps as steps over `amounts`, with the launch's own amount marked."""
    end = max(amounts[-1], now)

    def x(amount: float) -> float:
        return _LEFT + _WIDTH * amount / end

    def y(warps: int) -> float:
        return _TOP + _HEIGHT * (1 - warps / top)

    level = warps_at(amounts[0])
    path = [f"M{x(0):.1f} {y(level):.1f}"]
    for before, amount in zip(amounts, amounts[1:]):
        if (warps := warps_at(amount)) != level:
            path.append(f"H{x(before):.1f}V{y(warps):.1f}")
            level = warps
    parts = [_label(_LEFT, 12, "warps per SM", "start")]
    for warps in (0, top // 2, top):
        parts.append(f'<path d="M{_LEFT} {y(warps):.1f}h{_WIDTH}" stroke="gray" opacity=".3"/>')
        parts.append(_label(_LEFT - 6, y(warps) + 4, warps, "end"))
    tick = 2 ** math.ceil(math.log2(end / unit / 4))
    parts += [_label(x(at * unit), y(0) + 15, at) for at in range(0, end // unit + 1, tick)]
    return (
        f'<svg width="270" height="185" role="img" aria-label="warps per SM by {title}" '
        f'fill="currentColor" font-family="sans-serif" font-size="11">{"".join(parts)}'
        f"{_label(x(end / 2), y(0) + 32, title)}"
        f'<path d="{"".join(path)}H{x(end):.1f}" fill="none" stroke="{_LINE}" stroke-width="2"/>'
        f'<circle cx="{x(now):.1f}" cy="{y(warps_at(now)):.1f}" r="4" fill="{_MARK}">'
        f"<title>this launch: {now}, {warps_at(now)} warps</title></circle></svg>"
    )


def _plots(launch: Launch) -> str:
    gpu, top = launch.gpu, launch.gpu.max_warps_per_sm
    free = dataclasses.replace(launch.kernel, required_block=None)._native

    def warps_with(regs: int = launch.kernel.regs, **changes: object) -> int:
        free.regs = regs
        varied, occupancy = c.kf_launch.from_buffer_copy(launch._native), c.kf_occupancy()
        for name, value in changes.items():
            setattr(varied, name, value)
        lib.kf_occupancy_compute(gpu._native, free, varied, occupancy)
        return int(occupancy.warps_per_sm)

    def with_threads(threads: int) -> int:
        return warps_with(block=c.kf_dim3(x=min(threads, 2**32 - 1), y=1, z=1))

    def with_smem(size: int) -> int:
        is_this_launch = size == launch.dynamic_smem
        return warps_with() if is_this_launch else warps_with(dynamic_smem=size, opt_in=c.KF_MAX)

    threads = range(_WARP, _MOST_THREADS + 1, _WARP)
    sizes = range(0, gpu.smem_per_sm + 1, gpu.smem_unit)
    return (
        _plot("threads per block", threads, with_threads, math.prod(launch.block), top)
        + _plot(
            "registers per thread", range(1, _MOST_REGS + 1), warps_with, launch.kernel.regs, top
        )
        + _plot("dynamic shared KiB, opted in", sizes, with_smem, launch.dynamic_smem, top, 1024)
    )


def launch_html(launch: Launch) -> str:
    # With no code for this GPU, there are no figures to plot.
    plots = _plots(launch) if launch.limits else ""
    return f'<pre style="white-space:pre-wrap">{escape(str(launch))}</pre><div>{plots}</div>'


def _table(heads: str, rows: Iterable[Sequence[object]], total: int) -> str:
    """Cells are HTML already."""
    lines = ["".join(f"<th>{head}</th>" for head in heads.split(","))]
    lines += ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    more = f"<p>and {hidden} more</p>" if (hidden := total - len(lines) + 1) else ""
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{more}"


def binary_html(binary: Binary) -> str:
    rows = (
        (escape(each.demangled), each.arch, each.regs, each.static_smem, each.stack, each.barriers)
        for each in binary[:_MOST_ROWS]
    )
    return _table("kernel,arch,regs,static_smem,stack,barriers", rows, len(binary))


def candidates_html(candidates: Sequence[Candidate]) -> str:
    timed = [(each, each.time_us) for each in candidates if each.time_us]
    shown = [row for rank, row in enumerate(timed) if rank < _MOST_CANDIDATES or row[0].flags]
    slowest = max((time for _, time in shown), default=1)

    def bar(each: Candidate, time: float) -> str:
        colour = _MARK if "chosen" in each.flags else _LINE
        shape = f'<rect width="{160 * time / slowest:.1f}" height="10" fill="{colour}"/>'
        return f'<svg width="160" height="10">{shape}</svg>'

    rows = (
        (
            each.block,
            each.grid,
            "default" if each.carveout_percent is None else f"{each.carveout_percent}%",
            f"{time:.1f}",
            bar(each, time),
            ", ".join(each.flags),
        )
        for each, time in shown
    )
    return _table("block,grid,carve-out,time (us),,", rows, len(timed))
