"""The software sampler makes no system call for the program, sends it no signal, and costs it no error or byte."""
from recording import FAST, AgentAlone, RecordingCase, public
from support import TESTS, build


def hazards():
    return public(build("gcc -O1 -g -pthread", TESTS / "fixtures/record/hazards.c", "hazards"))


class Harmless:
    """What holds for both mechanisms. Floats make the better one stop threads with ptrace too."""

    def outputs(self, mode, *options):
        for kind in ([], ["floats"]):
            with self.subTest(kind):
                yield self.record(*FAST, *options, "--", hazards(), mode, *kind).stdout
                self.assert_sampled("compute")

    def test_a_write_to_a_peer_that_has_closed_raises_no_signal(self):
        self.assertEqual(set(self.outputs("closed_peer")), {"survived\n"})

    def test_a_reset_connection_is_not_taken_for_a_clean_end(self):
        self.assertEqual(set(self.outputs("reset")), {"0 resets looked like a clean end\n"})


class Ticks(Harmless, RecordingCase):
    def test_a_seccomp_filter_sees_no_foreign_call_and_no_write_is_short(self):
        self.assertEqual(set(self.outputs("confined")), {"survived\n0 short writes\n"})

    def test_a_recording_that_ends_during_a_write_leaves_it_whole(self):
        said = self.record(*FAST, "--duration=0.4", hazards(), "long_write")
        self.assertEqual(said.stdout, f"wrote {8 << 20} bytes\n")

    def test_ignored_signals_interrupt_no_other_thread(self):
        self.assertEqual(self.record(*FAST, hazards(), "ignored_signals").stdout, "0 calls were interrupted\n")
        self.assert_sampled("compute")

    def test_the_opening_line_names_the_mechanism(self):
        said = self.record(*FAST, "true").stderr
        self.assertEqual(said.splitlines()[0], "profgen: sampling in software: using the kernel's ticks")


class Timer(Harmless, AgentAlone, RecordingCase):
    def test_a_seccomp_filter_sees_no_foreign_call(self):
        self.assertEqual({output.split()[0] for output in self.outputs("confined")}, {"survived"})

    def test_the_opening_line_warns_of_short_transfers_and_names_the_remedy(self):
        for sampler in ("software", "auto"):
            line = self.record(f"--sampler={sampler}", "true").stderr.splitlines()[0]
            self.assertRegex(line, "^profgen: sampling in software: .*fallback.* read or write short.* seccomp filter")
