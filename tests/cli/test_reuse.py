"""`profgen build --profile` and `profgen flags`, with make, clang and gcc."""
import json
import re
import shlex
import shutil
from pathlib import Path

from reuse import ReuseCase, code, reference, trained
from support import PROFGEN, need, need_x86_64_host, profgen, run, scratch, simulate

SUITE = "slow"


class AnyCheckout(ReuseCase):
    def test_unique_names_follow_the_directory(self):
        for kind in "lines", "probes":
            with self.subTest(kind):
                self.check_out(kind)
                self.build()
                self.assertIn("refreshed copy", self.said)
                self.assert_applies()
                self.assertEqual(code(self.folder / "app"), reference(kind))
                self.assertNotIn("pseudo_probe", self.shell("readelf -SW app"))
                self.assertEqual({path.name for path in self.folder.iterdir()} - {"app", "main.o", "mix.o"},
                                 {path.name for path in trained(kind).iterdir()})
                self.assertEqual((self.folder / "app.prof").read_bytes(), (trained(kind) / "app.prof").read_bytes())
                self.assertEqual((self.build().count("is up to date"), self.said), (1, ""))

    def test_a_reproducible_build_stays_so(self):
        for kind, command in (("gcc", 'gcc -O2 -g -ffile-prefix-map="$PWD"=. -frecord-gcc-switches *.c -o app'),
                              ("gcc", "cd $(mktemp -d XXXXXX) && gcc -O2 ../*.c -o ../app"),
                              ("plain", 'clang-22 -O2 -frecord-command-line *.c -o app')):
            with self.subTest(command):
                binaries = []
                for name in "one", "another":
                    self.environment["XDG_CACHE_HOME"] = str(scratch())
                    self.check_out(kind, name)
                    self.build(command + " -Wl,--build-id")
                    binaries.append((self.folder / "app").read_bytes())
                self.assertEqual(*binaries)
                self.assertEqual(b"-fauto-profile" in binaries[0], kind == "gcc")
                self.assertEqual(code(self.folder / "app"), reference(kind))

    def test_an_edit_that_moves_lines(self):
        self.check_out("gcc")
        self.build("make CC=gcc")
        for name in "main.c", "mix.c":
            self.edit(name, ")\n{\n", ")\n{\n\n\n\n")
        self.build("make CC=gcc")
        self.assertIn("refreshed copy", self.said)
        self.assertEqual(code(self.folder / "app"), reference("gcc"))

    def test_an_edit_that_changes_probes(self):
        self.check_out("probes")
        self.edit("mix.c", "    for (", "    if (!state)\n        return (unsigned)puts(\"zero\");\n    for (")
        self.build()
        self.assertIn("with the probes kept", self.said)
        self.assert_applies(90)
        self.assertNotIn("pseudo_probe", self.shell("readelf -SW app"))

        refreshed = code(self.folder / "app")
        shutil.copy(re.search("commit (.*) as app.prof;", self.said)[1], self.folder / "app.prof")
        self.environment["XDG_CACHE_HOME"] = str(scratch())
        self.build("make -B")
        self.assertNotIn("building again", self.said)
        self.assertNotIn("commit", self.said)
        self.assertEqual(code(self.folder / "app"), refreshed)

    def test_a_profile_of_x86_64_serves_aarch64(self):
        need_x86_64_host()
        need("aarch64-linux-gnu-gcc", "qemu-aarch64")
        for kind, compiler in ("probes", "clang-22 --target=aarch64-linux-gnu"), ("gcc", "aarch64-linux-gnu-gcc"):
            with self.subTest(kind):
                self.check_out(kind)
                (self.folder / "app.prof.recipe").unlink()
                command = f"make CC='{compiler}'"
                self.shell(command)
                plain = code(self.folder / "app")
                self.build(command)
                self.assert_applies(90)
                self.assertNotEqual(code(self.folder / "app"), plain)
                self.assertRegex(self.shell("qemu-aarch64 -L /usr/aarch64-linux-gnu app"), r"^\d+$")

    def test_a_profile_of_aarch64_serves_x86_64(self):
        need_x86_64_host()
        need("aarch64-linux-gnu-gcc", "qemu-aarch64")
        self.check_out("plain")
        self.shell("clang-22 --target=aarch64-linux-gnu -O2 -static -g -fdebug-info-for-profiling *.c -o sampled")
        self.shell("make")
        plain, sampled = code(self.folder / "app"), self.folder / "sampled"
        profgen("--binary", sampled, "--perfdata", simulate(sampled, "period=101") / "perf.data",
                "--ignore-stack-samples", "-o", self.folder / "app.prof")
        self.build()
        self.assert_applies(90)
        self.assertNotEqual(code(self.folder / "app"), plain)


