"""The gradients of attention.py, from its Out and Lse and the gradient dOut.

One launch owns tiles of queries and the next tiles of keys. Both compute the weights again, so neither needs atomics.
"""

import tilelang
import tilelang.language as T

LOG2_E = 1.4426950408889634
BY_ROWS = T.GemmWarpPolicy.FullRow


@tilelang.jit(out_idx=[-3, -2, -1], pass_configs={"tl.enable_fast_math": True})
def attention_backward(
    batch,
    heads,
    kv_heads,
    q_len,
    kv_len,
    dim,
    causal=True,
    dtype="float16",
    block_M=64,
    block_N=32,
    num_stages=2,
    threads=128,
):
    """A block owns `block_M` queries or keys, and takes the others `block_N` at a time."""
    assert heads % kv_heads == 0, "heads must be a multiple of kv_heads"
    group, width = heads // kv_heads, T.align_up(dim, 16)
    q_shape, kv_shape = (batch, heads, q_len, dim), (batch, kv_heads, kv_len, dim)
    scale = dim**-0.5

    def keys_seen(query):
        return T.min(query + 1 + kv_len - q_len, kv_len) if causal else kv_len

    def weight(score, lse, query, key):
        return T.exp2(T.if_then_else(key < keys_seen(query), (score * scale - lse) * LOG2_E, -T.infinity("float32")))

    @T.prim_func
    def gradients(
        Q: T.Tensor(q_shape, dtype),
        K: T.Tensor(kv_shape, dtype),
        V: T.Tensor(kv_shape, dtype),
        Out: T.Tensor(q_shape, dtype),
        Lse: T.Tensor((batch, heads, q_len), "float32"),
        dOut: T.Tensor(q_shape, dtype),
        dQ: T.Tensor(q_shape, dtype),
        dK: T.Tensor(kv_shape, dtype),
        dV: T.Tensor(kv_shape, dtype),
    ):
        Delta = T.alloc_global((batch, heads, q_len), "float32")  # Each row of Out times that of dOut.

        with T.Kernel(T.ceildiv(q_len, block_M), heads, batch, threads=threads) as (tile, head, b):
            top = tile * block_M
            q_tile = T.alloc_shared((block_M, width), dtype)
            do_tile = T.alloc_shared((block_M, width), dtype)
            k_tile = T.alloc_shared((block_N, width), dtype)
            v_tile = T.alloc_shared((block_N, width), dtype)
            scores = T.alloc_fragment((block_M, block_N), "float32")
            dp = T.alloc_fragment((block_M, block_N), "float32")
            ds = T.alloc_fragment((block_M, block_N), dtype)
            dq = T.alloc_fragment((block_M, width), "float32")
            lse = T.alloc_fragment((block_M,), "float32")
            delta = T.alloc_fragment((block_M,), "float32")

            T.copy(Q[b, head, top, 0], q_tile)
            T.copy(dOut[b, head, top, 0], do_tile)
            T.copy(Lse[b, head, top], lse)
            for i, d in T.Parallel(block_M, width):
                dq[i, d] = T.float32(Out[b, head, top + i, d]) * do_tile[i, d]
            T.reduce_sum(dq, delta)
            T.copy(delta, Delta[b, head, top])

            T.clear(dq)
            for k in T.Pipelined(T.ceildiv(keys_seen(top + block_M - 1), block_N), num_stages=num_stages):
                T.copy(K[b, head // group, k * block_N, 0], k_tile)
                T.copy(V[b, head // group, k * block_N, 0], v_tile)
                T.gemm(q_tile, k_tile, scores, transpose_B=True, clear_accum=True, policy=BY_ROWS)
                T.gemm(do_tile, v_tile, dp, transpose_B=True, clear_accum=True, policy=BY_ROWS)
                for i, j in T.Parallel(block_M, block_N):
                    ds[i, j] = weight(scores[i, j], lse[i], top + i, k * block_N + j) * (dp[i, j] - delta[i]) * scale
                T.gemm(ds, k_tile, dq, policy=BY_ROWS)
            T.copy(dq, dQ[b, head, top, 0])

        # Here a tile's rows are keys. Queries past the end add nothing, as their Q and dOut read as 0.
        with T.Kernel(T.ceildiv(kv_len, block_M), kv_heads, batch, threads=threads) as (tile, kv_head, b):
            top = tile * block_M
            k_tile = T.alloc_shared((block_M, width), dtype)
            v_tile = T.alloc_shared((block_M, width), dtype)
            q_tile = T.alloc_shared((block_N, width), dtype)
            do_tile = T.alloc_shared((block_N, width), dtype)
            lse = T.alloc_shared((block_N,), "float32")
            delta = T.alloc_shared((block_N,), "float32")
            scores = T.alloc_fragment((block_M, block_N), "float32")
            dp = T.alloc_fragment((block_M, block_N), "float32")
            p = T.alloc_fragment((block_M, block_N), dtype)
            ds = T.alloc_fragment((block_M, block_N), dtype)
            dk = T.alloc_fragment((block_M, width), "float32")
            dv = T.alloc_fragment((block_M, width), "float32")

            T.copy(K[b, kv_head, top, 0], k_tile)
            T.copy(V[b, kv_head, top, 0], v_tile)
            T.clear(dk)
            T.clear(dv)
            first = T.max(top + q_len - kv_len, 0) // block_N if causal else 0
            for head in T.serial(kv_head * group, (kv_head + 1) * group):
                for q in T.Pipelined(first, T.ceildiv(q_len, block_N), num_stages=num_stages):
                    T.copy(Q[b, head, q * block_N, 0], q_tile)
                    T.copy(dOut[b, head, q * block_N, 0], do_tile)
                    T.copy(Lse[b, head, q * block_N], lse)
                    T.copy(Delta[b, head, q * block_N], delta)
                    T.gemm(k_tile, q_tile, scores, transpose_B=True, clear_accum=True, policy=BY_ROWS)
                    T.gemm(v_tile, do_tile, dp, transpose_B=True, clear_accum=True, policy=BY_ROWS)
                    for i, j in T.Parallel(block_M, block_N):
                        share = weight(scores[i, j], lse[j], q * block_N + j, top + i)
                        p[i, j] = share
                        ds[i, j] = share * (dp[i, j] - delta[j]) * scale
                    T.gemm(p, do_tile, dv, policy=BY_ROWS)
                    T.gemm(ds, q_tile, dk, policy=BY_ROWS)
            T.copy(dk, dK[b, kv_head, top, 0])
            T.copy(dv, dV[b, kv_head, top, 0])

    return gradients
