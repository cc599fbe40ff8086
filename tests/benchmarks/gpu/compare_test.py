"""Holds contests on the stand-ins for the driver and cuBLASLt: compare_test.py TUNE TOOLS, as for compare.py."""

import contextlib
import io
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

import contests
import numpy as np
import peers
from arena import Arena, ArenaError
from compare import Tuner, run_step
from contests import Contest, Step
from number_formats import decode, encode
from race import Entrant, WrongOutput, check


class Contests(unittest.TestCase):
    tune = tools = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.tuner = Tuner(self.tune, self.tools, Path(folder.name), rehearses=True)
        self.arena = Arena(self.tools / "libbench_arena.so", 0)
        self.addCleanup(self.arena.close)
        self.enterContext(mock.patch.object(peers, "pytorch", side_effect=peers.Missing("it is not here")))

    def report(self, step, succeeds=True):
        with contextlib.redirect_stdout(io.StringIO()) as text:
            is_held = run_step(self.arena, self.tuner, "test", step)
        self.assertEqual(is_held, succeeds, text.getvalue())
        return text.getvalue()

    def test_a_ratio_is_the_fastest_algorithms_time_over_ours_and_a_missing_peer_is_skipped(self):
        # On the stand-in's clock, the best algorithm takes as long as one block. Split in 4, ours has 4 blocks, and
        # then 8 that take half as long from a warm cache.
        def contest(jobs, **problem):
            return Contest("", jobs, problem, 0, lambda *some, **more: contests.gemm(*some, **more, with_triton=True))

        one = contest(["gemm_split_k", "gemm"], M=8, N=24, K=32, dtype="float16")
        other = contest(["gemm_split_k"], M=8, N=16, K=40, dtype="bfloat16")
        text = self.report(Step([one, other], {"cuBLASLt": 1, "Triton": 1}))
        self.assertIn("cuBLASLt's proposal 2", text)
        self.assertRegex(text, rf"to cuBLASLt +target 1.00: {(1 * 1 / 8) ** 0.5:.3f} rehearsed")
        self.assertRegex(text, r"to Triton +target 1.00: skipped")
        self.assertIn("Triton: skipped, as it is not here", text)

    def test_both_sides_scale_float8_alike(self):
        problem = dict(M=8, N=256, K=256)
        stage = lambda *some, **more: contests.gemm_fp8(*some, **more, is_scaled=True)  # noqa: E731
        self.assertIn("cuBLASLt: 250.0 made-up us", self.report(Step([Contest("", ["gemm_fp8"], problem, 0, stage)])))

    def test_a_wrong_output_gives_no_ratio(self):
        def stage(*some, **more):
            right = contests.gemm(*some, **more)
            return replace(right, answer=lambda rows: 1.1 * right.answer(rows))

        contest = Contest("", ["gemm"], dict(M=8, N=16, K=16, dtype="float16"), 0, stage, {"cuBLASLt": 1})
        self.assertRegex(self.report(Step([contest]), succeeds=False), r"differs from NumPy.*\n.*target 1.00: FAILED")

    def test_work_that_does_nothing_is_neither_right_nor_timed(self):
        stage = contests.gemm(self.arena, np.random.default_rng(0), 8, 16, 16, "float16")
        idle = Entrant("idle", lambda: None)
        with self.assertRaisesRegex(WrongOutput, "idle differs"):
            check(self.arena, stage.output, stage.answer, [stage.peers["cuBLASLt"]()[0], idle])
        with self.assertRaisesRegex(ArenaError, "no kernel"):
            self.arena.time(idle.work, 1)
        with self.assertRaises(ZeroDivisionError):
            self.arena.time(lambda: 1 / 0, 1)

    def test_narrow_floats_round_to_the_nearest(self):
        values = np.array([1, -448, 0.3, 2**-9, 1000])
        self.assertEqual(encode(values, "float8_e4m3fn").tolist(), [0x38, 0xFE, 0x2A, 0x01, 0x7E])
        self.assertEqual(decode(encode(values, "bfloat16"), "bfloat16").tolist(), [1, -448, 0.30078125, 2**-9, 1000])


if __name__ == "__main__":
    Contests.tune, Contests.tools = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
    unittest.main()
