"""Programs whose .debug_info is so large that it is expanded bit by bit, and its units are found through its index."""
import functools
import random

from support import SMALL, run, scratch, simulate

PADDING_SIZE = 9 << 20


@functools.cache
def padding(number):
    """An object with one function, and with long names in its .debug_info itself."""
    rng, source = random.Random(number), scratch() / "padding.c"
    words = [rng.randbytes(rng.randint(1, 6)).hex() for _ in range(20000)]
    names = ("_".join(rng.choices(words, k=500)) for _ in range(PADDING_SIZE // 4000))
    source.write_text("".join(f"typedef int t{name};\n" for name in names) + f"int pad{number}() {{ return 1; }}\n")
    run("gcc", "-g", "-fno-eliminate-unused-debug-types", "-fno-merge-debug-strings", "-c", source, cwd=source.parent)
    return source.with_suffix(".o")


@functools.cache
def program(*units, compiler="gcc", linker=""):
    """Links a "padding" or the "program" for each of the units. Returns the binary and a simulated recording."""
    binary = scratch() / "app"
    run(compiler, "-O2", "-g", "-fno-omit-frame-pointer", "-c", SMALL, "-o", "program.o", cwd=binary.parent)
    objects = [padding(number) if unit == "padding" else "program.o"
               for number, unit in enumerate(units)]
    run("clang-22", *linker.split(), *objects, "-o", binary, cwd=binary.parent)
    return binary, simulate(binary, "period=503,stacks=1") / "perf.txt"


def compressed(binary, form):
    copy = scratch() / binary.name
    run("llvm-objcopy-22" if form == "zstd" else "objcopy", f"--compress-debug-sections={form}", binary, copy)
    return copy
