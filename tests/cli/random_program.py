"""Seeded random programs, and ways to build, sample and convert them."""
import random

PRELUDE = """#include <stdio.h>
#include <stdlib.h>
typedef unsigned (*step)(unsigned, int);
extern step table[4];
extern unsigned cells[64];
static inline unsigned mix(unsigned x) { return x % 3 ? x * 2654435761u : x + 17; }
static int compare(const void *a, const void *b) { return (int)(mix(*(unsigned *)a) % 9 - *(unsigned *)b % 9); }
"""
CXX_PRELUDE = """#include <coroutine>
struct Shape { virtual unsigned area(unsigned x) { return x / 3; } };
struct Square : Shape { unsigned area(unsigned x) override { return x & 1 ? x * x : mix(x); } };
extern Shape *shapes[2];
template <int N> unsigned turn(unsigned x) { for (int i = 0; i < N; i++) x = x & 2 ? x >> 1 : x * 5 + N; return x; }
struct Source {
    struct promise_type {
        unsigned value;
        Source get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(unsigned x) { value = x; return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
    unsigned next() { handle.resume(); return handle.promise().value; }
    ~Source() { handle.destroy(); }
};
Source numbers(unsigned x);
"""
CXX_DEFINITIONS = """Shape *shapes[2] = {new Shape, new Square};
Source numbers(unsigned x) { for (;;) { co_yield x = mix(x); if (x & 4) co_yield x >> 2; } }
"""


