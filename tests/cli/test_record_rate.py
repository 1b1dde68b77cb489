"""The software sampler's samples follow the program's user time, go to the code that ran, or are reported missing.

Rates are counted against user time, so that they hold on a busy machine."""
import re
import resource
import signal
from collections import Counter

from recording import AS_USER, FAST, AgentAlone, RecordingCase, TicksAlone, public
from support import SANITIZED, TESTS, build, profgen, run

SOURCE = TESTS / "fixtures/record/loads.c"
SOFTWARE = "--sampler=software"


def loads():
    return public(build("clang-22 -O2 -g -fdebug-info-for-profiling -pthread", SOURCE, "loads"))


def limit(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


class Complete:
    """What holds for both mechanisms."""
    least_rate = 500

    def rate(self, *words):
        """Samples for each second of user time, as perf and the program count them."""
        milliseconds = int(self.record(SOFTWARE, loads(), *words).stdout)
        return 1000 * len(self.script("tid").split()) / milliseconds

    def totals(self, binary, *options, recording="perf.data"):
        text = profgen("--quiet", "--binary", binary, "--perfdata", self.folder / recording, "--format=text", "-o",
                       "-", *options).stdout
        return {name: int(total) for name, total in re.findall(r"(?m)^(\w+):(\d+):", text)}

    def test_a_request_loop(self):
        self.assertGreater(self.rate("requests", 400000), self.least_rate)

    def test_one_thread_and_five_hundred(self):
        for count in (1, 64, 500):
            with self.subTest(count):
                # A sanitized worker needs more than its fair share among hundreds of threads.
                self.assertGreater(self.rate("threads", count), self.least_rate / (4 if SANITIZED and count > 1 else 1))

    def test_code_just_after_a_system_call_gets_its_share(self):
        self.record(SOFTWARE, "-F", 4000, loads(), "requests", 1500000)
        stages = [total for name, total in self.totals(loads()).items() if name.startswith("stage")]
        self.assertEqual([round(total / sum(stages), 2) for total in stages if not 0.2 < total / sum(stages) < 0.3], [])
        self.assertEqual(len(stages), 4)

    def test_recordings_at_different_rates_add_up(self):
        """The same work in two functions, of which one is recorded at eight times the rate."""
        for name, rate in (("early", 1000), ("late", 8000)):
            self.record(SOFTWARE, "-F", rate, "-o", f"{name}.data", loads(), name, 600000000)
        totals = self.totals(loads(), "--perfdata", self.folder / "late.data", recording="early.data")
        self.assertAlmostEqual(totals["early"] / totals["late"], 1.1, delta=0.5)

    def test_the_periods_of_a_steady_program_are_equal(self):
        self.record(SOFTWARE, loads(), "threads", 1)
        periods = Counter(self.script("period").split())
        self.assertGreater(max(periods.values()), 0.9 * periods.total(), periods)

    def test_a_loop_that_computes_in_vector_registers(self):
        self.assertNotIn("registers", self.record(*FAST, loads(), "sums", 100000000).stderr)
        self.assertGreater(self.leaves()["sums"], 100)

    def test_libraries_that_take_turns_at_one_address(self):
        compiler = "gcc -O0 -g -fno-toplevel-reorder -shared -fPIC"
        both = [public(build(f"{compiler} -D{which}_PLUG_IN", SOURCE, f"{which}.so")) for which in ("FIRST", "SECOND")]
        for stacks in ([], ["-g"]):
            self.record(*FAST, *stacks, loads(), "plug_ins", 100, *both)
            self.assertEqual(self.leaves()["never"], 0)
            self.assert_sampled(*(f"run ({library})" for library in both), fields="ip,sym,dso")

    def test_many_live_processes_with_few_file_descriptors(self):
        # A sanitized worker walks stacks too slowly for an ordinary user's turn on the CPU, so it keeps our privileges.
        user = dict.fromkeys(AS_USER) if SANITIZED else {}
        self.record(*FAST, "-g", loads(), "workers", 60, 20000, preexec_fn=limit(resource.RLIMIT_NOFILE, 48), **user)
        stacks = [sample.split()[1::2] for sample in self.script("ip,sym", "--no-inline").split("\n\n")]
        early, late = ([stack for stack in stacks if stack[:1] == [name]] for name in ("early", "late"))
        self.assertGreater(3 * len(late), len(early))
        self.assertGreater(3 * len(early), len(late))
        self.assertEqual([stack for stack in early + late if "main" not in stack], [])

    def test_registers_and_memory_are_of_one_moment(self):
        self.record(*FAST, loads(), "in_step", 20)
        leaves = self.leaves()
        self.assertGreater(leaves["count_in_step"], 100)
        self.assertLessEqual(leaves["late"], self.stale_share * leaves["count_in_step"])

    def test_a_thread_that_cannot_be_read_is_reported(self):
        self.assertRegex(self.record(*FAST, loads(), "hides", 300000).stderr, self.unreadable)
        self.assert_sampled("early")

    def test_a_full_disk_keeps_what_was_recorded(self):
        def fill_up():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            limit(resource.RLIMIT_FSIZE, 100000)()
        done = self.record(*FAST, loads(), "threads", 1, preexec_fn=fill_up, status=1)
        kept = int(re.findall(r"cannot write more: .*\n.*its first (\d+) samples", done.stderr)[0])
        self.assertGreater(kept, 80)
        self.assertEqual(sum(self.leaves().values()), kept)
        self.assertGreater(self.totals(loads())["early"], 0)
        self.assertGreater(int(done.stdout), 0)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["perf.data"])


