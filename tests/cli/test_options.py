"""Options that are given twice, and the options of LLVM's tools."""
import re

from conversion import by_lines, words_for
from support import PEER, PROFDATA, Case, profgen, run


class Options(Case):
    def test_the_last_of_two_values_wins_with_a_note(self):
        words = [*words_for(*by_lines()), "--strict", "--profile-density-threshold=0", "-o", "first", "--output=last"]
        said = profgen(*words, cwd=self.folder).stderr
        self.assertIn('profgen: note: --output takes one value, so the last, "last", is used and "first" is', said)
        self.assertNotIn("warning", said)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["last"])
        self.assertEqual(profgen(*words, "--quiet", cwd=self.folder).stderr, "")

    def test_nothing_is_noted_when_no_value_is_lost(self):
        weighted = [f"--weighted-input={n},{self.write('a', 'f:1:1')}" for n in (1, 2)]
        done = profgen("merge", "--text", "--text", "-j", 1, "-j", 1, *weighted)
        self.assertEqual((done.stdout, done.stderr), ("f:3:3\n", ""))

    def test_every_option_of_the_llvm_tools_is_known(self):
        for peer, command in [([PEER], []), *(([PROFDATA, name], [name]) for name in ("merge", "show", "overlap"))]:
            names = re.findall(r"(?m)^ +(--?[a-z][\w-]*)", run(*peer, "--help-hidden").stdout)
            self.assertGreater(len(names), 10)
            for name in [*names, "--profile-isfs"]:
                with self.subTest(command=command, name=name):
                    self.assertNotIn("unknown option", profgen(*command, f"{name}=1", status=None).stderr)

    def test_an_option_of_one_letter_is_shown_with_one_dash(self):
        for words, part in [(["record", "-F", "max"], "error: -F needs a whole number"),
                            (["record", "-a"], "unknown option -a\n"),
                            (["record", "-F99"], "unknown option -F99\n  did you mean -F 99?"),
                            (["merge", "-j8"], "did you mean -j 8?"), (["record", "-g3"], "--help lists")]:
            with self.subTest(words):
                self.assert_refused(words, part)

    def test_a_refusal_names_the_option(self):
        self.assert_refused(["--x86-asm-syntax=intel"], "--x86-asm-syntax is not supported")
        self.assert_refused(["merge", "--remapping-file=map"], "--remapping-file is not supported")
        self.assert_refused(["merge", "-r", "map"], ": -r is not supported")
