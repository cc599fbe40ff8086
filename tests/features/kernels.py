"""Kernels that use the wider language, one area each. features_test.py has their answers."""

import tilelang
import tilelang.language as T


@tilelang.jit
def reductions(X, threads=128):
    X: T.Tensor((6, 20, 37), T.float16)
    Rows = T.empty((6, 20), T.float32)
    Columns = T.empty((6, 1, 37), T.float16)
    Planes = T.empty((20, 37), T.int32)
    Whole = T.empty((3,), T.float32)
    with T.Kernel(1, threads=threads):
        x = T.alloc_fragment((6, 20, 37), T.float16)
        staged = T.alloc_shared((6, 20, 37), T.int32)
        rows = T.alloc_fragment((6, 20), T.float32)
        columns = T.alloc_shared((6, 1, 37), T.float16)
        planes = T.alloc_fragment((20, 37), T.int32)
        line = T.alloc_fragment((6,), T.float32)
        one = T.alloc_fragment((1,), T.float32)
        T.copy(X, x)
        T.copy(X, staged)
        T.fill(rows, 100)
        T.reduce_sum(x, rows, clear=False)
        T.reduce_absmax(x, columns, dim=1)
        T.reduce_bitxor(staged, planes, dim=0)
        T.copy(rows, Rows)
        T.copy(columns, Columns)
        T.copy(planes, Planes)
        T.reduce_min(rows, line, dim=1)
        T.reduce_abssum(line, one, dim=0)
        Whole[0] = one[0]
        Whole[1] = T.any_of(staged[0, 0, 0:5])
        Whole[2] = T.all_of(staged[0, 0, :])
    return Rows, Columns, Planes, Whole


@tilelang.jit
def nans(X):
    X: T.Tensor((4, 50), T.float16)
    Peak = T.empty((4,), T.float16)
    with T.Kernel(1):
        x = T.alloc_fragment((4, 50), T.float16)
        peak = T.alloc_fragment((4,), T.float16)
        T.copy(X, x)
        T.reduce_max(x, peak, nan_propagate=True)
        T.copy(peak, Peak)
    return Peak


@tilelang.jit
def scans(X):
    X: T.Tensor((3, 333), T.float32)
    Forward = T.empty((3, 333), T.float32)
    Backward = T.empty((3, 333), T.int32)
    Peaks = T.empty((3, 333), T.float32)
    with T.Kernel(1, threads=64):
        x = T.alloc_fragment((3, 333), T.float32)
        whole = T.alloc_shared((3, 333), T.int32)
        peaks = T.alloc_shared((3, 333), T.float32)
        T.copy(X, x)
        T.cumsum(x, whole, dim=1, reverse=True)
        T.cummax(x, peaks)
        T.cumsum(x, dim=-1)
        T.copy(x, Forward)
        T.copy(whole, Backward)
        T.copy(peaks, Peaks)
    return Forward, Backward, Peaks


@tilelang.jit
def reducers(X):
    X: T.Tensor((24, 70), T.float32)
    Sums = T.empty((24,), T.float32)
    Peaks = T.empty((5,), T.float32)
    with T.Kernel(1):
        sums = T.alloc_reducer((24,), T.float32, replication="all")
        peaks = T.alloc_reducer((5,), T.float32, op="max")
        result = T.alloc_fragment((5,), T.float32)
        T.clear(sums)
        T.reducer_init(peaks)
        for half in T.serial(2):
            for i, j in T.Parallel(24, 35):
                sums[i] += X[i, half * 35 + j] * 2
        for i, j in T.Parallel(2, 10):
            T.reducer_update(peaks[j % 5], X[i, j])
        T.finalize_reducer(sums)
        T.finalize_reducer(peaks, result)
        T.copy(sums, Sums)
        T.copy(result, Peaks)
    return Sums, Peaks


