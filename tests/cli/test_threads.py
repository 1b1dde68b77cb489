"""Every threaded path gives the same bytes at any thread count. CI runs this under ThreadSanitizer too."""
import json
import math
import os

import large_debug
from conversion import by_lines, by_probes, recorded, words_for
from random_profile import random_profile
from support import PROFDATA, TESTS, Case, profgen, run


class Threads(Case):
    def same_for_all(self, *words, **options):
        outputs = {profgen(*words, f"--threads={n}", "-o", "-", text=False, **options).stdout for n in (1, 2, 7)}
        self.assertEqual(len(outputs), 1)
        return outputs.pop()

    def test_conversions(self):
        for binary, text in by_lines(), by_lines(True), by_probes(), by_probes(True):
            want = self.same_for_all(*words_for(binary, text))
            self.assertEqual(self.same_for_all(*words_for(binary, text.with_suffix(".data"))), want)
            self.assertEqual(self.same_for_all(*words_for(binary, "-"), input=text.read_bytes()), want)

    def test_the_default_follows_the_input_and_an_option_is_obeyed(self):
        binary, text = by_lines()
        short = self.write("short", "".join(text.read_text().splitlines(keepends=True)[:200]))

        def threads(*options):
            profgen(*words_for(binary, short), *options, "-o", self.folder / "out", f"--stats={self.folder}/stats")
            return json.loads((self.folder / "stats").read_text())["threads"]

        self.assertEqual(math.isqrt((binary.stat().st_size + short.stat().st_size) >> 20), 0)
        self.assertEqual(threads(), 1)
        self.assertEqual(threads(f"--threads={min(os.cpu_count() + 1, 256)}"), min(os.cpu_count() + 1, 256))

    def test_many_units(self):
        for number in range(6):
            run("gcc", "-O2", "-g", "-gz", "-c", self.write(f"{number}.c", f"int f{number}(int x) {{ return x; }}"),
                cwd=self.folder)
        compiler = f"g++ -O2 -g -gz -fno-omit-frame-pointer {' '.join(map(str, self.folder.glob('*.o')))}"
        case = recorded(compiler, True, source=TESTS / "fixtures/convert/words.cpp")
        self.same_for_all(*words_for(*case))
        self.same_for_all(*words_for(*case), "--ignore-stack-samples", "--fill-zero-for-all-funcs")

    def test_a_large_compressed_section(self):
        binary, recording = large_debug.program("padding", "program", "padding")
        for form in "zlib", "zstd":
            self.same_for_all(*words_for(large_debug.compressed(binary, form), recording))

    def test_a_large_profile_is_written_as_the_peer_reads_it(self):
        """It is large enough for the names to be sorted, and the sections encoded and compressed, in many pieces."""
        for contexts in False, True:
            source = self.write("source", random_profile(1, contexts=contexts, size=1500))
            text = self.same_for_all("merge", source, "--text")
            packed = self.write("packed", self.same_for_all("merge", source, "--compress-all-sections"))
            self.assert_same(text, run(PROFDATA, "merge", "--sample", "--text", packed, text=False).stdout)

    def test_merge(self):
        profile = self.write("one.prof", self.same_for_all(*words_for(*by_probes(True))))
        self.same_for_all("merge", *20 * [profile])
