"""`profgen compare --metric`. fixtures/mock_counter.c stands in for the hardware counter of instructions."""
import json
import os

from support import TESTS, Case, build, need, profgen, skip

SUITE = "live"


class Metrics(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "cost").symlink_to(build("gcc -O1", TESTS / "fixtures/known_cost.c", "known_cost"))

    def attempt(self, machine, before, after, *options, status=0, **variables):
        shim = build("gcc -O1 -shared -fPIC", TESTS / "fixtures/mock_counter.c", "mock_counter.so")
        done = profgen("compare", f"--before={before}", f"--after={after}", "--budget=0.001", "--metric=instructions",
                       *options, cwd=self.folder, status=None, env={
                           **os.environ, "LD_PRELOAD": str(shim), "MOCK_COUNTER": machine,
                           "ASAN_OPTIONS": "verify_asan_link_order=0", **variables})
        if machine != "none" and "no hardware counter" in done.stderr:
            skip("needs perf_event_open")
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def count(self, *words, **more):
        return json.loads(self.attempt(*words, "--json", **more).stdout)

    def test_cpu_time_leaves_out_sleep_and_includes_the_background(self):
        result = self.count("none", "./cost cpu 60 & ./cost cpu 60", "sleep 0.2; ./cost cpu 30", "--metric=cpu")
        self.assertEqual(result["metric"], "cpu")
        self.assertGreaterEqual(result["before_seconds"], 0.12)
        self.assertTrue(0.03 <= result["after_seconds"] < 0.12, result)

    def test_hardware_counts_all_processes_of_the_command_and_not_the_preparation(self):
        for machine in "plain", "hybrid":
            for cpu in os.sched_getaffinity(0) if machine == "hybrid" else []:
                self.write(f"pmus/{cpu}/cpus", f"{cpu}\n")
                self.write(f"pmus/{cpu}/type", f"{100 + cpu}\n")
            result = self.count(machine, "./cost pages 9000 & ./cost pages 9000", "./cost pages 6000",
                                "--prepare=./cost pages 5000", PATH="/none")
            self.assertAlmostEqual(result["before_instructions"], 18500, delta=500)
            self.assertAlmostEqual(result["after_instructions"], 6500, delta=500)

    def test_a_counter_that_missed_the_run_is_an_error(self):
        self.assertIn("missed a part", self.attempt("shared", ":", ":", status=1, PATH="/none").stderr)

    def test_cachegrind_counts_without_hardware(self):
        need("valgrind")
        temporary = self.folder / "100%p"
        temporary.mkdir()
        result = self.count("none", "./cost loops 2000000 & ./cost loops 2000000", "cd / && $OLDPWD/cost loops 1000000",
                            TMPDIR=str(temporary))
        self.assertAlmostEqual(result["speedup"], 4, delta=0.3)
        self.assertEqual((result["verdict"], result["pairs"], result["narrow"]), ("faster", 3, True))
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_few_instructions_are_no_difference(self):
        need("valgrind")
        said = self.attempt("none", "exec ./cost loops 1000000", "exec ./cost loops 1000010").stdout
        self.assertRegex(said, r"no measurable difference.*\n  before +\d+ instructions\n")

    def test_a_process_that_cachegrind_could_not_count_is_an_error(self):
        need("valgrind")
        done = self.attempt("none", "sh -c '/bin/sh -c \"kill -9 $$\"; sleep 9'; true", ":", status=1)
        self.assertIn("left no count", done.stderr)

    def test_without_either_counter_nothing_runs(self):
        self.assertIn("install valgrind", self.attempt("none", ": >ran", ":", status=1, PATH="/none").stderr)
        self.assertFalse((self.folder / "ran").exists())
