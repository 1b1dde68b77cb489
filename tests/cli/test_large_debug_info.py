"""A large .debug_info gives the peer's profile however it is stored, and is refused if its checksum fails."""
import os
import random
import re
import zlib

from conversion import ours, theirs, words_for
from large_debug import compressed, program
from support import Case, need, run

MIDDLE = "padding", "program", "padding"


def section_of(binary):
    """The offset and the size of .debug_info in the file."""
    found = re.search(r"\.debug_info +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", binary).stdout)
    return int(found[1], 16), int(found[2], 16)


class Large(Case):
    def damaged(self, binary, share):
        """A copy in which some bytes are zeroed, at that share of .debug_info."""
        offset, size = section_of(binary)
        content, at = bytearray(binary.read_bytes()), offset + int(share * (size - 200))
        content[at:at + 200] = bytes(200)
        return self.write(f"damaged/{binary.name}", bytes(content))

    def test_each_form(self):
        binary, recording = program(*MIDDLE)
        self.assertGreater(section_of(binary)[1], 16 << 20)
        self.assertGreater(section_of(compressed(binary, "zstd"))[1], 2 << 20)
        for options in [], ["--ignore-stack-samples", "--fill-zero-for-all-funcs"]:
            want = theirs(binary, recording, *options)
            for form in None, "zlib", "zlib-gnu", "zstd":
                with self.subTest(form, options=options):
                    self.assert_same(ours(compressed(binary, form) if form else binary, recording, *options), want)

    def test_a_stream_that_lld_joined_from_parts(self):
        need("ld.lld-22")
        binary, recording = program(*MIDDLE, linker="-fuse-ld=lld -Wl,--compress-debug-sections=zlib")
        self.assert_same(ours(binary, recording), theirs(binary, recording))

    def test_a_unit_that_the_index_lacks(self):
        binary, recording = program(*MIDDLE, compiler="clang-22")
        for stored in binary, compressed(binary, "zlib"):
            self.assert_same(ours(stored, recording), theirs(binary, recording))

    def test_links_into_the_partial_units_of_dwz(self):
        binary, recording = program(*MIDDLE)
        shared = self.write(binary.name, binary.read_bytes())
        run("dwz", shared)
        self.assert_same(ours(compressed(shared, "zlib"), recording), theirs(binary, recording))

    def test_with_the_heap_in_huge_pages(self):
        """meson's MALLOC_PERTURB_ keeps all other tests from that."""
        binary, recording = program(*MIDDLE)
        plain = {name: value for name, value in os.environ.items() if name != "MALLOC_PERTURB_"}
        self.assert_same(ours(compressed(binary, "zlib"), recording, "--threads=3", env=plain),
                         theirs(binary, recording))

    def test_damage_is_refused_wherever_it_is(self):
        binary, recording = program(*MIDDLE)
        for form, threads, share in ("zlib", 1, 1), ("zlib", 4, 1), ("zstd", 2, 1), ("zlib", 1, 0.2), ("zlib", 2, 0.2):
            with self.subTest(form, threads=threads, share=share):
                damaged = self.damaged(compressed(binary, form), share)
                self.assert_refused(words_for(damaged, recording, f"--threads={threads}"),
                                    "compressed section .debug_info is damaged")

    def test_a_stream_that_is_well_formed_but_for_its_checksum(self):
        binary, recording = program(*MIDDLE)
        packed = compressed(binary, "zlib")
        content = bytearray(packed.read_bytes())
        content[sum(section_of(packed)) - 1] ^= 1
        for threads in 1, 3:
            self.assert_refused(words_for(self.write(f"damaged/{packed.name}", bytes(content)), recording,
                                          f"--threads={threads}"), "compressed section .debug_info is damaged")

    def test_the_fuzz_target(self):
        rng = random.Random(1)
        words = [rng.randbytes(rng.randint(1, 9)).hex().encode() for _ in range(300)]
        text = b" ".join(rng.choices(words, k=9000))
        packers = [zlib.compressobj(6, memLevel=memory) for memory in (1, 2, 4)]
        self.replay("inflate_fuzz", [packer.compress(text) + packer.flush() for packer in packers])
