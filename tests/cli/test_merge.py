"""profgen merge, against llvm-profdata merge --sample."""
import json

from random_profile import KINDS, random_profile
from support import PROFDATA, Case, profgen, run

LAYOUT = "--convert-sample-profile-layout="


class Merge(Case):
    def merged(self, *words):
        return profgen("merge", "--text", *words, cwd=self.folder).stdout

    def assert_like_peer(self, *words):
        expected = run(PROFDATA, "merge", "--sample", "--text", *words, cwd=self.folder).stdout
        self.assert_same(self.merged("--sample", *words), expected)

    def runs(self, program, kind, encodings):
        paths = [self.folder / f"run{number}" for number in range(len(encodings))]
        for number, (path, options) in enumerate(zip(paths, encodings)):
            profgen("merge", "-", "-o", path, *options.split(), input=random_profile(program, number, **kind))
        return paths

    def test_every_kind_equals_the_peer(self):
        for program, kind in enumerate(KINDS):
            for encodings in ["--text", "--compress-all-sections", "" if kind else "--binary"], ["--use-md5"] * 3:
                with self.subTest(kind=kind, encodings=encodings):
                    first, second, third = self.runs(program, kind, encodings)
                    listed = self.write("list", f"# comment\n {first}\r\n7,{third}\n")
                    self.assert_like_peer(first, f"--weighted-input=3,{second}", f"--input-files={listed}")

    def test_layouts_equal_the_peer(self):
        for program, kind in enumerate(KINDS * 3):
            with self.subTest(program=program):
                paths = self.runs(program, kind, ["", ""])
                self.assert_like_peer(*paths, LAYOUT + "nest")
                self.assert_like_peer(*paths, LAYOUT + "nest", "--generate-merged-base-profiles")
                if kind.get("contexts") or not kind.get("preinlined"):  # else the peer's hash order picks attributes
                    self.assert_like_peer(*paths, LAYOUT + "flat")

    def test_md5_and_plain_names_meet(self):
        for program, kind in enumerate(KINDS):
            expected = self.merged(*self.runs(program, kind, ["--use-md5"] * 3))
            self.assert_same(self.merged(*self.runs(program, kind, ["", "--use-md5", "--text"])), expected)

    def test_threads_and_folders_change_nothing(self):
        paths = [self.write(f"hosts/{n % 3}/{n:02}", random_profile(1, n, probes=True)) for n in range(20)]
        self.write("hosts/.hidden", "not a profile")
        expected = self.merged("-j", 1, *paths)
        for threads in 2, 3, 16:
            self.assert_same(self.merged(f"--num-threads={threads}", "hosts"), expected)

    def test_counts_saturate(self):
        big, most = 2**63, 2**64 - 1
        path = self.write("a", f"f:{big}:{big}\n 1: {big} g:{big}\n 2: 1\n")
        for words in [path, path], [f"--weighted-input=2,{path}"]:
            self.assertEqual(self.merged(*words), f"f:{most}:{most}\n 1: {most} g:{most}\n 2: 2\n")

    def test_a_checksum_mismatch_is_reported_and_not_mixed(self):
        for f, g in ("f", "g"), ("[f]", "[f:1 @ g]"):
            for name, checksum in ("old", 1), ("new", 2):
                self.write(name, f"{f}:5:1\n 1: 5\n !CFGChecksum: {checksum}\n{g}:2:1\n 1: 2\n !CFGChecksum: 3\n")
            done = profgen("merge", "--text", "old", "new", cwd=self.folder)
            self.assertEqual(done.stdout, f"{f}:5:1\n 1: 5\n !CFGChecksum: 1\n{g}:4:2\n 1: 4\n !CFGChecksum: 3\n")
            self.assertIn("warning: new: checksum mismatch with an earlier input in 1 function, such as f", done.stderr)
            self.assert_like_peer("old", "new")
            self.assert_refused(["merge", "--strict", "old", "new", "-o", "out"], "--strict")
            self.assertFalse((self.folder / "out").exists())

    def test_kinds_are_not_mixed(self):
        self.write("lines", "f:1:1\n")
        self.write("probes", "f:1:1\n !CFGChecksum: 1\n")
        self.write("contexts", "[f]:1:1\n")
        self.write("preinlined", "f:1:1\n 1: g:1\n  !Attributes: 2\n")
        run(PROFDATA, "merge", "--sample", "--profile-isfs", "lines", "-o", "sensitive", cwd=self.folder)
        profgen("merge", "lines", "-o", "plain", cwd=self.folder)
        self.assert_refused(["merge", "--text", "lines", "probes"], "probes counts pseudo-probes")
        self.assert_refused(["merge", "--text", "contexts", "lines"], "contexts has full contexts", LAYOUT + "nest")
        self.assert_refused(["merge", "--text", "lines", "sensitive", "plain"], "sensitive and plain", "flow-sensitive")
        self.assertIn("pre-inlined", profgen("merge", "--text", "lines", "preinlined", cwd=self.folder).stderr)
        profgen("merge", "lines", "sensitive", "-o", "out", cwd=self.folder)
        self.assertTrue(json.loads(profgen("show", "--json", self.folder / "out").stdout)["kind"]["flow_sensitive"])

    def test_symbol_lists_unite(self):
        source, out = self.write("source", "f:1:1\n"), self.folder / "out"
        for name, symbols in ("a", "z\nf\n"), ("b", "f\nb\n"):
            run(PROFDATA, "merge", "--sample", source, f"--prof-sym-list={self.write('list', symbols)}", "-o",
                self.folder / name)
        for options, expected in ([], ["b", "f", "z"]), (["--drop-profile-symbol-list"], []):
            profgen("merge", "a", "b", "--use-md5", "-o", out, *options, cwd=self.folder)
            shown = json.loads(profgen("show", "--json", "--show-prof-sym-list", out).stdout)
            self.assertEqual(shown["symbols"], expected)

    def test_mistakes_leave_the_output_alone(self):
        output = self.write("out", "earlier")
        self.write("good", "f:1:1\n")
        self.write("bad", "f:1:1\n oops\n")
        for words, part in [([], "no profile"), (["absent"], "absent"), (["good"] * 9 + ["bad", "good"], "bad:2"),
                            (["--weighted-input=0,good"], "WEIGHT,FILE"), (["--weighted-input=good"], "WEIGHT,FILE"),
                            (["good", "--text", "--binary"], "choose one"), (["good", LAYOUT + "deep"], "nest or flat"),
                            (["good", "--gcc", "--gcov-version=9"], "--gcov-version")]:
            self.assert_refused(["merge", "-o", output, *words], part)
        self.assert_refused(["merge", "good"], "-o")
        self.assertEqual(output.read_text(), "earlier")
