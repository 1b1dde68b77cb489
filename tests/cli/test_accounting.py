"""From samples to the written file, weight is kept or dropped under a named reason. No test here needs the peer.

PROFGEN_ACCOUNTING=FIRST-LAST chooses other seeds for the random programs."""
import collections
import json
import os
import random
import re

import shapes
from conversion import RAW, by_lines, by_probes, items_of, ours, recorded, words_for
from random_program import plan
from recordings import script
from suites import suite
from support import LINES, PROBES, TESTS, Case, need, profgen, run

FIRST, LAST = map(int, os.environ.get("PROFGEN_ACCOUNTING", "1-6").split("-"))
HOT = """__attribute__((noinline)) unsigned hot(unsigned x)
{
    for (int i = 0; i < 40; i++)
        x = x & 1 ? x * 3 + 1 : x >> 1 | 64;
    return x;
}
"""
MAIN = """unsigned hot(unsigned), apply(unsigned (*)(unsigned), unsigned);
int main(void)
{
    unsigned sum = 1;
    for (int i = 0; i < 3000; i++)
        sum += apply(hot, sum + i);
    return sum == 7;
}
"""
APPLY = "unsigned apply(unsigned (*step)(unsigned), unsigned x) { return step(x) + 1; }\n"


def own_counts(text, with_callees=False):
    """The sum of the line counts of each function, over all its contexts and inlined copies. `with_callees` adds the
    counts of the callees that are nested directly in it, which is where nesting moves the count of a call."""
    sums, names = collections.Counter(), {}
    for line in text.splitlines():
        depth, body = len(line) - len(line.lstrip()), line.strip()
        if count := re.fullmatch(r"[\d.]+: (\d+)( \S+:\d+)*", body):
            sums[names[depth - 1]] += int(count[1])
            if with_callees and depth > 1:
                sums[names[depth - 2]] += int(count[1])
        elif not body.startswith("!"):
            names[depth] = re.search(r"([^ \[\]]+?)\]?:\d+" + ("$" if depth else r":\d+$"), body)[1]
    return sums


class Accounting(Case):
    def convert(self, binary, recording, *options, with_callees=False):
        """Checks that each ledger balances, and returns the statistics of the profile and its counts by function."""
        text = ours(binary, recording, *options, f"--stats={self.folder}/stats.json")
        stats = json.loads((self.folder / "stats.json").read_text())
        profile, = stats["profiles"]
        self.assertEqual(stats["samples_read"], profile["samples_used"] + sum(profile["samples_dropped"].values()))
        for unit in "ranges", "counts":
            self.assertEqual(profile[f"{unit}_read"],
                             profile[f"{unit}_kept"] + sum(profile[f"{unit}_dropped"].values()), unit)
        self.assertEqual(profile["counts_kept"], sum(own_counts(text).values()))
        return profile, own_counts(text, with_callees)


@suite("toolchains")
class RandomPrograms(Accounting):
    def record(self, seed):
        """One of the two objects is built without debug information or probes."""
        sources, compiler, sampling, _ = plan(seed)
        need("qemu-x86_64", "ld.lld-22")
        flags = compiler.split() + ["-static"] * (seed % 3 == 0)
        bare = random.Random(seed).choice(list(sources))
        for name, text in sources.items():
            self.write(name, text)
            own = [flag for flag in flags if name != bare or not re.match("-g|-f.*-for-profiling", flag)]
            run(*own, "-c", name, cwd=self.folder)
        run(*flags, "a.o", "b.o", "-o", "app", cwd=self.folder)
        sampling = sampling.replace("stacks=0", "stacks=1")
        run(TESTS / "lbrsim/lbrsim", f"out=perf,{sampling}", self.folder / "app", cwd=self.folder)
        return self.folder / "app", self.folder / "perf.txt"

    def check(self, seed):
        binary, recording = self.record(seed)
        items = items_of(recording)
        code = next(item for item in shapes.mappings(items) if item.path == str(binary))
        touching = [sample._replace(frames=()) for sample in shapes.samples(items)
                    if any(0 <= end - code.start < code.size for branch in sample.branches for end in branch)]
        stackless, _ = self.convert(binary, self.write("flat.txt", script(shapes.mappings(items) + touching)))
        self.assertEqual(stackless["ranges_read"], sum(len(sample.branches) - 1 for sample in touching))

        flat, flat_counts = self.convert(binary, recording, "--ignore-stack-samples")
        hot = {name for name, count in flat_counts.items() if count > sum(flat_counts.values()) / 100}
        self.assertTrue(hot)
        for options in [], RAW:
            contexts, counts = self.convert(binary, recording, *options, with_callees=options != RAW)
            self.assertEqual(contexts["ranges_kept"] + contexts["ranges_dropped"]["stack_lost"], flat["ranges_kept"])
            self.assertEqual({name for name in hot if not counts[name]}, set(), options)
        for options in (["--trim-cold-profile"], ["--compress-recursion=0"], ["--generate-merged-base-profiles"],
                        ["--csspgo-preinliner=0", "--trim-cold-profile"], [*RAW, "--trim-cold-profile"]):
            self.convert(binary, recording, *options)


