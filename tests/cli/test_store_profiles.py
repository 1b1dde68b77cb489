"""The profile that a store or a directory of recordings gives for the next build, and how its binaries are found."""
import http.server
import json
import os
import re
import shutil
import threading
import time

from stores import DAY, NOON, StoreCase, build_id, deploy, recording, release, with_build_ids
from support import AARCH64, LINES, PROBES, PROFGEN, profgen, run, scratch

WITH_PROBES = "clang-22 -fdebug-info-for-profiling " + PROBES


def totals(text):
    return {name: int(total) for name, total in re.findall(r"(?m)^(\S+):(\d+):\d+$", text)}


class OneBuild(StoreCase):
    def test_it_gives_the_profile_of_its_recordings(self):
        for number, compiler in enumerate(("clang-22 " + LINES, WITH_PROBES, f"clang-22 {AARCH64} -static {LINES}")):
            with self.subTest(compiler=compiler):
                binary, store = release(1, compiler), self.folder / str(number)
                recordings = recording(binary), recording(binary, 2, 1009)
                self.add(*[(NOON, path) for path in recordings], store=store)
                for options in ("--format=text",), ("--format=text", "--trim-cold-profile"):
                    self.assert_same(self.convert(binary, *options, store=store).stdout,
                                     self.directly(binary, *recordings, options=options))

    def test_it_gives_the_layouts_of_its_recording(self):
        binary = release(1, f"clang-22 {LINES} -fbasic-block-address-map")
        self.add((NOON, recording(binary)), (NOON + 1, recording(release(2))))
        for option in "--format=bolt", "--format=propeller":
            self.assert_same(self.convert(binary, option).stdout,
                             self.directly(binary, recording(binary), options=[option]))
        self.assert_refused([f"--store={self.store}", f"--binary={release(1)}", "--format=bolt"],
                            "no samples of the very build", build_id(binary))

    def test_a_build_by_gcc_gets_its_format(self):
        old, new = release(1, "gcc-12 -O2 -g"), release(2, "gcc-12 -O2 -g")
        self.add((NOON, recording(old)))
        profgen(f"--store={self.store}", f"--binary={new}", "-o", self.folder / "ours")
        profgen(f"--binary={old}", f"--perfdata={recording(old)}", "--format=gcc", "-o", self.folder / "old")
        profgen("refresh", f"--binary={new}", self.folder / "old", "-o", self.folder / "theirs")
        self.assertEqual((self.folder / "ours").read_bytes(), (self.folder / "theirs").read_bytes())

    def test_show_tells_the_stability_that_a_conversion_does(self):
        self.add((NOON, recording(release(1))))
        stats = json.loads(profgen(f"--binary={release(1)}", f"--perfdata={recording(release(1))}", "-o", "/dev/null",
                                   "--stats=-").stdout)["profiles"][0]
        shown = self.shown(release(1))
        self.assertAlmostEqual(shown["stability"], stats["stability"], delta=0.01)
        self.assertEqual(shown["samples"], stats["samples_used"])
        row = f"{build_id(release(1))} +2024-10-04T11:59:00Z  2024-10-04T12:00:00Z +1 +1 "
        self.assertRegex(profgen("show", self.store).stdout, f"\n{release(1)}\n  {row}")

    def test_mistakes(self):
        binary = f"--binary={release(1)}"
        self.assert_refused(["--store=absent", binary], "absent: cannot read")
        self.store.mkdir()
        self.assert_refused(["--store=store", binary], "store holds no samples")
        self.add((NOON, recording(release(0))))
        for words, part in (([binary], "no usable build of the same program"), ([], "no binary is given"),
                            ([binary, "--since=1"], "so recent"), ([binary, "--since=20241004"], "--since needs"),
                            ([binary, "--since=2023-02-29"], "a day that does not exist"),
                            ([binary, "--half-life=-1"], "--half-life"), ([binary, "--pid=1"], "--pid does not work"),
                            ([binary, "-o", self.own_files(release(0))[0]], "a file of a store"),
                            (["--store-part=0/2", "-o", "x"], "K/N")):
            self.assert_refused(["--store=store", *words], part)
        self.assert_refused([binary, f"--perfdata={recording(release(1))}", "--since=1"], "needs a store")


