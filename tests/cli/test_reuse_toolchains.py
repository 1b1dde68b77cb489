"""A stored profile with CMake, cargo, BOLT and Propeller, and the manual's ways to use it without profgen."""
import os
import re
import shutil
import textwrap

from projects import QUICK
from reuse import ReuseCase, code, reference
from support import PROFGEN, ROOT, TESTS, need, profgen, run, scratch, simulate

SUITE = "toolchains"
MANUAL = (ROOT / "docs/reuse.md").read_text()


def snippet(word):
    return next(block for block in re.findall(r"(?s)```\w+\n(.*?)```", MANUAL) if word in block)


class ToolchainCase(ReuseCase):
    def setUp(self):
        super().setUp()
        programs = scratch()
        (programs / "clang").symlink_to(shutil.which("clang-22"))
        (programs / "profgen").symlink_to(PROFGEN)
        self.environment["PATH"] = f"{programs}:{os.environ['PATH']}"


class BuildSystems(ToolchainCase):
    def test_cmake_with_ninja_after_a_plain_build(self):
        need("cmake", "ninja")
        self.check_out("lines")
        self.shell(snippet("cmake").replace("cmake -B", "CMAKE_GENERATOR=Ninja cmake -B"))
        self.assertIn(f"-fprofile-sample-use={self.folder}/app.prof", self.shell("ninja -C release -t commands"))
        self.shell("cmake -B release -DCMAKE_C_FLAGS= -DCMAKE_C_FLAGS_RELEASE=-O2 && cmake --build release")
        self.build("cmake --build release")
        self.assertEqual(code(self.folder / "release/app"), reference("lines"))
        self.assertIn("no work to do", self.build("cmake --build release"))

    def test_the_snippet_for_meson(self):
        need("meson", "ninja")
        self.check_out("plain")
        self.shell(snippet("meson").replace("--buildtype=release", "-Doptimization=2 -Db_pie=true"))
        self.assertEqual(code(self.folder / "release/app"), reference("plain"))

    def test_the_snippet_for_dpkg_buildflags(self):
        need("dpkg-buildflags")
        self.check_out("gcc", "package")
        self.write("debian/rules", "CC = gcc\n" + snippet("DEB_") + "include /usr/share/dpkg/buildflags.mk\n"
                   "app:\n\t$(CC) $(CFLAGS) main.c mix.c -o app\n")
        self.assertIn(f"-fauto-profile={self.folder}/app.prof", self.shell("make -f debian/rules && ./app"))

    def test_each_release_of_clang_gets_its_own_flags(self):
        need("clang-14")
        self.check_out("plain")
        with open(self.folder / "app.prof.recipe", "a") as recipe:
            recipe.write("tunings: tail-dup\n")
        said = self.build("clang-14 -O2 -v -c main.c 2>&1; echo ====; clang-22 -O2 -v mix.c main.o -o app 2>&1")
        parts = said.split("====")[:2]
        self.assertEqual([("-fprofile-sample-use" in part, "-tail-dup-pred-size" in part) for part in parts],
                         [(True, False), (True, True)])

    def test_the_workflow(self):
        self.check_out("gcc")
        self.edit("main.c", "2000", "400000")
        workflow = (ROOT / "examples/train-profile.yml").read_text()
        self.environment.update(re.findall(r"(?m)^  ([A-Z]+): (.*)", workflow), BUILD="make -B CC=gcc")
        steps = [textwrap.dedent(step) for step in re.findall(r"(?m)^ {8}run: \|?(.*\n(?: {10}.*\n)*)", workflow)][1:]
        self.assertEqual(len(steps), 3)
        origin = scratch()
        self.shell(f"git init -q --bare {origin} && git init -q && git remote add origin {origin}")
        for gate, statuses in (["--min=1000"], [2]), ([], [0, 0, 0]):
            self.environment["GATE"] = " ".join([*QUICK, *gate])
            for step, status in zip(steps, statuses):
                run("bash", "-ec", step, cwd=self.folder, env=self.environment, status=status)
        self.assertEqual(self.shell(f"git -C {origin} ls-tree -r --name-only new-profile").split(),
                         ["pgo/app.prof", "pgo/app.prof.recipe"])


