"""Compiles one GEMM tile for sm_90a with Tilewright, TileLang and Triton, and counts each main loop's instructions.

Also inspects our GEMM and attention. Exits 1 if a check fails. scripts/compare-sass runs it.
"""

import tilelang_peer

# isort: split
import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import triton
from sass import Loop, innermost_loops
from triton_peer import Descriptor, compile_kernel

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "search-spaces"), str(ROOT / "tests/benchmarks/gpu")]

SIZE, ROWS, COLUMNS, STEP, STAGES, WARPGROUPS = 4096, 128, 256, 64, 3, 2
GEMM = dict(M=SIZE, N=SIZE, K=SIZE, block_M=ROWS, block_N=COLUMNS, block_K=STEP, num_stages=STAGES, threads=256)
ATTENTION = dict(batch=1, heads=32, kv_heads=8, q_len=4096, kv_len=4096, dim=128, block_M=128, block_N=128, threads=256)
LOADS = r"UTMALDG|LDGSTS"


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(f"error: {command[0]} failed\n{done.stdout}")
    return done.stdout


@dataclass(frozen=True)
class Assembly:
    name: str
    sass: str
    log: str  # Of ptxas.


def assemble(name: str, ptx: str, folder: Path, cubin: bytes | None = None) -> Assembly:
    """`cubin` is what the compiler itself made of the PTX, and is preferred."""
    stem = folder / re.sub(r"\W+", "-", name.lower())
    stem.with_suffix(".ptx").write_text(ptx)
    log = run("ptxas", "-v", "-arch=sm_90a", stem.with_suffix(".ptx"), "-o", stem.with_suffix(".cubin"))
    if cubin:
        stem.with_suffix(".cubin").write_bytes(cubin)
    sass = run(triton.knobs.nvidia.nvdisasm.path, "--print-code", stem.with_suffix(".cubin"))
    stem.with_suffix(".sass").write_text(sass)
    return Assembly(name, sass, log)


def ours(name: str, tune: Path, kernel: str, arguments: dict, folder: Path) -> Assembly:
    command = [tune, "compile", ROOT / "search-spaces" / kernel, "--target=sm_90a"]
    command += [f"--set={key}={value}" for key, value in arguments.items()]
    with tempfile.NamedTemporaryFile() as file:
        outputs = []
        for form in "ptx", "binary":
            run(*command, f"--emit={form}", "-o", file.name)
            outputs.append(Path(file.name).read_bytes())
    return assemble(name, outputs[0].decode(), folder, outputs[1])


def peers(folder: Path) -> Iterator[Assembly]:
    import gemm
    import triton_kernels

    a, b, c = matrices = [np.empty((SIZE, SIZE), np.float16) for _ in range(3)]
    yield assemble(
        "TileLang", tilelang_peer.launch(gemm.gemm.get_tir(**GEMM), "sm_90a", dict(A=a, B=b, C=c)).ptx, folder
    )

    # The sizes are constants, as they are to the other two.
    constants = dict(height=SIZE, width=SIZE, depth=SIZE, ROWS=ROWS, COLUMNS=COLUMNS, STEP=STEP)
    maps = [Descriptor(a, [ROWS, STEP]), Descriptor(b, [STEP, COLUMNS]), Descriptor(c, [ROWS, COLUMNS])]
    for name, kernel, arguments, more, warps in [
        ("pointers", triton_kernels.pointer_gemm, matrices, {}, 8),
        ("descriptors", triton_kernels.descriptor_gemm, maps, {}, 8),
        ("specialised warps", triton_kernels.persistent_gemm, matrices, dict(SPECIALIZE=True), 4),
    ]:
        built = compile_kernel(kernel, 90, arguments, constants | more, num_warps=warps, num_stages=STAGES).asm
        yield assemble(f"Triton, {name}", built["ptx"], folder, built["cubin"])


