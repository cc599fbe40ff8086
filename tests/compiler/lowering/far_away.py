"""Writes more than 2^31 elements from the start of its tensors, with int32 indices."""

import tilelang.language as T

LENGTH = 2_355_200_000


@T.prim_func
def far_away(Line: T.Tensor((LENGTH,), T.uint8), Plane: T.Tensor((LENGTH // 1024, 1024), T.uint8)):
    with T.Kernel(2, threads=32) as block:
        tile = T.alloc_shared((4,), T.uint8)
        for i in T.Parallel(4):
            place = (block + 1) * 1_100_000_000 + i
            Line[place] = i + 1 + block * 10
        T.copy(Line[(block + 1) * 1_100_000_000], tile)
        T.copy(tile, Plane[(block + 1) * 1_100_000, 8])
