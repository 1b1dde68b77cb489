"""The page, in a real browser."""
import hashlib

from browser import Browser
from support import LINES, TESTS, Case, build, profgen

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>@SCRIPT@"
ROW = 19
CONTEXTS = """[main]:100:1
 1: 100
[main:1 @ _Z5parsei]:200:7
 1: 200
[main:1 @ _Z5parsei:2 @ walk]:300:5
 0: 300
[main:1 @ _Z5parsei:2 @ walk:1 @ walk]:100:5
 0: 100
[main:2 @ write]:300:2
 3: 300
"""


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, *texts, options=()):
        self.page = self.folder / "report.html"
        names = [self.write(f"{number}.prof", text).name for number, text in enumerate(texts)]
        profgen("report", *names, *options, "-o", self.page, cwd=self.folder)
        self.browser.open(self.page)

    def tearDown(self):
        self.assertEqual(self.browser.troubles(), [])
        self.assertEqual(self.browser.requests(), [self.page.as_uri()])

    def rows(self, table):
        return self.browser.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def click_box(self, level, across):
        self.browser.click("#flame", across, ROW * level + 9)
        return self.browser.text("#status")

    def colour(self, level, across):
        """Read from a copy, since Chromium warns about a canvas that is read repeatedly."""
        return self.browser.evaluate(f"""{{
            const flame = document.getElementById("flame"), pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(flame, -Math.round(flame.width * {across}), -{ROW * level + 1});
            [...pen.getImageData(0, 0, 1, 1).data];
        }}""")

    def test_zoom(self):
        self.show(CONTEXTS)
        self.assertEqual(self.browser.text("#status"), "1,000 samples (100.00%) in all")
        self.assertEqual(self.colour(3, 0.6), [0, 0, 0, 0])
        self.assertEqual(self.click_box(2, 0.5), "600 samples (60.00%) in parse(int)")
        self.assertEqual(self.browser.text("#selected"), "parse(int)")
        self.assertEqual(self.colour(3, 0.6)[3], 255)
        self.assertEqual(self.click_box(3, 0.6), "400 samples (40.00%) in walk")
        self.assertIn("in main", self.click_box(1, 0.9))
        self.assertIn("in write", self.click_box(2, 0.8))
        self.browser.click("#reset")
        self.assertIn("in all", self.browser.text("#status"))
        self.assertEqual(self.colour(3, 0.6), [0, 0, 0, 0])

    def test_search(self):
        self.show(CONTEXTS)
        plain = self.colour(3, 0.1)
        self.browser.type("#search", "WAL")
        self.assertEqual(self.browser.text("#matched"), "40.00% of samples match")
        self.assertEqual([row[0] for row in self.rows("#functions")], ["walk"])
        self.assertEqual(self.colour(3, 0.1), self.colour(4, 0.05))
        self.assertNotIn(self.colour(3, 0.1), [plain, self.colour(2, 0.1)])
        self.browser.type("#search", "(")
        self.assertEqual(self.browser.text("#matched"), "60.00% of samples match")

    def test_table(self):
        self.show(CONTEXTS)
        self.assertEqual(self.rows("#functions")[0], ["walk", "400", "40.00%", "40.00%", "10", "2"])
        for column, names in [(4, "main parse(int) walk write"), (4, "write walk parse(int) main"),
                              (5, "walk parse(int) write main"), (1, "main parse(int) walk write")]:
            self.browser.click(f"#functions th:nth-child({column})")
            self.assertEqual([row[0] for row in self.rows("#functions")], names.split())
        self.browser.click("#functions tbody tr:last-child")
        self.assertEqual(self.rows("#listing"), [["", "", "The source is unknown; --binary finds it."],
                                                 ["300", "", "line +3"]])

    def test_hostile_text_stays_text(self):
        source = self.write("<img src=y>.c", f"int main(void)\n{{\n    return 0; // {HOSTILE}\n}}\n")
        binary = build(f"clang-22 {LINES}", source)
        self.show(f"{HOSTILE}:900:1\n 1: 900\nmain:100:1\n 2: 100\n", options=["--binary", binary])
        self.assertEqual(self.rows("#functions")[0][0], HOSTILE)
        self.assertIn(HOSTILE, self.click_box(1, 0.5))
        self.assertEqual(self.browser.text("#selected"), HOSTILE)
        self.browser.click("#functions tbody tr:last-child")
        self.assertIn(HOSTILE, self.rows("#listing")[2][2])
        self.assertEqual(self.browser.each("#file", "[e.textContent, e.title]"), [[source.name, str(source)]])
        self.assertEqual(self.browser.each("img, script", "e.tagName"), ["SCRIPT", "SCRIPT"])

    def test_source_lines_are_shaded(self):
        source = TESTS / "fixtures/report/app.c"
        self.show("main:1100:1\n 2: 100\n 3: 1000\n", options=["--binary", build(f"clang-22 {LINES}", source)])
        self.assertEqual(self.rows("#listing")[3], ["1,000", "8", "        total += scale(i);"])
        alphas = self.browser.each("#listing tr", "+(getComputedStyle(e).backgroundColor.match(/[\\d.]+/g)[3])")
        self.assertTrue(0 == alphas[0] < alphas[2] < alphas[3], alphas)

    def test_density(self):
        for text, verdict in ("f:9000:1\n 1: 9000\n", "Dense enough"), ("f:5:1\n 1: 5\n", "about 10.0 times"):
            self.show(text)
            self.assertIn(verdict, self.browser.text("#density"))

    def test_difference(self):
        self.show("gone:100:1\n 1: 100\ngrew:100:1\n 1: 100\nsame:200:1\n 1: 200\n",
                  "grew:500:1\n 1: 500\nsame:500:1\n 1: 500\n")
        self.assertEqual(self.rows("#functions"), [["gone", "−25.00", "25.00%", "0.00%"],
                                                   ["grew", "+25.00", "25.00%", "50.00%"],
                                                   ["same", "+0.00", "50.00%", "50.00%"]])
        (red, _, blue, _), same = self.colour(1, 0.2), self.colour(1, 0.8)
        self.assertTrue(red > blue and same[0] == same[2])
        self.assertEqual(self.click_box(1, 0.1), "100 → 500 samples (25.00% → 50.00%) in grew")
        self.browser.each("#widths", "(e.value = 0, e.dispatchEvent(new Event('change')))")
        red, _, blue, _ = self.colour(1, 0.1)
        self.assertLess(red, blue)
        self.assertIn("in gone", self.click_box(1, 0.1))

    def test_a_profile_without_samples(self):
        self.show("idle:0:0\n 1: 0\n")
        self.assertEqual(self.browser.text("#status"), "0 samples (0.00%) in all")
        self.assertIn("Too thin", self.browser.text("#density"))

    def test_the_deepest_context(self):
        self.show(f"[{'f:1 @ ' * 4000}g]:7:1\n 1: 7\n")
        self.assertIn("in f", self.click_box(9, 0.5))

    def test_the_work_does_not_grow_with_100000_contexts(self):
        def context(n):
            leaf = hashlib.md5(str(n % 30011).encode()).hexdigest()
            return f"[main:1 @ a{n % 10}:1 @ b{n // 10 % 100}:1 @ c{n // 1000}:1 @ f{leaf}]:10:1\n 1: 10\n"
        self.show("".join(map(context, range(100000))))
        self.assertLess(self.page.stat().st_size, 6e6)
        self.assertLess(len(self.browser.each("*", "0")), 2000)
        self.browser.evaluate("boxes = 0; const pen = CanvasRenderingContext2D.prototype, fill = pen.fillRect;"
                              "pen.fillRect = function (...box) { boxes++; fill.apply(this, box); }; 0")
        self.browser.type("#search", "b42")
        self.assertIn(self.browser.evaluate("boxes"), range(1000, 2000))
        self.assertEqual(self.click_box(2, 0.95), "100,000 samples (10.00%) in a9")
        self.browser.click("#more")
        self.assertGreater(len(self.rows("#functions")), 200)