@tilelang.jit
def atomics(X, Sum, Least, Most, Counts, Tickets, dtype):
    X: T.Tensor((5, 8, 30), dtype)
    Sum: T.Tensor((7, 30), dtype)
    Least: T.Tensor((30,), dtype)
    Most: T.Tensor((1,), dtype)
    Counts: T.Tensor((9,), T.int32)
    Tickets: T.Tensor((160,), T.int32)
    with T.Kernel(5, threads=32) as b:
        x = T.alloc_fragment((8, 30), dtype)
        counts = T.alloc_shared((7,), T.int32)
        T.copy(X[b, 0, 0], x)
        T.clear(counts)
        T.atomic_add(Sum[0, 0], x)
        for i, j in T.Parallel(8, 30):
            T.atomic_min(Least[j], x[i, j])
            T.atomic_max(Most[0], x[i, j], memory_order="acq_rel")
            T.atomic_add(counts[T.int32(x[i, j]) + 3], 1)
        T.atomic_add(Counts[0:7], counts)
        T.atomic_or(Counts[7], 1 << b)
        ticket = T.atomic_add(Counts[8], 1, return_prev=True)
        Tickets[ticket] = ticket


@tilelang.jit
def views(X, Strided, Packed):
    X: T.Tensor((4, 6, 10), T.float16)
    Strided: T.StridedTensor((5, 7), (2, 13), T.float32)
    Packed: T.Tensor((3, 20), T.int4)
    Sums = T.empty((8, 3), T.float32)
    Words = T.empty((120,), T.uint32)
    Dense = T.empty((6, 8), T.float32)
    Wide = T.empty((3, 20), T.int32)
    Tiny = T.empty((3, 20), T.float4_e2m1fn)
    Swapped = T.empty((6, 8), T.float32)
    Kept = T.empty((120,), T.int32)
    with T.Kernel(1, threads=32):
        T.annotate_safe_value({Strided: -1})
        T.annotate_layout({Swapped: T.Layout((6, 8), lambda i, j: [j, i])})
        x = T.alloc_fragment((8, 30), T.float16)
        sums = T.alloc_fragment((8, 3), T.float32)
        raw = T.alloc_shared((240,), T.float16)
        dense = T.alloc_shared((6, 8), T.float32)
        wide = T.alloc_fragment((3, 20), T.int32)
        T.copy(T.Tensor((8, 30), T.float16, X.data), x)
        T.reduce_sum(T.reshape(x, (8, 3, 10)), sums)
        T.copy(sums, Sums)
        T.copy(T.reshape(X, (240,)), raw)
        T.copy(T.view(raw, (120,), T.uint32), Words)
        words = T.view(raw, (120,), T.int32)
        for i in T.Parallel(120):
            words[i] = i * 0x1010101 + 0x7C01
        T.copy(words, Kept)
        T.copy(Strided[0, 0], dense)
        T.copy(dense, Dense)
        T.copy(dense, Swapped)
        T.copy(Packed, wide)
        T.copy(wide, Wide)
        T.copy(wide, Tiny)
    return Sums, Words, Dense, Wide, Tiny, Swapped, Kept


@tilelang.jit
def eight_bits(Bits, X, dtype):
    Bits: T.Tensor((256,), T.uint8)
    X: T.Tensor((1024,), T.float32)
    Values = T.empty((256,), T.float32)
    Rounded = T.empty((1024,), dtype)
    with T.Kernel(1):
        for i in T.Parallel(256):
            Values[i] = T.reinterpret(Bits[i], dtype)
        T.copy(X, Rounded)
    return Values, Rounded


@tilelang.jit
def scalars(N, X):
    N: T.Tensor((32,), T.int32)
    X: T.Tensor((32,), T.float32)
    Counted = T.empty((4, 32), T.int32)
    Floats = T.empty((6, 32), T.float32)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            Counted[0, i] = T.popcount(N[i])
            Counted[1, i] = T.clz(N[i].astype(T.uint8))
            Counted[2, i] = T.reinterpret(T.int32, X[i])
            Counted[3, i] = T.index_to_coordinates(i, (2, 4, 4))[1]
        for i in T.Parallel(32):
            Floats[0, i] = T.ldexp(X[i], N[i] % 300 - 150)
            Floats[1, i] = T.nextafter(X[i], 1)
            Floats[2, i] = T.ieee_fmaf(X[i], X[i], -1)
        for i in T.Parallel(32):
            Floats[3, i] = T.exp(X[i] * 29.5)
            Floats[4, i] = T.exp2(T.if_then_else(i == 3, -T.infinity(T.float32), X[i] * 43))
            Floats[5, i] = T.sqrt(T.abs(X[i]))
    return Counted, Floats


