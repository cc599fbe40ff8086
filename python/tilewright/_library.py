"""tilewright.h, for ctypes."""

import ctypes
import functools
import json
import operator
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from tilewright._errors import Error, Miss, OtherDevice, Stale
from tilewright._files import LIBRARY

MOST_AXES, MOST_TENSORS = 12, 64
INPUT, WRITTEN, RESULT, SCRATCH = range(4)
_INT, _BOOL, _FLOAT, _STRING, _JSON = range(5)
_ERRORS = {1: Miss, 2: OtherDevice, 3: Stale}


class DataType(ctypes.Structure):
    _fields_ = (("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int),
        ("device_id", c_int),
        ("ndim", c_int),
        ("dtype", DataType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class Device(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("model", c_char_p), ("threads", c_int))


class Argument(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("integer", c_int64), ("real", c_double), ("text", c_char_p))


class Answer(ctypes.Structure):
    _fields_ = (
        ("match", c_int),
        ("time_us", c_double),
        ("config_json", c_char_p),
        ("config", c_void_p),
        ("config_count", c_size_t),
        ("device", c_char_p),
        ("compiler", c_char_p),
        ("reserved", c_void_p * 4),
    )


class Form(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("role", c_int),
        ("dtype", DataType),
        ("ndim", c_int),
        ("shape", c_int64 * MOST_AXES),
        ("strides", c_int64 * MOST_AXES),
    )


@functools.cache
def library() -> ctypes.CDLL:
    """Its functions raise Error in place of a status."""
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.tw_last_error.restype = c_char_p
    loaded.tw_close.argtypes, loaded.tw_close.restype = [c_void_p], None

    def check(status: Any, *_: Any) -> Any:
        if status != 0:
            raise _ERRORS.get(status, Error)(loaded.tw_last_error().decode(errors="replace"))

    counted = [c_void_p, c_size_t]
    after_the_handle: dict[str, list[Any]] = {
        "tw_open": [c_void_p],
        "tw_reload": [],
        "tw_contents": [c_void_p],
        "tw_find_kernel": [c_char_p, c_void_p, c_void_p],
        "tw_log_misses": [c_char_p],
        "tw_lookup": [*counted, c_void_p],
        "tw_launch": [*counted, *counted, c_void_p],
        "tw_prepare": [],
        "tw_describe": [*counted, *counted, c_void_p, c_void_p, c_void_p],
    }
    for name, rest in after_the_handle.items():
        function = getattr(loaded, name)
        function.argtypes, function.errcheck = [c_void_p, *rest], check
    return loaded


def plain(value: Any) -> Any:
    """The value in JSON's types. A dtype of PyTorch, NumPy or TileLang becomes its name."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {str(getattr(key, "value", key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, type):
        return value.__name__
    if getattr(value, "shape", None) == () and hasattr(value, "item"):
        return value.item()
    if isinstance(value, str) or "dtype" in type(value).__name__.lower():
        return str(value).removeprefix("torch.")
    if hasattr(value, "__index__"):
        return operator.index(value)
    raise TypeError(f"an argument of the type {type(value).__name__} cannot be part of a problem")


def arguments_of(problem: Mapping[str, Any]) -> "ctypes.Array[Argument]":
    arguments = (Argument * len(problem))()
    for index, (name, value) in enumerate(plain(problem).items()):
        argument = arguments[index]
        argument.name = name.encode()
        if isinstance(value, int) and -(2**63) <= value < 2**63:
            argument.kind, argument.integer = _BOOL if isinstance(value, bool) else _INT, value
        elif isinstance(value, float):
            argument.kind, argument.real = _FLOAT, value
        elif isinstance(value, str) and "\0" not in value:
            argument.kind, argument.text = _STRING, value.encode()
        else:
            argument.kind, argument.text = _JSON, json.dumps(value).encode()
    return arguments
