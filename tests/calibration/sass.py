"""Finds the loops in nvdisasm's text for one kernel, and says how much of a GEMM each does."""

import re
from dataclasses import dataclass

TRY_WAIT = "SYNCS.PHASECHK"


@dataclass(frozen=True)
class Loop:
    """From a branch's target to that branch. ptxas puts the retries of a wait after the kernel's end, so outside it."""

    code: list[str]  # Of the whole kernel.
    start: int
    end: int

    @property
    def body(self) -> list[str]:
        return self.code[self.start : self.end]

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, instruction) for instruction in self.body)

    def products(self) -> int:
        """Of two elements, by one warpgroup in one trip."""
        return sum(
            int(m) * int(n) * int(k) for m, n, k in re.findall(r"HGMMA\.(\d+)x(\d+)x(\d+)", "\n".join(self.body))
        )

    def bytes_expected(self) -> int:
        """What one trip announces to mbarriers. Each count is a constant that was moved to a register."""
        total = 0
        for at in range(self.start, self.end):
            if arrival := re.search(r"SYNCS\.ARRIVE\.TRANS64 RZ, \[.*\], (U?R\d+)", self.code[at]):
                sets = (re.search(rf"MOV\S* {arrival[1]}, (?:RZ, RZ, )?(0x\w+)$", line) for line in self.code[at::-1])
                total += next((int(found[1], 16) for found in sets if found), 0)
        return total


def instructions_of(text: str) -> tuple[list[str], dict[str, int]]:
    """And the place of each label."""
    code, labels = [], {}
    for label, instruction in re.findall(r"^(\S+):$|^\s*/\*[0-9a-f]+\*/\s+(.*?)\s*;", text, re.MULTILINE):
        if label:
            labels[label] = len(code)
        else:
            code.append(instruction)
    return code, labels


def innermost_loops(text: str, pattern: str) -> list[Loop]:
    """Those that have a matching instruction, and hold no other such loop."""
    code, labels = instructions_of(text)
    loops = []
    for at, instruction in enumerate(code):
        branch = re.search(r"\bBRA\b.*`\((\S+)\)", instruction)
        ends_retry = instruction.startswith("BRA") and TRY_WAIT in code[at - 2]
        if branch and labels[branch[1]] <= at and not ends_retry:
            loops.append(Loop(code, labels[branch[1]], at + 1))
    loops = [loop for loop in loops if loop.has(pattern)]
    return [
        loop
        for loop in loops
        if not any(other is not loop and loop.start <= other.start and other.end <= loop.end for other in loops)
    ]
