"""What the end-to-end tests share: the built programs, scratch directories, compilers and the simulator."""
import atexit
import functools
import os
import random
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("PROFGEN_BUILD", ROOT / "build")).resolve()
PROFGEN = BUILD / "tools/profgen"
SMALL = TESTS / "corpus/small.c"
PEER, PROFDATA = "llvm-profgen-22", "llvm-profdata-22"
LINES = "-O2 -g -fdebug-info-for-profiling -fno-omit-frame-pointer -fuse-ld=lld"
PROBES = "-O2 -g -fpseudo-probe-for-profiling -funique-internal-linkage-names -fno-omit-frame-pointer -fuse-ld=lld"
# A program's start takes branches for each variable, so a larger environment would shift every sample.
SIMULATOR_ENVIRONMENT = "PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME"
AARCH64 = "--target=aarch64-linux-gnu"
SANITIZED = bool(re.search(rb"san_(report_|read|handle_)", PROFGEN.read_bytes()))
EMULATED = PROFGEN.with_suffix(".elf").exists()  # see tests/aarch64/run

# Some systems name a public server here, which no test may ask.
os.environ.pop("DEBUGINFOD_URLS", None)


def skip(reason):
    """CI sets PROFGEN_NO_SKIP, which turns a skip into a failure."""
    raise AssertionError(reason) if os.environ.get("PROFGEN_NO_SKIP") else unittest.SkipTest(reason)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            skip(f"needs {program}")


def need_x86_64_host():
    if os.uname().machine != "x86_64":
        skip("needs an x86-64 host")


def scratch():
    """A new directory that is removed when the tests end."""
    folder = Path(tempfile.mkdtemp(prefix="profgen-test-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def run(*words, status=0, **options):
    """Runs a command and checks its status, unless that is None. Output is text unless text=False."""
    words = [str(word) for word in words]
    if "/" not in words[0]:
        need(words[0])
    defaults = {"errors": "surrogateescape"} if options.get("text", True) else {}
    if "stdout" not in options:
        defaults["stdout"] = subprocess.PIPE
    done = subprocess.run(words, **{"timeout": 600, "stderr": subprocess.PIPE, **defaults, **options})
    if status is not None and done.returncode != status:
        raise AssertionError(f"status {done.returncode}, not {status}, from {shlex.join(words)}\n{done.stderr}")
    return done


def profgen(*words, **options):
    return run(PROFGEN, *words, **options)


@functools.cache
def build(compiler, source=SMALL, name="app"):
    """Compiles once per test module. `compiler` holds the flags too."""
    binary = scratch() / name
    if "-fuse-ld=lld" in compiler:
        need("ld.lld-22")
    run(*compiler.split(), source, "-o", binary, cwd=binary.parent)
    return binary


@functools.cache
def simulate(binary, sampling="period=1009", *arguments):
    """Returns a directory with a simulated recording, as perf.txt and perf.data."""
    need("qemu-x86_64")
    folder = scratch()
    run(TESTS / "lbrsim/lbrsim", f"out=perf,{sampling}", binary, *(arguments or ["2000"]), cwd=folder,
        env={name: value for name, value in os.environ.items() if name in SIMULATOR_ENVIRONMENT})
    return folder


def mutations(data, seed, count):
    """Seeded damage: flipped bytes, extreme numbers, cuts and repeats."""
    rng = random.Random(seed)
    for _ in range(count):
        damaged = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(damaged) + 1)
            damaged[at:at + 4] = rng.choice([rng.randbytes(4), b"\xff" * 4, bytes(4), b"", damaged[at:at + 4] * 2])
        yield bytes(damaged[:rng.randrange(len(damaged) + 1)] if rng.random() < 0.1 else damaged)


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.folder = scratch()

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="surrogateescape"))
        return path

    def assert_refused(self, words, *parts, **options):
        """profgen fails with an error that holds each of the parts."""
        message = profgen(*words, status=1, **{"cwd": self.folder, **options}).stderr
        for part in ("profgen: error: ", *parts):
            self.assertIn(str(part), message)

    def assert_same(self, ours, theirs):
        """Like assertEqual, but quick on long texts, and never satisfied by two empty ones."""
        self.assertTrue(theirs)
        for number, (a, b) in enumerate(zip(ours.splitlines(), theirs.splitlines()), 1):
            self.assertEqual(a, b, f"line {number}")
        self.assertEqual(len(ours), len(theirs))

    def replay(self, target, seeds, count=100):
        """Runs a fuzz target on its seeds, given as bytes, and on damaged copies. PROFGEN_SEEDS keeps the seeds."""
        self.assertTrue(seeds)
        if kept := os.environ.get("PROFGEN_SEEDS"):
            Path(kept, target).mkdir(parents=True, exist_ok=True)
            for number, seed in enumerate(seeds):
                Path(kept, target, str(number)).write_bytes(seed)
        inputs = [data for number, seed in enumerate(seeds) for data in (seed, *mutations(seed, number, count))]
        inputs += [path.read_bytes() for path in (TESTS / "fuzz/findings" / target).glob("*")]
        files = [self.write(f"{target}/{number}", data) for number, data in enumerate(inputs)]
        self.assertIn(f"replayed {len(files)}", run(BUILD / "tests" / target, *files).stdout)
