#!/usr/bin/env python3
"""Counts how often `tune` finds a lead of 3% on this CPU, and how often it claims one between equals.

Each run is a whole `tune` command with an empty store. See docs/performance.md.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent


def contest(options: argparse.Namespace, name: str, values: list[float]) -> list[Json]:
    """The result of each run. The two programs take turns at going first."""
    results = []
    for run in range(options.runs):
        space = f"{name}={values[run % 2]},{values[1 - run % 2]}"
        with tempfile.TemporaryDirectory() as folder:
            command = [options.tune, ROOT / "tests/benchmarks/settling.py", "--set", "blocks=64", "--space", space]
            command += ["--device", "cpu", "--threads", str(options.threads), "--db", f"{folder}/store.db", "--json"]
            result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"][0]
        if result["programs"] != 2 or result["counts"]["ok"] != 2:
            raise SystemExit(f"{space} did not give two right programs")
        results.append(result)
    return results


def describe(results: list[Json]) -> str:
    claims = sum(not result["ties"] for result in results)
    lead = statistics.median(result["top"][1]["time_us"] / result["best"]["time_us"] - 1 for result in results)
    rounds = statistics.median(result["best"]["rounds"] for result in results)
    return f"a difference was claimed in {claims}; median lead {lead:.1%}, median rounds {rounds:g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--tune", type=Path, default=ROOT / "build/tune")
    options = parser.parse_args()

    unequal = contest(options, "steps", [1000, 1030])
    wins = sum(result["best"]["config"]["steps"] == 1000 for result in unequal)
    print(f"3% apart, {options.runs} runs: the faster won {wins}; {describe(unequal)}", flush=True)
    print(f"equal, {options.runs} runs: {describe(contest(options, 'start', [3.0, 5.0]))}")


if __name__ == "__main__":
    main()
