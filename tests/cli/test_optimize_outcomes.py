"""`profgen optimize` keeps a build only if it runs right and is not slower, and reports the whole price."""
import json
import os
import re
import shlex

from projects import QUICK, SPIN
from support import PROFGEN, Case, need, profgen, run

SUITE = "live"
BUILD = "gcc -O2 spin.c -o app"
IS_OPTIMIZED = "grep -q auto-profile app"
PHASES = """volatile long x;
__attribute__((noinline)) void pack(void) { for (long i = 0; i < 20000000; i++) if (i & 1) x += i; }
__attribute__((noinline)) void unpack(void) { for (long i = 0; i < 20000000; i++) if (i % 3) x ^= i; }
int main(int argc, char **argv) { argc > 1 ? unpack() : pack(); }
"""


class OutcomeCase(Case):
    def setUp(self):
        super().setUp()
        need("gcc")
        self.write("spin.c", SPIN)

    def attempt(self, *options, build=BUILD, workload="./app", **more):
        return profgen("optimize", f"--build={build}", f"--run={workload}", *QUICK, "--record-time=0.1", *options,
                       cwd=self.folder, **more)

    def optimize(self, *options, **more):
        return json.loads(self.attempt("--json", *options, **more).stdout)

    def shell(self, command):
        return run("sh", "-c", command, cwd=self.folder).stdout

    def assert_kept(self, result):
        self.assertEqual((result["outcome"], result["error"]), ("kept", None))
        self.shell(IS_OPTIMIZED)

    def assert_reverted(self, result, outcome="failed", error=None):
        self.assertEqual((result["outcome"], result["restored"], result["flags"], result["profile"]),
                         (outcome, True, {}, None), result["error"])
        self.assertRegex(result["error"] or "", error or "^$")
        self.shell(f"{BUILD}.plain && cmp app app.plain")
        self.assertEqual(list(self.folder.glob("*profgen*")), [])


class Decisions(OutcomeCase):
    def test_a_loss_on_one_test_counts_whatever_another_gains(self):
        tests = f"--test={IS_OPTIMIZED} || sleep 0.3", f"--test=! {IS_OPTIMIZED} || sleep 0.2", "--confidence=50"
        result = self.optimize(*tests)
        self.assert_reverted(result, "slower")
        self.assertEqual([result["verdict"], *(test["verdict"] for test in result["tests"])],
                         ["slower", "faster", "slower"])
        text = self.attempt(*tests[1:], "--min=0.0001", status=2).stdout
        self.assertIn("is slower, so the baseline is back", text)
        self.assertNotIn("flags", text)

    def test_a_missed_minimum_keeps_the_earlier_profile(self):
        self.assert_kept(self.optimize())
        earlier = self.shell("cksum profgen.prof profgen.prof.*/* profgen.prof.perf.data")
        self.assertEqual(self.optimize("--min=100", status=2)["outcome"], "below_min")
        self.assertEqual(self.shell("cksum profgen.prof profgen.prof.*/* profgen.prof.perf.data"), earlier)
        self.shell(f"! {IS_OPTIMIZED}")

    def test_a_build_that_runs_wrong_is_an_error(self):
        wrong = f"{IS_OPTIMIZED}; echo $?"
        for options, error in [([f"--test=! {IS_OPTIMIZED}"], "of the optimised build ended with status 1"),
                               ([f"--test=! {IS_OPTIMIZED}", "--ignore-failure"], "differs"),
                               ([f"--test={wrong}"], "output differs"),
                               ([f"--test=date +%N; {wrong}"], "output differs"),
                               ([f"--run={wrong}", "--test=true"], "output differs"),
                               ([f"--verify=! {IS_OPTIMIZED}"], "verification of the optimised build"),
                               ([f"--verify={BUILD}"], "replaced the optimised binaries")]:
            with self.subTest(options):
                self.assert_reverted(self.optimize(*options, status=1), error=error)

    def test_an_output_that_varies_is_no_fault(self):
        late_change = "test -e profgen.prof; echo $?"  # as the time of day may change only after the trial
        self.assert_kept(self.optimize("--test=date +%N; echo 42", f"--test={late_change}", "--verify=./app"))
        self.assert_kept(self.optimize(f"--test={IS_OPTIMIZED}; echo $?", "--ignore-output"))

    def test_a_baseline_that_fails_its_tests_costs_no_more_builds(self):
        done = self.attempt("--verify=false", status=1)
        self.assertIn("verification of the baseline", done.stderr)
        self.assertNotIn("step 3", done.stderr)

    def test_a_changed_source_or_header_is_an_error(self):
        for name, when in ("spin.c", "true"), ("include/a.h", "true"), ("include/a.h", IS_OPTIMIZED):
            with self.subTest(name=name, when=when):
                self.write("include/a.h", "")
                result = self.optimize(f"--test=! {when} || echo '/* edited */' >>{name}", status=1)
                self.assertIn(f"{name} has changed", result["error"])
                self.assertIn("edited", (self.folder / name).read_text())
                self.shell(f"! {IS_OPTIMIZED}")

    def test_a_source_that_is_edited_during_the_first_build(self):
        done = self.attempt(build=f"{BUILD}; sleep 0.02; echo '/* edited */' >>spin.c", status=1)
        self.assertIn("spin.c has changed", done.stderr)

    def test_a_generated_source_may_change_with_each_build(self):
        generate = "echo \"long built = $(date +%s%N);\" | tee when.h >when.c"
        self.write("when.c", "")
        self.assert_kept(self.optimize("--test=touch spin.c", build=f"{generate}; {BUILD} when.c"))

    def test_json_reports_a_mistake_too(self):
        result = self.optimize("--kind=none", status=1)
        self.assertEqual((result["outcome"], result["restored"]), ("failed", False))
        self.assertIn("--kind", result["error"])


