"""A folder in which a test runs `tune`, whose path is the script's first argument."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TUNE = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[2]
PRODUCT = ["product.py", "--set", "M=40", "--set", "N=24", "--set", "K=35"]
NASTY = '=1+1 </script><!-- <img src=x onerror=alert(1)> "it\'s" | ``` $(touch pwned) *a* [b](c)'
NASTY_KERNEL = """
import tilelang
import tilelang.language as T

@tilelang.jit(out_idx=[-1])
def nasty(label, note="", block=8):
    assert block < 32, label
    @T.prim_func
    def main(X: T.Tensor((64,), "float32"), Y: T.Tensor((64,), "float32")):
        with T.Kernel(64 // block, threads=32) as b:
            for i in T.Parallel(block):
                Y[b * block + i] = X[b * block + i] + 1
    return main
"""


class Workshop(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copytree(ROOT / "tests/tuner/kernels", self.folder, dirs_exist_ok=True)
        self.environment = {**os.environ, "PATH": f"{TUNE.parent}:{os.environ['PATH']}"}
        self.environment.pop("TILEWRIGHT_DB", None)
        self.device = ["--device", "cpu", "--threads", "1"]

    def run_here(self, command, status=0):
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def tune(self, *words, status=0):
        return self.run_here([TUNE, *words, *self.device], status)

    def json(self, *words, status=0):
        return json.loads(self.tune(*words, "--json", status=status).stdout)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(contents if isinstance(contents, str) else json.dumps(contents))
        return path

    def tune_nasty(self):
        self.write("it's <b>|.py", NASTY_KERNEL)
        job = {
            "kernel": "it's <b>|.py",
            "problems": [{"label": NASTY}],
            "space": {"note": [NASTY, "-"], "block": [8, 16, 32]},
        }
        self.tune(self.write("nasty.json", job))
