/* An x86-64 instruction in the form in which the emulator runs it. */
#pragma once

#include "arch/arch.h"
#include "record/software/timing.h"
#include "record/software/x86_64/native.h"

/* The emulator interprets what involves the stack, the instruction pointer or hidden memory operands, and the few
 * instructions that make up most of all code. The rest runs natively, which takes several times as long. */
enum pg_x86_action {
    PG_DO_STOP, /* its effect cannot be known from a copy, as with a system call */
    PG_DO_NOTHING,
    PG_DO_NATIVE,
    PG_DO_MOVE, /* which extends with zeros */
    PG_DO_MOVE_SIGNED,
    PG_DO_ADDRESS,
    PG_DO_ADD,
    PG_DO_SUBTRACT,
    PG_DO_COMPARE,
    PG_DO_AND,
    PG_DO_TEST,
    PG_DO_OR,
    PG_DO_XOR,
    PG_DO_INCREMENT, /* by the immediate, which is 1 or -1 */
    PG_DO_MOVE_IF,
    PG_DO_SET_IF,
    PG_DO_ZERO_UPPER,
    PG_DO_PUSH,
    PG_DO_POP,
    PG_DO_LEAVE,
    PG_DO_COPY_STRING,
    PG_DO_FILL_STRING,
    PG_DO_JUMP_IF, /* this and those after it are branches */
    PG_DO_JUMP,
    PG_DO_CALL,
    PG_DO_RETURN,
};

enum pg_x86_operand_kind {
    PG_OPERAND_NONE,
    PG_OPERAND_REGISTER,
    PG_OPERAND_MEMORY,
    PG_OPERAND_IMMEDIATE,
    PG_OPERAND_RELATIVE, /* the immediate, counted from the next instruction */
};

struct pg_x86_operand {
    uint8_t kind, reg, size;
};

/* The kinds of a step's first and second operand, where VALUE is a register, an immediate or none. */
enum pg_x86_operands { PG_VALUE_VALUE, PG_VALUE_MEMORY, PG_MEMORY_VALUE, PG_OPERAND_PATTERNS };

enum { PG_IF_RCX_IS_ZERO = 16 }; /* a condition beside the CPU's own 16 */

/* Bit numbers in a set of the registers that a tick does not carry. The 32 vector registers come first. */
enum { PG_FIRST_MASK_BIT = 32, PG_FS_BASE_BIT = 40, PG_OTHER_STATE_BIT, PG_NO_BIT };

/* Registers are named by their index in pg_x86_registers.words. */
struct pg_x86_step {
    uint64_t needs; /* the set of such registers that it reads */
    int32_t displacement;
    union {
        int32_t immediate;
        uint32_t slot; /* of a native step */
    };
    uint8_t size, action, operands, condition;
    struct pg_x86_operand first, second; /* in Intel's order; a native step has only its memory operand, as `first` */
    uint8_t base, index, scale, segment; /* of the memory operand */
    uint8_t register_set;
    uint8_t pointer;                     /* the register through which the native form reaches memory */
    uint8_t changes;                     /* the bit of such a register that it writes to, or PG_NO_BIT */
    uint8_t defines;                     /* the same, if it overwrites all of the first 16 bytes */
    struct pg_dependencies dependencies; /* other than through memory */
    bool loads, stores;
    bool needs_upper : 1;   /* it reads vector registers beyond their first 16 bytes */
    bool defines_upper : 1; /* it overwrites that part too */
    bool clears_upper : 1;  /* it zeroes that part of the first 16 registers */
    bool is_skippable : 1;  /* it writes only to `changes` or to memory, so its result may be unknown */
    bool short_address : 1, repeated : 1;
};
