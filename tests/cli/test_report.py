"""What report computes, read from --folded and from the page's data."""
import collections
import json
import random
import re
import shutil

from support import LINES, PROFDATA, TESTS, Case, build, profgen, run

APP = TESTS / "fixtures/report/app.c"
APP_PROFILE = "main:700:1\n 2: 100\n 2.1: 150\n 3: scale:300\n  2: 300\n 90: 5\n"


def folded(*words):
    return profgen("report", "--folded", *words).stdout


def listings(*words, **options):
    """Each function's file, its counted lines, and its counts without a line."""
    page = profgen("report", *words, "-o", "-", **options).stdout
    data = json.loads(re.search(r'application/json">(.*)</script>', page)[1])
    return {data["names"][found["function"]]: (found["file"], [row for row in found["rows"] if row[2:]],
                                               found["unplaced"]) for found in data["listings"]}


class Folded(Case):
    def test_inlinees_are_taken_out_of_their_callers(self):
        profile = self.write("p", "main:1000:1\n 1: 10\n 2: _Z1fi:300\n  1: g:100\n   1: 9\n 3: _Z1fi:50\n  1: 5\n")
        self.assertEqual(folded(profile), "main 650\nmain;f(int) 250\nmain;f(int);g 100\n")

    def test_two_profiles_line_up_even_by_md5(self):
        before, after = self.write("a", "[main:1 @ f]:5:1\n 1: 5\n[g]:2:1\n 1: 2\n"), self.folder / "b"
        run(PROFDATA, "merge", "--sample", "--extbinary", "--use-md5", self.write("t", "[main:7 @ f]:9:1\n 1: 9\n"),
            "-o", after)
        self.assertEqual(folded(before, after), "g 2 0\nmain;f 5 9\n")

    def test_names_cannot_break_the_format(self):
        self.assertEqual(folded(self.write("p", "a;b\x1b[0m:3:1\n 1: 3\n_ZL1fv.__uniq.123:4:1\n 1: 4\n")),
                         "a:b\\x1b[0m 3\nf() 4\n")

    def test_random_contexts_in_any_order(self):
        for seed in range(10):
            rng, want, records = random.Random(seed), collections.Counter(), {}
            for _ in range(200):
                names, count = rng.choices("abcd", k=rng.randint(1, 6)), rng.randint(1, 2 ** 40)
                context = "".join(f"{name}:{rng.randint(1, 2)} @ " for name in names[:-1]) + names[-1]
                if context not in records:
                    records[context] = f"[{context}]:{count}:1\n 1: {count}\n"
                    want[";".join(names)] += count
            pages = set()
            for order in records.values(), reversed(records.values()):
                profile = self.write("p", "".join(order))
                self.assertEqual(folded(profile), "".join(f"{stack} {want[stack]}\n" for stack in sorted(want)))
                pages.add(profgen("report", profile, "-o", "-").stdout)
            self.assertEqual(len(pages), 1)


