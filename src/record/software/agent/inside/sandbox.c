#include "record/software/agent/inside/sandbox.h"

#include <dlfcn.h>
#include <elf.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "record/software/agent/call_sites.h"
#include "record/software/agent/filter.h"
#include "record/software/agent/inside/exec.h"
#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/threads.h"
#include "record/software/agent/text.h"

enum { SET_SYSCALL_USER_DISPATCH = 59 };

/* The functions below take their optional arguments as plain ones, which both hosts pass in the same way. */
static void *as_pointer(long argument)
{
    return (void *)argument; /* NOLINT(performance-no-int-to-ptr) */
}

/* Programs pass no filter to find out what the kernel supports. Returns whether the agent works on under a new one. */
static bool judge_filter(const struct sock_fprog *filter, bool is_for_all_threads)
{
    if (!pg_self.is_active || !filter || !filter->filter)
        return false;
    if (!pg_filter_allows(filter, PG_WORK_SAMPLING))
        pg_stand_down(PG_ABSENCE_SECCOMP, is_for_all_threads);
    if (!pg_filter_allows(filter, PG_WORK_FOLLOWING_EXEC))
        pg_self.follows_execs = false;
    return pg_self.is_active;
}

static bool watch_prctl(long option, long mode, long filter)
{
    if (((int)option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT) ||
        ((int)option == SET_SYSCALL_USER_DISPATCH && mode))
        pg_stand_down(PG_ABSENCE_SECCOMP, false);
    return (int)option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER && judge_filter(as_pointer(filter), false);
}

static bool watch_seccomp(unsigned operation, unsigned flags, long filter)
{
    if (operation == SECCOMP_SET_MODE_STRICT && !flags && !filter)
        pg_stand_down(PG_ABSENCE_SECCOMP, false);
    return operation == SECCOMP_SET_MODE_FILTER && judge_filter(as_pointer(filter), flags & SECCOMP_FILTER_FLAG_TSYNC);
}

/* A tracer would see each tick as a stop. */
static void watch_ptrace(long request)
{
    if ((int)request == PTRACE_TRACEME)
        pg_stand_down(PG_ABSENCE_TRACED, false);
}

/* A tick that is blocked stays pending, and would interrupt a later call that unblocks it, such as ppoll. */
static void watch_mask(long how, const uint64_t *mask)
{
    if ((int)how != SIG_UNBLOCK && mask && pg_self.is_active && *mask & pg_signal_bit(PG_AGENT_SIGNAL))
        pg_stand_down(PG_ABSENCE_SIGNAL, false);
}

static int wrap_prctl(int option, long a, long b, long c, long d)
{
    bool is_judged = watch_prctl(option, a, b);
    int result = PG_NEXT(prctl, wrap_prctl)(option, a, b, c, d);
    pg_self.known_filters += is_judged && result == 0;
    return result;
}
PG_WRAP(prctl, wrap_prctl);

static long wrap_ptrace(int request, pid_t pid, void *address, void *data)
{
    watch_ptrace(request);
    return PG_NEXT(ptrace, wrap_ptrace)(request, pid, address, data);
}
PG_WRAP(ptrace, wrap_ptrace);

static long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    bool is_judged = false;
    switch (number) {
    case SYS_execve: return pg_exec(as_pointer(a), as_pointer(b), as_pointer(c));
    case SYS_execveat: return pg_exec_at((int)a, as_pointer(b), as_pointer(c), as_pointer(d), (int)e);
    case SYS_sigaltstack: return pg_threads_change_signal_stack(as_pointer(a), as_pointer(b));
    case SYS_prctl: is_judged = watch_prctl(a, b, c); break;
    case SYS_seccomp: is_judged = watch_seccomp((unsigned)a, (unsigned)b, c); break;
    case SYS_ptrace: watch_ptrace(a); break;
    case SYS_rt_sigprocmask: watch_mask(a, as_pointer(b)); break;
    case SYS_rt_sigaction:
        if ((int)a == PG_AGENT_SIGNAL && b)
            pg_stand_down(PG_ABSENCE_SIGNAL, true);
        break;
    default: break;
    }
    if (!is_judged)
        return PG_NEXT(syscall, wrap_syscall)(number, a, b, c, d, e, f);
    long result = PG_NEXT(syscall, wrap_syscall)(number, a, b, c, d, e, f);
    pg_self.known_filters += result >= 0;
    return result;
}
PG_WRAP(syscall, wrap_syscall);

bool pg_sandbox_watches(int64_t number, int64_t first_argument)
{
    bool is_any = first_argument == PG_NOT_CONSTANT;
    switch (number) {
    case SYS_prctl: return is_any || first_argument == PR_SET_SECCOMP || first_argument == SET_SYSCALL_USER_DISPATCH;
    case SYS_rt_sigaction: return is_any || first_argument == PG_AGENT_SIGNAL;
    case SYS_ptrace: return is_any || first_argument == PTRACE_TRACEME;
    case SYS_rt_sigprocmask: return first_argument != SIG_UNBLOCK;
    case SYS_seccomp:
    case SYS_sigaltstack: return true;
    default: return false;
    }
}

#ifdef PG_AGENT_LINKED

bool pg_sandbox_cover_lookups(void)
{
    return true;
}

#else

/* Changes the process's copy of the C library's symbol table. If another library wraps the function too, it finds the
 * C library's by such a lookup, and the two wrappers would call each other for ever. */
static bool redirect_symbol(enum pg_next_index index, pg_any_function *wrapper)
{
    Dl_info library;
    Elf64_Sym *symbol = NULL;
    pg_any_function *function = pg_next_function(index);
    if (!dladdr1((void *)function, &library, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return false;
    if (!pg_text_after(pg_text_file_name(library.dli_fname), "libc.so."))
        return true;
    const Elf64_Ehdr *header = library.dli_fbase;
    const Elf64_Phdr *segment = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)&symbol->st_value & ~(page_size - 1);
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (segment->p_flags & PF_W || (uintptr_t)symbol - (uintptr_t)header >= segment->p_filesz ||
        PG_CALL(SYS_mprotect, page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    symbol->st_value += (uintptr_t)wrapper - (uintptr_t)function;
    return PG_CALL(SYS_mprotect, page, page_size, protection) == 0;
}

bool pg_sandbox_cover_lookups(void)
{
    return redirect_symbol(PG_NEXT_prctl, (pg_any_function *)wrap_prctl) &&
           redirect_symbol(PG_NEXT_ptrace, (pg_any_function *)wrap_ptrace) &&
           redirect_symbol(PG_NEXT_syscall, (pg_any_function *)wrap_syscall) &&
           redirect_symbol(PG_NEXT_sigaltstack, (pg_any_function *)pg_threads_change_signal_stack);
}

#endif
