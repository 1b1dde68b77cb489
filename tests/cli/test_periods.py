"""A sample weighs as much as its period, within and across recordings, and in a fleet's counters."""
import json
import random
import re

import shapes
from conversion import RAW, by_lines, by_probes, items_of, ours, theirs
from recordings import script
from suites import suite
from support import PEER, Case, build, profgen, run, simulate

WITH_PERIOD = "app {pid:5} 7.000001: {period:10} cycles:u: "
TWO_PHASES = """volatile long x;
__attribute__((noinline)) void reads(int n) { for (int i = 0; i < n; i++) if (i & 1) x += i; }
__attribute__((noinline)) void writes(int n) { for (int i = 0; i < n; i++) if (i & 1) x ^= i; }
int main(int argc, char **argv) { for (int k = 0; k < 5000; k++) (argv[argc - 1][0] == 'w' ? writes : reads)(300); }
"""


class Periods(Case):
    def data(self, name, items):
        writer = shapes.writer(items)
        return self.write(name, writer.file(writer.records(items)))

    def parts(self, recording, *periods):
        """Splits the recording into one list of items for each function from a sample's number to its period."""
        items = items_of(recording)
        samples = shapes.samples(items)
        return [shapes.mappings(items) + [sample._replace(period=period(number))
                                          for number, sample in enumerate(samples[part::len(periods)])]
                for part, period in enumerate(periods)]

    def convert(self, binary, option, files, *options):
        done = profgen(f"--binary={binary}", *(f"--{option}={file}" for file in files), "--format=text", *options,
                       "-o", "-", f"--stats={self.folder}/stats.json")
        profile, = json.loads((self.folder / "stats.json").read_text())["profiles"]
        self.assertEqual(profile["ranges_read"], profile["ranges_kept"] + sum(profile["ranges_dropped"].values()))
        return done

    def counters(self, binary, recordings, *options):
        return [self.write(f"{file.name}.counters",
                           self.convert(binary, "perfdata", [file], "--skip-symbolization", *options).stdout)
                for file in recordings]

    def test_equal_work_gets_equal_counts_at_any_period(self):
        binary = build("gcc -O1 -g", self.write("phases.c", TWO_PHASES))
        files = [simulate(binary, f"period={period}", phase) / "perf.data"
                 for period, phase in ((211, "r"), (2003, "w"))]

        def ratio(*options):
            text = self.convert(binary, "perfdata", files, *options).stdout
            reads, writes = (int(re.search(rf"(?m)^{name}:(\d+)", text)[1]) for name in ("reads", "writes"))
            return reads / writes
        self.assertAlmostEqual(ratio(), 1, delta=0.05)
        self.assertAlmostEqual(ratio("--weigh-by-period=0"), 2003 / 211, delta=0.5)

    def test_address_samples_are_weighed_too(self):
        binary, recording = by_lines()
        items = items_of(recording)
        mappings, samples = shapes.mappings(items), shapes.samples(items)
        code = next(item for item in mappings if item.path == str(binary))
        samples = [sample for sample in samples
                   if code.start <= sample.branches[0][1] < sample.branches[0][0] < sample.branches[0][1] + 100]
        samples = [sample for sample in samples if sample.branches[0][0] < code.start + code.size]
        half = len(samples) // 2
        longer = [sample._replace(period=300) for sample in sorted(samples)[:half]]
        shorter = [sample._replace(period=100) for sample in sorted(samples)[half:2 * half]]
        weighed = self.data("weighed.data", mappings + 2 * longer + 2 * shorter)
        repeated = self.data("repeated.data", mappings + [s._replace(period=200) for s in 3 * longer + shorter])
        self.assert_same(ours(binary, weighed, "--basic-events"), ours(binary, repeated, "--basic-events"))

    def test_equal_periods_give_the_profile_of_llvm_profgen(self):
        for binary, recording in by_lines(), by_probes(True):
            for period in 1, 100003, 2**40:
                items, = self.parts(recording, lambda _: period)
                for file in self.data("perf.data", items), self.write("perf.txt", script(items, WITH_PERIOD)):
                    self.assert_same(ours(binary, file), theirs(binary, recording))

    def test_the_option_counts_every_sample_as_one(self):
        binary, recording = by_lines(True)
        items, = self.parts(recording, lambda number: 1 + number * 37)
        for options in [], ["--skip-symbolization"]:
            self.assert_same(ours(binary, self.data("perf.data", items), "--weigh-by-period=0", *options),
                             ours(binary, recording, *options))

    def test_a_period_weighs_as_much_as_repeating_the_sample(self):
        rng = random.Random(1)
        for binary, recording in by_lines(), by_lines(True), by_probes(True):
            items, = self.parts(recording, lambda _: 500 * rng.randint(1, 4))
            repeated = shapes.mappings(items) + [s for s in shapes.samples(items) for _ in range(s.period // 500)]
            want = ours(binary, self.write("repeated.txt", script(repeated)), "--skip-symbolization")
            for file in self.data("perf.data", items), self.write("perf.txt", script(items, WITH_PERIOD)):
                periods, counts = ours(binary, file, "--skip-symbolization").split("->fffffffffffffff3:0\n")
                self.assertIn("1f4->fffffffffffffff1:0", periods)
                self.assert_same(counts, want)

    def test_a_fleets_counters_add_up_to_the_profile_of_its_recordings(self):
        rng = random.Random(2)
        for (binary, recording), options in (by_lines(), []), (by_lines(True), RAW), (by_probes(True), []):
            parts = self.parts(recording, lambda _: 211, lambda _: 2003, lambda _: rng.randint(1, 5000), lambda _: 0)
            files = [self.data(f"{number}.data", part) for number, part in enumerate(parts[:-1])]
            for files in files, [self.write("plain.txt", script(parts[-1])), *files]:
                direct = self.convert(binary, "perfdata", files, *options, "--threads=3")
                summed = self.convert(binary, "up", self.counters(binary, files), *options)
                self.assert_same(summed.stdout, direct.stdout)
                for done in direct, summed:
                    self.assertEqual("only some inputs" in done.stderr, len(files) == 4)

    @suite("toolchains")
    def test_a_fleets_traces_add_up(self):
        binary, recording = by_lines()
        files = [self.data(f"{number}.data", part)
                 for number, part in enumerate(self.parts(recording, lambda _: 211, lambda n: 1000 + n))]
        direct = self.convert(binary, "perfdata", files, "--format=bolt").stdout
        traces = self.counters(binary, files, "--format=bolt")
        self.assert_same(self.convert(binary, "up", traces, "--format=bolt").stdout, direct)
        self.assertNotRegex(direct, "(?m)^E")
        run("perf2bolt-22", binary, "--pa", "-p", traces[0], "-o", self.folder / "fdata")

    def test_samples_without_a_period_weigh_as_much_as_the_mean(self):
        binary, recording = by_lines()
        known, unknown = self.parts(recording, lambda _: 777, lambda _: 0)
        files = [self.data("known.data", known), self.write("unknown.txt", script(unknown))]
        self.assert_same(self.convert(binary, "perfdata", files).stdout, theirs(binary, recording))

    def test_llvm_profgen_still_reads_the_counters(self):
        for binary, recording in by_lines(), by_lines(True), by_probes():
            counters, = self.counters(binary, [self.data("perf.data", *self.parts(recording, lambda _: 4001))])
            plain = self.write("plain", ours(binary, recording, "--skip-symbolization"))
            self.assert_same(*(run(PEER, f"--binary={binary}", f"--up={file}", "--format=text", "-o", "-").stdout
                               for file in (counters, plain)))

    def test_weights_that_cannot_be_undone_or_held_are_refused(self):
        binary, recording = by_lines()
        fixed, varying, huge = (self.data(f"{number}.data", part) for number, part in enumerate(
            self.parts(recording, lambda _: 300, lambda number: number + 1, lambda _: 2**60)))
        plain = self.convert(binary, "up", self.counters(binary, [fixed]), "--weigh-by-period=0").stdout
        self.assert_same(plain, ours(binary, fixed))
        counters, = self.counters(binary, [varying])
        self.assert_refused([f"--binary={binary}", f"--up={counters}", "--weigh-by-period=0"], counters, "undone")
        self.assert_refused([f"--binary={binary}", f"--perfdata={huge}"], huge, "limit", "--weigh-by-period=0")

    def test_malformed_periods_are_refused(self):
        binary, recording = by_lines(True)
        items, = self.parts(recording, lambda number: 6 + number % 3)
        counters, = self.counters(binary, [self.data("perf.data", items[:40])])
        for old, new in (f"1->{15 * 'f'}1", f"0->{15 * 'f'}1"), (f"->{15 * 'f'}2", f"ffff->{15 * 'f'}2"):
            damaged = self.write("damaged", counters.read_text().replace(old, new))
            self.assert_refused([f"--binary={binary}", f"--up={damaged}"], "the periods are malformed")
