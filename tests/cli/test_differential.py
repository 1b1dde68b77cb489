"""Random programs give llvm-profgen's profile. PROFGEN_DIFFERENTIAL=FIRST-LAST chooses other seeds for x86-64, and
PROFGEN_DIFFERENTIAL_AARCH64 for AArch64."""
import os
import re

from conversion import without_authenticated_returns
from random_program import plan
from support import PEER, TESTS, Case, need, profgen, run

SUITE = "toolchains"


def seeds(variable, default):
    first, last = map(int, os.environ.get(variable, default).split("-"))
    return range(first, last + 1)


def drop_calls_from_outside(folder):
    """llvm-profgen charges such calls to address 1, where linkers leave the debug information of dropped code."""
    text = (folder / "perf.txt").read_text()
    start, size = (int(word, 16) for word in re.search(r"\[(\w+)\((\w+)\).*/app$", text, re.M).groups())
    symbols = [line.split() for line in run("llvm-nm-22", "--defined-only", folder / "app").stdout.splitlines()]
    entries = {int(words[0], 16) % 4096 for words in symbols if words[1] in "tTwW"}

    def keep(entry):
        source, target = int(entry[1], 16), int(entry[2], 16)
        return "" if not 0 <= source - start < size and target % 4096 in entries else entry[0]
    (folder / "perf.txt").write_text(re.sub(r" (0x\w+)/(0x\w+)/\S+ ", keep, text))


def make_static_libraries_foreign(folder):
    """llvm-profgen drops all that lies below a caller without lines, so such code is moved out of the binary."""
    mappings, text = re.fullmatch(r"((?:PERF_RECORD.*\n)*)((?s:.*))", (folder / "perf.txt").read_text()).groups()
    addresses = sorted(set(re.findall(r"\b(?:0x)?([0-9a-f]{6})\b", text)))
    places = run("llvm-addr2line-22", "-e", folder / "app", input="".join(f"0x{at}\n" for at in addresses)).stdout
    bare = {at for at, place in zip(addresses, places.splitlines()) if not re.search(r"/[ab]\.c|/include/", place)}
    moved = re.sub(r"(?<=[ x])[0-9a-f]{6}\b", lambda at: "7f00" * (at[0] in bare) + at[0], text)
    (folder / "perf.txt").write_text(mappings + moved)


def record(seed, folder, aarch64=False):
    """Returns the lists of options to compare."""
    sources, compiler, sampling, option_lists = plan(seed, aarch64)
    need("qemu-x86_64", "ld.lld-22")
    for name, text in sources.items():
        (folder / name).write_text(text)
    run(*compiler.split(), *sources, "-o", "app", cwd=folder)
    run(TESTS / "lbrsim/lbrsim", f"out=perf,{sampling}", folder / "app", cwd=folder)
    if "-static" in compiler and "stacks=1" in sampling:
        make_static_libraries_foreign(folder)
    flat = "stacks=0" in sampling or "--ignore-stack-samples" in option_lists[-1]
    if flat and not run("llvm-symbolizer-22", "--obj", folder / "app", "1").stdout.startswith("??"):
        drop_calls_from_outside(folder)
    return option_lists


class Differential(Case):
    def compare(self, seed, aarch64):
        option_lists = record(seed, self.folder, aarch64)
        for_peer = without_authenticated_returns(self.folder / "app") if aarch64 else "app"
        for options in option_lists:
            words = ["--perfscript=perf.txt", "--format=text", "-o", "-", *options, "--binary=app"]
            with self.subTest(options=options):
                theirs = run(PEER, *words[:-1], f"--binary={for_peer}", cwd=self.folder).stdout
                if theirs:
                    self.assert_same(profgen(*words, cwd=self.folder).stdout, theirs)
                else:
                    self.assert_refused(words, "would be empty")


for number in seeds("PROFGEN_DIFFERENTIAL", "1-8"):
    setattr(Differential, f"test_seed_{number}", lambda self, seed=number: self.compare(seed, False))
for number in seeds("PROFGEN_DIFFERENTIAL_AARCH64", "9-12"):
    setattr(Differential, f"test_aarch64_seed_{number}", lambda self, seed=number: self.compare(seed, True))
