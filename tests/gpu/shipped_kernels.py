"""Compares every shipped kernel with NumPy on the first GPU: shipped_kernels.py TUNE [--rehearse].

With --rehearse each cubin holds its PTX, which the stand-in driver needs.
"""

import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "search_spaces"))
from kernels_test import JOBS, ShippedKernels, cases_of  # noqa: E402


class OnGpu(ShippedKernels):
    def tune(self, *arguments):
        return super().tune(*arguments, *(["--debug", "source"] if "--rehearse" in sys.argv else []))

    def each_agrees_with_numpy(self):
        for job in JOBS:
            for case in cases_of(job.stem):
                with self.subTest(job.stem, **case.problem):
                    self.check_case(job.with_suffix(".py"), case, "cuda")
            print(f"ran {job.stem}", flush=True)


if __name__ == "__main__":
    OnGpu.program = sys.argv[1]
    sys.exit(0 if unittest.TextTestRunner().run(OnGpu("each_agrees_with_numpy")).wasSuccessful() else 1)
