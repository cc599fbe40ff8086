"""What a case of the calibration is: a peer's PTX, a launch of it, and what NumPy says it must leave in memory."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class TensorMap:
    """The arguments of cuTensorMapEncodeTiled, with the numbers of cuda.h's enums. Axis 0 is the contiguous one."""

    array: np.ndarray
    type: int
    shape: list[int]
    strides: list[int]  # In bytes, from axis 1.
    box: list[int]
    swizzle: int
    fills_with_nan: bool = False


@dataclass
class Launch:
    ptx: str
    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    params: list[np.ndarray | np.generic | TensorMap]  # An array is copied to the GPU and back.
    cluster: tuple[int, int, int] | None = None


@dataclass
class Output:
    name: str
    array: np.ndarray
    expected: np.ndarray
    tolerance: float = 0  # Relative and absolute.


@dataclass
class Case:
    name: str
    build: Callable[[], tuple[Launch, list[Output]]]
    forms: list[str]  # Regular expressions. Each must match an instruction of the PTX, and one that ran.
    swizzle: int | None = None  # In bytes. One of the first two tensor maps must have it.
    text: str = ""  # A regular expression that the PTX must hold, for a form that shows only in the operands.
    lenient: bool = False  # The peer leaves out the fence after mbarrier.init, which a strict run must report.
    fault: str = ""  # For PTX that is right only once ptxas has mended it: what the emulator must report.


def opcodes(ptx: str) -> set[str]:
    """Each instruction of the text, with its modifiers."""
    code = re.sub(r"//.*|^\s*\.(loc|file)\b.*", "", ptx.split(".section")[0], flags=re.MULTILINE)
    return set(
        re.findall(r"(?:^|[;{])\s*(?:[\w$]+:\s+)?(?:@!?[%\w$]+\s+)?([a-z][\w.:]*\w)(?=[\s;])", code, re.MULTILINE)
    )


def small_integers(shape, dtype, seed: int, most: int = 3) -> np.ndarray:
    """Sums of their products are exact in any order."""
    least = 0 if np.dtype(dtype).kind == "u" else -most
    return np.random.default_rng(seed).integers(least, most + 1, shape).astype(np.float32).astype(dtype)


def unwritten(shape, dtype) -> np.ndarray:
    """An output whose every byte is 0x5A."""
    array = np.empty(shape, dtype)
    array.view(np.uint8).fill(0x5A)
    return array


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a.astype(np.float64) @ b.astype(np.float64)


def stored(matrix: np.ndarray, transposed: bool) -> np.ndarray:
    return np.ascontiguousarray(matrix.T if transposed else matrix)
