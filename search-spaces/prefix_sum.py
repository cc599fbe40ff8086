"""The inclusive prefix sum of each row. Floats narrower than 32 bits are summed in float32."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def prefix_sum(M, N, dtype="float32", block_M=1, block_N=1024, threads=128):
    sum_dtype = "float32" if dtype in ("float16", "bfloat16") else dtype

    @T.prim_func
    def scan(X: T.Tensor((M, N), dtype), Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), threads=threads) as tile:
            top = tile * block_M
            sums = T.alloc_shared((block_M, block_N), sum_dtype)
            carry = T.alloc_shared((block_M,), sum_dtype)

            T.clear(carry)
            for k in T.serial(T.ceildiv(N, block_N)):
                T.copy(X[top, k * block_N], sums)
                T.cumsum(sums, dim=1)
                for i, j in T.Parallel(block_M, block_N):
                    Y[top + i, k * block_N + j] = carry[i] + sums[i, j]
                for i in T.Parallel(block_M):
                    carry[i] += sums[i, block_N - 1]

    return scan
