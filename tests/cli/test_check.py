"""`profgen check` passes a fresh profile, and names what is wrong with a stale one."""
import functools
import json
import os
import re

from suites import suite
from support import LINES, PEER, PROBES, PROFDATA, SMALL, TESTS, Case, build, profgen, run, scratch, simulate

SOURCE = TESTS / "fixtures/staleness.c"
UNIQUE = f"{LINES} -funique-internal-linkage-names"
CONTEXTS = ("--csspgo-preinliner=0", "--gen-cs-nested-profile=0")


@functools.cache
def profile_of(compiler, *options, source=SOURCE, stacks=False):
    binary, profile = build(compiler, source), scratch() / "profile"
    recording = simulate(binary, f"period=211,stacks={int(stacks)}") / "perf.txt"
    run(PEER, "--binary", binary, "--perfscript", recording, "-o", profile, *options)
    return profile


class Check(Case):
    def check(self, profile, binary):
        result = json.loads(profgen("check", profile, "--binary", binary, "--json").stdout)
        self.assertAlmostEqual(result["applies"] + sum(result["lost"].values()), 1, 6)
        return result

    def edited(self, compiler, old, new):
        text = SOURCE.read_text()
        self.assertIn(old, text)
        return build(compiler, self.write(f"{hash(new)}/staleness.c", text.replace(old, new)))

    def assert_worst(self, result, name, **expected):
        worst = result["worst"][0]
        self.assertEqual({key: worst[key] for key in ("demangled", *expected)}, {"demangled": name, **expected})

    def test_a_fresh_profile_applies_to_its_binary_and_to_the_rebuilt_one(self):
        for compiler, stacks, options in [(f"clang-22 {LINES}", False, ()), (f"clang-22 {LINES}", True, CONTEXTS),
                                          (f"clang-22 {PROBES}", True, ()), (f"clang-22 {PROBES}", True, CONTEXTS),
                                          (f"clang-22 {LINES}", False, ("--use-md5",)), ("gcc -O2 -g", False, ())]:
            with self.subTest(compiler=compiler, options=options):
                profile = profile_of(compiler, *options, source=SMALL, stacks=stacks)
                profgen("check", profile, "--binary", build(compiler, SMALL), "--min=1")
                if "clang" in compiler:
                    rebuilt = build(f"{compiler} -fprofile-sample-use={profile}")
                    profgen("check", profile, "--binary", rebuilt, "--min=0.9")

    def test_another_source_path_changes_the_unique_names(self):
        for flags in (PROBES, UNIQUE):
            run("clang-22", *flags.split(), SOURCE.name, "-o", self.folder / "relative", cwd=SOURCE.parent)
            words = ("check", profile_of(f"clang-22 {flags}"), "--binary", self.folder / "relative")
            result = self.check(words[1], words[3])
            self.assertGreater(result["lost"]["unique_suffix"] + result["salvaged"], 0.9)
            self.assertEqual(result["salvaged"] > 0, flags == PROBES)
            self.assertEqual(result["refreshable"], 1)
            self.assertEqual(result["worst"][0]["cause"], "unique_suffix")
            self.assertIn("same source paths", profgen(*words, "--min=0.9", status=2).stdout)

    def test_a_profile_without_unique_names_applies_only_where_its_format_says_so(self):
        for language, form, applies in [("c++", "extbinary", True), ("c++", "text", False), ("c", "extbinary", False)]:
            with self.subTest(language=language, form=form):
                profile = profile_of(f"clang-22 {LINES} -x {language}", f"--format={form}")
                result = self.check(profile, build(f"clang-22 {UNIQUE} -x {language}", SOURCE))
                self.assertGreater(result["applies"] if applies else result["lost"]["unique_suffix"], 0.9)
                code = run("clang-22", *UNIQUE.split(), "-x", language, f"-fprofile-sample-use={profile}", "-S",
                           "-emit-llvm", SOURCE, "-o", "-").stdout
                self.assertEqual(len(re.findall(r'"function_entry_count", i64 \d\d', code)) > 0, applies)

    def test_llvm_profgen_hashes_unique_names_that_clang_then_does_not_look_up(self):
        result = self.check(profile_of(f"clang-22 {UNIQUE}", "--use-md5"), build(f"clang-22 {UNIQUE}", SOURCE))
        self.assertGreater(result["lost"]["unique_suffix"], 0.9)

    def test_a_profile_of_another_program(self):
        for compiler in (f"clang-22 {LINES}", f"clang-22 {PROBES}"):
            result = self.check(profile_of(compiler), build(compiler, SMALL))
            self.assertGreater(result["lost"]["absent"], 0.9)

    def test_shifted_lines(self):
        compiler = f"clang-22 {LINES}"
        for mark, added, line, least, most in [("top", 1, 3, 0.7, 1), ("top", 200, 3, 0.7, 1),
                                               ("middle", 3, 10, 0.1, 0.7)]:
            with self.subTest(mark=mark, added=added):
                result = self.check(profile_of(compiler), self.edited(compiler, f"/* {mark} */", "\n" * added))
                self.assert_worst(result, "digest", cause="shifted_lines", shift=added)
                self.assertAlmostEqual(result["worst"][0]["line"], line, delta=1)
                self.assertTrue(least < result["lost"]["shifted_lines"] <= most, result)

    def test_lines_added_between_functions_change_nothing(self):
        compiler = f"clang-22 {LINES}"
        self.assertEqual(self.check(profile_of(compiler), self.edited(compiler, "h>\n", "h>\n\n\n\n"))["applies"], 1)

    def test_probes_survive_shifted_lines_but_not_new_control_flow(self):
        compiler = "clang-22 -O2 -g -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names"
        self.assertEqual(self.check(profile_of(compiler), self.edited(compiler, "/* top */", "\n\n"))["applies"], 1)
        result = self.check(profile_of(compiler), self.edited(compiler, "/* middle */", "if (sink == 9) abort();"))
        self.assert_worst(result, "digest", cause="checksum")
        result = self.check(profile_of(compiler), build("clang-22 -O2 -g", SOURCE))
        self.assertGreater(result["lost"]["no_probes"], 0.99)

    def test_an_inlined_callee_that_was_renamed_or_moved(self):
        compiler = f"clang-22 {LINES}"
        renamed = self.edited(compiler, "mix(", "stir(")
        self.assert_worst(self.check(profile_of(compiler), renamed), "mix", cause="absent")
        moved = self.edited(compiler, "mix(value + sink);\n\n", "value + sink;\nvalue = mix(value);\n")
        self.assert_worst(self.check(profile_of(compiler), moved), "digest", cause="call_site")

    def test_every_format_gives_the_same_answer(self):
        compiler = f"clang-22 {LINES}"
        binary, answers = self.edited(compiler, "/* middle */", "\n\n"), set()
        for form in ("--text", "--binary", "--extbinary"):
            run(PROFDATA, "merge", "--sample", form, profile_of(compiler), "-o", self.folder / "profile")
            answers.add(profgen("check", self.folder / "profile", "--binary", binary).stdout)
        self.assertEqual(len(answers), 1)
        self.assertIn("shifted by +2", answers.pop())

    def test_mistakes(self):
        profile, binary = profile_of(f"clang-22 {LINES}"), build(f"clang-22 {LINES}", SOURCE)
        self.assert_refused(["check", profile], "--binary")
        self.assert_refused(["check", profile, "--binary", binary, "--min=90"], "fraction")
        self.assert_refused(["check", "absent", "--binary", binary], "absent")
        self.assert_refused(["check", profile, "--binary", build("gcc -O2", SOURCE)], "no debug information")
        empty = self.write("empty", "main:0:0\n 1: 0\n")
        self.assertIn("has no samples", profgen("check", empty, "--binary", binary, "--min=0.1", status=2).stderr)


