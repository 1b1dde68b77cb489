"""What the tests of conversions share."""
import array
import functools

from recordings import parse
from support import LINES, PEER, PROBES, build, profgen, run, scratch, simulate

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


def without_authenticated_returns(binary):
    """llvm-profgen cannot decode AArch64's retaa and retab, so it gets a copy of the binary with plain returns."""
    content, copy = binary.read_bytes(), scratch() / binary.name
    words = array.array("I", content + bytes(-len(content) % 4))
    copy.write_bytes(array.array("I", (0xd65f03c0 if word in (0xd65f0bff, 0xd65f0fff) else word for word in words)))
    return copy
