"""What the tests of stores share: two releases of a program, another program, and a writer that takes any time."""
import functools
import json
import re
import shutil

from perfdata import Writer
from recordings import Map, parse
from support import BUILD, LINES, SMALL, Case, build, profgen, run, scratch, simulate

WRITER = BUILD / "tests/store_writer"
DAY = 24 * 60 * 60
NOON = 20000 * DAY + DAY // 2  # of 4 October 2024
SECRET = "a-key-that-only-the-program-may-know"

OTHER_PROGRAM = """
__attribute__((noinline)) unsigned twist(unsigned x) { return x % 3 ? x * 7 : x / 3 + 1; }
__attribute__((noinline)) unsigned spin(unsigned x) { for (int i = 0; i < 9; i++) x = twist(x + i); return x; }
int main(void) { unsigned x = 1; for (int i = 0; i < 20000; i++) x = spin(x); return x == 7; }
"""


@functools.cache
def release(number, compiler="clang-22 " + LINES):
    """Release 2 has lines inserted in scale, and calls fib by another name. Release 0 is another program."""
    text = SMALL.read_text() + f'const char *secret = "{SECRET}";\n' if number else OTHER_PROGRAM
    if number == 2:
        text = text.replace("    if (up)\n", "    /* Two lines\n       more. */\n    if (up)\n")
        text = text.replace("fib(", "fibonacci(")
    source = scratch() / "small.c"
    source.write_text(text)
    return build(compiler + ("" if "build-id" in compiler else " -Wl,--build-id"), source)


def recording(binary, seed=1, period=503):
    return simulate(binary, f"period={period},seed={seed}", "500") / "perf.data"


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary).stdout)
    return found[1] if found else ""


def with_build_ids(folder):
    """A simulated recording as perf.data whose mappings have build ids, which the simulator leaves out."""
    items = [item._replace(build_id=bytes.fromhex(build_id(item.path)))
             if isinstance(item, Map) and item.path.startswith("/") else item
             for item in parse((folder / "perf.txt").read_text())]
    writer, path = Writer(), scratch() / "perf.data"
    path.write_bytes(writer.file(writer.records(items)))
    return path


def deploy(binary, path):
    """Strips the binary to `path`, and returns a recording of it there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    run("strip", binary, "-o", path)
    return with_build_ids(simulate.__wrapped__(path, "period=503,seed=1", "500"))


def files_of(store):
    return sorted(path for path in store.rglob("*") if path.suffix in (".day", ".interval"))


class StoreCase(Case):
    def setUp(self):
        super().setUp()
        self.store = self.folder / "store"

    def add(self, *intervals, store=None, host="web1", keep=0, max_size=0, **options):
        """Each interval is its end and a recording. One writer adds them all."""
        words = [word for interval in intervals for word in interval]
        return run(WRITER, store or self.store, host, keep, max_size, *words, **options)

    def convert(self, binary, *options, store=None, **more):
        return profgen(f"--store={store or self.store}", f"--binary={binary}", "--format=text", "-o", "-", *options,
                       **more)

    def directly(self, binary, *recordings, options=("--format=text",)):
        words = [f"--perfdata={path}" for path in recordings]
        return profgen(f"--binary={binary}", *words, "--ignore-stack-samples", *options, "-o", "-").stdout

    def accounts(self, binary, *options, **more):
        """What the statistics say of each build that is not the system's, by its build id."""
        self.convert(binary, f"--stats={self.folder}/stats.json", *options, **more)
        builds = json.loads((self.folder / "stats.json").read_text())["builds"]
        return {entry.get("build_id"): entry for entry in builds if entry["status"] != "system"}

    def shown(self, binary, store=None):
        programs = json.loads(profgen("show", "--json", store or self.store).stdout)["programs"]
        return next(entry for program in programs for entry in program["builds"]
                    if entry.get("build_id") == build_id(binary))

    def own_files(self, binary, store=None):
        return files_of((store or self.store) / f"build-{build_id(binary)}")

    def keep_debug_file(self, binary, whole=False):
        """Puts it under debug/.build-id, and returns the option that leads there."""
        name = build_id(binary)
        path = self.write(f"debug/.build-id/{name[:2]}/{name[2:]}.debug", "")
        shutil.copy(binary, path) if whole else run("objcopy", "--only-keep-debug", binary, path)
        return f"--debug-file-directory={self.folder}/debug"
