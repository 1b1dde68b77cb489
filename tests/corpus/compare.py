"""Tells whether two profiles say the same, and how far they are apart if not."""
import itertools
import re
from collections import Counter
from pathlib import Path

from cases import BUILDS
from shell import HERE, PROFDATA, run


def facts(text: str) -> Counter[tuple[str, ...]]:
    """A text profile as {(enclosing entries..., key): count + 1}, so that order is free and zeros count."""
    found: Counter[tuple[str, ...]] = Counter()
    path: list[tuple[int, str]] = []
    for line in filter(str.strip, text.splitlines()):
        depth, body = len(line) - len(line.lstrip()), line.strip()
        path = [entry for entry in path if entry[0] < depth]
        where = tuple(name for _, name in path)
        if match := re.fullmatch(r"([\d.]+): (\d+)((?: \S+:\d+)*)", body):
            found[(*where, match[1])] += int(match[2]) + 1
            for target, count in re.findall(r" (\S+):(\d+)", match[3]):
                found[(*where, match[1], target)] += int(count) + 1
        elif match := re.fullmatch(r"([^!].*?):(\d+)(?::(\d+))?", body):
            found[(*where, match[1], "total")] += int(match[2]) + 1
            found[(*where, match[1], "head")] += int(match[3] or 0) + 1
            path.append((depth, match[1]))
        else:
            found[(*where, body)] += 1
            path.append((depth, body))
    return found


def overlap(ours: str, theirs: str) -> float:
    a, b = facts(ours), facts(theirs)
    return sum((a & b).values()) / sum((a | b).values()) if b else 0.0


def content(profile: Path, form: str, build_name: str = "") -> str:
    """All that a reader can learn from a profile. Binary files may order their metadata freely."""
    if form == "text":
        return profile.read_text(errors="replace")
    show = f"{PROFDATA} show --sample {profile}"
    seen = [f"!magic {profile.read_bytes()[:10].hex()}"]
    summary = run(f"{show} --detailed-summary")
    seen += summary[summary.index("Total functions:"):].splitlines()
    if form == "extbinary":
        sections = run(f"{show} --show-sec-info-only")
        seen += map(" ".join, re.findall(r"^(\w+) - .*Flags: (.*)$", sections, re.M))
        if re.search(r"ProfileSymbolListSection .*Size: [1-9]", sections):  # asking for an absent list crashes it
            seen += run(f"{show} --show-prof-sym-list").split("Dump profile symbol list")[1].splitlines()
    if build_name.startswith("small") and "clang" in BUILDS[build_name][0]:  # only a compiler uses the offset table
        compiler, source = BUILDS[build_name]
        seen += run(f"{compiler} -fprofile-sample-use={profile} -S -emit-llvm {HERE / source} -o -").splitlines()
    return run(f"{PROFDATA} merge --sample --text {profile} -o -") + "".join(f"!{line}\n" for line in seen)


def first_difference(ours: str, theirs: str) -> str:
    pairs = itertools.zip_longest(ours.splitlines(), theirs.splitlines(), fillvalue="(end)")
    return next((f"{a[:80]!r} should be {b[:80]!r}" for a, b in pairs if a != b), "empty, or other line ends")


def verdict(ours: str, theirs: str) -> str:
    if ours == theirs != "":
        return "exact"
    return f"overlap {overlap(ours, theirs):.6f}; first difference: {first_difference(ours, theirs)}"
