"""A store counts each interval once, whatever is copied, killed or damaged, and stays within its limits."""
import os
import random
import resource
import shutil
import signal
import stat
import subprocess

from stores import DAY, NOON, SECRET, WRITER, StoreCase, build_id, deploy, files_of, recording, release
from support import profgen, run


def size_of(store):
    return sum(-(-path.stat().st_size // 4096) * 4096 for path in (store, *store.rglob("*")))


class Days(StoreCase):
    def setUp(self):
        super().setUp()
        self.binary = release(1)
        self.recordings = [recording(self.binary, seed) for seed in (1, 2, 3)]
        self.today = [(NOON + 60 * n, path) for n, path in enumerate(self.recordings)]
        self.tomorrow = NOON + DAY, recording(release(0))

    def assert_whole(self, store=None):
        done = self.convert(self.binary, store=store)
        self.assert_same(done.stdout, self.directly(self.binary, *self.recordings))
        self.assertEqual(self.shown(self.binary, store)["intervals"], 3)
        return done.stderr

    def test_adding_up_a_day_changes_no_profile(self):
        self.add(*self.today[:2])
        self.add(self.today[2])
        self.assertEqual([path.suffix for path in self.own_files(self.binary)], [".interval"] * 3)
        self.assert_whole()
        self.add(self.tomorrow)
        self.assertEqual([path.suffix for path in self.own_files(self.binary)], [".day"])
        self.assertNotIn("warning", self.assert_whole())

    def test_rsync_before_and_after_the_day_is_added_up(self):
        central, other = self.folder / "central", self.folder / "other"
        self.add(self.today[2], store=other, host="web2")
        for interval in *self.today[:2], self.tomorrow:
            self.add(interval)
            run("rsync", "-a", f"{self.store}/", f"{other}/", central)
        self.assertEqual(len(self.own_files(self.binary, central)), 4)
        self.assertNotIn("warning", self.assert_whole(central))
        self.assertEqual(self.shown(self.binary, central)["hosts"], 2)
        self.add(self.tomorrow, store=central, host="central")
        self.assertEqual([path.suffix for path in self.own_files(self.binary, central)], [".day"] * 2)
        self.assert_whole(central)

    def test_a_copy_that_adds_up_a_part_of_a_day_from_two_hosts_of_one_name(self):
        central, other = self.folder / "central", self.folder / "other"
        self.add(self.today[0])
        self.add(self.today[1], store=other)
        run("rsync", "-a", f"{self.store}/", f"{other}/", central)
        self.add(self.tomorrow, store=central)
        self.add(self.today[2], self.tomorrow)
        run("rsync", "-a", f"{self.store}/", f"{other}/", central)
        self.assertNotIn("warning", self.assert_whole(central))

    def test_copies_side_by_side_count_once(self):
        self.add(*self.today)
        shutil.copytree(self.store, self.folder / "all/monday")
        self.add(self.tomorrow)
        shutil.copytree(self.store, self.folder / "all/tuesday")
        (self.folder / "all/loop").symlink_to(".")
        self.assert_whole(self.folder / "all")
        self.assert_same(self.convert(self.binary, f"--store={self.folder}/all/monday").stdout,
                         self.directly(self.binary, *self.recordings))

    def test_the_intervals_stand_in_for_a_damaged_day(self):
        self.add(*self.today)
        shutil.copytree(self.store, self.folder / "earlier")
        self.add(self.tomorrow)
        day, = self.own_files(self.binary)
        day.write_bytes(day.read_bytes()[:-1] + b"\x7f")
        run("rsync", "-a", f"{self.folder}/earlier/", self.store)
        self.assertIn(f"{day} is damaged and was left out", self.assert_whole())
        self.assertIn(str(day), self.add(self.tomorrow).stderr)
        self.assertEqual(self.own_files(self.binary), [day])
        self.assertNotIn("warning", self.assert_whole())

    def test_a_second_store_without_samples_is_named(self):
        self.add(*self.today)
        (self.folder / "empty").mkdir()
        self.assertRegex(self.convert(self.binary, f"--store={self.folder}/empty").stderr,
                         "warning: .*/empty adds no samples")

    def test_a_damaged_file_is_named_and_left_out(self):
        self.add(*self.today)
        first = self.own_files(self.binary)[0]
        whole, rest = first.read_bytes(), self.directly(self.binary, *self.recordings[1:])
        rng = random.Random(1)
        flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:]
                   for at in (0, 8, 12, 15, 16, 30, *rng.sample(range(len(whole)), 3))]
        for damaged in b"", whole[:19], whole[:50], whole[:-1], whole + b"\0", bytes(len(whole)), *flipped:
            first.write_bytes(damaged)
            done = self.convert(self.binary)
            self.assertRegex(done.stderr, f"warning: {first} .*left out")
            self.assert_same(done.stdout, rest)
        self.convert(self.binary, "--strict", status=1)
        self.add(self.tomorrow)
        self.assertEqual(first.read_bytes(), damaged)

    def test_a_renamed_host_does_not_count_again(self):
        self.add(*self.today)
        series = self.own_files(self.binary)[0].parent
        shutil.copytree(series, series.with_name("host-web2"))
        self.assertEqual(self.assert_whole().count("another build, host or time"), 3)

    def test_the_fuzz_target(self):
        self.add(*self.today, self.tomorrow)
        sums = profgen(f"--store={self.store}", "--store-part=1/1", "-o", "-", text=False).stdout
        self.replay("store_fuzz", [self.own_files(self.binary)[0].read_bytes(), sums])


