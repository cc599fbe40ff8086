"""Triton's side of the comparisons: row-major C = A @ B summed in float32, written three ways, and a copy."""

import triton
import triton.language as tl


@triton.jit
def corner(tile, height, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """Tiles go down panels of 8, which keeps their operands in the L2 cache."""
    in_panel = 8 * tl.cdiv(width, COLUMNS)
    first = tile // in_panel * 8
    breadth = tl.minimum(tl.cdiv(height, ROWS) - first, 8)
    return (first + tile % in_panel % breadth) * ROWS, tile % in_panel // breadth * COLUMNS


@triton.jit
def pointer_gemm(a, b, c, height, width, depth, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    """COLUMNS divides the width, STEP the depth, and rows past the end wrap round. So no load needs a mask."""
    top, left = corner(tl.program_id(0), height, width, ROWS, COLUMNS)
    m, n, k = top + tl.arange(0, ROWS)[:, None], left + tl.arange(0, COLUMNS)[None, :], tl.arange(0, STEP)
    x, y = a + m % height * depth + k[None, :], b + k[:, None] * width + n
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for _ in range(depth // STEP):
        total = tl.dot(tl.load(x), tl.load(y), total)
        x += STEP
        y += STEP * width
    tl.store(c + m * width + n, total, m < height)


@triton.jit
def tile_by_descriptors(
    a, b, c, tile, height, width, depth, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr
):
    top, left = corner(tile, height, width, ROWS, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for turn in range(tl.cdiv(depth, STEP)):
        total = tl.dot(a.load([top, turn * STEP]), b.load([turn * STEP, left]), total)
    c.store([top, left], total.to(c.dtype))


@triton.jit
def descriptor_gemm(a, b, c, height, width, depth, ROWS: tl.constexpr, COLUMNS: tl.constexpr, STEP: tl.constexpr):
    tile_by_descriptors(a, b, c, tl.program_id(0), height, width, depth, ROWS, COLUMNS, STEP)


@triton.jit
def persistent_gemm(
    a,
    b,
    c,
    height,
    width,
    depth,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
    SPECIALIZE: tl.constexpr,
):
    """It makes its own descriptors: to specialise warps on Hopper, Triton must split their blocks."""
    x = tl.make_tensor_descriptor(a, [height, depth], [depth, 1], [ROWS, STEP])
    y = tl.make_tensor_descriptor(b, [depth, width], [width, 1], [STEP, COLUMNS])
    z = tl.make_tensor_descriptor(c, [height, width], [width, 1], [ROWS, COLUMNS])
    tiles = tl.cdiv(height, ROWS) * tl.cdiv(width, COLUMNS)
    for tile in tl.range(
        tl.program_id(0), tiles, tl.num_programs(0), flatten=not SPECIALIZE, warp_specialize=SPECIALIZE
    ):
        tile_by_descriptors(x, y, z, tile, height, width, depth, ROWS, COLUMNS, STEP)


@triton.jit
def copy(source, target, count, RUN: tl.constexpr):
    at = tl.program_id(0) * RUN + tl.arange(0, RUN)
    tl.store(target + at, tl.load(source + at, at < count), at < count)
