"""`profgen optimize --post-link` adds a layout, and takes it out again if it does harm."""
import os
import shlex
import shutil

from projects import ProjectCase
from support import TESTS, need, profgen, run

SUITE = "toolchains"
# The workloads below sleep, so that whether the layout is kept does not depend on the machine's noise.
HAS_LAYOUT = {"bolt": "readelf -S libwords.so | grep -q '[.]text[.]cold'",
              "propeller": "nm libwords.so app | grep -q '[.]cold$'"}


class PostLink(ProjectCase):
    def has_layout(self, tool):
        return not run("sh", "-c", HAS_LAYOUT[tool], cwd=self.folder, status=None).returncode

    def add_stage(self, tool, test, build="make -B", *options, **more):
        """The baseline sleeps, so that the build with the profile always stays."""
        need("llvm-bolt-22", "ld.lld-22")
        test = f"test -f first || cp libwords.so first; ! cmp -s first libwords.so || sleep 0.1; {test}"
        (self.folder / "first").unlink(missing_ok=True)
        result = self.optimize(build, "./app 300", f"--post-link={tool}", f"--test={test}", *options, **more)
        self.assertEqual(self.has_layout(tool), result["post_link"]["kept"])
        self.assertEqual(list(self.folder.glob("*bolt*")), [])
        self.assertRegex(str(result["flags"]), "profile")
        return result

    def assert_falls_back(self, cause, tool, *words, **more):
        result = self.add_stage(tool, *words, **more)
        self.assertRegex(result["post_link"]["reason"], cause)
        self.assertIn("the post-link stage is left out", self.said)
        self.assertEqual((result["post_link"]["kept"], result["post_link"]["commands"]), (False, []))
        self.assertNotRegex(str(result["flags"]), "emit-relocs|basic-block")
        self.assertNotRegex(self.shell("./app 7; readelf -SW libwords.so"), "rela.text|bb_addr")
        return result

    def test_a_layout_is_kept_and_can_be_made_again(self):
        want = self.shell("make >/dev/null && ./app 7")
        for tool, build in ("bolt", "make -B"), ("bolt", "make -B CC=gcc"), ("propeller", "make -B"):
            with self.subTest(tool=tool, build=build):
                result = self.add_stage(tool, "./app 7", build)
                self.assertIn("step 11 of 11", self.said)
                self.assertTrue(result["post_link"]["kept"])
                self.assertEqual(self.shell("./app 7"), want)
                flags = shlex.quote(shlex.join(*result["flags"].values()))
                self.shell(" && ".join([f"{build} EXTRA={flags}", *result["post_link"]["commands"]]))
                self.assertTrue(self.has_layout(tool))
                self.shell("rm *.o")
                profgen("build", "--profile=profgen.prof", "--", "sh", "-c", build, cwd=self.folder)
                self.assertTrue(self.has_layout(tool))

    def test_a_slower_layout_is_taken_out(self):
        for tool, has_layout in HAS_LAYOUT.items():
            with self.subTest(tool=tool):
                result = self.add_stage(tool, f"! {has_layout} || sleep 0.4", "make -B", "--confidence=50")
                self.assertLess(result["post_link"]["high"], 1)
                self.assertFalse(result["post_link"]["kept"])
                self.assertNotIn("basic-block-sections", str(result["flags"]))
                self.assertIn("-fprofile-sample-use", str(result["flags"]))

    def test_a_layout_that_runs_wrong_is_taken_out(self):
        has_layout = HAS_LAYOUT["bolt"]
        self.assert_falls_back("output differs", "bolt", f"{has_layout}; echo $?")
        self.assert_falls_back("status 1", "bolt", f"! {has_layout}")
        self.assert_falls_back("verification", "bolt", "true", "make -B", f"--verify=! {has_layout}")

    def test_a_linker_that_fails_under_the_flags_costs_only_the_layout(self):
        self.write("linker", '#!/bin/sh\ncase "$*" in *--emit-relocs*|*symbol-ordering*) echo no >&2; exit 1; esac\n'
                   'exec ld.lld-22 "$@"').chmod(0o755)
        for tool in HAS_LAYOUT:
            self.assert_falls_back("the build ended with status", tool, "true",
                                   "make -B EXTRA='--ld-path=./linker -Qunused-arguments'")

    def test_bolt_gets_the_users_arguments(self):
        self.assert_falls_back("no-such-option", "bolt", "true", "make -B", "--bolt-arg=-no-such-option")
        stage = self.add_stage("bolt", "true", "make -B", "--bolt-arg=--reorder-blocks=normal")["post_link"]
        self.assertIn("--reorder-blocks=normal", self.shell("readelf -p .note.bolt_info libwords.so"))
        self.assertNotIn("ext-tsp", stage["commands"][0])

    def test_debug_information_modes_and_hard_links_survive(self):
        self.add_stage("bolt", "true", "make -B EXTRA=-g && chmod 2510 libwords.so && ln -f libwords.so twin")
        library = self.folder / "libwords.so"
        self.assertEqual(library.stat().st_mode & 0o7777, 0o2510)
        self.assertTrue(library.samefile(self.folder / "twin"))
        address = self.shell("nm libwords.so | grep ' words_main$'").split()[0]
        self.assertRegex(self.shell(f"llvm-symbolizer-22 -e libwords.so 0x{address}"), r"words.c:[1-9]")

    def test_debug_information_in_other_files_rules_out_bolt(self):
        for build in ("make -B EXTRA='-g -gsplit-dwarf'",
                      "make -B && cp libwords.so d && objcopy --add-gnu-debuglink=d libwords.so"):
            self.assert_falls_back("in separate files", "bolt", "true", build)

    def test_a_stripped_project_ends_up_stripped(self):
        for tool, build, gone in (("bolt", "make -B && strip app libwords.so", "symtab|debug_|probe"),
                                  ("bolt", "make -B CC=gcc EXTRA=-s", "symtab|debug_"),
                                  ("propeller", "make -B && strip -g app libwords.so", "debug_|bb_addr")):
            with self.subTest(build):
                self.assertTrue(self.add_stage(tool, "./app 7", build)["post_link"]["kept"])
                self.assertNotRegex(self.shell("./app 7 && readelf -SW app libwords.so"), gone)
                self.assertLess((self.folder / "libwords.so").stat().st_size, 1 << 20)

    def test_a_rust_program_keeps_the_debug_section_that_its_code_reads(self):
        need("llvm-bolt-22", "llvm-strip-22", "rustc")
        build = f"rustc -O -Cstrip=debuginfo {TESTS}/fixtures/rust/src/main.rs -o app"
        stage = self.optimize(build, "./app 200000", "--post-link=bolt")["post_link"]
        self.assertIsNotNone(stage["speedup"], stage["reason"])
        self.assertNotIn("debug_line", self.shell("./app 7 && readelf -SW app"))

    def test_an_old_strip_is_neither_used_nor_advised(self):
        need("llvm-bolt-22", "llvm-strip-22")
        env = {**os.environ, "PATH": f"{self.folder}/old:{os.environ['PATH']}"}
        for suffix in "", "-19", "-20", "-21", "-22":
            self.write(f"old/llvm-strip{suffix}", "#!/bin/sh\necho LLVM version 14.0.6").chmod(0o755)
        self.assert_falls_back("release 19 or later", "bolt", "true", "make -B EXTRA=-s CC=gcc", env=env)
        self.write("old/llvm-strip-20", f'#!/bin/sh\nexec {shutil.which("llvm-strip-22")} "$@"')
        self.assertIn("use llvm-strip-20,", self.attempt("make -B", "./app 300", "--post-link=bolt", env=env).stdout)
        self.shell("old/llvm-strip-20 app libwords.so && ./app 7")

    def test_what_cannot_work_is_refused_early(self):
        for build, words, cause in (("make -B CC=gcc", ["--post-link=propeller"], "needs clang"),
                                    ("make -B", ["--post-link=propeller", "--kind=probes"], "pseudo-probes"),
                                    ("make -B", ["--post-link=lld"], "bolt or propeller")):
            said = self.attempt(build, "./app", *words, status=1).stderr
            self.assertIn(cause, said)
            self.assertNotIn("step 2", said)
        said = self.attempt("make", "./app", "--post-link=bolt", status=1, env={**os.environ, "PATH": "/none"}).stderr
        self.assertIn("bolt-22", said)
