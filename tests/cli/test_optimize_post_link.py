"""`profgen optimize --post-link` adds a layout, and takes it out again if it does harm."""
import os
import shlex

from projects import ProjectCase
from support import need, run

SUITE = "toolchains"
# The workloads below sleep, so that whether the layout is kept does not depend on the machine's noise.
HAS_LAYOUT = {"bolt": "readelf -S libwords.so | grep -q bolt", "propeller": "nm libwords.so app | grep -q '[.]cold$'"}


class PostLink(ProjectCase):
    def has_layout(self, tool):
        return not run("sh", "-c", HAS_LAYOUT[tool], cwd=self.folder, status=None).returncode

    def add_stage(self, tool, test, build="make -B"):
        need("llvm-bolt-22", "ld.lld-22")
        result = self.optimize(build, "./app 300", f"--post-link={tool}", f"--test={test}", "--confidence=50")
        self.assertIn("step 11 of 11", self.said)
        self.assertEqual(self.has_layout(tool), result["post_link"]["kept"])
        self.assertEqual(list(self.folder.glob("*bolt*")), [])
        return result

    def test_a_faster_layout_is_kept_and_can_be_made_again(self):
        want = self.shell("make >/dev/null && ./app 7")
        for tool, build in ("bolt", "make -B"), ("bolt", "make -B CC=gcc"), ("propeller", "make -B"):
            with self.subTest(tool=tool, build=build):
                result = self.add_stage(tool, f"./app 7; {HAS_LAYOUT[tool]} || sleep 0.2", build)
                self.assertTrue(result["post_link"]["kept"])
                self.assertEqual(self.shell("./app 7"), want)
                flags = shlex.quote(shlex.join(*result["flags"].values()))
                self.shell(" && ".join([f"{build} EXTRA={flags}", *result["post_link"]["commands"]]))
                self.assertTrue(self.has_layout(tool))

    def test_a_slower_layout_is_taken_out(self):
        for tool, has_layout in HAS_LAYOUT.items():
            with self.subTest(tool=tool):
                result = self.add_stage(tool, f"sleep 0.05; ! {has_layout} || sleep 0.5")
                self.assertLess(result["post_link"]["high"], 1)
                self.assertFalse(result["post_link"]["kept"])
                self.assertNotIn("basic-block-sections", str(result["flags"]))
                self.assertIn("-fprofile-sample-use", str(result["flags"]))

    def test_a_layout_that_changes_the_output_is_taken_out(self):
        self.assertFalse(self.add_stage("bolt", f"{HAS_LAYOUT['bolt']}; echo $?")["post_link"]["kept"])
        self.assertIn("prints something else", self.said)

    def test_a_layout_that_fails_is_an_error_and_does_not_stay(self):
        need("llvm-bolt-22")
        self.attempt("make -B", "./app 300", "--post-link=bolt", f"--test=! {HAS_LAYOUT['bolt']}", status=1)
        self.assertFalse(self.has_layout("bolt"))

    def test_what_cannot_work_is_refused_early(self):
        for build, words, cause in (("make -B CC=gcc", ["--post-link=propeller"], "needs clang"),
                                    ("make -B", ["--post-link=propeller", "--kind=probes"], "pseudo-probes"),
                                    ("make -B", ["--post-link=lld"], "bolt or propeller")):
            said = self.attempt(build, "./app", *words, status=1).stderr
            self.assertIn(cause, said)
            self.assertNotIn("step 2", said)
        said = self.attempt("make", "./app", "--post-link=bolt", status=1, env={**os.environ, "PATH": "/none"}).stderr
        self.assertIn("bolt-22", said)
