"""A user's PyTorch script, with the package installed.

model.py tune BUNDLE [DEVICE]   tunes a GEMM on its own tensors, and exports it
model.py serve BUNDLE [DEVICE]  runs it from the bundle, and on a GPU also in a graph
"""

import sys
import tempfile

import tilewright
import torch

command, bundle, device = [*sys.argv[1:], "cpu"][:3]
dtype = torch.float32 if device == "cpu" else torch.bfloat16


def operand(*shape):
    return torch.randint(-2, 3, shape).to(device, dtype)


weights = operand(40, 48)
if command == "tune":
    with tempfile.TemporaryDirectory() as folder:
        kernel, db = tilewright.search_spaces() / "gemm.py", f"{folder}/store.db"
        inputs = {"A": operand(64, 40), "B": weights}
        options = dict(problem={"dtype": dtype}, space={"block_M": [64, 128]}, dynamic={"M": [1, 512]}, db=db)
        result = tilewright.tune(kernel, inputs, torch.matmul, **options)
        assert result.details["checked"] == "checked against expected outputs"
        assert tilewright.best(kernel, db=db, device=device, M=64, N=48, K=40, dtype=dtype) == result.kwargs
        tilewright.export(bundle, db=db)
else:
    gemm = tilewright.Catalog(bundle).kernel("gemm", device=device)
    for rows in (64, 1, 99):
        tokens = operand(rows, 40)
        assert torch.equal(gemm(tokens, weights), tokens @ weights)
    output = torch.zeros(99, 48, dtype=dtype, device=device)
    assert gemm(tokens, torch.nn.Parameter(weights), output) is output
    assert torch.equal(output, tokens @ weights)
    if device != "cpu":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = gemm(tokens, weights)
        tokens.copy_(operand(99, 40))
        graph.replay()
        assert torch.equal(output, tokens @ weights)
print(f"{command}: right")
