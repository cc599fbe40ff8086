"""The peers' entrants. Each function raises Missing if its peer cannot take part."""

import importlib
import warnings
from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

from arena import Arena, ArenaError, Tensor
from race import Entrant

# Rows, columns, step, warps and stages.
TRITON_TILES = [
    (128, 256, 64, 8, 3),
    (128, 256, 64, 8, 4),
    (256, 128, 64, 8, 4),
    (128, 128, 128, 8, 3),
    (128, 128, 64, 4, 5),
    (64, 256, 64, 4, 4),
    (64, 128, 128, 4, 4),
    (64, 64, 128, 4, 6),
    (64, 32, 256, 4, 4),
    (16, 128, 128, 4, 5),
    (16, 64, 256, 4, 5),
    (16, 32, 256, 4, 6),
]


class Missing(Exception):
    pass


def imported(name: str):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Missing(str(error)) from error


def pytorch():
    torch = imported("torch")
    if not torch.cuda.is_available():
        raise Missing("PyTorch finds no GPU")
    return torch


def start(ordinal: int) -> str:
    """Says what is there. Call it before an Arena opens, so that the process uses PyTorch's copies of the libraries."""
    try:
        pytorch().cuda.set_device(ordinal)
        return f"PyTorch {pytorch().__version__}, Triton {imported('triton').__version__}"
    except Missing as missing:
        return str(missing)


def view(tensor: Tensor):
    """The same memory as PyTorch's tensor."""
    torch = pytorch()
    memory = dict(shape=(tensor.bits.nbytes,), typestr="|u1", data=(tensor.address, False), version=2)
    whole = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=memory), device="cuda")
    assert whole.data_ptr() == tensor.address, "PyTorch made a copy"
    return whole.view(getattr(torch, tensor.dtype)).view(tensor.shape)


def those_that_run(entrants: Sequence[Entrant]) -> list[Entrant]:
    """A peer may refuse a variant in any way. A fault on the GPU is not hidden, as it spoils every later call."""
    running = []
    for entrant in entrants:
        try:
            with warnings.catch_warnings(action="ignore"):
                entrant.work()
            running.append(entrant)
        except Exception as error:
            print(f"  left out {entrant.name}: {(str(error) or repr(error)).strip().splitlines()[-1]}")
    if not running:
        raise Missing("none of its variants runs")
    return running


def cublaslt(arena: Arena, a: Tensor, b: Tensor, c: Tensor, scales: Sequence[Tensor] = ()) -> list[Entrant]:
    try:
        launches = arena.products(a, b, c, scales)
    except ArenaError as error:
        if "cannot load" not in str(error):
            raise
        raise Missing(str(error).splitlines()[0]) from error
    return those_that_run([Entrant(f"cuBLASLt's proposal {rank}", work) for rank, work in enumerate(launches, 1)])


def triton_gemm(*matrices: Tensor) -> list[Entrant]:
    a, b, c = map(view, matrices)
    kernels, describe = imported("triton_kernels"), imported("triton.tools.tensor_descriptor").TensorDescriptor
    (height, width), depth = c.shape, a.shape[1]
    imported("triton").set_allocator(lambda size, _alignment, _stream: a.new_empty(size, dtype=pytorch().uint8))
    processors = pytorch().cuda.get_device_properties(a.device).multi_processor_count
    entrants = []
    for rows, columns, step, warps, stages in TRITON_TILES:
        if width % columns or depth % step or rows > max(2 * height, 64) or (rows == 16 and height > 256):
            continue
        tiles = -(-height // rows) * (width // columns)
        blocks = [rows, step], [step, columns], [rows, columns]
        maps = [describe.from_tensor(matrix, block) for matrix, block in zip((a, b, c), blocks, strict=True)]
        variants = [
            ("pointers", kernels.pointer_gemm[(tiles,)], (a, b, c), dict(num_warps=warps)),
            ("descriptors", kernels.descriptor_gemm[(tiles,)], maps, dict(num_warps=warps)),
        ]
        if rows >= 128:
            persistent = kernels.persistent_gemm[(min(tiles, processors),)]
            variants.append(("persistent", persistent, (a, b, c), dict(SPECIALIZE=False, num_warps=warps)))
            variants.append(("specialised", persistent, (a, b, c), dict(SPECIALIZE=True, num_warps=4)))
        for name, kernel, operands, options in variants:
            tile = dict(ROWS=rows, COLUMNS=columns, STEP=step, num_stages=stages)
            work = partial(kernel, *operands, height, width, depth, **tile, **options)
            entrants.append(Entrant(f"Triton, {name}, {rows}x{columns}x{step}, {stages} stages", work))
    return those_that_run(entrants)


def attention(causal: bool, *tensors: Tensor) -> list[Entrant]:
    q, k, v, out = map(view, tensors)
    choice = imported("torch.nn.attention")
    attend = partial(pytorch().nn.functional.scaled_dot_product_attention, is_causal=causal)

    def by(backend: str):
        with choice.sdpa_kernel(getattr(choice.SDPBackend, backend)):
            return attend(q, k, v, enable_gqa=q.shape[1] != k.shape[1])

    return those_that_run(
        [
            Entrant(f"PyTorch's {name}", partial(by, name), deliver=lambda name=name: out.copy_(by(name)))
            for name in ("CUDNN_ATTENTION", "FLASH_ATTENTION", "EFFICIENT_ATTENTION")
        ]
    )


def copy(source: Tensor, target: Tensor) -> list[Entrant]:
    """By kernels, since the timer does not see the driver's copies."""
    torch = pytorch()
    x, y = (view(tensor).view(-1).view(torch.int32) for tensor in (source, target))

    def by_triton(run: int, warps: int) -> None:
        imported("triton_kernels").copy[(-(-len(x) // run),)](x, y, len(x), RUN=run, num_warps=warps)

    entrants = [Entrant("PyTorch's copy", partial(torch.bitwise_or, x, 0, out=y), copies=source)]
    for run, warps in (512, 4), (2048, 4), (4096, 8), (16384, 16):
        entrants.append(Entrant(f"Triton's copy of {run} words", partial(by_triton, run, warps), copies=source))
    return those_that_run(entrants)
