"""With several recordings and builds, each build gets its own samples, and no input is lost or misused in silence.

PROFGEN_BUILDS=FIRST-LAST chooses other seeds for the random programs. No test here needs llvm-profgen."""
import os
import random
import re

import shapes
from conversion import by_lines, items_of, ours, words_for
from random_program import plan
from recordings import script
from suites import suite
from support import TESTS, Case, build, need, profgen, run, simulate

FIRST, LAST = map(int, os.environ.get("PROFGEN_BUILDS", "1-3").split("-"))
GROWING = """volatile long x;
#ifdef NEW
__attribute__((noinline)) void added(int n) { for (int i = 0; i < n; i++) { if (i % 7) x += i * x; else x -= 3; } }
#endif
__attribute__((noinline)) void hot(int n) { for (int i = 0; i < n; i++) if (i & 1) x += i; }
int main(int argc, char **argv) { for (int k = 0; k < 500; k++) hot(300 + argc); return !argv; }
"""
KERNEL = 0xffffffff81000000


@suite("toolchains")
class RandomBuilds(Case):
    def record(self, seed, number, stacks):
        """Returns a build, and the items of its recording as if it had run as /srv/app."""
        sources, compiler, sampling, _ = plan(seed)
        folder = self.folder / str(number)
        for name, text in sources.items():
            self.write(f"{number}/{name}", text)
        run(*compiler.split(), ["-O1", "-O2", "-Os"][number], "-Wl,--build-id", *sources, "-o", "app", cwd=folder)
        sampling = re.sub(r"stacks=\d", f"stacks={stacks}", sampling)
        run(TESTS / "lbrsim/lbrsim", f"out=perf,{sampling}", folder / "app", cwd=folder)
        build_id = bytes.fromhex(re.search(r"Build ID: (\w+)", run("readelf", "-n", folder / "app").stdout)[1])
        items = items_of(folder / "perf.txt")
        own = [item._replace(path="/srv/app", build_id=build_id) for item in shapes.mappings(items)
               if item.path == str(folder / "app")]
        return folder / "app", own, shapes.samples(items)

    def data(self, name, items):
        writer = shapes.writer(items)
        return self.write(name, writer.file(writer.records(items)))

    def check(self, seed):
        need("qemu-x86_64", "ld.lld-22")
        rng = random.Random(seed)
        stacks = rng.randint(0, 1)
        builds = [self.record(source, number, stacks) for number, source in enumerate((seed, seed, seed + 1000))]
        recordings, alone = [[] for _ in range(rng.randint(2, 4))], [[] for _ in builds]
        for number, (_, mappings, samples) in enumerate(builds):
            for process in range(4):
                pid, low = 100 * number + process + 1, rng.choice([1, 97, 5003, 10**6])
                high = rng.choice([low, 3 * low])
                items = [item._replace(pid=pid) for item in mappings]
                items += [sample._replace(pid=pid, period=rng.randint(low, high)) for sample in samples[process::4]]
                recordings[(number + process) % len(recordings)] += items
                alone[number] += items
        files = [self.data(f"{number}.data", items) for number, items in enumerate(recordings)]
        options = ["--format=text", "--infer-missing-frames=0"]
        profgen(*(f"--binary={binary}" for binary, _, _ in builds), *(f"--perfdata={file}" for file in files),
                *options, f"--threads={rng.randint(1, 5)}", "--output-dir=all", cwd=self.folder)
        for (binary, _, _), items, name in zip(builds, alone, ("app.prof", "app.2.prof", "app.3.prof")):
            want = ours(binary, self.data("alone.data", items), *options)
            self.assert_same((self.folder / "all" / name).read_text(), want)
            self.assert_same(ours(binary, None, *(f"--perfdata={file}" for file in files), *options), want)
            counters = [self.folder / f"{file.name}.counters" for file in files]
            for file, output in zip(files, counters):
                profgen(f"--binary={binary}", f"--perfdata={file}", *options, "--skip-symbolization", "-o", output)
            self.assert_same(ours(binary, None, *(f"--up={file}" for file in counters), *options), want)


