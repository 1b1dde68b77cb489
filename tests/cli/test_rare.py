"""`profgen record --count-rare` gives rare code its exact counts, at the samples' scale, and changes no result.

The first run is simulated, so that its samples are always the same. The second run is real."""
import functools
import gzip
import re
import shutil
import signal
import struct

from support import PROFGEN, TESTS, Case, need, profgen, run, scratch, simulate

KNOWN, SHAPES = TESTS / "fixtures/rare/known.c", TESTS / "fixtures/rare/shapes.cpp"
GCC = "gcc -O2 -g -pthread"
PROBES = "clang-22 -O2 -gline-tables-only -fpseudo-probe-for-profiling -pthread -fuse-ld=lld -Wl,--gc-sections"
TURNS = 100_000
CALLS = {"rare": 300, "third": 100, "two_thirds": 200, "sixth": 50, "five_sixths": 250}
FOOTER = 24


@functools.cache
def countable(compiler, source=KNOWN, name="app"):
    need(compiler.split()[0])
    binary = scratch() / name
    profgen("build", "--countable", "--", *compiler.split(), source, "-o", binary)
    return binary


class RareCase(Case):
    def sampled(self, binary, *arguments, sampling="period=1009", name="perf.data"):
        return shutil.copy(simulate(binary, sampling, *arguments or ("plain", str(TURNS))) / "perf.data",
                           self.folder / name)

    def count(self, recording, *command, options=(), status=0):
        """Checks that the command does what it does alone, and returns what profgen said."""
        alone = run(*command, status=status)
        counted = profgen("record", "--count-rare", "-o", recording, *options, "--", *command, status=status)
        self.assertEqual(counted.stdout, alone.stdout)
        self.assertEqual(re.sub(r"(?m)^profgen: .*\n(  .*\n)*", "", counted.stderr), alone.stderr)
        return counted.stderr

    def text(self, binary, *words):
        return profgen("--binary", binary, "--format=text", "-o", "-", *words).stdout

    def heads(self, binary, recording, *words):
        text = self.text(binary, "--perfdata", recording, *words)
        return {name: int(head) for name, head in re.findall(r"(?m)^(\w+):\d+:(\d+)$", text) if int(head)}

    def assert_known_calls(self, binary, recording, *words, times=1):
        heads = self.heads(binary, recording, *words)
        self.assertEqual({name: heads.get(name) for name in CALLS}, {name: times * n for name, n in CALLS.items()})
        return heads


