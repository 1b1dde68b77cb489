"""What `profgen record` writes is right, and other tools read it."""
import re
from pathlib import Path

from recording import FAST, RecordingCase, public, subject
from support import BUILD, LINES, PEER, PROBES, PROFDATA, TESTS, Case, build, run, simulate


class Emulator(Case):
    def agreed_steps(self, *words):
        report = run(BUILD / "tests/lockstep", *words, status=None)
        self.assertEqual(report.returncode, 0, report.stdout[-300:])
        return int(re.findall(r"agreed on (\d+)", report.stdout)[0]), report.stdout.count("stuck")

    def test_agrees_with_single_stepping_on_compiled_code(self):
        for compiler in ("gcc -O2 -static", "clang-22 -O3 -march=native -Wl,-z,now"):
            with self.subTest(compiler):
                program = build(f"{compiler} -Wl,--no-as-needed,-u,sin,-u,sqrtl -lm", TESTS / "fixtures/instructions.c")
                steps, stuck = self.agreed_steps(60000, program)
                self.assertGreater(steps, 10000)
                self.assertLess(stuck, 20)

    def test_agrees_with_single_stepping_on_random_instructions(self):
        self.assertGreater(self.agreed_steps(40000)[0], 5000)

    def test_damaged_input(self):
        self.replay("record_fuzz", [Path("/proc/self/stat").read_bytes(), Path("/proc/self/maps").read_bytes()], 30)
        self.replay("emulator_fuzz", [subject().read_bytes()[0x1000:0x2000]], 30)


class Software(RecordingCase):
    def test_the_profile_resembles_a_simulated_recording(self):
        binary = public(build(f"clang-22 {LINES}"))
        self.record(*FAST, binary, "400000")
        run(PEER, "--binary", binary, "--perfscript", simulate(binary, "period=211", "20000") / "perf.txt",
            "-o", self.folder / "simulated")
        self.write("perf.txt", self.script("ip,brstack", "--show-mmap-events"))
        run(PEER, "--binary", binary, "--perfscript=perf.txt", "-o", "recorded", cwd=self.folder)
        overlap = run(PROFDATA, "overlap", "--sample", "simulated", "recorded", cwd=self.folder).stdout
        self.assertGreater(float(re.findall(r"profile similarity: ([\d.]+)", overlap)[0]), 80)

    def test_the_peer_reads_the_file_and_perf_finds_the_build_id(self):
        binary = build(f"clang-22 {LINES} -Wl,--build-id")
        run(public(BUILD / "tools/profgen"), "record", *FAST, binary, "50000", cwd=self.folder)
        run(PEER, "--binary", binary, "--perfdata=perf.data", "--format=text", "-o", "profile", cwd=self.folder)
        self.assertRegex((self.folder / "profile").read_text(), r"(?m)^main:[1-9]")
        build_id = run("readelf", "-n", binary).stdout.split("Build ID: ")[1].split()[0]
        self.assertRegex(run("perf", "buildid-list", cwd=self.folder).stdout, f"{build_id} +{binary}")

    def test_samples_are_32_connected_branches_that_end_at_the_ip(self):
        self.record(*FAST, subject(), "plain")
        lengths = []
        for line in self.script("ip,brstack").splitlines():
            branches = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"(0x\w+)/(0x\w+)/", line)]
            self.assertEqual(int(line.split()[0], 16), branches[0][1])
            for newer, older in zip(branches, branches[1:]):
                self.assertIn(newer[0] - older[1], range(4096))
            lengths.append(len(branches))
        self.assertEqual(max(lengths), 32)
        self.assertGreater(lengths.count(32), 0.8 * len(lengths))

    def test_stacks_are_right_without_frame_pointers(self):
        for binary in (subject(), subject("-static", "static")):
            self.record(*FAST, "-g", binary, "plain")
            stacks = [sample.split()[1::2] for sample in self.script("ip,sym", "--no-inline").split("\n\n")]
            spinning = {tuple(stack[:5]) for stack in stacks if stack[:1] == ["spin_first"]}
            self.assertEqual(spinning, {("spin_first", "inner", "outer", "plain", "main")})

    def test_one_command_gives_a_context_sensitive_profile(self):
        binary = public(build(f"clang-22 {PROBES} -fomit-frame-pointer"))
        done = self.record("-g", "-F", "10000", "--profile=out.prof", binary, "100000")
        self.assertRegex(done.stderr, r"wrote \d+ samples to perf.data")
        text = run(PROFDATA, "merge", "--sample", "--text", self.folder / "out.prof").stdout
        self.assertIn("!CFGChecksum", text)
        self.assertIn("!Attributes", text)
        read, dropped = (sum(map(int, re.findall(rf"(\d+) {what}", done.stderr)))
                         for what in ("samples read", "at a function"))
        self.assertLess(dropped, 0.2 * read)

    def test_the_automatic_choice_says_when_it_falls_back(self):
        hardware = self.record("--sampler=hardware", subject(), "plain", status=None)
        automatic = self.record(subject(), "plain")
        self.assertEqual(automatic.stderr.count("sampling in software: "), hardware.returncode)
        self.assertEqual(hardware.stdout, "" if hardware.returncode else automatic.stdout)
        self.assert_sampled("spin_first")

    def test_mistakes_are_refused_before_the_command_runs(self):
        command = ["touch", "ran"]
        self.write("perf.data", "old")
        for words, part in [([], "either a command or -p"), (["-p", "99999999", *command], "no process 99999999"),
                            (["-p", "99999999"], "no process 99999999"), (["absent"], "command not found"),
                            (["./perf.data"], "cannot run"), (["/"], "cannot run"), (["-F", "0", *command], "-F needs"),
                            (["--duration=-1", *command], "positive"), (["--sampler=x", *command], "auto, hardware"),
                            (["--event=nonsense", *command], "cannot encode"), (["-o", "-", *command], "needs a file"),
                            (["-o", "no/such", *command], "cannot write"), (["-o", ".", *command], "cannot write"),
                            (["--profile=perf.data", *command], "both name"), (["-c", "0", *command], "-c needs"),
                            (["-c", "9", "-F", "9", *command], "only one"), (["--delay=-1", *command], "not negative"),
                            (["-c", "9", "--sampler=software", *command], "has no -c")]:
            with self.subTest(words):
                self.assert_refused(["record", *words], part)
                self.assertFalse((self.folder / "ran").exists())
                self.assertEqual((self.folder / "perf.data").read_text(), "old")
