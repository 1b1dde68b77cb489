#include "arch/disassembler.h"

#include <capstone/capstone.h>

static void *allocate(size_t size)
{
    return pg_realloc(NULL, size, 1);
}

static void *reallocate(void *old, size_t size)
{
    return pg_realloc(old, size, 1);
}

struct pg_error *pg_disassembler_open(struct pg_disassembler *disassembler, const struct pg_arch *arch)
{
    /* capstone does not check all its allocations, so it gets an allocator that never returns NULL. */
    static const cs_opt_mem memory = {allocate, pg_alloc, reallocate, free, vsnprintf};
    cs_option(0, CS_OPT_MEM, (size_t)&memory);
    if (cs_open((cs_arch)arch->capstone.arch, (cs_mode)arch->capstone.mode, &disassembler->capstone) != CS_ERR_OK)
        return pg_error_new(PG_ERROR_UNSUPPORTED, "capstone cannot disassemble %s\ninstall a build of it that can",
                            arch->name);
    cs_option(disassembler->capstone, CS_OPT_SYNTAX, (size_t)arch->capstone.syntax);
    return NULL;
}

void pg_disassembler_close(struct pg_disassembler *disassembler)
{
    if (disassembler->capstone)
        cs_close(&disassembler->capstone);
}

static void free_instruction(cs_insn **instruction)
{
    if (*instruction)
        cs_free(*instruction, 1);
}

void pg_disassembler_put(const struct pg_disassembler *disassembler, uint64_t address, struct pg_str bytes,
                         pg_buffer *out)
{
    PG_CLEANUP(free_instruction) cs_insn *decoded = NULL;
    if (cs_disasm(disassembler->capstone, (const uint8_t *)bytes.data, bytes.size, address, 1, &decoded) &&
        decoded->size == bytes.size) {
        pg_buffer_printf(out, "\t%s%s%s", decoded->mnemonic, *decoded->op_str ? "\t" : "", decoded->op_str);
        return;
    }
    for (size_t i = 0; i < bytes.size; i++)
        pg_buffer_printf(out, "%s0x%02x", i ? ", " : "\t.byte\t", (uint8_t)bytes.data[i]);
}
