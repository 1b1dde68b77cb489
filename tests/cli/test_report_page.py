"""What the page shows, in a real browser."""
import hashlib
import os

from report_page import CONTEXTS, PageCase
from support import LINES, PROBES, TESTS, build

SUITE = "browser"
HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>@SCRIPT@"
APP = TESTS / "fixtures/report/app.c"
LEXER = "_ZN8nlohmann6detail5lexerISt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES8_ES8_S8_E"
SCAN, SCAN_STRING, GET = LEXER + "4scanEv", LEXER + "11scan_stringEv", LEXER + "3getEi"
TEMPLATES = f"{SCAN}:1000:1\n 1: {SCAN_STRING}:900\n  1: {GET}:100\n   1: 100\n_Z4swapISt6vectorIiEEvv:1:1\n 1: 1\n"


class Page(PageCase):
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
        self.browser.type("#search", "  walk ")
        self.assertEqual(self.browser.text("#matched"), "40.00% of samples match")
        self.browser.type("#search", "absent")
        self.assertEqual(self.browser.text("#matched"), "No function matches")
        self.assertTrue(self.is_in_sight("#functions .none"))
        self.browser.type("#search", " ")
        self.assertEqual((self.browser.text("#matched"), len(self.names())), ("", 4))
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
        self.assertEqual(self.rows("#listing"), [["300", "", "line +3 of the function"]])

    def test_hostile_text_stays_text(self):
        source = self.write("<img src=y>.c", f"int main(void)\n{{\n    return 0; // {HOSTILE}\n}}\n")
        binary = build(f"clang-22 {LINES}", source)
        self.show(f"{HOSTILE}:900:1\n 1: 900\nmain:100:1\n 2: 100\n", options=["--binary", binary])
        self.assertEqual(self.names()[0][:30], HOSTILE[:30])
        self.assertIn(HOSTILE, self.click_box(1, 0.5))
        self.assertEqual(self.browser.text("#selected"), HOSTILE)
        self.browser.click("#functions tbody tr:last-child")
        self.assertIn(HOSTILE, self.rows("#listing")[2][2])
        self.assertEqual(self.browser.each("#file", "[e.textContent, e.title]"), [[source.name, str(source)]])
        self.assertEqual(self.browser.each("img, script", "e.tagName"), ["SCRIPT", "SCRIPT"])

    def test_source_lines_are_shaded(self):
        self.show("main:1100:1\n 2: 100\n 3: 1000\n", options=["--binary", build(f"clang-22 {LINES}", APP)])
        self.assertEqual(self.rows("#listing")[3], ["1,000", "8", "        total += scale(i);"])
        alphas = self.browser.each("#listing tbody tr", "+(getComputedStyle(e).backgroundColor.match(/[\\d.]+/g)[3])")
        self.assertTrue(0 == alphas[0] < alphas[2] < alphas[3], alphas)

    def test_density(self):
        self.show("f:9000:1\n 1: 5\n 2: 2\n")
        self.assertEqual(self.browser.text("#density"), "9,000 samples, density 3.5")

    def test_difference(self):
        self.show("gone:100:1\n 1: 100\ngrew:100:1\n 1: 100\nsame:200:1\n 1: 200\n",
                  "grew:500:1\n 1: 500\nsame:500:1\n 1: 500\n")
        self.assertEqual(self.rows("#gainers"), [["grew", "+25.00", "25.00%", "50.00%"]])
        self.assertEqual(self.rows("#losers"), [["gone", "−25.00", "25.00%", "0.00%"]])
        self.assertEqual(self.rows("#unchanged"), [["same", "+0.00", "50.00%", "50.00%"]])
        self.assertEqual(self.browser.each("#listing th"), ["Before", "After", "Line", "Source"])
        self.assertEqual(self.rows("#listing")[0][:2], ["100", "500"])
        (red, _, blue, _), same = self.colour(1, 0.2), self.colour(1, 0.8)
        self.assertTrue(red > blue and same[0] == same[2])
        self.assertEqual(self.click_box(1, 0.1), "100 → 500 samples (25.00% → 50.00%) in grew")
        self.browser.each("#widths", "(e.value = 0, e.dispatchEvent(new Event('change')))")
        red, _, blue, _ = self.colour(1, 0.1)
        self.assertLess(red, blue)
        self.assertIn("in gone", self.click_box(1, 0.1))

    def test_the_colours_are_scaled_to_the_changes_present(self):
        colours = []
        for change in 1, 300:
            self.show(*(f"down:{500 - by}:1\n 1: 1\nup:{500 + by}:1\n 1: 1\n" for by in (0, change)))
            colours.append([self.colour(1, 0.1), self.colour(1, 0.9)])
            self.assertEqual(self.browser.text("#largest-gain"), f"+{change / 10:.2f}")
        self.assertEqual(colours[0], colours[1])
        (red, _, blue, _), _ = colours[0]
        self.assertGreater(blue, red + 100)

    def test_code_without_a_line_lands_on_no_line_of_a_large_file(self):
        """main starts on line 70000, so line 0 and line 65536 both have the offset 61072."""
        source = self.write("large.c", "#define UNRELATED\n" * 69999 + "int main(void)\n{\n    return 0;\n}\n")
        self.show("main:905:1\n 2: 5\n 61072: 900\n", options=["--binary", build(f"clang-22 {LINES}", source)])
        self.assertEqual([row for row in self.rows("#listing") if row[0]],
                         [["5", "70002", "    return 0;"], ["900", "", "code that has no line"]])
        self.assertNotIn("UNRELATED", self.browser.text("#listing"))

    def test_code_from_another_file_lands_on_no_line_of_this_one(self):
        self.write("step.inc", "\n" * 7 + "total++;\n")
        source = self.write("main.c", 'volatile int total;\nint main(void)\n{\n#include "step.inc"\n    total--;\n}\n'
                            + "#define UNRELATED\n" * 9)
        for compiler in f"clang-22 {LINES}", "gcc -O2 -gdwarf-4", "gcc -O2 -g -flto", "clang-22 -O2 -g -gsplit-dwarf":
            self.show("main:14:1\n 3: 5\n 6: 9\n", options=["--binary", build(compiler, source)])
            self.assertEqual([row for row in self.rows("#listing") if row[0]],
                             [["5", "5", "    total--;"], ["9", "", "line 8 of step.inc"]], compiler)

    def test_a_missing_source_is_explained_at_the_top(self):
        options = ["--binary", build(f"clang-22 {LINES}", APP), f"--source-map={APP.parent}={self.folder}/moved"]
        profile = "main:5000:1\n" + "".join(f" {offset}: {offset}\n" for offset in range(1, 100))
        self.show(profile, options=options)
        self.assertTrue(self.is_in_sight("#problem"))
        self.assertRegex(self.browser.text("#problem"), f"{self.folder}/moved/app.c: .*No such file.*--source-map")
        self.assertEqual(self.rows("#listing")[2], ["3", "8", ""])

    def test_a_source_that_changed_since_the_build_is_announced(self):
        text = "volatile int total;\nint main(void)\n{\n    total++;\n}\n"
        source = self.write("edited.c", text)
        with_md5, without = (["--binary", build(compiler, source)] for compiler in (f"clang-22 {LINES}", "gcc -O2 -g"))
        for new_text, options, problem, shown in [
            (text, with_md5, "^$", "    total++;"),
            ("\n" + text, with_md5, "edited.c: has changed since the binary was built", ""),
            ("\n" + text, without, "edited.c is newer than", "{"),
            (text[:20], without, "edited.c has only 1 lines", ""),
        ]:
            source.write_text(new_text)
            os.utime(source, (0, without[1].stat().st_mtime + 5))
            self.show("main:9:1\n 2: 9\n", options=options)
            self.assertRegex(self.browser.text("#problem"), problem)
            self.assertIn(["9", "4", shown], self.rows("#listing"))

    def test_the_reason_for_a_lack_of_source_is_the_true_one(self):
        lines, probes = (["--binary", build(f"clang-22 {flags}", APP)] for flags in (LINES, PROBES))
        for profile, options, reason in [
            ("main:9:1\n 1: 9\n", [], "made without --binary"),
            ("other:9:1\n 1: 9\n", lines, "does not have this function"),
            ("main:9:1\n 1: 9\n !CFGChecksum: 7\n", probes, "other pseudo-probes"),
            ("scale:9:1\n 1: 9\n", ["--binary", build("clang-22 -O2 -gmlt", APP)], "gives no source line"),
            ("main:9:1\n 65531: 9\n", lines, "^$"),  # all of its counts have line 0, and the file is there
        ]:
            with self.subTest(reason):
                self.show(profile, options=options)
                self.assertRegex(self.browser.text("#problem"), reason)
        self.assertEqual(self.rows("#listing")[0], ["", "5", "int main(int argc, char **argv)"])

    def test_long_names_are_folded_and_can_be_found_and_copied(self):
        self.show(TEMPLATES)
        labels, _ = self.drawn()
        self.assertEqual(labels, ["all", "nlohmann::detail::lexer<…>::scan()",
                                  "nlohmann::detail::lexer<…>::scan_string()", "lexer<…>::get(…)"])
        for query, count in ("lexer::scan", 2), ("lexer<…>::get", 1), ("string", 1), ("std::vector", 1):
            self.browser.type("#search", query)
            self.assertEqual(len(self.names()), count, query)
        whole = self.browser.text("#whole-name")
        self.assertRegex(whole, r"^nlohmann::detail::lexer<std::map<.{300,}>::scan_string\(\)$")
        self.assertEqual(self.browser.each("#whole-name", "e.scrollWidth <= e.clientWidth"), [True])
        self.browser.evaluate("document.oncopy = () => { window.copied = `${getSelection()}`; }; 0")
        self.browser.click("#copy")
        self.assertEqual(self.browser.evaluate("copied"), whole)

    def test_names_stay_readable_in_narrow_windows(self):
        self.addCleanup(self.browser.resize, 1280, 800)
        for profiles in [TEMPLATES], [TEMPLATES.replace(":900", ":500"), TEMPLATES]:
            self.show(*profiles)
            for width in 1024, 390:
                self.browser.resize(width, 800)
                self.browser.wait_for_layout()
                for name in self.names("#lists")[0], self.browser.text("#selected"):
                    self.assertRegex(name, "lexer(<…>)?::scan_string")
                self.assertEqual(set(self.browser.each("html, td.name, #selected", "e.scrollWidth <= e.clientWidth")),
                                 {True})

    def test_a_profile_without_samples(self):
        self.show("idle:0:0\n 1: 0\n")
        self.assertEqual(self.browser.text("#status"), "0 samples (0.00%) in all")
        self.assertEqual(self.browser.text("#density"), "0 samples, density 0")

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
        self.browser.click("#functions .earlier")
        self.assertGreater(len(self.rows("#functions")), 200)
        self.browser.click("#functions th:first-child")
        self.browser.click("#functions .later")
        self.assertGreater(len(self.rows("#functions")), 200)
