"""The gcc format, judged by gcc's own dump."""
import re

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


def block_counts(dump, function):
    body = re.search(rf"^\w[^\n]* {function} \([^\n]*\n{{\n.*?^}}", dump, re.M | re.S)[0]
    return [int(count) for count in re.findall(r"<bb \d+> \[count: (\d+)\]", body)]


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
            source, written = self.write("source", text), self.folder / "a.afdo"
            profgen("merge", "--gcc", f"--gcov-version={1 + seed % 3}", source, "-o", written)
            self.assertEqual(without_totals(written), without_totals(source))

    def test_versions_differ_in_their_strings(self):
        for version, string in (1, b"\2\0\0\0main\0\0\0\0"), (2, b"\5\0\0\0main\0"):
            written = profgen("merge", "--gcc", f"--gcov-version={version}", "-", "-o", "-", input=b"main:1:1\n",
                              text=False).stdout
            self.assertEqual(written[:8], b"adcg" + bytes([version, 0, 0, 0]))
            self.assertIn(string + b"\0\0\0\xac", written)
