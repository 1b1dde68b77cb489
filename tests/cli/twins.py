"""A program of two units that each have a function `work`. Only the first runs, but the profile has the lines of both,
so it is wrong if the unit without samples is passed over."""
import functools
import shutil

from support import run, scratch, simulate

SOURCES = {
    "a.c": "int g(int);\n__attribute__((noinline)) static int work(int x) {\n"
           "for (int i = 0; i < 100; i++) x = x * 3 + (x & 1 ? i : 7);\nreturn x; }\n"
           "static inline int twice(int x) { return work(work(x)); }\n"
           "int main(int c, char **v) { int x = c; if (c > 5) x = g(x);\n"
           "for (long i = 0; i < 500; i++) x = twice(x);\nreturn x == 42; }\n",
    "b.c": "__attribute__((noinline)) static int work(int x) {\nvolatile int y = x;\ny += 2;\ny *= 3;\nreturn y; }\n"
           "int g(int x) { return work(x) + 1; }\n"}


@functools.cache
def build_twins(flags):
    folder = scratch()
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    run("clang-22", *flags.split(), "-O1", "-fdebug-compilation-dir=.", "-c", *SOURCES, cwd=folder)
    run("clang-22", "-Wl,--build-id", "a.o", "b.o", "-o", "app", cwd=folder)
    return folder


def copy_twins(folder, flags, stacks=False):
    """Puts the program `app`, its sources and .dwo files, and perf.data and perf.txt in the folder."""
    built = build_twins(flags)
    for source in built, simulate(built / "app", f"period=211,stacks={int(stacks)}"):
        shutil.copytree(source, folder, dirs_exist_ok=True)
