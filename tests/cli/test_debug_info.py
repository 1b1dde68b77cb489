"""Debug information is found wherever it lives, and read as libdw reads it."""
import re
import shutil
from pathlib import Path

from conversion import by_lines, by_probes, ours, recorded, theirs, words_for
from suites import suite
from support import BUILD, LINES, SMALL, TESTS, Case, build, run, simulate, skip

PYTHON = Path("/usr/bin/python3").resolve()


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


class Separate(Case):
    def setUp(self):
        super().setUp()
        self.whole, self.recording = by_lines(True)
        self.want = ours(self.whole, self.recording)
        self.app, self.debug = self.folder / "app", self.folder / "app.debug"
        run("objcopy", "--only-keep-debug", self.whole, self.debug)
        run("objcopy", "--strip-all", self.whole, self.app)

    def test_given(self):
        self.assert_same(ours(self.app, self.recording, f"--debug-binary={self.debug}"), self.want)

    def test_of_another_build(self):
        self.assert_refused(words_for(self.app, self.recording, f"--debug-binary={by_probes()[0]}"),
                            "is not the debug file of", build_id(self.app))

    def test_debuglink(self):
        run("objcopy", f"--add-gnu-debuglink={self.debug}", self.app)
        self.assert_same(ours(self.app, self.recording), self.want)
        self.debug.rename(self.write(".debug/app.debug", ""))
        self.assert_same(ours(self.app, self.recording), self.want)
        shutil.rmtree(self.folder / ".debug")
        self.assert_refused(words_for(self.app, self.recording), "its debug file app.debug is missing")

    def test_build_id(self):
        name = build_id(self.app)
        self.debug.rename(self.write(f"root/.build-id/{name[:2]}/{name[2:]}.debug", ""))
        self.assert_same(ours(self.app, self.recording, f"--debug-file-directory={self.folder}/root"), self.want)

    def test_compressed(self):
        for tool, form in ("objcopy", "zlib"), ("objcopy", "zlib-gnu"), ("llvm-objcopy-22", "zstd"):
            with self.subTest(form):
                run(tool, f"--compress-debug-sections={form}", self.whole, self.app)
                self.assertLess(self.app.stat().st_size, self.whole.stat().st_size)
                self.assert_same(ours(self.app, self.recording), self.want)


