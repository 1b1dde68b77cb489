"""Every shape of a simulated recording gives the samples, and the profile, of the clean one."""
import shapes
from recordings import Reading, parse
from support import LINES, Case, build, profgen, scratch, simulate

HARMLESS = {"without_branches", "other_event"}


class Flat(Case):
    sampling = "period=1009,limit=120"

    @classmethod
    def setUpClass(cls):
        cls.binary = build("clang-22 " + LINES)
        clean = simulate(cls.binary, cls.sampling) / "perf.txt"
        cls.items = parse(clean.read_text())
        cls.clean = Reading(clean, "want=/app")
        cls.profile = cls.profile_of(clean)

    @classmethod
    def profile_of(cls, path):
        return profgen("--perfscript", path, "--binary", cls.binary, "--format=text", "-o", "-").stdout

    def assert_clean(self, reading):
        self.assertLessEqual(set(reading.trouble()), HARMLESS)
        if "offsets" not in reading.samples[0].flags:
            self.assertEqual(reading.placed(), self.clean.placed())
            return
        self.assertEqual(len(reading.samples), len(self.clean.samples))
        for got, want in zip(sorted(reading.samples, key=lambda sample: sample.branches),
                             sorted(self.clean.samples, key=lambda sample: sample.branches)):
            self.assertEqual((got.flags, got.branches), (("stacks", "offsets"), want.branches))

    def check(self, table):
        for name, shape in table.items():
            with self.subTest(name):
                path = shapes.save(shape(self.items), scratch())
                self.assert_clean(Reading(path, "want=/app", "threads=3", "chunk=3000"))
                self.assert_same(self.profile_of(path), self.profile)

    def test_the_clean_recording_is_read_as_written(self):
        self.assertEqual([(sample.frames, sample.branches) for sample in self.clean.samples],
                         [(sample.frames, sample.branches) for sample in shapes.samples(self.items)])
        self.assertGreater(sum(target is not None for target in self.clean.targets()), 50)

    def test_text(self):
        self.check(shapes.TEXT)

    def test_perf_data(self):
        self.check(shapes.DATA)

    def test_what_the_real_perf_makes(self):
        self.check(shapes.REAL)

    def test_standard_input(self):
        for shape in shapes.TEXT["pid"], shapes.TEXT["zstd"], shapes.DATA["pipe"], shapes.DATA["compressed"]:
            content = shape(self.items).decode(errors="surrogateescape")
            self.assert_clean(Reading("-", "want=/app", "threads=2", "chunk=3000", input=content))

    def test_damaged_copies(self):
        few = shapes.mappings(self.items)[:2] + [sample._replace(branches=sample.branches[:4], frames=sample.frames[:3])
                                                 for sample in shapes.samples(self.items)[-4:]]
        for target, table in ("perf_script_fuzz", shapes.TEXT), ("perf_data_fuzz", shapes.DATA):
            seeds = [shape(few) for shape in table.values()]
            self.replay(target, [seed for seed in seeds if isinstance(seed, bytes) and len(seed) < 8000], 20)


class WithStacks(Flat):
    sampling = "period=1009,limit=120,stacks=1"
