"""Real heap profiles from clang's runtime, and ways to look inside them."""
import collections
import functools
import os
import re
import struct

from support import PROFDATA, TESTS, Case, build, profgen, run, scratch

FIXTURES = TESTS / "fixtures/memprof"
FRAMES = "-O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls"
FLAGS = f"{FRAMES} -gmlt -fdebug-info-for-profiling"
FULL = "--memprof-full-schema"
HEADER = struct.Struct("<6Q")


def instrument(source="twins.cpp", flags=FLAGS, clang=22, name="app"):
    return build(f"clang++-{clang} {flags} -fmemory-profile", FIXTURES / source, name)


@functools.cache
def record(binary, *arguments):
    folder = scratch()
    run(binary, *arguments, env={**os.environ, "MEMPROF_OPTIONS": f"log_path={folder}/raw"})
    [raw] = folder.iterdir()
    return raw


def canon(profile):
    return run(FIXTURES / "canon", profile).stdout


def sums(*profiles):
    """The four fields of each function's contexts, added up over the profiles, and the call sites."""
    allocations, calls = collections.defaultdict(lambda: [0] * 4), set()
    for line in "".join(map(canon, profiles)).splitlines():
        context, _, fields = line.partition(" MemInfoBlock:")
        if fields:
            allocations[context] = [a + int(b) for a, b in zip(allocations[context], re.findall(r"\d+", fields))]
        elif "Frames:" in line:
            calls.add(line)
    return allocations, calls


def as_version_3(data):
    """A raw profile without the two histogram fields that end each record."""
    magic, _, _, segments, records, stacks = HEADER.unpack_from(data)
    [count] = struct.unpack_from("<Q", data, records)
    part = data[records:records + 8] + b"".join(data[records + 8 + 152 * i:][:140] for i in range(count))
    part += bytes(-len(part) % 8)
    body = data[HEADER.size:records] + part + data[stacks:]
    return HEADER.pack(magic, 3, HEADER.size + len(body), segments, records, records + len(part)) + body


def with_word(data, offset, value):
    return data[:offset] + struct.pack("<Q", value) + data[offset + 8:]


class HeapCase(Case):
    def merge(self, *words):
        output = scratch() / "ours"
        self.messages = profgen("memprof", "merge", *words, "-o", output).stderr
        return output

    def peer_merge(self, *words, peer=PROFDATA):
        output = scratch() / "theirs"
        run(peer, "merge", *words, "-o", output)
        return output

    def assert_merges_like_peer(self, raw, binary, *options):
        words = raw, f"--profiled-binary={binary}", *options
        ours, theirs = self.merge(*words), self.peer_merge(*words)
        self.assertIn("AllocCount", canon(theirs))
        self.assert_same(canon(ours), canon(theirs))
        self.assertLessEqual(ours.stat().st_size, theirs.stat().st_size)
        return ours, theirs
