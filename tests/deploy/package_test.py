"""The Python package, on NumPy: package_test.py TUNE."""

import functools
import unittest

import numpy as np
from staged import SPACES, Workshop, tilewright

GEMM = SPACES / "gemm.py"
RANDOM = np.random.default_rng(0)


def operand(*shape):
    return RANDOM.integers(-3, 4, shape).astype(np.float32)


class Package(Workshop):
    def setUp(self):
        super().setUp()
        self.a, self.b, self.db = operand(33, 20), operand(20, 24), self.folder / "store.db"

    def tune_gemm(self, reference=np.matmul, **options):
        defaults = dict(problem={"dtype": np.float32}, space={"block_M": [16], "compiler.unroll": [2]})
        inputs = {"B": self.b, "A": self.a}
        return tilewright.tune(GEMM, inputs, reference, **defaults | options, threads=1, db=self.db, quiet=True)

    def test_it_tunes_on_the_users_tensors_and_best_gives_what_the_function_takes(self):
        result = self.tune_gemm()
        self.assertEqual(result.problem, dict(M=33, N=24, K=20, dtype="float32"))
        self.assertEqual(result.config, {"block_M": 16, "compiler.unroll": 2})
        self.assertEqual(result.details["checked"], "checked against expected outputs")
        best = functools.partial(tilewright.best, GEMM, db=self.db, N=24, K=np.int64(20))
        self.assertEqual(best(M=33, dtype="float32"), {"block_M": 16})
        self.assertEqual(best(M=500, dtype=self.a.dtype), {"block_M": 16})
        self.assertRaises(tilewright.Miss, best, M=500, dtype="float32", nearest=False)
        self.assertRaisesRegex(tilewright.Miss, "never tuned with dtype", best, M=33, dtype="int8")
        self.assertRaises(tilewright.OtherDevice, best, M=33, dtype="float32", threads=7)

    def test_a_kernel_that_disagrees_with_the_reference_has_no_winner(self):
        self.assertRaisesRegex(tilewright.Error, "1 wrong", self.tune_gemm, lambda a, b: a @ b + 1)

    def test_bad_input_is_named(self):
        self.assertRaisesRegex(tilewright.Error, "is float32, and the kernel takes float16", self.tune_gemm, problem={})
        self.assertRaisesRegex(tilewright.Error, "must return C", self.tune_gemm, lambda a, b: (a, b))
        self.assertRaisesRegex(tilewright.Error, "stratgy", self.tune_gemm, stratgy="random")
        self.assertRaisesRegex(tilewright.Error, "cannot read", tilewright.Catalog, self.folder / "none.twb")

    def test_a_decorated_function_names_its_file(self):
        path = self.folder / "product.py"
        names = {}
        exec(compile("def product(): pass", path, "exec"), names)
        decorated = functools.wraps(names["product"])(lambda: None)
        options = dict(threads=1, db=self.db)
        result = tilewright.tune(decorated, {"A": self.a, "B": self.b}, np.matmul, budget=1, quiet=True, **options)
        self.assertEqual(tilewright.best(decorated, M=33, N=24, K=20, **options), result.kwargs)
        path.write_text(path.read_text().replace("num_stages=2", "num_stages=3"))
        self.assertRaises(tilewright.Stale, tilewright.best, decorated, M=33, N=24, K=20, **options)

    def test_a_bundles_kernel_is_callable_with_no_copy(self):
        self.tune_gemm(dynamic={"M": [1, 64]})
        tilewright.export(self.folder / "kernels.twb", db=self.db, quiet=True)
        gemm = tilewright.Catalog(self.folder / "kernels.twb")["gemm"]
        self.b.flags.writeable = False
        np.testing.assert_array_equal(gemm(self.a[:7], self.b), self.a[:7] @ self.b)
        c = np.zeros((33, 24), np.float32)
        self.assertIs(gemm(self.a, self.b, c), c)
        np.testing.assert_array_equal(c, self.a @ self.b)

        c.flags.writeable = False
        self.assertRaisesRegex(tilewright.Error, "'C' is read-only", gemm, self.a, self.b, c)
        self.assertRaisesRegex(tilewright.Error, "'A' must have the strides", gemm, self.a[::2], self.b)
        self.assertRaisesRegex(tilewright.Miss, "no binary for", gemm, operand(65, 20), self.b)
        self.assertRaises(TypeError, gemm, [[1.0]], self.b)


if __name__ == "__main__":
    unittest.main()
