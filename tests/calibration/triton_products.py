"""Triton's code for the tensor cores: GEMMs and attention."""

from functools import partial

import numpy as np
import triton
import triton.language as tl
from case import Case, Output, product, small_integers, stored, unwritten
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton_peer import Descriptor, launch


@triton.jit
def tma_gemm(
    a,
    b,
    c,
    depth,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
    FLIP_A: tl.constexpr,
    FLIP_B: tl.constexpr,
    SUM: tl.constexpr,
    CAST_A: tl.constexpr,
    FLIP_C: tl.constexpr,
):
    top = tl.program_id(0) * ROWS
    left = tl.program_id(1) * COLUMNS
    total = tl.zeros((ROWS, COLUMNS), SUM)
    for turn in range(tl.cdiv(depth, STEP)):
        k = turn * STEP
        x = a.load([k, top]).T if FLIP_A else a.load([top, k])
        y = b.load([left, k]).T if FLIP_B else b.load([k, left])
        total = tl.dot(x.to(y.dtype) if CAST_A else x, y, total, out_dtype=SUM)
    if FLIP_C:
        c.store([left, top], total.to(c.dtype).T)
    else:
        c.store([top, left], total.to(c.dtype))


@triton.jit
def pointer_gemm(
    a,
    b,
    c,
    height,
    width,
    depth,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
    FLIP_A: tl.constexpr,
    FLIP_B: tl.constexpr,
    SUM: tl.constexpr,
):
    m = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    n = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), SUM)
    for turn in range(tl.cdiv(depth, STEP)):
        across = turn * STEP + tl.arange(0, STEP)[None, :]
        down = turn * STEP + tl.arange(0, STEP)[:, None]
        x = tl.load(a + (across * height + m if FLIP_A else m * depth + across), (m < height) & (across < depth), 0.0)
        y = tl.load(b + (n * depth + down if FLIP_B else down * width + n), (n < width) & (down < depth), 0.0)
        total = tl.dot(x, y, total, out_dtype=SUM)
    tl.store(c + m * width + n, total, (m < height) & (n < width))


@gluon.jit
def laid_out_gemm(a, b, c, LAYOUT: gl.constexpr, FLIP_A: gl.constexpr, FLIP_B: gl.constexpr):
    """Gluon, Triton's lower level, lets a kernel choose the layouts that Triton would not."""
    spread: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    rows, columns = gl.arange(0, 64, gl.SliceLayout(1, spread)), gl.arange(0, 64, gl.SliceLayout(0, spread))
    cells = rows[:, None] * 64 + columns[None, :]
    x = gl.allocate_shared_memory(gl.float16, [64, 64], LAYOUT, gl.load(a + cells))
    y = gl.allocate_shared_memory(gl.float16, [64, 64], LAYOUT, gl.load(b + cells))
    hopper.fence_async_shared()
    left = x.permute((1, 0)) if FLIP_A else x
    right = y.permute((1, 0)) if FLIP_B else y
    gl.store(c + cells, hopper.warpgroup_mma(left, right, gl.zeros((64, 64), gl.float32, spread), use_acc=False))


@triton.jit
def attend(queries, keys, values, live, peak, weight, mix):
    scores = tl.where(live[None, :], tl.dot(queries, keys.T) * 0.125, -float("inf"))
    higher = tl.maximum(peak, tl.max(scores, 1))
    shares = tl.exp2(scores - higher[:, None])
    decay = tl.exp2(peak - higher)
    mix = tl.dot(shares.to(values.dtype), values, mix * decay[:, None])
    return higher, weight * decay + tl.sum(shares, 1), mix


@triton.jit
def tma_attention(q, k, v, out, length, TILE: tl.constexpr, WIDTH: tl.constexpr):
    top, head = tl.program_id(0) * TILE, tl.program_id(1)
    queries = q.load([head, top, 0]).reshape(TILE, WIDTH)
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    weight = tl.zeros((TILE,), tl.float32)
    mix = tl.zeros((TILE, WIDTH), tl.float32)
    for first in range(0, length, TILE):
        keys = k.load([head, first, 0]).reshape(TILE, WIDTH)
        values = v.load([head, first, 0]).reshape(TILE, WIDTH)
        peak, weight, mix = attend(queries, keys, values, first + tl.arange(0, TILE) < length, peak, weight, mix)
    out.store([head, top, 0], (mix / weight[:, None]).to(out.dtype).reshape(1, TILE, WIDTH))


