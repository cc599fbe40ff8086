"""Exports a shipped kernel with sizes that differ from those it is then launched with."""

import json
import os
import re

from staged import SPACES, TUNE, Workshop

# isort: split
from cases import cases_of

# For each kernel, the sizes that are dynamic.
DYNAMIC = {
    "gemm": "M N K",
    "attention": "q_len kv_len",
    "gemm_split_k": "K",
    "softmax": "M",
    "gemm_fused": "M",
    "gemm_batched": "batch M",
    "gemm_grouped": "M",
    "gemm_int4": "M",
    "gemv": "M K",
    "attention_varlen": "tokens",
    "attention_backward": "q_len",
    "attention_paged": "pages",
    "rms_norm": "M",
    "layer_norm": "M",
    "conv2d": "batch",
    "transpose": "M N",
    "prefix_sum": "M N",
}


def kernels_or_all(*kernels):
    return list(DYNAMIC) if "TILEWRIGHT_TEST_ROUNDS" in os.environ else kernels


class Shipping(Workshop):
    def export_around(self, kernel, dynamic=None, **sizes):
        """Gives a case, its inputs in the kernel's order and types, and the bundle."""
        case = next(case for case in cases_of(kernel, **sizes) if case.problem["dtype"] != "bfloat16")
        dynamic = (dynamic or DYNAMIC[kernel]).split()
        job = {
            "kernel": str(SPACES / f"{kernel}.py"),
            "problems": [case.problem | {name: (case.problem[name] // 16 + 1) * 16 for name in dynamic}],
            "space": {name: [value] for name, value in case.config.items()},
            "inputs": json.loads(re.sub(r"(?m)^ *//.*", "", (SPACES / f"{kernel}.json").read_text())).get("inputs", {}),
            "dynamic": {name: [1, 2048] for name in dynamic},
        }
        path, db = self.write("job.json", job), ["--db", f"{kernel}.db"]
        self.tune(path, *db)
        self.tune("export", "-o", f"{kernel}.twb", *db)
        forms = json.loads(self.run_here([TUNE, "plan", path, "--json", *self.device[:2]]).stdout)["results"][0]
        inputs = {
            f["name"]: case.inputs[f["name"]].astype(f["dtype"], "C")
            for f in forms["tensors"]
            if f["name"] in case.inputs
        }
        written = [form["name"] for form in forms["tensors"] if form["role"] in ("output", "updated")]
        return case, inputs, written, self.folder / f"{kernel}.twb"
