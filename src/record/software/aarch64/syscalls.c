/* On AArch64 the kernel prepares the restart of a call before it lets a tracer see the thread, and forgets that there
 * was a call. So a tracer finds the thread either at its svc instruction, ready to make the call again, or just after
 * it, with the result in place of the first argument. */
#include "record/software/syscalls.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "arch/aarch64/decode.h"
#include "os/procfs.h"
#include "record/software/memory_copy.h"

enum { CALL_NUMBER = 8, NO_CALL = -1, GLIBC_CANCEL_SIGNAL = 32, GLIBC_SETXID_SIGNAL = 33 };
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

const char pg_stop_effects[] = "leave a large read or write short, or make a wait fail with EINTR";

static bool get_registers(pid_t tid, struct user_regs_struct *ret)
{
    struct iovec room = {ret, sizeof *ret};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) == 0 && room.iov_len == sizeof *ret;
}

static void set_registers(pid_t tid, struct user_regs_struct *registers)
{
    ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){registers, sizeof *registers});
}

static void set_call_number(pid_t tid, int number)
{
    ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number});
}

static bool has_call_at(pid_t tid, uint64_t pc)
{
    uint32_t word;
    return pg_remote_read(tid, pc, &word, sizeof word) && pg_a64_is_system_call(word);
}

/* Whether the process handles a signal that may come during a call, as opposed to those of faults and glibc's own. */
static bool has_handlers(pid_t tid)
{
    static const int harmless[] = {
        SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, GLIBC_CANCEL_SIGNAL, GLIBC_SETXID_SIGNAL};
    PG_AUTO_FREE pg_buffer file = {0};
    pg_proc_read(&file, "/proc/%d/status", tid);
    struct pg_str status = pg_buffer_str(&file);
    uint64_t handled = UINT64_MAX;
    pg_str_cut(&status, "\nSigCgt:\t");
    if (!pg_str_eat_hex(&status, &handled))
        return true;
    for (size_t i = 0; i < PG_LENGTH(harmless); i++)
        handled &= ~(UINT64_C(1) << (harmless[i] - 1));
    return handled;
}

/* False unless the process has exactly one epoll descriptor. */
static bool find_only_epoll(pid_t tid, uint64_t *ret)
{
    static const char kind[] = "anon_inode:[eventpoll]";
    PG_AUTO_FREE char *path = pg_format("/proc/%d/fd", tid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    size_t count = 0;
    char target[sizeof kind];
    int own = dirfd(folder);
    for (const struct dirent *entry; own >= 0 && count < 2 && (entry = readdir(folder));)
        count += readlinkat(own, entry->d_name, target, sizeof target) == sizeof kind - 1 &&
                 memcmp(target, kind, sizeof kind - 1) == 0 && pg_str_to_decimal(pg_str_of(entry->d_name), ret);
    closedir(folder);
    return count == 1;
}

/* EINTR has replaced the first argument, and no interface gives it back. So a call can only be repeated if that
 * argument is certain. A process with handlers keeps its EINTR, which may be for one of its own signals. */
static bool repeat_failed_call(pid_t tid, struct user_regs_struct *registers)
{
    uint64_t number = registers->regs[CALL_NUMBER], descriptor;
    if ((number != SYS_epoll_pwait && number != SYS_epoll_pwait2) || has_handlers(tid) ||
        !find_only_epoll(tid, &descriptor))
        return false;
    registers->regs[0] = descriptor;
    registers->pc -= PG_A64_SIZE;
    set_registers(tid, registers);
    return true;
}

/* The kernel puts the number of restart_syscall in place only once the thread goes on. So the thread runs until it
 * enters that call, and is then taken back to its svc. It must not be let go at that stop: being let go counts as a
 * signal, which would interrupt the call again. */
static bool restore_number(struct pg_stop *stop, pg_stop_waiter *wait, uint64_t number)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_SYSCALL, stop->tid, NULL, NULL) != 0 || !wait(stop) || !get_registers(stop->tid, &registers))
        return false;
    bool has_entered = !stop->signal && !stop->is_job_control && has_call_at(stop->tid, registers.pc - PG_A64_SIZE);
    if (registers.regs[CALL_NUMBER] == SYS_restart_syscall)
        registers.regs[CALL_NUMBER] = number;
    registers.pc -= has_entered ? PG_A64_SIZE : 0;
    set_registers(stop->tid, &registers);
    if (!has_entered)
        return true;
    set_call_number(stop->tid, NO_CALL);
    return ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) == 0 && ptrace(PTRACE_CONT, stop->tid, NULL, NULL) == 0 &&
           wait(stop);
}

enum pg_syscall_state pg_syscall_repair(struct pg_stop *stop, pg_stop_waiter *wait)
{
    struct user_regs_struct registers;
    if (!get_registers(stop->tid, &registers))
        return PG_THREAD_IN_OWN_CODE;
    if (has_call_at(stop->tid, registers.pc)) {
        uint64_t number = registers.regs[CALL_NUMBER];
        bool may_be_replaced = number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex;
        return !may_be_replaced || stop->signal || restore_number(stop, wait, number) ? PG_THREAD_IN_SYSCALL
                                                                                      : PG_THREAD_NOT_STOPPED;
    }
    if (registers.regs[0] != (uint64_t)-EINTR || stop->signal || !has_call_at(stop->tid, registers.pc - PG_A64_SIZE))
        return PG_THREAD_IN_OWN_CODE;
    return repeat_failed_call(stop->tid, &registers) ? PG_THREAD_IN_SYSCALL : PG_THREAD_GETS_EINTR;
}
