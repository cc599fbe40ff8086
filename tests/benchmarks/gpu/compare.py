"""Tunes shipped kernels on the first GPU, and times each winner beside its peers, on the same random tensors.

Exits 1 if a kernel could not be tuned or an output is wrong, and not for a missed target. scripts/gpu-check runs it.
"""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peers
from arena import Arena, ArenaError
from contests import Contest, Stage, Step, steps
from race import Entrant, Schedule, WrongOutput, champions, check

SPACES = Path(__file__).resolve().parents[3] / "search-spaces"
OURS = "Tilewright"


class ProgramFailed(Exception):
    pass


def reply_of(*command: object) -> dict:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise ProgramFailed(f"{Path(command[0]).name} exited with {done.returncode}\n{done.stderr}{done.stdout}")
    return json.loads(done.stdout)


@dataclass(frozen=True)
class Tuner:
    tune: Path
    tools: Path  # The folder of bench_build_winner and libbench_arena.so.
    logs: Path
    patience: float = 1  # Multiplies the limits on tuning.
    rehearses: bool = False

    def search(self, job: str, contest: Contest) -> dict:
        # Seconds alone would not do: making the answer to a large problem may take them all.
        limits = [f"--budget={math.ceil(self.patience * contest.budget)}", f"--seconds={self.patience * 90}"]
        problem = [f"--set={name}={value}" for name, value in contest.problem.items()]
        store = f"--db={self.logs / 'gpu-check.db'}"
        return reply_of(self.tune, SPACES / f"{job}.json", "--device=cuda", "--json", store, *limits, *problem)

    def winner(self, job: str, contest: Contest) -> tuple[Path, dict]:
        """The file of the results, and the first of them."""
        # On the stand-in, timing one candidate takes hundreds of emulated runs. So a rehearsal has the defaults.
        defaults = dict(problem=contest.problem, best=dict(config={}), counts=dict(ok=1), failures=[])
        reply = dict(results=[defaults]) if self.rehearses else self.search(job, contest)
        path = self.logs / ("-".join([job, *map(str, contest.problem.values())]) + ".json")
        path.write_text(json.dumps(reply))
        return path, reply["results"][0]

    def entrant(self, arena: Arena, stage: Stage, job: str, results: Path, name: str) -> Entrant:
        cubin, lines = results.with_suffix(".cubin"), ["--lines"] if self.rehearses else []
        built = reply_of(self.tools / "bench_build_winner", SPACES / f"{job}.py", results, cubin, *lines)
        addresses = [
            stage.tensors[param].address if param in stage.tensors else arena.allocate(size)
            for param, size in built["param_bytes"].items()
        ]
        return Entrant(name, arena.kernel(cubin.read_bytes(), built["steps"], addresses))


def hold(arena: Arena, tuner: Tuner, contest: Contest) -> dict[str, float]:
    """Each peer's time over ours, for the peers that took part."""
    stage = contest.stage(arena, np.random.default_rng(0), **contest.problem)
    teams = {OURS: []}
    for job in contest.jobs:
        results, result = tuner.winner(job, contest)
        config = " ".join(f"{name}={value}" for name, value in result["best"]["config"].items())
        name = f"{job} {config or 'by default'}, the best of {result['counts']['ok']}"
        teams[OURS].append(tuner.entrant(arena, stage, job, results, name))
        for failure in result["failures"]:
            if failure["status"] != "pruned":
                print(f"  warning: {failure['count']} configs of {job} are {failure['status']}: {failure['reason']}")
    for team, enter in stage.peers.items():
        try:
            teams[team] = enter()
        except peers.Missing as missing:
            print(f"  {team}: skipped, as {missing}")

    heats, final = (Schedule(1, 1), Schedule(2, 1)) if tuner.rehearses else (Schedule(3, 3), Schedule(20, 10))
    chosen = champions(arena, teams, heats)
    check(arena, stage.output, stage.answer, list(chosen.values()))
    times = dict(zip(chosen, final.times(arena, list(chosen.values())), strict=True))
    ratios = {}
    for team, entrant in chosen.items():
        time = statistics.median(times[team])
        rate = f"{stage.flops / time / 1e6:.1f} TFLOP/s" if stage.flops else f"{stage.bytes / time / 1e3:.0f} GB/s"
        quartiles = ""
        if team != OURS:
            low, ratios[team], high = np.percentile(np.divide(times[team], times[OURS]), [25, 50, 75])
            quartiles = f"; ratio {low:.3f} to {high:.3f} in half of the rounds"
        unit = "made-up us" if tuner.rehearses else f"us, {rate}"
        print(f"  {team}: {time:.1f} {unit} ({entrant.name}){quartiles}")
    return ratios


