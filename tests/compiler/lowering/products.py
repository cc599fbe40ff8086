"""A GEMM with every option that changes how it is lowered."""

import tilelang
import tilelang.language as T


@tilelang.jit
def product(A, B, bm, bn, bk, stages, threads, dtype, sums, flip_a, flip_b, policy, staged):
    M, N, K = T.const("M N K")
    A: T.Tensor((K, M) if flip_a else (M, K), dtype)
    B: T.Tensor((N, K) if flip_b else (K, N), dtype)
    C = T.empty((M, N), sums if T.dtype(dtype).bits == 8 else dtype)
    with T.Kernel(T.ceildiv(M, bm), T.ceildiv(N, bn), threads=threads) as (x, y):
        a = T.alloc_shared((bk, bm) if flip_a else (bm, bk), dtype)
        b = T.alloc_shared((bn, bk) if flip_b else (bk, bn), dtype)
        c = T.alloc_fragment((bm, bn), sums)
        T.use_swizzle(2, order="row" if staged else "column", enable=stages != 1)
        T.fill(c, 0)
        for k in T.Pipelined(T.ceildiv(K, bk), num_stages=stages):
            T.copy(A[k * bk, x * bm] if flip_a else A[x * bm, k * bk], a)
            T.copy(B[y * bn, k * bk] if flip_b else B[k * bk, y * bn], b)
            T.gemm(a, b, c, transpose_A=flip_a, transpose_B=flip_b, policy=policy)
        if staged:
            out = T.alloc_shared((bm, bn), C.dtype)
            T.copy(c, out)
            T.copy(out, C[x * bm, y * bn])
        else:
            T.copy(c, C[x * bm, y * bn])
    return C
