"""Running a build of the PGO benchmark: for its CPU time and output, or for its taken branches."""
import math
import os
import random
import re
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pgo_programs import BENCH, Program

SECONDS_TO_LISTEN = 30


@dataclass(frozen=True)
class Run:
    seconds: float  # of CPU time, in user and kernel mode; for a server, those of the server alone
    output: bytes


def free_port() -> int:
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return unused.getsockname()[1]


def wait_for(process: subprocess.Popen) -> float:
    """The CPU seconds of the process and its children, which must succeed."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"exit {process.returncode} from `{process.args}`")
    return usage.ru_utime + usage.ru_stime


def run_command(command: str, tree: Path) -> Run:
    with tempfile.TemporaryFile() as output:
        seconds = wait_for(subprocess.Popen(command, shell=True, cwd=tree, stdin=subprocess.DEVNULL, stdout=output))
        output.seek(0)
        return Run(seconds, output.read())


def wait_until_listening(server: subprocess.Popen, port: int) -> None:
    deadline = time.monotonic() + SECONDS_TO_LISTEN
    while f"0100007F:{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
        if server.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"`{server.args}` did not listen")
        time.sleep(0.005)


@contextmanager
def serving(program: Program, tree: Path, app: str) -> Iterator[tuple[subprocess.Popen, int]]:
    """Gives the server and its port. The server is killed afterwards, unless the caller has waited for it."""
    port = free_port()
    with subprocess.Popen("exec " + program.serve.format(app=app, port=port), shell=True, cwd=tree,
                          stdout=subprocess.DEVNULL) as server:
        try:
            wait_until_listening(server, port)
            yield server, port
        finally:
            server.kill()


def run_workload(program: Program, tree: Path, app: str, workload: str) -> Run:
    """`app` is the start of a command line that runs the binary."""
    if not program.serve:
        return run_command(workload.format(app=app), tree)
    with serving(program, tree, app) as (server, port):
        load = run_command(workload.format(port=port), tree)
        server.terminate()
        return Run(wait_for(server), load.output)


def record_training(program: Program, tree: Path, recorder: str, seconds: float) -> None:
    """Repeats the training for about that long under `recorder`, which is `profgen record` with its options."""
    app = f"./{program.binary}"
    rounds = math.ceil(seconds / run_workload(program, tree, app, program.train).seconds)

    def repeated(workload: str) -> str:
        return shlex.join(["sh", "-ec", f"for round in $(seq {rounds}); do {workload}; done"])
    if not program.serve:
        run_command(f"{recorder} -- {repeated(program.train.format(app=app))}", tree)
        return
    with serving(program, tree, app) as (server, port):
        run_command(f"{recorder} -p {server.pid} -- {repeated(program.train.format(port=port))}", tree)


def time_in_turns(program: Program, tree: Path, binaries: dict[str, Path], rounds: int) -> dict[str, list[float]]:
    """Each round runs the test once with each binary, in a shuffled order. All must print the same."""
    seconds: dict[str, list[float]] = {name: [] for name in binaries}
    order, draw = list(binaries), random.Random(1)
    expected = run_workload(program, tree, shlex.quote(str(binaries[order[0]])), program.test).output
    for _ in range(rounds):
        draw.shuffle(order)
        for name in order:
            done = run_workload(program, tree, shlex.quote(str(binaries[name])), program.test)
            if done.output != expected:
                raise RuntimeError(f"{binaries[name]} prints something else than the other builds")
            seconds[name].append(done.seconds)
    return seconds


def taken_branches(program: Program, tree: Path, binary: Path) -> int:
    """Those of the test, in all of the binary's processes. The simulator follows only one thread of each."""
    with tempfile.TemporaryDirectory() as scratch:
        simulated = shlex.join([f"{BENCH.parent}/lbrsim/lbrsim", f"out={scratch}/unused,period=100000007", str(binary)])
        run_command(f"({program.test.format(app=simulated)}) 2>{scratch}/log", tree)
        counts = re.findall(r"(\d+) taken branches", Path(scratch, "log").read_text())
    if not counts:
        raise RuntimeError(f"lbrsim counted nothing in {binary}")
    return sum(map(int, counts))
