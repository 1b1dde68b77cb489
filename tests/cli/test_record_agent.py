"""The agent changes no result. It samples on where that is safe, and otherwise stands down and is reported."""
import re
import signal
import stat
import struct
from pathlib import Path

from recording import AgentAlone, RecordingCase, forbidding, linked, public, subject, wait_for
from support import TESTS, build, need, run, skip

SOURCE = TESTS / "fixtures/record/guarded.c"
BYPASSING = TESTS / "fixtures/record/bypassing.c"
RATE = ("--sampler=software", "-F", "4000")
UNSAMPLED = "went unsampled"
PRINTS_ENVIRONMENT = "#include <stdio.h>\nint main(int c, char **v, char **e) { while (*e) puts(*e++); }"


def guarded(flags="", name="guarded", compiler="gcc"):
    return public(build(f"{compiler} -O1 -g -pthread -Wl,-z,now {flags}", SOURCE, name))


class Unchanged(RecordingCase):
    def same_result(self, *command, **options):
        """Returns what profgen said."""
        alone = self.as_user(*command, **options)
        recorded = self.record(*RATE, "--", *command, **options)
        self.assertEqual(recorded.stdout, alone.stdout)
        self.assertEqual(re.sub(r"(?m)^profgen: .*\n(  .*\n)*", "", recorded.stderr), alone.stderr)
        return recorded.stderr


class Hazards:
    """What holds whether or not the kernel's ticks are there too."""

    def program(self):
        return guarded()

    def assert_samples_on(self, mode, *words, functions=("after",)):
        self.assertNotIn(UNSAMPLED, self.same_result(self.program(), mode, *words))
        self.assert_sampled(*functions)

    def assert_stands_down(self, reason, mode, *words):
        self.assert_named(self.same_result(self.program(), mode, *words), self.program().name, reason)

    def test_a_filter_that_forbids_the_agents_calls(self):
        for mode in "tight_filter", "strict_mode", "filter_for_all_threads", "filter_against_timers":
            with self.subTest(mode):
                self.assert_stands_down("seccomp", mode)

    def test_a_filter_that_allows_them(self):
        self.assert_samples_on("mild_filter")
        self.assertEqual(len(set(self.script("pid").split())), 2)

    def test_a_filter_that_forbids_only_what_an_exec_needs(self):
        self.assert_stands_down("seccomp", "filter_against_segments")
        self.assert_sampled("after")

    def test_a_tiny_signal_stack_and_a_tiny_coroutine(self):
        self.assert_samples_on("small_stacks", functions=("before", "after"))

    def test_a_handler_runs_on_the_programs_signal_stack(self):
        self.assert_samples_on("overflows", 65536, functions=("before", "after"))
        self.assert_stands_down("stack", "overflows", 16384)

    def test_a_collectors_signals_arrive_on_the_threads_stack_and_in_order(self):
        self.assert_samples_on("collects", functions=("before",))

    def test_a_signal_for_the_process_goes_to_the_same_thread(self):
        self.assert_samples_on("alarms", functions=("before",))

    def test_handlers_read_back_as_set_and_every_signal_may_be_reset_and_blocked(self):
        self.assert_samples_on("reads_actions")

    def test_signal_33_taken_or_blocked_behind_the_back_of_the_c_library(self):
        for mode in "takes_signal_33", "blocks_signal_33":
            with self.subTest(mode):
                self.assert_stands_down("signal 33", mode)

    def test_setuid_among_busy_threads(self):
        self.assert_samples_on("changes_ids", functions=("before", "after"))

    def test_cancelled_threads_and_c11_threads(self):
        self.assert_samples_on("ends_threads")

    def test_a_tracer_sees_no_tick(self):
        for mode in "traces", "traces_after_vfork":
            self.assert_stands_down("traced", mode)

    def test_every_way_to_start_a_program_with_another_environment_and_closed_descriptors(self):
        for way in "system popen posix_spawn posix_spawnp vfork execvp execle fexecve syscall".split():
            with self.subTest(way):
                self.assert_samples_on("starts", way)

    def test_the_environment_is_as_it_was(self):
        for environment in {}, {"LD_PRELOAD": "libm.so.6", "Z": ""}:
            recorded = self.record(*RATE, "env", "-i", *(f"{name}={value}" for name, value in environment.items()),
                                   self.program(), "describes")
            self.assertEqual(recorded.stdout, self.as_user(self.program(), "describes", env=environment).stdout)
            self.assert_sampled("after")


