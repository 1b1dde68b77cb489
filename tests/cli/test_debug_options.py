"""Every command that opens a binary, and the library, finds its debug information with the same options."""
import shutil

import heap_support
from conversion import words_for
from suites import suite
from support import BUILD, LINES, SMALL, Case, profgen, run, simulate
from test_debug_info import build_id

HIDDEN = "--debug-file-directory=root", "--dwp=package"


class DebugOptions(Case):
    def compile(self, *words):
        run(*words, "-gsplit-dwarf", "-fno-split-dwarf-inlining", "-o", "app", cwd=self.folder)
        self.app = self.folder / "app"

    def hide(self):
        """Moves the debug information to where only the options lead."""
        run("llvm-dwp-22", "-e", "app", "-o", "package", cwd=self.folder)
        name = build_id(self.app)
        shutil.copy(self.app, self.write(f"root/.build-id/{name[:2]}/{name[2:]}.debug", ""))
        run("strip", "--strip-debug", self.app)
        for part in self.folder.glob("*.dwo"):
            part.unlink()

    def output(self, *words):
        return profgen(*words, cwd=self.folder).stdout

    def check(self, *commands):
        wanted = [self.output(*words) for words in commands]
        self.hide()
        for words, want in zip(commands, wanted):
            with self.subTest(words[0]):
                self.assert_refused(words, "has no debug information")
                self.assertNotEqual(profgen(*words, HIDDEN[0], cwd=self.folder, status=None).stdout, want)
                self.assert_same(self.output(*words, *HIDDEN), want)

    @suite("live")
    def test_sample_profiles(self):
        self.compile("clang-22", *LINES.split(), SMALL)
        recording = simulate(self.app) / "perf.txt"
        convert = [*words_for("app", recording), "--format=text", "-o", "-"]
        profile = self.write("profile", self.output(*convert))
        self.check(convert, ["check", profile, "--binary=app"], ["report", profile, "--binary=app", "-o", "-"])
        run(BUILD / "tests/library_steps", "generate-with-debug", "app", recording, "root", "package",
            "write", "out", "text", cwd=self.folder)
        self.assert_same((self.folder / "out").read_text(), profile.read_text())
        self.assertIn("main:", self.output("record", "--binary=app", *HIDDEN, "--profile=-", "--format=text",
                                           "-F", "4000", "--", "sh", "-c", "./app 200000 >/dev/null"))

    def test_heap_profiles(self):
        self.compile("clang++-22", *heap_support.FRAMES.split(), "-g", "-fdebug-info-for-profiling", "-fmemory-profile",
                     heap_support.FIXTURES / "twins.cpp")
        self.check(["memprof", "show", heap_support.record(self.app), "--profiled-binary=app"])
