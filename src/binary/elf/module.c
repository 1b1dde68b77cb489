#include "binary/elf/module.h"

#include <elf.h>

/* Any address would do but 0, which in DWARF marks dropped code. */
enum { MODULE_BASE = 0x100000, MAX_ALIGNMENT = 1 << 21 };

void pg_module_lay_out(struct pg_elf *elf)
{
    uint64_t next = MODULE_BASE;
    for (int initialisation = 0; initialisation < 2; initialisation++) {
        PG_EACH (section, &elf->sections) {
            if (!(section->flags & SHF_EXECINSTR) || pg_str_starts(section->name, ".init") != initialisation)
                continue;
            uint64_t alignment = PG_MIN(PG_MAX(section->alignment, 1), MAX_ALIGNMENT);
            section->address = (next + alignment - 1) / alignment * alignment;
            next = section->address + section->size;
        }
    }
    elf->segments.count = 0;
    pg_vec_push(&elf->segments, (struct pg_segment){MODULE_BASE, 0, next - MODULE_BASE, true});
}

static void apply(const struct pg_elf *elf, struct pg_str symbols, Elf64_Rela relocation, char *bytes, size_t size)
{
    uint64_t index = ELF64_R_SYM(relocation.r_info);
    size_t width = elf->arch->relocation_size(ELF64_R_TYPE(relocation.r_info));
    if (!width || index >= symbols.size / sizeof(Elf64_Sym) || size < width || relocation.r_offset > size - width)
        return;
    Elf64_Sym symbol;
    memcpy(&symbol, symbols.data + index * sizeof symbol, sizeof symbol);
    uint64_t value = symbol.st_value + (uint64_t)relocation.r_addend;
    if (symbol.st_shndx < elf->sections.count)
        value += elf->sections.items[symbol.st_shndx].address;
    memcpy(bytes + relocation.r_offset, &value, width);
}

const struct pg_section *pg_module_relocations(const struct pg_elf *elf, const struct pg_section *section)
{
    PG_EACH (table, &elf->sections)
        if (table->type == SHT_RELA && table->info == section - elf->sections.items &&
            table->link < elf->sections.count)
            return table;
    return NULL;
}

void pg_module_relocate(const struct pg_elf *elf, const struct pg_section *section, char *bytes, size_t size)
{
    const struct pg_section *table = pg_module_relocations(elf, section);
    for (size_t i = 0; table && i < table->bytes.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, table->bytes.data + i * sizeof relocation, sizeof relocation);
        apply(elf, elf->sections.items[table->link].bytes, relocation, bytes, size);
    }
}
