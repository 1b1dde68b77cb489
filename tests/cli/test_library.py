"""The library, through its example program."""
import re

from conversion import by_lines, by_probes, ours, words_for
from support import BUILD, Case, profgen, run

HOTTEST = BUILD / "tests/hottest"


class Library(Case):
    def test_generates_walks_merges_and_writes(self):
        binary, recording = by_probes(True)
        output = self.folder / "app.prof"
        walked = run(HOTTEST, binary, recording, output).stdout
        self.assertEqual(output.read_bytes(), profgen(*words_for(binary, recording, "-o", "-"), text=False).stdout)
        text = ours(binary, recording)
        self.assertEqual(sorted(re.findall(r"(?m)^(\S+) at 0: total (\d+), head (\d+)", walked)),
                         sorted(re.findall(r"(?m)^(\S+):(\d+):(\d+)$", text)))
        self.assertEqual(sorted(re.findall(r"(?m)^ +(\S+) at (\d+): total (\d+)", walked)),
                         sorted((b, a, c) for a, b, c in re.findall(r"(?m)^ +(\d+): ([a-z_]\S*):(\d+)$", text)))
        self.assertEqual(sorted(re.findall(r"called (\S+) (\d+) times", walked)),
                         sorted(re.findall(r"(?<=\d) ([a-z_]\S*):(\d+)", text)))
        twice = profgen("merge", output, output, "-o", "-", text=False).stdout
        run(HOTTEST, binary, recording, output)
        self.assertEqual(output.read_bytes(), twice)

    def test_new_functions_have_the_symbol_version_of_their_release(self):
        exported = run("nm", "-D", "--defined-only", BUILD / "libprofgen.so.0").stdout
        self.assertEqual(re.findall(r"(?m) T (\w+)@@PROFGEN_0\.2$", exported), ["profgen_handle_sigbus"])

    def test_errors_and_warnings_reach_the_caller(self):
        binary, recording = by_lines()
        output = self.folder / "app.prof"
        self.assertIn("absent: cannot open", run(HOTTEST, binary, "absent", output, status=1).stderr)
        cut = self.write("cut", recording.read_bytes()[:-30])
        self.assertIn("warning: " + str(cut) + " is cut off", run(HOTTEST, binary, cut, output).stderr)
        self.assertIn("probe", run(HOTTEST, *by_probes(), output, status=1).stderr)