for number in range(FIRST, LAST + 1):
    setattr(RandomPrograms, f"test_seed_{number}", lambda self, seed=number: self.check(seed))


class Examples(Accounting):
    def program(self, flags, bare):
        """main calls apply, which calls hot. The function named `bare` is built without the flags."""
        for name, text in ("hot", HOT), ("apply", APPLY), ("main", MAIN):
            own = "-O2 -fno-omit-frame-pointer" if name == bare else flags
            run("clang-22", *own.split(), "-w", "-fno-unroll-loops", "-mno-omit-leaf-frame-pointer", "-c",
                self.write(f"{name}.c", text), cwd=self.folder)
        return recorded(f"clang-22 {flags} {self.folder}/hot.o {self.folder}/apply.o", True,
                        source=self.folder / "main.o")

    def test_a_caller_without_debug_information_cuts_the_context(self):
        self.assertRegex(ours(*self.program(LINES, "apply"), *RAW), r"(?m)^\[hot\]:[1-9]")

    def test_a_static_link_keeps_its_contexts(self):
        case = self.program(LINES + " -static", None)
        self.assertRegex(ours(*case, *RAW), r"(?m)^\[main:\S+ @ apply:\S+ @ hot\]:[1-9]")
        self.assertNotIn("warning", profgen(*words_for(*case), "--strict", cwd=self.folder).stderr)

    def test_a_large_loss_is_a_warning(self):
        for flags, key, words in (LINES, "no_debug_info", "debug information"), (PROBES, "no_probes", "probes"):
            case = self.program(flags, "hot")
            profile, _ = self.convert(*case)
            self.assertGreater(profile["ranges_dropped"][key], 0.8 * profile["ranges_read"])
            said = profgen(*words_for(*case), cwd=self.folder).stderr
            self.assertIn(f"{profile['ranges_dropped'][key]} in code without {words}", said)
            self.assertRegex(said, rf"warning: \d\d% of the sampled ranges of .* without {words}")
            self.assert_refused([*words_for(*case), "--strict", "--profile-density-threshold=0"], "--strict")

    def test_stacks_that_a_callback_breaks_are_named(self):
        """Without frame pointers in the C library, the frame above a callback can be that of _start."""
        binary, recording = by_lines(True)
        items = items_of(recording)
        listing = run("objdump", "-d", "--disassemble=_start", "-F", binary).stdout
        address, offset = (int(n, 16) for n in re.search(r"(\w+) <_start> \(File Offset: (\w+)\)", listing).groups())
        after_call = int(re.search(r"(\w+):.*\shlt", listing)[1], 16) - address + offset
        code = next(item for item in shapes.mappings(items) if item.path == str(binary))
        inside = [sample for sample in shapes.samples(items) if 0 <= sample.frames[0] - code.start < code.size]
        root = code.start + after_call - code.offset
        broken = [sample._replace(frames=(sample.frames[0], root)) for sample in inside]
        whole, cut = (self.convert(binary, self.write("perf.txt", script(shapes.mappings(items) + samples)))[0]
                      for samples in (inside, broken))
        self.assertGreater(cut["ranges_dropped"]["stack_lost"], whole["ranges_kept"] / 2)
        self.assertEqual(*(stats["ranges_kept"] + stats["ranges_dropped"]["stack_lost"] for stats in (whole, cut)))

    def test_trimming_is_named(self):
        for case in by_lines(), by_probes(True):
            options = ["--trim-cold-profile", "--profile-summary-cold-count=30000", "--profile-summary-hot-count=3000"]
            self.assertGreater(self.convert(*case, *options)[0]["counts_dropped"]["cold"], 0)

    def test_counters_that_are_read_back_balance(self):
        for make in by_lines, by_probes:
            binary, recording = make(True)
            counters = self.write("counters", ours(binary, recording, "--skip-symbolization"))
            again, direct = self.convert(binary, None, f"--up={counters}")[0], self.convert(binary, recording)[0]
            self.assertEqual(again["counts_kept"], direct["counts_kept"])
            self.assertEqual(*(bool(profile["ranges_dropped"]["stack_lost"]) for profile in (again, direct)))
