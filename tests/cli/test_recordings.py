"""The recording reader on small inputs: address spaces, broken and cut input, refusals and limits."""
import gzip
import random
import re
import resource

import perfdata as data
from perfdata import USUAL, Event, Writer
from recordings import NOT_TAKEN, PID, WRONG_PATH, Map, Reading, Sample, Task, script
from shapes import KERNEL, save
from support import BUILD, EMULATED, SANITIZED, Case, mutations, run, scratch, skip

SUITE = "cli"
APP = Map(0x401000, 0x3000, 0x1000, "/opt/app")
ENTRY = b" 0x401158/0x401150/P/-/-/3 "


def at(address, pid=PID, **more):
    return Sample(((address + 8, address),), pid=pid, **more)


def with_pids(items):
    return script(items, "{pid:5} ")


def as_data(items, *events, **options):
    out = Writer(*events, **options)
    return out.file(out.records(items))


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60) if SANITIZED or EMULATED else (10, 10))
    if not SANITIZED and not EMULATED:
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))


def read(content, *words):
    return Reading(save(content, scratch()), "want=app", *words, preexec_fn=cap_resources)


def refusal(content, *words, **options):
    return run(BUILD / "tests/samples", "quiet", *words, save(content, scratch()), status=1,
               preexec_fn=cap_resources, **options).stderr


