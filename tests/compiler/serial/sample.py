"""The kernel from which version_1.json was written. That file stays as it is."""

import tilelang
import tilelang.language as T


@T.prim_func(private=True)
def add_to(Y: T.Tensor((4, 4), "float32"), i: T.int32, j: T.int32, amount: T.float32):
    Y[i, j] = T.max(Y[i, j], -T.infinity("float32")) + amount


@tilelang.jit(pass_configs={"tl.enable_fast_math": True})
def sample(A: T.Tensor((4, 8), "float16")):
    C = T.empty((4, 4), "float32")
    with T.Kernel(1, threads=32):
        a = T.alloc_shared((4, 4), "float16")
        c = T.alloc_fragment((4, 4), "float32")
        T.clear(c)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[0, k * 4], a)
            T.gemm(a, a, c, transpose_B=True)
        T.copy(c, C)
        for i in T.Parallel(4):
            for j in T.unroll(3, -1, -1, unroll_factor=2):
                T.device_assert(C[j, j] >= 0, "a sum of squares")
                if j < i:
                    add_to(C, i, j, T.sqrt(T.float32(j * j)))
    return C
