"""BOLT reads the same edges from our traces as from the recording itself. All recordings are simulated."""
import collections
import json
import random

from conversion import items_of, words_for
from recordings import Sample, script
from support import AARCH64, PROFGEN, ROOT, SMALL, TESTS, Case, build, need, profgen, run, simulate
from test_aarch64 import symbols_of

SUITE = "toolchains"
SHAPES = TESTS / "fixtures/shapes.cpp"
RELOCATED = "-O2 -fuse-ld=lld -Wl,--emit-relocs"


def recording_of(binary, sampling="period=101"):
    return simulate(binary, sampling) / "perf.data"


class BoltCase(Case):
    def traces(self, binary, *words):
        return profgen(f"--binary={binary}", *words, "--format=bolt", "-o", "-").stdout

    def edges(self, binary, *words):
        """The mispredictions and the count of each edge, as perf2bolt gives them."""
        run("perf2bolt-22", binary, *words, "-o", self.folder / "fdata")
        rows = [line.split() for line in (self.folder / "fdata").read_text().splitlines()]
        return {tuple(row[1:3] + row[4:6]): (int(row[6]), int(row[7])) for row in rows}

    def our_edges(self, binary, *words):
        return self.edges(binary, "--pa", "-p", self.write("traces", self.traces(binary, *words)))

    def assert_same_inside(self, ours, theirs):
        inside = [{edge: counts for edge, counts in each.items() if "[unknown]" not in edge} for each in (ours, theirs)]
        self.assertGreater(len(inside[1]), 5)
        self.assertEqual(*inside)


class Parity(BoltCase):
    def test_programs_of_each_kind(self):
        need("perf", "qemu-aarch64", "aarch64-linux-gnu-gcc")
        for compiler, source in ((f"clang-22 {RELOCATED}", SMALL), (f"clang++-22 {RELOCATED} -no-pie", SHAPES),
                                 ("g++ -O2 -Wl,--emit-relocs", SHAPES), (f"clang++-22 {AARCH64} {RELOCATED}", SHAPES)):
            with self.subTest(compiler=compiler):
                binary = build(compiler, source)
                recording = recording_of(binary)
                self.assert_same_inside(self.our_edges(binary, "--perfdata", recording),
                                        self.edges(binary, "-p", recording))

    def test_a_shared_library_that_is_found_without_debug_information(self):
        need("perf")
        library = build(f"clang-22 {RELOCATED} -shared -fPIC -Dmain=work", SMALL, "libwork.so")
        main = self.write("main.c", "int work(int, char **);\nint main(int n, char **v) { return work(n, v); }\n")
        recording = recording_of(build(f"clang-22 -Wl,--no-as-needed {library}", main))
        self.assert_same_inside(self.our_edges(library, "--perfdata", recording), self.edges(library, "-p", recording))
        profgen("--all-binaries", "--perfdata", recording, "--format=bolt", cwd=self.folder)
        self.assertEqual((self.folder / "libwork.so.traces").read_text(), (self.folder / "traces").read_text())

    def test_spe_gives_the_same_hot_edges_as_branch_stacks(self):
        need("qemu-aarch64", "aarch64-linux-gnu-gcc")
        binary = build(f"clang-22 {AARCH64} {RELOCATED}")
        shares = []
        for sampling in "period=101", "period=11,spe=1", "period=11,spe=2":
            edges = self.our_edges(binary, "--perfdata", recording_of(binary, sampling))
            counts = {edge: count for edge, (_, count) in edges.items() if edge[0] == edge[2]}
            shares.append(collections.Counter({edge: count / sum(counts.values()) for edge, count in counts.items()}))
        for from_spe in shares[1:]:
            self.assertGreater((from_spe & shares[0]).total(), 0.95)

    def test_the_optimised_program_runs_right(self):
        for flags in f"{RELOCATED} -no-pie", "-O2":
            binary = build(f"clang++-22 {flags}", SHAPES)
            said = profgen("--binary", binary, "--perfdata", recording_of(binary), "--format=bolt",
                           cwd=self.folder).stderr
            self.assertEqual("emit-relocs" in said, "emit-relocs" not in flags)
            advice = said.split("use it with: llvm-bolt ")[1].splitlines()[0].split()
            self.assertRegex(run("llvm-bolt-22", *advice, cwd=self.folder).stdout, r"[1-9]\d* out of \d+ functions")
            run("llvm-strip-22", self.folder / "OUTPUT")
            self.assertEqual(run(self.folder / "OUTPUT", 5000).stdout, run(binary, 5000).stdout)

    def test_the_advice_for_a_stripped_binary_asks_for_its_original(self):
        binary = build("clang++-22 -O2 -s -rdynamic", SHAPES)
        done = profgen("--binary", binary, "--perfdata", recording_of(binary), "--format=bolt", cwd=self.folder)
        self.assertIn("BOLT refuses a stripped binary", done.stderr)


