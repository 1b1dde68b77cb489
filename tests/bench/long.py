"""Usage: long.py PROFGEN

Measures long recordings: the speed on 10 GB beside that of merely reading them, and what 64 threads cost against two.
A long recording is a short one that is given many times. The peer is not run.
"""
import math
import sys
import tempfile
from pathlib import Path

from convert import list_cases, make_inputs, print_table
from timing import measure, run_once

GIGABYTE = 10**9
LONG_CASES = "big-sqlite-flat", "big-json-cs", "big-json-cs-data", "jvm-cs"
COPIES_FOR_THREADS = {"big-json-cs": 8, "jvm-cs": 10}


def command(profgen, inputs, copies, output):
    recording, *others = inputs.words()
    run_once(["cat", inputs.recording, inputs.binary])  # fills the page cache
    return [profgen, *[recording] * copies, *others, f"--output={output}"]


def speed_row(profgen, name, inputs, work):
    size = inputs.recording.stat().st_size
    copies = math.ceil(10 * GIGABYTE / size)
    ours = measure(command(profgen, inputs, copies, work / "out"), 3)
    reading = measure(["cat", *[inputs.recording] * copies], 1)
    return [f"`{name}`", f"{ours.seconds:.2f}",
            *(f"{copies * size / GIGABYTE / cost.seconds:.1f}" for cost in (ours, reading)), f"{ours.megabytes:.0f}"]


def threads_row(profgen, name, inputs, copies, work):
    few, many = (measure([*command(profgen, inputs, copies, work / str(threads)), f"--threads={threads}"], 3)
                 for threads in (2, 64))
    if (work / "2").read_bytes() != (work / "64").read_bytes():
        sys.exit(f"{name}: the profile depends on the number of threads")
    return [f"{copies} copies of `{name}`", f"{few.megabytes:.0f}, {many.megabytes:.0f}",
            f"{many.megabytes / few.megabytes:.1f}", f"{few.cpu_seconds:.2f}, {many.cpu_seconds:.2f}",
            f"{many.cpu_seconds / few.cpu_seconds:.2f}"]


def main(profgen, work):
    cases = list_cases()
    inputs = {name: make_inputs(profgen, *cases[name]) for name in (*LONG_CASES, *COPIES_FOR_THREADS)}
    print_table("10 GB of recording", ["Case", "profgen, s", "profgen, GB/s", "`cat`, GB/s", "profgen, MB"],
                [speed_row(profgen, name, inputs[name], work) for name in LONG_CASES])
    print_table("64 threads against two", ["Case", "MB on 2 and 64", "Ratio", "CPU seconds on 2 and 64", "Ratio"],
                [threads_row(profgen, name, inputs[name], copies, work) for name, copies in COPIES_FOR_THREADS.items()])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
