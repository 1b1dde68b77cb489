"""Moving around the page, in a real browser: by its address, between the graph and the table, and by keyboard."""
from report_page import CONTEXTS, PageCase

SUITE = "browser"
MANY = "".join(f"f{number:03}:{1000 - number}:1\n 1: 1\n" for number in range(600))


class Navigation(PageCase):
    def view(self):
        """The zoomed function, the listed one and the search."""
        return (self.browser.text("#status").split(" in ")[1], self.browser.text("#selected"),
                *self.browser.each("#search", "e.value"))

    def test_back_and_reload_restore_the_view(self):
        self.show(CONTEXTS)
        views = [self.view()]
        for act in (lambda: self.click_box(2, 0.5), lambda: self.browser.press("/", "w", "r", "&"),
                    lambda: self.browser.click("#reset")):
            act()
            views.append(self.view())
        self.assertEqual(views, [("all", "walk", ""), ("parse(int)", "parse(int)", ""),
                                 ("parse(int)", "parse(int)", "wr&"), ("all", "parse(int)", "wr&")])
        for view in reversed(views[:-1]):
            self.browser.go(-1)
            self.assertEqual(self.view(), view)
        self.browser.go(2)
        self.browser.load("Page.reload")
        self.assertEqual((self.view(), self.names()), (views[2], []))

    def test_a_link_holds_in_a_newer_report_or_says_that_it_does_not(self):
        self.show(CONTEXTS)
        self.click_box(3, 0.1)
        link = self.browser.evaluate("location.hash")
        self.show("[added]:5:1\n 1: 5\n[main:1 @ walk]:5:1\n 1: 5\n" + CONTEXTS)
        self.browser.open(self.page, link)
        self.assertRegex(self.browser.text("#status"), "^400 samples .* in walk$")
        self.assertFalse(self.is_in_sight("#stale"))
        self.show("other:5:1\n 1: 5\n")
        self.browser.open(self.page, link)
        self.assertEqual(self.view(), ("all", "other", ""))
        self.assertTrue(self.is_in_sight("#stale"))

    def test_the_table_selects_in_the_graph(self):
        self.show(CONTEXTS + "[main:2 @ write:1 @ tiny]:1:1\n 1: 1\n")
        self.browser.click("#functions tbody tr:first-child")
        self.assertEqual((self.view()[0], self.drawn()[1]), ("all", [3, 4]))
        self.browser.click("#functions tbody tr:last-child")
        labels, outlined = self.drawn()
        self.assertEqual((labels[-1], outlined), ("tiny", [3]))

    def test_the_graph_selects_in_the_table_and_sorting_returns_to_the_top(self):
        self.show(MANY)
        for search in "", "f00":
            self.browser.type("#search", search)
            self.browser.click("#reset")
            name = self.click_box(1, 0.9).split()[-1]
            self.assertGreater(name, "f400")
            self.assertEqual(self.browser.text("[aria-selected=true] .name"), name)
            self.assertTrue(self.is_in_sight("[aria-selected=true]"))
        self.browser.type("#search", "f")
        self.browser.click("#functions tbody tr:last-child")
        self.browser.click("#functions th:first-child")
        self.assertEqual(self.names()[0], "f000")
        self.assertTrue(self.is_in_sight("#functions tbody tr:first-child"))

    def test_a_deep_zoom_shows_that_callers_are_hidden(self):
        self.show("[" + "".join(f"f{depth}:1 @ " for depth in range(1, 16)) + "leaf]:7:1\n 1: 7\n")
        self.click_box(14, 0.5)
        self.assertEqual(self.drawn()[0][:2], ["▴ 6 more callers", "f7"])
        self.assertIn("in f6", self.click_box(0, 0.5))
        self.assertEqual(self.drawn()[0][:2], ["all", "f1"])

    def test_the_graph_and_the_table_work_by_keyboard(self):
        self.show(CONTEXTS)
        self.browser.press("Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight")
        self.assertEqual((self.view(), self.drawn()[1]), (("write", "walk", ""), [2]))
        self.browser.press("ArrowLeft", "ArrowDown", "ArrowUp", "Enter")
        self.assertEqual(self.view(), ("parse(int)", "parse(int)", ""))
        self.browser.press("Escape")
        self.assertEqual(self.view()[0], "all")
        self.browser.press("Tab", "Enter")  # the first column's header
        self.assertEqual(self.names(), ["main", "parse(int)", "walk", "write"])
        self.browser.press(*["Tab"] * 6, "ArrowDown", "Enter")
        self.assertEqual(self.view()[1], "walk")
        self.browser.press("End", " ")
        self.assertEqual(self.view()[1], "write")