class Traces(BoltCase):
    def setUp(self):
        super().setUp()
        self.binary = build(f"clang++-22 {RELOCATED} -no-pie", SHAPES)
        self.text = recording_of(self.binary).with_suffix(".txt")
        self.want = self.traces(self.binary, "--perfscript", self.text)

    def test_only_a_return_from_outside_is_marked_as_one(self):
        edges = self.our_edges(self.binary, "--perfscript", self.text)
        entered = {edge[2:] for edge in edges if edge[0] == "[unknown]"}
        self.assertIn("\nR X:0 ", self.want)
        self.assertIn("0", {offset for name, offset in entered if "compare" in name})
        self.assertEqual([offset for name, offset in entered if name == "main" and offset != "0"], [])
        self.assertEqual(len([offset for name, offset in entered if "checked" in name]), 1, "the landing pad")

    def test_mispredictions_are_kept(self):
        rng, missed = random.Random(1), collections.Counter()
        words = self.text.read_text().split(" ")
        for index, word in enumerate(words):
            if "/P/" in word and rng.random() < 0.1:
                words[index] = word.replace("/P/", "/M/")
                missed[tuple(int(address, 16) for address in word.split("/")[:2])] += 1
        edges = self.our_edges(self.binary, "--perfscript", self.write("missed.txt", " ".join(words)))
        plain = self.our_edges(self.binary, "--perfscript", self.text)
        self.assertEqual({edge: counts[1] for edge, counts in edges.items()},
                         {edge: counts[1] for edge, counts in plain.items()})
        starts = symbols_of(self.binary)
        want = {edge: missed[starts[edge[0]] + int(edge[1], 16), starts[edge[2]] + int(edge[3], 16)]
                for edge in edges if edge[0] in starts and edge[2] in starts}
        self.assertGreater(sum(want.values()), 100)
        self.assertEqual({edge: edges[edge][0] for edge in want}, want)

    def test_interrupts_call_stacks_and_threads_change_nothing(self):
        def interrupted(sample):
            at, kernel = sample.branches[3][0], 0xffffffff81000000
            visit = (kernel + 9, at), (at, kernel)
            return sample._replace(branches=(*sample.branches[:4], *visit, *sample.branches[4:]))

        items = [interrupted(item) if isinstance(item, Sample) else item for item in items_of(self.text)]
        self.assert_same(self.traces(self.binary, "--perfscript", self.write("visits.txt", script(items))), self.want)
        self.assert_same(self.traces(self.binary, "--perfdata", recording_of(self.binary, "period=101,stacks=1"),
                                     "--threads=5"), self.want)

    def test_a_fleets_traces_add_up(self):
        other = recording_of(self.binary, "period=211")
        want = self.traces(self.binary, "--perfscript", self.text, "--perfdata", other)
        parts = [self.write("saved", "\ufeff" + self.want.replace("\n", "\r\n")),
                 self.write("other", self.traces(self.binary, "--perfdata", other, "--skip-symbolization"))]
        self.assert_same(self.traces(self.binary, "--up", parts[0], "--up", parts[1]), want)
        self.assert_same(run(ROOT / "tools/profgen-fleet", "--profgen", PROFGEN, "--binary", self.binary, "-o", "-",
                             self.text, other, "--", "--format=bolt").stdout, want)
        self.replay("unsymbolized_fuzz", [b"T X:0 X:0 ffffffffffffffff 3\nB X:0 X:0 0 1\n", self.want[:400].encode()])

    def test_plain_counters_give_the_edges_between_the_binarys_functions(self):
        counters = profgen(*words_for(self.binary, self.text), "--skip-symbolization", "-o", "-").stdout
        ours = self.our_edges(self.binary, "--up", self.write("counters", counters))
        want = self.our_edges(self.binary, "--perfscript", self.text)
        self.assert_same_inside(*({edge: counts for edge, counts in each.items() if "@PLT" not in edge[0] + edge[2]
                                   and "checked" not in edge[0]} for each in (ours, want)))

    def test_the_ranges_are_accounted_for(self):
        self.traces(self.binary, "--perfscript", self.text, "--stats", self.folder / "stats")
        stats = json.loads((self.folder / "stats").read_text())["profiles"][0]
        self.assertEqual(stats["ranges_kept"], sum(int(line.split()[4]) for line in self.want.splitlines()
                                                   if "ffffffffffffffff" not in line))
        self.assertEqual(stats["ranges_read"], stats["ranges_kept"] + sum(stats["ranges_dropped"].values()))

    def test_refusals(self):
        bolt = ["--binary", self.binary, "--format=bolt", "-o", "out"]
        for content, cause in (("T 1 2 3 4\n", "not one of the binary's"),
                               (self.want + "E cycles\n", "expected a trace"),
                               (self.want.split("\n")[0] + " 7\n", "one count")):
            self.assert_refused([*bolt, "--up", self.write("bad", content)], "bad: line", cause)
        self.assert_refused([*bolt, "--llvm-sample-profile=x"], "needs addresses")
        self.assert_refused(["--binary", self.binary, "--format=propeller", "--symbol-order=x", "--all-binaries",
                             "--perfscript", self.text], "--symbol-order names one file")
        self.assert_refused([*bolt, "--perfscript", self.text, "--symbol-order=x"], "--format=propeller")
        self.assertFalse((self.folder / "out").exists())
