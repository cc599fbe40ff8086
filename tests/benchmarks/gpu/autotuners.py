"""From a cold start to a tuned float16 GEMM on the first GPU, by `tune` and by Triton's autotuner: autotuners.py TUNE.

Both winners are then checked against PyTorch and timed side by side. scripts/gpu-check runs it.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "deploy"))
from staged import SPACES, tilewright  # noqa: E402

SIZE = 4096
# Of rows, columns and depth; each is tried with 3 and 4 stages, and 4 and 8 warps.
TILES = [(rows, columns, step) for rows in (64, 128, 256) for columns in (64, 128, 256) for step in (32, 64)]


def by_tilewright(folder, a, b):
    options = dict(db=folder / "store.db", device="cuda", quiet=True)
    start = time.perf_counter()
    tilewright.tune(SPACES / "gemm.py", problem=dict(M=SIZE, N=SIZE, K=SIZE), budget=24, **options)
    seconds = time.perf_counter() - start
    tilewright.export(folder / "gemm.twb", **options)
    gemm, c = tilewright.Catalog(folder / "gemm.twb")["gemm"], torch.empty_like(a)
    return seconds, lambda: gemm(a, b, c)


def by_triton(a, b):
    configs = [
        triton.Config(dict(ROWS=rows, COLUMNS=columns, STEP=step), num_stages=stages, num_warps=warps)
        for rows, columns, step in TILES
        for stages in (3, 4)
        for warps in (4, 8)
    ]
    gemm, c = triton.autotune(configs, key=[])(triton_kernels.pointer_gemm), torch.empty_like(a)

    def launch():
        gemm[lambda tile: (SIZE // tile["ROWS"] * (SIZE // tile["COLUMNS"]),)](a, b, c, SIZE, SIZE, SIZE)
        return c

    start = time.perf_counter()
    launch()
    torch.cuda.synchronize()
    return time.perf_counter() - start, launch


def main(folder):
    a, b = torch.randn(2, SIZE, SIZE, dtype=torch.float16, device="cuda")
    (own_wait, ours), (their_wait, theirs) = by_tilewright(folder, a, b), by_triton(a, b)
    for launch in ours, theirs:
        torch.testing.assert_close(launch(), a @ b, rtol=1e-2, atol=0.25)
    # In a graph, the time that Python takes to launch is no part of either.
    rounds = [[triton.testing.do_bench_cudagraph(launch) for launch in (ours, theirs)] for _ in range(9)]
    speed = statistics.median(their / own for own, their in rounds)
    print(f"figure: a tuned GEMM: {own_wait:.1f} s; by Triton: {their_wait:.1f} s; ratio {their_wait / own_wait:.1f}")
    print(f"figure: its speed, to that of the autotuner's winner: {speed:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["TRITON_CACHE_DIR"] = name
        try:
            import torch
            import triton.testing
            import triton_kernels
        except ImportError as error:
            print(f"figure: a tuned GEMM against Triton's autotuner: skipped, as there is no {error.name}")
        else:
            main(Path(name))
