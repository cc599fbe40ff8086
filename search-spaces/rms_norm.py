"""Y = X / sqrt(mean(X ** 2) + eps) * Weight along each row, computed in float32. A block holds whole rows."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def rms_norm(M, N, eps=1e-6, dtype="float16", block_M=1, threads=128):
    @T.prim_func
    def normalise(X: T.Tensor((M, N), dtype), Weight: T.Tensor((N,), dtype), Y: T.Tensor((M, N), dtype)):
        with T.Kernel(T.ceildiv(M, block_M), threads=threads) as tile:
            top = tile * block_M
            x = T.alloc_fragment((block_M, N), "float32")
            squares = T.alloc_fragment((block_M, N), "float32")
            scale = T.alloc_fragment((block_M,), "float32")

            for i, j in T.Parallel(block_M, N):
                x[i, j] = X[top + i, j]
                squares[i, j] = x[i, j] * x[i, j]
            T.reduce_sum(squares, scale)
            for i in T.Parallel(block_M):
                scale[i] = T.rsqrt(scale[i] / N + eps)
            for i, j in T.Parallel(block_M, N):
                Y[top + i, j] = x[i, j] * scale[i] * Weight[j]

    return normalise
