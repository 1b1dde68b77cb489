/* An instruction, decoded into what the emulator has to do for it. */
#pragma once

#include "record/software/native.h"

enum { PG_MAX_INSTRUCTION = 15, PG_NO_REGISTER = 0xff, PG_IP_REGISTER = 0xfe };

enum pg_action {
    PG_DO_STOP, /* its effect cannot be known from a copy, as with a system call */
    PG_DO_NOTHING,
    PG_DO_NATIVE,
    PG_DO_MOVE,  /* from the operand to `reg` */
    PG_DO_STORE, /* from `reg` to the operand */
    PG_DO_ADDRESS,
    PG_DO_PUSH,
    PG_DO_POP,
    PG_DO_LEAVE,
    PG_DO_COPY_STRING,
    PG_DO_FILL_STRING,
    PG_DO_BRANCH,
    PG_DO_JUMP,
    PG_DO_CALL,
    PG_DO_RETURN,
};

enum pg_operand { PG_OPERAND_NONE, PG_OPERAND_REGISTER, PG_OPERAND_MEMORY, PG_OPERAND_NUMBER, PG_OPERAND_RELATIVE };
enum { PG_IF_RCX_IS_ZERO = 16 }; /* beside the processor's own 16 conditions */

struct pg_decoded {
    uint8_t size, action, operand;
    uint8_t reg, width, condition;
    uint8_t base, index, scale, segment; /* a register operand is `base`; the segment is its prefix, or 0 */
    uint8_t unit, pointer;               /* the register through which the native form reaches memory */
    bool short_address, repeated;
    bool scaled; /* EVEX multiplies the displacement by a factor that depends on the instruction */
    int32_t number;
};

/* The instruction with its memory operand replaced by [pointer + displacement]. */
struct pg_native_form {
    uint8_t bytes[2 * PG_MAX_INSTRUCTION], size;
    uint8_t displacement_at, mask_at; /* the byte that holds EVEX's mask register */
};

/* `form` is set for PG_DO_NATIVE. */
struct pg_decoded pg_decode_step(struct pg_str code, struct pg_native_form *form);
