"""Searching, selecting and going back, in a real browser."""
from report_page import CONTEXTS, PageCase
from support import LINES, build
from test_report_navigation import MANY
from test_report_page import SCAN, TEMPLATES

SUITE = "browser"
SELECTED = "[aria-selected=true]"


class History(PageCase):
    def searches_going_back(self, steps):
        found = []
        for _ in range(steps):
            self.browser.go(-1)
            found += self.browser.each("#search", "e.value")
        return found

    def test_one_address_gives_one_table(self):
        self.show(CONTEXTS)
        tables = []
        for act in (lambda: self.browser.type("#search", "walk"), lambda: self.click_box(3, 0.1),
                    lambda: self.click_box(2, 0.1)):
            act()
            tables.append(self.names())
        self.assertEqual(tables, [["walk"], ["walk"], ["walk", "parse(int)"]])
        self.assertEqual(self.browser.text("#functions .count"), "1 of 4")
        self.browser.load("Page.reload")
        self.assertEqual(self.names(), tables[2])
        for table in tables[1], tables[0]:
            self.browser.go(-1)
            self.assertEqual(self.names(), table)

    def test_each_search_is_one_step(self):
        self.show(CONTEXTS)
        self.browser.press("/", "w", "a", "x", "Backspace", "l")
        self.browser.type("#search", "w")
        self.browser.press("r", "Enter", "i")
        self.assertEqual(self.searches_going_back(3), ["wr", "wal", ""])

    def test_back_restores_a_search_that_was_cleared(self):
        for keys in ["Backspace"] * 3, ["Escape"]:
            self.show(CONTEXTS)
            self.browser.press("/", "w", "a", "l", *keys)
            self.assertEqual(len(self.names()), 4)
            self.assertEqual(self.searches_going_back(2), ["wal", ""])


class Names(PageCase):
    def test_overloads_and_instantiations_look_different(self):
        self.addCleanup(self.browser.resize, 1280, 800)
        names = SCAN, SCAN[:-1] + "i", SCAN.replace("3map", "8multimap"), "_ZL1fv.__uniq.1", "_ZL1fv.__uniq.2"
        self.show("".join(f"{name}:{9 - at}:1\n 1: 1\n" for at, name in enumerate(names)))
        self.assertRegex(self.names()[1], r"scan.* #\d .*int\)")
        self.assertRegex(self.names()[2], r"scan.* #\d .*multimap")
        self.assertRegex(self.browser.each("#functions tbody tr", "e.title")[1], r"^nlohmann::.{300,}::scan\(int\)$")
        for width in 1280, 390:
            self.browser.resize(width, 800)
            self.browser.wait_for_layout()
            self.assertEqual(len(set(self.names())), len(names), self.names())
            self.assertEqual(set(self.browser.each("td.name", "e.scrollWidth <= e.clientWidth")), {True})

    def test_a_name_is_found_as_people_write_it(self):
        self.show(TEMPLATES)
        for query, count in [("lexer::scan()", 1), ("lexer<...>::scan()", 1), ("lexer<>::scan", 2), ("get(...)", 1),
                             ("lexer::get()", 1), (SCAN[:24], 3), (SCAN, 1), ("lexer<int>::scan()", 0)]:
            self.browser.type("#search", query)
            self.assertEqual(len(self.names()), count, query)

    def test_copying_is_confirmed(self):
        self.show(TEMPLATES)
        self.browser.click("#copy")
        self.assertEqual(self.browser.text("#copy"), "Copied")
        self.browser.click("#functions tbody tr:nth-child(2)")
        self.assertEqual(self.browser.text("#copy"), "Copy")


class Selection(PageCase):
    def test_a_difference_has_the_colours_of_its_lists_also_in_a_search(self):
        self.show(*(f"caller:{own + callee}:1\n 1: callee:{callee}\n  1: 1\nother:{1000 - own - callee}:1\n 1: 1\n"
                    for own, callee in [(300, 100), (100, 700)]))
        self.assertIn("caller", self.names("#losers"))
        red, _, blue, _ = colour = self.colour(1, 0.7)
        self.assertGreater(blue, red + 50)
        self.browser.type("#search", "caller")
        self.assertEqual(self.colour(1, 0.7), colour)
        self.assertTrue(self.is_in_sight("#legend"))

    def test_the_selection_stands_out_in_both_colour_schemes(self):
        self.addCleanup(self.browser.use_colour_scheme, "light")
        self.show(CONTEXTS)
        self.browser.click("#functions tbody tr:first-child")
        self.browser.hover("#functions tbody tr:last-child")
        for scheme in "dark", "light":
            self.browser.use_colour_scheme(scheme)
            panel, selected, hovered = (self.browser.each(
                selector, r"getComputedStyle(e).backgroundColor.match(/\d+/g).slice(0, 3).map(Number)")[0]
                for selector in ("#functions", SELECTED, "tr:hover"))

            def distance(colour):
                return sum(abs(a - b) for a, b in zip(colour, panel))
            self.assertGreater(distance(selected), max(70, 1.5 * distance(hovered)), scheme)
            self.assertGreater(distance(hovered), 0)
            self.assertGreater(distance(self.colour(3, 0.3, down=0)), 500, scheme)  # the outline in the graph

    def test_tab_leaves_the_table_where_it_is(self):
        self.show(MANY)
        self.browser.click("#functions tbody tr:nth-child(2)")
        self.browser.press("Tab")
        self.assertTrue(self.is_in_sight(SELECTED))
        self.assertTrue(self.browser.evaluate("document.activeElement.closest('#function') !== null"))

    def test_clearing_a_search_keeps_the_selected_row_in_sight(self):
        self.show(MANY)
        self.browser.type("#search", "f45")
        self.browser.click("#functions tbody tr:first-child")
        self.browser.press("/", "Escape")
        self.assertEqual((self.browser.text("#functions .count"), self.names(SELECTED)), ("600", ["f450"]))
        self.assertTrue(self.is_in_sight(SELECTED))

    def test_escape_clears_the_search_and_then_zooms_out(self):
        self.show(CONTEXTS)
        self.click_box(2, 0.5)
        self.browser.press("/", "w", "Escape")
        self.assertIn("in parse(int)", self.browser.text("#status"))
        self.browser.press("Escape")
        self.assertIn("in all", self.browser.text("#status"))

    def test_the_largest_count_is_in_sight_although_it_has_no_line(self):
        source = self.write("long.c", "volatile int total;\nint main(void)\n{\n" + "total++;\n" * 99 + "}\n")
        profile = "main:5000:1\n" + "".join(f" {offset}: {100 - offset}\n" for offset in range(2, 99)) + " 65534: 900\n"
        for options in ["--binary", build(f"clang-22 {LINES}", source)], []:
            self.show(profile, options=options)
            self.assertEqual(self.rows("#listing")[-1], ["900", "", "code that has no line"])
            self.assertTrue(self.is_in_sight("#listing tbody tr:last-child"))
