/* What lockstep.c shares with its part for the host, which is lockstep_host.h in the folder of the host's name. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "record/software/emulator.h"

struct run {
    pid_t pid;
    struct user_regs_struct real;
    struct pg_emulator *emulator, *from_tick;
};

/* Where random instructions and their data are. It is shared with the child. */
struct arena {
    uint8_t code[PG_COPY_PAGE_SIZE], data[2 * PG_COPY_PAGE_SIZE];
};

static inline bool get_registers(struct run *run)
{
    return ptrace(PTRACE_GETREGSET, run->pid, NT_PRSTATUS, &(struct iovec){&run->real, sizeof run->real}) == 0;
}

static inline bool set_registers(struct run *run)
{
    return ptrace(PTRACE_SETREGSET, run->pid, NT_PRSTATUS, &(struct iovec){&run->real, sizeof run->real}) == 0;
}

static inline bool resume(struct run *run, enum __ptrace_request how)
{
    int status;
    return ptrace(how, run->pid, NULL, NULL) == 0 && waitpid(run->pid, &status, 0) == run->pid && WIFSTOPPED(status) &&
           WSTOPSIG(status) == SIGTRAP && get_registers(run);
}

static inline void randomize(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)random();
}
