"""AArch64 recordings convert as they do with llvm-profgen, and rightly where it does not. All are simulated."""
import json
import random
import re
import struct

import shapes
from conversion import RAW, by_lines, items_of, ours, recorded, theirs, without_authenticated_returns, words_for
from heap_support import HEADER, canon
from perfdata import Writer
from recordings import Map, Sample, script
from support import (AARCH64, BUILD, LINES, PROBES, SMALL, TESTS, Case, build, need, need_x86_64_host, profgen, run,
                     simulate)
from test_binaries import shifted
from test_debug_info import build_id

CLANG, GCC = f"clang-22 {AARCH64}", "aarch64-linux-gnu-gcc"
PROTECTED = "-march=armv8.3-a -mbranch-protection=standard"
KERNEL = 0xffff800008000000


def symbols_of(binary):
    lines = run("llvm-nm-22", "--defined-only", binary).stdout.splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


class Aarch64Case(Case):
    def setUp(self):
        super().setUp()
        need("qemu-aarch64", GCC)

    def rewritten(self, recording, change):
        items = [change(item) if isinstance(item, Sample) else item for item in items_of(recording)]
        self.assertNotEqual(items, items_of(recording))
        return self.write("rewritten.txt", script(items))


class Parity(Aarch64Case):
    def test_each_kind_of_profile(self):
        for compiler in (f"{CLANG} {LINES}", f"{CLANG} {PROBES} {PROTECTED}", f"{GCC} -O2 -g {PROTECTED}"):
            for stacks in (False, True):
                with self.subTest(compiler=compiler, stacks=stacks):
                    binary, recording = recorded(compiler, stacks)
                    want = theirs(without_authenticated_returns(binary), recording)
                    self.assert_same(ours(binary, recording), want)
                    self.assert_same(ours(binary, recording.with_suffix(".data")), want)

    def test_outlined_functions(self):
        body = "".join(f"__attribute__((noinline)) void f{i}(void) {{ a = 1; b = 2; a = 3; b = 4; a = {i}; b = a; }}\n"
                       for i in range(5, 9))
        source = self.write("outlined.c", f"volatile int a, b;\n{body}int main(void) {{\n"
                                          "for (int i = 0; i < 20000; i++) {\nf5();\nf6();\nf7();\nf8();\n}\n}\n")
        for flags in LINES, PROBES:
            for stacks in (False, True):
                with self.subTest(flags=flags, stacks=stacks):
                    binary, recording = recorded(f"{CLANG} {flags} -Oz", stacks, source=source)
                    self.assertIn("OUTLINED_FUNCTION_0", symbols_of(binary))
                    self.assert_same(ours(binary, recording), theirs(binary, recording))

    def test_gcc_uses_the_profile(self):
        binary, recording = recorded(f"{GCC} -O2 -g")
        profgen(*words_for(binary, recording), "--format=gcc", "-o", self.folder / "app.afdo")
        run(GCC, "-O2", "-g", "-fauto-profile=app.afdo", "-fdump-ipa-afdo-details", "-c", SMALL, cwd=self.folder)
        self.assertRegex(next(self.folder.glob("small*afdo")).read_text(), r"count: [1-9]")


