"""The shapes that a recording takes. Each is made from a clean one, and must give the same profile.

A shape takes the clean recording's items, whose first is the binary's mapping.
It returns bytes, or the files of a folder."""
import collections
import gzip
import itertools

import perfdata as data
from perfdata import USUAL, Event, Writer
from recordings import NOT_TAKEN, PID, WRONG_PATH, Map, Sample, Task, script
from support import run, scratch

KERNEL = Map(0xffffffff81000000, 0x2000000, 0xffffffff81000000, "[kernel.kallsyms]_text", -1)
APART = 1 << 40
ARM_CORES = "armv8_pmuv3_0", "armv8_pmuv3_1", "armv9_cortex_x3"


def samples(items):
    return [item for item in items if isinstance(item, Sample)]


def mappings(items):
    return [item for item in items if isinstance(item, Map)]


def moved(item, pid, distance=0):
    if isinstance(item, Map):
        return item._replace(pid=pid, start=item.start + distance)
    return item._replace(pid=pid, frames=tuple(frame + distance for frame in item.frames),
                         branches=tuple((a + distance, b + distance) for a, b in item.branches))


def processes(items, distance=APART, count=3):
    """Concurrent processes of one PIE."""
    return [moved(item, PID + n, n * distance) for n in range(count) for item in mappings(items)] + [
        moved(item, PID + n % count, n % count * distance) for n, item in enumerate(samples(items))]


def forked(items):
    """A child does the second half, while its parent becomes another program at the same addresses."""
    half = len(items) // 2
    return items[:half] + [Task("FORK", PID, PID, tid=9), Task("EXIT", PID, PID, tid=9), Task("FORK", 7, PID),
                           Task("exec", PID), items[0]._replace(path="/usr/bin/other")] + [
        moved(item, 7) for item in items[half:]]


def unannounced_child(items):
    """Without fork events, a child shows only the library that it loads."""
    return mappings(items) + [Map(APART, 4096, 0, "/lib/libnss.so", 7)] + [moved(item, 7) for item in samples(items)]


def remapped(items):
    half = len(samples(items)) // 2
    return mappings(items) + samples(items)[:half] + [items[0]._replace(path="/usr/lib/other.so")] + [
        moved(item, PID, APART) for item in mappings(items) + samples(items)[half:]]


def with_data_mappings(items):
    data_mapping = items[0]._replace(start=items[0].start + APART, offset=0, executable=False)
    return [KERNEL, items[0], data_mapping, *items[1:]]


def large_pages(items):
    first = items[0]
    return [first._replace(start=first.start - first.offset, size=first.size + first.offset, offset=0), *items[1:]]


def untaken(items):
    extra = (items[0].start + 1, items[0].start + 2)
    return [item._replace(branches=((*extra, NOT_TAKEN), *item.branches[:3], (*extra, WRONG_PATH), *item.branches[3:]))
            if isinstance(item, Sample) else item for item in items]


def with_empty_samples(items):
    return [part for item in items for part in ([item._replace(branches=()), item] if isinstance(item, Sample)
                                                else [item])]


def counted(items):
    return script(mappings(items)) + b"".join(f"{count}\n".encode() + script([sample]).removeprefix(b"\n")
                                              for sample, count in collections.Counter(samples(items)).items())


def with_remarks(items):
    remarks = itertools.cycle([b"Warning:\n", b"Processed 4100 events and lost 2 chunks!\n",
                               b"Check IO/CPU overload!\n", b"// 0x401158/0x401150/P/-/-/3 is an entry\n",
                               b"//0x401158/0x401150/P/-/-/3 \n", b"#0x401158/0x401150/P/-/-/3 \n",
                               b"Failed to open /tmp/perf-12.map, continuing without symbols\n"])
    header = b"# ========\n# cmdline : /usr/bin/perf record -b 0x1/0x2/P \n# ========\n#\n"
    return header + b"".join(line + next(remarks) for line in script(items).splitlines(True))


def two_events_in_text(items, fields):
    """Each sample is followed by a copy for another event, with and without its branches."""
    def line(item, event):
        return script([item], fields.replace("EVENT", event) if isinstance(item, Sample) else "")
    return b"".join(line(item, "branches:u") + (line(item, "branch-misses:u") + line(item._replace(branches=()), "cs")
                                                if isinstance(item, Sample) else b"") for item in items)