class Alone(Hazards, AgentAlone, Unchanged):
    def as_user(self, *words, **options):
        """The unrecorded runs get the recorder's filter too."""
        return super().as_user(*forbidding("perf_event_open"), *words, **options)

    def assert_named(self, said, name, reason):
        self.assertRegex(said, rf"{UNSAMPLED}.*\n(  .*\n)*  (.*, )?{name}\b.*: .*{reason}")

    def test_a_filter_that_forbids_the_agents_calls(self):
        super().test_a_filter_that_forbids_the_agents_calls()
        self.assertNotIn("after", self.leaves())

    def test_a_process_that_cannot_be_read(self):
        self.assert_stands_down("PR_SET_DUMPABLE", "hides")
        self.assert_sampled("before")


class Linked(Alone):
    def program(self):
        return linked("gcc -static", SOURCE)

    def test_other_linkers_and_kinds_of_program(self):
        need("ld.lld-22")
        for compiler in "gcc -static-pie", "clang-22 -static -flto -fuse-ld=lld -Wno-unused-command-line-argument":
            with self.subTest(compiler):
                self.same_result(linked(compiler, SOURCE), "starts", "vfork")
                self.assert_sampled("after")

    def test_a_dynamic_program_gets_no_agent(self):
        self.assertIn("__wrap_", run("nm", linked("gcc -static", SOURCE)).stdout)
        self.assertNotIn("__wrap_", run("nm", linked("gcc", SOURCE)).stdout)

    def test_musl(self):
        need("musl-gcc")
        self.assert_named(self.same_result(linked("musl-gcc -static", self.write("musl.c", PRINTS_ENVIRONMENT))),
                          "linked", "another C library")


class WithTicks(Hazards, Unchanged):
    def assert_named(self, said, name, reason):
        self.assertNotIn(UNSAMPLED, said)

    def test_the_ticks_take_over_where_the_agent_stands_down(self):
        self.assertRegex(self.record(*RATE, self.program(), "takes_signal_33").stderr, "registers that a tick lacks")


class PastTheWrappers(AgentAlone, Unchanged):
    def assert_survives(self, reason, program, *words):
        self.assertRegex(self.same_result(program, *words), rf"{UNSAMPLED}.*\n  {program.name}: .*{reason}")

    def test_system_call_instructions_of_the_programs_own(self):
        for flags in ("gcc -O2 -DWAY=inline_seccomp", "clang-22 -O2 -DWAY=inline_prctl", "gcc -O0 -DWAY=own_function",
                      "clang-22 -O2 -DWAY=own_function", "gcc -O2 -DWAY=inline_signal_stack"):
            with self.subTest(flags):
                self.assert_survives("without the C library", public(build(flags, BYPASSING)))

    def test_in_a_static_program(self):
        for way in "inline_prctl", "own_function":
            with self.subTest(way):
                self.assert_survives("without the C library", linked(f"gcc -static -DWAY={way}", BYPASSING))

    def test_a_lookup_in_the_c_library_itself(self):
        self.assert_survives("seccomp filter", public(build("gcc -O2 -DWAY=lookup", BYPASSING)))

    def test_the_constructor_of_a_library_that_is_loaded_later(self):
        for way, words, reason in (("inline_seccomp", [], "without the C library"),
                                   ("plain_call", ["deep"], "seccomp filter"),
                                   ("plain_call", ["namespace"], "without the C library")):
            with self.subTest(way, words=words):
                library = public(build(f"gcc -O2 -shared -fPIC -DLIBRARY -DWAY={way}", BYPASSING))
                self.assert_survives(reason, public(build("gcc -O2", BYPASSING)), library, *words)
                self.assert_sampled("work")

    def test_other_system_calls_cost_no_samples(self):
        program = public(build("gcc -O2 -DWAY=harmless -Wl,--no-as-needed -lgomp -lstdc++", BYPASSING))
        self.assertNotIn(UNSAMPLED, self.same_result(program))
        self.assert_sampled("work")


