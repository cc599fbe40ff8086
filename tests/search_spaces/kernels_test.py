"""Runs the shipped kernels as a user would: kernels_test.py TUNE [-k PATTERN], where TUNE is the program."""

import dataclasses
import itertools
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from cases import cases_of

os.environ["TILEWRIGHT_CACHE_MB"] = "0"  # Keeps out of the user's cache.

JOBS = sorted((Path(__file__).resolve().parents[2] / "search-spaces").glob("*.json"))

# The kernels that wgmma serves, at sizes whose rows TMA can load, wholly or in part, in 1, 2 and more iterations.
HOPPER_SIZES = {
    "gemm": [dict(N=136, K=K) for K in (24, 33, 40, 200)],
    "gemm_fused": [dict(N=72, K=88)],
    "gemm_split_k": [dict(N=72, K=136)],
    "gemm_int4": [dict(K=160), dict(K=152)],
} | {
    kernel: [{}]
    for kernel in "gemm_batched gemm_grouped gemm_fp8 conv2d attention attention_varlen attention_backward".split()
}
HOPPER_KNOBS = [
    {"compiler.warp_specialize": 0},
    {"compiler.overlap": 0, "compiler.cluster": 3, "compiler.unroll": 2},
    {"compiler.tma": 0, "compiler.raster": 2},
    {"num_stages": 1},
    {"block_M": 128, "threads": 256, "num_stages": 3},
]


def flags(name, values):
    return [word for key, value in values.items() for word in (name, f"{key}={value}")]


class ShippedKernels(unittest.TestCase):
    program = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def tune(self, *arguments):
        done = subprocess.run([self.program, *arguments, "--json"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return json.loads(done.stdout)

    def check_case(self, source, case, device):
        inputs = {name: self.folder / f"{name}.npy" for name in case.inputs}
        outputs = {name: self.folder / f"{name}.npy" for name in case.outputs}
        for name, path in inputs.items():
            np.save(path, case.inputs[name])
        arguments = flags("--set", case.problem | case.config) + flags("--input", inputs) + flags("--output", outputs)
        self.tune("exec", source, "--device", device, "--threads", "2", *arguments)
        for name, expected in case.outputs.items():
            atol = case.tolerance * np.abs(expected).mean()
            np.testing.assert_allclose(np.load(outputs[name]), expected, case.tolerance, atol, err_msg=name)

    def require(self, device):
        if device not in [one["name"] for one in self.tune("devices")["devices"]]:
            self.skipTest(f"this build has no {device}")

    def check_device(self, device):
        self.require(device)
        for job in JOBS:
            for case in cases_of(job.stem):
                with self.subTest(job.stem, **case.problem):
                    self.check_case(job.with_suffix(".py"), case, device)

    def test_each_agrees_with_numpy_on_the_reference(self):
        self.check_device("reference")

    def test_each_agrees_with_numpy_on_the_cpu(self):
        self.check_device("cpu")

    def test_each_agrees_with_numpy_on_the_emulator_of_sm_80(self):
        self.check_device("emulator:sm_80")

    def test_each_agrees_with_numpy_on_the_emulator_of_sm_90a(self):
        self.check_device("emulator:sm_90a")

    def test_each_agrees_with_numpy_across_the_knobs_for_hopper(self):
        """Each round gives each case the next knobs."""
        self.require("emulator:sm_90a")
        rounds = min(int(os.environ.get("TILEWRIGHT_TEST_ROUNDS", "1")), len(HOPPER_KNOBS))
        turns = itertools.cycle(HOPPER_KNOBS)
        for kernel, sizes in HOPPER_SIZES.items():
            for case in (cases_of(kernel, **size)[0] for size in sizes):
                for knobs in itertools.islice(turns, rounds):
                    with self.subTest(kernel, **case.problem, **knobs):
                        turned = dataclasses.replace(case, config=case.config | knobs)
                        self.check_case(JOBS[0].with_name(f"{kernel}.py"), turned, "emulator:sm_90a")

    def test_each_job_tunes_on_the_cpu_with_no_failure_or_warning(self):
        for job in JOBS:
            with self.subTest(job.stem):
                problem = flags("--set", cases_of(job.stem)[0].problem)
                options = ["--device", "cpu", "--threads", "1", "--budget", "2", "--db", self.folder / "store.db"]
                (result,) = self.tune(job, *options, *problem)["results"]
                self.assertEqual(result["counts"]["ok"], 2, result["failures"])
                self.assertIsNotNone(result["best"], result["verdict"])
                self.assertIsNone(result["warnings"])


if __name__ == "__main__":
    ShippedKernels.program = sys.argv.pop(1)
    unittest.main()