class Spaces(Case):
    def assert_targets(self, items, targets, *words):
        for form in with_pids, as_data:
            with self.subTest(form.__name__):
                self.assertEqual(read(form(items), *words).targets(), targets)

    def test_a_mapping_replaces_only_what_it_overlaps(self):
        items = [APP, at(0x402010), Map(0x402000, 0x1000, 0, "/lib/other"), at(0x401010), at(0x402010), at(0x403010)]
        self.assert_targets(items, [0x2010, 0x1010, None, 0x3010])

    def test_a_fork_copies_and_an_exec_clears(self):
        self.assert_targets([APP, Task("FORK", 7, PID), APP._replace(offset=0x9000), at(0x401010, 7), at(0x401010),
                             Task("exec", 7), at(0x401010, 7), Task("EXIT", PID), at(0x401010)],
                            [0x1010, 0x9010, None, 0x9010])

    def test_a_reused_pid_starts_afresh(self):
        self.assert_targets([APP, Task("exec", 1), Map(0x401000, 4096, 0, "/bin/sh", 1), Task("EXIT", PID),
                             Task("FORK", PID, 1), at(0x401010)], [None])

    def test_another_program_at_the_same_address_does_not_count(self):
        self.assert_targets([APP._replace(path="/bin/sh", pid=7), APP, at(0x401010, 7), at(0x401020)], [None, 0x1020])

    def test_the_kernel_belongs_to_all(self):
        kernel = KERNEL._replace(path="[kernel.app]_text")
        self.assert_targets([APP, kernel, at(KERNEL.start + 5), at(KERNEL.start + 6, 0)],
                            [KERNEL.start + 5, KERNEL.start + 6])

    def test_an_old_kernel_mapping_hides_no_process(self):
        text = b"PERF_RECORD_MMAP -1/0: [0(0xffffffff9fffffff) @ 0xffffffff81000000]: x [kernel.app]_text\n"
        self.assertEqual(read(text + script([APP, at(0x401010), at(KERNEL.start)])).targets(), [0x1010, KERNEL.start])

    def test_pid_filter(self):
        items = [APP, APP._replace(pid=7, start=0x501000), at(0x401010), at(0x501020, 7), at(0x401030, 8)]
        self.assert_targets(items, [0x1020], "pid=7")
        self.assertEqual(read(as_data(items), "pid=7", "pid=8").trouble(), {"other_process": 1})
        self.assertEqual(read(script(items), "pid=7").targets(), [None, 0x1020, None])

    def test_a_child_without_a_fork_event_keeps_its_own_and_its_parents_mappings(self):
        items = [APP, Map(0x501000, 4096, 0, "/lib/app.so", 7), Map(0x402000, 4096, 0, "/lib/other.so", 7),
                 at(0x401010, 7), at(0x501020, 7), at(0x402030, 7)]
        self.assertEqual(read(with_pids(items)).targets(), [0x1010, 0x20, None])

    def test_a_thread_id_stands_for_its_process(self):
        items = [APP, Task("FORK", PID, PID, tid=9), APP._replace(pid=7, offset=0), at(0x401010, 9)]
        self.assertEqual(read(with_pids(items), f"pid={PID}").targets(), [0x1010])

    def test_ambiguity_is_counted_only_where_it_matters(self):
        other = APP._replace(pid=7)
        for count, between in ((0, [other]), (0, [other._replace(start=0x501000)]), (1, [other._replace(offset=0)]),
                               (1, [other._replace(path="/bin/sh")]), (0, [APP._replace(offset=0)]),
                               (0, [Task("EXIT", PID), other._replace(offset=0)])):
            items = [APP, *between, at(0x401010), at(0x901010)]
            self.assertEqual(read(script(items)).stats["ambiguous"], count, between)
            self.assertEqual(read(with_pids(items)).stats["ambiguous"], 0)

    def test_what_the_sink_is_told(self):
        items = [APP._replace(path="/opt/a b/my app (deleted)", offset=0), APP._replace(executable=False),
                 APP._replace(build_id=bytes(range(20))), KERNEL]
        for form in script, as_data:
            self.assertEqual(read(form(items)).maps, [
                "4242 401000+3000@0 <> deleted /opt/a b/my app",
                f"4242 401000+3000@1000 <{bytes(range(20)).hex()}> /opt/app",
                "-1 ffffffff81000000+2000000@ffffffff81000000 <> kernel [kernel.kallsyms]_text"])

    def test_samples_before_any_mapping_are_marked(self):
        self.assertEqual([sample.flags for sample in read(script([at(1), APP, at(2)])).samples], [("unmapped",), ()])

    def test_many_processes_and_mappings(self):
        count, rng = 20000, random.Random(1)
        starts = rng.sample(range(1 << 20, 1 << 40, 1 << 16), count)
        for pid in (lambda n: PID), (lambda n: n + 10):
            items = [part for n, start in enumerate(starts)
                     for part in (APP._replace(start=start, pid=pid(n)), at(starts[n // 2] + 16, pid(n // 2)))]
            for form in script, as_data:
                self.assertEqual(read(form(items)).targets(), [0x1010] * count)


class Text(Case):
    def test_entries_stop_at_a_broken_one(self):
        for broken in b" 0x40zz/0x1/P/-/-/0", b" 0x1/0x12345678123456789/P/-/-/0", b" 0x401158", b" junk":
            reading = read(script([APP]) + ENTRY + b"\n" + ENTRY + broken + ENTRY + b"\n")
            self.assertEqual([len(sample.branches) for sample in reading.samples], [1, 1])
            self.assertEqual(reading.trouble(), {"malformed": 1, "first_malformed": 3})

    def test_a_broken_mapping_is_counted(self):
        text = script([at(1)] * 500) + script([APP]).replace(b"@", b"?")
        self.assertEqual(read(text, "chunk=100", "threads=2").trouble(), {"malformed": 1, "first_malformed": 501})

    def test_a_repeated_newest_entry_stays(self):
        self.assertEqual(read(ENTRY * 2 + b"\n").samples[0].branches, ((0x401158, 0x401150),) * 2)

    def test_the_first_branch_sample_decides_on_stacks(self):
        plain, stacked = at(0x401010), at(0x401010, frames=(0x401010, 0x401010))
        reading = read(script([APP, plain._replace(branches=()), stacked, plain]))
        self.assertEqual([sample[:2] for sample in reading.samples], [(("stacks",), stacked.frames), (("stacks",), ())])
        self.assertEqual(reading.trouble(), {"without_branches": 1})
        self.assertEqual([sample.flags for sample in read(script([APP, plain, stacked])).samples], [(), ()])

    def test_kernel_frames_do_not_make_dwarf_stacks_count(self):
        writer = Writer(Event(fields=data.USUAL | data.CALLCHAIN | data.STACK_USER))
        reading = read(writer.file(writer.records([APP, at(0x401010, frames=(0xffffffff81000010,)), at(0x401010)])))
        self.assertEqual([sample[:2] for sample in reading.samples], [((), ()), ((), ())])

    def test_frames_as_offsets(self):
        pie = APP._replace(start=0x555555555000)
        for mappings, target, leaf, offsets in (
                ([APP], 0x401010, 0x1014, True), ([APP], 0x401010, 0x401014, False), ([], 0x401010, 0x1014, True),
                ([], 0x401010, 0x401014, False), ([pie], pie.start + 16, 0x1014, True),
                ([pie], pie.start + 16, 0x91014, True), ([pie, APP], pie.start + 16, 0x401014, False)):
            for kernel in (), (KERNEL.start,):
                sample = read(script([*mappings, at(target, frames=(*kernel, leaf))])).samples[0]
                self.assertEqual("offsets" in sample.flags, offsets, (mappings, target, leaf))

    def test_a_cut_sample_is_dropped_whole(self):
        for frames in (), (0x401010, 0x402020):
            start, last = script([APP, at(0x401010, frames=frames)]), script([Sample(((1, 2), (3, 4)), frames)])
            for size in range(len(last)):
                reading, kept = read(start + last[:size]), last[:size].strip()
                whole = kept.endswith(b"/-/3")
                self.assertEqual(len(reading.samples), 1 + whole, kept)
                self.assertEqual(reading.trouble(), {"cut": 1} if kept and not whole else {}, kept)

    def test_cut_compressed_text(self):
        reading = read(gzip.compress(script([at(n << 12) for n in range(1, 3000)]))[:-2000])
        self.assertEqual(reading.trouble(), {"cut": 1})
        self.assertEqual([sample.branches for sample in reading.samples],
                         [at(n << 12).branches for n in range(1, max(len(reading.samples), 1000) + 1)])

    def test_only_sample_lines_count_as_samples(self):
        others = [b"12 out of order events recorded.", b"Error:", b"failed to process type: 68", b"result: 42 ",
                  b"     some indented words", b"|12        x = 1", b"Enter a name: ", b"dead", b"3 tests passed in 2",
                  b"[ perf record: Captured and wrote 0.1 MB perf.data (7 samples) ]", b"4242 PERF_RECORD_SWITCH OUT"]
        for frames in (), (0x401010, 0x402020):
            for fields in "", "{pid:5} ", "cycles:u: ":
                lines = script([APP, at(0x401010, frames=frames), Sample((), frames), at(0x401020, frames=frames)],
                               fields).splitlines(True)
                for other in others:
                    text = b"".join(line + (other + b"\n") * (b"0x" in line) for line in lines)
                    reading = read(other + b"\n" + text)
                    self.assertEqual((reading.targets(), reading.trouble()),
                                     ([0x1010, 0x1020], {"without_branches": 1}), (frames, fields, other))

    def test_events_are_chosen_as_in_perf_data(self):
        names = ["cpu-clock", "cycles:u", "branches:u", "cpu_core/r20c4/", "cpu_atom/r20c4/", "branches"]
        events = [Event(name, data.IDENTIFIER | (USUAL if n else USUAL & ~data.BRANCH_STACK))
                  for n, name in enumerate(names)]
        items = [Sample(()), *(at(0x401000 + n, event=n) for n in range(1, len(names)))] * 20
        text = script([APP]) + b"".join(script([item], f"{names[item.event]:>16}: ") for item in items)
        binary = as_data([APP, *items], *events)
        for wanted, chosen in ((None, [1]), ("cycles", [1]), ("branches:u", [2]), ("branches", [5]), ("cpu-clock", []),
                               ("r20c4", [3, 4]), ("cpu_atom/r20c4/", [4])):
            words = [f"event={wanted}"] * bool(wanted)
            for more in [], ["threads=4", "chunk=100"]:
                reading = read(text, *words, *more)
                self.assertEqual(sorted(reading.targets()), sorted([0x1000 + n for n in chosen] * 20), wanted)
                self.assertEqual(reading.trouble(), read(binary, *words).trouble(), wanted)
        self.assertEqual(*(refusal(content, "event=cycle").split(": ", 1)[1] for content in (text, binary)))
        self.assertIn("as a plain file", refusal(gzip.compress(text), "event=branches"))

    def test_a_command_with_a_colon_is_no_event(self):
        for fields in "    tmux: server ", "    tmux: server {pid:5} ", "sshd: {pid:5} [001] 1.000001: ":
            reading = read(script([APP, at(0x401010)], fields) + script([at(0x401020)], "cycles: "))
            self.assertEqual(reading.targets(), [0x1010, 0x1020], fields)

    def test_lost_lines(self):
        self.assertEqual(read(b"app 12 PERF_RECORD_LOST lost 30\nPERF_RECORD_LOST: id:7: lost:4\n").stats["lost"], 34)

    def test_vector_and_portable_code_agree_at_any_chunk_size(self):
        rng = random.Random(2)

        def address():
            return rng.getrandbits(rng.randint(1, 64)) | 1

        def branch():
            return (address(), address(), *rng.choices([(), (NOT_TAKEN,), (WRONG_PATH,)], [200, 1, 1])[0])

        items = [Sample(tuple(branch() for _ in range(rng.choice([1, 2, 16, 32, 300]))),
                        tuple(address() for _ in range(rng.choice([0, 0, 1, 9])))) for _ in range(150)]
        taken = [(sample.frames, kept) for sample in items
                 if (kept := tuple(b for b in sample.branches if len(b) == 2))]
        clean = script(items)
        self.assertEqual([sample[1:3] for sample in read(clean).samples], taken)
        lines = [next(mutations(line, number, 1)) for number, line in enumerate(clean.splitlines(True))]
        typos = re.sub(b"[^\n]", lambda found: found[0] if rng.random() > 0.002 else
                       bytes([rng.choice(b" \t\r/0x9:`afgAFWN(\xe1\x10")]), clean)
        for text in clean, clean.replace(b"\n", b"\r\n"), b"#\n" * 4096 + b"".join(lines), typos:
            path = self.write("perf.txt", text)
            outputs = [sorted(run(BUILD / "tests/samples", *words, path).stdout.splitlines())
                       for words in (["portable"], [], ["chunk=64", "threads=4"], ["chunk=5000", "threads=2"])]
            self.assertGreater(len(outputs[0]), 50)
            self.assertEqual(outputs, [outputs[0]] * 4)


class Data(Case):
    def test_build_ids_come_from_the_table_unless_the_mapping_has_one(self):
        out = Writer(build_ids={"/opt/app": b"\x11" * 8, "/boot/vmlinux": b"\x22" * 20})
        records = out.records([APP, APP._replace(build_id=b"\x33" * 20), KERNEL, APP._replace(path="/lib/x")])
        for content in out.file(records), out.pipe(records):
            self.assertEqual([line.split()[2] for line in read(content).maps],
                             [f"<{digits}>" for digits in ("11" * 8, "33" * 20, "22" * 20, "")])

    def test_choosing_an_event(self):
        events = [Event(name, fields | data.IDENTIFIER) for name, fields in (
            ("cpu-clock", USUAL & ~data.BRANCH_STACK), ("cycles:u", USUAL), ("branches:u", USUAL))]
        content = as_data([APP, *(at(0x401000 + n, event=n) for n in range(3))], *events)
        for words, targets in ([], [0x1001]), (["event=branches"], [0x1002]), (["event=branches:u"], [0x1002]):
            reading = read(content, *words)
            self.assertEqual((reading.targets(), reading.trouble()), (targets, {"other_event": 2}))
        self.assertEqual(read(content, "event=cpu-clock").trouble(), {"other_event": 2, "without_branches": 1})
        self.assertIn("cpu-clock (no branch stacks), cycles:u, branches:u", refusal(content, "event=cycle"))
        self.assertIn("this text names none", refusal(script([APP]), "event=cycles"))

    def test_filtered_branch_stacks_are_refused(self):
        for kind in data.ANY_CALL, data.CALL_STACK:
            self.assertIn("only some kinds of branch", refusal(as_data([APP], Event(branch_type=kind))))

    def test_lost_records_count_once(self):
        lost, total = data.record(2, data.words(100, 5)), data.record(13, data.words(10))
        for records in [lost, lost], [total], [lost, lost, total]:
            self.assertEqual(read(as_data(records)).trouble(), {"lost": 10})

    def test_a_cut_file_gives_its_whole_samples(self):
        out = Writer()
        records = out.records([APP, at(0x401010), at(0x401020)])
        unfinished = out.file(records, finished=False)
        self.assertEqual(read(unfinished + bytes(100)).targets(), [0x1010, 0x1020])
        for whole in out.file(records), out.pipe(records), unfinished:
            for missing in 1, 8, len(records[-1]) - 1:
                reading = read(whole[:whole.index(records[-1]) + len(records[-1]) - missing])
                self.assertEqual((reading.targets(), reading.trouble()), ([0x1010], {"cut": 1}))
        reading = read(out.file(data.compressed([b"".join(records)[:-1]])))
        self.assertEqual((reading.targets(), reading.trouble()), ([0x1010], {"cut": 1}))

    def test_compressed_files_with_and_without_times_at_any_thread_count(self):
        items = [APP, *(at(0x401000 + n) for n in range(600))]
        for fields in USUAL, USUAL & ~data.TIME:
            out = Writer(Event(fields=fields))
            records = out.records(items)
            parts = [records[first:first + 31] for first in range(0, len(records), 31)]
            folder = {"data": out.file([data.ROUND], directory=True),
                      **{f"data.{n}": b"".join(part[:3] + data.compressed(part[3:], 50))
                         for n, part in enumerate(parts)}}
            for content in out.file(records[:9] + data.compressed(records[9:], 50)), folder:
                for words in [], ["threads=4", "chunk=300"]:
                    reading = read(content, *words)
                    self.assertEqual((sorted(reading.targets()), reading.trouble()), (list(range(0x1000, 0x1258)), {}))

    def test_real_recordings_without_branches(self):
        busy = ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; env true"]
        for number, words in enumerate([[], ["-z", "-g"], ["--threads"], ["--threads", "-z"], ["--buildid-mmap", "-d"],
                                        ["-e", "task-clock:u"], ["-o", "-"]]):
            path = self.folder / str(number)
            done = run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", path, *words, *busy, status=None, text=False)
            if done.returncode:
                skip("needs permission to run perf record")
            if done.stdout:
                path.write_bytes(done.stdout)
            lines = run("perf", "script", "-i", path, "--show-mmap-events", "-F", "pid").stdout.splitlines()
            reading = Reading(path, "threads=2", "chunk=500")
            self.assertEqual(reading.stats["without_branches"], sum(line.strip().isdigit() for line in lines), words)
            self.assertGreater(reading.stats["without_branches"], 0)
            self.assertEqual([line.split()[-1] for line in reading.maps if " kernel " not in line],
                             [line.split()[-1] for line in lines if "]: r-xp" in line])


class Refusals(Case):
    def test_input_that_is_no_recording(self):
        whole = as_data([APP, at(1)])
        for content, part in (
                (b"", "is empty"), (gzip.compress(b""), "is empty"), (b"\x7fELF\2\1\1\0" * 9, "neither perf.data"),
                ("text".encode("utf-16"), "UTF-16"), (b"2ELIFREP" + whole[8:], "big-endian"),
                (script([APP, at(1)]).replace(b"\n", b"\r"), "carriage returns"),
                (whole[:60], "cut short"), (whole[:200], "cut short"), (b"PERFILE2" + data.words(16), "no event"),
                (as_data([APP, bytes(8), at(1)]), "a record near byte 3"),
                (as_data([data.record(9, bytes(16))]), "a sample near byte 256"),
                (as_data([data.record(10, bytes(16))]), "a record near"),
                (as_data([data.record(81, b"not zstd")]), "a compressed record"),
                ({"perf.data": whole}, "a folder"), ({"data": Writer().file([data.ROUND], True)}, "data.0")):
            message = refusal(content)
            self.assertIn(part, message)
            self.assertRegex(message, r"^\S*/recording\S*: .*\n.+")

    def test_no_room_for_a_copy(self):
        self.assertIn("set TMPDIR", refusal(gzip.compress(as_data([APP])), env={"TMPDIR": self.folder / "none"}))

    def test_a_failing_worker_stops_the_others(self):
        for content in script([at(1)] * 3000), as_data([at(1)] * 3000):
            self.assertIn("told to fail", refusal(content, "threads=4", "chunk=200", "fail=31"))
            self.assertIn("out of memory", refusal(content, "threads=4", "chunk=200", "fail=30"))

    def test_limits_of_text(self):
        frame = b"\t          401150\n"
        self.assertEqual(len(read(frame * 32768 + ENTRY + b"\n").samples[0].frames), 32768)
        self.assertEqual(len(read(ENTRY * 38000 + b"\n").samples[0].branches), 38000)
        for content, part in ((b"\n" + ENTRY * 40000 + b"\n", "line 2: longer than the limit of 1 MiB"),
                              (b"a" * (40 << 20), "line 1: longer"), (frame * (2 << 20), "line 32769: a call stack"),
                              ((b"\t1 " + b"f" * 4000 + b"\n") * 10000, "limit of 16 MiB")):
            self.assertIn(part, refusal(content))
            self.assertIn(part, refusal(data.zstd(content)))

    def test_long_text_without_branches_needs_little_memory(self):
        self.assertEqual(read(data.zstd(b"   12 \n\t          401150\n\n" * 800000)).trouble(),
                         {"without_branches": 800000})

    def test_limit_of_expansion(self):
        comments, padding = data.zstd((b"# " + b"a" * 65533 + b"\n") * 512), data.record(200, bytes(65000)) * 512
        for content in comments * 300, Writer().file(data.compressed([padding]) * 300):
            self.assertIn("4096 times its size", refusal(content))

    def test_limits_of_a_header(self):
        attr = data.record(64, Writer().attr(0))
        self.assertIn("limit of 65536 events", refusal(Writer().pipe([attr] * 65536)))
        whole = as_data([APP])
        self.assertIn("limit of 256 MiB", refusal(whole[:32] + data.words(1 << 40) + whole[40:]))
