"""Triton's code for all but the tensor cores: reductions, atomics, conversions, arithmetic and bare TMA copies."""

from functools import partial

import numpy as np
import triton
import triton.language as tl
from case import Case, Output, small_integers, unwritten
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from triton_peer import Descriptor, launch

COUNT = 1024


@triton.jit
def row_statistics(x, sums, peaks, places, running, width, SPAN: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, SPAN)
    live = columns < width
    values = tl.load(x + row * width + columns, live, 0)
    tl.store(sums + row, tl.sum(values))
    tl.store(peaks + row, tl.max(tl.where(live, values, -1000)))
    tl.store(places + row, tl.argmin(tl.where(live, values, 1000), 0))
    tl.store(running + row * width + columns, tl.cumsum(values), live)


def reduction(chip, dtype):
    x = small_integers((3, 1000), dtype, seed=4, most=500)
    expected = dict(sums=x.sum(1), peaks=x.max(1), places=x.argmin(1), running=x.cumsum(1))
    outputs = [Output(k, unwritten(v.shape, np.int32 if k == "places" else dtype), v) for k, v in expected.items()]
    return launch(row_statistics, chip, (3,), [x, *(o.array for o in outputs), 1000], dict(SPAN=1024)), outputs


@triton.jit
def fold_atomically(x, floats, halves, integers, tickets, SPAN: tl.constexpr):
    block, i = tl.program_id(0), tl.arange(0, SPAN)
    values = tl.load(x + block * SPAN + i)
    tl.atomic_add(floats + i, values.to(tl.float32), sem="relaxed")
    tl.atomic_add(halves + i, values.to(tl.float16), sem="relaxed")
    tl.atomic_add(integers + i, values)
    tl.atomic_min(integers + SPAN + i, values)
    tl.atomic_max(integers + 2 * SPAN + i, values)
    tl.atomic_and(integers + 3 * SPAN + i, values)
    tl.atomic_or(integers + 4 * SPAN + i, values)
    tl.atomic_xor(integers + 5 * SPAN + i, values)
    # Each block draws another ticket, swaps it for a mark, and one block wins the last place.
    ticket = tl.atomic_add(tickets, 1)
    tl.atomic_xchg(tickets + 1 + ticket, 7)
    tl.atomic_add(tickets + 7, (tl.atomic_cas(tickets + 6, 0, 9) == 0).to(tl.int32))


def atomics(chip):
    x = small_integers((5, 512), np.int32, seed=5, most=50)
    folds = [np.add, np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor]
    outputs = [
        Output("floats", np.ones(512, np.float32), x.sum(0) + 1),
        Output("halves", np.ones(512, np.float16), x.sum(0) + 1),
        Output("integers", np.full((6, 512), 13, np.int32), np.stack([f.reduce(x, initial=13) for f in folds])),
        Output("tickets", np.zeros(8, np.int32), np.array([5, 7, 7, 7, 7, 7, 9, 1])),
    ]
    return launch(fold_atomically, chip, (5,), [x, *(o.array for o in outputs)], dict(SPAN=512)), outputs


@triton.jit
def narrow_and_widen(x, narrow, wide, SPAN: tl.constexpr, ROUNDING: tl.constexpr):
    i = tl.arange(0, SPAN)
    values = tl.load(x + i).to(narrow.dtype.element_ty, fp_downcast_rounding=ROUNDING)
    tl.store(narrow + i, values)
    tl.store(wide + i, values.to(wide.dtype.element_ty))


def conversion(chip, wide, narrow, most, truncate=False):
    """Over twenty binades, with ties, and with values that are subnormal in the narrow type."""
    random = np.random.default_rng(6)
    x = most * random.uniform(-1, 1, COUNT) * np.exp2(-random.integers(0, 20, COUNT))
    x[::2] = random.integers(-4096, 4096, COUNT // 2) * np.exp2(np.floor(np.log2(most)) - 12)
    x = (np.abs(x) if np.dtype(narrow).kind == "u" else x).astype(wide)
    rounded = x.astype(narrow)
    if truncate:
        rounded.view(np.uint16)[np.abs(rounded.astype(wide)) > np.abs(x)] -= 1
    outputs = [Output("narrow", unwritten(COUNT, narrow), rounded), Output("wide", unwritten(COUNT, wide), rounded)]
    constants = dict(SPAN=COUNT, ROUNDING="rtz" if truncate else None)
    return launch(narrow_and_widen, chip, (1,), [x, *(o.array for o in outputs)], constants), outputs


@triton.jit
def float_arithmetic(x, y, out, SPAN: tl.constexpr):
    i = tl.arange(0, SPAN)
    a, b = tl.load(x + i), tl.load(y + i)
    tl.store(out + i, a + b)
    tl.store(out + SPAN + i, a - b)
    tl.store(out + 2 * SPAN + i, a * b)
    tl.store(out + 3 * SPAN + i, tl.fma(a, b, a))
    tl.store(out + 4 * SPAN + i, tl.maximum(a, b))
    tl.store(out + 5 * SPAN + i, tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL))
    tl.store(out + 6 * SPAN + i, tl.where(a < b, tl.abs(a), -b))


