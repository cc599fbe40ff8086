"""Kernels whose tiles suit wgmma and TMA, each of which takes another path through the passes for sm_90a."""

import tilelang
import tilelang.language as T

M, N, K = 500, 248, 328


@T.macro
def multiply(A, B, top, left, total, steps, stages=3):
    rows, columns = total.shape
    a = T.alloc_shared((rows, 64), A.dtype)
    b = T.alloc_shared((64, columns), B.dtype)
    T.clear(total)
    for k in T.Pipelined(steps, num_stages=stages):
        T.copy(A[top, k * 64], a)
        T.copy(B[k * 64, left], b)
        T.gemm(a, b, total)


@tilelang.jit
def batches_and_heads(A, B):
    A: T.Tensor((2, 200, 3, 96), "bfloat16")
    B: T.Tensor((2, 120, 96), "bfloat16")
    C = T.empty((2, 200, 3, 120), "bfloat16")
    with T.Kernel(4, 3, 2) as (x, head, batch):
        a = T.alloc_shared((64, 32), "bfloat16")
        b = T.alloc_shared((128, 32), "bfloat16")
        total = T.alloc_fragment((64, 128), "float32")
        T.clear(total)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(A[batch, x * 64 : x * 64 + 64, head, k * 32 : k * 32 + 32], a)
            T.copy(B[batch, 0:128, k * 32 : k * 32 + 32], b)
            T.gemm(a, b, total, transpose_B=True)
        T.copy(total, C[batch, x * 64 : x * 64 + 64, head, 0:128])
    return C


@tilelang.jit
def triangular(A, B):
    """The blocks of a row run 0 to 7 iterations, so only those of one row can form a cluster."""
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(8, 4) as (x, y):
        total = T.alloc_fragment((64, 64), "float32")
        multiply(A, B, x * 64, y * 64, total, x)
        T.copy(total, C[x * 64, y * 64])
    return C


@tilelang.jit
def gathered_rows(A, B, Choice):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    Choice: T.Tensor((6,), "int32")
    C = T.empty((6 * 64, N), "float16")
    with T.Kernel(6, 2) as (x, y):
        total = T.alloc_fragment((64, 128), "float32")
        found = T.alloc_var("int32", init=0)
        for n in T.serial(x + 1):
            if Choice[n] == 2:
                break
            found += 1
        choice = Choice[T.min(found, x)]
        if choice != 0:
            multiply(A, B, choice * 50, y * 128, total, choice + 3)
        else:
            T.fill(total, 7)
        T.copy(total, C[x * 64, y * 128])
    return C


@tilelang.jit
def gated(A, Gate, Up, Bias):
    A: T.Tensor((M, K), "float16")
    Gate: T.Tensor((N, K), "float16")
    Up: T.Tensor((K, N), "float16")
    Bias: T.Tensor((N,), "float32")
    C = T.empty((M, N), "float16")
    D = T.empty((M, N), "bfloat16")
    with T.Kernel(4, 4, threads=256) as (y, x):
        a = T.alloc_shared((128, 64), "float16")
        gate_tile = T.alloc_shared((64, 64), "float16")
        up_tile = T.alloc_shared((64, 64), "float16")
        gate = T.alloc_fragment((128, 64), "float32")
        up = T.alloc_fragment((128, 64), "float32")
        narrow = T.alloc_fragment((128, 64), "float16")
        T.use_swizzle(3)
        T.clear(gate)
        T.clear(up)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=4):
            T.copy(A[x * 128, k * 64], a)
            T.copy(Gate[y * 64, k * 64], gate_tile)
            T.copy(Up[k * 64, y * 64], up_tile)
            T.gemm(a, gate_tile, gate, transpose_B=True)
            T.gemm(a, up_tile, up)
        for i, j in T.Parallel(128, 64):
            up[i, j] = T.max(gate[i, j], 0) - up[i, j] + Bias[y * 64 + j]
        T.copy(up, narrow)
        T.copy(narrow, C[x * 128, y * 64])
        T.copy(gate, D[x * 128, y * 64])
    return C, D


@tilelang.jit
def attention_without_softmax(Q, Keys, Values):
    Q: T.Tensor((M, 64), "float16")
    Keys: T.Tensor((K, 64), "float16")
    Values: T.Tensor((K, 64), "float16")
    Out = T.empty((M, 64), "float32")
    with T.Kernel(8) as x:
        q = T.alloc_shared((64, 64), "float16")
        keys = T.alloc_shared((32, 64), "float16")
        values = T.alloc_shared((32, 64), "float16")
        scores = T.alloc_fragment((64, 32), "float32")
        weights = T.alloc_fragment((64, 32), "float16")
        out = T.alloc_fragment((64, 64), "float32")
        T.copy(Q[x * 64, 0], q)
        T.clear(out)
        for k in T.Pipelined(T.ceildiv(K, 32), num_stages=2):
            T.copy(Keys[k * 32, 0], keys)
            T.gemm(q, keys, scores, transpose_B=True, clear_accum=True)
            for i, j in T.Parallel(64, 32):
                weights[i, j] = T.max(scores[i, j], 0) + keys[j, 3]
            T.copy(Values[k * 32, 0], values)
            T.gemm(weights, values, out)
        T.copy(out, Out[x * 64, 0])
    return Out


