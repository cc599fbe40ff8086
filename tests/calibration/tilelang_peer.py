"""Compiles a TileLang kernel with no GPU, and lays out its launch as TileLang's own launcher does."""

import no_torch  # noqa: F401

# isort: split
import numpy as np
import tilelang
from case import Launch, TensorMap
from tilelang.contrib import nvcc
from tvm.target import Target


def tensor_map(arguments: list, arrays: dict[str, np.ndarray]) -> TensorMap:
    _, _, element_type, rank, address, *rest = arguments
    numbers, rank = [int(number) for number in rest], int(rank)
    shape, strides, box, steps = (numbers[i * rank : (i + 1) * rank] for i in range(4))
    interleave, swizzle, _, fill = numbers[4 * rank :]
    assert steps == [1] * rank and not interleave
    return TensorMap(arrays[address.name], int(element_type), shape, strides[1:], box, swizzle, bool(fill))


def launch(function, target_name: str, arrays: dict[str, np.ndarray], pass_configs: dict | None = None) -> Launch:
    target = Target({"kind": "cuda", "arch": target_name})
    with tilelang.transform.PassContext(opt_level=3, config=pass_configs or {}), target:
        lowered = tilelang.lower(function, target)
    ptx = nvcc.compile_cuda(lowered.kernel_source, "ptx", [f"-arch={target_name}"], nvcc.default_compile_options())

    [(symbol, kernel)] = lowered.device_mod.functions.items()
    [host] = lowered.host_mod.functions.values()
    params = arrays | {v.name: tensor_map(a, arrays) for v, a in host.attrs.get("tma_descriptor_args", {}).items()}
    extents = kernel.attrs["thread_extent"]
    grid, block = (tuple(int(extents.get(f"{tag}.{axis}", 1)) for axis in "xyz") for tag in ("blockIdx", "threadIdx"))
    return Launch(
        bytes(ptx).decode(),
        symbol.name_hint,
        grid,
        block,
        shared_bytes=int(kernel.attrs.get("dyn_shared_memory_buf", 0)),
        params=[params[param.name] for param in kernel.params],
        cluster=tuple(map(int, kernel.attrs.get("cluster_dims", []))) or None,
    )
