"""clang and lld build a better layout from our Propeller files. All recordings are simulated."""
import re

from projects import taken_branches
from suites import suite
from support import AARCH64, PROBES, SMALL, TESTS, Case, build, need, profgen, run, simulate

SHAPES = TESTS / "fixtures/shapes.cpp"
MAPPED = "-O2 -fuse-ld=lld -fbasic-block-address-map"

# The compiler is told that the usual path is rare.
MISLED = """
volatile int sink;
__attribute__((noinline)) void never(void) { sink = 9; }
__attribute__((noinline)) void step(int i) {
    if (__builtin_expect(i % 16 != 0, 0)) sink = i; else { sink = 1; sink = 2; }
    if (sink < 0) { never(); sink = 5; }
    sink = 3;
}
int main(void) { for (int i = 0; i < 100000; i++) step(i); }
"""


def recording_of(binary):
    return simulate(binary, "period=101") / "perf.data"


def mapped_ids(binary):
    """The ids of each function's blocks, according to LLVM."""
    text = run("llvm-readobj-22", "--bb-addr-map", binary).stdout
    return {part.split()[0]: set(re.findall(r"  ID: (\d+)\n +Offset", part)) for part in text.split("  Name: ")[1:]}


class PropellerCase(Case):
    def convert(self, binary, *words):
        """Returns the clusters by function, and the order of the symbols."""
        self.said = profgen("--binary", binary, *words, "--format=propeller", "-o", "clusters", "--symbol-order=order",
                            cwd=self.folder).stderr
        text = (self.folder / "clusters").read_text()
        self.assertRegex(text, r"\Av1\n(f( \S+)+\nc 0( \d+)*\n)+\Z")
        clusters = {name: ids.split() for name, ids in re.findall(r"f (\S+).*\nc (.*)", text)}
        return clusters, (self.folder / "order").read_text().split()

    def rebuild(self, compiler, *sources):
        """Uses the flags that the conversion printed."""
        flags = re.search("use them with: clang (.*)", self.said)[1].split()
        run(*compiler.split(), *flags, *sources, "-o", "rebuilt", cwd=self.folder)
        return self.folder / "rebuilt"


class Layout(PropellerCase):
    @suite("toolchains")
    def test_both_releases_build_the_same_program_with_fewer_taken_branches(self):
        need("ld.lld-19")
        for release in 19, 22:
            with self.subTest(release=release):
                compiler = f"clang-{release} {MAPPED}"
                binary = build(compiler, SMALL)
                self.convert(binary, "--perfdata", recording_of(binary))
                rebuilt = self.rebuild(compiler, SMALL)
                self.assertEqual(run(rebuilt, 9000).stdout, run(binary, 9000).stdout)
                self.assertLess(taken_branches(rebuilt, 9000, cwd=self.folder),
                                taken_branches(binary, 9000, cwd=self.folder))

    @suite("toolchains")
    def test_the_usual_path_falls_through_and_cold_blocks_move_away(self):
        need("qemu-aarch64", "aarch64-linux-gnu-gcc", "ld.lld-19")
        source = self.write("misled.c", MISLED)
        for compiler in f"clang-19 {MAPPED}", f"clang-22 {MAPPED}", f"clang-22 {AARCH64} {MAPPED}":
            with self.subTest(compiler=compiler):
                binary = build(compiler, source)
                clusters, order = self.convert(binary, "--perfdata", recording_of(binary))
                self.assertEqual((set(clusters), order[:2], order[-1]),
                                 ({"main", "step"}, ["main", "step"], "step.cold"))
                rebuilt = self.rebuild(compiler, source)
                placed = run("llvm-nm-22", "-n", "-j", rebuilt).stdout.split()
                self.assertEqual([name for name in placed if name in order], order)

                # A round needs a call, a return and the loop's jump.
                self.assertGreater(taken_branches(binary, cwd=self.folder), 400000)
                self.assertLess(taken_branches(rebuilt, cwd=self.folder), 345000)

    def test_exceptions_and_thin_lto(self):
        compiler = f"clang++-22 {MAPPED} -flto=thin -Wl,--lto-basic-block-address-map"
        binary = build(compiler, SHAPES)
        self.convert(binary, "--perfdata", recording_of(binary))
        rebuilt = self.rebuild(compiler + " -Wl,--lto-basic-block-sections=clusters", SHAPES)
        self.assertEqual(run(rebuilt, 5000).stdout, run(binary, 5000).stdout)
        self.assertIn(".cold", run("nm", rebuilt).stdout)

    def test_the_features_of_a_map_change_nothing(self):
        results, seeds = [], []
        for extra in "", "-mllvm -emit-bb-hash", "-mllvm -pgo-analysis-map=all":
            binary = build(f"clang++-22 {MAPPED} {extra}", SHAPES)
            results.append(self.convert(binary, "--perfdata", recording_of(binary)))
            run("objcopy", "--dump-section", ".llvm_bb_addr_map=map", binary, "copy", cwd=self.folder)
            seeds.append((self.folder / "map").read_bytes())
        self.assertEqual(results[1:], results[:1] * 2)
        self.assertEqual(len(set(seeds)), 3)
        ids = mapped_ids(binary)
        for name, cluster in results[0][0].items():
            self.assertEqual(sorted(cluster), sorted(ids[name] & set(cluster)))
        self.replay("block_map_fuzz", seeds)
        self.replay("binary_fuzz", [binary.read_bytes()], 30)

    def test_a_binary_that_has_a_layout_can_be_sampled_again(self):
        source = self.write("misled.c", MISLED)
        binary = build(f"clang-22 {MAPPED}", source)
        first = self.convert(binary, "--perfdata", recording_of(binary))
        rebuilt = self.rebuild(f"clang-22 {MAPPED}", source)
        again = self.convert(rebuilt, "--perfdata", recording_of(rebuilt))
        self.assertEqual(again[0]["step"][:3], first[0]["step"][:3])
        for _, order in first, again:  # it is chance whether a sample saw the blocks of main that run only once
            self.assertEqual([name for name in order if name != "main.cold"], ["main", "step", "step.cold"])

    def test_threads_stacks_and_counters_give_the_same_files(self):
        binary = build(f"clang++-22 {MAPPED}", SHAPES)
        want = self.convert(binary, "--perfdata", recording_of(binary), "--threads=1")
        with_stacks = simulate(binary, "period=101,stacks=1") / "perf.data"
        self.assertEqual(self.convert(binary, "--perfdata", with_stacks, "--threads=7"), want)
        profgen("--binary", binary, "--perfdata", with_stacks, "--format=propeller", "--skip-symbolization", "-o",
                self.folder / "counters")
        self.assertEqual(self.convert(binary, "--up=counters"), want)

    def test_static_functions_of_one_name_get_no_layout(self):
        body = "static volatile int s;\n__attribute__((noinline)) static void f(int i) { if (i & 1) s = i; }\n"
        other = self.write("other.c", body + "void g(int i) { f(i); f(i + 1); }\n")
        main = self.write("main.c", body + "void g(int);\n"
                                           "int main(void) { for (int i = 0; i < 50000; i++) f(i), g(i); }")
        binary = build(f"clang-22 {MAPPED} {other}", main)
        self.assertEqual(set(self.convert(binary, "--perfdata", recording_of(binary))[0]), {"main", "g"})
        self.assertIn("-funique-internal-linkage-names", self.said)
        run(self.rebuild(f"clang-22 {MAPPED}", main, other))