class Writer:
    """Unless `tail_cycles`, tail calls only go up from tier to tier. The static functions are tier 1."""

    def __init__(self, rng, cxx, tail_cycles):
        self.rng, self.cxx, self.tail_cycles, self.count = rng, cxx, tail_cycles, rng.randint(6, 20)
        self.tiers, self.tier = {}, 0

    def callees(self, above=-1):
        return [name for name, tier in self.tiers.items() if tier > above or self.tail_cycles]

    def call(self, above=-1):
        names = self.callees(above)
        return f"{self.rng.choice(names)}(x + {self.rng.randrange(99)}, d - 1)" if names else "x"

    def tail_call(self):
        indirect = (self.tier == 0 or self.tail_cycles) and self.rng.random() < 0.4
        return "table[x >> 9 & 3](x, d - 1)" if indirect else self.call(self.tier)

    def test(self):
        return f"x >> {self.rng.randrange(12)} & {self.rng.choice([1, 3, 7])}"

    def statement(self, depth):
        rng, inner = self.rng, lambda: self.statement(depth - 1)
        kinds = [
            lambda: f"x = mix(x + {rng.randrange(99)});",
            lambda: f"x += {self.call()};",
            lambda: f"x ^= {self.call()} + {self.call()};",
            lambda: f"if (!({self.test()}))\nreturn {self.tail_call()};",
            lambda: "x += table[x >> 7 & 3](x, d - 1);",
            lambda: "for (unsigned i = 0; i < (x & 63); i++)\ncells[i] += x;",
            lambda: "if (x % 61 == 0)\nqsort(cells, 6, sizeof *cells, compare);",
            lambda: "if (__builtin_expect(x == 12345, 0)) {\nputs(\"rare\");\nabort();\n}",
        ]
        if depth:
            kinds += 2 * [
                lambda: f"if ({self.test()}) {{\n{inner()}\n}} else {{\n{inner()}\n}}",
                lambda: f"for (int i = x & 1; i < 2; i++) {{ {inner()} }}",
                lambda: "switch (x % 6) {\n" + "".join(f"case {i}: {{ {inner()} }} break;\n" for i in range(5)) + "}",
            ]
        if self.cxx:
            kinds += [
                lambda: f"x += turn<{rng.randint(1, 4)}>(x) + shapes[x >> 5 & 1]->area(x);",
                lambda: f"x += [&](unsigned y) {{ return y & 8 ? {self.call()} : y; }}(x >> 1);",
                lambda: "if (x % 499 == 0)\nthrow x;",
                lambda: f"try {{\nx += {self.call()};\n}} catch (unsigned e) {{\nx = mix(e);\n}}",
                lambda: "if (x % 5 == 0) {\nSource s = numbers(x);\nx += s.next() + s.next();\n}",
            ]
        return rng.choice(kinds)()

    def body(self):
        statements = "\n".join(self.statement(self.rng.randrange(2)) for _ in range(self.rng.randint(1, 3)))
        result = self.rng.choice(["x", self.tail_call()])
        return f"{{\nif (d <= 0)\nreturn x * 7 + 1;\n{statements}\nreturn {result};\n}}\n"

    def unit(self, number):
        """Each unit has static functions with the same names, and some functions have the same body."""
        shared = [f"f{i}" for i in range(self.count)]
        text = PRELUDE + CXX_PRELUDE * self.cxx + "".join(f"unsigned {name}(unsigned, int);\n" for name in shared)
        self.tiers, self.tier = {name: [0, 2, 3, 4][i * 4 // self.count] for i, name in enumerate(shared)}, 1
        for i, attribute in enumerate(["", "__attribute__((noinline))", "inline __attribute__((always_inline))"]):
            text += f"static {attribute} unsigned local{i}(unsigned x, int d)\n{self.body()}"
            self.tiers[f"local{i}"] = 1
        body = ""
        for name in shared[number::2]:
            if self.tier != self.tiers[name] or self.rng.random() < 0.6:
                self.tier = self.tiers[name]
                body = self.body()
            attribute = self.rng.choice(["", "", "__attribute__((noinline))", "__attribute__((cold))"])
            text += f"{attribute} unsigned {name}(unsigned x, int d)\n{body}"
        return text

    def main(self):
        work = f"x += {self.rng.choice(self.callees())}(x, 4) + f0(x, 3) + local1(x, 2);"
        work = f"try {{ {work} }} catch (unsigned) {{}}" if self.cxx else work
        table = ", ".join(self.rng.choices(self.callees(0), k=4))
        return (f"step table[4] = {{{table}}};\nunsigned cells[64];\n{CXX_DEFINITIONS * self.cxx}int main(void)\n{{\n"
                f"unsigned x = 1;\nfor (int i = 0; i < 1500; i++) {{\nx = x * 1664525 + 1013904223;\n{work}\n}}\n"
                'printf("%u\\n", x);\nreturn 0;\n}\n')


def compiler_of(rng, cxx):
    family = rng.choice(["clang-22", "clang-22", "clang-22", "clang-19", "gcc"])
    flags = [rng.choice(["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"]), "-fno-omit-frame-pointer", "-w", "-g"]
    extras = ["-gdwarf-4", "-static", "-no-pie", "-ffunction-sections -Wl,--gc-sections", "-gz"]
    if family == "gcc":
        extras += ["-flto", "-g1", "-fno-inline-functions", "-fcf-protection"]
    else:
        flags += [rng.choice(["-fdebug-info-for-profiling", "-fpseudo-probe-for-profiling"])]
        extras += ["-gline-tables-only", "-funique-internal-linkage-names", "-mllvm -hot-cold-split", "-gsplit-dwarf"]
        if "probe" not in flags[-1]:
            extras += ["-mllvm -enable-fs-discriminator"]
        if family == "clang-22" and rng.random() < 0.8:
            flags += ["-fuse-ld=lld"]
            extras += ["-flto", "-flto=thin", "-ffunction-sections -Wl,--icf=all", "-fbasic-block-sections=all",
                       "-fsplit-machine-functions -mllvm -mfs-split-ehcode"]
            if "probe" in flags[-2]:  # clang cannot assemble probes in sections that it splits without a profile
                del extras[-2:]
    flags += [extra for extra in extras if rng.random() < 0.2]
    driver = family.replace("clang", "clang++").replace("gcc", "g++") + " -std=c++20" if cxx else family
    return f"{driver} {' '.join(flags)}"


def for_aarch64(rng, compiler):
    """The same compiler as a cross compiler, with some of what only AArch64 has."""
    extras = ["-mbranch-protection=standard", "-march=armv8.3-a -mbranch-protection=pac-ret+leaf+b-key",
              "-mno-omit-leaf-frame-pointer", "-Wl,-z,max-page-size=16384"]
    if compiler.startswith("clang"):
        compiler += " --target=aarch64-linux-gnu"
        extras += ["-Oz", "-moutline"]
    else:
        compiler = "aarch64-linux-gnu-" + compiler.replace(" -fcf-protection", "")
    compiler = compiler.replace(" -fbasic-block-sections=all", "")  # clang has that only for x86-64
    return " ".join([compiler, *(extra for extra in extras if rng.random() < 0.25)])


FLAT_OPTIONS = ["--update-total-samples", "--trim-cold-profile", "--fill-zero-for-all-funcs", "--use-dwarf-correlation",
                "--load-function-from-symbol=0", "--mark-all-context-preinlined", "--profile-summary-cold-count=40"]
CONTEXT_OPTIONS = FLAT_OPTIONS + [
    "--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--compress-recursion=2", "--csprof-max-context-depth=4",
    "--csprof-max-unsymbolized-context-depth=3", "--csprof-merge-cold-context", "--csprof-max-cold-context-depth=2",
    "--infer-missing-frames=0", "--max-search-depth=1", "--use-context-cost-for-preinliner=0",
    "--sample-profile-hot-inline-threshold=1", "--sample-profile-inline-limit-max=400",
    "--sample-profile-inline-growth-limit=2", "--sample-profile-cold-inline-threshold=30",
    "--profile-summary-cutoff-hot=900000", "--csspgo-replay-preinline", "--ignore-stack-samples"]
RAW = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]


def plan(seed, aarch64=False):
    """Returns the sources by name, the compiler with its flags, the sampling, and lists of options to compare."""
    rng = random.Random(seed)
    cxx = rng.random() < 0.5
    writer, suffix = Writer(rng, cxx, rng.random() < 0.3), "cpp" if cxx else "c"
    sources = {f"a.{suffix}": writer.unit(0), f"b.{suffix}": writer.unit(1) + writer.main()}
    stacks = rng.random() < 0.7
    sampling = f"period={rng.choice([101, 307])},depth={rng.choice([16, 32])},stacks={int(stacks)},limit=1500"
    chosen = [option for option in (CONTEXT_OPTIONS if stacks else FLAT_OPTIONS) if rng.random() < 0.25]
    # Where tail calls form cycles, llvm-profgen's inference depends on the order of its hash tables.
    always = ["--infer-missing-frames=0"] * writer.tail_cycles
    lists = [["--skip-symbolization"], *[RAW] * stacks, [], chosen]
    compiler = compiler_of(rng, cxx)
    if aarch64:
        compiler = for_aarch64(rng, compiler)
    return sources, compiler, sampling, [options + always for options in lists]
