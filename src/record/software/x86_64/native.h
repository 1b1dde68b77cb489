/* Runs single instructions on this CPU, with the registers of another thread. The CPU itself then supplies
 * the meaning of every integer, x87, SSE and AVX instruction.
 *
 * Each instruction is loaded into a slot of executable memory. A short piece of assembly, the trampoline, swaps our
 * registers for the thread's, jumps to the slot, and swaps them back. A fault in a slot makes the run fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

/* The general registers, as instructions number them. */
enum { PG_RAX, PG_RCX, PG_RDX, PG_RBX, PG_RSP, PG_RBP, PG_RSI, PG_RDI, PG_R11 = 11, PG_GENERAL_REGISTERS = 16 };

enum { PG_NATIVE_SLOTS = 1 << 16, PG_MAX_OPERAND_SIZE = 64, PG_VECTOR_STATE_SIZE = 3584 };

struct pg_x86_registers {
    uint64_t general[PG_GENERAL_REGISTERS], flags;
    uint64_t ip, fs_base, gs_base;
    _Alignas(64) uint8_t vectors[PG_VECTOR_STATE_SIZE]; /* as XSAVE lays them out */
};

/* The registers that an instruction uses. Each set includes the general registers. */
enum pg_register_set { PG_GENERAL_SET, PG_X87_AND_SSE_SET, PG_AVX_SET };

struct pg_native;

/* The thread that runs it must have called pg_emulator_thread_begin. */
struct pg_error *pg_native_create(struct pg_native **ret);
void pg_native_destroy(struct pg_native *native);

/* The registers that every run reads and updates. */
struct pg_x86_registers *pg_native_registers(struct pg_native *native);

/* The end of at least 2 * PG_MAX_OPERAND_SIZE bytes of scratch memory. Any access from there on faults. */
uint8_t *pg_native_scratch_end(struct pg_native *native);

/* The instruction may not jump, and may touch only memory that the caller points it to. */
void pg_native_load(struct pg_native *native, uint32_t slot, struct pg_str instruction);

/* False if the instruction faulted. */
bool pg_native_run(struct pg_native *native, uint32_t slot, enum pg_register_set set);
