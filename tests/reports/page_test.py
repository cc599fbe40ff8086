"""Opens HTML reports in headless Chromium: page_test.py TUNE."""

import importlib.util
import shutil
import sys
import unittest

from workshop import NASTY, PRODUCT, Workshop

if not shutil.which("chromedriver") or not importlib.util.find_spec("selenium"):
    print("skipped: needs Chromium's driver and Selenium; see scripts/setup browser")
    sys.exit(77)

from browser import open_browser, show


class Page(Workshop):
    @classmethod
    def setUpClass(cls):
        cls.browser = open_browser()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource').length"), 0)

    def open(self, width=1280):
        self.tune("report", "-o", "report.html")
        show(self.browser, self.folder / "report.html", width)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.all(selector)]

    def test_it_answers_the_five_questions_on_a_laptop_and_a_phone(self):
        best = self.json(*PRODUCT)["results"][0]["best"]
        self.tune("bench", *PRODUCT, "--benchmark_repetitions=3")
        for width in [390, 1280]:
            self.open(width)
            self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), width)
        self.assertEqual(
            self.texts("h2"),
            ["1. What won", "2. Why", "3. What matters", "4. What failed", "5. Every trial", "Manifest"],
        )
        config = "depth={depth} tile={tile}".format(**best["config"])
        self.assertEqual(self.texts("#winners td")[1], config)
        self.assertRegex(self.texts("#winners td")[4], "OpenBLAS|oneDNN|MKL")
        self.assertEqual(len(self.all("#heat td")), 4)
        self.assertIn("1.00×", self.texts("#heat td"))
        source = self.tune("compile", *PRODUCT, *(f"--set={pair}" for pair in config.split())).stdout
        self.assertEqual(self.texts("#source pre"), [source.rstrip("\n")])

        charts = self.browser.execute_script("""
            return Object.fromEntries(charts.map(chart => [chart.canvas.closest("figure").id, {
                axis: chart.options.scales.x.title.text, data: chart.data.datasets[0].data,
                inked: chart.ctx.getImageData(0, 0, chart.canvas.width, chart.canvas.height).data.some(Boolean)}]))""")
        self.assertEqual(set(charts), {"roofline", "effects", "progress"})
        self.assertTrue(all(chart["inked"] and "(" in chart["axis"] for chart in charts.values()))
        point = charts["roofline"]["data"][0]
        self.assertAlmostEqual(point["x"], 2 * 40 * 24 * 35 / (4 * (40 * 35 + 35 * 24 + 40 * 24)))
        self.assertAlmostEqual(point["y"] / (1e3 * best["tflops"]), 1, places=3)

    def test_trials_sort_filter_and_turn_pages(self):
        self.tune(
            "scale.py:scale",
            "--set",
            "n=64",
            "--space",
            "block=8,128",
            "--space",
            f"spare={','.join(map(str, range(20)))}",
        )
        self.open()
        self.assertEqual(self.texts("#trials [role=status]"), ["1 to 25 of 40"])
        self.all("#trials .controls button")[1].click()
        self.assertEqual(self.texts("#trials td[data-heading=status]"), ["pruned"] * 15)
        self.all("#trials input")[0].send_keys("OK spare >= 8 spare<12 time<1s")
        spare = next(button for button in self.all("#trials th button") if button.text == "spare")
        for order in [["8", "9", "10", "11"], ["11", "10", "9", "8"]]:
            spare.click()
            self.assertEqual(self.texts("#trials td[data-heading=spare]"), order)

    def test_text_stays_text(self):
        self.tune(*PRODUCT, "--budget", "1")
        self.tune_nasty()
        self.open()
        self.all("#winners tbody tr")[1].click()
        self.assertIn(NASTY, self.texts("#trials td"))
        self.assertIn(NASTY, self.texts("#failures pre")[0])
        self.assertEqual(self.all("img, b"), [])
        self.assertEqual(len(self.all("script")), 3)

    def test_an_empty_store_and_a_job_that_failed_say_what_to_do(self):
        self.open()
        self.assertIn("tune JOB.json", self.texts("main")[0])
        self.tune("scale.py:scale", "--set", "n=100", "--space", "block=128,256", status=1)
        self.open()
        self.assertIn("none of 2 configs passed", self.texts("#winners td")[1])
        self.assertIn("the block is too large", self.texts("#failures pre")[0])
        self.assertIn("tune check", self.texts("#failures .command")[0])


if __name__ == "__main__":
    unittest.main()
