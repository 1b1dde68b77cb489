"""`profgen refresh` on real builds. tests/unit/refresh has the matching itself, on random programs."""
import functools
import json
import re

from suites import suite
from support import AARCH64, LINES, PROBES, SMALL, TESTS, Case, build, profgen, run, scratch, simulate

SOURCE = TESTS / "fixtures/staleness.c"
CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")
CLANG, BY_PROBES, GCC = f"clang-22 {LINES}", f"clang-22 {PROBES}", "gcc -O2 -g"
KINDS = [(CLANG, ()), (CLANG, CONTEXTS), (BY_PROBES, ()), (BY_PROBES, CONTEXTS),
         *((GCC, ("--format=gcc", f"--gcov-version={version}")) for version in (1, 2, 3))]
NEW_BRANCH = ("/* middle */", "if (sink == 9)\nabort();")
RUST = """
#[inline(never)]
fn apply<F: Fn(u64) -> u64>(f: F, x: u64) -> u64 { f(f(x)) }
#[inline(never)]
fn step(mut x: u64) -> u64 {
    for _ in 0..9 { x = apply(|v| v * 3 + 1, x) }
    apply(|v| v / 2, x)
}
fn main() { std::process::exit(((1..4000u64).map(step).sum::<u64>() == 1) as i32) }
"""


@functools.cache
def profile_of(binary, *options):
    profile = scratch() / "old.prof"
    recording = simulate(binary, "period=211,stacks=1", "600") / "perf.data"
    flat = () if options == CONTEXTS else ("--ignore-stack-samples",)
    profgen("--binary", binary, "--perfdata", recording, "-o", profile, *flat, *options)
    return profile


@functools.cache
def edited(compiler, *edits):
    """Builds in another directory, which also changes the unique suffixes."""
    text, source = SOURCE.read_text(), scratch() / SOURCE.name
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    source.write_text(text)
    return build(compiler, source)


def text_of(profile):
    return profgen("merge", "--text", profile).stdout


