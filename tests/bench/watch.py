#!/usr/bin/env python3
"""Watches memcached on loopback, beside an unwatched twin that gets the same requests at the same time.

  watch.py PROFGEN WORK_FOLDER endure [MINUTES]     a light load, through restarts, an upgrade and kills (default: 60)
  watch.py PROFGEN WORK_FOLDER saturate [MINUTES]   as many requests as one client can send (default: 1)
  watch.py PROFGEN WORK_FOLDER control [MINUTES]    the light load without a watcher, to show the noise (default: 1)
  watch.py PROFGEN WORK_FOLDER gain                 builds from the store of `endure` and from a dedicated recording

The releases are those of Debian 12 and 13, and run stripped. The status is 1 if a reply is wrong, the watched server
takes over 2% more CPU time than its twin, the watcher's memory grows, or the store keeps under 90% of the gain.
Needs clang-22, make, libevent-dev and valgrind.
"""
import itertools
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.dont_write_bytecode = True
from gain import PROBES, run  # noqa: E402

SUITES = {"old": "bookworm", "new": "trixie"}
LIGHT_ROUNDS, LIGHT_PAUSE = 16, 0.017  # the round trips between two pauses, and the seconds of a pause
RESTARTS, KILLS = 12, 10
MAX_SLOWDOWN, MAX_GROWTH_KB, LEAST_GAIN = 0.02, 1024, 0.9

Exchange = tuple[bytes, bytes, int]  # requests that are sent at once, their replies, and their number
Event = tuple[float, Callable[[], None]]  # its time is a share of the whole load's


def unpack(suite: str, work: Path) -> Path:
    root = work / suite
    tree = root / "memcached"
    if not (tree / "Makefile").exists():
        (root / "lists/partial").mkdir(parents=True, exist_ok=True)
        (root / "sources.list").write_text("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
                                           f"http://deb.debian.org/debian {suite} main\n")
        apt = (f"apt-get -qq -o Dir::Etc::SourceList={root}/sources.list -o Dir::Etc::SourceParts=- "
               f"-o Dir::State::Lists={root}/lists -o Dir::Cache={root}/cache")
        run("sh", "-c", f"cd {root} && {apt} update && {apt} source --download-only memcached && mkdir -p memcached && "
            "tar xf memcached_*.orig.tar.?z --strip-components=1 -C memcached && cd memcached && "
            "CC=clang-22 ./configure --disable-docs --disable-coverage")
    return tree


def build(release: str, binary: Path, *flags: str) -> Path:
    """Leaves the whole binary in `debug`, by its build id, and a stripped one beside `binary`."""
    tree = unpack(SUITES[release], binary.parent)
    run("make", "-C", tree, "mostlyclean-compile", "clean-binPROGRAMS")
    run("make", "-C", tree, "memcached",
        "CFLAGS=" + " ".join(["-O2 -w -pthread -fdebug-info-for-profiling", *PROBES, *flags]))
    build_id = re.findall(r"Build ID: (\w+)", run("readelf", "-n", tree / "memcached"))[0]
    debug = binary.parent / f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(tree / "memcached", debug)
    run("strip", tree / "memcached", "-o", binary.with_suffix(".stripped"))
    return Path(shutil.copy(tree / "memcached", binary))


def request(chance: random.Random, values: dict[bytes, bytes]) -> tuple[bytes, bytes]:
    """One request, and the reply that `values` calls for. Keys that start with n hold numbers."""
    key = b"%s:%d" % (chance.choice([b"n", b"user", b"session:with:a:long:name"]), chance.randrange(60))
    value = b"%d" % chance.randrange(10**8, 2 * 10**8) if key.startswith(b"n") else b"v" * chance.randint(1, 300)
    kind = chance.choices(["get", "set", "add", "change", "touch", "delete"], [10, 5, 1, 2, 1, 1])[0]
    if kind == "get":
        keys = [key, *(b"user:%d" % chance.randrange(60) for _ in range(chance.choice([0, 0, 1, 4])))]
        found = (b"VALUE %s 0 %d\r\n%s\r\n" % (each, len(values[each]), values[each])
                 for each in keys if each in values)
        return b"get %s\r\n" % b" ".join(keys), b"".join(found) + b"END\r\n"
    if kind == "touch":
        return b"touch %s 0\r\n" % key, b"TOUCHED\r\n" if key in values else b"NOT_FOUND\r\n"
    if kind == "delete":
        return b"delete %s\r\n" % key, b"DELETED\r\n" if values.pop(key, None) else b"NOT_FOUND\r\n"
    if kind == "change" and key.startswith(b"n"):
        if key in values:
            values[key] = b"%d" % (int(values[key]) + 7)
        return b"incr %s 7\r\n" % key, values.get(key, b"NOT_FOUND") + b"\r\n"
    is_stored = kind == "set" or (key in values) == (kind == "change")
    if is_stored:
        values[key] = values[key] + value if kind == "change" else value
    return (b"%s %s 0 0 %d\r\n%s\r\n" % (b"append" if kind == "change" else kind.encode(), key, len(value), value),
            b"STORED\r\n" if is_stored else b"NOT_STORED\r\n")