class Files(OutcomeCase):
    def test_modes_owners_and_hard_links_survive_the_turns_and_a_rollback(self):
        owner = "chown 65534:65534 app;" if os.geteuid() == 0 else ""
        build = f"rm -f app twin; {BUILD}; {owner} chmod 751 app; ln app twin"
        test = "test app -ef twin && stat -c '%a %u %g' app | tee -a seen"
        for options, status in ([], 0), (["--min=100"], 2):
            self.assertTrue(self.optimize(f"--test={test}", *options, build=build, status=status)["timed_in_turns"])
            self.assertEqual(self.shell(f"{test} >/dev/null; stat -c %h app"), "2\n")
        self.assertEqual(self.shell("sort -u seen | cut -c-3"), "751\n")

    def test_hard_links_share_one_copy(self):
        self.write("tmp/empty", "")
        self.optimize("--test=ls tmp/*/ | wc -l >>counts", env={**os.environ, "TMPDIR": str(self.folder / "tmp")},
                      build=f"rm -f app*; {BUILD}; for i in $(seq 20); do ln app app$i; done")
        self.assertEqual(self.shell("sort -n counts | tail -n 1"), "3\n")  # for the turns, a rollback and the recording

    def test_a_rollback_leaves_the_files_of_the_user(self):
        self.write("notes", "")
        edit = "echo more >>notes"  # stands for an editor that saves during each build
        self.assert_reverted(self.optimize("--min=100", "--test=echo run >>log", build=f"{BUILD}; {edit}; touch log",
                                           status=2), "below_min")
        self.assertGreaterEqual(len((self.folder / "notes").read_text().split()), 3)
        self.assertGreaterEqual(len((self.folder / "log").read_text().split()), 10)

    def test_a_rollback_reaches_older_products_and_installed_programs(self):
        self.shell(f"{BUILD}; tar cf app.tar app")
        self.optimize("--min=100", build=f"{BUILD}; tar cf app.tar app", status=2)
        self.shell(f"! {IS_OPTIMIZED} && ! {IS_OPTIMIZED}.tar")
        self.folder = self.write("below/spin.c", SPIN).parent
        self.optimize("--min=100", build=f"{BUILD}; cp app ../installed", workload="../installed", status=2)
        self.shell("cmp app ../installed")

    def test_a_build_that_cleans_everything_away(self):
        build = f"find . -type f ! -name '*.c' ! -name '*.prof' -delete; {BUILD}"
        self.assert_reverted(self.optimize("--min=100", build=build, status=2), "below_min")

    def test_an_empty_or_missing_tmpdir(self):
        test = '--test=dirname "$PROFGEN_OPTIMIZE_RUN" >parent'
        for value, parent in ("", "/tmp"), ("/no/such", str(self.folder)):
            result = self.optimize(test, env={**os.environ, "TMPDIR": value})
            self.assertTrue(result["timed_in_turns"])
            self.assertEqual(self.shell("cat parent"), f"{parent}\n")

    def test_a_line_break_in_the_path_of_the_project(self):
        self.folder = self.write("two\nlines/spin.c", SPIN).parent
        self.assert_reverted(self.optimize("--min=100", status=2), "below_min")
        self.assert_kept(self.optimize())

    def test_the_kept_recording_can_be_converted_again(self):
        self.write("profgen.prof.binaries/stale", PROFGEN.read_bytes()[:64])
        build = f"mkdir -p b; {BUILD} -Wl,--build-id=none; gcc -O1 spin.c -o b/app"
        said = self.attempt(build=build, workload="./app; b/app; b/app").stderr  # the one with a build id comes first
        self.assertEqual(self.shell("cd *.binaries; find . -type f | sort").split(), ["./2/app", "./app"])
        profile = (self.folder / "profgen.prof").read_bytes()
        self.shell(f"rm profgen.prof; {PROFGEN} " + re.search(r"\$ profgen (--perfdata.*)", said)[1])
        self.assertEqual((self.folder / "profgen.prof").read_bytes(), profile)


