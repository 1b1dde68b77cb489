/* All the registers of a thread, as a signal handler in that thread finds them. The agent writes this structure and the
 * emulator starts from it. */
#pragma once

#include <stdint.h>

enum { PG_MAX_HOST_REGISTERS = 64, PG_MAX_VECTOR_BYTES = 3584 };

struct pg_thread_state {
    uint64_t registers[PG_MAX_HOST_REGISTERS];         /* those that a tick carries too, in perf's order */
    uint64_t flags;                                    /* the processor's status register */
    uint64_t thread_pointer, second_pointer;           /* for thread-local storage; not every host has a second one */
    _Alignas(16) uint8_t vectors[PG_MAX_VECTOR_BYTES]; /* as ptrace lays them out */
};