class Limits(StoreCase):
    def test_keep_removes_old_builds_whole_and_nothing_else(self):
        old = release(0)
        self.add((NOON, deploy(old, self.folder / "bin/app")))
        directory = self.store / f"build-{build_id(old)}"
        self.assertTrue((directory / "code.zst").exists())
        notes = self.write("store/notes.txt", "mine")
        outside = self.write(f"outside/{self.own_files(old)[0].name}", "mine")
        (self.store / "build-00").symlink_to(self.folder)
        (self.folder / "host-x").symlink_to(outside.parent)
        self.add((NOON + 3 * DAY, recording(release(1))), keep=3 * DAY)
        self.assertTrue(self.own_files(old))
        self.add((NOON + 3 * DAY + 1, recording(release(1))), keep=3 * DAY)
        self.assertFalse(directory.exists())
        self.assertTrue(notes.exists() and outside.exists())

    def test_the_size_limit_first_adds_up_and_then_removes_the_oldest(self):
        binary, limit = release(1), 96 << 10
        self.add(*[(NOON + n, recording(binary)) for n in range(20)], max_size=limit)
        self.assertLessEqual(size_of(self.store), limit)
        self.assertEqual(self.shown(binary)["intervals"], 20)
        self.add(*[(NOON + n * DAY, recording(binary)) for n in range(1, 20)], max_size=limit)
        self.assertLessEqual(size_of(self.store), limit)
        self.assertGreater(size_of(self.store), limit - (16 << 10))
        shown = self.shown(binary)
        self.assertEqual(shown["last"], "2024-10-23T12:00:00Z")
        self.assertEqual(shown["first"], f"2024-10-{24 - shown['intervals']}T11:59:00Z")
        said = self.add((NOON + 20 * DAY, recording(binary)), max_size=1).stderr
        self.assertIn("exceed the store's size limit", said)
        self.assertEqual(list(self.store.iterdir()), [])

    def test_a_day_with_very_many_intervals_is_added_up_early(self):
        """Copies under other names stand in for the intervals, which would take long to write."""
        self.add((NOON, recording(release(1))))
        first, = self.own_files(release(1))
        for number in range(1498):
            first.with_name(f"{first.name[:19]}{number:016x}.interval").hardlink_to(first)
        self.add((NOON + 1, recording(release(1))))
        self.assertEqual(len(self.own_files(release(1))), 1500)
        self.add((NOON + 2, recording(release(1))))
        self.assertEqual([path.suffix for path in self.own_files(release(1))], [".day"])
        self.assertEqual(self.shown(release(1))["intervals"], 3)

    def test_it_is_private_and_has_no_data_of_the_program(self):
        self.store.mkdir(0o755)
        self.add((NOON, deploy(release(1), self.folder / "bin/app")), umask=0)
        self.assertIn(SECRET.encode(), (self.folder / "bin/app").read_bytes())
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in self.store.rglob("*")}, {0o700, 0o600})
        copies = [run("zstd", "-dc", path, text=False).stdout for path in self.store.rglob("code.zst")]
        self.assertTrue(copies)
        for content in *copies, *(path.read_bytes() for path in files_of(self.store)):
            self.assertNotIn(SECRET.encode(), content)

    def test_a_directory_with_the_set_group_id_bit_shares_the_store(self):
        self.store.mkdir()
        self.store.chmod(0o2755)
        self.add((NOON, recording(release(1))), umask=0o077)
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) for path in self.store.rglob("*")}, {0o2750, 0o640})


class Faults(StoreCase):
    def start(self, count):
        """A writer whose intervals fill a day after every third one."""
        path = recording(release(1))
        words = [str(word) for n in range(count) for word in (NOON + n * DAY // 3, path)]
        writer = subprocess.Popen([WRITER, self.store, "web1", "0", "0", *words], stdout=subprocess.PIPE, text=True)
        self.addCleanup(writer.communicate)
        self.addCleanup(writer.kill)
        return writer

    def intervals(self):
        """How many the store has, each of which must be whole."""
        self.assertEqual(profgen("show", self.store).stderr, "")
        shown = self.shown(release(1))
        self.assertEqual(shown["samples"], shown["intervals"] * self.samples)
        return shown["intervals"]

    def setUp(self):
        super().setUp()
        self.add((NOON, recording(release(1))))
        self.samples = self.shown(release(1))["samples"]

    def test_a_write_that_fails_leaves_nothing(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        before = sorted(self.store.rglob("*"))
        done = self.add((NOON + DAY, recording(release(1))), preexec_fn=limit_file_size, status=1)
        self.assertIn("cannot write: File too large", done.stderr)
        self.assertEqual(sorted(self.store.rglob("*")), before)
        self.assertEqual(self.intervals(), 1)

    def test_a_kill_loses_at_most_the_last_interval(self):
        known = 1
        for wanted in range(1, 7):
            writer = self.start(30)
            for _ in range(wanted):
                writer.stdout.readline()
            os.kill(writer.pid, signal.SIGKILL)
            added = wanted + len(writer.stdout.readlines())
            earlier, known = known, self.intervals()
            self.assertIn(known - earlier, (added, added + 1))

    def test_readers_among_writers_miss_nothing(self):
        writers, known = [self.start(20) for _ in range(3)], 1
        for _ in range(20):
            known += sum(bool(writer.stdout.readline()) for writer in writers)
            self.assertGreaterEqual(self.intervals(), known)
        self.assertEqual([writer.wait() for writer in writers], [0] * 3)
        self.assertEqual(self.intervals(), 61)
