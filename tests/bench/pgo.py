#!/usr/bin/env python3
"""Compares the gain of `profgen optimize` with that of clang's instrumented PGO, on real programs.

  pgo.py build PROFGEN WORK_FOLDER PROGRAM [KIND...]   make the builds; a KIND is one of `profgen optimize --kind`,
                                                       or of its --post-link
  pgo.py time  PROFGEN WORK_FOLDER PROGRAM             time those builds against the baseline, on a quiet machine
  pgo.py count PROFGEN WORK_FOLDER PROGRAM             count their taken branches

PROGRAM is sqlite, lua or cpython. Each is trained on one input and timed on another. Lua and CPython come from Debian's
source packages, and SQLite is that of the corpus.
"""
import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "pgo"
CORPUS = INPUTS.parent.parent / "corpus"
sys.dont_write_bytecode = True
sys.path.insert(0, str(CORPUS))
from real import CPYTHON_MAKE, CPYTHON_TESTS, configure_cpython, unpack_source  # noqa: E402
from shell import run, sqlite_sources  # noqa: E402

JOBS = f"-j{os.cpu_count()}"
SQLITE_MAKEFILE = f"""
CFLAGS = -O2 -I.
all: sql run_sql
libsqlite3.so: sqlite3.c ; clang-22 $(CFLAGS) -fPIC -shared -Wl,-Bsymbolic $< -lm -o $@
sql run_sql: %: %.c libsqlite3.so ; clang-22 $(CFLAGS) $< -L. -lsqlite3 -Wl,-rpath,'$$ORIGIN' -o $@
VPATH = {CORPUS} {INPUTS}
"""


@dataclass(frozen=True)
class Program:
    build: str  # from a clean tree
    train: str
    test: str  # with {} for the folder of the binaries
    binaries: tuple[str, ...]


PROGRAMS = {
    "sqlite": Program("make -B", "./sql 100", f"{{}}/run_sql <{INPUTS}/library.sql",
                      ("sql", "run_sql", "libsqlite3.so")),
    "lua": Program(f"make clean && make {JOBS} linux CC=clang-22 && cp src/lua .", f"./lua {INPUTS}/train.lua",
                   f"{{}}/lua {INPUTS}/test.lua", ("lua",)),
    "cpython": Program(f"find . -name '*.o' -delete && {CPYTHON_MAKE}",
                       "./python -m test " + " ".join(f"test_{name}" for name in CPYTHON_TESTS) + " || true",
                       f"PYTHONHASHSEED=0 PYTHONPATH=Lib {{}}/python -S {CORPUS}/work.py 300 2>/dev/null", ("python",)),
}


def unpack(name: str, tree: Path) -> None:
    tree.mkdir(parents=True)
    if name == "sqlite":
        shutil.copytree(sqlite_sources(), tree, dirs_exist_ok=True)
        (tree / "Makefile").write_text(SQLITE_MAKEFILE)
    elif name == "lua":
        unpack_source("lua5.4", tree)
    else:
        configure_cpython(tree, "-O2", "")


def keep(program: Program, tree: Path, name: str) -> None:
    (tree.parent / name).mkdir()
    for binary in program.binaries:
        shutil.copy(tree / binary, tree.parent / name)


def build(profgen: Path, name: str, tree: Path, kinds: list[str]) -> None:
    """Builds that are already there are kept."""
    program, words = PROGRAMS[name], shlex.quote(PROGRAMS[name].build)
    if not tree.exists():
        unpack(name, tree)
    for kind in kinds:
        if not (tree.parent / kind).exists():
            option = "--post-link" if kind in ("bolt", "propeller") else "--kind"
            print(run(f"{profgen} optimize --build={words} --run={shlex.quote(program.train)} {option}={kind} "
                      f"--test={shlex.quote(program.test.format('.'))} --budget=1 -o ../{kind}.prof 2>&1", tree))
            keep(program, tree, kind)
    if not (tree.parent / "instrumented").exists():
        counts = tree.parent / "counts"
        run(f"{profgen} build --clang=-fprofile-generate={counts} -- sh -c {words} && rm -rf {counts} && "
            f"({program.train}) && llvm-profdata-22 merge {counts} -o {counts}.profdata && "
            f"{profgen} build --clang=-fprofile-use={counts}.profdata -- sh -c {words}", tree)
        keep(program, tree, "instrumented")
    if not (tree.parent / "baseline").exists():
        run(program.build, tree)
        keep(program, tree, "baseline")


def builds_of(name: str, tree: Path) -> list[str]:
    return sorted(path.name for path in tree.parent.iterdir() if path.name != "tree" and
                  (path / PROGRAMS[name].binaries[0]).exists())


def count(name: str, tree: Path) -> None:
    for each in builds_of(name, tree):
        simulated = f"{CORPUS.parent}/lbrsim/lbrsim out=../simulated,period=1000003 ../{each}"
        report = run(f"({PROGRAMS[name].test.removesuffix(' 2>/dev/null').format(simulated)}) 2>&1", tree)
        print(f"| {name} | {each} | {int(re.findall(r'([0-9]+) taken branches', report)[0]) / 1e6:.1f} |", flush=True)


def measure(profgen: Path, name: str, tree: Path) -> None:
    builds = builds_of(name, tree)
    pairs = [("baseline", other) for other in builds if other != "baseline"]
    pairs += [("instrumented", other) for other in builds if other not in ("baseline", "instrumented")]
    for before, after in pairs:
        first, second = (shlex.quote(PROGRAMS[name].test.format(f"../{each}")) for each in (before, after))
        result = json.loads(run(f"{profgen} compare --before={first} --after={second} --precision=0.5 --json", tree))
        if result["output_differs"]:
            sys.exit(f"the builds {before} and {after} print different results")
        print(f"| {name} | {after} over {before} | {result['speedup']:.3f} | {result['low']:.3f} to "
              f"{result['high']:.3f} | {result['pairs']} |", flush=True)


def main() -> None:
    match sys.argv[1:]:
        case ["build", profgen, work, name, *kinds] if name in PROGRAMS:
            build(Path(profgen).resolve(), name, Path(work, name, "tree").resolve(), kinds or ["probes"])
        case ["time", profgen, work, name] if name in PROGRAMS:
            measure(Path(profgen).resolve(), name, Path(work, name, "tree").resolve())
        case ["count", _, work, name] if name in PROGRAMS:
            count(name, Path(work, name, "tree").resolve())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
