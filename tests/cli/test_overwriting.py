"""No output replaces an input or another output, in any command and by any spelling or link."""
import os
import shutil

from conversion import by_lines
from heap_support import instrument, record
from support import LINES, ROOT, Case, build, profgen, run, simulate

PROFILE = "main:30:2\n 1: 10\n 2: 20\n"
CONVERT = ["--binary=app", "--perfdata=perf.data"]


class Overwriting(Case):
    def setUp(self):
        super().setUp()
        binary, recording = by_lines()
        shutil.copy(binary, self.folder / "app")
        shutil.copy(recording.with_name("perf.data"), self.folder)
        self.write("a.txt", PROFILE)
        self.write("b.txt", PROFILE)

    def here(self, *words, **options):
        return profgen(*words, cwd=self.folder, **options)

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def assert_nothing_changes(self, words, part="is an input", **options):
        before = self.contents()
        self.assert_refused(words, part, **options)
        self.assertEqual(self.contents(), before)

    def assert_protected(self, name, words, option="-o", **options):
        """The option is refused for every way to name the file."""
        aliases = self.folder / "aliases"
        aliases.mkdir()
        (aliases / "soft").symlink_to(f"../{name}")
        (aliases / "folder").symlink_to("..")
        os.link(self.folder / name, aliases / "hard")
        at = words.index("--") if "--" in words else len(words)
        for alias in name, self.folder / name, "aliases/soft", "aliases/hard", f"aliases/folder/./{name}":
            with self.subTest(words=words, option=option, alias=alias):
                self.assert_nothing_changes([*words[:at], option, alias, *words[at:]], **options)
        shutil.rmtree(aliases)

    def separate_debug_file(self):
        run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=self.folder)
        run("objcopy", "--strip-debug", "--add-gnu-debuglink=app.debug", "app", cwd=self.folder)

    def test_the_named_inputs_of_a_conversion(self):
        self.here(*CONVERT, "--skip-symbolization", "-o", "counters")
        shutil.copy(self.folder / "app", self.folder / "debug")
        self.write("words", " ".join(CONVERT))
        for name, words in [("app", CONVERT), ("perf.data", CONVERT), ("words", ["@words"]),
                            ("debug", [*CONVERT, "--debug-binary=debug"]), ("debug", [*CONVERT, "--dwp=debug"]),
                            ("counters", ["--binary=app", "--unsymbolized-profile=counters"]),
                            ("a.txt", ["--binary=app", "--llvm-sample-profile=a.txt"])]:
            for option in "-o", "--stats":
                self.assert_protected(name, words, option)

    def test_the_files_that_a_conversion_finds(self):
        self.separate_debug_file()
        self.assert_protected("app.debug", CONVERT)
        split = build(f"clang-22 {LINES} -gsplit-dwarf", name="split")
        [dwo] = split.parent.glob("*.dwo")
        words = [f"--perfdata={simulate(split) / 'perf.data'}"]
        for found, more in (dwo, [f"--binary={split}"]), (split, ["--all-binaries"]):
            before = found.read_bytes()
            self.assert_nothing_changes([*words, *more, f"--stats={found}"])
            self.assertEqual(found.read_bytes(), before)

    def test_default_names(self):
        shutil.copy(self.folder / "perf.data", self.folder / "app.prof")
        for more in [], ["--output-dir=."], ["--output-dir=new/.."]:
            self.assert_nothing_changes(["--binary=app", "--perfdata=app.prof", *more])

    def test_two_outputs_that_do_not_exist_yet(self):
        (self.folder / "dangling").symlink_to("out")
        (self.folder / "here").symlink_to(".")
        for more in (["-o", "out", "--stats=./out"], ["-o", "dangling", "--stats=here/out"], ["--stats=app.prof"],
                     ["--output-dir=new/er", "--stats=new/er/../er/app.prof"]):
            self.assert_nothing_changes([*CONVERT, *more], "both name")
        self.assert_nothing_changes(["record", "-o", "out", "--profile=dangling", "--", "./app"], "both name")

    def test_standard_streams_that_are_files(self):
        with open(self.folder / "a.txt") as reading, open(self.folder / "a.txt", "a") as appending:
            self.assert_nothing_changes(["show", "-", "-o", "a.txt"], stdin=reading)
            for words in ["check", "a.txt", "--binary=app"], ["merge", "--text", "a.txt", "-o", "/dev/stdout"]:
                self.assert_nothing_changes(words, stdout=appending)
            self.assert_nothing_changes([*CONVERT, "-o", "-", "--stats=a.txt"], "both name", stdout=appending)

    def test_devices_and_earlier_outputs_may_be_written(self):
        self.here(*CONVERT, "-o", "/dev/null", "--stats=/dev/null")
        self.here(*CONVERT, "-o", "a.txt", "--stats=b.txt")
        self.assertIn("extbinary", self.here("show", "a.txt").stdout)

    def test_the_commands_that_read_profiles(self):
        self.separate_debug_file()
        self.write("list", "a.txt\n")
        for name, words in [("a.txt", ["show", "a.txt"]), ("b.txt", ["overlap", "a.txt", "b.txt"]),
                            ("a.txt", ["report", "a.txt"]), ("app.debug", ["report", "a.txt", "--binary=app"]),
                            ("list", ["merge", "-f", "list"]), ("list", ["merge", "@list"]),
                            ("list", ["merge", "a.txt", "--prof-sym-list=list"])]:
            self.assert_protected(name, words)

    def test_merge_updates_in_place_but_does_not_add_its_earlier_output(self):
        self.here("merge", "--text", "a.txt", "b.txt", "-o", "./a.txt")
        self.assertEqual((self.folder / "a.txt").read_text(), "main:60:4\n 1: 20\n 2: 40\n")
        self.write("hosts/one/a.txt", PROFILE)
        (self.folder / "latest").symlink_to("hosts/one/all.txt")
        for output in "hosts/one/all.txt", "hosts/one/all.txt", "latest":
            self.here("merge", "--text", "hosts", "-o", output)
            self.assertEqual((self.folder / output).read_text(), PROFILE)
        self.here("merge", "--text", "hosts", "latest", "-o", "latest")
        self.assertEqual((self.folder / "latest").read_text(), (self.folder / "a.txt").read_text())

    def test_record(self):
        self.separate_debug_file()
        searching = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        for option in "-o", "--profile":
            self.assert_protected("app", ["record", "--", "app"], option, env=searching)
        self.assert_protected("app.debug", ["record", "--", "./app"], "--profile", part="is a program or a library")

    def test_memprof(self):
        shutil.copy(instrument(), self.folder / "heavy")
        shutil.copy(record(instrument()), self.folder / "raw")
        words = ["memprof", "merge", "raw", "--profiled-binary=heavy"]
        for name in "raw", "heavy":
            self.assert_protected(name, words)
        self.here(*words, "-o", "all")
        self.here(*words, "raw", "-o", "twice")
        self.here(*words, "all", "-o", "all")
        self.assertEqual((self.folder / "all").read_bytes(), (self.folder / "twice").read_bytes())

    def test_fleet(self):
        self.separate_debug_file()
        os.link(self.folder / "perf.data", self.folder / "hard")
        self.write("words", "--stats 'perf.data'")
        before = self.contents()
        for more in (["-o", "hard"], ["-o", "./app"], ["-o", "app.debug"], ["-o", "words", "--", "@words"],
                     ["-o", "out", "--", "@words"], ["-o", "out", "--", "--stats=./out"]):
            done = run(ROOT / "tools/profgen-fleet", "--binary=app", "perf.data", *more, cwd=self.folder, status=1)
            self.assertIn("would be overwritten", done.stderr)
            self.assertEqual(self.contents(), before)
        done = run(ROOT / "tools/profgen-fleet", "--binary=app", "perf.data", "-o", "out", "-o", "app",
                   cwd=self.folder, status=1)
        self.assertIn('note: -o takes one value, so the last, "app", is used', done.stderr)
