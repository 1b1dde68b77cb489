/* The contents of sections, decompressed and relocated. Any thread may ask, and each section is prepared once. */
#pragma once

#include "binary/elf/elf_file.h"

/* The bytes live as long as the file. They are empty if `section` is NULL. */
struct pg_error *pg_section_contents(struct pg_elf *elf, struct pg_section *section, struct pg_str *ret);

static inline struct pg_error *pg_elf_contents(struct pg_elf *elf, const char *name, struct pg_str *ret)
{
    return pg_section_contents(elf, pg_elf_section(elf, name), ret);
}

/* Like pg_section_contents, but a large compressed .debug_info is not expanded yet. It then gives the expander that
 * says which of the bytes are ready, and otherwise NULL. */
struct pg_error *pg_section_contents_to_come(struct pg_elf *elf, struct pg_section *section, struct pg_str *ret,
                                             struct pg_expander **ret_expander);

/* Decompresses several sections side by side, so that the functions above find them ready, or find their errors. Any
 * may be NULL. The largest should come first. */
void pg_sections_expand(struct pg_elf *elf, struct pg_section *const *sections, size_t count, unsigned threads);
