"""The source tree keeps the rules of ARCHITECTURE.md, and each check notices a tree that breaks its rule."""
import json

import structure
from support import BUILD, ROOT, Case, run

TABLE = """
| Directory | Its job | Uses, besides `base` |
|---|---|---|
| `src/base` | Plumbing | |
| `src/low` | One thing | {low} |
| `src/high` | Another | {high} |
"""


class ThisTree(Case):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.includes, cls.links = set(structure.include_edges(ROOT)), structure.link_edges(ROOT, BUILD)

    def test_the_uses_between_files_are_found(self):
        self.assertIn(("src/base/json.c", "src/base/quote.h"), self.includes)
        self.assertIn(("src/base/json.c", "src/base/quote.c"), self.links)

    def test_folders_use_what_the_table_says(self):
        self.assertEqual(structure.layer_faults(ROOT, self.includes | self.links), [])

    def test_no_files_use_one_another_in_a_circle(self):
        self.assertEqual(structure.circles(self.includes | self.links), [])

    def test_no_type_or_macro_is_defined_twice(self):
        self.assertEqual(structure.repeated_names(ROOT), [])

    def test_a_file_that_knows_an_architecture_is_named_for_it(self):
        self.assertEqual(structure.misplaced_architectures(ROOT), [])

    def test_the_unit_tests_mirror_src(self):
        self.assertEqual(structure.misplaced_unit_tests(ROOT), [])


class BrokenTrees(Case):
    def layer_faults(self, **uses):
        self.write("ARCHITECTURE.md", TABLE.format(**uses))
        return structure.layer_faults(self.folder, structure.include_edges(self.folder))

    def test_layers(self):
        self.write("src/base/a.h", "")
        self.write("src/low/b.h", '#include "base/a.h"\n/*\n#include "high/c.c" */')
        self.write("src/high/c.c", '#include "../low/b.h"')
        self.assertEqual(self.layer_faults(low="", high="low"), [])
        self.assertEqual(self.layer_faults(low="", high=""),
                         ["src/high/c.c uses src/low/b.h, but the table does not let high use low"])
        self.assertEqual(self.layer_faults(low="high", high="low"),
                         ["the table lets low use high, but it does not",
                          "the table lets low use high, which is not above it"])
        self.write("src/new/d.c", "")
        self.assertEqual(self.layer_faults(low="", high="low"), ["the table lacks the folder new"])

    def test_a_circle_of_an_include_and_a_symbol(self):
        self.write("src/base/a.h", "void a(void), b(void);")
        self.write("src/base/a.c", '#include "a.h"\nvoid a(void) { b(); }')
        self.write("src/base/b.c", '#include "a.h"\nvoid b(void) {}')
        run("cc", "-c", "src/base/a.c", "src/base/b.c", cwd=self.folder)
        self.write("compile_commands.json", json.dumps(
            [{"directory": str(self.folder), "file": f"src/base/{name}.c", "output": f"{name}.o"} for name in "ab"]))
        includes = set(structure.include_edges(self.folder))
        self.assertEqual(structure.circles(includes), [])
        [circle] = structure.circles(includes | structure.link_edges(self.folder, self.folder))
        self.assertEqual(set(circle.split(" uses ")), {"src/base/a", "src/base/b"})

    def test_names(self):
        for definition in ("struct PG_X {\n int a;\n};", "enum PG_X { A };", "enum { A = 1, PG_X };", "#define PG_X(a)",
                           "typedef PG_VEC(struct a) PG_X;", "typedef struct a *PG_X(void *b);",
                           "typedef void (*PG_X)(int);", "typedef struct {\n int a;\n} PG_X;"):
            with self.subTest(definition=definition):
                self.write("src/base/a.c", definition)
                self.write("tools/b.h", "struct PG_X *use(enum PG_X x); /* struct PG_X { */")
                self.assertEqual(structure.repeated_names(self.folder), [])
                self.write("tools/b.h", "union PG_X { int a; };")
                self.assertEqual(structure.repeated_names(self.folder),
                                 ["PG_X is defined in src/base/a.c and tools/b.h"])

    def test_architectures(self):
        self.write(structure.LIST_OF_ARCHITECTURES, "int x86_64, aarch64;")
        self.write("src/arch/x86_64/a.c", "int pc = registers.rip, other = EM_AARCH64;")
        self.write("src/base/b.c", "/* as on x86-64 */ int trip;")
        self.write("src/base/c.c", "#include <immintrin.h>")
        self.assertEqual(structure.misplaced_architectures(self.folder),
                         ['src/arch/x86_64/a.c says "AARCH64", but has no aarch64 in its path',
                          'src/base/c.c says "immintrin.h", but has no x86_64 in its path'])

    def test_unit_tests(self):
        for name in "src/base/a.c", "tests/unit/base/a_test.c", "tests/unit/base/b.c", "tests/unit/gone/c_test.c":
            self.write(name, "")
        self.assertEqual(structure.misplaced_unit_tests(self.folder),
                         ["tests/unit/gone/c_test.c is not in a folder that src has",
                          "tests/unit/base/b.c would not be run, as its name lacks _test"])
