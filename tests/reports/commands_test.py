"""Runs bench, report, reproduce and compare as a user would: commands_test.py TUNE [STAND_INS]."""

import csv
import html
import json
import re
import shutil
import sqlite3
import sys
import unittest
from pathlib import Path

import numpy as np
from workshop import NASTY, PRODUCT, ROOT, Workshop

STAND_INS = sys.argv.pop(1) if len(sys.argv) > 1 and Path(sys.argv[1]).is_dir() else None
COMPARE = Path("/usr/share/benchmark/compare.py")
QUICK = "--benchmark_repetitions=3"
ROW_SUMS = ["scale.py:row_sums", "--set", "rows=8", "--set", "columns=24"]
TRANSPOSED = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[-1])
def batch(n=32, gain=1, dtype="float32"):
    @T.prim_func
    def main(A: T.Tensor((2, n, n), dtype), B: T.Tensor((2, n, n), dtype), C: T.Tensor((2, n, n), dtype)):
        with T.Kernel(2, threads=32) as b:
            left, right = T.alloc_shared((n, n), dtype), T.alloc_shared((n, n), dtype)
            total = T.alloc_fragment((n, n), "float32")
            T.clear(total)
            T.copy(A[b, :, :], left)
            T.copy(B[b, :, :], right)
            T.gemm(left, right, total, transpose_B=True)
            for i, j in T.Parallel(n, n):
                C[b, i, j] = total[i, j] * gain
    return main
"""
STEPS = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[-1])
def steps():
    @T.prim_func
    def main(L: T.Tensor((1,), "int32"), X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        with T.Kernel(1, threads=32):
            count = L[0]
            for step in T.serial(count):
                for i in T.Parallel(64):
                    Y[i] = X[i] * step
    return main
"""


