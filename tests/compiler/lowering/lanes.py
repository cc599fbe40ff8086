"""One function or conversion of each element, in whole vectors."""

import tilelang
import tilelang.language as T

SPECIAL = {"cast": lambda x: x, "round": lambda x: T.round(x, "ties-away-from-zero")}


@tilelang.jit
def each(N, function, source, result):
    @T.prim_func
    def main(X: T.Tensor((N,), source), Y: T.Tensor((N,), result)):
        with T.Kernel(N // 64) as block:
            for i in T.Parallel(64):
                x = X[block * 64 + i]
                Y[block * 64 + i] = SPECIAL[function](x) if function in SPECIAL else getattr(T, function)(x)

    return main