class Salvage(Case):
    """What check counts as salvaged is compared with whether clang gives all three hot functions an entry count."""

    def compare(self, clang, old, new):
        compiler = f"{clang} -O2 -g -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names"
        profile, source = profile_of(compiler), self.write("staleness.c", SOURCE.read_text().replace(old, new))
        run(*compiler.split(), source, "-o", self.folder / "app")
        result = json.loads(profgen("check", profile, "--binary", self.folder / "app", "--json").stdout)
        code = run(*compiler.split(), f"-fprofile-sample-use={profile}", "-S", "-emit-llvm", source, "-o", "-").stdout
        clang_salvages = len(re.findall(r'"function_entry_count", i64 \d\d', code)) == 3
        self.assertEqual(result["salvaged"] > 0.5, clang_salvages, result)
        return clang_salvages

    def test_clang_22_salvages_new_control_flow_and_a_new_name(self):
        self.assertTrue(self.compare("clang-22", "/* middle */", "if (sink == 9) abort();"))
        self.assertTrue(self.compare("clang-22", "digest(", "absorb("))

    @suite("toolchains")
    def test_clang_19_salvages_only_new_control_flow(self):
        self.assertTrue(self.compare("clang-19", "/* middle */", "if (sink == 9) abort();"))
        self.assertFalse(self.compare("clang-19", "digest(", "absorb("))


