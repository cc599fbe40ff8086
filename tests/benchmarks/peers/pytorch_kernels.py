"""Tunes the float32 fused GEMM, attention, softmax and RMSNorm for the CPU, and times each winner beside PyTorch.

Exits 1 if an output differs from PyTorch's. scripts/compare-peers runs it.
"""

import argparse
import ctypes
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch.nn import functional

HERE = Path(__file__).resolve().parent
SPACES = HERE.parents[2] / "search-spaces"
PAUSE_SECONDS = 0.25  # OpenMP's threads spin for up to 0.2 s before they sleep.
RUNS_A_ROUND = 5


@dataclass(frozen=True)
class Contest:
    kernel: str
    label: str
    problem: Mapping[str, object]
    tensors: Sequence[torch.Tensor]  # In the order of the kernel's parameters.
    output: torch.Tensor
    pytorch: Callable[[], torch.Tensor]


def attention_contests() -> Iterator[Contest]:
    for model, batch, heads, kv_heads, length, dim, causal in [
        ("BERT-base", 2, 12, 12, 512, 64, False),
        ("GPT-2", 1, 12, 12, 1024, 64, True),
        ("Llama 3 8B", 1, 32, 8, 1024, 128, True),
    ]:
        q = torch.randn(batch, heads, length, dim)
        k, v = torch.randn(2, batch, kv_heads, length, dim)
        out, lse = torch.empty_like(q), torch.empty(batch, heads, length)
        problem = dict(batch=batch, heads=heads, kv_heads=kv_heads, q_len=length, kv_len=length, dim=dim, causal=causal)
        peer = partial(functional.scaled_dot_product_attention, q, k, v, is_causal=causal, enable_gqa=heads != kv_heads)
        yield Contest("attention", f"{model}, {batch} x {length} tokens", problem, [q, k, v, out, lse], out, peer)


def softmax_contests() -> Iterator[Contest]:
    for rows, length in (6144, 512), (1024, 4096), (64, 50257):
        x, y = 3 * torch.randn(rows, length), torch.empty(rows, length)
        peer = partial(torch.softmax, x, -1, out=torch.empty_like(x))
        yield Contest("softmax", f"{rows} x {length}", dict(M=rows, N=length), [x, y], y, peer)


def rms_norm_contests() -> Iterator[Contest]:
    for rows, length in (2048, 768), (1024, 4096), (128, 8192):
        x, weight, y = torch.randn(rows, length), torch.randn(length), torch.empty(rows, length)
        peer = partial(functional.rms_norm, x, (length,), weight, 1e-6)
        yield Contest("rms_norm", f"{rows} x {length}", dict(M=rows, N=length), [x, weight, y], y, peer)


def fused_ways(a, b, bias, activation):
    """MKL's product and then the activation, and oneDNN's with the activation as a post-op. Each is also tried with the
    weights stored as `nn.Linear` has them."""
    gelu, out = activation == "gelu", torch.empty(len(a), len(bias))
    finish = partial(torch.ops.aten.gelu_, approximate="tanh") if gelu else torch.relu_
    for weights in b, b.T.contiguous().T:
        yield lambda weights=weights: finish(torch.addmm(bias, a, weights, out=out))
        yield partial(torch.ops.mkldnn._linear_pointwise, a, weights.T, bias, activation, [], "tanh" if gelu else "")


def fused_contests() -> Iterator[Contest]:
    for m, n, k, activation in (512, 3072, 768, "gelu"), (197, 1536, 384, "gelu"), (128, 2048, 512, "relu"):
        a, b, bias, c = torch.randn(m, k), torch.randn(k, n) / k**0.5, torch.randn(n), torch.empty(m, n)
        ways = list(fused_ways(a, b, bias, activation))
        times = [statistics.median(rounds) for rounds in race(ways, 3)]
        problem = dict(M=m, N=n, K=k, activation=activation)
        yield Contest(
            "gemm_fused", f"{m} x {n} x {k}, {activation}", problem, [a, b, bias, c], c, ways[times.index(min(times))]
        )


CONTESTS = {
    "gemm_fused": fused_contests,
    "attention": attention_contests,
    "softmax": softmax_contests,
    "rms_norm": rms_norm_contests,
}


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {command[0]} failed\n{done.stdout}{done.stderr}")
    return done.stdout


def set_flags(values: Mapping[str, object]) -> list[str]:
    return [f"--set={name}={value}" for name, value in values.items()]


def keep_freed_memory() -> None:
    """PyTorch allocates its results. Without this, glibc would make it fault their pages in on every call."""
    trim_threshold, mmap_max = -1, -4  # From <malloc.h>.
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 2**31 - 1)
    libc.mallopt(mmap_max, 0)


