"""The writers and readers, against each other and against llvm-profdata."""
import gzip
import json
import random
import re
import resource
import struct
import zlib

from conversion import recorded, words_for
from random_profile import KINDS, random_profile
from support import LINES, PROFDATA, SANITIZED, Case, profgen, run

EXTENDED = [[], ["--compress-all-sections"], ["--use-md5"]]
HEADER = bytes.fromhex("84e4d0b1f4c9 94a853 67")


def encodings(kind):
    return [["--text"], *EXTENDED] + ([] if kind else [["--binary"]])


def text_of(*paths):
    return profgen("merge", "--text", *paths).stdout


def peer_text_of(path):
    return run(PROFDATA, "merge", "--sample", "--text", path).stdout


def peer_summary(path):
    shown = run(PROFDATA, "show", "--sample", "--detailed-summary", path).stdout
    return shown[shown.index("Total functions:"):]


def peer_sections(path):
    shown = run(PROFDATA, "show", "--sample", "--show-sec-info-only", path).stdout
    return re.findall(r"^(\w+) - .*Flags: (.*)$", shown, re.M)


def uleb(*numbers):
    return b"".join(bytes([n]) if n < 128 else bytes([n & 127 | 128]) + uleb(n >> 7) for n in numbers)


def extbinary(*sections):
    """Each section is (type, flags, content)."""
    table, offset = b"", len(HEADER) + 8 + 32 * len(sections)
    for kind, flags, content in sections:
        table += struct.pack("<4Q", kind, flags, offset, len(content))
        offset += len(content)
    return HEADER + struct.pack("<Q", len(sections)) + table + b"".join(content for _, _, content in sections)


NAMES = (2, 0, b"\x01f\0")


class RoundTrips(Case):
    def test_every_format_reads_back_through_both_readers(self):
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        for seed, kind in enumerate(KINDS):
            source = self.write("source", random_profile(seed, **kind))
            for options in encodings(kind):
                with self.subTest(kind=kind, options=options):
                    profgen("merge", source, "-o", ours, *options)
                    run(PROFDATA, "merge", "--sample", source, "-o", theirs, *options)
                    expected = peer_text_of(theirs)
                    for got in text_of(ours), text_of(theirs), peer_text_of(ours):
                        self.assert_same(got, expected)
                    self.assert_same(peer_summary(ours), peer_summary(theirs))
                    if options in EXTENDED:
                        # llvm-profdata forgets to mark hashed names as having unique suffixes.
                        marked = "{fixlenmd5,uniq}" if ".__uniq." in source.read_text() else "{fixlenmd5}"
                        self.assertEqual(peer_sections(ours), [(name, flags.replace("{fixlenmd5}", marked))
                                                               for name, flags in peer_sections(theirs)])
                    else:
                        self.assertEqual(ours.read_bytes(), theirs.read_bytes())

    def test_the_offset_table_leads_a_compiler_to_its_function(self):
        program = self.write("a.c", "int wanted(int x) { return x + 1; }\n")
        for header in "wanted", "[wanted]":
            others = random_profile(1, contexts="[" in header)
            source = self.write("source", f"{others}{header}:900:41\n 0: 41\n")
            for options in EXTENDED:
                profgen("merge", source, "-o", self.folder / "a.prof", *options)
                code = run("clang-22", "-O1", "-g", f"-fprofile-sample-use={self.folder}/a.prof", "-S", "-emit-llvm",
                           program, "-o", "-").stdout
                self.assertRegex(code, r'"function_entry_count", i64 4[12]\b')

    def test_the_order_of_the_input_does_not_show(self):
        for kind in KINDS:
            functions = re.split(r"(?m)^(?=\S)", random_profile(3, **kind))
            files = [self.write(str(step), "".join(functions[::step])) for step in (1, -1)]
            self.assertEqual(*(profgen("merge", file, "-o", "-", text=False).stdout for file in files))

    def test_awkward_names_survive(self):
        for text in ("[a::b<c d>:3.1 @ e.f:1:2 @ ns::g(int, x::y)]:9:1\n 1: 9 a::b<c d>:7 -[Obj at:with:]:2\n",
                     "a:1 b:9:1\n 1: 2 3x:2\n 2.3: 4th::f<1, 2> g:7\n  0: 7\n", "adcg:1:1\n"):
            profgen("merge", self.write("a.txt", text), "-o", self.folder / "a.prof")
            self.assertEqual(text_of(self.folder / "a.prof"), text)

    def test_the_text_of_md5_names_reads_back_as_md5(self):
        first, second = self.folder / "first", self.folder / "second"
        profgen("merge", "--use-md5", self.write("source", random_profile(4)), "-o", first)
        profgen("merge", self.write("numbers", text_of(first)), "-o", second)
        self.assert_same(text_of(second), text_of(first))
        self.assertIn(("NameTableSection", "{fixlenmd5}"), peer_sections(second))

    def test_text_may_be_untidy_or_compressed(self):
        untidy = "\ufeff# note\r\nf:9:1\r\n 2: 4 g:1 \r\n\r\n  # note\r\n 1: 2\r\n !Flat\r\nf:1:1\r\n 2: 1 g:2".encode()
        for content in untidy, gzip.compress(untidy):
            self.assertEqual(text_of(self.write("a", content)), "f:10:2\n 1: 2\n 2: 5 g:3\n")
        self.assertEqual(profgen("merge", "--text", "-", input="f:1:0\n").stdout, "f:1:0\n")

    def test_text_that_expands_far_is_measured_and_then_read_whole(self):
        comments = gzip.compress((b"#" * 4095 + b"\n") * 4096)
        self.assertEqual(text_of(self.write("a", gzip.compress(b"f:1:1\n") + comments * 9 + gzip.compress(b" 1: 1\n"))),
                         "f:1:1\n 1: 1\n")

    def test_very_wide_functions_in_any_order(self):
        """Keeping such lists sorted while they grow would take far more than the CPU time that is allowed here."""
        numbers = random.Random(1).sample(range(200000), 200000)
        text = "f:1:1\n 0: 1" + "".join(f" t{n}:1" for n in numbers) + "\n"
        text += "".join(f" {1 + n % 999}.{n // 999}: 1\n 1: g{n}:1\n" for n in numbers)
        cap = None if SANITIZED else lambda: resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
        profgen("merge", "--gcc", self.write("a", text), "-o", self.folder / "b", preexec_fn=cap)
        shown = profgen("show", "--json", "--function=f", self.folder / "b", preexec_fn=cap).stdout
        [function] = json.loads(shown)["selected"]
        lists = function["lines"][1:], function["lines"][0]["calls"], function["inlinees"]
        self.assertEqual([len(items) for items in lists], [200000] * 3)

    def test_other_layouts_of_sections(self):
        source, split = self.write("source", random_profile(5)), self.folder / "split"
        run(PROFDATA, "merge", "--sample", "--split-layout", source, "-o", split)
        self.assert_same(text_of(split), text_of(source))
        old = extbinary((77, 0, b"unknown"), (2, 1 << 32, uleb(1, 2**63)), (32, 0, uleb(1, 0, 5, 0, 0)))
        self.assertEqual(text_of(self.write("old", old)), f"{2**63}:5:1\n")


