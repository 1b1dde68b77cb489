#!/usr/bin/env python3
"""Measures the two layout formats on SQLite and the JSON program, with simulated recordings.

  layout.py gain  PROFGEN SQLITE_FOLDER WORK_FOLDER   the taken branches that BOLT and Propeller save
  layout.py speed PROFGEN SQLITE_FOLDER WORK_FOLDER   writing BOLT's traces, beside perf2bolt's reading of perf.data

SQLITE_FOLDER holds sqlite3.c and sqlite3.h. What does not depend on profgen is kept in WORK_FOLDER and reused.
Needs clang and lld 19 and 22, bolt-22, linux-perf, nlohmann-json3-dev and qemu-user.
"""
import sys
from pathlib import Path

from gain import CORPUS, Program, build, corpus_programs, run
from rebuild import taken_branches
from timing import measure

BOLT_FLAGS = "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh".split()
MAP = ["-fbasic-block-address-map", "-funique-internal-linkage-names", "-Wl,--emit-relocs"]
MEASURED_ROUNDS = {"SQLite": 20, "JSON": 500}


def simulate(binary: Path, rounds: int, name: str, sampling: str) -> Path:
    recording = binary.with_name(f"{name}.data")
    if not recording.exists():
        run(CORPUS.parent / "lbrsim/lbrsim", f"out={binary.with_name(name)},{sampling}", binary, rounds)
    return recording


def gain(profgen: Path, program: Program, work: Path) -> None:
    rounds = MEASURED_ROUNDS[program.name]
    plain = build(program, work / "plain", *MAP)
    convert = [profgen, "--binary", plain, "--perfdata", simulate(plain, 2 * rounds, "gain", "period=2003")]
    run(*convert, "--format=bolt", "-o", work / "traces")
    run("llvm-bolt-22", plain, "--pa", "-p", work / "traces", "-o", work / "bolt", *BOLT_FLAGS)
    run(*convert, "--format=propeller", "-o", work / "clusters", "--symbol-order", work / "order")
    (work / "propeller").unlink(missing_ok=True)
    build(program, work / "propeller", "-funique-internal-linkage-names", "-ffunction-sections",
          f"-fbasic-block-sections=list={work}/clusters",
          f"-Wl,--symbol-ordering-file={work}/order,--no-warn-symbol-ordering")
    binaries = [plain, work / "bolt", work / "propeller"]
    if len({run(binary, rounds) for binary in binaries}) != 1:
        sys.exit(f"the builds of {program.name} print different results")
    before, bolt, propeller = (taken_branches(binary, rounds) for binary in binaries)
    print(f"| {program.name} | {program.compile[0]} | {before:.1f} | {bolt:.1f} | {propeller:.1f} | "
          f"{(before - propeller) / (before - bolt):.0%} |", flush=True)


def edges_inside(fdata: Path) -> list[str]:
    return sorted(line for line in fdata.read_text().splitlines() if "[unknown]" not in line)


def speed(profgen: Path, program: Program, work: Path) -> None:
    binary = build(program, work / "plain", *MAP)
    recording = simulate(binary, 4 * MEASURED_ROUNDS[program.name], "speed", "period=211,limit=250000")
    ours = measure([profgen, "--binary", binary, "--perfdata", recording, "--format=bolt", "-o", work / "traces"])
    theirs = measure(["perf2bolt-22", binary, "-p", recording, "-o", work / "theirs.fdata"])
    run("perf2bolt-22", binary, "--pa", "-p", work / "traces", "-o", work / "ours.fdata")
    if edges_inside(work / "ours.fdata") != edges_inside(work / "theirs.fdata"):
        sys.exit(f"the edges of {program.name} differ from perf2bolt's")
    print(f"| {program.name} | {ours.seconds:.3f} | {theirs.seconds:.2f} | {theirs.seconds / ours.seconds:.0f} | "
          f"{ours.megabytes:.0f} | {theirs.megabytes:.0f} |", flush=True)


def main() -> None:
    if len(sys.argv) != 5 or sys.argv[1] not in ("gain", "speed"):
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[2:])
    action, releases = (gain, ("22", "19")) if sys.argv[1] == "gain" else (speed, ("22",))
    for release in releases:
        for program in reversed(corpus_programs(sqlite)):
            program.compile[0] = program.compile[0].replace("22", release)
            folder = work / f"{program.name}-{release}"
            folder.mkdir(parents=True, exist_ok=True)
            action(profgen, program, folder)


if __name__ == "__main__":
    main()