@tilelang.jit
def by_thread(X):
    X: T.Tensor((2, 40), T.int32)
    Out = T.empty((9, 2, 40), T.int32)
    Total = T.empty((2,), T.int32)
    with T.Kernel(1, threads=(40, 2)):
        tx, ty, _ = T.get_thread_bindings()
        own = X[ty, tx]
        Out[0, ty, tx] = T.shfl_xor(own, 1)
        Out[1, ty, tx] = T.shfl_down(own, 3, 8)
        Out[2, ty, tx] = T.shfl_up(own, 2)
        Out[3, ty, tx] = T.shfl_sync(own, 5, 16)
        Out[4, ty, tx] = T.warp_reduce_max(own + T.get_lane_idx())
        Out[5, ty, tx] = T.ballot(own > 0)
        Out[6, ty, tx] = T.syncthreads_count(own > 0)
        row = T.alloc_local((1,), T.int32)
        with T.attr(
            T.comm_reducer(lambda a, b: a + b, [0]), "reduce_scope", T.reinterpret(T.uint64(0), dtype="handle")
        ):
            T.evaluate(T.tvm_thread_allreduce(T.uint32(1), own, True, row[0], tx, dtype="handle"))
        Out[7, ty, tx] = row[0]

        ring = T.alloc_shared((80,), T.int32)
        count = T.alloc_fragment((1,), T.int32)
        left = T.alloc_var(T.int32, 3)
        ring[ty * 40 + tx] = own
        count[0] = 0
        for _ in T.serial(10):
            if left == 0:
                break
            left -= 1
            count[0] += 2
            T.sync_threads()
            neighbour = ring[(ty * 40 + tx + 1) % 80]
            T.sync_threads()
            ring[ty * 40 + tx] = neighbour
        Out[8, ty, tx] = ring[ty * 40 + tx]
        if tx < 32:
            T.fill(Total[0:1], 7)
        else:
            Total[1] = count[0]
    return Out, Total


@tilelang.jit
def unsynchronized(X, Divisor):
    X: T.Tensor((64, 3), T.int32)
    Divisor: T.Tensor((1,), T.int32)
    Out = T.empty((2, 64), T.int32)
    with T.Kernel(1, threads=64):
        tx = T.get_thread_binding()
        line = T.alloc_shared((64,), T.int32)
        own = T.alloc_fragment((1,), T.int32)
        line[tx] = 9
        if tx < 16:
            line[63 - tx] = X[tx, 0]
        if tx < Divisor[0]:
            quotient = 100 // Divisor[0]
            T.sync_warp()
            line[tx] = quotient
        Out[0, tx] = line[tx]
        T.clear(own)
        for j in T.serial(3):
            own[0] += X[tx, j]
        Out[1, tx] = own[0]
    return Out


@T.prim_func
def random_numbers(words: T.ptr, Floats: T.Tensor((2, 64), T.float32)):
    Words = T.make_tensor(words, (64, 5), T.uint32)
    with T.Kernel(2, threads=32) as block:
        row = block * 32 + T.get_thread_binding()
        T.rng_init(2**40 + 7, off=3)
        for j in T.serial(5):
            Words[row, j] = T.rng_rand()
        Floats[0, row] = T.rng_rand_float()
        T.rng_init(0, 0)
        Floats[1, row] = T.rng_rand_float(dist="normal")


@tilelang.jit
def phases(X):
    X: T.Tensor((4, 50), T.float32)
    Y = T.empty((4, 50), T.float32)
    totals = T.alloc_global((4,), T.float32)
    with T.Kernel(4) as b:
        x = T.alloc_fragment((50,), T.float32)
        total = T.alloc_fragment((1,), T.float32)
        other = (b + 1) % 4
        T.copy(X[b, :], x)
        T.reduce_sum(x, total)
        totals[b] = total[0]
        T.sync_grid()
        T.copy(X[b, :], x)
        for i in T.Parallel(50):
            Y[b, i] = x[i] + totals[other]
    return Y