class SeveralBuilds(StoreCase):
    def test_an_old_build_is_refreshed_and_another_program_is_not_used(self):
        old, new, other = release(1), release(2), release(0)
        self.add((NOON, recording(old)), (NOON, recording(other)))
        self.write("old.txt", self.directly(old, recording(old)))
        refreshed = profgen("refresh", f"--binary={new}", self.folder / "old.txt", "-o", "-").stdout
        self.assertIn("fibonacci", refreshed)
        done = self.convert(new, "--strict")
        self.assert_same(done.stdout, refreshed)
        self.assertRegex(done.stderr, f"100.0%  {old} with build id {build_id(old)}")
        self.assertIn("another program, which shares 1 of 3 sampled functions", done.stderr)

    def test_a_build_counts_if_it_ran_at_the_same_path(self):
        other, old, path = release(0), release(1), self.folder / "bin/app"
        self.add((NOON, deploy(other, path)))
        self.add((NOON, deploy(old, path)))
        self.keep_debug_file(other)
        accounts = self.accounts(release(2), self.keep_debug_file(old))
        self.assertEqual([entry["status"] for entry in accounts.values()], ["used", "used"])

    def test_weights(self):
        """Both releases take the same branches, so only their ages tell them apart, and not their periods."""
        old, new = release(1), release(2)
        self.add((NOON, recording(old, 1, 251)), (NOON + 14 * DAY - 3600, recording(new)))
        alone = totals(self.directly(new, recording(new)))["scale"]
        for options, weight in ([], 1 / 4), (["--half-life=14"], 1 / 2), (["--half-life=0.5"], 0):
            share = self.accounts(new, *options)[build_id(old)]["share"]
            self.assertAlmostEqual(share, weight / (1 + weight), delta=0.01)
            self.assertAlmostEqual(totals(self.convert(new, *options).stdout)["scale"] / alone, 1 + weight, delta=0.05)
        self.assertAlmostEqual(self.accounts(new, "--half-life=0")[build_id(old)]["share"], 0.5, delta=0.01)
        for since in "2024-10-05", "2024-10-04T12:00:01Z", f"@{NOON + 1}", str((time.time() - NOON) / DAY - 1):
            self.assertEqual(list(self.accounts(new, f"--since={since}", env={**os.environ, "TZ": "EST5"})),
                             [build_id(new)])
        self.assertEqual(len(self.accounts(new, "--since=2024-10-04T12:00")), 2)

    def test_the_days_of_one_build_fade_too_and_a_wrong_clock_does_not_hide_them(self):
        binary = release(1)
        self.add((NOON, recording(binary)), (NOON + 7 * DAY, recording(binary)))
        alone = totals(self.directly(binary, recording(binary)))["scale"]
        self.assertAlmostEqual(totals(self.convert(binary).stdout)["scale"] / alone, 1.5, delta=0.01)
        self.add((200000 * DAY, recording(binary)), host="web2")
        done = self.convert(binary)
        self.assertAlmostEqual(totals(done.stdout)["scale"] / alone, 2.5, delta=0.01)
        self.assertIn("dated after tomorrow", done.stderr)

    def test_builds_with_and_without_probes_are_added_up_by_lines(self):
        with_probes, new = release(1, WITH_PROBES), release(2, WITH_PROBES)
        self.add((NOON, recording(with_probes)))
        self.assertIn("CFGChecksum", self.convert(new).stdout)
        self.add((NOON, recording(release(1))))
        self.assertNotIn("CFGChecksum", self.convert(new).stdout)
        self.assertEqual([entry["status"] for entry in self.accounts(new).values()], ["used", "used"])

    def test_several_binaries_share_a_profile(self):
        self.add((NOON, recording(release(1))), (NOON, recording(release(0))))
        names = totals(self.convert(release(2), f"--binary={release(0)}", "--combine").stdout)
        self.assertLessEqual({"fibonacci", "twist"}, set(names))

    def test_any_number_of_threads_or_parts_gives_the_same_bytes(self):
        for host in range(5):
            self.add(*[(NOON + (host + n) * DAY, recording(release(n), host % 2 + 1)) for n in (1, 2)],
                     host=f"web{host}")
        want = self.convert(release(2), "--threads=1").stdout
        self.assert_same(self.convert(release(2), "--threads=3").stdout, want)
        parts = [self.folder / f"part{n}" for n in (1, 2, 3)]
        for number, part in enumerate(parts, 1):
            profgen(f"--store={self.store}", f"--store-part={number}/3", "-o", part)
        others = [f"--store={part}" for part in parts[1:]]
        self.assert_same(self.convert(release(2), *others, store=parts[0]).stdout, want)
        self.assertIn("each part exactly once", self.convert(release(2), others[0], store=parts[0], status=1).stderr)

    def test_a_directory_of_recordings_converts_as_a_store_does(self):
        intervals = [(NOON + days * DAY, with_build_ids(recording(release(number)).parent))
                     for number, days in ((1, 0), (2, 7), (0, 0))]
        self.add(*intervals)
        for number, (end, path) in enumerate(intervals):
            os.utime(self.write(f"recordings/{number}/perf.data", path.read_bytes()), (end, end))
        junk = self.write("recordings/junk", "\1\2")
        want = self.convert(release(2)).stdout
        self.assert_same(self.convert(release(2), "--strict", store=junk.parent).stdout, want)
        done = profgen(f"--perfdata={junk.parent}", f"--binary={release(2)}", "--format=text", "-o", "-")
        self.assert_same(done.stdout, want)
        self.assertIn(f"{junk} was left out", done.stderr)

    def test_a_file_that_is_newer_than_a_recording_without_build_ids_is_not_trusted(self):
        path = self.write("recordings/perf.data", recording(release(1)).read_bytes())
        self.assertEqual(list(self.accounts(release(2), store=path.parent)), [build_id(release(1))])
        os.utime(path, (NOON, NOON))
        self.assertIn("does not state the build id", self.convert(release(2), store=path.parent, status=1).stderr)


