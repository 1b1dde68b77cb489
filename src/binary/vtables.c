#include "binary/vtables.h"

#include <elf.h>

#include "binary/elf/symbols.h"

PG_DEFINE_SORT_BY(sort_vtables, struct pg_vtable,
                  a->address != b->address ? a->address < b->address : a->size < b->size)

void pg_vtables_find(const struct pg_elf *elf, pg_vtables *ret)
{
    const struct pg_section *table = pg_elf_symbol_table(elf);
    for (size_t at = 0; table && at + sizeof(Elf64_Sym) <= table->bytes.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym entry;
        memcpy(&entry, table->bytes.data + at, sizeof entry);
        if (entry.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(entry.st_info) == STT_FUNC)
            continue;
        struct pg_str name = pg_str_at(elf->sections.items[table->link].bytes, entry.st_name);
        if (pg_str_starts(name, "_ZTV"))
            pg_vec_push(ret, (struct pg_vtable){entry.st_value, entry.st_size, name});
    }
    sort_vtables(ret->items, ret->count);
}

bool pg_vtable_at(const pg_vtables *vtables, uint64_t address, uint32_t *ret)
{
    size_t after;
    PG_PARTITION(after, vtables->count, vtables->items[after].address <= address);
    *ret = (uint32_t)after - 1;
    return after && address - vtables->items[*ret].address < vtables->items[*ret].size;
}
