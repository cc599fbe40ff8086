"""Tunes GEMMs on the CPU in derived spaces, and has `tune bench` time each beside the fastest library for it."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from lab import CORES, PRODUCT, SPACES, first_result, row, sets

LIBRARIES = ["libmkl_rt.so.3", "libopenblas.so.0", "libdnnl.so.3"]
MODELS = {
    "GPT-2 up, 1 token": (1, 3072, 768),
    "Llama 3.2 1B output, 1 token": (1, 2048, 2048),
    "GPT-2 QKV, 4 tokens": (4, 2304, 768),
    "GPT-2 down, 16 tokens": (16, 768, 3072),
    "Qwen2.5 0.5B up, 37 tokens": (37, 4864, 896),
    "MiniLM up, 24 tokens": (24, 1536, 384),
    "a head's scores, 64 tokens": (64, 64, 64),
    "CLIP output, 77 tokens": (77, 512, 512),
    "BERT output, 128 tokens": (128, 768, 768),
    "ViT-S up, 197 tokens": (197, 1536, 384),
    "Whisper tiny down, 300 tokens": (300, 384, 1536),
    "BERT up, 512 tokens": (512, 3072, 768),
}


def environment_with(libraries):
    return {"LD_LIBRARY_PATH": f"{sys.prefix}/lib", "TILEWRIGHT_BLAS": ":".join(libraries)}


def name_libraries(store):
    """Ends the run if one does not load, as `tune bench` would pass over it."""
    words = [SPACES / "gemm.py", *sets(dict(M=64, N=64, K=64, dtype="float32")), "--space=none", f"--db={store}"]
    first_result(*words)
    rest = ["--baseline=blas", "--benchmark_repetitions=1"]
    results = [first_result("bench", *words, *rest, environment=environment_with([one])) for one in LIBRARIES]
    return ", ".join(result["baseline"]["name"] for result in results)


def contests(options):
    def shape(sizes):
        return dict(zip("MNK", sizes, strict=True))

    if options.part == "narrow":
        for dtype, out_dtype in ("bfloat16", "float32"), ("int8", "int32"):
            yield f"{dtype} 1024³", PRODUCT, shape([1024] * 3) | dict(dtype=dtype, out_dtype=out_dtype)
        return
    shapes = {f"{size}³": [size] * 3 for size in options.sizes} if options.part == "squares" else MODELS
    for label, sizes in shapes.items():
        if options.part == "linear":
            yield label, PRODUCT, shape(sizes) | dict(dtype="float32", out_dtype="float32", linear=True)
        else:
            yield label, SPACES / "gemm.py", shape(sizes) | dict(dtype="float32")


def compare(options, threads, store):
    ratios = []
    for label, kernel, problem in contests(options):
        # A large problem starts from the smaller ones' trials, and gets fewer of its own.
        flops = 2 * problem["M"] * problem["N"] * problem["K"]
        budget, rounds = (options.budget, 9) if flops < 1e10 else (6, 5) if flops < 1e11 else (4, 5)
        rounds = 41 if flops < 1e7 else rounds
        words = [kernel, *sets(problem), f"--threads={threads}", f"--db={store}"]
        first_result(*words, f"--budget={budget}")
        rest = ["--baseline=blas", f"--benchmark_repetitions={rounds}"]
        # A few microseconds are too short for `bench` to be sure which library is fastest, so each gets a contest.
        fields = [[one] for one in LIBRARIES] if flops < 1e7 else [LIBRARIES]
        results = [first_result("bench", *words, *rest, environment=environment_with(field)) for field in fields]
        result = min(results, key=lambda each: each["speedup"])
        ratios.append(result["speedup"])
        speeds = [flops / side["time_us"] / 1e3 for side in (result, result["baseline"])]
        config = " ".join(f"{name}={value}" for name, value in result["config"].items())
        row(
            label,
            "×".join(str(problem[axis]) for axis in "MNK"),
            threads,
            *speeds,
            result["baseline"]["name"],
            ratios[-1],
            config,
        )
    row("geometric mean", "", threads, "", "", "", statistics.geometric_mean(ratios), "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["squares", "models", "linear", "narrow"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1024, 2048, 4096], help="of the squares")
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, len(CORES)}))
    parser.add_argument("--budget", type=int, default=24)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(name_libraries(Path(folder) / "names.db"))
        row("Problem", "M×N×K", "Threads", "Ours, GFLOP/s", "Peer's", "Fastest peer", "Ratio", "Winner")
        for threads in options.threads:
            compare(options, threads, Path(folder) / "store.db")


if __name__ == "__main__":
    main()
