"""A conversion judges whether there are enough samples."""
import json
import random
from collections import Counter
from statistics import mean

import shapes
from conversion import by_lines, by_probes, items_of, ours, words_for
from perfdata import BRANCH_STACK, CALLCHAIN, IP, Event, Writer
from recordings import script
from support import Case, profgen


def agreement(first, second):
    return 2 * sum((first & second).values()) / sum((first + second).values())


class Stability(Case):
    def excerpt(self, case, count):
        """The binary, a recording of so many of its samples, and those samples."""
        binary, recording = case
        items = items_of(recording)
        samples = random.Random(count).sample(shapes.samples(items), count)
        return binary, self.write(f"{count}.txt", script(shapes.mappings(items) + samples)), samples

    def figures(self, binary, recording, *options):
        done = profgen(*words_for(binary, recording, *options), "--stats=-", "-o", self.folder / "profile")
        return json.loads(done.stdout)["profiles"][0]

    def test_it_is_the_agreement_of_random_halves(self):
        rng = random.Random(1)
        for least in (20, 100, 500):
            dealt, stated = [], []
            for count in range(least, least + 8):  # the figure of one small excerpt is itself noisy
                binary, recording, samples = self.excerpt(by_lines(), count)
                stated.append(self.figures(binary, recording)["stability"])
                for _ in range(20):
                    halves = Counter(), Counter()
                    for sample in samples:
                        rng.choice(halves).update(branch[1] for branch in sample.branches)
                    dealt.append(agreement(*halves))
            self.assertAlmostEqual(mean(stated), mean(dealt), delta=(1 - mean(dealt)) / 4)

    def test_the_samples_of_a_window_are_dealt_together(self):
        binary, recording = by_lines()
        writer, stated = Writer(), {}
        for name, copies, apart in (("once", 1, 0), ("windows", 12, 0), ("apart", 12, 1)):
            records = writer.records(shapes.mappings(items_of(recording)))
            for number, sample in enumerate(self.excerpt(by_lines(), 100)[2]):
                records += [writer.encode(sample, 10**6 + 100 * number + apart * copy) for copy in range(copies)]
            stated[name] = self.figures(binary, self.write(f"{name}.data", writer.file(records)))["stability"]
        self.assertAlmostEqual(stated["windows"], stated["once"], delta=(1 - stated["once"]) / 4)
        self.assertLess(1 - stated["apart"], (1 - stated["once"]) / 2)

    def test_few_samples_are_thin_and_fail_strict(self):
        for case in by_lines(), by_probes(True):
            words = words_for(*self.excerpt(case, 12)[:2])
            self.assert_refused([*words, "--strict"], "is thin: two halves of its samples agree to", "--strict")

    def test_a_stable_profile_passes_strict_whatever_its_density(self):
        binary, recording, _ = self.excerpt(by_lines(), 120)
        self.assertLess(self.figures(binary, recording, "--strict")["density"], 50)
        for flag in "--profile-density-threshold=50", "--profile-density-cutoff-hot=990000":
            self.assert_refused([*words_for(binary, recording, flag), "--strict"], "is thin: its density")

    def test_a_density_threshold_replaces_the_judgement(self):
        binary, recording, _ = self.excerpt(by_lines(), 12)
        self.assertLess(self.figures(binary, recording, "--strict", "--profile-density-threshold=0")["stability"], 0.8)

    def test_it_is_the_same_for_any_thread_count_order_and_form(self):
        binary, recording = by_probes(True)
        items = items_of(recording)
        backwards = self.write("backwards.txt", script(shapes.mappings(items) + shapes.samples(items)[::-1]))
        found = {self.figures(binary, path, f"--threads={threads}")["stability"]
                 for path in (recording, backwards, recording.with_suffix(".data")) for threads in (1, 5)}
        self.assertEqual(len(found), 1)
        self.assertGreater(found.pop(), 0.9)

    def test_counters_cannot_tell_loops_and_so_give_an_upper_bound(self):
        binary, recording, _ = self.excerpt(by_lines(), 100)
        counters = self.write("counters", ours(binary, recording, "--skip-symbolization"))
        self.assertGreater(self.figures(binary, None, f"--unsymbolized-profile={counters}")["stability"],
                           self.figures(binary, recording)["stability"])

    def test_until_stable_survives_damaged_records(self):
        records = Writer(Event(fields=IP | CALLCHAIN | BRANCH_STACK)).records(items_of(by_lines(True)[1])[:12])
        self.replay("convergence_fuzz", [b"".join(records)], 60)
