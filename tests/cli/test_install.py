"""Installed outside the checkout, from a build and from the Debian package, profgen records and converts."""
import os
import re

from support import BUILD, ROOT, SMALL, Case, build, run, skip

SUITE = "package"


class Installed(Case):
    def check(self, prefix):
        program, app = prefix / "bin/profgen", build("gcc -O2 -g", SMALL)
        run(program, "record", "--", app, "200000", cwd=self.folder)
        self.assertRegex(run(program, f"--binary={app}", "--perfdata=perf.data", "--format=text", "-o", "-",
                             cwd=self.folder).stdout, r"(?m)^scale:[1-9]")
        self.assertNotRegex(run("ldd", program).stdout, "(?i)llvm|libprofgen")
        self.assertIn("--scheduler", run(prefix / "bin/profgen-fleet", "--help").stdout)

        library, = prefix.rglob("libprofgen.so")
        exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout
        self.assertEqual(set(re.findall(r"(?m)^(\w+)@", exported)),
                         set(re.findall(r"(profgen_\w+)\(", (prefix / "include/profgen.h").read_text())))
        inside = {"cwd": self.folder, "env": {**os.environ, "PKG_CONFIG_PATH": library.parent / "pkgconfig",
                                              "LD_LIBRARY_PATH": library.parent}}
        flags = run("pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", "libprofgen", **inside)
        run("gcc", "-Wall", "-Werror", ROOT / "examples/hottest.c", *flags.stdout.split(), "-o", "hottest", **inside)
        self.assertIn("scale at 0: total", run("./hottest", app, "perf.data", "app.prof", **inside).stdout)

        commands = re.findall(r"(?m)^  ([a-z]+)  +[a-z]", run(program, "--help").stdout.split("Commands")[1])
        for command in ["", "fleet", *commands]:
            page = run("man", "-M", prefix / "share/man", f"profgen-{command}".rstrip("-")).stdout
            self.assertIn(command or "--perfscript", page)
            self.assertNotRegex(page, r"\.md#|\N{HYPHEN}\n")
        for command, option in ("build", "--keep-symbols"), ("build", "--no-post-link"), ("watch", "--half-life"):
            self.assertIn(option, run("man", "-M", prefix / "share/man", f"profgen-{command}").stdout)
        manual = prefix / "share/doc/profgen"
        for page in manual / "README.md", *manual.glob("docs/*.md"):
            for link in re.findall(r"]\(([\w./-]+)[#)]", page.read_text()):
                self.assertTrue((page.parent / link).exists(), f"{page} links to {link}")
        completion = prefix / "share/bash-completion/completions/profgen"
        for words, want in ("rec", "record"), ("merge --weig", "--weighted-input"), ("--format = te", "text"):
            script = (f'. "$0"; COMP_WORDS=(profgen {words}); COMP_CWORD={len(words.split())}; _profgen "$1"; '
                      'echo "${COMPREPLY[@]}"')
            self.assertEqual(run("bash", "-c", script, completion, program).stdout, want + "\n")

    def test_meson_install(self):
        run("meson", "install", "-C", BUILD, "--no-rebuild", f"--destdir={self.folder}/root")
        program, = self.folder.rglob("bin/profgen")
        self.check(program.parent.parent)

    def test_package_from_the_archive(self):
        if not (ROOT / ".git").exists():
            skip("needs a git checkout")
        run("meson", "dist", "-C", BUILD, "--no-tests", "--allow-dirty", "--formats=gztar")
        run("tar", "xf", max(BUILD.glob("meson-dist/*.tar.gz"), key=os.path.getmtime), cwd=self.folder)
        source, = self.folder.iterdir()
        run("dpkg-buildpackage", "--build=binary", "--no-sign", cwd=source)
        for package in self.folder.glob("*.deb"):
            run("dpkg", "-x", package, self.folder / "root")
        self.check(self.folder / "root/usr")
        unit = self.folder / "root/usr/lib/systemd/system/profgen-watch@.service"
        self.assertIn("ExecStart=/usr/bin/profgen watch", unit.read_text())
        changelog = self.folder / "root/usr/share/doc/profgen/CHANGELOG.md"
        self.assertEqual(changelog.read_bytes(), (source / "CHANGELOG.md").read_bytes())
        version = run(self.folder / "root/usr/bin/profgen", "--version").stdout.split()[1]
        self.assertEqual(run("dpkg-parsechangelog", "--show-field=Version", cwd=source).stdout.strip(), version)
