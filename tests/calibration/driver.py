"""Runs a launch through the CUDA driver API: on a real libcuda.so.1, or on the stand-in, which holds the emulator."""

import ctypes
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np
from case import Launch, TensorMap

# From cuda.h.
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
CLUSTER_DIMENSION = 4
L2_PROMOTION_128B = 2
TENSOR_MAP_BYTES = 128


class LaunchAttribute(Structure):
    _fields_ = [("id", c_uint64), ("value", c_uint * 16)]


class LaunchConfig(Structure):
    _fields_ = [
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", POINTER(LaunchAttribute)),
        ("attribute_count", c_uint),
    ]


class DriverError(Exception):
    pass


def pointer_to(array: np.ndarray) -> c_void_p:
    assert array.flags.c_contiguous
    return c_void_p(array.ctypes.data)


class Driver:
    """The first GPU. A kernel's fault spoils the process, so each launch gets its own, and nothing is freed."""

    def __init__(self, library: str):
        self.library = ctypes.CDLL(library)
        self.copies: dict[int, tuple[np.ndarray, c_uint64]] = {}
        self.call("cuInit", 0)
        self.device, context = c_int(), c_void_p()
        self.call("cuDeviceGet", byref(self.device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), self.device)
        self.call("cuCtxSetCurrent", context)

    def call(self, function: str, *arguments) -> None:
        if result := getattr(self.library, function)(*arguments):
            name = c_char_p()
            self.library.cuGetErrorName(result, byref(name))
            raise DriverError(f"{function}: {name.value.decode() if name.value else result}")

    def capability(self) -> int:
        major, minor = c_int(), c_int()
        self.call("cuDeviceGetAttribute", byref(major), CAPABILITY_MAJOR, self.device)
        self.call("cuDeviceGetAttribute", byref(minor), CAPABILITY_MINOR, self.device)
        return 10 * major.value + minor.value

    def instructions_run(self) -> set[str]:
        """Only the stand-in knows."""
        self.library.stand_in_instructions.restype = c_char_p
        return set(self.library.stand_in_instructions().decode().split())

    def upload(self, array: np.ndarray) -> c_uint64:
        if id(array) not in self.copies:
            address = c_uint64()
            self.call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
            self.call("cuMemcpyHtoD_v2", address, pointer_to(array), c_size_t(array.nbytes))
            self.copies[id(array)] = array, address
        return self.copies[id(array)][1]

    def encode(self, tensor_map: TensorMap) -> np.ndarray:
        room = np.zeros(2 * TENSOR_MAP_BYTES, np.uint8)
        encoded = room[-room.ctypes.data % TENSOR_MAP_BYTES :][:TENSOR_MAP_BYTES]
        rank = len(tensor_map.shape)
        self.call(
            "cuTensorMapEncodeTiled",
            pointer_to(encoded),
            tensor_map.type,
            rank,
            self.upload(tensor_map.array),
            (c_uint64 * rank)(*tensor_map.shape),
            (c_uint64 * rank)(*tensor_map.strides),
            (c_uint * rank)(*tensor_map.box),
            (c_uint * rank)(*[1] * rank),
            0,
            tensor_map.swizzle,
            L2_PROMOTION_128B,
            int(tensor_map.fills_with_nan),
        )
        return encoded

    def bytes_of(self, param) -> np.ndarray:
        if isinstance(param, TensorMap):
            return self.encode(param)
        return np.array(np.uint64(self.upload(param).value) if isinstance(param, np.ndarray) else param)

    def run(self, launch: Launch) -> None:
        """Leaves the results in the launch's arrays."""
        module, function = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), launch.ptx.encode())
        self.call("cuModuleGetFunction", byref(function), module, launch.kernel.encode())
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch.shared_bytes)

        config = LaunchConfig(launch.grid, launch.block, launch.shared_bytes)
        if launch.cluster:
            config.attributes = ctypes.pointer(LaunchAttribute(CLUSTER_DIMENSION, launch.cluster))
            config.attribute_count = 1
        params = [self.bytes_of(param) for param in launch.params]
        self.call("cuLaunchKernelEx", byref(config), function, (c_void_p * len(params))(*map(pointer_to, params)), None)
        self.call("cuStreamSynchronize", None)
        for array, address in self.copies.values():
            self.call("cuMemcpyDtoH_v2", pointer_to(array), address, c_size_t(array.nbytes))
