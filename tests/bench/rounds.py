#!/usr/bin/env python3
"""Takes memcached through rounds of building, sampling the stripped release and building again.

  rounds.py PROFGEN WORK_FOLDER [--compiler=CC] [--bolt] [--record] [--rounds=N] [--seconds=S]

The first build is that of `profgen optimize`, from a dedicated recording. Each later one has only the samples of the
release before it, which `profgen watch` takes, or with --record `profgen record`. The figures are the instructions that
the server runs in user mode, with its libraries, for other requests than were sampled. It listens on loopback only.
"""
import argparse
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgo_programs import PROGRAMS, run
from pgo_runs import free_port, serving

MEMCACHED = PROGRAMS["memcached"]


@contextmanager
def serving_behind(prefix: str, tree: Path) -> Iterator[int]:
    """Starts the release behind a command such as valgrind, and gives its port."""
    # Under valgrind, memcached can set its limit of open files only to what that is already.
    with serving(MEMCACHED, tree, f"prlimit --nofile=1024: {prefix} ./app") as (server, port):
        yield port
        server.terminate()
        server.wait()


def measure(tree: Path) -> tuple[int, str]:
    """The instructions, and a checksum of the replies."""
    with serving_behind("valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null --log-file=counted",
                        tree) as port:
        replies = run(MEMCACHED.test.format(port=port), tree)
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", (tree / "counted").read_text())[0].replace(",", "")), replies


def sample_release(arguments: argparse.Namespace, tree: Path) -> None:
    """Replaces app.prof. The recipe beside it stays as optimize wrote it."""
    profgen = arguments.profgen
    shutil.rmtree(tree / "store", ignore_errors=True)
    sampler = "record -o release.data" if arguments.record else "watch --store=store --overhead=5 --quiet"
    with serving_behind(f"{profgen} {sampler} --", tree) as port:
        end = time.monotonic() + arguments.seconds
        while time.monotonic() < end:
            run(MEMCACHED.train.format(port=port), tree)
    samples = "--perfdata=release.data" if arguments.record else "--store=store"
    form = "--format=gcc" if "gcc" in arguments.compiler else ""
    run(f"{profgen} {samples} {form} --binary=app --debug-file-directory=debug -o app.prof", tree)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profgen", type=lambda word: Path(word).resolve())
    parser.add_argument("work", type=lambda word: Path(word).resolve())
    parser.add_argument("--compiler", default="clang-22")
    parser.add_argument("--bolt", action="store_true")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=30, help="of load on each release")
    arguments = parser.parse_args()
    tree = arguments.work / "memcached"
    if not tree.exists():
        arguments.work.mkdir(parents=True, exist_ok=True)
        MEMCACHED.prepare(tree)
    make = f"make -s CC={arguments.compiler} LDFLAGS=-s"
    trained = tree / f"{arguments.compiler}{'-bolt' * arguments.bolt}"
    if not trained.exists():
        run(f"{make} -B", tree)
        plain = measure(tree)
        port = free_port()
        run(f"{arguments.profgen} optimize --effort=quick --record-time=5 --budget=1 --confidence=99.9999 -o app.prof "
            f"{'--post-link=bolt' * arguments.bolt} --build='{make} -B' --run='{MEMCACHED.train.format(port=port)}' "
            f"--serve='exec {MEMCACHED.serve.format(app='./app', port=port)}' --ignore-output && "
            f"rm -r app.prof.*binaries app.prof.*data && mkdir {trained} && mv app.prof* {trained}", tree)
        (trained / "plain").write_text(f"{plain[0]} {plain[1]}")
    run(f"cp {trained}/app.prof* .", tree)
    count, replies = (trained / "plain").read_text().split(" ")
    print("| Profile | Instructions | Saving | Of the dedicated recording's |\n|---|--:|--:|--:|")
    print(f"| none | {int(count):,} | | |")
    savings = []
    for number in range(arguments.rounds + 1):
        if number:
            sample_release(arguments, tree)
        run(f"{arguments.profgen} build --profile=app.prof --debug-file-directory=debug -- {make}", tree)
        instructions, checksum = measure(tree)
        assert checksum == replies, "the release gives other replies"
        savings.append(1 - instructions / int(count))
        print(f"| {f'round {number}' if number else 'dedicated'} | {instructions:,} | {savings[-1]:.1%} "
              f"| {savings[-1] / savings[0]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
