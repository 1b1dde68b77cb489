#!/usr/bin/env python3
"""Measures the software sampler's fidelity, slowdown and rate, with the kernel's ticks and with the agent.

  sampler.py PROFGEN SQLITE_FOLDER WORK_FOLDER [PART...]

The parts sqlite, json and memory give the fidelity and the slowdown for one program each. They are the default, and
take under ten minutes together. The other parts are budgets, rate and servers. Run it as an ordinary user on an idle
machine. SQLITE_FOLDER holds sqlite3.c and sqlite3.h. What does not depend on profgen is kept in WORK_FOLDER and reused.
Every server is started here and listens on loopback. Needs clang-22, lld-22, qemu-user and nlohmann-json3-dev, and for
the servers memcached, redis-server and redis-tools.
"""
import random
import re
import resource
import shlex
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gain import CORPUS, run

TESTS = CORPUS.parent
FLAGS = ["-O2", "-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", "-fuse-ld=lld", "-pthread"]
SLOWDOWN_TURNS = 7
SERVER_SECONDS, REDIS_REQUESTS = 3, 30000
Words = list[str | Path | int]
MECHANISMS: list[Words] = [["--no-agent"], []]


class Program(NamedTuple):
    title: str
    command: Words  # that builds it
    rounds: int  # for about a second; the work changes as a run goes on, so all runs that are compared are equally long


class Bench:
    def __init__(self, profgen: Path, sqlite: Path, work: Path):
        self.profgen, self.work, self.data = profgen, work, work / "perf.data"
        self.programs = {
            "sqlite": Program("SQLite", ["clang-22", CORPUS / "sql.c", sqlite / "sqlite3.c", f"-I{sqlite}", "-lm"],
                              200),
            "json": Program("JSON, in C++", ["clang++-22", "-std=c++17", CORPUS / "json.cpp"], 20000),
            "memory": Program("Bound by memory", ["clang-22", TESTS / "bench/memory.c"], 700),
            "loads": Program("", ["clang-22", TESTS / "fixtures/record/loads.c"], 0)}

    def built(self, name: str) -> Path:
        if not (self.work / name).exists():
            run(*self.programs[name].command, *FLAGS, "-o", self.work / name)
        return self.work / name

    def simulated(self, name: str) -> Path:
        """A dense recording by simulated hardware."""
        if not (self.work / f"{name}-dense.data").exists():
            run(TESTS / "lbrsim/lbrsim", f"out={self.work}/{name}-new,period=2003", self.built(name),
                self.programs[name].rounds)
            (self.work / f"{name}-new.txt").unlink()
            (self.work / f"{name}-new.data").rename(self.work / f"{name}-dense.data")
        return self.work / f"{name}-dense.data"

    def recorder(self, mechanism: Words, *words: str | Path | int) -> Words:
        return [self.profgen, "record", "--sampler=software", *mechanism, "-o", self.data, *words]

    def row(self, title: str, measure: Callable[[Words], str]) -> None:
        print(f"| {title} | " + " | ".join(measure(mechanism) for mechanism in MECHANISMS) + " |", flush=True)


def rate_in(summary: str) -> str:
    return f"{int(re.findall(r'that is ([0-9]+) samples a second', summary)[0]):,}"


def measure_rate(bench: Bench) -> None:
    sqlite, loads = bench.built("sqlite"), bench.built("loads")
    commands: dict[str, Words] = {
        "SQLite": [sqlite, 400], "SQLite, with `-g`": ["-g", sqlite, 400],
        "A request loop": [loads, "requests", 1000000], "500 busy threads": [loads, "threads", 500],
        "Processes that live for 2 ms": [loads, "processes", 1000, 2000]}
    for title, command in commands.items():
        bench.row(title, lambda mechanism: rate_in(run(*bench.recorder(mechanism, *command))))


