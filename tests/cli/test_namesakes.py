"""Different functions of one name never share counts or a layout, and copies of one function add up.

All recordings are simulated. PROFGEN_NAMESAKES=FIRST-LAST chooses other seeds for the random projects."""
import collections
import json
import os
import random
import re

from conversion import RAW
from gcc_support import block_counts, gcc
from suites import suite
from support import PROBES, Case, profgen, run, simulate

FIRST, LAST = map(int, os.environ.get("PROFGEN_NAMESAKES", "1-4").split("-"))
BY_LINES = "clang-22 -O2 -g -fno-omit-frame-pointer"
BY_PROBES = "clang-22 " + PROBES.replace("-funique", "-fno-unique")
MAPPED = "clang-22 -O2 -g -fuse-ld=lld -ffunction-sections -fbasic-block-address-map"
SINK = "static volatile long sink;\n"
INLINED = "__attribute__((always_inline)) static inline"


def loop(name, kind="__attribute__((noinline))", step="sink += i;"):
    return f"{kind} void {name}(int n) {{\n    for (int i = 0; i < n; i++)\n        {step}\n}}\n"


def main(calls):
    return f"int main(int argc, char **argv) {{\n    for (int k = 0; k < 300; k++) {{\n        {calls}\n    }}\n}}\n"


def program(own, calls, before=""):
    """Has a function named `work` that starts at the same line in every program."""
    return SINK + loop("work") + loop(own) + before + main(f"{own}(50 + argc); {calls}")


def line_counts(text):
    """The sum of the counts of each function's own lines, wherever it occurs."""
    sums, path = collections.Counter(), []
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip())
        if counted := re.match(r" +[\d.]+: (\d+)( |$)", line):
            sums[path[depth - 1]] += int(counted[1])
        elif "!" not in line:
            path[depth:] = [re.search(r"([\w.]+)]?(:\d+)+$", line)[1]]
    return +sums


class Projects(Case):
    def setUp(self):
        super().setUp()
        self.inputs = []

    def record(self, name, compiler, sources, stacks=False):
        for path, text in sources.items():
            self.write(path, text)
        run(*compiler.split(), *(path for path in sources if ".c" in path), "-o", name, cwd=self.folder)
        recording = simulate(self.folder / name, f"period=101,stacks={int(stacks)}") / "perf.data"
        self.inputs.append([f"--binary={name}", f"--perfdata={recording}"])

    def convert(self, inputs, *options):
        """Returns the profile as text, and the counts that were dropped for namesakes."""
        self.said = profgen(*sum(inputs, []), "--combine", "--stats=stats", "-o", "out", *options,
                            cwd=self.folder).stderr
        stats = json.loads((self.folder / "stats").read_text())["profiles"]
        for each in stats:
            for unit in "ranges", "counts":
                self.assertEqual(each[f"{unit}_read"], each[f"{unit}_kept"] + sum(each[f"{unit}_dropped"].values()))
        if "--format=propeller" in options:
            return (self.folder / "out").read_text(), sum(each["ranges_dropped"]["namesake"] for each in stats)
        text = profgen("merge", "--text", self.folder / "out").stdout
        self.assertEqual(sum(line_counts(text).values()), sum(each["counts_kept"] for each in stats))
        return text, sum(each["counts_dropped"]["namesake"] for each in stats)

    def apart(self, *options):
        return [line_counts(self.convert([words], *options)[0]) for words in self.inputs]

    def assert_sum_without(self, dropped_names, *options):
        expected = sum(self.apart(*options), collections.Counter())
        lost = sum(expected.pop(name, 0) for name in dropped_names)
        text, dropped = self.convert(self.inputs, *options)
        self.assertTrue(expected)
        self.assertEqual((line_counts(text), dropped), (expected, lost))
        return text


