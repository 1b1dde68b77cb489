"""However `profgen optimize` is stopped, the tree ends as the baseline's or as that of a finished run.

Each signal is tried in one step, and SIGTERM in all. PROFGEN_ALL_INTERRUPTS=1 tries each signal in each step,
and each way of stopping in each step of the search.
"""
import itertools
import json
import os
import resource
import shlex
import shutil
import signal
import stat
from pathlib import Path

from projects import CLANG_SPIN, QUICK, SPIN
from support import PROFGEN, Case, need, run, skip

SUITE = "live"

MAKEFILE = """\
all: app.sum
app.sum: app
\tcksum <app >$@
app: out/libspin.a
\tsh ../stop
\t$(CC) $(EXTRA) $< -o $@ && chmod 750 $@ && ln -f $@ twin && ln -sf $@ alias
out/libspin.a: spin.c
\tmkdir -p out && $(CC) -O2 $(EXTRA) -c $< -o out/spin.o && ar rcD $@ out/spin.o
clean:
\trm -rf out app twin alias app.sum
"""
# The build and the workloads call this script. It acts once, as soon as the condition in ../when holds.
STOP = "[ -e ../action ] && sh ../when || exit 0; mv ../action ../acted; . ../acted"
STEPS = [f"grep -q 'step {step} of' ../log" for step in range(1, 8)] + [
    f"grep -q 'step 8 of' ../log && {side} grep -q auto-profile app" for side in ("", "!")]
# Each names the effort, and a line of the log after which the build or a workload acts.
IN_TURNS = " && [ -e .app.profgen-optimized ]"
SEARCH_STEPS = [(effort, f"grep -q '{line}' ../log{more}") for effort, line, more in [
    ("normal", "building candidate 1", ""), ("normal", "step 6 of", IN_TURNS), ("max", "candidate .: contexts", ""),
    ("max", "step 10 of", IN_TURNS), ("normal", "  chose ", ""), ("max", "candidate .*thin-lto", ""),
    ("max", "  chose ", ""), ("max", "step 8 of", ""), ("max", "going back to", "")]]
HARMLESS = {"SIGCHLD", "SIGCONT", "SIGURG", "SIGWINCH", "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU"}
SIGNALS = [number for number in signal.Signals if number.name not in HARMLESS | {"SIGKILL"}]
EARLIER = {"profgen.prof": "main:1:1\n 1: 1\n", "profgen.prof.perf.data": "the earlier recording",
           "profgen.prof.recipe": "the earlier recipe"}
# A sanitized profgen must end by the signal that it was sent, and not report that signal as its own fault.
ENVIRONMENT = {**os.environ,
               "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0:handle_sigbus=0:handle_sigfpe=0"}
OPTIMIZE = [PROFGEN, "optimize", "--run=./app; sh ../stop", "--test=sh ../stop", *QUICK, "--record-time=0.1", "--json"]


def describe(tree):
    """Each path's mode, contents and hard links, and the times of the files that no build may change."""
    paths = sorted(tree.rglob("*"))
    described = {}
    for path in paths:
        facts = path.lstat()
        contents = os.readlink(path) if path.is_symlink() else path.is_file() and hash(path.read_bytes())
        links = [other.name for other in paths if other.lstat().st_ino == facts.st_ino]
        time = facts.st_mtime_ns if path.name in ("spin.c", "Makefile", *EARLIER) else None
        described[str(path.relative_to(tree))] = stat.filemode(facts.st_mode), contents, links, time
    return described


def reset_signals():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in SIGNALS:
        signal.signal(number, signal.SIG_DFL)


