"""The closing advice of a conversion, which follows the compiler that built the sampled code."""
from suites import suite
from support import LINES, SMALL, TESTS, Case, build, profgen, run, simulate


class Advice(Case):
    def advice(self, binary, *options):
        said = profgen(f"--perfdata={simulate(binary)}/perf.data", f"--binary={binary}", "-o", "app.prof", *options,
                       cwd=self.folder).stderr
        self.assertNotRegex(said, r" -O\d")
        return said

    def test_gcc(self):
        binary = build("gcc -O1 -g")
        self.assertIn("use it with: gcc -g -fauto-profile=app.prof\n", self.advice(binary, "--format=gcc"))
        said = self.advice(binary)
        self.assertIn("convert with --format=gcc", said)
        self.assertNotIn("use it with", said)

    def test_clang(self):
        binary = build(f"clang-22 {LINES}")
        self.assertRegex(self.advice(binary), r"use it with: clang -g.* -fprofile-sample-use=app.prof\n")
        self.assertIn("for clang, convert with --format=extbinary", self.advice(binary, "--format=gcc"))

    def test_clang_gets_only_tunings_that_its_release_takes(self):
        said = self.advice(build(f"clang-22 {LINES}"))
        flags = said.split("use it with: clang ")[1].splitlines()[0].split()
        self.assertIn("-tail-dup-pred-size=1000", flags)
        run("clang-22", "-O2", "-Werror", *flags, "-c", SMALL, cwd=self.folder)
        assembly = run("clang-22", *LINES.split(), "-S", SMALL, "-o", "-").stdout
        older = build("clang-22", self.write("older.s", assembly.replace("clang version 22", "clang version 18")))
        self.assertNotIn("-tail-dup", self.advice(older))

    def test_code_that_was_not_sampled_does_not_count(self):
        for sampled, idle, wanted in ("clang-22", "gcc", "use it with: clang"), ("gcc", "clang-22", "--format=gcc"):
            unused = "".join(f"int unused{number}(int x) {{ return x * {number}; }}\n" for number in range(300))
            run(idle, "-g", "-c", self.write("idle.c", unused), cwd=self.folder)
            self.assertIn(wanted, self.advice(build(f"{sampled} -O2 -g {self.folder}/idle.o", SMALL)))

    def test_rustc(self):
        """The producer is rustc's own text, put into a C program so that no Rust toolchain is needed."""
        assembly = run("gcc", "-O1", "-g", "-S", SMALL, "-o", "-").stdout
        for release, flag in ("1.95.0", "RUSTC_BOOTSTRAP=1 rustc -Z"), ("1.100.0", "rustc -C"):
            text = assembly.replace('"GNU C', f'"clang LLVM (rustc version {release} (59807616e 2026-04-14))')
            binary = build("gcc", self.write(f"{release}.s", text))
            self.assertIn(f"use it with: {flag}profile-sample-use=app.prof\n", self.advice(binary))
        self.assertIn("for rustc, convert with --format=extbinary", self.advice(binary, "--format=gcc"))

    @suite("toolchains")
    def test_names_that_the_compiler_will_not_look_up(self):
        rust = TESTS / "fixtures/rust/src/main.rs"
        cxx = self.write("app.cpp", """
            volatile int cell;
            inline void touch(int x) { cell = x; }
            template <int N> [[gnu::noinline]] void spin() { for (int i = 0; i < N; i++) touch(i); }
            int main() { spin<999999>(); }""")
        for compiler, source, is_useless in [("clang++-22 -O1 -gline-tables-only", cxx, True),
                                             ("rustc -O --crate-name=app -Cdebuginfo=line-tables-only", rust, True),
                                             ("clang++-22 -O1 -g", cxx, False),
                                             ("rustc -O --crate-name=app -Cdebuginfo=limited", rust, False),
                                             ("clang-22 -O1 -gline-tables-only -lstdc++ -static", SMALL, False)]:
            with self.subTest(compiler):
                binary = build(compiler, source)
                self.assertEqual("without their mangling" in self.advice(binary), is_useless)
                checked = profgen("check", "app.prof", "--binary", binary, cwd=self.folder)
                self.assertEqual("without their mangling" in checked.stderr, is_useless)
