"""Lookups and launches, through libtilewright."""

import ctypes
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tilewright import _library, _tensors
from tilewright._errors import Error, Miss
from tilewright._files import FilePath, KernelName, kernel_name, store_path
from tilewright._library import library


def keywords_of(config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in config.items() if name.isidentifier() and name != "pass_configs"}


@dataclass(frozen=True)
class Answer:
    config: dict[str, Any]
    time_us: float
    """For a nearest match, as it was measured on a neighbouring shape."""
    match: Literal["exact", "nearest"]
    device: str
    compiler: str

    @property
    def kwargs(self) -> dict[str, Any]:
        """The config less Tilewright's own knobs: what the TileLang function accepts."""
        return keywords_of(self.config)


class Catalog:
    """A bundle or a store, open for reading. It closes when it and its kernels are no longer referred to."""

    def __init__(self, path: FilePath) -> None:
        self._handle = ctypes.c_void_p()
        self._close = library().tw_close
        library().tw_open(os.fsencode(path), ctypes.byref(self._handle))

    def __del__(self) -> None:
        if self._handle:
            self._close(self._handle)

    def __reduce__(self) -> Any:
        raise TypeError("a Catalog cannot be copied or pickled; open its file again")

    def reload(self) -> None:
        """Reads the file again. Its kernels follow, and other threads may go on using them meanwhile."""
        library().tw_reload(self._handle)

    def contents(self) -> list[dict[str, Any]]:
        text = ctypes.c_char_p()
        library().tw_contents(self._handle, ctypes.byref(text))
        return list(json.loads(text.value or b""))

    def kernel(
        self, kernel: KernelName, *, device: str | None = None, model: str | None = None, threads: int | None = None
    ) -> "Kernel":
        """`kernel` is a function, "FUNCTION", "FILE.py" or "FILE.py:FUNCTION". The rest are as in tw_device."""
        chosen = _library.Device(str(device or "").encode(), (model or "").encode(), threads or 0)
        handle = ctypes.c_void_p()
        name = os.fsencode(kernel_name(kernel))
        library().tw_find_kernel(self._handle, name, ctypes.byref(chosen), ctypes.byref(handle))
        return Kernel(self, handle)

    def __getitem__(self, kernel: KernelName) -> "Kernel":
        return self.kernel(kernel)


def _pointers(tensors: Sequence[_library.Tensor]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(tensors))(*map(ctypes.addressof, tensors))


class Kernel:
    """A kernel of a catalog, on one device."""

    def __init__(self, catalog: Catalog, handle: ctypes.c_void_p) -> None:
        self._catalog = catalog
        self._handle = handle

    def lookup(self, /, **problem: Any) -> Answer:
        """Raises Miss, or its kinds OtherDevice and Stale."""
        found = _library.Answer()
        library().tw_lookup(self._handle, _library.arguments_of(problem), len(problem), ctypes.byref(found))
        match: Literal["exact", "nearest"] = "exact" if found.match == 1 else "nearest"
        config = json.loads(found.config_json)
        return Answer(config, found.time_us, match, found.device.decode(), found.compiler.decode())

    def log_misses(self, path: FilePath | None) -> None:
        """Adds each problem that has no exact answer to a CSV file, which `tune --problems` takes."""
        library().tw_log_misses(self._handle, None if path is None else os.fsencode(path))

    def prepare(self) -> None:
        """Loads all binaries now, and not at their first launches."""
        library().tw_prepare(self._handle)

    def __call__(self, /, *tensors: Any, **problem: Any) -> Any:
        """Runs on the tensors' own memory, and on PyTorch's current stream. It returns the results as TileLang does:
        none, one, or a list. They are made here unless all of the kernel's tensors are given."""
        arguments = _library.arguments_of(problem)
        views = [_tensors.view_of(tensor) for tensor in tensors]
        room, count = (_library.Form * _library.MOST_TENSORS)(), ctypes.c_size_t()
        library().tw_describe(
            self._handle, _pointers(views), len(views), arguments, len(arguments), room, ctypes.byref(count), None
        )
        forms: list[_library.Form] = room[: count.value]
        if len(tensors) > len(forms):
            raise Error(f"the kernel takes at most {len(forms)} tensors, not {len(tensors)}")
        has_results = len(tensors) >= sum(form.role != _library.SCRATCH for form in forms)
        model = tensors[0] if tensors else None
        whole = list(tensors)
        for index, form in enumerate(forms):
            if index == len(whole) or (form.role == _library.RESULT and not has_results):
                whole.insert(index, _tensors.make_like(model, form))
                views.insert(index, _tensors.view_of(whole[index]))
            elif form.role != _library.INPUT and _tensors.is_read_only(whole[index]):
                raise Error(f"the tensor '{form.name.decode()}' is read-only, and the kernel writes it")
        stream = _tensors.current_stream(model)
        library().tw_launch(self._handle, _pointers(views), len(views), arguments, len(arguments), stream)
        results = [tensor for tensor, form in zip(whole, forms, strict=True) if form.role == _library.RESULT]
        return results[0] if len(results) == 1 else results or None


def best(
    kernel: KernelName,
    problem: dict[str, Any] | None = None,
    /,
    *,
    db: FilePath | None = None,
    device: str | None = None,
    threads: int | None = None,
    nearest: bool = True,
    **arguments: Any,
) -> dict[str, Any]:
    """The best config for the problem, as keyword arguments for the TileLang function. `db` is a store or a bundle.

    An argument of the kernel that has the name of one of these options goes into `problem`. Raises Miss."""
    whole = (problem or {}) | arguments
    answer = Catalog(store_path(db)).kernel(kernel, device=device, threads=threads).lookup(**whole)
    if answer.match == "nearest" and not nearest:
        raise Miss(f"{whole} was never tuned")
    return answer.kwargs
