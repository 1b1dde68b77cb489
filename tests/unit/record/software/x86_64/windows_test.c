/* Windows over a few instructions of machine code in this process. */
#include <asm/perf_regs.h>
#include <unistd.h>

#include "record/software/bursts.h"
#include "record/software/timing.h"
#include "test.h"

#define SYSCALL "\x0f\x05"

/* 1: dec %ecx; jnz 1b */
static const char loop[] = "\xff\xc9\x75\xfc" SYSCALL;

static struct pg_bursts bursts;
static _Alignas(PG_COPY_PAGE_SIZE) char data[PG_COPY_PAGE_SIZE];

static void take_window(const char *code, uint64_t rcx, const void *rdi, uint32_t length, double stride)
{
    uint64_t registers[PG_MAX_HOST_REGISTERS] = {[PERF_REG_X86_CX] = rcx,
                                                 [PERF_REG_X86_DI] = (uintptr_t)rdi,
                                                 [PERF_REG_X86_IP] = (uintptr_t)code,
                                                 [PERF_REG_X86_CS] = 0x33};
    if (!bursts.emulator)
        assert_ok(pg_bursts_init(&bursts, false, 1));
    assert_true(pg_emulator_start_at_tick(bursts.emulator, getpid(), registers));
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    struct pg_burst_window window = {.period = 1000, .count = 1, .windows = {{length, 1000 / stride}}};
    pg_bursts_take(&bursts, (struct pg_record_source){getpid(), getpid(), 0}, &window);
    pg_emulator_thread_end(thread);
}

static enum pg_run_end run(const char *code, uint64_t rcx, const void *rdi)
{
    take_window(code, rcx, rdi, 10000000, 1000);
    return bursts.last_run.end;
}

static int finish(void **state)
{
    (void)state;
    pg_bursts_deinit(&bursts);
    bursts = (struct pg_bursts){0};
    return 0;
}

TEST(all_code_in_a_window_has_the_same_chance)
{
    for (uint32_t length = 20; length < 3000; length *= 3) {
        double sampled = 0, run_through = 0, found = 0, expected = 0;
        for (int i = 0; i < 1000; i++) {
            take_window(loop, 1000000, NULL, length, 50.5);
            PG_EACH (burst, &bursts.found) {
                assert_true(burst->period == 1000 && burst->branches[1].to == (uintptr_t)loop);
                sampled += burst->branch_count - 1;
            }
            run_through += bursts.branches - 1;
            found += (double)bursts.found.count;
            expected += bursts.expected;
        }
        assert_float_equal((float)(sampled / run_through * 50.5 / (PG_BURST_BRANCHES - 1)), 1, 0.08F);
        assert_float_equal((float)(found / expected), 1, 0.08F);
    }
}

TEST(a_window_ends_where_the_copy_cannot_tell_what_follows)
{
    assert_int_equal(run(loop, 41, NULL), PG_RUN_AT_SYSCALL);
    assert_true(bursts.branches == 40 && bursts.last_run.to == (uintptr_t)loop + strlen(loop));
    assert_int_equal(run("\x0f\x31", 0, NULL), PG_RUN_BLOCKED);                         /* rdtsc */
    assert_int_equal(run("\x66\x0f\x7e\xc0" SYSCALL, 0, NULL), PG_RUN_NEEDS_REGISTERS); /* movd %xmm0, %eax */
    assert_int_equal(run("\x66\x0f\xef\xc0\x66\x0f\x7e\xc0" SYSCALL, 0, NULL), PG_RUN_AT_SYSCALL); /* after pxor */
    assert_int_equal(run("\xf7\xf1" SYSCALL, 0, NULL), PG_RUN_BLOCKED); /* div %ecx, which faults */
}

#define ZERO_XMM1 "\x66\x0f\xef\xc9"
#define ADD_XMM0_TO_XMM1 "\xf2\x0f\x58\xc8"
#define STORE_XMM1 "\xf2\x0f\x11\x0f" /* movsd %xmm1, (%rdi) */

