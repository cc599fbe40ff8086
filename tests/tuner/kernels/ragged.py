"""Kernels with tensors of offsets and scratch tensors, for the tuner's tests."""

from typing import Any

import tilelang.language as T


def segment_sums(total: int, segments: int, spare: int = 0) -> Any:
    """Sums each segment of X, and counts its elements. `spare` sizes a tensor that is never touched."""

    @T.prim_func
    def main(
        X: T.Tensor((total,), "float32"),
        Offsets: T.Tensor((segments + 1,), "int32"),
        Unused: T.Tensor((spare + 1,), "int32"),
        Sums: T.Tensor((segments,), "float32"),
        Counts: T.Tensor((segments,), "float32"),
    ) -> None:
        with T.Kernel(segments, threads=32) as s:
            first = Offsets[s]
            count = Offsets[s + 1] - first
            acc = T.alloc_fragment((1,), "float32")
            T.clear(acc)
            for k in T.serial(count):
                for i in T.Parallel(1):
                    acc[i] += X[first + k]
            for i in T.Parallel(1):
                Sums[s + i] = acc[i]
                Counts[s + i] = count

    return main


def split_sums(columns: int, splits: int = 2, interleave: bool = False, slip: int = 0, threads: int = 32) -> Any:
    """Adds X's 12 rows in `splits` parts, and is wrong unless they divide 12. One part needs no scratch.

    `slip` is added to the last block's partial sums.
    """
    rows = 12 // splits
    blocks = columns // 32

    @T.prim_func
    def main(
        X: T.Tensor((12, columns), "float32"),
        Partial: T.Tensor((splits, columns), "float32"),
        Y: T.Tensor((columns,), "float32"),
    ) -> None:
        if splits > 1:
            with T.Kernel(blocks, splits, threads=threads) as (b, s):
                acc = T.alloc_fragment((32,), "float32")
                T.clear(acc)
                for r in T.serial(rows):
                    for i in T.Parallel(32):
                        acc[i] += X[r * splits + s if interleave else s * rows + r, b * 32 + i]
                for i in T.Parallel(32):
                    Partial[s, b * 32 + i] = acc[i] + (slip if b == blocks - 1 else 0)
        with T.Kernel(blocks, threads=32) as b:
            total = T.alloc_fragment((32,), "float32")
            T.clear(total)
            for r in T.serial(splits if splits > 1 else 12):
                for i in T.Parallel(32):
                    total[i] += Partial[r, b * 32 + i] if splits > 1 else X[r, b * 32 + i]
            T.copy(total, Y[b * 32])

    return main
