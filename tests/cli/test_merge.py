"""profgen merge, against llvm-profdata merge --sample."""
import json

from random_profile import KINDS, random_profile
from support import PROFDATA, Case, profgen, run

LAYOUT = "--convert-sample-profile-layout="
DEPTH = "--sample-frame-depth-for-cold-context="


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

    def test_cold_contexts_equal_the_peer(self):
        merge, trim, depth = "--sample-merge-cold-context", "--sample-trim-cold-context", DEPTH + "2"
        choices = [merge], [trim], [merge, trim], [merge, depth], [merge, trim, depth, LAYOUT + "nest"]
        for program, kind in enumerate(KINDS):
            paths = self.runs(program, kind, ["", ""])
            for threshold in "--profile-summary-cutoff-cold=999900", "--profile-summary-cold-count=20":
                for options in choices if kind.get("contexts") else [[trim]]:  # merging crashes the peer
                    with self.subTest(kind=kind, options=options, threshold=threshold):
                        self.assert_like_peer(*paths, *options, threshold)

    def test_what_is_cold_by_default(self):
        hot = "[main]:3000000:2\n 1: 3000000\n"
        path = self.write("a", hot + "[main:1 @ mid:2 @ leaf]:1:1\n 1: 1\n")
        self.assertEqual(self.merged(path, "--sample-trim-cold-context"), hot)
        self.assertEqual(self.merged(path, "--sample-merge-cold-context"), hot + "[leaf]:1:1\n 1: 1\n")
        flat = "main:3000000:2\n 1: 3000000\nleaf:1:1\n 1: 1\n"
        self.assertEqual(self.merged(self.write("flat", flat), "--sample-merge-cold-context"), flat)
        self.assert_refused(["merge", "--text", path, DEPTH + "0"], "1 or more")
        trim_all = ["merge", path, "--sample-trim-cold-context", "--profile-summary-cold-count=9999999"]
        self.assert_refused([*trim_all, "--text"], "without functions")
        self.assert_refused([*trim_all, "--strict", "-o", "out"], "nothing is left")

    def test_cold_contexts_of_different_checksums_are_reported(self):
        path = self.write("a", "".join(f"[f:{n} @ g]:1:1\n 1: 1\n !CFGChecksum: {n}\n" for n in (1, 2)))
        self.assert_refused(["merge", "--text", path, "--sample-merge-cold-context", "--profile-summary-cold-count=5",
                             "--strict"], "checksum mismatch in 1 of the cold contexts")

    def test_symbol_lists_and_flow_sensitivity_equal_the_peer(self):
        self.write("symbols", "z\r\n\n  f \nz\n# a name too")
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        for source in self.runs(0, {}, ["--text", "--binary", "--extbinary"]):
            for options in [], ["--profile-isfs"], ["--drop-profile-symbol-list"]:
                with self.subTest(source=source, options=options):
                    words = [source, "--prof-sym-list=symbols", *options, "-o"]
                    profgen("merge", *words, ours, cwd=self.folder)
                    run(PROFDATA, "merge", "--sample", *words, theirs, cwd=self.folder)
                    for shown in "--show-sec-info-only", "--show-prof-sym-list":
                        self.assert_same(*(run(PROFDATA, "show", "--sample", shown, path).stdout
                                           for path in (ours, theirs)))

    def test_a_sum_of_wide_functions_is_read_back(self):
        inlinees = [sorted(f" 1: {name}{n}:5\n" for n in range(33000)) for name in "ab"]
        paths = [self.write(str(side), "m:1:1\n" + "".join(lines)) for side, lines in enumerate(inlinees)]
        profgen("merge", *paths, "-o", self.folder / "out")
        read_back = profgen("merge", "--text", self.folder / "out").stdout
        self.assertCountEqual(read_back.splitlines(True), ["m:2:2\n", *inlinees[0], *inlinees[1]])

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
            self.assertEqual(done.stdout, f"{f}:5:1\n 1: 5\n !CFGChecksum: 2\n{g}:4:2\n 1: 4\n !CFGChecksum: 3\n")
            self.assertIn("warning: old: checksum mismatch with a later input in 1 function, such as f", done.stderr)
            peer = run(PROFDATA, "merge", "--sample", "--text", "new", "old", cwd=self.folder)  # it keeps the first
            self.assertEqual(done.stdout, peer.stdout)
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
