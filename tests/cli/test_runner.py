"""run.py prints a test as passed only if it ran and passed."""
import os
import re
import sys
import textwrap

from support import TESTS, Case, run


class Runner(Case):
    def outcomes(self, source, status):
        """Runs a module, and returns the line of each test without its number."""
        self.write("sample.py", "from unittest import SkipTest, TestCase, expectedFailure\n" + textwrap.dedent(source))
        done = run(sys.executable, "-B", TESTS / "cli/run.py", "sample", status=status,
                   env={**os.environ, "PYTHONPATH": str(self.folder)})
        plan, *lines = done.stdout.splitlines()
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
