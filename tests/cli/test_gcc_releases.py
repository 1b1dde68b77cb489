"""Recordings of programs that GCC 12, 15 and 16 built, converted and then judged by that compiler."""
import re

from gcc_support import block_counts, gcc
from suites import suite
from support import Case, build, profgen, run, simulate

SUITE = "toolchains"
LOOP = """__attribute__((noipa)) {}(int n) {{
    for (int i = 0; i < n; i++)
        sink += i;
}}
"""
SINK = "static volatile long sink;\n"

BUSY_AND_IDLE = SINK + LOOP.format("void busy") + LOOP.format("void idle") + """int main(int argc, char **argv) {
    if (argc > 5)
        idle(argc);
    for (int i = 0; i < 3000; i++)
        busy(100 + argc);
}
"""

ANONYMOUS = SINK + f"""namespace {{
struct Hot {{ {LOOP.format("static void run")} }};
struct Cold {{ {LOOP.format("static void run").replace("+= i", "^= i * 5")} }};
}}
int main(int argc, char **) {{
    if (argc > 5)
        Cold::run(argc);
    for (int i = 0; i < 3000; i++)
        Hot::run(100 + argc);
}}
"""

UNROLLED = SINK + """__attribute__((noipa)) void unrolled(void) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        sink += i;
}
""" + LOOP.format("void plain") + """int main(void) {
    for (int i = 0; i < 40000; i++) {
        unrolled();
        plain(8);
    }
}
"""

LAMBDAS = SINK + """template <class F> __attribute__((noinline)) void each(int n, F f) {
    for (int i = 0; i < n; i++)
        f(i);
}
int main(int argc, char **) {
    each(argc * 100000, [](int i) {
        sink += i;
    });
    each(argc * 100000, [](int i) __attribute__((noinline)) {

        sink ^= i;
    });
}
"""

CLONED = SINK + """__attribute__((noinline)) static void work(int step) {
    for (int i = 0; i < 200; i++)
        sink += step == 1 ? i : step == 2 ? sink / 3 : sink / step;
}
""" + LOOP.format("void plain") + """int main(void) {
    for (int i = 0; i < 1000; i++) {
        work(1);
        work(2);
        plain(400);
    }
}
"""

OPENMP = SINK + """int main(void) {
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 300000; i++)
        sink += i;
}
"""


class Release:
    """What must hold for every release. A subclass names the release and its version of the format."""

    def record(self, sources, *flags, driver="gcc"):
        """Builds and samples a program, and converts the recording to app.afdo."""
        for name, text in sources.items():
            self.write(name, text)
        run(gcc(self.release, driver), "-O2", "-g", *flags, *sources, "-o", "app", cwd=self.folder)
        self.recording = simulate(self.folder / "app", "period=211")
        return self.convert()

    def convert(self, *options):
        return profgen(f"--perfdata={self.recording}/perf.data", "--binary=app", "--format=gcc", "-o", "app.afdo",
                       *options, cwd=self.folder).stderr

    def annotate(self, source, *flags, driver="gcc", profile="app.afdo"):
        """Compiles with the profile to out.o, and returns the dump of the pass that applies it."""
        run(gcc(self.release, driver), "-O2", "-g", *flags, f"-fauto-profile={profile}", "-fdump-ipa-afdo=dump", "-c",
            source, "-o", "out.o", cwd=self.folder)
        return (self.folder / "dump").read_text()

    def hot_symbols(self):
        return re.findall(r"(?m) F \.text\.hot\s.* (\S+)$", run("objdump", "-t", self.folder / "out.o").stdout)

    def text(self):
        return profgen("merge", "--text", self.folder / "app.afdo").stdout

    def largest_count(self, function):
        body = re.search(rf"(?m)^{re.escape(function)}:.*\n(?: .*\n)*", self.text())[0]
        return max(map(int, re.findall(r": (\d+)", body)))

    def test_the_version_follows_the_compiler_which_finds_the_hot_function(self):
        said = self.record({"app.c": BUSY_AND_IDLE})
        self.assertIn("use it with: gcc -g -fauto-profile=app.afdo\n", said)
        self.assertEqual((self.folder / "app.afdo").read_bytes()[4], self.version)
        self.assertGreater(max(block_counts(self.annotate("app.c"), "busy")), 1000)
        self.assertEqual([name for name in self.hot_symbols() if name != "main"], ["busy"])

        self.assertIn(f"reads only version {self.version}", self.convert("--gcov-version=1"))
        self.assertEqual((self.folder / "app.afdo").read_bytes()[4], 1)

    def test_link_time_optimisation_and_split_debug_information_keep_the_compiler_known(self):
        for flag in "-flto", "-gsplit-dwarf":
            self.setUp()
            self.record({"app.c": BUSY_AND_IDLE}, flag)
            self.assertEqual((self.folder / "app.afdo").read_bytes()[4], self.version)
            self.annotate("app.c")
            self.assertIn("busy", self.hot_symbols())

    def test_functions_without_a_linkage_name_are_named_by_their_symbols(self):
        self.record({"app.cc": ANONYMOUS.replace("noipa", "noinline")}, driver="g++")
        self.annotate("app.cc", driver="g++")
        self.assertEqual([name for name in self.hot_symbols() if "run" in name], ["_ZN12_GLOBAL__N_13Hot3runEi"])
        self.assertRegex(self.text(), r"(?m)^ \S+ \d+ _ZN12_GLOBAL__N_13Hot3runEi:\d+$")

    def test_offsets_in_a_lambda_count_from_its_own_line(self):
        self.record({"app.cc": LAMBDAS}, driver="g++")
        self.assertRegex(self.text(), r"(?m)^ \S+ operator\(\):\d+\n(  0.*\n)*  1(\.\d+)?: \d{4}")
        self.assertRegex(self.text(), r"(?m)^_ZZ4mainENKUliE0_clEi:.*\n( 0.*\n)* 2(\.\d+)?: \d{4}")

    def test_the_counts_of_clones_add_up(self):
        self.record({"app.c": CLONED}, "-O3", "--param=ipa-cp-eval-threshold=1", "-fno-tree-vectorize")
        self.assertIn("work.constprop.1", run("nm", self.folder / "app").stdout)
        self.assertAlmostEqual(self.largest_count("work") / self.largest_count("plain"), 1, delta=0.2)

    def test_an_outlined_openmp_region_gets_its_counts(self):
        self.record({"app.c": OPENMP}, "-fopenmp")
        self.assertEqual("main._omp_fn.0:" in self.text(), self.version == 3)
        self.assertRegex(self.text(), r"(?m)^ 2(\.\d+)?: \d{4}")
        if self.version == 3:
            self.annotate("app.c", "-fopenmp")
            self.assertIn("main._omp_fn.0", self.hot_symbols())