class InterruptCase(Case):
    compiler = "gcc"
    source = SPIN
    options = ()

    def setUp(self):
        super().setUp()
        need(self.compiler, "make")
        self.disk, self.tree = self.folder / "disk", self.folder / "disk/tree"
        for name, text in {"Makefile": f"CC = {self.compiler}\n{MAKEFILE}", "spin.c": self.source, **EARLIER}.items():
            self.write(f"clean/tree/{name}", text)
        self.write("clean/stop", STOP)
        (self.folder / "clean/tmp").mkdir()
        self.start_afresh()
        run("make", cwd=self.tree)
        self.baseline = describe(self.tree)

    def start_afresh(self, when="false", action=""):
        shutil.rmtree(self.disk, ignore_errors=True)
        shutil.copytree(self.folder / "clean", self.disk)
        self.write("disk/when", when.replace("../log", shlex.quote(str(self.folder / "log"))))
        self.write("disk/action", action)

    def optimize(self, build="make clean; make", prefix=(), temporary=None):
        script = f'cd {self.tree}; echo $$ >../pid; exec "$@" 2>{self.folder}/log'
        return run(*prefix, "sh", "-c", script, "sh", *OPTIMIZE, *self.options, f"--build={build}", status=None,
                   preexec_fn=reset_signals, env={**ENVIRONMENT, "TMPDIR": str(temporary or self.disk / "tmp")})

    def log(self):
        return (self.folder / "log").read_text()

    def assert_baseline(self):
        now = describe(self.tree)
        if "step 2 of" in self.log():
            self.assertEqual(now, self.baseline, self.log())
            run("make", "--question", "app.sum", cwd=self.tree)
        else:  # the baseline itself is unfinished
            self.assertEqual(now, {path: self.baseline.get(path) for path in now}, self.log())
        self.assertEqual(list(self.disk.glob("tmp/*")), [])

    def loaded_bytes(self):
        run("objcopy", "-O", "binary", "-R", ".note.gnu.build-id", self.tree / "app", self.folder / "loaded")
        return (self.folder / "loaded").read_bytes()

    def assert_optimized(self, done):
        now = describe(self.tree)
        self.assertEqual(set(now) - set(self.baseline), {"profgen.prof.binaries", "profgen.prof.binaries/app"})
        self.assertNotEqual(now["app"], self.baseline["app"])
        self.assertEqual(now["spin.c"], self.baseline["spin.c"])
        [(compiler, flags)] = json.loads(done.stdout)["flags"].items()
        loaded = self.loaded_bytes()
        run("make", "-B", f"EXTRA={shlex.join(flags)}", cwd=self.tree)
        self.assertEqual(self.loaded_bytes(), loaded)

        # Only under profgen does gcc still record its flags in the debug information, which the build id covers.
        if compiler == "gcc":
            run(PROFGEN, "build", *(f"--gcc={flag}" for flag in flags), "--", "make", "-B", cwd=self.tree)
        self.assertEqual(now, describe(self.tree))
        self.assertEqual(list(self.disk.glob("tmp/*")), [])

    def send(self, number, when):
        self.start_afresh(when, f"kill -{int(number)} $(cat ../pid); sleep 100")
        done = self.optimize()
        self.assertIn(done.returncode, (-number, 1), self.log())
        self.assertEqual(json.loads(done.stdout)["error"], "interrupted")
        self.assert_baseline()

    def kill(self, when):
        self.start_afresh(when, "echo $$ >../orphan; kill -9 $(cat ../pid); exec sleep 100")
        self.assertEqual(self.optimize().returncode, -signal.SIGKILL, self.log())

    def repair(self):
        log = self.log()
        self.assertEqual(self.optimize(build="false", temporary=self.folder).returncode, 1)
        self.assertIn("an earlier run was killed", self.log())
        self.write("log", log)

    def fill_disk(self, cases):
        """Each case is a condition, and whether the temporary files are on another disk."""
        unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
        if run(*unshare, "mount", "-t", "tmpfs", "none", self.disk, status=None).returncode:
            skip("needs a mount namespace")

        elsewhere = self.folder / "elsewhere"
        elsewhere.mkdir()

        # The disk stays full until profgen has ended. Its files are then copied out of the namespace.
        script = f"""cd {self.folder}; cp -a disk before; mount -t tmpfs -o size=4m none disk; cp -a before/. disk
            "$@"; status=$?; rm disk/filler && cp -a disk after; umount disk; rm -r before disk; mv after disk
            exit $status"""
        for when, is_elsewhere in cases:
            with self.subTest(when=when, is_elsewhere=is_elsewhere):
                self.start_afresh(when, "cat /dev/zero >../filler 2>&-; true")
                done = self.optimize(prefix=[*unshare, "sh", "-c", script, "sh"],
                                     temporary=elsewhere if is_elsewhere else None)
                if "could not be put back" in self.log():
                    self.assertTrue(is_elsewhere, "copies on the same disk come back without needing any space")
                    self.repair()
                self.assert_baseline() if done.returncode else self.assert_optimized(done)
                self.assertEqual(list(elsewhere.iterdir()), [])


