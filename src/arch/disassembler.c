#include "arch/disassembler.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <errno.h>

#define TEXT_OF(number) #number
#define LIBRARY_OF_VERSION(major) "libcapstone.so." TEXT_OF(major)
#define CAPSTONE(disassembler, function) ((__typeof__(&(function)))dlsym((disassembler)->library, #function))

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
    /* Relocating capstone's tables takes longer than all the rest of profgen's start, so it is not linked. */
    errno = 0;
    disassembler->library = dlopen(LIBRARY_OF_VERSION(CS_API_MAJOR), RTLD_LAZY);
    if (!disassembler->library && errno == ENOMEM)
        return pg_error_no_memory();
    if (!disassembler->library)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot load capstone, which a listing needs: %s\ninstall it if it is missing", dlerror());

    /* capstone does not check all its allocations, so it gets an allocator that never returns NULL. */
    static const cs_opt_mem memory = {allocate, pg_alloc, reallocate, free, vsnprintf};
    CAPSTONE(disassembler, cs_option)(0, CS_OPT_MEM, (size_t)&memory);
    if (CAPSTONE(disassembler, cs_open)((cs_arch)arch->capstone.arch, (cs_mode)arch->capstone.mode,
                                        &disassembler->capstone) != CS_ERR_OK)
        return pg_error_new(PG_ERROR_UNSUPPORTED, "capstone cannot disassemble %s\ninstall a build of it that can",
                            arch->name);
    CAPSTONE(disassembler, cs_option)(disassembler->capstone, CS_OPT_SYNTAX, (size_t)arch->capstone.syntax);
    disassembler->instruction = CAPSTONE(disassembler, cs_malloc)(disassembler->capstone);
    return NULL;
}

void pg_disassembler_close(struct pg_disassembler *disassembler)
{
    if (disassembler->instruction)
        CAPSTONE(disassembler, cs_free)(disassembler->instruction, 1);
    if (disassembler->capstone)
        CAPSTONE(disassembler, cs_close)(&disassembler->capstone);
}

void pg_disassembler_put(const struct pg_disassembler *disassembler, uint64_t address, struct pg_str bytes,
                         pg_buffer *out)
{
    cs_insn *decoded = disassembler->instruction;
    const uint8_t *next = (const uint8_t *)bytes.data;
    size_t left = bytes.size;
    if (CAPSTONE(disassembler, cs_disasm_iter)(disassembler->capstone, &next, &left, &address, decoded) && !left) {
        pg_buffer_printf(out, "\t%s%s%s", decoded->mnemonic, *decoded->op_str ? "\t" : "", decoded->op_str);
        return;
    }
    for (size_t i = 0; i < bytes.size; i++)
        pg_buffer_printf(out, "%s0x%02x", i ? ", " : "\t.byte\t", (uint8_t)bytes.data[i]);
}
