#include "arch/list.h"

#include <elf.h>

#include "arch/aarch64/table.h"
#include "arch/x86_64/table.h"
#include "base/buffer.h"

static const struct pg_arch *const tables[] = {&pg_arch_x86_64, &pg_arch_aarch64};

const struct pg_arch *pg_arch_of_elf_machine(unsigned machine)
{
    for (size_t i = 0; i < PG_LENGTH(tables); i++)
        if (tables[i]->elf_machine == machine)
            return tables[i];
    return NULL;
}

const struct pg_arch *pg_arch_of_kernel_name(const char *name)
{
    for (size_t i = 0; i < PG_LENGTH(tables); i++)
        if (strcmp(tables[i]->kernel_name, name) == 0)
            return tables[i];
    return NULL;
}

const struct pg_arch *pg_arch_of_loader(struct pg_str file_name)
{
    for (size_t i = 0; i < PG_LENGTH(tables); i++)
        for (size_t j = 0; j < PG_LENGTH(tables[i]->loaders); j++)
            if (pg_str_starts(file_name, tables[i]->loaders[j]))
                return tables[i];
    return NULL;
}

const char *pg_arch_foreign_name(unsigned machine)
{
    switch (machine) {
    case EM_386: return "32-bit x86";
    case EM_X86_64: return "x32"; /* the 64-bit files of this machine have a table */
    case EM_AARCH64: return "big-endian or ILP32 AArch64";
    case EM_ARM: return "Arm";
    case EM_RISCV: return "RISC-V";
    case EM_PPC64: return "PowerPC";
    default: return "unknown";
    }
}

char *pg_arch_supported_names(void)
{
    PG_AUTO_FREE pg_buffer names = {0};
    for (size_t i = 0; i < PG_LENGTH(tables); i++)
        pg_buffer_printf(&names, "%s%s", i ? " and " : "", tables[i]->name);
    return pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&names)));
}
