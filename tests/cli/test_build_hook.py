"""Whatever builds without profgen builds under `profgen build`, as the same program."""
import os
import re
import shutil

from support import Case, need, profgen, run

SUITE = "toolchains"
MAIN = "int counter = 3;\nint main(void) { return counter - 3; }\n"
WITH_PROBES = ["--clang=-fpseudo-probe-for-profiling", "--clang=-fprofile-sample-use=empty.prof"]


class HookCase(Case):
    def setUp(self):
        super().setUp()
        self.write("app.c", MAIN)

    def build(self, command, *options, **more):
        return profgen("build", *options, "--", "sh", "-c", command, cwd=self.folder, **more)

    def shell(self, command):
        return run("sh", "-c", command, cwd=self.folder).stdout

    def has(self, name, text):
        return text in (self.folder / name).read_bytes()


class CommandLines(HookCase):
    def test_response_files_are_read_and_edited(self):
        need("clang-22")
        shutil.copy(self.folder / "app.c", self.folder / "my source")
        self.write("inner", "-O2 -g -Wl,-O1,-s -x c 'my source'")
        self.write("outer", "@inner\n-o my\\ app")
        for compiler, flag in ("clang-22", "--clang=-gline-tables-only"), ("gcc", "--gcc=-g"):
            with self.subTest(compiler):
                self.build(f"{compiler} @outer", flag, "--keep-symbols")
                self.assertIn("DW_TAG_variable", self.shell("readelf -wi 'my app'"))

    def test_a_response_file_that_is_a_pipe_or_names_itself(self):
        need("clang-22")
        self.build("echo -g | clang-22 @/dev/stdin -c app.c", "--clang=-gline-tables-only")
        self.assertIn("DW_TAG_variable", self.shell("readelf -wi app.o"))
        self.write("loop", "@loop @loop")
        self.assertIn("too many @-files", self.build("gcc @loop", status=1).stderr)

    def test_werror_with_assembly_and_precompiled_headers(self):
        need("clang-22")
        self.write("f.s", '.section .note.GNU-stack,"",@progbits\n')
        self.write("all.h", "")
        self.build("for line in '-c f.s -o f.o' 'all.h -o all.pch' '-c app.c' 'f.s app.o -o app'; do "
                   "clang-22 -Werror $line || exit; done",
                   "--clang=-fdebug-info-for-profiling", "--clang=-Wl,-rpath,/added")
        self.assertTrue(self.has("app", b"/added\0"))

    def test_a_flag_may_hold_a_line_break_and_a_source_may_be_excepted(self):
        self.write("sub/other.c", MAIN)
        self.write("shared.c", "")
        self.build("gcc app.c shared.c -o app && cd sub && gcc ../sub/other.c ../shared.c -o other",
                   "--gcc=-Wl,-rpath,/a\nb", "--except=sub/other.c")
        self.assertEqual((self.has("app", b"/a\nb\0"), self.has("sub/other", b"/a\nb\0")), (True, False))


class Stripping(HookCase):
    WAYS = ["-o out -s", "-o out -Wl,-S", "-o out @strips", "-o out && strip out", "-o out && llvm-strip-22 -g out",
            "-o app && strip app -o out", "-o app && objcopy --strip-unneeded app out", "-o app && install -s app out",
            "-o app && clang-22 -g -fPIC -c app.c && ld -shared -S app.o -o out"]

    def test_each_way_removes_the_probes_or_is_left_out(self):
        need("clang-22", "llvm-strip-22")
        self.write("strips", "-s")
        self.write("empty.prof", "other:1:1\n 1: 1\n !CFGChecksum: 1\n")
        self.build("clang-22 -O2 -g -c app.c && clang-22 app.o -o out", *WITH_PROBES)
        self.assertTrue(self.has("out", b".pseudo_probe_desc"))
        for way in self.WAYS:
            for options in [], ["--keep-symbols"]:
                with self.subTest(way=way, options=options):
                    self.build(f"rm out && clang-22 -O2 -g app.c {way}", *WITH_PROBES, *options)
                    self.assertEqual([self.has("out", b".pseudo_probe"), self.has("out", b".debug_info")],
                                     [bool(options)] * 2)
                    self.shell("clang-22 ./out -o user && ./user" if "-shared" in way else "./out")

    def test_no_output_keeps_its_probes(self):
        self.write("empty.prof", "other:1:1\n 1: 1\n !CFGChecksum: 1\n")
        self.write("lib.cc", "template <class T> [[gnu::noinline]] T twice(T x) { return 2 * x; }\n"
                             'extern "C" int f(int x) { return twice(x); }\n')
        self.write("app.c", "int f(int); int main(int argc, char **argv) { return f(argc) - 2; }\n")
        self.write("Makefile", "app: app.o lib.a lib.so; $(CC) app.o lib.a -o app && cp app installed\n"
                               "lib.so: lib.o; ld -shared lib.o -o lib.so\n"
                               "lib.a: lib.o; ar rcs lib.a lib.o\n"
                               "lib.o: lib.cc; $(CC) -O2 -g -fPIC -c lib.cc\n")
        for compiler in "clang-14", "clang-22":
            with self.subTest(compiler):
                need(compiler)
                self.build(f"make -B CC={compiler}", *WITH_PROBES, "--remove-probes")
                self.assertNotIn(".pseudo_probe", self.shell("readelf -SW app installed lib.so lib.a lib.o app.o"))
                self.assertTrue(self.has("app", b".debug_info"))
                self.shell("make -q && ./app && gcc app.o lib.a -o again && ./again")


