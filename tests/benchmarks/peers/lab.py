"""What the comparisons with peers share."""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
SPACES = ROOT / "search-spaces"
TUNE = ROOT / "build/tune"
PRODUCT = HERE / "product.py"
CORES = sorted(os.sched_getaffinity(0))
COLD = {"TILEWRIGHT_CACHE_MB": "0"}

# The values that TileLang's benchmark of matrix products lists.
LISTED = dict(
    block_M=[64, 128, 256],
    block_N=[64, 128, 256],
    block_K=[32, 64],
    num_stages=[0, 1, 2, 3],
    threads=[128, 256],
    in_panels=[True, False],
)
LISTED_CONFIGS = [dict(zip(LISTED, values, strict=True)) for values in itertools.product(*LISTED.values())]
LISTED_FLAGS = [f"--space={name}={','.join(map(str, values))}" for name, values in LISTED.items()]
LISTED_PROBLEM = dict(M=512, N=512, K=512, dtype="float32", out_dtype="float32")


def sets(values):
    return [f"--set={name}={value}" for name, value in values.items()]


def run(*command, environment=None, may_fail=False):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | (environment or {}))
    if done.returncode != 0 and not may_fail:
        sys.exit(f"error: {' '.join(words)} failed\n{done.stdout}{done.stderr}")
    return done.stdout


def first_result(*words, environment=None):
    return json.loads(run(TUNE, *words, "--device=cpu", "--json", environment=environment))["results"][0]


def timed(function, *arguments, **keywords):
    """The seconds that it took, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def search_listed(store, *flags):
    """Tunes the listed space on one thread, with a cold cache. Gives the seconds and the result."""
    words = [PRODUCT, *sets(LISTED_PROBLEM), *LISTED_FLAGS, "--threads=1", f"--db={store}", *flags]
    return timed(first_result, *words, environment=COLD)


def guided(seed):
    return ["--strategy=model", "--budget=20", f"--seed={seed}"]


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
