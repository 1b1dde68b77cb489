"""`profgen compare`. Its statistics are tested on simulated timings, in tests/unit/compare."""
import json
import os
import signal
import subprocess
import time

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

    def test_a_command_cannot_wait_for_input_or_for_what_it_left_behind(self):
        started = time.monotonic()
        self.compare("cat", "sleep 20 &", "--budget=0.001")
        self.assertLess(time.monotonic() - started, 19)

    def test_mistakes(self):
        both = ["--before=true", "--after=true"]
        for words, part in [(["--before=true"], "needs --before and --after"), ([*both, "word"], "quoted"),
                            ([*both, "--budget=0"], "--budget"), ([*both, "--confidence=0.95"], "percentage"),
                            ([*both, "--min=-1"], "--min"), ([*both, "--precision=-1"], "--precision")]:
            self.assert_refused(["compare", *words], part)

    def test_a_signal_ends_the_command_too(self):
        os.mkfifo(self.folder / "pid")
        with subprocess.Popen([PROFGEN, "compare", "--before=echo $$ >pid; exec sleep 100", "--after=true"],
                              cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            pid = int((self.folder / "pid").read_text())
            process.terminate()
            self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, pid, 0)
