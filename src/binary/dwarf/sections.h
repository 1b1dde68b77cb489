/* The DWARF sections of one file. */
#pragma once

#include "base/cursor.h"
#include "binary/elf/elf_file.h"

struct pg_dwarf_sections {
    const char *path;               /* of the file, for messages */
    struct pg_mapped_file *mapping; /* NULL if the bytes come from no file */
    struct pg_str info, abbrev, aranges, str, str_offsets, line_str, line, addr, ranges, rnglists;
    struct pg_expander *info_expander; /* NULL if all of `info` is ready */
};

/* `suffix` is "" or ".dwo". Compressed sections are expanded side by side. A section that is absent is empty. */
struct pg_error *pg_dwarf_sections_load(struct pg_elf *elf, const char *suffix, unsigned threads,
                                        struct pg_dwarf_sections *ret);

/* Returns when the first `size` bytes of .debug_info are ready, or all. The threads share the work. */
struct pg_error *pg_dwarf_expand_info(const struct pg_dwarf_sections *sections, uint64_t size, unsigned threads);

__attribute__((returns_nonnull)) struct pg_error *pg_dwarf_damaged(const struct pg_dwarf_sections *sections,
                                                                   const char *section, uint64_t offset);

/* Reads the length with which a unit's contribution to a section starts, and narrows the cursor to that contribution.
 * Returns the size of its offsets, 4 or 8. */
uint8_t pg_dwarf_enter(struct pg_cursor *in);

/* Whether all that is left could be alignment. A longer run of zeros is a hole in the file. */
bool pg_dwarf_only_padding_left(const struct pg_cursor *in);
