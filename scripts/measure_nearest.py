#!/usr/bin/env python3
"""Scores nearest answers for GEMM shapes that were left out of the tuning. See docs/performance.md.

A step that has finished is kept in the folder, so the same command resumes a run that was stopped.
"""

import argparse
import itertools
import json
import random
import statistics
from pathlib import Path

from measure_search import SCRIPTS, Json, Lab, winner

TUNED = list(itertools.product([8, 64, 512], [256, 1024], [256, 1024]))


def left_out(count: int, seed: int) -> list[tuple[int, int, int]]:
    """Any number of tokens, and widths that are multiples of 64; some lie outside the tuned range."""
    choose = random.Random(seed)
    return [
        (round(2 ** choose.uniform(2, 9.5)), 64 * choose.randint(3, 24), 64 * choose.randint(3, 24))
        for _ in range(count)
    ]


def problem_of(shape: tuple[int, int, int]) -> Json:
    return dict(zip("MNK", shape, strict=True)) | {"dtype": "float32"}


def words_of(problem: Json) -> list[str]:
    return [f"{name}={value}" for name, value in problem.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/nearest"))
    parser.add_argument("--budget", default="24", help="trials for each shape")
    parser.add_argument("--shapes", type=int, default=20, help="how many are left out")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    kernel = str(SCRIPTS.parent / "search-spaces/gemm.py")
    lab = Lab(SCRIPTS.parent / "build", kernel, 1, ["--budget", options.budget], options.folder.resolve())

    store = None
    for shape in TUNED:
        name = "tuned-{}-{}-{}".format(*shape)
        lab.search(name, words_of(problem_of(shape)), [], store)
        store = lab.store(name)
    scores = []
    for shape in left_out(options.shapes, options.seed):
        problem = problem_of(shape)
        own = winner(lab.search("own-{}-{}-{}".format(*shape), words_of(problem), [], store))
        sets = [f"--set={word}" for word in words_of(problem)]
        reply = lab.run(
            "tune", ["best", kernel, *sets, "--nearest", "--device=cpu", "--threads=1", f"--db={store}", "--json"]
        )
        nearest = json.dumps(json.loads(reply)["config"], sort_keys=True)
        rounds = lab.rematch(problem, list({own, nearest}), 15)
        scores.append(statistics.median(times[own] / times[nearest] for times in rounds))
        print(f"{shape}: {scores[-1]:.3f}  nearest {nearest}  own {own}", flush=True)
    print(f"geometric mean {statistics.geometric_mean(scores):.3f}, least {min(scores):.3f}")


if __name__ == "__main__":
    main()
