"""Damage in debug information that a profile needs is reported, where skipping it would give another profile."""
import re
import struct

from support import LINES, Case, profgen, run
from twins import copy_twins

CONVERT = ["--binary=app", "--perfdata=perf.data", "--format=text", "-o", "-"]


class Damage(Case):
    def prepare(self, flags=""):
        copy_twins(self.folder, f"{LINES} {flags}")
        self.want = profgen(*CONVERT, cwd=self.folder).stdout

    def offsets(self, pattern):
        """Where readelf finds the entries or attributes that match, in .debug_info."""
        dump = run("readelf", "--debug-dump=info", "app", cwd=self.folder).stdout
        return [int(offset, 16) for offset in re.findall(rf"<(\w+)>:? +{pattern}", dump)]

    def section(self, name, file="app"):
        """The section's offset in the file, and its size."""
        table = run("readelf", "-SW", file, cwd=self.folder).stdout
        return [int(number, 16) for number in re.search(rf" {name} +\w+ +\w+ (\w+) (\w+)", table).groups()]

    def assert_reported(self, section, offset, damage, file="app", words=CONVERT):
        whole = (self.folder / file).read_bytes()
        at = self.section(section, file)[0] + offset
        self.write(file, whole[:at] + damage + whole[at + len(damage):])
        self.assert_refused(words, f"{file}: damaged or unsupported debug information")
        self.write(file, whole)

    def test_an_entry_in_a_unit_without_samples(self):
        self.prepare()
        self.assert_reported(".debug_info", self.offsets(r"Abbrev Number: \d+ \(DW_TAG_subprogram")[-1], b"\x7f")

    def test_a_hole_of_zeros(self):
        self.prepare()
        size = self.section(".debug_info")[1]
        root = self.offsets(r"Abbrev Number: \d+ \(DW_TAG_compile_unit")[-1]
        child = min(offset for offset in self.offsets("Abbrev Number") if offset > root)
        for start in root, child:
            self.assert_reported(".debug_info", start, bytes(size - start))

    def test_a_link_that_leads_nowhere(self):
        self.prepare()
        link, = self.offsets(r"DW_AT_abstract_origin.*\n.*DW_AT_(?:low_pc|ranges)")
        for target in 0xffffff, 12:  # beyond the unit, and the unit's own entry
            self.assert_reported(".debug_info", link, struct.pack("<I", target))

    def test_a_name_outside_the_strings(self):
        self.prepare("-gdwarf-4")
        for name in "main", "twice", r"a\.c":
            self.assert_reported(".debug_info", self.offsets(rf"DW_AT_name .*: {name}\n")[0], b"\xff\xff\xff\0")

    def test_an_address_outside_its_table(self):
        self.prepare()
        for offset in self.offsets("DW_AT_low_pc")[:2]:
            self.assert_reported(".debug_info", offset, b"\x7f")

    def test_a_line_table_that_does_not_end(self):
        self.prepare()
        end = self.section(".debug_line")[1]
        for damage in b"\1\1\1", bytes(20):
            self.assert_reported(".debug_line", end - len(damage), damage)

    def test_a_file_that_the_table_lacks(self):
        self.prepare()
        words = ["report", self.write("profile", self.want), "--binary=app", "-o", "page.html"]
        offset = self.offsets(r"DW_AT_decl_file.*\n.*DW_AT_decl_line.*\n.*DW_AT_prototyped")[0]
        self.assert_reported(".debug_info", offset, b"\x7f", words=words)

    def test_a_dwo_file_without_samples_may_be_missing_but_not_damaged(self):
        self.prepare("-gsplit-dwarf")
        self.assert_reported(".debug_info.dwo", 4, b"\x7f", "b.dwo")
        dwo = self.folder / "b.dwo"
        dwo.write_bytes(dwo.read_bytes()[:-200])
        self.assert_refused(CONVERT, "b.dwo: the ELF file is damaged or cut short")
        dwo.unlink()
        self.assertIn("main:", profgen(*CONVERT, cwd=self.folder).stdout)

    def test_the_index_of_a_package(self):
        self.prepare("-gsplit-dwarf")
        run("llvm-dwp-22", "a.dwo", "b.dwo", "-o", "app.dwp", cwd=self.folder)
        self.assert_reported(".debug_cu_index", 12, b"\0\0\1\0", "app.dwp")

    def test_a_debug_file_that_is_cut_short(self):
        self.prepare()
        run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=self.folder)
        run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=self.folder)
        whole = (self.folder / "app.debug").read_bytes()
        self.write("app.debug", whole[:-200])
        self.assert_refused(CONVERT, "app.debug: the ELF file is damaged or cut short")
        self.write(".debug/app.debug", whole)
        self.assert_same(profgen(*CONVERT, cwd=self.folder).stdout, self.want)
