"""Small kernels, each of which takes another path through the compiler. Sizes are ragged on purpose."""

import tilelang
import tilelang.language as T

M, N, K = 70, 88, 80


@T.macro
def multiply(A, B, top, left, total, stages=2):
    rows, columns = total.shape
    a = T.alloc_shared((rows, 32), A.dtype)
    b = T.alloc_shared((32, columns), B.dtype)
    for k in T.Pipelined(T.ceildiv(K, 32), num_stages=stages):
        T.copy(A[top, k * 32], a)
        T.copy(B[k * 32, left], b)
        T.gemm(a, b, total, clear_accum=k == 0)


@tilelang.jit
def bias_and_activation(A, B, Bias, Scale):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    Bias: T.Tensor((N,), "float16")
    Scale: T.Tensor((M, 1), "float32")
    C = T.empty((M, N), "float32")
    with T.Kernel(2, 2) as (x, y):
        total = T.alloc_fragment((64, 64), "float32")
        bias = T.alloc_fragment((64,), "float16")
        scale = T.alloc_fragment((64, 1), "float32")
        T.copy(Bias[y * 64], bias)
        T.copy(Scale[x * 64, 0], scale)
        multiply(A, B, x * 64, y * 64, total)
        for j in T.Parallel(64):
            bias[j] = bias[j] * 2
        for i, j in T.Parallel(64, 64):
            value = (total[i, j] + bias[j]) * scale[i, 0] / 16
            total[i, j] = T.if_then_else(value > 1, T.max(value, 2), value * T.sigmoid(value) + T.tanh(value))
        T.copy(total, C[x * 64, y * 64])
    return C


@tilelang.jit
def transposed_update(A, B, C):
    A: T.Tensor((M, K), "bfloat16")
    B: T.Tensor((K, N), "bfloat16")
    C: T.Tensor((N, M), "float32")
    with T.Kernel(3, 2, threads=64) as (x, y):
        total = T.alloc_fragment((32, 48), "float32")
        multiply(A, B, x * 32, y * 48, total, 3)
        for j, i in T.Parallel(48, 32):
            C[y * 48 + j, x * 32 + i] += 0.5 * total[i, j]


@tilelang.jit
def chained_products(A, B, W):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    W: T.Tensor((96, 96), "float16")
    C = T.empty((M, 96), "float32")
    with T.Kernel(3) as x:
        first = T.alloc_fragment((32, 96), "float32")
        narrow = T.alloc_fragment((32, 96), "float16")
        w = T.alloc_shared((96, 96), "float16")
        second = T.alloc_fragment((32, 96), "float32")
        multiply(A, B, x * 32, 0, first)
        T.copy(first, narrow)
        T.copy(W, w)
        T.gemm(narrow, w, second, clear_accum=True, policy=T.GemmWarpPolicy.FullRow)
        T.gemm(narrow, w, second, transpose_B=True, policy=T.GemmWarpPolicy.FullCol)
        T.copy(second, C[x * 32, 0])
    return C


@tilelang.jit
def parts_of_tiles(A, B):
    A: T.Tensor((2, 32, 64), "float16")
    B: T.Tensor((64, 72), "float16")
    C = T.empty((32, 64), "float32")
    with T.Kernel(1, threads=100):
        a = T.alloc_shared((2, 32, 64), "float16")
        b = T.alloc_shared((64, 72), "float16")
        c = T.alloc_fragment((32, 64), "float32")
        T.copy(A, a)
        T.copy(B, b)
        T.fill(c, 1)
        T.fill(c[8:12, 3:40], -2)
        for half in T.serial(2):
            T.gemm(a[half, :, 16:48], b[32:64, 4:36], c[:, half * 32 : half * 32 + 32])
        T.gemm(a[0, :, 3:19], b[0:16, 8:72], c)
        T.copy(c, C)
    return C


@tilelang.jit
def narrow_sums(A, B):
    A: T.Tensor((M, K), "bfloat16")
    B: T.Tensor((K, N), "bfloat16")
    C = T.empty((M, N), "float32")
    with T.Kernel(2, 2) as (x, y):
        total = T.alloc_fragment((64, 64), "bfloat16")
        multiply(A, B, x * 64, y * 64, total, 0)
        T.copy(total, C[x * 64, y * 64])
    return C


