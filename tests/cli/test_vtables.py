"""Vtable counts, from constructed recordings of data accesses."""
import json
import random
import re

from conversion import items_of, ours, theirs, words_for
from perfdata import ADDR, IP, PERIOD, TID, TIME, Event, Writer
from recordings import Map, Sample, event_line
from support import LINES, PEER, PROBES, PROFDATA, TESTS, Case, build, profgen, run, simulate
from test_aarch64 import symbols_of

SHAPES = TESTS / "fixtures/shapes.cpp"
LOADS = Event("mem_inst_retired.all_loads:upp", IP | TID | TIME | ADDR | PERIOD, 0)
KEEP = "--extbinary-write-vtable-type-prof"
PROFILE = "f:30:1\n 1: 10 g:4\n 1: vtables _ZTV1A:3 _ZTV1B:1 \n 2: h:20\n  1: 20\n  1: vtables _ZTV1A:5 \n" \
          " 2: vtables _ZTV1C:2 \n"


def accesses(binary, recording):
    """The mappings, and loads of the virtual calls in `total` from the two vtables and from other data."""
    rng = random.Random(3)
    code = next(item for item in items_of(recording) if isinstance(item, Map) and item.path == str(binary))
    segments = [[int(word, 16) for word in words] + ["E" in flags] for *words, flags in re.findall(
        r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) (...)", run("llvm-readelf-22", "-lW", binary).stdout)]
    bias = next(code.start - code.offset + offset - address for offset, address, _, is_code in segments if is_code)
    mappings = [Map(bias + address & ~0xfff, (size + (address & 0xfff) + 0xfff) & ~0xfff, offset & ~0xfff, str(binary),
                    executable=is_code) for offset, address, size, is_code in segments[:3]]
    symbols = symbols_of(binary)
    listing = run("llvm-objdump-22", "--disassemble-symbols=_Z5totalPKPK5Shapei", binary).stdout
    calls = [int(at, 16) for at in re.findall(r"(?m)^ +(\w+):.*callq\s+\*", listing)]
    data = [symbols["_ZTV6Square"] + 32] * 3 + [symbols["_ZTV6Circle"] + 32, symbols["_ZTI6Circle"], 1 << 40]
    return mappings, [Sample(((0, bias + rng.choice(calls)),), data=bias + rng.choice(data)) for _ in range(300)]


def dump(mappings, samples):
    """As perf report -D prints them."""
    lines = [f"\n0x1c8 [0x70]: event: 10\n.\n. ... raw event: size 112 bytes\n.  0000:  0a 00 00 00  ....\n\n"
             f"11 0x1c8 [0x70]: {event_line(item)}" for item in mappings]
    lines += [f"\n12 0x87b0 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): {item.pid}/{item.pid}: {item.branches[0][1]:#x} "
              f"period: 233 addr: {item.data:#x}\n ... thread: app:{item.pid}\n ...... dso: app\n" for item in samples]
    return "".join(lines) + "\nAggregated stats:\n           TOTAL events:        303\n"


class Conversion(Case):
    def prepare(self, flags=""):
        self.binary = build(f"clang++-22 {LINES} {flags}", SHAPES)
        self.recording = simulate(self.binary, "period=101") / "perf.txt"
        self.mappings, self.samples = accesses(self.binary, self.recording)
        return self.option(dump(self.mappings, self.samples))

    def option(self, content):
        return f"--data-access-perftrace={self.write(f'accesses-{hash(content)}', content)}"

    def test_each_input_gives_the_peers_profile(self):
        for flags in "-no-pie", "-pie":
            with self.subTest(flags=flags):
                option = self.prepare(flags)
                want = theirs(self.binary, self.recording, option)
                self.assertEqual(len(re.findall(r"vtables _ZTV6Circle:\d+ _ZTV6Square:\d+ \n", want)), 2)
                writer = Writer(LOADS)
                data = writer.file(writer.records(self.mappings + self.samples))
                printed = run("perf", "report", "-D", "-i", self.write("perf.data", data)).stdout
                only_data = dump([item for item in self.mappings if not item.executable], self.samples)
                for content in dump(self.mappings, self.samples).replace("\n", "\r\n"), data, printed, only_data:
                    self.assert_same(ours(self.binary, self.recording, self.option(content)), want)

    def test_ext_binary_is_the_peers_too(self):
        option = self.prepare()
        words = words_for(self.binary, self.recording, option)
        run(PEER, *words, KEEP, "-o", self.folder / "theirs")
        profgen(*words, "-o", self.folder / "ours")
        want = run(PROFDATA, "merge", "--sample", "--text", self.folder / "theirs").stdout
        self.assertIn("vtables", want)
        self.assert_same(run(PROFDATA, "merge", "--sample", "--text", self.folder / "ours").stdout, want)
        self.assert_same(profgen("merge", "--text", self.folder / "theirs").stdout, want)
        run("clang++-22", *LINES.split(), f"-fprofile-sample-use={self.folder}/ours", SHAPES, "-o", self.folder / "app")

    def test_the_accesses_may_be_of_another_run(self):
        option = self.prepare("-pie")
        want = ours(self.binary, self.recording, option)
        shift = 0x7000000
        moved = dump([item._replace(start=item.start + shift) for item in self.mappings],
                     [Sample(((0, item.branches[0][1] + shift),), data=item.data + shift) for item in self.samples])
        self.assert_same(ours(self.binary, self.recording, self.option(moved)), want)
        profgen(*words_for(self.binary, self.recording), "--skip-symbolization", "-o", self.folder / "counters")
        self.assert_same(ours(self.binary, None, "--up", self.folder / "counters", self.option(moved)), want)
        self.replay("perf_script_fuzz", [moved[:1301].encode()])

    def test_refusals(self):
        option = self.prepare()
        words = words_for(self.binary, self.recording)
        plain = Writer().file(Writer().records(self.mappings + self.samples))
        self.assert_refused([*words, self.option(plain)], "no data addresses")
        self.assert_refused([*words, self.option(dump(self.mappings, []))], "no samples of data accesses")
        elsewhere = dump(self.mappings, [item._replace(data=8) for item in self.samples])
        self.assert_refused([*words, self.option(elsewhere), "--strict"], "none of the 300 samples")
        self.assert_refused([*words, option, "--format=gcc"], "can hold them")
        with_stacks = simulate(self.binary, "period=101,stacks=1") / "perf.txt"
        self.assert_refused(words_for(self.binary, with_stacks, option), "with contexts", "--ignore-stack-samples")
        probed = build(f"clang++-22 {PROBES}", SHAPES)
        self.assert_refused(words_for(probed, simulate(probed) / "perf.txt", option), "by probes")


class Profiles(Case):
    def test_they_survive_each_format_that_can_hold_them(self):
        text = self.write("text", PROFILE)
        self.assert_same(run(PROFDATA, "merge", "--sample", "--text", text).stdout, PROFILE)
        for options in [], ["--compress-all-sections"], [KEEP]:
            profgen("merge", text, *options, "-o", self.folder / "binary")
            self.assert_same(profgen("merge", "--text", self.folder / "binary").stdout, PROFILE)
            self.assert_same(run(PROFDATA, "merge", "--sample", "--text", self.folder / "binary").stdout, PROFILE)
        self.replay("profile_fuzz", [PROFILE.encode(), (self.folder / "binary").read_bytes()])
        for option in "--binary", "--gcc":
            self.assert_refused(["merge", option, text, "-o", "out"], "cannot hold vtable counts")

    def test_a_merge_adds_them_up(self):
        other = self.write("other", "f:1:0\n 1: 1\n 1: vtables _ZTV1B:10 _ZTV1Z:1\n")
        merged = profgen("merge", "--text", f"--weighted-input=2,{self.write('text', PROFILE)}", *[other] * 40).stdout
        self.assertIn(" 1: vtables _ZTV1A:6 _ZTV1B:402 _ZTV1Z:40 \n", merged)
        flat = profgen("merge", "--text", "--convert-sample-profile-layout=flat", self.folder / "text").stdout
        self.assertIn("h:20:20\n 1: 20\n 1: vtables _ZTV1A:5 \n", flat)

    def test_none_is_lost_or_doubled_for_its_location(self):
        """LLVM's text drops those of a location without a line, and repeats those of one with an inlinee too."""
        text = "f:3:0\n 1: 1\n 1: vtables _ZTV1A:1 \n 1: g:2\n  1: 2\n 7: vtables _ZTV1B:2 \n"
        self.assert_same(profgen("merge", "--text", self.write("text", text)).stdout, text)

    def test_show(self):
        text = self.write("text", PROFILE)
        self.assertIn("vtable counts", profgen("show", text).stdout)
        self.assertRegex(profgen("show", text, "--function=f").stdout, r"\n  1 +3  reads vtable for A\n")
        shown = json.loads(profgen("show", text, "--function=f", "--json").stdout)["selected"][0]["vtables"]
        self.assertEqual([(row["line"], row["name"], row["samples"]) for row in shown],
                         [(1, "_ZTV1A", 3), (1, "_ZTV1B", 1), (2, "_ZTV1C", 2)])
