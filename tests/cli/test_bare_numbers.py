"""A line with only a number is a repeat count in llvm-profgen's aggregated input, and a column in trimmed text."""
import itertools
import random

from recordings import Map, Reading, Sample, script
from support import BUILD, Case, run

FRAMES = 0x401150, 0x401190
MAPPING = Map(0x401000, 4096, 0, "/opt/app", 21360)


def samples(*pids, period=1009):
    return [Sample(((0x401158, 0x401150),), FRAMES, pids[n % len(pids)], period=period) for n in range(40)]


def trimmed(text):
    return text.replace(b" \n", b"\n")


class BareNumbers(Case):
    def assert_count(self, text, count, *words):
        path = self.write("perf.txt", text)
        for way in [], ["chunk=100", "threads=3"]:
            reading = Reading(path, *way, *words)
            self.assertEqual(len(reading.samples), count)
            self.assertEqual({sample.frames for sample in reading.samples}, {FRAMES})

    def test_no_column_is_a_count(self):
        threads = range(30000, 30040)
        for fields, items in [("{pid:5} ", [MAPPING, *samples(21360)]), ("{pid:5} ", [MAPPING, *samples(*threads)]),
                              ("{pid:5} ", samples(21360, 21361)), ("{pid:5} ", samples(*threads[:9], 999)),
                              ("{pid:7} ", samples(1234567)), ("{period:10} ", samples(7, period=3000000000)),
                              ("[003] ", samples(7)), ("dd ", samples(7)), ("{pid:5}   3 ", samples(21360))]:
            for ending, use in itertools.product([b"\n", b"\r\n"], [[], ["addresses"]]):
                with self.subTest(fields, pid=items[-1].pid, ending=ending, use=use):
                    self.assert_count(trimmed(script(items, fields)).replace(b"\n", ending), 40, *use)

    def test_the_pid_of_a_sample_without_branches(self):
        reading = Reading(self.write("perf.txt", 5 * "21360\n21360  0x401158/0x401150/P/-/-/3\n" +
                                     2 * "21360  0x401158/0x401150/P/-/-/3\n"))
        self.assertEqual((len(reading.samples), reading.stats["without_branches"]), (7, 5))

    def test_a_trimmed_pid_still_selects(self):
        items = [*(MAPPING._replace(start=n << 32) for n in range(200)), *samples(21360, 21361)]
        for fields in "{pid:5} ", "app {pid:5} [003] ", "{pid:5}   3 ":
            self.assert_count(trimmed(script(items, fields)), 20, "pid=21360")
        self.assert_count(trimmed(script(items, "{pid:5} ")).expandtabs(), 20, "pid=21360")

    def test_counts_stay_counts(self):
        large = random.Random(1).sample(range(10000, 10100), 17)
        stack = script(samples(7)[:1])
        for head, counts in [([MAPPING], [21360, 21360, 3]), ([MAPPING], [21360, *large[:2]]), ([], large),
                             ([MAPPING], [10000] * 17)]:
            text = script(head) + b"".join(b"%d%s" % (count, stack) for count in counts)
            for form in text, trimmed(text):
                lines = run(BUILD / "tests/samples", self.write("perf.txt", form)).stdout.splitlines()
                self.assertEqual([int(line.split()[1]) for line in lines if line.startswith("sample ")], counts)

    def test_frames_without_indentation_are_refused(self):
        text = b"\n".join(line.strip() for line in script(samples(7)).splitlines())
        result = run(BUILD / "tests/samples", self.write("perf.txt", text), status=1)
        self.assertIn("line 4: the lines have lost their indentation", result.stderr)
