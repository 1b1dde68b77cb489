"""What `profgen optimize` learns from watching a build: its shared sources, headers, stripping and deliveries."""
import json

from projects import QUICK, SPIN
from support import Case, need, profgen, run

SUITE = "live"
BUILD = "gcc -O2 spin.c -o app"


class Builds(Case):
    def setUp(self):
        super().setUp()
        need("gcc")
        self.folder = self.write("project/spin.c", SPIN).parent

    def optimize(self, build, *options, status=0):
        return json.loads(profgen("optimize", f"--build={build}", "--run=./app", *QUICK, "--record-time=0.1", "--json",
                                  *options, cwd=self.folder, status=status).stdout)

    def shell(self, command):
        return run("sh", "-c", command, cwd=self.folder).stdout

    def with_profile(self, *names):
        return [name for name in names if b"auto-profile" in (self.folder / name).read_bytes()]

    def test_a_shared_source_gets_the_profile_only_where_the_counts_are_its_own(self):
        self.write("shared.c", "int shared(void) { return 1; }\n")
        self.write("spin.c", SPIN + "#ifdef PROGRAM\nint program = PROGRAM;\n#endif\n")
        result = self.optimize("gcc -O2 -c shared.c spin.c && gcc spin.o shared.o -o linked && cp linked app && "
                               "gcc -O2 -DPROGRAM=2 -c spin.c -o two.o && gcc two.o shared.o -o two && "
                               "gcc -O2 -DPROGRAM=3 spin.c -o three && "
                               "gcc -O2 -c shared.c -o member.o && ar rcs lib.a member.o && gcc two.o lib.a -o four")
        self.assertEqual(self.with_profile("spin.o", "shared.o", "two.o", "three", "lib.a"),
                         ["spin.o", "shared.o", "lib.a"])
        self.assertEqual(result["excluded_sources"], [str(self.folder / name) for name in ("two.o", "three")])

    def test_a_header_that_is_edited_during_the_first_build(self):
        self.write("spin.c", '#include "include/outer.h"\n' + SPIN)
        self.write("include/outer.h", "  #  include <inner.h>\n")
        for name in "inner.h", "forced.h":
            with self.subTest(name):
                self.shell("rm -f edited; : >include/inner.h; : >include/forced.h")
                edit = f"test -e edited || {{ sleep 0.02; echo '/* edited */' | tee edited >>include/{name}; }}"
                result = self.optimize(f"{BUILD} -Iinclude -include forced.h; {edit}", status=1)
                self.assertIn(f"include/{name} has changed", result["error"])
                self.assertIn("edited", (self.folder / "include" / name).read_text())

    def test_headers_that_the_first_build_generates_anew(self):
        self.write("spin.c", '#include "once.h"\n#include "always.h"\n' + SPIN)
        self.write("first.c", '#include "always.h"\n')
        self.shell(": >once.h; : >always.h")
        build = ("gcc -O2 -c first.c; sleep 0.02; test -s once.h || echo 'int once;' >once.h; "
                 f'echo "long built = 1$(date +%N);" >always.h; {BUILD}')
        self.assertEqual(self.optimize(build)["outcome"], "kept")

    def test_a_link_that_strips_is_checked_and_gives_the_bytes_of_the_printed_flags(self):
        result = self.optimize(f"{BUILD} -s")
        self.assertGreater(result["applies"], 0.9)
        run("gcc", "-O2", "spin.c", "-o", "again", "-s", *result["flags"]["gcc"], cwd=self.folder)
        self.shell("cmp app again")

    def test_a_cargo_package_is_checked_and_stays_up_to_date(self):
        need("cargo", "git")
        self.write("Cargo.toml", '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
                                 '[profile.release]\nstrip = true\n')
        self.write("build.rs", "fn main() {}")
        self.write("src/main.rs", "fn main() { for i in 0..60000000u64 { if i % 3 > 0 { std::hint::black_box(i); } } }")
        self.write(".gitignore", "/target\n/app\n")
        self.shell("git init -q && git add . && ln -s target/release/app app")
        build = "cargo build --release --offline"
        self.assertGreater(self.optimize(build)["applies"], 0.9)
        self.assertNotIn(".symtab", self.shell("readelf -SW app"))
        self.assertNotIn("Compiling", self.shell(f"{build} -v 2>&1"))

    def test_a_profile_for_gcc_comes_with_no_advice_on_probes(self):
        need("clang-22")
        self.write("cold.c", "int cold(void) { return 1; }\n")
        said = profgen("optimize", f"--build=clang-22 -O2 -c cold.c && {BUILD} cold.o", "--run=./app", *QUICK,
                       "--record-time=0.1", cwd=self.folder).stdout
        self.assertIn("-fauto-profile", said)
        self.assertNotIn("pseudo_probe", said)

    def test_a_rollback_reaches_what_the_build_delivers_outside_the_project(self):
        need("dpkg-deb")
        self.write("deb/DEBIAN/control", "Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n")
        for delivery, name in [("tar cf ../app.tar app", "../app.tar"), ("cp app ..", "../app"),
                               ("cp app deb && chmod 755 deb/DEBIAN && dpkg-deb -Znone -b deb ..", "../a_1_all.deb")]:
            with self.subTest(delivery):
                self.optimize(f"{BUILD} && {delivery}", "--min=100", status=2)
                self.assertEqual(self.with_profile("app", name), [])
