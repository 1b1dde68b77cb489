"""Measures the builds of the PGO benchmark and prints its tables. A measurement is kept until its binaries change."""
import hashlib
import json
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pgo_builds import Builder
from pgo_programs import run
from pgo_runs import taken_branches, time_in_turns
from pgo_statistics import geometric_mean, share_of_saving, speed

GCC_BUILDS = ("gcc-plain", "gcc-default", "gcc-instrumented")

# (heading, reference, build)
COMPARISONS = [("No profile", "instrumented", "plain"),
               ("Default", "instrumented", "default"),
               ("Max", "instrumented", "max"),
               ("Default, at equal flags", "default-matched", "default"),
               ("Max, at equal flags", "max-matched", "max")]


def remembered(builder: Builder, binaries: list[Path], subject: str, measure: Callable[[], Any]) -> Any:
    key = hashlib.sha256(b"".join([subject.encode(), *(binary.read_bytes() for binary in binaries)])).hexdigest()
    path = builder.builds.parent / "measurements" / f"{key[:16]}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".new").write_text(json.dumps(measure()))
        path.with_suffix(".new").rename(path)
    return json.loads(path.read_text())


def seconds_of(builder: Builder, builds: list[str], rounds: int) -> dict[str, list[float]]:
    binaries = {build: builder.get(build) for build in builds}
    return remembered(builder, list(binaries.values()), f"{rounds} rounds of {builder.program.test} by {builds}",
                      lambda: time_in_turns(builder.program, builder.tree, binaries, rounds))


def branches_of(builder: Builder, build: str) -> int:
    binary = builder.get(build)
    return remembered(builder, [binary], f"branches of {builder.program.test}",
                      lambda: taken_branches(builder.program, builder.tree, binary))


def code_bytes(binary: Path) -> int:
    """This includes the old code that BOLT leaves in the file, where the functions that it did not move still run."""
    sections = (line.split() for line in run(f"size -A {binary}").splitlines())
    return sum(int(words[1]) for words in sections if words and ".text" in words[0])


def print_table(title: str, headings: list[str], rows: list[list[object]]) -> None:
    print(f"\n{title}\n")
    for cells in headings, ["---", *["--:"] * (len(headings) - 1)], *rows:
        print(f"| {' | '.join(map(str, cells))} |")


def print_speeds(builders: list[Builder], builds: list[str], rounds: int) -> None:
    comparisons = [each for each in COMPARISONS if set(each[1:]) <= set(builds)]
    rows = []
    for builder in builders:
        seconds = seconds_of(builder, builds, rounds)
        rows.append([speed(seconds[reference], seconds[build], builder.name) for _, reference, build in comparisons])
    print_table(f"Speed relative to instrumented PGO, with 95% intervals from {rounds} rounds:",
                ["Program", *(heading for heading, _, _ in comparisons)],
                [*([builder.name, *row] for builder, row in zip(builders, rows)),
                 ["Geometric mean", *(geometric_mean(list(column)) for column in zip(*rows))],
                 ["Lowest", *(f"{min(each.value for each in column):.3f}" for column in zip(*rows))]])


def print_sizes(builders: list[Builder], builds: list[str]) -> None:
    others = [build for build in builds if build != "plain"]
    plain = [code_bytes(builder.get("plain")) for builder in builders]
    rows = [[code_bytes(builder.get(build)) / size for build in others] for builder, size in zip(builders, plain)]
    print_table("Code size relative to the build without a profile:", ["Program", "plain, KB", *others],
                [*([builder.name, size // 1000, *(f"{ratio:.2f}" for ratio in row)]
                   for builder, size, row in zip(builders, plain, rows)),
                 ["Geometric mean", "", *(f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows))]])


def describe_recipe(result: dict) -> str:
    recipe = result["recipe"]
    if not recipe:
        return "the baseline"
    return " + ".join(filter(None, [recipe["kind"], *recipe["tunings"], recipe["post_link"]]))


def print_recipes(builders: list[Builder], builds: list[str]) -> None:
    efforts = [build for build in builds if build in ("default", "max")]
    print_table("What `optimize` chose:", ["Program", *efforts],
                [[builder.name, *(describe_recipe(builder.result(each)) for each in efforts)] for builder in builders])


def print_candidates(builders: list[Builder], build: str) -> None:
    """These are `optimize`'s own timings, of the training. They show whether its candidates are in the right order."""
    rows: list[list[object]] = [
        [builder.name, each["name"], each["timed_against"], f"{each['speedup']:.3f}", each["code_bytes"] // 1000]
        for builder in builders for each in builder.result(build)["candidates"] if each["timed_against"]]
    print_table(f"The candidates of the build {build}:", ["Program", "Candidate", "Against", "Speed", "Code, KB"], rows)


def print_gcc(builders: list[Builder]) -> None:
    def share(counts: list) -> str:
        value = share_of_saving(counts)
        return "none saved" if value is None else f"{value:.0%}"
    counts = [tuple(branches_of(builder, build) for build in GCC_BUILDS) for builder in builders]
    print_table("Millions of taken branches with gcc, and `optimize`'s share of those that `-fprofile-use` saves:",
                ["Program", "No profile", "`optimize`", "`-fprofile-use`", "Share"],
                [*([builder.name, *(f"{count / 1e6:.1f}" for count in own), share([own])]
                   for builder, own in zip(builders, counts)),
                 ["By the geometric means", "", "", "", share(counts)]])
