"""Usage: scale.py PROFGEN

Shows how profgen's cost grows with ten times the samples, and with ten times the binaries. The peer is not run.
"""
import re
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "corpus"))
import simulated  # noqa: E402
from cases import SPEED  # noqa: E402
from shell import run  # noqa: E402
from timing import measure, run_once  # noqa: E402

BUILD_ID = "ab" * 16


def report(name, once, tenfold):
    run_once(once)  # fills the page cache
    once, tenfold = measure(once, 1), measure(tenfold, 1)
    print(f"{name}: {once.seconds:.3f} s and {once.megabytes:.0f} MB; ten times as many take "
          f"{tenfold.seconds / once.seconds:.1f} times the time and {tenfold.megabytes / once.megabytes:.2f} times the "
          "memory", flush=True)


def record_libraries(folder, count):
    """A recording of one process that maps so many tiny binaries, and has one sample in each."""
    (folder / "loop.c").write_text("volatile int x; int main(void) { for (;;) x++; }\n")
    run(f"gcc -g -no-pie -Wl,--build-id=0x{BUILD_ID} loop.c -o loop", folder)
    jump = re.search(r"(\w+):\tjmp +(\w+) <main", run("objdump -d --no-show-raw-insn loop", folder)).groups()
    image, recording = (folder / "loop").read_bytes(), folder / f"{count}.txt"
    with recording.open("w") as out:
        for number in range(1, count + 1):
            path, shift = folder / f"lib{number}", number << 16
            path.write_bytes(image.replace(bytes.fromhex(BUILD_ID), number.to_bytes(16, "big")))
            source, target = (int(address, 16) + shift for address in jump)
            out.write(f"PERF_RECORD_MMAP2 1/1: [{0x401000 + shift:#x}(0x1000) @ 0x1000 08:01 1 0]: r-xp {path}\n"
                      + f" {source:#x}/{target:#x}/P/-/-/0 " * 8 + "\n")
    return recording


def main(profgen, work):
    for name, case in SPEED.items():
        folder = simulated.make(name, case)
        words, recording = [profgen, (folder / "args").read_text(), f"--output={work}/out"], folder / "perf.txt"
        report(f"{name}, samples", *([*words, *[f"--perfscript={recording}"] * times] for times in (1, 10)))
    report("1,000 binaries", *([profgen, "--all-binaries", f"--perfscript={record_libraries(work, count)}",
                                f"--output-dir={work}/{count}"] for count in (1000, 10000)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).resolve(), Path(temporary))
