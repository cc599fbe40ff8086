"""Kernels in TVM's plain form, and kernels that call private functions. The last tensor of each is its result."""

import tilelang
import tilelang.language as T


@T.prim_func
def shifted_rows(x_handle: T.handle, y_handle: T.handle):
    T.func_attr({"tir.noalias": True})
    X = T.match_buffer(x_handle, (6, 80), dtype=T.float32, align=16)
    Y = T.match_buffer(y_handle, (6, 80), "float32", strides=(80, 1))
    for row in T.thread_binding(1, 7, thread="blockIdx.y"):
        for half in T.thread_binding(2, "blockIdx.x"):
            for tx in T.thread_binding(T.int64(10), thread="threadIdx.x"):
                for i in T.unroll(3, -1, -1, unroll_factor=3):
                    column = half * 40 + tx * 4 + i
                    Y[row - 1, column] = X[row - 1, column] + row


@T.prim_func
def threads_around_blocks(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6, 80), "float32")):
    for column in T.thread_binding(80, thread="threadIdx.x"):
        for row in T.thread_binding(6, thread="blockIdx.z"):
            Y[row, column] = X[row, column] + (row + 1)


@T.prim_func
def reversed_rows(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6, 80), "float32")):
    for row in T.thread_binding(6, thread="blockIdx.x"):
        for tx in T.thread_binding(80, thread="threadIdx.x"):
            staged = T.alloc_shared((80,), "float32")
            own = X[row, tx]
            mirror = 79 - tx
            staged[tx] = own
            Y[row, tx] = staged[mirror] * 8 + own


@T.prim_func
def reversed_in_place(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6, 80), "float32")):
    with T.Kernel(6, threads=32) as row:
        for tx in T.thread_binding(80, thread="threadIdx.x"):
            Y[row, tx] = X[row, tx]
            T.sync_threads()
            other = T.alloc_var("float32", Y[row, 79 - tx])
            if Y[row, tx] > 0:
                T.sync_threads()
                other = other * 8 + X[row, tx]
            else:
                other = other * 8 + Y[row, tx]
            T.tvm_storage_sync("shared")
            Y[row, tx] = other


@T.prim_func
def row_sums(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6,), "float32")):
    for row in T.thread_binding(6, thread="blockIdx.x"):
        partial = T.alloc_shared((64,), "float32")
        for tx in T.thread_binding(64, thread="threadIdx.x"):
            partial[tx] = 0
            for at in T.serial(tx, 80, 64):
                partial[tx] += X[row, at]
            for level in T.serial(6):
                T.sync_threads()
                if tx < 32 >> level:
                    partial[tx] += partial[tx + (32 >> level)]
            if tx == 0:
                Y[row] = partial[0]


@T.prim_func
def sums_by_halving(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6,), "float32")):
    row = T.thread_binding(6, thread="blockIdx.x")
    tx = T.thread_binding(0, 64, thread="threadIdx.x")
    partial = T.alloc_buffer((64,), scope="shared")
    partial[tx] = X[row, tx] + X[row, tx + 64]
    half = T.alloc_var("int32", 32)
    while half > 0:
        T.sync_threads()
        other = tx + half
        half //= 2
        if 2 * tx < other:
            partial[tx] += partial[other]
    if tx == 0:
        Y[row] = partial[0]


@T.prim_func
def sums_by_outer_variable(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6,), "float32")):
    with T.Kernel(6, threads=32) as row:
        partial = T.alloc_shared((128,), "float32")
        length = T.alloc_var("int32", 128)
        for tx in T.thread_binding(128, thread="threadIdx.x"):
            partial[tx] = X[row, tx]
            while length > 1:
                T.sync_threads()
                half = length // 2
                if tx < half:
                    partial[tx] += partial[tx + half]
                length = half
        Y[row] = partial[length - 1]


