#include "record/software/agent/filter.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/software/agent/host.h"
#include "test.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define IF_EQUAL(value, skip_otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, skip_otherwise)
#define VERDICT(value) BPF_STMT(BPF_RET, value)
#define ALLOW VERDICT(SECCOMP_RET_ALLOW)
#define KILL VERDICT(SECCOMP_RET_KILL_PROCESS)
#define ALLOWS(work, ...)                                                                                              \
    pg_filter_allows(&(struct sock_fprog){sizeof((struct sock_filter[]){__VA_ARGS__}) / sizeof(struct sock_filter),    \
                                          (struct sock_filter[]){__VA_ARGS__}},                                        \
                     work)

TEST(a_filter_against_other_calls_is_allowed)
{
    assert_true(ALLOWS(PG_WORK_SAMPLING, LOAD(arch), IF_EQUAL(pg_host_audit_architecture, 3), LOAD(nr),
                       BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_socket, 1, 0), ALLOW, KILL));
    assert_true(ALLOWS(PG_WORK_SAMPLING, VERDICT(SECCOMP_RET_LOG)));
}

TEST(each_call_belongs_to_its_own_work)
{
    for (size_t i = 0; i < pg_agent_call_count; i++)
        for (enum pg_agent_work work = PG_WORK_SAMPLING; work <= PG_WORK_FOLLOWING_EXEC; work++)
            assert_int_equal(ALLOWS(work, LOAD(nr), IF_EQUAL((uint32_t)pg_agent_calls[i].number, 1),
                                    VERDICT(SECCOMP_RET_ERRNO | EPERM), ALLOW),
                             work != pg_agent_calls[i].work);
}

TEST(known_arguments_decide_and_unknown_ones_may_be_anything)
{
    assert_true(ALLOWS(PG_WORK_SAMPLING, LOAD(nr), IF_EQUAL(SYS_futex, 3), LOAD(args[1]), IF_EQUAL(FUTEX_LOCK_PI, 1),
                       KILL, ALLOW));
    assert_false(ALLOWS(PG_WORK_SAMPLING, LOAD(nr), IF_EQUAL(SYS_futex, 3), LOAD(args[1]), IF_EQUAL(FUTEX_WAIT, 1),
                        KILL, ALLOW));
    assert_false(ALLOWS(PG_WORK_SAMPLING, LOAD(args[0]), IF_EQUAL(12345, 1), KILL, ALLOW));
    assert_false(ALLOWS(PG_WORK_SAMPLING, LOAD(instruction_pointer), IF_EQUAL(12345, 1), ALLOW, KILL));
    assert_false(ALLOWS(PG_WORK_SAMPLING, LOAD(nr)));
}

enum { GUARD = 3, RANDOM_RULES = 12, FILTERS = 300 };

/* `later` is the number of rules that it may jump over. */
static struct sock_filter random_rule(uint64_t *seed, uint32_t later)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
                                          BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH};
    static const uint16_t comparisons[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t moves[] = {
        BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_ALU | BPF_NEG,        BPF_ST,
        BPF_LD | BPF_MEM,   BPF_LDX | BPF_MEM,  BPF_LD | BPF_W | BPF_LEN, BPF_ALU | BPF_ADD | BPF_X};
    uint32_t small = 1 + random_below(seed, 7);
    switch (random_below(seed, 4)) {
    case 0: return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + 4 * random_below(seed, 12));
    case 1: return (struct sock_filter)BPF_STMT(BPF_ALU | operations[random_below(seed, PG_LENGTH(operations))], small);
    case 2: return (struct sock_filter)BPF_STMT(moves[random_below(seed, PG_LENGTH(moves))], 0);
    default:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | comparisons[random_below(seed, 4)] | 8 * random_below(seed, 2),
                                            small, (uint8_t)random_below(seed, later + 1),
                                            (uint8_t)random_below(seed, later + 1));
    }
}

/* 0 if the kernel allows the call, 1 if it refuses it, and 2 if it takes no filter. */
static int ask_kernel(const struct sock_fprog *filter, const struct pg_agent_call *call)
{
    pid_t child = fork();
    if (!child) {
        const uint64_t *a = call->arguments;
        bool is_set = !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter);
        PG_CALL(SYS_exit_group, !is_set ? 2 : PG_CALL(call->number, a[0], a[1], a[2], a[3], a[4], a[5]) < 0);
    }
    int status;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

TEST(random_filters_are_judged_as_the_kernel_runs_them)
{
    if (ask_kernel(&(struct sock_fprog){1, (struct sock_filter[]){ALLOW}},
                   &(struct pg_agent_call){.number = SYS_getppid}))
        skip(); /* as under qemu-user */
    uint64_t seed = 1;
    int allowed = 0;
    for (size_t round = 0; round < FILTERS; round++) {
        struct sock_filter rules[GUARD + 1 + RANDOM_RULES + 2] = {
            LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0), ALLOW, BPF_STMT(BPF_ST, 0)};
        for (uint32_t i = 0; i < RANDOM_RULES; i++)
            rules[GUARD + 1 + i] = random_rule(&seed, RANDOM_RULES - i);
        rules[PG_LENGTH(rules) - 2 + round % 2] = (struct sock_filter)ALLOW;
        rules[PG_LENGTH(rules) - 1 - round % 2] = (struct sock_filter)VERDICT(SECCOMP_RET_ERRNO | EPERM);
        struct sock_fprog filter = {PG_LENGTH(rules), rules};
        struct pg_agent_call call = {.number = SYS_getppid, .known = 63};
        for (size_t i = 0; i < PG_LENGTH(call.arguments); i++)
            call.arguments[i] = random_next(&seed) & 0x700000007;
        bool is_allowed = pg_filter_allows_call(&filter, &call);
        assert_int_equal(ask_kernel(&filter, &call), !is_allowed);
        allowed += is_allowed;
        call.known = random_below(&seed, 64);
        assert_true(is_allowed || !pg_filter_allows_call(&filter, &call));
    }
    assert_in_range(allowed, FILTERS / 4, 3 * FILTERS / 4);
}

TEST_MAIN(cmocka_unit_test(a_filter_against_other_calls_is_allowed),
          cmocka_unit_test(each_call_belongs_to_its_own_work),
          cmocka_unit_test(known_arguments_decide_and_unknown_ones_may_be_anything),
          cmocka_unit_test(random_filters_are_judged_as_the_kernel_runs_them))