@dataclass(frozen=True)
class Cost:
    """Instructions for each step of a tile."""

    multiplying: float
    loading: float  # 0 if the multiplying loop loads too.

    @property
    def of_block(self) -> float:
        return 4 * WARPGROUPS * self.multiplying + self.loading


def cost_of(assembly: Assembly) -> Cost:
    def each_step(loop: Loop, done: int, in_step: int) -> float:
        if done == 0 or done % in_step != 0:
            sys.exit(f"error: a loop of {assembly.name} does {done / in_step} steps; see its SASS with --save")
        return len(loop.body) / (done // in_step)

    multiplying = innermost_loops(assembly.sass, "HGMMA")
    loading = [loop for loop in innermost_loops(assembly.sass, LOADS) if not loop.has("HGMMA")]
    if not multiplying or not (loading or multiplying[0].has(LOADS)):
        sys.exit(f"error: found no main loop in {assembly.name}; see its SASS with --save")
    return Cost(
        max(each_step(loop, loop.products(), ROWS * COLUMNS * STEP // WARPGROUPS) for loop in multiplying),
        max((each_step(loop, loop.bytes_expected(), 2 * (ROWS + COLUMNS) * STEP) for loop in loading), default=0),
    )


def inspections(assembly: Assembly) -> dict[str, bool]:
    spills = re.findall(r"(\d+) bytes spill", assembly.log)
    return {
        "has HGMMA": "HGMMA" in assembly.sass,
        "has TMA loads": "UTMALDG" in assembly.sass,
        "has no spills": set(spills) == {"0"} and not re.search(r"\b(LDL|STL)\b", assembly.sass),
        # The numbers of these notes vary with the cause, and their words do not.
        "has no serialised wgmma": not re.search("serialized|is injected", assembly.log),
        "has no ignored setmaxnreg": not re.search("setmaxnreg.* ignored", assembly.log),
        "has no other loss that ptxas reports": "Potential Performance Loss" not in assembly.log,
    }


def compare(tune: Path, knobs: dict, folder: Path) -> bool:
    gemm = ours("Tilewright", tune, "gemm.py", GEMM | knobs, folder)
    costs = {assembly.name: cost_of(assembly) for assembly in (gemm, *peers(folder))}
    print(f"TileLang {version('tilelang')}, Triton {version('triton')}. Float16 {SIZE}^3 in {STAGES} stages.")
    print(f"Instructions for each {ROWS}x{COLUMNS}x{STEP} step, with every branch's body and no retry of a wait.")
    print(f"The block issues the multiplying loop in {4 * WARPGROUPS} warps, and a producer's loop in one.\n")
    print("| Compiler | Multiplying loop | Producer's loop | Issued by the block |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(
            f"| {name} | {cost.multiplying:g} | {f'{cost.loading:g}' if cost.loading else 'none'} | {cost.of_block:g} |"
        )

    own = costs.pop(gemm.name)
    checks = {
        f"GEMM has no more instructions than {name}": own.multiplying <= cost.multiplying
        and own.of_block <= cost.of_block
        for name, cost in costs.items()
    }
    subjects = {"GEMM": gemm}
    for name, causal in ("causal attention", True), ("full attention", False):
        subjects[name] = ours(name, tune, "attention.py", ATTENTION | dict(causal=causal) | knobs, folder)
    for name, assembly in subjects.items():
        checks |= {f"{name} {claim}": holds for claim, holds in inspections(assembly).items()}
    print()
    for claim, holds in checks.items():
        print(f"{'ok' if holds else 'FAILED':7}{claim}")
    return all(checks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="the program")
    parser.add_argument("--set", action="append", default=[], metavar="KNOB=VALUE", help="for our kernels")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the PTX, the cubins and the SASS")
    options = parser.parse_args()
    if not all("=" in setting for setting in options.set):
        parser.error("--set takes KNOB=VALUE")
    knobs = dict(setting.split("=", 1) for setting in options.set)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.save or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        return 0 if compare(options.tune.resolve(), knobs, folder) else 1


if __name__ == "__main__":
    sys.exit(main())
