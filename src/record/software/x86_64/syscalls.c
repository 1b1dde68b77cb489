#include "record/software/syscalls.h"

#include <errno.h>
#include <linux/major.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "record/procfs.h"
#include "record/software/memory_copy.h"

/* The kernel's own codes for a call that is to be restarted. Only a tracer sees them. */
enum { RESTART_FIRST = 512, RESTART_WITHOUT_HANDLER = 514, RESTART_LAST = 516 };
enum { SYSCALL_STOP = SIGTRAP | 0x80, SYSCALL_SIZE = 2, CODE_SEGMENT_64 = 0x33 };
enum { MAX_TRANSFER = 0x7ffff000 };

static bool was_interrupted(const struct user_regs_struct *registers)
{
    uint64_t number = -registers->rax;
    return (int64_t)registers->orig_rax >= 0 &&
           (number == EINTR || (number >= RESTART_FIRST && number <= RESTART_LAST));
}

bool pg_syscall_is_unfinished(pid_t tid, struct user_regs_struct *registers)
{
    if (!was_interrupted(registers))
        return false;
    /* close has released its descriptor, whatever it returns. */
    if (-registers->rax == EINTR && registers->orig_rax != SYS_close) {
        registers->rax = (uint64_t)-RESTART_WITHOUT_HANDLER;
        ptrace(PTRACE_SETREGS, tid, NULL, registers);
    }
    return true;
}

int pg_stop_signal(int status)
{
    return status >> 16 || WSTOPSIG(status) == SYSCALL_STOP ? 0 : WSTOPSIG(status);
}

static struct stat file_status(pid_t tid, uint64_t fd)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return stat(path, &status) == 0 ? status : (struct stat){.st_mode = S_IFREG};
}

/* Such as /dev/zero and /dev/urandom, which fill any buffer. */
static bool is_endless(pid_t tid, uint64_t fd)
{
    struct stat status = file_status(tid, fd);
    return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEM_MAJOR && minor(status.st_rdev) < 10;
}

static bool is_stream(pid_t tid, uint64_t fd)
{
    struct stat status = file_status(tid, fd);
    unsigned kind = S_ISCHR(status.st_mode) ? major(status.st_rdev) : 0;
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || kind == MEM_MAJOR || kind == TTY_MAJOR ||
           kind == TTYAUX_MAJOR || kind == UNIX98_PTY_SLAVE_MAJOR;
}

static bool skip(unsigned long long *buffer, unsigned long long *size, uint64_t done)
{
    if (done >= *size)
        return false;
    *buffer += done;
    *size -= done;
    return true;
}

/* Makes the second and third argument the rest of the piece of an iovec array that holds byte `done`. */
static bool skip_pieces(pid_t tid, uint64_t pieces, uint64_t count, uint64_t done, struct user_regs_struct *call)
{
    uint64_t piece[2];
    for (; count-- && pg_remote_read(tid, pieces, piece, sizeof piece); pieces += sizeof piece, done -= piece[1]) {
        call->rsi = piece[0];
        call->rdx = piece[1];
        if (skip(&call->rsi, &call->rdx, done))
            return true;
    }
    return false;
}

/* The rest goes without a header, so it cannot be received where descriptors may come with it. */
static bool skip_message(pid_t tid, uint64_t done, struct user_regs_struct *call)
{
    struct msghdr message;
    call->r10 = call->rdx;
    call->r8 = call->r9 = 0;
    return pg_remote_read(tid, call->rsi, &message, sizeof message) &&
           (call->rax == SYS_sendto || !message.msg_control) &&
           skip_pieces(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done, call);
}

static bool waits_for_all(pid_t tid, uint64_t fd, uint64_t flags)
{
    /* A short datagram is a whole one, and only the protocol's name tells the kinds of socket apart from outside. */
    char path[64], protocol[32] = {0};
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
           getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strncmp(protocol, "TCP", 3) == 0 || strcmp(protocol, "UNIX-STREAM") == 0);
}

/* Turns a finished call into the one that does the next part of what it left undone. False if there is none. */
static bool plan_rest(pid_t tid, struct user_regs_struct *call)
{
    uint64_t done = call->rax, fd = call->rdi, flags = call->rdx;
    unsigned long long no_buffer = 0;
    if (!done || done >= MAX_TRANSFER || call->cs != CODE_SEGMENT_64)
        return false;
    switch (call->rax = call->orig_rax) {
    case SYS_getrandom: return skip(&call->rdi, &call->rsi, done);
    case SYS_read: return skip(&call->rsi, &call->rdx, done) && is_endless(tid, fd);
    case SYS_write:
    case SYS_sendto: return skip(&call->rsi, &call->rdx, done) && is_stream(tid, fd);
    case SYS_recvfrom: return skip(&call->rsi, &call->rdx, done) && waits_for_all(tid, fd, call->r10);
    case SYS_sendfile: return skip(&no_buffer, &call->r10, done) && !S_ISFIFO(file_status(tid, fd).st_mode);
    case SYS_readv: call->rax = SYS_read; return is_endless(tid, fd) && skip_pieces(tid, call->rsi, flags, done, call);
    case SYS_writev: call->rax = SYS_write; return is_stream(tid, fd) && skip_pieces(tid, call->rsi, flags, done, call);
    case SYS_sendmsg: call->rax = SYS_sendto; return skip_message(tid, done, call);
    case SYS_recvmsg: call->rax = SYS_recvfrom; return waits_for_all(tid, fd, flags) && skip_message(tid, done, call);
    default: return false;
    }
}

static bool call_again(struct pg_transfer *transfer, pid_t tid)
{
    struct user_regs_struct call = transfer->saved;
    transfer->in_call = false;
    if (!plan_rest(tid, &call))
        return false;
    call.rip -= SYSCALL_SIZE;
    return ptrace(PTRACE_SETREGS, tid, NULL, &call) == 0 && ptrace(PTRACE_SYSCALL, tid, NULL, NULL) == 0;
}

bool pg_transfer_start(struct pg_transfer *transfer, pid_t tid, const struct user_regs_struct *registers)
{
    transfer->saved = *registers;
    return call_again(transfer, tid);
}

static bool has_handler(pid_t tid, int number)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    uint64_t handled;
    return !pg_str_to_hex(pg_proc_field(tid, "SigCgt", &scratch), &handled) || handled >> (number - 1) & 1;
}

bool pg_transfer_continue(struct pg_transfer *transfer, pid_t tid, int status, bool give_up)
{
    long signal = pg_stop_signal(status);
    struct user_regs_struct result;
    if (WSTOPSIG(status) == SYSCALL_STOP && !transfer->in_call) {
        transfer->in_call = true;
        if (give_up) /* this stop has used up our interrupt */
            ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        return ptrace(PTRACE_SYSCALL, tid, NULL, NULL) == 0;
    }
    if (WSTOPSIG(status) == SYSCALL_STOP && ptrace(PTRACE_GETREGS, tid, NULL, &result) == 0) {
        bool advanced = (int64_t)result.rax > 0;
        transfer->saved.rax += advanced ? result.rax : 0;
        if (!give_up && (advanced || was_interrupted(&result)) && call_again(transfer, tid))
            return true;
    } else if (signal && !give_up && !has_handler(tid, (int)signal)) {
        return ptrace(PTRACE_SYSCALL, tid, NULL, signal) == 0; /* untraced, it would not have cut the call short */
    }
    ptrace(PTRACE_SETREGS, tid, NULL, &transfer->saved);
    return false;
}

bool pg_syscall_is_under_way(const struct user_regs_struct *registers)
{
    return (int64_t)registers->orig_rax >= 0;
}
