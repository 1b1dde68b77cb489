/* The symbols of a binary's code, in address order. */
#pragma once

#include "base/sort.h"
#include "binary/elf/elf_file.h"
#include "binary/text.h"

struct pg_symbol {
    uint32_t pc, size;
    uint32_t name; /* an offset into the symbols' names */
    bool is_function;
};

struct pg_symbols {
    PG_VEC(struct pg_symbol) all; /* those of one pc keep their order in the file */
    pg_ranges data;               /* rising; what mapping symbols mark as data. They are not in `all`. */
    struct pg_str names;
    bool complete;       /* from .symtab, not .dynsym */
    bool flow_sensitive; /* the compiler left its mark for flow-sensitive discriminators */
};

/* The file must outlive the symbols. If memory runs out, they can still be released. */
void pg_symbols_init(struct pg_symbols *symbols, const struct pg_elf *elf, struct pg_text text);
void pg_symbols_deinit(struct pg_symbols *symbols);

bool pg_elf_has_symbol_table(const struct pg_elf *elf);

/* The section .symtab, or else .dynsym, or NULL. Its `link` is the index of a section. */
const struct pg_section *pg_elf_symbol_table(const struct pg_elf *elf);

static inline struct pg_str pg_symbol_name(const struct pg_symbols *symbols, const struct pg_symbol *symbol)
{
    return pg_str_at(symbols->names, symbol->name);
}

/* The symbols from `start` up to but not including `end`. */
struct pg_symbol_slice {
    const struct pg_symbol *items;
    size_t count;
};
struct pg_symbol_slice pg_symbols_within(const struct pg_symbols *symbols, uint32_t start, uint32_t end);

/* The pc of the last symbol at or before pc, or 0 if there is none. */
uint32_t pg_symbols_start_up_to(const struct pg_symbols *symbols, uint32_t pc);

/* The name under which the compiler looks a function up: without ".llvm.N" and ".part.N". */
struct pg_str pg_name_canonical(struct pg_str name);

/* The name of the source function behind a symbol: without the suffixes of clones, split parts and coroutines. */
struct pg_str pg_name_of_origin(struct pg_str name);
