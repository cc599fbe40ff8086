"""TileLang imports PyTorch, which takes gigabytes, and needs nothing of it to compile. This stands in for it."""

import sys
from unittest.mock import MagicMock

import tvm_ffi  # noqa: F401  It must look for PyTorch first, and find none.

torch = MagicMock(__version__="2.9.0", dtype=type("dtype", (), {}), Tensor=type("Tensor", (), {}))
torch.version.hip = None
for backend in (torch.cuda, torch.backends.mps, torch.mps, torch.npu):
    backend.is_available.return_value = False
sys.modules.update({"torch": torch, "torch.nn": torch.nn, "torch.nn.functional": torch.nn.functional})
