"""C = A @ B.T in float8, with a scale for each 1 x 128 block of A and each 128 x 128 block of B."""

import tilelang
import tilelang.language as T

SPAN = 128


@tilelang.jit(out_idx=[-1])
def gemm_fp8(M, N, K, dtype="float8_e4m3fn", out_dtype="bfloat16", block_M=64, block_N=128, num_stages=3, threads=128):
    assert SPAN % block_N == 0, "a tile must lie within one of B's blocks"
    steps = T.ceildiv(K, SPAN)

    @T.prim_func
    def product(
        A: T.Tensor((M, K), dtype),
        B: T.Tensor((N, K), dtype),
        ScaleA: T.Tensor((M, steps), "float32"),
        ScaleB: T.Tensor((T.ceildiv(N, SPAN), steps), "float32"),
        C: T.Tensor((M, N), out_dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, SPAN), dtype)
            b_tile = T.alloc_shared((block_N, SPAN), dtype)
            scale = T.alloc_fragment((block_M,), "float32")
            part = T.alloc_fragment((block_M, block_N), "float32")
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.use_swizzle(8)
            T.clear(total)
            for k in T.Pipelined(steps, num_stages=num_stages):
                T.copy(A[top, k * SPAN], a_tile)
                T.copy(B[left, k * SPAN], b_tile)
                for i in T.Parallel(block_M):
                    scale[i] = ScaleA[top + i, k] * ScaleB[left // SPAN, k]
                T.gemm(a_tile, b_tile, part, transpose_B=True, clear_accum=True)
                for i, j in T.Parallel(block_M, block_N):
                    total[i, j] += part[i, j] * scale[i]
            T.copy(total, C[top, left])

    return product
