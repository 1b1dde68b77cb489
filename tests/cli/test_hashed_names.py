"""Profiles whose names are MD5 hashes: the flag for unique suffixes, and the tables of ext-binary version 104."""
import hashlib
import struct

from conversion import by_probes, words_for
from random_profile import random_profile
from support import PROBES, SMALL, Case, profgen, run
from test_formats import HEADER, extbinary, text_of, uleb


def guid(name):
    return int.from_bytes(hashlib.md5(name.encode()).digest()[:8], "little")


def as_version_104(data):
    return HEADER[:-1] + bytes([104]) + data[len(HEADER):]


class UniqueSuffixes(Case):
    def test_clang_finds_static_functions_by_their_hashes(self):
        words = words_for(*by_probes())
        self.write("other", "other:0:0\n !CFGChecksum: 1\n")
        profgen(*words, "-o", "named", cwd=self.folder)
        profgen(*words, "--use-md5", "-o", "converted", cwd=self.folder)
        profgen("merge", "--use-md5", "named", "-o", "hashed", cwd=self.folder)
        profgen("merge", "hashed", "-o", "copied", cwd=self.folder)
        profgen("merge", "--use-md5", "other", "-o", "other.hashed", cwd=self.folder)
        profgen("merge", "named", "other", "-o", "named.sum", cwd=self.folder)
        profgen("merge", "named", "other.hashed", "-o", "mixed", cwd=self.folder)
        for release in 19, 22:
            def code(profile):
                return run(f"clang-{release}", *PROBES.split(), f"-fprofile-sample-use={profile}", "-S", "-emit-llvm",
                           SMALL, "-o", "-", cwd=self.folder).stdout
            for profile, named in [("converted", "named"), ("hashed", "named"), ("copied", "named"),
                                   ("mixed", "named.sum")]:
                self.assert_same(code(profile), code(named))


class Version104(Case):
    """The files are constructed from LLVM's description of the format. No release at hand writes them."""
    F, G, H = (guid(name) for name in "fgh")
    NAMES = (2, 11 << 32, uleb(1, 1, 1) + struct.pack("<3Q", F, G, H))
    PROFILES = (32, 0, uleb(1, 0, 9, 0, 1, 2, 0, 2, 9, 1, 1, 0, 9, 0, 0) + uleb(2, 1, 4, 1, 1, 0, 4, 0, 0))
    WHOLE = as_version_104(extbinary(NAMES, (4, 2 << 32, struct.pack("<2I", 0, 15)), PROFILES,
                                     (3, 1 << 32, struct.pack("<Q", guid("cold")))))

    def test_the_version_alone_changes_nothing(self):
        source = self.write("source", random_profile(3))
        for option in "--extbinary", "--binary", "--compress-all-sections":
            data = profgen("merge", source, option, "-o", "-", text=False).stdout
            newer = data[:len(HEADER) - 1] + bytes([104]) + data[len(HEADER):]
            self.assert_same(text_of(self.write("newer", newer)), text_of(source))

    def test_eytzinger_tables_and_a_hashed_symbol_list(self):
        path = self.write("newer", self.WHOLE)
        self.assertEqual(text_of(path), f"{self.F}:9:1\n 2: {self.H}:9\n  1: 9\n{self.G}:4:2\n 1: 4\n")
        self.assertIn("eytzinger", profgen("show", path).stdout)
        self.assert_refused(["merge", "--strict", path, "-o", "out"], "symbol list of MD5 hashes is left out")
        profgen("merge", "--strict", "--drop-profile-symbol-list", path, "-o", self.folder / "out")
        self.replay("profile_fuzz", [self.WHOLE], 300)

    def test_damaged_tables(self):
        for names, part in [((2, 11 << 32, uleb(1, 1, 2) + bytes(24)), "do not agree"),
                            ((2, 11 << 32, uleb(2**63, 2**63, 3) + bytes(24)), "do not agree"),
                            ((2, 8 << 32, self.NAMES[2]), "not marked")]:
            self.assert_refused(["show", self.write("bad", as_version_104(extbinary(names)))], "names section", part)
