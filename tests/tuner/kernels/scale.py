"""Kernels in the lazy style for the tuner's tests."""

from typing import Any

import tilelang
import tilelang.language as T

GAIN = 3.0


@tilelang.jit(out_idx=[-1])
def scale(n: int, block: int = 16, spare: int = 0, dtype: str = "float32") -> Any:
    """Right for every block that it accepts. `spare` changes nothing."""
    assert block <= 64, "the block is too large"

    @T.prim_func
    def main(X: T.Tensor((n,), dtype), Y: T.Tensor((n,), dtype)) -> None:
        with T.Kernel(T.ceildiv(n, block), threads=32) as b:
            for i in T.Parallel(block):
                Y[b * block + i] = X[b * block + i] * GAIN

    return main


@tilelang.jit(out_idx=[-1])
def row_sums(rows: int, columns: int, step: int) -> Any:
    """Wrong unless `step` divides `columns`: it drops the last columns. It refuses a step of 0."""
    assert step > 0

    @T.prim_func
    def main(X: T.Tensor((rows, columns), "float32"), Y: T.Tensor((rows,), "float32")) -> None:
        with T.Kernel(1, threads=32):
            total = T.alloc_fragment((rows,), "float32")
            T.clear(total)
            for part in T.serial(columns // step):
                for k in T.serial(step):
                    for r in T.Parallel(rows):
                        total[r] += X[r, part * step + k]
            T.copy(total, Y)

    return main