class Layouts(Case):
    COMPILER = "clang-22 -O2 -g -fbasic-block-address-map -ffunction-sections -fuse-ld=lld"

    def results(self, form, name):
        """For the sampled build, and for one with new branches in the hottest function."""
        binary, layout = build(self.COMPILER, SOURCE), self.folder / name
        order = [f"--symbol-order={layout.with_suffix('.order')}"] * (form == "propeller")
        profgen("--binary", binary, "--perfdata", simulate(binary, "period=211") / "perf.data", f"--format={form}",
                "-o", layout, *order)
        text = SOURCE.read_text().replace("/* top */", "if (sink == 9) abort(); if (value == 7) exit(1);")
        edited = build(self.COMPILER, self.write("staleness.c", text))
        os.environ["PROFGEN_FUZZ_BINARY"] = str(binary)
        self.addCleanup(os.environ.pop, "PROFGEN_FUZZ_BINARY")
        self.replay("layout_check_fuzz", [layout.read_bytes()])
        return [json.loads(profgen("check", layout, "--binary", each, "--json").stdout) for each in (binary, edited)]

    def test_traces(self):
        same, edited = self.results("bolt", "app.traces")
        self.assertEqual(same["applies"], 1, same)
        self.assertGreater(edited["lost"]["layout"], 0.8)
        cut = self.write("cut.traces", "T 1150 1180\n")
        self.assert_refused(["check", cut, "--binary", build(self.COMPILER, SOURCE)], "cut.traces:1: expected")

    def test_clusters_and_their_order(self):
        same, edited = self.results("propeller", "app.clusters")
        self.assertEqual(same["applies"], 1)
        self.assertEqual([(loss["name"], loss["cause"]) for loss in edited["worst"]], [("digest", "layout")])
        profgen("check", self.folder / "app.order", "--binary", build(self.COMPILER, SOURCE), "--min=1")
        profgen("check", self.folder / "app.order", "--binary", build(self.COMPILER, SMALL), "--min=0.5", status=2)
        self.assert_refused(["check", "app.clusters", "--binary", build("clang-22 -O2 -g", SOURCE)],
                            "-fbasic-block-address-map")


class RemovedProbes(Case):
    """clang 22 leaves neither probes nor checksums, and with line tables it gives no mangled names either."""
    PLAIN = "clang-22 -O2 -gline-tables-only -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names"
    STATS = "-mllvm -persist-profile-staleness"

    def check(self, compiler, flags="", edit=None):
        profile = profile_of(compiler)
        source = self.write(f"{hash(edit)}/staleness.c", SOURCE.read_text().replace(*edit)) if edit else SOURCE
        binary = build(f"{compiler} -fprofile-sample-use={profile} -mllvm -sample-profile-remove-probe {flags}", source)
        self.assertNotIn(b".pseudo_probe", binary.read_bytes())
        done = profgen("check", profile, "--binary", binary, "--json")
        self.assertEqual("can go unnoticed" in done.stderr, self.STATS not in flags)
        return json.loads(done.stdout)

    def test_a_fresh_profile_applies(self):
        for compiler, flags in [(self.PLAIN, ""), (self.PLAIN, self.STATS), (f"{self.PLAIN} -x c++", ""),
                                (f"{self.PLAIN} -funique-internal-linkage-names", self.STATS),
                                (f"{self.PLAIN} -fno-inline", "")]:
            with self.subTest(compiler=compiler, flags=flags):
                self.assertEqual(self.check(compiler, flags)["applies"], 1)

    def test_a_cxx_function_that_is_now_inlined_everywhere_is_found_by_its_identifier(self):
        binary = build(f"{self.PLAIN} -x c++ -fprofile-sample-use={profile_of(self.PLAIN + ' -x c++')} "
                       "-mllvm -sample-profile-remove-probe", SOURCE)
        for name, applies in [("_ZNK2ns3BoxIiE3mixIlEEvPFviE", 1), ("_ZN3mix4stirEv", 0)]:
            profile = self.write("profile", f"{name}:9:1\n 1: 9\n !CFGChecksum: 1\n")
            self.assertEqual(json.loads(profgen("check", profile, "--binary", binary, "--json").stdout)["applies"],
                             applies)

    def test_new_control_flow(self):
        for mark, flags in [("/* middle */", self.STATS), ("/* top */", self.STATS), ("/* top */", "")]:
            with self.subTest(mark=mark, flags=flags):
                result = self.check(self.PLAIN, flags, (mark, "if (sink == 9) abort();"))
                self.assertGreater(result["lost"]["checksum"] + result["salvaged"], 0.6)
                self.assertEqual(result["salvaged"] > 0, flags == self.STATS)
                self.assertAlmostEqual(result["applies"] + sum(result["lost"].values()), 1, 6)

    def test_a_renamed_function(self):
        result = self.check(self.PLAIN, self.STATS, ("digest(", "absorb("))
        self.assertGreater(result["salvaged"], 0.6)
        result = self.check(self.PLAIN, self.STATS, ("tally(", "count("))
        self.assertEqual([(loss["name"], loss["cause"]) for loss in result["worst"]], [("tally", "absent")])

    def test_a_build_that_could_not_use_the_profile(self):
        profile = profile_of(self.PLAIN)
        for flags in f"-fprofile-sample-use={profile}", f"-fprofile-sample-use={profile_of(f'clang-22 {LINES}')}", "":
            binary = build(f"clang-22 -O2 -g {flags} -mllvm -sample-profile-remove-probe {self.STATS}", SOURCE)
            result = json.loads(profgen("check", profile, "--binary", binary, "--json").stdout)
            self.assertGreater(result["lost"]["no_probes"], 0.99)

    def test_a_damaged_record(self):
        profile, section = profile_of(self.PLAIN), self.write("section", "\x14TotalFunctionSamples\x04MQ")
        run("objcopy", f"--add-section=.llvm_stats={section}", build("clang-22 -O2 -g", SOURCE), self.folder / "app")
        self.assert_refused(["check", profile, "--binary", self.folder / "app"], ".llvm_stats is damaged")
        self.replay("llvm_stats_fuzz", [section.read_bytes() + b"=="])