@triton.jit
def pointer_attention(q, k, v, out, length, TILE: tl.constexpr, WIDTH: tl.constexpr):
    top, rows = tl.program_id(0) * TILE, tl.arange(0, TILE)
    tile = (tl.program_id(1) * length + rows[:, None]) * WIDTH + tl.arange(0, WIDTH)[None, :]
    queries = tl.load(q + top * WIDTH + tile, (top + rows < length)[:, None], 0.0)
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    weight = tl.zeros((TILE,), tl.float32)
    mix = tl.zeros((TILE, WIDTH), tl.float32)
    for first in range(0, length, TILE):
        live = first + rows < length
        keys = tl.load(k + first * WIDTH + tile, live[:, None], 0.0)
        values = tl.load(v + first * WIDTH + tile, live[:, None], 0.0)
        peak, weight, mix = attend(queries, keys, values, live, peak, weight, mix)
    tl.store(out + top * WIDTH + tile, mix / weight[:, None], (top + rows < length)[:, None])


def gemm(chip, tma, dtype, order, tile, *, a_type=None, c_type=np.float32, half_sum=False, **options):
    """`order` is "n" (row-major) or "t" for A, for B and perhaps for C. An A of another size is cast in registers."""
    rows, columns, step = tile
    height, width, depth = rows + 16, columns + 16, 5 * step - (min(16, step // 2) if tma else 16)
    flip_a, flip_b, flip_c = (letter == "t" for letter in order.ljust(3))
    a = small_integers((height, depth), a_type or dtype, seed=1)
    b = small_integers((depth, width), dtype, seed=2)
    integer = np.dtype(dtype).kind == "i"
    expected = stored(product(a, b), flip_c).astype(np.int32 if integer else c_type)
    c = unwritten(expected.shape, expected.dtype)
    output = Output("C", c, expected)

    a, b = stored(a, flip_a), stored(b, flip_b)
    constants = dict(ROWS=rows, COLUMNS=columns, STEP=step, FLIP_A=flip_a, FLIP_B=flip_b)
    constants["SUM"] = tl.int32 if integer else tl.float16 if half_sum else tl.float32
    grid = triton.cdiv(height, rows), triton.cdiv(width, columns)
    if not tma:
        return launch(pointer_gemm, chip, grid, [a, b, c, height, width, depth], constants, **options), [output]
    arguments = [
        Descriptor(a, [step, rows] if flip_a else [rows, step]),
        Descriptor(b, [columns, step] if flip_b else [step, columns]),
        Descriptor(c, [columns, rows] if flip_c else [rows, columns]),
        depth,
    ]
    constants |= dict(CAST_A=a.itemsize != b.itemsize, FLIP_C=flip_c)
    return launch(tma_gemm, chip, grid, arguments, constants, **options), [output]


def laid_out(order, swizzle):
    flip_a, flip_b = (letter == "t" for letter in order)
    a, b = (small_integers((64, 64), np.float16, seed) for seed in (1, 2))
    output = Output("C", unwritten((64, 64), np.float32), product(a, b))
    # With no swizzle, the tile is stored as panels of 8 columns.
    panels = [[0, 1], [0, 2], [0, 4], *([1 << bit, 0] for bit in range(6)), [0, 8], [0, 16], [0, 32]]
    layout = gl.SharedLinearLayout(panels) if swizzle == 16 else gl.NVMMASharedLayout(swizzle, 16)
    constants = dict(LAYOUT=layout, FLIP_A=flip_a, FLIP_B=flip_b)
    return launch(laid_out_gemm, 90, (1,), [stored(a, flip_a), stored(b, flip_b), output.array], constants), [output]


def attention(chip, dtype):
    heads, length, tile, width = 2, 200, 64, 64
    q, k, v = np.random.default_rng(3).normal(size=(3, heads, length, width)).astype(dtype)
    q, k, v = q.copy(), k.copy(), v.copy()
    shares = np.exp2(product(q, k.swapaxes(1, 2)) * 0.125)
    out = unwritten(q.shape, dtype)
    output = Output("out", out, product(shares / shares.sum(2, keepdims=True), v), 8e-3 if dtype == bfloat16 else 1e-3)
    tensors = [Descriptor(x, [1, tile, width]) if chip == 90 else x for x in (q, k, v, out)]
    kernel = tma_attention if chip == 90 else pointer_attention
    grid = (triton.cdiv(length, tile), heads)
    return launch(kernel, chip, grid, [*tensors, length], dict(TILE=tile, WIDTH=width)), [output]


TYPES = {
    "f16": np.float16,
    "bf16": bfloat16,
    "tf32": np.float32,
    "e4m3": float8_e4m3fn,
    "e5m2": float8_e5m2,
    "s8": np.int8,
}
ORDERS = ["nn", "nt", "tn", "tt"]
TMA_LOAD = r"cp.async.bulk.tensor.\dd.shared::\w+.global"
A_IN_REGISTERS = r"wgmma.mma_async\S* {[^}]*}, {"
TMA_STORE = r"cp.async.bulk.tensor.\dd.global.shared"


def wgmma(name):
    return rf"wgmma.mma_async.*\.{name}\.{name}"


def mma(name):
    return rf"mma.sync.*\.{name}\.{name}"


def hopper_gemms():
    def case(name, order, tile, swizzle, suffix="", forms=(), fault="", **options):
        build = partial(gemm, 90, True, TYPES[name], order, tile, **options)
        forms = [TMA_LOAD, TMA_STORE, *(forms or [wgmma(name)])]
        text = A_IN_REGISTERS if suffix == "-registers" else ""
        return Case(
            f"sm_90a-tma-{name}-{order}-swizzle{swizzle}{suffix}",
            build,
            forms,
            swizzle,
            text,
            lenient=True,
            fault=fault,
        )

    for swizzle in (32, 64, 128):
        # B's rows are as wide as the swizzle in both orders. An M-major A has 64 elements a row or more.
        for order in ORDERS:
            yield case("f16", order, (64, swizzle // 2, swizzle // 2), swizzle)
        for name in ("tf32", "e4m3", "s8"):
            yield case(name, "nt", (64, 32, swizzle // np.dtype(TYPES[name]).itemsize), swizzle)
    for order in ORDERS:
        yield case("bf16", order, (128, 128, 128), 128, "-panels", c_type=bfloat16, num_warps=8, num_stages=2)
    # wgmma reads these types K-major only, so Triton transposes them first.
    for order in ("nn", "tn", "tt"):
        yield case("tf32", order, (64, 32, 32), 128)
        yield case("e5m2", order, (64, 64, 64), 64)
    yield case("f16", "nn", (64, 8, 32), 16, forms=["wgmma.*m64n8k16"])
    yield case("f16", "nn", (64, 256, 64), 128, "-wide", ["wgmma.*m64n256k16", "stmatrix"], c_type=np.float16)
    # Triton unpacks these sums before it waits for them. ptxas says so too (C7517), and adds the wait.
    yield case("f16", "nt", (64, 64, 64), 128, "-f16-sum", fault="read before wait", c_type=np.float16, half_sum=True)
    yield case("e4m3", "nt", (64, 64, 64), 64, "-mixed", ["wgmma.*e5m2.e4m3"], a_type=float8_e5m2)
    yield case("f16", "nnt", (64, 64, 64), 128, forms=["stmatrix.*trans"], c_type=np.float16)
    for name, a_type in dict(f16=np.float32, tf32=np.float16, e4m3=np.float16, s8=np.int16).items():
        yield case(name, "nt", (64, 32, 64), 128, "-registers", a_type=a_type)
    yield case("f16", "nn", (128, 128, 64), 128, "-cluster", ["barrier.cluster.wait"], num_ctas=2)


def pointer_gemms():
    def case(chip, name, order, tile, forms, suffix="", **options):
        build = partial(gemm, chip, False, TYPES[name], order, tile, **options)
        target = "sm_90a" if chip == 90 else f"sm_{chip}"
        return Case(f"{target}-cp.async-{name}-{order}{suffix}", build, ["cp.async.c[ag]", *forms])

    for order in ORDERS:
        yield case(80, "f16", order, (64, 64, 32), [mma("f16"), "ldmatrix" if order == "nt" else "ldmatrix.*trans"])
        yield case(80, "tf32", order, (64, 32, 32), [mma("tf32")])
        yield case(80, "s8", order, (64, 64, 64), [mma("s8")])
    yield case(80, "bf16", "nn", (128, 64, 64), [mma("bf16")], c_type=bfloat16, num_warps=8)
    yield case(80, "f16", "nn", (32, 16, 16), ["ldmatrix.*x2"], "-narrow")
    yield case(80, "f16", "nt", (64, 64, 32), ["mma.*f16.f16.f16.f16"], "-f16-sum", c_type=np.float16, half_sum=True)
    yield case(89, "e4m3", "nt", (64, 64, 64), [mma("e4m3")])
    yield case(89, "e5m2", "nt", (64, 64, 64), [mma("e5m2")])
    for order in ("nn", "tt"):
        yield case(90, "f16", order, (64, 64, 64), [wgmma("f16")])


def cases():
    yield from hopper_gemms()
    yield from pointer_gemms()
    for swizzle in (16, 32, 64):
        for order in ("nt", "tn"):
            yield Case(f"sm_90a-gluon-{order}-swizzle{swizzle}", partial(laid_out, order, swizzle), [wgmma("f16")])
    for name in ("f16", "bf16"):
        forms = [wgmma(name), ".*tensor.3d", "ex2"]
        yield Case(
            f"sm_90a-attention-{name}", partial(attention, 90, TYPES[name]), forms, text=A_IN_REGISTERS, lenient=True
        )
    yield Case("sm_80-attention-f16", partial(attention, 80, np.float16), [mma("f16"), "shfl.sync.bfly", "ex2"])