class Interrupts(InterruptCase):
    def test_a_run_that_nothing_stops(self):
        self.start_afresh()
        self.assert_optimized(self.optimize())

    def test_signals(self):
        cases = [(signal.SIGTERM, when) for when in STEPS] + list(zip(SIGNALS, itertools.cycle(STEPS[1:])))
        for number, when in itertools.product(SIGNALS, STEPS) if os.environ.get("PROFGEN_ALL_INTERRUPTS") else cases:
            with self.subTest(signal=number.name, when=when):
                self.send(number, when)

    def test_the_next_run_repairs_a_killed_one(self):
        for when in STEPS:
            with self.subTest(when):
                self.kill(when)
                self.repair()
                self.assert_baseline()
                orphan = run("cat", Path("/proc", (self.disk / "orphan").read_text().strip(), "cmdline"), status=None)
                self.assertEqual(orphan.stdout, "")

    def test_the_next_run_goes_on_with_a_build_that_does_not_clean(self):
        self.kill(STEPS[-1])
        self.assert_optimized(self.optimize(build="make"))

    def test_without_the_copies_a_repair_leaves_the_rest_to_the_build(self):
        self.kill(STEPS[6])
        shutil.rmtree(self.disk / "tmp")
        self.repair()
        run("make", cwd=self.tree)
        self.assert_baseline()

    def test_a_repair_keeps_what_the_user_has_done_since(self):
        self.kill(STEPS[6])
        edited = {"profgen.prof": "main:2:2\n 1: 2\n", "spin.c": SPIN + "int edited;\n", "app.sum": "edited"}
        for name, text in edited.items():
            self.write(f"disk/tree/{name}", text)
        self.repair()
        self.assertEqual({name: (self.tree / name).read_text() for name in edited}, edited)
        self.assertEqual(describe(self.tree)["app"], self.baseline["app"])
        run("make", "--question", "app", cwd=self.tree, status=1)

    def test_a_second_run_is_refused_while_the_first_goes_on(self):
        self.start_afresh(STEPS[2], f"{PROFGEN} optimize --build=false --run=false 2>../second; true")
        self.assert_optimized(self.optimize())
        self.assertIn("another profgen optimize is running", (self.disk / "second").read_text())

    def test_a_full_disk(self):
        self.fill_disk([(when, False) for when in STEPS] + [(when, True) for when in STEPS[2::3]])


class SearchInterrupts(InterruptCase):
    compiler = "clang-22"
    source = CLANG_SPIN

    def steps(self, chosen):
        need("llvm-bolt-22")
        for effort, when in SEARCH_STEPS if os.environ.get("PROFGEN_ALL_INTERRUPTS") else SEARCH_STEPS[chosen]:
            self.options = (f"--effort={effort}",)
            yield when

    def test_a_signal(self):
        for when in self.steps(slice(1, 4, 2)):
            with self.subTest(when):
                self.send(signal.SIGTERM, when)

    def test_the_next_run_repairs_a_killed_one(self):
        for when in self.steps(slice(2, 3)):
            with self.subTest(when):
                self.kill(when)
                self.repair()
                self.assert_baseline()

    def test_a_full_disk(self):
        self.fill_disk((when, False) for when in self.steps(slice(0, 1)))
