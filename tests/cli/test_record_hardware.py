"""The hardware sampler, on machines that fixtures/mock_pmu.c stands in for."""
import os
import re
from pathlib import Path

from recording import RecordingCase, public, subject, wait_for
from support import TESTS, build, run, skip

SKYLAKE, ALDER_LAKE, ZEN3 = ("GenuineIntel", 6, 0x55), ("GenuineIntel", 6, 0x97), ("AuthenticAMD", 0x19, 1)
UNKNOWN = ("GenuineIntel", 6, 0xfe)
ATOM = "sys/bus/event_source/devices/cpu_atom"


class MockedCase(RecordingCase):
    def machine(self, processor, online=None, **files):
        """Sets up the mock. Its processors are this machine's, unless `online` lists others."""
        text = "vendor_id\t: {}\ncpu family\t: {}\nmodel name\t: Mock\nmodel\t\t: {}\n".format(*processor)
        files = {"proc/cpuinfo": text, "events": "", **files}
        if online:
            files["sys/devices/system/cpu/online"] = online + "\n"
        for name, content in files.items():
            self.write(f"machine/{name}", content).chmod(0o666)

    def sample(self, *words, status=0):
        shim = public(build("gcc -O1 -shared -fPIC", TESTS / "fixtures/mock_pmu.c", "mock_pmu.so"))
        done = self.record(*words, status=None, env={
            **os.environ, "LD_PRELOAD": str(shim), "MOCK_MACHINE": str(self.folder / "machine"),
            "LIBPFM_FORCE_PMU": "ix86arch", "ASAN_OPTIONS": "verify_asan_link_order=0"})
        if "perf_event_open is not permitted" in done.stderr:
            skip("needs perf_event_open")
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def events(self):
        return (self.folder / "machine/events").read_text().splitlines()


class Events(MockedCase):
    def test_the_period_is_fixed_by_default_and_set_by_c(self):
        self.machine(SKYLAKE, "0")
        self.sample("true")
        self.sample("-c", 500009, "true")
        self.assertEqual(self.events(), [f"processor=0 type=4 config=0x20c4 precision=2 period={period}"
                                         for period in (100003, 500009)])
        self.assertIn("sample_freq }: 500009", run("perf", "evlist", "-fv", cwd=self.folder).stdout)

    def test_the_automatic_choice_warns_of_an_option_that_only_the_other_sampler_has(self):
        for processor, ignored in [(SKYLAKE, "--overhead"), (UNKNOWN, "-c")]:
            self.machine(processor)
            said = self.sample("-c", 500009, "--overhead=2", "true")
            self.assertEqual(re.findall(r"warning: (\S+) is ignored", said), [ignored])

    def test_with_a_frequency_each_sample_keeps_its_period(self):
        self.machine(SKYLAKE)
        self.sample("-F", 1000, subject(), "plain")
        self.assertRegex(self.events()[0], "frequency=1000$")
        self.assertRegex(run("perf", "evlist", "-fv", cwd=self.folder).stdout, r"sample_type: \S*PERIOD")
        self.assert_sampled("spin_first")

    def test_each_kind_of_core_gets_its_own_event(self):
        self.machine(ALDER_LAKE, "0-1", **{f"{ATOM}/type": "10\n", f"{ATOM}/cpus": "1\n"})
        self.assertNotIn("refused", self.sample("true"))
        self.assertEqual(self.events(), ["processor=0 type=4 config=0x20c4 precision=2 period=100003",
                                         "processor=1 type=10 config=0xc0c4 precision=1 period=100003"])
        self.assertIn("1 processors refused the event", self.sample("--event=r20c4", "true"))

    def test_zen3_gets_a_period_that_it_accepts(self):
        self.machine(ZEN3, "0", zen3="")
        self.assertNotIn("software", self.sample("true"))
        self.assertIn("took a sample every 400001 events", self.sample("-F", 1000, "true"))
        self.assertEqual(self.events(), [f"processor=0 type=4 config=0xc4 precision=0 period={period}"
                                         for period in (100003, 400001)])
        self.assertIn("period above 16\n  raise -c", self.sample("--sampler=hardware", "-c", 16, "true", status=1))

    def test_offline_processors_get_no_event(self):
        self.machine(SKYLAKE, "1,4")
        self.sample("true")
        self.assertEqual([line.split()[0] for line in self.events()], ["processor=1", "processor=4"])

    def test_an_unknown_processor_gets_no_guess(self):
        self.machine(UNKNOWN)
        named = "no taken-branch event is known for this processor (GenuineIntel, family 6, model 0xfe)"
        self.assertIn(named, self.sample("--sampler=hardware", "true", status=1))
        self.assertIn(named, self.sample("true"))
        self.assertEqual(self.events(), [])
        self.sample("--event=rfbc4", "true")
        self.assertIn("config=0xfbc4", self.events()[0])

    def test_damaged_descriptions_of_the_processors(self):
        self.replay("processors_fuzz", [Path("/proc/cpuinfo").read_bytes()[:200], b"0-3,8,10-15\n"], 30)


class Samples(MockedCase):
    def setUp(self):
        super().setUp()
        self.machine(SKYLAKE)

    def test_a_command_and_its_children(self):
        said = self.sample("-g", subject(), "forks")
        self.assert_sampled("spin_first", "spin_second", "spin_third")
        self.assertEqual(sum(self.leaves().values()), int(re.findall(r"wrote (\d+) samples", said)[0]))
        self.assertIn(str(subject()), run("perf", "buildid-list", "-f", cwd=self.folder).stdout)

    def test_several_processes_and_the_children_that_they_already_have(self):
        alone = self.serve(subject(), "serves")
        parent = self.serve("sh", "-c", f"{subject()} serves; true")
        child = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        wait_for(child.read_text)
        self.sample("-p", alone.pid, "-p", parent.pid, "--duration=0.5")
        self.assertEqual(set(self.script("pid").split()), {str(alone.pid), child.read_text().strip()})
        self.assertNotIn("[unknown]", self.leaves().most_common(1)[0][0])

    def test_after_a_delay_the_mappings_are_known(self):
        program = public(build("gcc -O1 -g", TESTS / "fixtures/phases.c", "phases"))
        self.sample("--delay=1", program, "warm_up:0.3", "sleep:1.2", "serve:0.2")
        self.assert_sampled("serve")
        self.assertNotIn("warm_up", self.leaves())
