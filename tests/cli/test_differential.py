"""Random programs give llvm-profgen's profile. PROFGEN_DIFFERENTIAL=FIRST-LAST chooses other seeds."""
import os

from random_program import plan
from support import PEER, TESTS, Case, need, profgen, run

FIRST, LAST = map(int, os.environ.get("PROFGEN_DIFFERENTIAL", "1-8").split("-"))


def record(seed, folder):
    """Returns the lists of options to compare."""
    sources, compiler, sampling, option_lists = plan(seed)
    need("qemu-x86_64", "ld.lld-22")
    for name, text in sources.items():
        (folder / name).write_text(text)
    run(*compiler.split(), *sources, "-o", "app", cwd=folder)
    run(TESTS / "lbrsim/lbrsim", f"out=perf,{sampling}", folder / "app", cwd=folder)
    return option_lists


class Differential(Case):
    def compare(self, seed):
        for options in record(seed, self.folder):
            words = ["--perfscript=perf.txt", "--binary=app", "--format=text", "-o", "-", *options]
            with self.subTest(options=options):
                self.assert_same(profgen(*words, cwd=self.folder).stdout, run(PEER, *words, cwd=self.folder).stdout)


for number in range(FIRST, LAST + 1):
    setattr(Differential, f"test_seed_{number}", lambda self, seed=number: self.compare(seed))
