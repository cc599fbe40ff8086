"""TileLang's code for what Triton does not emit: producer warps, multicast, remote arrivals and packed arithmetic."""

from tilelang_peer import launch

# isort: split
from functools import partial

import numpy as np
import tilelang.language as T
from case import Case, Output, product, small_integers, stored, unwritten
from ml_dtypes import bfloat16

# For kernels that give warps their roles by hand. TileLang would put a barrier of the whole block inside one role.
NO_ADDED_BARRIERS = {"tl.disable_thread_storage_sync": True}


def pipelined_gemm(target, order, dtype, tile, threads=128, sums="float32"):
    """On Hopper, TileLang gives the copies to a producer warpgroup."""
    rows, columns, step = tile
    height, width, depth = rows + 16, columns + 16, 6 * step - 16
    flip_a, flip_b = (letter == "t" for letter in order)
    a, b = small_integers((height, depth), dtype, seed=1), small_integers((depth, width), dtype, seed=2)
    output = Output("C", unwritten((height, width), dtype), product(a, b).astype(dtype))
    a, b = stored(a, flip_a), stored(b, flip_b)
    a_shape, b_shape, name = a.shape, b.shape, a.dtype.name

    @T.prim_func
    def main(A: T.Tensor(a_shape, name), B: T.Tensor(b_shape, name), C: T.Tensor((height, width), name)):
        with T.Kernel(2, 2, threads=threads) as (m, n):
            x = T.alloc_shared((step, rows) if flip_a else (rows, step), name)
            y = T.alloc_shared((columns, step) if flip_b else (step, columns), name)
            staged = T.alloc_shared((rows, columns), name)
            total = T.alloc_fragment((rows, columns), sums)
            T.clear(total)
            for k in T.Pipelined(6, num_stages=2):
                T.copy(A[k * step, m * rows] if flip_a else A[m * rows, k * step], x)
                T.copy(B[n * columns, k * step] if flip_b else B[k * step, n * columns], y)
                T.gemm(x, y, total, transpose_A=flip_a, transpose_B=flip_b)
            T.copy(total, staged)
            T.copy(staged, C[m * rows, n * columns])

    return launch(main, target, dict(A=a, B=b, C=output.array)), [output]