class Gcc12(Release, Case):
    release, version = 12, 2

    def test_call_stacks_change_nothing(self):
        binary = build("gcc-12 -O2 -g -fno-omit-frame-pointer -no-pie")

        def converted(stacks, *options):
            recording = simulate(binary, f"period=503,stacks={stacks}")
            return profgen(f"--perfdata={recording}/perf.data", f"--binary={binary}", "-o", "-", *options, text=False)

        self.assertEqual(converted(1, "--format=gcc").stdout, converted(0, "--format=gcc").stdout)
        self.assertIn(b"entry or exit", converted(1, "--ignore-stack-samples").stderr)


class Gcc15(Release, Case):
    release, version = 15, 2


class Gcc16(Release, Case):
    release, version = 16, 3

    def test_static_namesakes_stay_apart_also_through_a_merge(self):
        calls = {"a": 100, "b": 400, "c": 0}
        sources = {f"{name}.c": SINK + LOOP.format("static void work") + f"void {name}(int n) {{ work(n); }}\n"
                   for name in calls}
        sources["main.c"] = "void a(int), b(int), c(int);\nint main(int argc, char **argv) {\n" \
            "for (int i = 0; i < 1000; i++) {\n a(100);\n b(400);\n if (argc > 5)\n c(1);\n}\n}\n"
        for flags in [], ["-flto"]:
            self.setUp()
            self.record(sources, *flags)
            profgen("merge", "--gcc", "app.afdo", "app.afdo", "-o", "merged.afdo", cwd=self.folder)
            for profile in "app.afdo", "merged.afdo":
                a, b, c = (max(block_counts(self.annotate(f"{name}.c", profile=profile), "work"), default=0)
                           for name in calls)
                self.assertAlmostEqual(b / a, 4, delta=0.8)
                self.assertEqual(self.hot_symbols(), [])
                self.assertLess(c, a / 100)

    def test_the_copies_of_an_unrolled_loop_add_up(self):
        self.record({"app.c": UNROLLED})
        self.assertAlmostEqual(self.largest_count("unrolled") / self.largest_count("plain"), 1, delta=0.2)
        self.assertLess(max(map(int, re.findall(r"(?m)^ +\d+\.(\d+):", self.text()))), 256)
        dump = self.annotate("app.c")
        self.assertAlmostEqual(max(block_counts(dump, "unrolled")) / max(block_counts(dump, "plain")), 1, delta=0.3)

    def test_multiplicity_scales_a_count_and_only_copies_add_up(self):
        def place(base, multiplicity, copy):
            return f".loc 1 3 0 discriminator {base | multiplicity << 8 | copy << 15}\n\tnop\n"

        self.write("app.c", "int main(void) {\nfor (volatile int i = 0; i < 300000; i++)\n__asm__(\"nop #here\");\n}\n")
        assembly = run(gcc(16), "-O2", "-g", "-S", "app.c", "-o", "-", cwd=self.folder).stdout
        places = place(7, 0, 0) + place(8, 4, 0) + place(8, 2, 0) + place(9, 4, 1) + place(9, 0, 2)
        self.record({"app.s": assembly.replace("nop #here", places)})
        counts = {base: int(re.search(rf" 2\.{base}: (\d+)", self.text())[1]) for base in (7, 8, 9)}
        self.assertEqual((counts[8], counts[9]), (4 * counts[7], 5 * counts[7]))

    @suite("live")
    def test_functions_are_ordered_by_their_first_sample(self):
        names = ["zebra", "ant", "moth"]
        calls = "".join(f"for (int i = 0; i < 30000; i++)\n{name}(1000);\n" for name in names)
        self.write("app.c", SINK + "".join(LOOP.format(f"void {name}") for name in sorted(names)) +
                   f"int main(void) {{\n{calls}}}\n")
        run(gcc(16), "-O2", "-g", "app.c", "-o", "app", cwd=self.folder)
        profgen("record", "--sampler=software", "-F", 2000, "-o", "perf.data", "--", "./app", cwd=self.folder)
        self.recording = self.folder
        self.convert()
        self.annotate("app.c", "-fdump-ipa-cgraph=graph")
        graph = (self.folder / "graph").read_text()
        ranks = {name: int(re.search(rf"(?m)^{name}/.*\n(?: .*\n)*? .*first_run:(\d+)", graph)[1]) for name in names}
        self.assertEqual(sorted(sorted(names), key=ranks.get), names)
