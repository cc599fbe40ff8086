"""The softmax of each row, computed in float32. A row of up to `block_N` is read once, and a longer one twice."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1], pass_configs={"tl.enable_fast_math": True})
def softmax(M, N, dtype="float16", block_M=1, block_N=4096, threads=128):
    @T.macro
    def whole_rows(X, Y, top):
        x = T.alloc_fragment((N,), "float32")
        powers = T.alloc_fragment((N,), "float32")
        peak = T.alloc_fragment((1,), "float32")
        total = T.alloc_fragment((1,), "float32")

        T.copy(X[top, 0], x)
        T.fill(total, 1)
        for i in T.serial(block_M):
            T.reduce_max(x, peak)
            scale = 1 / total[0]
            # Storing the row before and loading the row after hides the memory's time behind this row's arithmetic.
            for j in T.Parallel(N):
                if i > 0:
                    Y[top + i - 1, j] = powers[j] * scale
                powers[j] = T.exp(x[j] - peak[0])
                if i + 1 < block_M:
                    x[j] = X[top + i + 1, j]
            T.reduce_sum(powers, total)
        last_scale = 1 / total[0]
        for j in T.Parallel(N):
            Y[top + block_M - 1, j] = powers[j] * last_scale

    @T.macro
    def long_row(X, Y, row):
        x = T.alloc_fragment((block_N,), "float32")
        peak = T.alloc_fragment((1,), "float32")
        total = T.alloc_fragment((1,), "float32")

        T.fill(peak, T.min_value("float32"))  # Finite, so that a tile of -inf adds 0 and not NaN.
        T.clear(total)
        for k in T.serial(T.ceildiv(N, block_N)):
            for j in T.Parallel(block_N):
                x[j] = T.if_then_else(k * block_N + j < N, X[row, k * block_N + j], -T.infinity("float32"))
            old_peak = peak[0]
            T.reduce_max(x, peak, clear=False)
            total[0] *= T.exp(old_peak - peak[0])
            for j in T.Parallel(block_N):
                x[j] = T.exp(x[j] - peak[0])
            T.reduce_sum(x, total, clear=False)
        scale = 1 / total[0]
        for k in T.serial(T.ceildiv(N, block_N)):
            for j in T.Parallel(block_N):
                Y[row, k * block_N + j] = T.exp(X[row, k * block_N + j] - peak[0]) * scale

    @T.prim_func
    def normalise(X: T.Tensor((M, N), dtype), Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), threads=threads) as tile:
            if N <= block_N:
                whole_rows(X, Y, tile * block_M)
            else:
                for i in T.serial(block_M):
                    long_row(X, Y, tile * block_M + i)

    return normalise
