"""Compiles for sm_90a with Tilewright, TileLang and Triton, with cold caches and no GPU.

Each of our candidates is a whole `tune compile` process. The peers are timed inside a process that has already imported
them and compiled something else.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

import lab
from lab import COLD, CORES, LISTED_CONFIGS, PRODUCT, ROOT, SPACES, TUNE, row, run, sets, timed

sys.path += [str(folder) for folder in (ROOT / "tests/calibration", ROOT / "tests/benchmarks/gpu", SPACES)]
os.environ["TRITON_ALWAYS_COMPILE"] = "1"

import no_torch  # noqa: E402, F401

# isort: split
import attention  # noqa: E402
import gemm  # noqa: E402
import numpy as np  # noqa: E402
import product  # noqa: E402
import tilelang  # noqa: E402
import triton_kernels  # noqa: E402
import triton_products  # noqa: E402
from tilelang.contrib import nvcc  # noqa: E402
from triton_peer import Descriptor, compile_kernel  # noqa: E402
from tvm.target import Target  # noqa: E402

SIZE = 4096
SQUARE = dict(M=SIZE, N=SIZE, K=SIZE)
HALF_PRODUCT = SQUARE | dict(dtype="float16", out_dtype="float16")


def ours(path, arguments, may_fail=False):
    command = [TUNE, "compile", path, *sets(arguments), "--target=sm_90a", "--emit=binary", "-o", os.devnull]
    run(*command, environment=COLD, may_fail=may_fail)


def by_tilelang(kernel, arguments):
    target = Target({"kind": "cuda", "arch": "sm_90a"})
    with tilelang.transform.PassContext(opt_level=3, config=kernel.pass_configs or {}), target:
        lowered = tilelang.lower(kernel.get_tir(**arguments), target)
    assert nvcc.compile_cuda(lowered.kernel_source, "cubin", ["-arch=sm_90a"], nvcc.default_compile_options())


def triton_gemm(rows, columns, step, warps):
    matrix = np.empty((SIZE, SIZE), np.float16)
    maps = [Descriptor(matrix, block) for block in ([rows, step], [step, columns], [rows, columns])]
    constants = dict(height=SIZE, width=SIZE, depth=SIZE, ROWS=rows, COLUMNS=columns, STEP=step)
    assert compile_kernel(triton_kernels.descriptor_gemm, 90, maps, constants, num_warps=warps, num_stages=3).asm[
        "cubin"
    ]


def triton_attention():
    maps = [Descriptor(np.empty((32, SIZE, 128), np.float16), [1, 128, 128])] * 4
    constants = dict(TILE=128, WIDTH=128)
    assert compile_kernel(triton_products.tma_attention, 90, [*maps, SIZE], constants, num_warps=8, num_stages=2).asm[
        "cubin"
    ]


def candidates():
    os.sched_setaffinity(0, CORES[:1])
    row("Candidate", "Ours, s", "TileLang", "Ratio", "Triton", "Ratio")
    cases = {}
    for rows, columns, step, threads in (128, 128, 32, 128), (128, 256, 64, 256):
        arguments = SQUARE | dict(block_M=rows, block_N=columns, block_K=step, threads=threads)
        cases[f"GEMM, {rows}×{columns}×{step}"] = (
            gemm,
            arguments,
            partial(triton_gemm, rows, columns, step, threads // 32),
        )
    heads = dict(batch=1, heads=32, kv_heads=32, q_len=SIZE, kv_len=SIZE, dim=128, causal=False)
    cases["Attention, 128×128"] = attention, heads | dict(block_M=128, block_N=128, threads=256), triton_attention
    for label, (module, arguments, triton) in cases.items():
        sides = [
            partial(ours, module.__file__, arguments),
            partial(by_tilelang, getattr(module, module.__name__), arguments),
            triton,
        ]
        rounds = [[timed(side)[0] for side in sides] for _ in range(3)]
        own, first, second = map(statistics.median, zip(*rounds, strict=True))
        row(label, own, first, first / own, second, second / own)


def listed_by_tilelang(config):
    with contextlib.suppress(Exception):  # Its autotuner goes on after a config that fails.
        by_tilelang(product.product, HALF_PRODUCT | config)
        return True
    return False


def job(is_whole):
    """With no GPU to time on, the candidates are those that the search asks for on the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "store.db"
        lab.search_listed(store, *lab.guided(0))
        with contextlib.closing(sqlite3.connect(store)) as trials:
            asked = [json.loads(config) for (config,) in trials.execute("SELECT config FROM trials")]
    with ThreadPoolExecutor(len(CORES)) as pool:
        own, _ = timed(lambda: list(pool.map(lambda config: ours(PRODUCT, HALF_PRODUCT | config, True), asked)))
    print(f"Ours: {len(asked)} candidates in {own:.1f} s on {len(CORES)} cores.")

    start, outcomes = time.perf_counter(), []
    with multiprocessing.Pool(len(CORES)) as pool:
        for outcome in pool.imap_unordered(listed_by_tilelang, LISTED_CONFIGS):
            outcomes.append(outcome)
            if (seconds := time.perf_counter() - start) > 15 * own and not is_whole:
                break
    print(f"TileLang: {len(outcomes)} of {len(LISTED_CONFIGS)} in {seconds:.1f} s; {outcomes.count(False)} failed.")
    print(f"Ratio: {'' if len(outcomes) == len(LISTED_CONFIGS) else 'over '}{seconds / own:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["candidate", "job"])
    parser.add_argument("--whole", action="store_true", help="do not stop TileLang at 15 times our time")
    options = parser.parse_args()
    print(f"TileLang {version('tilelang')}, Triton {version('triton')}")
    by_tilelang(gemm.gemm, dict(M=256, N=256, K=256))
    triton_gemm(64, 64, 32, 4)
    candidates() if options.part == "candidate" else job(options.whole)


if __name__ == "__main__":
    main()
