"""Y = X.T, through a shared tile, so that both tensors are walked along their rows."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def transpose(M, N, dtype="float16", block_M=64, block_N=64, threads=128):
    @T.prim_func
    def flip(X: T.Tensor((M, N), dtype), Y: T.Tensor((N, M), dtype)):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            top, left = tile_m * block_M, tile_n * block_N
            tile = T.alloc_shared((block_M, block_N), dtype)

            T.copy(X[top, left], tile)
            for j, i in T.Parallel(block_N, block_M):
                Y[left + j, top + i] = tile[i, j]

    return flip