class Recordings(Aarch64Case):
    def test_signed_return_addresses(self):
        binary, recording = recorded(f"{CLANG} {LINES} {PROTECTED}", True)
        self.assertRegex(ours(binary, recording, *RAW), r"main:\S+ @ grow:\S+ @ scale")
        rng = random.Random(1)

        def sign(sample):
            callers = (frame | rng.randrange(128) << 48 for frame in sample.frames[1:])
            return sample._replace(frames=(sample.frames[0], *callers))
        self.assert_same(ours(binary, self.rewritten(recording, sign), *RAW), ours(binary, recording, *RAW))

    def test_interrupts_with_and_without_the_kernels_side(self):
        for stacks, kernel in (False, 0), (True, 0), (False, KERNEL), (True, KERNEL):
            binary, recording = recorded(f"{CLANG} {LINES}", stacks)
            rng = random.Random(2)

            def interrupt(sample):
                at = rng.randrange(len(sample.branches))
                place = sample.branches[at][1]
                visit = ((kernel, place), *[(kernel + 8, kernel + 64)] * bool(kernel), (place, kernel))
                return sample._replace(branches=sample.branches[:at] + visit + sample.branches[at:])
            with self.subTest(stacks=stacks, kernel=kernel):
                self.assert_same(ours(binary, self.rewritten(recording, interrupt)), ours(binary, recording))

    def test_pages_of_16_and_64_kib(self):
        source = self.write("padded.c", f'const char padding[23000] = {{1}};\n#include "{SMALL}"\n')
        binary, recording = recorded(f"{CLANG} {LINES}", source=source)
        own, *rest = items_of(recording)
        for page in 1 << 14, 1 << 16:
            before = own.offset % page
            self.assertGreater(before, 0)
            wide = own._replace(start=own.start - before, offset=own.offset - before,
                                size=-(-(own.size + before) // page) * page)
            for path in own.path, "/gone/renamed":
                with self.subTest(page=page, path=path):
                    changed = self.write("perf.txt", script([wide._replace(path=path), *rest]))
                    self.assert_same(ours(binary, changed), ours(binary, recording))

    def test_a_recording_of_the_other_architecture(self):
        need_x86_64_host()
        arm, x86 = recorded(f"{CLANG} {LINES}"), by_lines()
        for (binary, _), (_, recording), built, sampled in ((arm, x86, "AArch64", "x86-64"),
                                                            (x86, arm, "x86-64", "AArch64")):
            for form in recording, recording.with_suffix(".data"):
                self.assert_refused(words_for(binary, form), f"built for {built}", f"recorded on {sampled}")

    def test_the_header_names_the_architecture(self):
        need_x86_64_host()
        binary, items = by_lines()[0], items_of(recorded(f"{CLANG} {LINES}")[1])
        items = [items[0]._replace(path="/gone/app"), *shapes.samples(items)]
        writer = Writer(machine="aarch64")
        for content in b"# arch : aarch64\n" + script(items), writer.file(writer.records(items)):
            self.assert_refused(words_for(binary, self.write("recording", content)), "recorded on AArch64", "header")


class Binaries(Aarch64Case):
    def test_a_call_through_a_thunk_is_a_call_of_its_target(self):
        far = "-Wl,--section-start=.text=0x800000,--section-start=.far=0x20000000"
        for compiler in (f"{CLANG} {LINES}", f"{CLANG} {LINES} -no-pie", f"{CLANG} {LINES} {PROTECTED}",
                         f"{GCC} -O2 -g", f"{GCC} -O2 -g -no-pie"):
            with self.subTest(compiler):
                binary, recording = recorded(f"{compiler} {far}", True, source=TESTS / "fixtures/aarch64/far.c")
                self.assertRegex(" ".join(symbols_of(binary)), "Thunk_|_veneer")
                flat = ours(binary, recording, "--ignore-stack-samples")
                self.assertNotRegex(flat, "Thunk|veneer")

                # Each function is called once in a round, and is entered by those calls.
                calls = {name: int(count) for name, count in re.findall(r"(?m)^ .* (\w+):(\d+)$", flat)}
                entries = {name: int(count) for name, count in re.findall(r"(?m)^(\w+):\d+:([1-9]\d*)$", flat)}
                self.assertEqual(sorted(calls), ["far_middle", "near_leaf"])
                entries.pop("main", None)  # its only entry is sampled now and then
                self.assertEqual(entries, calls)
                self.assertAlmostEqual(calls["far_middle"] / calls["near_leaf"], 1, delta=0.1)
                leaves = re.findall(r"(?m)^\[(.*near_leaf.*)\]", ours(binary, recording, *RAW))
                self.assertEqual(len(leaves), 1)
                self.assertRegex(leaves[0], r"main:\S+ @ far_middle:\S+ @ near_leaf$")

    def test_data_in_text_is_no_instruction(self):
        source = self.write("pool.s", ".globl _start\n_start: b 1f\n.word 0xd65f03c0, 0x94000000\n1: nop\nret\n")
        binary = build(f"{CLANG} -fuse-ld=lld -nostdlib -static -Wl,-Ttext=0x400000", source)
        self.assertEqual(run(BUILD / "tests/instructions", binary).stdout.splitlines(),
                         ["400000 jump", "40000c plain", "400010 return"])

    def test_vmlinux_and_a_module(self):
        run(GCC, "-O2", "-g", "-fno-pie", "-fno-reorder-functions", "-fpatchable-function-entry=2", "-c", SMALL,
            "-o", self.folder / "small.ko")
        run(GCC, "-no-pie", "small.ko", "-o", "app", cwd=self.folder)
        run("aarch64-linux-gnu-ld", "small.ko", "-o", "vmlinux", f"-Ttext={KERNEL:#x}", "--defsym=_stext=ADDR(.text)",
            "-e", "main", "--unresolved-symbols=ignore-all", "--noinhibit-exec", cwd=self.folder)
        recording = simulate(self.folder / "app") / "perf.txt"
        size = int(run("llvm-size-22", "-A", self.folder / "small.ko").stdout.split(".text")[1].split()[0])
        code, start = Map(symbols_of(self.folder / "app")["compare"], size, 0, ""), 0xffffa1b2c3400000
        for binary, mapping in (("vmlinux", Map(start, 1 << 24, start, "[kernel.kallsyms]_stext", -1)),
                                ("small.ko", Map(start, 1 << 14, 0, "[small]", -1))):
            moved = self.write("perf.txt", script([mapping, *shifted(items_of(recording), code, start - code.start)]))
            self.assert_same(ours(self.folder / binary, moved), ours(self.folder / "app", recording))


class Commands(Aarch64Case):
    def test_check_report_and_listing(self):
        compiler, profile = f"{CLANG} {PROBES} {PROTECTED}", self.folder / "app.prof"
        binary, recording = recorded(compiler, True)
        profgen(*words_for(binary, recording), "-o", profile)
        for each in binary, build(f"{compiler} -fprofile-sample-use={profile}"):
            self.assertGreater(json.loads(profgen("check", profile, "--binary", each, "--json").stdout)["applies"], 0.9)
        self.assertIn("x = mix(x + i);", profgen("report", profile, "--binary", binary, "-o", "-").stdout)
        listing = profgen("--binary", binary, "--show-disassembly-only").stdout
        self.assertRegex(listing, r"(?s)<scale>:.*\tcbz\t.*\tret\b")

    def test_memprof(self):
        """clang has no heap profiler for AArch64, so the raw profile is made here: one allocation, in scale."""
        binary = build(f"{CLANG} {LINES} -no-pie -Wl,--build-id=sha1")
        symbols = symbols_of(binary)
        segment = struct.pack("<5Q32s", 1, 0x200000, 0x400000, 0, 20, bytes.fromhex(build_id(binary)))
        record = struct.pack("<QQI140x", 1, 7, 3)
        stack = struct.pack("<5Q", 1, 7, 2, symbols["scale"], symbols["main"])
        first, second, third = HEADER.size, HEADER.size + len(segment), HEADER.size + len(segment) + len(record)
        header = HEADER.pack(int.from_bytes(b"\xffmprofr\x81", "big"), 4, third + len(stack), first, second, third)
        raw = self.write("raw", header + segment + record + stack)
        profgen("memprof", "merge", raw, f"--profiled-binary={binary}", "-o", self.folder / "indexed")
        self.assertIn("AllocCount: 3", canon(self.folder / "indexed"))
        self.assertRegex(profgen("memprof", "show", raw, f"--profiled-binary={binary}").stdout, "(?s)scale.*main")
