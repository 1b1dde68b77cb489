"""The samplers on an AArch64 kernel. One guest runs all the commands, and the tests look at what they wrote."""
import functools
import re

import guest
from support import AARCH64, BUILD, LINES, PROFGEN, TESTS, Case, build, profgen, simulate

GCC, CLANG = "aarch64-linux-gnu-gcc", f"clang-22 {AARCH64}"
PROTECTED = "-march=armv8.3-a -mbranch-protection=standard"
MECHANISMS = {"ticks": "profgen record --no-agent", "agent": "forbid perf_event_open profgen record"}
HAZARDS = {"closed_peer": "survived", "reset": "0 resets looked like a clean end", "confined": "survived"}
GUARDED = ("describes", "tight_filter", "filter_for_all_threads", "mild_filter", "small_stacks", "overflows 65536",
           "collects", "reads_actions", "alarms", "changes_ids", "starts posix_spawn", "starts vfork")
ROUNDS = 60000


def sampled_program():
    return build(f"{CLANG} {LINES} {PROTECTED} -fomit-frame-pointer", name="small")


@functools.cache
def results():
    instructions, fixtures = TESTS / "fixtures/instructions.c", TESTS / "fixtures/record"
    libm = "-Wl,--no-as-needed,-u,sin,-u,sqrtl -lm"
    programs = [PROFGEN.with_suffix(".elf"), BUILD / "tests/lockstep.elf", sampled_program(),
                build(f"{GCC} -O2 -static -mno-outline-atomics {libm}", instructions, "by-gcc"),
                build(f"{CLANG} -fuse-ld=lld -O3 {PROTECTED} -Wl,-z,now {libm}", instructions, "by-clang"),
                build(f"{GCC} -O1 -g -pthread -DSHORTER=8", fixtures / "hazards.c", "hazards"),
                build(f"{GCC} -O1 -g -pthread -Wl,-z,now -DSHORTER=10", fixtures / "guarded.c", "guarded"),
                build(f"{GCC} -O1", fixtures / "forbid.c", "forbid")]
    jobs = {"random": "lockstep 12000", "by-gcc": "lockstep 20000 /programs/by-gcc",
            "by-clang": "lockstep 20000 /programs/by-clang",
            "hardware": "profgen record --sampler=hardware true",
            "long_write": "profgen record -F 2000 --duration=0.2 hazards long_write",
            "ignored_signals": "profgen record -F 2000 hazards ignored_signals",
            "stacks": f"profgen record -g -F 2000 --format=text --csspgo-preinliner=0 --gen-cs-nested-profile=0 "
                      f"--profile=prof small {ROUNDS // 4}"}
    for name, recorder in MECHANISMS.items():
        jobs[name] = f"{recorder} -F 4000 --profile=prof small {ROUNDS} && rm perf.data"
        for hazard in HAZARDS:
            for kind in "", "floats":
                jobs[f"{name}-{hazard}-{kind}"] = f"{recorder} -F 2000 hazards {hazard} {kind} && rm perf.data"
    for mode in GUARDED:
        jobs[f"alone-{mode.split()[-1]}"] = f"unset OLDPWD; forbid perf_event_open /programs/guarded {mode}"
        jobs[f"agent-{mode.split()[-1]}"] = (f"unset OLDPWD; {MECHANISMS['agent']} -F 4000 /programs/guarded {mode} && "
                                             "rm perf.data")
    return guest.boot({path.stem: path for path in programs}, jobs)


class GuestCase(Case):
    def outputs(self, job, status=0):
        stdout, stderr, got = ((results() / job / name).read_text() for name in ("stdout", "stderr", "status"))
        self.assertEqual(int(got), status, stdout[-300:] + stderr)
        return stdout, stderr

    def recorded_output(self, job):
        stdout, stderr = self.outputs(job)
        self.assertGreater(int(re.search(r"wrote (\d+) samples", stderr)[1]), 5, stderr)
        return stdout


class Emulator(GuestCase):
    def test_agrees_with_single_stepping_on_compiled_code(self):
        for job in "by-gcc", "by-clang":
            with self.subTest(job):
                report = self.outputs(job)[0]
                steps, _, from_tick = map(int, re.findall(r"\d+", report.splitlines()[-1]))
                self.assertGreater(steps, 10000)
                self.assertGreater(from_tick, 0.8 * steps)
                self.assertLess(report.count("stuck"), 5)

    def test_agrees_with_single_stepping_on_random_instructions(self):
        self.assertGreater(int(re.search(r"agreed on (\d+)", self.outputs("random")[0])[1]), 4000)


class Harmless(GuestCase):
    def test_no_signal_no_lost_error_and_no_foreign_call(self):
        for name in MECHANISMS:
            for hazard, first_line in HAZARDS.items():
                for kind in "", "floats":
                    with self.subTest(name, hazard=hazard, kind=kind):
                        job = f"{name}-{hazard}-{kind}"
                        lacks_registers = name == "ticks" and kind
                        lines = (self.outputs(job)[0] if lacks_registers else self.recorded_output(job)).splitlines()
                        self.assertEqual(lines[0], first_line)
                        if hazard == "confined":
                            self.assertEqual(lines[1], "0 short writes")

    def test_the_agent_changes_no_result(self):
        for mode in GUARDED:
            with self.subTest(mode):
                name = mode.split()[-1]
                alone = self.outputs(f"alone-{name}")[0].replace("alone-", "agent-")
                self.assertEqual(self.recorded_output(f"agent-{name}"), alone)

    def test_a_recording_that_ends_during_a_write_leaves_it_whole(self):
        self.assertEqual(self.recorded_output("long_write"), f"wrote {8 << 20} bytes\n")

    def test_ignored_signals_interrupt_no_other_thread(self):
        self.assertEqual(self.recorded_output("ignored_signals"), "0 calls were interrupted\n")


class Loop(GuestCase):
    def test_the_profile_resembles_that_of_a_simulated_recording(self):
        binary, simulated = sampled_program(), self.folder / "simulated"
        recording = simulate(binary, "period=211", "20000") / "perf.data"
        profgen("--binary", binary, "--perfdata", recording, "-o", simulated)
        for name in MECHANISMS:
            with self.subTest(name):
                self.assertEqual("agent" in self.outputs(name)[1].splitlines()[0], name == "agent")
                overlap = profgen("overlap", simulated, results() / name / "prof").stdout
                similarity = float(re.search(r"Similarity: +([\d.]+)", overlap)[1])
                print(f"# {name}: {similarity:.1f}% similar")
                self.assertGreater(similarity, 90)
                rebuilt = build(f"{CLANG} {LINES} -fprofile-sample-use={results() / name / 'prof'}")
                profgen("check", results() / name / "prof", "--binary", rebuilt, "--min=0.9")

    def test_stacks_pass_signed_return_addresses_without_frame_pointers(self):
        self.outputs("stacks")
        contexts = re.findall(r"(?m)^\[(.*scale)\]", (results() / "stacks/prof").read_text())
        self.assertTrue(contexts)
        self.assertEqual([context for context in contexts if "main:" not in context], [])

    def test_the_hardware_sampler_says_that_there_are_no_branch_records(self):
        self.assertIn("no usable branch records", self.outputs("hardware", status=1)[1])
