/* Computes what a thread will do next, on a copy of its registers and memory. The thread itself is left as it is.
 *
 * A folder named after the host's architecture implements this header, and meson.build picks it. */
#pragma once

#include "base/error.h"
#include "record/software/memory_copy.h"
#include "record/software/thread_state.h"

struct pg_emulator;

struct pg_emulator_thread;

/* A thread may run emulators only between these two calls, and must block every other signal that has a handler. While
 * any thread may, the process's SIGSEGV, SIGILL and SIGFPE are handled here, and one that somebody sent becomes
 * SIGTERM. */
struct pg_emulator_thread *pg_emulator_thread_begin(void);

/* Accepts NULL. */
void pg_emulator_thread_end(struct pg_emulator_thread *thread);

/* One thread at a time may use an emulator. Destroy *ret even if this fails. */
struct pg_error *pg_emulator_create(struct pg_emulator **ret);

/* Accepts NULL. */
void pg_emulator_destroy(struct pg_emulator *emulator);

/* The registers that a tick must carry, as perf_event_attr.sample_regs_user. */
uint64_t pg_emulator_tick_registers(void);

/* Starts from the registers of a tick, in perf's order. They are only some of the thread's, so the run may end in
 * PG_RUN_NEEDS_REGISTERS. False if the thread is in a mode that is not emulated. */
bool pg_emulator_start_at_tick(struct pg_emulator *emulator, pid_t tid, const uint64_t *registers);

/* Starts from all the registers of a thread. False if it is in a mode that is not emulated. */
bool pg_emulator_start_at_state(struct pg_emulator *emulator, pid_t tid, const struct pg_thread_state *state);

/* Just after a start: the thread's instruction pointer if it has run nothing yet since a system call returned, else 0.
 */
uint64_t pg_emulator_left_system_call(struct pg_emulator *emulator);

enum pg_run_end {
    PG_RUN_JUMPED,          /* took a branch other than a call */
    PG_RUN_CALLED,          /* made a call */
    PG_RUN_AT_LIMIT,        /* used up the time that it was given */
    PG_RUN_AT_SYSCALL,      /* met a system call */
    PG_RUN_BLOCKED,         /* met something else that a copy cannot tell, such as the time or unreadable memory */
    PG_RUN_NEEDS_REGISTERS, /* would have to know a register that the tick did not carry */
    PG_RUN_NEEDS_FLAGS,     /* the same for the condition flags, which the next comparison would have set */
};

struct pg_run {
    enum pg_run_end end;
    uint32_t duration; /* as timing.h estimates it */
    uint64_t from, to; /* of the branch; of a system call, its address and the next one */
};

/* Runs through the next taken branch, or until its duration reaches `limit`. After any end beyond PG_RUN_AT_LIMIT it
 * cannot run on. */
struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit);

/* The memory as the instructions so far have left it. */
struct pg_memory_copy *pg_emulator_memory(struct pg_emulator *emulator);

/* Stores the registers as they were just after the latest taken branch, by their DWARF numbers, and that branch's
 * target. Returns how many registers there are, at most PG_MAX_HOST_REGISTERS. */
size_t pg_emulator_frame_registers(const struct pg_emulator *emulator, uint64_t *ret, uint64_t *ret_target);

/* A word from the stack, without the signature that it may have if it is a return address. */
uint64_t pg_emulator_plain_address(uint64_t word);

uint64_t pg_emulator_stack_pointer(const struct pg_emulator *emulator);

/* Whether a return is so close ahead that a converter would distrust a call stack taken here. */
bool pg_emulator_is_near_return(struct pg_emulator *emulator);