def arithmetic(chip, dtype):
    """The operands have 8 bits, so each result is exact in float64 and is rounded once."""
    x, y = (small_integers(COUNT, np.float32, seed, most=255) / 16 for seed in (7, 8))
    x[5], y[9] = np.nan, np.nan
    a, b = x.astype(np.float64), y.astype(np.float64)
    rows = [a + b, a - b, a * b, a * b + a, np.fmax(a, b), np.minimum(a, b), np.where(a < b, np.abs(a), -b)]
    output = Output("out", unwritten((len(rows), COUNT), dtype), np.stack(rows).astype(dtype))
    arguments = [x.astype(dtype), y.astype(dtype), output.array]
    return launch(float_arithmetic, chip, (1,), arguments, dict(SPAN=COUNT)), [output]


@triton.jit
def integer_arithmetic(x, y, out, SPAN: tl.constexpr):
    i = tl.arange(0, SPAN)
    a, b = tl.load(x + i), tl.load(y + i)
    tl.store(out + i, a * b - a)
    tl.store(out + SPAN + i, a // b)
    tl.store(out + 2 * SPAN + i, a % b)
    tl.store(out + 3 * SPAN + i, a // 7)
    tl.store(out + 4 * SPAN + i, (a >> (b & 7)) ^ (b << (a & 7)))
    tl.store(out + 5 * SPAN + i, tl.maximum(a, b) | ~tl.minimum(a, b))
    tl.store(out + 6 * SPAN + i, tl.abs(a) + ((b >> 3) & 31))


def integers(dtype):
    limits = np.iinfo(dtype)
    random = np.random.default_rng(9)
    a, b = random.integers(limits.min + 1, limits.max, (2, COUNT), dtype)
    a, b = a.copy(), (b >> random.integers(0, limits.bits - 2, COUNT, dtype)) | 1

    def quotient(x, y):
        return (x - np.fmod(x, y)) // y

    rows = [a * b - a, quotient(a, b), np.fmod(a, b), quotient(a, dtype(7)), (a >> (b & 7)) ^ (b << (a & 7))]
    rows += [np.maximum(a, b) | ~np.minimum(a, b), np.abs(a) + ((b >> 3) & 31)]
    output = Output("out", unwritten((len(rows), COUNT), dtype), np.stack(rows))
    return launch(integer_arithmetic, 80, (1,), [a, b, output.array], dict(SPAN=COUNT)), [output]


@triton.jit
def float_functions(x, out, SPAN: tl.constexpr):
    i = tl.arange(0, SPAN)
    a = tl.load(x + i)
    tl.store(out + i, tl.exp(a))
    tl.store(out + SPAN + i, tl.log(a))
    tl.store(out + 2 * SPAN + i, tl.sqrt(a))
    tl.store(out + 3 * SPAN + i, tl.rsqrt(a))
    tl.store(out + 4 * SPAN + i, tl.sin(a))
    tl.store(out + 5 * SPAN + i, tl.sigmoid(a))
    tl.store(out + 6 * SPAN + i, tl.floor(a) + 100 * tl.ceil(-a))
    tl.store(out + 7 * SPAN + i, tl.div_rn(tl.sqrt_rn(a), a + 1))


def functions():
    x = np.random.default_rng(10).uniform(0.01, 9, COUNT).astype(np.float32)
    a = x.astype(np.float64)
    rows = [np.exp(a), np.log(a), np.sqrt(a), a**-0.5, np.sin(a), 1 / (1 + np.exp(-a))]
    rows += [np.floor(a) + 100 * np.ceil(-a), np.sqrt(a) / (a + 1)]
    output = Output("out", unwritten((len(rows), COUNT), np.float32), np.stack(rows), 2e-6)
    return launch(float_functions, 80, (1,), [x, output.array], dict(SPAN=COUNT)), [output]


@triton.jit
def spill_boxes(x, boxes, totals, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Plain loads read what TMA wrote, and TMA reads what plain stores wrote, so each shows the swizzle."""
    block = tl.program_id(0)
    cells = block * ROWS * COLUMNS + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    tl.store(boxes + cells, x.load([block * ROWS - 3, (block - 1) * 4]))
    totals.atomic_add([0, 0], cells.to(tl.float32))


def boxes(columns, fills_with_nan):
    rows, blocks = 16, 4
    x = small_integers((40, columns), np.float32, seed=11, most=1000)
    padded = np.pad(x, ((3, 64), (4, 64)), constant_values=np.nan if fills_with_nan else 0)
    expected = np.stack([padded[i * rows :, i * 4 :][:rows, :columns] for i in range(blocks)])
    sums = np.arange(expected.size).reshape(expected.shape).sum(0)[: rows - 1] + 1
    outputs = [
        Output("boxes", unwritten(expected.shape, np.float32), expected),
        Output("totals", np.ones(sums.shape, np.float32), sums),
    ]
    box = [rows, columns]
    arguments = [Descriptor(x, box, fills_with_nan), outputs[0].array, Descriptor(outputs[1].array, box)]
    return launch(spill_boxes, 90, (blocks,), arguments, dict(ROWS=rows, COLUMNS=columns)), outputs


def cases():
    yield Case("sm_80-reduction-f32", partial(reduction, 80, np.float32), ["shfl.sync.bfly", "shfl.sync.up"])
    yield Case("sm_90a-reduction-s32", partial(reduction, 90, np.int32), ["redux.sync.add", "redux.sync.max"])
    kinds = [rf"(atom|red).*\.{kind}\." for kind in ("add", "min", "max", "and", "or", "xor", "exch", "cas")]
    yield Case("sm_80-atomics", partial(atomics, 80), [*kinds, "(atom|red).*f16x2"])
    yield Case("sm_90a-atomics", partial(atomics, 90), [*kinds, r"(atom|red).*\.v4.f32"])

    f16, f32 = np.float16, np.float32
    for name, build, forms in [
        ("f32-f16", partial(conversion, 90, f32, f16, 8), ["cvt.rn.f16(x2)?.f32", "cvt.f32.f16"]),
        ("f32-bf16", partial(conversion, 90, f32, bfloat16, 8), ["cvt.rn.bf16(x2)?.f32"]),
        ("f32-f16-truncating", partial(conversion, 90, f32, f16, 8, True), ["cvt.rz.f16.f32"]),
        ("f32-bf16-truncating", partial(conversion, 90, f32, bfloat16, 8, True), ["cvt.rz.bf16.f32"]),
        ("f32-e4m3", partial(conversion, 90, f32, float8_e4m3fn, 400), ["cvt.*e4m3x2.f32", "cvt.*f16x2.e4m3x2"]),
        ("f16-e5m2", partial(conversion, 90, f16, float8_e5m2, 8), ["cvt.*e5m2x2.f16x2"]),
        ("f64-f32", partial(conversion, 90, np.float64, f32, 8), ["cvt.rn.f32.f64", "cvt.f64.f32"]),
        ("f32-s32", partial(conversion, 90, f32, np.int32, 1e6), ["cvt.rzi.s32.f32", "cvt.rn.f32.s32"]),
        ("f32-s8", partial(conversion, 90, f32, np.int8, 120), ["cvt.rzi", "cvt.rn.f32.s"]),
        ("f16-u8", partial(conversion, 90, f16, np.uint8, 250), ["cvt.rzi.u.*f16", "cvt.rn.f16.u"]),
    ]:
        yield Case(f"sm_90a-convert-{name}", build, forms)

    yield Case("sm_80-arithmetic-f16", partial(arithmetic, 80, f16), ["add.f16", "mul.f16", "fma.rn.f16"])
    yield Case("sm_80-arithmetic-bf16", partial(arithmetic, 80, bfloat16), ["fma.rn.bf16"])
    yield Case("sm_90a-arithmetic-bf16", partial(arithmetic, 90, bfloat16), ["add.bf16", "mul.bf16"])
    yield Case("sm_80-arithmetic-f32", partial(arithmetic, 80, f32), ["fma.rn.f32", "min.NaN.f32"])
    yield Case("sm_80-arithmetic-f64", partial(arithmetic, 80, np.float64), ["fma.rn.f64"])
    for name, dtype in dict(s16=np.int16, s32=np.int32, u32=np.uint32, s64=np.int64).items():
        yield Case(f"sm_80-arithmetic-{name}", partial(integers, dtype), [f"div.{name}", f"shr.{name}"])
    yield Case("sm_80-functions", functions, ["ex2.approx", "rsqrt.approx", "sqrt.rn", "div.rn", "cvt.rmi"])

    for swizzle in (16, 32, 64, 128):
        build = partial(boxes, swizzle // 4, fills_with_nan=swizzle == 64)
        yield Case(f"sm_90a-boxes-swizzle{swizzle}", build, ["cp.reduce.async.bulk.tensor.*add"], swizzle, lenient=True)