@tilelang.jit
def two_loops(A, B, W):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    W: T.Tensor((K, N), "float16")
    C = T.empty((N, M), "float32")
    with T.Kernel(4, 4) as (x, y):
        first = T.alloc_fragment((128, 64), "float32")
        second = T.alloc_fragment((128, 64), "float32")
        turned = T.alloc_shared((64, 128), "float32")
        multiply(A, B, x * 128, y * 64, first, 6, 2)
        multiply(A, W, x * 128, y * 64, second, 5, 3)
        for i, j in T.Parallel(128, 64):
            turned[j, i] = first[i, j] - second[i, j]
        T.copy(turned, C[y * 64, x * 128])
    return C


@tilelang.jit
def own_tile_loop(A, B):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(6) as worker:
        total = T.alloc_fragment((64, 128), "float32")
        for wave in T.serial(3):
            ticket = wave * 6 + worker
            if ticket < 16:
                multiply(A, B, ticket // 2 * 64, ticket % 2 * 128, total, 6, 4)
                T.copy(total, C[ticket // 2 * 64, ticket % 2 * 128])
    return C


@tilelang.jit
def halves_of_tall_tiles(A, B):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(2, 8, threads=384) as (x, y):
        a = T.alloc_shared((384, 64), "float16")
        b = T.alloc_shared((64, 32), "float16")
        total = T.alloc_fragment((384, 32), "float32")
        T.clear(total)
        for k in T.Pipelined(T.ceildiv(K, 64), num_stages=2):
            T.copy(A[x * 384, k * 64], a)
            T.copy(B[k * 64, y * 32], b)
            T.gemm(a[:, 16:48], b[32:64, :], total)
            T.gemm(a[:, 48:64], b[8:24, :], total)
        T.copy(total, C[x * 384, y * 32])
    return C


@tilelang.jit
def counted_in_memory(A, B):
    """The producer could not know the loop's extent, so a consumer starts the loads."""
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(8, 4) as (x, y):
        total = T.alloc_fragment((64, 64), "float32")
        steps = T.alloc_shared((1,), "int32")
        steps[0] = x % 4 + 2
        multiply(A, B, x * 64, y * 64, total, steps[0])
        T.copy(total, C[x * 64, y * 64])
    return C


@T.macro
def weigh_values(Q, Keys, Values, Out, top, steps, rows, stages):
    """Shaped like attention, in small integers. With no Values, the keys serve as values too."""
    q = T.alloc_shared((rows, 64), "float16")
    keys = T.alloc_shared((64, 64), "float16")
    values = keys if Values is None else T.alloc_shared((64, 64), "float16")
    scores = T.alloc_fragment((rows, 64), "float32")
    weights = T.alloc_fragment((rows, 64), "float16")
    peak = T.alloc_fragment((rows,), "float32")
    out = T.alloc_fragment((rows, 64), "float32")
    T.copy(Q[top, 0], q)
    T.fill(out, 1)
    for k in T.Pipelined(steps, num_stages=stages):
        T.copy(Keys[k * 64, 0], keys)
        T.clear(scores)
        T.gemm(q, keys, scores, transpose_B=True)
        T.reduce_max(scores, peak)
        for i, j in T.Parallel(rows, 64):
            out[i, j] *= T.if_then_else(peak[i] > 70, -1, 1)
        for i, j in T.Parallel(rows, 64):
            scores[i, j] = T.max(scores[i, j] - peak[i] + k, -40)
        T.copy(scores, weights)
        if Values is not None:
            T.copy(Values[k * 64, 0], values)
        T.gemm(weights, values, out)
    T.copy(out, Out[top, 0])


@tilelang.jit
def two_phases(Q, Keys, Values):
    Q: T.Tensor((1000, 64), "float16")
    Keys: T.Tensor((K, 64), "float16")
    Values: T.Tensor((K, 64), "float16")
    Out = T.empty((1000, 64), "float32")
    with T.Kernel(8, threads=256) as x:
        weigh_values(Q, Keys, Values, Out, x * 128, 5, 128, 2)
    return Out


@tilelang.jit
def two_phases_on_one_tile(Q, Keys):
    """The blocks run 0 to 4 iterations."""
    Q: T.Tensor((900, 64), "float16")
    Keys: T.Tensor((K, 64), "float16")
    Out = T.empty((900, 64), "float32")
    with T.Kernel(5, threads=384) as x:
        weigh_values(Q, Keys, None, Out, x * 192, x, 192, 3)
    return Out


@tilelang.jit
def one_odd_stride(A, B):
    A: T.Tensor((M, K + 2), "float16")
    B: T.Tensor((K + 2, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(8, 4) as (x, y):
        total = T.alloc_fragment((64, 64), "float32")
        multiply(A, B, x * 64, y * 64, total, 6)
        T.copy(total, C[x * 64, y * 64])
    return C


@tilelang.jit
def two_loops_on_the_same_tiles(A, B):
    A: T.Tensor((M, K), "float16")
    B: T.Tensor((K, N), "float16")
    C = T.empty((M, N), "float16")
    with T.Kernel(8, 4) as (x, y):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        negated = T.alloc_fragment((64, 64), "float16")
        total = T.alloc_fragment((64, 64), "float32")
        T.clear(total)
        for k in T.Pipelined(3, num_stages=2):
            T.copy(A[x * 64, k * 64], a)
            T.copy(B[k * 64, y * 64], b)
            T.gemm(a, b, total)
        for k in T.Pipelined(3, 6, num_stages=2):
            T.copy(A[x * 64, k * 64], a)
            T.copy(B[k * 64, y * 64], b)
            for i, j in T.Parallel(64, 64):
                negated[i, j] = -a[i, j]
            T.gemm(negated, b, total)
        T.copy(total, C[x * 64, y * 64])
    return C
