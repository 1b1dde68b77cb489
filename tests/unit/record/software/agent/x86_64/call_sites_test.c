#include "../sites.h"

TEST(constants_are_followed_through_registers_and_within_a_function)
{
    assert_call(LAST_SITE(direct, "mov $22, %edi; mov $157, %eax; syscall"), 157, 22);
    assert_call(LAST_SITE(wide, "xor %edi, %edi; movq $317, %rax; syscall"), 317, 0);
    assert_call(LAST_SITE(hoisted, "mov $202, %r13d; je 1f; pop %r13; ret; 1: mov %r13d, %eax; syscall"), 202,
                PG_NOT_CONSTANT);
}

TEST(a_number_from_the_caller_or_from_memory_is_not_constant)
{
    assert_call(LAST_SITE(argument, "mov $1, %edi; ret; mov %rdi, %rax; syscall"), PG_NOT_CONSTANT, PG_NOT_CONSTANT);
    assert_call(LAST_SITE(after_exit, "mov $1, %edi; call *%rbx; mov %rdi, %rax; syscall"), PG_NOT_CONSTANT,
                PG_NOT_CONSTANT);
    assert_call(LAST_SITE(loaded, "mov $1, %eax; mov -8(%rbp), %rax; syscall"), PG_NOT_CONSTANT, PG_NOT_CONSTANT);
    assert_call(LAST_SITE(result, "mov $1, %eax; call *%rbx; syscall"), PG_NOT_CONSTANT, PG_NOT_CONSTANT);
}

TEST(operands_and_data_are_no_sites)
{
    assert_null(LAST_SITE(operand, "mov $1, %eax; mov $0x050f, %ecx").address);
    assert_null(LAST_SITE(table, ".byte 0x8b, 1, 0, 0, 0, 0x17, 0x0f, 5").address);
}

TEST(a_site_is_found_at_any_offset_among_other_code)
{
    static const uint8_t call[] = {0xb8, 0x3d, 1, 0, 0, 0x0f, 5}, filler[] = {0x48, 0x8d, 0x0c, 0x0f, 0x90};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        size_t before = random_below(&seed, 400) * sizeof filler, size = before + sizeof call + random_below(&seed, 40);
        PG_AUTO_FREE uint8_t *code = pg_alloc(size, 1);
        for (size_t i = 0; i < size; i++)
            code[i] = filler[i % sizeof filler];
        memcpy(code + before, call, sizeof call);
        struct pg_call_site site = last_site(code, code + size);
        assert_ptr_equal(site.address, code + before + 5);
        assert_int_equal(site.number, 317);
    }
}

TEST_MAIN(cmocka_unit_test(constants_are_followed_through_registers_and_within_a_function),
          cmocka_unit_test(a_number_from_the_caller_or_from_memory_is_not_constant),
          cmocka_unit_test(operands_and_data_are_no_sites),
          cmocka_unit_test(a_site_is_found_at_any_offset_among_other_code))
