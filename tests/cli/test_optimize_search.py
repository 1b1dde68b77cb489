"""`profgen optimize` builds several candidates, and leaves exactly the build of the one that it chose.

The tests' workloads know a build by the order in which they first met its program. The baseline is number 1 and the
build for sampling 2. The candidates follow from the last to the default.
"""
import json
import shlex

from projects import CLANG_SPIN, ProjectCase
from support import PROFGEN, need, need_x86_64_host

SUITE = "toolchains"
COMPILE = "clang-22 -O2 -g -grecord-command-line"
NUMBER = "sum=$(cksum <app); grep -qsx \"$sum\" seen || echo $sum >>seen; grep -nx \"$sum\" seen | cut -d: -f1"


class Search(ProjectCase):
    def setUp(self):
        super().setUp()
        need_x86_64_host()
        self.write("app.c", CLANG_SPIN)
        self.write("number", NUMBER)

    def search(self, test, *options, build=f"{COMPILE} app.c -o app", **more):
        return self.optimize(f"echo >>../builds; {build}", "./app", f"--test=n=$(sh number); {test}", "--effort=normal",
                             "--record-time=0.1", *options, **more)

    def count_builds(self):
        return len((self.folder.parent / "builds").read_text())

    def chosen(self, result):
        [index] = [index for index, candidate in enumerate(result["candidates"]) if candidate["chosen"]]
        return index

    def assert_flags_repeat_the_build(self, result, build=f"{COMPILE} $EXTRA app.c -o app"):
        """The recorded command lines would differ, because the hook adds the flags in another place."""
        code = "objcopy -O binary -j .text app text && cksum <text"
        kept = self.shell(code)
        self.assertEqual(self.shell(f"set -- {shlex.join(result['flags']['clang'])}; " +
                                    build.replace("$EXTRA", '"$@"') + f" && {code}"), kept)

    def test_the_default_is_built_last_and_stays_among_equals(self):
        result = self.search("true")
        candidates, recipe = result["candidates"], result["recipe"]
        self.assertIn(len(candidates), (2, 3, 4))
        self.assertEqual((self.chosen(result), self.count_builds()), (0, 2 + len(candidates)))
        self.assertEqual({candidate["timed_against"] for candidate in candidates[1:]}, {candidates[0]["name"]})
        self.assertEqual((recipe["tunings"], recipe["post_link"]), (candidates[0]["tunings"], None))
        self.assertIn(shlex.join(recipe["tuning_flags"]), shlex.join(result["flags"]["clang"]))
        self.assertNotIn("lto", str(candidates))
        self.assertEqual(result["applies"], 1)
        stored = (self.folder / "profgen.prof.recipe").read_text()
        self.assertRegex(stored, f"^profgen-recipe 1\n#.*\ncompiler: clang 22.\\d+\nprofile: probes flat\n"
                                 f"project: debug-info\ntunings: {' '.join(recipe['tunings'])}\n$")
        self.assertLess(*((self.folder / name).stat().st_mtime_ns for name in ("profgen.prof.recipe", "profgen.prof")))
        self.replay("recipe_file_fuzz", [stored.encode()])

    def test_a_faster_candidate_is_built_again_and_timed_afresh(self):
        result = self.search("echo $n >>runs; test $n = 3 || sleep 0.2", "--confidence=50")
        self.assertEqual(self.chosen(result), len(result["candidates"]) - 1)
        self.assertEqual((self.shell("sh number"), self.count_builds()), ("3\n", 3 + len(result["candidates"])))
        self.assertEqual(sorted(self.shell("tail -8 runs").split()), ["1"] * 4 + ["3"] * 4)
        self.assertEqual(result["recipe"]["tunings"], result["candidates"][-1]["tunings"])
        self.assert_flags_repeat_the_build(result)

    def test_a_candidate_that_goes_wrong_is_dropped_however_fast_it_is(self):
        wrong = "test $n != 3 || { echo >>runs; test $(wc -l <runs) -lt %d || %s; }"
        for test, verify, cause in [(wrong % (1, "echo wrong"), "true", "output differs"),
                                    (wrong % (3, "kill -SEGV $$"), "true", "workload"),
                                    ("test $n = 3 || sleep 0.1", "test $(sh number) != 3", "verification")]:
            with self.subTest(cause):
                self.shell("rm -f seen runs")
                # The baseline sleeps, so that a candidate stays.
                result = self.search(f"test $n != 1 || sleep 0.3; {test}", f"--verify={verify}", "--confidence=50")
                [reason] = [candidate["dropped"] for candidate in result["candidates"] if candidate["dropped"]]
                self.assertIn(cause, reason)
                self.assertIn("was dropped", " ".join(result["warnings"]))
                self.assertEqual(result["outcome"], "kept")
                self.assertGreater(int(self.shell("sh number")), 3)

    def test_without_tunings_if_no_candidate_builds(self):
        result = self.search("true", build=f"{COMPILE} app.c -o app && ! grep -q mllvm app")
        self.assertEqual((result["kind"], result["recipe"]["tunings"]), ("probes", []))
        self.assertTrue(all(candidate["dropped"] for candidate in result["candidates"][:-1]))
        self.assertNotIn(b"mllvm", (self.folder / "app").read_bytes())

    def test_if_the_profile_itself_does_harm_the_search_ends_early_with_the_baseline(self):
        earlier = self.write("profgen.prof.recipe", "earlier")
        result = self.search("test $n -lt 3", status=1)
        self.assertEqual((result["outcome"], result["recipe"], self.count_builds()), ("failed", None, 4))
        self.assertEqual((self.shell("sh number"), earlier.read_text()), ("1\n", "earlier"))

    def test_a_program_that_failed_once_does_not_stay_as_another_candidate(self):
        all_the_same = "if test -e profgen.prof; then test -e ../kept || cp app ../kept; cp ../kept app; fi"
        result = self.search("true", "--verify=test $(sh number) != 3 || ! mkdir ../failed", status=1,
                             build=f"{COMPILE} app.c -o app && {all_the_same}")
        self.assertIn("verification", result["error"])
        self.assertEqual(self.shell("sh number"), "1\n")

    def test_builds_that_cannot_take_turns_get_the_default(self):
        result = self.search("touch app")
        self.assertEqual((self.chosen(result), result["timed_in_turns"]), (0, False))

    def test_max_adds_lto_through_an_archive_and_contexts(self):
        """The project's linker refuses LTO, and BOLT fails."""
        need("ld.lld-22", "llvm-bolt-22")
        self.write("tools/ld", '#!/bin/sh\ncase "$*" in *LLVMgold*) exit 1; esac\nexec ld.bfd "$@"').chmod(0o755)
        build = f"{COMPILE} $EXTRA -c app.c && rm -f lib.a && ar rcD lib.a app.o && " \
                f"{COMPILE} -Btools $EXTRA -Wl,-u,main lib.a -o app"
        has_contexts = "llvm-profdata-22 show --sample --show-sec-info-only profgen.prof | grep -q preInlined"
        marking = f"{build.replace('$EXTRA', '')} && if {has_contexts}; then printf '%s' contexts >>app; fi"
        result = self.search("tail -c8 app | grep -q contexts || sleep 0.1", "--effort=max", "--confidence=50",
                             "--bolt-arg=-no-such-option", build=marking)
        recipe = result["recipe"]
        self.assertEqual((recipe["kind"], recipe["tunings"][-2:]), ("contexts", ["thin-lto", "lld"]))
        self.assertNotRegex(" ".join(result["warnings"]), "dropped|post-link")
        self.assertIn("bolt is left out", self.said)
        self.assertEqual((self.folder / "app.o").read_bytes()[:2], b"BC")
        self.assertNotIn(b"pseudo_probe", (self.folder / "app").read_bytes())
        self.shell(has_contexts)
        self.assert_flags_repeat_the_build(result, build)

    def test_max_keeps_the_flat_profile_and_no_layout_files_if_nothing_gains(self):
        need("llvm-bolt-22")
        result = self.search("true", "--effort=max")
        self.assertEqual((self.chosen(result), result["candidates"][-1]["kind"]), (0, "contexts"))
        self.assertEqual(result["post_link"]["reason"], "the layout is not measurably faster")
        self.assertEqual({path.name for path in self.folder.glob("profgen.prof.*")},
                         {"profgen.prof.binaries", "profgen.prof.perf.data", "profgen.prof.recipe"})
        self.assertNotIn("pre-inlined", self.shell(f"{PROFGEN} show profgen.prof"))
        self.assert_flags_repeat_the_build(result)

    def test_an_unknown_effort(self):
        said = self.attempt("false", "false", "--effort=best", "--json", status=1)
        self.assertIn("quick, normal or max", json.loads(said.stdout)["error"])
