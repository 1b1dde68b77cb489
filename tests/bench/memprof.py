#!/usr/bin/env python3
"""Times `profgen memprof merge` against llvm-profdata 22, and fails unless their profiles are equal.

usage: memprof.py PROFGEN WORKDIR [CONTEXTS]
"""
import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures/memprof"
FLAGS = ("-O2 -gmlt -fdebug-info-for-profiling -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
         "-fno-optimize-sibling-calls -fmemory-profile")
RUNS = 3


def record(folder, contexts):
    """Builds and runs the subject, once."""
    if (folder / "raw").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "big.cpp").write_bytes(subprocess.check_output([sys.executable, FIXTURES / "gen_big.py", str(contexts)]))
    subprocess.run(["clang++-22", *FLAGS.split(), "big.cpp", "-o", "big"], cwd=folder, check=True)
    with subprocess.Popen(["./big"], cwd=folder, env={"MEMPROF_OPTIONS": "log_path=raw"}) as subject:
        pass
    (folder / f"raw.{subject.pid}").rename(folder / "raw")


def measure(words, output):
    """Wall seconds and peak megabytes."""
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    child = subprocess.Popen([*words, "raw", "--profiled-binary=big", "-o", output], cwd=output.parent,
                             stderr=subprocess.PIPE)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{words[0]} failed: {child.stderr.read().decode()}")
    return seconds, usage.ru_maxrss / 1024


def digest(stream):
    return hashlib.file_digest(stream, "sha256").hexdigest()


def canon_digest(profile):
    """Printing the profile takes far longer than merging it, so the result is kept for each content."""
    with profile.open("rb") as stream:
        kept = profile.with_name(f"canon-{digest(stream)}")
    if not kept.exists():
        with subprocess.Popen([FIXTURES / "canon", profile], stdout=subprocess.PIPE) as canon:
            result = digest(canon.stdout)
        if canon.returncode:
            sys.exit(f"llvm-profdata cannot print {profile}")
        kept.write_text(result)
    return kept.read_text()


def main(profgen, workdir, contexts="120000"):
    name = f"memprof-{contexts}"
    folder = Path(workdir).resolve() / name
    record(folder, contexts)
    ours, theirs = folder / "ours", folder / "theirs"
    runs = [(*measure([Path(profgen).resolve(), "memprof", "merge"], ours),
             *measure(["llvm-profdata-22", "merge"], theirs)) for _ in range(RUNS)]
    our_time, our_memory, their_time, their_memory = map(min, zip(*runs))
    verdict = ("DIFFERENT" if canon_digest(ours) != canon_digest(theirs) else
               "LARGER" if ours.stat().st_size > theirs.stat().st_size else "exact")
    print(f"{name}: {our_time:.3f} s against {their_time:.3f} s = {their_time / our_time:.1f}x; "
          f"{our_memory:.0f} MB against {their_memory:.0f} MB; {verdict}")
    return verdict != "exact"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else __doc__)
