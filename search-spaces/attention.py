"""Flash attention: Out = softmax(Q @ K.T / sqrt(dim)) @ V, where heads // kv_heads heads share each K and V.

If causal, the last query sees all keys and each earlier one a key fewer. Lse is the log of each softmax's denominator.
"""

import online_softmax
import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-2, -1], pass_configs={"tl.enable_fast_math": True})
def attention(
    batch,
    heads,
    kv_heads,
    q_len,
    kv_len,
    dim,
    causal=True,
    dtype="float16",
    block_M=64,
    block_N=64,
    num_stages=2,
    threads=128,
):
    assert heads % kv_heads == 0, "heads must be a multiple of kv_heads"
    q_shape, kv_shape = (batch, heads, q_len, dim), (batch, kv_heads, kv_len, dim)
    tiles, width = T.ceildiv(q_len, block_M), T.align_up(dim, 16)
    scale = dim**-0.5

    def keys_seen(query):
        return T.min(query + 1 + kv_len - q_len, kv_len) if causal else kv_len

    @T.prim_func
    def attend(
        Q: T.Tensor(q_shape, dtype),
        K: T.Tensor(kv_shape, dtype),
        V: T.Tensor(kv_shape, dtype),
        Out: T.Tensor(q_shape, dtype),
        Lse: T.Tensor((batch, heads, q_len), "float32"),
    ):
        with T.Kernel(tiles, heads, batch, threads=threads) as (tile, head, b):
            top = (tiles - 1 - tile) * block_M  # The longest rows start first.
            kv_head = head // (heads // kv_heads)
            q_tile = T.alloc_shared((block_M, width), dtype)
            k_tile = T.alloc_shared((block_N, width), dtype)
            v_tile = T.alloc_shared((block_N, width), dtype)
            scores = T.alloc_fragment((block_M, block_N), "float32")
            out = T.alloc_fragment((block_M, width), "float32")
            peak = T.alloc_fragment((block_M,), "float32")
            total = T.alloc_fragment((block_M,), "float32")

            T.copy(Q[b, head, top, 0], q_tile)
            online_softmax.start(peak, total, out)
            for k in T.Pipelined(T.ceildiv(keys_seen(top + block_M - 1), block_N), num_stages=num_stages):
                T.copy(K[b, kv_head, k * block_N, 0], k_tile)
                T.copy(V[b, kv_head, k * block_N, 0], v_tile)
                T.gemm(q_tile, k_tile, scores, transpose_B=True, clear_accum=True, policy=online_softmax.BY_ROWS)
                if (k + 1) * block_N > keys_seen(top):
                    for i, j in T.Parallel(block_M, block_N):
                        seen = k * block_N + j < keys_seen(top + i)
                        scores[i, j] = T.if_then_else(seen, scores[i, j], -T.infinity("float32"))
                online_softmax.absorb(scores, v_tile, scale * online_softmax.LOG2_E, peak, total, out)
            online_softmax.finish(total, out)
            T.copy(out, Out[b, head, top, 0])
            for i in T.Parallel(block_M):
                Lse[b, head, top + i] = peak[i] * scale + T.log(total[i])

    return attend
