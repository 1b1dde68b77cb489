"""The gcc format, judged by gcc's own dump."""
import re
import struct

from gcc_support import block_counts
from random_profile import random_profile
from support import SMALL, Case, build, profgen, run, simulate

PROGRAM = """int sink;
static inline void note(int x) {
    sink += x;
}
void callee(int x) {
    sink ^= x;
}
int hot(int n, void (*call)(int)) {
    for (int i = 0; i < n; i++) {
        if (i % 7)
            note(i);
        else
            call(i);
    }
    return sink;
}
"""

# The loop's largest count is not its last, a clone shares the name of hot, and callee sorts first.
PROFILE = """hot:0:11
 1: 11
 1.1: 7011
 1.3: 7000
 2: 7000
 5: 1000 callee:1000
 7: 11
 3: note:6000
  1: 6000
hot.constprop.0:0:2
 2: 5
callee:1000:1000
 1: 1000
"""


def version_3(files, functions):
    """A file as another tool would write it. A function is a name, a file's index, a timestamp and a count."""
    def string(text):
        return struct.pack("<I", len(text) + 1) + text.encode() + b"\0"

    data = b"adcg" + struct.pack("<III6Q", 3, 0, 0xa8000000, 0, 0, 0, 0, 0, 1) + struct.pack("<IQQ", 10000, 0, 0)
    data += struct.pack("<III", 0xaa000000, 0, len(files)) + b"".join(map(string, files))
    data += struct.pack("<I", len(functions) + 1)
    for name, file, *_ in [("", -1), *functions]:
        data += string(name) + struct.pack("<i", file)
    data += struct.pack("<III", 0xac000000, 0, len(functions))
    for index, (_, _, time, count) in enumerate(functions, 1):
        data += struct.pack("<QQ5IQ", count, time, index, 1, 0, 1 << 16, 0, count)
    return data + struct.pack("<III", 0xae000000, 0, 0)


def written(*words, **options):
    return profgen("merge", "--gcc", *words, "-o", "-", text=False, **options).stdout


