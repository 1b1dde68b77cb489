"""The library survives a lack of memory."""
from support import BUILD, LINES, PROBES, SANITIZED, TESTS, Case, build, run
from test_library_parity import LINES_PROFILE, STEPS, Steps
from twins import copy_twins


class LackOfMemory(Steps):
    """Whichever allocation fails, the call says so or gives the right result, and nothing stays allocated or open."""

    def check(self, *steps, form):
        if SANITIZED:
            self.assertTrue(self.library(*steps, form=form))  # sanitizers bring their own allocator and leak check
            return
        shim = build("gcc -shared -fPIC", TESTS / "fixtures/convert/faults.c")
        done = run(STEPS, "--fail-each", *steps, "write", "out", form, cwd=self.folder, env={"LD_PRELOAD": shim})
        self.assertFalse(done.stderr)
        self.assertGreater(int(done.stdout), 20)

    def test_flat_profiles_and_their_sum_for_gcc(self):
        copy_twins(self.folder, LINES)
        self.check("generate", "app", "perf.data", "generate", "app", "perf.txt", "merge", 1, form="gcc")

    def test_contexts_by_lines_with_compressed_split_dwarf(self):
        copy_twins(self.folder, LINES + " -gsplit-dwarf -gz=zlib", stacks=True)
        self.check("generate", "app", "perf.data", form="text")

    def test_contexts_by_probes_from_compressed_text(self):
        copy_twins(self.folder, PROBES, stacks=True)
        run("zstd", "perf.txt", cwd=self.folder)
        self.check("generate", "app", "perf.txt.zst", form="extbinary")

    def test_reading_and_merging_each_format(self):
        self.write("text", LINES_PROFILE)
        steps = ["read", "text"]
        formats = {"binary": ["--binary"], "gcov": ["--gcc"], "md5": ["--use-md5", "--compress-all-sections"]}
        for name, options in formats.items():
            self.write(name, self.command("merge", "text", *options))
            steps += ["read", name, "merge", 1]
        self.check(*steps, form="extbinary")


class SystemLayer(Case):
    def test_no_failed_allocation_leaves_memory_a_descriptor_a_child_or_a_temporary_file(self):
        (self.folder / "link").symlink_to("target")
        env = {} if SANITIZED else {"LD_PRELOAD": build("gcc -shared -fPIC", TESTS / "fixtures/convert/faults.c")}
        done = run(BUILD / "tests/system_steps", cwd=self.folder, env=env)
        self.assertFalse(done.stderr)
        self.assertEqual([int(count) > 1 for count in done.stdout.split()], [] if SANITIZED else [True] * 5)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["link", "target"])
