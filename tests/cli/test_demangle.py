"""C++ and Rust names are shown as people write them."""
import json
import re

from suites import suite
from support import TESTS, Case, build, profgen, run, simulate

RUST = {
    "_ZN3app4step17h0123456789abcdefE": "app::step",
    "_ZN3app4step17h0123456789abcdefE.llvm.123": "app::step",
    "_ZN3app4step17h0123456789abcdefE.cold.1.llvm.123": "app::step.cold.1",
    "_ZN3app17has_seventeen_byt17h0123456789abcdefE": "app::has_seventeen_byt",
    "_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE": "<&T as core::fmt::Debug>::fmt",
    "_RINvCs1234_3app4stepyEB2_": "app::step::<u64>",
    "_RINvCs1234_3app4stepyEB2_.llvm.123": "app::step::<u64>",
    "_RNCNvC3app4main0": "app::main::{closure#0}",
    "_RNvC3appu7caf_dma": "app::caf\u00e9",
    "_RINvC3app4callFG0_RL1_hRL0_hEuE": "app::call::<for<'a, 'b> fn(&'a u8, &'b u8)>",
    "_RNvCsaFGbcdefghi_3app7CFGuard": "app::CFGuard",
    "_RNvC3app2000" + "x" * 2000: "app::" + "x" * 2000,
}
CXX = {
    "_ZN3app17has_seventeen_bytEv": "app::has_seventeen_byt()",
    "_Z1fi.llvm.7": "f(int) [clone .llvm.7]",
    "_ZL1fi.__uniq.123": "f(int)",
    "f.__uniq.123": "f",
    "_Z1fITnDaLi1EEvv": "void f<1>()",
    "_Z1fITpTnmJLm1ELm2EEcEvT0_": "void f<1ul, 2ul, char>(char)",
    # S1_ is the type in the declaration, and T1_ is the argument after it.
    "_Z1fIiTnPT_LDnEcEvS1_T1_": "void f<int, decltype(nullptr), char>(int*, char)",
    "_ZN6MyType1fITnDaLi1EEEv4FooTyz": "void MyType::f<1>(FooT, unsigned long long, ...)",
    "_Z1fIiTnNSt9enable_ifIXsr6detail5is_okIT_EE5valueEiE4typeELi0EEvS1_": "void f<int, 0>(int)",
    "_Z1fIiTnDaLi1EE1AIXsr6detail5is_okIT_EE5valueEEv": "A<detail::is_ok<int>::value> f<int, 1>()",
    "_Z3srcI1BTnDaLi1EE1AIXsrT_5valueEEv": "A<B::value> src<B, 1>()",
    "_Z1fITnDaLi1EiEDTngfp_ET0_": "decltype (-{parm#1}) f<1, int>(int)",
}
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


def doubling_rust_name(levels):
    """Each generic argument is a pair of references to the one before."""
    name, previous = "INvCu7caf_dma1f", 3
    for _ in range(levels):
        high, low = divmod(previous - 1, len(DIGITS))
        previous = len(name)
        name += "T" + f"B{DIGITS[high]}{DIGITS[low]}_" * 2 + "E"
    return f"_R{name}E"


UNREADABLE = [
    "_R", "_RNvC3app", "_Reset", "_ZN17h", "_Z1fITnEv", ".__uniq.1",
    doubling_rust_name(60),
    "_RINvC1a1f" + "R" * 15000 + "uE",
    "_RINvC1a1fB_E",  # holds itself
    "_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1f",  # 10^17 lifetimes in a part that is not printed
    "_Z1fITnDaLi1EEv1AIiiE" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in (DIGITS[1:10] + DIGITS[36:])),
]


