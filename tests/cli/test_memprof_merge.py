import gzip
import sys

from heap_support import FIXTURES, FLAGS, FULL, HEADER, HeapCase, as_version_3, canon, instrument, record, sums
from suites import suite
from support import PROFDATA, profgen, run


class LikeThePeer(HeapCase):
    def test_both_clangs_in_every_version_and_schema(self):
        generated = self.write("big.cpp", run(sys.executable, FIXTURES / "gen_big.py", 300, 6, 5).stdout)
        for source in "small.cpp", generated:
            for clang in 19, 22:
                binary = instrument(source, clang=clang)
                for options in [(f"--memprof-version={v}", *schema) for v in (2, 3, 4) for schema in ((), (FULL,))]:
                    with self.subTest(source=source, clang=clang, options=options):
                        ours, theirs = self.assert_merges_like_peer(record(binary), binary, *options)
                        self.assertEqual(self.merge(theirs, *options).read_bytes(), ours.read_bytes())

    def test_ways_to_link(self):
        for flags in "-no-pie -fno-pie", "-fuse-ld=lld", "-fuse-ld=lld -no-pie -fno-pie", "-g -gdwarf-4", "-O0":
            with self.subTest(flags):
                binary = instrument(flags=f"{FLAGS} {flags}")
                self.assert_merges_like_peer(record(binary, "2"), binary)

    def test_a_lone_profile_keeps_its_twins(self):
        ours, _ = self.assert_merges_like_peer(record(instrument()), instrument())
        self.assertGreaterEqual(canon(ours).count("MemInfoBlock"), len(sums(ours)[0]) + 2)

    def test_raw_version_3(self):
        raw = self.write("raw", as_version_3(record(instrument()).read_bytes()))
        self.assert_merges_like_peer(raw, instrument(), FULL)

    def test_stacks_in_another_order_than_their_records(self):
        data = record(instrument()).read_bytes()
        first = HEADER.unpack_from(data)[4] + 8
        swapped = data[:first] + data[first + 152:first + 304] + data[first:first + 152] + data[first + 304:]
        self.assert_merges_like_peer(self.write("raw", swapped), instrument())

    def test_histograms(self):
        for clang in 19, 22:
            binary = instrument(flags=f"{FLAGS} -mllvm -memprof-histogram", clang=clang)
            self.assert_merges_like_peer(record(binary, "2"), binary, FULL)

    def test_profiles_in_one_file_combine_by_the_runtimes_rules(self):
        binary = instrument("small.cpp")
        self.assert_merges_like_peer(self.write("twice", record(binary).read_bytes() * 2), binary, FULL)

    def test_cold_contexts_in_the_summary(self):
        binary = instrument("small.cpp")
        text = profgen("memprof", "show", "--yaml", self.merge(record(binary), "--profiled-binary", binary)).stdout
        source = self.write("old.yaml", text.replace("TotalLifetime: 1", "TotalLifetime: 9001"))
        theirs = self.peer_merge(source, "--memprof-version=4")
        self.assertNotIn("cold contexts: 0", canon(theirs))
        self.assert_same(canon(self.merge(theirs, "--memprof-version=4")), canon(theirs))


class ForClang(HeapCase):
    def test_both_mark_the_cold_context_from_the_default_output(self):
        for recorder in 19, 22:
            binary = instrument("small.cpp", clang=recorder)
            profile = self.merge(record(binary), "--profiled-binary", binary)
            for clang in 19, 22:
                done = run(f"clang++-{clang}", *FLAGS.split(), f"-fmemory-profile-use={profile}", "-mllvm",
                           "-memprof-ave-lifetime-cold-threshold=1", "-S", "-emit-llvm", FIXTURES / "small.cpp", "-o-")
                self.assertRegex(done.stdout, r'!\{!\d+, !"cold"')
                self.assertIn('"memprof"="notcold"', done.stdout)
                self.assertEqual(done.stderr, "")


