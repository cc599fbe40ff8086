"""For each shipped kernel, small problems that no tile divides, with inputs and an answer from NumPy in float64."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Case:
    problem: dict
    inputs: dict
    outputs: dict
    # Tiles that are smaller than the problem, where the kernel's defaults are not.
    config: dict = field(default_factory=dict)
    # The error allowed in an element, as a share of its size plus the output's mean size.
    tolerance: float = 2e-3


def normal(rng, *shape):
    """Values that float16 holds exactly, so that every float type starts from the same ones."""
    return rng.standard_normal(shape).astype(np.float16).astype(np.float64)


def gemm(rng, N=137, K=75):
    a, b = normal(rng, 131, K), normal(rng, K, N)
    yield Case(dict(M=131, N=N, K=K, dtype="float16"), dict(A=a, B=b), dict(C=a @ b))


def gemm_fused(rng, N=77, K=75):
    a, b, bias = normal(rng, 70, K) / 8, normal(rng, K, N), normal(rng, N)
    x = a @ b + bias
    answers = {
        "gelu": x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        "silu": x / (1 + np.exp(-x)),
        "relu": np.maximum(x, 0),
        "none": x,
    }
    for activation, c in answers.items():
        problem = dict(M=70, N=N, K=K, activation=activation, dtype="float16")
        yield Case(problem, dict(A=a, B=b, Bias=bias), dict(C=c), dict(block_M=64, block_N=64))


def gemm_split_k(rng, N=70, K=139):
    a, b = normal(rng, 67, K), normal(rng, K, N)  # The last split has nothing to sum.
    problem = dict(M=67, N=N, K=K, dtype="float16")
    yield Case(problem, dict(A=a, B=b), dict(C=a @ b), dict(splits=4, block_N=64))


def gemm_batched(rng):
    a, b = normal(rng, 3, 70, 40), normal(rng, 3, 40, 72)
    problem = dict(batch=3, M=70, N=72, K=40, dtype="float16")
    yield Case(problem, dict(A=a, B=b), dict(C=a @ b), dict(block_M=64, block_N=64))


def gemm_grouped(rng):
    offsets = np.array([0, 5, 5, 76, 140, 147])
    a, b = normal(rng, 147, 40), normal(rng, 5, 40, 72)
    c = np.concatenate([rows @ matrix for rows, matrix in zip(np.split(a, offsets[1:-1]), b, strict=True)])
    problem = dict(groups=5, M=147, N=72, K=40, dtype="float16")
    yield Case(problem, dict(A=a, B=b, Offsets=offsets), dict(C=c), dict(block_M=64, block_N=64))


def gemm_fp8(rng):
    a, b = (rng.integers(-15, 16, (rows, 144)) / 8 for rows in (67, 133))  # Four significant bits fit e4m3.
    scale_a, scale_b = normal(rng, 67, 2), normal(rng, 2, 2)
    c = (a * scale_a.repeat(128, 1)[:, :144]) @ (b * scale_b.repeat(128, 0).repeat(128, 1)[:133, :144]).T
    inputs = dict(A=a, B=b, ScaleA=scale_a, ScaleB=scale_b)
    yield Case(dict(M=67, N=133, K=144), inputs, dict(C=c), dict(block_N=64), tolerance=8e-3)


def gemm_int4(rng, K=149):
    a, nibbles, scales = normal(rng, 19, K), rng.integers(0, 16, (70, K + K % 2)), normal(rng, 70, 5)
    weights = (nibbles[:, :K] - 8) * scales.repeat(32, 1)[:, :K]
    inputs = dict(A=a, Packed=nibbles[:, 0::2] + 16 * nibbles[:, 1::2], Scales=scales)
    yield Case(dict(M=19, N=70, K=K, group=32, dtype="float16"), inputs, dict(C=a @ weights.T))


def gemv(rng):
    a, x = normal(rng, 13, 1100), normal(rng, 1100)
    yield Case(dict(M=13, K=1100, dtype="float16"), dict(A=a, X=x), dict(Y=a @ x))


def attend(q, k, v, causal):
    """The output, the weights and their log-sum-exp, for arrays that end in (heads, tokens, dim)."""
    k, v = (x.repeat(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    powers = np.exp(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]))
    if causal:
        powers = np.tril(powers, k.shape[-2] - q.shape[-2])
    weights = powers / powers.sum(-1, keepdims=True)
    return weights @ v, weights, np.log(powers.sum(-1))


def attention(rng):
    q, k, v = normal(rng, 2, 4, 70, 24), normal(rng, 2, 2, 139, 24), normal(rng, 2, 2, 139, 24)
    for causal, dtype in (True, "float16"), (False, "float32"):
        out, _, lse = attend(q, k, v, causal)
        problem = dict(batch=2, heads=4, kv_heads=2, q_len=70, kv_len=139, dim=24, causal=causal, dtype=dtype)
        yield Case(problem, dict(Q=q, K=k, V=v), dict(Out=out, Lse=lse), tolerance=8e-3)


def attention_varlen(rng):
    offsets = np.array([0, 3, 3, 134, 157])
    q, k, v = normal(rng, 157, 2, 24), normal(rng, 157, 1, 24), normal(rng, 157, 1, 24)
    sequences = [np.split(x.swapaxes(0, 1), offsets[1:-1], axis=1) for x in (q, k, v)]
    for causal in True, False:
        out = np.concatenate([attend(*one, causal)[0] for one in zip(*sequences, strict=True)], 1).swapaxes(0, 1)
        problem = dict(sequences=4, tokens=157, heads=2, kv_heads=1, dim=24, causal=causal, dtype="float16")
        yield Case(problem, dict(Q=q, K=k, V=v, Offsets=offsets), dict(Out=out), tolerance=8e-3)


def attention_backward(rng):
    q, d_out = normal(rng, 1, 4, 70, 24), normal(rng, 1, 4, 70, 24)
    k, v = normal(rng, 1, 2, 83, 24), normal(rng, 1, 2, 83, 24)
    for causal in True, False:
        out, weights, lse = attend(q, k, v, causal)
        d_weights = d_out @ v.repeat(2, 1).swapaxes(2, 3)
        d_scores = weights * (d_weights - (weights * d_weights).sum(-1, keepdims=True)) / np.sqrt(24)
        outputs = dict(
            dQ=d_scores @ k.repeat(2, 1),
            dK=(d_scores.swapaxes(2, 3) @ q).reshape(1, 2, 2, 83, 24).sum(2),
            dV=(weights.swapaxes(2, 3) @ d_out).reshape(1, 2, 2, 83, 24).sum(2),
        )
        problem = dict(batch=1, heads=4, kv_heads=2, q_len=70, kv_len=83, dim=24, causal=causal, dtype="float16")
        inputs = dict(Q=q, K=k, V=v, Out=out, Lse=lse, dOut=d_out)
        yield Case(problem, inputs, outputs, tolerance=8e-3)


def attention_paged(rng):
    q, k, v = normal(rng, 4, 6, 24), normal(rng, 13, 2, 72, 24), normal(rng, 13, 2, 72, 24)
    table, lengths = rng.permutation(13)[:12].reshape(4, 3), np.array([211, 1, 0, 72])
    out = np.zeros_like(q)
    for b in np.flatnonzero(lengths):
        keys, values = (np.concatenate(cache[table[b]], 1)[:, : lengths[b]] for cache in (k, v))
        out[b] = attend(q[b, :, None], keys, values, causal=False)[0][:, 0]
    problem = dict(batch=4, heads=6, kv_heads=2, dim=24, pages=13, page_size=72, max_len=211, dtype="float16")
    inputs = dict(Q=q, K=k, V=v, Table=table, Lengths=lengths)
    yield Case(problem, inputs, dict(Out=out), tolerance=8e-3)


def softmax(rng):
    x = normal(rng, 5, 301)
    x[1, :200] = -np.inf
    x[2] = np.round(x[2]) - 200  # Zeros past the end would swamp this row.
    y = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    for dtype, block_n, tolerance in ("float32", 128, 1e-5), ("float16", 512, 2e-3):
        config = dict(block_M=3, block_N=block_n)
        yield Case(dict(M=5, N=301, dtype=dtype), dict(X=x), dict(Y=y), config, tolerance)


def rms_norm(rng):
    x, weight = normal(rng, 5, 301), normal(rng, 301)
    x[1] = 0
    y = x / np.sqrt((x**2).mean(1, keepdims=True) + 1e-6) * weight
    for dtype, tolerance in ("bfloat16", 2e-2), ("float32", 1e-5):
        problem = dict(M=5, N=301, dtype=dtype)
        yield Case(problem, dict(X=x, Weight=weight), dict(Y=y), dict(block_M=2), tolerance)


def layer_norm(rng):
    x, weight, bias = np.round(normal(rng, 5, 301) * 4) + 1000, normal(rng, 301), normal(rng, 301)
    y = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
    inputs = dict(X=x, Weight=weight, Bias=bias)
    yield Case(dict(M=5, N=301, dtype="float16"), inputs, dict(Y=y), dict(block_M=2))


def conv2d(rng):
    for channels, stride, dilation, pad in (8, 1, 1, 1), (5, 2, 2, 3):
        x, weight = normal(rng, 2, 9, 11, channels), normal(rng, 3, 3, channels, 70)
        padded = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * dilation + 1,) * 2, axis=(1, 2))
        y = np.einsum("nhwcij,ijcf->nhwf", windows[:, ::stride, ::stride, :, ::dilation, ::dilation], weight)
        problem = dict(batch=2, height=9, width=11, channels=channels, filters=70, window=3, dtype="float16")
        problem.update(stride=stride, dilation=dilation, pad=pad)
        yield Case(problem, dict(X=x, Weight=weight), dict(Y=y))


def transpose(rng):
    x = normal(rng, 70, 131)
    yield Case(dict(M=70, N=131, dtype="float16"), dict(X=x), dict(Y=x.T), tolerance=0)


def prefix_sum(rng):
    config = dict(block_M=2, block_N=128)
    for dtype, x, tolerance in ("float32", normal(rng, 5, 301), 1e-5), ("int32", rng.integers(-99, 99, (5, 301)), 0):
        yield Case(dict(M=5, N=301, dtype=dtype), dict(X=x), dict(Y=x.cumsum(1)), config, tolerance)


def cases_of(kernel, **sizes):
    """The cases of search-spaces/KERNEL.json, which the function of that name makes."""
    return list(globals()[kernel](np.random.default_rng(0), **sizes))
