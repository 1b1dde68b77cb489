"""Usage: convert.py PROFGEN [CASE...]

Times conversions against llvm-profgen 22, compares the profiles, and prints tables for docs/benchmarks.md.
CASE is a shell pattern, such as 'jvm-*'. The inputs are made in $PROFGEN_CORPUS when they are first needed.
"""
import fnmatch
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "corpus"))
import real  # noqa: E402
import simulated  # noqa: E402
from cases import SPEED  # noqa: E402
from compare import content, first_difference, overlap  # noqa: E402
from shell import PEER  # noqa: E402
from timing import Cost, Scaling, measure, repeat, run_once  # noqa: E402

REAL, TEXT, DATA, AARCH64, SYNTHETIC = GROUPS = (
    "Real programs, sampled in software", "Simulated recordings, as text", "Simulated recordings, as perf.data",
    "Simulated recordings of AArch64 programs", "A synthetic binary, which enters no mean")
OUTSIDE = "start and exit"

# The peer is wrong in two small ways on Ceph (see docs/benchmarks.md), so a real program's profile may differ by a
# trace. The others must be equal.
LEAST_REAL_OVERLAP = 0.999


@dataclass(frozen=True)
class Inputs:
    recording: Path
    binary: Path
    debug_file: Path | None = None

    def words(self, recording=None):
        recording = recording or self.recording
        return [f"--{'perfdata' if recording.suffix == '.data' else 'perfscript'}={recording}",
                f"--binary={self.binary}", *([f"--debug-binary={self.debug_file}"] if self.debug_file else [])]


def list_cases():
    """Maps each case's name to its group, its program and its form."""
    cases = {}
    for program in real.PROGRAMS:
        for form in ("flat", "cs", *(["compressed"] if program in real.PACKAGED else [])):
            cases[f"{program}-{form}"] = REAL, program, form
    for form, group in ("txt", TEXT), ("data", DATA):
        for name, case in SPEED.items():
            own_group = SYNTHETIC if case.build == "huge" else AARCH64 if case.build.startswith("arm-") else group
            cases[name + "-data" * (form == "data")] = own_group, name, form
    return cases


def make_inputs(profgen, group, program, form):
    if group != REAL:
        folder = simulated.make(program, SPEED[program])
        return Inputs(folder / f"perf.{form}", Path((folder / "args").read_text().removeprefix("--binary=")))
    folder = real.make(program, profgen)
    if form == "compressed":
        return Inputs(folder / "flat.txt", next((folder / "split").iterdir()), folder / "debug")
    return Inputs(folder / f"{form}.txt", next((folder / "whole").iterdir()))


@dataclass(frozen=True)
class Result:
    ours: Cost
    peer: Cost
    one_thread: Cost
    read_all: float  # seconds to read every input once
    read_recording: float
    threads: int
    phases: dict  # name: (wall seconds, CPU seconds)
    agreement: str
    agrees: bool

    @property
    def ratio(self):
        return self.peer.seconds / self.ours.seconds


def time_phases(words, stats):
    """Returns the threads, and each phase's median times. What --stats does not cover counts as a serial phase."""
    def once():
        whole = run_once([*words, f"--stats={stats}"]).seconds
        told = json.loads(stats.read_text())
        phases = {phase["name"]: (phase["wall_seconds"], phase["cpu_seconds"]) for phase in told["phases"]}
        rest = whole - sum(wall for wall, _ in phases.values())
        return told["threads"], phases | {OUTSIDE: (rest, rest)}

    runs = repeat(once, 1)
    threads, first = runs[0]
    return threads, {name: tuple(map(statistics.median, zip(*(run[name] for _, run in runs)))) for name in first}


def compare(ours, theirs, least):
    ours, theirs = content(ours, "extbinary"), content(theirs, "extbinary")
    if ours == theirs != "":
        return "equal", True
    share = overlap(ours, theirs)
    print(f"first difference: {first_difference(ours, theirs)}", file=sys.stderr)
    return f"overlap {share:.5f}", least is not None and share >= least