class Counts(RareCase):
    def test_branches_and_calls_at_the_scale_of_the_hot_loop(self):
        for compiler in GCC, GCC + " -no-pie -fno-pie -fcf-protection", PROBES:
            with self.subTest(compiler):
                app = countable(compiler)
                recording = self.sampled(app)
                self.assertNotIn("warning", self.count(recording, app, "plain", TURNS))
                self.assertAlmostEqual(self.assert_known_calls(app, recording)["hot_step"] / TURNS, 1, delta=0.1)
                text = self.text(app, "--perfdata", recording)
                for line in ": 100 third:100\n", ": 200 two_thirds:200\n", ": 300 five_sixths:250 sixth:50\n":
                    self.assertIn(line, text)

    def test_threads_children_handlers_and_sandboxes(self):
        app = countable(GCC)
        for mode in "threads", "forks", "execs", "handler", "strict", "killed":
            with self.subTest(mode):
                recording = self.sampled(app)
                self.count(recording, app, mode, TURNS, status=-signal.SIGKILL if mode == "killed" else 0)
                self.assert_known_calls(app, recording)

    def test_a_library_that_is_loaded_later_shares_the_programs_scale(self):
        app, library = countable(GCC), countable(GCC + " -shared -fPIC", name="libknown.so")
        recording = self.sampled(app, "library", str(TURNS), str(library))
        self.count(recording, app, "library", TURNS, library)
        in_library = self.assert_known_calls(library, recording, "--ignore-stack-samples")
        self.assertAlmostEqual(in_library["hot_step"] / self.heads(app, recording)["hot_step"], 1, delta=0.1)

    def test_sampled_rare_code_is_not_counted_twice(self):
        app = countable(GCC)
        recording = self.sampled(app, sampling="period=211")
        self.assertIn("rare", self.heads(app, recording))
        for _ in range(2):
            self.count(recording, app, "plain", TURNS)
            self.assert_known_calls(app, recording)

    def test_a_recording_of_several_runs(self):
        app = countable(GCC)
        recording = self.sampled(app, "plain", str(4 * TURNS))
        self.count(recording, app, "plain", TURNS, options=["--repeats=4"])
        self.assertAlmostEqual(self.assert_known_calls(app, recording)["hot_step"] / TURNS, 1, delta=0.1)

    def test_recordings_add_up_and_those_without_counts_keep_their_samples(self):
        app = countable(GCC)
        first, second, plain = (self.sampled(app, sampling="period=211", name=name) for name in "abc")
        for recording in first, second:
            self.count(recording, app, "plain", TURNS)
        self.assert_known_calls(app, first, "--perfdata", second, times=2)
        self.assertAlmostEqual(self.heads(app, first, "--perfdata", plain)["rare"], 600, delta=150)

    def test_contexts(self):
        app = countable(PROBES + " -fno-omit-frame-pointer")
        recording = self.sampled(app, sampling="period=1009,stacks=1")
        self.count(recording, app, "plain", TURNS)
        text = self.text(app, "--perfdata", recording, "--csspgo-preinliner=0", "--gen-cs-nested-profile=0")
        self.assertIn("@ hot_step]", text)
        self.assertRegex(text, r"\[rare\]:\d+:300\n")

    def test_every_way_of_converting_agrees(self):
        app = countable(PROBES)
        recording = self.sampled(app)
        before = profgen("--binary", app, "--perfdata", recording, "-o", "/dev/null", "--stats=-").stdout
        layout = profgen("--binary", app, "--perfdata", recording, "--format=bolt", "-o", "-").stdout
        unweighted = self.text(app, "--perfdata", recording, "--weigh-by-period=0")
        self.count(recording, app, "plain", TURNS)
        text = self.text(app, "--perfdata", recording, "--threads=1")
        self.assert_same(self.text(app, "--perfdata", recording, "--threads=5"), text)
        packed = self.write("packed.gz", gzip.compress(recording.read_bytes(), 1))
        self.assert_same(self.text(app, "--perfdata", packed), text)
        counters = self.write("counters", self.text(app, "--perfdata", recording, "--skip-symbolization"))
        self.assert_same(self.text(app, "--unsymbolized-profile", counters), text)
        self.assert_same(self.text(app, "--perfdata", recording, "--weigh-by-period=0"), unweighted)
        self.assert_same(profgen("--binary", app, "--perfdata", recording, "--format=bolt", "-o", "-").stdout, layout)
        after = profgen("--binary", app, "--perfdata", recording, "-o", "/dev/null", "--stats=-").stdout
        self.assertEqual(*(re.search(r'"stability": *[\d.]+', stats)[0] for stats in (before, after)))

    def test_every_kind_of_entrance(self):
        for compiler in "g++ -O2 -g", "g++ -Os -g -no-pie -fno-pie", "clang++-22 -O2 -g -fuse-ld=lld":
            with self.subTest(compiler):
                app = countable(compiler, SHAPES)
                recording = self.sampled(app, "0")
                self.count(recording, app, 120)
                heads = self.heads(app, recording)
                wanted = {"one_round": 120, "in_cleanup": 120, "in_handler": 30, "in_case": 45, "after_longjmp": 24,
                          "uses_red_zone": 120, "adds_up": 120}
                self.assertEqual({name: heads.get(name) for name in wanted}, wanted)
                self.assertIn("\njumps_by_differences:0:120\n", self.text(app, "--perfdata", recording))

    def test_a_sanitized_program(self):
        app = countable(GCC + " -fsanitize=undefined")
        recording = self.sampled(app)
        self.count(recording, app, "threads", TURNS)
        self.assert_known_calls(app, recording)


