"""`profgen compare`. Its statistics are tested on simulated timings, in tests/unit/compare."""
import json
import os
import select
import signal
import subprocess

from support import PROFGEN, Case, profgen

SUITE = "live"
QUICK = "--budget=0.5"


class Compare(Case):
    def compare(self, before, after, *options, status=0):
        return profgen("compare", f"--before={before}", f"--after={after}", *options, status=status, cwd=self.folder)

    def test_a_large_difference_is_found_in_either_direction(self):
        for commands, verdict in (("sleep 0.15", "true"), "faster"), (("true", "sleep 0.15"), "slower"):
            result = json.loads(self.compare(*commands, "--json", "--budget=2.5").stdout)
            self.assertEqual(result["verdict"], verdict)
            self.assertTrue(result["low"] < result["speedup"] < result["high"])
            self.assertGreaterEqual(max(result["before_seconds"], result["after_seconds"]), 0.15)
            self.assertFalse(result["output_differs"])

    def test_min_needs_the_gain_to_be_shown(self):
        done = self.compare("sleep 0.15", "true", "--budget=2.5", "--min=1.5")
        self.assertRegex(done.stdout, r"^Speed-up: \d+\.\d+x \(95% confidence interval \d+\.\d+x to \d+\.\d+x\)\n")
        done = self.compare("true", "true", QUICK, "--min=1.5", "--confidence=99.9999", status=2)
        self.assertIn("no measurable difference", done.stdout)
        self.assertIn("--min=1.5 is not shown", done.stderr)

    def test_the_commands_take_turns_in_balanced_pairs(self):
        result = json.loads(self.compare("printf b >>log", "printf a >>log", "--json", "--precision=1e6").stdout)
        log = (self.folder / "log").read_text()
        self.assertTrue(result["narrow"])
        self.assertRegex(log, r"^ba(abba|baab){6}$")
        self.assertEqual(result["pairs"], 12)

    def test_the_budget_ends_a_comparison_after_three_pairs_at_least(self):
        result = json.loads(self.compare("sleep 0.01", "sleep 0.01", "--json", "--budget=0.001").stdout)
        self.assertEqual((result["pairs"], result["narrow"]), (3, False))

    def test_too_few_runs_for_the_confidence_give_no_bounds(self):
        commands = "echo >>runs; sleep 0.$(($(wc -l <runs) % 2))", "true", "--budget=0.001", "--confidence=99.999999"
        self.assertIn("(99.999999% confidence interval unbounded)", self.compare(*commands).stdout)
        result = json.loads(self.compare(*commands, "--json").stdout)
        self.assertEqual((result["low"], result["high"], result["confidence"]), (0, None, 0.99999999))

    def test_differing_output_is_a_warning(self):
        self.assertRegex(self.compare("echo 1", "echo 2", QUICK).stderr, "warning: the output differs.*\n.*the same in")
        self.assertIn("changes from run to run", self.compare("echo $$", "echo $$", QUICK).stderr)
        self.assertEqual(self.compare("echo 1; echo a >&2", "echo 1; echo b >&2", QUICK).stderr, "")
        self.assertIn("warning", self.compare("seq 99999; echo 1", "seq 99999; echo 2", QUICK).stderr)

    def test_the_json_has_the_warnings(self):
        self.assertEqual(json.loads(self.compare("true", "true", QUICK, "--json").stdout)["warnings"], [])
        [warning] = json.loads(self.compare("echo 1", "echo 2", QUICK, "--json").stdout)["warnings"]
        self.assertIn("the output differs", warning)

    def test_a_command_that_fails_is_an_error(self):
        for after, parts in [("echo out; echo oops >&2; exit 3", ["--after", "status 3", "\n  out\n  oops\n"]),
                             ("kill -SEGV $$", ["signal 11"]), ("no-such-program", ["status 127", "not found"]),
                             ("echo >>runs; test $(wc -l <runs) -lt 3", ["status 1"])]:
            self.assert_refused(["compare", "--before=true", f"--after={after}"], *parts)

    def test_a_command_cannot_wait_for_input(self):
        self.compare("cat", "cat", "--budget=0.001")

    def test_work_in_the_background_is_part_of_the_run(self):
        for command in "(sleep 0.2; echo >>done) &", "setsid -f sh -c 'sleep 0.2; echo >>done' >/dev/null 2>&1":
            self.write("done", "")
            result = json.loads(self.compare(command, "true", "--budget=0.001", "--json").stdout)
            self.assertGreaterEqual(result["before_seconds"], 0.2)
            self.assertEqual((self.folder / "done").read_text(), "\n" * 4)

    def test_a_process_that_stays_in_the_background_is_an_error_and_is_stopped(self):
        for ending, cause in ("", "left sleep running in the background"), ("exit 3", "status 3"):
            self.assertIn(cause, self.compare(f"setsid sleep 100 & echo $! >pid; {ending}", "true", status=1).stderr)
            self.assertRaises(ProcessLookupError, os.kill, int((self.folder / "pid").read_text()), 0)

    def test_prepare_runs_before_every_run(self):
        for prepares, pattern in (["p"], "(pb|pa){8}"), (["B", "A"], "(Bb|Aa){8}"):
            log = self.write("log", "")
            self.compare("printf b >>log", "printf a >>log", "--budget=0.001",
                         *(f"--prepare=printf {letter} >>log" for letter in prepares))
            self.assertRegex(log.read_text(), f"^{pattern}$")

    def test_ignore_failure_accepts_any_status_but_warns_if_they_differ(self):
        self.assertEqual(self.compare("exit 3", "exit 3", "--budget=0.001", "--ignore-failure").stderr, "")
        for after, status in ("exit 4", 4), ("kill -9 $$", 137):
            said = self.compare("exit 3", after, "--budget=0.001", "--ignore-failure").stderr
            self.assertIn(f"--after ended with status {status}, and --before never did", said)
        said = self.compare("true", "true", "--ignore-failure", "--prepare=exit 5", status=1).stderr
        self.assertIn("the preparation (exit 5) ended with status 5", said)

    def test_mistakes(self):
        both = ["--before=true", "--after=true"]
        for words, part in [(["--before=true"], "needs --before and --after"), ([*both, "word"], "quoted"),
                            ([*both, "--budget=0"], "--budget"), ([*both, "--confidence=0.95"], "percentage"),
                            ([*both, "--min=-1"], "--min"), ([*both, "--precision=-1"], "--precision"),
                            ([*both, "--metric=cycles"], "wall, cpu or"), ([*both, *["--prepare=:"] * 3], "once")]:
            self.assert_refused(["compare", *words], part)

    def test_a_signal_ends_the_command_too(self):
        os.mkfifo(self.folder / "pid")
        with subprocess.Popen([PROFGEN, "compare", "--before=echo $$ >pid; exec sleep 100", "--after=true"],
                              cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            pid = int((self.folder / "pid").read_text())
            process.terminate()
            self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, pid, 0)

    def test_the_command_does_not_outlive_a_killed_profgen(self):
        os.mkfifo(self.folder / "pid")
        with subprocess.Popen([PROFGEN, "compare", "--before=setsid sh -c 'echo $$; exec sleep 100' >pid",
                               "--after=true"], cwd=self.folder) as process, open(self.folder / "pid") as pipe:
            pipe.readline()
            process.kill()
            self.assertTrue(select.select([pipe], [], [], 60)[0], "the command still holds the pipe")
