"""Writes perf.data from the values in recordings.py, in each of its forms."""
import struct
from typing import NamedTuple

from recordings import NOT_TAKEN, WRONG_PATH, Map, Sample
from support import run

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (1 << bit for bit in range(12))
STACK_USER, WEIGHT, IDENTIFIER = 1 << 13, 1 << 14, 1 << 16
USUAL = IP | TID | TIME | CPU | PERIOD | BRANCH_STACK
ANY, ANY_CALL, CALL_STACK, HW_INDEX = 1 << 3, 1 << 4, 1 << 11, 1 << 17
KERNEL, USER = 1, 2
CONTEXT_USER = 2**64 - 512


class Event(NamedTuple):
    name: str = "cycles:u"
    fields: int = USUAL
    branch_type: int = ANY
    read_format: int = 0
    size: int = 128
    period: int = 1009
    is_frequency: bool = False
    pmu: int = 4
    configs: tuple = ()  # config, then perhaps config1 to config3


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


class Writer:
    """`build_ids` is the header's table, from paths to bytes. `machine` is the header's architecture."""

    def __init__(self, *events, build_ids=None, old_mappings=False, machine=""):
        self.machine = machine
        self.events, self.build_ids, self.old_mappings = events or [Event()], build_ids or {}, old_mappings

    def select(self, index, *fields):
        return b"".join(value for bit, value in fields if self.events[index].fields & bit)

    def sample(self, item, time):
        event, ident = self.events[item.event], words(100 + item.event)
        form = event.read_format
        times, value = words(7) * bin(form & 3).count("1"), words(7) + ident * bool(form & 4) + words(0) * (form >> 4)
        flags = {(): 2 | 3 << 4 | 2 << 24 | 1 << 63, (NOT_TAKEN,): 1 << 33, (WRONG_PATH,): 1 << 24}
        branches = words(len(item.branches)) + words(31) * bool(event.branch_type & HW_INDEX)
        branches += b"".join(words(*branch[:2], flags[branch[2:]]) for branch in item.branches)
        return record(9, self.select(
            item.event, (IDENTIFIER, ident), (IP, words(item.branches[0][1] if item.branches else 1)),
            (TID, struct.pack("<ii", item.pid, item.pid)), (TIME, words(time)), (ADDR, words(item.data)), (ID, ident),
            (STREAM_ID, ident), (CPU, words(1)), (PERIOD, words(item.period)),
            (READ, words(2) + times + 2 * value if form & 8 else words(7) + times + value[8:]),
            (CALLCHAIN, words(len(item.frames) + 1, CONTEXT_USER, *item.frames)),
            (RAW, struct.pack("<I12s", 12, b"raw")), (BRANCH_STACK, branches), (STACK_USER, words(0)),
            (WEIGHT, words(5))), USER)

    def encode(self, item, time):
        if isinstance(item, bytes):
            return item
        if isinstance(item, Sample):
            return self.sample(item, time)
        ids, last = struct.pack("<ii", item.pid, max(item.pid, 0)), len(self.events) - 1
        ident = words(100 + last)
        end = self.select(last, (TID, ids), (TIME, words(time)), (ID, ident), (STREAM_ID, ident), (CPU, words(0)),
                          (IDENTIFIER, ident))
        if isinstance(item, Map):
            misc = (KERNEL if item.pid < 0 else USER) | (not item.executable) << 13 | bool(item.build_id) << 14
            file = struct.pack("<I20sII", len(item.build_id), item.build_id, 5 if item.executable else 3, 2)
            body = ids + words(item.start, item.size, item.offset) + (b"" if self.old_mappings else file)
            return record(1 if self.old_mappings else 10, body + padded(item.path) + end, misc)
        if item.kind == "exec":
            return record(3, ids + padded("app") + end, 1 << 13)
        ids = struct.pack("<4i", item.pid, item.parent, item.tid or item.pid, item.parent)
        return record(7 if item.kind == "FORK" else 4, ids + words(time) + end)

    def records(self, items):
        """A record for each item, with times in the items' order. Bytes stand for themselves."""
        return [self.encode(item, 1000 * number) for number, item in enumerate(items, 1)]

    def attr(self, index):
        event = self.events[index]
        flags = 1 << 18 | event.is_frequency << 10  # the first is sample_id_all
        configs = (*(event.configs or [0x20c4 + index]), 0, 0, 0)
        known = struct.pack("<II", event.pmu, event.size) + words(
            configs[0], event.period, event.fields, event.read_format, flags, 0, *configs[1:3], event.branch_type)
        return (known.ljust(128, b"\0") + words(configs[3])).ljust(event.size, b"\0")[:event.size]

    def names(self):
        text = struct.pack("<II", len(self.events), self.events[0].size)
        for index, event in enumerate(self.events):
            name = padded(event.name)
            text += self.attr(index) + struct.pack("<II", 1, len(name)) + name + words(100 + index)
        return text

    def build_id_records(self):
        return b"".join(record(67, struct.pack("<i20sI", -1, value, len(value)) + padded(path),
                               1 << 15 | (KERNEL if "vmlinux" in path else USER))
                        for path, value in self.build_ids.items())

    def file(self, records, directory=False, finished=True):
        data, count, size = b"".join(records), len(self.events), self.events[0].size + 16
        attrs = b"".join(self.attr(index) + words(104 + 8 * index, 8) for index in range(count))
        start = 104 + 8 * count + len(attrs)
        machine = {6: struct.pack("<I64s", 64, self.machine.encode())} if self.machine else {}
        features = {2: self.build_id_records(), **machine, 12: self.names(), **({24: words(1)} if directory else {})}
        header = b"PERFILE2" + words(104, size, 104 + 8 * count, len(attrs), start, len(data) * finished, 0, 0,
                                     sum(1 << bit for bit in features), 0, 0, 0)
        table, at = b"", start + len(data) + 16 * len(features)
        for section in features.values():
            table += words(at, len(section))
            at += len(section)
        trailer = table + b"".join(features.values()) if finished else b""
        return header + words(*range(100, 100 + count)) + attrs + data + trailer

    def pipe(self, records):
        attrs = [record(64, self.attr(index) + words(100 + index)) for index in range(len(self.events))]
        return b"".join([b"PERFILE2", words(16), *attrs, record(80, words(12) + self.names()), *records,
                         self.build_id_records()])

    def directory(self, records, parts=3):
        """The files of a folder, by name."""
        return {"data": self.file([ROUND], directory=True),
                **{f"data.{part}": b"".join(records[part::parts]) for part in range(parts)}, f"data.{parts}": b""}


def zstd(data):
    return run("zstd", "-c", input=data, text=False).stdout


def compressed(records, piece=1000, aligned=False):
    """As perf record -z: one stream, cut anywhere. Newer perf aligns the pieces."""
    stream = zstd(b"".join(records))
    pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
    return [(record(83, words(len(part)) + part + bytes(-len(part) % 8)) if aligned else record(81, part)) + ROUND
            for part in pieces]
