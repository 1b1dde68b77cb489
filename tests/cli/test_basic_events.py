"""Profiles from samples that have only an address."""
import json
import random
import re

from conversion import by_lines, by_probes, items_of, ours, words_for
from perfdata import CALLCHAIN, IDENTIFIER, IP, PERIOD, TID, TIME, Event, Writer
from recordings import Map, Sample, event_line, script
from suites import suite
from support import AARCH64, LINES, ROOT, Case, build, need, profgen, run, simulate

FLAG = "--basic-events"
CLOCK = Event("cpu-clock:u", IP | TID | TIME | PERIOD | CALLCHAIN, 0)
INDIRECT = """volatile int sink;
#define WORK _Pragma("unroll") for (int i = 0; i < 50; i++) sink = sink * 3 + i;
void often(void) { WORK }
void seldom(void) { WORK }
void (*volatile table[])(void) = {often, often, seldom, often};
int main(void) { for (int i = 0; i < 5000000; i++) table[i % 4](); }
"""
NEVER_FAILS = """volatile int sink, failed;
__attribute__((noinline)) void report_failure(void) { sink = 0; }
int main(void) {
    for (int round = 0; round < 20000; round++) {
        _Pragma("unroll") for (int i = 0; i < 60; i++) {
            if (__builtin_expect(failed, 0)) report_failure();
            sink = sink * 3 + i;
        }
    }
}
"""


def instruction_samples(binary, recording, count):
    """The mappings, and samples of instructions that were drawn evenly from the ranges of a simulated recording."""
    rng, items = random.Random(1), items_of(recording)
    mappings = [item for item in items if isinstance(item, Map)]
    own = next(item for item in mappings if item.path == str(binary))
    headers = re.search(r"LOAD +(\S+) (\S+) .* R E", run("llvm-readelf-22", "-lW", binary).stdout)
    bias = own.start - own.offset + int(headers[1], 16) - int(headers[2], 16)
    code = [int(at, 16) + bias for at in re.findall(r"(?m)^ +(\w+):", run("llvm-objdump-22", "-d", binary).stdout)]
    index = {address: number for number, address in enumerate(code)}
    ran = [address for item in items if isinstance(item, Sample)
           for (end, _), (_, start) in zip(item.branches, item.branches[1:]) if start in index and end in index
           for address in code[index[start]:index[end] + 1]]
    return mappings, rng.choices(ran, k=count)


def text_of(mappings, addresses, layout=" {0:16x}\n"):
    return "".join(map(event_line, mappings)) + "".join(map(layout.format, addresses))


class AddressCase(Case):
    def record(self, *command):
        run("perf", "record", "-q", "-g", "-e", "cpu-clock:u", "-c", 100003, "-o", "perf.data", *command,
            cwd=self.folder)
        return self.folder / "perf.data"

    def similarity(self, first, second):
        files = [self.write(name, text) for name, text in (("first", first), ("second", second))]
        return float(re.search(r"Similarity: +([\d.]+)", profgen("overlap", *files).stdout)[1])


class Inference(AddressCase):
    def test_the_profile_comes_close_to_that_of_the_branches(self):
        need("qemu-aarch64", "aarch64-linux-gnu-gcc")
        arm = build(f"clang-22 {AARCH64} {LINES}")
        for binary, recording in by_lines(), by_probes(), (arm, simulate(arm, "period=503") / "perf.txt"):
            with self.subTest(binary=binary):
                text = self.write("addresses.txt", text_of(*instruction_samples(binary, recording, 20000)))
                self.assertGreater(self.similarity(ours(binary, text, FLAG), ours(binary, recording)), 93)

    def test_entry_counts_are_in_proportion(self):
        binary, recording = by_lines()
        text = self.write("addresses.txt", text_of(*instruction_samples(binary, recording, 20000)))
        shares = []
        for profile in ours(binary, text, FLAG), ours(binary, recording):
            heads = {name: int(head) for name, head in re.findall(r"(?m)^(\S+):\d+:(\d+)$", profile)}
            shares.append({name: head / sum(heads.values()) for name, head in heads.items()})
        self.assertGreater(len([share for share in shares[1].values() if share > 0.02]), 1)
        self.assertLess(sum(abs(shares[0].get(name, 0) - share) for name, share in shares[1].items()), 0.15)

    def test_many_calls_that_never_ran_give_their_callee_no_count(self):
        binary = build(f"clang-22 {LINES}", self.write("never_fails.c", NEVER_FAILS))
        samples = instruction_samples(binary, simulate(binary) / "perf.txt", 2000)
        profile = ours(binary, self.write("addresses.txt", text_of(*samples)), FLAG)
        self.assertRegex(profile, r"(?m)^main:[1-9]")
        self.assertNotRegex(profile, r"report_failure:[1-9]")

    @suite("live")
    def test_call_stacks_give_the_targets_of_indirect_calls(self):
        binary = build(f"clang-22 {LINES} -mno-omit-leaf-frame-pointer", self.write("indirect.c", INDIRECT))
        profile = ours(binary, self.record(binary), FLAG)
        often, seldom = map(int, re.search(r"\d+: \d+ often:(\d+) seldom:(\d+)", profile).groups())
        self.assertAlmostEqual(often / seldom, 3, delta=1.5)
        self.assertNotIn("[", profile)

    @suite("live")
    def test_a_real_recording(self):
        binary = build(f"clang-22 {LINES}", ROOT / "examples/words.c")
        profile = ours(binary, self.record(binary, 300), FLAG)
        from_text = set()
        self.assertGreater(self.similarity(profile, ours(binary, simulate(binary, "period=503", "9") / "perf.txt")), 40)
        for fields in [], ["-F", "ip"], ["-F", "pid,ip,time"], ["-F", "+srcline"]:
            text = run("perf", "script", "--show-mmap-events", "-G", *fields, cwd=self.folder).stdout
            from_text.add(ours(binary, self.write("perf.txt", text), FLAG))
        self.assertEqual(len(from_text), 1)
        self.assertGreater(self.similarity(from_text.pop(), profile), 85)
        for name, compiler in ("extbinary", "clang-22 -g -fprofile-sample-use"), ("gcc", "gcc -g -fauto-profile"):
            profgen("--binary", binary, "--perfdata=perf.data", FLAG, f"--format={name}", "-o", name, cwd=self.folder)
            run(*f"{compiler}={name} -O2 -c".split(), ROOT / "examples/words.c", cwd=self.folder)
        self.assertRegex(profgen("--binary", binary, "--perfdata=perf.data", FLAG, "--format=bolt", "-o", "-",
                                 cwd=self.folder).stdout, r"(?m)^T \w+ \w+ \w{4} \d+$")


