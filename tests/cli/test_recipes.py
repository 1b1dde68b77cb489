"""The manual's recipes run as they are printed, and its links lead somewhere."""
import os
import re
import shutil

from support import PROFGEN, ROOT, SANITIZED, SMALL, TESTS, Case, need, run, scratch

SUITE = "toolchains"


class Manual(Case):
    def follow(self, block):
        need("clang-22", "cmake", *(["cargo", "rustc"] if "cargo" in block else []))
        bolt = [("llvm-bolt", "llvm-bolt-22")] if "llvm-bolt" in block else []
        need(*(target for _, target in bolt))
        folder = scratch()
        (folder / "bin").mkdir()
        for name, target in ("clang", "clang-22"), ("clang++", "clang++-22"), ("profgen", PROFGEN), *bolt:
            (folder / "bin" / name).symlink_to(shutil.which(target))
        rounds = 100000000 if "load-test" in block else 400000  # a server runs until it is killed
        if "--strict" in block:  # it refuses a thin profile, and a sanitized sampler affords few windows
            rounds *= 12 if SANITIZED else 3
        (folder / "app.c").write_text(SMALL.read_text().replace(": 20000", f": {rounds}"))
        (folder / "load-test").write_text("#!/bin/sh\nsleep 1\n")
        (folder / "load-test").chmod(0o755)
        shutil.copy(TESTS / "fixtures/convert/words.cpp", folder / "app.cpp")
        (folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app app.c)\n")
        (folder / "meson.build").write_text("project('app', 'c')\nexecutable('app', 'app.c')\n")
        shutil.copytree(TESTS / "fixtures/rust", folder, dirs_exist_ok=True)
        rustup = {name: value for name, value in os.environ.items() if name == "HOME" or name.startswith("RUSTUP_")}
        run("sh", "-exc", block, cwd=folder, env={"PATH": f"{folder}/bin:{os.environ['PATH']}", **rustup})
        run(next(folder.glob("**/release/app"), folder / "app"), "10")
        if "cargo" in block:
            # The path shows that the profile names the function by its symbol, as rustc does.
            self.assertIn("app::steps", run(PROFGEN, "show", folder / "app.prof").stdout)

    def test_recipes(self):
        pages = "".join((ROOT / "docs" / name).read_text() for name in ("recipes.md", "layout.md"))
        pages += (ROOT / "docs/memprof.md").read_text().split("\n## ")[0]
        blocks = re.findall(r"(?s)```sh\n(.*?)```", pages)
        self.assertGreaterEqual(len(blocks), 8)
        for block in blocks:
            with self.subTest(block):
                self.follow(block)

    def test_the_files_that_the_architecture_names_exist(self):
        paths = re.findall(r"`((?:src|tools|tests|include|packaging)/[a-z0-9_./]+)`",
                           (ROOT / "ARCHITECTURE.md").read_text() + (ROOT / "CONTRIBUTING.md").read_text())
        self.assertGreater(len(paths), 40)
        self.assertEqual([path for path in paths if not (ROOT / path).exists()], [])

    def test_the_manual_stays_short(self):
        self.assertLess(sum(page.stat().st_size for page in ROOT.glob("docs/*.md")), 165000)

    def test_links(self):
        for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[st]*/*/README.md"):
            for path, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", page.read_text()):
                self.assertTrue((page.parent / path).exists(), f"{page}: {path}")
                if anchor:
                    self.assertRegex((page.parent / path).read_text(), f"(?im)^#+ {anchor.replace('-', '.')}$")
