#!/usr/bin/env python3
"""Measures how much of instrumented PGO's gain a software recording gives, on SQLite and the JSON program.

  gain.py PROFGEN SQLITE_FOLDER WORK_FOLDER [RUNS]

SQLITE_FOLDER holds sqlite3.c and sqlite3.h. Builds that do not depend on profgen are kept in WORK_FOLDER and reused.
Needs clang-22, lld-22, llvm-22, libclang-rt-22-dev, nlohmann-json3-dev and valgrind.
"""
import re
import resource
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
PROBES = ["-g", "-fpseudo-probe-for-profiling", "-funique-internal-linkage-names"]
PLAIN, INSTRUMENTED, SAMPLED = "-O2", "instrumented PGO", "CSSPGO, software recording"


@dataclass(frozen=True)
class Program:
    name: str
    compile: list[str]
    training_rounds: int
    rounds: int


def run(*words: str | Path | int) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"status {done.returncode} from {' '.join(map(str, words))}\n{done.stderr}")
    return done.stdout + done.stderr


def build(program: Program, binary: Path, *flags: str) -> Path:
    if not binary.exists():
        run(*program.compile, "-O2", "-fuse-ld=lld", *flags, "-o", binary)
    return binary


def build_instrumented(program: Program, work: Path) -> Path:
    raw, profile = work / "raw", work / "instrumented.prof"
    if not profile.exists():
        run(build(program, work / "counting", f"-fprofile-generate={raw}"), program.training_rounds)
        run("llvm-profdata-22", "merge", raw, "-o", profile)
    return build(program, work / "instrumented", f"-fprofile-use={profile}")


def build_sampled(program: Program, work: Path, profgen: Path) -> Path:
    profile, binary = work / "sampled.prof", work / "sampled"
    print(run(profgen, "record", "--sampler=software", "-g", "-F", 4000, "-o", work / "perf.data",
              f"--profile={profile}", "--", build(program, work / "probes", *PROBES), program.training_rounds),
          file=sys.stderr)
    binary.unlink(missing_ok=True)
    return build(program, binary, *PROBES, f"-fprofile-sample-use={profile}")


def cpu_seconds(binary: Path, rounds: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(binary, rounds)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def instructions(binary: Path, rounds: int) -> float:
    """In millions. valgrind 3.19 cannot read clang's DWARF 5, so it gets a stripped copy."""
    stripped = binary.with_suffix(".stripped")
    run("strip", "--strip-debug", binary, "-o", stripped)
    report = run("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null", stripped, rounds)
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", report)[0].replace(",", "")) / 1e6


def columns(costs: dict[str, float], name: str) -> str:
    """The speed-up, and its part above 1 as a share of instrumented PGO's."""
    speed_up = costs[PLAIN] / costs[name]
    return f"{speed_up:.3f} | {(speed_up - 1) / (costs[PLAIN] / costs[INSTRUMENTED] - 1):.0%}"


def measure(program: Program, work: Path, profgen: Path, runs: int) -> None:
    work.mkdir(parents=True, exist_ok=True)
    binaries = {PLAIN: build(program, work / "plain"), INSTRUMENTED: build_instrumented(program, work),
                SAMPLED: build_sampled(program, work, profgen)}
    if len({run(binary, program.rounds) for binary in binaries.values()}) != 1:
        sys.exit(f"the builds of {program.name} print different results")
    turns = [{name: cpu_seconds(binary, program.rounds) for name, binary in binaries.items()} for _ in range(runs)]
    # Ratios within a turn, since a shared machine's speed drifts from one turn to the next.
    plain = statistics.median(turn[PLAIN] for turn in turns)
    times = {name: plain * statistics.median(turn[name] / turn[PLAIN] for turn in turns) for name in binaries}
    counts = {name: instructions(binary, program.rounds) for name, binary in binaries.items()}
    for name in binaries:
        print(f"| {program.name} | {name} | {times[name] * 1000:.0f} | {columns(times, name)} "
              f"| {counts[name]:.0f} | {columns(counts, name)} |", flush=True)


def corpus_programs(sqlite: Path) -> list[Program]:
    return [Program("SQLite", ["clang-22", f"-I{sqlite}", f"{CORPUS}/sql.c", f"{sqlite}/sqlite3.c", "-lm"], 4000, 100),
            Program("JSON", ["clang++-22", "-std=c++17", f"{CORPUS}/json.cpp"], 100000, 3000)]


def main() -> None:
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[1:4])
    print("| Program | Build | CPU ms | Speed-up | Share of gain | Million instructions | Ratio | Share of gain |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for program in corpus_programs(sqlite):
        measure(program, work / program.name, profgen, int(sys.argv[4]) if sys.argv[4:] else 120)


if __name__ == "__main__":
    main()