def script(seed: int, length: int = 400) -> list[Exchange]:
    """It leaves the cache as empty as it finds it. Half of its round trips have one request, and the rest up to 24."""
    chance = random.Random(seed)
    values: dict[bytes, bytes] = {}
    batches = [[request(chance, values) for _ in range(chance.choice([1, chance.randint(2, 24)]))]
               for _ in range(length)]
    batches += [[(b"delete %s\r\n" % key, b"DELETED\r\n") for key in list(values)[at:at + 8]]
                for at in range(0, len(values), 8)]
    return [(b"".join(sent for sent, _ in batch), b"".join(reply for _, reply in batch), len(batch))
            for batch in batches]


class Server:
    """Its program has a name that no other process has."""

    def __init__(self, work: Path, role: str, binary: Path, *wrapper: str) -> None:
        self.program, self.wrapper = work / f"{role}-{os.getpid()}", wrapper
        self.cpu_time, self.requests = 0.0, 0
        self.install(binary)
        self.start()

    def install(self, binary: Path) -> None:
        """Replaces the file, as a package manager does, even while it runs."""
        os.replace(shutil.copy(binary.with_suffix(".stripped"), self.program.with_suffix(".new")), self.program)

    def start(self) -> None:
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            port = unused.getsockname()[1]
        user = ["-u", "root"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen([*self.wrapper, self.program, "-l", "127.0.0.1", "-p", str(port), *user])
        while self.process.poll() is None:
            try:
                self.connection = socket.create_connection(("127.0.0.1", port))
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return
            except ConnectionRefusedError:
                time.sleep(0.02)
        sys.exit(f"{self.program} did not start")

    def ask(self, exchange: Exchange) -> None:
        sent, wanted, count = exchange
        self.connection.sendall(sent)
        got = self.connection.recv(1 << 16)
        while got != wanted:
            more = self.connection.recv(1 << 16) if wanted.startswith(got) else b""
            if not more:
                sys.exit(f"FAILED: {self.program.name} answered {sent!r} with {got!r}, not {wanted!r}")
            got += more
        self.requests += count

    def stop(self) -> None:
        self.connection.close()
        os.kill(self.process.pid, signal.SIGTERM)
        self.cpu_time += reap(self.process)

    def remove(self) -> None:
        if self.process.returncode is None:
            self.stop()
        self.program.unlink(missing_ok=True)


def reap(process: subprocess.Popen[bytes]) -> float:
    """Returns the process's CPU time."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


class Watcher:
    def __init__(self, profgen: Path, store: Path, server: Server, seconds: float) -> None:
        shutil.rmtree(store, ignore_errors=True)
        self.words = [str(profgen), "watch", f"--store={store}", f"--name={server.program.name}",
                      f"--every={min(60, seconds / 20)}"]
        self.cpu_time = 0.0
        self.process = subprocess.Popen(self.words)

    def stop(self, number: int) -> None:
        if self.process.poll() is not None:
            sys.exit(f"FAILED: the watcher ended by itself, with status {self.process.returncode}")
        os.kill(self.process.pid, number)
        self.cpu_time += reap(self.process)

    def kill_and_start(self) -> None:
        self.stop(signal.SIGKILL)
        self.process = subprocess.Popen(self.words)

    def peak_memory(self) -> int:
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])


def put_load(servers: list[Server], seconds: float, is_light: bool, events: list[Event]) -> None:
    """Events come between two scripts, when the caches are empty."""
    chance, start = random.Random(1), time.monotonic()
    events = sorted(events, key=lambda event: event[0])
    for exchanges in itertools.cycle([script(seed) for seed in range(20)]):
        done = (time.monotonic() - start) / seconds
        while events and events[0][0] <= done:
            events.pop(0)[1]()
        if done >= 1:
            return
        for at in range(0, len(exchanges), LIGHT_ROUNDS):
            for server in chance.sample(servers, len(servers)):
                for exchange in exchanges[at:at + LIGHT_ROUNDS]:
                    server.ask(exchange)
            if is_light:
                time.sleep(LIGHT_PAUSE)


def verdict(is_good: bool, text: str) -> bool:
    print(f"{'ok' if is_good else 'FAILED'}: {text}", flush=True)
    return is_good


def troubles(servers: list[Server], watcher: Watcher, work: Path, peaks: list[int]) -> list[Event]:
    """The kills come in the first half, so that one watcher lives through all of the second."""
    def restart() -> None:
        for server in servers:
            os.kill(server.process.pid, signal.SIGTERM)
        for server in servers:
            server.stop()
            server.start()

    def upgrade() -> None:
        for server in servers:
            server.install(work / "new")

    def note_memory() -> None:
        peaks.append(watcher.peak_memory())

    seed = random.randrange(1 << 32)
    print(f"{RESTARTS} restarts, one upgrade and {KILLS} kills, with the seed {seed}", flush=True)
    chance = random.Random(seed)
    return [*((chance.random(), restart) for _ in range(RESTARTS - 1)), (0.25, upgrade), (0.3, restart),
            *((chance.random() / 2, watcher.kill_and_start) for _ in range(KILLS)),
            *((share, note_memory) for share in (0.6, 0.7, 0.8, 0.9, 1))]


def compare(profgen: Path, work: Path, mode: str, seconds: float) -> bool:
    release = work / ("old" if mode == "endure" else "new")
    watched, twin = servers = [Server(work, "watched", release), Server(work, "twin", release)]
    watcher = None if mode == "control" else Watcher(profgen, work / f"store-{mode}", watched, seconds)
    peaks: list[int] = []
    try:
        put_load(servers, seconds, mode != "saturate",
                 troubles(servers, watcher, work, peaks) if watcher and mode == "endure" else [])
        if watcher:
            watcher.stop(signal.SIGTERM)
    finally:
        if watcher and watcher.process.returncode is None:
            watcher.process.kill()
        for server in servers:
            server.remove()
    rise = watched.cpu_time / twin.cpu_time - 1
    results = [verdict(True, f"all {watched.requests} replies of each server were right, in {seconds / 60:g} minutes"),
               verdict(rise <= MAX_SLOWDOWN, f"a request took {1e6 * watched.cpu_time / watched.requests:.3f} us of "
                       f"CPU time, and {1e6 * twin.cpu_time / twin.requests:.3f} us in the twin: {rise:+.2%}")]
    if watcher:
        results.append(verdict(watcher.process.returncode == 0,
                               f"SIGTERM ended the watcher with status {watcher.process.returncode}"))
        print(f"the server used {watched.cpu_time:.1f} s of CPU time, the watcher {watcher.cpu_time:.2f} s "
              f"({watcher.cpu_time / seconds:.2%} of a CPU), and the client {time.process_time():.1f} s")
    if peaks:
        results.append(verdict(peaks[-1] - peaks[1] <= MAX_GROWTH_KB,
                               f"the last watcher's peak memory in KiB, at each tenth of the time from 60%: {peaks}"))
    return all(results)


def instructions_per_request(binary: Path) -> float:
    """On other requests than the sampled ones, and without the instructions of starting and stopping. Only the threads
    that serve requests count, because the work of the others grows with the time that the run happens to take."""
    counts = []
    for scripts in (1, 21):
        with tempfile.TemporaryDirectory() as scratch:
            # memcached limits its files to 1,024, and valgrind allows no other hard limit than the soft one it got.
            server = Server(binary.parent, "counted", binary, "prlimit", "--nofile=1024:", "valgrind", "-q",
                            "--tool=callgrind", "--separate-threads=yes", f"--callgrind-out-file={scratch}/counts")
            try:
                for exchange in itertools.chain(*(script(100 + seed) for seed in range(scripts))):
                    server.ask(exchange)
            finally:
                server.remove()
            threads = [text for path in Path(scratch).iterdir() if "sendmsg" in (text := path.read_text())]
        counts.append((sum(int(re.findall(r"(?m)^totals: (\d+)", text)[0]) for text in threads), server.requests))
    return (counts[1][0] - counts[0][0]) / (counts[1][1] - counts[0][1])


def record(profgen: Path, work: Path, profile: Path) -> None:
    server = Server(work, "recorded", work / "new")
    try:
        with subprocess.Popen([profgen, "record", "-p", str(server.process.pid), "--overhead=20",
                               "-o", work / "perf.data", f"--binary={work / 'new'}",
                               f"--profile={profile}"]) as recorder:
            put_load([server], 60, False, [])
            recorder.terminate()
    finally:
        server.remove()


def compare_gains(profgen: Path, work: Path) -> bool:
    dedicated, watched = work / "dedicated.prof", work / "watched.prof"
    if not dedicated.exists():
        record(profgen, work, dedicated)
        build("new", work / "dedicated", f"-fprofile-sample-use={dedicated}")
    print(run(profgen, f"--store={work / 'store-endure'}", f"--binary={work / 'new'}",
              f"--debug-file-directory={work / 'debug'}", "-o", watched), end="")
    build("new", work / "watched", f"-fprofile-sample-use={watched}")
    plain, best, ours = (instructions_per_request(work / name) for name in ("new", "dedicated", "watched"))
    print(f"instructions for each request: {plain:.1f} without a profile, {best:.1f} ({best / plain - 1:+.2%}) from a "
          f"dedicated recording, and {ours:.1f} ({ours / plain - 1:+.2%}) from the store")
    return verdict(best < plain and plain - ours >= LEAST_GAIN * (plain - best),
                   f"the store gives {(plain - ours) / (plain - best):.0%} of the dedicated recording's saving")


def main() -> None:
    if len(sys.argv) not in (4, 5) or sys.argv[3] not in ("endure", "saturate", "control", "gain"):
        sys.exit(__doc__)
    profgen, work, mode = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3]
    work.mkdir(parents=True, exist_ok=True)
    for release in SUITES:
        if not (work / release).exists():
            build(release, work / release)
    minutes = float(sys.argv[4]) if sys.argv[4:] else 60 if mode == "endure" else 1
    sys.exit(not (compare_gains(profgen, work) if mode == "gain" else compare(profgen, work, mode, 60 * minutes)))


if __name__ == "__main__":
    main()
