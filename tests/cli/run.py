"""Runs test modules or single tests and reports in TAP, so that meson counts each test and shows each skip."""
import io
import sys
import unittest


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def main():
    suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
    names = [case.id() for case in cases(suite)]
    result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
    outcomes = dict.fromkeys(names, "ok {}")
    for case, reason in result.skipped:
        outcomes[getattr(case, "test_case", case).id()] = "ok {} # SKIP " + reason
    for case, trace in result.errors + result.failures:
        outcomes[getattr(case, "test_case", case).id()] = "not ok {}"
        print(f"{case}\n{trace}", file=sys.stderr)
    print(f"1..{len(outcomes)}")
    for number, (name, outcome) in enumerate(outcomes.items(), 1):
        print(outcome.replace("{}", f"{number} {name}", 1))
    return 0 if names and result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
