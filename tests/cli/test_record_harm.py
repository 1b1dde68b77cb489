"""The software sampler costs the program no error and no byte, with either mechanism."""
from recording import FAST, AgentAlone, RecordingCase, TicksAlone, public
from support import TESTS, build


def hazards(flags=""):
    return public(build(f"gcc -O1 -g -pthread {flags}", TESTS / "fixtures/record/hazards.c", "hazards"))


class Harmless:
    """Floats need registers that only the agent has."""

    def outputs(self, mode, *options):
        for kind in ([], ["floats"]):
            with self.subTest(kind):
                yield self.record(*FAST, *options, "--", hazards(), mode, *kind).stdout
                if not kind or isinstance(self, AgentAlone):
                    self.assert_sampled("compute")

    def test_a_write_to_a_peer_that_has_closed_raises_no_signal(self):
        self.assertEqual(set(self.outputs("closed_peer")), {"survived\n"})

    def test_a_reset_connection_is_not_taken_for_a_clean_end(self):
        self.assertEqual(set(self.outputs("reset")), {"0 resets looked like a clean end\n"})

    def test_a_seccomp_filter_sees_no_foreign_call_and_no_write_is_short(self):
        self.assertEqual(set(self.outputs("confined")), {"survived\n0 short writes\n"})

    def test_a_recording_that_ends_during_a_write_leaves_it_whole(self):
        said = self.record(*FAST, "--duration=0.4", hazards(), "long_write")
        self.assertEqual(said.stdout, f"wrote {8 << 20} bytes\n")

    def test_ignored_signals_interrupt_no_other_thread(self):
        self.assertEqual(set(self.outputs("ignored_signals")), {"0 calls were interrupted\n"})

    def test_a_read_that_any_pending_signal_would_cut_short(self):
        self.record(*FAST, "dd", "if=/dev/urandom", "of=out", "bs=1M", "count=32")
        self.assertEqual((self.folder / "out").stat().st_size, 32 << 20)

    def test_a_leak_check_can_trace_every_thread(self):
        said = self.record(*FAST, hazards("-fsanitize=leak"), "leak_checks", "floats")
        self.assertEqual(said.stdout, "0 false reports\n")

    def test_the_opening_line_names_the_mechanism(self):
        self.assertRegex(self.record(*FAST, "true").stderr.splitlines()[0],
                         f"^profgen: sampling in software: using {self.mechanism}")


class Ticks(Harmless, TicksAlone, RecordingCase):
    mechanism = "the kernel's ticks$"


class Agent(Harmless, AgentAlone, RecordingCase):
    mechanism = "an agent in the program alone, since perf_event_open fails"