class Cargo(ToolchainCase):
    def test_a_new_version_and_another_target(self):
        need("cargo", "rustc")
        shutil.copytree(TESTS / "fixtures/rust", self.folder, dirs_exist_ok=True)
        build, app = "cargo build -q --offline --release", self.folder / "target/release/app"
        self.environment.pop("CARGO_TARGET_DIR", None)
        profgen("build", "--rustc=-Cdebuginfo=1", "--rustc=-Zdebug-info-for-profiling", "--rustc=-Cstrip=none", "--",
                *build.split(), cwd=self.folder, env=self.environment)
        plain = code(app)
        profgen("--binary", app, "--perfdata", simulate(app, "period=211", "3000") / "perf.data",
                "--ignore-stack-samples", "-o", self.folder / "app.prof")
        self.shell(snippet("cargo"))
        trained = code(app)
        self.assertNotEqual(trained, plain)

        self.edit("Cargo.toml", "0.1.0", "0.2.0")
        self.shell(build)
        self.build(build)
        self.assertIn("refreshed copy", self.said)
        self.assert_applies()
        made = app.stat().st_mtime_ns
        self.build(build)
        self.assertEqual((self.said, app.stat().st_mtime_ns), ("", made))

        host = re.search(r"host: (\S+)", self.shell("rustc -vV"))[1]
        self.build(f"{build} --target={host}")
        self.assertIn("refreshed copy", self.said)
        self.assert_applies()
        self.assertEqual(list(self.folder.rglob("*profgen*")), [])


class Layouts(ToolchainCase):
    def lay_out(self, tool, flags, *conversion):
        """Samples the build with the profile, as optimize does, and adds the tool to the recipe."""
        need("llvm-bolt-22", "ld.lld-22")
        self.check_out("plain")
        self.shell(f'eval clang-22 -O2 "$(profgen flags --profile=app.prof --compiler=clang-22)" {flags} *.c -o app')
        sampled = shutil.copy(self.folder / "app", scratch())
        profgen("--binary", sampled, "--perfdata", simulate(sampled, "period=101") / "perf.data", f"--format={tool}",
                *conversion, cwd=self.folder)
        with open(self.folder / "app.prof.recipe", "a") as recipe:
            recipe.write(f"post-link: {tool}\n")

    def test_bolt_survives_an_edit(self):
        self.lay_out("bolt", "-Wl,--emit-relocs", "-o", "traces")
        self.build(status=1)
        self.assertIn("app.prof.1.yaml is missing", self.said)
        self.shell("llvm-bolt-22 app --aggregate-only --profile-format=yaml --pa -p traces -o app.prof.1.yaml")
        with open(self.folder / "app.prof.recipe", "a") as recipe:
            recipe.write("project: strips-debug-info\nbolt-arg: --use-gnu-stack\n")  # or qemu cannot load it
        self.edit("mix.c", "    return state;\n}", "    return state == 7 ? (unsigned)puts(\"seven\") : state;\n}")
        want = self.shell("make -s && ./app")
        self.build()
        self.assertIn("BOLT laid out", self.said)
        self.assertEqual(self.shell("./app"), want)
        self.assertEqual(re.findall(r"bolt.org.text|debug_line", self.shell("readelf -SW app")), ["bolt.org.text"])
        self.assertNotIn(b"/profgen/", (self.folder / "app").read_bytes())
        self.assertEqual((self.build().count("is up to date"), self.said), (1, ""))

        self.build("make", "--debug-file-directory=debug")
        self.assertNotIn("debug_line", self.shell("readelf -SW app"))
        recording = simulate(shutil.copy(self.folder / "app", scratch()), "period=101") / "perf.data"
        profgen("--binary=app", "--debug-file-directory=debug", "--perfdata", recording, "--ignore-stack-samples",
                "-o", "release.prof", cwd=self.folder)
        self.shell("clang-22 -O2 -g -fdebug-info-for-profiling *.c -o plain && "
                   "profgen check release.prof --binary=plain --min=0.95")

        self.shell("sed -i \"s/- name: *'\\?/&gone/\" app.prof.1.yaml")
        self.build()
        self.assertIn("BOLT's layout is left out", self.said)
        self.assertNotIn("bolt", self.shell("readelf -SW app"))

    def test_propeller_keeps_what_fits(self):
        self.lay_out("propeller", "-fbasic-block-address-map -ffunction-sections -fuse-ld=lld",
                     "-o", "app.prof.clusters", "--symbol-order=app.prof.order")
        self.build()
        self.assertIn("100.0% of Propeller's layout fits", self.said)
        self.assertIn("main.cold", self.shell("nm app"))
        self.assertNotIn("bb_addr_map", self.shell("readelf -SW app"))
        self.assertEqual((self.build().count("is up to date"), self.said), (1, ""))

        self.shell("sed -i '/if (i % 16/,+1d' main.c")
        self.build()
        self.assertRegex(self.said, r" \d\d\.\d% of Propeller's layout fits")
        self.assertEqual(re.findall(r"\w+\.cold", self.shell("nm app")), ["main.cold"])

        self.shell("sed -i 's/^f /f gone/' app.prof.clusters")
        self.build()
        self.assertIn("Propeller's layout is left out", self.said)
        self.assertNotIn(".cold", self.shell("nm app"))
