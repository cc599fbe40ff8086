"""C = A @ B, summed in float32."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemm(M, N, K, dtype="float16", block_M=128, block_N=128, block_K=32, num_stages=3, threads=128):
    @T.prim_func
    def product(A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), C: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            b_tile = T.alloc_shared((block_K, block_N), dtype)
            c_tile = T.alloc_shared((block_M, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.use_swizzle(8)
            T.clear(total)
            for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, k * block_K], a_tile)
                T.copy(B[k * block_K, left], b_tile)
                T.gemm(a_tile, b_tile, total)

            if T.dtype(dtype).bits < 32:
                # A thread holds only two neighbours of a row. Shared memory regroups them into 16-byte stores.
                T.copy(total, c_tile)
                T.copy(c_tile, C[top, left])
            else:
                T.copy(total, C[top, left])

    return product