TEST(unknown_values_spread_until_a_branch_could_depend_on_one)
{
    assert_int_equal(run(ADD_XMM0_TO_XMM1 STORE_XMM1 "\xff\xc9\x75\xf4" SYSCALL, 41, data), PG_RUN_AT_SYSCALL);
    assert_int_equal(bursts.branches, 40);
    static const char *const needy[] = {
        ZERO_XMM1 ADD_XMM0_TO_XMM1 "\x66\x0f\x2e\xc9" SYSCALL, /* ucomisd %xmm1, %xmm1 */
        STORE_XMM1 "\x8a\x47\x07" SYSCALL,                     /* mov 7(%rdi), %al */
        STORE_XMM1 "\x0f\xaf\x07" SYSCALL,                     /* imul (%rdi), %eax */
        STORE_XMM1 "\x0f\x10\x17\x66\x0f\x7e\xd0" SYSCALL,     /* movups (%rdi), %xmm2; movd %xmm2, %eax */
    };
    for (size_t i = 0; i < PG_LENGTH(needy); i++)
        assert_int_equal(run(needy[i], 0, data), PG_RUN_NEEDS_REGISTERS);
    assert_int_equal(run(STORE_XMM1 "\x8a\x47\x08" SYSCALL, 0, data), PG_RUN_AT_SYSCALL); /* mov 8(%rdi), %al */
    assert_int_equal(run(STORE_XMM1 "\x89\x0f\x8b\x07" SYSCALL, 0, data),
                     PG_RUN_AT_SYSCALL); /* stored over, and loaded */
}

TEST(code_that_changes_between_windows_is_decoded_again)
{
    /* 1: eight nops; sub $N, %ecx; jg 1b */
    memcpy(data, "\x90\x90\x90\x90\x90\x90\x90\x90\x83\xe9?\x7f\xf3" SYSCALL, 16);
    for (char step = 1; step < 100; step++) {
        data[10] = step;
        run(data, 500, NULL);
        assert_int_equal(bursts.branches, 499 / step);
    }
}

TEST(code_that_changes_itself_runs_as_changed)
{
    /* 1: incb (%rdi), which is the next instruction's N; sub $N, %ecx; jg 1b */
    memcpy(data, "\xfe\x07\x83\xe9\x00\x7f\xf9" SYSCALL, 10);
    run(data, 1 + 2 + 3 + 4 + 5, data + 4);
    assert_int_equal(bursts.branches, 4);
}

TEST(a_full_cache_starts_over)
{
    /* 30 times imul $N, %ecx, %ecx; then the loop */
    for (uint32_t round = 0; round < 6000; round++) {
        for (size_t i = 0; i < 30; i++)
            memcpy(mempcpy(data + 6 * i, "\x69\xc9", 2), &(uint32_t){i == 0 ? round + 1 : 1}, 4);
        memcpy(data + 180, loop, sizeof loop);
        take_window(data, 1, NULL, round % 100 ? 400 : 1000000, 1000);
        assert_true(round % 100 || bursts.branches == round);
    }
}

/* The duration of one turn of a loop that loads from a new page each time. */
static double duration_of_load(const char *code)
{
    enum { PAGES = 200, WORDS = PG_COPY_PAGE_SIZE / sizeof(void *) };
    PG_AUTO_FREE void **pages = pg_alloc(PAGES, PG_COPY_PAGE_SIZE);
    for (size_t i = 0; i + 1 < PAGES; i++)
        pages[i * WORDS] = &pages[(i + 1) * WORDS];
    finish(NULL);
    run(code, PAGES, pages);
    double cold = (double)bursts.duration / (double)PAGES;
    run(code, PAGES, pages);
    assert_true(bursts.duration < PAGES * 2 * PG_LOAD_LATENCY);
    return cold;
}

TEST(cache_misses_add_up_if_each_waits_for_the_one_before)
{
    /* mov (%rdi), %rdi, or else mov (%rdi), %rax; sub $-0x1010, %rdi; sub $0x10, %rdi */
    assert_true(duration_of_load("\x48\x8b\x3f\xff\xc9\x75\xf9" SYSCALL) > 0.9 * (double)PG_CACHE_MISS_LATENCY);
    assert_true(duration_of_load("\x48\x8b\x07\x48\x81\xef\xf0\xef\xff\xff\x48\x83\xef\x10\xff\xc9\x75\xee" SYSCALL) <
                0.1 * (double)PG_CACHE_MISS_LATENCY);
}

TEST_MAIN(cmocka_unit_test_teardown(all_code_in_a_window_has_the_same_chance, finish),
          cmocka_unit_test_teardown(a_window_ends_where_the_copy_cannot_tell_what_follows, finish),
          cmocka_unit_test_teardown(unknown_values_spread_until_a_branch_could_depend_on_one, finish),
          cmocka_unit_test_teardown(code_that_changes_between_windows_is_decoded_again, finish),
          cmocka_unit_test_teardown(code_that_changes_itself_runs_as_changed, finish),
          cmocka_unit_test_teardown(a_full_cache_starts_over, finish),
          cmocka_unit_test_teardown(cache_misses_add_up_if_each_waits_for_the_one_before, finish))
