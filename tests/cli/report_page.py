"""What the browser tests of the report share."""
from browser import Browser
from support import Case, profgen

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


class PageCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def show(self, *texts, options=()):
        self.page = self.folder / "report.html"
        names = [self.write(f"{number}.prof", text).name for number, text in enumerate(texts)]
        profgen("report", *names, *options, "-o", self.page, cwd=self.folder)
        self.browser.open(self.page)
        self.browser.wait_for_layout()

    def tearDown(self):
        self.assertEqual(self.browser.troubles(), [])
        self.assertEqual(set(self.browser.requests()), {self.page.as_uri()})

    def rows(self, table):
        return self.browser.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def click_box(self, level, across):
        self.browser.click("#flame", across, ROW * level + 9)
        return self.browser.text("#status")

    def colour(self, level, across, down=3):
        """Read from a copy, since Chromium warns about a canvas that is read repeatedly."""
        return self.browser.evaluate(f"""{{
            const flame = document.getElementById("flame"), pen = new OffscreenCanvas(1, 1).getContext("2d");
            pen.drawImage(flame, -Math.round(flame.width * {across}), -{ROW * level + down});
            [...pen.getImageData(0, 0, 1, 1).data];
        }}""")

    def names(self, table="#functions"):
        return self.browser.each(f"{table} td.name")

    def drawn(self):
        """Draws the graph again, and gives its labels and the rows of its outlined boxes."""
        return self.browser.evaluate(f"""{{
            const pen = flame.getContext("2d"), labels = [], outlined = [];
            pen.fillText = text => labels.push(text);
            pen.strokeRect = (x, y) => outlined.push(Math.floor(y / {ROW}));
            flame.onblur();
            delete pen.fillText;
            delete pen.strokeRect;
            [labels, outlined];
        }}""")

    def is_in_sight(self, selector):
        """Whether the element is what the user sees at its middle, without scrolling."""
        return self.browser.each(selector, "(({x, y, width, height}) => e.contains(document.elementFromPoint("
                                           "x + width / 2, y + height / 2)))(e.getBoundingClientRect())") == [True]
