#!/usr/bin/env python3
"""Scores short searches on this CPU against the exhaustive winner of the same space. See docs/tuning.md.

Every search times its own trials, in a store of its own; they share only built binaries. A step that has finished
is kept in the folder, so the same command resumes a run that was stopped.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SCRIPTS = Path(__file__).resolve().parent
REMATCH = "tests/benchmarks/bench_rematch"


@dataclass
class Lab:
    """Runs `tune` for one kernel, and keeps what comes of it in a folder."""

    build: Path
    kernel: str
    threads: int
    flags: list[str]
    folder: Path

    def run(self, program: str, arguments: list[str]) -> str:
        """What a program of the build prints. Its messages go to the log."""
        environment = os.environ | {"TILEWRIGHT_CACHE": str(self.folder / "binaries"), "TILEWRIGHT_CACHE_MB": "10000"}
        command = [str(self.build / program), *arguments]
        log = self.folder / "log"
        with log.open("a") as messages:
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=messages, env=environment, check=False)
        if done.returncode != 0:
            sys.exit(f"{program} exited with {done.returncode}; see the end of {log}")
        return done.stdout.decode()

    def store(self, name: str) -> Path:
        return self.folder / f"{name}.db"

    def search(self, name: str, problem: list[str], flags: list[str], earlier: Path | None = None) -> Json:
        """One search, in a store that starts empty or as a copy of `earlier`."""
        kept = self.folder / f"{name}.json"
        if not kept.exists():
            if earlier and not self.store(name).exists():
                shutil.copy(earlier, self.store(name))
            start = time.monotonic()
            sets = [word for setting in problem for word in ("--set", setting)]
            where = ["--device", "cpu", "--threads", str(self.threads), "--db", str(self.store(name)), "--json"]
            result = json.loads(self.run("tune", [self.kernel, *sets, *self.flags, *flags, *where]))["results"][0]
            kept.write_text(json.dumps(result))
            print(f"{name}: {result['programs']} binaries in {time.monotonic() - start:.0f} s", file=sys.stderr)
        found: Json = json.loads(kept.read_text())
        return found

    def rematch(self, problem: Json, configs: list[str], rounds: int) -> list[dict[str, float]]:
        """The time of each config in each round."""
        printed = self.run(REMATCH, [self.kernel, str(self.threads), str(rounds), json.dumps(problem), *configs])
        return [dict(zip(configs, json.loads(line), strict=True)) for line in printed.splitlines()]


def winner(result: Json) -> str:
    return json.dumps(result["best"]["config"], sort_keys=True)


def run_searches(lab: Lab, options: argparse.Namespace) -> dict[str, list[Json]]:
    def budget(trials: int, strategy: str, seed: int) -> list[str]:
        return ["--budget", str(trials), "--strategy", strategy, "--seed", str(seed)]

    seeds = range(options.seeds)
    searches = {
        f"{strategy}, {options.trials} trials": [
            lab.search(f"{strategy}-{seed}", options.problem, budget(options.trials, strategy, seed)) for seed in seeds
        ]
        for strategy in ("model", "random")
    }
    tuned: Path | None = None
    for number, changes in enumerate(options.neighbour):
        problem = dict(setting.split("=", 1) for setting in [*options.problem, *changes])
        settings = [f"{name}={value}" for name, value in problem.items()]
        lab.search(f"neighbour-{number}", settings, budget(options.trials, "model", 0), tuned)
        tuned = lab.store(f"neighbour-{number}")
    if tuned:
        searches[f"warm, {options.warm_trials} trials"] = [
            lab.search(f"warm-{seed}", options.problem, budget(options.warm_trials, "model", seed), tuned)
            for seed in seeds
        ]
    return searches


def report(exhaustive: Json, searches: dict[str, list[Json]], rounds: list[dict[str, float]]) -> None:
    best = winner(exhaustive)
    print(f"{exhaustive['kernel']} with {json.dumps(exhaustive['problem'])} on {exhaustive['model']}")
    print(f"{exhaustive['programs']} distinct binaries; their winner is {best}")
    print(f"It takes {statistics.median(times[best] for times in rounds):.1f} us in the rematch.")
    print(f"A score is its time over a search's winner's: the median of {len(rounds)} rounds (and the quartiles).")
    for name, results in searches.items():
        print(f"\n{name}")
        scores = []
        for seed, result in enumerate(results):
            low, score, high = statistics.quantiles([times[best] / times[winner(result)] for times in rounds], n=4)
            scores.append(score)
            print(f"  seed {seed}: {score:.3f} ({low:.3f} to {high:.3f}), {result['programs']} tried, {winner(result)}")
        print(f"  mean {statistics.mean(scores):.3f}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", help="FILE.py or FILE.py:FUNCTION")
    parser.add_argument("problem", nargs="+", metavar="NAME=VALUE")
    parser.add_argument("--folder", type=Path, required=True, help="for the stores, binaries and results")
    parser.add_argument(
        "--neighbour",
        nargs="+",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a problem to tune before the warm searches, as changes to the scored one; may be repeated",
    )
    parser.add_argument("--flag", action="append", default=[], help="for every search, such as --flag=--where=EXPR")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--warm-trials", type=int, default=8)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=41, help="of the rematch")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--build", type=Path, default=SCRIPTS.parent / "build", help="where the programs were built")
    options = parser.parse_args()
    if options.seeds < 1 or options.rounds < 3:
        parser.error("give at least 1 seed and 3 rounds")
    if not all("=" in setting for settings in [options.problem, *options.neighbour] for setting in settings):
        parser.error("a problem is a list of NAME=VALUE")
    if not all((options.build / program).exists() for program in ("tune", REMATCH)):
        parser.error(f"build the targets tune and bench_rematch in {options.build} first")
    return options


def claim_folder(options: argparse.Namespace) -> None:
    """Refuses a folder whose steps belong to another experiment."""
    experiment = {name: str(value) for name, value in vars(options).items() if name not in ("seeds", "rounds", "build")}
    options.folder.mkdir(parents=True, exist_ok=True)
    label = options.folder / "experiment.json"
    if label.exists() and json.loads(label.read_text()) != experiment:
        sys.exit(f"{options.folder} holds another experiment, described in {label}; name another --folder")
    label.write_text(json.dumps(experiment))


def main() -> None:
    options = parse_options()
    claim_folder(options)
    lab = Lab(options.build.resolve(), options.kernel, options.threads, options.flag, options.folder.resolve())
    exhaustive = lab.search("exhaustive", options.problem, ["--strategy", "exhaustive"])
    searches = run_searches(lab, options)
    winners = {winner(result) for results in [[exhaustive], *searches.values()] for result in results}
    report(exhaustive, searches, lab.rematch(exhaustive["problem"], sorted(winners), options.rounds))


if __name__ == "__main__":
    main()
