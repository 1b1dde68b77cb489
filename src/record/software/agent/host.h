/* What the agent needs from the host's architecture. A directory named after the architecture implements it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "record/software/thread_state.h"

/* The host's e_machine, and its number in the data of a seccomp filter. */
extern const uint16_t pg_host_elf_machine;
extern const uint32_t pg_host_audit_architecture;

/* The least size of a signal stack that the kernel accepts. */
extern const size_t pg_host_min_signal_stack;

/* A system call that leaves errno alone and goes through no library. A failure is a negative errno value. */
long pg_host_call(long number, long a, long b, long c, long d, long e, long f);

#define PG_CALL_WITH_SIX(number, a, b, c, d, e, f, ...)                                                                \
    pg_host_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define PG_CALL(...) PG_CALL_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* sigaltstack for a caller that is running on the signal stack, which the kernel would refuse. During the call, the
 * stack pointer is `elsewhere`. */
long pg_host_replace_signal_stack(const stack_t *stack, uintptr_t elsewhere);

typedef void pg_signal_handler(int number, siginfo_t *info, void *context);

/* The argument of the system call rt_sigaction. */
struct pg_kernel_action {
    pg_signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Adds what the kernel needs to return from the handler. */
void pg_host_complete_action(struct pg_kernel_action *action);

uintptr_t pg_host_stack_pointer(const ucontext_t *context);

/* Call it once before pg_host_save_state. */
void pg_host_init(void);

/* Stores the registers of the code that the calling signal handler has interrupted. */
void pg_host_save_state(const ucontext_t *context, struct pg_thread_state *ret);