class StandingDown(RareCase):
    def assert_uncounted(self, binary, recording, said, cause):
        self.assertIn(cause, said)
        self.assertNotEqual(self.heads(binary, recording).get("rare"), CALLS["rare"])

    def test_a_filter_of_the_workloads_own(self):
        app = countable(GCC)
        recording = self.sampled(app)
        self.assert_uncounted(app, recording, self.count(recording, app, "confined_execs", TURNS), "seccomp filter")

    def test_filters_that_the_recorder_inherits(self):
        app = countable(GCC)
        recording = self.sampled(app)
        command = [PROFGEN, "record", "--count-rare", "-o", recording, "--", app, "plain", TURNS]
        self.assert_uncounted(app, recording, run(app, "forbids", 0, *command).stderr, "change its own code")
        killing = run(app, "forbids", 1, *command, status=1)
        self.assertIn("seccomp filter", killing.stderr)
        self.assertEqual(killing.stdout, "")

    def test_a_library_that_is_loaded_beside_other_threads(self):
        app, library = countable(GCC), countable(GCC + " -shared -fPIC", name="libknown.so")
        recording = self.sampled(app, "library", str(TURNS), str(library))
        said = self.count(recording, app, "threaded_library", TURNS, library)
        self.assert_uncounted(library, recording, said, "other threads were running")

    def test_a_handler_that_unwinds(self):
        for compiler in GCC, PROBES:
            with self.subTest(compiler):
                app = countable(compiler, TESTS / "fixtures/rare/unwinds.c")
                self.assertIn("calls backtrace", self.count(self.sampled(app, "quietly"), app))

    def test_another_build_is_not_patched(self):
        app = countable(GCC)
        recording = self.sampled(app)
        self.assert_uncounted(app, recording, self.count(recording, countable(PROBES), "plain", TURNS), "uncounted")

    def test_only_dynamic_binaries_for_this_machine_get_the_object(self):
        source = self.write("empty.c", "int main(void) { return 0; }")
        for compiler, gets_it in [("gcc", True), ("gcc -static", False), ("gcc -r", False),
                                  ("aarch64-linux-gnu-gcc", False), ("clang-22 --target=aarch64-linux-gnu", False)]:
            with self.subTest(compiler):
                self.assertEqual(b".note.profgen.counts" in countable(compiler, source).read_bytes(), gets_it)

    def test_refusals_come_before_the_command_and_keep_the_recording(self):
        other = self.folder / "other"
        run(*GCC.split(), KNOWN, "-o", other)
        recording = self.sampled(other)
        before = recording.read_bytes()
        self.write("packed", gzip.compress(before, 1))
        for words, cause in [([], "--countable"), (["-o", "packed"], "uncompressed"), (["-o", "absent"], "absent"),
                             (["-g"], "takes no samples"), (["--repeats=0"], "--repeats"), (["-p", "1"], "-p")]:
            self.assert_refused(["record", "--count-rare", *words, "--", "touch", "ran"], cause)
        self.assertFalse((self.folder / "ran").exists())
        self.assertEqual(recording.read_bytes(), before)


class Damage(RareCase):
    def test_damaged_counts_are_refused(self):
        app = countable(GCC)
        recording = self.sampled(app)
        size = recording.stat().st_size
        self.count(recording, app, "plain", TURNS)
        data = recording.read_bytes()
        counts, magic = data[size:-FOOTER], data[8 - FOOTER:]
        for damaged, cause in [(counts[:-1] + struct.pack("<Q", len(counts) - 1), "are damaged"),
                               (b"\x7f" + counts[1:] + struct.pack("<Q", len(counts)), "later release"),
                               (counts + struct.pack("<Q", len(data)), "its end is damaged")]:
            self.write("damaged", data[:size] + damaged + magic)
            self.assert_refused(["--binary", app, "--perfdata", "damaged", "-o", "out"], cause)
        self.replay("rare_counts_fuzz", [counts])

    def test_damaged_tables_of_exceptions(self):
        app = countable("g++ -O2 -g", SHAPES)
        run("objcopy", "--only-section=.eh_frame", "--only-section=.gcc_except_table", "-O", "binary", app,
            self.folder / "tables")
        self.replay("landing_pads_fuzz", [(self.folder / "tables").read_bytes()])
