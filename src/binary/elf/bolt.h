/* Recognising a binary that BOLT has rewritten. */
#pragma once

#include "binary/elf/elf_file.h"

#define PG_ADVICE_FOR_BOLT_DEBUG_INFO                                                                                  \
    "run llvm-bolt with --update-debug-sections, or record the binary from before BOLT"

/* This holds for a separate debug file that was made from BOLT's output too. */
bool pg_elf_is_from_bolt(const struct pg_elf *elf);

/* Whether `debug` describes the code as it was before BOLT made `binary` of it. */
static inline bool pg_debug_file_predates_bolt(const struct pg_elf *debug, const struct pg_elf *binary)
{
    return pg_elf_is_from_bolt(binary) && !pg_elf_is_from_bolt(debug);
}

/* Whether BOLT ran with --enable-bat, which keeps a table from the new addresses to the old. */
bool pg_bolt_left_translations(const struct pg_elf *elf);

/* Whether BOLT's input had the relocations that let it move functions. */
bool pg_bolt_moved_functions(const struct pg_elf *elf);

/* BOLT gives its output the build id of its input, with the last bit flipped. `other` may be padded with zeros. */
bool pg_build_ids_differ_by_bolt(struct pg_str build_id, struct pg_str other);