class Bench(Workshop):
    def test_a_gemm_meets_the_blas_and_google_benchmark_saves_each_round(self):
        winner = self.json(*PRODUCT)["results"][0]["best"]["config"]
        result = self.json("bench", *PRODUCT, QUICK, "--benchmark_out=out.json")["results"][0]
        self.assertEqual(result["config"], winner)
        self.assertRegex(result["baseline"]["name"], "OpenBLAS|oneDNN|MKL")
        ratios = np.divide(result["baseline"]["rounds_us"], result["rounds_us"])
        self.assertAlmostEqual(result["speedup"], np.median(ratios))
        rows = json.loads((self.folder / "out.json").read_text())["benchmarks"]
        for name, side in [("tilewright", result), ("baseline", result["baseline"])]:
            times = [row["real_time"] for row in rows if f"/{name}/" in row["name"] and row["run_type"] == "iteration"]
            np.testing.assert_allclose(times, side["rounds_us"], rtol=1e-6)
        reported = self.json("report")["problems"][0]
        self.assertAlmostEqual(reported["bench"]["baseline"]["speedup"] / result["speedup"], 1, places=3)
        self.assertEqual(reported["roofline"]["operations"], 2 * 40 * 24 * 35)
        self.assertEqual(reported["roofline"]["bytes"], 4 * (40 * 35 + 35 * 24 + 40 * 24))
        if COMPARE.exists():
            shown = self.run_here(
                [sys.executable, COMPARE, "--no-color", "filters", "out.json", "baseline", "tilewright"]
            )
            self.assertIn("[baseline vs. tilewright]", shown.stdout)

    def test_the_outputs_decide_which_product_it_is_and_whether_it_is_one(self):
        self.write("batch.py", TRANSPOSED)
        self.tune(
            self.write(
                "job.json", {"kernel": "batch.py", "problems": [{}, {"gain": 2}], "space": {}, "baseline": "blas"}
            )
        )
        right, scaled = self.json("bench", "job.json", QUICK, status=1)["results"]
        self.assertIsNotNone(right["speedup"])
        self.assertIn("is not the kernel's output", scaled["baseline"]["error"])
        self.assertEqual(
            len(self.json("bench", "job.json", QUICK, "--benchmark_filter", "batch/tilewright")["results"]), 1
        )
        self.environment["TILEWRIGHT_BLAS"] = "libmissing.so"
        self.assertIn("there is no BLAS", self.tune("bench", "job.json", QUICK, status=1).stdout)

    def test_a_copy_or_another_kernel_may_be_the_baseline(self):
        scale = ["scale.py:scale", "--set", "n=1000", "--space", "block=16"]
        self.tune(*scale)
        self.assertIn("copy", self.json("bench", *scale, QUICK)["results"][0]["baseline"]["name"])
        job = {
            "kernel": "scale.py:scale",
            "problems": [{"n": 1000}],
            "baseline": {"kernel": "scale.py:scale", "config": {"block": 4}},
        }
        self.assertEqual(
            self.json("bench", self.write("job.json", job), QUICK)["results"][0]["baseline"]["name"], "scale (block=4)"
        )
        self.write("other.py", (self.folder / "scale.py").read_text().replace("GAIN = 3.0", "GAIN = 2.0"))
        self.assertIn(
            "'Y' is wrong", self.tune("bench", *scale, QUICK, "--baseline", "other.py:scale", status=1).stdout
        )

    def test_bad_input_and_a_miss_say_why(self):
        self.assertIn("run tune first", self.tune("bench", *PRODUCT, status=1).stderr)
        self.tune(*PRODUCT, "--budget", "1")
        self.assertIn("no winner", self.tune("bench", *PRODUCT, "--set", "M=8", status=1).stderr)
        for flag, cause in [
            ("--baseline=blass", "did you mean 'blas'"),
            ("--baseline=gone.py", "gone.py"),
            ("--benchmark_filter=nothing", "selects nothing"),
            ("--benchmark_repetitions=0", "--benchmark_repetitions"),
            ("--benchmark_out=no/such/folder", "cannot write"),
            ("--benchmark_format=xml", "json or console"),
            ("--benchmark_out=tilewright.db", "overwrite the store"),
            ("--benchmark_filter=(", "regular expression"),
            ("--benchmark_typo=1", "no flag --benchmark_typo"),
        ]:
            self.assertIn(cause, self.tune("bench", *PRODUCT, flag, status=2).stderr)

    @unittest.skipUnless(STAND_INS, "built without cuBLASLt")
    def test_on_a_gpu_the_fastest_algorithm_of_cublaslt_is_the_baseline(self):
        self.environment["LD_LIBRARY_PATH"] = STAND_INS
        self.device = ["--device", "cuda"]
        self.write("batch.py", TRANSPOSED)
        kernel = ["batch.py", "--space", "none", "--debug", "source", "--set", "dtype=float16"]
        self.tune(*kernel)
        result = self.json("bench", *kernel, QUICK)["results"][0]
        self.assertEqual(result["baseline"]["name"], "cuBLASLt 13.0.2")
        # Its made-up times are those of one block for the best algorithm, and of four for the others. Ours has two.
        self.assertEqual(result["speedup"], 0.5)
        self.assertIn("copy", self.json("bench", *kernel, QUICK, "--baseline=copy")["results"][0]["baseline"]["name"])
        reported = self.json("report")["problems"][0]
        self.assertGreater(reported["winner"]["resources"]["registers"], 0)
        with sqlite3.connect(self.folder / "tilewright.db") as store:
            peaks = {name for (name,) in store.execute("SELECT name FROM peaks")}
        self.assertEqual(peaks, {"memory", "cache", "vector", "float16", "tf32", "float8", "int8"})


