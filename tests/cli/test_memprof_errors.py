import re
import struct

from heap_support import FIXTURES, FLAGS, FRAMES, FULL, HEADER, HeapCase, as_version_3, instrument, record, with_word
from suites import suite
from support import SMALL, build, mutations, profgen, run


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)[1]


class Refusals(HeapCase):
    def setUp(self):
        super().setUp()
        self.raw, self.flag = record(instrument()), f"--profiled-binary={instrument()}"

    def refuse(self, words, *parts):
        output = self.write("out", "precious")
        self.assert_refused(["memprof", "merge", *words, "-o", output], *parts)
        self.assertEqual(output.read_text(), "precious")

    def refuse_binary(self, binary, *parts):
        self.refuse([record(binary), f"--profiled-binary={binary}"], binary, *parts)

    def test_wrong_or_no_binary(self):
        other = instrument(flags=f"{FLAGS} -O1")
        ids = build_id(other), build_id(instrument())
        self.refuse([self.raw, f"--profiled-binary={other}"], self.raw, "another binary", *ids)
        self.refuse([self.raw, self.flag, f"--profiled-binary={other}"], "no raw profile maps", *ids)
        self.refuse([self.raw], "needs its binary", ids[1])
        self.refuse_binary(instrument(flags=f"{FLAGS} -Wl,--build-id=none"), "no build id")

    def test_without_a_named_binary_the_program_is_found_by_its_build_id(self):
        name = build_id(instrument())
        self.write(f"root/.build-id/{name[:2]}/{name[2:]}", instrument().read_bytes())
        found, named = (profgen("memprof", "show", self.raw, self.raw, option).stdout
                        for option in (f"--debug-file-directory={self.folder}/root", self.flag))
        self.assert_same(found, named)

    def test_missing_debug_information(self):
        self.refuse_binary(instrument(flags=FRAMES), "no debug information")
        split = instrument(flags=f"{FLAGS} -g -gsplit-dwarf")
        for dwo in split.parent.glob("*.dwo"):
            dwo.unlink()
        self.refuse([record(split), f"--profiled-binary={split}"], ".dwo")

    def test_names_that_clang_cannot_match(self):
        self.refuse_binary(instrument(flags=f"{FRAMES} -gmlt"), "could not match", "-fdebug-info-for-profiling")
        library = FIXTURES / "library.cpp"
        self.refuse_binary(instrument("library_user.cpp", f"{FRAMES} -gmlt {library}"), "-fdebug-info-for-profiling")

    def test_some_names_that_clang_cannot_match(self):
        part = build(f"clang++-22 {FRAMES} -gmlt -Dmain=entry -c -w", FIXTURES / "twins.cpp", "part.o")
        source = self.write("main.cpp", "int entry(int, char **); int main() { entry(0, 0); }")
        binary = instrument(source, f"{FLAGS} {part}")
        self.merge(record(binary), f"--profiled-binary={binary}")
        self.assertIn("will not match some functions", self.messages)

    def test_bad_raw_files(self):
        data = self.raw.read_bytes()
        _, _, _, segments, records, stacks = HEADER.unpack_from(data)
        for part, content in [
            ("is empty", b""), ("not a raw or indexed", b"main:1:1\n 1: 1\n"), ("version 6", with_word(data, 8, 6)),
            ("cut short at byte 20, in the header", data[:20]), ("cut short", data[:-8]), ("cut short", data + b"x"),
            ("not another one", data + bytes(48)), ("out of order", with_word(data, 16, 0)),
            ("too large", with_word(data, segments, 2 ** 60)), ("too small", with_word(data, records, 1)),
            ("segment is impossible", with_word(data, segments + 32, 33)),
            ("has no stack", with_word(data, stacks + 8, 2 ** 40)),
            ("too large", with_word(data, stacks + 16, 2 ** 61)),
        ]:
            with self.subTest(part):
                self.refuse([self.write("bad.raw", content), self.flag], "bad.raw", part)

    def test_bad_indexed_files(self):
        indexed = self.merge(self.raw, self.flag)
        data = indexed.read_bytes()
        [section] = struct.unpack_from("<Q", data, 40)
        for part, content in [("profile version 15", with_word(data, 8, 15)), ("cut short", data[:-1]),
                              ("section version 5", with_word(data, section, 5)),
                              ("no heap data", with_word(data, 8, 12)), ("damaged", with_word(data, section + 8, 3))]:
            with self.subTest(part):
                self.refuse([self.write("bad", content)], "bad: ", part)
        self.refuse([indexed, FULL], indexed, "does not store")

    def test_version_14_differs_only_in_its_counters(self):
        data = self.merge(self.raw, self.flag).read_bytes()
        newer = self.write("newer", data[:8] + b"\x0e" + data[9:])
        self.assertEqual(self.merge(newer).read_bytes(), data)

    def test_data_that_would_be_lost(self):
        run(build("clang-22 -fprofile-generate", SMALL), "1", env={"LLVM_PROFILE_FILE": str(self.folder / "counts")})
        counts = self.folder / "counts"
        for profile in counts, self.peer_merge(counts), self.peer_merge(counts, self.raw, self.flag, "-j=1"):
            self.refuse([profile], profile, "instrumentation counters")
        accesses = self.write("in.yaml", "---\nDataAccessProfiles:\n  KnownColdSymbols: [ foo ]\n...\n")
        self.refuse([self.peer_merge(accesses, "--memprof-version=4")], "data access profiles")

    def test_usage(self):
        self.refuse([self.raw, "--memprof-version=1"], "2, 3 or 4")
        self.refuse([], "no heap profile")
        self.assert_refused(["memprof", "merge", self.raw], "-o FILE")
        self.assert_refused(["memprof", "list"], "merge or show")
        self.assertIn("--profiled-binary", profgen("memprof", "--help").stdout)

    def test_damaged_raw_files_never_crash_the_symbolizer(self):
        statuses = {profgen("memprof", "show", self.write("raw", data), self.flag, status=None).returncode
                    for data in mutations(self.raw.read_bytes(), 1, 60)}
        self.assertEqual(statuses, {0, 1})

    @suite("toolchains")
    def test_fuzz_targets(self):
        histograms = [record(instrument(flags=f"{FLAGS} -mllvm -memprof-histogram", clang=clang)) for clang in (19, 22)]
        data = self.raw.read_bytes()
        self.replay("memprof_raw_fuzz", [data * 2, as_version_3(data), *(raw.read_bytes() for raw in histograms)])
        ours = [self.merge(self.raw, self.flag, f"--memprof-version={version}") for version in (2, 3, 4)]
        old = self.peer_merge(self.write("raw", as_version_3(data)), self.flag, peer="llvm-profdata-19")
        self.replay("memprof_indexed_fuzz", [path.read_bytes() for path in (*ours, old)])