class Forms(Case):
    def test_split(self):
        """Neither packer takes GCC's DWARF 5."""
        for compiler, packer in [(f"clang-22 {LINES}", "llvm-dwp-22"), (f"clang-22 {LINES} -gdwarf-4", "llvm-dwp-22"),
                                 ("gcc -O2 -gdwarf-4", "dwp"), ("gcc -O2 -g", None)]:
            with self.subTest(compiler):
                want = ours(*recorded(compiler))
                binary, recording = recorded(compiler + " -gsplit-dwarf")
                self.assert_same(ours(binary, recording), want)
                dwo, = binary.parent.glob("*.dwo")
                moved = shutil.move(dwo, self.folder / "moved.dwo")
                self.assert_refused(words_for(binary, recording), dwo.name, "is missing", "--dwp")
                if packer:
                    run(packer, moved, "-o", self.folder / "all.dwp")
                    self.assert_same(ours(binary, recording, f"--dwp={self.folder}/all.dwp"), want)
                    shutil.move(self.folder / "all.dwp", f"{binary}.dwp")
                    self.assert_same(ours(binary, recording), want)

    def test_a_unit_that_states_no_ranges(self):
        """DWARF allows it. The attribute is renamed to one that means nothing here."""
        assembly = run("gcc", "-O1", "-g", "-dA", "-S", SMALL, "-o", "-").stdout
        changed, count = re.subn(r"(?s)(\(TAG: DW_TAG_compile_unit\).*?)0x12(\s+# \(DW_AT_high_pc)", r"\g<1>0x0b\2",
                                 assembly)
        self.assertEqual(count, 1)
        self.assert_same(*(ours(*recorded("gcc", source=self.write(f"{n}.s", text)))
                           for n, text in enumerate([changed, assembly])))

    def test_dwz(self):
        binary, recording = recorded("g++ -O2 -g", source=TESTS / "fixtures/convert/words.cpp")
        copies = [shutil.copy(binary, self.folder / name) for name in ("app", "twin")]
        run("dwz", "-m", self.folder / "common.debug", *copies)
        self.assertIn(".gnu_debugaltlink", run("readelf", "-S", "-W", copies[0]).stdout)
        self.assert_same(ours(copies[0], recording), ours(binary, recording))
        self.assert_same(ours(binary, recording), theirs(binary, recording))
        (self.folder / "common.debug").unlink()
        self.assert_refused(words_for(copies[0], recording), "common.debug", "missing")

    def test_mixed_versions_and_unsampled_namesakes(self):
        unit = ("__attribute__((noinline)) static int twin(int x) {{\n{}return x % {};\n}}\n"
                "int {}(int x) {{ return twin(x) + 1; }}\n")
        self.write("a.c", unit.format("", 7, "hot"))
        self.write("b.c", unit.format("x *= x;\nx ^= 5;\n", 9, "cold"))
        self.write("c.c", "int hot(int);\nint main(void) {\nfor (int i = 0; i < 99999; i++) hot(i);\n}\n")
        for command in "gcc -gdwarf-3 a.c", "clang-22 -gdwarf-5 -gdwarf64 b.c", "gcc -gdwarf-4 c.c":
            run(*command.split(), "-O1", "-c", cwd=self.folder)
        run("gcc", "a.o", "b.o", "c.o", "-o", "app", cwd=self.folder)
        case = self.folder / "app", simulate(self.folder / "app") / "perf.txt"
        self.assert_same(ours(*case), theirs(*case))
        self.assertRegex(ours(*case), r"(?m)^twin:.*\n( .*\n)* 3: 0$")

    @suite("toolchains")
    def test_debians_python_as_installed(self):
        name = build_id(PYTHON) if PYTHON.exists() else "none"
        debug = Path(f"/usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
        if not debug.exists():
            skip("needs python3-dbg")
        recording = simulate(PYTHON, "period=1009", "-ISc", "sum(i * i for i in range(50000))") / "perf.txt"
        joined = self.folder / PYTHON.name
        run("eu-unstrip", PYTHON, debug, "-o", joined)
        self.assert_same(ours(PYTHON, recording), theirs(joined, recording))


class Reading(Case):
    def test_every_instruction_agrees_with_libdw(self):
        words = TESTS / "fixtures/convert/words.cpp"
        for compiler, source in [("gcc -O2 -g", SMALL), ("g++ -O2 -gdwarf-4", words), ("g++ -O2 -g", words),
                                 ("clang++-22 -O2 -g -gdwarf-aranges -fdebug-info-for-profiling", words)]:
            with self.subTest(compiler):
                checked = re.fullmatch(r"(\d+) instructions agree, (\d+) of them inlined\n",
                                       run(BUILD / "tests/libdw_check", build(compiler, source)).stdout)
                self.assertGreater(int(checked[2]), 20)

    def test_damaged_binaries(self):
        tiny = TESTS / "fixtures/convert/tiny.c"
        flags = "-O1 -g -nostdlib -static -Wl,-z,noseparate-code,-z,norelro"
        seeds = [build(f"{compiler} {flags}", tiny).read_bytes() for compiler in (
            "gcc", "gcc -gdwarf-4 -gz", "clang-22 -fpseudo-probe-for-profiling", "clang-22 -gsplit-dwarf",
            "clang-22 -gdwarf-4 -ffunction-sections")]
        self.replay("binary_fuzz", [*seeds, build("gcc -O1 -g -c", tiny).read_bytes()], 150)

    def test_damaged_counters(self):
        body = b"  2\n  0-0:7\n  1-3:1\n  1\n  3->0:5\n"
        self.replay("unsymbolized_fuzz", [body, b"[]\n" + body + b"[main:1.2 @ f]\n" + body, b"[0x0 @ 0x1]\n" + body])