class Refresh(Case):
    def refresh(self, profile, binary):
        output = self.folder / "new.prof"
        return output, json.loads(profgen("refresh", profile, "--binary", binary, "-o", output, "--json").stdout)

    def assert_like_fresh(self, refreshed, binary, *options, least=0.9):
        profgen("overlap", refreshed, profile_of(binary, *options), f"--min={least}")
        profgen("check", refreshed, "--binary", binary, "--min=1")

    def test_the_sampled_build_changes_nothing(self):
        for compiler, options in [*KINDS, (CLANG, ("--use-md5", "--compress-all-sections")),
                                  (CLANG, ("--format=text",)), (CLANG, ("--format=binary",)),
                                  ("g++ -O2 -g -x c++", ())]:
            with self.subTest(compiler=compiler, options=options):
                binary = build(compiler, SOURCE)
                output, report = self.refresh(profile_of(binary, *options), binary)
                self.assertEqual((report["changed"], report["kept"]), (False, 1))
                self.assertEqual(output.read_bytes(), profile_of(binary, *options).read_bytes())

    def test_a_new_name_new_lines_and_a_new_branch(self):
        for compiler, options in KINDS:
            with self.subTest(compiler=compiler, options=options):
                binary = edited(compiler, ("digest(", "absorb("), ("/* top */", "\n\n"), NEW_BRANCH)
                output, report = self.refresh(profile_of(build(compiler, SOURCE), *options), binary)
                renamed, = (function for function in report["matched"] if function["fate"] == "renamed")
                self.assertRegex(f"{renamed['name']} {renamed['new_name']}", "digest.* .*absorb")
                self.assertEqual(report["lost"], [])
                self.assert_like_fresh(output, binary, *options, least=0.85)

    def test_clang_takes_the_new_checksums_without_salvaging(self):
        compiler = f"{BY_PROBES} -fno-unique-internal-linkage-names"
        binary, old = edited(compiler, NEW_BRANCH), profile_of(build(compiler, SOURCE))
        source = self.write("staleness.c", SOURCE.read_text().replace(*NEW_BRANCH))
        for profile, is_stale in (old, True), (self.refresh(old, binary)[0], False):
            said = run(*compiler.split(), f"-fprofile-sample-use={profile}", "-mllvm", "-report-profile-staleness",
                       "-c", source, "-o", self.folder / "object").stderr
            self.assertEqual(re.search(r"\((\d+)/\d+\) of functions' profile are invalid", said)[1], str(int(is_stale)))

    def test_another_directory_gives_the_fresh_profile(self):
        for options in (), ("--use-md5",):
            binary = edited(BY_PROBES)
            output, report = self.refresh(profile_of(build(BY_PROBES, SOURCE), *options), binary)
            self.assertGreater(report["fates"]["renamed" if options else "unique_suffix"], 0.9)
            self.assert_like_fresh(output, binary, *options, least=0.97)

    def test_a_new_signature(self):
        compiler = f"{CLANG} -x c++"
        binary, old = edited(compiler, ("digest(unsigned", "digest(unsigned long")), profile_of(build(compiler, SOURCE))
        checked = json.loads(profgen("check", old, "--binary", binary, "--json").stdout)
        self.assertEqual((checked["worst"][0]["cause"], checked["worst"][0]["new_name"]), ("signature", "_ZL6digestm"))
        output, report = self.refresh(old, binary)
        self.assertGreater(report["fates"]["signature"], 0.5)
        self.assert_like_fresh(output, binary, least=0.85)

    def test_a_body_that_moved_behind_a_wrapper(self):
        wrapper = "__attribute__((noinline)) unsigned digest(unsigned value)\n{\nreturn inner(value, sink) + 1;\n}\n"
        binary = edited(CLANG, ("digest(unsigned value)", "inner(unsigned value, unsigned more)"),
                        ("return value;", "return value + more;"), ("int main", wrapper + "int main"))
        output, report = self.refresh(profile_of(build(CLANG, SOURCE)), binary)
        self.assertEqual(report["matched"][0]["new_name"], "inner")
        self.assertRegex(text_of(output), r"\ndigest:\d+:\d+\n 0: \d+\n 2: \d+ inner:\d+\n")
        self.assert_like_fresh(output, binary, least=0.85)

    def test_what_is_gone_is_dropped(self):
        binary = edited(CLANG, ("        if (value & 2)\n            tally(value);\n", ""))
        output, report = self.refresh(profile_of(build(CLANG, SOURCE)), binary)
        self.assertEqual([(function["name"], function["fate"]) for function in report["lost"]], [("tally", "gone")])
        self.assertNotIn("tally", text_of(output))
        self.assertIn("not in the build", profgen("refresh", profile_of(build(CLANG, SOURCE)), "--binary", binary, "-o",
                                                  self.folder / "again").stdout)

    def test_equal_candidates_get_nothing(self):
        twin = "__attribute__((noinline)) static void right(unsigned value)\n{\n    sink -= value;\n}\n"
        binary = edited(CLANG, ("void tally", "void left"), ("tally(value);", "left(value), right(value);"),
                        ("sink;\n\n", "sink;\n" + twin))
        output, report = self.refresh(profile_of(build(CLANG, SOURCE)), binary)
        self.assertEqual([(lost["name"], lost["fate"]) for lost in report["lost"]], [("tally", "ambiguous")])
        self.assertNotRegex(text_of(output), "left|right")

    def test_a_build_whose_probes_were_removed_gets_the_new_names(self):
        old = profile_of(build(BY_PROBES, SOURCE))
        source = self.write("staleness.c", SOURCE.read_text())
        lean = BY_PROBES.replace("-g ", "-gline-tables-only ")
        binary = build(f"{lean} -fprofile-sample-use={old} -mllvm -sample-profile-remove-probe", source)
        self.assertNotIn(b".pseudo_probe", binary.read_bytes())
        output, report = self.refresh(old, binary)
        self.assertEqual(report["kept"], 1)
        self.assertIn("_ZL3mixj.__uniq.", text_of(output))
        self.assertEqual(self.refresh(output.rename(self.folder / "first"), build(lean, source))[1]["changed"], False)

    def test_cold_calls_guide_clang_where_a_build_has_lost_its_probes(self):
        """The new branch moves the probes of the loop, whose only calls never ran."""
        lean = f"{BY_PROBES} -fno-unique-internal-linkage-names"
        text = ("volatile int sink;\n__attribute__((noinline)) void rare(int n) { sink = n; }\n"
                "int main(void) {\n/* top */ for (int i = 0; i < 9000; i++) { if (sink) rare(i); sink = 0;\n"
                "if (i % 8) sink = 0; if (sink) rare(1); } }\n")
        sampled = build(lean, self.write("old/app.c", text))
        source = self.write("new/app.c", text.replace("/* top */", "if (sink == 1) sink = 0; " * 2))
        plain, anchored = profile_of(sampled), self.folder / "anchored.prof"
        profgen("refresh", "--add-cold-calls", plain, "--binary", sampled, "-o", anchored)
        self.assertEqual(text_of(anchored).count(" rare:0"), 2)
        self.assertEqual(text_of(anchored).replace(" rare:0", ""), text_of(plain))
        self.assertFalse(self.refresh(anchored, sampled)[1]["changed"])

        def loop_weights(profile):
            code = run(*lean.split(), f"-fprofile-sample-use={profile}", "-S", "-emit-llvm", source, "-o", "-").stdout
            pairs = re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)', code)
            return [sorted(map(int, pair)) for pair in pairs]

        def knows_the_hot_branch(profile):
            return any(6 * low < high < 8 * low for low, high in loop_weights(profile))
        release = build(f"{lean} -fprofile-sample-use={plain} -mllvm -sample-profile-remove-probe", source)
        self.assert_refused(["refresh", "--add-cold-calls", plain, "--binary", release, "-o", "x"], "no pseudo-probes")
        for profile, is_guided in (plain, False), (anchored, True):
            said = profgen("refresh", profile, "--binary", release, "-o", self.folder / "new.prof").stderr
            self.assertEqual("--add-cold-calls" in said, not is_guided)
            self.assertEqual(knows_the_hot_branch(self.folder / "new.prof"), is_guided)

    def test_contexts_that_count_the_lines_of_a_neighbour_fit_their_build(self):
        """Without discriminators, both functions are inlined at one site, and a range runs through both."""
        source = self.write("two.c", "volatile int a, b;\nstatic int first(void) {\na++;\n\nreturn a++; }\n"
                            "static int second(void) {\n\nb++;\n\n\n\nreturn b++; }\n"
                            "int main(void) { for (int i = 0; i < 9000; i++)\nfirst(), second(); }\n")
        binary = build("clang-22 -O2 -g -fno-omit-frame-pointer -fno-unroll-loops", source)
        self.assertFalse(self.refresh(profile_of(binary, *CONTEXTS), binary)[1]["changed"])

    def test_a_build_for_aarch64(self):
        for compiler in CLANG, BY_PROBES:
            edits = ("digest(", "absorb("), ("/* top */", "\n\n"), NEW_BRANCH
            output, report = self.refresh(profile_of(build(compiler, SOURCE)), edited(f"{compiler} {AARCH64}", *edits))
            self.assertEqual(report["lost"], [])
            self.assertGreater(report["kept"], 0.9)
            self.assertGreater(report["fates"]["renamed"], 0.5)

    @suite("toolchains")
    def test_both_kinds_of_rust_hash(self):
        source = self.write("app.rs", RUST)
        for mangling in "", "-Csymbol-mangling-version=v0":
            old, new = (build(f"rustc -O -Cdebuginfo=1 -Cmetadata={version} {mangling}", source) for version in "12")
            checked = profgen("check", profile_of(old), "--binary", new, "--min=0.5", status=2).stdout
            self.assertIn("other Rust hash", checked)
            output, report = self.refresh(profile_of(old), new)
            self.assertEqual(report["kept"], 1)
            self.assert_like_fresh(output, new, least=0.95)

    def test_the_result_does_not_depend_on_the_threads(self):
        old, binary = profile_of(build(BY_PROBES, SOURCE), *CONTEXTS), edited(BY_PROBES, NEW_BRANCH)
        self.assertEqual(*(profgen("refresh", old, "--binary", binary, "-o", "-", "-j", threads, text=False).stdout
                           for threads in (1, 4)))

    def test_the_wrong_binary_does_not_destroy_a_profile(self):
        stored = profile_of(build(CLANG, SOURCE)).read_bytes()
        profile, other = self.write("app.prof", stored), build(CLANG, SMALL)
        profgen("refresh", profile, "--binary", other, "-o", profile, status=2)
        self.assert_refused(["merge", profile, f"--binary={other}", "-o", profile], "was not replaced")
        self.assertEqual(profile.read_bytes(), stored)
        profgen("refresh", profile, "--binary", edited(CLANG, NEW_BRANCH), "-o", profile)
        self.assertNotEqual(profile.read_bytes(), stored)

    def test_mistakes(self):
        profile, binary = profile_of(build(CLANG, SOURCE)), build(CLANG, SOURCE)
        self.assert_refused(["refresh", profile, "--binary", binary], "-o")
        self.assert_refused(["refresh", profile, "--binary", binary, "-o", binary], "overwrit")
        self.assert_refused(["refresh", profile, "--binary", build("gcc -O2", SOURCE), "-o", "x"], "no debug info")
        self.assert_refused(["refresh", self.write("f", "f:9:1\n 1: 9\n"), "--binary", binary, "-o", "x"], "nothing")
        self.assertFalse((self.folder / "x").exists())


