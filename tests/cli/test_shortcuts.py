"""Reading only part of the debug information gives what reading all of it gives."""
import re

from support import BUILD, TESTS, Case, need, run


class Shortcuts(Case):
    def check(self, compiler):
        for unit in 1, 2, 3:
            run(*compiler.split(), "-O2", "-g", f"-DUNIT={unit}", "-c", TESTS / "fixtures/namesakes/unit.cpp",
                "-o", f"{unit}.o", cwd=self.folder)
        run(*compiler.split(), "-O2", "-g", "1.o", "2.o", "3.o", "-o", "app", cwd=self.folder)
        said = run(BUILD / "tests/shortcuts", self.folder / "app").stdout
        checked, with_several_ranges, with_fewer_units = map(int, re.findall(r"\d+", said))
        self.assertGreater(checked, 15)
        self.assertGreater(with_several_ranges, 0)
        self.assertGreater(with_fewer_units, 5)

    def test_gcc(self):
        self.check("g++")

    def test_gcc_with_split_dwarf_4(self):
        self.check("g++ -gdwarf-4 -gsplit-dwarf")

    def test_gcc_with_link_time_optimisation(self):
        self.check("g++ -flto -flto-partition=1to1")

    def test_gcc_with_a_linker_that_merges_equal_functions(self):
        need("ld.gold")
        self.check("g++ -ffunction-sections -fuse-ld=gold -Wl,--icf=all")

    def test_clang(self):
        self.check("clang++-22 -fdebug-info-for-profiling")

    def test_a_lambda_is_found_though_the_linker_discarded_its_symbol(self):
        source = self.write("main.cpp", """volatile int sink;
            int main(int n, char **) { return [](int x) __attribute__((noinline)) { return sink = x * sink; }(n); }
            int after() { return sink; }""")
        run("g++", "-O1", "-falign-functions=16", "-fno-reorder-functions", "-g", "-Wl,-x", source, "-o", "app",
            cwd=self.folder)
        self.assertNotIn("main::", run("nm", "-C", self.folder / "app").stdout)
        self.assertIn("3 functions agree", run(BUILD / "tests/shortcuts", self.folder / "app").stdout)
