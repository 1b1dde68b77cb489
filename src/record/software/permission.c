#include "record/software/permission.h"

#include <errno.h>
#include <linux/capability.h>
#include <unistd.h>

#include "os/procfs.h"
#include "record/software/memory_copy.h"

/* Root lacks the capability in a container, unless it was added. */
static bool may_trace_others(void)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    uint64_t capabilities;
    return pg_str_to_hex(pg_proc_field(getpid(), "CapEff", &scratch), &capabilities) &&
           capabilities >> CAP_SYS_PTRACE & 1;
}

static char *find_cause(pid_t pid, bool is_child)
{
    uint64_t owner = pg_proc_number(pid, "Uid"), group = pg_proc_number(pid, "Gid");
    if (owner != getuid() && !may_trace_others())
        return pg_format("it belongs to user %u; record as that user, or with CAP_SYS_PTRACE%s", (unsigned)owner,
                         getuid() == 0 ? " (in Docker, --cap-add=SYS_PTRACE)" : "");
    if (group != getgid() && !may_trace_others())
        return pg_format("it runs with group %u; record with that as the primary group, or with CAP_SYS_PTRACE",
                         (unsigned)group);
    PG_AUTO_FREE char *scope = pg_setting_above("kernel.yama.ptrace_scope", is_child);
    if (scope)
        return pg_format("%s; set it to %d with sysctl, or record with CAP_SYS_PTRACE", scope, is_child);
    if (pg_proc_number(getpid(), "Seccomp"))
        return pg_format("a seccomp filter may forbid process_vm_readv; in Docker, add --cap-add=SYS_PTRACE");
    return pg_format("it is not dumpable (see fs.suid_dumpable and PR_SET_DUMPABLE), or SELinux's deny_ptrace or an "
                     "AppArmor profile forbids it; record with CAP_SYS_PTRACE");
}

struct pg_error *pg_tracing_check(pid_t pid, bool is_child)
{
    char byte;
    if (pg_remote_read(pid, 0, &byte, 1) || errno == EFAULT || errno == ESRCH)
        return NULL;
    int number = errno;
    PG_AUTO_FREE char *cause = find_cause(pid, is_child);
    return pg_error_new(PG_ERROR_SYSTEM, "cannot read the memory of process %d: %s\n%s", pid, strerror(number), cause);
}
