"""Samples count only for the build that ran, and the messages about other builds name the cause."""
import json
import random
import re
import shutil

import shapes
from conversion import by_lines, items_of, ours, recorded, words_for
from recordings import PID, Map, Sample, script
from suites import suite
from support import AARCH64, LINES, SMALL, Case, build, need, profgen, run, simulate
from test_basic_events import FLAG, instruction_samples, text_of
from test_debug_info import build_id

MOVED = "/gone/app"


def as_run_at(path, binary, recording, with_id=True):
    """The recording's items, as if the binary had run at another path."""
    own = bytes.fromhex(build_id(binary)) if with_id else b""
    return [item._replace(path=str(path), build_id=own) if isinstance(item, Map) and item.path == str(binary) else item
            for item in items_of(recording)]


class Releases(Case):
    def setUp(self):
        super().setUp()
        self.builds = [recorded(f"clang-22 {LINES} {flags}") for flags in ("", "-Os", "-O1")]
        self.path = shutil.copy(self.builds[1][0], self.folder / "app")
        self.weeks = [f"--perfscript={self.write(f'week{number}', script(as_run_at(self.path, *case)))}"
                      for number, case in enumerate(self.builds[:2])]

    def test_each_build_gets_the_profile_of_its_own_samples(self):
        for seed in range(4):
            rng = random.Random(seed)
            runs = [rng.randrange(len(self.builds)) for _ in range(5)]
            processes = [[shapes.moved(item, PID + number) for item in as_run_at(self.path, *self.builds[which])]
                         for number, which in enumerate(runs)]
            whole = self.write("whole", shapes.written([item for items in processes for item in items]))
            for which in set(runs):
                own = [item for items, ran in zip(processes, runs) if ran == which for item in items]
                binary = self.builds[which][0]
                self.assert_same(ours(binary, whole), ours(binary, self.write("own", shapes.written(own))))

    def test_no_warning_when_every_build_is_given(self):
        words = [*self.weeks, f"--binary={self.builds[1][0]}", "--output-dir=out"]
        self.assertIn(f"{build_id(self.builds[0][0])} are left out", profgen(*words, cwd=self.folder).stderr)
        profgen(*words, f"--binary={self.builds[0][0]}", "--strict", cwd=self.folder)

    def test_all_binaries_names_a_replaced_build(self):
        said = profgen(*self.weeks, "--all-binaries", "--stats=stats", cwd=self.folder).stderr
        self.assertIn(f"{self.path} (rebuilt or replaced since it ran)", said)
        self.assertNotIn(f"{self.path} (no debug", said)
        self.assertRegex(said, f"warning: {self.path} has .* left out: rebuilt.*\n.*{build_id(self.builds[0][0])}")
        listed = json.loads((self.folder / "stats").read_text())["sampled_files"]
        self.assertEqual({file["status"] for file in listed if file["path"] == str(self.path)}, {"used", "replaced"})
        advised = profgen(*self.weeks, "--all-binaries", f"--binary={self.builds[0][0]}", cwd=self.folder).stderr
        self.assertNotIn("left out", advised)

    def test_all_binaries_names_the_cause_when_nothing_is_left(self):
        self.assert_refused([self.weeks[0], "--all-binaries", "--debug-file-directory=/none"], "rebuilt or replaced")
        self.path.unlink()
        self.assert_refused([self.weeks[0], "--all-binaries", "--debug-file-directory=/none"], "no longer at this path")

    def test_a_rebuilt_binary_is_refused_without_build_ids(self):
        for target in "", AARCH64:
            binary, recording = recorded(f"clang-22 {LINES} {target}")
            text = self.write("text", script(as_run_at(MOVED, binary, recording, with_id=False)))
            words = words_for(build(f"clang-22 {LINES} {target} -O1"), text, "-o", "out")
            for form in "--format=extbinary", "--format=bolt", "--skip-symbolization":
                with self.subTest(target=target, form=form):
                    self.assert_refused([*words, form], "rebuilt", "--ignore-build-id")
                    self.assertFalse((self.folder / "out").exists())

    def test_misfits_in_the_right_build_are_a_warning(self):
        binary, recording = by_lines()
        items = as_run_at(MOVED, binary, recording)
        patched = [Sample(tuple((a + 1, b + 1) for a, b in sample.branches)) for sample in shapes.samples(items)[::9]]
        said = profgen(*words_for(binary, self.write("text", script(items + patched))), cwd=self.folder).stderr
        self.assertIn("the build id agrees", said)


class Addresses(Case):
    """On AArch64 every address of another program starts an instruction of this one."""

    def sampled(self, flags=""):
        need("aarch64-linux-gnu-gcc")
        self.binary, recording = recorded(f"aarch64-linux-gnu-gcc -O2 -g {flags}")
        mappings = shapes.mappings(items_of(recording))
        self.text = next(item for item in mappings if item.path == str(self.binary))
        self.addresses = [sample.branches[0][1] for sample in shapes.samples(items_of(recording))]
        self.own = text_of([self.text], self.addresses, f"{PID} {{0:16x}}\n")
        return ours(self.binary, self.write("own", self.own), FLAG)

    def beside(self, mapping):
        foreign = text_of([mapping._replace(pid=7)], [at + 4 for at in self.addresses], "7 {0:16x}\n")
        return ours(self.binary, self.write("both", self.own + foreign), FLAG)

    def test_another_program_of_the_same_size(self):
        want = self.sampled()
        self.assert_same(self.beside(self.text._replace(path="/gone/helper")), want)

    def test_another_build_of_the_same_name(self):
        want = self.sampled()
        self.assert_same(self.beside(self.text._replace(path=str(build("aarch64-linux-gnu-gcc -O1 -g")))), want)

    def test_anonymous_code_where_a_fixed_program_would_be(self):
        want = self.sampled("-no-pie")
        self.assert_same(self.beside(self.text._replace(path="//anon")), want)

    def test_code_at_the_addresses_of_a_closed_library(self):
        self.sampled()
        library = shutil.copy(self.binary, self.folder / "libapp.so")
        own = text_of([self.text._replace(path=str(library))], self.addresses)
        later = text_of([self.text._replace(path="//anon")], [at + 4 for at in self.addresses])
        self.assert_same(ours(library, self.write("both", own + later), FLAG),
                         ours(library, self.write("own", own), FLAG))

    def test_a_renamed_binary_needs_its_name_back(self):
        binary, recording = by_lines()
        mappings, addresses = instruction_samples(binary, recording, 2000)
        renamed = [item._replace(path="/gone/server") if item.path == str(binary) else item for item in mappings]
        text = self.write("text", text_of(renamed, addresses))
        self.assert_refused(words_for(binary, text, FLAG), "/gone/server", "under the name that it had")
        (self.folder / "server").symlink_to(binary)
        self.assert_same(ours(self.folder / "server", text, FLAG),
                         ours(binary, self.write("own", text_of(mappings, addresses)), FLAG))