@dataclass(frozen=True)
class Tuner:
    program: Path
    threads: int
    seconds: float
    folder: Path

    def winner(self, contest: Contest) -> dict[str, object]:
        limits = ["--threads", self.threads, "--seconds", self.seconds, "--db", self.folder / "store.db"]
        job = SPACES / f"{contest.kernel}.json"
        reply = run(self.program, job, "--device", "cpu", "--json", *limits, *set_flags(contest.problem))
        return dict(json.loads(reply)["results"][0]["best"]["config"])

    def load(self, contest: Contest, config: Mapping[str, object]) -> Callable[[], object]:
        """A function that runs the config on the contest's tensors. The kernel must have one launch."""
        arguments = set_flags({**contest.problem, **config, "dtype": "float32"})
        emit = partial(run, self.program, "compile", SPACES / f"{contest.kernel}.py", "--target", "cpu", *arguments)
        library = Path(tempfile.mkdtemp(dir=self.folder)) / "kernel.so"
        emit("--emit", "binary", "-o", library)
        core = emit("--emit", "core")
        (blocks,) = re.findall(r"launch \w+ in grid\((\d+)\)", core)
        buffers = re.findall(r"shared \w+: [a-z]+(\d+)\[(\d+)\] at (\d+)", core)
        scratch_bytes = max(int(start) + int(count) * int(bits) // 8 for bits, count, start in buffers)
        scratch_bytes += -scratch_bytes % 4096
        scratch = torch.empty(self.threads * scratch_bytes, dtype=torch.uint8)  # PyTorch aligns to 64 bytes.

        entry = ctypes.CDLL(str(library))[f"{contest.kernel}_kernel"]
        launch = ctypes.CDLL(str(self.folder / "launch.so")).launch_blocks
        launch.argtypes = [ctypes.c_void_p] * 3 + [ctypes.c_int64, ctypes.c_int, ctypes.c_int]
        launch.restype = None
        pointers = (ctypes.c_void_p * len(contest.tensors))(*(tensor.data_ptr() for tensor in contest.tensors))
        return lambda: launch(entry, pointers, scratch.data_ptr(), scratch_bytes, int(blocks), self.threads)


def seconds_of(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(contenders: Sequence[Callable[[], object]], rounds: int) -> list[list[float]]:
    """Each contender's median time in each round. They take turns, in rotating order."""
    times: list[list[float]] = [[] for _ in contenders]
    for first in range(rounds):
        for turn in range(len(contenders)):
            index = (first + turn) % len(contenders)
            time.sleep(PAUSE_SECONDS)
            contenders[index]()
            times[index].append(statistics.median(seconds_of(contenders[index]) for _ in range(RUNS_A_ROUND)))
    return times


def compare(tuner: Tuner, contest: Contest, rounds: int) -> str:
    config = tuner.winner(contest)
    kernel = tuner.load(contest, config)
    contest.output.fill_(float("nan"))
    kernel()
    expected = contest.pytorch()
    torch.testing.assert_close(contest.output, expected, rtol=1e-4, atol=1e-4 * float(expected.abs().mean()))

    ours, theirs = race([kernel, contest.pytorch], rounds)
    low, ratio, high = statistics.quantiles([their / our for our, their in zip(ours, theirs, strict=True)])
    cells = [contest.kernel, contest.label, str(tuner.threads)]
    cells += [f"{1000 * statistics.median(times):.2f}" for times in (ours, theirs)]
    cells += [f"{ratio:.2f}", f"{low:.2f} to {high:.2f}", " ".join(f"{name}={value}" for name, value in config.items())]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="the program")
    parser.add_argument("--kernels", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, len(os.sched_getaffinity(0))}))
    parser.add_argument("--seconds", type=float, default=8, help="the limit on tuning each problem")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    if options.rounds < 2 or min(options.threads) < 1:
        parser.error("it takes at least two rounds and one thread")

    keep_freed_memory()
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__} with {torch.backends.cpu.get_cpu_capability()}. Above 1, Tilewright is faster.")
    print("\n| Kernel | Problem | Threads | Tilewright, ms | PyTorch, ms | Ratio | Quartiles | Winner |")
    print("|---" * 8 + "|", flush=True)
    with tempfile.TemporaryDirectory() as name, torch.inference_mode():
        folder = Path(name)
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        run(*compiler, "-O2", "-fopenmp", "-fPIC", "-shared", HERE / "launch_blocks.cpp", "-o", folder / "launch.so")
        for threads in options.threads:
            torch.set_num_threads(threads)
            tuner = Tuner(options.tune.resolve(), threads, options.seconds, folder)
            for kernel in options.kernels:
                for contest in CONTESTS[kernel]():
                    print(compare(tuner, contest, options.rounds), flush=True)


if __name__ == "__main__":
    main()
