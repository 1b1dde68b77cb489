"""Instruction boundaries, and which instructions branch, equal llvm-objdump's."""
import re

from support import AARCH64, BUILD, TESTS, Case, build, run

X86_FLOWS = [("call", r"l?call"), ("return", r"l?ret|iret|sysret"), ("indirect", r"l?jmp\w*\s+\*"), ("jump", r"jmp"),
             ("conditional", r"j|loop")]
AARCH64_FLOWS = [("call", r"bl"), ("return", r"e?ret"), ("indirect", r"br(a[ab]z?)?\s"), ("jump", r"b\s"),
                 ("conditional", r"bc?\.|cb|tbn?z")]


def flow_of(text, flows):
    text = re.sub(r"^(notrack|bnd|rep\w*|data16|addr32|rex64|[cdefgs]s)\s+", "", text.strip())
    return next((flow for flow, pattern in flows if re.match(pattern, text)), "plain")


class Boundaries(Case):
    def compare(self, binary, flows=X86_FLOWS):
        listing = run("llvm-objdump-22", "-dz", "--no-show-raw-insn", "--section=.text",
                      f"--debug-file-directory={self.folder}", binary).stdout
        want = {int(address, 16): flow_of(text, flows)
                for address, text in re.findall(r"(?m)^ *([0-9a-f]+): (.*)", listing)}
        self.assertNotIn("<unknown>", listing)
        found = [line.split() for line in run(BUILD / "tests/instructions", binary).stdout.splitlines()]
        first, last = min(want), max(want)
        got = {int(address, 16): flow for address, flow in found if first <= int(address, 16) <= last}
        self.assertEqual(sorted(set(got.items()) ^ set(want.items()))[:10], [])
        return listing

    def test_libc(self):
        self.assertIn("%zmm", self.compare(run("gcc", "-print-file-name=libc.so.6").stdout.strip()))

    def test_recent_processors(self):
        for processor, sign in ("sapphirerapids", "tdpbssd"), ("diamondrapids", r"%r(1[6-9]|2\d)\b"):
            compiler = f"clang++-22 -O3 -march={processor} -mprefer-vector-width=512 -ffast-math"
            listings = [self.compare(build(compiler + language, TESTS / "fixtures/convert" / source))
                        for language, source in [(" -xc", "vectors.c"), ("", "words.cpp")]]
            self.assertRegex("".join(listings), sign)

    def test_aarch64_libraries(self):
        for name in "libc.so.6", "libstdc++.so.6":
            library = run("aarch64-linux-gnu-g++", f"-print-file-name={name}").stdout.strip()
            self.assertIn("\tldaxr\t", self.compare(library, AARCH64_FLOWS))

    def test_every_aarch64_branch(self):
        compiler = f"clang-22 {AARCH64} -march=armv9.6-a+pauth-lr+cmpbr -fuse-ld=lld -nostdlib -static"
        self.compare(build(compiler, TESTS / "fixtures/aarch64/branches.s"), AARCH64_FLOWS)