def multicast_gemm():
    """Two blocks share each tile of B. A slot is free once the consumers of both have said so."""
    height, width, turns, slots = 240, 64, 5, 2
    depth = 64 * turns - 8
    a, b = small_integers((height, depth), np.float16, seed=1), small_integers((depth, width), np.float16, seed=2)
    output = Output("C", unwritten((height, width), np.float32), product(a, b))

    @T.prim_func
    def main(
        A: T.Tensor((height, depth), "float16"),
        B: T.Tensor((depth, width), "float16"),
        C: T.Tensor((height, width), "float32"),
    ):
        with T.ClusterKernel(4, threads=256, cluster_dims=2) as m:
            x = T.alloc_shared((slots, 64, 64), "float16")
            y = T.alloc_shared((slots, 64, width), "float16")
            total = T.alloc_fragment((64, width), "float32")
            filled = T.alloc_barrier([128] * slots)
            drained = T.alloc_cluster_barrier([256] * slots)
            T.cluster_sync()
            with T.ws(1):
                for k in T.serial(turns):
                    T.mbarrier_wait_parity(drained[k % slots], (k // slots + 1) % 2)
                    T.tma_copy(
                        A[m * 64 : m * 64 + 64, k * 64 : k * 64 + 64], x[k % slots, :, :], barrier=filled[k % slots]
                    )
                    T.tma_copy(
                        B[k * 64 : k * 64 + 64, :], y[k % slots, :, :], barrier=filled[k % slots], cluster_mask=3
                    )
                    T.mbarrier_arrive(filled[k % slots])
            with T.ws(0):
                T.clear(total)
                for k in T.serial(turns):
                    T.mbarrier_wait_parity(filled[k % slots], k // slots % 2)
                    T.gemm(x[k % slots, :, :], y[k % slots, :, :], total)
                    T.mbarrier_arrive(drained[k % slots], 0)
                    T.mbarrier_arrive(drained[k % slots], 1)
                T.copy(total, C[m * 64, 0])
            T.cluster_sync()

    return launch(main, "sm_90a", dict(A=a, B=b, C=output.array), NO_ADDED_BARRIERS), [output]


def hand_over():
    """One warpgroup passes rows to another through one buffer, and waits only when it must."""
    x = small_integers((4, 128), np.float32, seed=3, most=1000)
    output = Output("Y", unwritten(x.shape, np.float32), x[:, ::-1])

    @T.prim_func
    def main(X: T.Tensor((4, 128), "float32"), Y: T.Tensor((4, 128), "float32")):
        with T.Kernel(1, threads=256):
            row = T.alloc_shared((128,), "float32")
            thread = T.get_thread_binding()
            for turn in T.serial(4):
                if thread < 128:
                    if turn > 0:
                        T.sync_threads(9, 256)
                    row[thread] = X[turn, thread]
                    T.named_barrier_arrive(8, 256)
                else:
                    T.sync_threads(8, 256)
                    Y[turn, thread - 128] = row[255 - thread]
                    if turn < 3:
                        T.named_barrier_arrive(9, 256)

    return launch(main, "sm_90a", dict(X=x, Y=output.array), NO_ADDED_BARRIERS), [output]


def neighbour_copy():
    """Each block of a cluster sends a row of its shared memory to the other's."""
    x = small_integers((4, 256), np.float32, seed=4, most=1000)
    output = Output("Y", unwritten(x.shape, np.float32), x[[1, 0, 3, 2]])

    @T.prim_func
    def main(X: T.Tensor((4, 256), "float32"), Y: T.Tensor((4, 256), "float32")):
        with T.ClusterKernel(4, threads=128, cluster_dims=2) as block:
            mine = T.alloc_shared((256,), "float32")
            theirs = T.alloc_shared((256,), "float32")
            for i in T.Parallel(256):
                mine[i] = X[block, i]
            T.cluster_sync()
            T.copy_cluster(mine, theirs, dst_block=1 - T.block_rank_in_cluster())
            T.cluster_sync()
            for i in T.Parallel(256):
                Y[block, i] = theirs[i]

    return launch(main, "sm_90a", dict(X=x, Y=output.array)), [output]


def flat_copies():
    """A contiguous copy needs no tensor map."""
    x = small_integers(1024, np.float32, seed=6, most=1000)
    output = Output("Y", unwritten(x.shape, np.float32), x + 1)

    @T.prim_func
    def main(X: T.Tensor((1024,), "float32"), Y: T.Tensor((1024,), "float32")):
        with T.Kernel(2, threads=128) as block:
            row = T.alloc_shared((512,), "float32")
            filled = T.alloc_barrier(128)
            T.tma_copy(X[block * 512 : block * 512 + 512], row, barrier=filled)
            T.mbarrier_arrive(filled)
            T.mbarrier_wait_parity(filled, 0)
            for i in T.Parallel(512):
                row[i] += 1
            T.copy(row, Y[block * 512])

    return launch(main, "sm_90a", dict(X=x, Y=output.array)), [output]


def votes():
    x = small_integers(64, np.int32, seed=5, most=9)
    warps, lanes = x.reshape(2, 32), np.arange(32)
    rows = [
        warps[:, np.where(lanes < 29, lanes + 3, lanes)],
        ((warps > 0) << lanes).sum(1, keepdims=True).astype(np.int32),
        (warps > 8).any(1, keepdims=True),
        (warps > -9).all(1, keepdims=True),
        (x > 0).sum(),
    ]
    expected = np.stack([np.broadcast_to(row, warps.shape).ravel() for row in rows])
    output = Output("Y", unwritten(expected.shape, np.int32), expected)

    @T.prim_func
    def main(X: T.Tensor((64,), "int32"), Y: T.Tensor((5, 64), "int32")):
        with T.Kernel(1, threads=64):
            i = T.get_thread_binding()
            Y[0, i] = T.shfl_down(X[i], 3)
            Y[1, i] = T.cast(T.ballot(X[i] > 0), "int32")
            Y[2, i] = T.any_sync(X[i] > 8)
            Y[3, i] = T.all_sync(X[i] > -9)
            Y[4, i] = T.syncthreads_count(X[i] > 0)

    return launch(main, "sm_80", dict(X=x, Y=output.array)), [output]


def packed_arithmetic(target, dtype):
    """The operands have 8 bits, so each result is exact in float64 and is rounded once."""
    a, b = (small_integers(1024, np.float64, seed, most=255) / 16 for seed in (7, 8))
    rows = [a + b, a - b, a * b, np.maximum(a, b), np.minimum(a, b)]
    output = Output("Z", unwritten((5, 1024), dtype), np.stack(rows).astype(dtype))
    name = output.array.dtype.name

    @T.prim_func
    def main(X: T.Tensor((1024,), name), Y: T.Tensor((1024,), name), Z: T.Tensor((5, 1024), name)):
        with T.Kernel(1, threads=128):
            for i in T.Parallel(1024):
                Z[0, i] = X[i] + Y[i]
                Z[1, i] = X[i] - Y[i]
                Z[2, i] = X[i] * Y[i]
                Z[3, i] = T.max(X[i], Y[i])
                Z[4, i] = T.min(X[i], Y[i])

    return launch(main, target, dict(X=a.astype(dtype), Y=b.astype(dtype), Z=output.array)), [output]


def cases():
    specialized = ["setmaxnreg.inc", "setmaxnreg.dec", "wgmma.mma_async", "stmatrix", "cp.async.bulk.tensor"]
    for order, dtype, tile, threads, swizzle in [
        ("nn", np.float16, (128, 128, 64), 256, 128),
        ("nt", bfloat16, (64, 64, 32), 128, 64),
        ("tn", np.float16, (64, 32, 32), 128, 128),
    ]:
        build = partial(pipelined_gemm, "sm_90a", order, dtype, tile, threads)
        yield Case(f"sm_90a-producer-{order}", build, specialized, swizzle)
    build = partial(pipelined_gemm, "sm_90a", "tt", np.float16, (64, 64, 64), sums="float16")
    yield Case("sm_90a-producer-tt-f16-sum", build, [r"wgmma.*\.f16.f16.f16"])
    build = partial(pipelined_gemm, "sm_80", "nn", np.float16, (64, 64, 32))
    yield Case("sm_80-pipelined-nn", build, ["cp.async.cg", "ldmatrix.*trans", "mma.sync"])
    forms = [".*multicast::cluster", "mapa", "mbarrier.arrive.*shared::cluster", "barrier.cluster.wait"]
    yield Case("sm_90a-multicast", multicast_gemm, forms)
    yield Case("sm_90a-named-barriers", hand_over, ["bar(rier)?.arrive", "bar(rier)?.sync"])
    yield Case("sm_90a-neighbour-copy", neighbour_copy, ["mapa"])
    yield Case("sm_90a-flat-copies", flat_copies, ["cp.async.bulk.shared", "cp.async.bulk.global"])
    yield Case("sm_80-votes", votes, ["shfl.sync.down", "vote.sync.ballot", "vote.sync.any", "bar(rier)?.red.popc"])
    for target, name, dtype in [("sm_80", "f16", np.float16), ("sm_90a", "bf16", bfloat16)]:
        forms = [rf"{operation}.*\.{name}x2" for operation in ("add", "sub", "mul", "max", "min")]
        yield Case(f"{target}-packed-{name}", partial(packed_arithmetic, target, dtype), forms)
    yield Case("sm_80-packed-bf16", partial(packed_arithmetic, "sm_80", bfloat16), ["fma.rn.bf16x2"])
