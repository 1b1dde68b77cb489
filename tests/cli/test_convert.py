"""Conversions give llvm-profgen's profiles, whatever the way in and the number of threads."""
import itertools
import re

import shapes
from conversion import RAW, by_lines, by_probes, items_of, ours, recorded, theirs, words_for
from recordings import script
from support import LINES, PEER, PROFDATA, TESTS, Case, profgen, run, scratch, simulate

KINDS = list(itertools.product([by_lines, by_probes], [False, True]))


class Parity(Case):
    def compare(self, case, *option_lists):
        for options in option_lists:
            with self.subTest(options=options):
                self.assert_same(ours(*case, *options), theirs(*case, *options))

    def test_flat(self):
        gcc = recorded("gcc -O2 -g -no-pie")
        for case in by_lines(), by_probes(), gcc:
            self.compare(case, [], ["--update-total-samples"], ["--fill-zero-for-all-funcs"],
                         ["--trim-cold-profile", "--profile-summary-cold-count=30000"])

    def test_density(self):
        for case in by_lines(), by_probes(True):
            shown = [re.search("Functions with.*", tool(*case, "--show-density"))[0] for tool in (ours, theirs)]
            self.assert_same(*shown)

    def test_contexts(self):
        for case in by_lines(True), by_probes(True):
            self.compare(case, [], RAW, ["--ignore-stack-samples"], ["--use-dwarf-correlation"],
                         [*RAW, "--compress-recursion=0"], [*RAW, "--csprof-max-context-depth=2"],
                         [*RAW, "--infer-missing-frames=0"], [*RAW, "--trim-cold-profile"],
                         ["--sample-profile-inline-limit-max=120"], ["--generate-merged-base-profiles"])

    def test_counters(self):
        for make, stacks in KINDS:
            self.compare(make(stacks), *(["--skip-symbolization", option] for option in (
                "--use-offset", "--use-offset=0", "--use-first-loadable-segment-as-base")))

    def test_counters_with_addresses_in_the_plt(self):
        binary, recording = recorded("clang-22 -O2 -g -no-pie")
        stub, = re.findall(r"(?m)^0*(\w+) <printf@plt>:", run("objdump", "-d", binary).stdout)
        entry, = re.findall(r"(?m)^0*(\w+) T fib$", run("nm", binary).stdout)
        count, *rest = ours(binary, recording, "--skip-symbolization", "--use-offset=0").splitlines()
        ranges, branches = [f"{stub}-{stub}:5", *rest[:int(count)]], rest[int(count) + 1:]
        branches += [f"{entry}->{stub}:7", f"{stub}->{entry}:9"]
        counters = self.write("counters", "\n".join([str(len(ranges)), *ranges, str(len(branches)), *branches, ""]))
        self.compare((binary, None), [f"--unsymbolized-profile={counters}", "--use-offset=0"])

    def test_zeros_for_all_functions_need_no_counts(self):
        counters = self.write("counters", "0\n0\n")
        self.compare((by_lines()[0], None), [f"--unsymbolized-profile={counters}", "--fill-zero-for-all-funcs"])
        self.assert_refused(words_for(by_lines()[0], None, f"--unsymbolized-profile={counters}"), "would be empty")

    def test_binary_formats(self):
        formats = [["--format=extbinary"], ["--use-md5"], ["--populate-profile-symbol-list"]]
        for (make, stacks), options in [*itertools.product(KINDS, formats), (KINDS[0], ["--format=binary"])]:
            with self.subTest(kind=make.__name__, stacks=stacks, options=options):
                words = words_for(*make(stacks), *options)
                profgen(*words, "-o", self.folder / "ours")
                run(PEER, *words, "-o", self.folder / "theirs")
                shown = ["--show-prof-sym-list"] * ("symbol" in options[0])
                self.assert_same(*(run(PROFDATA, "merge", "--sample", "--text", self.folder / name).stdout +
                                   "".join(sorted(run(PROFDATA, "show", "--sample", *shown, self.folder / name)
                                                  .stdout.splitlines())) for name in ("ours", "theirs")))

    def test_shared_library(self):
        library = self.folder / "libsmall.so"
        run("clang-22", *LINES.split(), "-fPIC", "-shared", "-Dmain=work", TESTS / "corpus/small.c", "-o", library)
        main = self.write("main.c", "int work(int, char **); int main(int c, char **v) { return work(c, v); }")
        run("gcc", main, library, "-o", self.folder / "app")
        self.compare((library, simulate(self.folder / "app", "period=503,stacks=1") / "perf.txt"), [], RAW)

    def test_initialisers_of_globals_are_left_out(self):
        source = self.write("globals.cpp", """
            static volatile int cell;
            __attribute__((noinline)) int step(int x) { return cell += x; }
            __attribute__((always_inline)) inline int loop() { for (int i = 0; i < 9999; i++) step(1); return 1; }
            int sum = loop();
            int main() { return 0; }""")
        case = recorded("clang++-22 " + LINES.replace("-O2", "-O0"), source=source)
        self.compare(case, [])
        self.assertIn("__cxx_global_var_init", run("nm", case[0]).stdout)
        self.assertNotRegex(ours(*case), "(?m)^__cxx_global_var_init")

    def test_existing_profile(self):
        for make, options in itertools.product([by_lines, by_probes], [[], ["--trim-cold-profile"]]):
            binary, recording = make(True)
            raw = self.write(make.__name__, ours(binary, recording, *RAW, "--csprof-merge-cold-context=0"))
            self.compare((binary, None), [f"--llvm-sample-profile={raw}", *options])

    def test_listing(self):
        """Mnemonics are capstone's, so only addresses, places and probes are compared."""
        def facts(text):
            kept = [line for line in text.splitlines() if line and not line.startswith("Disassembly")]
            return "\n".join(re.sub(r"^( *[0-9a-f]+:)\t.*?(\S+:[\d.]+( @ .*)?)?$", r"\1 \2", line) for line in kept)
        for make, options in (by_lines, []), (by_probes, ["--show-pseudo-probe"]):
            words = [make()[0], None, "--show-disassembly-only", "--show-source-locations", *options,
                     "--disassemble-functions=scale,dispatch"]
            self.assert_same(facts(ours(*words)), facts(theirs(*words)))
            self.assertIn("\tpushq\t%rbp", ours(*words))


