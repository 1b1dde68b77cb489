"""The ways in which people record: several processes, a delay, a load command, daemons, and signals from scripts."""
import os
import signal
from pathlib import Path

from recording import FAST, RecordingCase, public, wait_for
from support import PROFGEN, TESTS, build, profgen


def phases():
    return public(build("clang-22 -O1 -g", TESTS / "fixtures/phases.c", "phases"))


def ignoring(*numbers):
    return lambda: [signal.signal(number, signal.SIG_IGN) for number in numbers]


class Ways(RecordingCase):
    def server(self):
        return self.serve(phases(), "handle:15", "until_input")

    def sampled_pids(self):
        return {int(pid) for pid in self.script("pid").split()}

    def test_p_repeats_and_takes_lists(self):
        a, b, c = (self.server().pid for _ in range(3))
        for words in (["-p", a, "-p", b, "-p", a], ["-p", f"{a},{b}"], [f"--pid={a}\n{b} "]):
            with self.subTest(words):
                self.record(*FAST, *words, "--duration=0.5")
                self.assertEqual(self.sampled_pids(), {a, b})
        self.assertIn("no process 99999999", self.record("-p", f"{c},99999999", status=1).stderr)
        self.assertIn("with commas", self.record("-p", a, b, status=1).stderr)
        self.assertIn("needs process ids", self.record("-p", ",", status=1).stderr)

    def test_the_recording_lasts_until_the_last_process_ends(self):
        short, long = self.start(phases(), "serve:0.2"), self.start(phases(), "sleep:1", "serve:0.3")
        self.record(*FAST, "-p", f"{short.pid},{long.pid}")
        self.assertEqual(long.poll(), 0)
        self.assertIn(long.pid, self.sampled_pids())

    def test_a_delay_skips_the_warm_up(self):
        self.record(*FAST, "--delay=1", phases(), "warm_up:0.3", "sleep:1.2", "serve:0.2")
        self.assert_sampled("serve")
        self.assertNotIn("warm_up", self.leaves())

    def test_the_duration_counts_from_the_end_of_the_delay(self):
        self.record(*FAST, "--delay=0.6", "--duration=0.5", "-p", self.server().pid)
        self.assert_sampled("serve")

    def test_a_command_that_ends_within_the_delay(self):
        said = self.record(*FAST, "--delay=500", phases(), "serve:0.1").stderr
        self.assertIn("before its delay of 500 s was over\n  shorten --delay, which counts seconds", said)
        self.assertIn("wrote 0 samples", said)

    def test_an_idle_process_is_named_as_the_cause_of_an_empty_recording(self):
        idle = self.serve(phases(), "handle:15", "sleep:60")
        wait_for(lambda: "State:\tS" in Path(f"/proc/{idle.pid}/status").read_text())
        for words, status in [([], 0), (["--until-stable"], 0), (["--profile=app.prof"], 1)]:
            with self.subTest(words):
                said = self.record(*FAST, *words, "--duration=0.2", "-p", idle.pid, status=status).stderr
                self.assertIn("used almost no CPU time", said)
                self.assertEqual("no profile is written, since the recording has no samples" in said, bool(status))
                self.assertNotRegex(said, "raise -F|convert it")

    def test_a_load_command_times_the_recording_and_is_not_sampled(self):
        server = self.server()
        self.record(*FAST, "-p", server.pid, "--", "sh", "-c", f"{phases()} warm_up:0.5; exit 3", status=3)
        self.assertEqual(self.sampled_pids(), {server.pid})
        self.assertIsNone(server.poll())

    def test_the_end_of_the_processes_is_named_as_the_end_of_the_recording(self):
        server = self.start(phases(), "until_input")
        recorder = self.start(*self.recorder(), "-p", server.pid)
        recorder.stderr.readline()
        server.stdin.close()
        self.assertRegex(recorder.stderr.read(), "ended because its processes did\n.*profgen watch")

    def test_a_process_that_ends_before_its_load(self):
        server = self.server()
        said = self.record(*FAST, "-p", server.pid, "--", "sh", "-c", f"kill {server.pid}; sleep 1.5; touch end").stderr
        self.assertIn("the recorded processes ended before", said)
        self.assertTrue((self.folder / "end").exists())

    def test_the_user_is_told_how_to_attach_to_a_daemon(self):
        said = self.record(*FAST, phases(), "daemon", "sleep:20").stderr
        wait_for(lambda: (self.folder / "pid").exists() and (self.folder / "pid").read_text())
        pid = int((self.folder / "pid").read_text())
        os.kill(pid, signal.SIGKILL)
        self.assertRegex(said, f"left process {pid} running")
        self.assertIn("profgen record -p PID", said)

    def test_with_a_duration_a_daemon_is_followed_to_its_end(self):
        said = self.record(*FAST, "--duration=100", phases(), "daemon", "sleep:0.2", "serve:0.3").stderr
        self.assert_sampled("serve")
        self.assertNotIn("background", said)

    def test_a_child_that_profgen_inherited_is_no_daemon(self):
        script = f"sleep 3 >&- 2>&- & exec {public(PROFGEN)} record {' '.join(FAST)} true"
        self.assertNotIn("background", self.as_user("sh", "-c", script).stderr)

    def test_the_profile_appears_when_the_duration_is_over(self):
        recorder = self.serve(public(PROFGEN), "record", *FAST, "--duration=0.5", "--profile=app.prof", phases(),
                              "handle:15", "until_input")
        wait_for((self.folder / "app.prof").exists)
        self.assertIn("serve", profgen("show", self.folder / "app.prof").stdout)
        self.assertIsNone(recorder.poll())
        recorder.terminate()
        self.assertEqual(recorder.wait(60), 42)

    def test_a_conversion_that_waits_can_be_ended(self):
        os.mkfifo(self.folder / "unread", 0o666)
        (self.folder / "unread").chmod(0o666)
        recorder = self.start(public(PROFGEN), "record", *FAST, "--profile=unread", phases(), "serve:0.1")
        wait_for((self.folder / "perf.data").exists)
        wait_for(lambda: recorder.terminate() or recorder.poll() is not None)
        self.assertEqual(recorder.returncode, -signal.SIGTERM)

    def test_quiet(self):
        for words in ([], ["--profile=app.prof"]):
            self.assertEqual(self.record("--quiet", *words, phases(), "serve:0.1").stderr, "")

    def test_until_stable_ends_the_recording_of_a_steady_server(self):
        server = self.server()
        said = self.record(*FAST, "--until-stable", "--profile=app.prof", "--strict", "-p", server.pid).stderr
        self.assertRegex(said, r"the recording is stable: .* agree to (9\d|100)%")
        self.assertIsNone(server.poll())

    def test_until_stable_says_when_the_program_ends_first(self):
        self.assertIn("the recording ended before", self.record("--until-stable", phases(), "serve:0.02").stderr)

    def test_a_signal_that_profgen_ignores_reaches_the_handler_of_the_command(self):
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGWINCH):
            with self.subTest(number):
                recorder = self.serve(public(PROFGEN), "record", *FAST, phases(), f"handle:{number:d}", "sleep:60",
                                      preexec_fn=ignoring(number))
                recorder.send_signal(number)
                self.assertEqual(recorder.wait(30), 42)

    def test_of_the_ignored_signals_only_sigint_ends_an_attachment(self):
        recorder = self.start(public(PROFGEN), "record", "-p", self.server().pid,
                              preexec_fn=ignoring(signal.SIGINT, signal.SIGHUP))
        status = Path(f"/proc/{recorder.pid}/status")
        wait_for(lambda: "SigBlk:\t0000000000000000" not in status.read_text())
        recorder.send_signal(signal.SIGHUP)
        self.as_user("sleep", "0.3")
        self.assertIsNone(recorder.poll())
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(60), 0)
        self.assertTrue((self.folder / "perf.data").exists())
