"""Runs the kernels of kernels.py on each device, and compares with NumPy. Usage: features_test.py TUNE DEVICE..."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

os.environ["TILEWRIGHT_CACHE_MB"] = "0"  # Keeps out of the user's cache.

TUNE, *DEVICES = sys.argv[1:]
KERNELS = Path(__file__).with_name("kernels.py")


def small(*shape, dtype=np.float32):
    """Whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype(dtype)


def float8_values(fraction_bits):
    codes = np.arange(256)
    exponent, fraction = codes % 128 >> fraction_bits, codes % (1 << fraction_bits) / (1 << fraction_bits)
    bias = (64 >> fraction_bits) - 1
    values = np.where(exponent == 0, fraction * 2.0 ** (1 - bias), (1 + fraction) * 2.0 ** (exponent - bias))
    if fraction_bits == 3:
        values[codes % 128 == 127] = np.nan
    else:
        values[exponent == 31] = np.where(fraction[exponent == 31] == 0, np.inf, np.nan)
    return np.where(codes < 128, values, -values)


def nearest_code(sizes, x):
    """The place in `sizes` that is nearest to each magnitude, with ties to even places."""
    distance = np.abs(np.minimum(np.abs(x), sizes[-1])[..., None] - sizes)
    is_nearest = distance == distance.min(-1, keepdims=True)
    return (is_nearest * (2 - np.arange(len(sizes)) % 2)).argmax(-1)


def philox(seed, sequence, position):
    a, b, c, d = position // 4, 0, sequence, 0
    for step in range(10):
        first, second = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        keys = (seed + step * 0x9E3779B9) % 2**32, ((seed >> 32) + step * 0xBB67AE85) % 2**32
        a, b, c, d = second[0] ^ b ^ keys[0], second[1], first[0] ^ d ^ keys[1], first[1]
    return (a, b, c, d)[position % 4]