class Invariance(Case):
    def test_parts_equal_the_whole(self):
        """As recordings, and as the counters of each."""
        for make, stacks in KINDS:
            binary, recording = make(stacks)
            items = items_of(recording)
            parts = [self.write(f"{i}.txt", script(shapes.mappings(items) + shapes.samples(items)[i::3]))
                     for i in range(3)]
            whole = ours(binary, recording)
            self.assert_same(ours(binary, None, *(f"--perfscript={part}" for part in parts)), whole)
            counters = [self.write(f"{part.stem}.up", ours(binary, part, "--skip-symbolization")) for part in parts]
            self.assert_same(ours(binary, None, *(f"--unsymbolized-profile={part}" for part in counters)), whole)

    def test_repeat_counts(self):
        binary, recording = by_lines()
        items = items_of(recording)
        head, samples = script(shapes.mappings(items)), [script([sample]) for sample in shapes.samples(items)[-200:]]
        counted = self.write("counted", head + b"".join(b"3\n" + sample for sample in samples))
        self.assert_same(ours(binary, counted), ours(binary, self.write("repeated", head + b"".join(3 * samples))))

    def test_counts_saturate(self):
        binary, recording = by_lines()
        items = items_of(recording)
        huge = script(shapes.mappings(items)) + b"".join(
            b"%d\n" % 2**63 + script([sample]) for sample in shapes.samples(items)[-50:])
        self.assertRegex(ours(binary, self.write("huge", huge)), rf"(?m)^main:{2**64 - 1}:")

    def test_counters_need_no_debug_information(self):
        for make, stacks in KINDS:
            binary, recording = make(stacks)
            bare = scratch() / "app"
            run("objcopy", "--strip-debug", binary, bare)
            counters = self.write("counters", ours(bare, recording, "--skip-symbolization"))
            self.assert_same(ours(binary, None, f"--unsymbolized-profile={counters}"), ours(binary, recording))


class WhereThePeerIsWrong(Case):
    def test_calls_from_libraries_are_not_charged_to_dropped_code(self):
        source = self.write("dead.c", "int unused(int x) { return x * 3; }\n" + (TESTS / "corpus/small.c").read_text())
        case = recorded("gcc -O1 -g -ffunction-sections -Wl,--gc-sections", source=source)
        phantom = re.search(r"(?m)^unused:0:0\n.* compare:\d+(?: main:1)?\n", theirs(*case))
        self.assert_same(ours(*case), theirs(*case).replace(phantom[0], ""))

    def test_a_context_that_is_both_inlined_and_called_counts_as_inlined(self):
        """llvm-profgen goes by whichever of the two it meets first."""
        source = self.write("both.c", """
            volatile int cell;
            int step(int x) { for (int i = 0; i < 9; i++) cell += x & i; return cell; }
            int (*volatile pointer)(int) = step;
            int main(void) { for (int i = 0; i < 9999; i++) { [[clang::always_inline]] step(i); pointer(i); } }""")
        case = recorded("clang-22 -std=c23 -O1 -g -fno-omit-frame-pointer", True, source=source)
        self.assertRegex(ours(*case, *RAW), r"(?m)^\[main:0 @ step\]:\d+:[1-9]\d*\n( \d.*\n)+ !Attributes: 1\n")

    def test_a_probe_without_a_descriptor_is_reported(self):
        binary, recording = by_probes(True)
        image = binary.read_bytes()
        at = image.index(b"\x03fib") - 16
        damaged = self.write("app", image[:at] + bytes(8) + image[at + 8:])
        done = profgen(*words_for(damaged, recording), "--format=text", "-o", "-")
        self.assertRegex(done.stderr, r"warning: \d+ probes of .* have no descriptor")
        self.assertRegex(done.stdout, r"(?m)^main:[1-9]")
        self.assertNotRegex(done.stdout, r"(?m)(^|: )fib:\d+(:\d+)?$")