class Inputs(AddressCase):
    def setUp(self):
        super().setUp()
        self.binary, self.recording = by_lines()
        self.mappings, self.addresses = instruction_samples(self.binary, self.recording, 40000)
        self.text = self.write("addresses.txt", text_of(self.mappings, self.addresses))
        self.want = ours(self.binary, self.text, FLAG, "--threads=1")

    def test_each_form_gives_the_same_profile(self):
        samples = [Sample(((0, address),)) for address in self.addresses]
        writer = Writer(*(Event(name, CLOCK.fields | IDENTIFIER, 0) for name in ("page-faults", CLOCK.name)))
        plain = text_of(self.mappings, self.addresses)
        forms = [text_of(self.mappings, self.addresses, layout) for layout in (
            "   4242 {0:16x}\n", "   4242  12.345678: {0:16x}\n", "\n\t{0:16x}\n\n",
            "             app    4242 [001] 1.000001:     250000 cpu-clock:u: {0:16x} main+0x4 (/opt/app)\n")]
        forms += ["\ufeff" + plain.replace("\n", "\r\n"), plain.rstrip(), script(self.mappings + samples),
                  Writer(CLOCK).file(Writer(CLOCK).records(self.mappings + samples))]
        for number, form in enumerate(forms):
            with self.subTest(form=number):
                self.assert_same(ours(self.binary, self.write("form", form), "--ba", "--threads=4", "--strict"),
                                 self.want)
        two = writer.file(writer.records(self.mappings + [each._replace(event=1) for each in samples] + samples[:500]))
        self.assert_same(ours(self.binary, self.write("form", two), FLAG, "--event=cpu-clock"), self.want)
        self.replay("perf_script_fuzz", [form[:1300].encode() for form in forms[:4]])

    def test_counters_give_the_same_profile(self):
        profgen(*words_for(self.binary, self.text, FLAG), "--skip-symbolization", "-o", self.folder / "counters")
        self.assert_same(ours(self.binary, None, "--up", self.folder / "counters"), self.want)

    def test_every_sample_is_accounted_for(self):
        text = self.write("more.txt", text_of(self.mappings, self.addresses + [0x7f0000000000] * 7))
        self.assert_same(ours(self.binary, text, FLAG, "--stats", self.folder / "stats"), self.want)
        stats = json.loads((self.folder / "stats").read_text())
        profile = stats["profiles"][0]
        self.assertEqual(stats["samples_read"], 40007)
        self.assertEqual(profile["samples_used"] + profile["samples_dropped"]["outside_binary"], 40007)
        self.assertGreater(profile["samples_used"], 39000)

    def test_warnings(self):
        for addresses, cause in ((self.addresses[:30], "is thin"), ([at + 1 for at in self.addresses], "rebuilt")):
            text = self.write("doubtful.txt", text_of(self.mappings, addresses))
            self.assert_refused([*words_for(self.binary, text, FLAG), "--strict"], cause)

    def test_errors(self):
        self.assert_refused(words_for(self.binary, self.text), FLAG, "profgen record")
        self.assert_refused(words_for(self.binary, self.write("none.txt", text_of(self.mappings, [])), FLAG),
                            "no samples with an address")
        offsets = text_of(self.mappings, [address & 0xfff for address in self.addresses], "\n\t{0:16x}\n\n")
        self.assert_refused(words_for(self.binary, self.write("offsets.txt", offsets), FLAG), "perf script -G")
