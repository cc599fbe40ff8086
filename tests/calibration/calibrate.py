"""Runs the PTX of Triton and TileLang against NumPy, on the emulator or on a GPU. See docs/calibration.md."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tilelang_kernels
import triton_products
import triton_scalars
from case import Case, Launch, Output, TensorMap, opcodes
from driver import Driver, DriverError

REAL_DRIVER = "libcuda.so.1"
WAIVED_FAULT = "no fence shows the async proxy the mbarrier's initialisation"
SECONDS_FOR_A_RUN = 60
MOST_SHARED_BYTES = 232448  # The emulator holds each chip to its own limit.


@dataclass
class Verdict:
    failure: str = ""
    skipped: bool = False
    instructions: set[str] = field(default_factory=set)


def all_cases() -> list[Case]:
    modules = [("triton", triton_products), ("triton", triton_scalars), ("tilelang", tilelang_kernels)]
    return [replace(case, name=f"{peer}-{case.name}") for peer, module in modules for case in module.cases()]


def chip_of(launch: Launch) -> tuple[int, bool]:
    """The compute capability, and whether later chips run the code too."""
    number, suffix = re.search(r"^\.target sm_(\d+)(a?)", launch.ptx, re.MULTILINE).groups()
    return int(number), not suffix


def mismatch(output: Output) -> str:
    # A long double holds every int64 exactly.
    wide = np.longdouble if output.array.dtype.kind in "iu" else np.float64
    found, expected = output.array.astype(wide), output.expected.astype(wide)
    assert found.shape == expected.shape
    wrong = np.argwhere(~np.isclose(found, expected, output.tolerance, output.tolerance, equal_nan=True))
    if not len(wrong):
        return ""
    at = tuple(wrong[0])
    return f"{output.name}{wrong[0].tolist()} is {found[at]}, not {expected[at]} ({len(wrong)} of {found.size} differ)"


def run_here(library: str, launch: Launch, outputs: list[Output], settings: dict[str, str]) -> Verdict:
    os.environ.update(settings)
    driver = Driver(library)
    chip, portable = chip_of(launch)
    if driver.capability() < chip or (driver.capability() > chip and not portable):
        return Verdict(skipped=True)
    driver.run(launch)
    instructions = driver.instructions_run() if settings else set()
    return Verdict("; ".join(filter(None, map(mismatch, outputs))), instructions=instructions)


def open_gpu() -> Verdict:
    Driver(REAL_DRIVER)
    return Verdict()


def run_in_a_child(task, *arguments) -> Verdict:
    """So that a fault, a crash or a hang costs one run. A failure includes what the driver wrote to stderr."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryFile("w+") as log, receiver:

        def work():
            os.dup2(log.fileno(), sys.stderr.fileno())
            try:
                sender.send(task(*arguments))
            except (DriverError, OSError) as error:
                sender.send(Verdict(str(error)))

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        sender.close()
        try:
            ended = receiver.poll(SECONDS_FOR_A_RUN)
            verdict = receiver.recv() if ended else Verdict(f"no result after {SECONDS_FOR_A_RUN} s")
        except EOFError:
            verdict = Verdict("the process died")
        child.kill()
        child.join()
        log.seek(0)
        return replace(verdict, failure=f"{verdict.failure}\n{log.read()}".strip()) if verdict.failure else verdict


def missing_form(case: Case, instructions: set[str]) -> str | None:
    return next((form for form in case.forms if not any(re.match(form, name) for name in instructions)), None)


def emulate(case: Case, launch: Launch, outputs: list[Output], library: str, seeds: int) -> Verdict:
    def run(seed: int, lenient: bool) -> Verdict:
        settings = dict(GPUS=chip_of(launch)[0], SHARED=MOST_SHARED_BYTES, SEED=seed, LENIENT=int(lenient))
        return run_in_a_child(
            run_here, library, launch, outputs, {f"STAND_IN_{k}": str(v) for k, v in settings.items()}
        )

    def expect(fault: str, lenient: bool) -> Verdict:
        found = run(0, lenient).failure
        return Verdict("" if fault in found else f"expected the fault '{fault}', and got: {found or 'none'}")

    if case.lenient and (strict := expect(WAIVED_FAULT, lenient=False)).failure:
        return strict
    if case.fault:
        return expect(case.fault, case.lenient)
    instructions = set()
    for seed in range(seeds):
        verdict = run(seed, case.lenient)
        if verdict.failure:
            return Verdict(f"with seed {seed}, {verdict.failure}")
        instructions |= verdict.instructions
    if form := missing_form(case, instructions):
        return Verdict(f"no {form} ran")
    return Verdict(instructions=instructions)


def judge(case: Case, options: argparse.Namespace) -> Verdict:
    launch, outputs = case.build()
    if options.save_ptx:
        options.save_ptx.mkdir(parents=True, exist_ok=True)
        (options.save_ptx / f"{case.name}.ptx").write_text(launch.ptx)
    if form := missing_form(case, opcodes(launch.ptx)):
        return Verdict(f"the PTX has no {form}")
    if not re.search(case.text, launch.ptx):
        return Verdict(f"the PTX has no {case.text}")
    if case.swizzle and case.swizzle not in [16 << p.swizzle for p in launch.params if isinstance(p, TensorMap)][:2]:
        return Verdict(f"no operand has a swizzle of {case.swizzle} bytes")
    if options.gpu:
        return run_in_a_child(run_here, REAL_DRIVER, launch, outputs, {})
    return emulate(case, launch, outputs, options.stand_in, options.seeds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/calibrate-emulator", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", type=re.compile, help="run the cases whose names match")
    driver = parser.add_mutually_exclusive_group(required=True)
    driver.add_argument("--gpu", action="store_true", help="run on the first GPU, and not on the emulator")
    driver.add_argument("--stand-in", help=argparse.SUPPRESS)
    parser.add_argument("--seeds", type=int, default=3, metavar="N", help="schedules to try on the emulator (3)")
    parser.add_argument("--save-ptx", type=Path, metavar="FOLDER", help="write each case's PTX there")
    options = parser.parse_args()
    options.cases = [case for case in all_cases() if options.pattern.search(case.name)]
    if not options.cases:
        parser.error(f"no case matches {options.pattern.pattern}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    if options.gpu and (failure := run_in_a_child(open_gpu).failure):
        sys.exit(f"error: cannot use a GPU: {failure}")
    print(", ".join(f"{package} {version(package)}" for package in ("triton", "tilelang", "numpy")))
    counts, instructions = Counter(), set()
    for case in options.cases:
        verdict = judge(case, options)
        status = "FAILED" if verdict.failure else "skipped" if verdict.skipped else "ok"
        counts[status] += 1
        instructions |= verdict.instructions
        note = "" if options.gpu else f" (reports '{case.fault}')" if case.fault else " (lenient)" * case.lenient
        print(f"{status:8}{case.name}{note}", *verdict.failure.splitlines(), sep="\n          ", flush=True)
    if instructions:
        print(f"\n{len(instructions)} forms ran in the cases that passed:", *sorted(instructions), sep="\n  ")
    print(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped")
    return int(counts["FAILED"] > 0 or counts["ok"] == 0)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # After Gluon has compiled, a normal exit buries the summary under a list of its leaks.
