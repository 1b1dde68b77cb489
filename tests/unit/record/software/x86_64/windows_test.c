/* Windows over a few instructions of machine code in this process. */
#include <asm/perf_regs.h>
#include <unistd.h>

#include "record/software/bursts.h"
#include "test.h"

/* 1: dec %ecx; jnz 1b; syscall */
static const char loop[] = "\xff\xc9\x75\xfc\x0f\x05";

static struct pg_bursts bursts;

static bool take(const char *code, uint64_t rounds, struct pg_burst_window window)
{
    uint64_t registers[PG_MAX_HOST_REGISTERS] = {
        [PERF_REG_X86_CX] = rounds, [PERF_REG_X86_IP] = (uintptr_t)code, [PERF_REG_X86_CS] = 0x33};
    assert_true(pg_emulator_start_at_tick(bursts.emulator, getpid(), registers));
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    bool complete = pg_bursts_take(&bursts, (struct pg_record_source){getpid(), getpid(), 0}, window);
    pg_emulator_thread_end(thread);
    return complete;
}

TEST(the_expected_number_of_bursts_is_the_branches_over_the_stride)
{
    assert_ok(pg_bursts_init(&bursts, false, 1));
    for (uint32_t length = 20; length < 3000; length *= 3) {
        double found = 0, branches = 0;
        for (int i = 0; i < 2000; i++) {
            assert_true(take(loop, 1000000, (struct pg_burst_window){length, 8, 20.5, false}));
            PG_EACH (burst, &bursts.found)
                assert_true(burst->branch_count == 8 && burst->branches[7].to == (uintptr_t)loop);
            found += (double)bursts.found.count;
            branches += bursts.branches;
        }
        assert_float_equal((float)(found * 20.5 / branches), 1, 0.08F);
    }
    pg_bursts_deinit(&bursts);
    bursts = (struct pg_bursts){0};
}

TEST(a_window_ends_where_the_copy_cannot_tell_what_follows)
{
    const struct pg_burst_window window = {10000, 32, 32, false};
    assert_ok(pg_bursts_init(&bursts, false, 1));
    assert_true(take(loop, 41, window));
    assert_true(bursts.end == PG_RUN_AT_SYSCALL && bursts.found.count == 2);
    assert_int_equal(bursts.found.items[0].branch_count + bursts.found.items[1].branch_count, 40);

    assert_true(take("\x0f\x31", 0, window)); /* rdtsc */
    assert_true(bursts.end == PG_RUN_BLOCKED && !bursts.found.count);
    assert_false(take("\x66\x0f\x7e\xc0\x0f\x05", 0, window));                /* movd %xmm0, %eax */
    assert_true(take("\x66\x0f\xef\xc0\x66\x0f\x7e\xc0\x0f\x05", 0, window)); /* after pxor %xmm0, %xmm0 */
    pg_bursts_deinit(&bursts);
}

TEST_MAIN(cmocka_unit_test(the_expected_number_of_bursts_is_the_branches_over_the_stride),
          cmocka_unit_test(a_window_ends_where_the_copy_cannot_tell_what_follows))
