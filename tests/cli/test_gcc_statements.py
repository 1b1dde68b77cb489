"""The counts of statements in gcc's format, for line tables whose true counts are known."""
import re

from gcc_support import gcc
from support import Case, profgen, run, simulate

SUITE = "toolchains"
LOOP = """int main(void) {
    for (int i = 0; i < 100000; i++)
        __asm__ volatile("nop #here %0" : : "c"(i));
}
"""

# S starts a statement and I the instructions of a place. Each has an offset from main's line, and may have a column.
# The loop's counter is in ecx.
ROWS = """
    S 10; S 11; I 12; clc           # 11 has no instruction, and the one of 12 was hoisted
    S 13; S 20 1; I 20 1; test $3, %ecx; jnz 1f
    S 20 9; S 12; S 13; I 14; clc   # a quarter of the runs; the block of 13 was copied
    S 14; S 15                      # these end the block above the label, but nothing shows that for 15
1:  S 16; I 16; test %ecx, %ecx; jns 2f
    S 17; I 17; clc; jz 2f          # never
    S 18; I 18; clc
2:  S 19; I 19; test $1, %ecx; jz 3f
    I 21; clc                       # half of the runs
3:  clc                             # an instruction without a place, for which the row of 21 still holds
    S 22; I 22; clc
"""

INLINED = """static volatile int sink;
static inline int next(int x) {
    int y = x;
    return y + 1;
}
__attribute__((noipa)) void work(int i) {
    sink = next(i);
    if (i % 4 == 0)
        sink = next(sink);
}
int main(void) {
    for (int i = 0; i < 100000; i++)
        work(i);
}
"""


class Statements(Case):
    def profile(self, release, source):
        run(gcc(release), "-O2", "-g", source, "-o", "app", cwd=self.folder)
        recording = simulate(self.folder / "app", "period=101")
        profgen(f"--perfdata={recording}/perf.data", "--binary=app", "--format=gcc", "-o", "app.afdo", cwd=self.folder)
        return profgen("merge", "--text", self.folder / "app.afdo").stdout

    def counts(self, release):
        """The counts of ROWS by offset, and the next in quarters of the loop's runs."""
        def row(match):
            return f"\n.loc 1 {int(match[2]) + 1} {match[3] or 0} is_stmt {int(match[1] == 'S')}\n"

        rows = re.sub(r"\b([SI]) (\d+)(?: (\d+))?;?", row, re.sub(r"#.*", "", ROWS))
        self.write("app.c", LOOP)
        assembly = run(gcc(release), "-O2", "-g", "-gno-variable-location-views", "-fno-unroll-loops", "-S", "app.c",
                       "-o", "-", cwd=self.folder).stdout
        text = self.profile(release, self.write("app.s", assembly.replace("nop #here %ecx", rows)))
        counts = {int(offset): int(count) for offset, count in re.findall(r"(?m)^ (\d\d): (\d+)", text)}
        return counts, {offset: round(4 * count / counts[10]) for offset, count in counts.items()}

    def test_gcc_16_gets_the_sum_of_a_statements_copies_and_1_for_a_way_never_taken(self):
        counts, quarters = self.counts(16)
        self.assertEqual(quarters, {10: 4, 11: 4, 12: 1, 13: 5, 14: 1, 16: 4, 17: 0, 18: 0, 19: 4, 20: 4, 21: 2, 22: 4})
        self.assertEqual((counts[17], counts[18]), (1, 0))

    def test_gcc_12_gets_the_count_of_a_lines_last_statement(self):
        counts, quarters = self.counts(12)
        self.assertEqual(quarters, {10: 4, 11: 4, 12: 1, 13: 4, 14: 1, 16: 4, 17: 0, 18: 0, 19: 4, 20: 1, 21: 2, 22: 4})
        self.assertEqual((counts[17], counts[18]), (0, 0))

    def test_gcc_12_sees_a_loop_that_stands_on_one_line_with_its_functions_return(self):
        line = "volatile int s; int main(void) { for (int i = 0; i < 100000; i++) s++; return 0; }"
        count = int(re.search(r"(?m)^main:.*\n 0: (\d+)", self.profile(12, self.write("app.c", line)))[1])
        self.assertAlmostEqual(count / (100000 * 31 / 101), 1, delta=0.1)  # a sample has 31 ranges

    def test_a_statement_without_instructions_counts_in_its_own_inlined_call(self):
        for release in 12, 16:
            self.setUp()
            text = self.profile(release, self.write("app.c", INLINED))
            calls = dict(re.findall(r"(?m)^ (\d)\S* next:\d+\n(?:  .*\n)*?  1: (\d+)", text))
            self.assertAlmostEqual(int(calls["1"]) / int(calls["3"]), 4, delta=0.5)
