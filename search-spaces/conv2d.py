"""A 2-D convolution with channels last, as a GEMM whose rows are patches of the image, gathered as they are needed."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def conv2d(
    batch,
    height,
    width,
    channels,
    filters,
    window,
    stride=1,
    dilation=1,
    pad=0,
    dtype="float16",
    block_M=128,
    block_N=64,
    block_K=32,
    num_stages=3,
    threads=128,
):
    out_height, out_width = [(size + 2 * pad - dilation * (window - 1) - 1) // stride + 1 for size in (height, width)]
    M, K = batch * out_height * out_width, window * window * channels

    @T.prim_func
    def convolve(
        X: T.Tensor((batch, height, width, channels), dtype),
        Weight: T.Tensor((window, window, channels, filters), dtype),
        Y: T.Tensor((batch, out_height, out_width, filters), dtype),
    ):
        with T.Kernel(T.ceildiv(filters, block_N), T.ceildiv(M, block_M), threads=threads) as (tile_n, tile_m):
            weight_rows, pixels = T.reshape(Weight, (K, filters)), T.reshape(Y, (M, filters))
            patches = T.alloc_shared((block_M, block_K), dtype)
            weights = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            T.clear(total)
            for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                T.im2col(X, patches, tile_m, k, window, stride, dilation, pad)
                T.copy(weight_rows[k * block_K, tile_n * block_N], weights)
                T.gemm(patches, weights, total)
            T.copy(total, pixels[tile_m * block_M, tile_n * block_N])

    return convolve