class AdviceCase(Case):
    def follow(self, said, **names):
        """Runs the advised command with bash, with its placeholders filled in."""
        command = re.search(r"use \w+ with: (.*)", said)[1]
        for tool in "llvm-bolt", "perf2bolt", "clang":
            command = re.sub(f"(^|&& ){tool} ", rf"\1{tool}-22 ", command)
        for name, value in names.items():
            command = command.replace(name, str(value))
        return run("bash", "-c", command + names.get("MORE", ""), cwd=self.folder).stdout


@suite("toolchains")
class Bolted(AdviceCase):
    def bolt(self, *flags, linking=""):
        need("llvm-bolt-22", "perf2bolt-22")
        self.plain = build(f"clang-22 -O2 -g -Wl,--emit-relocs {linking}")
        profgen(*words_for(self.plain, simulate(self.plain) / "perf.txt"), "--format=bolt", "-o", "first",
                cwd=self.folder)
        self.shipped = self.write(f"{len(list(self.folder.iterdir()))}/app", "")
        run("llvm-bolt-22", self.plain, "--pa", "-p", "first", "-o", self.shipped, "-reorder-blocks=ext-tsp",
            "-reorder-functions=cdsort", *flags, cwd=self.folder)
        self.recording = simulate(self.shipped) / "perf.txt"
        return words_for(self.shipped, self.recording)

    def test_traces_lead_back_to_the_original(self):
        said = profgen(*self.bolt("--enable-bat"), "--format=bolt", "-o", "second", cwd=self.folder).stderr
        self.assertRegex(self.follow(said, ORIGINAL=self.plain), r"BOLT-INFO: [1-9]\d* out of \d+ functions")
        self.assertEqual(run(self.folder / "OUTPUT", 99).stdout, run(self.plain, 99).stdout)

    def test_without_translations_or_debug_information(self):
        words = self.bolt()
        said = profgen(*words, "--format=bolt", cwd=self.folder).stderr
        self.assertIn("--enable-bat", said)
        self.assertNotIn("use it with", said)
        self.assert_refused(words, "BOLT drops", "--update-debug-sections")
        self.assert_refused([words[1], "--all-binaries", "--debug-file-directory=/none"], "--update-debug-sections")
        self.assertIn("main:", profgen(*self.bolt("--update-debug-sections"), "--format=text", "-o", "-").stdout)

    def test_the_original_does_not_stand_for_the_output(self):
        self.bolt()
        for with_id, cause in (True, "after BOLT rewrote it"), (False, "BOLT's output"):
            text = self.write("text", script(as_run_at(MOVED, self.shipped, self.recording, with_id)))
            self.assert_refused(words_for(self.plain, text), cause)

    def test_the_original_is_not_the_debug_file_of_the_output(self):
        words = self.bolt(linking="-Wl,--build-id=none")
        self.assert_refused([*words, f"--debug-binary={self.plain}"], "BOLT has moved")
        run("llvm-objcopy-22", f"--add-gnu-debuglink={shutil.copy(self.plain, self.shipped.parent / 'app.debug')}",
            self.shipped)
        self.assert_refused(words, "BOLT drops")


class Pasting(AdviceCase):
    NAMES = "my app$(touch RAN)", "-o,it's", "@two\nlines`touch RAN`"

    @suite("toolchains")
    def test_advised_commands_work_for_any_name(self):
        need("llvm-bolt-22")
        binary, recording = recorded(f"clang-22 {LINES} -ffunction-sections -fbasic-block-address-map")
        for name in self.NAMES:
            shutil.copy(binary, self.folder / name)
            for words, more in (([], f" -O2 {SMALL} -o OUTPUT"), (["--format=bolt"], ""),
                                (["--format=propeller", f"--symbol-order={name}.order"], f" -O2 {SMALL} -o OUTPUT")):
                with self.subTest(name=name, words=words):
                    said = profgen(*words_for(name, recording), *words, cwd=self.folder).stderr
                    self.follow(said, MORE=more)
                    (self.folder / "OUTPUT").unlink()
                    self.assertFalse((self.folder / "RAN").exists())

    @suite("live")
    def test_the_recorder_quotes_too(self):
        self.assert_refused(["record", "no such;command"], "write ./'no such;command'")
        self.assert_refused(["record", "-o", "-a b", "true"], "write ./'-a b'")
        self.assert_refused(["record", "-o", "a b", "--profile=p", "--debug-file-directory=/none", "-F", "4000", "--",
                             "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done"], "--perfdata='a b' ")
