"""A merge keeps the last input's version of a function whose probe checksum has changed."""
import random
import re
import zlib

from random_profile import random_profile
from support import BUILD, Case, profgen, run


def function(name, count, checksum):
    return f"{name}:{count}:1\n 1: {count}\n !CFGChecksum: {checksum}\n"


def without(text, checksums):
    """Takes the entries with these checksums out of a text profile, and their totals out of their callers'."""
    def entries(lines, depth):
        """Returns the lines that stay, and the sum of the totals that go."""
        starts = [at for at, line in enumerate(lines) if line[depth] != " "]
        kept, lost = [], 0
        for start, end in zip(starts, [*starts[1:], len(lines)]):
            header, body = lines[start], lines[start + 1:end]
            if not body:
                kept.append(header)
                continue
            before, total, after = re.fullmatch(r"(.*:)(\d+)()" if depth else r"(.*:)(\d+)(:\d+)", header).groups()
            if any(f"{' ' * (depth + 1)}!CFGChecksum: {checksum}" in body for checksum in checksums):
                lost += int(total)
                continue
            body, below = entries(body, depth + 1)
            kept += [f"{before}{max(int(total) - below, 0)}{after}", *body]
            lost += below
        return kept, lost
    return "".join(f"{line}\n" for line in entries(text.splitlines(), 0)[0])


class Versions(Case):
    def merged(self, *words, **options):
        return profgen("merge", "--text", *words, cwd=self.folder, **options).stdout

    def test_an_update_in_place_takes_the_new_version(self):
        self.write("all", function("work", 100, 111))
        self.write("new", function("work", 9000, 222))
        for _ in range(3):
            self.merged("all", "new", "-o", "all")
        self.assertEqual((self.folder / "all").read_text(), "work:27000:3\n 1: 27000\n !CFGChecksum: 222\n")

    def test_an_old_inlinee_goes_although_the_new_profile_has_it_elsewhere(self):
        self.write("old", "f:9:1\n 1: 2\n 2: g:7\n  1: 7\n  !CFGChecksum: 1\n !CFGChecksum: 5\n")
        self.write("new", function("g", 1, 2))
        self.assertEqual(self.merged("old", "new"), function("f", 2, 5) + function("g", 1, 2))

    def test_later_means_later_on_the_command_line(self):
        self.write("old", function("f", 1, 1))
        self.write("list", "old\n")
        self.write("words", "--weighted-input=2,old\n")
        self.write("new", function("f", 7, 2))
        for older in ["--weighted-input=2,old"], ["--weighted-input", "2,old"], ["-f", "list"], ["@words"]:
            self.assertEqual(self.merged(*older, "new"), function("f", 7, 2))
            self.assertIn("!CFGChecksum: 1", self.merged("new", *older))

    def test_a_pipe_and_hashed_names(self):
        self.write("new", function("f", 7, 2))
        old = function("f", 1, 1) + function("g", 3, 3)
        self.assertEqual(self.merged("-", "new", input=old), function("f", 7, 2) + function("g", 3, 3))
        profgen("merge", "--use-md5", "-", "-o", "hashed", input=old, cwd=self.folder)
        self.assertEqual(re.findall(r"Checksum: (\d)", self.merged("hashed", "new")), ["2", "3"])

    def test_random_releases_give_the_sum_of_what_is_current(self):
        for seed in range(8):
            rng, texts = random.Random(seed), []
            for number in range(6):
                changed = {zlib.crc32(f"_ZN3app9function{n}Ev".encode()) << 20 for n in rng.sample(range(6), 2)}
                text = random_profile(seed, number, probes=True, contexts=bool(seed % 2))
                texts.append(re.sub(r"(?<=Checksum: )\d+", lambda m: str(int(m[0]) + (int(m[0]) in changed)), text))
            newest = {int(found) >> 1: int(found) for text in texts for found in re.findall(r"Checksum: (\d+)", text)}
            outdated = [checksum ^ 1 for checksum in newest.values()]
            paths = [self.write(f"run{n}", text) for n, text in enumerate(texts)]
            current = [self.write(f"current{n}", without(text, outdated)) for n, text in enumerate(texts)]
            for threads in 1, 2, 8:
                self.assert_same(self.merged("-j", threads, *paths), self.merged("--strict", *current))

            run(BUILD / "tests/library_steps", "read", paths[0], "read", paths[1], "merge", 1, "write", "out", "text",
                cwd=self.folder)
            self.assert_same((self.folder / "out").read_text(), self.merged(*paths[:2]))
