"""Products that add to a decaying state, which nothing else sets."""

import tilelang
import tilelang.language as T


@tilelang.jit
def running_state(
    A: T.Tensor((3, 16, 8), "float32"), B: T.Tensor((3, 8, 128), "float32"), C: T.Tensor((3, 16, 128), "float32")
):
    with T.Kernel(1):
        a = T.alloc_shared((16, 8), "float32")
        b = T.alloc_shared((8, 128), "float32")
        sums = T.alloc_fragment((16, 128), "float32")
        state = T.alloc_fragment((16, 128), "float32")
        for step in T.serial(3):
            T.clear(sums)
            T.copy(A[step, 0, 0], a)
            T.copy(B[step, 0, 0], b)
            T.gemm(a, b, sums)
            for i, j in T.Parallel(16, 128):
                state[i, j] = T.if_then_else(step == 0, 0, state[i, j] * 0.5) + sums[i, j]
            T.copy(state, C[step, 0, 0])
