"""What a conversion tells the user: refusals, warnings, the summary and the options' spellings."""
import contextlib
import json
import os
import pty
import re
import resource
import signal
import subprocess
import time

import shapes
from conversion import by_lines, by_probes, items_of, ours, recorded, words_for
from recordings import script
from suites import suite
from support import LINES, PEER, PROFGEN, ROOT, SANITIZED, Case, build, profgen, run


class Refusals(Case):
    def setUp(self):
        super().setUp()
        self.binary, self.recording = by_lines()
        self.items = items_of(self.recording)

    def refused(self, words, *parts, **options):
        earlier = self.write("out/app.prof", "earlier")
        self.assert_refused([*words, "-o", earlier], *parts, **options)
        self.assertEqual((os.listdir(earlier.parent), earlier.read_text()), (["app.prof"], "earlier"))

    def test_recordings(self):
        samples = shapes.samples(self.items)
        for content, *parts in [
            (b"", "empty"),
            (script(shapes.mappings(self.items)), "there are no samples"),
            (script([sample._replace(branches=()) for sample in samples]), "perf record -b"),
            (script(samples), "no mapping events", "--show-mmap-events"),
            (script([self.items[0]._replace(path="/usr/bin/true"), *self.items[1:]]), "/usr/bin/true", "libc.so"),
            (script([self.items[0]._replace(start=1 << 40), *self.items[1:]]), "none of its code was sampled"),
        ]:
            with self.subTest(parts[0]):
                self.refused(words_for(self.binary, self.write("perf.txt", content)), "perf.txt", *parts)
        self.refused(words_for(self.binary, "absent.txt"), "absent.txt", "No such file")

    @suite("live")
    def test_a_real_recording_without_branches(self):
        run("perf", "record", "-e", "cpu-clock", "-o", "perf.data", self.binary, cwd=self.folder)
        self.refused([f"--binary={self.binary}", "--perfdata=perf.data"], "perf record -b")

    def test_binaries(self):
        image = self.binary.read_bytes()
        run("objcopy", "--strip-debug", self.binary, self.folder / "stripped")
        run("objcopy", "--only-keep-debug", self.binary, self.folder / "debug")
        for content, *parts in [
            (b"#!/bin/sh\n", "not an ELF file"),
            (image[:18] + b"\xf3\0" + image[20:], "another architecture (RISC-V"),
            (image[:len(image) // 2], "damaged or cut short"),
            ((self.folder / "stripped").read_bytes(), "no debug information", "-g"),
            ((self.folder / "debug").read_bytes(), "holds no code", "--debug-binary"),
        ]:
            with self.subTest(parts[0]):
                self.refused(words_for(self.write("app", content), self.recording), "app: ", *parts)

    def test_samples_only_in_code_without_debug_information(self):
        run("gcc", "-g", "-c", self.write("idle.c", "int idle(void) { return 1; }"), cwd=self.folder)
        self.refused(words_for(*recorded(f"gcc -O2 {self.folder}/idle.o")), "would be empty", "-g")

    def test_recordings_of_two_kinds(self):
        self.refused(words_for(*by_lines(), f"--perfscript={by_lines(True)[1]}"), "--ignore-stack-samples")

    def test_counters(self):
        for text, part in [("", "empty"), ("2\n", "cut short"), ("1\nzz\n", "line 2: expected START-END:COUNT"),
                           ("1\nffffff-ffffff:1\n0\n", "not one of the binary's instructions"),
                           ("[" + "f:1 @ " * 5000 + "g]\n0\n0\n", "limit of 4096")]:
            self.refused(words_for(self.binary, None, f"--up={self.write('counters', text)}"), "counters: line", part)

    def test_options(self):
        for words, part in [(["--formt=text"], "did you mean --format?"), (["--format=xml"], "xml"),
                            (["--threads=many"], "whole number"), (["--quiet=maybe"], "true, false"),
                            (["stray"], "follows no option"), (["--x86-asm-syntax=intel"], "not supported"),
                            (["--up=x"], "cannot be mixed"), (["--profile-summary-cutoff-hot=1000000"], "at most")]:
            self.refused(words_for(self.binary, self.recording, *words), part)
        self.refused(words_for(*by_probes(), "--format=binary"), "binary")
        self.assert_refused([], "--binary")
        self.assert_refused(words_for(self.binary, self.recording, "-o", self.recording), "is an input")

    def test_full_disk(self):
        words = words_for(self.binary, self.recording)
        self.assert_refused([*words, "-o", "/dev/full"], "no space left")
        self.refused(words, "cannot write", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)))

    def test_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.assert_refused(words_for(self.binary, self.recording, "-o", "-"), "Broken pipe", stdout=writer)
        os.close(writer)

    def test_interrupt(self):
        words = [PROFGEN, *words_for(self.binary, "-")]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=self.folder,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            process.stdin.write(self.recording.read_bytes())
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), -signal.SIGINT)
            self.assertIn(b"profgen: interrupted", process.stderr.read())
        self.assertEqual(os.listdir(self.folder), [])

    def test_failing_allocations(self):
        """Sanitizers bring their own allocator, so under them this checks only the run in which nothing fails."""
        shim = build("gcc -shared -fPIC", ROOT / "tests/fixtures/convert/faults.c")
        for case in by_lines(True), by_probes(True):
            want, failures = ours(*case), 0
            for allowed in [] if SANITIZED else range(0, 2000, 11):
                output = self.write("out/app.prof", "earlier")
                done = profgen(*words_for(*case), "--format=text", "-o", output, "--threads=2", status=None,
                               env={"LD_PRELOAD": shim, "FAULT_AT": str(allowed), "FAULT_PERSISTS": "1"})
                self.assertIn(done.returncode, (0, 1), allowed)
                self.assertEqual(os.listdir(output.parent), ["app.prof"])
                self.assertIn(output.read_text(), ["earlier", want] if done.returncode else [want], allowed)
                self.assertRegex(done.stderr, "error: .*memory" if done.returncode else "^", allowed)
                failures += done.returncode
            self.assertTrue(want and (SANITIZED or 10 < failures < 180), failures)