class Builds(Case):
    def report(self, profile, *binaries):
        return json.loads(profgen("check", profile, *(f"--binary={path}" for path in binaries), "--json").stdout)

    def uses(self, profile, *binaries):
        return [binary["profile_use"] for binary in self.report(profile, *binaries)["binaries"]]

    def test_a_function_may_be_in_any_of_several_binaries(self):
        """Both programs have a main, and only the first one's has the profile's checksum."""
        for flags in LINES, PROBES:
            compiler = f"clang-22 {flags}"
            profile, own, other = profile_of(compiler), build(compiler, SOURCE), build(compiler, SMALL)
            self.assertLess(self.report(profile, other)["applies"], 0.5)
            for binaries in (own, other), (other, own):
                self.assertEqual(self.report(profile, *binaries)["applies"], 1)
        self.assert_refused(["check", profile, "--binary", own, "--binary", other, "--debug-binary", own], "only one")

    def test_the_probes_of_a_stripped_binary_are_enough(self):
        profile = profile_of(f"clang-22 {PROBES}")
        self.assertEqual(self.report(profile, build(f"clang-22 {PROBES} -s", SOURCE))["applies"], 1)

    def test_recorded_flags_tell_whether_a_profile_was_used(self):
        compiler = f"clang-22 {LINES}"
        profile, recording = profile_of(compiler), f"{compiler} -grecord-command-line"
        compilers = compiler, recording, f"{recording} -fprofile-sample-use={profile}", "gcc -O2 -g"
        binaries = (build(each, SOURCE) for each in compilers)
        self.assertEqual(self.uses(profile, *binaries), ["unknown", "no", "yes", "no"])
        text = profgen("check", profile, "--binary", build(recording, SOURCE)).stdout
        self.assertRegex(text, "^Applies: 100.0%.*\\n.*not whether the compiler was given it.\\n.* without a profile")

    def test_recorded_flags_tell_even_if_no_sampled_function_has_a_symbol(self):
        profile = self.write("inlined.txt", "inlined_everywhere:100:0\n 1: 100\n")
        recording = f"clang-22 {LINES} -grecord-command-line"
        binaries = (build(each, SOURCE) for each in (recording, f"{recording} -fprofile-sample-use={profile}"))
        self.assertEqual(self.uses(profile, *binaries), ["no", "yes"])

    def test_the_layout_shows_whether_a_profile_was_used(self):
        """Every fifth function runs."""
        functions = "".join(f"[[gnu::noinline]] void f{n}(void) {{ cell += {n}; }}\n" for n in range(200))
        calls = "".join(f"f{n}();\n" for n in range(0, 200, 5))
        source = self.write("many.c", "volatile int cell;\n" + functions +
                            f"int main(void) {{ for (int i = 0; i < 3000; i++) {{\n{calls} }} }}")
        for linker in "bfd", "lld":
            compiler = f"clang-22 -std=c23 -O1 -g -ffunction-sections -fuse-ld={linker}"
            profile = profile_of(compiler, source=source)
            binaries = build(compiler, source), build(f"{compiler} -fprofile-sample-use={profile}", source)
            self.assertEqual(self.uses(profile, *binaries), ["unlikely", "likely"])