def writer(items, *events, **options):
    stacks = data.CALLCHAIN * bool(samples(items)[0].frames)
    return Writer(*(event._replace(fields=event.fields | stacks) for event in events or [Event()]), **options)


def written(items, *events, form=Writer.file, change=list, **options):
    out = writer(items, *events, **options)
    return form(out, change(out.records(items)))


def two_events(items, ids, other):
    mixed = [part for item in items
             for part in ([item, item._replace(event=1)] if isinstance(item, Sample) else [item])]
    return written(mixed, Event(fields=USUAL | ids), Event("branches:u", other | ids))


def kinds_of_core(items, *pmus, **options):
    mixed = [item._replace(event=n % len(pmus)) if isinstance(item, Sample) else item for n, item in enumerate(items)]
    return written(mixed, *(Event(f"{pmu}/cycles/u", USUAL | data.ID, pmu=0, configs=(8 + n << 32,))
                            for n, pmu in enumerate(pmus)), **options)


def without_names(writer, records):
    """The pipe form of a perf that names no events."""
    return writer.pipe(records).replace(data.record(80, data.words(12) + writer.names()), b"")


def with_unknown_records(items):
    trace = data.record(71, data.words(70000, 0, 0, 0, 0)) + b"\x09" * 70000
    return written([data.record(200, bytes(12)), data.record(66, data.words(16)) + bytes(16), trace, *items, trace])


def perf(command, *words):
    """What the real perf makes of the recording."""
    def shape(items):
        path = scratch() / "perf.data"
        path.write_bytes(written(items))
        if command == "script":
            return run("perf", command, "-i", path, "--show-mmap-events", *words, text=False).stdout
        printed = run("perf", command, "-i", path, *words, text=False, cwd=path.parent).stdout
        return printed or (path.parent / "out").read_bytes()
    return shape


TEXT = {
    "pid": lambda items: script(items, "{pid:5} "),
    "wide pid": lambda items: script([moved(item, 1234567) for item in items], "{pid:5} "),
    "period without pid": lambda items: script(items, "      4242 "),
    "every field": lambda items: script(processes(items), "      my app 12 {pid:5}/77    [003] 12.345678:       1009 "
                                        "cycles:u: ", " ns::f(int, char)+0x1f (/opt/0x1/a b)"),
    "seven fields an entry": lambda items: script(items, tail="/COND"),
    "an empty seventh field": lambda items: script(items, tail="/"),
    "eight fields an entry": lambda items: script(items, tail="//NON_SPEC_CORRECT_PATH"),
    "libraries after a space": lambda items: script(items, library=" (/opt/a (b)/my app (deleted))"),
    "libraries in entries": lambda items: script(items, library="(/opt/a (b)/my app (deleted))"),
    "fields after the entries": lambda items: script(items).replace(b"3 \n", b"3  ilen: 2 insn: 0f 05\n"),
    "perf 4.13": lambda items: script(items).replace(b"  0x", b"_0x").replace(b" 0x", b"0x").replace(
        b"_0x", b" 0x").replace(b"@0x", b"@ 0x"),
    "untaken entries": lambda items: script(untaken(items)),
    "frames with symbols": lambda items: script(items, frame="\t{0:16x} add+0x1 (/opt/app)\n"),
    "inlined frames": lambda items: script(items, frame="\t{0:16x} g (inlined)\n\t{0:16x} [unknown] ([unknown])\n"),
    "source lines": lambda items: script(processes(items), "{pid:5} ", "\n  a.c:12",
                                         "\t{0:16x}\n  b.h:3 (inlined)\n\t{0:16x}\n  a.c:7\n"),
    "frames without tabs": lambda items: script(items, frame="{0:16x}\n"),
    "repeat counts": counted,
    "samples without branches": lambda items: script(with_empty_samples(items)),
    "headers and warnings": with_remarks,
    "two events": lambda items: two_events_in_text(items, "EVENT: "),
    "two events among other fields": lambda items: two_events_in_text(
        items, "    tmux: server {pid:5} [003] 12.345678:       1009 EVENT: "),
    "two kinds of core": lambda items: b"".join(script([item], f"cpu_{('atom', 'core')[n % 2]}/cycles/u: ")
                                                for n, item in enumerate(items)),
    "three kinds of Arm core": lambda items: b"".join(script([item], f"{ARM_CORES[n % 3]}/cycles/u: ")
                                                      for n, item in enumerate(items)),
    "wide pids without spaces at line ends": lambda items: script(
        [moved(item, 1234567) for item in items], "{pid:7} ").replace(b" \n", b"\n"),
    "CRLF": lambda items: script(processes(items), "{pid:5} ").replace(b"\n", b"\r\n"),
    "no spaces at line ends": lambda items: script(processes(items), "{pid:5} ").replace(b" \n", b"\n"),
    "byte-order mark": lambda items: b"\xef\xbb\xbf" + script(items),
    "no last newline": lambda items: script(items).rstrip(),
    "gzip": lambda items: gzip.compress(script(items), 1),
    "zstd": lambda items: data.zstd(script(items)),
    "processes": lambda items: script(processes(items), "{pid:5} "),
    "overlapping processes": lambda items: script(processes(items, 4096), "{pid:5} "),
    "processes without pids": lambda items: script(processes(items)),
    "many processes without pids": lambda items: script(processes(items, count=70)),
    "fork and exec": lambda items: script(forked(items), "{pid:5} "),
    "a child without a fork event": lambda items: script(unannounced_child(items), "{pid:5} "),
    "remapping": lambda items: script(remapped(items)),
    "data mappings": lambda items: script(with_data_mappings(items)),
    "large pages": lambda items: script(large_pages(items)),
    "deleted": lambda items: script([items[0]._replace(path=items[0].path + " (deleted)"), *items[1:]]),
}