class Ticks(Complete, TicksAlone, RecordingCase):
    unreadable = r"\d\d% of the ticks were missed because a thread's memory could not be read\n.*DUMPABLE"
    stale_share = 0.02  # on a busy machine, a thread can run on for a few microseconds after its tick, unnoticed

    def test_branches_that_depend_on_vector_registers_are_reported(self):
        said = self.record(*FAST, loads(), "floats", 20000000).stderr
        self.assertRegex(said, r"\d\d% of the ticks gave no sample because the code needs registers")
        self.assertEqual(self.leaves()["late"], 0)

    def test_processes_that_live_for_two_milliseconds(self):
        self.assertGreater(self.rate("processes", 300, 2000), self.least_rate)

    def test_processes_that_live_for_less_than_a_period(self):
        self.assertGreater(self.rate("processes", 1000, 1100), self.least_rate)

    def test_the_summary_compares_samples_with_user_time(self):
        done = self.record(SOFTWARE, "-F", 2000, loads(), "threads", 2)
        seconds, rate = map(float, re.findall(r"([\d.]+) s of user time, so that is (\d+) samples", done.stderr)[0])
        self.assertAlmostEqual(seconds, int(done.stdout) / 1000, delta=0.05)
        self.assertAlmostEqual(rate * seconds, sum(self.leaves().values()), delta=rate / 50)
        self.assertAlmostEqual(rate, 2000, delta=600)

    def test_processes_that_end_before_their_first_tick_are_reported(self):
        said = self.record(SOFTWARE, "-F", 60, loads(), "processes", 2000, 1200).stderr
        self.assertRegex(said, r"ticks came for only \d+% .*\n.*ended before their first tick, which takes 1.8 ms")

    def test_a_smaller_budget_means_fewer_interruptions(self):
        moments = []
        for overhead in (2, 30):
            self.record(SOFTWARE, f"--overhead={overhead}", loads(), "threads", 1)
            moments.append(len(set(self.script("time", "--ns").split())))
        self.assertGreater(moments[0], 0)
        self.assertGreater(moments[1], 2 * moments[0])
        for words, part in [(["--overhead=0"], "needs a percentage"), (["--overhead=101"], "needs a percentage"),
                            (["--overhead=2", "--sampler=hardware"], "has no --overhead")]:
            self.assert_refused(["record", *words, "true"], part)

    def test_a_recording_needs_its_size_on_the_disk_only_once(self):
        """The file that is written during the recording is the one that gets the name."""
        self.record(*FAST, "sh", "-c", "stat -L -c %i /proc/$PPID/fd/* >open 2>/dev/null; true")
        self.assertIn(run("stat", "-c", "%i", self.folder / "perf.data").stdout.strip(),
                      (self.folder / "open").read_text().split())


class Agent(Complete, AgentAlone, RecordingCase):
    unreadable = r"went unsampled.*\n.*DUMPABLE"
    stale_share = 0

    def test_branches_that_depend_on_vector_registers(self):
        self.record(*FAST, loads(), "floats", 20000000)
        self.assertGreater(self.leaves()["floats"], 100)
        self.assertEqual(self.totals(loads()).get("late", 0), 0)
