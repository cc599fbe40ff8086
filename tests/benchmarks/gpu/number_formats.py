"""Float32 arrays to and from the bits of a tensor, also for the types that NumPy lacks."""

import numpy as np

STORAGE = {"float32": np.float32, "float16": np.float16, "bfloat16": np.uint16, "float8_e4m3fn": np.uint8}

_codes = np.arange(127)
_E4M3_SIZES = np.where(_codes < 8, _codes / 8 * 2.0**-6, (1 + _codes % 8 / 8) * 2.0 ** (_codes // 8 - 7))
_E4M3 = np.concatenate([_E4M3_SIZES, [np.nan], -_E4M3_SIZES, [np.nan]]).astype(np.float32)


def encode(values: np.ndarray, dtype: str) -> np.ndarray:
    """The nearest, for finite values."""
    values = np.ascontiguousarray(values, np.float32)
    if dtype == "bfloat16":
        return ((values.view(np.uint32) + 0x8000) >> 16).astype(np.uint16)
    if dtype == "float8_e4m3fn":
        middles = (_E4M3[:126] + _E4M3[1:127]) / 2
        return (np.searchsorted(middles, np.abs(values)) + 128 * np.signbit(values)).astype(np.uint8)
    return values.astype(STORAGE[dtype])


def decode(bits: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "bfloat16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return _E4M3[bits] if dtype == "float8_e4m3fn" else bits.astype(np.float32)
