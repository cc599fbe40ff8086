"""A kernel in the eager style, with its own configs, for the tuner's tests."""

from typing import Any

import tilelang
import tilelang.language as T


@tilelang.autotune(configs=[{"tile": t, "depth": d} for t in (16, 32) for d in (16, 32)])
@tilelang.jit
def product(A: Any, B: Any, tile: int, depth: int, b_depth: int = 0) -> Any:
    """A `b_depth` other than 0 and `depth` makes the tiles' shapes disagree."""
    M, N, K = T.const("M, N, K")
    A: T.Tensor((M, K), T.float32)
    B: T.Tensor((K, N), T.float32)
    C = T.empty((M, N), T.float32)
    with T.Kernel(T.ceildiv(M, tile), T.ceildiv(N, tile), threads=32) as (row, column):
        left = T.alloc_shared((tile, depth), T.float32)
        right = T.alloc_shared((b_depth if b_depth else depth, tile), T.float32)
        total = T.alloc_fragment((tile, tile), T.float32)
        T.clear(total)
        for k in T.Pipelined(T.ceildiv(K, depth), num_stages=2):
            T.copy(A[row * tile, k * depth], left)
            T.copy(B[k * depth, column * tile], right)
            T.gemm(left, right, total)
        T.copy(total, C[row * tile, column * tile])
    return C