class Sources(Case):
    def assert_finds_app(self, found, folder=APP.parent):
        loop = APP.read_text().splitlines()[6]
        self.assertEqual(found["scale"], (f"{folder}/include/scale.h", [[5, "    return value * total;", 300]], []))
        self.assertEqual(found["main"], (f"{folder}/app.c", [[7, loop, 150]], [[90, 5]]))

    def test_kinds_of_debug_information(self):
        profile = self.write("p", APP_PROFILE)
        for compiler in (f"clang-22 {LINES}", "clang-22 -O2 -gdwarf-4", "clang-22 -O2 -gdwarf-3", "gcc -O2 -g",
                         "clang-22 -O2 -g -gsplit-dwarf", "clang-22 -O2 -g -gdwarf64 -gembed-source",
                         "clang-22 -O2 -gmlt -fdebug-info-for-profiling", "gcc -O2 -gdwarf-4", "gcc -O2 -g -flto"):
            with self.subTest(compiler):
                self.assert_finds_app(listings(profile, "--binary", build(compiler, APP)))

    def test_md5_names_and_a_debug_file(self):
        binary, stripped, hashed = build(f"clang-22 {LINES}", APP), self.folder / "app", self.folder / "md5"
        run("objcopy", "--strip-all", binary, stripped)
        run(PROFDATA, "merge", "--sample", "--extbinary", "--use-md5", self.write("p", APP_PROFILE), "-o", hashed)
        self.assert_finds_app(listings(hashed, "--binary", stripped, "--debug-binary", binary))

    def test_a_moved_or_missing_tree(self):
        old, profile = self.folder / "old", self.write("p", APP_PROFILE)
        shutil.copytree(APP.parent, old / "src")
        run("clang-22", *LINES.split(), "src/app.c", "-o", self.folder / "app", cwd=old)
        self.assert_finds_app(listings(profile, "--binary", self.folder / "app"), old / "src")
        new = old.rename(self.folder / "new")
        self.assert_finds_app(listings(profile, "--binary", self.folder / "app", cwd=new), "src")
        self.assertEqual(listings(profile, "--binary", self.folder / "app", cwd=self.folder)["scale"],
                         (f"{old}/src/include/scale.h", [[5, "", 300]], []))
        self.assertRegex(profgen("report", profile, "--binary=app", "-o", "page", cwd=self.folder).stderr,
                         f"(?s)warning: .* 2 source files.*{old}/src/app.c: .*--source-map")
        # A mapping applies to whole folders, and the longest wins.
        mappings = f"{self.folder}=/absent", f"{old}/={new}/", f"{old}/sr=/absent", "/=/absent"
        self.assert_finds_app(listings(profile, "--binary=app", *(f"--source-map={one}" for one in mappings),
                                       cwd=self.folder), new / "src")

    def test_line_65536_is_real_only_if_the_line_table_has_it(self):
        source = self.write("large.c", "\n" * 65533 + "int main(void)\n{\n    return 0;\n}\nvoid f(void) {}\n" +
                            "\n" * 65531 + "void g(void) {}\n")
        found = listings(self.write("p", "main:9:1\n 2: 5\n 3: 4\nf:7:1\n 65534: 7\ng:3:1\n 2: 3\n"),
                         "--binary", build(f"clang-22 {LINES}", source))
        self.assertEqual([found[name][1:] for name in ("main", "f", "g")],
                         [([[65536, "    return 0;", 5]], [[3, 4]]), ([], [[{}, 7]]), ([], [[{}, 3]])])

    def test_without_a_binary_an_offset_outside_the_function_is_no_line(self):
        found = listings(self.write("p", "f:9:1\n 2: 1\n 900: 0\n 1800: 2\n 20000: 3\n 36720: 4\n"))
        self.assertEqual(found["f"][2], [[2, 1], [1800, 2], [{}, 3], [{}, 4]])

    def test_a_call_in_a_member_initialiser_is_on_a_line_of_its_own_file(self):
        self.write("member.h", "extern volatile int total;\ninline int next() { return total++; }\n"
                               "struct Member {\n    int value = next();\n};\n")
        source = self.write("main.cpp", '#include "member.h"\nvolatile int total;\n\n// a comment\n'
                                        "int main()\n{\n    Member member{};\n    return 0;\n}\n")
        found = listings(self.write("p", "main:9:1\n 65535: 9\n"), "--binary", build(f"clang++-22 {LINES}", source))
        self.assertEqual(found["main"][1:], ([], [[{"file": "member.h", "line": 4}, 9]]))

    def test_static_functions_of_one_name_get_no_lines(self):
        helper = "static int helper(void)\n{\n    return total++;\n}\n"
        other = self.write("other.c", f"extern volatile int total;\n{helper}int other(void) {{ return helper(); }}\n")
        source = self.write("main.c", f"volatile int total;\n{helper}int main(void) {{ return helper(); }}\n")
        found = listings(self.write("p", "helper:9:1\n 2: 9\n"), "--binary", build(f"clang-22 {LINES} {other}", source))
        self.assertEqual(found["helper"], ("", [], [[2, 9]]))

    def test_a_changed_file_gives_way_to_an_unchanged_copy(self):
        profile = self.write("p", APP_PROFILE)
        for tree in "built", "copy":
            shutil.copytree(APP.parent, self.folder / tree / "src")
        run("clang-22", *LINES.split(), "src/app.c", "-o", self.folder / "app", cwd=self.folder / "built")
        self.write("built/src/app.c", "// a new line\n" + APP.read_text())
        self.assertIn("app.c: has changed since the binary was built",
                      profgen("report", profile, "--binary=app", "-o", "page", cwd=self.folder).stderr)
        self.assertEqual(listings(profile, "--binary=../app", cwd=self.folder / "copy")["main"][:2],
                         ("src/app.c", [[7, APP.read_text().splitlines()[6], 150]]))

    def test_another_binary_is_reported(self):
        done = profgen("report", self.write("p", "other:1:1\n 1: 1\n"), "--binary", build(f"clang-22 {LINES}", APP),
                       "--folded")
        self.assertIn("source of no function", done.stderr)


class BadInput(Case):
    def test_refusals(self):
        lines, probes = self.write("l", APP_PROFILE), self.write("p", "main:1:1\n 1: 1\n !CFGChecksum: 7\n")
        output = self.write("out.html", "precious")
        for words, part in [([], "no profile"), ([lines] * 3, "difference of two"), (["absent"], "absent"),
                            ([lines, probes], "counts probes"), ([self.write("bad", "main:1\n")], "bad"),
                            ([lines, "--source-map=a=b"], "--source-map needs --binary"),
                            ([lines, "--binary=app", "--source-map=a"], "needs two directories"),
                            ([lines, "--binary", build("gcc -O2", APP)], "no debug information"),
                            ([probes, "--binary", build("gcc -O2 -g", APP)], "no pseudo-probes")]:
            self.assert_refused(["report", *words, "-o", output], part)
        self.assertEqual(output.read_text(), "precious")
        self.assert_refused(["report", lines], "-o FILE")

    def test_fuzz_targets(self):
        self.replay("report_fuzz", [APP_PROFILE.encode(), b"[a:1 @ </script>]:5:1\n 65535.2: 5 f:1\n"])
        tables = []
        for compiler in "gcc -O2 -g", "clang-22 -O2 -gdwarf-4", f"clang-22 {LINES}":
            run("objcopy", f"--dump-section=.debug_line={self.folder}/line", build(compiler, APP), self.folder / "copy")
            tables.append((self.folder / "line").read_bytes())
        self.replay("file_table_fuzz", tables)
