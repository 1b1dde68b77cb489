"""Usage: merge.py PROFGEN WORKDIR

Times profgen merge against llvm-profdata on 200 generated ext-binary profiles of one program, and compares the results.
"""
import subprocess
import sys
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "cli"))
from random_profile import random_profile  # noqa: E402

PEER, PROFILES, FUNCTIONS, ROUNDS = "llvm-profdata-22", 200, 250, 5


def make_profiles(folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{run}.prof" for run in range(PROFILES)]
    for run, path in enumerate(paths):
        if not path.exists():
            text = random_profile(1, run, probes=True, preinlined=True, size=FUNCTIONS)
            subprocess.run([PEER, "merge", "--sample", "-", "-o", folder / "partial"], input=text.encode(), check=True)
            (folder / "partial").rename(path)
    return paths


def measure(words):
    """Returns seconds, and the peak resident size in MB."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *words], stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024


def main(profgen, work):
    paths = make_profiles(work / "merge-inputs")
    outputs = [work / "merged-ours.prof", work / "merged-peer.prof"]
    commands = [[tool, "merge", "--sample", "-o", output, *paths] for tool, output in zip([profgen, PEER], outputs)]
    rounds = [[measure(command) for command in commands] for _ in range(ROUNDS)]
    (ours, our_size), (peer, peer_size) = (sorted(runs)[ROUNDS // 2] for runs in zip(*rounds))
    texts = {subprocess.check_output([PEER, "merge", "--sample", "--text", output]) for output in outputs}
    exact = len(texts) == 1 and all(texts)
    print(f"merge-{PROFILES}: {ours:.3f} s against {peer:.3f} s = {peer / ours:.1f}x; "
          f"{our_size:.0f} MB against {peer_size:.0f} MB; {'exact' if exact else 'DIFFERENT'}")
    return 0 if exact else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])) if len(sys.argv) == 3 else __doc__)
