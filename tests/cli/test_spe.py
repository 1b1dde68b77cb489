"""Recordings of Arm's Statistical Profiling Extension. All are simulated or constructed."""
import json
import random
import re
import struct

from conversion import ours, words_for
from perfdata import CPU, IP, TID, TIME, Event, Writer, compressed, record, words
from recordings import NOT_TAKEN, Map, Sample
from support import AARCH64, LINES, PROBES, build, need, profgen, run, simulate
from test_aarch64 import CLANG, Aarch64Case, symbols_of

FLAG = "--spe-branch-profile"
COUNTERS = ["--skip-symbolization", "--use-offset=0"]
INFO = record(70, words(4, 8, 1))
JITTER = 1 << 16
SPE = Event("arm_spe_0/branch_filter=1,jitter=1/", IP | TID | TIME | CPU, 0, size=136, pmu=8, configs=(JITTER,))
WRITER = Writer(SPE, machine="aarch64")
START = 0x400000
PROGRAM = """.globl _start
_start: nop
    cbz x0, out
    nop
    bl leaf
out: ret
leaf: nop
    ret
"""


def packet(header, payload):
    return bytes([header]) + payload.to_bytes(1 << (header >> 4 & 3), "little")


def branch(source, target, taken=True, conditional=False, previous=0, thread=None, ticks=0, retired=True):
    packets = [packet(0xb0, source | 1 << 63), bytes(3), packet(0x65, thread) if thread else b"",
               packet(0x4a, conditional), packet(0x52, 2 * retired | 64 * (not taken)), packet(0x98, 17),
               b"\x21" + packet(0x9a, 5), packet(0xb1, target | 1 << 63) if target else b"",
               packet(0xb4, previous | 1 << 63) if previous else b""]
    return b"".join(packets) + (packet(0x71, ticks) if ticks else b"\x01")


def copies(stream, sizes=(1 << 20,), buffer=0, thread=4242, processor=-1):
    """As perf copies a buffer into the file: in pieces of these sizes in turn, each padded to whole words."""
    records, at = [], 0
    while at < len(stream):
        part = stream[at:at + sizes[len(records) % len(sizes)]]
        padded = part + bytes(-len(part) % 8)
        owner = struct.pack("<Iii4x", buffer, thread, processor)
        records.append(record(71, words(len(padded), at, 0) + owner) + padded)
        at += len(part)
    return records


def switch_in(process, processor, time):
    return record(14, struct.pack("<ii", process, process) + words(time, processor))


class SpeCase(Aarch64Case):
    def setUp(self):
        super().setUp()
        self.binary = build(f"{CLANG} -fuse-ld=lld -nostdlib -static -Wl,-Ttext={START:#x}", self.write("a.s", PROGRAM))
        self.assertEqual(symbols_of(self.binary)["leaf"], START + 0x14)
        offset = int(re.search(r"LOAD +(0x\w+) 0x0*400000", run("readelf", "-lW", self.binary).stdout)[1], 16)
        self.mapping = Map(START, 4096, offset, str(self.binary), 4242)

    def data(self, *records, form=WRITER.file):
        return self.write("perf.data", form(WRITER.records([INFO, self.mapping, *records])))

    def counters(self, recording, *options):
        """The ranges and branches, with addresses counted from the program's start."""
        text = ours(self.binary, recording, *COUNTERS, "--weigh-by-period=0", *options)
        return {f"{int(a, 16) - START:x}{kind}{int(b, 16) - START:x}": int(count)
                for a, kind, b, count in re.findall(r"(\w+)(->|-)(\w+):(\d+)", text)}


