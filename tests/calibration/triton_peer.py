"""Compiles a Triton kernel with no GPU, and lays out its launch as Triton's own launcher does."""

from dataclasses import dataclass

import numpy as np
import triton
from case import Launch, TensorMap
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST
from triton.compiler import ASTSource
from triton.experimental.gluon._runtime import GluonASTSource

# A driver for CUDA 13.0 reads no newer PTX than 9.0, and Triton's ptxas for older chips none newer than 8.8.
OPTIONS = {"ptx_version": 88, "enable_fp_fusion": True}
TYPE_NAMES = {
    "float64": "fp64",
    "float32": "fp32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
    "int64": "i64",
    "int32": "i32",
    "int16": "i16",
    "int8": "i8",
    "uint32": "u32",
    "uint8": "u8",
}


@dataclass
class Descriptor:
    """A host-side tensor descriptor."""

    array: np.ndarray
    block: list[int]
    fills_with_nan: bool = False


def type_name(argument) -> str:
    if isinstance(argument, Descriptor):
        return f"tensordesc<{TYPE_NAMES[argument.array.dtype.name]}{argument.block}>"
    if isinstance(argument, np.ndarray):
        return "*" + TYPE_NAMES[argument.dtype.name]
    return "i32" if isinstance(argument, int) else "fp32"


def is_aligned(argument) -> bool:
    return isinstance(argument, np.ndarray) or (isinstance(argument, int) and argument % 16 == 0)


def descriptor_params(descriptor: Descriptor, metadata: dict) -> list:
    array = descriptor.array
    tensor_map = TensorMap(
        array,
        type=TMA_DTYPE_DEVICE_TO_HOST[metadata["elem_type"]],
        shape=list(array.shape[::-1]),
        strides=list(array.strides[-2::-1]),
        box=list(metadata["block_size"][::-1]),
        swizzle=metadata["swizzle"],
        fills_with_nan=descriptor.fills_with_nan,
    )
    return [tensor_map, *map(np.int32, array.shape), *(np.int64(step // array.itemsize) for step in array.strides)]


def compile_kernel(kernel, chip: int, arguments: list, constants: dict, **options):
    signature = dict(zip(kernel.arg_names, map(type_name, arguments), strict=False))
    signature |= dict.fromkeys(constants, "constexpr")
    hints = {(i,): [["tt.divisibility", 16]] for i, argument in enumerate(arguments) if is_aligned(argument)}
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, signature, constants, hints)
    return triton.compile(source, target=GPUTarget("cuda", chip, 32), options=options | OPTIONS)


def launch(kernel, chip: int, grid: tuple[int, ...], arguments: list, constants: dict, **options) -> Launch:
    compiled = compile_kernel(kernel, chip, arguments, constants, **options)
    metadata = compiled.metadata
    assert metadata.global_scratch_size == 0 and metadata.profile_scratch_size == 0

    descriptors = iter(metadata.tensordesc_meta or [])
    params = []
    for argument in arguments:
        if isinstance(argument, Descriptor):
            params += descriptor_params(argument, next(descriptors))
        elif isinstance(argument, np.ndarray):
            params.append(argument)
        else:
            params.append(np.int32(argument) if isinstance(argument, int) else np.float32(argument))
    params += [np.uint64(0), np.uint64(0)]  # The two scratch buffers.

    x, y, z = (*grid, 1, 1)[:3]
    return Launch(
        compiled.asm["ptx"],
        metadata.name,
        grid=(x * metadata.num_ctas, y, z),
        block=(32 * metadata.num_warps, 1, 1),
        shared_bytes=metadata.shared,
        params=params,
        cluster=(metadata.num_ctas, 1, 1) if metadata.num_ctas > 1 else None,
    )
