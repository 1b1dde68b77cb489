/* What counting needs from the host's architecture. A directory named after the architecture implements it. */
#pragma once

#include "arch/arch.h"
#include "base/buffer.h"
#include "binary/text.h"
#include "rare/shared.h"

/* The object file that makes a binary countable. It is empty on a host that cannot count, and then nothing else of this
 * header may be used. */
struct pg_str pg_rare_host_object(void);

/* The bytes that a patch overwrites. */
enum { PG_RARE_PATCH_SIZE = 5 };

struct pg_rare_instruction {
    enum pg_flow flow; /* PG_FLOW_INVALID if the bytes are no instruction */
    uint8_t size;
    bool is_padding;
    bool is_pinned;    /* it must run at its own address, as a system call or a trap does */
    bool has_target;   /* it is a direct branch */
    bool has_address;  /* it uses an address at a distance from itself */
    int64_t distance;  /* from its first byte to that target or address */
    uint64_t constant; /* an operand that may be an absolute address, or 0 */
};

/* `bytes` is not empty. */
struct pg_rare_instruction pg_rare_host_decode(struct pg_str bytes);

/* Code that is written for the place that shared.h describes. */
struct pg_rare_copies {
    uint64_t counts_size; /* set this first */
    pg_buffer bytes;
    pg_u32s fixups;
};

/* Call this first. Indirect branches are noted only if they go to a pc below `text_size`. */
void pg_rare_host_begin(struct pg_rare_copies *copies, uint32_t text_size);

/* Appends code that adds 1 to a counter, atomically, and changes no register, flag or live part of the stack. */
void pg_rare_host_count(struct pg_rare_copies *copies, uint32_t counter);

/* Appends code that does what the instruction does at pc. A call returns to the original code, so unwinders and the
 * callee see the usual return address. An indirect branch is noted in the table under the block's number. */
void pg_rare_host_copy(struct pg_rare_copies *copies, struct pg_str instruction, uint32_t pc, uint32_t block);

/* Appends a jump to the original code. */
void pg_rare_host_jump(struct pg_rare_copies *copies, uint32_t pc);