class Refusals(Case):
    def refused(self, content, *parts):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
            if not SANITIZED:
                resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        self.assert_refused(["show", self.write("bad.prof", content)], "bad.prof", *parts, preexec_fn=cap)

    def test_bad_text(self):
        for content, *parts in [
            ("", "empty"),
            ("4005d0 0x1/0x2/P/-/-/0\n", ":1: not a sample profile"),
            (b"\x7fELF\0", "not a sample profile"),
            (" 1: 2\n", ":1:", "NAME:TOTAL:HEAD"),
            ("f:1:1\ng:1\n", ":2:", "NAME:TOTAL:HEAD"),
            (f"f:1:1\n 1: {2**64}\n", ":2:", "expected a count"),
            ("f:1:1\n x: 1\n", ":2:", "OFFSET"),
            ("f:1:1\n 1: 1 g\n", ":2:", "call targets"),
            ("f:1:1\n !Checksum: 1\n", ":2:", "!CFGChecksum"),
            ("f:1:1\n !CFGChecksum: 1\nf:1:1\n !CFGChecksum: 2\n", ":4:", "two different checksums"),
            ("[f]:1:1\n 1: vtables _ZTV1A:1\n", "vtable"),
            ("f:1:1\n[g]:1:1\n", ":2:", "mixed"),
            ("[f @ g]:1:1\n", "expected a context"),
            ("[f:1:1\n", "bracket"),
            ("[f]:1:1\n 1: g:1\n", "has inlinees"),
        ]:
            with self.subTest(content=content):
                self.refused(content, *parts)

    def test_bad_binary(self):
        self.refused(HEADER[:-1] + b"\x69", "version 105")
        self.refused(b"adcg*22B\0\0\0\0", ".gcda")
        self.refused(extbinary(NAMES, (32, 0, uleb(0, 1, 0, 0, 0))), "byte 2 of the profiles section", "name table")
        self.refused(extbinary(NAMES, (5, 1 << 32, uleb(0, 1, 0))), "has no profile")
        self.refused(extbinary((1, 2 << 32, b"\0"), NAMES, (32, 0, uleb(0, 0, 0, 0, 0))), "context table")
        self.refused(extbinary((2, 1, uleb(3, 4) + b"junk")), "compressed")

    def test_unknown_section_flags(self):
        for section, flags, part in [(2, 19 << 32, "names section has the flag 0x10"),
                                     (4, 4 << 32, "offsets section"), (3, 2 << 32, "symbols section"),
                                     (1, 64 << 32, "summary section has the flag 0x40"),
                                     (32, 4, "profiles section has the common flag 0x4")]:
            self.refused(extbinary((section, flags, uleb(1, 0, 0) + bytes(8))), part)

    def test_a_cut_anywhere_is_noticed(self):
        source = self.write("source", "f:9:1\n 1: 2 g:2\n 2: g:7\n  0: 7\ng:3:2\n 0: 3\n")
        for option in "--binary", "--extbinary", "--gcc":
            whole = profgen("merge", source, option, "-o", "-", text=False).stdout
            for size in [*range(12, len(whole) - 30, 13), *range(len(whole) - 30, len(whole))]:
                self.refused(whole[:size], "cut short")

    def test_limits(self):
        deepest = f"[{'f:1 @ ' * 4095}f]:1:1\n"
        profgen("merge", self.write("deepest", deepest), "--convert-sample-profile-layout=nest", "-o", "/dev/null")
        self.assertEqual(text_of(self.folder / "deepest"), deepest)
        self.refused(f"[{'f:1 @ ' * 10**6}f]:1:1\n", "4096 frames")
        self.refused(extbinary(NAMES, (32, 0, b"\0" + uleb(0, 1, 0, 1, 0, 0) * 10**6)), "4096 frames")
        packed = zlib.compress(bytes(1000))
        self.refused(extbinary((2, 1, uleb(2**40, len(packed)) + packed)), "16 GiB")
        self.refused(extbinary((2, 0, uleb(2**62))), "cut short")
        self.refused(extbinary(NAMES, (32, 0, uleb(0, 0, 0, 2**31))), "cut short")
        self.refused(HEADER + struct.pack("<Q", 2**60), "cut short")
        self.refused(HEADER + struct.pack("<Q", 3) + struct.pack("<4Q", 3, 0, 0, 100) * 3, "overlap")

    def test_a_compressed_profile_beyond_the_limit_is_refused_in_little_memory(self):
        """`refused` allows 1 GiB. The frame is in zstd's format, and each of its blocks repeats a byte 128 Ki times."""
        block = (1 << 20 | 2).to_bytes(3, "little") + b"#"
        frame = bytes.fromhex("28b52ffd 00 38") + block * (5 << 13) + bytes([1, 0, 0])
        self.refused(frame, "once expanded, larger than the limit of 4 GiB")
        self.assert_refused(["show", "-"], "limit of 4 GiB", input=frame.decode(errors="surrogateescape"))

    def test_a_section_that_claims_gigabytes_is_refused_in_little_memory(self):
        packed = zlib.compress(random.Random(1).randbytes(4 << 20), 0)
        self.refused(extbinary((2, 1, uleb(4 << 30, len(packed)) + packed)), "compressed data is damaged")

    def test_a_format_that_cannot_hold_the_profile_leaves_the_output_alone(self):
        output = self.write("out", "earlier")
        for option in "--binary", "--gcc":
            for content, cause in [("[f]:1:1\n", "full contexts"), ("f:1:1\n !CFGChecksum: 1\n", "pseudo-probes"),
                                   ("12345678901234:1:1\n", "MD5")]:
                self.assert_refused(["merge", option, self.write("a", content), "-o", output], cause)
        broken = extbinary((2, 0, b"\x01f\ng\0"), (32, 0, uleb(1, 0, 5, 0, 0)))
        self.assert_refused(["merge", "--text", self.write("a", broken), "-o", output], "line break")
        self.assertEqual(output.read_text(), "earlier")

    def test_a_real_name_that_text_cannot_hold(self):
        source = self.write("odd.c", """
            volatile int sink;
            __attribute__((noinline)) void odd(void) __asm__("a @ b");
            void odd(void) { for (int i = 0; i < 50; i++) sink += i; }
            int main(void) { for (int i = 0; i < 9000; i++) odd(); }""")
        words = [*words_for(*recorded("clang-22 " + LINES, True, source=source)), "-o", "out"]
        self.assert_refused([*words, "--skip-symbolization"], "a @ b")
        self.assert_refused([*words, "--format=text", "--gen-cs-nested-profile=0"], "a @ b", "ext-binary")
        profgen(*words, cwd=self.folder)
        self.assertIn("a @ b", profgen("show", self.folder / "out").stdout)

    def test_fuzz_seeds(self):
        seeds = []
        for seed, kind in enumerate(KINDS):
            source = self.write("source", random_profile(seed, size=0, **kind))
            for options in encodings(kind) + ([] if kind else [["--gcc"], ["--gcc", "--gcov-version=1"]]):
                seeds.append(profgen("merge", source, "-o", "-", *options, text=False).stdout)
        self.replay("profile_fuzz", seeds, 40)