class Coverage(OutcomeCase):
    def test_the_hot_code_of_a_test_that_training_never_ran(self):
        self.write("spin.c", PHASES)
        tests = "--test=./app unpack", "--test=exec ./app"
        result = self.optimize(*tests)
        other, alike = result["tests"]
        self.assertEqual((round(other["untrained"]), other["untrained_functions"]), (1, ["unpack"]))
        self.assertLess(alike["untrained"], 0.05)
        sizes = re.findall(r"(?m)^ .* \w{16} \w+ (\w+) \w\w +AX ", self.shell("readelf -SW app"))
        self.assertEqual(result["after_code_bytes"], sum(int(size, 16) for size in sizes))
        self.assertRegex(self.attempt(tests[0]).stdout, r"training never ran, in unpack\..*\nCode size: [-+]\d")
        self.assertLess(self.optimize("--run=./app again", tests[0])["tests"][0]["untrained"], 0.05)

    def test_hot_code_that_the_flags_do_not_reach(self):
        self.write("main.c", "int spin(void); static " + SPIN.replace("return 0", "return spin()"))
        for debug, name in ("-g", "spin.c"), ("", "spin.o"):
            build = f"env -i PATH=/usr/bin gcc -O2 {debug} -Dmain=spin -c spin.c && gcc -O2 main.c spin.o -o app"
            with self.subTest(debug):
                self.assertRegex(self.optimize("--record-time=1", build=build, status=1)["error"],
                                 f"cannot reach .* hot code.*/{name}")

    def test_hot_code_of_a_compiler_that_cannot_read_the_profile(self):
        need("clang-22")
        self.write("main.c", "int spin(void); static " + SPIN.replace("return 0", "return spin()"))
        result = self.optimize("--record-time=1",
                               build="gcc -O2 -Dmain=spin -c spin.c && "
                                     "clang-22 -O2 -fno-unroll-loops main.c spin.o -o app")
        self.assertRegex(" ".join(result["warnings"]), r"hot code, such as \S+\.c, gets no profile")

    def test_a_program_that_was_never_sampled_gets_no_counts(self):
        self.write("tool/spin.c", PHASES)
        self.write("shared.c", "int shared(void) { return 1; }\n")
        for flags in "", '"-ffile-prefix-map=$PWD=/src"':
            with self.subTest(flags):
                build = (f"gcc -O2 {flags} -c shared.c && {BUILD} {flags} shared.o && "
                         f"gcc -O2 {flags} -c tool/spin.c -o other.o && gcc other.o shared.o -o other")
                plain = self.shell(f"{build}; cksum other.o")
                result = self.optimize(build=build)
                self.assert_kept(result)
                self.assertEqual(result["excluded_sources"], [str(self.folder / "tool/spin.c")])
                self.assertEqual(self.shell("cksum other.o"), plain)

    def test_one_call_may_compile_a_shared_source_with_an_unsampled_one(self):
        self.write("other.c", PHASES)
        self.write("shared.c", "int shared(void) { return 1; }\n")
        build = f"{BUILD} shared.c && gcc -O2 other.c shared.c -o other"
        plain = self.shell(f"{build}; cksum other")
        self.assert_kept(self.optimize(build=build))
        self.assertEqual(self.shell("cksum other"), plain)

    def test_the_printed_flags_give_the_build_that_stayed(self):
        need("clang-22")
        for own in "", "-g":
            with self.subTest(own):
                flags = self.optimize(build=f"clang-22 -O2 {own} spin.c -o app")["flags"]["clang"]
                self.shell(f"clang-22 -O2 {own} spin.c -o again {shlex.join(flags)} && cmp app again")


class Sampling(OutcomeCase):
    def assert_refused_before_building(self, done, part):
        self.assertIn(part, done.stderr)
        self.assertFalse((self.folder / "app").exists())

    def test_the_sampler_is_passed_on(self):
        self.assertIn("record --sampler=software -F 4000", self.attempt("--sampler=software").stderr)
        (self.folder / "app").unlink()
        has_hardware = not profgen("record", "--sampler=hardware", "-o", "/dev/null", "true", status=None).returncode
        done = self.attempt("--sampler=hardware", status=0 if has_hardware else 1)
        if has_hardware:
            self.assertIn("record --sampler=hardware -o", done.stderr)
        else:
            self.assert_refused_before_building(done, "nothing can be sampled here")

    def test_an_emulator_is_refused_before_the_first_build(self):
        self.assert_refused_before_building(self.attempt(workload="qemu-aarch64 ./app", status=1), "emulator")

    def test_a_cross_build_is_refused_after_the_first_build(self):
        other_machine = "printf '\\025' | dd of=app bs=1 seek=18 conv=notrunc"
        said = self.attempt(build=f"{BUILD}; {other_machine}", status=1).stderr
        self.assertIn("another architecture", said)
        self.assertNotIn("step 2", said)

    def test_the_fuzz_target_of_the_journal(self):
        self.attempt("--verify=cp .profgen-journal journal")
        self.replay("journal_fuzz", [(self.folder / "journal").read_bytes()])