class OtherPrograms(AgentAlone, Unchanged):
    def assert_left_alone(self, program, reason, *words):
        for command in [program, *words], ["sh", "-c", '"$@"; echo $?', "sh", program, *words]:
            self.assertRegex(self.same_result(*command), rf"{UNSAMPLED}.*\n  {program.name}: .*{reason}")

    def test_sanitizers(self):
        for compiler in "gcc", "clang-22":
            for sanitizer in "address", "thread", "leak":
                with self.subTest(compiler, sanitizer=sanitizer):
                    program = guarded(f"-fsanitize={sanitizer} -DSHORTER=10", sanitizer, compiler)
                    self.assert_left_alone(program, "sanitizer", "describes")

    def test_musl(self):
        need("musl-gcc")
        self.assert_left_alone(public(build("musl-gcc", self.write("musl.c", PRINTS_ENVIRONMENT), "musl")),
                               "another C library")

    def test_a_static_child(self):
        program = guarded("-static", "static")
        said = self.same_result("sh", "-c", f"{program} describes; {program} works")
        self.assertRegex(said, rf"{UNSAMPLED}.*\n  static \(2 times\): statically linked")

    def test_a_set_user_id_program(self):
        program = guarded("", "privileged")
        program.chmod(0o4755)
        # The filter that refuses perf events also cancels set-user-ID, and with it the removal of unsafe variables.
        said = self.same_result("env", program, "describes", env={"PATH": "/usr/bin:/bin"})
        self.assertRegex(said, "privileged: set-user-ID")

    def test_a_script_is_judged_by_its_interpreter(self):
        for interpreter, is_sampled in (guarded(), True), (guarded("-static", "static"), False):
            self.write("script", f"#! {interpreter} describes\n").chmod(0o755)
            self.assertEqual(UNSAMPLED not in self.same_result("env", "./script"), is_sampled)

    def test_ldd_lists_no_agent(self):
        self.assertNotIn("agent", self.record(*RATE, "ldd", guarded()).stdout)

    def unshare(self, *words):
        if self.as_user("unshare", "-Urpfmi", "--mount-proc", "true", status=None).returncode:
            skip("needs user namespaces")
        return ["unshare", "-Ur", *words]

    def test_a_pid_namespace(self):
        self.assertNotIn(UNSAMPLED, self.same_result(*self.unshare("-pf", "--mount-proc"), guarded(), "describes"))
        self.assert_sampled("after")

    def test_namespaces_that_hide_the_agents_file_or_its_memory(self):
        hidden = "for d in /tmp /var/tmp /dev/shm; do mount -t tmpfs none $d; done; env | sort"
        for command in [*self.unshare("-m"), "sh", "-c", hidden], [*self.unshare("-i"), "env"]:
            self.assertRegex(self.same_result(*command), "env.*: .*namespace")

    def test_a_foreign_proc_is_named_before_the_command_runs(self):
        done = self.as_user(*self.unshare("-pf"), *self.recorder(), "echo", "ran", status=1)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, "/proc .* another pid namespace.*\n.*--mount-proc")