class Refusals(PropellerCase):
    def refuse(self, binary, *parts):
        recording = recording_of(build(f"clang++-22 {MAPPED}", SHAPES))
        self.assert_refused(["--binary", binary, "--perfdata", recording, "--ignore-build-id", "--format=propeller",
                             "-o", "clusters", "--symbol-order=order"], *parts)
        self.assertEqual(list(self.folder.glob("[co]*")), [])

    def test_a_binary_without_a_map(self):
        self.refuse(build("clang++-22 -O2", SHAPES), "-fbasic-block-address-map")

    def test_an_unknown_or_damaged_map(self):
        binary = build(f"clang++-22 {MAPPED}", SHAPES)
        run("objcopy", "--dump-section", ".llvm_bb_addr_map=map", binary, "app", cwd=self.folder)
        whole, section = binary.read_bytes(), (self.folder / "map").read_bytes()
        for damaged, cause in ((b"\x06" + section[1:], "version 6"), (section[:2] + b"\x01" + section[3:], "0x100"),
                               (section[:-1] + b"\x80", "cut short")):
            self.refuse(self.write("app", whole.replace(section, damaged)), cause)

    def test_a_map_of_clang_14(self):
        self.refuse(build("clang++-14 -O2 -fbasic-block-sections=labels", SHAPES), "format of clang 14")

    def test_both_files_cannot_be_one(self):
        binary = build(f"clang++-22 {MAPPED}", SHAPES)
        self.assert_refused(["--binary", binary, "--perfdata", recording_of(binary), "--format=propeller", "-o", "x",
                             "--symbol-order=./x"], "x")
        self.assert_refused(["--binary", binary, "--perfdata", recording_of(binary), "--format=propeller", "-o", "-",
                             "--symbol-order=-"], "standard output")

    def test_pseudo_probes_get_a_warning_since_clang_cannot_split_them(self):
        compiler, source = f"clang-22 {PROBES} {MAPPED}", self.write("misled.c", MISLED)
        binary = build(compiler, source)
        self.convert(binary, "--perfdata", recording_of(binary))
        self.assertIn("has pseudo-probes", self.said)
        self.assertRaisesRegex(AssertionError, "not absolute", self.rebuild, compiler, source)
