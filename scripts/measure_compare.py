#!/usr/bin/env python3
"""Counts how often `tune compare` flags an edit that adds 10% to a kernel's work, and how often it flags no edit.

Each store comes from a `tune` command of its own. See docs/performance.md.
"""

import argparse
import collections
import json
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def verdict(options: argparse.Namespace, steps: int) -> str:
    source = (ROOT / "tests/benchmarks/settling.py").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for store, count in [("old.db", 1000), ("new.db", steps)]:
            Path(folder, "kernel.py").write_text(source.replace("steps: int = 1000", f"steps: int = {count}"))
            job = ["kernel.py", "--set", "blocks=64", "--space", "none", "--device", "cpu", "--db", store]
            for command in ["tune", "bench"] if options.bench else ["tune"]:
                words = [options.tune, command, *job, "--threads", str(options.threads)]
                subprocess.run(words, cwd=folder, capture_output=True, check=True)
        compare = [options.tune, "compare", "old.db", "new.db", "--json"]
        done = subprocess.run(compare, cwd=folder, capture_output=True, check=False)
    return f"{json.loads(done.stdout)['results'][0]['verdict']} (exit {done.returncode})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--bench", action="store_true", help="run tune bench on each store too")
    parser.add_argument("--tune", type=Path, default=ROOT / "build/tune")
    options = parser.parse_args()
    for name, steps in [("10% more work", 1100), ("unchanged", 1000)]:
        counts = collections.Counter(verdict(options, steps) for _ in range(options.runs))
        print(f"{name}: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
