#!/usr/bin/env python3
"""Measures how much of a fresh profile's saving the last release's profile keeps, before and after `profgen refresh`.

  releases.py PROFGEN WORK_FOLDER [PROGRAM[:COMPILER]...]

PROGRAM is a key of PROGRAMS, in the releases of Debian 12 and 13. COMPILER is probes, removed or lines, which are all
clang, or gcc. Recordings are simulated. Builds are kept in WORK_FOLDER and reused while their profile stays the same.
"""
import hashlib
import json
import random
import re
import sys
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(TESTS / "corpus"))
from shell import run  # noqa: E402

LBRSIM = TESTS / "lbrsim/lbrsim"
CLANG = "clang-22 -O2 -w -gline-tables-only -fdebug-info-for-profiling"


@dataclass(frozen=True)
class Compiler:
    command: str
    use_profile: str
    conversion: str = ""
    removes_probes: bool = False  # as `optimize` does; the build with the old profile is then the one to refresh onto


@dataclass(frozen=True)
class Program:
    package: str
    build: str  # in the sources, with {cc} for the compiler and its flags, and {out} for the binary
    arguments: str  # in the folder of the inputs


COMPILERS = {
    "probes": Compiler(f"{CLANG} -fpseudo-probe-for-profiling", "-fprofile-sample-use="),
    "removed": Compiler(f"{CLANG} -fpseudo-probe-for-profiling", "-mllvm -sample-profile-remove-probe "
                        "-mllvm -persist-profile-staleness -fprofile-sample-use=", removes_probes=True),
    "lines": Compiler(CLANG, "-fprofile-sample-use="),
    "gcc": Compiler("gcc -O2 -w -g", "-fauto-profile=", "--format=gcc"),
}
JQ_BUILD = r"""echo '#define JQ_VERSION "0"' >src/version.h && echo '#define JQ_CONFIG ""' >src/config_opts.inc &&
sed -e 's/\\/\\\\/g; s/"/\\"/g; s/^/"/; s/$/\\n"/' src/builtin.jq >src/builtin.inc &&
{cc} -I. -D_GNU_SOURCE -DIEEE_8087 -DHAVE_MEMMEM -DHAVE_ISATTY -DHAVE_ALLOCA_H -DHAVE_PTHREAD_KEY_CREATE \
$(ls src/*.c | grep -v inject_errors) -lm -o {out}"""
JQ_FILTER = "map(select(.size > 9) | .tags |= sort | .name += (.id | tostring)) | group_by(.size) | map(.[:50])"
EXPAT_BUILD = """cd expat && touch expat_config.h && {cc} -I. -Ilib -DBYTEORDER=1234 -DXML_DEV_URANDOM -DXML_DTD \\
-DXML_NS -DXML_GE=1 -DXML_CONTEXT_BYTES=1024 -DHAVE_UNISTD_H xmlwf/xmlwf.c xmlwf/xmlfile.c xmlwf/codepage.c \\
xmlwf/unixfilemap.c $(ls lib/xml*.c lib/xcs.c lib/*urandom.c | grep -v xmltok_) -o {out}"""
# mawk would close the standard error to which the simulator reports.
# mawk would close the standard error to which the simulator reports.
MAWK_BUILD = """([ -f scancode.c ] || (./configure && make scancode.c scan.o)) && {cc} -I. \\
-DHAVE_CONFIG_H -D_GNU_SOURCE -Dfclose=fflush $(ls *.c | grep -Ev '^(rexp|regexp_|make|fpe_|trace)') -lm -o {out}"""
MAWK_SCRIPT = """/"name"/ { for (i = 2; i <= NF; i++) { w = $i; gsub(/[",]/, "", w); seen[w]++; size += length(w) } }
$1 ~ /size|ratio/ { sum += $2; kinds[sprintf("%d", $2 % 7)]++ } END { for (w in seen) n++; print n, size, sum }"""
PROGRAMS = {
    "jq": Program("jq", JQ_BUILD, f"'{JQ_FILTER}' records.json"),
    "lua": Program("lua5.4", "{cc} -DLUA_USE_POSIX '-Dluai_makeseed(L)=1' $(ls src/*.c | grep -v luac.c) -lm -o {out}",
                   str(TESTS / "bench/pgo/test.lua")),
    "expat": Program("expat", EXPAT_BUILD, "-n" + " records.xml" * 4),
    "mawk": Program("mawk", MAWK_BUILD, f"'{MAWK_SCRIPT}' records.json records.json"),
    "lz4": Program("lz4", "{cc} -Ilib lib/*.c programs/*.c -o {out}", "-9 -c records.json"),
    "brotli": Program("brotli", "{cc} -Ic/include c/common/*.c c/dec/*.c c/enc/*.c c/tools/brotli.c -lm -o {out}",
                      "-q 6 -c records.json"),
}