for number in range(FIRST, LAST + 1):
    setattr(RandomBuilds, f"test_seed_{number}", lambda self, seed=number: self.check(seed))


class Recordings(Case):
    def test_one_that_adds_nothing_is_named(self):
        binary, recording = by_lines()
        items = items_of(recording)
        elsewhere = [item._replace(path="/bin/other", build_id=b"\1" * 20) for item in shapes.mappings(items)]
        for name, content in (("no-mappings", script(shapes.samples(items))), ("empty", b""),
                              ("error", b"failed to open perf.data: Permission denied\n"),
                              ("other-program", script(elsewhere + shapes.samples(items)))):
            useless = self.write(name, content)
            for order in (recording, useless), (useless, recording):
                words = [f"--binary={binary}", *(f"--perfscript={file}" for file in order)]
                self.assert_refused([*words, "--strict"], useless)
                self.assertNotIn(f"{recording} adds", profgen(*words, cwd=self.folder, status=None).stderr)

    def test_one_of_another_build_is_refused_among_many(self):
        source = self.write("a.c", GROWING)
        old, new = build("gcc -O1 -g", source), build("gcc -O1 -g -DNEW", source)
        right = simulate(new, "period=101") / "perf.txt"
        items = items_of(simulate(old, "period=101") / "perf.txt")
        wrong = self.write("old.txt", script([item._replace(path=item.path.replace(str(old), str(new)))
                                              for item in shapes.mappings(items)] + shapes.samples(items)[500:520]))
        self.assert_refused(words_for(new, right, f"--perfscript={wrong}"), wrong, "another build")


class StoredCounts(Case):
    def test_those_of_another_build_are_refused(self):
        source = self.write("a.c", GROWING)
        for compiler in "gcc -O1 -g", "aarch64-linux-gnu-gcc -O1 -g -static":
            old, new = build(compiler, source), build(compiler + " -DNEW", source)
            recording = simulate(old, "period=211") / "perf.data"
            for options in ["--format=text"], ["--format=bolt"]:
                stored = self.folder / "stored"
                profgen(*words_for(old, recording, *options), "--skip-symbolization", "-o", stored)
                profgen(*words_for(old, None, f"--up={stored}", *options), "--strict", "-o", "-")
                self.assert_refused(words_for(new, None, f"--up={stored}", *options), stored)

    def traces(self, binary, recording):
        return profgen(*words_for(binary, recording, "--format=bolt"), "-o", "-").stdout

    def test_cut_traces_are_refused(self):
        binary, recording = by_lines()
        text = self.traces(binary, recording)
        lines = text.splitlines(keepends=True)
        self.assert_refused(words_for(binary, None, f"--up={self.write('cut', text[:-2])}", "--format=bolt"),
                            "must be whole")  # The cut takes the whole count if that has one digit.
        for cut in text[:-1], "".join(lines[:len(lines) // 3]), "".join(lines[:len(lines) // 2]):
            self.assert_refused(words_for(binary, None, f"--up={self.write('cut', cut)}", "--format=bolt"), "cut short")
        for whole in text, text.replace("\n", "\r\n"), "".join(reversed(lines)):
            again = profgen(*words_for(binary, None, f"--up={self.write('whole', whole)}", "--format=bolt"), "-o", "-")
            self.assert_same(again.stdout, text)

    def test_a_return_from_an_interrupt_is_no_trace(self):
        """With a filter for user code, x86-64 records the return from the kernel but not the entry."""
        binary, recording = by_lines()
        items = items_of(recording)
        interrupted = [sample._replace(branches=(*sample.branches[:5], (KERNEL, sample.branches[4][0]),
                                                 *sample.branches[5:])) for sample in shapes.samples(items)]
        plain, wrong = (self.write(name, script(shapes.mappings(items) + samples))
                        for name, samples in (("plain.txt", shapes.samples(items)), ("interrupted.txt", interrupted)))
        self.assert_same(self.traces(binary, wrong), self.traces(binary, plain))
