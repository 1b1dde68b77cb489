"""Runs test modules or single tests and reports in TAP, so that meson counts each test and shows each skip."""
import argparse
import os
import re
import sys
import unittest

from suites import SUITES, suite_of_test


class Result(unittest.TestResult):
    """unittest counts a test that never started as no failure, so this notes the tests that ran and passed."""

    def __init__(self):
        super().__init__()
        self.passed = set()

    def addSuccess(self, test):
        self.passed.add(test.id())


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def affected(case, names):
    """The tests that an outcome stands for. That of a setUpClass or setUpModule stands for all of its tests."""
    name = getattr(case, "test_case", case).id()
    if fixture := re.fullmatch(r"setUp(?:Class|Module) \((.*)\)", name):
        return [other for other in names if other.startswith(fixture[1] + ".")]
    return [name]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="run only the tests that belong to this suite")
    parser.add_argument("names", nargs="+", metavar="MODULE[.CLASS[.TEST]]")
    options = parser.parse_args()
    loader = unittest.TestLoader()
    chosen = [case for case in cases(loader.loadTestsFromNames(options.names))
              if loader.errors or options.suite in (None, suite_of_test(case))]
    names = [case.id() for case in chosen]
    result = unittest.TestSuite(chosen).run(Result())
    outcomes = {name: "ok {}" if name in result.passed else "not ok {}" for name in names}
    for case, reason in result.skipped:
        outcomes.update(dict.fromkeys(affected(case, names), "ok {} # SKIP " + " ".join(reason.split())))
    for case, trace in result.errors + result.failures:
        outcomes.update(dict.fromkeys(affected(case, names), "not ok {}"))
        print(f"{case}\n{trace}", file=sys.stderr)
    print(f"1..{len(outcomes)}")
    for number, (name, outcome) in enumerate(outcomes.items(), 1):
        print(outcome.replace("{}", f"{number} {name}", 1))
    print(f"# {sum(os.times()[:4]):.1f} s of CPU time")
    return 0 if names and all(outcome.startswith("ok") for outcome in outcomes.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
