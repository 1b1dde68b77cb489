/* Runs single instructions on this CPU, with the registers of another thread. The CPU itself then supplies
 * the meaning of every integer, x87, SSE and AVX instruction.
 *
 * Each instruction is loaded into a slot of executable memory. Most slots also have code that loads and stores just the
 * registers which the instruction uses. For the others, a short piece of assembly, the trampoline, swaps all our
 * registers for the thread's, jumps to the slot, and swaps them back. A fault in a slot makes the run fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/error.h"

/* The general registers, as instructions number them. */
enum { PG_RAX, PG_RCX, PG_RDX, PG_RBX, PG_RSP, PG_RBP, PG_RSI, PG_RDI, PG_R11 = 11, PG_GENERAL_REGISTERS = 16 };

/* The other indexes into pg_x86_registers.words. The last word is always 0. */
enum { PG_FLAGS_REGISTER = PG_GENERAL_REGISTERS, PG_IP_REGISTER, PG_FS_REGISTER, PG_GS_REGISTER, PG_NO_REGISTER };

enum { PG_MAX_OPERAND_SIZE = 64, PG_VECTOR_STATE_SIZE = 3584 };

struct pg_x86_registers {
    union {
        struct {
            uint64_t general[PG_GENERAL_REGISTERS], flags;
            uint64_t ip, fs_base, gs_base;
        };
        uint64_t words[PG_NO_REGISTER + 1];
    };
    _Alignas(64) uint8_t vectors[PG_VECTOR_STATE_SIZE]; /* as XSAVE lays them out */
};

/* The registers that an instruction uses. Each set includes the general registers. */
enum pg_register_set { PG_GENERAL_SET, PG_X87_AND_SSE_SET, PG_AVX_SET };

/* An instruction with its memory operand replaced by [pointer]. */
struct pg_x86_native_form {
    uint8_t bytes[PG_MAX_INSTRUCTION_SIZE + 1], size;
    uint8_t register_set;
    bool needs_trampoline;     /* it uses the stack pointer, or registers that the next two sets cannot name */
    uint16_t general, vectors; /* the sets of the registers that it uses */
};

struct pg_native;

/* The thread that runs it must have called pg_emulator_thread_begin. */
struct pg_error *pg_native_create(struct pg_native **ret);
void pg_native_destroy(struct pg_native *native);

/* The registers that every run reads and updates. */
struct pg_x86_registers *pg_native_registers(struct pg_native *native);

/* The end of at least 2 * PG_MAX_OPERAND_SIZE bytes of scratch memory. Any access from there on faults. */
uint8_t *pg_native_scratch_end(struct pg_native *native);

/* Sets the vector registers from an XSAVE area. */
void pg_native_set_vectors(struct pg_native *native, const uint8_t *vectors);

/* Gives x87 and SSE arithmetic its usual rounding, and leaves the registers' values as they are. */
void pg_native_set_default_controls(struct pg_native *native);

/* The effect of vzeroupper. */
void pg_native_zero_upper(struct pg_native *native);

bool pg_native_has_room(const struct pg_native *native, size_t instructions);
void pg_native_unload_all(struct pg_native *native);

/* Returns the slot. There must be room. The instruction may not jump, and may touch only memory that the caller points
 * it to. */
uint32_t pg_native_load(struct pg_native *native, const struct pg_x86_native_form *form);

/* `changed_vector` is the number of the vector register that the instruction writes to, or any number above 31. False
 * if the instruction faulted. */
bool pg_native_run(struct pg_native *native, uint32_t slot, enum pg_register_set set, unsigned changed_vector);