class Rebuilding(ReuseCase):
    def test_only_what_is_out_of_date(self):
        self.check_out("plain")
        self.shell("make && cp mix.o spare.o && touch -d 2020-01-01 spare.o")
        spare = (self.folder / "spare.o").stat().st_mtime_ns
        self.assertEqual(self.build().count(" -c "), 2)
        self.assertEqual(code(self.folder / "app"), reference("plain"))
        self.assertEqual((self.folder / "spare.o").stat().st_mtime_ns, spare)
        self.assertEqual([self.build(command).count(" -c ") for command in ("make", "make app")], [0, 0])

        self.shell("touch mix.c && make")
        self.assertNotEqual(code(self.folder / "app"), reference("plain"))
        self.assertEqual(self.build().count(" -c "), 1)
        self.assertEqual(code(self.folder / "app"), reference("plain"))

        profgen("merge", "app.prof", "app.prof", "-o", "doubled.prof", cwd=self.folder)
        self.shell("mv doubled.prof app.prof && touch -d 2020-01-01 app.prof")
        self.assertEqual(self.build().count(" -c "), 2)

    def test_objects_outside_the_working_directory(self):
        self.check_out("plain")
        elsewhere = scratch()
        self.write("Makefile", "$(B)/app: $(B)/main.o $(B)/mix.o\n\tclang-22 $^ -o $@\n"
                               "$(B)/%.o: %.c\n\tclang-22 -O2 -c $< -o $@\n")
        for change in "true", "touch mix.c":
            with self.subTest(change):
                self.environment["XDG_CACHE_HOME"] = str(scratch())
                self.shell(f"make -B B={elsewhere} && {change}")
                self.build(f"make B={elsewhere}")
                self.assertEqual(code(elsewhere / "app"), reference("plain"))

    def test_a_failed_build_goes_on_where_it_stopped(self):
        self.check_out("plain")
        self.edit("mix.c", "#include", "#inkludes")
        self.build(status=1)
        self.edit("mix.c", "#inkludes", "#include")
        self.assertEqual(self.build().count(" -c "), 1)
        self.assertEqual(code(self.folder / "app"), reference("plain"))

    def test_a_stripped_build_is_checked_and_refreshed(self):
        self.check_out("lines")
        self.build("make LDFLAGS=-s")
        self.assertEqual(code(self.folder / "app"), reference("lines"))
        self.assertNotIn("symtab", self.shell("readelf -SW app"))
        histories = Path(self.environment["XDG_CACHE_HOME"]).glob("profgen/*/history")
        self.replay("history_fuzz", [path.read_bytes() for path in histories])


class StaticLibraries(ReuseCase):
    COMMAND = "make main.o mix.o && ar rcs libapp.a main.o mix.o"

    def test_they_are_checked_and_refreshed(self):
        for kind in "lines", "probes":
            with self.subTest(kind):
                self.check_out(kind)
                self.build(self.COMMAND)
                self.assertIn("refreshed copy", self.said)
                self.assert_applies()
                self.assertNotIn("pseudo_probe", self.shell("readelf -SW libapp.a"))
                self.shell("clang-22 libapp.a -o app")
                self.assertEqual(code(self.folder / "app"), reference(kind))

    def test_one_that_no_program_of_the_build_links(self):
        self.check_out("plain")
        self.write("tool.c", "int main(void) { return 0; }\n")
        self.build("make tool mix.o && ar rcs libmix.a mix.o")
        self.assert_applies(60)
        self.build("make tool.o && ar rcs libtool.a tool.o && rm -f libmix.a tool", status=1)
        self.assertIn("of app.prof fits", self.said)


class Production(ReuseCase):
    def test_samples_of_a_stripped_release_serve_the_next_build(self):
        self.check_out("probes")
        for _ in range(2):
            self.build("make LDFLAGS='-s -Wl,--build-id'", "--debug-file-directory=debug")
            self.assert_applies()
            self.assertNotRegex(self.shell("readelf -SW app"), "symtab|debug|pseudo_probe")
            recording = simulate(shutil.copy(self.folder / "app", scratch()), "period=101") / "perf.data"
            profgen("--binary=app", "--debug-file-directory=debug", "--perfdata", recording, "--ignore-stack-samples",
                    "-o", "app.prof", cwd=self.folder)
            text = profgen("merge", "--text", "app.prof", cwd=self.folder).stdout
            self.assertRegex(text, r"(?m)^_ZL4stepj\.__uniq\.\d+:")
            self.assertRegex(text, r"(?m)^ \d+\.\d+: [1-9]")  # a discriminator
            flags = profgen("flags", "--profile=app.prof", "--compiler=clang-22", cwd=self.folder).stdout
            self.assertEqual(("probe" in flags, "-tail-dup-pred-size" in flags), (False, True))


