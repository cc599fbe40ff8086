"""One step of decoding: each sequence's one query attends to its first Lengths[b] keys, in the pages of Table[b].

The rest of its last page of V must be finite. `splits` blocks share a sequence, and a second launch merges their sums.
"""

import online_softmax
import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1], pass_configs={"tl.enable_fast_math": True})
def attention_paged(
    batch,
    heads,
    kv_heads,
    dim,
    pages,
    page_size,
    max_len,
    dtype="float16",
    splits=2,
    block_N=64,
    num_stages=2,
    threads=128,
):
    assert heads % kv_heads == 0, "heads must be a multiple of kv_heads"
    group = heads // kv_heads  # The heads that share a key are the rows of a tile.
    rows, width = T.align_up(group, 16), T.align_up(dim, 16)
    tiles_per_page = T.ceildiv(page_size, block_N)
    q_shape, cache_shape = (batch, heads, dim), (pages, kv_heads, page_size, dim)
    scale = dim**-0.5 * online_softmax.LOG2_E

    @T.prim_func
    def decode(
        Q: T.Tensor(q_shape, dtype),
        K: T.Tensor(cache_shape, dtype),
        V: T.Tensor(cache_shape, dtype),
        Table: T.Tensor((batch, T.ceildiv(max_len, page_size)), "int32"),
        Lengths: T.Tensor((batch,), "int32"),
        Out: T.Tensor(q_shape, dtype),
    ):
        Peaks = T.alloc_global((batch, kv_heads, splits, group), "float32")
        Totals = T.alloc_global((batch, kv_heads, splits, group), "float32")
        Partial = T.alloc_global((batch, kv_heads, splits, group, dim), "float32")

        with T.Kernel(splits, kv_heads, batch, threads=threads) as (split, kv_head, b):
            q_tile = T.alloc_shared((rows, width), dtype)
            k_tile = T.alloc_shared((block_N, width), dtype)
            v_tile = T.alloc_shared((block_N, width), dtype)
            scores = T.alloc_fragment((rows, block_N), "float32")
            out = T.alloc_fragment((rows, width), "float32")
            peak = T.alloc_fragment((rows,), "float32")
            total = T.alloc_fragment((rows,), "float32")

            length = Lengths[b]
            tiles = length // page_size * tiles_per_page + T.ceildiv(length % page_size, block_N)
            T.copy(Q[b, kv_head * group, 0], q_tile)
            online_softmax.start(peak, total, out)
            for k in T.Pipelined(tiles * split // splits, tiles * (split + 1) // splits, num_stages=num_stages):
                page, slot = k // tiles_per_page, k % tiles_per_page * block_N
                T.copy(K[Table[b, page], kv_head, slot, 0], k_tile)
                T.copy(V[Table[b, page], kv_head, slot, 0], v_tile)
                T.gemm(q_tile, k_tile, scores, transpose_B=True, clear_accum=True, policy=online_softmax.BY_ROWS)
                filled = T.min(length - page * page_size, page_size)
                for i, j in T.Parallel(rows, block_N):
                    scores[i, j] = T.if_then_else(slot + j < filled, scores[i, j], -T.infinity("float32"))
                online_softmax.absorb(scores, v_tile, scale, peak, total, out)
            T.copy(peak, Peaks[b, kv_head, split, 0])
            T.copy(total, Totals[b, kv_head, split, 0])
            T.copy(out, Partial[b, kv_head, split, 0, 0])

        with T.Kernel(group, kv_heads, batch, threads=32) as (row, kv_head, b):
            merged = T.alloc_fragment((dim,), "float32")
            highest = T.alloc_var("float32", init=-T.infinity("float32"))
            denominator = T.alloc_var("float32", init=0)

            for s in T.serial(splits):
                highest = T.max(highest, Peaks[b, kv_head, s, row])
            T.clear(merged)
            for s in T.serial(splits):
                weight = T.exp2((Peaks[b, kv_head, s, row] - highest) * scale)
                denominator += weight * Totals[b, kv_head, s, row]
                for d in T.Parallel(dim):
                    merged[d] += weight * Partial[b, kv_head, s, row, d]
            for d in T.Parallel(dim):
                Out[b, kv_head * group + row, d] = merged[d] / T.max(denominator, 1e-30)

    return decode
