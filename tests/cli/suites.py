"""Tells which suite a test belongs to. Run as a script, it prints each module with each of its suites, for meson.

A module chooses its suite with a line such as `SUITE = "live"`. A class or a single test chooses another with the
decorator `@suite("toolchains")`. CONTRIBUTING.md describes the suites.
"""
import re
import sys
from pathlib import Path

SUITES = ("cli", "live", "slow", "toolchains", "browser", "fleet", "package")


def suite(name):
    """A decorator that puts a class or a test into another suite than its module's."""
    def mark(target):
        target.suite = name
        return target
    return mark


def suite_of_module(path):
    stated = re.search(r'(?m)^SUITE = "(.*?)"', path.read_text())
    return stated[1] if stated else "live" if path.name.startswith(("test_record", "test_watch")) else "cli"


def suite_of_test(case):
    method = getattr(case, case.id().rpartition(".")[2], None)
    module = Path(sys.modules[type(case).__module__].__file__)
    return getattr(method, "suite", None) or getattr(case, "suite", None) or suite_of_module(module)


def main(directory):
    for path in sorted(Path(directory).glob("test_*.py")):
        for name in sorted({suite_of_module(path), *re.findall(r'(?m)^ *@suite\("(.*?)"\)', path.read_text())}):
            if name not in SUITES:
                sys.exit(f"{path}: there is no suite named {name}; choose one of {', '.join(SUITES)}")
            print(f"{path.stem}:{name}")


if __name__ == "__main__":
    main(sys.argv[1])
