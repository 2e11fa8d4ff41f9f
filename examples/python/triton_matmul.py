"""Drops the configurations of a Triton matmul that an RTX 4090 can't launch. Needs no GPU."""

# Triton reads a kernel's annotations as its own types.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import kernfit
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"TILE": 64, "DEPTH": 32}, num_warps=4, num_stages=3),
    triton.Config({"TILE": 64, "DEPTH": 128}, num_warps=4, num_stages=5),
    triton.Config({"TILE": 64, "DEPTH": 32}, num_warps=4, num_stages=3, num_ctas=2),
]


@triton.autotune(CONFIGS, key=["size"])
@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * size + inner[None, :])
        total += tl.dot(left, tl.load(b + inner[:, None] * size + columns))
    tl.store(c + rows * size + columns, total)


if __name__ == "__main__":
    result = kernfit.prune_triton(matmul, "rtx-4090", (tl.float16, tl.float16, tl.float32, 4096))
    for config in result.kept:
        print(f"kept {config}")
    for config, launches in result.dropped:
        print(f"dropped {config}\n{launches[0]}")
