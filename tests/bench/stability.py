#!/usr/bin/env python3
"""Compares the stability that a conversion reports with what its profile gains, for recordings of growing size.

  stability.py PROFGEN SQLITE_FOLDER WORK_FOLDER

Each recording is simulated, has call stacks, and spreads its samples over the same run. The gain is the fall in
instructions and in taken branches after a rebuild with CSSPGO, as a share of the fall with the largest recording.
SQLITE_FOLDER holds sqlite3.c and sqlite3.h. Recordings and builds are kept in WORK_FOLDER and reused.
Needs clang-22, lld-22, nlohmann-json3-dev, qemu-user and valgrind.
"""
import json
import sys
from pathlib import Path

from gain import PROBES, Program, build, corpus_programs, instructions, run
from rebuild import HERE, taken_branches

SIZES = (30, 100, 300, 1000, 3000, 10000, 100000)
ROUNDS = {"SQLite": 30, "JSON": 1000}


def costs(binary: Path, rounds: int) -> tuple[float, float]:
    return instructions(binary, rounds), taken_branches(binary, rounds)


def measure(program: Program, work: Path, profgen: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rounds, plain = ROUNDS[program.name], build(program, work / "plain", *PROBES)
    before = costs(plain, rounds)
    rows = []
    for size in SIZES:
        recording, profile, summary = (work / f"{size}.{suffix}" for suffix in ("data", "prof", "json"))
        if not recording.exists():
            period = int(before[1] * 1e6 / size)
            run(HERE.parent / "lbrsim/lbrsim", f"out={work}/{size},stacks=1,period={period}", plain, rounds)
        run(profgen, "--binary", plain, "--perfdata", recording, "-o", profile, f"--stats={summary}")
        rebuilt = build(program, work / f"rebuilt-{size}", *PROBES, f"-fprofile-sample-use={profile}")
        falls = [1 - after / cost for after, cost in zip(costs(rebuilt, rounds), before)]
        rows.append((size, json.loads(summary.read_text()), falls))
    for size, figures, falls in rows:
        gains = " | ".join(f"{fall:.1%} | {fall / best:.0%}" for fall, best in zip(falls, rows[-1][2]))
        print(f"| {program.name} | {size:,} | {figures.get('stability', 0):.1%} | {gains} |", flush=True)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[1:])
    print("| Program | Samples | Stability | Fewer instructions | Share | Fewer taken branches | Share |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for program in corpus_programs(sqlite):
        measure(program, work / program.name, profgen)


if __name__ == "__main__":
    main()
