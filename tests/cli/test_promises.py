"""What worked with an earlier release still works, and what that release stored still opens whole."""
import json
import lzma
import re
import shlex
import shutil
import sys

from suites import suite
from support import BUILD, ROOT, TESTS, Case, need, need_x86_64_host, profgen, run

FIRST = TESTS / "fixtures/release-0.1.0"
SECOND = TESTS / "fixtures/release-ab638c4"
RELEASES = FIRST, SECOND
STORE = TESTS / "fixtures/store-version-1"


def released_commands(*roles):
    """The file and the arguments of each line of a release's commands.txt that has one of the roles."""
    found = []
    for release in *RELEASES, STORE:
        lines = [shlex.split(line, comments=True) for line in (release / "commands.txt").read_text().splitlines()]
        found += [(release / fields[1], fields[2:]) for fields in lines if fields and fields[0] in roles]
    assert found, roles
    return found


def leaves(value, path=()):
    """The values of a JSON document by the keys and indexes that lead to them. Objects and arrays are emptied."""
    if not isinstance(value, (dict, list)):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    below = {where: leaf for key, item in items for where, leaf in leaves(item, (*path, key)).items()}
    return {path: type(value)(), **below}


def typed_keys(document):
    """The path to each key of a JSON document, with the type of its value. JSON has only one type of number."""
    return {(*(key for key in path if isinstance(key, str)), float if type(value) is int else type(value))
            for path, value in leaves(document).items() if path and isinstance(path[-1], str)}


def without_comments(path):
    return re.sub(r"(?s)/\*.*?\*/", "", path.read_text())


class Commands(Case):
    def test_every_flag_takes_a_value_of_its_type(self):
        """Options are read in order, so --help is reached only if those before it were accepted."""
        flags = {}
        for release in RELEASES:
            for line in (release / "flags.txt").read_text().splitlines():
                command, _, spellings = line.partition(": ")
                flags.setdefault(command, set()).update(spellings.split())
        self.assertEqual(len(flags), 12)
        for command, spellings in flags.items():
            with self.subTest(command=command):
                for spelling in spellings:
                    self.assertIn("profgen", profgen(*command.split(), spelling, "--help").stdout)
                self.assert_refused([*command.split(), "--no-such-flag", "--help"], "unknown option")

    def test_the_flags_of_every_command(self):
        for flag in "-h", "--help", "--help-hidden", "--version", "help":
            self.assertIn("profgen", profgen(flag).stdout)

    def test_the_flags_of_the_fleet_driver(self):
        """With all of them accepted, only the recordings are missing."""
        for output in "-o", "--output":
            argv = ["--binary=a", output, "b", "--scheduler=c", "--workers=1", "--profgen=d"]
            done = run(sys.executable, ROOT / "tools/profgen-fleet", *argv, status=2)
            self.assertRegex(done.stderr, r"required: RECORDING$")
            usage = run(sys.executable, ROOT / "tools/profgen-fleet", "--help").stdout
            for word in argv:
                if word.startswith("-"):
                    self.assertRegex(usage, rf"[ \[]{word.partition('=')[0]} [A-Z]")

    def test_every_format_can_be_written(self):
        for file, argv in released_commands("stored"):
            self.assertTrue(profgen(*argv, cwd=file.parent, text=False).stdout)

    def test_every_json_key_keeps_its_type(self):
        for file, argv in released_commands("keys", "values"):
            with self.subTest(file=file.name):
                today = json.loads(profgen(*argv, cwd=file.parent).stdout)
                self.assertEqual(typed_keys(json.loads(file.read_text())) - typed_keys(today), set())

    @suite("live")
    def test_every_json_key_of_the_commands_that_time_a_program_keeps_its_type(self):
        need_x86_64_host()
        need("clang-22", "ld.lld-22")
        shutil.copy(FIRST / "program.c", self.folder)
        for file, argv in released_commands("live"):
            with self.subTest(file=file.name):
                today = json.loads(profgen(*argv, cwd=self.folder).stdout)
                self.assertEqual(typed_keys(json.loads(file.read_text())) - typed_keys(today), set())


