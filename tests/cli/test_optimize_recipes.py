"""`profgen optimize` finds flags with which the project builds, and leaves the program as the project meant it."""
import os

from projects import ProjectCase
from support import need, need_x86_64_host, profgen

SUITE = "toolchains"
STEP = """__attribute__((noinline, used)) static unsigned step(unsigned long x) {
    while (x > 9)
        x = x & 1 ? 3 * x + 1 : x / 2;
    return x;
}
"""
MAIN = "int main(void) { unsigned sum = 0; for (long i = 1; i < 150000; i++) sum += step(i); return !sum; }\n"
RUST_STEP = """#[inline(never)] pub fn step(mut walker: u64) -> u64 {
    while walker > 9 { walker = if walker & 1 == 1 { 3 * walker + 1 } else { walker / 2 } }
    walker
}
"""


class Recipes(ProjectCase):
    def setUp(self):
        super().setUp()
        need_x86_64_host()
        self.write("app.c", STEP + MAIN)

    def test_static_functions_keep_their_names_and_stripping_takes_the_probes(self):
        self.write("app.c", STEP + MAIN + 'unsigned old(unsigned long) __attribute__((alias("step")));\n'
                   '__asm__(".data; .quad step; .text");\n')
        result = self.optimize("clang-22 -O2 app.c -o linked && strip linked -o app", "./app")
        self.assertEqual((result["kind"], result["applies"]), ("probes", 1))
        self.assertNotIn(b"pseudo_probe", (self.folder / "app").read_bytes())

    def test_hot_namesakes_get_unique_names_unless_assembly_names_one(self):
        self.write("app.c", "unsigned one(long), two(long);\n#define step(i) one(i) + two(i)\n" + MAIN)
        self.write("one.c", STEP + "unsigned one(long i) { return step(i); }\n")
        two = STEP.replace("x / 2", "x % 6 ? x / 2 : x / 6") + "unsigned two(long i) { return step(i); }\n"
        build = ("clang-22 -O2 -shared -fPIC one.c two.c -o lib.so && "
                 "clang-22 -O2 app.c ./lib.so -o app -Wl,--allow-shlib-undefined")
        call = 'void rare(void) { __asm__("call step@PLT"); }'
        for assembly, kind in ("", "lines"), ("", "probes"), (call, "probes"):
            self.write("two.c", two + assembly)
            result = self.optimize(build, "./app", f"--kind={kind}")
            self.assertEqual((self.said.count("training again"), self.said.count("step 8 of 8: Timing")), (1, 1))
            self.assertEqual("-funique-internal-linkage-names" in result["flags"]["clang"], not assembly)
            self.assertNotIn("step", self.shell("nm -Du lib.so"))

    def test_a_recipe_that_does_not_build_gives_way_to_the_next(self):
        result = self.optimize("clang-22 -O2 -g app.c -o app && ! grep -q pseudo_probe app", "./app")
        self.assertEqual((result["kind"], result["flags"]["clang"][0]), ("lines", "-g"))
        self.assertIn("does not build for a profile by probes", self.said)

    def test_a_warning_that_only_the_profile_brings_is_no_error(self):
        # At -O1, gcc propagates constants into functions only if it has a profile, and so finds the overflow.
        self.write("app.c", STEP + MAIN + "char table[4];\n__attribute__((noinline)) static void clear(int size) "
                   "{ __builtin_memset(table, 0, size); }\nvoid unused(void) { clear(99); }\n")
        result = self.optimize("gcc -O1 -Werror app.c -o app", "./app")
        self.assertIn("-w", result["flags"]["gcc"])

    def test_calls_on_aarch64_have_no_probes(self):
        build = "clang-22 -O2 app.c -o app && clang-22 --target=aarch64-linux-gnu -O2 -c app.c"
        result = self.optimize(build, "./app", "--kind=contexts")
        self.assertIn("-fdebug-info-for-profiling", result["flags"]["clang"])
        self.assertNotIn("probes", profgen("show", result["profile"]).stdout)

    def test_rust_keeps_its_variables_and_a_library_that_has_no_source(self):
        need("rustc")
        self.write("app.rs", "pub fn one() -> u64 { 1 }")
        self.shell("rustc -O --crate-type=rlib app.rs")
        vendored = (self.folder / "libapp.rlib").read_bytes()
        self.write("app.rs", RUST_STEP + "fn main() { assert!((app::one()..150000).map(step).sum::<u64>() > 0) }")
        result = self.optimize("chmod a+r libapp.rlib && rustc -O -g app.rs --extern app=libapp.rlib", "./app")
        self.assertEqual((self.folder / "libapp.rlib").read_bytes(), vendored)
        self.assertEqual(result["flags"]["rustc"][0], "-Cdebuginfo=2")
        self.assertRegex(self.shell("readelf -wi app"), ": walker\n")

    def test_a_workload_that_compiles_in_every_run(self):
        result = self.optimize("gcc -O2 -DOWN_FLAG -c main.c", "gcc -O2 app.c -o bench && ./bench")
        self.assertEqual((result["binaries"], result["timed_in_turns"]), ([os.fspath(self.folder / "bench")], False))
        self.assertEqual(self.profile_use("bench"), "yes")

    def test_a_compiler_that_is_only_the_workloads_work_gets_no_flags(self):
        self.write("input.c", STEP + MAIN)
        result = self.optimize("gcc -O2 app.c -o app", "./app && gcc input.c -o output")
        self.assertTrue(result["timed_in_turns"])
        self.assertNotIn(b".debug_info", (self.folder / "output").read_bytes())
