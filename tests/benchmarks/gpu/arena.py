"""A GPU's memory, our launcher, cuBLASLt and the product's timer, through the library made of arena.cpp."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_double, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from number_formats import STORAGE, decode, encode

Work = Callable[[], object]  # It only queues work on the GPU.


class ArenaError(Exception):
    pass


class Product(ctypes.Structure):
    """As in arena.cpp."""

    _fields_ = [
        *((name, c_int64) for name in ("rows", "columns", "depth")),
        *((name, c_char_p) for name in ("input_type", "output_type")),
        *((name, c_void_p) for name in ("a", "b", "c", "a_scales", "b_scales")),
    ]


@dataclass(frozen=True)
class Tensor:
    address: int
    dtype: str
    bits: np.ndarray  # What it started as.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bits.shape

    def values(self, index=...) -> np.ndarray:
        return decode(self.bits[index], self.dtype)


class Arena:
    def __init__(self, library: Path, ordinal: int):
        self.library = ctypes.CDLL(str(library))
        self.launches = 0
        self.handle = c_void_p()
        self._invoke("open", byref(self.handle), ordinal)

    def _invoke(self, name: str, *arguments) -> None:
        function = self.library[f"arena_{name}"]
        function.restype = c_char_p
        if message := function(*arguments):
            raise ArenaError(message.decode())

    def _call(self, name: str, *arguments) -> None:
        self._invoke(name, self.handle, *arguments)

    def close(self) -> None:
        self._call("close")

    def clear(self) -> None:
        self._call("clear")
        self.launches = 0

    def timing_method(self) -> str:
        text = ctypes.create_string_buffer(100)
        self._call("timing_method", text)
        return text.value.decode()

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self._call("allocate", c_size_t(size), byref(address))
        return address.value

    def input(self, values: np.ndarray, dtype: str) -> Tensor:
        bits = encode(values, dtype)
        tensor = Tensor(self.allocate(bits.nbytes), dtype, bits)
        self.restore(tensor)
        return tensor

    def output(self, shape: Sequence[int], dtype: str) -> Tensor:
        """It starts as NaN."""
        bits = np.empty(shape, STORAGE[dtype])
        bits.view(np.uint8).fill(0xFF)
        return Tensor(self.allocate(bits.nbytes), dtype, bits)

    def restore(self, tensor: Tensor) -> None:
        self._call("upload", c_uint64(tensor.address), c_void_p(tensor.bits.ctypes.data))

    def read(self, tensor: Tensor) -> np.ndarray:
        bits = np.empty_like(tensor.bits)
        self._call("download", c_uint64(tensor.address), c_void_p(bits.ctypes.data))
        return decode(bits, tensor.dtype)

    def _add(self, name: str, *arguments) -> list[Work]:
        first, end = self.launches, c_size_t()
        self._call(name, *arguments, byref(end))
        self.launches = end.value
        return [partial(self._call, "launch", c_size_t(number)) for number in range(first, end.value)]

    def kernel(self, cubin: bytes, steps: str, addresses: Sequence[int]) -> Work:
        tensors = (c_uint64 * len(addresses))(*addresses)
        return self._add("add_kernel", cubin, c_size_t(len(cubin)), steps.encode(), tensors, c_size_t(len(tensors)))[0]

    def products(self, a: Tensor, b: Tensor, c: Tensor, scales: Sequence[Tensor] = ()) -> list[Work]:
        """By each of the algorithms that cuBLASLt proposes."""
        addresses = (tensor.address for tensor in (a, b, c, *scales))
        product = Product(*c.shape, a.shape[1], a.dtype.encode(), c.dtype.encode(), *addresses)
        return self._add("add_product", byref(product))

    def time(self, work: Work, count: int) -> list[float]:
        """That many samples in microseconds, each from a cold L2 cache."""
        failures = []

        def guarded() -> None:  # ctypes would only print an exception.
            try:
                if not failures:
                    work()
            except BaseException as failure:
                failures.append(failure)

        samples = (c_double * count)()
        try:
            self._call("time", ctypes.CFUNCTYPE(None)(guarded), count, samples)
        finally:
            if failures:
                raise failures[0]
        if min(samples) <= 0:
            raise ArenaError("the work started no kernel that could be timed")
        return list(samples)