class Profiles(Projects):
    def test_both_are_dropped_even_with_equal_checksums_and_even_if_one_never_ran(self):
        for compiler in BY_LINES, BY_PROBES:
            for second_calls in "work(70);", "if (argc > 5) work(70);":
                self.setUp()
                self.record("one", compiler, {"a/main.c": program("first", "work(90);")})
                self.record("two", compiler, {"b/main.c": program("second", second_calls)})
                self.assert_sum_without(["main", "work"], "--populate-profile-symbol-list")
                self.assertRegex(self.said, r"warning: \d+% of the counts of one are dropped: .* such as work")
                shown = profgen("show", "--json", "--show-prof-sym-list", self.folder / "out").stdout
                self.assertEqual({"first", "main", "work"} & set(json.loads(shown)["symbols"]), {"first"})

    def test_what_is_inlined_into_main_still_reaches_clang(self):
        for compiler in BY_LINES, BY_PROBES:
            self.setUp()
            for name in "one", "two":
                self.record(name, compiler, {f"{name}.c": SINK + loop(name, INLINED) + main(f"{name}(99 + argc);")})
            self.assertRegex(self.assert_sum_without(["main"]), r"(?m)^one:[1-9]\d*:[1-9]")
            self.assertNotIn("namesake", self.said)
            self.write("one.c", SINK + loop("one", "") + main("one(99 + argc);"))
            code = run(*compiler.split(), "-fprofile-sample-use=out", "-S", "-emit-llvm", "one.c", "-o", "-",
                       cwd=self.folder).stdout
            self.assertRegex(code, r'"branch_weights", i32 (\d+, i32 )?\d{4}')

    def test_a_caller_tells_its_own_inlinee_and_call_target_but_a_shared_caller_does_not(self):
        shared = "static void hook(int);\nvoid (*volatile pointer)(int);\n" \
            "__attribute__((noinline)) void shared(int n) {\n    hook(n);\n    pointer(n);\n}\n"
        for name in "one", "two":
            own = f"__attribute__((noinline)) void {name}(int n) {{\n    hook(n);\n    work(n + 1);\n    sink++;\n}}\n"
            source = SINK + '#include "shared.h"\n' + loop("hook", INLINED) + loop("work") + own + \
                main(f"pointer = work; shared(9 + argc); {name}(9 + argc);")
            self.record(name, BY_LINES, {f"{name}.c": source, "shared.h": shared})
        bodies = dict(re.findall(r"(?m)^(\w+):.*\n((?: .*\n)*)", self.convert(self.inputs)[0]))
        self.assertEqual(set(bodies), {"one", "two", "shared"})
        self.assertNotRegex(bodies["shared"], "hook|work")
        self.assertRegex(bodies["one"], r"(?s)\d work:[1-9].*: hook:[1-9]")

    def test_a_copy_of_the_source_and_other_options_still_add_up(self):
        library = SINK + loop("shared")
        for name, compiler in ("one", BY_LINES), ("two", f"{BY_LINES} -O1 -gdwarf-4"):
            self.record(name, compiler, {f"{name}.c": "void shared(int);\n" + main("shared(50);"),
                                         f"{name}.d/library.c": library})
        self.assert_sum_without(["main"])

    def test_templates_of_a_header_add_up(self):
        header = "inline volatile long sink;\n" + loop("spin", "template <class T> __attribute__((noinline))")
        for compiler, options in ("clang++-22", []), ("g++", ["--format=gcc"]):
            self.setUp()
            for name in "one", "two":
                self.record(name, f"{compiler} -O2 -g -std=c++17", {
                    "spin.h": header, f"{name}.d/main.cc": '#include "../spin.h"\n' + main("spin<int>(50 + argc);")
                    + f"// {name}\n"})
            self.assertIn("_Z4spinIiEvi", self.assert_sum_without(["main"], *options))

    def test_of_two_checksums_of_one_function_the_hotter_stays(self):
        library = SINK + loop("shared", step="if (i % 3) STEP;")
        for name, step, rounds in ("one", "sink++", 20), ("two", "{if(sink&1)sink++;}", 200):
            self.record(name, f"{BY_PROBES} -DSTEP={step}", {
                "library.c": library, f"{name}.c": "void shared(int);\n" + main(f"shared({rounds});")})
        self.assertEqual(line_counts(self.convert(self.inputs)[0]), {"shared": self.apart()[1]["shared"]})

    def test_probes_without_debug_information(self):
        for name, step in ("one", "sink++;"), ("two", "if (i % 3) sink++;"):
            self.record(name, BY_PROBES.replace(" -g", ""), {
                f"{name}.c": SINK + loop("work", step=step) + loop("shared") + main("work(40); shared(40 + argc);")})
        self.assert_sum_without(["main", "work"])

    def test_a_profile_of_nothing_but_namesakes_is_an_error(self):
        for name in "one", "two":
            self.record(name, BY_LINES, {f"{name}.c": SINK + loop("work") + main("work(50 + argc);")})
        self.assert_refused([*sum(self.inputs, []), "--combine", "-o", "out"], "would be empty", "--output-dir")