def figure(label: str, peer: str, ratio: float | str, target: float, tuner: Tuner) -> str:
    """`ratio` may say why there is none."""
    if not isinstance(ratio, str):
        verdict = "rehearsed, not measured" if tuner.rehearses else "met" if ratio >= target else "MISSED"
        ratio = f"{ratio:.3f} {verdict}"
    return f"figure: {label:44} to {peer:9} target {target:.2f}: {ratio}"


def run_step(arena: Arena, tuner: Tuner, name: str, step: Step, only: str = "") -> bool:
    """Whether every contest was held."""
    held: list[Mapping[str, float]] = []
    contests = [contest for contest in step.contests if re.search(only, contest.label)]
    for contest in contests:
        print(f"{name}: {contest.label}")
        ratios, excuse = {}, "skipped"
        try:
            held.append(ratios := hold(arena, tuner, contest))
        except (ProgramFailed, WrongOutput) as failure:
            print(f"  {failure}")
            excuse = "FAILED"
        for peer, target in contest.targets.items():
            print(figure(f"{name}: {contest.label}", peer, ratios.get(peer, excuse), target, tuner))
        arena.clear()
    for peer, target in step.mean_targets.items():
        found = [ratios[peer] for ratios in held if peer in ratios]
        mean = statistics.geometric_mean(found) if found else "skipped"
        if 0 < len(found) < len(step.contests):
            mean = f"incomplete, {mean:.3f} over {len(found)}"
        print(figure(f"{name}: geometric mean of {len(step.contests)}", peer, mean, target, tuner))
    return 0 < len(held) == len(contests)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="the program")
    parser.add_argument("tools", type=Path, help="the folder of bench_build_winner and libbench_arena.so")
    parser.add_argument("logs", type=Path, help="a folder for the store and the results of tuning")
    parser.add_argument("step", choices=steps())
    parser.add_argument("--only", default="", help="a regular expression for the contests' labels")
    parser.add_argument("--patience", type=float, default=1, help="a factor on the limits on tuning")
    parser.add_argument("--rehearse", action="store_true", help="tiny problems and no tuning: for the stand-in driver")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    options.logs.mkdir(parents=True, exist_ok=True)

    gpus = [
        device
        for device in reply_of(options.tune, "devices", "--json")["devices"]
        if device["name"].startswith("cuda:")
    ]
    if not gpus:
        print("there is no GPU; `tune devices` says why")
        return 77
    ordinal = int(gpus[0]["name"].removeprefix("cuda:"))
    versions = peers.start(ordinal)
    arena = Arena(options.tools.resolve() / "libbench_arena.so", ordinal)
    print(f"{gpus[0]['model']}; {arena.timing_method()}; {versions}. A ratio is the peer's time over ours.")
    tuner = Tuner(options.tune.resolve(), options.tools.resolve(), options.logs, options.patience, options.rehearse)
    try:
        return (
            0
            if run_step(arena, tuner, options.step, steps(64 if options.rehearse else 1)[options.step], options.only)
            else 1
        )
    finally:
        arena.close()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ArenaError, ProgramFailed) as error:
        sys.exit(f"error: {error}")
