"""`profgen optimize` takes unchanged projects to a build that used its profile."""
import os
import re
import shlex
import shutil

from projects import QUICK, ProjectCase, taken_branches
from support import PROFGEN, ROOT, TESTS, need, profgen, run

SUITE = "toolchains"
RECORDED = "-g -grecord-command-line"


class Projects(ProjectCase):
    def test_make_with_a_shared_library(self):
        self.shell("make")
        before = taken_branches("./app", "30", "utf8", cwd=self.folder)
        self.shell("rm *.o *.so app")
        own = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.folder.glob("*.c")}
        result = self.optimize("make", "./app 300")
        self.assertEqual(set(result["binaries"]), {str(self.folder / name) for name in ("app", "libwords.so")})
        self.assertEqual((result["kind"], result["timed_in_turns"], result["output_differs"]), ("probes", True, False))
        self.assertGreater(result["applies"], 0.99)
        self.assertLess(taken_branches("./app", "30", "utf8", cwd=self.folder), 0.8 * before)
        self.assertEqual(own, {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in own})
        self.assertIn("up to date", self.shell("make"))

    def test_the_printed_commands_and_flags_repeat_the_result(self):
        done = self.attempt("make -B", "./app 300", "--kind=lines")
        optimized = (self.folder / "libwords.so").read_bytes()
        commands = re.findall(r"(?m)^  \$ (.*)", done.stderr)
        baseline, _, for_sampling, record, count, keep, convert, with_profile, check, _, _ = commands
        self.assertIn(f"The profile is {self.folder}/profgen.prof\n", done.stdout)

        def in_a_job(command):
            self.shell(f'profgen() {{ {PROFGEN} "$@"; }}; {command}')
            return (self.folder / "libwords.so").read_bytes()

        self.assertNotEqual(in_a_job(baseline), optimized)
        for command in for_sampling, convert, check:
            self.assertNotEqual(in_a_job(command), optimized)
        self.assertEqual(in_a_job(with_profile), optimized)
        flags = re.search(r"(?m)^  clang: (.*)", done.stdout)[1]
        self.assertEqual(in_a_job(f"make -B EXTRA={shlex.quote(flags)}"), optimized)
        for command in for_sampling, record, count, keep, convert:
            in_a_job(command)

    def test_cmake_with_thin_lto_and_contexts(self):
        need("cmake", "ld.lld-22")
        self.shell("cmake -B ../out -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Release "
                   f"-DCMAKE_C_FLAGS='-flto=thin -fuse-ld=lld -Wno-unused-command-line-argument {RECORDED}'")
        result = self.optimize("cmake --build ../out", "../out/app 300", "--kind=contexts")
        self.assertTrue(result["timed_in_turns"])
        self.assertEqual(self.profile_use("../out/libwords.so"), "yes")
        self.assertIn("pseudo-probes, pre-inlined", profgen("show", result["profile"]).stdout)
        self.assertIn(" --preinliner-max-callee-size=4000 ", self.said)

    def test_meson_with_gcc(self):
        need("meson")
        result = self.optimize("CC=gcc meson setup out; meson compile -C out", "out/app 300", "--test=out/app 9 latin1")
        self.assertEqual(result["flags"], {"gcc": ["-g", f"-fauto-profile={self.folder}/profgen.prof",
                                                   "-gno-record-gcc-switches"]})
        self.assertEqual((self.folder / "profgen.prof").read_bytes()[:4], b"adcg")
        self.assertEqual(self.profile_use("out/libwords.so"), "yes")

    def test_cargo_with_a_dependency_from_a_registry(self):
        need("cargo", "rustc")
        crate = self.folder / "registry/steps"
        program = (TESTS / "fixtures/rust/src/main.rs").read_text()
        self.write(crate / "Cargo.toml", '[package]\nname = "steps"\nversion = "1.0.0"\nedition = "2021"\n')
        self.write(crate / "src/lib.rs", program.replace("fn main", "pub fn run"))
        self.write(crate / ".cargo-checksum.json", '{"files": {}}')
        self.write("Cargo.toml", (TESTS / "fixtures/rust/Cargo.toml").read_text() +
                   '[dependencies]\nsteps = "1"\n[profile.release]\ndebug = 1\n')
        self.write("src/main.rs", "#[cfg(own_flag)]\nfn main() { steps::run() }\n")
        self.write(".cargo/config.toml", '[build]\nrustflags = ["--cfg=own_flag"]\n[source.crates-io]\n'
                   'replace-with = "here"\n[source.here]\ndirectory = "registry"\n')
        result = self.optimize("cargo build --release --offline", "target/release/app 100000")
        self.assertEqual(self.said.count("compiled 2 source files"), 3)
        self.assertEqual((result["kind"], list(result["flags"])), ("lines", ["rustc"]))
        self.assertGreater(result["applies"], 0.9)
        self.assertIn("steps::steps", profgen("show", result["profile"]).stdout)

    def test_a_project_that_strips_stays_stripped(self):
        build = "make -B EXTRA='-Wno-unused-command-line-argument -s' && strip app"
        result = self.optimize(build, "./app 300", "--kind=lines")
        self.assertEqual(len(result["binaries"]), 2)
        self.assertGreater(result["applies"], 0.9)
        self.assertNotIn(b".symtab", (self.folder / "libwords.so").read_bytes())

    def test_the_json_has_the_warnings_of_every_step_and_what_the_workload_complained_of(self):
        result = self.optimize("gcc words.c -o app", "./app 20; echo 'no \"config\"' >&2; echo $$", "--record-time=0")
        self.assertEqual(result["workload_stderr"], 'no "config"')
        self.assertEqual([warning.splitlines()[0] for warning in result["warnings"]],
                         re.findall(r"(?m)^profgen: warning: (.*)", self.said))
        self.assertRegex(" ".join(result["warnings"]), "(?s)without optimisation.*1000 samples")
        self.assertNotRegex(self.said, "(raise|lower|higher) -F|--until-stable")

    def test_rustc_is_asked_for_its_release(self):
        need("rustc")
        self.write("rustc.c", """#include <stdio.h>
            #include <string.h>
            #include <unistd.h>
            int main(int argc, char **argv) {
                for (int i = 1; i < argc; i++) {
                    if (!strcmp(argv[i], "-V")) return puts("rustc 1.98.0 (0 2026-08-17)") < 0;
                    if (!strcmp(argv[i], "-Zdebug-info-for-profiling")) return 1;
                    if (!strcmp(argv[i], "-Zdebuginfo-for-profiling")) argv[i] = "-Cdebuginfo=2";
                }
                return execvp(argv[0] = "rustc", argv);
            }""")
        run("gcc", "rustc.c", "-o", "rustc", cwd=self.folder)
        self.write("app.rs", "fn main() { let mut n = 0u64; for mut x in 1..300000u64 { while x > 9 {"
                   ' x = if x & 1 == 1 { 3 * x + 1 } else { x / 2 }; n += 1 } } println!("{}", n) }')
        self.assertIn("-Zdebuginfo-for-profiling", self.optimize("./rustc -O app.rs", "./app")["flags"]["rustc"])

    def test_a_precompiled_header_is_made_again(self):
        self.write("all.h", "#include <stdio.h>\n")
        self.write("Makefile", "app: words.c all.h.gch\n\tgcc -O2 -Winvalid-pch -Werror -include all.h words.c -o $@\n"
                   "all.h.gch: all.h\n\tgcc -O2 all.h -o $@\n")
        self.optimize("make", "./app 300")
        self.assertEqual(self.profile_use("app"), "yes")

    def test_a_workload_that_links_its_own_tests(self):
        self.write("Makefile", "CFLAGS = -O2 -DOWN_FLAG\nwords.o: CFLAGS += -Dmain=words_main\n"
                   "check: tests\n\t./tests 300\ntests: main.c words.o\n\tgcc $(CFLAGS) $^ -o $@\n")
        result = self.optimize("make CC=gcc words.o", "make -s check", "--test=make -s check; cksum <tests >>sums")
        self.assertTrue(result["timed_in_turns"])
        self.assertNotIn("the workload itself builds", self.said)
        self.assertEqual(self.profile_use("tests"), "yes")
        self.assertEqual(self.shell("readelf -wi tests").count("-fauto-profile"), 2)
        sums = (self.folder / "sums").read_text().splitlines()
        self.assertEqual(sorted(sums[-8:]), sorted([sums[0], self.shell("cksum <tests").strip()] * 4))
        self.assertEqual(len(set(sums[-8:])), 2)

    def test_sources_whose_times_cannot_be_set(self):
        need("setpriv")
        if os.geteuid():
            self.skipTest("only root can give the sources to another user")
        self.shell("chown 65534 *.c")
        run("setpriv", "--bounding-set=-fowner", PROFGEN, "optimize", "--build=make CC=gcc", "--run=./app 300", *QUICK,
            cwd=self.folder)
        self.assertEqual(self.profile_use("libwords.so"), "yes")

    def test_servers(self):
        build = "make libwords.so && clang-22 -O2 server.c -L. -lwords -Wl,-rpath,'$ORIGIN' -o server"
        for mode in "serve", "daemon":
            with self.subTest(mode):
                self.shell("rm -f *.o *.so")
                result = self.optimize(build, "./server load socket", f"--serve=./server {mode} socket")
                self.assertEqual(result["binaries"][0], str(self.folder / "libwords.so"))
                self.assertGreater(result["samples"], 50)
                run("./server", "load", "socket", cwd=self.folder, status=1)

    def test_the_builds_take_turns_and_the_optimised_one_remains(self):
        self.optimize("make", "./app 300", "--test=cksum <libwords.so >>sums")
        sums = (self.folder / "sums").read_text().splitlines()
        baseline, timed = sums[0], sums[-8:]
        optimized = self.shell("cksum <libwords.so").strip()
        self.assertNotEqual(baseline, optimized)
        self.assertEqual([set(timed[at:at + 2]) for at in range(0, len(timed), 2)], [{baseline, optimized}] * 4)

    def test_builds_that_cannot_take_turns_are_timed_one_after_the_other(self):
        result = self.optimize("make -B", "./app 300", "--test=cksum <libwords.so >>sums; touch app")
        self.assertFalse(result["timed_in_turns"])
        self.assertIn("less certain", self.said)
        sums = (self.folder / "sums").read_text().splitlines()
        self.assertEqual(sums[-8:], [sums[0]] * 4 + [self.shell("cksum <libwords.so").strip()] * 4)
        self.assertNotEqual(sums[0], sums[-1])

    def test_the_example(self):
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        quick = self.folder / "examples/loop"
        quick.write_text(quick.read_text().replace("--record-time=3 --budget=10", "--record-time=0 --budget=0.001"))
        self.assertIn("Speed-up: ", run(quick, PROFGEN, self.folder / "work").stdout)
