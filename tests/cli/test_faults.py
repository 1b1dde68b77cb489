"""One allocation that fails, or a file that changes while it is read, gives an error or the right result."""
import itertools
import os
import shutil
import subprocess

from conversion import by_lines
from heap_support import instrument, record
from support import BUILD, LINES, PROBES, PROFGEN, SANITIZED, TESTS, Case, build, profgen, run
from twins import copy_twins

SUITE = "slow"


class Faults(Case):
    output = "out"

    def prepare(self, flags=LINES, stacks=False):
        """Returns the words that convert the program's recording."""
        copy_twins(self.folder, flags, stacks)
        return [PROFGEN, "--binary=app", "--perfdata=perf.data", "--format=text", "--threads=1", "-o", "out"]

    def here(self, *words):
        return run(*words, cwd=self.folder)

    def move_debug_information(self, *options):
        self.here("llvm-objcopy-22", "--only-keep-debug", *options, "app", "app.debug")
        self.here("llvm-objcopy-22", "--strip-all", "--add-gnu-debuglink=app.debug", "app")

    def outcome(self, words, **environment):
        """Returns the status, the messages, and all that was written."""
        output = self.folder / self.output
        output.unlink(missing_ok=True)
        done = run(*words, cwd=self.folder, env=environment, status=None)
        return done.returncode, done.stderr, (done.stdout, output.exists() and output.read_bytes())

    def errors(self, words, step=1, before=lambda number: {}):
        """Injects the fault at one allocation after another, and returns the messages of the runs that failed.
        Sanitizers bring their own allocator, so under them only the run without a fault is made."""
        shim = build("gcc -shared -fPIC", TESTS / "fixtures/convert/faults.c")
        status, said, want = self.outcome(words)
        self.assertEqual(status, 0, said)
        self.assertTrue(any(want))
        summary = said
        errors = []
        for number in [] if SANITIZED else itertools.count(0, step):
            status, said, got = self.outcome(words, LD_PRELOAD=shim, FAULT_AT=str(number), **before(number))
            if status:
                self.assertEqual(status, 1, f"allocation {number}: {said}")
                self.assertIn(got[1], (False, want[1]), f"allocation {number}")  # the summary follows the writing
                errors.append(said)
            else:
                self.assertEqual(got, want, f"allocation {number}")
                self.assertEqual(said.replace("fault injected\n", ""), summary, f"allocation {number}")
            if "fault injected" not in said:
                break
        return errors


class OneFailedAllocation(Faults):
    def check(self, words):
        errors = self.errors(words)
        self.assertTrue(SANITIZED or len(errors) > 10)
        for said in errors:
            self.assertRegex(said, "(?i)out of memory|cannot allocate memory")

    def test_flat(self):
        self.check(self.prepare())

    def test_contexts_from_compressed_text_on_two_threads(self):
        words = self.prepare(stacks=True)
        self.here("gzip", "perf.txt")
        self.check([*words[:2], "--perfscript=perf.txt.gz", "--threads=2", "--compress-all-sections", "-o", "out"])

    def test_probes_and_a_compressed_recording(self):
        words = self.prepare(PROBES, stacks=True)
        self.here("zstd", "perf.txt")
        self.check([*words[:2], "--perfscript=perf.txt.zst", *words[3:]])

    def test_a_compressed_debug_file_behind_a_link(self):
        words = self.prepare()
        self.move_debug_information("--compress-debug-sections=zstd")
        (self.folder / "links").mkdir()
        (self.folder / "links/other").symlink_to("../app")
        self.check([PROFGEN, "--binary=links/other", *words[2:]])

    def test_compressed_split_dwarf(self):
        self.check(self.prepare(LINES + " -gsplit-dwarf -gz=zlib"))

    def test_all_binaries(self):
        """No debug file is found for the C library, which would take most of the time."""
        words = self.prepare()
        self.output = "app.prof"
        self.check([PROFGEN, "--all-binaries", "--debug-file-directory=none", *words[2:5], "--output-dir=."])

    def test_merge(self):
        self.here(*self.prepare(stacks=True)[:-1], "text")
        self.here(PROFGEN, "merge", "--compress-all-sections", "text", "-o", "packed")
        self.check([PROFGEN, "merge", "text", "packed", "-o", "out"])

    def test_check_and_report(self):
        self.here(*self.prepare()[:-1], "text")
        self.check([PROFGEN, "check", "text", "--binary=app"])
        self.check([PROFGEN, "report", "text", "--binary=app", "-o", "out"])

    def test_the_library(self):
        self.prepare()
        self.check([BUILD / "tests/hottest", "app", "perf.data", "out"])

    def test_heap_profiles(self):
        binary = instrument()
        self.check([PROFGEN, "memprof", "merge", record(binary), f"--profiled-binary={binary}", "-o", "out"])

    def test_a_listing(self):
        self.check([*self.prepare()[:2], "--show-disassembly-only", "--disassemble-functions=main"])


