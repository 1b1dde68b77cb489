"""The session in docs/walkthrough.md gives the output that the page shows."""
import os
import re

from support import PROFGEN, ROOT, Case, need, run


def session(page):
    """Each command of the page's console blocks, with the text that follows it."""
    for block in re.findall(r"(?s)```console\n(.*?)```", page):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            yield step.split("\n", 1)


def words_by_line(text):
    return [line.split() for line in text.strip().splitlines()]


class Walkthrough(Case):
    def test_every_command_prints_what_the_page_shows(self):
        need("clang-22")
        environment = {**os.environ, "PATH": f"{PROFGEN.parent}:{os.environ['PATH']}"}
        variables, compared = "", 0
        for command, shown in session((ROOT / "docs/walkthrough.md").read_text()):
            if command.startswith("cat "):
                self.write(command.split()[1], shown)
            elif re.match(r"\w+=", command):
                variables += command + "\n"
            else:
                printed = run("sh", "-c", f"{variables}{command} 2>&1", cwd=self.folder, env=environment).stdout
                self.assertEqual(words_by_line(printed), words_by_line(shown), command)
                compared += bool(shown)
        self.assertGreaterEqual(compared, 4)