@contextmanager
def serving(command: str) -> Iterator[tuple[int, int]]:
    """Gives the server's process id and its port."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    with subprocess.Popen(shlex.split(command.replace("{port}", str(port))), stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield server.pid, port
        finally:
            server.terminate()


def memcached_exchange(key: bytes, value: bytes) -> tuple[bytes, bytes]:
    return (b"set %b 0 0 %d\r\n%b\r\nget %b\r\n" % (key, len(value), value, key),
            b"STORED\r\nVALUE %b 0 %d\r\n%b\r\nEND\r\n" % (key, len(value), value))


def redis_exchange(key: bytes, value: bytes) -> tuple[bytes, bytes]:
    return (b"*3\r\n$3\r\nSET\r\n$%d\r\n%b\r\n$%d\r\n%b\r\nGET %b\r\n" % (len(key), key, len(value), value, key),
            b"+OK\r\n$%d\r\n%b\r\n" % (len(value), value))


def check_replies(port: int, exchange: Callable[[bytes, bytes], tuple[bytes, bytes]], seed: int) -> None:
    """Stores and fetches values, some of them large, and compares every byte of every reply."""
    generator, end = random.Random(seed), time.monotonic() + SERVER_SECONDS
    with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as replies:
        while time.monotonic() < end:
            sizes = [generator.randrange(200) for _ in range(8)] + [500000] * (generator.random() < 0.002)
            pairs = [exchange(b"%d-%d" % (seed, generator.randrange(1000)), generator.randbytes(n)) for n in sizes]
            connection.sendall(b"".join(request for request, _ in pairs))
            expected = b"".join(reply for _, reply in pairs)
            if replies.read(len(expected)) != expected:
                sys.exit("a reply was wrong")


def load_memcached(port: int) -> None:
    with ThreadPoolExecutor() as clients:
        list(clients.map(lambda seed: check_replies(port, memcached_exchange, seed), range(4)))


def load_redis(port: int) -> None:
    """redis-benchmark fails at a reply that is malformed or an error, and its counter shows a lost request."""
    with ThreadPoolExecutor() as clients:
        checker = clients.submit(check_replies, port, redis_exchange, 0)
        run("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-q", "-n", REDIS_REQUESTS, "-t", "set,get,incr,lpush")
        checker.result()
    if int(run("redis-cli", "-h", "127.0.0.1", "-p", port, "get", "counter:__rand_int__")) != REDIS_REQUESTS:
        sys.exit("Redis did not count every request once")


def server_rate(bench: Bench, mechanism: Words, command: str, load: Callable[[int], None], *options: str) -> str:
    with serving(command) as (pid, port):
        words = [str(word) for word in bench.recorder(mechanism, *options, "-p", pid)]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as recorder:
            try:
                assert recorder.stderr
                recorder.stderr.readline()
                load(port)
            finally:
                recorder.terminate()
            return rate_in(recorder.stderr.read())


def measure_servers(bench: Bench) -> None:
    redis = f"redis-server --bind 127.0.0.1 --port {{port}} --save '' --dir {shlex.quote(str(bench.work))}"
    memcached = "memcached -l 127.0.0.1 -p {port} -U 0 -t 4 -u nobody"
    bench.row("Redis", lambda mechanism: server_rate(bench, mechanism, redis, load_redis))
    bench.row("Redis, with `-g`", lambda mechanism: server_rate(bench, mechanism, redis, load_redis, "-g"))
    bench.row("memcached, 4 threads", lambda mechanism: server_rate(bench, mechanism, memcached, load_memcached))


def timed(*words: str | Path | int) -> tuple[float, str]:
    start = time.perf_counter()
    output = run(*words)
    return time.perf_counter() - start, output


def measure_slowdown(bench: Bench, name: str, title: str, *options: str) -> None:
    """Each recorded run is compared with the two plain ones around it. profgen's start and end are included."""
    command: Words = [bench.built(name), 2 * bench.programs[name].rounds]
    ratios: dict[tuple, list[float]] = {tuple(mechanism): [] for mechanism in MECHANISMS}
    claims: dict[tuple, list[int]] = {mechanism: [] for mechanism in ratios}
    before = timed(*command)[0]
    for _ in range(SLOWDOWN_TURNS):
        recorded = {mechanism: timed(*bench.recorder([*mechanism], *options, *command)) for mechanism in ratios}
        after = timed(*command)[0]
        for mechanism, (seconds, summary) in recorded.items():
            ratios[mechanism].append(2 * seconds / (before + after) - 1)
            claims[mechanism].append(int(re.findall(r"by about (\d+)%", summary)[0]))
        before = after
    bench.row(f"{bench.programs[name].title}: slowdown {title}",
              lambda mechanism: f"{statistics.median(ratios[tuple(mechanism)]):.1%} "
                                f"(says {statistics.median(claims[tuple(mechanism)]):.0f}%)")


def measure_budgets(bench: Bench) -> None:
    for option in ("-g", "--overhead=2", "--overhead=15"):
        measure_slowdown(bench, "sqlite", f"with `{option}`", option)


def convert(bench: Bench, name: str, recording: Path) -> Path:
    run(bench.profgen, "--quiet", "--binary", bench.built(name), "--perfdata", recording, "-o",
        recording.with_suffix(".prof"))
    return recording.with_suffix(".prof")


def cpu_seconds(*words: str | Path | int) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*words)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure_program(bench: Bench, name: str) -> None:
    title, _, rounds = bench.programs[name]
    dense, one_run = convert(bench, name, bench.simulated(name)), cpu_seconds(bench.built(name), rounds)

    def similarity(mechanism: Words, options: list[str], seconds: int) -> str:
        script = f'"$0" {rounds};' * round(seconds / one_run)
        run(*bench.recorder(mechanism, *options, "sh", "-c", script, bench.built(name)))
        report = run(bench.profgen, "overlap", dense, convert(bench, name, bench.data))
        return f"{float(re.findall(r'Similarity: +([0-9.]+)', report)[0]):.1f}%"

    for options, seconds in (([], 25), (["-F", "4000"], 10), (["--overhead=2"], 10)):
        how = f"at `{' '.join(options)}`" if options else "by default"
        bench.row(f"{title}: similarity {how}, {seconds} s", lambda mechanism: similarity(mechanism, options, seconds))
    measure_slowdown(bench, name, "by default")


def main() -> None:
    programs = ["sqlite", "json", "memory"]
    others = {"budgets": measure_budgets, "rate": measure_rate, "servers": measure_servers}
    parts = sys.argv[4:] or programs
    if len(sys.argv) < 4 or not set(parts) <= {*programs, *others}:
        sys.exit(__doc__)
    profgen, sqlite_source, work = (Path(word).resolve() for word in sys.argv[1:4])
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(profgen, sqlite_source, work)
    with ThreadPoolExecutor() as builders:
        list(builders.map(bench.simulated, set(parts) & set(programs)))
    print("| | The kernel's ticks | The agent |\n|---|--:|--:|")
    for name in parts:
        if name in programs:
            measure_program(bench, name)
        else:
            others[name](bench)


if __name__ == "__main__":
    main()