class StoredFiles(Case):
    def test_they_read_back_equal(self):
        for file, argv in released_commands("equal"):
            with self.subTest(argv=" ".join(argv)):
                self.assert_same(profgen(*argv, cwd=file.parent, text=False).stdout, file.read_bytes())

    def test_they_show_the_same_values(self):
        for file, argv in released_commands("values"):
            with self.subTest(file=file.name):
                released = leaves(json.loads(file.read_text()))
                today = leaves(json.loads(profgen(*argv, cwd=file.parent).stdout))
                self.assertEqual({path: today.get(path) for path in released}, released)

    def test_a_store_still_gives_its_copy_of_the_code(self):
        run("llvm-objcopy-22", "--only-keep-debug", SECOND / "app", self.folder / "app.debug")
        said = profgen(f"--store={STORE}/store", f"--binary={FIRST}/lines", f"--debug-file-directory={self.folder}",
                       "-o", "/dev/null").stderr
        self.assertIn("100.0%  /tmp/sample-app", said)

    def test_a_function_with_more_than_65536_inlinees_and_call_targets(self):
        text = lzma.decompress((FIRST / "wide.txt.xz").read_bytes()).decode()
        self.assert_same(profgen("merge", "--text", self.write("wide", text)).stdout, text)
        for option in "--binary", "--extbinary":
            profgen("merge", option, "wide", "-o", "copy", cwd=self.folder)
            self.assert_same(profgen("merge", "--text", self.folder / "copy").stdout, text)


class Library(Case):
    def test_every_function_is_still_exported_under_its_version(self):
        exported = run("nm", "-D", "--defined-only", BUILD / "libprofgen.so.0").stdout
        for release, count in (FIRST, 15), (SECOND, 16):
            released = set(re.findall(r"\b(profgen_\w+)\(", without_comments(release / "profgen.h")))
            self.assertEqual(len(released), count)
            self.assertEqual(released - set(re.findall(r" T (\w+)@@?PROFGEN_0$", exported, re.M)), set())

    def test_every_function_keeps_its_type_every_member_its_place_and_every_constant_its_value(self):
        for release, functions, constants in (FIRST, 15, 0), (SECOND, 16, 6):
            released = without_comments(release / "profgen.h")
            lines = ["#include <profgen.h>", *re.findall(r"(?m)^\w[^;{#]*\bprofgen_\w+\([^;]*;", released)]
            lines += [f'_Static_assert({name} == {value}, "its value changed");'
                      for name, value in re.findall(r"(PROFGEN_\w+) = (\d+)", released)]
            for name, members in re.findall(r"(?s)struct (\w+) (\{.*?\});", released):
                lines.append(f"struct released_{name} {members};")
                for member in re.findall(r"(\w+)(?:\)\(.*\))?[,;]", members):
                    old, new = (f"struct {prefix}{name}" for prefix in ("released_", ""))
                    lines += [f'_Static_assert(offsetof({old}, {member}) == offsetof({new}, {member}), "it moved");',
                              f"_Static_assert(__builtin_types_compatible_p(__typeof__((({old} *)0)->{member}), "
                              f'__typeof__((({new} *)0)->{member})), "its type changed");']
            self.assertEqual(len(lines), 1 + functions + constants + 2 + 2 * 11)
            run("cc", "-fsyntax-only", "-I", ROOT / "include", self.write("released.c", "\n".join(lines)))

    def test_the_released_example_runs_on_the_shared_library(self):
        example, output = BUILD / "tests/released_hottest", self.folder / "app.prof"
        self.assertIn("[libprofgen.so.0]", run("readelf", "-d", example).stdout)
        for binary, text in ("lines", "lines.txt"), ("probes", "nested.txt"):
            output.write_bytes((FIRST / text).with_suffix(".extbinary").read_bytes())
            printed = run(example, binary, f"{binary}.data", output, cwd=FIRST).stdout
            twice = profgen("merge", "--text", text, text, cwd=FIRST).stdout
            self.assert_same(profgen("merge", "--text", output).stdout, twice)
            self.assertCountEqual(re.findall(r"(?m)^(\S+) at 0: total (\d+), head (\d+)", printed),
                                  re.findall(r"(?m)^(\S+):(\d+):(\d+)$", twice))
