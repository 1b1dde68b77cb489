"""The counts that report puts on source lines, for simulated recordings of programs whose true counts are known."""
from support import LINES, PROBES, SMALL, TESTS, Case, build, profgen, simulate
from test_report import listings

CALLS = TESTS / "fixtures/report/calls.c"
FLAT = ["--ignore-stack-samples"]
NESTED = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=1"]
FULL = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"]
SHAPES = FLAT, NESTED, FULL, [], NESTED + ["--generate-merged-base-profiles", "--format=text"]


class Counts(Case):
    def counts(self, flags, source, options):
        """The count of each line that has one, by its number and its text."""
        binary, profile = build(f"clang-22 {flags}", source), self.folder / "profile"
        recording = simulate(binary, "period=101,stacks=1", "20000" if source == CALLS else "2000") / "perf.txt"
        profgen(f"--binary={binary}", f"--perfscript={recording}", f"--output={profile}", *options)
        return {(number, text.strip()): count for _, rows, _ in listings(profile, "--binary", binary).values()
                for number, text, count in rows}

    def shares(self, flags, options):
        """The counts of calls.c by the text of their lines, as multiples of the rounds of main's loop."""
        counts = {text: count for (_, text), count in self.counts(flags, CALLS, options).items()}
        return {text: count / counts["struct value value = {i & 2, 1};"] for text, count in counts.items()}

    def test_a_call_shows_how_often_it_was_made(self):
        for flags in PROBES, LINES:
            for options in SHAPES:
                with self.subTest(flags=flags, options=options):
                    shares = self.shares(flags, options)
                    self.assertEqual(shares.get("return never(value);", 0), 0)
                    self.assertAlmostEqual(shares["convert(&value, 1);"], 1, delta=0.2)
                    self.assertAlmostEqual(shares["step(i & 7);"], 1, delta=0.2)
                    self.assertAlmostEqual(shares["if (!(value->flags & 2)) {"], 1, delta=0.2)
                    if flags == PROBES:
                        self.assertEqual(shares["return never(value);"], 0)
                        self.assertAlmostEqual(shares["spin();"], 0.5, delta=0.1)
                    else:  # nothing counts the entries of an inlined loop
                        self.assertNotIn("spin();", shares)

    def test_probes_agree_with_the_profile_by_lines_of_the_same_recording(self):
        flags = f"{PROBES} -fno-unroll-loops"  # by lines, an unrolled loop would count once for several iterations
        for source in CALLS, SMALL:
            by_lines = self.counts(flags, source, FLAT + ["--use-dwarf-correlation"])
            noise = max(by_lines.values()) / 50
            for options in FLAT, []:
                by_probes = self.counts(flags, source, options)
                hot = [line for line, count in by_lines.items() if count > noise]
                self.assertGreater(sum(line in by_probes for line in hot), len(hot) * 0.7)
                for line in by_probes.keys() & by_lines.keys():
                    low, high = sorted([by_probes[line], by_lines[line]])
                    self.assertLess(high, 2.5 * low + noise, (line, options))