DATA = {
    "file": written,
    "pipe": lambda items: written(items, form=Writer.pipe),
    "directory": lambda items: written(items, form=Writer.directory),
    "compressed": lambda items: written(items, change=data.compressed),
    "compressed and aligned pipe": lambda items: written(items, form=Writer.pipe,
                                                         change=lambda records: data.compressed(records, 999, True)),
    "gzip": lambda items: gzip.compress(written(items), 1),
    "perf 3": lambda items: written(items, Event(size=80), old_mappings=True),
    "a longer attr": lambda items: written(items, Event(size=256)),
    "no times": lambda items: written(remapped(items), Event(fields=USUAL & ~data.TIME)),
    "no pids": lambda items: written(processes(items), Event(fields=USUAL & ~data.TID)),
    "every field": lambda items: written(items, Event(fields=USUAL | data.IDENTIFIER | data.ADDR | data.ID | data.READ
                                                      | data.STREAM_ID | data.RAW | data.WEIGHT, read_format=23,
                                                      branch_type=data.ANY | data.HW_INDEX)),
    "group counts": lambda items: written(items, Event(fields=USUAL | data.READ, read_format=13)),
    "two events": lambda items: two_events(remapped(items), data.ID, USUAL),
    "two layouts": lambda items: two_events(remapped(items), data.IDENTIFIER, USUAL & ~data.CPU | data.ADDR),
    "two kinds of core": lambda items: kinds_of_core(items, "cpu_atom", "cpu_core"),
    "three kinds of Arm core": lambda items: kinds_of_core(items, *ARM_CORES),
    "two kinds of Apple core": lambda items: kinds_of_core(items, "apple_icestorm_pmu", "apple_firestorm_pmu"),
    "two kinds of core without names": lambda items: kinds_of_core(items, "a", "b", form=without_names),
    "unknown records": with_unknown_records,
    "untaken entries": lambda items: written(untaken(items)),
    "samples without branches": lambda items: written(with_empty_samples(items)),
    "overlapping processes": lambda items: written(processes(items, 4096)),
    "data mappings": lambda items: written(with_data_mappings(items)),
    "fork and exec, out of order": lambda items: written(forked(items), change=reversed),
    "remapping, out of order": lambda items: written(remapped(items), change=lambda all: all[1::2] + all[::2]),
}

# With call stacks, some versions of perf script print frames as file offsets.
REAL = {
    **{f"script -F {fields}": perf("script", "-F", fields) for fields in (
        "ip,brstack", "pid,ip,brstack", "tid,period,ip,brstack", "event,ip,brstack", "ip,sym,dso,brstack",
        "comm,pid,tid,cpu,time,period,event,ip,sym,symoff,brstack", "+brstack")},
    "script with a header": perf("script", "--header", "--show-task-events", "-F", "pid,ip,brstack"),
    "inject build ids": perf("inject", "-b", "-o", "out"),
}


def save(content, folder):
    """Writes what a shape returned, and returns its path."""
    path = folder / "recording"
    if isinstance(content, bytes):
        path.write_bytes(content)
        return path
    path.mkdir()
    for name, part in content.items():
        (path / name).write_bytes(part)
    return path
