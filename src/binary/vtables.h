/* The vtables of a binary's C++ classes, which its symbols name as _ZTV and the class. */
#pragma once

#include "binary/elf/elf_file.h"

struct pg_vtable {
    uint64_t address, size;
    struct pg_str name; /* lives as long as the file */
};

typedef PG_VEC(struct pg_vtable) pg_vtables;

/* Fills an empty list, by rising address. */
void pg_vtables_find(const struct pg_elf *elf, pg_vtables *ret);

/* Gives the index of the vtable that holds the address. */
bool pg_vtable_at(const pg_vtables *vtables, uint64_t address, uint32_t *ret);
