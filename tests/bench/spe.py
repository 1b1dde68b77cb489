#!/usr/bin/env python3
"""Measures how close the profile of a simulated SPE recording of SQLite comes to that of dense branch stacks.

  spe.py PROFGEN SQLITE_FOLDER WORK_FOLDER

SQLITE_FOLDER holds sqlite3.c and sqlite3.h. What does not depend on profgen is kept in WORK_FOLDER and reused.
Needs clang-22, lld-22, g++-aarch64-linux-gnu and qemu-user.
"""
import re
import sys
from pathlib import Path

from gain import CORPUS, run

FLAGS = ["--target=aarch64-linux-gnu", "-O2", "-g", "-fdebug-info-for-profiling", "-fuse-ld=lld"]
ROUNDS, BRANCHES = 30, 125_000_000  # the second is a little less than the branch instructions of those rounds
FORMS = {1: "Taken and not taken", 2: "The same, with previous targets", 3: "Only taken, with previous targets"}


def profile_of(profgen: Path, binary: Path, name: str, sampling: str) -> Path:
    recording, profile = binary.with_name(f"{name}.data"), binary.with_name(f"{name}.prof")
    if not recording.exists():
        run(CORPUS.parent / "lbrsim/lbrsim", f"out={binary.with_name(name)},{sampling}", binary, ROUNDS)
    run(profgen, "--binary", binary, "--perfdata", recording, "-o", profile)
    return profile


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[1:])
    work.mkdir(parents=True, exist_ok=True)
    binary, sizes = work / "sql", (100_000, 1_000_000)
    if not binary.exists():
        run("clang-22", *FLAGS, f"-I{sqlite}", CORPUS / "sql.c", sqlite / "sqlite3.c", "-lm", "-o", binary)
    dense = profile_of(profgen, binary, "dense", "period=307")
    for form, title in FORMS.items():
        profiles = [profile_of(profgen, binary, f"{form}-{size}", f"spe={form},period={BRANCHES // size}")
                    for size in sizes]
        shares = [re.findall(r"Similarity: +([\d.]+)", run(profgen, "overlap", dense, each))[0] for each in profiles]
        print(f"| {title} | " + " | ".join(f"{float(share):.1f}%" for share in shares) + " |", flush=True)


if __name__ == "__main__":
    main()
