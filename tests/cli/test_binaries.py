"""Which binary a mapping is of, and several binaries in one pass."""
import collections
import json
import os
import shutil

import shapes
from conversion import by_lines, by_probes, items_of, ours, recorded, words_for
from perfdata import Writer
from recordings import PID, Map, Sample, script
from support import LINES, SMALL, Case, profgen, run, simulate
from test_debug_info import build_id

KERNEL_BASE, SLIDE = 0xffffffff81000000, 0x1e400000


def shifted(items, inside, distance):
    def move(address):
        return address + distance if 0 <= address - inside.start < inside.size else address
    return [Sample(tuple((move(a), move(b)) for a, b in sample.branches)) for sample in shapes.samples(items)]


class Matching(Case):
    def setUp(self):
        super().setUp()
        self.binary, recording = by_lines()
        self.items, self.want = items_of(recording), ours(self.binary, recording)

    def mapped_as(self, **fields):
        return self.write("perf.txt", script([self.items[0]._replace(**fields), *self.items[1:]]))

    def test_names(self):
        own = bytes.fromhex(build_id(self.binary))
        link = self.folder / "link"
        link.symlink_to(self.binary)
        for why, binary, fields in [
            ("a link to the binary", link, {}),
            ("a link, and another machine's path", link, {"path": "/gone/app"}),
            ("a link in the recording", self.binary, {"path": str(link)}),
            ("a renamed copy", shutil.copy(self.binary, self.folder / "my copy"), {}),
            ("renamed, and known by its code alone", self.binary, {"path": "/gone/a b/server"}),
            ("deleted", self.binary, {"path": "/gone/app (deleted)"}),
            ("known by its build id", self.binary, {"path": "/gone/x", "size": 1 << 20, "build_id": own}),
            ("a padded build id", self.binary, {"build_id": own.ljust(20, b"\0")}),
            ("another build has taken its path since", self.binary, {"path": str(by_probes()[0])}),
        ]:
            with self.subTest(why):
                self.assert_same(ours(binary, self.mapped_as(**fields)), self.want)

    def test_wrong_build_id(self):
        recording = self.mapped_as(build_id=bytes(range(1, 21)))
        self.assert_refused(words_for(self.binary, recording), "0102030405", build_id(self.binary), "--ignore-build-id")
        self.assert_same(ours(self.binary, recording, "--ignore-build-id"), self.want)

    def test_wrong_build_id_in_the_header_of_perf_data(self):
        writer = Writer(build_ids={str(self.binary): bytes(range(1, 21))})
        self.assert_refused(words_for(self.binary, self.write("perf.data", writer.file(writer.records(self.items)))),
                            "with build id 0102030405")

    def test_a_namesake_beside_the_binary_does_not_count(self):
        other = [shapes.moved(item, PID + 1, shapes.APART) for item in items_of(recorded("gcc -O1 -g")[1])]
        self.assert_same(ours(self.binary, self.write("both", script(self.items + other, "{pid} "))), self.want)

    def test_another_program_of_the_same_size_is_refused(self):
        other = items_of(recorded("gcc -O1 -g")[1])
        other[0] = other[0]._replace(path="/gone/other", offset=self.items[0].offset, size=self.items[0].size)
        self.assert_refused(words_for(self.binary, self.write("other", script(other))), "none of the", "/gone/other")

    def test_pid(self):
        twice = self.write("twice", script(self.items + [shapes.moved(item, 7) for item in self.items], "{pid} "))
        self.assert_same(ours(self.binary, twice, "--pid=7"), self.want)
        self.assertNotEqual(ours(self.binary, twice), self.want)
        self.assert_refused(words_for(self.binary, twice, "--pid=8"), "--pid")

    def test_the_total_of_samples_saturates(self):
        recording = self.write("heavy", f"{2**63}\n".encode() + script([Sample(((8, 16),)), *self.items]))
        profgen(*words_for(self.binary, recording), f"--perfscript={recording}", "--stats=stats.json", cwd=self.folder)
        self.assertEqual(json.loads((self.folder / "stats.json").read_text())["samples_read"], 2**64 - 1)

    def test_a_fixed_binary_needs_no_mappings(self):
        binary, recording = recorded("gcc -O2 -g -no-pie")
        bare = self.write("bare", script(shapes.samples(items_of(recording))))
        self.assert_same(ours(binary, bare), ours(binary, recording))


