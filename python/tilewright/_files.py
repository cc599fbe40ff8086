"""Where things are: the package is also the prefix that CMake installed into."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PREFIX = Path(__file__).resolve().parent
PROGRAM = _PREFIX / "bin" / "tune"
LIBRARY = _PREFIX / "lib" / "libtilewright.so.1"

FilePath = str | os.PathLike[str]
KernelName = FilePath | Callable[..., Any]


def search_spaces() -> Path:
    """The folder of the shipped kernels and jobs."""
    return _PREFIX / "share" / "tilewright" / "search-spaces"


def store_path(db: FilePath | None) -> str:
    return os.fspath(db or os.environ.get("TILEWRIGHT_DB") or "tilewright.db")


def kernel_name(kernel: KernelName) -> str:
    """As the command line takes it. A function may be under TileLang's decorators."""
    if isinstance(kernel, str | os.PathLike):
        return os.fspath(kernel)
    inner: Any = kernel
    while wrapper := next((w for w in ("__wrapped__", "jit_impl", "orig_func", "func") if hasattr(inner, w)), None):
        inner = getattr(inner, wrapper)
    if not inspect.isfunction(inner):
        raise TypeError(f"a kernel is a function or 'FILE.py:FUNCTION', not {type(kernel).__name__}")
    if inner.__qualname__ != inner.__name__ or not os.path.isfile(inner.__code__.co_filename):
        raise ValueError(f"the kernel '{inner.__qualname__}' must stand at the top level of a .py file")
    return f"{inner.__code__.co_filename}:{inner.__name__}"
