"""What the tests of conversions share."""
import functools

from recordings import parse
from support import LINES, PEER, PROBES, build, profgen, run, simulate

RAW = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"]


def recorded(compiler, stacks=False, **source):
    """Returns a binary and the text file of its simulated recording."""
    binary = build(compiler, **source)
    return binary, simulate(binary, f"period=503,stacks={int(stacks)}") / "perf.txt"


def by_lines(stacks=False):
    return recorded("clang-22 " + LINES, stacks)


def by_probes(stacks=False):
    return recorded("clang-22 " + PROBES, stacks)


def items_of(recording):
    return parse(recording.read_text())


def words_for(binary, recording, *options):
    return [f"--binary={binary}", *([f"--perfscript={recording}"] if recording else []), *options]


def ours(binary, recording, *options, **more):
    return profgen(*words_for(binary, recording, *options), "--format=text", "-o", "-", **more).stdout


@functools.cache
def theirs(binary, recording, *options):
    return run(PEER, *words_for(binary, recording, *options), "--format=text", "-o", "-").stdout
