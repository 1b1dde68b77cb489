"""profgen show."""
import json
import re

from conversion import RAW, by_lines, words_for
from random_profile import KINDS, random_profile
from support import PROFDATA, Case, profgen, run

NESTED = """main:100:1
 1: 10 _Z3fooi:6 bar:4
 2.1: _Z3fooi:70
  0: 70
_Z3fooi:20:6
 0: 20
"""


def shown(*words):
    return json.loads(profgen("show", "--json", *words).stdout)


def rows(ranking):
    return [(row["demangled"], row["samples"]) for row in ranking]


class Show(Case):
    def test_the_summary_and_sections_equal_the_peer(self):
        path = self.folder / "a.prof"
        for seed, kind in enumerate(KINDS):
            run(PROFDATA, "merge", "--sample", self.write("source", random_profile(seed, **kind)), "-o", path)
            ours = shown("--sample", path)
            theirs = run(PROFDATA, "show", "--sample", "--detailed-summary", path).stdout
            self.assertIn(f"Total count: {ours['summary']['total_count']}\n", theirs)
            self.assertIn(f"Total functions: {ours['summary']['functions']}\n", theirs)
            self.assertEqual([(str(row["counts"]), str(row["least"])) for row in ours["cutoffs"]],
                             re.findall(r"(\d+) blocks .*count >= (\d+)", theirs))
            theirs = run(PROFDATA, "show", "--sample", "--show-sec-info-only", path).stdout
            self.assertEqual([(str(row["offset"]), str(row["size"])) for row in ours["sections"]],
                             re.findall(r"Offset: (\d+), Size: (\d+)", theirs))

    def test_rankings(self):
        nested = shown(self.write("nested", NESTED))
        self.assertEqual(rows(nested["functions"]), [("main", 100), ("foo(int)", 20)])
        self.assertEqual(rows(nested["contexts"]), [("main:2.1 @ foo(int)", 70), ("main", 30), ("foo(int)", 20)])
        full = shown("--topn=1", self.write("full", "[a]:5:0\n[a:1 @ b]:4:1\n[a:2 @ c:1 @ b]:3:1\n"))
        self.assertEqual((rows(full["functions"]), rows(full["contexts"])), ([("b", 7)], [("a", 5)]))
        self.assertEqual((full["summary"]["functions"], full["summary"]["contexts"]), (2, 3))

    def test_text(self):
        path = self.folder / "a.prof"
        profgen("merge", self.write("nested", NESTED), "--compress-all-sections", "-o", path)
        text = profgen("show", "--detailed-summary", path).stdout
        for pattern in (r"a.prof: extbinary, source lines\n", r"Total samples +120\n", r"99.9999% +3 +10\n",
                        r"16.67% +20 +6  foo\(int\)\n", r"70 +0  main:2.1 @ foo\(int\)\n", r"names .* compressed\n"):
            self.assertRegex(text, pattern)
        self.assertIn("_Z3fooi", profgen("show", "--demangle=0", path).stdout)
        self.assertRegex(profgen("show", "--show-sec-info-only", path).stdout, r"\ASections\n(  .*\n){8}\Z")
        self.assertRegex(profgen("show", "--function=main", path).stdout,
                         r"\n  1 +10  calls foo\(int\) \(6\), bar \(4\)\n  2.1 +70  inlines foo\(int\)\n")

    def test_a_function_is_found_by_any_spelling(self):
        path, hashed = self.write("nested", NESTED), self.folder / "hashed"
        profgen("merge", path, "--use-md5", "-o", hashed)
        for profile, name in (path, "_Z3fooi"), (path, "foo(int)"), (path, "oo"), (hashed, "_Z3fooi"):
            selected = shown(f"--function={name}", profile)["selected"]
            self.assertEqual([node["lines"][0]["samples"] for node in selected], [70, 20])
        main, = shown("--function=main", path)["selected"]
        self.assertEqual(rows(main["lines"][0]["calls"] + main["inlinees"]),
                         [("foo(int)", 6), ("bar", 4), ("foo(int)", 70)])
        self.assert_refused(["show", "--function=absent", path], "no function", "absent")

    def test_names_stay_text(self):
        path = self.write("a", b'a"\\\x1b[2J\xff\xc2\x9b\xc3\xa9\xed\xa0\x80:1:1\n')
        self.assertEqual(shown(path)["functions"][0]["name"], 'a"\\\x1b[2J\ufffd\x9b\u00e9\ufffd\ufffd\ufffd')
        self.assertIn('a"\\\\x1b[2J\\xff\\xc2\\x9b\u00e9\\xed\\xa0\\x80\n', profgen("show", path).stdout)

    def test_a_name_that_would_demangle_to_terabytes_stays_mangled(self):
        digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
        doubling = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
        path = self.write("a", f"{doubling}:2:0\n{doubling[:20]}:1:0\n_ZL1gv.__uniq.123:0:0\n")
        self.assertEqual([name for name, _ in rows(shown(path)["functions"])],
                         [doubling, "f(A<int, int>, A<A<int, int>, A<int, int> >)", "g()"])

    def test_a_conversion_counts_the_same_functions(self):
        profile = self.folder / "profile"
        for stacks, options in (False, []), (True, []), (True, RAW):
            words = words_for(*by_lines(stacks), *options, "-o", profile, "--stats=-")
            [converted] = json.loads(profgen(*words).stdout)["profiles"]
            shown = json.loads(profgen("show", "--json", "--all-functions", profile).stdout)
            self.assertEqual(converted["functions"], shown["summary"]["functions"])
            self.assertEqual(converted["functions"], len(shown["functions"]))
