"""`profgen optimize` and `profgen build` explain what goes wrong, and leave the user's tree in order."""
import os
import signal
import subprocess

from projects import QUICK, ProjectCase
from support import PROFGEN, need, profgen

SUITE = "toolchains"


class Faults(ProjectCase):
    def refused(self, build, workload, *parts, options=()):
        self.assert_refused(["optimize", f"--build={build}", f"--run={workload}", *QUICK, *options], *parts)

    def test_a_failing_step_shows_its_output(self):
        self.refused("echo oops; exit 7", "./app", "the build ended with status 7\n  oops")
        self.refused("make -B", "echo sorry >&2; false", "the workload", "status 1\n  sorry")
        self.refused("make -B", "./app 9", "(no-such-program)", options=["--test=no-such-program"])
        self.refused("make -B", "./app 9", "the server, before it listened, ended with status 4\n  no port",
                     options=["--serve=echo no port; exit 4"])
        times = [path.stat().st_mtime_ns for path in self.folder.glob("*.c")]
        self.refused("make -B && echo late && ! test -e profgen.prof", "./app 300", "step 6 of 8", "\n  late")
        self.assertEqual(times, [path.stat().st_mtime_ns for path in self.folder.glob("*.c")])

    def test_a_build_that_rebuilds_nothing(self):
        self.shell("make")
        self.refused("make", "./app", "rebuilt nothing", "make clean", "is up to date")
        self.refused("test -e built || { make -B && touch built; }", "./app 9", "step 3 of 8", "rebuilt nothing")
        self.refused("if test -e profgen.prof; then make -B main.o; else make -B; fi", "./app 300", "did not rebuild")

    def test_a_build_that_rebuilds_only_a_part(self):
        self.shell("make; for name in a b; do echo 'int '$name';' | clang-22 -xc -c - -o $name.o; done")
        self.refused("clang-22 -O2 -DOWN_FLAG main.c words.o a.o b.o -o app", "./app", "rebuilt nothing of 3 others")
        self.optimize("clang-22 -O2 words.c a.o -o app", "./app 300")
        self.assertRegex(self.said, r"warning: the build uses 1 compiled file.* did not make, such as .*/a\.o")

    def test_old_objects_are_found_in_a_new_archive_and_in_a_folder_outside(self):
        self.shell("mkdir ../out; cd ../out; echo 'int a;' | gcc -xc -c - -o a.o; cp a.o b.o")
        self.refused("ar rc ../out/old.a ../out/?.o && gcc -O2 words.c ../out/old.a -o ../out/app", "../out/app",
                     "compiled only 1 file, and rebuilt nothing of 2 others", "cargo clean")

    def test_an_object_that_is_compiled_only_once(self):
        self.write("once.c", "int once;\n")
        result = self.optimize("test -e once.o || gcc -O2 -c once.c; gcc -O2 words.c once.o -o app", "./app 300")
        self.assertRegex(result["warnings"][0], r"did not compile 1 object file again, such as .*/once\.o")

    def test_a_build_that_deletes_the_profile(self):
        self.refused("rm -f *.prof; gcc -O2 words.c -o app", "./app 300", "the build deleted the profile", "--output")

    def test_a_failure_says_when_the_tree_is_not_fit_for_release(self):
        for workload, test, is_unfinished in [("false", "true", False), ("! test -e seen && touch seen", "true", True),
                                              ("./app 300", "! test -e profgen.prof", False)]:
            done = self.attempt("gcc -O2 words.c -o app", workload, f"--test={test}", status=1)
            self.assertEqual("clean the tree before you build a release" in done.stderr, is_unfinished, done.stderr)

    def test_a_workload_that_builds_all_that_it_runs(self):
        self.refused("gcc -O2 -DOWN_FLAG -c main.c", "gcc -O2 words.c -o tests && ./tests 300",
                     "the workload itself builds", "make check TESTS=")

    def test_a_build_that_ignores_the_flags(self):
        self.refused("env -i PATH=/usr/bin make -B", "./app", "ignored the flags", "LD_PRELOAD")
        self.refused("make -B main.o && env -i PATH=/usr/bin clang-22 -O2 words.c -o app", "./app 300",
                     "/app has no debug information", "ignored the flags")
        self.shell("clang-22 -O2 -g words.c -o prebuilt")
        self.refused("make -B main.o && cp prebuilt app", "./app 300", "/app is the same", "ignored the flags")

    def test_a_workload_that_runs_another_copy(self):
        self.shell("clang-22 -O2 -g words.c -o installed")
        self.refused("make -B", "./installed 300", "no time in any program or library that the build", "/installed")

    def test_no_gain_is_said_and_only_min_makes_it_a_failure(self):
        words = "clang-22 words.c -o app", "./app 50", "--test=true", "--confidence=99.9999"
        done = self.attempt(*words)
        self.assertIn("no measurable difference", done.stdout)
        self.assertIn("no gain", done.stdout)
        self.assertIn("warning: the build compiles without optimisation", done.stderr)
        self.assertIn("--min=1.01 is not shown", self.attempt(*words, "--min=1.01", status=2).stderr)

    def test_a_signal_while_the_baseline_is_in_place_brings_the_optimised_build_back(self):
        os.mkfifo(self.folder / "turn")
        test = "cksum <libwords.so >>sums; test $(wc -l <sums) = 1 || { echo >turn; sleep 100; }"
        with subprocess.Popen([PROFGEN, "optimize", "--build=make EXTRA=-grecord-command-line", "--run=./app 300",
                               f"--test={test}", *QUICK], cwd=self.folder, stderr=subprocess.DEVNULL,
                              env={**os.environ, "TMPDIR": str(self.folder)}) as process:
            (self.folder / "turn").read_text()
            self.assertEqual(len(set((self.folder / "sums").read_text().splitlines())), 1)
            process.terminate()
            self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertEqual(self.profile_use("libwords.so"), "yes")
        self.assertEqual([*self.folder.glob(".*"), *self.folder.glob("profgen-*")], [])

    def test_mistakes(self):
        self.assert_refused(["optimize", "--build=make"], "needs --build and --run")
        for option, part in [("--kind=x", "lines, probes or contexts"), ("-o=-", "regular file"), ("-o=.", "regular"),
                             ("-o=no/such", "cannot write"), ("--record-time=-1", "seconds")]:
            self.refused("touch built", "true", part, options=[option])
        self.assertFalse((self.folder / "built").exists())
        self.refused("make CC=gcc", "./app", "needs clang", options=["--kind=probes"])

    def test_the_profile_never_replaces_a_file_of_the_project(self):
        source = (self.folder / "words.c").read_bytes()
        self.refused("make", "./app 300", "words.c", "not a profile", options=["-o=words.c"])
        self.assertEqual((self.folder / "words.c").read_bytes(), source)


