"""C = A @ W.T with 4-bit weights: W[n, k] = (nibble k of Packed[n] - 8) * Scales[n, k // group], low nibble first."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemm_int4(M, N, K, group=128, dtype="float16", block_M=16, block_N=64, block_K=64, num_stages=3, threads=128):
    @T.prim_func
    def product(
        A: T.Tensor((M, K), dtype),
        Packed: T.Tensor((N, T.ceildiv(K, 2)), "uint8"),
        Scales: T.Tensor((N, T.ceildiv(K, group)), dtype),
        C: T.Tensor((M, N), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            packed = T.alloc_shared((block_N, block_K // 2), "uint8")
            weights = T.alloc_fragment((block_N, block_K), dtype)
            # The tile is computed transposed: only a gemm's first operand can stay in the registers that unpack it.
            total = T.alloc_fragment((block_N, block_M), "float32")

            T.clear(total)
            for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, k * block_K], a_tile)
                T.copy(Packed[left, k * (block_K // 2)], packed)
                for n, j in T.Parallel(block_N, block_K):
                    nibble = (packed[n, j // 2] >> (j % 2 * 4)) & 15
                    weights[n, j] = (nibble - 8) * Scales[left + n, (k * block_K + j) // group]
                T.gemm(weights, a_tile, total, transpose_B=True, policy=T.GemmWarpPolicy.FullRow)
            for n, m in T.Parallel(block_N, block_M):
                C[top + m, left + n] = total[n, m]

    return product
