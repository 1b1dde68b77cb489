"""What the tests of `profgen optimize` share: a small project with a shared library, and a quick way through."""
import json
import re
import shutil

from support import ROOT, TESTS, Case, need, profgen, run

# At this confidence, three noisy pairs of runs never show a loss, so the optimised build stays.
QUICK = ["--effort=quick", "--record-time=0.4", "--budget=0.001", "--confidence=99.99999"]
SPIN = "volatile long x;\nint main(void) { for (long i = 0; i < 20000000; i++) if (i & 1) x += i; return 0; }\n"
CLANG_SPIN = SPIN.replace("20000000", "60000000")  # clang's code for the loop is faster than gcc's


def taken_branches(*command, cwd):
    need("qemu-x86_64")
    report = run(TESTS / "lbrsim/lbrsim", "out=simulated,period=1000003", *command, cwd=cwd).stderr
    return int(re.search(r"(\d+) taken branches", report)[1])


class ProjectCase(Case):
    def setUp(self):
        super().setUp()
        need("clang-22", "make")
        self.folder = self.folder / "my project"
        shutil.copytree(TESTS / "fixtures/project", self.folder)
        shutil.copy(ROOT / "examples/words.c", self.folder)

    def shell(self, command):
        return run("sh", "-c", command, cwd=self.folder).stdout

    def attempt(self, build, workload, *options, **more):
        return profgen("optimize", f"--build={build}", f"--run={workload}", *QUICK, *options, cwd=self.folder, **more)

    def optimize(self, build, workload, *options, **more):
        """Returns the results, and keeps the messages in self.said."""
        done = self.attempt(build, workload, "--json", *options, **more)
        self.said = done.stderr
        self.assertEqual(list(self.folder.rglob(".*profgen-*")), [])
        steps = set(re.findall(r"^profgen: step (\d+) of \d+: (.*)", self.said, re.MULTILINE))
        self.assertEqual(len(steps), len(dict(steps)), "two steps have one number:\n" + self.said)
        return json.loads(done.stdout)

    def profile_use(self, binary):
        report = json.loads(profgen("check", "profgen.prof", "--binary", binary, "--json", cwd=self.folder).stdout)
        return report["binaries"][0]["profile_use"]
