"""`profgen record --profile` on a project of several programs and a library."""
import json
import re
import shutil

from recording import FAST, RecordingCase
from support import TESTS, build, need, profgen

SOURCE = TESTS / "fixtures/project.c"
CLANG, GCC = "clang-22 -O1 -g", "gcc -O1 -g"
PROBED = f"{CLANG} -fpseudo-probe-for-profiling"


class Project(RecordingCase):
    def make(self, programs=CLANG, library=CLANG):
        shared = build(f"{library} -DLIBRARY -shared -fPIC -Wl,-soname,libwork.so", SOURCE, "libwork.so")
        shutil.copy(shared, self.folder)
        for name in ("first", "second"):
            flags = f"-DWORK={name}_work -Wl,--no-as-needed,-rpath,$ORIGIN {shared}"
            shutil.copy(build(f"{programs} {flags}", SOURCE, name), self.folder)

    def functions(self, profile="app.prof"):
        text = profgen("merge", "--text", self.folder / profile).stdout
        return set(re.findall(r"(?m)^ *(?:[\d.]+: )?([A-Za-z_]\w*):[1-9]", text)) - {"main"}

    def profile(self, *words, **options):
        return self.record(*FAST, "--profile=app.prof", *words, **options).stderr

    def test_a_script_gives_one_profile_of_its_programs_and_their_library(self):
        self.make(PROBED, PROBED)
        self.write("check", "#!/bin/sh\nfor i in 1 2 3; do ./first 1 && ./second 1; done\n"
                            "seq 300000 | sort >/dev/null\n").chmod(0o755)
        said = self.profile("-g", "--strict", "--stats=stats.json", "./check")
        self.assertEqual(self.functions(), {"first_work", "second_work", "library_work"})
        self.assertEqual(said.count("use it with: clang"), 1)
        profiles = json.loads((self.folder / "stats.json").read_text())["profiles"]
        self.assertCountEqual([profile["binary"].split("/")[-1] for profile in profiles],
                              ["first", "second", "libwork.so"])

    def test_make_may_build_the_program_first(self):
        need("make")
        self.make()
        self.write("Makefile", "check:\n\tcp first built\n\t./built 0.2\n")
        self.profile("make")
        self.assertEqual(self.functions(), {"first_work", "library_work"})
        (self.folder / "built").unlink()
        self.profile("--binary=built", "make")
        self.assertEqual(self.functions(), {"first_work"})

    def test_a_gcc_build_gets_the_format_of_gcc_unless_another_is_named(self):
        self.make(GCC, GCC)
        for words in ([], ["--binary=first", "--binary=libwork.so"]):
            self.assertIn("use it with: gcc -g -fauto-profile=app.prof", self.profile("-g", *words, "./first", "0.2"))
            self.assertEqual((self.folder / "app.prof").read_bytes()[:4], b"adcg")
            self.assertEqual(self.functions(), {"first_work", "library_work"})
        self.profile("--format=text", "./first", "0.2")
        self.assertRegex((self.folder / "app.prof").read_text(), r"(?m)^first_work:")

    def test_the_profile_is_that_of_a_separate_conversion(self):
        self.make()
        options = ["--binary=first", "--format=text", "--update-total-samples"]
        self.profile("-o", "kept.data", *options, "./first", "0.2")
        separate = profgen("--perfdata=kept.data", *options, "-o", "-", cwd=self.folder).stdout
        self.assert_same((self.folder / "app.prof").read_text(), separate)

    def test_a_conversion_combines_as_merge_does(self):
        self.make()
        self.record(*FAST, "sh", "-c", "./first 0.1 && ./second 0.1")
        words = ["--perfdata=perf.data", "--binary=first", "--binary=second", "--binary=libwork.so", "--format=text"]
        profgen(*words, "--output-dir=each", cwd=self.folder)
        merged = profgen("merge", "--text", *(self.folder / "each").iterdir()).stdout
        self.assert_same(profgen(*words, "--combine", "-o", "-", cwd=self.folder).stdout, merged)
        profgen(*words, "--combine", "--output-dir=one", cwd=self.folder)
        self.assertEqual([path.read_text() for path in (self.folder / "one").iterdir()], [merged])

    def test_binaries_that_cannot_share_a_profile(self):
        for programs, library, reason in [(CLANG, GCC, "built by gcc"), (PROBED, CLANG, "built with pseudo-probes")]:
            with self.subTest(reason):
                # The binary with the most samples is kept, and the speed of such loops differs severalfold.
                self.make(f"{programs} -DSTEPS=200000", library)
                said = self.profile("./first", "1")
                self.assertRegex(said, rf"libwork.so cannot share a profile with ./first.*\n.*{reason}")
                self.assertEqual(self.functions(), {"first_work"})
        self.make(PROBED, CLANG)
        self.record(*FAST, "--output-dir=out", "./first", "0.2")
        self.assertEqual(self.functions("out/libwork.so.prof"), {"library_work"})
        self.assertEqual({path.name for path in (self.folder / "out").iterdir()}, {"first.prof", "libwork.so.prof"})

    def test_a_program_without_debug_information_is_named(self):
        self.make("clang-22 -O1")
        said = self.profile("./first", "0.2")
        self.assertIn("note: ./first has no debug information", said)
        self.assertRegex(said, r"/first has \d+% of the samples, but is left out")
        self.assertEqual(self.functions(), {"library_work"})

    def test_a_running_system_program_without_debug_information_is_named_once_and_first(self):
        pids = " ".join(str(self.start("/bin/sleep", "60").pid) for _ in range(2))
        said = self.profile("-p", pids, "--duration=0.1", status=1)
        self.assertRegex(said, r"^profgen: note: \S*/sleep has no debug information.*install its debug package")
        self.assertEqual(said.count("note: "), 1)

    def test_a_running_program_that_was_deleted(self):
        self.make()
        server = self.start("./first", "60")
        (self.folder / "first").unlink()
        self.profile("-p", server.pid, "--duration=0.5")
        self.assertEqual(self.functions(), {"first_work", "library_work"})

    def test_a_failed_conversion_keeps_the_recording_and_the_old_profile(self):
        self.make()
        self.write("app.prof", "old")
        for words, cause in [(["sh", "-c", "seq 300000 | sort >/dev/null"], "binary of your own"),
                             (["--binary=absent", "./first", "0.1"], "absent"),
                             (["--strict", "--profile-density-threshold=1e12", "./first", "0.1"], "--strict")]:
            with self.subTest(cause):
                (self.folder / "perf.data").unlink(missing_ok=True)
                self.assertRegex(self.profile(*words, status=1), rf"(?s){cause}.*the recording is kept")
                self.assertTrue(self.script("ip"))
                self.assertEqual((self.folder / "app.prof").read_text(), "old")

    def test_an_output_that_cannot_be_written_is_refused_before_the_recording(self):
        self.make()
        (self.folder / "closed").mkdir(0o555)
        (self.folder / "link").symlink_to("closed/p")
        for words in (["--profile=closed"], ["--profile=closed/p"], ["--profile=link"], ["--profile=first/p"],
                      ["--profile=p", "--stats=closed/s"], ["--output-dir=closed/a/b"], ["--output-dir=first"]):
            with self.subTest(words):
                self.assertIn("cannot write", self.record(*words, "touch", "ran", status=1).stderr)
                self.assertFalse((self.folder / "ran").exists())
        server = self.start("./first", "60")
        said = self.record("--profile=absent/p", "-p", server.pid, "--duration=0.1", status=1).stderr
        self.assertIn("absent/p: cannot write", said)
        self.assertFalse((self.folder / "perf.data").exists())

    def test_the_folder_of_an_output_may_be_made_later(self):
        self.make()
        said = self.record(*FAST, "--profile=new/p", "sh", "-c", "mkdir new; ./first 0.1").stderr
        self.assertIn("note: the directory of new/p does not exist", said)
        self.assertIn("first_work", self.functions("new/p"))
        said = self.record(*FAST, "--output-dir=a/b/", "--stats=a/stats.json", "./first", "0.1").stderr
        self.assertNotIn("does not exist", said)
        self.assertTrue((self.folder / "a/stats.json").exists())

    def test_mistakes_are_refused_before_the_command_runs(self):
        self.make("clang-22 -O1")
        library = (self.folder / "libwork.so").read_bytes()
        for words, part in [(["--format=text"], "need --profile"), (["--profile=p", "--format=x"], "format"),
                            (["--profile=p", "--binary=first"], "debug information"),
                            (["--profile=p", "--output-dir=d"], "only one of them"),
                            (["--profile=p", "--skip-symbolization"], "one --binary"),
                            (["--profile=p", "-o", "/dev/null"], "regular file"),
                            (["--profile=p", "--stats=perf.data"], "both name"),
                            (["--profile", "--"], '--profile needs a name, not "--"'),
                            (["-o", "-g"], "-o needs a name"), (["--output-dir", "--"], "--output-dir needs a name"),
                            (["--profile=p", "--stats", "--strict"], "--stats needs a name"),
                            (["-o", "libwork.so"], "a program or a library"),
                            (["--profile=libwork.so"], "a program or a library")]:
            with self.subTest(words):
                self.assert_refused(["record", *words, "sh", "-c", "touch ran; ./first 0"], part)
                self.assertFalse((self.folder / "ran").exists())
        self.assertEqual((self.folder / "libwork.so").read_bytes(), library)