@T.prim_func
def reversed_by_arrays(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6, 80), "float32")):
    with T.Kernel(2, threads=32) as third:
        ty, tx = T.thread_binding(3, thread="threadIdx.y"), T.thread_binding(20, thread="threadIdx.x")
        staged = T.alloc_shared((3, 80), "float32")
        own = T.alloc_buffer((4,), "float32", scope="local")
        sums = T.alloc_local((2, 2), "float32")
        T.clear(sums)
        T.copy(X[third * 3 + ty, tx * 4 : tx * 4 + 4], own)
        T.copy(own, staged[ty, tx * 4 : tx * 4 + 4])
        T.sync_threads()
        for i in T.serial(4):
            sums[i // 2, i % 2] += staged[ty, 79 - tx * 4 - i] * 8 + own[i]
        T.sync_threads()
        for i in T.serial(2):
            T.copy(sums[i, :], Y[third * 3 + ty, tx * 4 + i * 2 : tx * 4 + i * 2 + 2])


@T.prim_func
def product_by_threads(a: T.handle, b: T.handle, c: T.handle):
    A = T.match_buffer(a, (32, 48), "float32")
    B = T.match_buffer(b, (48, 32), "float32")
    C = T.match_buffer(c, (32, 32), "float32")
    for by in T.thread_binding(2, thread="blockIdx.y"):
        for bx in T.thread_binding(2, thread="blockIdx.x"):
            for ty in T.thread_binding(8, thread="threadIdx.y"):
                top = by * 16 + ty * 2
                for tx in T.thread_binding(16, thread="threadIdx.x"):
                    a_tile = T.alloc_shared((16, 8), "float32")
                    b_tile = T.alloc_shared((8, 16), "float32")
                    sums = T.alloc_local((2,), "float32")
                    for i in T.unroll(2):
                        sums[i] = 0
                    for step in T.serial(6):
                        for k in T.thread_binding(8, thread="threadIdx.x"):
                            for i in T.unroll(2):
                                a_tile[ty * 2 + i, k] = A[top + i, step * 8 + k]
                        b_tile[ty, tx] = B[step * 8 + ty, bx * 16 + tx]
                        for k, i in T.grid(8, 2):
                            sums[i] += a_tile[ty * 2 + i, k] * b_tile[k, tx]
                    for i in T.unroll(2):
                        C[top + i, bx * 16 + tx] = sums[i]


@T.prim_func
def product_by_tiles(a: T.handle, b: T.handle, c: T.handle):
    A = T.match_buffer(a, (32, 48), "float16")
    B = T.match_buffer(b, (48, 32), "float16")
    C = T.match_buffer(c, (32, 32), "float32")
    for bx in T.thread_binding(2, thread="blockIdx.x"):
        for _tx in T.thread_binding(64, thread="threadIdx.x"):
            a_tile = T.alloc_shared((16, 16), "float16")
            b_tile = T.alloc_shared((16, 32), "float16")
            sums = T.alloc_fragment((16, 32), "float32")
            T.clear(sums)
            for step in T.Pipelined(3, num_stages=2):
                T.copy(A[bx * 16, step * 16], a_tile)
                T.copy(B[step * 16, 0], b_tile)
                T.gemm(a_tile, b_tile, sums)
            T.copy(sums, C[bx * 16, 0])


@T.prim_func(private=True)
def add_to(Y: T.Tensor((6, 80), "float32"), row: T.int32, column: T.int32, amount: T.float32):
    total = T.alloc_var("float32", Y[row, column])
    total += amount
    Y[row, column] = total


@T.prim_func(private=True)
def add_in_halves(y: T.handle, row: T.int32, column: T.int32, amount: T.float32):
    Y = T.match_buffer(y, (6, 80), "float32")
    add_to(Y, row, column, amount / 2)
    add_to(Y, row, column, amount / 2)


@T.prim_func(private=True)
def copy_rows(Source: T.Tensor((6, 80), "float32"), Target: T.Tensor((6, 80), "float32"), offset: T.float32):
    with T.Kernel(6) as row:
        staged = T.alloc_shared((80,), "float32")
        T.copy(Source[row, :], staged)
        for j in T.Parallel(80):
            Target[row, j] = staged[j]
            add_to(Target, row, j, offset)


@T.prim_func
def shifted_by_calls(X: T.Tensor((6, 80), "float32"), Y: T.Tensor((6, 80), "float32")):
    copy_rows(X, Y, 7)
    copy_rows(X, Y, 1)
    with T.Kernel(6) as row:
        for j in T.Parallel(80):
            add_in_halves(Y, row, j, row)


@tilelang.jit(out_idx=[2])
def product_by_call():
    @T.prim_func(private=True)
    def multiply(A: T.Tensor((32, 48), "float16"), B: T.Tensor((48, 32), "float16"), C: T.Tensor((32, 32), "float32")):
        with T.Kernel(1):
            a_tile = T.alloc_shared((32, 16), "float16")
            b_tile = T.alloc_shared((16, 32), "float16")
            sums = T.alloc_fragment((32, 32), "float32")
            T.clear(sums)
            for step in T.Pipelined(3, num_stages=2):
                T.copy(A[0, step * 16], a_tile)
                T.copy(B[step * 16, 0], b_tile)
                T.gemm(a_tile, b_tile, sums)
            T.copy(sums, C)

    @T.prim_func
    def main(a: T.handle, b: T.handle, c: T.handle):
        Left = T.match_buffer(a, (32, 48), "float16")
        Right = T.match_buffer(b, (48, 32), "float16")
        Product = T.match_buffer(c, (32, 32), "float32")
        multiply(Left, Right, Product)

    return main