def race(profgen, group, inputs, work):
    files = [path for path in (inputs.recording, inputs.binary, inputs.debug_file) if path]
    run_once(["cat", *files])  # fills the page cache
    ours, theirs = work / "ours", work / "theirs"
    words = [profgen, *inputs.words(), f"--output={ours}"]
    peer = [PEER, *inputs.words(), f"--output={theirs}"]
    costs = [measure(words), measure(peer), measure([*words, "--threads=1"], 1)]
    reading = [measure(["cat", *chosen], 0.3).seconds for chosen in (files, files[:1])]
    phases = time_phases(words, work / "stats")

    # The peer loses the contexts that Debian 12's perf prints, so its profile comes from the same samples as text.
    if inputs.recording.suffix == ".data" and json.loads((work / "stats").read_text())["profiles"][0]["contexts"]:
        theirs = work.with_name(work.name.removesuffix("-data")) / "theirs"
        if not theirs.exists():
            theirs.parent.mkdir(exist_ok=True)
            run_once([PEER, *inputs.words(inputs.recording.with_suffix(".txt")), f"--output={theirs}"])
    return Result(*costs, *reading, *phases, *compare(ours, theirs, LEAST_REAL_OVERLAP if group == REAL else None))


def print_table(title, header, rows):
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_speed(group, results):
    rows = [[f"`{name}`", f"{r.ours.seconds:.3f}", f"{r.peer.seconds:.2f}", f"{r.ratio:.1f}",
             f"{r.read_all:.3f} ({r.read_recording:.3f})", f"{r.ours.megabytes:.0f}", f"{r.peer.megabytes:.0f}",
             f"{r.ours.megabytes / r.peer.megabytes:.2f}", r.agreement] for name, r in results.items()]
    if group != SYNTHETIC and len(rows) > 1:
        mean = statistics.geometric_mean(result.ratio for result in results.values())
        rows.append(["Geometric mean", "", "", f"**{mean:.1f}**", *[""] * 5])
    print_table(group, ["Case", "profgen, s", "Peer, s", "Times as fast", "Reading all inputs (the recording), s",
                        "profgen, MB", "Peer, MB", "Share of the peer's memory", "Profiles"], rows)


def print_scaling(results):
    threads = next(iter(results.values())).threads
    if threads == 1:
        print("\nThis machine has one processor, so the serial share cannot be measured.")
        return
    rows = []
    for name, result in results.items():
        scaling, alone = Scaling.of(result.phases, threads), result.one_thread.seconds
        rows.append([f"`{name}`", f"{alone:.3f}", f"{alone / result.ours.seconds:.2f}", f"{scaling.serial_share:.1%}",
                     *(f"{alone / scaling.predicted_seconds(cores):.1f}" for cores in (16, 64))])
    print_table("More cores: the last two columns are predictions by Amdahl's law, not measurements",
                ["Case", "One thread, s", f"Speed-up on {threads} threads", "Serial share",
                 "Predicted speed-up on 16 cores", "Predicted speed-up on 64 cores"], rows)


def print_phases(results):
    names = dict.fromkeys(name for result in results.values() for name in result.phases if name != OUTSIDE)
    rows = [[name, *("{:.0f} ({:.0f})".format(*(1000 * seconds for seconds in result.phases[name]))
                     if name in result.phases else "" for result in results.values())] for name in [*names, OUTSIDE]]
    print_table("Where the time goes: wall (and CPU) milliseconds", ["Phase", *(f"`{name}`" for name in results)], rows)


def main(profgen, patterns):
    cases = list_cases()
    chosen = [name for name in cases if any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"])]
    if not chosen:
        sys.exit(f"no such case; there are: {' '.join(cases)}")
    inputs = {name: make_inputs(profgen, *cases[name]) for name in chosen}
    results = {}
    with tempfile.TemporaryDirectory() as work:
        for name in chosen:
            Path(work, name).mkdir()
            result = results[name] = race(profgen, cases[name][0], inputs[name], Path(work, name))
            print(f"{name}: {result.ratio:.1f} times as fast; {result.agreement}", file=sys.stderr)
    groups = {group: {name: results[name] for name in chosen if cases[name][0] == group} for group in GROUPS}
    for group, members in groups.items():
        if members:
            print_speed(group, members)
    print_scaling(results)
    for group in REAL, TEXT:
        if groups[group]:
            print_phases(groups[group])
    return all(result.agrees for result in results.values())


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]).resolve(), sys.argv[2:]) if len(sys.argv) > 1 else __doc__)
