#!/usr/bin/env python3
"""Takes Redis through the loop: builds it with clang, records it under redis-benchmark, rebuilds it with the profile,
and counts the instructions that it runs for each request before and after.

  server.py PROFGEN REDIS_FOLDER WORK_FOLDER [RATE...]

REDIS_FOLDER holds Redis 7's source, as in the .orig.tar.gz of `apt-get source redis`. Each RATE, which is a value
for -F or `default`, gives one recording and one rebuild. The build without a profile is kept in WORK_FOLDER and reused.
Every server is started here and listens on loopback. Needs clang-22, lld-22, make, redis-tools and valgrind.
"""
import json
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gain import PROBES, run

KINDS = ["set", "get", "incr", "lpush", "rpop", "sadd", "hset", "zadd", "mset"]
RECORDED_REQUESTS, MEASURED_REQUESTS = 100000, 10000  # of each kind


def build(source: Path, binary: Path, *flags: str) -> Path:
    tree = binary.parent / "tree"
    if not tree.exists():
        shutil.copytree(source, tree)
    run("make", "-C", tree / "src", "clean")
    run("make", "-C", tree / "src", "redis-server", "CC=clang-22", "OPTIMIZATION=-O2", "MALLOC=libc", "USE_SYSTEMD=no",
        f"REDIS_CFLAGS={' '.join([*PROBES, *flags])}", "REDIS_LDFLAGS=-fuse-ld=lld")
    shutil.copy(tree / "src/redis-server", binary)
    return binary


@contextmanager
def serving(*command: str | Path) -> Iterator[tuple[int, int]]:
    """Gives the server's process id and its port."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    words = [*map(str, command), "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--hz", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            if not any("Ready to accept" in line for line in server.stdout):
                sys.exit(f"{' '.join(words)} did not start")
            yield server.pid, port
        finally:
            server.terminate()
            server.communicate()


def load(port: int, requests: int) -> list[str]:
    """redis-benchmark fails at a reply that is an error."""
    return ["redis-benchmark", "-h", "127.0.0.1", "-p", str(port), "--csv", "-r", "100000", "-n", str(requests),
            "-t", ",".join(KINDS)]


def instructions_per_request(binary: Path) -> float:
    """In user mode, with the libraries' but without those of starting and stopping."""
    stripped, log = binary.with_suffix(".stripped"), binary.with_suffix(".log")
    run("strip", "--strip-debug", binary, "-o", stripped)
    counts = []
    for requests in (0, MEASURED_REQUESTS):
        with serving("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null",
                     f"--log-file={log}", stripped) as (_, port):
            if requests:
                run(*load(port, requests))
        counts.append(int(re.findall(r"I\s+refs:\s+([\d,]+)", log.read_text())[0].replace(",", "")))
    return (counts[1] - counts[0]) / (MEASURED_REQUESTS * len(KINDS))


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    profgen, source, work = (Path(word).resolve() for word in sys.argv[1:4])
    work.mkdir(parents=True, exist_ok=True)
    plain, profile, summary = work / "redis-server", work / "redis.prof", work / "summary.json"
    if not plain.exists():
        build(source, plain)
    before = instructions_per_request(plain)
    print("| Rate | Samples | Stability | Instructions a request | Change |\n|---|--:|--:|--:|--:|")
    print(f"| no profile | | | {before:,.0f} | |", flush=True)
    for rate in sys.argv[4:] or ["default"]:
        with serving(plain) as (pid, port):
            print(run(profgen, "record", "-g", "-o", work / "perf.data", f"--profile={profile}", f"--stats={summary}",
                      *([] if rate == "default" else ["-F", rate]), "-p", pid, "--", *load(port, RECORDED_REQUESTS)),
                  file=sys.stderr)
        figures = json.loads(summary.read_text())
        rebuilt = build(source, work / "redis-server-rebuilt", f"-fprofile-sample-use={profile}")
        after = instructions_per_request(rebuilt)
        print(f"| {rate} | {figures['samples_read']:,} | {figures['profiles'][0]['stability']:.0%} "
              f"| {after:,.0f} | {after / before - 1:+.1%} |", flush=True)


if __name__ == "__main__":
    main()