class Counting(SpeCase):
    def test_a_branch_counts_the_block_that_it_leads_to(self):
        stream = (2 * branch(START + 4, 0, False, True) + 3 * branch(START + 4, START + 0x10, True, True) +
                  5 * branch(START + 0xc, START + 0x14))
        self.assertEqual(self.counters(self.data(*copies(stream))),
                         {"8-c": 2, "10-10": 3, "4->10": 3, "14-18": 5, "c->14": 5})

    def test_only_a_conditional_branch_can_be_not_taken(self):
        want = {"14-18": 1, "c->14": 1}
        self.assertEqual(self.counters(self.data(*copies(branch(START + 0xc, START + 0x14, taken=False)))), want)
        text = self.write("perf.txt", f" {START + 0xc:#x}/{START + 0x14:#x}/PN/-/-/0/CALL/-\n")
        self.assertEqual(self.counters(text, FLAG), want)

    def test_previous_targets(self):
        call, not_taken = branch(START + 0xc, START + 0x14, previous=START), branch(START + 4, 0, False, True, START)
        self.assertEqual(self.counters(self.data(*copies(call))), {"0-c": 1, "c->14": 1})
        self.assertEqual(self.counters(self.data(*copies(call + not_taken))),
                         {"0-c": 1, "8-c": 1, "14-18": 1, "c->14": 2})

    def test_other_and_speculative_instructions_are_left_out(self):
        load = packet(0xb0, START) + packet(0x49, 0) + packet(0x52, 2) + packet(0xb2, 12345) + b"\x01"
        stream = 3 * load + branch(START + 4, START + 0x10, retired=False) + branch(START + 0xc, START + 0x14)
        recording = self.data(*copies(stream))
        self.assertEqual(self.counters(recording), {"14-18": 1, "c->14": 1})
        self.assertIn("4 without branches", profgen(*words_for(self.binary, recording, *COUNTERS), "-o", "-").stderr)

    def test_only_taken_branches_give_a_warning(self):
        recording = self.data(*copies(200 * branch(START + 0xc, START + 0x14)))
        self.assert_refused(words_for(self.binary, recording, *COUNTERS, "--strict", "-o", "-"), "only taken branches")

    def test_the_branch_stacks_of_perf_inject(self):
        writer = Writer(machine="aarch64")
        samples = [Sample(((START + 4, START + 8, NOT_TAKEN),)), Sample(((START + 0xc, START + 0x14),))]
        recording = self.write("perf.data", writer.file(writer.records([self.mapping, *samples])))
        self.assertEqual(self.counters(recording, FLAG), {"8-c": 1, "14-18": 1, "c->14": 1})


