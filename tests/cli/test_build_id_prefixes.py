"""Text in which a library's addresses have its build id before them, in place of mapping events."""
import re

from conversion import items_of, ours, words_for
from recordings import Map, Sample
from support import LINES, SMALL, Case, build, profgen, run, simulate
from test_debug_info import build_id

MAIN = """int work(int, char **);
__attribute__((noinline)) int own(int i) { return i % 3 ? i : -i; }
int main(int n, char **v) {
    for (volatile int i = 0; i < 90000; i++) own(i);
    return work(n, v);
}
"""


def prefixed(recording, prefixes):
    """Rewrites a simulated recording. `prefixes` has one for each binary; other files get an unknown one."""
    items, places = items_of(recording), []
    for mapping in (item for item in items if isinstance(item, Map)):
        offset, address = re.search(r"LOAD +(\S+) (\S+) .* R E", run("readelf", "-lW", mapping.path).stdout).groups()
        places.append((mapping, mapping.start - mapping.offset + int(offset, 16) - int(address, 16)))

    def spelled(address):
        mapping, bias = next((place for place in places if 0 <= address - place[0].start < place[0].size), (None, 0))
        return f"{prefixes.get(mapping and mapping.path, 'c0ffee:')}{address - bias:#x}"

    return "".join("1\n" + "".join(f"\t{spelled(frame):>16}\n" for frame in item.frames) +
                   "".join(f" {spelled(a)}/{spelled(b)}/P/-/-/0 " for a, b in item.branches) + "\n"
                   for item in items if isinstance(item, Sample))


class Prefixes(Case):
    def setUp(self):
        super().setUp()
        self.library = build(f"clang-22 {LINES} -Wl,--build-id -shared -fPIC -Dmain=work", SMALL, "libwork.so")
        self.program = build(f"clang-22 {LINES} -Wl,--build-id -pie {self.library}", self.write("main.c", MAIN))

    def test_each_binary_gets_its_own_samples(self):
        for stacks in 0, 1:
            recording = simulate(self.program, f"period=503,stacks={stacks}") / "perf.txt"
            for own in "", f"{build_id(self.program).upper()}:":
                prefixes = {str(self.program): own, str(self.library): f"{build_id(self.library)}:"}
                text = self.write("prefixed.txt", prefixed(recording, prefixes))
                profgen(*words_for(self.program, text), "--binary", self.library, "--format=text", cwd=self.folder)
                for binary in self.program, self.library:
                    with self.subTest(stacks=stacks, own=own, binary=binary.name):
                        self.assert_same(ours(binary, text), ours(binary, recording))
                        self.assert_same((self.folder / f"{binary.name}.prof").read_text(), ours(binary, recording))
        self.replay("perf_script_fuzz", [text.read_bytes()[-3000:].replace(b"c0ffee", b"aabb")])

    def test_another_prefix_can_be_chosen(self):
        recording = simulate(self.program, "period=503") / "perf.txt"
        text = self.write("prefixed.txt", prefixed(recording, {str(self.program): "aabb:", str(self.library): ""}))
        self.assert_same(ours(self.program, text, "--filter-build-id=aabb"), ours(self.program, recording))
        self.assert_refused(words_for(self.library, text), "falls in", "--filter-build-id")
        self.assert_refused(words_for(self.program, text, "--filter-build-id=xyz"), "hexadecimal")

    def test_without_any_prefix_the_addresses_are_the_only_binarys(self):
        recording = simulate(self.program, "period=503") / "perf.txt"
        text = re.sub(r"c0ffee:0x", "0x7f00000", prefixed(recording, {str(self.library): ""}))
        self.assert_same(ours(self.library, self.write("plain.txt", text)), ours(self.library, recording))
