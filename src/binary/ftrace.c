#include "binary/ftrace.h"

#include <elf.h>

static bool refers_to_hook(const struct pg_elf *elf, const struct pg_section *symbols, Elf64_Rela relocation)
{
    uint64_t index = ELF64_R_SYM(relocation.r_info);
    if (index >= symbols->bytes.size / sizeof(Elf64_Sym) || symbols->link >= elf->sections.count)
        return false;
    Elf64_Sym symbol;
    memcpy(&symbol, symbols->bytes.data + index * sizeof symbol, sizeof symbol);
    return pg_str_is(pg_str_at(elf->sections.items[symbols->link].bytes, symbol.st_name), elf->arch->ftrace_hook);
}

/* In a module the calls have no target yet, only a relocation. */
static void find_relocated_calls(struct pg_binary *binary, const struct pg_section *table)
{
    const struct pg_elf *elf = binary->elf;
    if (table->info >= elf->sections.count || table->link >= elf->sections.count ||
        !pg_section_is_code(&elf->sections.items[table->info]))
        return;
    for (size_t i = 0; i < table->bytes.size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela relocation;
        memcpy(&relocation, table->bytes.data + i * sizeof relocation, sizeof relocation);
        uint32_t pc = pg_text_pc(binary->text, elf->sections.items[table->info].address + relocation.r_offset);
        if (pc != PG_EXTERNAL && refers_to_hook(elf, &elf->sections.items[table->link], relocation))
            pg_table_put(&binary->code.removed_call_ends, pc + elf->arch->ftrace_relocation_size, 0, 1);
    }
}

void pg_ftrace_find_calls(struct pg_binary *binary)
{
    const char *hook = binary->elf->arch->ftrace_hook;
    if (!hook)
        return;
    PG_EACH (symbol, &binary->symbols.all)
        if (pg_str_is(pg_symbol_name(&binary->symbols, symbol), hook))
            binary->code.removed_callee = symbol->pc;
    PG_EACH (section, &binary->elf->sections)
        if (binary->elf->kind == PG_ELF_RELOCATABLE && section->type == SHT_RELA)
            find_relocated_calls(binary, section);
}