class Refusals(ReuseCase):
    def test_hot_code_without_the_profile(self):
        for flags in "", "-g":
            self.check_out("plain")
            command = f'env -i PATH="$PATH" clang-22 -O2 {flags} -c mix.c && clang-22 -O2 main.c mix.o -o app'
            self.build(command, status=1)
            self.assertRegex(self.said, "of the hot code, such as (mix|stir), did not get the profile")

    def test_another_program(self):
        self.check_out("plain")
        self.write("other.c", "int main(void) { return 0; }\n")
        for _ in range(2):
            self.build("make other", status=1)
            self.assertRegex(self.said, r"only \d\.\d% of app.prof fits")
        self.build("make other", "--min=0")
        self.build("make other", status=1)

    def test_another_compiler_and_no_compiler(self):
        self.check_out("gcc")
        for _ in range(2):
            self.build(status=1)
            self.assertIn("is a profile for gcc, which clang cannot read", self.said)
        self.build("true", status=1)
        self.assertIn("compiled nothing", self.said)

    def test_bad_options_and_files(self):
        self.check_out("gcc")
        self.assert_refused(["build", "--profile=app.prof", "--gcc=-g", "--", "true"], "chooses the flags")
        self.assert_refused(["build", "--min=0.5", "--", "true"], "need --profile")
        self.assert_refused(["build", "--profile=none", "--", "true"], "none")
        self.assert_refused(["build", "--", PROFGEN, "build", "--profile=app.prof", "--", "true"], "already runs under")
        self.assert_refused(["flags", "--profile=app.prof", "--compiler=clang-22"], "cannot read")
        self.assert_refused(["flags", "--profile=app.prof", "--compiler=make"], "is not clang, gcc or rustc")
        self.shell("gzip -k app.prof")
        self.assert_refused(["flags", "--profile=app.prof.gz", "--compiler=gcc"], "compressed")
        profgen("merge", "--gcc", "--gcov-version=1", "app.prof", "-o", "old.prof", cwd=self.folder)
        self.assert_refused(["flags", "--profile=old.prof", "--compiler=gcc"], "--gcov-version=")
        shutil.copy(trained("lines") / "app.prof", self.folder)
        self.assert_refused(["build", "--profile=app.prof", "--", "true"], "another kind of profile")


class Releases(ReuseCase):
    def test_gcc_gets_its_own_version_of_the_format(self):
        self.check_out("gcc")
        profgen("merge", "--gcc", "--gcov-version=1", "app.prof", "-o", "old.prof", cwd=self.folder)
        self.shell("gzip <old.prof >app.prof")
        self.build("make CC=gcc")
        self.assertEqual(code(self.folder / "app"), reference("gcc"))

    def test_the_flags_are_quoted_and_suit_the_release(self):
        self.check_out("probes", "it's $HOME")
        older = self.write("older", '#!/bin/sh\necho "clang version 14.0.6"\n')
        older.chmod(0o755)
        for compiler, has_tunings in ("clang-22", True), ("./older", False):
            words = ["flags", "--profile=app.prof", f"--compiler={compiler}"]
            flags = shlex.split(profgen(*words, cwd=self.folder).stdout)
            self.assertEqual(flags, profgen(*words, "--lines", cwd=self.folder).stdout.splitlines())
            self.assertIn(f"-fprofile-sample-use={self.folder}/app.prof", flags)
            self.assertEqual("-sample-profile-remove-probe" in flags, has_tunings)

    def test_the_flags_of_optimize_are_repeated_and_hide_the_path(self):
        self.check_out("gcc", "one")
        command = 'gcc -O2 -g -ffile-prefix-map="$PWD"=. *.c -o app -Wl,--build-id'
        self.edit("main.c", "2000", "400000")
        result = json.loads(profgen("optimize", "--json", "--effort=quick", "--record-time=0.3", "--budget=0.001",
                                    "--confidence=99.99999", "-o", "app.prof", f"--build={command}", "--run=./app",
                                    cwd=self.folder).stdout)
        flags = profgen("flags", "--profile=app.prof", "--compiler=gcc", cwd=self.folder).stdout
        self.assertEqual(shlex.split(flags), result["flags"]["gcc"])
        other = scratch() / "two"
        shutil.copytree(self.folder, other)
        for folder in self.folder, other:
            run("sh", "-c", f"{command} {flags.replace(str(self.folder), str(folder))}", cwd=folder)
        self.assertEqual((other / "app").read_bytes(), (self.folder / "app").read_bytes())
