/* The state of an emulated AArch64 thread, and what the instructions of all groups share.
 *
 * Branches, integer arithmetic, loads and stores are interpreted. Floating-point and NEON arithmetic runs natively.
 * Each group has a function that runs one instruction, given as its 32-bit word, and says how that ended. Unless it
 * branches, it leaves the pc to its caller.
 *
 * Pointer authentication needs keys that only the thread has. So the emulator signs nothing, and in place of checking
 * a signature it removes it. The program cannot tell, as long as it does not look at the signature's bits. */
#pragma once

#include "arch/aarch64/decode.h"
#include "base/memory.h"
#include "record/software/emulator.h"

/* The end of an instruction after which the next one follows. */
#define PG_A64_WENT_ON PG_RUN_AT_LIMIT

enum { PG_A64_LINK = 30, PG_A64_SP_OR_ZERO = 31, PG_A64_REGISTERS = 32, PG_A64_VECTOR_SIZE = 16 };
enum { PG_A64_OVERFLOW = 1, PG_A64_CARRY = 2, PG_A64_ZERO = 4, PG_A64_NEGATIVE = 8, PG_A64_FLAGS_SHIFT = 28 };

/* Bit numbers in a set of the registers that a tick does not carry. The 32 vector registers come first. */
enum { PG_A64_FLAGS_BIT = 32, PG_A64_THREAD_POINTER_BIT, PG_A64_FLOAT_STATUS_BIT };

struct pg_a64_registers {
    _Alignas(16) uint8_t vectors[PG_A64_REGISTERS][PG_A64_VECTOR_SIZE];
    uint64_t flags, float_control, float_status; /* the first has its four bits at the bottom */
    uint64_t general[PG_A64_REGISTERS];          /* the last is the stack pointer */
    uint64_t pc, thread_pointer;
};

/* What scalable.c knows of the registers of SVE. */
enum { PG_A64_PREDICATES = 16, PG_A64_MAX_SCALABLE_SIZE = 256 };
struct pg_a64_scalable {
    uint32_t size;                            /* of a vector, in bytes; 0 without SVE */
    uint32_t whole_vectors;                   /* the set of those whose bytes beyond the first 16 are known */
    uint32_t known_predicates;                /* another set */
    uint32_t active_bytes[PG_A64_PREDICATES]; /* a known predicate selects this many bytes from a vector's start */
    uint8_t vectors[PG_A64_REGISTERS][PG_A64_MAX_SCALABLE_SIZE];
};

struct pg_a64_native;

struct pg_a64_machine {
    struct pg_a64_registers registers;
    uint64_t unknown;            /* the set of registers that a tick did not carry, and nothing has overwritten */
    uint64_t thread_block_reach; /* where the thread pointer was last found; see control.c */
    uint64_t accessed;           /* the address of the latest load or store */
    struct pg_a64_native *native;
    struct pg_a64_scalable scalable;
    struct pg_memory_copy memory;
};

static inline bool pg_a64_bit(uint32_t word, unsigned bit)
{
    return word >> bit & 1;
}

/* The number of the register whose field starts at this bit. */
enum { PG_A64_RD = 0, PG_A64_RN = 5, PG_A64_RA = 10, PG_A64_RM = 16 };
static inline uint32_t pg_a64_register(uint32_t word, unsigned field)
{
    return pg_a64_field(word, field, 5);
}

/* For these two, the last register is the zero register. */
static inline uint64_t pg_a64_read(const struct pg_a64_machine *machine, uint32_t word, unsigned field)
{
    uint32_t number = pg_a64_register(word, field);
    return number == PG_A64_SP_OR_ZERO ? 0 : machine->registers.general[number];
}

static inline void pg_a64_write(struct pg_a64_machine *machine, uint32_t word, unsigned field, uint64_t value)
{
    uint32_t number = pg_a64_register(word, field);
    if (number != PG_A64_SP_OR_ZERO)
        machine->registers.general[number] = value;
}

/* Here it is the stack pointer. */
static inline uint64_t *pg_a64_or_stack(struct pg_a64_machine *machine, uint32_t word, unsigned field)
{
    return &machine->registers.general[pg_a64_register(word, field)];
}

static inline bool pg_a64_knows(const struct pg_a64_machine *machine, unsigned bit)
{
    return !(machine->unknown >> bit & 1);
}

static inline void pg_a64_set_flags(struct pg_a64_machine *machine, uint64_t flags)
{
    machine->registers.flags = flags;
    machine->unknown &= ~(UINT64_C(1) << PG_A64_FLAGS_BIT);
}

/* Call it after a vector register has been written. */
static inline void pg_a64_define_vector(struct pg_a64_machine *machine, uint32_t number)
{
    machine->unknown &= ~(UINT64_C(1) << number);
    machine->scalable.whole_vectors &= ~(UINT32_C(1) << number);
}

/* The lowest `width` bits, from 1 to 64, extended with zeros or with their sign. */
static inline uint64_t pg_a64_low_bits(uint64_t value, unsigned width)
{
    return value & UINT64_MAX >> (64 - width);
}

static inline uint64_t pg_a64_sign_extend(uint64_t value, unsigned width)
{
    return (uint64_t)((int64_t)(value << (64 - width)) >> (64 - width));
}

/* As the three-bit field `option` of an instruction says: a byte, 16, 32 or 64 bits, without and then with a sign. */
static inline uint64_t pg_a64_extend(uint64_t value, uint32_t option)
{
    unsigned width = 8U << (option & 3);
    return option & 4 ? pg_a64_sign_extend(value, width) : pg_a64_low_bits(value, width);
}

/* The flags must be known. */
bool pg_a64_condition_holds(const struct pg_a64_machine *machine, uint32_t condition);

/* The address without a signature, as this CPU and kernel lay those out. */
uint64_t pg_a64_strip_signature(uint64_t address);

/* These ignore the address's top byte, as the CPU does. False unless all the bytes are there. */
bool pg_a64_load(struct pg_a64_machine *machine, uint64_t address, void *bytes, size_t size);
bool pg_a64_store(struct pg_a64_machine *machine, uint64_t address, const void *bytes, size_t size);

/* Stores a value that is not known. */
bool pg_a64_store_unknown(struct pg_a64_machine *machine, uint64_t address, size_t size);

/* Call it after a load has failed. If only unknown bytes were the cause, the vector register becomes unknown too, and
 * this returns true. */
bool pg_a64_load_unknown(struct pg_a64_machine *machine, uint32_t vector);
