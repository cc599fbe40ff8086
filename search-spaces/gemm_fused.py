"""C = activation(A @ B + Bias), summed and activated in float32."""

import tilelang
import tilelang.language as T

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": lambda x: T.max(x, 0),
    "silu": lambda x: x / (1 + T.exp(-x)),
    # The tanh form of GELU, since (1 + tanh(u)) / 2 = 1 / (1 + exp(-2u)).
    "gelu": lambda x: x / (1 + T.exp(-1.5957691216 * (x + 0.044715 * x * x * x))),
}


@tilelang.jit(out_idx=[-1], pass_configs={"tl.enable_fast_math": True})
def gemm_fused(
    M, N, K, activation="gelu", dtype="float16", block_M=128, block_N=128, block_K=32, num_stages=3, threads=128
):
    assert activation in ACTIVATIONS, f"activation must be one of {list(ACTIVATIONS)}"

    @T.prim_func
    def layer(
        A: T.Tensor((M, K), dtype), B: T.Tensor((K, N), dtype), Bias: T.Tensor((N,), dtype), C: T.Tensor((M, N), dtype)
    ):
        with T.Kernel(T.ceildiv(N, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            top, left = tile_m * block_M, tile_n * block_N
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            b_tile = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.use_swizzle(8)
            T.clear(total)
            for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.copy(A[top, k * block_K], a_tile)
                T.copy(B[k * block_K, left], b_tile)
                T.gemm(a_tile, b_tile, total)
            for i, j in T.Parallel(block_M, block_N):
                total[i, j] = ACTIVATIONS[activation](total[i, j] + Bias[left + j])
            T.copy(total, C[top, left])

    return layer