class Several(Case):
    def setUp(self):
        super().setUp()
        self.library, self.app = self.folder / "libsmall.so", self.folder / "app"
        run("clang-22", *LINES.split(), "-fPIC", "-shared", "-Dmain=work", SMALL, "-o", self.library)
        source = self.write("main.c", "unsigned grow(unsigned);\nint main(void) {\nunsigned x = 1;\n"
                                      "for (int i = 0; i < 99999; i++)\nx += grow(x + i);\nreturn 0;\n}\n")
        run("clang-22", *LINES.split(), source, self.library, "-o", self.app)
        self.recording = simulate(self.app, "period=307,stacks=1") / "perf.txt"

    def check(self, *words):
        profgen(f"--perfscript={self.recording}", *words, "--format=text", f"--output-dir={self.folder}/new/out")
        for binary in self.app, self.library:
            self.assert_same((self.folder / f"new/out/{binary.name}.prof").read_text(), ours(binary, self.recording))
        return set(os.listdir(self.folder / "new/out"))

    def test_named(self):
        self.assertEqual(len(self.check(*2 * [f"--binary={self.app}", f"--binary={self.library}"])), 2)

    def test_all(self):
        self.check("--all-binaries")

    def test_all_lists_files_without_debug_information_too(self):
        run("strip", self.library)
        items = items_of(self.recording) + [Sample(((8, 16),), (16,))]
        want = collections.Counter(
            next((m.path for m in shapes.mappings(items) if 0 <= sample.branches[0][1] - m.start < m.size), "[unknown]")
            for sample in shapes.samples(items))
        for form, threads in (script, 1), (shapes.written, 3):
            said = profgen(f"--perfdata={self.write('recording', form(items))}", "--all-binaries", "--stats=stats.json",
                           f"--threads={threads}", cwd=self.folder).stderr
            listed = json.loads((self.folder / "stats.json").read_text())["sampled_files"]
            self.assertEqual({file["path"]: file["samples"] for file in listed}, want)
            self.assertEqual(listed[0], {"path": str(self.library), "samples": max(want.values()), "debug_info": False,
                                         "status": "no_debug_info"})
            self.assertIn(f" {want[str(self.library)]}  {self.library} (no debug information)\n", said)
            self.assertIn(f" {want[str(self.app)]}  {self.app}\n", said)

    def test_namesakes_get_a_file_each(self):
        first, second = by_lines(), by_probes()
        profgen(*words_for(*first), *words_for(*second), "--format=text", cwd=self.folder)
        self.assert_same((self.folder / "app.prof").read_text(), ours(*first))
        self.assert_same((self.folder / "app.2.prof").read_text(), ours(*second))

    def test_one_that_was_not_sampled_is_a_warning(self):
        words = words_for(self.library, self.recording, f"--binary={recorded('gcc -O2 -g', name='idle')[0]}")
        self.assertRegex(profgen(*words, cwd=self.folder).stderr, r"warning: none of the \d+ samples .*/idle")
        self.assert_refused([*words, "-o", "one"], "--output-dir")


class Kernel(Case):
    """No kernel is sampled here: a program's simulated samples are moved to where a kernel's would be."""

    def setUp(self):
        super().setUp()
        self.flags = ["gcc", "-O2", "-g", "-fno-pie", "-mcmodel=kernel", "-fno-reorder-functions", "-c"]
        run(*self.flags, SMALL, "-o", self.folder / "small-thing.ko")
        run("gcc", "-no-pie", "small-thing.ko", "-o", "app", cwd=self.folder)
        recording = simulate(self.folder / "app") / "perf.txt"
        self.items = items_of(recording)
        symbols = {line.split()[2]: int(line.split()[0], 16)
                   for line in run("nm", "--defined-only", self.folder / "app").stdout.splitlines()}
        size = int(run("size", "-A", self.folder / "small-thing.ko").stdout.split(".text")[1].split()[0])
        self.code = Map(symbols["compare"], size, 0, "")
        self.want = ours(self.folder / "app", recording)

    def test_vmlinux_under_kaslr(self):
        run("ld", "small-thing.ko", "-o", "vmlinux", f"-Ttext={KERNEL_BASE:#x}", "--defsym=_stext=ADDR(.text)",
            "-e", "main", "--unresolved-symbols=ignore-all", "--noinhibit-exec", cwd=self.folder)
        start = KERNEL_BASE + SLIDE
        recording = script([Map(start, 1 << 24, start, "[kernel.kallsyms]_stext", -1),
                            *shifted(self.items, self.code, start - self.code.start)])
        self.assert_same(ours(self.folder / "vmlinux", self.write("perf.txt", recording), "--kernel"), self.want)

    def test_module(self):
        start = 0xffffffffc0123000
        for path in "/lib/modules/6.1/kernel/small-thing.ko.xz", "[small_thing]":
            recording = script([shapes.KERNEL, Map(start, 1 << 14, 0, path, -1),
                                *shifted(self.items, self.code, start - self.code.start)])
            self.assert_same(ours(self.folder / "small-thing.ko", self.write("perf.txt", recording)), self.want)

    def test_a_range_runs_through_a_call_of_fentry_but_through_no_other(self):
        source = self.write("traced.s", ".text\n.globl _text\n_text:\ntraced: call __fentry__\nnop\nret\n"
                                        "calling: call traced\nnop\nret\n")
        run("gcc", "-c", source, "-o", "traced.ko", cwd=self.folder)
        run("gcc", "-c", self.write("hook.s", ".globl __fentry__\n__fentry__: ret\n"), cwd=self.folder)
        run("ld", "traced.ko", "hook.o", "-o", "vmlinux", f"-Ttext={KERNEL_BASE:#x}", "-e", "_text", cwd=self.folder)
        start = KERNEL_BASE + SLIDE
        samples = [Sample(((start + first + 6, 0x1000), (0x1000, start + first))) for first in (0, 7)]
        for binary, mapping in (("vmlinux", Map(start, 1 << 24, start, "[kernel.kallsyms]_text", -1)),
                                ("traced.ko", Map(start, 1 << 14, 0, "[traced]", -1))):
            counters = ours(self.folder / binary, self.write("perf.txt", script([mapping, *samples])),
                            "--skip-symbolization")
            self.assertEqual([word for word in counters.split() if "-" in word and ">" not in word], ["0-6:1"])

            addresses = script([mapping, *(Sample(((0, start + at),)) for at in (5, 5, 5, 12))])
            inferred = ours(self.folder / binary, self.write("perf.txt", addresses), "--basic-events",
                            "--skip-symbolization")
            self.assertRegex(inferred, r"\n0-6:[1-9]")
            self.assertNotIn("\n0->", inferred)
