"""Y = A @ X for a vector X, summed in float32."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemv(M, K, dtype="float16", block_M=4, block_K=512, threads=128):
    @T.prim_func
    def product(A: T.Tensor((M, K), dtype), X: T.Tensor((K,), dtype), Y: T.Tensor((M,), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), threads=threads) as tile:
            top = tile * block_M
            # Threads keep their own sums, and meet only once, at the end.
            partial = T.alloc_fragment((block_M, block_K), "float32")
            total = T.alloc_fragment((block_M,), "float32")

            T.clear(partial)
            for k in T.serial(T.ceildiv(K, block_K)):
                for i, j in T.Parallel(block_M, block_K):
                    partial[i, j] += T.float32(A[top + i, k * block_K + j]) * X[k * block_K + j]
            T.reduce_sum(partial, total)
            T.copy(total, Y[top])

    return product