class RandomProjects(Projects):
    """Each program links the same library, and defines functions whose names come from one small pool."""

    def check(self, seed):
        rng = random.Random(seed)
        compiler, stacks = (BY_LINES, BY_PROBES)[seed % 2], seed % 4 > 1
        library = SINK + loop("inner", INLINED) + "void shared(int n) {\n    inner(n);\n}\n"
        owners = collections.Counter()
        for number in range(3):
            names = [f"own{number}", *rng.sample(["a", "b", "c", "d", "e"], 2)]
            owners.update(["main", *names])
            source = SINK + "void shared(int);\n"
            source += "".join(loop(name, rng.choice([INLINED, "__attribute__((noinline))"])) for name in names)
            calls = "".join(f"if (argc != {rng.choice([2, 7, 7])}) {name}({rng.randint(9, 60)} + argc); "
                            for name in names)
            self.record(f"app{number}", compiler, {"library.c": library, f"{number}/main.c": source + main(
                calls + f"shared({30 + number});")}, stacks)
        shared_names = [name for name, count in owners.items() if count > 1]
        self.assert_sum_without(shared_names, *RAW)
        text = self.convert(self.inputs, "--threads=1")[0]
        self.assertFalse(set(shared_names) & set(line_counts(text)))
        self.assert_same(self.convert(self.inputs[::-1], "--threads=5")[0], text)


for number in range(FIRST, LAST + 1):
    setattr(RandomProjects, f"test_seed_{number}", lambda self, seed=number: self.check(seed))


@suite("toolchains")
class ForGcc(Projects):
    def largest_count(self, release, source, function):
        run(gcc(release), "-O2", "-g", "-fauto-profile=out", "-fdump-ipa-afdo=dump", "-c", source, cwd=self.folder)
        return max(block_counts((self.folder / "dump").read_text(), function), default=0)

    def test_static_functions_that_gcc_cannot_tell_apart(self):
        for release, paths in (12, ["x.c", "y.c"]), (16, ["x/util.c", "y/util.c"]):
            self.setUp()
            sources = {path: SINK + loop("work", "__attribute__((noipa)) static") + loop(path[0], step="work(n);")
                       for path in paths}
            sources["main.c"] = "void x(int), y(int);\n" + main("x(20); if (argc > 5) y(1);")
            self.record("app", f"{gcc(release)} -O2 -g", sources)
            text, dropped = self.convert(self.inputs, "--format=gcc")
            self.assertEqual(set(line_counts(text)), {"main", "x"})
            self.assertGreater(dropped, 0)
            self.assertIn("such as work", self.said)

    def test_gcc_16_tells_the_functions_of_two_programs_apart_by_their_files(self):
        for name, calls in ("one", "work(400);"), ("two", "work(100);"), ("idle", "if (argc > 5) work(1);"):
            source = program(name, calls).replace("noinline", "noipa")
            self.record(name, f"{gcc(16)} -O2 -g", {f"{name}.c": source})
        self.assertEqual(self.convert(self.inputs, "--format=gcc")[1], 0)
        one, two, idle = (self.largest_count(16, f"{name}.c", "work") for name in ("one", "two", "idle"))
        self.assertAlmostEqual(one / two, 4, delta=0.8)
        self.assertLess(idle, two / 100)

        # An older version of the format has no files.
        said = profgen("merge", "--gcc", "--gcov-version=2", "out", "-o", "older", cwd=self.folder).stderr
        self.assertIn("such as", said)
        self.assertEqual(set(line_counts(profgen("merge", "--text", self.folder / "older").stdout)),
                         {"one", "two", "idle"})
        self.assertEqual(set(line_counts(self.convert(self.inputs, "--format=gcc", "--gcov-version=2")[0])),
                         {"one", "two", "idle"})


class ForPropeller(Projects):
    def clusters(self, inputs):
        text, self.dropped = self.convert(inputs, "--format=propeller", "--symbol-order=order")
        return {name: set(ids.split()) for name, ids in re.findall(r"f (\S+)\nc (.*)", text)}

    def test_namesakes_get_no_layout_even_if_one_never_ran(self):
        for second_calls in "work(70);", "if (argc > 5) work(70);":
            self.setUp()
            self.record("one", MAPPED, {"one.c": program("first", "work(90);")})
            self.record("two", MAPPED, {"two.c": program("second", second_calls)})
            self.assertEqual(set(self.clusters(self.inputs)), {"first", "second"})
            self.assertGreater(self.dropped, 0)
            self.assertNotRegex((self.folder / "order").read_text(), "main|work")

    def test_the_blocks_that_ran_in_either_copy_are_hot(self):
        library = SINK + loop("left") + loop("right") + \
            "void shared(int n) {\n    if (n & 1) {\n        left(n);\n        sink++;\n    } else {\n" \
            "        right(n);\n        sink--;\n    }\n}\n"
        for compiler in MAPPED, MAPPED.replace(" -g", ""):
            self.setUp()
            for name, argument in ("one", 7), ("two", 8):
                self.record(name, compiler, {"library.c": library,
                                             f"{name}.c": "void shared(int);\n" + main(f"shared({argument});")})
            one, two = (self.clusters([words])["shared"] for words in self.inputs)
            both = self.clusters(self.inputs)
            self.assertTrue(one - two and two - one)
            self.assertEqual((set(both), both["shared"]), ({"shared", "left", "right"}, one | two))
