"""C = A @ B where C has too few tiles to fill the device: `splits` blocks share the sum of each."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemm_split_k(M, N, K, dtype="float16", splits=4, block_M=64, block_N=128, block_K=32, num_stages=3, threads=128):
    steps = T.ceildiv(K, splits * block_K)

    @T.prim_func
    def product(A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), C: T.Tensor((M, N), dtype)):
        # Unlike atomics, a second launch needs no zeroed output, rounds once and gives the same bits on every run.
        Partial = T.alloc_global((splits, M, N), "float32")

        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), splits, threads=threads) as (tile_n, tile_m, split):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            b_tile = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.clear(total)
            for k in T.Pipelined(steps, num_stages=num_stages):
                T.copy(A[top, (split * steps + k) * block_K], a_tile)
                T.copy(B[(split * steps + k) * block_K, left], b_tile)
                T.gemm(a_tile, b_tile, total)
            T.copy(total, Partial[split, top, left])

        with T.Kernel(T.ceildiv(N, 512), M, threads=128) as (run, row):
            sums = T.alloc_fragment((512,), "float32")
            T.clear(sums)
            for part in T.serial(splits):
                for j in T.Parallel(512):
                    sums[j] += Partial[part, row, run * 512 + j]
            T.copy(sums, C[row, run * 512])

    return product
