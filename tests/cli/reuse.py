"""What the tests of reuse share: a small project, its profiles from simulated recordings, and checkouts."""
import functools
import os
import shlex
import shutil

from support import PROFGEN, TESTS, Case, need, profgen, run, scratch, simulate

PROJECT = TESTS / "fixtures/reuse"
# For each kind of profile: the sampled build's compiler, the conversion's options, and the recipe.
KINDS = {
    "lines": ("clang-22 -gline-tables-only -fdebug-info-for-profiling -funique-internal-linkage-names", [],
              "compiler: clang 22.1\nprofile: lines flat\nbuild: unique-names\n"),
    "probes": ("clang-22 -gline-tables-only -fpseudo-probe-for-profiling -funique-internal-linkage-names", [],
               "compiler: clang 22.1\nprofile: probes flat\nbuild: unique-names\ntunings: remove-probes tail-dup\n"),
    "plain": ("clang-22 -gline-tables-only -fdebug-info-for-profiling", [],
              "compiler: clang 22.1\nprofile: lines flat\n"),
    "gcc": ("gcc -g", ["--format=gcc"], "compiler: gcc 12.2\nprofile: lines flat\n"),
}


@functools.cache
def trained(kind):
    """A directory with the project, app.prof and its recipe. Only a kind with unique names has namesakes."""
    compiler, options, recipe = KINDS[kind]
    folder = scratch() / "trained"
    shutil.copytree(PROJECT, folder)
    if "unique" not in compiler:
        (folder / "mix.c").write_text((folder / "mix.c").read_text().replace("step", "stir"))
    sampled = scratch() / "app"
    run(*compiler.split(), "-O2", folder / "main.c", folder / "mix.c", "-o", sampled)
    profgen("--binary", sampled, "--perfdata", simulate(sampled, "period=101") / "perf.data", "--ignore-stack-samples",
            *options, "-o", folder / "app.prof")
    (folder / "app.prof.recipe").write_text("profgen-recipe 1\n" + recipe)
    return folder


def code(binary):
    """The bytes of a binary's code."""
    text = scratch() / "text"
    run("llvm-objcopy-22", "-O", "binary", "-j", ".text", binary, text)
    return text.read_bytes()


class ReuseCase(Case):
    def setUp(self):
        super().setUp()
        need("clang-22", "make")
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(scratch())}

    def check_out(self, kind, name="my checkout"):
        self.folder = scratch() / name
        shutil.copytree(trained(kind), self.folder)
        return self.folder

    def shell(self, command, **options):
        return run("sh", "-ec", command, cwd=self.folder, env=self.environment, **options).stdout

    def build(self, command="make", *options, status=0):
        """Returns what the build printed, and keeps profgen's messages in self.said."""
        done = profgen("build", "--profile=app.prof", *options, "--", "sh", "-c", command, cwd=self.folder,
                       env=self.environment, status=status)
        self.said = done.stderr
        return done.stdout

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        (self.folder / name).write_text(text.replace(old, new))

    def assert_applies(self, least=95):
        self.assertRegex(self.said, "% of the profile applies")
        self.assertGreaterEqual(float(self.said.rsplit("% of the profile applies")[0].split()[-1]), least, self.said)


@functools.cache
def reference(kind):
    """The code that the flags alone give in the directory of the training."""
    folder, compiler, app = trained(kind), KINDS[kind][0].split()[0], scratch() / "app"
    flags = shlex.split(run(PROFGEN, "flags", "--profile=app.prof", f"--compiler={compiler}", cwd=folder).stdout)
    sources = [folder / "main.c", folder / "mix.c"]
    run(compiler, "-O2", *sources, "-o", app)
    plain = code(app)
    run(compiler, "-O2", *flags, *sources, "-o", app)
    assert code(app) != plain, "the profile must change the code, or the tests prove nothing"
    return code(app)
