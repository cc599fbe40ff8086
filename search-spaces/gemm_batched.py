"""C[b] = A[b] @ B[b], summed in float32."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemm_batched(batch, M, N, K, dtype="float16", block_M=128, block_N=128, block_K=32, num_stages=3, threads=128):
    @T.prim_func
    def products(
        A: T.Tensor((batch, M, K), dtype), B: T.Tensor((batch, K, N), dtype), C: T.Tensor((batch, M, N), dtype)
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), batch, threads=threads) as (tile_n, tile_m, b):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            b_tile = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.clear(total)
            for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[b, top, k * block_K], a_tile)
                T.copy(B[b, k * block_K, left], b_tile)
                T.gemm(a_tile, b_tile, total)
            T.copy(total, C[b, top, left])

    return products