class Binaries(StoreCase):
    """Release 1 ran stripped, and an upgrade has replaced it."""

    def upgrade(self, compiler="clang-22 " + LINES):
        self.old, self.new = release(1, compiler), release(2, compiler)
        self.path = self.folder / "bin/app"
        self.recording = deploy(self.old, self.path)
        self.add((NOON, self.recording))
        self.want = self.convert(self.new, f"--debug-file-directory={self.old.parent}").stdout
        self.stripped = self.write("stripped", self.path.read_bytes())
        run("strip", self.new, "-o", self.path)

    def test_the_debug_file_is_enough(self):
        self.upgrade(WITH_PROBES)
        self.assertIn("CFGChecksum", self.want)
        option = self.keep_debug_file(self.old)
        self.assert_same(self.convert(self.new, option, "--strict").stdout, self.want)
        copy = self.store / f"build-{build_id(self.old)}/code.zst"
        copy.write_bytes(copy.read_bytes()[:-5])
        self.assertIn(f"{copy} is damaged", self.convert(self.new, option, status=1).stderr)
        shutil.copy(self.stripped, self.folder / "debug/any-name")
        self.assert_same(self.convert(self.new, option, "--strict").stdout, self.want)

    def test_a_binary_without_a_build_id(self):
        self.upgrade(f"clang-22 {LINES} -Wl,--build-id=none")
        self.assert_same(self.convert(self.new, f"--debug-file-directory={self.old.parent}").stdout, self.want)

    def test_a_missing_build_is_named(self):
        self.upgrade()
        self.add((NOON, recording(self.new)))
        done = self.convert(self.new)
        self.assertIn(f"warning: the samples of {self.path} with build id {build_id(self.old)} are left", done.stderr)
        self.assert_same(done.stdout, self.directly(self.new, recording(self.new)))
        self.assertEqual(self.accounts(self.new)[build_id(self.old)]["status"], "missing")

    def test_all_binaries_finds_a_replaced_one(self):
        self.upgrade()
        profgen(f"--perfdata={self.recording}", "--all-binaries", self.keep_debug_file(self.old, whole=True),
                "--format=text", f"--output-dir={self.folder}/out")
        self.assert_same((self.folder / "out/app.prof").read_text(), self.directly(self.old, self.recording))

    def serve(self, **kinds):
        """Serves the old release's files by debuginfod's protocol. Returns the environment that names the server."""
        files = {f"/buildid/{build_id(self.old)}/{kind}": path.read_bytes() for kind, path in kinds.items()}
        asked = self.asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                content = files.get(self.path, b"")
                self.send_response(200 if content else 404)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self.server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=[0.01]).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)
        return {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server.server_port}", "no_proxy": "*",
                "DEBUGINFOD_CACHE_PATH": str(scratch()), "DEBUGINFOD_RETRY_LIMIT": "0"}

    def test_debuginfod_serves_a_store_and_is_asked_only_for_what_is_missing(self):
        self.upgrade()
        run("objcopy", "--only-keep-debug", self.old, self.folder / "old.debug")
        (self.store / f"build-{build_id(self.old)}/code.zst").unlink()
        environment = self.serve(debuginfo=self.folder / "old.debug", executable=self.stripped)
        self.assert_same(self.convert(self.new, "--strict", env=environment).stdout, self.want)
        self.assertEqual(self.asked, [f"/buildid/{build_id(self.old)}/{kind}" for kind in ("executable", "debuginfo")])

    def test_debuginfod_serves_the_other_commands(self):
        self.upgrade()
        environment = self.serve(debuginfo=self.old, executable=self.stripped)
        words = [f"--perfdata={self.recording}", "--format=text"]
        want = self.directly(self.old, self.recording)
        self.assert_same(profgen(f"--binary={self.stripped}", *words, "-o", "-", env=environment).stdout, want)
        profgen("--all-binaries", *words, f"--output-dir={self.folder}", env=environment)
        self.assert_same((self.folder / "app.prof").read_text(), want)
        for command in ["check", "--min=1"], ["refresh", "-o", "-"], ["report", "-o", "-"]:
            argv = *command, f"--binary={self.stripped}", self.folder / "app.prof"
            profgen(*argv, env=environment)
            self.assertIn("has no debug information", profgen(*argv, status=None).stderr)

    def test_a_server_that_has_another_build_or_is_down(self):
        self.upgrade()
        words = [f"--binary={self.stripped}", f"--perfdata={self.recording}"]
        environment = self.serve(debuginfo=self.new)
        self.assert_refused(words, "has no debug information", env=environment)
        self.server.shutdown()
        self.server.server_close()
        environment["DEBUGINFOD_CACHE_PATH"] = str(scratch())
        self.assert_refused(words, "cannot ask debuginfod", env=environment)

    def test_the_program_does_not_load_libdebuginfod_at_its_start(self):
        self.assertNotRegex(run("readelf", "-d", PROFGEN).stdout, "debuginfod|curl")