class Demangle(Case):
    def demangled(self, names):
        path = self.write("names", "".join(f"{name}:1:1\n 1: 1\n" for name in names))
        functions = json.loads(profgen("show", "--json", "--all-functions", path, timeout=30).stdout)["functions"]
        return {function["name"]: function["demangled"] for function in functions}

    def test_rust_names(self):
        self.assertEqual(self.demangled(RUST), RUST)

    def test_cxx_names(self):
        self.assertEqual(self.demangled(CXX), CXX)

    def test_names_do_not_depend_on_what_the_stack_held(self):
        """report reaches the demangler by other calls than show does."""
        path = self.write("names", "".join(f"{name}:1:1\n 1: 1\n" for name in CXX))
        self.assertEqual({line[:-2] for line in profgen("report", "--folded", path).stdout.splitlines()},
                         set(CXX.values()))

    def test_damaged_and_endless_names_stay_as_they_are(self):
        self.assertEqual(self.demangled(UNREADABLE), {name: name for name in UNREADABLE})
        self.assertEqual(list(self.demangled([doubling_rust_name(1)]).values()),
                         ["caf\u00e9::f::<(caf\u00e9, caf\u00e9)>"])

    def test_the_standard_librarys_templates_read_as_llvm_reads_them(self):
        source = self.write("a.cpp", "#include <map>\n#include <memory>\n#include <string>\n"
                            "int f(std::map<long, std::string> m) { return *std::make_unique<int>(m[1].size()); }\n")
        symbols = run("llvm-nm-22", "-j", build("clang++-22 -c", source)).stdout.split()
        ours = self.demangled(name for name in symbols if "Tn" in name)
        self.assertGreater(len(ours), 3)
        for name, theirs in zip(ours, run("llvm-cxxfilt-22", *ours).stdout.splitlines()):
            self.assertEqual(re.findall(r"\w+", ours[name]), re.findall(r"\w+", theirs))

    def test_fuzz_target(self):
        self.replay("demangle_fuzz", [name.encode() for name in (*RUST, *CXX, *UNREADABLE)], count=30)


class LongNames(Case):
    CLASS = "_ZN8nlohmann6detail5lexerISt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS8_EEE"
    SCAN, GET = CLASS + "4scanEv", CLASS + "3getEi"

    def setUp(self):
        super().setUp()
        self.profile = self.write("p", f"{self.SCAN}:90:1\n 1: 10 {self.GET}:5\n 2: {self.GET}:80\n  1: 80\n")

    def test_text_folds_them_and_json_keeps_them_whole(self):
        other = self.write("other", "other:1:1\n 1: 1\n")
        for words in ["show"], ["overlap", other], ["check", f"--binary={build('cc -O2 -g')}"]:
            with self.subTest(words[0]):
                text = profgen(*words, self.profile).stdout
                self.assertIn(" nlohmann::detail::lexer<…>::scan()\n", text)
                self.assertNotIn("allocator", text)
                self.assertIn("std::allocator<char> > > > >::scan()", profgen(*words, self.profile, "--json").stdout)

    def test_a_function_is_found_by_its_bare_name_and_shown_whole_once(self):
        lines = profgen("show", "--function=lexer::scan", self.profile).stdout.splitlines()
        self.assertEqual(lines[:2], ["nlohmann::detail::lexer<…>::scan()",
                                     "  whole name: " + run("c++filt", self.SCAN).stdout.strip()])
        self.assertIn("calls nlohmann::detail::lexer<…>::get(…) (5)", lines[4])
        self.assertIn("inlines nlohmann::detail::lexer<…>::get(…)", lines[5])


@suite("toolchains")
class RustProgram(Case):
    def check_scheme(self, flags, shown):
        binary = build(f"rustc -O -g --crate-name=app -Cforce-frame-pointers=yes {flags}",
                       TESTS / "fixtures/rust/src/main.rs")
        recording = simulate(binary, "period=101,stacks=1", "3000") / "perf.data"
        profile, other = self.folder / "app.prof", self.write("other.prof", "[other]:1:1\n 1: 1\n")
        profgen(f"--binary={binary}", f"--perfdata={recording}", "--csspgo-preinliner=0",
                "--gen-cs-nested-profile=0", "-o", profile)
        # The C main that rustc generates has no lines, and is in every call stack.
        hottest = json.loads(profgen("show", "--json", profile).stdout)["functions"][0]
        self.assertEqual(hottest["demangled"], shown)
        self.assertGreater(hottest["samples"], 10000)
        stranger = build("cc -O2 -g")
        for words in (["show", profile], ["show", f"--function={shown}", profile], ["overlap", profile, other],
                      ["report", "--folded", profile], ["check", profile, f"--binary={stranger}"]):
            with self.subTest(words[0]):
                self.assertIn(shown, profgen(*words, status=None).stdout)

    def test_default_scheme(self):
        probe = build("rustc --emit=obj --crate-name=app", TESTS / "fixtures/rust/src/main.rs")
        self.check_scheme("", "app::steps" if b"_ZN3app5steps" in probe.read_bytes() else "app::steps::<u64>")

    def test_v0_scheme(self):
        self.check_scheme("-Csymbol-mangling-version=v0", "app::steps::<u64>")
