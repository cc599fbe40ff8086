"""Flash self-attention over sequences packed end to end: sequence s is tokens Offsets[s] to Offsets[s + 1]."""

import online_softmax
import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1], pass_configs={"tl.enable_fast_math": True})
def attention_varlen(
    sequences,
    tokens,
    heads,
    kv_heads,
    dim,
    causal=True,
    dtype="float16",
    block_M=64,
    block_N=64,
    num_stages=2,
    threads=128,
):
    assert heads % kv_heads == 0, "heads must be a multiple of kv_heads"
    q_shape, kv_shape = (tokens, heads, dim), (tokens, kv_heads, dim)
    width = T.align_up(dim, 16)
    scale = dim**-0.5 * online_softmax.LOG2_E
    # Each sequence starts a new tile, so it adds at most one. The blocks left over do nothing.
    most_tiles = tokens // block_M + sequences

    @T.prim_func
    def attend(
        Q: T.Tensor(q_shape, dtype),
        K: T.Tensor(kv_shape, dtype),
        V: T.Tensor(kv_shape, dtype),
        Offsets: T.Tensor((sequences + 1,), "int32"),
        Out: T.Tensor(q_shape, dtype),
    ):
        with T.Kernel(most_tiles, heads, threads=threads) as (tile, head):
            kv_head = head // (heads // kv_heads)
            q_tile = T.alloc_shared((block_M, width), dtype)
            k_tile = T.alloc_shared((block_N, width), dtype)
            v_tile = T.alloc_shared((block_N, width), dtype)
            scores = T.alloc_fragment((block_M, block_N), "float32")
            out = T.alloc_fragment((block_M, width), "float32")
            peak = T.alloc_fragment((block_M,), "float32")
            total = T.alloc_fragment((block_M,), "float32")

            sequence = T.alloc_var("int32", init=0)
            tile_in_sequence = T.alloc_var("int32", init=tile)
            for s in T.serial(sequences - 1):
                tiles = T.ceildiv(Offsets[s + 1] - Offsets[s], block_M)
                if tile_in_sequence < tiles:
                    break
                tile_in_sequence -= tiles
                sequence += 1
            begin, end = Offsets[sequence], Offsets[sequence + 1]
            top = begin + tile_in_sequence * block_M

            if top < end:
                T.copy(Q[top : top + block_M, head, 0:width], q_tile)
                online_softmax.start(peak, total, out)
                keys = (T.min(top + block_M, end) if causal else end) - begin
                for k in T.Pipelined(T.ceildiv(keys, block_N), num_stages=num_stages):
                    left = begin + k * block_N
                    T.copy(K[left : left + block_N, kv_head, 0:width], k_tile)
                    T.copy(V[left : left + block_N, kv_head, 0:width], v_tile)
                    T.gemm(q_tile, k_tile, scores, transpose_B=True, clear_accum=True, policy=online_softmax.BY_ROWS)
                    if left + block_N > (top if causal else end):
                        for i, j in T.Parallel(block_M, block_N):
                            seen = left + j <= top + i if causal else left + j < end
                            scores[i, j] = T.if_then_else(seen, scores[i, j], -T.infinity("float32"))
                    online_softmax.absorb(scores, v_tile, scale, peak, total, out)
                online_softmax.finish(total, out)
                for i, d in T.Parallel(block_M, width):
                    if top + i < end:
                        Out[top + i, head, d] = out[i, d]

    return attend
