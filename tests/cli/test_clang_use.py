"""clang applies what profgen writes."""
import re

from conversion import ours, recorded, words_for
from support import LINES, PROBES, SMALL, Case, profgen, run

SUITE = "toolchains"


class Use(Case):
    def rebuild(self, clang, flags):
        """The functions are kept apart in the sampled build, and free to be inlined in the next."""
        compiler = f"{clang} {flags.replace(' -fuse-ld=lld', '')}"
        direct = SMALL.read_text().replace("steps[x >> 30](x >> 8)", "grow(x >> 8) + shrink(x) + dispatch(x >> 4)")
        source = self.write("small.c", direct.replace("__attribute__((noinline))", ""))
        case = recorded(compiler + " -fno-inline-functions", True, source=source)
        profgen(*words_for(*case), "-o", self.folder / "app.prof")
        done = run(*compiler.split(), f"-fprofile-sample-use={self.folder}/app.prof", "-Rpass=sample-profile-inline",
                   "-Rpass-analysis=sample-profile", "-mllvm", "-report-profile-staleness", "-S", "-emit-llvm", source,
                   "-o", "-")
        return ours(*case), done.stdout, done.stderr

    def test_counts_are_applied_and_contexts_inlined(self):
        for clang in "clang-19", "clang-22":
            with self.subTest(clang):
                _, ir, remarks = self.rebuild(clang, LINES)
                self.assertRegex(remarks, r"Applied [1-9]\d+ samples from profile")
                self.assertRegex(remarks, r"'scale' inlined into '\w+' to match profiling context")
                self.assertIn("branch_weights", ir)
                self.assertRegex(ir, r'"function_entry_count", i64 [1-9]\d+')

    def test_probes_match_and_decisions_are_replayed(self):
        for clang in "clang-19", "clang-22":
            with self.subTest(clang):
                profile, _, remarks = self.rebuild(clang, PROBES)
                self.assertRegex(remarks, r"\(0/[1-9]\d*\) of functions' profile are invalid")
                replayed = set(re.findall(r"'(\w+)' inlined into 'main' to match .*preinliner", remarks))
                main = re.search(r"(?m)^main:.*\n( .*\n)*", profile)[0]
                decided = set(re.findall(r"(?m)^ +[\d.]+: ([a-z_]+):\d+$", main))
                self.assertIn("scale", decided)
                self.assertEqual(decided - {"odd", "even", "fib"} - replayed, set())  # clang inlines no recursion
