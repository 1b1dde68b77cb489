"""The library gives what the command gives, and tells the kind of each error."""
import shutil

from conversion import by_lines, by_probes, recorded, words_for
from gcc_support import gcc
from suites import suite
from support import BUILD, PROBES, Case, profgen, run

STEPS = BUILD / "tests/library_steps"
NO_MEMORY, SYSTEM, NOT_FOUND, BAD_INPUT, UNSUPPORTED, USAGE = range(1, 7)
LINES_PROFILE = "f:9:1\n 1: 4\n 2: g:5\n  1: 5\n"


class Steps(Case):
    def library(self, *steps, form="gcc"):
        run(STEPS, *steps, "write", "out", form, cwd=self.folder)
        return (self.folder / "out").read_bytes()

    def command(self, *words):
        return profgen(*words, "-o", "-", text=False, cwd=self.folder).stdout

    def assert_fails(self, kind, part, *steps):
        said = run(STEPS, *steps, cwd=self.folder, status=1).stderr
        self.assertTrue(said.startswith(f"kind {kind}: "), said)
        self.assertIn(part, said)
        self.assertNotRegex(said, r"(?<!perf script) --\w", "the library has no options to name")


def gcov_version(data):
    return int.from_bytes(data[4:8], "little")


class GccFormat(Steps):
    def check(self, binary, text, version):
        for recording in text, text.with_name("perf.data"):
            want = self.command(*words_for(binary, recording), "--format=gcc")
            self.assertEqual(gcov_version(want), version)
            self.assertEqual(self.library("generate", binary, recording), want)
            self.assertEqual(self.library("generate", binary, recording, form="extbinary"),
                             self.command(*words_for(binary, recording)))

    def test_the_profile_for_gcc_can_be_declined(self):
        inputs = by_lines()
        self.assertEqual(self.library("generate-declining", *inputs, form="text"),
                         self.library("generate", *inputs, form="text"))
        self.assert_fails(USAGE, "skip_gcc_profile", "generate-declining", *inputs, "write", "gcov", "gcc")
        self.assertFalse((self.folder / "gcov").exists())

    def test_gcc_12(self):
        self.check(*recorded("gcc-12 -O3 -g"), 2)

    @suite("toolchains")
    def test_gcc_16(self):
        self.check(*recorded(f"{gcc(16)} -O3 -g -static"), 3)

    def test_clang_by_lines_and_by_probes(self):
        self.check(*by_lines(), 2)
        self.check(*by_probes(), 2)

    def test_the_binary_is_not_needed_for_writing(self):
        binary, recording = by_lines()
        want = self.command(*words_for(binary, recording), "--format=gcc")
        shutil.copy(binary, self.folder / "app")
        self.assertEqual(self.library("generate", "app", recording, "remove", "app"), want)

    def test_a_binary_without_lines_fails_only_for_gcc(self):
        binary, recording = recorded("clang-22 " + PROBES.replace(" -g ", " "))
        generate = "generate", binary, recording
        self.assertEqual(self.library(*generate, form="text"),
                         self.command(*words_for(binary, recording), "--format=text"))
        self.assert_fails(BAD_INPUT, "has no debug information", *generate, "write", "out", "gcc")

    def test_a_sum_keeps_the_names_that_gcc_knows(self):
        binary, recording = by_lines()
        generate = "generate", binary, recording
        self.write("gcov", self.command(*words_for(binary, recording), "--format=gcc"))
        want = self.command("merge", "--gcc", "gcov", "--weighted-input=2,gcov")
        for first, second in (generate, generate), (generate, ("read", "gcov")), (("read", "gcov"), generate):
            self.assertEqual(self.library(*first, *second, "merge", 2), want)

        self.write("llvm", self.command(*words_for(binary, recording)))
        mixed = self.library(*generate, "read", "llvm", "merge", 2)
        self.assertEqual(mixed, self.command("merge", "--gcc", "llvm", "--weighted-input=2,llvm"))
        self.assertNotEqual(mixed, want)

    def test_the_version_is_that_of_the_input_or_else_2(self):
        self.write("text", LINES_PROFILE)
        self.assertEqual(gcov_version(self.library("read", "text")), 2)
        self.assertEqual(gcov_version(self.library("read", "text", "read", "text", "merge", 1)), 2)
        for version in 1, 2, 3:
            self.write("gcov", self.command("merge", "--gcc", f"--gcov-version={version}", "text"))
            for steps in (), ("read", "gcov", "merge", 1), ("read", "text", "merge", 1):
                self.assertEqual(gcov_version(self.library("read", "gcov", *steps)), version)
            self.assertEqual(gcov_version(self.library("read", "text", "read", "gcov", "merge", 1)), version)


class Merging(Steps):
    def test_every_pair_of_kinds_gives_what_the_command_gives(self):
        texts = {"lines": LINES_PROFILE, "preinlined": LINES_PROFILE + "  !Attributes: 2\n",
                 "contexts": "[f:1 @ g]:5:1\n 1: 5\n", "probes": "f:4:1\n 1: 4\n !CFGChecksum: 7\n"}
        for name, text in texts.items():
            self.write(name, text)
        binaries = {"plain": [], "sensitive": ["--profile-isfs"], "hashed": ["--use-md5"]}
        for name, options in binaries.items():
            self.write(name, self.command("merge", "lines", *options))
        refused = 0
        for first in *texts, *binaries:
            for second in *texts, *binaries:
                with self.subTest(first=first, second=second):
                    steps = "read", first, "read", second, "merge", 3
                    done = profgen("merge", first, f"--weighted-input=3,{second}", "-o", "-", text=False, status=None,
                                   cwd=self.folder)
                    if done.returncode:
                        refused += 1
                        self.assert_fails(BAD_INPUT, "different kinds", *steps)
                    else:
                        self.assertEqual(self.library(*steps, form="extbinary"), done.stdout)
        self.assertEqual(refused, 26)

    def test_the_weight_may_be_zero_as_in_the_first_release(self):
        self.write("a", LINES_PROFILE)
        self.assertEqual(self.library("read", "a", "read", "a", "merge", 0), self.library("read", "a"))


class Errors(Steps):
    def test_each_kind(self):
        self.write("lines", LINES_PROFILE)
        self.write("damaged", "f:1:1\n x\n")
        self.write("contexts", "[f:1 @ g]:5:1\n 1: 5\n")
        self.assert_fails(NOT_FOUND, "absent", "read", "absent")
        self.assert_fails(NOT_FOUND, "absent", "generate", "absent", "lines")
        self.assert_fails(BAD_INPUT, "damaged", "read", "damaged")
        self.write("far", " 0x10/0x20/P/-/-/0\n")
        self.assert_fails(BAD_INPUT, "none of the", "generate", by_lines()[0], "far")
        self.assert_fails(UNSUPPORTED, "contexts", "read", "contexts", "write", "out", "gcc")
        self.assert_fails(USAGE, "unknown format", "read", "lines", "write", "out", "yaml")
        self.assert_fails(SYSTEM, "no space", "read", "lines", "write", "/dev/full", "text")
