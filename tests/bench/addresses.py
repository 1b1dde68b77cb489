#!/usr/bin/env python3
"""Measures what a profile from 50,000 address samples is worth, beside one from as many branch samples.

  addresses.py PROFGEN SQLITE_FOLDER WORK_FOLDER

The address samples are real ones from perf, and the branch samples are simulated.
Needs clang-22, lld-22, linux-perf, nlohmann-json3-dev, qemu-user and valgrind.
"""
import random
import re
import sys
from pathlib import Path

from gain import Program, build, corpus_programs, cpu_seconds, instructions, run
from layout import MEASURED_ROUNDS, simulate
from rebuild import taken_branches

FLAGS = ["-g", "-fdebug-info-for-profiling"]
SAMPLES, SAMPLES_A_SECOND = 50_000, 10_000


def address_samples(binary: Path, rounds: int, work: Path) -> Path:
    """Records a run that gives more than enough samples, and keeps a random choice of them."""
    recording, text = work / "addresses.data", work / "addresses.txt"
    run("perf", "record", "-e", "cpu-clock:u", "-F", SAMPLES_A_SECOND, "-o", recording, binary, rounds)
    lines = run("perf", "script", "--show-mmap-events", "-F", "ip", "-i", recording).splitlines(keepends=True)
    mappings, samples = ([line for line in lines if ("PERF_RECORD" in line) == wanted] for wanted in (True, False))
    text.write_text("".join(mappings + random.Random(1).sample(samples, SAMPLES)))
    return text


def measure(profgen: Path, program: Program, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rounds, plain = MEASURED_ROUNDS[program.name], build(program, work / "plain", *FLAGS)
    long_run = round(2 * 10 * rounds * SAMPLES / SAMPLES_A_SECOND / cpu_seconds(plain, 10 * rounds))
    branches = simulate(plain, 2 * rounds, "branches", f"period=1009,limit={SAMPLES},seed=2")
    inputs = {"Addresses": ["--perfscript", address_samples(plain, long_run, work), "--basic-events"],
              "Branches": ["--perfdata", branches],
              "dense": ["--perfdata", simulate(plain, 4 * rounds, "dense", "period=503")]}
    said = {name: run(profgen, "--binary", plain, *words, "-o", work / f"{name}.prof")
            for name, words in inputs.items()}
    before = instructions(plain, rounds), taken_branches(plain, rounds)
    for name in "Addresses", "Branches":
        (work / name).unlink(missing_ok=True)
        rebuilt = build(program, work / name, *FLAGS, f"-fprofile-sample-use={work / name}.prof")
        overlap = run(profgen, "overlap", work / "dense.prof", work / f"{name}.prof")
        samples = re.findall(r"(\d+) samples read", said[name])
        similarity = re.findall(r"Similarity: +([\d.]+)", overlap)
        print(f"| {program.name} | {name} | {int(samples[0]):,} | {float(similarity[0]):.1f}% | "
              f"{1 - instructions(rebuilt, rounds) / before[0]:.1%} | "
              f"{1 - taken_branches(rebuilt, rounds) / before[1]:.1%} |", flush=True)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[1:])
    for program in corpus_programs(sqlite):
        measure(profgen, program, work / program.name)


if __name__ == "__main__":
    main()
