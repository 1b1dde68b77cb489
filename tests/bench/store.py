#!/usr/bin/env python3
"""Measures the conversion of generated stores of 30 days and ten builds, for 100 and for 1,000 hosts.

  store.py [--instructions] PROFGEN WORK_FOLDER PROGRAM [ARGUMENT...]

PROGRAM needs debug information and a build id. It is watched for 40 runs, and each host's day is a random
variation of those counts. The builds are copies of PROGRAM with other build ids, and a new one comes every third day.
Each store is removed once it has been measured. --instructions counts with cachegrind in place of timing, which suits
a busy machine.
"""
import json
import random
import re
import shutil
import struct
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
from timing import SECONDS_OF_RUNS, measure  # noqa: E402

DAY, DAYS, BUILDS, VARIATIONS = 24 * 60 * 60, 30, 10, 16
RUNS_WATCHED = 40
SAMPLES_GROWTH = 1000  # from that watching to a day of a busy host


def numbers(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        while value >= 0x80:
            out.append(value & 0x7f | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def string(text: bytes) -> bytes:
    return numbers(len(text)) + text


class Cursor:
    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def number(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            value, shift, self.at = value | (byte & 0x7f) << shift, shift + 7, self.at + 1
            if byte < 0x80:
                return value

    def string(self) -> bytes:
        size = self.number()
        self.at += size
        return self.data[self.at - size:self.at]


@dataclass
class Watched:
    """What was counted for one binary. src/store/file.h describes the format."""
    build: str
    path: bytes
    periods: list[int]
    bodies: list[bytes]


def vary(file: bytes, chance: random.Random) -> Watched:
    header = Cursor(file, 20)
    build, _ = header.string().decode(), header.string()
    _, _, _, samples, events, unit, _ = (header.number() for _ in range(7))
    body = Cursor(file, 20 + struct.unpack_from("<I", file, 12)[0])
    lists = [[[body.number() for _ in range(4)] for _ in range(body.number())] for _ in range(3)]
    bodies = [b"".join(numbers(len(entries)) + b"".join(
        numbers(*key, round(count * SAMPLES_GROWTH * chance.uniform(0.5, 1.5))) for *key, count in entries)
        for entries in lists) for _ in range(VARIATIONS)]
    return Watched(build, header.string(), [samples * SAMPLES_GROWTH, events * SAMPLES_GROWTH, unit], bodies)


def watch(profgen: Path, work: Path, command: list[str]) -> list[Watched]:
    """The program comes first, and then the libraries that it spent time in."""
    store = work / "watched"
    shutil.rmtree(store, ignore_errors=True)
    again = f'for run in $(seq {RUNS_WATCHED}); do "$@"; done'
    subprocess.run([profgen, "watch", f"--store={store}", "--overhead=30", "--every=3600", "--quiet", "--",
                    "bash", "-c", again, "bash", *command], stdout=subprocess.DEVNULL, check=True)
    found = [vary(path.read_bytes(), random.Random(1)) for path in sorted(store.glob("*/*/*.interval"))]
    own = [entry for entry in found if entry.path == bytes(Path(command[0]).resolve())]
    return own + [entry for entry in found if b".so" in entry.path and entry.periods[0] > own[0].periods[0] / 100]


def write_day(store: Path, build: str, host: int, day: int, watched: Watched, chance: random.Random) -> int:
    end, body = (int(time.time()) // DAY - DAYS + day + 1) * DAY - 1, chance.choice(watched.bodies)
    header = (string(build.encode()) + string(b"web%d" % host) + numbers(host, end + 1 - DAY, end, *watched.periods, 1)
              + string(watched.path) + numbers(1, host, day * 1440, 1440, len(body), zlib.crc32(body)))
    name = time.strftime("%Y-%m-%dT%H%M%SZ", time.gmtime(end)) + f"-{chance.getrandbits(64):016x}.day"
    path = store / build / f"host-web{host}" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_bytes(b"PGSTORE\n" + struct.pack("<III", 1, len(header), zlib.crc32(header)) + header + body)


def instructions(argv: list[str | Path]) -> int:
    report = subprocess.run(["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null",
                             *argv], capture_output=True, text=True, check=True).stderr
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", report)[0].replace(",", ""))


def main(profgen: Path, work: Path, command: list[str], counts_instructions: bool) -> None:
    (work / "releases").mkdir(parents=True, exist_ok=True)
    program, *libraries = watch(profgen, work, command)
    own_id, image = bytes.fromhex(program.build.removeprefix("build-")), Path(command[0]).read_bytes()
    ids = [bytes([number]) * len(own_id) for number in range(1, BUILDS + 1)]
    for build_id in ids:
        (work / "releases" / build_id.hex()).write_bytes(image.replace(own_id, build_id))
    unit = "Instructions, billions" if counts_instructions else "Seconds"
    print(f"| Hosts | Files | Store, MB | For a host and day, KB | {unit} | Memory, MB |\n|--:|--:|--:|--:|--:|--:|")
    for hosts in 100, 1000:
        store, chance, sizes = work / f"store-{hosts}", random.Random(hosts), []
        shutil.rmtree(store, ignore_errors=True)
        for host in range(hosts):
            for day in range(DAYS):
                sizes.append(write_day(store, f"build-{ids[day * BUILDS // DAYS].hex()}", host, day, program, chance))
                sizes += [write_day(store, library.build, host, day, library, chance) for library in libraries]
        argv = [profgen, f"--store={store}", f"--binary={command[0]}", "--strict", "-o", work / "app.prof",
                f"--debug-file-directory={work}/releases", f"--stats={work}/stats.json"]
        cost = measure(argv, 0 if counts_instructions else SECONDS_OF_RUNS)
        stats = json.loads((work / "stats.json").read_text())
        used = [(entry["hosts"], entry["intervals"]) for entry in stats["builds"] if entry["status"] == "used"]
        assert used == [(hosts, hosts * 1440 * DAYS // BUILDS)] * BUILDS, used
        effort = instructions(argv) / 1e9 if counts_instructions else cost.seconds
        print(f"| {hosts:,} | {len(sizes):,} | {sum(sizes) / 1e6:,.0f} | {sum(sizes) / hosts / DAYS / 1e3:.0f} | "
              f"{effort:.2f} | {cost.megabytes:.0f} |", flush=True)
        shutil.rmtree(store)


if __name__ == "__main__":
    by_instructions = sys.argv[1:2] == ["--instructions"]
    arguments = sys.argv[1 + by_instructions:]
    if len(arguments) < 3:
        sys.exit(__doc__)
    main(Path(arguments[0]).resolve(), Path(arguments[1]).resolve(), arguments[2:], by_instructions)
