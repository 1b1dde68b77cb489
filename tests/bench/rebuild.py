#!/usr/bin/env python3
"""Records a Rust program and a static C program with call stacks, rebuilds each with its profile, and counts the
instructions and taken branches before and after.

  rebuild.py PROFGEN SQLITE_FOLDER WORK_FOLDER

SQLITE_FOLDER holds sqlite3.c and sqlite3.h. Needs clang-22, cargo, librust-serde-json-dev, qemu-user and
valgrind.
"""
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gain import CORPUS, instructions, run

HERE = Path(__file__).resolve().parent
DEBIAN_CRATES = ['--config=source.crates-io.replace-with="debian"',
                 '--config=source.debian.directory="/usr/share/cargo/registry"']

# Builds the program at the first path, with the profile at the second if there is one.
Builder = Callable[[Path, Path | None], None]


def build_rust(binary: Path, profile: Path | None) -> None:
    crate = shutil.copytree(HERE / "rust", binary.parent / "crate", dirs_exist_ok=True)
    flags = "-Zdebug-info-for-profiling -Cforce-frame-pointers=yes"
    run("env", "RUSTC_BOOTSTRAP=1", "CARGO_PROFILE_RELEASE_DEBUG=limited",
        f"RUSTFLAGS={flags} -Zprofile-sample-use={profile}" if profile else f"RUSTFLAGS={flags}",
        "cargo", "build", "--release", "--offline", *DEBIAN_CRATES, f"--manifest-path={crate}/Cargo.toml")
    shutil.copy(crate / "target/release/events", binary)
    shutil.rmtree(crate)


def build_static(sqlite: Path, binary: Path, profile: Path | None) -> None:
    run("clang-22", "-O2", "-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", "-static", f"-I{sqlite}",
        *([f"-fprofile-sample-use={profile}"] if profile else []), CORPUS / "sql.c", sqlite / "sqlite3.c", "-lm",
        "-o", binary)


def taken_branches(binary: Path, rounds: int) -> float:
    """In millions."""
    report = run(HERE.parent / "lbrsim/lbrsim", f"out={binary}.simulated,period=1000003", binary, rounds)
    return int(re.findall(r"(\d+) taken branches", report)[0]) / 1e6


def measure(name: str, build: Builder, work: Path, profgen: Path, training_rounds: int, rounds: int) -> None:
    """The build without a profile is kept in the work folder and reused."""
    work.mkdir(parents=True, exist_ok=True)
    plain, rebuilt, profile = work / "plain", work / "rebuilt", work / "app.prof"
    if not plain.exists():
        build(plain, None)
    print(run(profgen, "record", "-g", "-o", work / "perf.data", f"--profile={profile}", "--", plain, training_rounds),
          file=sys.stderr)
    build(rebuilt, profile)
    if run(plain, rounds) != run(rebuilt, rounds):
        sys.exit(f"the builds of {name} print different results")
    for what, count in ("instructions", instructions), ("taken branches", taken_branches):
        before, after = count(plain, rounds), count(rebuilt, rounds)
        print(f"| {name} | {what} | {before:.1f} | {after:.1f} | {after / before - 1:+.1%} |", flush=True)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    profgen, sqlite, work = (Path(word).resolve() for word in sys.argv[1:])
    print("| Program | Millions of | Without a profile | With it | Change |")
    print("|---|---|--:|--:|--:|")
    measure("serde_json", build_rust, work / "rust", profgen, 300000, 1000)
    measure("SQLite, static", partial(build_static, sqlite), work / "static", profgen, 3000, 20)


if __name__ == "__main__":
    main()
