/* Instructions as text, for listings. One thread at a time. */
#pragma once

#include "arch/arch.h"
#include "base/buffer.h"

/* A zeroed disassembler is closed. */
struct pg_disassembler {
    void *library;     /* stays loaded */
    size_t capstone;   /* its handle */
    void *instruction; /* room for capstone's result */
};

struct pg_error *pg_disassembler_open(struct pg_disassembler *disassembler, const struct pg_arch *arch);
void pg_disassembler_close(struct pg_disassembler *disassembler);

/* Appends a tab, the mnemonic and the operands of the one instruction in `bytes`. An instruction that capstone does not
 * know, or sizes differently, is shown as a .byte directive. */
void pg_disassembler_put(const struct pg_disassembler *disassembler, uint64_t address, struct pg_str bytes,
                         pg_buffer *out);
