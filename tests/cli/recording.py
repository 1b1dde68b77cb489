"""What the tests of `profgen record` share. Everything that they record runs as an unprivileged user."""
import contextlib
import functools
import os
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from support import PROFGEN, SANITIZED, TESTS, Case, build, run, scratch

SUBJECT = TESTS / "fixtures/subject.c"
NOBODY = 65534
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

# At the higher rate, a sanitized sampler needs several times the program's CPU time, and on a busy machine the
# scheduler then no longer lets it preempt the program.
FAST = ("--sampler=software", "-F", "4000" if SANITIZED else "10000")


@functools.cache
def public(program):
    """A copy that any user can run."""
    folder = scratch()
    folder.chmod(0o755)
    return Path(shutil.copy(program, folder))


def subject(flags="", name="subject"):
    return public(build(f"gcc -O2 -g -fomit-frame-pointer -pthread {flags}", SUBJECT, name))


@functools.cache
def linked(compiler, source):
    """A program that is built with the agent, if it is static."""
    folder = scratch()
    steps = f"{compiler} -Werror -O1 -g -c {source} -o a.o && {compiler} -pthread -Wl,--gc-sections a.o -o linked"
    run(PROFGEN, "build", "--link-agent", "--", "sh", "-c", steps, cwd=folder)
    return public(folder / "linked")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited in vain")
        time.sleep(0.005)


def forbidding(call):
    """The words in front of a command for which this system call fails."""
    return [public(build("gcc -O1", TESTS / "fixtures/record/forbid.c", "forbid")), call]


class AgentAlone:
    """Mixed into a RecordingCase, this refuses perf_event_open to profgen, as Docker does."""

    def recorder(self):
        return [*forbidding("perf_event_open"), *super().recorder()]


class TicksAlone:
    """Mixed into a RecordingCase, this has the kernel's ticks sample everything."""

    def recorder(self):
        return [*super().recorder(), "--no-agent"]


class RecordingCase(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)

    def as_user(self, *words, **options):
        return run(*words, cwd=self.folder, **{**AS_USER, "timeout": 120, **options})

    def recorder(self):
        return [public(PROFGEN), "record"]

    def record(self, *words, **options):
        return self.as_user(*self.recorder(), *words, **options)

    def start(self, *words, **options):
        process = subprocess.Popen([str(word) for word in words], cwd=self.folder, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, **AS_USER, **options)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def serve(self, *words, **options):
        """Starts a command that ends in the subject's `serves` mode."""
        process = self.start(*words, **options)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def wait_for_samples(self, recorder):
        """Waits until the file that the recorder is writing has the size of some dozens of samples."""
        def is_large(descriptor):
            with contextlib.suppress(OSError):
                return descriptor.readlink().parent == self.folder and descriptor.stat().st_size > 50000
        wait_for(lambda: any(map(is_large, Path(f"/proc/{recorder.pid}/fd").iterdir())))

    def script(self, fields, *words):
        return run("perf", "script", "-f", "-i", self.folder / "perf.data", "-F", fields, *words).stdout

    def leaves(self, fields="ip,sym"):
        """How many samples end in each function, as perf sees it."""
        return Counter(" ".join(line.split()[1:]) for line in self.script(fields, "-G").splitlines())

    def assert_sampled(self, *functions, fields="ip,sym"):
        leaves = self.leaves(fields)
        for function in functions:
            self.assertGreaterEqual(leaves[function], 5, leaves)