def write_inputs(work: Path) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(500)]
    records = [{"id": i, "name": " ".join(chance.choices(words, k=4)), "size": chance.randrange(100),
                "ratio": round(chance.random(), 3), "tags": chance.choices(words, k=5)} for i in range(8000)]
    (work / "records.json").write_text(json.dumps(records, indent=1))
    elements = (f'<record id="{record["id"]}" size="{record["size"]}">\n <name>{record["name"]} &amp; co</name>\n'
                + "".join(f" <tag word='{tag}'/>" for tag in record["tags"]) + "\n</record>\n" for record in records)
    (work / "records.xml").write_text(f"<records xmlns='urn:records'>{''.join(elements)}</records>")


def unpack(package: str, suite: str, work: Path) -> Path:
    root, tree = work / suite, work / suite / package
    if not tree.exists():
        (root / "lists/partial").mkdir(parents=True, exist_ok=True)
        (root / "sources.list").write_text("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
                                           f"http://deb.debian.org/debian {suite} main\n")
        apt = (f"apt-get -qq -o Dir::Etc::SourceList={root}/sources.list -o Dir::Etc::SourceParts=- "
               f"-o Dir::State::Lists={root}/lists -o Dir::Cache={root}/cache")
        run(f"{apt} update && {apt} source --download-only {package} && mkdir {package} && "
            f"tar xf {package}_*.orig.tar.gz --strip-components=1 -C {package}", root)
    return tree


@dataclass(frozen=True)
class Trial:
    profgen: Path
    program: Program
    compiler: Compiler
    folder: Path  # for its files; the inputs are in its parent

    def build(self, tree: Path, name: str, profile: Path | None = None) -> Path:
        binary = self.folder / (f"{name}-{hashlib.md5(profile.read_bytes()).hexdigest()[:8]}" if profile else name)
        flag = f"{self.compiler.use_profile}{profile}" if profile else ""
        if not binary.exists():
            run(self.program.build.format(cc=f"{self.compiler.command} {flag}", out=binary), tree)
        return binary

    def simulate(self, binary: Path, period: int) -> int:
        """Returns the number of taken branches."""
        report = run(f"{LBRSIM} out={self.folder}/perf,period={period},stacks=0 {binary} {self.program.arguments} "
                     "2>&1 >/dev/null", self.folder.parent)
        return int(re.findall(r"(\d+) taken branches", report)[0])

    def train(self, binary: Path) -> Path:
        profile = binary.with_suffix(".prof")
        if not profile.exists():
            self.simulate(binary, 1009)
            run(f"{self.profgen} --binary={binary} --perfdata=perf.data {self.compiler.conversion} -o {profile} && "
                "rm perf.data perf.txt", self.folder)
            if self.compiler.removes_probes:
                run(f"{self.profgen} refresh --add-cold-calls {profile} --binary={binary} -o {profile}")
        return profile

    def costs(self, binary: Path) -> list[int]:
        """Instructions and taken branches. valgrind 3.19 cannot read clang's DWARF 5, so it gets a stripped copy."""
        known = binary.with_suffix(".json")
        if not known.exists():
            report = run(f"strip {binary} -o {self.folder}/stripped && valgrind --tool=cachegrind --cache-sim=no "
                         f"--cachegrind-out-file=/dev/null {self.folder}/stripped {self.program.arguments} "
                         "2>&1 >/dev/null", self.folder.parent)
            instructions = int(re.findall(r"I\s+refs:\s+([\d,]+)", report)[0].replace(",", ""))
            known.write_text(json.dumps([instructions, self.simulate(binary, 1000003)]))
        return list(json.loads(known.read_text()))

    def measure(self, old_tree: Path, new_tree: Path) -> str:
        self.folder.mkdir(exist_ok=True)
        old, new = self.train(self.build(old_tree, "old")), self.build(new_tree, "new")
        plain, fresh = self.costs(new), self.costs(self.build(new_tree, "fresh", self.train(new)))
        cells = [", ".join(f"{1 - after / before:.1%}" for before, after in zip(plain, fresh))]
        for name, profile in ("stale", old), ("refreshed", self.folder / "refreshed.prof"):
            if profile != old:
                run(f"{self.profgen} refresh {old} --binary={new} -o {profile}")
            optimized = self.build(new_tree, name, profile)
            new = optimized if self.compiler.removes_probes else new
            costs = self.costs(optimized)
            cells.append(", ".join(f"{(before - now) / (before - best):.0%}"
                                   for before, best, now in zip(plain, fresh, costs)))
            cells.append(f"{json.loads(run(f'{self.profgen} check {profile} --binary={new} --json'))['applies']:.0%}")
        return " | ".join(cells)


def main(profgen: Path, work: Path, wanted: list[str]) -> None:
    work.mkdir(parents=True, exist_ok=True)
    write_inputs(work)
    print("Each pair of figures is for instructions and for taken branches.\n\n"
          "| Program | Compiler | A fresh profile saves | The old one keeps | `check` | Refreshed | `check` |\n"
          "|---|---|--:|--:|--:|--:|--:|")
    for name, _, only in (word.partition(":") for word in wanted or PROGRAMS):
        trees = [unpack(PROGRAMS[name].package, suite, work) for suite in ("bookworm", "trixie")]
        for compiler in [only] if only else COMPILERS:
            trial = Trial(profgen, PROGRAMS[name], COMPILERS[compiler], work / f"{name}-{compiler}")
            print(f"| {name} | {compiler} | {trial.measure(*trees)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])
