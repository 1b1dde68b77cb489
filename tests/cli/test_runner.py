"""run.py prints a test as passed only if it ran and passed."""
import os
import re
import sys
import textwrap

from support import TESTS, Case, run


class Runner(Case):
    def outcomes(self, source, status, *options):
        """Runs a module, and returns the line of each test without its number."""
        self.write("sample.py", "from unittest import SkipTest, TestCase, expectedFailure\n" + textwrap.dedent(source))
        done = run(sys.executable, "-B", TESTS / "cli/run.py", *options, "sample", status=status,
                   env={**os.environ, "PYTHONPATH": str(self.folder)})
        plan, *lines, cpu_time = done.stdout.splitlines()
        self.assertRegex(cpu_time, r"^# [\d.]+ s of CPU time$")
        self.assertEqual(plan, f"1..{len(lines)}")
        return [re.sub(r" \d+ (sample\.)?", " ", line, count=1) for line in lines]

    def test_a_skipped_class_skips_each_of_its_tests(self):
        self.assertEqual(self.outcomes("""
            class A(TestCase):
                @classmethod
                def setUpClass(cls): raise SkipTest("needs\\nperf")
                def test_1(self): pass
                def test_2(self): pass
            class AB(TestCase):
                def test_3(self): pass
            """, 0), ["ok A.test_1 # SKIP needs perf", "ok A.test_2 # SKIP needs perf", "ok AB.test_3"])

    def test_a_skipped_module_skips_each_of_its_tests(self):
        self.assertEqual(self.outcomes("""
            def setUpModule(): raise SkipTest("needs perf")
            class A(TestCase):
                def test_1(self): pass
            """, 0), ["ok A.test_1 # SKIP needs perf"])

    def test_a_failed_set_up_fails_each_of_its_tests(self):
        self.assertEqual(self.outcomes("""
            class A(TestCase):
                @classmethod
                def setUpClass(cls): raise OSError
                def test_1(self): pass
            """, 1), ["not ok A.test_1"])

    def test_a_test_that_ran_in_part_has_not_passed(self):
        self.assertEqual(self.outcomes("""
            class A(TestCase):
                def test_1(self):
                    with self.subTest(1): pass
                    with self.subTest(2): self.skipTest("needs perf")
                def test_2(self):
                    with self.subTest(1): self.fail()
                    with self.subTest(2): self.skipTest("needs perf")
                @expectedFailure
                def test_3(self): self.fail()
            """, 1), ["ok A.test_1 # SKIP needs perf", "not ok A.test_2", "not ok A.test_3"])

    def test_a_failed_tear_down_fails_the_run(self):
        self.assertEqual(self.outcomes("""
            class A(TestCase):
                @classmethod
                def tearDownClass(cls): raise OSError
                def test_1(self): pass
            """, 1), ["ok A.test_1", "not ok tearDownClass (sample.A)"])

    def test_a_module_without_tests_fails(self):
        self.assertEqual(self.outcomes("", 1), [])

    def test_each_test_runs_in_exactly_one_suite(self):
        source = """
            from suites import suite
            SUITE = "slow"
            class A(TestCase):
                def test_1(self): pass
                @MARK("live")
                def test_2(self): pass
            @MARK("browser")
            class B(TestCase):
                def test_3(self): pass
                @MARK("live")
                def test_4(self): pass
            """.replace("MARK", "suite")  # Spelled out, the decorators would count as this module's own.
        for name, tests in ("slow", ["A.test_1"]), ("live", ["A.test_2", "B.test_4"]), ("browser", ["B.test_3"]):
            self.assertEqual(self.outcomes(source, 0, f"--suite={name}"), [f"ok {test}" for test in tests])
        self.assertEqual(self.outcomes(source, 1, "--suite=cli"), [])

    def test_a_module_that_cannot_be_imported_fails_in_any_suite(self):
        self.assertRegex(self.outcomes("import absent", 1, "--suite=live")[0], "^not ok .*sample$")


class Suites(Case):
    def listed(self, status=0):
        return run(sys.executable, "-B", TESTS / "cli/suites.py", self.folder, status=status)

    def test_a_module_states_its_suites_or_has_the_suite_of_its_name(self):
        for name, source in [("a", ""), ("b", 'SUITE = "slow"\n@suite("live")\n'), ("record_c", ""),
                             ("record_d", 'SUITE = "cli"\n'), ("watch", "")]:
            self.write(f"test_{name}.py", source)
        self.assertEqual(self.listed().stdout.split(), ["test_a:cli", "test_b:live", "test_b:slow",
                                                        "test_record_c:live", "test_record_d:cli", "test_watch:live"])

    def test_an_unknown_suite_is_refused(self):
        self.write("test_a.py", 'SUITE = "lvie"\n')
        self.assertIn("test_a.py: there is no suite named lvie", self.listed(1).stderr)