class Build(ProjectCase):
    def build(self, command, *options, **more):
        return profgen("build", *options, "--", "sh", "-c", command, cwd=self.folder, **more)

    def test_each_compiler_gets_its_own_flags_once(self):
        self.write("value.c", "#include <stdio.h>\nint main(void) { puts(VALUE); }\n")
        done = self.build("/usr/bin/gcc value.c -o a && ./a && clang++-22 -x c -o b -- value.c && ./b",
                          '--gcc=-DVALUE="of gcc"', '--clang=-DVALUE="of clang"')
        self.assertEqual(done.stdout, "of gcc\nof clang\n")

    def test_fuzz_target(self):
        lines = b"cc -O2 -g -c a.c -o a.o", b"gcc-12 -s -Wl,-O1,-s -Xlinker -S a.o -- b.a", b"rustc --extern k=k.rlib"
        self.replay("hook_fuzz", [line.replace(b" ", b"\0") for line in lines])

    def test_questions_and_assembly_get_no_flags(self):
        self.write("empty.s", "")
        self.build("clang-22 --version && clang-22 -E words.c && clang-22 -c empty.s && gcc -c words.c; "
                   "! clang-22 -c words.c", "--clang=--no-such-flag")

    def test_the_tests_of_a_configuration_are_not_the_build(self):
        need("cmake", "meson")
        self.write("conftest.c", "int main(void) { return 0; }\n")
        for command in "gcc conftest.c", "CC=gcc cmake -B by-cmake", "CC=gcc meson setup by-meson":
            self.assertIn("compiled nothing", self.build(command, "--gcc=--no-such-flag", status=1).stderr)

    def test_keep_symbols_leaves_out_each_way_to_strip(self):
        need("llvm-strip-22")
        self.shell("gcc -c words.c")
        for way in ["-s", "-Wl,-s", "-Xlinker --strip-all", "-Wl,-s,-rpath,/kept,--strip-all,-O1", "&& strip app",
                    "&& llvm-strip-22 app"]:
            with self.subTest(way):
                self.build(f"gcc -DOWN_FLAG -c main.c && gcc words.o -o app {way}", "--keep-symbols")
                program = (self.folder / "app").read_bytes()
                self.assertEqual((b".symtab" in program, b"/kept\0" in program), (True, "/kept" in way))

    def test_a_link_gets_the_flags_whatever_its_objects_are_called(self):
        need("ld.lld-22")
        for name, flags in ("words.sho", ""), ("words", ""), ("words.obj", "-flto -fuse-ld=lld"):
            with self.subTest(name):
                self.build(f"clang-22 {flags.split('-fuse')[0]} -fPIC -c words.c -o {name} && "
                           f"clang-22 {flags} -shared {name} -o words.so", "--clang=-Wl,-rpath,/added")
                self.assertIn(b"/added\0", (self.folder / "words.so").read_bytes())

    def test_the_project_keeps_its_level_of_debug_information(self):
        for own, has_variables in ("-g", True), ("", False), ("-g -g0", False):
            self.build(f"clang-22 -O1 {own} -c words.c", "--clang=-gline-tables-only")
            dump = self.shell("readelf --debug-dump=info words.o")
            self.assertEqual(("DW_TAG_subprogram" in dump, "DW_TAG_variable" in dump), (True, has_variables))

    def test_flags_that_no_compiler_got_are_an_error(self):
        self.assertIn("nothing with gcc", self.build("make", "--gcc=-g", status=1).stderr)
        self.assertIn("compiled nothing", self.build("make", "--clang=-g", status=1).stderr)
        self.assertIn("status 5", self.build("exit 5", status=1).stderr)