class OtherPrograms(HookCase):
    def test_a_program_of_musl(self):
        need("musl-gcc")
        self.assertEqual(self.build("musl-gcc app.c -o strip && ./strip", "--gcc=-g").stderr, "")

    def test_a_program_with_address_sanitizer_and_options_of_its_own(self):
        self.write("own.c", MAIN + 'const char *__asan_default_options(void) { return "detect_leaks=0"; }\n')
        self.build("gcc -fsanitize=address app.c -o app && ASAN_OPTIONS=detect_leaks=0 ./app && "
                   "gcc -fsanitize=address own.c -o own && ./own", "--gcc=-g")

    def test_the_library_asks_little_of_the_c_library(self):
        library = self.build("gcc -c app.c && echo ${LD_PRELOAD##* }").stdout.strip()
        needed = self.shell(f"readelf -W --dyn-syms {library}")
        self.assertLessEqual(max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needed)), 17)
        self.assertNotIn("_chk", needed)

    def test_a_daemon_goes_on_as_if_it_had_no_hook(self):
        os.mkfifo(self.folder / "go")
        os.mkfifo(self.folder / "said")
        for cache in self.folder, "/no/such/directory":
            self.build("gcc -c app.c; (read line <go; gcc app.c >said 2>&1) >/dev/null 2>&1 &",
                       "--gcc=-Wl,-rpath,/added", env={**os.environ, "XDG_CACHE_HOME": str(cache)})
            self.assertEqual(self.shell("echo >go; cat said"), "")
            self.assertFalse(self.has("a.out", b"/added\0"))


class Sccache(HookCase):
    # The hook does not load into a static program. This one stands for sccache, and prints the variable of its key.
    STAND_IN = """#include <stdio.h>
        #include <stdlib.h>
        int main(void) { return puts(getenv("SCCACHE_C_CUSTOM_CACHE_BUSTER")) < 0; }"""

    def test_a_dynamic_one_is_bypassed(self):
        self.write("cache.c", self.STAND_IN)
        self.shell("mkdir links && gcc cache.c -o sccache && ln -s ../sccache links/gcc")
        said = self.build("./sccache gcc app.c -o one && PATH=$PWD/links:$PATH gcc app.c -o two",
                          "--gcc=-Wl,-rpath,/added")
        self.assertEqual((said.stdout, self.has("one", b"/added\0"), self.has("two", b"/added\0")), ("", True, True))
        self.assertIn("profgen", self.build("gcc -c app.c && ./sccache --show-stats").stdout)

    def test_a_static_one_gets_new_keys_in_each_build(self):
        self.write("cache.c", self.STAND_IN)
        self.shell("gcc -static cache.c -o sccache")
        self.assertEqual(len({self.build("gcc -c app.c && ./sccache gcc -c app.c").stdout for _ in range(2)}), 2)


class Rustc(HookCase):
    FLAGS = ["--rustc=-Zdebug-info-for-profiling", "--rustc=-Cprofile-sample-use=p"]

    def test_each_release_gets_its_own_names(self):
        self.write("rustc.c", """#include <stdio.h>
            #include <stdlib.h>
            #include <string.h>
            int main(int argc, char **argv) {
                if (!strcmp(argv[1], "-V")) return printf("rustc %s (0 2026-01-01)\\n", getenv("RELEASE")) < 0;
                if (strstr(argv[1], "help")) return puts(getenv("HELP")) < 0;
                for (int i = 2; i < argc; i++) printf("%s%c", argv[i], i + 1 < argc ? ' ' : '\\n');
            }""")
        self.shell("gcc rustc.c -o rustc")
        old, new, stable = "-Zdebug-info-for-profiling", "-Zdebuginfo-for-profiling", " -Zallow-features="
        releases = {"RELEASE=1.97.1": f"{old} -Zprofile-sample-use=p{stable}",
                    "RELEASE=1.98.0": f"{new} -Zprofile-sample-use=p{stable}",
                    "RELEASE=1.100.0": f"{new} -Cprofile-sample-use=p{stable}",
                    "RELEASE=1.98.0-nightly HELP=debug-info-for-profiling": f"{old} -Zprofile-sample-use=p",
                    "RELEASE=1.98.0-nightly HELP=debuginfo-for-profiling": f"{new} -Zprofile-sample-use=p"}
        calls = " && ".join(f"{each} ./rustc a.rs" for each in releases)
        said = self.build(f"unset RUSTC_BOOTSTRAP; {calls}", *self.FLAGS)
        self.assertEqual(said.stdout.splitlines(), list(releases.values()))

    def test_tests_for_a_nightly_get_the_same_answers(self):
        need("rustc")
        self.write("plain.rs", "")
        self.write("feature.rs", "#![feature(never_type)]")
        trials = ("for line in plain.rs feature.rs '-Zverbose-internals plain.rs'; do "
                  "rustc --crate-type=lib --emit=metadata $line 2>/dev/null; echo $?; done")
        self.assertEqual(self.build(trials, self.FLAGS[0]).stdout, self.shell(trials))
        self.build("rustc --crate-type=lib plain.rs 2>/dev/null; "
                   "OUT_DIR=. NUM_JOBS=1 CARGO=cargo rustc --crate-type=lib plain.rs", "--rustc=--no-such-flag")
