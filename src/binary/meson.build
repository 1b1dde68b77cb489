sources += files(
    'code.c',
    'debug_file.c',
    'dwarf/abbrev.c',
    'dwarf/entry.c',
    'dwarf/lines.c',
    'dwarf/ranges.c',
    'dwarf/split.c',
    'dwarf/unit.c',
    'elf_file.c',
    'symbols.c',
    'x86.c',
)