@tilelang.jit
def persistent_blocks(A, B):
    A: T.Tensor((M, K), "float32")
    B: T.Tensor((K, N), "float32")
    C = T.empty((M, N), "float16")
    with T.Kernel(2) as worker:
        total = T.alloc_fragment((32, 32), "float32")
        out = T.alloc_shared((32, 32), "float16")
        for wave in T.serial(6):
            ticket = wave * 2 + worker
            if ticket < 9:
                multiply(A, B, ticket // 3 * 32, ticket % 3 * 32, total, 3)
                T.copy(total, out)
                T.copy(out, C[ticket // 3 * 32, ticket % 3 * 32])
    return C


@tilelang.jit
def counted_at_run_time(A, B, Counts, Starts):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    Counts: T.Tensor((12,), "int32")
    Starts: T.Tensor((8,), "int32")
    C = T.empty((12, 32, 32), "float32")
    with T.Kernel(12, threads=64) as x:
        a = T.alloc_shared((32, 16), "float16")
        b = T.alloc_shared((16, 32), "float16")
        total = T.alloc_fragment((32, 32), "float32")
        T.clear(total)
        for k in T.Pipelined(Counts[x] + 2, num_stages=3):
            T.copy(A[Starts[k] * 20, k * 16], a)
            shift = Starts[k + 1]
            T.copy(B[k * 16, shift], b)
            T.gemm(a, b, total)
        T.copy(total, C[x, :, :])
    return C


@tilelang.jit
def neighbours_and_single_elements(A, B):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((64, 64), "float32")
    Sums = T.empty((64,), "float32")
    with T.Kernel(1):
        total = T.alloc_fragment((64, 64), "float32")
        mirrored = T.alloc_fragment((64, 64), "float32")
        sums = T.alloc_fragment((64,), "float32")
        corner = T.alloc_fragment((1,), "float32")
        multiply(A, B, 0, 0, total)
        for i, j in T.Parallel(64, 64):
            mirrored[i, j] = total[j, i] - total[i, 63 - j]
        for i, j in T.Parallel(64, 16):
            mirrored[i, j] += total[i, j + 16]
        T.clear(sums)
        for i in T.Parallel(64):
            for j in T.serial(64):
                sums[i] += total[i, j]
        corner[0] = sums[5]
        for step in T.serial(3):
            corner[0] += sums[step]
        for i, j in T.Parallel(64, 64):
            C[i, j] = mirrored[i, j] + corner[0]
        T.copy(sums, Sums)
    return C, Sums


@tilelang.jit
def integer_arithmetic(X, Y, Small):
    X: T.Tensor((9, 37), "int32")
    Y: T.Tensor((9, 37), "int64")
    Small: T.Tensor((9, 37), "int8")
    Out = T.empty((6, 9, 37), "int64")
    Flags = T.empty((9, 37), "bool")
    with T.Kernel(1, threads=64):
        for i, j in T.Parallel(9, 37):
            x = X[i, j] * 5 + j - 20
            divisor = T.if_then_else(Y[i, j] == 0, 7, Y[i, j])
            Out[0, i, j] = x // 4 + x % 8 * 100 + (j - 20) // 3 * 1000 + (i - j) % 5 * 100000
            Out[1, i, j] = x // divisor * 1000 + x % divisor
            Out[2, i, j] = T.cast(Small[i, j] * T.int8(100), "int64") + T.cast(T.cast(x, "uint8") >> 1, "int64")
            Out[3, i, j] = (x << 3 ^ ~j & 29 | i) + T.min(x, j) * T.int64(1 << 33)
            Out[4, i, j] = X[i + X[i, j], j - 1] + Y[j, i]
            Out[5, i, j] = T.cast(T.cast(x, "float32") / 4, "int32")
            Flags[i, j] = (x > 0 and j % 2 == 0) or not i < 7
    return Out, Flags


@tilelang.jit
def narrow_arithmetic(H, B):
    H: T.Tensor((5, 104), "float16")
    B: T.Tensor((5, 104), "bfloat16")
    Half = T.empty((5, 104), "float16")
    Brain = T.empty((5, 104), "bfloat16")
    Wide = T.empty((5, 104), "float64")
    with T.Kernel(1, threads=32):
        h = T.alloc_shared((5, 104), "float16")
        for i, j in T.Parallel(5, 104):
            h[i, j] = H[i, j] / T.float16(7) * T.cast(T.exp2(T.float32(j % 44 - 26)), "float16")
        for i, j in T.Parallel(5, 104):
            Half[i, j] = T.if_then_else(j > 96, -T.infinity("float16"), T.if_then_else(H[i, j] == 0, H[i, j], -h[i, j]))
            Brain[i, j] = B[i, j] / T.bfloat16(3) + T.cast(j * 37, "bfloat16")
            Wide[i, j] = T.sqrt(T.cast(T.abs(B[i, j]), "float64"))
    return Half, Brain, Wide


@tilelang.jit
def every_math_function(X):
    X: T.Tensor((37,), "float32")
    Out = T.empty((10, 37), "float32")
    with T.Kernel(1, threads=32):
        for j in T.Parallel(37):
            x = X[j] / 4
            y = T.abs(X[j]) + 1.5
            Out[0, j] = T.exp(x) + T.exp2(x) + T.exp10(x)
            Out[1, j] = T.log(y) + T.log2(y) + T.log10(y) + T.log1p(y) + T.sqrt(y) + T.rsqrt(y)
            Out[2, j] = T.sin(x) + T.cos(x) + T.tan(x) + T.asin(x) + T.acos(x) + T.atan(x)
            Out[3, j] = T.sinh(x) + T.cosh(x) + T.tanh(x) + T.asinh(x) + T.acosh(y) + T.atanh(x) + T.erf(x)
            Out[4, j] = T.floor(x) + T.ceil(x) * 4 + T.trunc(y) * 16 + T.nearbyint(y) * 64
            Out[5, j] = T.round(y, "ties-away-from-zero") + T.fmod(y, 2.0) + T.copysign(y, x)
            Out[6, j] = T.pow(y, x) + T.atan2(x, y) + T.hypot(x, y)
            Out[7, j] = T.if_then_else(x > 0, T.infinity("float32"), T.max(x, -T.infinity("float32")))
            Out[8, j] = T.if_then_else(T.isnan(T.if_then_else(x > 0, x, float("nan"))), 1, 2)
            Out[9, j] = T.exp2(T.if_then_else(x < 0, float("-inf"), x)) + T.cast(T.isinf(T.float64(1) / x), "float32")
    return Out


@tilelang.jit
def loops_of_every_kind(X):
    X: T.Tensor((40,), "int32")
    Out = T.empty((5, 40), "int32")
    with T.Kernel(1, threads=32):
        kept = T.alloc_local((4,), "int32")
        turns = T.alloc_var("int32")
        T.copy(X[4:8], kept)
        T.clear(Out)
        while Out[4, 0] < 20:
            turns += 1
            if turns % 3 == 0:
                continue
            Out[4, 0] += turns
        for step in T.unroll(1, 12 + X[0], 2, unroll_factor=4):
            for j in T.Parallel(40):
                Out[0, j] = Out[0, j] * 2 + X[j] + step
        for step in T.unroll(3, -1, -1, explicit=True):
            for j in T.Parallel(40):
                Out[1, j] = Out[1, j] * 3 + kept[step] + Out[0, 39 - j]
        for j in T.Parallel(40):
            found = T.alloc_var("int32", -1)
            for at in T.unroll(j, 40):
                if X[at] == 3:
                    found = at
                    break
            Out[2, j] = found
        for j in T.vectorized(8):
            Out[3, j] = X[j] + turns
    return Out


@tilelang.jit(out_idx=[1, 2])
def two_launches_and_awkward_names():
    @T.prim_func
    def main(
        double: T.Tensor((3, 50), "float32"), größe: T.Tensor((3, 50), "float32"), _x: T.Tensor((150,), "float32")
    ):
        with T.Kernel(2, 3, 1, threads=32) as (threadIdx, block, linux):
            for new in T.Parallel(32):
                expf = T.exp(double[block, threadIdx * 32 + new + linux])
                größe[block, threadIdx * 32 + new] = T.exp(-expf)
        with T.Kernel(1) as tw_memory:
            for tw_max in T.Parallel(150):
                _x[tw_max + tw_memory] = T.max(größe[2 - tw_max // 50, tw_max % 50], 0.25)

    return main
