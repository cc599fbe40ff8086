"""The softmax of each row, computed in float32. A row of up to `block_N` is read once, and a longer one twice."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1], pass_configs={"tl.enable_fast_math": True})
def softmax(M, N, dtype="float16", block_M=1, block_N=4096, threads=128):
    width = min(block_N, N)
    steps = T.ceildiv(N, width)

    @T.prim_func
    def normalise(X: T.Tensor((M, N), dtype), Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), threads=threads) as tile:
            top = tile * block_M
            x = T.alloc_fragment((block_M, width), "float32")
            peak = T.alloc_fragment((block_M,), "float32")
            old_peak = T.alloc_fragment((block_M,), "float32")
            total = T.alloc_fragment((block_M,), "float32")

            T.fill(peak, T.min_value("float32"))  # Finite, so that a run of -inf adds 0 and not NaN.
            T.clear(total)
            for k in T.serial(steps):
                for i, j in T.Parallel(block_M, width):
                    x[i, j] = T.if_then_else(k * width + j < N, X[top + i, k * width + j], -T.infinity("float32"))
                T.copy(peak, old_peak)
                T.reduce_max(x, peak, clear=False)
                for i in T.Parallel(block_M):
                    total[i] *= T.exp(old_peak[i] - peak[i])
                for i, j in T.Parallel(block_M, width):
                    x[i, j] = T.exp(x[i, j] - peak[i])
                T.reduce_sum(x, total, clear=False)

            for k in T.serial(steps):
                for i, j in T.Parallel(block_M, width):
                    power = x[i, j] if steps == 1 else T.exp(X[top + i, k * width + j] - peak[i])
                    Y[top + i, k * width + j] = power * (1 / total[i])

    return normalise
