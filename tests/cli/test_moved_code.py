"""Text that a program copied to huge pages keeps counting, and JIT code at a closed library's addresses does not."""
import json
import random
import re

import shapes
from conversion import by_lines, items_of, ours, recorded, words_for
from recording import FAST, RecordingCase, public
from recordings import PID, Map, Sample, script
from support import LINES, SMALL, TESTS, Case, build, profgen, run, simulate

SUITE = "slow"
PAGE = 4096
NAMES = ["//anon", "/anon_hugepage (deleted)", "/memfd:text (deleted)", "/dev/hugepages/app",
         "/mnt/huge/libhugetlbfs.tmp.x1 (deleted)"]


def copy_of(text, name="//anon", first=0, pages=None):
    start = text.start + first * PAGE
    return Map(start, pages * PAGE if pages else text.size, start if name == "//anon" else 0, name, text.pid)


def around(text, page):
    """The mappings of a text whose one page was replaced, as perf lists them when it attaches."""
    head, tail = page * PAGE, (page + 1) * PAGE
    parts = [text._replace(size=head), copy_of(text, first=page, pages=1),
             text._replace(start=text.start + tail, size=text.size - tail, offset=text.offset + tail)]
    return [part for part in parts if part.size]


def jit_samples(text, seed, pid=PID):
    """A few loops, and calls from outside, at random places in the mapping."""
    rng = random.Random(seed)
    loops = []
    for _ in range(4):
        start = text.start + rng.randrange(0, text.size - 256, 16)
        end = start + rng.randrange(8, 200)
        loops += [((end, start),) * 16, ((end + 2, shapes.APART), (end, start), (shapes.APART - 2, start))]
    return [Sample(rng.choice(loops), pid=pid) for _ in range(50)]


class Copies(Case):
    def check(self, binary, items, want, *words):
        for form in (lambda items: script(items, "{pid:5} ")), shapes.written:
            path = self.write("recording", form(items))
            self.assert_same(ours(binary, path, *words), want)

    def check_layouts(self, binary, recording):
        items, want = items_of(recording), ours(binary, recording)
        text = next(item for item in shapes.mappings(items) if item.path == str(binary))
        rest = [item for item in items if item != text]
        self.assertGreater(text.size, PAGE)
        layouts = [[text, copy_of(text, name)] for name in NAMES] + [[copy_of(text, name)] for name in NAMES]
        layouts += [[text, copy_of(text), copy_of(text)], [text, copy_of(text, pages=1), copy_of(text)]]
        for page in 0, text.size // PAGE - 1:
            layouts += [[text, copy_of(text, first=page, pages=1)], around(text, page)]
        for layout in layouts:
            with self.subTest(layout):
                self.check(binary, layout + rest, want)

    def test_a_position_independent_program_with_stacks(self):
        self.check_layouts(*recorded(f"clang-22 {LINES} -falign-functions=1024", stacks=True))

    def test_a_fixed_program(self):
        self.check_layouts(*recorded("gcc -O2 -g -no-pie -falign-functions=1024"))

    def test_a_library(self):
        library, app = self.folder / "libsmall.so", self.folder / "main"
        run("gcc", "-O2", "-g", "-falign-functions=1024", "-fPIC", "-shared", "-Dmain=work", SMALL, "-o", library)
        source = self.write("main.c", "int work(int, char **);\nint main(int c, char **v) { return work(c, v); }\n")
        run("gcc", source, library, "-o", app)
        self.check_layouts(library, simulate(app, "period=503") / "perf.txt")

    def test_frames_that_perf_prints_as_offsets(self):
        binary, recording = by_lines(stacks=True)
        text, *rest = items_of(recording)
        for name in "//anon", "/memfd:text (deleted)":
            printed = shapes.REAL["script -F pid,ip,brstack"]([text, copy_of(text, name), *rest])
            self.assert_same(ours(binary, self.write("perf.txt", printed)), ours(binary, recording))

    def test_jit_code_is_left_out(self):
        binary, recording = by_lines()
        items, want = items_of(recording), ours(binary, recording)
        text = items[0]
        for seed in range(10):
            jit = [copy_of(text), *jit_samples(text, seed)]
            self.check(binary, items + jit, want)
            self.check(binary, jit + items, want)
        self.assert_refused(words_for(binary, self.write("jit", script([text, *jit]))), "none of the 50 samples")

    def test_a_copy_and_jit_code_in_one_recording_at_any_thread_count(self):
        binary, recording = by_lines()
        text, *rest = items_of(recording)
        samples, want = shapes.samples(rest) * 4, ours(binary, recording, *[f"--perfscript={recording}"] * 3)
        other = text._replace(pid=7)
        jit = jit_samples(text, 1, pid=7)
        mixed = [part for n, sample in enumerate(samples) for part in (jit[n % len(jit)], sample)]
        for threads in 1, 2, 7:
            self.check(binary, [text, other, copy_of(text), copy_of(other), *mixed, copy_of(text),
                                *jit_samples(text, 2)], want, f"--threads={threads}")

    def test_the_samples_of_a_copy_are_listed_under_its_binary(self):
        binary, recording = by_lines()
        text, *rest = items_of(recording)
        inside = [sample for sample in shapes.samples(rest) if 0 <= sample.branches[0][1] - text.start < text.size]
        jit = [sample for sample in jit_samples(text, 3) if len(sample.branches) > 3]
        path = self.write("perf.txt", script([text, copy_of(text), *inside, copy_of(text), *jit]))
        profgen(f"--perfscript={path}", "--all-binaries", "--stats=stats.json", cwd=self.folder)
        listed = json.loads((self.folder / "stats.json").read_text())["sampled_files"]
        self.assertEqual([(file["path"], file["samples"]) for file in listed],
                         [(str(binary), len(inside)), ("//anon", len(jit))])


class Recorded(RecordingCase):
    def test_a_program_that_replaces_its_own_text(self):
        for flags in "-pie", "-no-pie":
            program = public(build(f"gcc -O2 -g {flags}", TESTS / "fixtures/huge_text.c", "huge_text"))
            for words in ("anonymous", "whole"), ("memfd", "whole"), ("anonymous", "part"), ("memfd", "part"):
                with self.subTest((flags, words)):
                    self.record(*FAST, "-g", "--", program, *words)
                    self.assertRegex(self.script("ip", "--show-mmap-events"), "//anon|/memfd:text")
                    profgen("--perfdata=perf.data", "--all-binaries", "--stats=stats.json", "--format=text",
                            "--csspgo-preinliner=0", "--gen-cs-nested-profile=0", cwd=self.folder)
                    stats = json.loads((self.folder / "stats.json").read_text())
                    self.assertEqual(stats["sampled_files"][0]["path"], str(program))
                    self.assertGreater(stats["sampled_files"][0]["samples"], 0.9 * stats["samples_read"])
                    self.assertTrue(re.search(r"^\[main:\S+ @ work:\S+ @ hot\]:[1-9]",
                                              (self.folder / "huge_text.prof").read_text(), re.M))