class ChangingFiles(Faults):
    def check(self, name, words, step=7):
        """Cuts the file at many moments, in turn to nothing and to a part."""
        path = self.folder / name
        whole = path.read_bytes()

        def restore(number):
            path.write_bytes(whole)
            return {"FAULT_FILE": name, "FAULT_SIZE": str(len(whole) * (number // step % 3) // 3)}

        try:
            errors = self.errors(words, step, restore)
        finally:
            path.write_bytes(whole)
        for said in errors:
            self.assertIn(name, said)
        self.assertTrue(SANITIZED or any(f"{name}: changed while it was being read" in said for said in errors))

    def test_the_binary_in_every_command(self):
        words = self.prepare(PROBES, stacks=True)
        self.here(*words[:-1], "text")
        for command in (words, [*words, "--skip-symbolization"], [*words[:2], "--show-disassembly-only"],
                        [PROFGEN, "check", "text", "--binary=app"],
                        [PROFGEN, "report", "text", "--binary=app", "-o", "out"]):
            with self.subTest(command[1:]):
                self.check("app", command)

    def test_the_library(self):
        self.prepare()
        self.check("app", [BUILD / "tests/hottest", "app", "perf.data", "out"])

    def test_a_heap_profiles_binary(self):
        shutil.copy(instrument(), self.folder / "app")
        self.check("app", [PROFGEN, "memprof", "merge", record(instrument()), "--profiled-binary=app", "-o", "out"])

    def test_a_debug_file(self):
        words = self.prepare()
        self.move_debug_information()
        self.check("app.debug", words)

    def test_split_dwarf(self):
        words = self.prepare(LINES + " -gsplit-dwarf")
        for name in "a.dwo", "b.dwo":
            self.check(name, words)
        self.here("llvm-dwp-22", "a.dwo", "b.dwo", "-o", "app.dwp")
        self.check("app.dwp", words)

    def convert_while(self, change):
        """profgen opens the pipe only after the binary, so the change comes in between."""
        binary, recording = by_lines()
        app, pipe = shutil.copy(binary, self.folder / "app"), self.folder / "pipe"
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        os.utime(app, (0, 0))
        with subprocess.Popen([PROFGEN, f"--binary={app}", f"--perfscript={pipe}", "--format=text", "-o", "-"],
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            with open(pipe, "wb") as writer:
                change(app)
                subprocess.run(["cat", recording], stdout=writer)
            return *process.communicate(timeout=60), process.returncode

    def test_a_copy_over_the_binary(self):
        for change in lambda app: app.write_bytes(b""), lambda app: app.write_bytes(app.read_bytes()[::-1]):
            profile, said, status = self.convert_while(change)
            self.assertEqual((profile, status), ("", 1))
            self.assertIn("app: changed while it was being read", said)

    def test_replacing_the_binary_by_renaming_does_no_harm(self):
        profile, said, status = self.convert_while(lambda app: self.write("new", "another build").replace(app))
        self.assertEqual(status, 0, said)
        binary, recording = by_lines()
        self.assert_same(profile, profgen(f"--binary={binary}", f"--perfscript={recording}", "--format=text", "-o",
                                          "-").stdout)
