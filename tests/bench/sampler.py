#!/usr/bin/env python3
"""Measures the software sampler's rate, slowdown and fidelity, with the kernel's ticks and with the fallback.

  sampler.py PROFGEN SQLITE_FOLDER WORK_FOLDER [PART...]

The parts are rate, servers, slowdown and fidelity; the default is all. Run it as an ordinary user on an idle machine.
SQLITE_FOLDER holds sqlite3.c and sqlite3.h. What does not depend on profgen is kept in WORK_FOLDER and reused. Every
server is started here and listens on loopback. Needs clang-22, lld-22, qemu-user, memcached, redis-server and
redis-tools.
"""
import random
import re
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

from gain import CORPUS, run

TESTS = CORPUS.parent
FLAGS = ["-O2", "-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", "-fuse-ld=lld", "-pthread"]
SLOWDOWN_ROUNDS, SLOWDOWN_TURNS = 400, 11
DENSE_ROUNDS, RUNS_IN_TEN_SECONDS = 200, 15  # the work changes as the tables grow, so all runs are equally long
SERVER_SECONDS, REDIS_REQUESTS = 3, 30000
Words = list[str | Path | int]


class Bench:
    def __init__(self, profgen: Path, sqlite_source: Path, work: Path):
        self.profgen, self.work, self.data = profgen, work, work / "perf.data"
        self.sqlite = self.build("sqlite", CORPUS / "sql.c", sqlite_source / "sqlite3.c", f"-I{sqlite_source}", "-lm")
        self.loads = self.build("loads", TESTS / "fixtures/record/loads.c")
        forbid = self.build("forbid", TESTS / "fixtures/record/forbid.c")
        self.mechanisms: list[Words] = [[], [forbid, "perf_event_open"]]

    def build(self, name: str, *inputs: str | Path) -> Path:
        if not (self.work / name).exists():
            run("clang-22", *FLAGS, *inputs, "-o", self.work / name)
        return self.work / name

    def recorder(self, mechanism: Words, *words: str | Path | int) -> Words:
        return [*mechanism, self.profgen, "record", "--sampler=software", "-o", self.data, *words]

    def row(self, title: str, measure: Callable[[Words], str]) -> None:
        print(f"| {title} | " + " | ".join(measure(mechanism) for mechanism in self.mechanisms) + " |", flush=True)


def rate_in(summary: str) -> str:
    return f"{int(re.findall(r'that is ([0-9]+) samples a second', summary)[0]):,}"


def measure_rate(bench: Bench) -> None:
    commands: dict[str, Words] = {
        "SQLite": [bench.sqlite, 400], "SQLite, with `-g`": ["-g", bench.sqlite, 400],
        "A request loop": [bench.loads, "requests", 1000000], "500 busy threads": [bench.loads, "threads", 500],
        "Processes that live for 2 ms": [bench.loads, "processes", 1000, 2000]}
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


def slowdown(bench: Bench, mechanism: Words, *options: str) -> str:
    """Each recorded run is compared with the two plain ones around it. profgen's start and end are included."""
    command: Words = [bench.sqlite, SLOWDOWN_ROUNDS]
    ratios, claims, before = [], [], timed(*command)[0]
    for _ in range(SLOWDOWN_TURNS):
        seconds, summary = timed(*bench.recorder(mechanism, *options, *command))
        after = timed(*command)[0]
        ratios.append(2 * seconds / (before + after))
        claims.append(int(re.findall(r"by about (\d+)%", summary)[0]))
        before = after
    return f"{statistics.median(ratios) - 1:.0%} (says {statistics.median(claims):.0f}%)"


def measure_slowdown(bench: Bench) -> None:
    for options in ([], ["-g"], ["--overhead=2"]):
        bench.row(f"Slowdown {' '.join(options)}", lambda mechanism: slowdown(bench, mechanism, *options))


def convert(bench: Bench, recording: Path, profile: Path) -> Path:
    run(bench.profgen, "--quiet", "--binary", bench.sqlite, "--perfdata", recording, "-o", profile)
    return profile


def similarity(bench: Bench, mechanism: Words, *options: str) -> str:
    run(*bench.recorder(mechanism, *options, "sh", "-c", f'"$0" {DENSE_ROUNDS};' * RUNS_IN_TEN_SECONDS, bench.sqlite))
    dense = convert(bench, bench.work / "dense.data", bench.work / "dense.prof")
    report = run(bench.profgen, "overlap", dense, convert(bench, bench.data, bench.work / "sampled.prof"))
    return f"{float(re.findall(r'Similarity: +([0-9.]+)', report)[0]):.1f}%"


def measure_fidelity(bench: Bench) -> None:
    if not (bench.work / "dense.data").exists():
        run(TESTS / "lbrsim/lbrsim", f"out={bench.work}/dense,period=2003", bench.sqlite, DENSE_ROUNDS)
    for options in (["--overhead=2"], [], ["-F", "4000"]):
        bench.row(f"Similarity {' '.join(options)}", lambda mechanism: similarity(bench, mechanism, *options))


def main() -> None:
    parts = {"rate": measure_rate, "servers": measure_servers, "slowdown": measure_slowdown,
             "fidelity": measure_fidelity}
    if len(sys.argv) < 4 or not set(sys.argv[4:]) <= set(parts):
        sys.exit(__doc__)
    profgen, sqlite_source, work = (Path(word).resolve() for word in sys.argv[1:4])
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(profgen, sqlite_source, work)
    print("| | The kernel's ticks | The fallback |\n|---|--:|--:|")
    for name in sys.argv[4:] or parts:
        parts[name](bench)


if __name__ == "__main__":
    main()
