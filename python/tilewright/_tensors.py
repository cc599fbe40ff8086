"""NumPy's and PyTorch's tensors. PyTorch is used only if the caller has imported it."""

import ctypes
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from tilewright import _library

_CPU, _CUDA = 1, 2
_ALIGNMENT = 64
# DLPack's codes and bits.
_TYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e5m2": (12, 8),
}
_NAMES = {numbers: name for name, numbers in _TYPES.items()}


def is_torch(tensor: Any) -> bool:
    return "torch" in sys.modules and isinstance(tensor, sys.modules["torch"].Tensor)


def type_name(tensor: Any) -> str:
    if not is_torch(tensor) and not isinstance(tensor, np.ndarray):
        raise TypeError(f"{type(tensor).__name__} is no tensor of PyTorch or NumPy; scalars go by name")
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in _TYPES:
        raise TypeError(f"no kernel takes a tensor of {name}")
    return name


def device_of(tensor: Any) -> str:
    return str(tensor.device) if is_torch(tensor) else "cpu"


def current_stream(tensor: Any) -> int:
    on_gpu = is_torch(tensor) and tensor.is_cuda
    return int(sys.modules["torch"].cuda.current_stream(tensor.device).cuda_stream) if on_gpu else 0


def view_of(tensor: Any) -> _library.Tensor:
    """It shares the tensor's memory, and does not keep it alive."""
    dtype = _library.DataType(*_TYPES[type_name(tensor)], 1)
    if is_torch(tensor):
        if not (tensor.is_cuda or tensor.is_cpu):
            raise TypeError(f"no kernel takes a tensor on {tensor.device}")
        if tensor.is_neg():
            raise TypeError("the tensor is negated lazily; pass its resolve_neg()")
        data, strides = tensor.data_ptr(), tensor.stride()
        place = (_CUDA, tensor.device.index) if tensor.is_cuda else (_CPU, 0)
    else:
        data, place = tensor.ctypes.data, (_CPU, 0)
        strides = [-1 if stride % tensor.itemsize else stride // tensor.itemsize for stride in tensor.strides]
    extents = ctypes.c_int64 * tensor.ndim
    return _library.Tensor(data, *place, tensor.ndim, dtype, extents(*tensor.shape), extents(*strides), 0)


def is_read_only(tensor: Any) -> bool:
    return isinstance(tensor, np.ndarray) and not tensor.flags.writeable


def make_like(model: Any, form: _library.Form) -> Any:
    """An uninitialised tensor of the model's library, on its device."""
    name, shape, strides = _NAMES[form.dtype.code, form.dtype.bits], form.shape[: form.ndim], form.strides[: form.ndim]
    if is_torch(model):
        torch = sys.modules["torch"]
        return torch.empty_strided(shape, strides, dtype=getattr(torch, name), device=model.device)
    dtype = np.dtype(name)
    count = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    memory = np.empty((count if math.prod(shape) else 0) * dtype.itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT, [s * dtype.itemsize for s in strides])


def copy_of(tensor: Any) -> Any:
    return tensor.detach().clone() if is_torch(tensor) else tensor.copy()


def save(tensor: Any, path: Path) -> None:
    """A .npy file has no type for bfloat16 and float8, so they become float32, which loses nothing."""
    is_foreign = type_name(tensor).startswith(("bfloat", "float8"))
    if is_torch(tensor):
        np.save(path, (tensor.float() if is_foreign else tensor).detach().cpu().numpy())
    else:
        np.save(path, tensor.astype(np.float32) if is_foreign else tensor)