class Ageing(Case):
    def test_fractional_weights(self):
        profile = self.write("a", "f:1001:10\n 1: 1000 g:30\n 2: 1\n 3: 0\n")
        for weight, expected in [("0.25", "f:250:3\n 1: 250 g:8\n 2: 1\n 3: 0\n"),
                                 ("1.5", "f:1502:15\n 1: 1500 g:45\n 2: 2\n 3: 0\n")]:
            self.assertEqual(profgen("merge", "--text", f"--weighted-input={weight},{profile}").stdout, expected)
        for weight in "0", "0.0", "-1", ".", "1e3", "0.5x":
            self.assert_refused(["merge", "--text", f"--weighted-input={weight},{profile}"], "weight above 0")

    def test_old_and_fresh_counts_of_a_changed_function_add_up_in_either_order(self):
        binary = edited(BY_PROBES, NEW_BRANCH)
        old, fresh = profile_of(build(BY_PROBES, SOURCE)), profile_of(binary)

        def entries(text):
            return sum(map(int, re.findall(r"(?m)^_ZL6digest[^:]*:\d+:(\d+)$", text)))
        for inputs in (old, fresh), (fresh, old):
            merged = profgen("merge", "--text", "--strict", f"--binary={binary}", *inputs).stdout
            self.assertEqual(entries(merged), entries(text_of(old)) + entries(text_of(fresh)))
            self.assertEqual(*(set(re.findall(r"CFGChecksum: \d+", text)) for text in (merged, text_of(fresh))))

    def test_refreshed_profiles_for_gcc_stay_in_its_format(self):
        old = profile_of(build(GCC, SOURCE), "--format=gcc", "--gcov-version=2")
        profgen("merge", f"--binary={edited(GCC, NEW_BRANCH)}", old, old, "-o", self.folder / "sum")
        self.assertEqual((self.folder / "sum").read_bytes()[:8], old.read_bytes()[:8])

    def test_the_summary_is_short_and_ignores_hashes_and_inlining(self):
        others = "".join(f"f{n}:1:0\n 1: {n + 10}\n" for n in range(20))
        before = self.write("before", "_ZL1av.__uniq.1:60:0\n 1: 60\ngone:20:0\n 1: 20\nb:20:0\n 1: 20\n")
        after = self.write("after", "_ZL1av.__uniq.2:80:0\n 1: 60\n 2: b:20\n  1: 20\nadded:20:0\n 1: 20\n")
        self.assertEqual(profgen("overlap", "--summary", before, after).stdout,
                         "Samples: 100 before, 100 after; 20.0% have moved to other functions\n"
                         "Functions with samples: 3 (1 new, 1 gone)\n"
                         "  Before   After  Function\n       -   20.0%  added\n   20.0%       -  gone\n")
        lines = profgen("overlap", "--summary", before, self.write("many", others)).stdout.splitlines()
        self.assertEqual((len(lines), lines[-1]), (14, "13 more changed by half a point or more."))
