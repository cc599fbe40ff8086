"""The problems on which Tilewright meets its peers, with their tensors, answers and targets."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import peers
from arena import Arena, Tensor
from race import Entrant

SPAN = 128  # Of gemm_fp8's scales.
# The depth and the width of Llama 3 8B's projections.
PROJECTIONS = {"qkv": (4096, 6144), "out": (4096, 4096), "gate and up": (4096, 28672), "down": (14336, 4096)}
TOKENS = (16, 64, 256, 1024, 4096, 8192)


@dataclass(frozen=True)
class Stage:
    """What a contest needs on the GPU."""

    tensors: Mapping[str, Tensor]  # By the names of our kernel's parameters. Others get memory that nobody reads.
    output: Tensor
    answer: Callable[[np.ndarray], np.ndarray]  # Those rows of the output, whose other axes count as one.
    peers: Mapping[str, Callable[[], list[Entrant]]]
    flops: int = 0
    bytes: int = 0


@dataclass(frozen=True)
class Contest:
    label: str
    jobs: Sequence[str]  # In search-spaces/. Each is tuned, and the fastest winner counts.
    problem: Mapping[str, object]
    budget: int  # Of candidates, for tuning each job.
    stage: Callable[..., Stage]  # Of an Arena, a random generator and the problem.
    targets: Mapping[str, float] = field(default_factory=dict)  # For each peer's time over ours.


@dataclass(frozen=True)
class Step:
    contests: Sequence[Contest]
    mean_targets: Mapping[str, float] = field(default_factory=dict)  # For the geometric mean over the contests.


def normal(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, np.float32)


def gemm(arena: Arena, rng, M, N, K, dtype, with_triton=False) -> Stage:
    a, b = arena.input(normal(rng, M, K), dtype), arena.input(normal(rng, K, N), dtype)
    c = arena.output((M, N), dtype)
    teams = {"cuBLASLt": partial(peers.cublaslt, arena, a, b, c)}
    if with_triton:
        teams["Triton"] = partial(peers.triton_gemm, a, b, c)
    return Stage(dict(A=a, B=b, C=c), c, lambda rows: a.values(rows) @ b.values(), teams, flops=2 * M * N * K)


def gemm_fp8(arena: Arena, rng, M, N, K, is_scaled) -> Stage:
    """SPAN divides N and K. Our kernel always scales, so where cuBLASLt does not, it gets ones."""
    a, b = (arena.input(normal(rng, rows, K), "float8_e4m3fn") for rows in (M, N))
    c = arena.output((M, N), "bfloat16")
    low, high = (0.5, 2) if is_scaled else (1, 1)
    for_a, for_b = (rng.uniform(low, high, (rows, K // SPAN)).astype(np.float32) for rows in (M, N // SPAN))
    tensors = dict(A=a, B=b, ScaleA=arena.input(for_a, "float32"), ScaleB=arena.input(for_b, "float32"), C=c)
    theirs = for_a.T, np.pad(for_b, [(0, 0), (0, -for_b.shape[1] % 4)])
    scales = [arena.input(values, "float32") for values in theirs if is_scaled]

    def answer(rows):
        return (a.values(rows) * for_a[rows].repeat(SPAN, 1)) @ (b.values() * for_b.repeat(SPAN, 0).repeat(SPAN, 1)).T

    return Stage(tensors, c, answer, {"cuBLASLt": partial(peers.cublaslt, arena, a, b, c, scales)}, flops=2 * M * N * K)


def attention(arena: Arena, rng, batch, heads, kv_heads, q_len, kv_len, dim, causal, dtype) -> Stage:
    """The two lengths are equal: otherwise PyTorch puts the causal mask elsewhere."""
    q = arena.input(normal(rng, batch, heads, q_len, dim), dtype)
    k, v = (arena.input(normal(rng, batch, kv_heads, kv_len, dim), dtype) for _ in range(2))
    out = arena.output(q.shape, dtype)

    def row(b, head, query):
        seen = b, head // (heads // kv_heads), slice(query + 1 if causal else kv_len)
        powers = np.exp(k.values(seen).astype(np.float64) @ q.values((b, head, query)) / np.sqrt(dim))
        return powers @ v.values(seen) / powers.sum()

    def answer(rows):
        return np.array([row(*np.unravel_index(number, q.shape[:-1])) for number in rows])

    flops = (2 if causal else 4) * batch * heads * q_len * kv_len * dim
    teams = {"PyTorch": partial(peers.attention, causal, q, k, v, out)}
    return Stage(dict(Q=q, K=k, V=v, Out=out), out, answer, teams, flops=flops)


def softmax(arena: Arena, rng, M, N, dtype) -> Stage:
    x, y = arena.input(3 * normal(rng, M, N), dtype), arena.output((M, N), dtype)

    def answer(rows):
        powers = np.exp(x.values(rows).astype(np.float64))
        return powers / powers.sum(1, keepdims=True)

    return Stage(dict(X=x, Y=y), y, answer, {"copy": partial(peers.copy, x, y)}, bytes=2 * x.bits.nbytes)


def rms_norm(arena: Arena, rng, M, N, eps, dtype) -> Stage:
    x, weight, y = (
        arena.input(normal(rng, M, N), dtype),
        arena.input(normal(rng, N), dtype),
        arena.output((M, N), dtype),
    )

    def answer(rows):
        values = x.values(rows).astype(np.float64)
        return values / np.sqrt(np.square(values).mean(1, keepdims=True) + eps) * weight.values()

    return Stage(dict(X=x, Weight=weight, Y=y), y, answer, {"copy": partial(peers.copy, x, y)}, bytes=2 * x.bits.nbytes)


def steps(shrink: int = 1) -> dict[str, Step]:
    """`shrink` divides the sizes, for a rehearsal."""

    def sizes(unit: int = 16, **full: int) -> dict[str, int]:
        return {name: -(-size // (shrink * unit)) * unit for name, size in full.items()}

    squares = [
        Contest(
            f"{dtype} {size}^3",
            ["gemm"],
            sizes(M=size, N=size, K=size) | dict(dtype=dtype),
            64,
            gemm,
            {"cuBLASLt": 0.97},
        )
        for size in (4096, 8192)
        for dtype in ("float16", "bfloat16")
    ]

    def projections(counts: Sequence[int]) -> list[Contest]:
        return [
            Contest(
                f"{name}, {tokens} tokens",
                ["gemm", "gemm_split_k"] if tokens <= 256 else ["gemm"],
                sizes(M=tokens, N=width, K=depth) | dict(dtype="bfloat16"),
                24,
                partial(gemm, with_triton=True),
            )
            for name, (depth, width) in PROJECTIONS.items()
            for tokens in counts
        ]

    float8 = [
        Contest(
            f"{size}^3, {'block scales' if is_scaled else 'no scales'}",
            ["gemm_fp8"],
            sizes(M=size) | sizes(SPAN, N=size, K=size),
            64,
            partial(gemm_fp8, is_scaled=is_scaled),
            {"cuBLASLt": 0.9},
        )
        for size in (4096, 8192)
        for is_scaled in (True, False)
    ]
    attentions = [
        Contest(
            f"{batch} x {heads} heads on {kv_heads}, {'causal' if causal else 'full'}",
            ["attention"],
            sizes(1, batch=batch)
            | (dict(heads=heads, kv_heads=kv_heads) if shrink == 1 else dict(heads=heads // kv_heads, kv_heads=1))
            | sizes(q_len=4096, kv_len=4096)
            | dict(dim=128, causal=causal, dtype="float16"),
            64,
            attention,
            {"PyTorch": 0.9},
        )
        for batch, heads, kv_heads, causal in [(4, 16, 16, False), (4, 16, 16, True), (1, 32, 8, True)]
    ]
    by_rows = [
        Contest(
            f"{stage.__name__} {rest['dtype']} {m} x {n}",
            [stage.__name__],
            sizes(M=m, N=n) | rest,
            64,
            stage,
            {"copy": 0.85},
        )
        for stage, m, n, rest in [
            (softmax, 16384, 4096, dict(dtype="float16")),
            (softmax, 256, 128256, dict(dtype="float32")),
            (rms_norm, 8192, 4096, dict(eps=1e-6, dtype="bfloat16")),
            (rms_norm, 4096, 8192, dict(eps=1e-6, dtype="bfloat16")),
        ]
    ]
    level = {"cuBLASLt": 1, "Triton": 1}
    return {
        "gemm": Step(squares),
        "llama": Step(projections(TOKENS), level),
        "decode": Step(projections(TOKENS[:3]), level),
        "prefill": Step(projections(TOKENS[3:]), level),
        "fp8": Step(float8),
        "attention": Step(attentions),
        "rows": Step(by_rows),
    }
