"""Prints how long headless Chromium takes to load and draw each page: opening_time.py FILE.html..."""

import statistics
import sys
from pathlib import Path

from browser import open_browser, show

DRAWN = "const done = arguments[0]; requestAnimationFrame(() => setTimeout(() => done(performance.now())))"

with open_browser() as browser:
    for name in sys.argv[1:]:
        times = []
        for _ in range(3):
            browser.get("about:blank")
            show(browser, Path(name))
            times.append(browser.execute_async_script(DRAWN))
            assert browser.find_elements("css selector", "#trials td"), "the page shows no trial"
        print(f"{name}: {statistics.median(times) / 1e3:.2f} s, and at most {max(times) / 1e3:.2f} s")
