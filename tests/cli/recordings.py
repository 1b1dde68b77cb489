"""Recordings as Python values: lists of mappings, task events and samples, and their perf script text."""
import collections
import re
from typing import NamedTuple

from support import BUILD, run

PID = 4242


class Map(NamedTuple):
    start: int
    size: int
    offset: int
    path: str
    pid: int = PID  # -1 for the kernel
    build_id: bytes = b""
    executable: bool = True


class Task(NamedTuple):
    kind: str  # FORK, EXIT or exec
    pid: int
    parent: int = 1
    tid: int = 0  # of a thread


class Sample(NamedTuple):
    branches: tuple  # (from, to), or (from, to, why it was not taken)
    frames: tuple = ()
    pid: int = PID
    event: int = 0
    period: int = 1009
    data: int = 0  # the address that it accessed


NOT_TAKEN, WRONG_PATH = "not taken", "wrong path"


def parse(text):
    """Reads the simulator's text."""
    items, frames = [], []
    for line in text.splitlines():
        if mapping := re.match(r"PERF_RECORD_MMAP2 (\d+)/\d+: \[(\w+)\((\w+)\) @ (\w+) .*\]: r-xp (.*)", line):
            items.append(Map(*(int(mapping[i], 0) for i in (2, 3, 4)), mapping[5], int(mapping[1])))
        elif line.startswith("\t"):
            frames.append(int(line, 16))
        elif line:
            branches = tuple((int(a, 16), int(b, 16)) for a, b in re.findall(r"0x(\w+)/0x(\w+)/", line))
            items.append(Sample(branches, tuple(frames)))
            frames = []
    return items


def entry(branch, tail="", library=""):
    flags = {(): "P/-/-/3" + tail, (NOT_TAKEN,): "PN/-/-/3/COND/-", (WRONG_PATH,): "M/-/-/0/COND/SPEC_WRONG_PATH"}
    return f"{branch[0]:#x}{library}/{branch[1]:#x}{library}/{flags[branch[2:]]}"


def event_line(item):
    if isinstance(item, Task):
        if item.kind == "exec":
            return f"PERF_RECORD_COMM exec: a:b c:{item.pid}/{item.pid}\n"
        return f"PERF_RECORD_{item.kind}({item.pid}:{item.tid or item.pid}):({item.parent}:{item.parent})\n"
    file = f"<{item.build_id.hex()}>" if item.build_id else "08:01 1234 0"
    place = f"{item.start:#x}({item.size:#x}) @ {hex(item.offset) if item.offset else 0}"
    permissions = "---p" if item.pid < 0 else "r-xp" if item.executable else "rw-p"
    return f"PERF_RECORD_MMAP2 {item.pid}/{max(item.pid, 0)}: [{place} {file}]: {permissions} {item.path}\n"


def script(items, fields="", symbol="", frame="\t{0:16x}\n", **entry_style):
    """As perf script prints them. `fields` may hold {pid} and {period}; `symbol` follows a sample's address."""
    lines = []
    for item in items:
        lines.append(fields.format(pid=item.pid, period=getattr(item, "period", 0)))
        if not isinstance(item, Sample):
            lines.append(event_line(item))
            continue
        if item.frames:
            lines += ["\n", *map(frame.format, item.frames)]
        else:
            lines.append(f" {item.branches[0][1] if item.branches else 0x401000:16x}{symbol}")
        lines += [f" {entry(branch, **entry_style)} " for branch in item.branches] + ["\n"]
    return "".join(lines).encode()


class Seen(NamedTuple):
    """A sample as the reader gave it. An image is (start, size, offset)."""
    flags: tuple
    frames: tuple
    branches: tuple
    images: tuple

    def offset(self, address):
        return next((address - start + at for start, size, at in self.images if 0 <= address - start < size), None)

    def placed(self):
        """The sample in offsets of the wanted files; other addresses are None."""
        return (tuple(map(self.offset, self.frames)), tuple((self.offset(a), self.offset(b)) for a, b in self.branches))


class Reading:
    """What tests/probes/samples.c prints about a recording."""

    def __init__(self, path, *words, **options):
        lines = run(BUILD / "tests/samples", *words, path, **options).stdout.splitlines()
        self.maps = [line[4:] for line in lines if line.startswith("map ")]
        self.stats = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", lines[-1])}
        self.periods = [int(line[7:]) for line in lines if line.startswith("period ")]
        self.samples = []
        for line in lines:
            if line.startswith("sample "):
                head, frames, branches, images = (part.split() for part in line.split("|"))
                self.samples += int(head[1]) * [Seen(
                    tuple(head[2:]), tuple(int(frame, 16) for frame in frames), numbers(branches), numbers(images))]

    def placed(self):
        return collections.Counter(sample.placed() for sample in self.samples)

    def targets(self):
        """The file offset of each sample's newest target."""
        return [sample.offset(sample.branches[0][1]) for sample in self.samples]

    def trouble(self):
        return {name: value for name, value in self.stats.items() if value and name not in ("samples", "mappings")}


def numbers(words):
    return tuple(tuple(int(number, 16) for number in re.split("[>+@]", word)) for word in words)