class Endings(AgentAlone, RecordingCase):
    """The program goes on starting others whatever becomes of the recorder."""

    LOOP = "echo ready; until [ -e stop ]; do {0} plain >/dev/null || echo failed; /bin/true; /bin/true; done; env"

    def loop(self, *options):
        return self.serve(*self.recorder(), *RATE, "--quiet", *options, "sh", "-c", self.LOOP.format(subject()))

    def assert_ends_well(self, recorder):
        self.as_user("sleep", "0.3")
        self.write("stop", "")
        output, errors = recorder.communicate(timeout=60)
        self.assertNotRegex(output, "failed|LD_PRELOAD|PROFGEN_AGENT")
        self.assertIn("PWD=", output)
        self.assertEqual(errors, "")
        (self.folder / "stop").unlink()

    def test_a_recorder_that_is_killed(self):
        for _ in range(3):
            recorder = self.loop()
            self.wait_for_samples(recorder)
            recorder.kill()
            self.assert_ends_well(recorder)

    def test_a_recorder_that_is_stopped_holds_nothing_up(self):
        recorder = self.serve(*self.recorder(), *RATE, "sh", "-c", f"echo ready; read a; {subject()} plain")
        recorder.send_signal(signal.SIGSTOP)
        print(file=recorder.stdin, flush=True)
        self.assertRegex(recorder.stdout.readline(), r"\d+")
        recorder.send_signal(signal.SIGCONT)
        self.assertEqual(recorder.wait(60), 0)

    def test_the_timers_end_with_the_duration(self):
        recorder = self.serve(*self.recorder(), *RATE, "--duration=0.3", subject(), "serves")
        [pid] = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        wait_for((self.folder / "perf.data").exists)
        wait_for(lambda: not Path(f"/proc/{pid}/timers").read_text())
        self.assertEqual(recorder.communicate(timeout=60)[0], "unharmed after 0\n")
        self.assert_sampled("spin_first")

    def test_a_daemon_that_outlives_the_recording(self):
        self.assert_ends_well(self.serve(*self.recorder(), *RATE, "--quiet", "sh", "-c",
                                         f"({self.LOOP.format(subject())}) &"))

    def test_a_delay(self):
        self.record(*RATE, "--delay=1", "sh", "-c", f"{subject()} plain; sleep 1.2; {guarded()} works")
        self.assert_sampled("after")


class Choice(RecordingCase):
    def test_vector_code_gets_its_share_from_the_agent_and_is_reported_under_the_ticks(self):
        lacking = "needs registers that a tick lacks"
        self.assertNotIn(lacking, self.record(*RATE, guarded(), "works", 3).stderr)
        self.assertGreater(self.leaves()["after"], 300)
        said = self.record(*RATE, guarded("-static", "static"), "works", 3).stderr
        self.assertRegex(said, rf"using the kernel's ticks\n(.*\n)*.*\d\d% of the ticks .*{lacking}")

    def test_no_thread_is_sampled_twice_and_a_static_child_is_sampled(self):
        dynamic, static = subject(), subject("-static", "static")
        self.record(*RATE, "sh", "-c", f"for i in 1 2 3 4 5; do {dynamic} plain; {static} plain; done")
        weights = {str(dynamic): 0, str(static): 0}
        for period, _, binary in map(str.split, self.script("period,ip,dso", "-G").splitlines()):
            weights[binary.strip("()")] = weights.get(binary.strip("()"), 0) + int(period)
        self.assertAlmostEqual(weights[str(dynamic)] / weights[str(static)], 1, delta=0.45)

    def test_an_inherited_filter_against_the_agent_leaves_the_ticks(self):
        done = self.as_user(*forbidding("timer_create"), *self.recorder(), *RATE, subject(), "plain")
        self.assertIn("using the kernel's ticks\n", done.stderr)
        self.assert_sampled("spin_first")

    def test_with_neither_mechanism_the_command_does_not_start(self):
        without = forbidding("perf_event_open")
        for words, remedy in [([*without, *self.recorder(), guarded("-static", "static"), "describes"], "--link-agent"),
                              ([*without, *forbidding("timer_create"), *self.recorder(), "echo", "ran"], "timers"),
                              ([*without, *self.recorder(), "-p", self.serve(subject(), "serves").pid, "echo", "ran"],
                               "profgen record -- COMMAND")]:
            with self.subTest(remedy):
                done = self.as_user(*words, status=1)
                self.assertEqual(done.stdout, "")
                self.assertIn(remedy, done.stderr)
                self.assertIn("--cap-add=PERFMON", done.stderr)
                self.assertFalse((self.folder / "perf.data").exists())

    def test_damaged_input(self):
        allow = struct.pack("<HBBI", 6, 0, 0, 0x7fff0000)
        self.replay("agent_fuzz", [guarded().read_bytes(), b"#! /bin/sh -e\n", b"1,2,3,4,5,6,7,/tmp/agent.so",
                                   8 * struct.pack("<HBBIHBBI", 0x20, 0, 0, 16, 0x15, 0, 1, 7) + 2 * allow], 30)

    def test_a_recording_is_private_even_if_the_old_one_was_not(self):
        for _ in range(2):
            self.record(*RATE, "true", umask=0)
            self.assertEqual(stat.S_IMODE((self.folder / "perf.data").stat().st_mode), 0o600)
            (self.folder / "perf.data").chmod(0o644)
