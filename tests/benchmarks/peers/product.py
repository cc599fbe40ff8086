"""A GEMM whose output has a type of its own, whose `B` may be transposed, and whose order of blocks can be switched."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def product(
    M,
    N,
    K,
    dtype,
    out_dtype,
    linear=False,
    block_M=128,
    block_N=128,
    block_K=32,
    num_stages=2,
    threads=128,
    in_panels=True,
):
    @T.prim_func
    def main(
        A: T.Tensor((M, K), dtype), B: T.Tensor((N, K) if linear else (K, N), dtype), C: T.Tensor((M, N), out_dtype)
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (across, down):
            top, left = down * block_M, across * block_N
            a = T.alloc_shared((block_M, block_K), dtype)
            b = T.alloc_shared((block_N, block_K) if linear else (block_K, block_N), dtype)
            sums = T.alloc_fragment((block_M, block_N), "int32" if dtype == "int8" else "float32")
            T.use_swizzle(10, enable=in_panels)
            T.clear(sums)
            for step in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, step * block_K], a)
                T.copy(B[left, step * block_K] if linear else B[step * block_K, left], b)
                T.gemm(a, b, sums, transpose_B=linear)
            T.copy(sums, C[top, left])

    return main
