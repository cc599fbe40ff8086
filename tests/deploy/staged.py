"""Makes the Python package importable, with the `tune` of the script's first argument and the library beside it.

As a script, it runs the Python program of its other arguments so.
"""

import atexit
import os
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "reports"), str(TESTS / "search_spaces")]
from workshop import ROOT, TUNE, Workshop  # noqa: E402, F401

os.environ["TILEWRIGHT_CACHE_MB"] = "0"  # Keeps out of the user's cache.
SPACES = ROOT / "search-spaces"
site = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, site)
package = shutil.copytree(ROOT / "python/tilewright", site / "tilewright")
for name, target in {"bin": TUNE.parent, "lib": TUNE.parent, "share/tilewright/search-spaces": SPACES}.items():
    (package / name).parent.mkdir(parents=True, exist_ok=True)
    (package / name).symlink_to(target)
sys.path.insert(0, str(site))
import tilewright  # noqa: E402, F401

if __name__ == "__main__":
    sys.argv.pop(0)
    runpy.run_path(sys.argv[0], run_name="__main__")
