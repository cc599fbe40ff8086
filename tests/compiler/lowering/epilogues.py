"""A GEMM with many ways to start and end its sums."""

import tilelang
import tilelang.language as T


@tilelang.jit
def product(M, N, K, bm, bn, bk, ending, flip_b=False):
    rows = T.ceildiv(M, bm) * bm if ending == "padding_shows" else M
    b_shape = (N, K) if flip_b else (K, N)

    @T.prim_func
    def main(A: T.Tensor((M, K), "float32"), B: T.Tensor(b_shape, "float32"), C: T.Tensor((rows, N), "float32")):
        with T.Kernel(T.ceildiv(N, bn), T.ceildiv(M, bm)) as (x, y):
            a = T.alloc_shared((bm, bk), "float32")
            b = T.alloc_shared((bn, bk) if flip_b else (bk, bn), "float32")
            staged = T.alloc_shared((bm, bn), "float32")
            halves = T.alloc_shared((bm, bn), "float16")
            sums = T.alloc_fragment((bm, bn), "float32")
            T.fill(sums, 1 if ending == "starts_at_one" else 0)
            for k in T.serial(x if ending == "may_not_run" else T.ceildiv(K, bk)):
                if ending == "breaks" and A[0, k] > 0:
                    break
                T.copy(A[y * bm, k * bk], a)
                T.copy(B[x * bn, k * bk] if flip_b else B[k * bk, x * bn], b)
                T.gemm(a, b, sums, transpose_B=flip_b)
            if ending in ("bias", "padding_shows"):
                for i, j in T.Parallel(bm, bn):
                    sums[i, j] = T.max(sums[i, j] + B[0, x * bn + j], -2)
            if ending == "staged":
                T.copy(sums, halves)
                T.copy(halves, C[y * bm, x * bn])
            elif ending == "neighbours":
                T.copy(sums, staged)
                for i, j in T.Parallel(bm, bn):
                    C[y * bm + i, x * bn + j] = staged[i, bn - 1 - j]
            elif ending == "reads_output":
                for i, j in T.Parallel(bm, bn):
                    C[y * bm + i, x * bn + j] += sums[i, j]
            else:
                T.copy(sums, C[y * bm, x * bn])
            if ending == "used_later":
                T.copy(sums, staged)
                C[y * bm, x * bn] = staged[bm - 1, bn - 1]

    return main