class Streams(SpeCase):
    def stream(self, count, seed=1):
        rng = random.Random(seed)
        kinds = [(START + 4, 0, False, True), (START + 4, START + 0x10, True, True), (START + 0xc, START + 0x14)]
        return [branch(*rng.choice(kinds), ticks=rng.getrandbits(40)) for _ in range(count)]

    def test_any_cutting_and_any_form_give_the_same_counts(self):
        first, second = b"".join(self.stream(9000)), b"".join(self.stream(500, 2))
        want = self.counters(self.data(*copies(first + second)))
        self.assertEqual(want["8-c"] + want["10-10"] + want["14-18"], 9500)
        pieces = [copies(first, (300001, 13, 4096, 1)), copies(second, (999,), buffer=1)]
        mixed = [piece for turn in range(50) for stream in pieces for piece in stream[turn:turn + 1]]
        forms = {"file": WRITER.file, "pipe": WRITER.pipe,
                 "compressed": lambda records: WRITER.file(compressed(records[:2]) + records[2:])}
        for name, form in forms.items():
            for threads in 1, 5:
                with self.subTest(name, threads=threads):
                    recording = self.data(*mixed, form=form)
                    self.assertEqual(self.counters(recording, f"--threads={threads}", "--strict"), want)

    def loss(self, recording):
        """How many records were counted, and how many profgen calls broken."""
        result = profgen(*words_for(self.binary, recording, *COUNTERS), "-o", "-")
        broken = re.search(r"(\d+) records of its trace are broken", result.stderr)
        return sum(map(int, re.findall(r"\w-\w+:(\d+)", result.stdout))), int(broken[1]) if broken else 0

    def test_damage_loses_only_the_broken_records(self):
        records = self.stream(1000)
        for number in range(50, 1000, 100):
            sound = records[number]
            records[number] = [b"\xee" + sound[1:], sound[:14], sound[9:]][number // 100 % 3]
        self.assertEqual(self.loss(self.data(*copies(b"".join(records)))), (990, 10))

    def test_a_long_stretch_of_damage_is_measured(self):
        records = self.stream(1000)
        records[300:400] = [bytes(byte and 0xee for byte in each) for each in records[300:400]]
        counted, broken = self.loss(self.data(*copies(b"".join(records))))
        self.assertEqual(counted, 900)
        self.assertAlmostEqual(broken, 100, delta=25)

    def test_random_bytes_are_measured_too(self):
        records = self.stream(1000)
        records[300:400] = [random.Random(3).randbytes(len(b"".join(records[300:400])))]
        counted, broken = self.loss(self.data(*copies(b"".join(records))))
        self.assertEqual(counted, 900)
        self.assertAlmostEqual(broken, 100, delta=25)

    def test_a_copy_that_is_missing_or_comes_twice(self):
        pieces = copies(b"".join(self.stream(1000)), (8000,))
        self.assertEqual(self.loss(self.data(*pieces[:3], *pieces[2:])), (1000, 0))
        counted, broken = self.loss(self.data(*pieces[:2], *pieces[3:]))
        self.assertGreater(1000 - counted, 150)
        self.assertAlmostEqual(broken, 1000 - counted, delta=50)

    def test_a_full_buffer_and_a_trace_without_branches_are_named(self):
        overflow = record(11, words(0, 0, 1, 0, 0, 0))
        recording = self.data(overflow, *copies(b"".join(self.stream(10))))
        self.assert_refused(words_for(self.binary, recording, *COUNTERS, "--strict", "-o", "-"), "was full 1 times")
        self.assert_refused(words_for(self.binary, self.data(), *COUNTERS, "-o", "-"), "branch_filter=1")

    def test_snapshots_count_each_record_once(self):
        """As perf record -S copies a ring of 256 records, when so many have been written in all."""
        stream = [each.rjust(64, b"\0") for each in self.stream(3000)]
        rng = random.Random(4)
        chosen = [(272, 800), (300, 400, 400, 520), (512, 768, 768), (50, 100, 300), (100, 700)]
        for heads in chosen + [sorted(rng.sample(range(1, 1500), 8)) for _ in range(10)]:
            snapshots, seen = [], set()
            for before, head in zip([0, *heads], heads):
                first = head - 256 if head >= 256 else before
                owner = struct.pack("<Iii4x", 0, 4242, -1)
                snapshots.append(record(71, words(64 * (head - first), first % 256 * 64, 0) + owner) +
                                 b"".join(stream[first:head]))
                seen.update(range(first, head))
            with self.subTest(heads=heads):
                self.assertEqual(self.loss(self.data(*snapshots)), (len(seen), 0))

    def test_unfair_sampling_is_named(self):
        def recording(*configs, more=()):
            writer = Writer(SPE._replace(configs=configs), machine="aarch64")
            return self.data(*more, *copies(b"".join(self.stream(10))), form=writer.file)
        self.counters(recording(JITTER, 2, 0, 64), "--strict")
        for configs, more, cause in [((0,), (), "without jitter"), ((JITTER, 128 | 2), (), "no fair sample"),
                                     ((JITTER, 0, 30), (), "no fair sample"), ((JITTER, 0, 0, 128), (), "no fair"),
                                     ((JITTER,), [record(11, words(0, 0, 8, 0, 0, 0))], "collided in 1 parts")]:
            words_of_run = words_for(self.binary, recording(*configs, more=more), *COUNTERS, "--strict", "-o", "-")
            self.assert_refused(words_of_run, cause)

    def test_a_file_that_is_cut_inside_its_trace(self):
        records = self.stream(1000)
        whole = WRITER.pipe(WRITER.records([INFO, self.mapping, *copies(b"".join(records))]))
        self.assertEqual(self.loss(self.write("cut.data", whole[:whole.index(records[700]) + 20])), (700, 1))

    def test_fuzz_targets(self):
        stream = b"".join(self.stream(12)) + branch(START + 0xc, START + 0x14, previous=START, thread=4242)
        self.replay("trace_fuzz", [stream])
        extras = [record(79, words(1, 2, 3)), switch_in(4242, 1, 5)]
        self.replay("perf_data_fuzz", [self.data(*extras, *copies(stream, (100,), processor=1)).read_bytes()])


class Owners(SpeCase):
    """Another process has other code at the program's addresses, and only its records hold the conditional branch."""

    def assert_told_apart(self, *records):
        other = self.mapping._replace(pid=77, path="/gone/other", size=1 << 20)
        self.assertEqual(self.counters(self.data(other, *records), "--strict"), {"14-18": 1, "c->14": 1})

    def own(self, **more):
        return branch(START + 0xc, START + 0x14, **more)

    def foreign(self, **more):
        return branch(START + 4, START + 0x10, **more)

    def test_by_the_buffers_thread(self):
        self.assert_told_apart(*copies(self.own()), *copies(self.foreign(), buffer=1, thread=77))

    def test_by_the_context_packet(self):
        new_thread = record(7, struct.pack("<4i", 4242, 4242, 4250, 4242) + words(0, 0, 9000, 0))
        self.assert_told_apart(new_thread, *copies(self.own(thread=4250) + self.foreign(thread=77), thread=-1))

    def test_context_packets_with_the_ids_of_a_containers_host(self):
        switches = [record(79, words(0, 1, 0)), switch_in(4242, 3, 13000), switch_in(77, 3, 20000)]
        stream = self.own(ticks=14000, thread=812345) + self.foreign(ticks=21000, thread=812346)
        by_switches = [*switches, *copies(stream, thread=-1, processor=3)]
        by_buffers = [*copies(self.own(thread=812345)), *copies(self.foreign(thread=812346), buffer=1, thread=77)]
        for records in by_switches, by_buffers:
            self.assert_told_apart(*records)
            self.assertEqual(self.counters(self.data(*records), "--pid=4242"), {"14-18": 1, "c->14": 1})

    def test_by_the_time_of_the_switches(self):
        clock = record(79, words(1, 6, 10000))  # a time is 10000 + 3 * ticks
        switches = [switch_in(77, 3, 20000), switch_in(4242, 3, 13000), switch_in(77, 2, 13001)]
        stream = self.own(ticks=1100) + self.foreign(ticks=3400)
        self.assert_told_apart(clock, *switches, *copies(stream, thread=-1, processor=3))


class Simulated(Aarch64Case):
    def test_the_profile_is_like_that_of_branch_stacks(self):
        for flags in LINES, PROBES:
            binary, dense = build(f"clang-22 {AARCH64} {flags}"), self.folder / "dense.prof"
            profgen(*words_for(binary, simulate(binary, "period=503") / "perf.data"), "-o", dense)
            for spe in 1, 2, 3:
                with self.subTest(flags=flags, spe=spe):
                    folder = simulate(binary, f"period=97,spe={spe}")
                    profile = ours(binary, folder / "perf.data", "--strict")
                    self.assert_same(ours(binary, folder / "perf.txt", FLAG), profile)
                    overlap = profgen("overlap", dense, self.write("spe.prof", profile)).stdout
                    self.assertGreater(float(re.search(r"Similarity: +([\d.]+)", overlap)[1]), 95)

    def test_the_ledgers_balance(self):
        binary = build(f"{CLANG} {LINES}")
        for spe in 1, 2, 3:
            ours(binary, simulate(binary, f"period=97,spe={spe}") / "perf.data", f"--stats={self.folder / 'stats'}")
            stats = json.loads((self.folder / "stats").read_text())["profiles"][0]
            self.assertGreater(stats["ranges_kept"], 1000)
            self.assertEqual(stats["ranges_read"], stats["ranges_kept"] + sum(stats["ranges_dropped"].values()))

    def test_perf_reads_the_same_records(self):
        need("perf")
        folder = simulate(build(f"{CLANG} {LINES}"), "period=97,spe=1")
        dump = run("perf", "report", "-D", "-i", folder / "perf.data").stdout
        printed = re.findall(r"(0x\w+)/(0x\w+)/P(N?)", (folder / "perf.txt").read_text())
        dumped = re.findall(r"PC (0x\w+).*\n.* B\b.*\n.*EV RETIRED ?(N?).*\n.*LAT.*\n.*TGT (0x\w+)", dump)
        self.assertEqual([(source, target, mark) for source, mark, target in dumped], printed)
        self.assertGreater(len(printed), 1000)

    def test_text_needs_the_option_and_branch_stacks_refuse_it(self):
        binary = build(f"{CLANG} {LINES}")
        for spe in 1, 2:
            self.assert_refused(words_for(binary, simulate(binary, f"period=97,spe={spe}") / "perf.txt"), "SPE", FLAG)
        for name in "perf.txt", "perf.data":
            recording = simulate(binary, "period=503") / name
            self.assert_refused(words_for(binary, recording, FLAG), name, "whole branch stack")
