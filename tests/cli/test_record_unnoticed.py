"""The program cannot tell that the software sampler records it, with either mechanism."""
import os
import signal
from pathlib import Path

from recording import (AS_USER, FAST, NOBODY, SUBJECT, AgentAlone, RecordingCase, TicksAlone, forbidding, linked,
                       subject, wait_for)
from support import run


class Launched(RecordingCase):
    def static_subject(self):
        return subject("-static", "static")

    def assert_unnoticed(self, *command, status=0, **options):
        alone = self.as_user(*command, status=status, **options)
        recorded = self.record(*FAST, "-g", "--", *command, status=None, **options)
        self.assertEqual((recorded.stdout, recorded.returncode), (alone.stdout, status), recorded.stderr)

    def test_threads_that_block_signals_or_outlive_the_first(self):
        self.assert_unnoticed(subject(), "threads")
        self.assert_sampled("spin_first", "spin_second", "spin_third")

    def test_children_and_orphans(self):
        self.assert_unnoticed(subject(), "forks")
        self.assert_sampled("spin_first", "spin_second", "spin_third")

    def test_exec_from_a_second_thread_into_a_static_program(self):
        static = self.static_subject()
        self.assert_unnoticed(subject(), "execs", static, "plain")
        self.assert_sampled(f"spin_second ({subject()})", f"spin_first ({static})", fields="ip,sym,dso")

    def test_exec_while_other_threads_are_attached(self):
        self.assert_unnoticed(subject(), "relays", "x" * 150)
        self.assert_sampled("spin_first")

    def test_a_library_that_replaces_another(self):
        first, second = (subject("-shared -fPIC", name) for name in ("first.so", "second.so"))
        self.assert_unnoticed(subject(), "libraries", first, second)
        self.assert_sampled(f"spin_second ({first})", f"spin_third ({second})", fields="ip,sym,dso")

    def test_blocking_calls_are_not_interrupted(self):
        self.assert_unnoticed(subject(), "blocks")
        self.assert_sampled("spin_first")

    def test_transfers_are_not_cut_short(self):
        self.assert_unnoticed(subject(), "transfers")
        self.assert_sampled("spin_first")

    def test_its_own_sigprof_and_sigtrap_handlers(self):
        self.assert_unnoticed(subject(), "handlers")
        self.assert_sampled("spin_first")

    def test_stopping_and_continuing_a_child(self):
        self.assert_unnoticed(subject(), "job_control")
        self.assert_sampled("spin_second")

    def test_input_environment_descriptors_and_signal_settings(self):
        def unusual():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGSEGV])
            for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE, signal.SIGILL):
                signal.signal(number, signal.SIG_IGN)
        for prepare in (None, unusual):
            self.assert_unnoticed(subject(), "inheritance", status=42, input="x", preexec_fn=prepare)

    def test_death_by_a_signal(self):
        self.assert_unnoticed(subject(), "crashes", status=-signal.SIGSEGV)
        self.assert_sampled("spin_first")

    def test_ctrl_c_ends_the_program_and_leaves_a_valid_file(self):
        for send in (os.killpg, os.kill):
            recorder = self.serve(*self.recorder(), *FAST, subject(), "serves", start_new_session=True,
                                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            self.wait_for_samples(recorder)
            send(recorder.pid, signal.SIGINT)
            self.assertEqual(recorder.wait(60), -signal.SIGINT)
            self.assert_sampled("spin_first")
            (self.folder / "perf.data").unlink()


class LaunchedWithTicks(TicksAlone, Launched):
    pass


class LaunchedWithAgent(AgentAlone, Launched):
    def static_subject(self):
        return linked("gcc -static", SUBJECT)


class Attached(RecordingCase):
    def attach(self, server):
        recorder = self.start(*self.recorder(), *FAST, "-p", server.pid, process_group=0,
                              preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (1, 2, 3, signal.SIGTSTP)])
        self.wait_for_samples(recorder)
        return recorder

    def assert_unharmed(self, server):
        self.assertEqual(server.communicate(timeout=60)[0], "unharmed after 0\n")
        self.assertEqual(server.returncode, 0)

    def test_any_signal_detaches_and_leaves_a_valid_file(self):
        server = self.serve(subject(), "serves")
        for name in "INT TERM HUP QUIT USR1 PIPE ALRM ABRT SEGV RTMAX".split():
            with self.subTest(name):
                recorder = self.attach(server)
                recorder.send_signal(getattr(signal, f"SIG{name}"))
                self.assertEqual(recorder.wait(60), 0)
                self.assert_sampled("spin_first")
                (self.folder / "perf.data").unlink()
        self.assert_unharmed(server)

    def test_a_recorder_that_is_killed_outright_does_no_harm(self):
        server = self.serve(subject(), "serves")
        for _ in range(20):
            recorder = self.attach(server)
            recorder.kill()
            recorder.wait()
        self.assert_unharmed(server)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_recording_ends_with_the_process(self):
        server = self.serve(subject(), "serves")
        recorder = self.attach(server)
        self.assert_unharmed(server)
        self.assertEqual(recorder.wait(60), 0)
        self.assert_sampled("spin_first")

    def test_a_suspended_recorder_holds_nothing(self):
        server = self.serve(subject(), "serves")
        recorder = self.attach(server)
        recorder.send_signal(signal.SIGTSTP)
        wait_for(lambda: ") T " in Path(f"/proc/{recorder.pid}/stat").read_text())
        self.assert_unharmed(server)
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(60), 0)

    def test_duration(self):
        server = self.serve(subject(), "serves")
        self.record(*FAST, "-p", server.pid, "--duration=0.3")
        self.assert_sampled("spin_first")
        self.assert_unharmed(server)

    def test_a_process_that_is_not_dumpable_is_refused_with_the_setting(self):
        server = self.serve(subject(), "hides")
        self.assertRegex(self.record("-p", server.pid, status=1).stderr, "PR_SET_DUMPABLE|ptrace_scope|seccomp")
        self.assert_unharmed(server)

    def test_another_user_or_group_is_named(self):
        if not AS_USER:
            self.skipTest("only root can start processes of several users")
        server = self.serve(subject(), "serves")
        for identity, cause in [(["--reuid=1", "--regid=1"], f"belongs to user {NOBODY}"),
                                (["--bounding-set=-sys_ptrace", "--inh-caps=-all", "--regid=0"], "belongs to user"),
                                ([f"--reuid={NOBODY}", "--regid=1"], f"runs with group {NOBODY}")]:
            with self.subTest(identity):
                done = run("setpriv", *identity, "--clear-groups", *self.recorder(), "--sampler=software",
                           "--duration=1", "-p", server.pid, cwd=self.folder, status=1)
                self.assertIn(cause, done.stderr)
        self.assert_unharmed(server)

    def test_a_seccomp_filter_is_named_before_the_command_runs(self):
        done = self.as_user(*forbidding("process_vm_readv"), *self.recorder(), "--sampler=software", subject(), "plain",
                            status=1)
        self.assertIn("seccomp", done.stderr)
        self.assertEqual(done.stdout, "")
