#include "record/software/aarch64/vector_operands.h"

#include "record/software/aarch64/groups.h"
#include "record/software/aarch64/native.h"
#include "test.h"

static struct pg_a64_machine machine;

static void fill(void *bytes, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < size; i += sizeof *seed)
        memcpy((char *)bytes + i, &(uint64_t){random_next(seed)}, sizeof *seed);
}

/* Gives other values to the registers that are not in the set. */
static void disturb(struct pg_a64_registers *registers, uint64_t kept, uint64_t *seed)
{
    for (size_t i = 0; i < PG_A64_REGISTERS; i++)
        if (!(kept >> i & 1))
            fill(registers->vectors[i], PG_A64_VECTOR_SIZE, seed);
    if (!(kept >> PG_A64_FLAGS_BIT & 1))
        registers->flags = random_below(seed, 16);
}

TEST(a_result_depends_only_on_the_registers_that_are_said_to_be_read)
{
    struct pg_emulator_thread *thread = pg_emulator_thread_begin();
    assert_ok(pg_a64_native_create(&machine.native));
    size_t compared = 0;
    for (uint64_t seed = 1, round = 0; round < 60000; round++) {
        uint32_t word = ((uint32_t)random_next(&seed) & (round % 8 ? 0x7fffffff : UINT32_MAX)) | 0x0e000000;
        word = round % 4 == 1 ? (word & ~0x011e0c00U) | 0x00200800 : word; /* the small class with two registers */
        struct pg_a64_vector_operands operands = pg_a64_vector_operands_of(word);
        struct pg_a64_registers start = {0};
        fill(start.general, sizeof start.general, &seed);
        disturb(&start, 0, &seed);
        machine.registers = start;
        if (pg_a64_run_vector(&machine, word) != PG_A64_WENT_ON)
            continue;
        struct pg_a64_registers first = machine.registers;
        machine.registers = start;
        disturb(&machine.registers, operands.reads, &seed);
        assert_int_equal(pg_a64_run_vector(&machine, word), PG_A64_WENT_ON);
        uint32_t destination = pg_a64_register(word, PG_A64_RD);
        if (memcmp(first.general, machine.registers.general, sizeof first.general) != 0 ||
            (operands.destination == PG_A64_TO_FLAGS && first.flags != machine.registers.flags) ||
            (operands.destination == PG_A64_TO_VECTOR &&
             memcmp(first.vectors[destination], machine.registers.vectors[destination], PG_A64_VECTOR_SIZE) != 0))
            fail_msg("%08x reads more", word);
        compared++;
    }
    assert_true(compared > 10000);
    pg_a64_native_destroy(machine.native);
    pg_emulator_thread_end(thread);
}

TEST(the_idioms_that_start_a_computation_read_no_vector)
{
    assert_int_equal(pg_a64_vector_operands_of(0x6f00e400).reads, 0);      /* movi v0.2d, #0 */
    assert_int_equal(pg_a64_vector_operands_of(0x4e010c20).reads, 0);      /* dup v0.16b, w1 */
    assert_int_equal(pg_a64_vector_operands_of(0x9e620020).reads, 0);      /* scvtf d0, x1 */
    assert_int_equal(pg_a64_vector_operands_of(0x4e209801).reads, 1 << 0); /* cmeq v1.16b, v0.16b, #0 */
}

TEST_MAIN(cmocka_unit_test(a_result_depends_only_on_the_registers_that_are_said_to_be_read),
          cmocka_unit_test(the_idioms_that_start_a_computation_read_no_vector))
