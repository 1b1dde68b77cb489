"""A binary beyond the documented limits is refused quickly and in little memory."""
import resource
import struct
import zlib

from conversion import by_lines, by_probes, words_for
from support import SANITIZED, Case, run


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    if not SANITIZED:  # they reserve terabytes
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))


class Limits(Case):
    def refused(self, image, recording, part):
        self.assert_refused(words_for(self.write("app", image), recording, "--threads=2", "--fill-zero-for-all-funcs"),
                            part, preexec_fn=capped)

    def replaced(self, binary, **sections):
        updates = [f"--update-section=.{name}={self.write(name, content)}" for name, content in sections.items()]
        run("llvm-objcopy-22", *updates, binary, self.folder / "changed")
        return (self.folder / "changed").read_bytes()

    def test_expansion(self):
        binary, recording = by_lines()
        for size in 1 << 40, 1 << 30:
            self.replaced(binary, debug_line=b"ZLIB" + struct.pack(">Q", size) + zlib.compress(bytes(9999)))
            run("llvm-objcopy-22", "--rename-section=.debug_line=.zdebug_line", self.folder / "changed")
            self.refused((self.folder / "changed").read_bytes(), recording, "expands beyond the limit")

    def test_nested_probes(self):
        binary, recording = by_probes()
        self.refused(self.replaced(binary, pseudo_probe=(bytes(8) + b"\0\1\1") * 500000), recording, ".pseudo_probe")

    def test_nested_inlining(self):
        binary, recording = by_lines()
        tags = 0x11, 0x2e, 0x1d  # a unit, a function and an inlined call, each with a name and all the code
        shapes = b"".join(bytes([code, tag, 1, 3, 8, 0x11, 1, 0x12, 6, 0, 0]) for code, tag in enumerate(tags, 1))
        entries = b"".join(struct.pack("<B2sQI", code, b"f", 0x1000, 0x1000) for code in [1, 2] + [3] * 500000)
        entries += bytes(500002)
        unit = struct.pack("<IHIB", 7 + len(entries), 4, 0, 8) + entries
        self.refused(self.replaced(binary, debug_info=unit, debug_abbrev=shapes + b"\0"), recording, "2048 deep")
