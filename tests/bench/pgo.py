#!/usr/bin/env python3
"""Compares `profgen optimize` with instrumented PGO on real programs, and prints the tables of docs/benchmarks.md.

Each program is trained on one input and timed on another. Builds and measurements are kept in WORK, so a run that is
repeated goes on where it stopped. All building comes first, and the timing after it needs a quiet machine.

The rows are:
  default   `optimize` against plain instrumented PGO
  max       `optimize --effort=max` against the same
  matched   each of those two that is asked for, against instrumented PGO with the tunings and stages that it chose
  gcc       the taken branches that `optimize` and -fprofile-use save with gcc

`scripts/install-packages benchmark` and `scripts/install-gcc` install what this needs.
"""
import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
from pgo_builds import INDEPENDENT, Builder, Tools  # noqa: E402
from pgo_programs import PROGRAMS  # noqa: E402
from pgo_table import (GCC_BUILDS, branches_of, print_candidates, print_gcc, print_recipes, print_sizes,  # noqa: E402
                       print_speeds)

ROWS = ["default", "max", "matched", "gcc"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "profgen")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("profgen", metavar="PROFGEN", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("programs", metavar="PROGRAM", nargs="*", help=f"of {', '.join(PROGRAMS)} (default: all)")
    parser.add_argument("--row", action="append", choices=ROWS, help="may repeat (default: all)")
    parser.add_argument("--rounds", type=int, default=30, help="of the final timing (default: 30)")
    parser.add_argument("--jobs", type=int, default=1,
                        help="programs to build at once; more than 1 adds noise to optimize's own choice")
    parser.add_argument("--record-time", type=float, default=10, help="seconds of each recording (default: 10)")
    parser.add_argument("--optimize-arg", action="append", default=[], help="one more option for optimize; may repeat")
    parser.add_argument("--gcc", type=Path, default=CACHE / "gcc16/bin/x86_64-conda-linux-gnu-gcc")
    parser.add_argument("--again", action="store_true", help="make the builds that depend on profgen again")
    parser.add_argument("--ahead", action="store_true", help="make only the builds that do not, and print nothing")
    arguments = parser.parse_intermixed_args()
    arguments.row = arguments.row or ROWS
    for name in set(arguments.programs) - set(PROGRAMS):
        parser.error(f"there is no program {name}")
    return arguments


def timed_builds(rows: list[str]) -> list[str]:
    efforts = [row for row in ("default", "max") if row in rows] or (["default"] if "matched" in rows else [])
    matched = [f"{effort}-matched" for effort in efforts if "matched" in rows]
    return ["plain", "instrumented", *efforts, *matched] if efforts else []


def make_builds(builder: Builder, arguments: argparse.Namespace) -> bool:
    """Returns whether all were made. One program's failure does not stop the others."""
    builds = timed_builds(arguments.row)
    if "gcc" in arguments.row and builder.program.with_gcc:
        builds += GCC_BUILDS
    for build in builds:
        if arguments.again and build not in INDEPENDENT:
            builder.forget(build)
    for build in builds:
        if arguments.ahead and build not in INDEPENDENT:
            continue
        began = time.monotonic()
        try:
            builder.get(build)
            if build in GCC_BUILDS:
                branches_of(builder, build)
        except RuntimeError as error:
            print(f"{builder.name}, {build}: {error}", file=sys.stderr)
            return False
        print(f"{builder.name}, {build}: ready after {time.monotonic() - began:.0f} s", file=sys.stderr)
    return True


def main() -> None:
    arguments = parse_arguments()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # with it, CPython would spend its time compiling modules
    tools = Tools(arguments.profgen.resolve(), arguments.gcc, arguments.record_time, tuple(arguments.optimize_arg))
    builders = [Builder(tools, arguments.work.resolve(), name) for name in arguments.programs or PROGRAMS]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        are_made = list(pool.map(lambda builder: make_builds(builder, arguments), builders))
    if not all(are_made):
        sys.exit("no table, since these programs failed: " +
                 ", ".join(builder.name for builder, is_made in zip(builders, are_made) if not is_made))
    if arguments.ahead:
        return
    if builds := timed_builds(arguments.row):
        print_speeds(builders, builds, arguments.rounds)
        print_sizes(builders, builds)
        print_recipes(builders, builds)
        print_candidates(builders, "max" if "max" in builds else "default")
    if "gcc" in arguments.row and (with_gcc := [builder for builder in builders if builder.program.with_gcc]):
        print_gcc(with_gcc)


if __name__ == "__main__":
    main()