class Report(Workshop):
    def test_the_same_store_gives_the_same_bytes_and_the_winner_of_best(self):
        self.tune(*PRODUCT)
        shutil.copy(self.folder / "tilewright.db", self.folder / "copy.db")
        best = self.json("best", *PRODUCT)
        self.assertEqual(self.json("report")["problems"][0]["winner"]["config"], best["config"])
        self.tune(*PRODUCT)
        (self.folder / "product.py").unlink()
        for ending in ["html", "md", "csv", "json", "t4.json"]:
            self.tune("report", "-o", f"a.{ending}")
            self.tune("report", "-o", f"b.{ending}", "--db", "copy.db")
            self.assertEqual((self.folder / f"a.{ending}").read_bytes(), (self.folder / f"b.{ending}").read_bytes())

    def test_each_failure_has_a_command_that_repeats_it(self):
        self.write(
            "job.json",
            {
                "kernel": "scale.py:row_sums",
                "problems": [{"rows": 8, "columns": 24}],
                "space": {"step": [4, 5, 0]},
                "atol": 0.001,
            },
        )
        self.tune("job.json")
        self.tune(*ROW_SUMS, "--set", "rows=4", "--space", "step=4,5")
        self.tune(*PRODUCT, "--space", "tile=16", "--space", "depth=16", "--space", "b_depth=0,8")
        self.tune_nasty()
        failures = [failure for problem in self.json("report")["problems"] for failure in problem["failures"]]
        self.assertEqual(
            [failure["status"] for failure in failures], ["wrong", "pruned", "wrong", "compile_error", "pruned"]
        )
        for failure in failures:
            again = self.run_here(["sh", "-c", failure["command"]], status=None)
            self.assertNotEqual(again.returncode, 0)
            self.assertIn(failure["message"].splitlines()[0], again.stdout + again.stderr)
        self.assertFalse((self.folder / "pwned").exists())

    def test_text_stays_text_in_csv(self):
        self.tune_nasty()
        self.tune("report", "-o", "report.csv")
        with (self.folder / "report.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual({row["problem.label"] for row in rows}, {"'" + NASTY})
        self.assertEqual({row["config.note"] for row in rows}, {"'" + NASTY, "'-"})
        self.assertEqual([row["winner"] for row in rows].count("true"), 1)
        self.assertEqual([row["status"] for row in rows], ["pruned"] * 2 + ["ok"] * 4)

    @unittest.skipUnless(shutil.which("cmark-gfm"), "needs cmark-gfm")
    def test_text_stays_text_in_markdown(self):
        self.tune_nasty()
        self.tune("report", "-o", "report.md")
        page = self.run_here(["cmark-gfm", "--unsafe", "-e", "table", "-e", "strikethrough", "report.md"]).stdout
        tags = set(re.findall(r"<([!\w]+)", page))
        self.assertLessEqual(
            tags,
            {
                "h1",
                "h2",
                "p",
                "table",
                "thead",
                "tbody",
                "tr",
                "th",
                "td",
                "strong",
                "pre",
                "code",
                "details",
                "summary",
            },
        )
        cells = [html.unescape(cell) for cell in re.findall(r"<td>(.*)</td>", page)]
        self.assertEqual(cells[0], f"nasty label={json.dumps(NASTY)}")
        self.assertEqual(cells[4], "not measured")

    def test_t4_has_what_its_schema_asks_and_replay_reads_it(self):
        best = self.json(*ROW_SUMS, "--space", "step=4,8,5,0")["results"][0]["best"]
        self.tune("report", "-o", "space.t4.json")
        document = json.loads((self.folder / "space.t4.json").read_text())
        self.assertEqual(document["schema_version"], "1.0.0")
        by_step = {result["configuration"]["step"]: result for result in document["results"]}
        found = {step: (result["invalidity"], result["correctness"]) for step, result in by_step.items()}
        self.assertEqual(found, {4: ("correct", 1), 8: ("correct", 1), 5: ("correctness", 0), 0: ("constraints", 0)})
        winner = by_step[best["config"]["step"]]
        self.assertAlmostEqual(winner["measurements"][0]["value"] * 1e3 / best["time_us"], 1, places=3)
        self.assertGreater(len(winner["times"]["runtimes"]), 5)
        self.assertEqual(self.json("replay", "space.t4.json", "--budget", "4", "--seeds", "1")["score"], 1)

    def test_no_store_and_no_winner_are_explained(self):
        self.assertIn("no trials", self.tune("report").stdout)
        self.assertFalse((self.folder / "tilewright.db").exists())
        self.tune("scale.py:scale", "--set", "n=100", "--space", "block=128,256", status=1)
        text = self.tune("report").stdout
        for part in ["none of 2 configs passed", "the block is too large", "--space block=128"]:
            self.assertIn(part, text)
        self.assertEqual(self.json("report", "--set", "n=5")["problems"], [])
        self.assertIn(
            "overwrite the store", self.tune("report", "-o", "tilewright.db", "--format", "csv", status=2).stderr
        )
        job = self.write("job.json", {"kernel": "scale.py"})
        self.assertIn("overwrite the job", self.tune("report", "-o", job, status=2).stderr)
        self.assertIn("cannot tell a format", self.tune("report", "-o", "report.pdf", status=2).stderr)
        self.tune("report", "-o", "report.json")
        self.assertTrue(self.json("reproduce", "report.json")["holds"])


class Reproduce(Workshop):
    def test_a_report_is_enough_and_a_false_figure_does_not_hold(self):
        self.write("kernels/helpers/gain.py", "GAIN = 3.0\n")
        self.write(
            "kernels/scale.py",
            (self.folder / "scale.py").read_text().replace("GAIN = 3.0", "from helpers.gain import GAIN"),
        )
        values = np.arange(100_000, dtype=np.float32)
        np.save(self.folder / "kernels/x.npy", values)
        np.save(self.folder / "kernels/y.npy", 3 * values)
        job = {
            "kernel": "scale.py:scale",
            "problems": [{"n": len(values)}],
            "space": {"block": [16, 32]},
            "baseline": {"kernel": "scale.py:scale", "config": {"block": 4}},
        }
        self.tune(self.write("kernels/job.json", {**job, "inputs": {"X": "x.npy"}, "expected": {"Y": "y.npy"}}))
        self.tune("bench", "kernels/job.json", QUICK)
        report = self.json("report")
        shutil.rmtree(self.folder / "kernels")
        report["environments"][0]["toolchain"] = "an older one"
        report["problems"][0]["winner"]["rounds_us"] = [1e7, 1.01e7, 1.02e7]
        self.write("report.json", report)
        result = self.json("reproduce", "report.json", "--retune", "--threshold", "2000%", status=1)["results"][0]
        self.assertEqual(
            [(one["name"], one["reported"]) for one in result["differences"]], [("toolchain", "an older one")]
        )
        holds = {figure["name"]: figure["holds"] for figure in result["figures"]}
        self.assertFalse(holds["the winner's time"])
        for name in ["its time in tune bench", "speed against the baseline", "a new search's winner against it"]:
            self.assertTrue(holds[name])

        report["problems"][0]["manifest"]["files"][0]["name"] = "../escaped.py"
        self.assertIn("outside its folder", self.tune("reproduce", self.write("report.json", report), status=2).stderr)

    def test_a_file_that_is_no_whole_report_is_refused(self):
        for contents, cause in [
            ("<!DOCTYPE html>", "is not a JSON report"),
            ("[" * 100_000, "nested"),
            ({"kernel": "a.py"}, "is not a Tilewright report"),
            ({"format": "tilewright-report", "version": 2}, "newer Tilewright"),
            ({"format": "tilewright-report", "version": 1, "problems": [{}]}, "is damaged"),
        ]:
            self.assertIn(cause, self.tune("reproduce", self.write("report.json", contents), status=2).stderr)


class Compare(Workshop):
    @unittest.skipUnless(STAND_INS, "built without cuBLASLt")
    def test_an_edit_that_slows_a_kernel_fails_the_gate(self):
        """On the stand-in, a time is a count of blocks, so nothing here rests on a clock."""
        self.environment["LD_LIBRARY_PATH"] = STAND_INS
        self.device = ["--device", "cuda"]
        source = (ROOT / "tests/tuner/kernels/scale.py").read_text()
        for store, block, sizes in [("old.db", 22, [220, 22]), ("new.db", 20, [220, 20])]:
            self.write("scale.py", source.replace("block: int = 16", f"block: int = {block}"))
            job = {"kernel": "scale.py:scale", "problems": [{"n": n} for n in sizes], "space": {}}
            self.tune(self.write("job.json", job), "--debug", "source", "--db", store)
        comparison = self.json("compare", "old.db", "new.db", status=1)
        (change,) = comparison["results"]
        self.assertEqual((change["verdict"], change["edited"]), ("slower", True))
        self.assertAlmostEqual(change["change"], 0.1)
        self.assertEqual(
            [[one["problem"] for one in comparison[side]] for side in ["only_old", "only_new"]],
            [[{"n": 22}], [{"n": 20}]],
        )
        self.assertIn("1 same", self.tune("compare", "old.db", "new.db", "--threshold", "15%").stdout)
        self.assertIn("1 faster", self.tune("compare", "new.db", "old.db").stdout)

    def test_times_on_other_data_are_not_mixed_and_their_work_is_not_guessed(self):
        self.write("steps.py", STEPS)
        few, many = (["steps.py", "--space", "none", "--input", f'L={{"constant": {n}}}'] for n in [2, 50])
        self.tune(*few, "--db", "old.db")
        self.tune(*many)
        self.assertIn("not stored", self.tune("bench", *few, QUICK).stderr)
        reported = self.json("report")["problems"][0]
        self.assertIsNone(reported["bench"])
        self.assertIn("depends on its data", reported["roofline"]["text"])
        self.assertEqual(self.json("compare", "old.db", "tilewright.db")["results"][0]["why"], "the inputs differ")
        self.tune("compare", "old.db", "old.db", "--kernel", "typo", status=2)

    def test_a_missing_store_is_bad_input(self):
        self.assertIn("0.5% or 50%", self.tune("compare", "a.db", "b.db", "--threshold=0.5", status=2).stderr)
        self.assertIn("there is no store old.db", self.tune("compare", "old.db", "new.db", status=2).stderr)
        self.assertIn("two stores", self.tune("compare", "old.db", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
