"""Measuring a command, in the same way for profgen and for its peers, and what its phases say about more cores."""
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass

SECONDS_OF_RUNS = 2


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float


def run_once(words):
    """The wall time from start to exit, the peak resident size, and the CPU time to a hundredth of a second."""
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%M %U %S", "-o", usage.name, *map(str, words)],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace")
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"exit {done.returncode} from {words}: {done.stderr[-300:]}")
        kilobytes, user, system = map(float, usage.read().split())
        return Cost(seconds, kilobytes / 1024, user + system)


def repeat(action, seconds=SECONDS_OF_RUNS):
    """Calls the action until that time is spent, and at least once. Returns the results."""
    results, end = [], time.perf_counter() + seconds
    while not results or time.perf_counter() < end:
        results.append(action())
    return results


def measure(words, seconds=SECONDS_OF_RUNS):
    """The medians of the runs. Unlike the best run, a median does not improve because a quick tool runs more often."""
    runs = repeat(lambda: run_once(words), seconds)
    return Cost(*map(statistics.median, zip(*map(astuple, runs))))


def serial_seconds(wall, cpu, threads):
    """The time of a phase in which only one thread worked, supposing that all of them worked for the rest of it.
    Waiting for a lock or for the slowest thread therefore counts as serial."""
    return min(max((threads * wall - cpu) / (threads - 1), 0), wall)


@dataclass(frozen=True)
class Scaling:
    serial: float  # seconds
    parallel: float  # CPU seconds

    @classmethod
    def of(cls, phases, threads):
        """`phases` maps names to wall and CPU seconds of a run on that many threads, which must be 2 or more."""
        serial = [serial_seconds(wall, cpu, threads) for wall, cpu in phases.values()]
        return cls(sum(serial), sum(max(cpu - own, 0) for own, (_, cpu) in zip(serial, phases.values())))

    @property
    def serial_share(self):
        return self.serial / (self.serial + self.parallel)

    def predicted_seconds(self, cores):
        """Amdahl's law. It leaves out memory bandwidth, and what each further thread costs."""
        return self.serial + self.parallel / cores
