"""Many binaries in one conversion: each gets its own samples, whatever the threads and however it is named."""
import json
import random
import re
import shutil

from support import Case, build, profgen, run

BUILD_ID = "ab" * 16
COUNT = 60


class ManyBinaries(Case):
    def setUp(self):
        """Makes binaries that differ only in their build ids, three of each name. Number N has N samples."""
        super().setUp()
        source = self.write("loop.c", "volatile int x; int main(void) { for (;;) x++; }\n")
        binary = build(f"gcc -g -pie -fPIE -Wl,--build-id=0x{BUILD_ID}", source)
        jump = re.search(r"(\w+):\tjmp +(\w+) <main", run("objdump", "-d", "--no-show-raw-insn", binary).stdout)
        self.paths, lines = [], []
        for number in range(1, COUNT + 1):
            image = binary.read_bytes().replace(bytes.fromhex(BUILD_ID), number.to_bytes(16, "little"))
            self.paths.append(self.write(f"{number % 3}/lib{(number - 1) // 3}", image))
            shift = number << 16
            lines.append(f"PERF_RECORD_MMAP2 1/1: [{0x1000 + shift:#x}(0x1000) @ 0x1000 08:01 1 0]: r-xp "
                         f"{self.paths[-1]}\n")
            lines += [f" {int(jump[1], 16) + shift:#x}/{int(jump[2], 16) + shift:#x}/P/-/-/0 " * 4 + "\n"] * number
        self.write("perf.txt", "".join(lines))

    def convert(self, *words):
        """Returns the messages, the statistics without what is measured, and the files."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        done = profgen("--perfscript=perf.txt", "--output-dir=out", "--stats=-", *words, cwd=self.folder)
        stats = json.loads(done.stdout)
        for key in "seconds", "peak_memory_bytes", "threads", "phases":
            del stats[key]
        return done.stderr, stats, {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}

    def assert_samples(self, stats, paths):
        self.assertEqual({profile["binary"]: profile["samples_used"] for profile in stats["profiles"]},
                         {str(path): number for number, path in enumerate(paths, 1)})

    def test_all_that_are_found_at_any_thread_count(self):
        said, stats, files = self.convert("--all-binaries", "--threads=1")
        self.assert_samples(stats, self.paths)
        self.assertEqual([file["samples"] for file in stats["sampled_files"]], list(range(COUNT, 0, -1)))
        self.assertEqual(set(files), {f"lib{n}{suffix}.prof" for n in range(COUNT // 3) for suffix in ("", ".2", ".3")})
        for threads in 2, 7:
            self.assertEqual(self.convert("--all-binaries", f"--threads={threads}"), (said, stats, files))

    def test_copies_under_other_names_in_any_order(self):
        copies = [shutil.copy(path, self.folder / f"copy{number}") for number, path in enumerate(self.paths)]
        words = [f"--binary={path}" for path in random.Random(1).sample(copies, COUNT)]
        self.assert_samples(self.convert(*words, words[0])[1], copies)

    def test_the_phases_add_up_to_the_time(self):
        for words, last in ([f"--binary={self.paths[-1]}"], "encode"), (["--all-binaries"], "convert_binaries"):
            stats = json.loads(profgen("--perfscript=perf.txt", "--stats=-", *words, cwd=self.folder).stdout)
            phases = {phase["name"]: phase for phase in stats["phases"]}
            self.assertEqual(len(phases), len(stats["phases"]))
            self.assertLessEqual({"open_binaries", "read_recordings", last, "write"}, set(phases))
            wall = sum(phase["wall_seconds"] for phase in phases.values())
            self.assertAlmostEqual(wall, stats["seconds"], delta=1e-3)
            self.assertGreater(phases["read_recordings"]["cpu_seconds"], 0)

    def test_a_refused_output_folder_is_not_left_behind(self):
        (self.folder / "old").mkdir()
        words = ["--perfscript=perf.txt", f"--binary={self.paths[-1]}"]
        self.assert_refused([*words, "--output-dir=old/new/deep", "--stats=old/new/deep/lib19.prof"], "same file")
        self.assert_refused([*words, "--output-dir=old/new/" + "x" * 300], "cannot create")
        self.assertEqual(list((self.folder / "old").iterdir()), [])