class LosingNothing(HeapCase):
    def setUp(self):
        super().setUp()
        self.binaries = instrument(), instrument(flags=f"{FLAGS} -no-pie -fno-pie")
        self.flags = [f"--profiled-binary={binary}" for binary in self.binaries]
        self.runs = [(record(self.binaries[n % 2], str(n)), self.flags[n % 2]) for n in range(4)]
        self.raws = [raw for raw, _ in self.runs]

    def test_several_files_equal_the_sum_of_the_single_ones(self):
        merged = self.merge(*self.raws, *self.flags)
        allocations, calls = sums(merged)
        self.assertEqual((allocations, calls), sums(*[self.peer_merge(*words) for words in self.runs]))
        self.assertEqual(canon(merged).count("Frames:"), len(calls))
        sizes = [fields[:2] for fields in allocations.values()]
        self.assertIn([12, 4 * (16 + 32 + 48)], sizes)
        self.assertIn([6, 6 * 40 + 1 + 3 + 6], sizes)

    def test_any_mix_of_inputs_gives_the_same_bytes(self):
        want = self.merge(*self.raws, *self.flags).read_bytes()
        joined = self.write("joined.gz", gzip.compress(b"".join(raw.read_bytes() for raw in reversed(self.raws))))
        self.assertEqual(self.merge(joined, *self.flags, self.flags[0]).read_bytes(), want)
        indexed = [self.peer_merge(*self.runs[n], f"--memprof-version={n + 1}") for n in (1, 2, 3)]
        self.assertEqual(self.merge(*indexed, *self.runs[0]).read_bytes(), want)

    @suite("toolchains")
    def test_files_indexed_by_llvm_19(self):
        binary = instrument(clang=19)
        words = record(binary, "2"), f"--profiled-binary={binary}"
        for version in range(4):
            theirs = self.peer_merge(*words, f"--memprof-version={version}", peer="llvm-profdata-19")
            self.assertEqual(self.merge(theirs).read_bytes(), self.merge(*words).read_bytes())

    def test_callees_are_united(self):
        template = ("---\nHeapProfileRecords:\n  - GUID: main\n    CallSites:\n      - Frames:\n"
                    "          - { Function: main, LineOffset: 1, Column: 2, IsInlineFrame: false }\n"
                    "        CalleeGuids: [ %s ]\n...\n")
        inputs = [self.peer_merge(self.write("in.yaml", template % guids), "--memprof-version=4")
                  for guids in ("0x1, 0x2", "0x2, 0x3")]
        merged = self.merge(*inputs, "--memprof-version=4")
        self.assertRegex(run(PROFDATA, "show", "--memory", merged).stdout, r"CalleeGuids: +\[ 0x1, 0x2, 0x3 \]")
        self.assertIn("CalleeGuids: [ 0x1, 0x2, 0x3 ]", profgen("memprof", "show", merged).stdout)
        self.merge(*inputs)
        self.assertIn("--memprof-version=4 keeps them", self.messages)


class Frames(HeapCase):
    def names(self, *words):
        done = profgen("memprof", "show", "--top=1", "--function=main", *words)
        self.messages = done.stderr
        return done.stdout.splitlines()[2].split("  ")[-1]

    def test_a_shared_library_keeps_its_frames(self):
        library = instrument("library.cpp", f"{FLAGS} -shared -fPIC", name="libmake.so")
        binary = instrument("library_user.cpp", f"{FLAGS} {library}")
        words = record(binary), f"--profiled-binary={binary}"
        self.assertEqual(self.names(*words), "main+1:12")
        self.assertRegex(self.messages, r"dropped \d+ frames .* and [1-9] contexts")
        self.assertEqual(self.names(*words, f"--profiled-binary={library}"), "from_library(int)+0:39 <- main+1:12")

    def test_a_runtime_with_debug_information_is_dropped(self):
        runtime = self.write("memprof_new_delete.cpp", (FIXTURES / "library.cpp").read_text())
        binary = instrument("library_user.cpp", f"{FLAGS} {runtime}")
        self.assert_merges_like_peer(record(binary), binary)
        self.assertEqual(self.names(record(binary), f"--profiled-binary={binary}"), "main+1:12")

    def test_a_separate_debug_file(self):
        binary, stripped, debug = instrument(), self.folder / "stripped", self.folder / "debug"
        run("objcopy", "--only-keep-debug", binary, debug)
        run("objcopy", "--strip-all", binary, stripped)
        merged = self.merge(record(binary), "--profiled-binary", stripped, "--debug-binary", debug)
        self.assertEqual(merged.read_bytes(), self.merge(record(binary), "--profiled-binary", binary).read_bytes())