@tilelang.jit
def chained(A, B, C, Table, Count, stages):
    """Skips the blocks that the table marks, gathers the others, and feeds one product to the next."""
    A: T.Tensor((64, 32), T.float16)
    B: T.Tensor((200, 32), T.float16)
    C: T.Tensor((200, 64), T.float16)
    Table: T.Tensor((6,), T.int32)
    Count: T.Tensor((3,), T.int32)
    Out = T.empty((3, 64, 64), T.float32)
    with T.Kernel(3) as block:
        a = T.alloc_shared((64, 32), T.float16)
        b = T.alloc_shared((32, 32), T.float16)
        c = T.alloc_shared((32, 64), T.float16)
        first = T.alloc_fragment((64, 32), T.float32)
        narrow = T.alloc_fragment((64, 32), T.float16)
        peak = T.alloc_fragment((64,), T.float32)
        second = T.alloc_fragment((64, 64), T.float32)
        T.copy(A, a)
        T.clear(second)
        for k in T.Pipelined(Count[block], num_stages=stages):
            start = Table[k]
            if start >= 0:
                T.copy(B[start, 0], b)
                T.gemm(a, b, first, transpose_B=True, clear_accum=True)
                T.reduce_max(first, peak)
                for i, j in T.Parallel(64, 32):
                    narrow[i, j] = first[i, j] - peak[i]
                for i, j in T.Parallel(32, 64):
                    c[i, j] = C[start + 31 - i, j]
                T.gemm(narrow, c, second)
        T.copy(second, Out[block, 0, 0])
    return Out


@tilelang.jit
def counted(X, Lengths):
    rows, columns = T.dynamic("rows, columns")
    X: T.Tensor((rows, columns), T.float32)
    Lengths: T.Tensor((rows,), T.int32)
    Y = T.empty((3, rows, columns), T.float16)
    with T.Kernel(rows) as row:
        T.clear(Y[:, row, :])
        for j in T.Parallel(Lengths[row]):
            Y[0, row, j] = T.cast(X[row, j], T.float16, round="rz")
        for j, side in T.Parallel(Lengths[row], 2):
            Y[1 + side, row, j] = (
                T.cast(X[row, j], T.float16, "rm") if side == 0 else T.cast(X[row, j], T.float16, "rp")
            )
    return Y


@tilelang.jit
def windows(X):
    X: T.Tensor((12, 40), T.float32)
    Y = T.empty((3, 4, 40), T.float32)
    Row = T.empty((12, 40), T.float32)
    with T.Kernel(1, threads=64):
        x = T.alloc_fragment((12, 40), T.float32)
        T.copy(X, x)
        for part in T.serial(3):
            T.copy(x[part * 4 : part * 4 + 4, :], Y[2 - part, :, :])
            for j in T.Parallel(30):
                x[part * 4 + 1, j + part] += j
        T.copy(x, Row)
    return Y, Row


@tilelang.jit
def small_moves(X):
    X: T.Tensor((12, 20), T.int8)
    Turned = T.empty((20, 12), T.int8)
    Dots = T.empty((12,), T.int32)
    Slices = T.empty((12, 8), T.int8)
    with T.Kernel(1, threads=32):
        x = T.alloc_shared((12, 20), T.int8)
        turned = T.alloc_shared((20, 12), T.int8)
        T.async_copy(X, x)
        T.transpose(x, turned)
        T.copy(turned, Turned)
        for i in T.Parallel(12):
            Dots[i] = 1
            T.dp4a(x[i, 0], x[i, 4], Dots[i])
            Slices[i, 0:4] = x[i, 8:12]
            Slices[i, 4:8] = 9
    return Turned, Dots, Slices


@tilelang.jit
def byte_casts(X):
    X: T.Tensor((256,), T.int8)
    Wide = T.empty((2, 256), T.float32)
    Narrow = T.empty((2, 256), T.int8)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(256):
            Wide[0, i] = X[i].astype(T.float32)
            Wide[1, i] = X[i].astype(T.uint8).astype(T.int32)
            Narrow[0, i] = (X[i].astype(T.int32) * 37).astype(T.int8)
            Narrow[1, i] = (X[i].astype(T.float32) * 0.75).astype(T.int8)
    return Wide, Narrow


@tilelang.jit
def far_powers(X):
    X: T.Tensor((32,), T.float32)
    Y = T.empty((2, 32), T.float32)
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            Y[0, i] = T.exp(X[i])
            Y[1, i] = T.exp2(X[i])
    return Y