class Gcc(Case):
    def annotate(self, source, profile):
        run("gcc-12", "-O2", f"-fauto-profile={profile}", "-fdump-ipa-afdo=dump", "-S", source, cwd=self.folder)
        return (self.folder / "dump").read_text()

    def test_gcc_applies_each_count(self):
        profgen("merge", "--gcc", self.write("a.txt", PROFILE), "-o", self.folder / "a.afdo")
        dump = self.annotate(self.write("a.c", PROGRAM), "a.afdo")
        self.assertEqual(block_counts(dump, "hot"), [13, 7011, 6000, 1000, 7011, 7024, 13])
        self.assertEqual(block_counts(dump, "callee"), [1000])
        self.assertIn("Indirect call counter all: 1000", dump)

    def test_gcc_annotates_the_hot_function_of_a_recording(self):
        binary, profile = build("gcc-12 -O2 -g"), self.folder / "a.afdo"
        profgen(f"--perfscript={simulate(binary)}/perf.txt", f"--binary={binary}", "--format=gcc", "-o", profile)
        head = int(re.search(r"^dispatch:\d+:(\d+)$", profgen("merge", "--text", profile).stdout, re.M)[1])
        self.assertGreater(head, 100)
        self.assertGreaterEqual(block_counts(self.annotate(SMALL, profile), "dispatch")[0], head)

    def test_it_reads_back_but_for_the_totals(self):
        def without_totals(path):
            text = re.sub(r"(?m)^(\S.*):\d+(:\d+)$", r"\1\2", profgen("merge", "--text", path).stdout)
            return sorted(re.split(r"(?m)^(?=\S)", re.sub(r"(?m)^( +\S+ \D.*):\d+$", r"\1", text)))

        for seed in range(6):
            text = random_profile(seed).replace(".70000", ".7").replace("f.__uniq.", "u").replace("f.llvm.", "l")
            source, copy = self.write("source", text), self.folder / "a.afdo"
            profgen("merge", "--gcc", f"--gcov-version={1 + seed % 3}", source, "-o", copy)
            self.assertEqual(without_totals(copy), without_totals(source))

    def test_versions_differ_in_their_strings(self):
        for version, string in (1, b"\2\0\0\0main\0\0\0\0"), (2, b"\5\0\0\0main\0"):
            data = written(f"--gcov-version={version}", "-", input=b"main:1:1\n")
            self.assertEqual(data[:8], b"adcg" + bytes([version, 0, 0, 0]))
            self.assertIn(string + b"\0\0\0\xac", data)

    def test_a_merge_keeps_the_latest_version_of_its_inputs(self):
        text = self.write("a.txt", PROFILE)
        files = {version: self.write(f"{version}.afdo", written(f"--gcov-version={version}", text))
                 for version in (1, 2, 3)}
        self.assertEqual(written(text), files[2].read_bytes())
        for file in files.values():
            self.assertEqual(written(file), file.read_bytes())
        self.assertEqual([written(*inputs)[4] for inputs in [(text, files[1]), (files[3], files[2])]], [1, 3])
        self.assertEqual(written("--gcov-version=2", files[3]), files[2].read_bytes())

    def test_the_old_stamp_reads_as_version_1(self):
        data = written("--gcov-version=1", self.write("a.txt", PROFILE))
        self.assertEqual(written(self.write("old.afdo", data[:4] + b"*704" + data[8:])), data)

    def test_each_version_strips_the_suffixes_that_its_gcc_strips(self):
        names = "f", "f.cold", "f.part.0.isra.1", "f.constprop.2.cold", "f.lto_priv.0", "f._omp_fn.0.cold", "f.0"
        text = self.write("a.txt", "".join(f"{name}:1:1\n 1: 1\n" for name in names))
        for version, heads in (2, ["f:7:7"]), (3, ["f:5:5", "f.0:1:1", "f._omp_fn.0:1:1"]):
            file = self.write("a.afdo", written(f"--gcov-version={version}", text))
            self.assertEqual(re.findall(r"(?m)^\S+", profgen("merge", "--text", file).stdout), heads)

    def test_the_summary_of_version_3(self):
        data = written("--gcov-version=3", "-", input=b"f:0:7\n 1: 90\n 2: 0\n 3: g:0\n  1: 10\nh:0:2\n")
        self.assertEqual(struct.unpack_from("<I6Q", data, 12), (0xa8000000, 100, 90, 7, 3, 2, 16))
        cutoffs = list(struct.iter_unpack("<IQQ", data[64:64 + 16 * 20]))
        self.assertEqual(cutoffs[9:11], [(900000, 90, 1), (950000, 10, 2)])

    def test_a_merge_adds_by_name_and_file_and_keeps_the_earliest_time(self):
        first = self.write("1.afdo", version_3(["/old/b.c", "/old/a.c"], [("f", 0, 50, 1), ("f", 1, 60, 20)]))
        second = self.write("2.afdo", version_3(["/new/a.c"], [("f.part.0", 0, 40, 300), ("g", -1, 0, 5)]))
        wanted = version_3(["a.c", "b.c"], [("f", 0, 40, 320), ("f.lto_priv.1", 1, 50, 1), ("g", -1, 0, 5)])
        for inputs in (first, second), (second, first):
            self.assertEqual(written(*inputs).partition(b"\0\0\0\xaa")[2], wanted.partition(b"\0\0\0\xaa")[2])

    def test_damage_is_refused(self):
        self.assert_refused(["show", self.write("a.afdo", version_3(["a.c"], [("f", 1, 0, 1)]))], "source file")
        self.assert_refused(["show", self.write("a.afdo", b"adcg\4" + bytes(7))], "versions 1 to 3")
        seeds = [written(f"--gcov-version={version}", "-", input=PROFILE.encode()) for version in (1, 2, 3)]
        self.replay("gcc_profile_fuzz", [*seeds, version_3(["a.c", "b.c"], [("f", 0, 1, 2), ("f", 1, 3, 4)])])
