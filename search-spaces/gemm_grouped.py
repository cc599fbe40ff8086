"""The experts of a mixture: rows Offsets[g] to Offsets[g + 1] of C are those of A times B[g]."""

import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[-1])
def gemm_grouped(groups, M, N, K, dtype="float16", block_M=128, block_N=128, block_K=32, num_stages=3, threads=128):
    # Each group starts a new tile, so it adds at most one. The blocks left over do nothing.
    most_tiles = M // block_M + groups

    @T.prim_func
    def products(
        A: T.Tensor((M, K), dtype),
        B: T.Tensor((groups, K, N), dtype),
        Offsets: T.Tensor((groups + 1,), "int32"),
        C: T.Tensor((M, N), dtype),
    ):
        with T.Kernel(T.ceildiv(N, block_N), most_tiles, threads=threads) as (tile_n, tile_m):
            a_tile = T.alloc_shared((block_M, block_K), dtype)
            b_tile = T.alloc_shared((block_K, block_N), dtype)
            total = T.alloc_fragment((block_M, block_N), "float32")

            group = T.alloc_var("int32", init=0)
            tile_in_group = T.alloc_var("int32", init=tile_m)
            for g in T.serial(groups - 1):
                tiles = T.ceildiv(Offsets[g + 1] - Offsets[g], block_M)
                if tile_in_group < tiles:
                    break
                tile_in_group -= tiles
                group += 1
            top, left = Offsets[group] + tile_in_group * block_M, tile_n * block_N
            end = Offsets[group + 1]

            if top < end:
                T.clear(total)
                for k in T.Pipelined(T.ceildiv(K, block_K), num_stages=num_stages):
                    T.copy(A[top, k * block_K], a_tile)
                    T.copy(B[group, k * block_K, left], b_tile)
                    T.gemm(a_tile, b_tile, total)
                for i, j in T.Parallel(block_M, block_N):
                    if top + i < end:
                        C[top + i, left + j] = total[i, j]

    return products
