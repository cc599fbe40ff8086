"""A kernel whose time is proportional to `steps`, and whose result depends on neither `steps` nor `start`."""

from typing import Any

import tilelang
import tilelang.language as T

WIDTH = 256


@tilelang.jit(out_idx=[-1])
def settle(blocks: int, steps: int = 1000, start: float = 1.0) -> Any:
    """Each step halves a value's distance from 2 * X."""

    @T.prim_func
    def main(X: T.Tensor((blocks, WIDTH), "float32"), Y: T.Tensor((blocks, WIDTH), "float32")) -> None:
        with T.Kernel(blocks, threads=128) as block:
            value = T.alloc_fragment((WIDTH,), "float32")
            T.fill(value, start)
            for _ in T.serial(steps):
                for i in T.Parallel(WIDTH):
                    value[i] = value[i] * 0.5 + X[block, i]
            T.copy(value, Y[block, :])

    return main