class Features(unittest.TestCase):
    def check(self, kernel, inputs, expected, rtol=0, **settings):
        with tempfile.TemporaryDirectory() as folder:
            command = [TUNE, "exec", f"{KERNELS}:{kernel}", "--pass-config=tw.verify_passes=True"]
            command += [f"--set={name}={value}" for name, value in settings.items()]
            command += [f"--output={name}={folder}/{name}.out.npy" for name in expected]
            for name, array in inputs.items():
                np.save(f"{folder}/{name}.npy", array)
                command.append(f"--input={name}={folder}/{name}.npy")
            for device in DEVICES:
                with self.subTest(device=device, **settings):
                    run = subprocess.run([*command, f"--device={device}"], capture_output=True, text=True, check=False)
                    self.assertEqual(run.returncode, 0, run.stderr)
                    for name, answer in expected.items():
                        np.testing.assert_allclose(np.load(f"{folder}/{name}.out.npy"), answer, rtol, err_msg=name)

    def test_reductions_work_on_any_axis_size_and_scope(self):
        x = small(6, 20, 37, dtype=np.float16)
        rows = x.sum(2) + 100
        expected = {
            "Rows": rows,
            "Columns": np.abs(x).max(1, keepdims=True),
            "Planes": np.bitwise_xor.reduce(x.astype(np.int32)),
            "Whole": [np.abs(rows.min(1)).sum(), x[0, 0, :5].any(), x[0, 0].all()],
        }
        for threads in (128, 80):
            self.check("reductions", {"X": x}, expected, threads=threads)

    def test_a_maximum_keeps_a_nan_if_asked(self):
        x = small(4, 50, dtype=np.float16)
        x[1, 17] = x[3, 0] = np.nan
        self.check("nans", {"X": x}, {"Peak": x.max(1)})

    def test_scans_run_either_way(self):
        x = small(3, 333)
        expected = {
            "Forward": x.cumsum(1),
            "Backward": x[:, ::-1].cumsum(1)[:, ::-1],
            "Peaks": np.maximum.accumulate(x),
        }
        self.check("scans", {"X": x}, expected)

    def test_many_iterations_update_a_reducer(self):
        x = small(24, 70)
        self.check("reducers", {"X": x}, {"Sums": 2 * x.sum(1), "Peaks": x[:2, :10].reshape(4, 5).max(0)})

    def test_atomics_lose_no_update_and_count_once_for_each_thread(self):
        for dtype in ("float32", "bfloat16", "int64"):
            held = np.int64 if dtype == "int64" else np.float32
            x = small(5, 8, 30, dtype=held)
            inputs = {
                "X": x,
                "Sum": np.ones((7, 30), held),
                "Least": np.full(30, 9, held),
                "Most": np.full(1, -9, held),
            }
            inputs |= {"Counts": np.zeros(9, np.int32), "Tickets": np.full(160, -1)}
            expected = {
                "Sum": x.sum(0)[:7] + 1,
                "Least": x.min((0, 1)),
                "Most": [x.max()],
                "Counts": [*np.bincount(x.astype(int).ravel() + 3), 31, 160],
                "Tickets": np.arange(160),
            }
            self.check("atomics", inputs, expected, dtype=dtype)

    def test_views_reach_the_storage_of_their_bases(self):
        x, strided = small(4, 6, 10, dtype=np.float16), small(5, 7)
        wide = np.arange(60).reshape(3, 20) % 16 - 8
        dense = np.pad(strided, (0, 1), constant_values=-1)
        tiny = nearest_code(np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6]), wide) + 8 * (wide < 0)
        expected = {
            "Sums": x.reshape(8, 3, 10).sum(2),
            "Words": x.ravel().view(np.uint32),
            "Kept": np.arange(120) * 0x1010101 + 0x7C01,
            "Dense": dense,
            "Swapped": dense.T.reshape(6, 8),
            "Wide": wide,
            "Tiny": tiny[:, ::2] + 16 * tiny[:, 1::2],
        }
        self.check(
            "views", {"X": x, "Strided": strided, "Packed": wide[:, ::2] % 16 + wide[:, 1::2] % 16 * 16}, expected
        )

    def test_float8_has_every_value_rounds_to_even_and_saturates(self):
        for dtype, fraction_bits in (("float8_e4m3fn", 3), ("float8_e5m2", 2)):
            values = float8_values(fraction_bits)
            sizes = values[:128][np.isfinite(values[:128])]
            ties = (sizes[1:] + sizes[:-1]) / 2
            x = np.concatenate([ties, ties * 1.001, ties * 0.999, sizes, [1e9, np.inf, 1e-30]])
            x = np.resize(np.concatenate([x, -x]), 1024).astype(np.float32)
            expected = {"Values": values, "Rounded": np.copysign(sizes[nearest_code(sizes, x.astype(float))], x)}
            self.check("eight_bits", {"Bits": np.arange(256), "X": x}, expected, dtype=dtype)

    def test_scalar_functions_work_on_bits_and_at_the_ends_of_their_range(self):
        n = (np.arange(32) * 123456789 % 2**32).astype(np.int32)
        x = np.linspace(-2.875, 3, 32, dtype=np.float32)
        x[5] = 0
        counted = [
            [bin(value % 2**32).count("1") for value in n.tolist()],
            [8 - (value % 256).bit_length() for value in n.tolist()],
            x.view(np.int32),
            np.arange(32) // 4 % 4,
        ]
        with np.errstate(over="ignore"):
            powers = np.exp2(np.where(np.arange(32) == 3, -np.inf, x * 43).astype(np.float32))
            floats = [np.ldexp(x, n % 300 - 150), np.nextafter(x, np.float32(1)), x.astype(float) ** 2 - 1]
            floats += [np.exp(x * np.float32(29.5)), powers, np.sqrt(np.abs(x))]
        self.check("scalars", {"N": n, "X": x}, {"Counted": counted})
        self.check("scalars", {"N": n, "X": x}, {"Floats": floats}, rtol=5e-7)

    def test_threads_exchange_values_and_leave_a_loop_together(self):
        x = small(2, 40, dtype=np.int32)
        flat, thread = x.ravel(), np.arange(80)
        warps = [slice(t // 32 * 32, t // 32 * 32 + 32) for t in thread]
        out = [
            flat[thread ^ 1],
            flat[np.where(thread % 8 < 5, thread + 3, thread)],
            flat[np.where(thread % 32 >= 2, thread - 2, thread)],
            flat[thread // 16 * 16 + 5],
            [(flat + thread % 32)[warp].max() for warp in warps],
            np.array([((flat > 0) << thread % 32)[warp].sum() for warp in warps]).astype(np.int32),
            np.full(80, (flat > 0).sum()),
            x.sum(1).repeat(40),
            np.roll(flat, -3),
        ]
        self.check("by_thread", {"X": x}, {"Out": np.reshape(out, (9, 2, 40)), "Total": [7, 6]})

    def test_threads_write_in_order_keep_their_replicas_and_skip_what_is_guarded(self):
        x = small(64, 3, dtype=np.int32)
        self.check("unsynchronized", {"X": x, "Divisor": [0]}, {"Out": [[9] * 48 + list(x[15::-1, 0]), x.sum(1)]})

    def test_each_thread_draws_from_its_own_philox_stream(self):
        published = [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
        self.assertEqual([philox(0, 0, position) for position in range(4)], published)
        words = np.array([[philox(2**40 + 7, row, 3 + j) for j in range(6)] for row in range(64)])
        normal = np.sqrt(-2 * np.log(published[0] / 2**32)) * np.sin(2 * np.pi * published[1] / 2**32)
        self.check("random_numbers", {}, {"Words": words[:, :5]})
        self.check("random_numbers", {}, {"Floats": [(words[:, 5] + 0.5) / 2**32, np.full(64, normal)]}, rtol=1e-5)

    def test_blocks_meet_at_a_grid_barrier(self):
        x = small(4, 50)
        self.check("phases", {"X": x}, {"Y": x + np.roll(x.sum(1), -1)[:, None]})

    def test_a_pipeline_gathers_skips_and_may_run_no_iteration(self):
        a, b, c = small(64, 32), small(200, 32), small(200, 64)
        table, count = [40, -1, 3, 180, -1, 100], [0, 1, 6]
        padded_b, padded_c = (np.pad(matrix, ((0, 32), (0, 0))) for matrix in (b, c))
        out = np.zeros((3, 64, 64))
        for block, trips in enumerate(count):
            for start in (start for start in table[:trips] if start >= 0):
                first = a @ padded_b[start : start + 32].T
                out[block] += (first - first.max(1, keepdims=True)) @ padded_c[start : start + 32][::-1]
        for stages in (1, 3):
            self.check("chained", {"A": a, "B": b, "C": c, "Table": table, "Count": count}, {"Out": out}, stages=stages)

    def test_sizes_come_from_files_and_extents_from_tensors_and_casts_round_as_asked(self):
        x = (small(3, 300) / 7 * np.logspace(-9, 5.5, 300)).astype(np.float32)
        lengths = np.array([0, 300, 77])
        with np.errstate(over="ignore"):
            nearest = x.astype(np.float16)
            down = np.where(nearest > x, np.nextafter(nearest, np.float16(-np.inf)), nearest)
            up = np.where(nearest < x, np.nextafter(nearest, np.float16(np.inf)), nearest)
        y = np.where(np.arange(300) < lengths[:, None], [np.where(x < 0, up, down), down, up], 0)
        self.check("counted", {"X": x, "Lengths": lengths}, {"Y": y})

    def test_a_window_moves_over_a_fragment(self):
        x = small(12, 40)
        changed = x.copy()
        for part in range(3):
            changed[part * 4 + 1, part : part + 30] += np.arange(30)
        self.check("windows", {"X": x}, {"Y": x.reshape(3, 4, 40)[::-1], "Row": changed})

    def test_transposes_dot_products_and_slices_move_the_right_elements(self):
        x = small(12, 20, dtype=np.int8)
        expected = {
            "Turned": x.T,
            "Dots": (x[:, :4] * x[:, 4:8]).sum(1) + 1,
            "Slices": np.pad(x[:, 8:12], ((0, 0), (0, 4)), constant_values=9),
        }
        self.check("small_moves", {"X": x}, expected)

    def test_bytes_keep_their_sign_when_widened_and_wrap_when_narrowed(self):
        x = np.arange(-128, 128).astype(np.int8)
        narrow = [(x.astype(np.int32) * 37).astype(np.int8), (x * 0.75).astype(np.int8)]
        self.check("byte_casts", {"X": x}, {"Wide": [x, x.view(np.uint8)], "Narrow": narrow})

    def test_powers_far_outside_the_range_are_zero_or_infinite(self):
        sizes = np.array([160, 255, 256, 383, 384, 1e3, 4e6, 9e6, 2e7, 1e9, 1e15, 1e20, 1e30, 3e38, np.inf, np.nan])
        x = np.concatenate([sizes, -sizes]).astype(np.float32)
        powers = np.where(np.isnan(x), np.nan, np.where(x > 0, np.inf, 0))
        self.check("far_powers", {"X": x}, {"Y": [powers, powers]})


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
