"""profgen overlap, against llvm-profdata overlap --sample."""
import json
import re

from random_profile import KINDS, random_profile
from support import PROFDATA, Case, profgen, run


def overlap(*words):
    return json.loads(profgen("overlap", "--json", *words).stdout)


class Overlap(Case):
    def test_every_kind_equals_the_peer(self):
        base, test = self.folder / "base", self.folder / "test"
        for program, kind in enumerate(KINDS * 3):
            for number, path in enumerate([base, test]):
                profgen("merge", "-", "-o", path, f"--use-md5={program % 2}",
                        input=random_profile(program, number, **kind))
            ours, theirs = overlap("--sample", base, test), run(PROFDATA, "overlap", "--sample", base, test).stdout
            for label, value in [("profile similarity", 100 * ours["similarity"]),
                                 ("sample overlap", 100 * ours["sample_overlap"]),
                                 ("total samples in base profile", ours["base"]["samples"]),
                                 ("overlap functions", ours["common_functions"]),
                                 ("functions unique in test profile", ours["test"]["unique_functions"])]:
                expected = float(re.search(label + r": ([\d.]+)", theirs)[1])
                self.assertAlmostEqual(value, expected, delta=0.00051, msg=f"{label} of program {program}")

    def test_scale_and_md5_do_not_matter(self):
        for program, kind in enumerate(KINDS):
            base, test = self.write("base", random_profile(program, **kind)), self.folder / "test"
            profgen("merge", f"--weighted-input=4,{base}", "--use-md5", "-o", test)
            result = overlap("--min=1", base, test)
            self.assertEqual((result["similarity"], result["sample_overlap"], result["moved"]), (1, 0.25, []))

    def test_what_moved_and_the_status(self):
        base = self.write("base", "same:80:0\n 1: 80\n_Z5movedv:20:0\n 1: 20\n")
        test = self.write("test", "same:80:0\n 1: 80\n_Z5movedv:10:0\n 2: 10\nadded:10:0\n 1: 10\n")
        moved = [(row["demangled"], row["loss"]) for row in overlap(base, test)["moved"]]
        self.assertEqual(moved, [("moved()", 0.15), ("added", 0.05)])
        self.assertRegex(profgen("overlap", "--min=0.8", base, test).stdout,
                         r"(?s)Similarity: +80.000%.* 15.000% +20.00% +10.00% +0.00%  moved\(\)\n")
        self.assertIn("below --min=0.9", profgen("overlap", "--min=0.9", base, test, status=2).stderr)

    def test_a_profile_without_samples_is_like_nothing(self):
        empty = self.write("empty", "f:0:0\n 1: 0\n")
        self.assertIn("has no samples", profgen("overlap", "--min=0.1", empty, empty, status=2).stderr)

    def test_sums_beyond_64_bits(self):
        big = 2**63
        base = self.write("base", f"f:1:0\n 1: {big}\n 2: {big}\n 3: {big}\n 4: {big}\n")
        result = overlap(base, self.write("test", f"f:1:0\n 1: {big}\n 2: {big}\n"))
        self.assertEqual((result["similarity"], result["base"]["samples"]), (0.5, 2**64 - 1))

    def test_mistakes(self):
        lines, contexts = self.write("lines", "f:1:1\n 1: 1\n"), self.write("contexts", "[f]:1:1\n 1: 1\n")
        self.assert_refused(["overlap", lines, contexts], "cannot compare", "full contexts")
        self.assert_refused(["overlap", lines], "two profiles")
        self.assert_refused(["overlap", "--min=90", lines, lines], "fraction")
