#include "record/software/agent/filter.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include "record/software/agent/host.h"

enum { MAX_STEPS = 100000, MAX_FORKS = 16 };

const struct pg_agent_call pg_agent_calls[] = {
    {PG_WORK_SAMPLING, SYS_rt_sigreturn, 0, {0}},
    {PG_WORK_SAMPLING, SYS_futex, 1 << 1, {0, FUTEX_WAIT}},
    {PG_WORK_SAMPLING, SYS_futex, 1 << 1, {0, FUTEX_WAKE}},
    {PG_WORK_SAMPLING, SYS_restart_syscall, 0, {0}}, /* after job control has stopped a thread that waits */
    {PG_WORK_SAMPLING, SYS_clock_gettime, 0, {0}},
    {PG_WORK_SAMPLING, SYS_timer_create, 0, {0}},
    {PG_WORK_SAMPLING, SYS_timer_settime, 0, {0}},
    {PG_WORK_SAMPLING, SYS_timer_delete, 0, {0}},
    {PG_WORK_SAMPLING, SYS_rt_sigaction, 0, {0}},
    {PG_WORK_SAMPLING, SYS_rt_sigprocmask, 0, {0}},
    {PG_WORK_SAMPLING, SYS_rt_tgsigqueueinfo, 0, {0}},
    {PG_WORK_SAMPLING, SYS_sigaltstack, 0, {0}},
    {PG_WORK_SAMPLING, SYS_getpid, 0, {0}},
    {PG_WORK_SAMPLING, SYS_gettid, 0, {0}},
    {PG_WORK_SAMPLING, SYS_mmap, 3 << 2, {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}},
    {PG_WORK_SAMPLING, SYS_mprotect, 1 << 2, {0, 0, PROT_NONE}},
    {PG_WORK_FOLLOWING_EXEC, SYS_openat, 1 << 2, {0, 0, O_RDONLY | O_CLOEXEC | O_NONBLOCK}},
    {PG_WORK_FOLLOWING_EXEC, SYS_pread64, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_close, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_newfstatat, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_fstatfs, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_fgetxattr, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_getuid, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_geteuid, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_getgid, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_getegid, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_shmctl, 0, {0}},
    {PG_WORK_FOLLOWING_EXEC, SYS_shmat, 0, {0}},
};
const size_t pg_agent_call_count = sizeof pg_agent_calls / sizeof *pg_agent_calls;

/* A word of the filter's machine is either a 32-bit number or this. */
static const uint64_t unknown = UINT64_MAX;

struct filter_path {
    uint32_t next;
    uint64_t accumulator, index, memory[BPF_MEMWORDS];
};

struct filter_search {
    const struct sock_fprog *filter;
    const struct pg_agent_call *call;
    unsigned steps;
};

/* Both hosts are little-endian. */
static uint64_t load_data(const struct pg_agent_call *call, uint32_t offset)
{
    if (offset == offsetof(struct seccomp_data, nr))
        return (uint32_t)call->number;
    if (offset == offsetof(struct seccomp_data, arch))
        return pg_host_audit_architecture;
    size_t argument = (offset - offsetof(struct seccomp_data, args)) / 8;
    if (argument >= 6 || !(call->known >> argument & 1))
        return unknown;
    return (uint32_t)(call->arguments[argument] >> (offset % 8 ? 32 : 0));
}

static uint64_t load(const struct filter_search *search, const struct filter_path *path, struct sock_filter rule)
{
    switch (BPF_MODE(rule.code)) {
    case BPF_ABS: return load_data(search->call, rule.k);
    case BPF_IMM: return rule.k;
    case BPF_MEM: return path->memory[rule.k % BPF_MEMWORDS];
    case BPF_LEN: return sizeof(struct seccomp_data);
    default: return unknown;
    }
}

static uint64_t calculate(unsigned operation, uint64_t left, uint64_t right)
{
    if (left == unknown || right == unknown)
        return unknown;
    uint32_t a = (uint32_t)left, b = (uint32_t)right;
    switch (operation) {
    case BPF_ADD: return a + b;
    case BPF_SUB: return a - b;
    case BPF_MUL: return (uint32_t)(left * right);
    case BPF_DIV: return a / b;
    case BPF_AND: return a & b;
    case BPF_OR: return a | b;
    case BPF_XOR: return a ^ b;
    case BPF_LSH: return b < 32 ? a << b : unknown;
    case BPF_RSH: return b < 32 ? a >> b : unknown;
    case BPF_NEG: return 0U - a;
    default: return unknown;
    }
}

static bool holds(unsigned comparison, uint64_t left, uint64_t right)
{
    switch (comparison) {
    case BPF_JEQ: return left == right;
    case BPF_JGT: return left > right;
    case BPF_JGE: return left >= right;
    default: return left & right;
    }
}

static bool is_permission(uint64_t verdict)
{
    uint64_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return verdict != unknown && (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
}

/* Follows both sides of a jump that depends on an unknown word. */
static bool always_allows(struct filter_search *search, struct filter_path path, unsigned forks)
{
    while (path.next < search->filter->len && search->steps++ < MAX_STEPS) {
        struct sock_filter rule = search->filter->filter[path.next++];
        unsigned operation = BPF_OP(rule.code);
        uint64_t operand = BPF_SRC(rule.code) == BPF_X ? path.index : rule.k;
        switch (BPF_CLASS(rule.code)) {
        case BPF_LD: path.accumulator = load(search, &path, rule); break;
        case BPF_LDX: path.index = load(search, &path, rule); break;
        case BPF_ST: path.memory[rule.k % BPF_MEMWORDS] = path.accumulator; break;
        case BPF_STX: path.memory[rule.k % BPF_MEMWORDS] = path.index; break;
        case BPF_RET: return is_permission(BPF_RVAL(rule.code) == BPF_A ? path.accumulator : rule.k);
        case BPF_ALU:
            if (operation == BPF_DIV && (!operand || operand == unknown))
                return false; /* a division by zero kills the thread */
            path.accumulator = calculate(operation, path.accumulator, operand);
            break;
        case BPF_MISC:
            if (BPF_MISCOP(rule.code) == BPF_TAX)
                path.index = path.accumulator;
            else
                path.accumulator = path.index;
            break;
        default:
            if (operation == BPF_JA) {
                path.next += rule.k < BPF_MAXINSNS ? rule.k : BPF_MAXINSNS;
            } else if (path.accumulator != unknown && operand != unknown) {
                path.next += holds(operation, path.accumulator, operand) ? rule.jt : rule.jf;
            } else {
                path.next += rule.jt;
                if (forks == MAX_FORKS || !always_allows(search, path, forks + 1))
                    return false;
                path.next = path.next - rule.jt + rule.jf;
            }
        }
    }
    return false;
}

bool pg_filter_allows_call(const struct sock_fprog *filter, const struct pg_agent_call *call)
{
    return always_allows(&(struct filter_search){filter, call, 0}, (struct filter_path){0}, 0);
}

bool pg_filter_allows(const struct sock_fprog *filter, enum pg_agent_work work)
{
    for (size_t i = 0; i < pg_agent_call_count; i++)
        if (pg_agent_calls[i].work == work && !pg_filter_allows_call(filter, &pg_agent_calls[i]))
            return false;
    return true;
}
