"""tune export, and what takes its files: export_test.py TUNE."""

import json
import shutil
import unittest

import numpy as np
from shipped import Shipping, kernels_or_all
from staged import ROOT, SPACES, TUNE, tilewright

GEMM = str(SPACES / "gemm.py")
SHAPE = dict(N=48, K=40, dtype="float32")
STRICT = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[-1])
def strict(N, block=8):
    assert N % block == 0
    @T.prim_func
    def main(X: T.Tensor((N,), "float32"), Y: T.Tensor((N,), "float32")):
        with T.Kernel(N // block, threads=32) as b:
            for i in T.Parallel(block):
                Y[b * block + i] = X[b * block + i] + 1
    return main
"""
DECLARED = """
import tilelang
import tilelang.language as T

@tilelang.jit
def declared(X, block=8):
    N = T.dynamic("N")
    X: T.Tensor((N,), "float32")
    Y = T.empty((N,), "float32")
    with T.Kernel(T.ceildiv(N, block), threads=32) as b:
        for i in T.Parallel(block):
            Y[b * block + i] = X[b * block + i] * N
    return Y
"""
SCALED = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[-1])
def scaled(M, N):
    scale = SCALE
    @T.prim_func
    def main(X: T.Tensor((M, N), "float32"), Y: T.Tensor((M, N), "float32")):
        with T.Kernel(M, threads=32) as m:
            for n in T.Parallel(N):
                Y[m, n] = X[m, n] * scale
    return main
"""


class Export(Shipping):
    def tune_gemms(self, *rows, **keys):
        problems = [dict(M=count, **SHAPE) for count in rows]
        job = {"kernel": GEMM, "problems": problems, "space": {"block_M": [16, 64]}} | keys
        return self.json(self.write("job.json", job))["results"]

    def catalog(self, name="kernels.twb"):
        return tilewright.Catalog(self.folder / name)

    def test_a_c_program_runs_a_bundle_with_no_compiler_and_no_kernel_file(self):
        shutil.copy(GEMM, self.folder)
        self.tune_gemms(64, kernel="gemm.py", dynamic={"M": [1, 512]})
        self.tune("export", "-o", "kernels.twb")
        (self.folder / "gemm.py").unlink()
        self.environment = {"PATH": ""}
        served = self.run_here([TUNE.parent / "tests/test_server", "kernels.twb"]).stdout
        self.assertEqual(served, "M=64: exact, right\nM=1: nearest, right\nM=99: nearest, right\n")

    def test_shipped_kernels_agree_with_numpy_at_sizes_that_were_not_tuned(self):
        for kernel in kernels_or_all("gemm", "attention", "gemm_split_k", "softmax"):
            with self.subTest(kernel):
                case, inputs, written, bundle = self.export_around(kernel)
                results = tilewright.Catalog(bundle)[kernel](*inputs.values(), **case.problem)
                results = dict(zip(written, results if isinstance(results, list) else [results], strict=True))
                for name, expected in case.outputs.items():
                    atol = case.tolerance * np.abs(expected).mean()
                    np.testing.assert_allclose(results[name], expected, case.tolerance, atol, err_msg=name)

    def test_a_size_that_the_kernel_declares_dynamic_needs_no_range(self):
        self.tune(self.write("declared.py", DECLARED), "--set", "N=40", "--space", "none")
        self.tune("export", "-o", "kernels.twb")
        x = np.arange(1001, dtype=np.float32)
        np.testing.assert_array_equal(self.catalog()["declared"](x), x * 1001)

    def test_a_size_that_python_treats_apart_never_gets_the_binary_of_the_others(self):
        for scale in [
            "{77: 5}.get(M, 1)",
            "{n: 5 for n in range(77, 2000, 100)}.get(M, 1)",
            "5 if (M, N) == (77, 8) else 1",
            "5 if 77 in [M, N] else 1",
            "1 + 4 * [77].count(M)",
            "5 if f'm{M}' == 'm77' else 1",
            "5 if '%d' % M == '77' else 1",
        ]:
            with self.subTest(scale):
                path = self.write("scaled.py", SCALED.replace("SCALE", scale))
                self.tune(path, "--set=M=16", "--set=N=8", "--dynamic=M=1,128")
                self.tune("export", "-o", "kernels.twb", status=None)
                self.assertEqual(self.catalog()["scaled"](np.ones((16, 8), np.float32))[0, 0], 1)
                self.assertRaises(tilewright.Miss, self.catalog()["scaled"], np.ones((77, 8), np.float32))

    def test_problems_that_differ_in_a_size_that_cannot_be_dynamic_each_get_the_other(self):
        path = self.write("scaled.py", SCALED.replace("SCALE", "float(N)"))
        for width in (8, 24):
            self.tune(path, "--set=M=16", f"--set=N={width}", "--dynamic=M=1,32", "--dynamic=N=1,32")
        with self.assertRaisesRegex(tilewright.Error, "a dynamic size got no binary"):
            tilewright.export(self.folder / "kernels.twb", db=self.folder / "tilewright.db", quiet=True)
        for width in (8, 24):
            self.assertEqual(self.catalog()["scaled"](np.ones((9, width), np.float32))[8, 0], width)

    def test_asserts_and_rules_decide_which_configs_serve_other_sizes(self):
        rule = ["--where", "N <= 1000 or block > 8"]
        self.tune(self.write("strict.py", STRICT), "--set", "N=96", "--space", "block=8,12", *rule)
        self.tune("export", "-o", "kernels.twb", "--dynamic", "N=1,4096")
        for name in ("tilewright.db", "kernels.twb"):
            strict = self.catalog(name)["strict"]
            self.assertEqual(strict.lookup(N=40).config, {"block": 8})
            self.assertEqual(strict.lookup(N=36).config, {"block": 12})
            self.assertRaises(tilewright.Miss, strict.lookup, N=97)
            self.assertRaises(tilewright.Miss, strict.lookup, N=1024)
        self.assertRaises(tilewright.Miss, strict, np.zeros(97, np.float32))
        np.testing.assert_array_equal(strict(np.zeros(48, np.float32)), np.ones(48))
        best = self.json("best", "strict.py", "--set", "N=36", "--nearest")
        self.assertEqual((best["match"], best["config"]), ("nearest", {"block": 12}))
        self.tune("best", "strict.py", "--set", "N=36", status=1)

    def test_logged_misses_are_the_next_job_and_a_reload_finds_them(self):
        self.tune_gemms(64)
        catalog = self.catalog("tilewright.db")
        catalog["gemm"].log_misses(self.folder / "misses.csv")
        self.assertEqual(catalog["gemm"].lookup(M=5, **SHAPE).match, "nearest")
        (tuned,) = self.json("job.json", "--problems", "misses.csv")["results"]
        catalog.reload()
        answer = catalog["gemm"].lookup(M=5, **SHAPE)
        self.assertEqual((answer.match, answer.config), ("exact", tuned["best"]["config"]))

    def test_a_merged_store_serves_nearest_answers(self):
        self.tune_gemms(64)
        self.run_here([TUNE, "merge", "all.db", "tilewright.db"])
        self.assertEqual(self.catalog("all.db")["gemm"].lookup(M=5, **SHAPE).match, "nearest")

    def test_a_store_of_an_earlier_release_opens_unchanged(self):
        old = (ROOT / "tests/results/version_2.sqlite").read_bytes()
        (self.folder / "old.db").write_bytes(old)
        self.assertGreater(len(self.catalog("old.db").contents()), 0)
        self.assertEqual((self.folder / "old.db").read_bytes(), old)

    def test_max_kernels_covers_all_problems_with_so_many_configs_and_states_the_slowdown(self):
        self.tune_gemms(2, space={"block_M": [8]})
        self.tune_gemms(500, space={"block_M": [256]})
        reply = self.json("export", "-o", "kernels.twb", "--max-kernels", "1")
        self.assertEqual((reply["configs"], len(reply["entries"])), (1, 2))
        self.assertEqual(reply["slowdown"]["worst"], max(entry["slowdown"] for entry in reply["entries"]))
        for rows in (2, 500):
            a, b = np.ones((rows, 40), np.float32), np.ones((40, 48), np.float32)
            np.testing.assert_array_equal(self.catalog()["gemm"](a, b), a @ b)

    def test_few_rows_get_a_binary_of_their_own_and_many_rows_do_not(self):
        rng = np.random.default_rng(0)
        binaries = {}
        for tuned in (1, 40):
            problem = dict(M=tuned, N=24, K=72, bm=64, bn=16, bk=64, ending="copy", flip_b=True)
            job = {"kernel": str(ROOT / "tests/compiler/lowering/epilogues.py"), "problems": [problem], "space": {}}
            self.tune(self.write("job.json", job | {"dynamic": {"M": [1, 512]}}), "--db", f"{tuned}.db")
            reply = self.json("export", "-o", "kernels.twb", "--db", f"{tuned}.db", "--max-kernels", "1")
            binaries[tuned] = reply["binaries"]
            for rows in (1, 2, 16, 17, 99):
                a, b = (rng.integers(-4, 5, (count, 72)).astype(np.float32) for count in (rows, 24))
                c = np.empty((rows, 24), np.float32)
                self.catalog()["product"](a, b, c, flip_b=True)
                np.testing.assert_array_equal(c, a @ b.T)
        self.assertEqual(binaries, {1: 2, 40: 1})

    def test_the_json_table_and_the_header_hold_the_winners(self):
        (tuned,) = self.tune_gemms(64)
        self.tune_nasty()
        self.tune("export", "-o", "table.json")
        entry = json.loads((self.folder / "table.json").read_text())["entries"][0]
        self.assertEqual((entry["config"], entry["time_us"]), (tuned["best"]["config"], tuned["best"]["time_us"]))
        self.tune("export", "-o", "table.h")
        block = tuned["best"]["config"]["block_M"]
        self.write(
            "use.cpp",
            f'#include "table.h"\nstatic_assert(tilewright_tuned::gemm::kEntries[0].config.block_M == {block});',
        )
        self.run_here(["c++", "-std=c++17", "-Wall", "-Werror", "-fsyntax-only", "use.cpp"])

    def test_a_winner_of_an_edited_kernel_is_left_out(self):
        path = self.write("strict.py", STRICT)
        self.tune(path, "--set", "N=96", "--space", "none")
        path.write_text(STRICT.replace("+ 1", "+ 2"))
        self.assertIn("tune", self.json("export", "-o", "kernels.twb", status=1)["left_out"][0])
        self.assertFalse((self.folder / "kernels.twb").exists())

    def test_bad_input_is_named(self):
        self.tune_gemms(64)
        for words, cause in [
            (["export", "-o", "tilewright.db"], "tilewright.db"),
            (["export", "-o", "k.twb", "--dynamic", "Q=1,9"], "'Q'"),
            (["export", "-o", "k.twb", "--dynamic", "M=9,1"], "M"),
            (["export", "-o", "k.twb", "--max-kernels", "0"], "--max-kernels"),
            (["job.json", "--dynamic", "dtype=1,9"], "cannot be dynamic"),
        ]:
            self.assertIn(cause, self.tune(*words, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
