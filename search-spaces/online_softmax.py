"""The running softmax of flash attention, shared by the kernels that compute it forward.

For the keys so far, each row has its largest score `peak`, the sum `total` of exp2(scale * (score - peak)), and the sum
`out` of the values under those weights. `scale` includes log2(e), since exp2 is cheaper than exp.
"""

import tilelang.language as T

LOG2_E = 1.4426950408889634
BY_ROWS = T.GemmWarpPolicy.FullRow  # A row's scores stay within one warp.


@T.macro
def start(peak, total, out):
    T.fill(peak, -1e30)  # Finite, so that a row with only masked scores gets weights of 0 and not NaN.
    T.clear(total)
    T.clear(out)


@T.macro
def absorb(scores, values, scale, peak, total, out):
    """Takes in one tile of keys, and overwrites its `scores`. Masked ones must be -inf."""
    rows, keys = scores.shape
    decay = T.alloc_fragment((rows,), "float32")

    T.copy(peak, decay)
    T.reduce_max(scores, peak, clear=False)
    for i in T.Parallel(rows):
        decay[i] = T.exp2((decay[i] - peak[i]) * scale)
        total[i] *= decay[i]
    for i, j in T.Parallel(rows, keys):
        scores[i, j] = T.exp2(scores[i, j] * scale - peak[i] * scale)  # One multiply-add a score.
    T.reduce_sum(scores, total, clear=False)
    for i, d in T.Parallel(rows, out.shape[1]):
        out[i, d] *= decay[i]

    if values.dtype == scores.dtype:
        T.gemm(scores, values, out, policy=BY_ROWS)
    else:
        weights = T.alloc_fragment((rows, keys), values.dtype)
        T.copy(scores, weights)
        T.gemm(weights, values, out, policy=BY_ROWS)


@T.macro
def finish(total, out):
    """Normalises `out`. A row that saw a key has a total of about 1 or more; any other comes out as zeros."""
    for i, d in T.Parallel(*out.shape):
        out[i, d] *= 1 / T.max(total[i], 1e-30)
