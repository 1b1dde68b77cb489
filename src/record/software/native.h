/* Runs single instructions on this processor, with the registers of another thread.
 *
 * The processor itself then supplies the meaning of every integer, x87, SSE and AVX instruction. While one exists,
 * it owns the handlers of the fault signals, and every other signal that has a handler must be blocked. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

enum { PG_RAX, PG_RCX, PG_RDX, PG_RBX, PG_RSP, PG_RBP, PG_RSI, PG_RDI, PG_REGISTERS = 16 };
enum { PG_NATIVE_SLOTS = 1 << 16, PG_NATIVE_WINDOW = 64, PG_VECTOR_STATE_SIZE = 3584 };

struct pg_registers {
    uint64_t general[PG_REGISTERS], flags;
    uint64_t ip, fs_base, gs_base;
    _Alignas(64) uint8_t vectors[PG_VECTOR_STATE_SIZE]; /* as XSAVE lays them out */
};

/* Which registers an instruction needs, beyond the general ones. */
enum pg_unit { PG_UNIT_INTEGER, PG_UNIT_SSE, PG_UNIT_AVX };

struct pg_native;

struct pg_error *pg_native_create(struct pg_native **ret);
void pg_native_destroy(struct pg_native *native);

struct pg_registers *pg_native_registers(struct pg_native *native);

/* The end of two windows of scratch memory. Any access from there on faults. */
uint8_t *pg_native_fence(struct pg_native *native);

/* The instruction may not jump, and may touch only memory that the caller points it to. */
void pg_native_load(struct pg_native *native, uint32_t slot, struct pg_str instruction);

/* False if the instruction faulted. */
bool pg_native_run(struct pg_native *native, uint32_t slot, enum pg_unit unit);

/* Of the latest fault. */
uintptr_t pg_native_fault_address(const struct pg_native *native);
