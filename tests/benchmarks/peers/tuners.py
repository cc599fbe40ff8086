"""How long a user waits on the CPU: beside Kernel Tuner, with more cores, and for a job that is stored."""

import argparse
import contextlib
import json
import statistics
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import kernel_tuner
import lab
import numpy as np
from lab import COLD, CORES, LISTED, LISTED_CONFIGS, LISTED_PROBLEM, PRODUCT, ROOT, SPACES, TUNE, row, run, sets, timed

# Kernel Tuner's C back end calls a function that returns its own time in milliseconds.
TIMED_LAUNCH = """
#include <time.h>
alignas(4096) static char scratch[4 << 20];
extern "C" float launch(float* a, float* b, float* c) {
  void* const tensors[] = {a, b, c};
  timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int block = 0; block < BLOCKS; ++block) product_kernel(tensors, scratch, block);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) * 1e3f + (end.tv_nsec - start.tv_nsec) * 1e-6f;
}
"""


def by_kernel_tuner():
    """Its default: every config, checked and timed 7 times. The sources are generated before its clock starts."""
    size, sources = LISTED_PROBLEM["M"], {}
    for config in LISTED_CONFIGS:
        blocks = str(size // config["block_M"] * (size // config["block_N"]))
        source = run(TUNE, "compile", PRODUCT, *sets(LISTED_PROBLEM | config), "--target=cpu")
        sources[tuple(config.values())] = source + TIMED_LAUNCH.replace("BLOCKS", blocks)
    compiler = json.loads(run(TUNE, "--version", "--json"))["host_compiler"].split()
    flags = [word for word in compiler if word.startswith(("-std", "-O", "-f", "-m"))]
    warnings.filterwarnings("ignore", ".*thread block dimensions")
    a, b = np.random.default_rng(0).integers(-3, 4, (2, size, size)).astype(np.float32)
    seconds, (results, _) = timed(
        kernel_tuner.tune_kernel,
        "launch",
        lambda config: sources[tuple(config[name] for name in LISTED)],
        1,
        [a, b, np.zeros_like(a)],
        dict(LISTED),
        answer=[None, None, a @ b],
        lang="C",
        compiler="g++",
        compiler_options=flags,
        quiet=True,
    )
    best = min(results, key=lambda result: result["time"])
    return seconds, len(results), {name: best[name] for name in LISTED}


def search(folder):
    with contextlib.chdir(folder):
        runs = {f"Kernel Tuner {version('kernel_tuner')}": by_kernel_tuner()}
    searches = {"Ours, exhaustive": ["--strategy=exhaustive"]} | {f"Ours, seed {n}": lab.guided(n) for n in range(5)}
    for number, (label, flags) in enumerate(searches.items()):
        seconds, result = lab.search_listed(folder / f"{number}.db", *flags)
        runs[label] = seconds, result["programs"], result["best"]["config"]

    winners = {label: json.dumps(config, sort_keys=True) for label, (_, _, config) in runs.items()}
    distinct = sorted(set(winners.values()))
    lines = run(ROOT / "build/tests/benchmarks/bench_rematch", PRODUCT, 1, 41, json.dumps(LISTED_PROBLEM), *distinct)
    rounds = np.array([json.loads(line) for line in lines.splitlines()])
    times = dict(zip(distinct, np.median(rounds / np.median(rounds, axis=1, keepdims=True), axis=0), strict=True))
    row("Tuner", "Binaries", "Seconds", "Speed, of the fastest winner's", "Winner")
    for label, (seconds, count, _) in runs.items():
        row(label, count, seconds, float(min(times.values()) / times[winners[label]]), winners[label])


def scaling(_folder):
    """`tune check` of a problem so small that compiling is all of the work."""
    problem = sets(LISTED_PROBLEM | dict(M=80, N=80, K=80))
    space = ["--space=block_M=16,24,32,48", "--space=block_N=16,32,48", "--space=block_K=16,32,64"]

    def seconds_on(cores):
        command = ["taskset", "-c", ",".join(map(str, cores)), TUNE, "check", PRODUCT, *problem, *space]
        return timed(run, *command, "--device=cpu", "--threads=1", environment=COLD)[0]

    rounds = [(seconds_on(CORES[:1]), seconds_on(CORES[:2])) for _ in range(3)]
    row("36 candidates on one core, s", "On two", "Ratio")
    row(*map(statistics.median, zip(*rounds, strict=True)), statistics.median(one / two for one, two in rounds))


def stored(folder):
    row("Job", "Stored, ms")
    for label, words in {
        "72 listed configs": [SPACES / "gemm.json"],
        "24 trials of a derived space": [SPACES / "gemm.py", "--set=dtype=float32", "--budget=24"],
    }.items():
        command = [TUNE, *words, *sets(dict(M=256, N=256, K=256)), "--device=cpu", f"--db={folder / label}"]
        run(*command)
        row(label, 1e3 * statistics.median(timed(run, *command)[0] for _ in range(21)))


def main():
    parts = {part.__name__: part for part in (search, scaling, stored)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as folder:
        parts[parser.parse_args().part](Path(folder))


if __name__ == "__main__":
    main()