class Warnings(Case):
    def warned(self, words, part):
        words = [*words, "--profile-density-threshold=0"] if "thin" not in part else words
        self.assertRegex(profgen(*words, "-o", "-", "--format=text").stderr, "profgen: warning: .*" + part)
        self.assertEqual(profgen(*words, "--quiet", cwd=self.folder).stderr, "")
        self.assert_refused([*words, "--strict", "-o", "strict.prof"], "--strict")
        self.assertFalse((self.folder / "strict.prof").exists())

    def test_clean_recordings_pass_strict(self):
        for case in by_lines(), by_lines(True), by_probes(True):
            self.assertNotIn("warning", profgen(*words_for(*case), "--strict", cwd=self.folder).stderr)

    def test_cut(self):
        binary, recording = by_lines()
        text = recording.read_bytes()
        whole = text[:text.rindex(b"\n", 0, -1) + 1]
        cut = self.write("cut", text[:text.rindex(b"/0x")])
        self.warned(words_for(binary, cut), "cut off")
        self.assert_same(ours(binary, cut), ours(binary, self.write("whole", whole)))

    def test_rebuilt(self):
        words = words_for(build(f"clang-22 {LINES} -Os"), by_lines()[1])
        self.assert_refused(words, "instruction boundaries", "rebuilt", "--ignore-build-id")
        self.assertEqual(os.listdir(self.folder), [])
        self.warned([*words, "--ignore-build-id"], "instruction boundaries")

    def test_no_frame_pointers(self):
        binary, recording = by_lines(True)
        items = items_of(recording)
        for broken in lambda frames: (frames[0], 0x7ffc1000), lambda frames: (frames[0], frames[-1]):
            samples = [item._replace(frames=broken(item.frames)) for item in shapes.samples(items)]
            self.warned(words_for(binary, self.write("perf.txt", script(shapes.mappings(items) + samples))),
                        "without frame pointers")

    def test_md5_in_text(self):
        self.warned(words_for(*by_lines(), "--use-md5", "--format=text"), "--use-md5 is ignored")

    def test_thin(self):
        self.warned(words_for(*by_lines(), "--profile-density-threshold=1e9"), "is thin")


class Telling(Case):
    def test_summary_and_stats(self):
        binary, recording = by_probes(True)
        said = profgen(*words_for(binary, recording), "--stats=stats.json", cwd=self.folder).stderr
        stats = json.loads((self.folder / "stats.json").read_text())
        profile, = stats["profiles"]
        self.assertEqual(stats["samples_read"], len(shapes.samples(items_of(recording))))
        self.assertEqual(stats["samples_read"], profile["samples_used"] + sum(profile["samples_dropped"].values()))
        self.assertEqual(profile["output_bytes"], (self.folder / "app.prof").stat().st_size)
        for part in (f"{stats['samples_read']} samples read, {profile['samples_used']} used", "to app.prof",
                     f"{profile['functions']} functions from {profile['contexts']} contexts",
                     "-fpseudo-probe-for-profiling -funique-internal-linkage-names -mllvm -tail-dup-pred-size=1000 "
                     "-mllvm -tail-dup-succ-size=1000 -fprofile-sample-use=app.prof"):
            self.assertIn(part, said)

    def test_progress_shows_on_a_terminal(self):
        binary, recording = by_lines()
        screen, terminal = pty.openpty()
        with subprocess.Popen([PROFGEN, *words_for(binary, "-")], stdin=subprocess.PIPE, stderr=terminal,
                              cwd=self.folder) as process:
            for _ in range(2):
                process.stdin.write(recording.read_bytes())
                time.sleep(0.6)
        os.close(terminal)

        # A terminal passes the text on in parts, and gives an error at its end.
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(screen, 9999):
                shown += part
        os.close(screen)
        self.assertRegex(shown, rb"(?s)\rprofgen: reading \d+ MB.*\r\x1b\[Kprofgen: ")

    def test_spellings(self):
        binary, recording = by_lines(True)
        want = ours(binary, recording, "--ignore-stack-samples")
        words = ["-binary", binary, f"-ps={recording}", "--format", "text", "-output=-", "-ignore-stack-samples=true",
                 "--trim-cold-profile=0", "--update-total-samples=false", "--color=0"]
        self.assert_same(profgen(*words).stdout, want)
        self.assert_same(profgen(f"@{self.write('words', ' '.join(map(str, words)))}").stdout, want)

    def test_mapping_events(self):
        binary, recording = by_lines()
        self.assertIn(f"Mmap: Binary {binary} loaded at {items_of(recording)[0].start:#x}",
                      ours(binary, recording, "--show-mmap-events"))

    def test_every_option_of_the_peer_is_known_and_documented(self):
        names = set(re.findall(r"(?m)^  --([\w-]+)", run(PEER, "--help-hidden").stdout))
        tables = "".join((ROOT / "tools" / name).read_text() for name in ("convert/option_table.c", "options.h"))
        own = re.findall(r'OPTION\w*\("([\w -]+)"', tables)
        self.assertGreater(len(names), 40)
        self.assertEqual({name for name in names if "help" not in name} - set(" ".join(own).split()), {"version"})
        listed = set(re.findall(r"`--?([\w-]+)", (ROOT / "docs/options.md").read_text()))
        self.assertEqual(set(" ".join(own).split()) - listed, set())
